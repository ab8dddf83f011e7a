"""Statements and exports as a live notebook shows them.

The output is Markdown, whose math Jupyter typesets even in a notebook that is not yet trusted.
"""

from __future__ import annotations

import html
import re
import sys
from typing import TYPE_CHECKING, Any

import sympy as sp

from . import records
from .latex import latex, pieces, width
from .ledger import Place, Statement, current
from .records import SIGNS, Equation, Function, Row

if TYPE_CHECKING:
    from .exports import Export

#: A left side wider than this, in characters, gets a line of its own in a chain.
WIDEST_LEFT = 14
#: The quantity that was shown last. A cell that ends with it need not show it again.
_just_shown: list[Any] = [None]


def _plain(text: str) -> str:
    """Text that neither Markdown nor MathJax will read as markup."""
    text = re.sub(r"[*_`\[\]~|]", lambda found: f"&#{ord(found[0])};", html.escape(text))
    return (
        re.sub(r"\s+", " ", text)
        .replace("$", "<span>&#36;</span>")
        .replace("\\", "<span>&#92;</span>")
    )


def _described(text: str) -> str:
    marks = {"math": "$", "code": "`"}
    parts = records.spans(text)
    return "".join(
        _plain(s) if kind == "text" else marks[kind] + s + marks[kind] for kind, s in parts
    )


def _math(text: str) -> str:
    return " ".join(rf"$\displaystyle {piece}$" for piece in pieces(text))


def _note(row: Row) -> str:
    verdict = f"**{SIGNS[row.standing]} {row.standing}** {_plain(row.detail)}".strip()
    return " · ".join(filter(None, [_described(row.why), verdict]))


def equation_markdown(equation: Equation) -> str:
    apart = len(equation.rows) > 1 and width(equation.left) > WIDEST_LEFT
    indent = r"\quad" if apart else rf"\phantom{{{equation.left}}}"
    paragraphs = [f"<small>**{_plain(equation.name)}**</small> {_described(equation.given)}"]
    paragraphs += [_math(equation.left)] * apart
    for number, row in enumerate(equation.rows):
        start = indent if number or apart else equation.left
        line = _math(f"{start} {row.relation} {row.right}")
        paragraphs.append(line + (f" &emsp; <small>{_note(row)}</small>" if row.standing else ""))
    return "\n\n".join(paragraphs) + "\n\n---"


def function_markdown(function: Function) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", function.code))])
    return (
        f"<details><summary><code>{_plain(function.signature)}</code> &emsp; <small>"
        f"<b>{SIGNS['checked']} tested</b> {_plain(function.detail)}</small></summary>\n\n"
        f"{fence}python\n{function.code}\n{fence}\n\n</details>"
    )


def equation_bundle(equation: Equation) -> dict[str, str]:
    standings = ", ".join(row.standing for row in equation.rows if row.standing)
    text = f"{equation.name}: {standings}"
    return {"text/markdown": equation_markdown(equation), "text/plain": text}


def function_bundle(function: Function) -> dict[str, str]:
    return {"text/markdown": function_markdown(function), "text/plain": function.signature}


def typeset_in(shell: Any) -> None:
    """Have an IPython shell typeset formulas with our printer."""

    def once(value: sp.Basic) -> None:
        if value is not _just_shown[0]:
            raise NotImplementedError  # IPython then goes on to the other formats.
        _just_shown[0] = None

    formatter = shell.display_formatter
    formatter.ipython_display_formatter.for_type(sp.Basic, once)
    formatter.formatters["text/latex"].for_type(sp.Basic, lambda e: rf"$\displaystyle {latex(e)}$")


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _publish(bundle: dict[str, str]) -> None:
    if (shell := _shell()) is None:
        print(bundle["text/plain"])
        return
    typeset_in(shell)
    shell.display_pub.publish(bundle)


def show(statement: Statement) -> None:
    _publish(equation_bundle(records.equation(statement, current().chapter)))
    _just_shown[0] = statement.result


def show_export(export: Export) -> None:
    _publish(function_bundle(records.function(export)))


def short_traceback(error: Exception, place: Place) -> list[str]:
    """What Jupyter shows for a failed check: the cell and line, and the message alone."""
    shell = _shell()
    cell = shell and shell.compile.format_code_name(place.file)
    where = f"{' '.join(cell)}, line {place.line}" if cell else str(place)
    return str(error).replace(str(place), where, 1).split("\n")
