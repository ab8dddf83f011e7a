"""Integrals in one variable, to a stated accuracy or not at all.

A rule must agree with a finer one relative to the integral of the absolute value, so a missed peak
is a failure to converge and never a wrong answer.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import count, pairwise
from typing import Any

import numpy as np

from .arithmetic import Undefined, Unresolved, mp

Integrand = Callable[[Any], Any]
Estimate = tuple[Any, Any]


class _SlowTail(Exception):
    """The integrand has not died away where the change of variable ends.

    Its argument says whether the integrand was at least falling fast enough to converge.
    """


def integrate(f: Integrand, points: list[Any], digits: int) -> Estimate:
    """The integral through `points`, which are its ends and any kinks, and its error."""
    tolerance = mp.mpf(10) ** -digits
    pieces = [_piece(f, a, b, tolerance) for a, b in pairwise(points) if a != b]
    return mp.fsum(value for value, _ in pieces), tolerance * mp.fsum(mass for _, mass in pieces)


def _piece(f: Integrand, a: Any, b: Any, tolerance: Any) -> Estimate:
    """The integrals of f and of |f|."""
    if a > b:
        value, mass = _piece(f, b, a, tolerance)
        return -value, mass
    if mp.isinf(a) and not mp.isinf(b):
        return _piece(lambda x: f(-x), -b, mp.inf, tolerance)
    if not mp.isinf(b):
        if smooth := _gauss(f, a, b, tolerance):
            return smooth
        # A singular end is approached far more closely than the tolerance.
        with mp.workprec(max(mp.prec, -5 * mp.mag(tolerance))):
            return _by_rules(f, ["finite"], a, b - a, tolerance)
    if mp.isinf(a):
        rules, (origin, scale) = ["line", "heavy line"], _peak(f)
    else:
        reaches = [mp.ldexp(1, power) for power in range(-12, 13, 2)]
        rules, origin = ["ray", "heavy ray"], a
        scale = max(reaches, key=lambda reach: reach * _height(f, a + reach))
    return _by_rules(f, rules, origin, scale, tolerance)


def _by_rules(f: Integrand, rules: list[str], origin: Any, scale: Any, tolerance: Any) -> Estimate:
    for rule in rules:
        try:
            return _trapezoid(f, rule, origin, scale, tolerance)
        except _SlowTail as tail:
            bounded = rule == "finite" and _is_bounded(f, origin, origin + scale)
            if rule == rules[-1] and (tail.args[0] or bounded):
                raise Unresolved("an integral converges too slowly") from None
    raise Undefined("an integral does not converge")


def _is_bounded(f: Integrand, *ends: Any) -> bool:
    try:
        return all(mp.isfinite(f(end)) for end in ends)
    except (Undefined, ZeroDivisionError, ValueError):
        return False


def _height(f: Integrand, x: Any) -> Any:
    try:
        return abs(f(x))
    except (Undefined, ZeroDivisionError):
        return 0


def _peak(f: Integrand) -> Estimate:
    """Roughly where an integrand on the whole line has its mass, and how widely."""
    grid = [mp.mpf(x) + mp.mpf(1) / 97 for x in (-64, -16, -4, -1, 0, 1, 4, 16, 64)]
    centre, scale = max(grid, key=lambda x: _height(f, x)), mp.mpf(1)
    # Newton's method on log|f|, which is exact for a Gaussian.
    for _ in range(3):
        left, middle, right = (_height(f, centre + side * scale) for side in (-1, 0, 1))
        if not (left and middle and right) or left * right >= middle**2:
            break
        bend = mp.log(middle**2 / (left * right))
        move, width = scale * mp.log(right / left) / (2 * bend), scale / mp.sqrt(bend)
        if _height(f, centre + move) < middle:
            break
        centre, scale = centre + move, width
    return centre, scale


@lru_cache(maxsize=65536)
def _node(rule: str, t: float, precision: int) -> Estimate:
    """A change of variable after which the integrand dies away doubly exponentially."""
    stretch, slope = mp.sinh(t), mp.cosh(t)
    if rule == "line":
        return 8 * mp.sinh(mp.mpf(t) / 2), 4 * mp.cosh(mp.mpf(t) / 2)
    if rule == "heavy line":
        return mp.sinh(stretch), mp.cosh(stretch) * slope
    if rule == "ray":
        x = mp.exp(t - mp.exp(-t))
        return x, x * (1 + mp.exp(-t))
    x = mp.exp(2 * stretch)
    if rule == "heavy ray":
        return x, 2 * x * slope
    return x / (1 + x), 2 * x * slope / (1 + x) ** 2


def _trapezoid(f: Integrand, rule: str, origin: Any, scale: Any, tolerance: Any) -> Estimate:
    @cache
    def term(t: float) -> Any:
        x, weight = _node(rule, t, mp.prec)
        at = origin + scale * x
        if (rule == "finite" and x == 1) or (x and at == origin):
            raise _SlowTail(falling)
        return f(at) * weight * scale

    step, ends, falling = 0.5, [], False
    largest = max(abs(term(t)) for t in (-step, 0.0, step))
    for side in (-1, 1):
        for position in count(2):
            size = abs(term(side * position * step))
            falling = size < abs(term(side * (position - 1) * step)) * 1.5
            largest = max(largest, size)
            if size <= tolerance * largest / 100 and (largest or position > 8):
                ends.append(position * step)
                break
            if position * step >= 8:
                raise _SlowTail(falling)
    previous, change = None, mp.inf
    for _ in range(8):
        terms = [term(k * step) for k in range(-int(ends[0] / step), int(ends[1] / step) + 1)]
        value, mass = step * mp.fsum(terms), step * mp.fsum(terms, absolute=True)
        if previous is not None:
            if not mass:
                return value, mass
            before, change = change, abs(value - previous) / mass
            if _settled(change, before, tolerance):
                return value, mass
        previous, step = value, step / 2
    raise Unresolved("an integral did not settle")


def _settled(change: Any, before: Any, tolerance: Any) -> bool:
    """Whether the finer rule is accurate: each refinement nearly doubles the correct digits."""
    doubling = before < 0.01 and change < before**1.6
    return bool(change <= tolerance or (doubling and change**1.5 <= tolerance))


@lru_cache(maxsize=64)
def _legendre(order: int, precision: int) -> list[Estimate]:
    """The positive nodes of a Gauss-Legendre rule, with their weights."""
    rule = []
    for guess in np.polynomial.legendre.leggauss(order)[0][order // 2 :]:
        x = mp.mpf(float(guess))
        for _ in range((precision // 40).bit_length() + 1):
            value, below = x, mp.one
            for n in range(2, order + 1):
                value, below = ((2 * n - 1) * x * value - (n - 1) * below) / n, value
            slope = order * (x * value - below) / (x * x - 1)
            x -= value / slope
        rule.append((x, 2 / ((1 - x * x) * slope**2)))
    return rule


def _gauss(f: Integrand, a: Any, b: Any, tolerance: Any) -> Estimate | None:
    """Gauss-Legendre rules, given up as soon as the integrand proves not to be smooth."""
    middle, half = mp.mpf(a + b) / 2, mp.mpf(b - a) / 2
    previous, earlier, change = None, 0, mp.inf
    for order in (6, 12, 24, 48, 96):
        rule = _legendre(order, mp.prec)
        terms = [w * half * f(middle + side * half * x) for x, w in rule for side in (-1, 1)]
        value, mass = mp.fsum(terms), mp.fsum(terms, absolute=True)
        if previous is not None and mass:
            before, change = change, abs(value - previous) / mass
            # The two sides of a pole cancel, but their absolute values keep growing.
            if _settled(change, before, tolerance) and abs(mass - earlier) < mass / 20:
                return value, mass
            if order >= 48 and change > before * 1e-4:
                return None
        previous, earlier = value, mass
    return None
