"""Choose the sizes and the points at which a claim is tested. The choice is always the same."""

from __future__ import annotations

import random
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_intlimits import ExprWithIntLimits
from sympy.core.relational import Relational

from ..named import Application
from ..nodes import Expectation, MaxOver, Polynomial, Tabulated
from ..symbols import Declared, is_index, is_size, shape_of
from .arithmetic import Run, decimal
from .comparison import Point, index_settings
from .domains import Entries, Range, Source, belongs, draw_array, fraction, to_sympy
from .evaluation import evaluate, scope_of
from .structure import inputs, kind_of, parts

SMALL_SIZES = (2, 3, 1, 5, 4)
LARGE_SIZES = (7, 10, 41, 100, 769, 10_000)
LONG_AXES = (8, 17, 42, 121)
SIMPLE = [Fraction(text) for text in ("1", "2", "-1", "1/2", "3", "0", "-2", "-1/2")]


class Space:
    """The points that some expressions range over, under their conditions."""

    def __init__(
        self,
        exprs: sp.Tuple,
        given: tuple[sp.Basic, ...],
        sizes: Any = None,
        at: Any = None,
        seed: int = 0,
    ) -> None:
        self.given, self.rng = given, random.Random(seed)
        everything = sp.Tuple(*exprs, *given)
        self.parts = parts(everything)
        symbols = [s for s in inputs(everything) if kind_of(s) != "table" and not is_index(s)]
        averaged = _averaged_only(everything)
        self.bases = {p.label: p for p in self.parts if isinstance(p, sp.IndexedBase)}
        self.extents = self._extents(symbols)
        self.sizes = [s for s in symbols if is_size(s) or s in self.extents]
        self.symbols = [s for s in symbols if s not in self.sizes and s not in averaged]
        self.solved = self._solve_equalities()
        # A symbol comes after those that its domain or its equation mentions.
        self.symbols.sort(key=lambda s: (s in self.solved, len(inputs(s))))
        self.landmarks = self._landmarks()
        self.fixed: Point = {}
        self.requested = {s: np.ravel(values).tolist() for s, values in (sizes or {}).items()}
        self._fix(at or {})
        self.size_settings = self._size_settings()

    def _extents(self, symbols: list[Any]) -> set[sp.Basic]:
        """The symbols that count entries or terms, which must therefore stay small."""
        counts = [extent for s in symbols for extent in getattr(s, "shape", shape_of(s))]
        for part in self.parts:
            if isinstance(part, (ExprWithIntLimits, MaxOver, Tabulated)):
                counts += [end for bounds in part.args[1:] for end in bounds[1:]]
            elif isinstance(part, (sp.Identity, sp.ZeroMatrix)):
                counts += part.shape
            elif is_index(part):
                counts.append(part.info.domain.upper)
        return {s for s in sp.Tuple(*counts).free_symbols if s in symbols}

    def _landmarks(self) -> list[Fraction]:
        """The numbers that the expressions mention, near which a claim may change."""
        hidden = {c for p in self.parts if isinstance(p, Polynomial) for c in p.args[1:]}
        numbers = {decimal(p) if p.is_Float else p for p in self.parts - hidden if _is_number(p)}
        compared = [p for p in self.parts if isinstance(p, Relational)]
        first = {side for p in compared for side in p.args if _is_number(side)}
        rest = {abs(fraction(n)) for n in numbers} - {0, 1, 2, Fraction(1, 2)}
        simplest = sorted(rest, key=lambda n: (n.numerator * n.denominator, n))
        found = [*sorted(fraction(decimal(n) if n.is_Float else n) for n in first), *simplest[:6]]
        return list(dict.fromkeys([*found, *simplest[-2:]]))

    def _solve_equalities(self) -> dict[sp.Basic, sp.Expr]:
        """A random point never meets an equation, so each is solved for one of its scalars."""
        solved: dict[sp.Basic, sp.Expr] = {}
        for condition in self.given:
            if isinstance(condition, sp.Eq) and not condition.lhs.is_Matrix:
                taken = {s for pair in solved.items() for s in inputs(sp.Tuple(*pair))}
                for symbol in sorted(self.symbols, key=lambda s: s != condition.lhs):
                    free = symbol not in taken and not shape_of(symbol) and condition.has(symbol)
                    if free and (roots := sp.solve(condition, symbol)):
                        solved[symbol] = roots[-1]
                        break
        return solved

    def _fix(self, at: dict[Any, Any]) -> None:
        for key, value in at.items():
            symbol = getattr(key, "label", key)
            exact = np.frompyfunc(_exact, 1, 1)(np.array(value, dtype=object))
            if shape := shape_of(symbol):
                exact = exact.ravel() if len(shape) == 1 else exact
                for extent, length in zip(shape, exact.shape, strict=True):
                    if extent.is_Symbol:
                        self.requested[extent] = [length]
            if symbol in self.sizes:
                self.requested[symbol] = [int(exact)]
            elif symbol in self.symbols or is_index(symbol):
                self.fixed[symbol] = int(exact) if symbol.is_integer and not shape else exact

    def _size_settings(self) -> list[Point]:
        """Combinations in which sizes both differ and coincide, the plainest first."""
        options = [self._size_options(size) for size in self.sizes]
        if not all(options):
            return []
        longest = max(map(len, options), default=1)
        shifted = [
            tuple(values[(n + k) % len(values)] for k, values in enumerate(options))
            for n in range(longest)
        ]
        small = sorted(product(*(values[:4] for values in options)), key=sum)
        few = small if len(small) <= 4 else [small[0], tuple(values[0] for values in options)]
        for candidates in (shifted + few, small):
            settings = [dict(zip(self.sizes, c, strict=True)) for c in dict.fromkeys(candidates)]
            if allowed := [setting for setting in settings if self.allows(setting)]:
                return allowed
        return []

    def _size_options(self, size: sp.Symbol) -> list[int]:
        near = [int(n) + shift for n in self.landmarks for shift in (0, 1, 2) if n == int(n)]
        lowest = int(size.info.domain.lower) if is_size(size) else 0
        values = [*(n + max(lowest - 1, 0) * (n < lowest) for n in SMALL_SIZES), lowest]
        if size not in self.extents:
            values += [*LARGE_SIZES, *(n for n in near if n <= 10**6)]
        else:
            values += [n for n in near if n <= 64 and n - 2 in self._compared_with(size)]
            values += [n for n in self._compared_with(size) if n <= 64]
        allowed = Range(Fraction(lowest), like=None if is_size(size) else size)
        for candidates in (self.requested.get(size, values), near):
            found = [int(n) for n in candidates if n in allowed and self.allows({size: int(n)})]
            if found:
                return list(dict.fromkeys(found))
        return []

    def _compared_with(self, size: sp.Symbol) -> list[int]:
        relations = [p for p in self.parts if isinstance(p, Relational) and size in p.args]
        return sorted(int(side) for p in relations for side in p.args if side.is_Integer)

    def larger_sizes(self) -> Iterator[list[Point]]:
        """For each size that counts entries, settings in which it grows far beyond the usual."""
        for size in self.sizes:
            if size in self.extents and size not in self.requested and self.size_settings:
                allowed = Range(like=None if is_size(size) else size)
                ladder = [self.size_settings[0] | {size: n} for n in LONG_AXES if n in allowed]
                yield list(filter(self.allows, ladder))

    def allows(self, point: Point) -> bool:
        """Whether the point meets each condition that it has all the values for."""
        scope, run = scope_of(point), Run()
        for condition in self.given:
            needed = [s for s in inputs(condition) if kind_of(s) != "table"]
            if not all(s in point or is_index(s) for s in needed):
                continue
            # A condition on indices alone picks entries; one on entries must hold for them all.
            combine = all if set(needed) & set(self.symbols) else any
            try:
                settings = index_settings(condition, scope, run)
                if not combine(evaluate(condition, scope | scope_of(s), run) for s in settings):
                    return False
            except ArithmeticError:
                return False
        return True

    def range_of(self, symbol: sp.Basic, point: Point) -> Range:
        if isinstance(symbol, sp.MatrixSymbol):
            return Range()
        if not isinstance(symbol, Declared):
            return Range.assumed(self.bases.get(symbol, symbol))
        domain = symbol.info.domain
        lower, upper = (
            None if end.is_infinite else fraction(end if end.is_Rational else self._at(end, point))
            for end in (domain.lower, domain.upper)
        )
        return Range(lower, upper, domain.closed, bool(symbol.is_integer))

    @staticmethod
    def _at(expr: sp.Basic, point: Point) -> Any:
        return evaluate(expr, scope_of(point), Run())

    def source(self, style: str) -> Source:
        """Numbers in one style, for all the entries of one symbol."""
        rng = self.rng

        def generic() -> Fraction:
            return rng.choice((1, -1)) * Fraction(rng.randint(300, 2900), 1009)

        if style == "simple":
            return lambda: rng.choice(SIMPLE[: rng.choice((3, 5, 8))])
        if style == "landmark" and self.landmarks:
            nudges: list[Fraction | int] = [
                0,
                0,
                Fraction(1, 10**9),
                Fraction(-1, 10**9),
                Fraction(1, 7),
                Fraction(-1, 7),
            ]
            return lambda: rng.choice(self.landmarks) * (1 + rng.choice(nudges))
        if style == "together":
            return lambda: generic() * self._shared_scale
        if style == "level":
            level = abs(generic())
            return lambda: level
        if style == "edge":
            return lambda: rng.choice((Fraction(0), Fraction(0), generic()))
        if style == "uneven":
            return lambda: generic() * Fraction(10) ** rng.randint(-4, 4)
        powers = {"wide": (-2, -1, 1, 2), "extreme": (-30, -12, -6, -3, 3, 6, 12, 30)}
        scale = Fraction(10) ** rng.choice(powers.get(style, (0,)))
        return lambda: generic() * scale

    def draw(self, sizes: Point, style: str, keep: Point | None = None) -> Point | None:
        """A point that meets the conditions and has the values in `keep`, if one turns up."""
        for attempt in range(60 if self.given else 1):
            wider = self.rng.choice((style, "landmark", "wide", "generic", "uneven", "extreme"))
            point = self._draw(sizes | self.fixed | (keep or {}), style if attempt < 8 else wider)
            if point is not None and self.allows(point):
                return point
        return None

    def _draw(self, point: Point, style: str) -> Point | None:
        rng, twins = self.rng, dict[Any, Any]()
        self._shared_scale = Fraction(10) ** rng.choice((-5, -2, 2))
        for symbol in self.symbols:
            entries = self.range_of(symbol, point)
            shape = tuple(self._at(n, point) for n in getattr(symbol, "shape", shape_of(symbol)))
            # An array that `.at({d: 3})` has resized is still the same array.
            twin = (kind_of(symbol), shape, entries, "" if style == "tied" else str(symbol))
            plain = style in ("wide", "extreme", "landmark", "edge") and rng.random() < 0.35
            source = self.source("generic" if plain else style)
            if min(shape, default=1) < 0:
                return None
            if symbol in point:
                pass
            elif symbol in self.solved:
                known = {s: to_sympy(v) for s, v in point.items() if not shape_of(s)}
                exact = self.solved[symbol].xreplace(known)
                if not (exact.is_number and exact.is_real and fraction(exact) in entries):
                    return None
                point[symbol] = _exact(exact)
            elif twin in twins:
                point[symbol] = twins[twin]
            elif isinstance(symbol, Declared) and shape:
                point[symbol] = draw_array(symbol, shape, entries, source, rng)
            elif shape:
                drawn = [source() for _ in np.ndindex(*shape)]
                point[symbol] = np.array(drawn, dtype=object).reshape(shape)
            elif symbol in self.bases:
                point[symbol] = Entries(lambda e=entries, s=source: e.draw(s, rng))  # type: ignore[misc]
            else:
                point[symbol] = entries.draw(source, rng, real=style == "simple")
            twins[twin] = point[symbol]
        return point

    def check_fixed(self, point: Point) -> None:
        """A proposed counterexample shows nothing unless it lies in the domain."""
        for symbol, value in self.fixed.items():
            entries = self.range_of(symbol, point)
            exact = np.array(to_sympy(value), dtype=object)
            inside = all(
                fraction(v) in entries if v.is_real else entries.complex for v in exact.flat
            )
            if not (inside and belongs(kind_of(symbol), exact)):
                raise ValueError(f"at= gives {symbol} = {to_sympy(value)}, outside its domain")

    @property
    def scalars(self) -> list[sp.Basic]:
        """The symbols that are single numbers and free to move."""
        taken = {*self.bases, *self.solved, *self.fixed}
        return [s for s in self.symbols if s.is_Symbol and not shape_of(s) and s not in taken]

    def sweep(self, settings: list[Point]) -> Iterator[Point]:
        """Each scalar in turn at its bounds, at each landmark and through the scales."""
        tiny = Fraction(1, 10**12)
        marks = [n * (1 + nudge) for n in self.landmarks for nudge in (0, tiny, -tiny)]
        scales = [
            Fraction(17, 13) * Fraction(10) ** n for n in (1, -1, 2, -2, 3, -4, 9, -9, 40, -40)
        ]
        count = 0
        for value in [*SIMPLE[:2], Fraction(0), *marks, *scales]:
            for symbol, sign in product(self.scalars, (1, -1)):
                sizes = settings[count % len(settings)]
                if len(inputs(symbol)) > 1:
                    continue
                entries = self.range_of(symbol, sizes)
                moved = sign * value
                if moved not in entries and value < 1:
                    end = entries.lower if sign > 0 else entries.upper
                    moved += end or 0
                if moved not in entries or (entries.integer and abs(moved) > 10**6):
                    continue
                count += 1
                keep = {symbol: int(moved) if entries.integer else moved}
                if point := self.draw(sizes, "generic", keep):
                    yield point

    def scaled(self, sizes: Point, style: str, factors: dict[Any, Fraction]) -> Point | None:
        """A point with those symbols multiplied that then stay in their domains, if any do."""
        if (point := self.draw(sizes, style)) is None:
            return None
        changes = {}
        for symbol, factor in factors.items():
            if symbol in self.solved or symbol.is_integer:
                continue
            moved, entries = point[symbol] * factor, self.range_of(symbol, point)
            inside = all(value in entries for value in np.ravel(moved))
            if inside and belongs(kind_of(symbol), np.array(to_sympy(moved), dtype=object)):
                changes[symbol] = moved
        return point | changes if changes else None

    def blend(self, one: Point, other: Point, share: Fraction) -> Point | None:
        """A point part of the way between two, in those symbols whose domains are convex."""
        point = dict(one)
        for symbol in self.symbols:
            convex = kind_of(symbol) not in ("unit", "nearly unit") and not symbol.is_integer
            ends = [np.ravel(p[symbol]) for p in (one, other)]
            if convex and all(type(v) is Fraction for end in ends for v in end):
                point[symbol] = one[symbol] + (other[symbol] - one[symbol]) * share
        return point if self.allows(point) else None


def _is_number(part: sp.Basic) -> bool:
    return bool(part.is_Rational or part.is_Float)


def _exact(value: Any) -> Any:
    number = sp.sympify(value, strict=True)
    number = decimal(number) if number.is_Float else number
    return fraction(number) if number.is_Rational else number


def _averaged_only(expr: sp.Basic) -> set[sp.Basic]:
    """The random symbols that need no value, because expectations bind them everywhere."""

    def exposed(node: sp.Basic) -> bool:
        if isinstance(node, Expectation) or not any(kind_of(s) == "random" for s in inputs(node)):
            return False
        return not node.args or any(
            map(exposed, (node.body,) if isinstance(node, Application) else node.args)
        )

    return set() if exposed(expr) else {s for s in inputs(expr) if kind_of(s) == "random"}
