"""Statements and exports as plain text, ready to be shown in a notebook or on a page."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import sympy as sp

from .latex import latex
from .ledger import Line, Statement
from .named import Definition

if TYPE_CHECKING:
    from .exports import Export

RELATIONS = {"==": "=", ":=": r"\mathrel{:=}", "<=": r"\le", ">=": r"\ge", "<": "<", ">": ">"}
#: A sign for each standing, so that none is told from another by colour alone.
SIGNS = {
    "definition": "≔",
    "proved": "✓",
    "checked": "●",
    "cited": "§",
    "approximation": "≈",
    "refuted": "✗",
    "undecided": "?",
}


@dataclass(frozen=True)
class Row:
    """One line of an equation: a relation and its right side, in LaTeX, and its standing."""

    relation: str
    right: str
    #: Empty for a line that only names something.
    standing: str = ""
    #: Plain text, which may hold $math$ and `code`.
    why: str = ""
    #: What the check covered, as plain text.
    detail: str = ""


@dataclass
class Equation:
    label: str
    name: str
    kind: str
    left: str
    rows: list[Row]
    #: The two ends of the chain, in LaTeX.
    conclusion: list[str]
    #: The notebook's code that states it.
    source: str = ""


@dataclass
class Function:
    name: str
    arguments: list[str]
    about: str
    code: str
    detail: str
    #: The labels of the equations whose values it returns.
    returns: list[str]
    #: For each other equation that it rests on, the lines that compute it, if they stand alone.
    uses: dict[str, str] = field(default_factory=dict)
    source: str = ""

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})"


def label(chapter: str, name: str) -> str:
    """What `{eq}` calls an equation."""
    return re.sub(r"[\W_]+", "-", f"{chapter}-{name}").strip("-")


def spans(text: str) -> Iterator[tuple[str, str]]:
    """An author's description as ("text" | "math" | "code", content) pairs."""
    for number, part in enumerate(re.split(r"(\$(?!\s)[^$]+(?<!\s)\$(?!\d)|`[^`]+`)", text)):
        if number % 2:
            yield "math" if part[0] == "$" else "code", part[1:-1]
        elif part:
            yield "text", part


def escaped(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([\\`*_$<\[\]{}|&~])", r"\\\1", " ".join(text.split()))


def _row(line: Line) -> Row:
    bound, given = line.options.get("within"), line.options.get("given", ())
    conditions = ", ".join(f"${latex(c)}$" for c in sp.flatten([given]))
    remarks = [
        line.why,
        line.cite and f"by {line.cite}",
        conditions and f"for {conditions}",
        bound is not None and f"error at most ${latex(bound)}$",
    ]
    relation = r"\approx" if bound is not None else RELATIONS[line.relation]
    if line.standing == "refuted":
        relation = rf"\overset{{?}}{{{relation}}}"
    detail = line.verdict.detail if line.verdict else ""
    return Row(relation, latex(line.rhs), line.standing, "; ".join(filter(None, remarks)), detail)


def equation(statement: Statement, chapter: str) -> Equation:
    rows = [_row(line) for line in statement.lines]
    left, last = latex(statement.lines[0].lhs), rows[-1].right
    overall = next((row.relation for row in rows if row.relation != "="), "=")
    if statement.kind == "derivation" and isinstance(statement.result.definition.face, str):
        name = latex(statement.result)
        if any(line.relation != "==" or "within" in line.options for line in statement.lines):
            rows.append(Row(r"\mathrel{=:}", name))
        elif name != left:
            left, rows = name, [Row(RELATIONS[":="], left), *rows]
    conclusion = [left, "=" if statement.kind == "definition" else overall, last]
    return Equation(
        label(chapter, statement.name), statement.name, statement.kind, left, rows, conclusion
    )


def _definitions(expr: sp.Basic, found: dict[Definition, None]) -> None:
    for node in sp.preorder_traversal(expr):
        if isinstance(node, Definition) and node not in found:
            found[node] = None
            _definitions(node.template, found)


def function(export: Export) -> Function:
    found: dict[Definition, None] = {}
    for output in export.outputs.values():
        _definitions(output, found)
    lines = export.source.split("\n")
    assignments = {
        node.targets[0].id: textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
        for node in ast.walk(ast.parse(export.source))
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    returns = [label(q.definition.chapter, q.definition.name) for q in export.outputs.values()]
    uses = {label(d.chapter, d.name): assignments.get(d.name, "") for d in found}
    return Function(
        export.program.name,
        [argument.name for argument in export.program.arguments],
        export.about,
        export.source.strip("\n"),
        export.verdict.detail if export.verdict else "",
        list(dict.fromkeys(returns)),
        {name: code for name, code in uses.items() if name not in returns},
    )
