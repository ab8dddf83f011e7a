"""Decide a relation at one point, raising the precision until rounding cannot be the cause."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from ..symbols import is_index
from . import operators  # noqa: F401  (registers its rules)
from .arithmetic import Run, Undefined, Unresolved, mp, real, whole
from .evaluation import Scope, evaluate, scope_of, slot
from .structure import inputs

Point = dict[sp.Basic, Any]

#: Two sides agree when they share this many digits, beyond those of their largest term.
DIGITS = 50
PRECISIONS = (100, 200, 400, 800)
#: Digits asked of integrals, with the evaluations allowed: nested ones must settle for fewer.
ACCURACIES = ((40, 5_000), (18, 30_000), (9, 100_000))
#: Asked once for each claim, where it is cheap.
FINEST = (64, 2_000)


@dataclass(frozen=True)
class Claim:
    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    given: tuple[sp.Basic, ...] = ()
    within: sp.Basic | None = None

    @property
    def sides(self) -> sp.Tuple:
        return sp.Tuple(self.lhs, self.rhs, self.within or 0)

    @property
    def everything(self) -> sp.Tuple:
        return sp.Tuple(*self.sides, *self.given)


@dataclass(frozen=True)
class Reading:
    """Both sides at one setting of the free indices and one entry."""

    indices: Point
    left: Any
    right: Any
    bound: Any
    entry: tuple[int, ...] = ()

    def excess(self, relation: str) -> Any:
        """By how much the relation fails; at most zero if it holds, None if it has no meaning."""
        gap = 0 if self.left == self.right else self.left - self.right
        if relation in ("==", "!="):
            return abs(gap) - mp.re(self.bound)
        if real(self.left) is None or real(self.right) is None:
            return None
        return mp.re(gap) * (1 if "<" in relation else -1) - mp.re(self.bound)

    @property
    def scale(self) -> Any:
        return max((abs(v) for v in (self.left, self.right) if mp.isfinite(v)), default=0)


@dataclass(frozen=True)
class Outcome:
    """What one point showed."""

    failure: Reading | None
    run: Run
    digits: int
    #: The largest excess relative to the sides, for a search to climb.
    closeness: Any
    #: The largest excess itself.
    excess: Any = None


def index_settings(expr: sp.Basic, scope: Scope, run: Run) -> list[Point]:
    """Every combination of the free indices that `scope` does not fix."""
    pending = [s for s in inputs(expr) if is_index(s) and slot(s) not in scope]
    pending.sort(key=lambda index: sum(map(is_index, inputs(index))))
    settings: list[Point] = [{}]
    for index in pending:
        ends = sp.Tuple(index.info.domain.lower, index.info.domain.upper)
        grown = []
        for setting in settings:
            first, last = evaluate(ends, scope | scope_of(setting), run)
            last = first + 12 if mp.isinf(last) else last
            grown += [setting | {index: n} for n in range(whole(first), whole(last) + 1)]
        settings = grown
    return settings


def _read(claim: Claim, scope: Scope, run: Run) -> list[Reading]:
    readings = []
    conditions = [c for c in claim.given if any(map(is_index, inputs(c)))]
    for setting in index_settings(claim.everything, scope, run):
        inner = scope | scope_of(setting)
        if not all(evaluate(condition, inner, run) for condition in conditions):
            continue
        left, right, bound = (evaluate(side, inner, run) for side in claim.sides)
        shapes = {np.shape(side) for side in (left, right) if np.size(side) > 1 or np.ndim(side)}
        if len(shapes) > 1:
            raise Undefined("the sides have the shapes " + " and ".join(map(str, sorted(shapes))))
        for entry in product(*map(range, shapes.pop() if shapes else ())):
            a, b, c = (mp.convert(v[entry] if np.ndim(v) else v) for v in (left, right, bound))
            readings.append(Reading(setting, a, b, c, entry))
    return readings


def compare(
    claim: Claim, point: Point, accuracy: tuple[int, int], thorough: bool = True
) -> Outcome:
    """Raises `Undefined` or `Unresolved` if the point shows nothing."""
    digits, allowance = accuracy
    earlier: list[Any] = []
    settled: set[int] = set()
    work = 0
    for precision in PRECISIONS:
        with mp.workdps(precision):
            run, scope = Run(digits, allowance, work=work), scope_of(point)
            try:
                readings = _read(claim, scope, run)
            except Undefined:
                # A difference that rounds to zero can look like a pole.
                if run.spread * 0.302 > precision - 10 and precision < PRECISIONS[2]:
                    continue
                raise
            if run.estimates:
                return _compare_estimates(claim, scope, run, readings)
            needed = min(DIGITS + 15 + run.spread * 0.302, PRECISIONS[2 * thorough])
            excesses = [reading.excess(claim.relation) for reading in readings]
            floor = min(run.noise * 10**6, mp.mpf(10) ** -DIGITS)
            rounding = mp.mpf(10) ** (20 - precision)
            for n, (reading, excess) in enumerate(zip(readings, excesses, strict=True)):
                before = earlier[n] if len(earlier) == len(readings) else mp.nan
                if excess is None:
                    if before is None:
                        return Outcome(reading, run, DIGITS, mp.inf)
                elif excess <= floor or _is_rounding(excess, before, reading.scale, precision):
                    enough = precision >= DIGITS + 20 + min(mp.mag(reading.scale), 1000) * 0.302
                    tie = excess > -rounding * reading.scale or not excess
                    if tie and claim.relation in ("<", ">"):
                        if precision == PRECISIONS[-1] and not run.huge:
                            return Outcome(reading, run, DIGITS, mp.inf)
                    elif precision >= needed and (enough or not tie):
                        settled.add(n)
                elif _is_stable(excess, before) and precision >= _trusted(point, run):
                    return Outcome(reading, run, DIGITS, mp.inf)
            if len(settled) >= len(readings):
                return Outcome(
                    None, run, DIGITS, _closeness(readings, excesses), max(excesses, default=None)
                )
            earlier, work = excesses, run.work
    raise Unresolved("rounding hides the difference of the sides")


def _is_rounding(excess: Any, before: Any, scale: Any, precision: int) -> bool:
    """Whether an excess is negligible, or has shrunk just as the precision has grown."""
    if excess <= scale * mp.mpf(10) ** (20 - precision):
        return True
    comparable = before is not None and mp.isfinite(before)
    shrunk = comparable and excess <= abs(before) * mp.mpf(10) ** (15 - precision // 2)
    return shrunk and excess <= mp.mpf(10) ** -DIGITS * max(scale, 1)


def _is_stable(excess: Any, before: Any) -> bool:
    return before is not None and (excess == before or abs(excess - before) < excess / 10**8)


def _trusted(point: Point, run: Run) -> float:
    """The precision from which a stable difference cannot come from a term that was absorbed."""
    values = [v for value in scope_of(point).values() for v in np.array(value, object).flat]
    smallest = max((abs(mp.mag(v)) for v in values if isinstance(v, mp.mpf) and v), default=0)
    return min(DIGITS + 0.302 * min(max(run.spread, 4 * smallest), 10**4), PRECISIONS[-1])


def _closeness(readings: list[Reading], excesses: list[Any]) -> Any:
    pairs = zip(readings, excesses, strict=True)
    return max((e / (abs(r.bound) or r.scale or 1) for r, e in pairs), default=None)


def _compare_estimates(claim: Claim, scope: Scope, run: Run, readings: list[Reading]) -> Outcome:
    """Compare sides that hold integrals or series, allowing for the errors that those pass on."""
    shaken = _read(claim, scope, replace(run, memo={}, shaken=True, allowance=10**5))
    excesses = [reading.excess(claim.relation) for reading in readings]
    for reading, other, excess in zip(readings, shaken, excesses, strict=True):
        noise = 100 * (abs(reading.left - other.left) + abs(reading.right - other.right))
        noise += (reading.scale or 1) * mp.mpf(10) ** (20 - mp.dps)
        if excess is None or excess > noise:
            if run.spread * 0.302 > mp.dps - 20 and not reading.scale > noise * 10**5:
                raise Unresolved("rounding hides the difference of the sides")
            return Outcome(reading, run, run.digits - 2, mp.inf)
        vague = noise > max(reading.scale, 1) * mp.mpf(10) ** (-run.digits // 2)
        if excess > -noise and (vague or claim.relation in ("<", ">")):
            raise Unresolved("the integrals are not accurate enough")
    return Outcome(
        None, run, run.digits - 2, _closeness(readings, excesses), max(excesses, default=None)
    )
