"""Equations with their numbers, verdicts and fold-outs, and the `{eq}` role that cites them."""

from __future__ import annotations

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective, SphinxRole

from ..display import WIDEST_LEFT
from ..latex import width
from ..records import Equation, Function, Row
from . import elements
from .book import Page, current
from .elements import (
    Child,
    Tag,
    code,
    described,
    equation_link,
    fold,
    formula,
    function_link,
    separated,
    tag,
    verdict,
)

#: Of a longer function, an equation shows only its own lines.
LONGEST_EXCERPT = 25
#: More functions than this from one cell are folded away.
LONGEST_LIST = 2


def _note(row: Row) -> Tag:
    why: list[Child] = [tag("span", "dv-why", *described(row.why)), " "] if row.why else []
    standing = tag("span", "dv-standing", verdict(row.standing), " ", _unbroken(row.detail))
    return tag("div", "dv-note", *why, standing)


def _unbroken(detail: str) -> str:
    return re.sub(r" (?==)|(?<==) |(?<=\d,) (?=\d+(?:,|$))", "\u00a0", detail)


def _code_from(here: str, label: str) -> list[Child]:
    """The functions that return an equation's value, or else the lines that compute it."""
    returning = current().returning(label)
    functions = returning or current().using(label)
    if not functions:
        return []
    whole = min((function.body for _, function in returning), key=len, default="")
    lines = next(filter(None, (function.uses[label] for _, function in functions)), "")
    text = whole if whole and (whole.count("\n") < LONGEST_EXCERPT or not lines) else lines
    where = _where("Returned by " if returning else "Computed inside ", here, functions)
    return [where, code(text)] if text else [where]


def _where(words: str, here: str, functions: list[tuple[Page, Function]]) -> Tag:
    links = (function_link(here, page, function) for page, function in functions)
    return tag("p", "dv-where", words, *separated(links), ".")


def equation_block(here: str, equation: Equation) -> Tag:
    *steps, last = equation.rows
    lines: list[Child] = []
    if steps:
        lines.append(formula(equation.left, classes="dv-left"))
        for row in equation.rows:
            right = formula(f"{{}} {row.relation} {row.right}")
            lines.append(tag("div", "dv-step", right, *([_note(row)] if row.standing else [])))
    else:
        lines.append(formula(equation.left, f"{{}} {last.relation} {last.right}"))
    layout = "dv-chain dv-apart" if width(equation.left) > WIDEST_LEFT else "dv-chain"
    generated = _code_from(here, equation.label)
    note = tag("div", "dv-note") if steps else _note(last)
    if equation.given:
        note.insert(0, [tag("span", "dv-why", *described(equation.given)), nodes.Text(" ")])
    foot = tag(
        "div",
        "dv-foot",
        note,
        *([fold("Code", *generated, classes="dv-code")] if generated else []),
        fold("SymPy", code(equation.source), classes="dv-sympy"),
    )
    return tag(
        "div",
        f"dv-equation dv-kind-{equation.kind}",
        tag("div", layout if steps else "", *lines),
        equation_link(here, equation.label, "dv-number"),
        foot,
        ids=[f"equation-{equation.label}"],
    )


def function_block(page: Page, function: Function) -> Tag:
    sources = [equation_link(page.name, x) for x in function.returns if x in current().equations]
    detail = function.detail.removeprefix("against its equation")
    standing = [verdict("checked", "tested"), " against ", *separated(sources), detail]
    usage = [code(f"from {page.module} import {function.name}")] if page.module else []
    return tag(
        "div",
        "dv-function",
        tag("div", "", nodes.literal("", function.signature), " ", *described(function.about)),
        tag(
            "div",
            "dv-foot",
            tag("div", "dv-note", tag("span", "dv-standing", *standing)),
            fold("Code", *usage, code(function.code), classes="dv-code"),
            fold("SymPy", code(function.source), classes="dv-sympy"),
        ),
        ids=[f"function-{function.name}"],
    )


class Stated(SphinxDirective):
    """What one cell of the page stated and exported."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        page = current().pages[self.env.docname]
        stated = page.run.stated[int(self.arguments[0])]
        equations = [equation_block(page.name, x) for x in stated if isinstance(x, Equation)]
        functions = [function_block(page, x) for x in stated if isinstance(x, Function)]
        if len(functions) > LONGEST_LIST:
            title = f"{len(functions)} generated functions, each tested against its equation"
            return [*equations, fold(title, *functions, classes="dv-functions")]
        return [*equations, *functions]


class Shown(SphinxDirective):
    """`{equation} LABEL` shows again, under its own number, an equation stated on any page."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        if not is_known(self.arguments[0], self.get_location()):
            return []
        block = equation_block(self.env.docname, current().equations[self.arguments[0]].equation)
        block["ids"] = []
        return [block]


def is_known(label: str, location: str) -> bool:
    if label not in current().equations:
        logging.getLogger(__name__).warning(
            "no equation has the label %r", label, location=location
        )
    return label in current().equations


class Cite(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        known = is_known(self.text, self.get_location())
        return [equation_link(self.env.docname, self.text) if known else nodes.Text("(?)")], []


def register(app: Sphinx) -> None:
    elements.register(app)
    app.add_directive("stated", Stated)
    app.add_directive("equation", Shown)
    app.add_role("eq", Cite(), override=True)
