"""Prove a claim by bringing the difference of its sides to a normal form.

Names stay folded for as long as they can, and sizes stay symbolic. Failing that, arrays get
symbolic entries at small sizes. A proof covers the points at which both sides are defined.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import sympy as sp

from ...named import Application, Definition
from ...nodes import Cholesky, Entry
from ...symbols import is_index, limits, shape_of
from ..comparison import Claim
from ..structure import contains, inputs, parts
from .atoms import bound_variable
from .normal_form import Normaliser, Split, Strategy
from .rational import GiveUp, factored, unknowns_left

#: What SymPy and the toolkit raise for expressions that they cannot handle.
DEAD_ENDS = (GiveUp, NotImplementedError, TypeError, ValueError, IndexError, AttributeError)
DEAD_ENDS += (RecursionError, sp.polys.polyerrors.BasePolynomialError)  # type: ignore[assignment]


class Open(Exception):
    """The normal form is not zero. The argument holds what is left in it."""


def for_every_size(claim: Claim, evaluating: bool = False) -> bool:
    """Whether the claim is proved with its sizes symbolic."""
    if evaluating and not (
        contains(claim.sides, sp.Integral, sp.Limit) or sp.oo in parts(claim.sides)
    ):
        return False
    values = _fixed_values(claim)
    if evaluating:
        return _succeeds(claim, Strategy(None, values, evaluating=True))
    opened: frozenset[Definition] = frozenset()
    while True:
        try:
            _show(claim, Strategy(opened, values))
        except Open as left:
            names = {name.definition for name in left.args[0].atoms(Application)} - opened
        except DEAD_ENDS:
            return contains(claim.sides, Definition) and _succeeds(claim, Strategy(None, values))
        else:
            return True
        if not names:
            return False
        deepest = max(map(_depth, names))
        opened |= {name for name in names if _depth(name) == deepest}


def at_sizes(claim: Claim, sizes: dict[sp.Basic, int]) -> bool:
    """Whether the claim is proved at these sizes, with symbolic entries."""
    values = _fixed_values(claim) | {size: sp.S(value) for size, value in sizes.items()}
    roots = contains(claim.sides, Cholesky, sp.log) or sp.S.Half in parts(claim.sides)
    return _succeeds(claim, Strategy(None, values, through_roots=roots))


def has_arrays(claim: Claim) -> bool:
    return contains(claim.sides, sp.Indexed, sp.MatrixExpr)


def _succeeds(claim: Claim, strategy: Strategy) -> bool:
    try:
        _show(claim, strategy)
    except (Open, *DEAD_ENDS):
        return False
    return True


@lru_cache(maxsize=1024)
def _depth(definition: Definition) -> int:
    inner = [part for part in parts(definition.template) if isinstance(part, Definition)]
    return 1 + max(map(_depth, inner), default=0)


def _fixed_values(claim: Claim) -> dict[sp.Basic, sp.Expr]:
    values: dict[sp.Basic, sp.Expr] = {}
    for condition in claim.given:
        values |= _solved(condition, values)
    return values


def _solved(condition: Any, values: dict[sp.Basic, sp.Expr]) -> dict[sp.Basic, sp.Expr]:
    """One symbol in terms of the others, if the condition is an equation that is linear in it."""
    if not isinstance(condition, sp.Eq) or condition.lhs.is_Matrix:
        return {}
    gap = (condition.lhs - condition.rhs).xreplace(values)
    for symbol in inputs(gap):
        rest, term = gap.as_independent(symbol, as_Add=True)
        if not shape_of(symbol) and (slope := term / symbol).is_Rational and slope:
            return {symbol: -rest / slope}
    return {}


def _gaps(claim: Claim, normaliser: Normaliser) -> list[sp.Expr]:
    """The larger side minus the smaller, for each entry."""
    sides = [claim.lhs, claim.rhs][:: -1 if "<" in claim.relation else 1]
    matrices = [side for side in sides if side.is_Matrix]
    if not matrices:
        return [sides[0] - sides[1]]
    axes = []
    for name, extent in zip(("row", "column"), matrices[0].shape, strict=True):
        n = normaliser.normal(extent)
        axes.append(range(1, n + 1) if n.is_Integer else [bound_variable(name, sp.S.One, n)])
    entries = [[Entry(s, *at) if s.is_Matrix else s for s in sides] for at in product(*axes)]
    return [left - right for left, right in entries]


def _show(claim: Claim, strategy: Strategy) -> None:
    """Return if the claim follows in every case; raise otherwise."""
    normaliser = Normaliser(strategy, claim.given)
    for index in filter(is_index, inputs(claim.sides)):
        first, last = map(normaliser.normal, limits(index)[1:])
        if index not in strategy.values and (last - first).is_Integer and last - first < 12:
            for position in (first + n for n in range(last - first + 1)):
                values = strategy.values | {index: position}
                if all(condition.xreplace(values) != sp.false for condition in claim.given):
                    _show(claim, replace(strategy, values=values))
            return
    try:
        for gap in _gaps(claim, normaliser):
            _settle(gap, claim.relation, normaliser)
    except Split as split:
        (condition,) = split.args
        if len(strategy.cases) >= 5:
            raise GiveUp from None
        for holds in (False, True):
            values = strategy.values | (_solved(condition, {}) if holds else {})
            _show(
                claim, replace(strategy, values=values, cases=strategy.cases | {condition: holds})
            )


def _settle(gap: sp.Expr, relation: str, normaliser: Normaliser) -> None:
    signs, weak = normaliser.signs, relation in ("<=", ">=")
    if weak and signs.nonnegative(gap):
        return
    normal = normaliser.normal(gap)
    left = unknowns_left(normal)
    if left is None and "=" in relation:
        return
    if weak and (signs.nonnegative(normal) or signs.nonnegative(factored(normal))):
        return
    if "=" not in relation and (gap.is_positive or factored(normal).is_positive):
        return
    raise Open(sp.Tuple(*(left or ())))
