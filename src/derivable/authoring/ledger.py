"""The record of what a notebook has stated and exported."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sympy as sp

if TYPE_CHECKING:
    from .checks import Verdict
    from .exports import Export


@dataclass(frozen=True)
class Place:
    """A line of a notebook."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @classmethod
    def of_caller(cls) -> Place:
        """The nearest calling line outside this package."""
        frame = sys._getframe(1)
        package = str(Path(__file__).parent)
        while frame.f_back and frame.f_code.co_filename.startswith(package):
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno)


class CheckFailed(AssertionError):
    """A statement or an export did not get the verdict that it needs."""

    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(f"{place}: {problem}")
        self.place = place

    def _render_traceback_(self) -> list[str]:
        from .display import short_traceback

        return short_traceback(self, self.place)


@dataclass
class Line:
    """One relation, with what is needed to check it."""

    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    why: str
    place: Place
    #: Keyword arguments of `verify`: given, sizes, within, at.
    options: dict[str, Any] = field(default_factory=dict)
    #: The theorem that the line rests on, if any.
    cite: str = ""
    #: None for a definition, and where checks are switched off.
    verdict: Verdict | None = None

    @property
    def standing(self) -> str:
        """definition, proved, checked, cited, approximation, refuted or undecided."""
        if self.verdict is None:
            return "definition" if self.relation == ":=" else "undecided"
        if self.verdict.status in ("refuted", "undecided"):
            return self.verdict.status
        if self.options.get("within") is not None:
            return "approximation"
        return "cited" if self.cite and self.verdict.status == "checked" else self.verdict.status


@dataclass
class Statement:
    """One numbered equation: a definition, a derivation, a claim or a refutation."""

    name: str
    kind: str
    lines: list[Line]
    place: Place
    #: The named quantity that a definition or derivation gives.
    result: Any = None


@dataclass
class Ledger:
    """Everything that one notebook has stated and exported, by name and in order."""

    chapter: str = ""
    #: Off while another chapter borrows this one's formulas.
    checking: bool = True
    #: True in a live notebook, where statements are shown and a cell may be run again.
    interactive: bool = True
    statements: dict[str, Statement] = field(default_factory=dict)
    exports: dict[str, Export] = field(default_factory=dict)

    def add(self, shelf: dict[str, Any], item: Any) -> None:
        if item.name in shelf and not self.interactive:
            earlier = shelf[item.name].place
            raise ValueError(f"{item.place}: the name {item.name!r} is already used at {earlier}")
        shelf[item.name] = item


_ledgers = [Ledger()]


def current() -> Ledger:
    return _ledgers[-1]


@contextmanager
def recording(ledger: Ledger) -> Iterator[Ledger]:
    """Send statements to `ledger` for a while."""
    _ledgers.append(ledger)
    try:
        yield ledger
    finally:
        _ledgers.pop()
