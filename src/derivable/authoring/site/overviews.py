"""Directives that gather the whole book: the tables of verdicts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from ..records import SIGNS, Equation
from .book import Page, current
from .elements import (
    Child,
    Tag,
    equation_link,
    function_link,
    link,
    separated,
    tag,
    verdict,
)

#: Rows of cells, each with its contents.
Rows = list[list[list[Child]]]
STANDINGS = [standing for standing in SIGNS if standing != "undecided"]


def _table(head: Sequence[Child], rows: Rows, classes: str) -> Tag:
    top = tag("thead", "", tag("tr", "", *(tag("th", "", title) for title in head)))
    body = (tag("tr", "", *(tag("td", "", *cell) for cell in row)) for row in rows)
    return tag("div", "dv-scroll", tag("table", f"table {classes}", top, tag("tbody", "", *body)))


def _standings(equations: Sequence[Equation]) -> Counter[str]:
    return Counter(row.standing for equation in equations for row in equation.rows)


def _stating() -> list[Page]:
    return [page for page in current().pages.values() if page.equations]


def _functions(here: str, label: str) -> list[Child]:
    return separated(function_link(here, *found) for found in current().returning(label))


class VerdictSummary(SphinxDirective):
    """`{verdict-summary}` counts each page's lines by their standing."""

    def run(self) -> list[nodes.Node]:
        def counts(pages: list[Page]) -> list[list[Child]]:
            lines = _standings([equation for page in pages for equation in page.equations])
            numbers = [*(lines[s] for s in STANDINGS), sum(len(page.functions) for page in pages)]
            return [[str(number or "–")] for number in numbers]

        rows: Rows = [[[link(self.env.docname, p, "", p.title)], *counts([p])] for p in _stating()]
        rows.append([["Total"], *counts(_stating())])
        return [_table(["Page", *map(verdict, STANDINGS), "Functions"], rows, "dv-counts")]


class VerdictTable(SphinxDirective):
    """`{verdict-table}` lists every equation with its verdicts and its generated functions."""

    def run(self) -> list[nodes.Node]:
        here = self.env.docname
        blocks: list[nodes.Node] = []
        for page in _stating():
            rows: Rows = [
                [
                    [equation_link(here, equation.label), " ", equation.name.replace("_", " ")],
                    self._verdicts(equation),
                    _functions(here, equation.label) or self._users(equation),
                ]
                for equation in page.equations
            ]
            blocks.append(nodes.rubric("", page.title))
            blocks.append(_table(["Equation", "Verdicts", "Generated function"], rows, "dv-list"))
        return blocks

    def _verdicts(self, equation: Equation) -> list[Child]:
        lines = Counter((row.standing, row.detail) for row in equation.rows if row.standing)
        return [
            tag("div", "", verdict(standing), f" {detail}", f" ({n} steps)" * (n > 1))
            for (standing, detail), n in lines.items()
        ]

    def _users(self, equation: Equation) -> list[Child]:
        users = current().using(equation.label)
        more = f" and {len(users) - 1} more" * (len(users) > 1)
        return ["inside ", function_link(self.env.docname, *users[0]), more] if users else []


def register(app: Sphinx) -> None:
    app.add_directive("verdict-summary", VerdictSummary)
    app.add_directive("verdict-table", VerdictTable)
