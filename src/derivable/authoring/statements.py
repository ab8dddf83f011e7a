"""What a notebook says: definitions, derivations, claims and refutations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from .ledger import CheckFailed, Line, Place, Statement, current
from .named import Definition
from .symbols import Array, declaration_order, is_index


def _failure(statement: Statement, line: Line) -> CheckFailed:
    number = next(n for n, other in enumerate(statement.lines, 1) if other is line)
    step = f"step {number} of " if statement.kind == "derivation" else ""
    why = f" ({line.why})" if line.why else ""
    outcome = line.standing
    if statement.kind == "refutation":
        outcome = f"should be refuted, but is {outcome}"
    return CheckFailed(
        line.place,
        f"{step}{statement.name!r}{why}: {outcome}\n"
        f"  left:  {line.lhs}\n  right: {line.rhs}\n  {line.verdict}",
    )


@dataclass(frozen=True)
class Step:
    """The next line of a derivation, before it is joined to the one above."""

    to: Any
    why: str
    relation: str
    cite: str
    options: dict[str, Any]
    place: Place


def step(
    to: sp.Basic | Callable[[Any], Any],
    why: str = "",
    *,
    relation: str = "==",
    cite: str = "",
    **options: Any,
) -> Step:
    """A line of a derivation: an expression, or a function that makes one from the line above.

    `cite` names a theorem that the step rests on. `within=bound` makes it an approximation. The
    other options are those of `verify`.
    """
    return Step(to, why, relation, cite, options, Place.of_caller())


def define(
    name: str, latex: str, body: Any, why: str = "", *, over: Any = None, of: Any = ()
) -> Any:
    """Give a formula a name for the code and a symbol for the page, and show it.

    `over` orders its free indices, if it has several. `of` lists symbols to show in brackets after
    it, which makes it callable.
    """
    place, body = Place.of_caller(), _expression(body)
    result = _named(name, latex, body, over, of)
    _record(Statement(name, "definition", [Line(result, ":=", body, why, place)], place, result))
    return result


def derive(
    name: str,
    start: Any,
    *steps: Step,
    latex: str | None = None,
    over: Any = None,
    of: Any = (),
    **options: Any,
) -> Any:
    """Check and show a chain of steps, and return its last line as a named quantity.

    The result is shown as `start`, or as `latex` if that is given. Options of `verify`, such as
    `given` and `sizes`, apply to every step.
    """
    if not steps or not all(isinstance(each, Step) for each in steps):
        raise TypeError(f"derive({name!r}, start, ...) needs one or more step(...) after the start")
    start = previous = _expression(start)
    lines = []
    for each in steps:
        is_rule = callable(each.to) and not isinstance(each.to, sp.Basic)
        line = _expression(each.to(previous) if is_rule else each.to)
        settings = options | each.options
        lines.append(Line(previous, each.relation, line, each.why, each.place, settings, each.cite))
        previous = line
    relations = {each.relation for each in steps}
    if {"<=", ">="} <= relations:
        raise ValueError(f"{name!r} mixes <= and >=, so its two ends are not related")
    # The end of an inequality is a bound, so it must not be shown as the start.
    face = latex or (start if relations == {"=="} else previous)
    result = _named(name, face, previous, over, of)
    _record(Statement(name, "derivation", lines, Place.of_caller(), result))
    return result


def claim(
    name: str, lhs: Any, relation: str, rhs: Any, why: str = "", *, cite: str = "", **options: Any
) -> None:
    """Check and show one equality or inequality."""
    _single("claim", name, lhs, relation, rhs, why, cite, options)


def refute(name: str, lhs: Any, relation: str, rhs: Any, why: str = "", **options: Any) -> None:
    """Show a false claim with its counterexample; `at={symbol: value}` proposes one."""
    _single("refutation", name, lhs, relation, rhs, why, "", options)


def _single(
    kind: str, name: str, lhs: Any, relation: str, rhs: Any, why: str, cite: str, options: Any
) -> None:
    place = Place.of_caller()
    line = Line(_expression(lhs), relation, _expression(rhs), why, place, options, cite)
    _record(Statement(name, kind, [line], place))


def _expression(value: Any) -> sp.Basic:
    if isinstance(value, sp.MatrixBase):
        return value.as_immutable()
    if isinstance(value, (str, bool)):
        raise TypeError(f"expected a SymPy expression, but got {value!r}")
    return sp.sympify(value, strict=True)


def _named(name: str, face: Any, body: sp.Basic, over: Any, of: Any) -> Any:
    def listed(items: Any) -> tuple[Any, ...]:
        items = items if isinstance(items, (list, tuple)) else [items]
        return tuple(item.label if isinstance(item, Array) else item for item in items)

    free = set(filter(is_index, body.free_symbols))
    if isinstance(face, sp.Basic):
        free |= set(filter(is_index, face.free_symbols))
    indices = tuple(sorted(free, key=declaration_order)) if over is None else listed(over)
    if missing := free - set(indices):
        raise ValueError(f"{name!r} also has the free indices {missing}: list them in over=")
    return Definition(name, face, body, indices, listed(of), current().chapter).applied()


def _record(statement: Statement) -> None:
    ledger = current()
    ledger.add(ledger.statements, statement)
    if not ledger.checking:
        return
    from .checks import verify
    from .display import show

    wanted = ("refuted",) if statement.kind == "refutation" else ("proved", "checked")
    failed = None
    for line in statement.lines:
        if line.relation != ":=":
            line.verdict = verify(line.lhs, line.rhs, line.relation, **line.options)
            if line.verdict.status not in wanted:
                failed = failed or line
    if ledger.interactive:
        show(statement)
    if failed:
        raise _failure(statement, failed)
