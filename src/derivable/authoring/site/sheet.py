"""The formula sheet, which also tells the API reference what each function computes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from .book import current
from .elements import (
    Tag,
    code,
    described,
    equation_link,
    fold,
    formula,
    function_link,
    separated,
    tag,
)
from .equations import is_known


class Entry(NamedTuple):
    label: str
    caption: str
    #: The documented functions that compute it, by their names inside the package.
    functions: list[str]


def _entries(lines: Iterable[str]) -> Iterator[Entry]:
    """Read lines of the form `label: caption -> module.function module.other`."""
    for line in filter(str.strip, lines):
        label, _, rest = line.partition(":")
        caption, _, functions = rest.partition("->")
        yield Entry(label.strip(), caption.strip(), functions.split())


def _exported() -> Iterable[Entry]:
    return {
        label: Entry(label, function.about if len(function.returns) == 1 else "", [])
        for _, function in current().functions
        for label in function.returns
        if label in current().equations
    }.values()


def _in_full(name: str) -> str:
    return f"{current().project.package.partition('.')[0]}.{name}"


def _reference(name: str) -> nodes.Node:
    target = {"refdomain": "py", "reftype": "obj", "reftarget": _in_full(name)}
    return addnodes.pending_xref("", nodes.literal("", name), **target)


class FormulaSheet(SphinxDirective):
    """`{formula-sheet}` shows the results that it lists, or else all that are exported."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        entries = list(_entries(self.content)) or _exported()
        return [self._block(e) for e in entries if is_known(e.label, self.get_location())]

    def _block(self, entry: Entry) -> Tag:
        here, equation = self.env.docname, current().equations[entry.label].equation
        left, relation, right = equation.conclusion
        generated = (function_link(here, *found) for found in current().returning(entry.label))
        links = separated(map(_reference, entry.functions) if self.content else generated)
        caption = entry.caption or equation.name.replace("_", " ")
        words = described(f"{caption} {equation.given}".strip())
        return tag(
            "div",
            "dv-equation dv-sheet",
            formula(left, f"{{}} {relation} {right}"),
            equation_link(here, equation.label, "dv-number"),
            tag(
                "div",
                "dv-foot",
                tag("div", "dv-note", tag("span", "dv-why", *words), " ", *links),
                fold("LaTeX", code(f"{left} {relation} {right}", "latex"), classes="dv-sympy"),
            ),
        )


def _listed() -> Iterator[Entry]:
    """The entries of every sheet in the book, whether or not Sphinx has read its page yet."""
    cells = (cell for page in current().pages.values() for cell in page.run.notebook.cells)
    for cell in cells:
        for body in re.findall(r"(?ms)^```\{formula-sheet\}\n(.*?)^```", cell.source):
            yield from _entries(body.splitlines())


def _add_equations(app: Sphinx, what: str, name: str, item: Any, _: Any, lines: list[str]) -> None:
    entries = [entry for entry in _listed() if name in map(_in_full, entry.functions)]
    if cited := ", ".join(f":eq:`{entry.label}`" for entry in entries):
        lines += ["", ".. container:: dv-equations", "", f"   **Equations:** {cited}", ""]


def register(app: Sphinx) -> None:
    app.add_directive("formula-sheet", FormulaSheet)
    app.connect("autodoc-process-docstring", _add_equations, priority=900)
