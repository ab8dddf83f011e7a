"""The numbers that checks compute with, and the record of one evaluation."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import sympy as sp

#: A context of our own, so that a notebook's `mpmath.mp.dps` is neither read nor changed.
mp = mpmath.mp.clone()
mp._mp, mp._fp = mp, mpmath.fp
#: Held while `mp` is in use.
lock = threading.RLock()


class Undefined(ArithmeticError):
    """The expression has no value here: a pole, a divergent integral, an entry out of range."""


class Unresolved(ArithmeticError):
    """The expression may have a value here, but our numerical methods did not find it."""


class TooMuchWork(Unresolved):
    """The integrals need more evaluations than were allowed at this accuracy."""


class Unsupported(Exception):
    """There is no numerical rule for some operation."""


@dataclass
class Run:
    """The settings and by-products of evaluating some expressions at one point."""

    #: The accuracy asked of integrals and series, in digits, and the evaluations they may use.
    digits: int = 40
    allowance: int = 10**9
    memo: dict[Any, Any] = field(default_factory=dict)
    #: Each integral and series with its error, by the values that it depends on.
    estimates: dict[Any, tuple[Any, Any, int]] = field(default_factory=dict)
    #: Whether to move each estimate by its error, which shows the effect on the result.
    shaken: bool = False
    #: Whether to give each longer sum the error of adding its terms one by one, in any order.
    in_turn: bool = False
    #: The widest ratio of two terms that were added, in bits.
    spread: int = 0
    #: The largest rounding error of a numerical derivative.
    noise: Any = 0
    #: Whether some value lay outside the range of float64.
    huge: bool = False
    #: The branch taken by each Piecewise, in order.
    branches: list[int] = field(default_factory=list)
    #: How many terms and integrand values have been computed.
    work: int = 0

    def add(self, terms: list[Any]) -> Any:
        """The sum, noting how much precision its smallest term needs to be felt."""
        self.work += len(terms)
        if all(type(term) is int for term in terms):
            return sum(terms)
        if any(isinstance(term, RandomPolynomial) for term in terms):
            return sum(terms[1:], terms[0])
        sizes = [mp.mag(term) for term in terms if term]
        if len(sizes) > 1 and (spread := max(sizes) - min(sizes)) < mp.inf:
            self.spread = max(self.spread, min(spread, 10**6))
            if spread > mp.prec:
                # A lost term would be lost alike at each precision, and pass for a real
                # difference. Noise in its place shows as the rounding that it is.
                terms = [*terms, mp.ldexp(2 + self.work * 0.618 % 5, max(sizes) - mp.prec)]
        if self.in_turn and len(terms) > 2 and sizes and max(sizes) < mp.inf:
            terms = [*terms, mp.ldexp(1, max(sizes) - mp.prec)]
        return mp.fsum(terms)


class RandomPolynomial:
    """A polynomial in random entries: coefficients by sorted tuple of entries. It has no other
    operations, so a TypeError says that an expectation is not that of a polynomial."""

    def __init__(self, terms: dict[tuple[Any, ...], Any]) -> None:
        self.terms = terms

    @staticmethod
    def terms_of(value: Any) -> dict[tuple[Any, ...], Any]:
        return value.terms if isinstance(value, RandomPolynomial) else {(): value}

    def __add__(self, other: Any) -> RandomPolynomial:
        terms = dict(self.terms)
        for entries, coefficient in self.terms_of(other).items():
            terms[entries] = terms.get(entries, 0) + coefficient
        return RandomPolynomial(terms)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        terms: dict[tuple[Any, ...], Any] = {}
        for left, a in self.terms.items():
            for right, b in self.terms_of(other).items():
                entries = tuple(sorted(left + right))
                terms[entries] = terms.get(entries, 0) + a * b
        return RandomPolynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, power: Any) -> Any:
        if type(power) is not int or power < 0:
            raise TypeError("not a polynomial")
        return self * self ** (power - 1) if power else 1


def decimal(number: sp.Float) -> sp.Rational:
    """The decimal that a float was written as, so that 0.1 means a tenth."""
    in_range = number._prec == 53 and 1e-300 < abs(number) < 1e300
    return sp.Rational(repr(float(number)) if in_range else str(number))


def rounded(value: Any) -> Any:
    """An exact number or array at the working precision. Integers stay integers."""
    if isinstance(value, np.ndarray):
        return np.frompyfunc(rounded, 1, 1)(value)
    if isinstance(value, Fraction):
        return mp.mpf(value.numerator) / value.denominator
    if isinstance(value, tuple):
        return mp.mpc(*map(rounded, value))
    if isinstance(value, sp.Basic):
        return mp.convert(value._to_mpmath(mp.prec, allow_ints=False))
    return value


def real(value: Any) -> Any:
    """The value without an imaginary part that is only rounding; None if it is not real."""
    if not isinstance(value, mp.mpc):
        return value
    return value.real if abs(value.imag) <= mp.ldexp(abs(value.real), 30 - mp.prec) else None


def whole(value: Any) -> int:
    """An index or a bound of a sum as an int."""
    if type(value) is not int and not mp.isint(value):
        raise Undefined("an index is not a whole number")
    return int(value)
