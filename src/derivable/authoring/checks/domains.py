"""Exact values inside each domain. Rationals keep a unit vector unit at every precision."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
import sympy as sp

from ..symbols import Declared
from .arithmetic import mp, rounded

#: A source of numbers of either sign, whose scale and simplicity are the sampler's choice.
Source = Callable[[], Fraction]
SQUARE = ("symmetric", "positive definite", "positive semidefinite", "triangular")


def fraction(value: Any) -> Fraction:
    """A float, rational or mpmath number as a fraction; an irrational one is rounded."""
    if isinstance(value, sp.Basic):
        return (
            Fraction(int(value.p), int(value.q)) if value.is_Rational else fraction(rounded(value))
        )
    if isinstance(value, mp.mpf):
        return Fraction(mp.nstr(value, 40))
    return Fraction(value)


@dataclass(frozen=True)
class Range:
    """The values that one entry may take. A missing bound is None."""

    lower: Fraction | None = None
    upper: Fraction | None = None
    closed: bool = True
    integer: bool = False
    complex: bool = False
    #: A plain symbol, whose other assumptions (odd, nonzero, prime) each value must meet.
    like: sp.Basic | None = None

    @classmethod
    def assumed(cls, symbol: sp.Basic) -> Range:
        """The range that SymPy's assumptions allow."""
        zero = Fraction(0)
        return cls(
            zero if symbol.is_extended_nonnegative else None,
            zero if symbol.is_extended_nonpositive else None,
            symbol.is_zero is not False,
            bool(symbol.is_integer),
            not symbol.is_extended_real,
            symbol,
        )

    def __contains__(self, value: Any) -> bool:
        if not isinstance(value, tuple):
            gaps = [] if self.lower is None else [value - self.lower]
            gaps += [] if self.upper is None else [self.upper - value]
            if any(gap < 0 or (gap == 0 and not self.closed) for gap in gaps):
                return False
            if self.integer and value != int(value):
                return False
        if self.like is None:
            return True
        number = to_sympy(value)
        facts = ("zero", "odd", "even", "prime", "composite", "imaginary", "integer", "real")
        wanted = {fact: getattr(self.like, f"is_{fact}") for fact in facts}
        return all(v is None or getattr(number, f"is_{f}") == v for f, v in wanted.items())

    def draw(self, source: Source, rng: random.Random, real: bool = False) -> Any:
        for attempt in range(200):
            value = self._fit(source() if attempt < 3 else Fraction(rng.randint(-60, 60), 2), rng)
            if self.complex and (attempt or not real) and rng.random() < 0.6:
                value = (Fraction(0) if attempt % 2 else value, source())
            if value in self:
                return value
        raise ValueError(f"found no value for {self.like or self}")

    def _fit(self, value: Fraction, rng: random.Random) -> Any:
        """A number that lies in the range stays as it is; another is folded into it."""
        lower, upper = self.lower, self.upper
        if self.integer:
            value = Fraction(round(value) if 1 <= abs(value) <= 1000 else rng.randint(-3, 12))
        inside = (lower is None or value >= lower) and (upper is None or value <= upper)
        if not inside:
            if lower is not None and upper is not None:
                share = abs(value) / (1 + abs(value))
                value = lower + (upper - lower) * (share if value < 0 else 1 - share)
            else:
                value = lower + abs(value) if lower is not None else (upper or 0) - abs(value)
        return round(value) if self.integer else value


class Entries:
    """The entries of one of SymPy's `IndexedBase`s, which has no shape: drawn when first used."""

    def __init__(self, draw: Callable[[], Any]) -> None:
        self.draw, self.drawn = draw, {}  # type: ignore[var-annotated]
        self.changed: dict[tuple[int, ...], Any] = {}

    def __getitem__(self, at: tuple[int, ...]) -> Any:
        if at not in self.drawn:
            self.drawn[at] = self.draw()
        return self.changed[at] if at in self.changed else rounded(self.drawn[at])

    def __setitem__(self, at: tuple[int, ...], value: Any) -> None:
        self.changed[at] = value

    def copy(self) -> Entries:
        other = Entries(self.draw)
        other.drawn, other.changed = self.drawn, dict(self.changed)
        return other


def to_sympy(value: Any) -> Any:
    """An exact value as a SymPy number, nested lists of them, or a dict of entries."""
    if isinstance(value, np.ndarray):
        return [to_sympy(part) for part in value]
    if isinstance(value, Entries):
        return {at: to_sympy(entry) for at, entry in sorted(value.drawn.items())}
    if isinstance(value, tuple):
        return to_sympy(value[0]) + sp.I * to_sympy(value[1])
    return sp.S(value)


def _unit(n: int, source: Source, rng: random.Random) -> list[Fraction]:
    """Stereographic projection, which takes rational points to rational points of the sphere."""
    plane = [source() for _ in range(n - 1)]
    if any(value.denominator > 2 for value in plane):
        # Aim at the direction of the numbers drawn; the projection alone favours the first axis.
        head = abs(source())
        length = fraction(mp.sqrt(rounded(head**2 + sum(value**2 for value in plane))))
        plane = [Fraction(f"{float(value / (length + head)):.4g}") for value in plane]
    square = sum((value**2 for value in plane), Fraction(0))
    sign = rng.choice((1, 1, -1))
    return [sign * part / (1 + square) for part in (1 - square, *(2 * value for value in plane))]


def _vector(kind: str, n: int, source: Source, rng: random.Random) -> list[Fraction]:
    if kind == "unit":
        return _unit(n, source, rng)
    if kind == "nearly unit":
        length = 1 + Fraction(rng.randint(-9, 9), 1000)
        return [length * part for part in _unit(n, source, rng)]
    if kind == "simplex":
        masses = [abs(source()) for _ in range(n)]
        masses[0] += not any(masses)
        return [mass / sum(masses) for mass in masses]
    steps = (abs(source()) or Fraction(1) for _ in range(n - 1))
    return list(accumulate(steps, initial=source()))[:n]


def _matrix(kind: str, n: int, source: Source, rng: random.Random) -> np.ndarray:
    lower = np.tril(np.array([[source() for _ in range(n)] for _ in range(n)], dtype=object))
    if kind == "positive semidefinite":
        lower[:, rng.choice((n, n, max(n - 1, 1), 1)) :] = 0
        return lower @ lower.T
    if kind == "symmetric":
        return lower + np.tril(lower, -1).T
    for i in range(n):
        # Rows may differ in scale as they like, but each keeps clear of the span of the others.
        lower[i, i] = max(abs(lower[i, i]), max(abs(lower[i])) / 8) or Fraction(1)
    return lower if kind == "triangular" else lower @ lower.T


def draw_array(
    symbol: Declared, shape: tuple[int, ...], entries: Range, source: Source, rng: random.Random
) -> np.ndarray:
    kind, values = symbol.info.domain.kind, np.empty(shape, dtype=object)
    if kind in ("unit", "nearly unit", "simplex", "increasing"):
        for at in np.ndindex(*shape[:-1]):
            values[at] = _vector(kind, shape[-1], source, rng)
    elif kind in SQUARE:
        for at in np.ndindex(*shape[:-2]):
            values[at] = _matrix(kind, shape[-1], source, rng)
    else:
        for at in np.ndindex(*shape):
            values[at] = entries.draw(source, rng)
    return np.frompyfunc(lambda value: value if entries.integer else Fraction(value), 1, 1)(values)


def belongs(kind: str, values: np.ndarray) -> bool:
    """Whether an array of SymPy numbers has the structure that its kind of domain demands."""
    if kind in SQUARE:
        matrices = [sp.Matrix(part) for part in values.reshape(-1, *values.shape[-2:])]
        if kind == "triangular":
            return all(m.is_lower and min(m.diagonal()) > 0 for m in matrices)
        return all(
            m.is_symmetric() and (kind == "symmetric" or getattr(m, "is_" + kind.replace(" ", "_")))
            for m in matrices
        )
    tests: dict[str, Callable[[Any], Any]] = {
        "unit": lambda row: sp.simplify(row @ row) == 1,
        "nearly unit": lambda row: abs(sp.sqrt(row @ row) - 1) <= sp.Rational(1, 100),
        "simplex": lambda row: sp.simplify(sum(row)) == 1,
        "increasing": lambda row: all(np.diff(row) >= 0),
    }
    return kind not in tests or all(map(tests[kind], values.reshape(-1, values.shape[-1])))
