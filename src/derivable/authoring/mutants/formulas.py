"""The slips that people make in formulas."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from ..named import Application
from ..nodes import Entry, Partial, Tabulated, Terms
from ..symbols import Array, is_index, limits

Path = tuple[int, ...]


def _next(index: Any) -> sp.Expr:
    """The following index. It stops at the last, since one that runs off is too easily caught."""
    return sp.Min(index + 1, limits(index)[2], evaluate=False)


def _slips(node: Any) -> Iterator[tuple[str, sp.Basic]]:
    """Each way of getting this one node wrong."""
    args = node.args
    if isinstance(node, (sp.Add, Terms)):
        for n, term in enumerate(args):
            yield "sign", node.func(*args[:n], -term, *args[n + 1 :])
            yield "dropped term", node.func(*args[:n], *args[n + 1 :])
    if isinstance(node, (sp.Pow, sp.MatPow)):
        yield "exponent", node.base ** (node.exp + 1)
    if node.is_Rational or node.is_Float or node.is_NumberSymbol:
        yield "constant", node + 1
    if isinstance(node, (sp.Sum, sp.Product)):
        yield "sum for product", (sp.Product if isinstance(node, sp.Sum) else sp.Sum)(*args)
        index, first, last = args[1]
        yield "shifted index", node.func(args[0], (index, first + 1, last), *args[2:])
    if isinstance(node, sp.Mul) and len(args) == 2 and not args[0].is_Number:
        yield "sum for product", sp.Add(*args)
    if isinstance(node, (sp.Indexed, Application, Entry)):
        for n in (n for n, arg in enumerate(args) if is_index(arg)):
            yield "shifted index", _replaced(node, (n,), _next(args[n]))


def _sites(node: Any, path: Path = ()) -> Iterator[tuple[Path, sp.Basic]]:
    """The parts that the page shows. Names are left folded: their definitions have their turn."""
    yield path, node
    if isinstance(node, (Application, sp.Indexed, Array, sp.Identity, sp.ZeroMatrix)):
        return
    only_first: tuple[Any, ...] = (ExprWithLimits, Tabulated, Partial, Entry, sp.Pow, sp.MatPow)
    only_first += (sp.Limit, sp.functions.elementary.piecewise.ExprCondPair, sp.Derivative)
    for n, arg in enumerate(node.args[:1] if isinstance(node, only_first) else node.args):
        if not (isinstance(node, sp.ImmutableMatrix) and n < 2):
            yield from _sites(arg, (*path, n))


def _replaced(node: Any, path: Path, new: sp.Basic) -> sp.Basic:
    if not path:
        return new
    args = list(node.args)
    args[path[0]] = _replaced(args[path[0]], path[1:], new)
    return node.func(*args)


def mutants_of(expr: Any, rng: random.Random, each: int) -> Iterator[tuple[str, str, sp.Basic]]:
    """Up to `each` mutants for each kind of slip: the kind, what changed, and the new formula."""
    found: dict[str, list[Any]] = {"sign": [((), expr, -expr)]}
    for path, node in _sites(expr):
        try:
            for kind, new in _slips(node):
                found.setdefault(kind, []).append((path, node, new))
        except (TypeError, ValueError):
            continue
    found.setdefault("constant", [((), expr, 2 * expr)])
    for kind, options in found.items():
        for path, old, new in rng.sample(options, min(each, len(options))):
            try:
                mutant = _replaced(expr, path, new)
            except (TypeError, ValueError):
                continue
            if mutant != expr:
                yield kind, f"{_brief(old)} -> {_brief(new)}", mutant


def _brief(expr: sp.Basic) -> str:
    text = " ".join(str(expr).split())
    return text if len(text) <= 70 else text[:69] + "…"
