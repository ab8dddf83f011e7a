"""Everything that the pages stated, numbered and cross-referenced."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from ..project.layout import Project, ProjectError
from ..project.prose import without_code_blocks
from ..records import Equation, Function

if TYPE_CHECKING:
    from ..project.check import Run


@dataclass
class Page:
    #: Sphinx's name for it: its path in the project, without the suffix.
    name: str
    run: Run
    #: The module that holds its generated code; empty unless it is a chapter with exports.
    module: str = ""

    @cached_property
    def heading(self) -> str:
        texts = (without_code_blocks(c) for c in self.run.notebook.cells if c.kind == "markdown")
        heading = re.search(r"^# +(.+)$", "\n".join(texts), re.MULTILINE)
        return heading[1].strip() if heading else ""

    @property
    def title(self) -> str:
        return self.heading or self.run.notebook.path.stem

    @property
    def equations(self) -> list[Equation]:
        return [item for cell in self.run.stated for item in cell if isinstance(item, Equation)]

    @property
    def functions(self) -> list[Function]:
        return [item for cell in self.run.stated for item in cell if isinstance(item, Function)]


@dataclass(frozen=True)
class Numbered:
    equation: Equation
    page: Page
    number: str


class Book:
    """Chapters are numbered 1, 2, 3, and other pages that state equations A, B, C."""

    def __init__(self, project: Project, runs: list[Run]) -> None:
        self.project = project
        self.pages: dict[str, Page] = {}
        self.equations: dict[str, Numbered] = {}
        root, chapters = project.root.resolve(), [path.resolve() for path in project.chapters]
        numbers, letters = count(1), (chr(ord("A") + n % 26) * (n // 26 + 1) for n in count())
        for run in runs:
            path = run.notebook.path
            page = Page(path.relative_to(root).with_suffix("").as_posix(), run)
            self.pages[page.name] = page
            if path in chapters and run.files:
                page.module = f"{project.package}.{next(iter(run.files)).removesuffix('.py')}"
            if path in chapters or page.equations:
                self._number(page, next(numbers) if path in chapters else next(letters))

    def _number(self, page: Page, prefix: int | str) -> None:
        for position, equation in enumerate(page.equations, start=1):
            if earlier := self.equations.get(equation.label):
                raise ProjectError(
                    f"{page.name}: {equation.name!r} has the label {equation.label}, "
                    f"which {earlier.page.name} already uses: rename one of them"
                )
            self.equations[equation.label] = Numbered(equation, page, f"{prefix}.{position}")

    @cached_property
    def functions(self) -> list[tuple[Page, Function]]:
        return [(page, function) for page in self.pages.values() for function in page.functions]

    def returning(self, label: str) -> list[tuple[Page, Function]]:
        """The functions that return an equation's value."""
        return [(page, function) for page, function in self.functions if label in function.returns]

    def using(self, label: str) -> list[tuple[Page, Function]]:
        """The functions that compute an equation's value on the way to another."""
        return [(page, function) for page, function in self.functions if label in function.uses]


#: The book being built. It is kept here because Sphinx copies and pickles its configuration.
books: list[Book] = []


def current() -> Book:
    return books[-1]


@contextmanager
def building(book: Book) -> Iterator[None]:
    books.append(book)
    try:
        yield
    finally:
        books.pop()
