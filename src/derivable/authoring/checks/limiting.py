"""Derivatives, limits and infinite series of numerical functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from .arithmetic import Run, Undefined, Unresolved, mp

Function = Callable[[Any], Any]


def slope(f: Function, x: Any, run: Run, *, kinked: bool, estimated: bool) -> Any:
    """A central difference, with so small a step that it is exact to the working precision.

    `kinked` asks for a test that the derivative exists. `estimated` says that f holds integrals,
    whose errors the step must not magnify past the accuracy that was asked for.
    """
    digits = run.digits
    orders = digits // 2 + 1 if estimated else mp.dps // 2 + 3
    with mp.workdps(mp.dps + orders + 10):
        ratio = mp.mpf(10) ** -orders
        step = ratio * (min(abs(x), 1) or 1)
        run.digits += orders
        try:
            above, below = f(x + step), f(x - step)
            # What the difference cannot resolve must show as noise, and not as a clean zero.
            noise = abs(above) * mp.eps / step
            run.noise = max(run.noise, noise)
            result = (above - below) / (2 * step) + noise
            if kinked and abs(above + below - 2 * f(x)) > step * ratio**0.5 * (1 + abs(result)):
                raise Undefined("there is no derivative at a kink")
        finally:
            run.digits = digits
        return result


def limit(f: Function, target: Any, side: int) -> Any:
    """The limit from above (side 1) or below (-1), read off at three ever closer points."""
    digits = min(mp.dps, 150)
    values = []
    for closeness in (2, 3, 4):
        with mp.workdps(mp.dps + 6 * closeness * digits):
            gap = mp.euler * mp.mpf(10) ** (-closeness * digits)
            values.append(f(mp.sign(target) / gap if mp.isinf(target) else target + side * gap))
    far, near, nearest = values
    if abs(nearest - near) <= abs(nearest) * mp.mpf(10) ** -digits:
        return +nearest
    rate = mp.mpf(10) ** (digits // 8)
    if abs(nearest) * rate <= abs(near) and abs(near) * rate <= abs(far):
        return mp.zero
    if abs(nearest) >= 1.2 * abs(near) >= 1.5 * abs(far) > 100 and mp.sign(far) == mp.sign(nearest):
        return mp.sign(nearest) * mp.inf
    raise Unresolved("a limit did not settle")


def series(f: Function, first: int, digits: int) -> tuple[Any, Any]:
    """The sum from `first` to infinity, and its error."""
    term = cache(lambda n: f(int(n)))
    tolerance, total, mass, small = mp.mpf(10) ** -digits, mp.zero, mp.zero, 0
    for n in range(first, first + 1500):
        total, mass = total + term(n), mass + abs(term(n))
        small = small + 1 if abs(term(n)) < tolerance * mass / 10**4 else 0
        if small == 6:
            break
    # Acceleration would give a value to a divergent series, so look far along it first.
    if not _dies_away(term, 10**4) and not _dies_away(term, 10**60):
        raise Undefined("a series does not converge")
    if small == 6 or not mass:
        return total, tolerance * mass
    if not abs(term(first + 10**4)) <= abs(term(first + 1000)) <= abs(term(first + 20)):
        raise Unresolved("a series converges too late")
    with mp.workdps(digits + 10):
        one, other = (
            mp.nsum(_at_whole_numbers(f), [start, mp.inf]) for start in (first, first + 4)
        )
    if abs(one - other - mp.fsum(map(term, range(first, first + 4)))) > tolerance * mass:
        raise Unresolved("a series did not settle")
    return one, tolerance * mass


def _dies_away(term: Function, start: int) -> bool:
    try:
        near, far, after = term(start), term(100 * start), term(100 * start + 1)
    except Unresolved:
        return True
    alternating = mp.re(far * mp.conj(after)) < 0
    return bool(abs(far) <= abs(near) * (0.9 if alternating else 0.005))


def _at_whole_numbers(f: Function) -> Function:
    return lambda n: mp.convert(f(int(n)))
