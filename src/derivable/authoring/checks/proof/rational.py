"""Exact arithmetic on quotients of polynomials, whose unknowns are whatever is not arithmetic.

Roots and sines are unknowns with a rule for their powers. Any other relation between unknowns is
missed, which can lose a proof but cannot make a false one.
"""

from __future__ import annotations

from collections import Counter
from functools import cache, lru_cache
from math import lcm
from typing import Any

import sympy as sp
from sympy.polys.rings import PolyElement, ring

#: A numerator, and the factors of its denominator with their powers.
Quotient = tuple[PolyElement, Counter[PolyElement]]
LARGEST_PRODUCT = 150_000
LARGEST_FACTORED = 24


class GiveUp(Exception):
    """This way of proving the claim leads nowhere, or costs too much."""


def _as_powers(expr: sp.Expr) -> list[tuple[sp.Expr, sp.Rational]]:
    """Something that is not arithmetic, as rational powers of unknowns."""
    if isinstance(expr, sp.exp) or expr is sp.E:
        power, rest = expr.as_base_exp()[1].as_coeff_Mul(rational=True)
        return [(sp.exp(rest), power)]
    if expr.is_Pow and expr.exp.is_Rational:
        if expr.base.is_Rational and expr.base > 0:
            primes = sp.factorrat(expr.base, limit=10**4)
            return [(sp.S(prime), expr.exp * n) for prime, n in primes.items()]
        return [(expr.base, expr.exp)]
    return [(sp.S.NegativeOne, sp.S.Half)] if expr is sp.I else [(expr, sp.S.One)]


def _is_arithmetic(expr: sp.Expr) -> bool:
    return expr.is_Rational or expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)


class Field:
    """The quotients in the unknowns of one expression."""

    def __init__(self, expr: sp.Expr) -> None:
        self.roots: dict[sp.Expr, int] = {}
        self.convert = cache(self._convert)
        self._collect = cache(self._note_unknowns)
        self._collect(expr)
        self.bases = sorted(self.roots, key=sp.default_sort_key)
        self.ring, *unknowns = ring([f"u{n}" for n in range(len(self.bases) + 1)], sp.QQ)
        self.unknown = dict(zip(self.bases, unknowns, strict=False))

    def _note_unknowns(self, expr: sp.Expr) -> None:
        if expr in (sp.oo, -sp.oo, sp.zoo, sp.nan):
            raise GiveUp
        if _is_arithmetic(expr):
            for arg in expr.args:
                self._collect(arg)
            return
        for base, power in _as_powers(expr):
            if _is_arithmetic(base):
                self._collect(base)
            elif isinstance(base, sp.sin):
                self._collect(sp.cos(base.args[0]))
            self.roots[base] = lcm(self.roots.get(base, 1), power.q)

    def _convert(self, expr: sp.Expr) -> Quotient:
        if expr.is_Rational:
            return self.ring(expr), Counter()
        if expr.is_Add:
            return self._add([self.convert(term) for term in expr.args])
        if expr.is_Mul:
            return self._multiply([self.convert(factor) for factor in expr.args])
        if _is_arithmetic(expr):
            return self._power(self.convert(expr.base), int(expr.exp))
        factors = []
        for base, power in _as_powers(expr):
            whole, rest = divmod(int(power * self.roots[base]), self.roots[base])
            if _is_arithmetic(base):
                factors += [self._power(self.convert(base), whole)]
            else:
                rest += whole * self.roots[base]
            factors += [self._power((self.unknown[base], Counter()), rest)]
        return self._multiply(factors)

    def _times(self, left: PolyElement, right: PolyElement) -> PolyElement:
        if len(left) * len(right) > LARGEST_PRODUCT:
            raise GiveUp
        return left * right

    def _add(self, terms: list[Quotient]) -> Quotient:
        common: Counter[PolyElement] = Counter()
        for _, below in terms:
            common |= below
        total = self.ring.zero
        for above, below in terms:
            for factor in (common - below).elements():
                above = self._times(above, factor)
            total = total + above
        return self._cancel(total, common)

    def _multiply(self, factors: list[Quotient]) -> Quotient:
        product, common = self.ring.one, Counter[PolyElement]()
        for above, below in factors:
            product, common = self._times(product, above), common + below
        return self._cancel(product, common)

    def _power(self, value: Quotient, exponent: int) -> Quotient:
        if exponent < 0:
            above, below = self.reduced(value)
            if not above:
                raise GiveUp
            content, factors = self.split(above, thorough=False)
            flipped = [(factor, Counter[PolyElement]()) for factor in below.elements()]
            value = self._multiply([(self.ring(1 / content), factors), *flipped])
        if abs(exponent) > 200:
            raise GiveUp
        return self._multiply([value] * abs(exponent))

    def _cancel(self, above: PolyElement, below: Counter[PolyElement]) -> Quotient:
        below = Counter(below) if above else Counter()
        for factor in below:
            while below[factor] and (quotient := _divided(above, factor)) is not None:
                above, below[factor] = quotient, below[factor] - 1
        return above, +below

    def reduced(self, value: Quotient) -> Quotient:
        """With each root's power below its order, and each sine's below two."""
        for base in sorted(self.bases, key=lambda base: -len(base.atoms(sp.Pow))):
            if isinstance(base, sp.sin) and self.roots[base] == 1:
                order, equal = 2, 1 - sp.cos(base.args[0]) ** 2
            elif _is_arithmetic(base):
                order, equal = self.roots[base], base
            else:
                continue
            (above, below), n = value, self.bases.index(base)
            if above.degree(n) >= order:
                groups: dict[int, Any] = {}
                for powers, coefficient in above.items():
                    whole, rest = divmod(powers[n], order)
                    groups.setdefault(whole, {})[(*powers[:n], rest, *powers[n + 1 :])] = (
                        coefficient
                    )
                terms = [
                    self._multiply([(self.ring(part), below), self._power(self.convert(equal), k)])
                    for k, part in groups.items()
                ]
                value = self._add(terms)
        return value

    def split(self, poly: PolyElement, thorough: bool) -> tuple[Any, Counter[PolyElement]]:
        """A number and monic factors: single unknowns, and the rest, factored if it is small."""
        lowest = [min(column) for column in zip(*poly, strict=True)]
        factors = +Counter(dict(zip(self.ring.gens, lowest, strict=True)))
        rest = poly.quo_term((tuple(lowest), poly.LC))
        linear = any(degree == 1 for degree in rest.degrees()) and len(rest) == 2
        if thorough and 1 < len(rest) <= LARGEST_FACTORED and not linear:
            used = [s for s, n in zip(self.ring.symbols, rest.degrees(), strict=True) if n]
            if len(used) <= 8 and max(rest.degrees()) <= 12:
                for factor, power in rest.set_ring(ring(used, sp.QQ)[0]).factor_list()[1]:
                    factors[factor.set_ring(self.ring).monic()] += power
                return poly.LC, factors
        return poly.LC, factors + Counter([rest] * (len(rest) > 1))

    def expression(self, poly: PolyElement) -> sp.Expr:
        unknowns = [base ** sp.Rational(1, self.roots[base]) for base in self.bases]
        return poly.as_expr(*unknowns, sp.S.One)


def _divided(above: PolyElement, factor: PolyElement) -> PolyElement | None:
    if len(factor) == 1:
        n = factor.LM.index(1)
        return above.quo_term(factor.LT) if all(powers[n] for powers in above) else None
    too_low = any(a < b for a, b in zip(above.degrees(), factor.degrees(), strict=True))
    if too_low or not len(factor) <= len(above) <= 300:
        return None
    quotient, remainder = above.div(factor)
    return None if remainder else quotient


def unknowns_left(expr: sp.Expr) -> list[sp.Expr] | None:
    """The unknowns that do not cancel from the numerator; None if it is zero."""
    field = Field(expr)
    above, below = field.reduced(field.convert(expr))
    if not above:
        return None
    degrees = [max(column) for column in zip(*(p.degrees() for p in (above, *below)), strict=True)]
    return [base for base, degree in zip(field.bases, degrees, strict=False) if degree]


@lru_cache(maxsize=4096)
def factored(expr: sp.Expr) -> sp.Expr:
    """As a product of powers of polynomials, in a form that equal quotients mostly share."""
    if expr.is_Atom or not _is_arithmetic(expr):
        return expr
    if not expr.is_Add:
        return sp.Mul(*map(factored, expr.args)) if expr.is_Mul else factored(expr.base) ** expr.exp
    field = Field(expr)
    above, below = field.reduced(field.convert(expr))
    if not above:
        return sp.S.Zero
    content, powers = field.split(above, thorough=True)
    for factor, power in below.items():
        for part, times in field.split(factor, thorough=True)[1].items():
            powers[part] -= power * times
    parts = [field.expression(factor) ** power for factor, power in powers.items()]
    return sp.Mul(sp.QQ.to_sympy(content), *parts)


def multiplied_out(expr: sp.Expr, *around: sp.Basic) -> list[sp.Expr]:
    """The terms of an expression. Given symbols, brackets without them are left closed."""
    if around and expr.free_symbols.isdisjoint(around):
        return [expr]
    if expr.is_Add:
        return [part for term in expr.args for part in multiplied_out(term, *around)]
    if expr.is_Mul:
        factors = list(expr.args)
    elif expr.is_Pow and expr.base.is_Add and expr.exp.is_Rational and 1 < expr.exp < 40:
        factors = [expr.base] * int(expr.exp) + [expr.base ** (expr.exp % 1)]
    else:
        return [expr]
    terms = [sp.S.One]
    for factor in factors:
        parts = multiplied_out(factor, *around)
        if len(terms) * len(parts) > 3000:
            raise GiveUp
        terms = list(sp.Add.make_args(sp.Add(*(a * b for a in terms for b in parts))))
    return terms
