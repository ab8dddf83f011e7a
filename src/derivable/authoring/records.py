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
#: A table of numbers with more lines than this is shown by its first few.
LONGEST_CONSTANT = 8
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
    #: The conditions under which all its lines hold, as text with $math$.
    given: str = ""
    #: The notebook's code that states it.
    source: str = ""


@dataclass
class Function:
    name: str
    arguments: list[str]
    about: str
    code: str
    #: The function alone, without its docstring, constants and helpers.
    body: str
    detail: str
    #: The labels of the equations whose values it returns.
    returns: list[str]
    #: For each equation that it rests on, the lines that compute it, if they stand alone.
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


def _given(line: Line) -> str:
    conditions = ", ".join(f"${latex(c)}$" for c in sp.flatten([line.options.get("given", ())]))
    return conditions and f"for {conditions}"


def _row(line: Line, shared: str) -> Row:
    bound = line.options.get("within")
    remarks = [
        line.why,
        line.cite and f"by {line.cite}",
        "" if _given(line) == shared else _given(line),
        "" if bound is None else f"error at most ${latex(bound)}$",
    ]
    relation = r"\approx" if bound is not None else RELATIONS[line.relation]
    if line.standing == "refuted":
        relation = rf"\overset{{?}}{{{relation}}}"
    detail = "" if line.verdict is None else line.verdict.detail
    if line.verdict and line.verdict.status != line.standing:
        detail = f"and {line.verdict.status} {detail}"
    return Row(relation, latex(line.rhs), line.standing, "; ".join(filter(None, remarks)), detail)


def equation(statement: Statement, chapter: str) -> Equation:
    conditions = {_given(line) for line in statement.lines}
    given = conditions.pop() if len(conditions) == 1 else ""
    rows = [_row(line, given) for line in statement.lines]
    left, last = latex(statement.lines[0].lhs), rows[-1].right
    overall = next((row.relation for row in rows if row.relation != "="), "=")
    if statement.kind == "derivation" and isinstance(statement.result.definition.face, str):
        name = latex(statement.result)
        if any(line.relation != "==" or "within" in line.options for line in statement.lines):
            rows.append(Row(r"\mathrel{=:}", name))
        elif name != left:
            left, rows = name, [Row(RELATIONS[":="], left), *rows]
    conclusion = [left, "=" if statement.kind == "definition" else overall, last]
    name = statement.name
    return Equation(label(chapter, name), name, statement.kind, left, rows, conclusion, given)


def _definitions(expr: sp.Basic, found: dict[Definition, None]) -> None:
    for node in sp.preorder_traversal(expr):
        if isinstance(node, Definition) and node not in found:
            found[node] = None
            _definitions(node.template, found)


def function(export: Export) -> Function:
    found: dict[Definition, None] = {}
    for output in export.outputs.values():
        _definitions(output, found)
    lines, tree = export.source.split("\n"), ast.parse(export.source)

    def text(first: ast.stmt, last: ast.stmt) -> str:
        return "\n".join(lines[first.lineno - 1 : last.end_lineno])

    assignments = {
        node.targets[0].id: textwrap.dedent(text(node, node))
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    (main,) = (node for node in tree.body if getattr(node, "name", "") == export.program.name)
    assert isinstance(main, ast.FunctionDef)
    body = text(main, main).replace(text(main.body[0], main.body[0]) + "\n", "", 1)
    code = export.source.strip("\n")
    for node in tree.body:
        whole = text(node, node).split("\n")
        if isinstance(node, ast.Assign) and len(whole) > LONGEST_CONSTANT:
            rest = f"    ...  # {len(whole) - 4} more lines in the module"
            code = code.replace("\n".join(whole), "\n".join([*whole[:3], rest, whole[-1]]))
    returns = [label(q.definition.chapter, q.definition.name) for q in export.outputs.values()]
    uses = {label(d.chapter, d.name): assignments.get(d.name, "") for d in found}
    return Function(
        export.program.name,
        [argument.name for argument in export.program.arguments],
        export.about,
        code,
        body,
        export.verdict.detail if export.verdict else "",
        list(dict.fromkeys(returns)),
        uses,
    )
