"""Sums and expectations of normal forms, for sizes that stay symbolic."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import Any

import sympy as sp

from ...nodes import Cholesky, Entry, Expectation
from ...rewriting import unfold
from ...symbols import Array, is_index, limits, shape_of
from ..operators import moment
from ..structure import inputs, kind_of
from .atoms import Symmetric, Total
from .rational import GiveUp, multiplied_out

#: Makes an index that is used nowhere else, from its first and last value.
Fresh = Callable[[sp.Expr, sp.Expr], Any]


class Sums:
    """Brings sums to a combination of products of `Total`s of single terms."""

    def __init__(self, fresh: Fresh, normal: Callable[[sp.Expr], sp.Expr]) -> None:
        self.fresh, self.normal = fresh, normal

    def total(self, body: sp.Expr, ranges: list[sp.Tuple]) -> sp.Expr:
        if not ranges:
            return body
        variables = [each[0] for each in ranges]
        terms = sp.Add.make_args(sp.Add(*multiplied_out(body, *variables)))
        return sp.Add(*(self._term(*self._opened(term, variables), ranges) for term in terms))

    def _opened(self, term: sp.Expr, symbols: Any) -> tuple[sp.Expr, list[sp.Tuple]]:
        """A term without the inner sums that depend on `symbols`, and the ranges of those sums."""
        product, ranges = sp.S.One, []
        for factor in sp.Mul.make_args(term):
            base, power = factor.as_base_exp()
            inner = isinstance(base, Total) and power.is_Integer and 0 < power <= 4
            if not inner or base.free_symbols.isdisjoint(symbols) or base.has(sp.oo):
                product *= factor
                continue
            for _ in range(power):
                names = {v: self.fresh(first, last) for v, first, last in base.args[1:]}
                product *= base.args[0].xreplace(names)
                ranges += [each.xreplace(names) for each in base.args[1:]]
        return product, ranges

    def _term(self, term: sp.Expr, inner: list[sp.Tuple], outer: list[sp.Tuple]) -> sp.Expr:
        ranges = [*outer, *inner]
        variables = {each[0] for each in ranges}
        if any(sp.Tuple(*each[1:]).free_symbols & variables for each in ranges):
            raise GiveUp
        for bounds in ranges:
            if (done := self._carried_out(term, *bounds)) is not None:
                return self.total(done, [each for each in ranges if each is not bounds])
        # Factors that share no variable belong to separate sums.
        groups: list[tuple[set[Any], sp.Expr]] = []
        result = sp.S.One
        for factor in sp.Mul.make_args(term):
            if not (used := factor.free_symbols & variables):
                result *= factor
                continue
            for other in [group for group in groups if group[0] & used]:
                groups.remove(other)
                used, factor = used | other[0], factor * other[1]
            groups.append((used, factor))
        for used, body in groups:
            result *= Total.canonical(body, [each for each in ranges if each[0] in used])
        return result

    def _carried_out(self, term: sp.Expr, i: Any, first: sp.Expr, last: sp.Expr) -> sp.Expr | None:
        """The sum over one index, if some rule gives it."""
        factors = [f for f in sp.Mul.make_args(term) if i in f.free_symbols]
        varying, constant = sp.Mul(*factors), sp.Mul(*set(sp.Mul.make_args(term)) - set(factors))
        for factor in factors:
            delta = factor.base if factor.is_Pow and factor.exp.is_positive else factor
            if isinstance(delta, sp.KroneckerDelta) and i in delta.args:
                other = sum(delta.args) - i
                if i not in other.free_symbols and _lies_in(other, first, last):
                    return self.normal(term.xreplace({i: other}))
        if last.is_infinite or first.is_infinite:
            return None
        if varying.is_polynomial(i) and not varying.has(sp.Indexed):
            return constant * sp.summation(varying, (i, first, last))
        if first == 1 and (contracted := _contraction(factors, i, last)) is not None:
            return constant * self.normal(contracted)
        return None

    def mean(self, body: sp.Expr) -> sp.Expr:
        """The expectation, through the moments of independent entries."""
        symbols = [symbol for symbol in inputs(body) if kind_of(symbol) == "random"]
        if not symbols:
            return body
        result = sp.S.Zero
        for whole in multiplied_out(body, *symbols):
            term, ranges = self._opened(whole, symbols)
            constant, random = term.as_independent(*symbols, as_Add=False)
            powers = [factor.as_base_exp() for factor in sp.Mul.make_args(random) if factor != 1]
            if all((b.is_Symbol or b.is_Indexed) and n.is_Integer and n > 0 for b, n in powers):
                result += self.total(constant * self._moments(powers), ranges)
            else:
                result += self.total(constant * Expectation(random), ranges)
        return result

    def _moments(self, powers: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
        labels = [base.base.label if base.is_Indexed else base for base, _ in powers]
        each = [self.normal(_moment(s, int(n))) for s, (_, n) in zip(labels, powers, strict=True)]
        result, ties = sp.Mul(*each), 0
        for a, b in combinations(range(len(powers)), 2):
            if labels[a] == labels[b]:
                same = sp.Mul(*map(sp.KroneckerDelta, powers[a][0].indices, powers[b][0].indices))
                if same != 0:
                    joint = self.normal(_moment(labels[a], int(powers[a][1] + powers[b][1])))
                    others = sp.Mul(*(m for n, m in enumerate(each) if n not in (a, b)))
                    result, ties = result + same * others * (joint - each[a] * each[b]), ties + 1
        if ties > 1:
            raise GiveUp
        return result


@lru_cache(maxsize=256)
def _moment(symbol: Any, power: int) -> sp.Expr:
    return unfold(moment(symbol, power)).doit()


def _lies_in(position: sp.Expr, first: sp.Expr, last: sp.Expr) -> bool:
    lowest, highest = limits(position)[1:] if is_index(position) else (position, position)
    return bool((lowest - first).is_nonnegative and (last - highest).is_nonnegative)


def _views(factor: sp.Expr, i: Any) -> list[tuple[Any, bool, sp.Expr]]:
    """Ways to read a factor as a matrix entry: the matrix, whether i is the column, the other."""
    if isinstance(factor, sp.Indexed) and len(factor.indices) >= 2:
        matrix, at = Array(factor.base.label, *factor.indices[:-2]), factor.indices[-2:]
    elif isinstance(factor, (Entry, Symmetric)):
        matrix, at = factor.args[0], factor.args[1:]
    else:
        return []
    if at.count(i) != 1 or i in matrix.free_symbols or i in (sum(at) - i).free_symbols:
        return []
    sides = (True, False) if isinstance(factor, Symmetric) else (at[1] == i,)
    return [(matrix, side, sum(at) - i) for side in sides]


def _contraction(factors: list[sp.Expr], i: Any, last: sp.Expr) -> sp.Expr | None:
    """The sums that a domain, an inverse or a Cholesky factor settles."""
    base, power = factors[0].as_base_exp()
    if len(factors) == 1 and isinstance(base, sp.Indexed) and base.indices[-1] == i:
        label, alone = base.base.label, i not in sp.Tuple(*base.indices[:-1]).free_symbols
        if (kind_of(label), power) in (("simplex", 1), ("unit", 2)) and alone:
            return sp.S.One if shape_of(label)[-1] == last else None
    pair = [base, base] if len(factors) == 1 and power == 2 else factors
    for one, other in (pair, pair[::-1]) if len(pair) == 2 else ():
        for left, in_column, row in _views(one, i):
            for right, also_in_column, column in _views(other, i):
                if left.shape[0] != last:
                    continue
                if isinstance(left, sp.Inverse) and left.arg == right:
                    if in_column != also_in_column:
                        return sp.KroneckerDelta(row, column)
                elif isinstance(left, Cholesky) and left == right and in_column and also_in_column:
                    return Entry(left.args[0], row, column)
    return None
