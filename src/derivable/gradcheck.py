"""Test a derivative against the function that it claims to differentiate."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["TaylorTest", "taylor_test"]

Array = NDArray[Any]

#: Each step is this many times the last. A round ratio would repeat the same rounding errors.
_RATIO = math.e
#: Curvature shows as differences that grow for this many steps in a row. Rounding does not.
_RUN = 4
#: A discrepancy is a fault when it is this many times the uncertainty of the finite difference.
_MARGIN = 10


@dataclass(frozen=True)
class TaylorTest:
    """The outcome of `taylor_test`. It is true when the derivative passed.

    Attributes:
        ok: Whether no element of the derivative was found to be wrong.
        order: The power of the step at which the error of the linear prediction falls: 2 for a
            right derivative and 1 for a wrong one. It is inf if rounding hides that error at
            every step, as it does for a linear function.
        worst: The indices of the wrong elements, largest error first. Empty if `ok`.
        errors: The derivative as given less the measured one, and zero where it is not wrong.
    """

    ok: bool
    order: float
    worst: list[tuple[int, ...]]
    errors: Array = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            return f"passed, order {self.order:.2f}"
        count = f"{len(self.worst)} of {self.errors.size}"
        lines = [f"  {list(index)} is off by {self.errors[index]:.3g}" for index in self.worst[:3]]
        return "\n".join([f"failed, order {self.order:.2f}, wrong elements: {count}", *lines])


def taylor_test(
    f: Callable[[Any], ArrayLike],
    jacobian: Callable[[Any], ArrayLike] | ArrayLike,
    x: ArrayLike,
    *,
    rtol: float = 1e-8,
) -> TaylorTest:
    """Test whether `jacobian` is the derivative of `f` at `x`, and find its wrong elements.

    There is no step size to choose. The test tries every size from a few units in the last place
    of `x` upward, measures how much rounding error `f` carries, and reports only what rounding
    and curvature cannot explain. The noisier `f` is, the larger a fault must be to show.

    A right derivative costs about 200 calls of `f`, whatever the size of `x`. Locating the faults
    in a wrong one costs about 70 more for each element of `x`.

    Args:
        f: A function of an array shaped like `x`. Outside its domain it may return NaN or raise
            `ValueError` or `ArithmeticError`.
        jacobian: A function of `x`, or its value there, with shape `f(x).shape + x.shape`.
        x: A point inside the domain of `f`, where `f` is smooth.
        rtol: The rounding error to allow in `jacobian` itself, relative to the scale of an
            element's row and column.

    >>> x = np.array([0.5, 1.0, 2.0])
    >>> print(taylor_test(np.sin, lambda x: np.diag(np.cos(x)), x))
    passed, order 2.00
    >>> taylor_test(np.sin, lambda x: np.diag(np.abs(np.cos(x))), x).worst
    [(2, 2)]
    """
    if not 0 <= rtol < 1:
        raise ValueError(f"rtol is {rtol}. Give a number from 0 up to 1.")
    point = _finite("x", x)
    value = _finite("f(x)", f(point.copy()))
    given = _real("jacobian", jacobian(point.copy()) if callable(jacobian) else jacobian)
    shape = value.shape + point.shape
    if np.squeeze(given).shape != tuple(length for length in shape if length != 1):
        raise ValueError(
            f"jacobian has shape {given.shape}, but f(x) has shape {value.shape} and x has shape "
            f"{point.shape}. Give it shape {shape}: the axes of f(x), then those of x."
        )
    if given.size == 0:
        raise ValueError(f"x or f(x) is empty, so there is nothing to test: the shape is {shape}.")

    matrix = given.reshape(value.size, point.size).astype(np.float64)
    with np.errstate(all="ignore"):
        errors, order = _Problem(f, point, value, matrix, rtol).solve()
    errors = errors.reshape(given.shape)
    ranked = np.argsort(-np.nan_to_num(np.abs(errors), nan=np.inf), axis=None, kind="stable")
    wrong = ranked[: np.count_nonzero(errors)]
    worst = [tuple(map(int, np.unravel_index(position, errors.shape))) for position in wrong]
    return TaylorTest(not worst, order, worst, errors)


def _real(name: str, values: ArrayLike) -> Array:
    array = np.array(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, but its dtype is {array.dtype}.")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def _finite(name: str, values: ArrayLike) -> Array:
    array = _real(name, values)
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(
            f"{name}{index or ''} is {array[tuple(index)]}. Test at a point where it is finite."
        )
    return array


@dataclass(frozen=True)
class _Reading:
    """What the steps along one direction show about each output of f."""

    #: The slope that the Jacobian predicts less the measured one; zero where they agree.
    errors: Array
    orders: Array


@dataclass(frozen=True)
class _Problem:
    f: Callable[[Any], ArrayLike]
    x: Array
    value: Array
    #: The Jacobian, with a row for each output and a column for each input.
    matrix: Array
    rtol: float

    @cached_property
    def scales(self) -> tuple[Array, Array]:
        """A size for each row and each column, whose products bound the Jacobian's elements."""
        sizes = np.abs(self.matrix)
        rows = sizes.max(1)
        return rows, (sizes / np.where(rows > 0, rows, 1)[:, None]).max(0)

    def solve(self) -> tuple[Array, float]:
        """The error of each element of the Jacobian, and the order."""
        if not np.isfinite(self.matrix).all():
            return np.where(np.isfinite(self.matrix), 0, self.matrix), math.nan
        errors = np.zeros_like(self.matrix)
        readings = [self.read(direction) for direction in self.directions()]
        if not all(reading and not reading.errors.any() for reading in readings):
            readings = [self.read_column(column) for column in range(self.x.size)]
            errors = np.column_stack([reading.errors for reading in readings if reading])
        orders = np.column_stack([reading.orders for reading in readings if reading])
        orders = orders[errors != 0] if errors.any() else orders
        measured = orders[np.isfinite(orders)]
        if not measured.size:
            return errors, 1.0 if errors.any() else math.inf
        return errors, float(np.median(measured))

    def directions(self) -> Iterator[Array]:
        """Random directions, in three guesses at the inputs' units, so that none is drowned out."""
        rng = np.random.default_rng(0)
        sizes = np.abs(self.x.ravel(), dtype=np.float64)
        for units in (np.ones(sizes.size), sizes, 1 / self.scales[1]):
            known = (units > 0) & np.isfinite(units)
            units = np.where(known, units / units[known].max(initial=0), 1)
            yield units * rng.uniform(0.5, 1, sizes.size) * rng.choice([-1, 1], sizes.size)

    def read_column(self, column: int) -> _Reading:
        reading = self.read(np.eye(1, self.x.size, column)[0])
        if reading is None:
            index = list(map(int, np.unravel_index(column, self.x.shape)))
            raise ValueError(
                f"f cannot be evaluated on both sides of x{index or ''} = {self.x.flat[column]}. "
                "Test at a point inside its domain."
            )
        return reading

    def steps(self, direction: Array) -> Array:
        """From the least step that moves every input to the size of x, or to 1 if that is more."""
        moving = direction != 0
        sizes, speeds = np.abs(self.x.ravel()[moving], dtype=np.float64), np.abs(direction[moving])
        smallest = np.abs(self.x[self.x != 0]).min(initial=1)
        eps = float(np.finfo(self.x.dtype).eps)
        least = max(4 * eps * (np.where(sizes > 0, sizes, smallest) / speeds).min(), 1e-300)
        least = max(least, 4 * eps * (sizes * speeds).max())
        most = max(float(np.abs(self.x).max()), 1) / 2
        return np.exp(np.arange(math.log(least), math.log(most), math.log(_RATIO)))

    def remainder(self, move: Array) -> tuple[Array, Array] | None:
        """f(x + move), and how far it is from the linear prediction. None outside the domain."""
        moved = np.array(self.x + move.reshape(self.x.shape), self.x.dtype)
        actual = (moved.astype(np.float64) - self.x).ravel()
        try:
            value = np.asarray(self.f(moved), np.float64).ravel()
        except (ValueError, ArithmeticError):
            return None
        if not np.isfinite(value).all():
            return None
        return value, value - self.value.ravel() - self.matrix @ actual

    def read(self, direction: Array) -> _Reading | None:
        """Step both ways along a direction, ever further. None if the domain leaves no room."""
        steps, rungs = self.steps(direction), []
        for step in steps:
            ahead, behind = self.remainder(step * direction), self.remainder(-step * direction)
            if ahead is None or behind is None:
                break
            rungs.append((np.maximum(abs(ahead[0]), abs(behind[0])), ahead[1], behind[1]))
        if len(rungs) <= _RUN:
            return None
        magnitudes, forward, backward = np.moveaxis(np.array(rungs), 1, 0)
        steps = steps[: len(rungs), None]

        # Half the difference of the two remainders has no term in the square of the step.
        errors = (backward - forward) / (2 * steps)
        rounding = np.finfo(self.value.dtype).eps * magnitudes
        scatter = np.maximum(steps[:-1] * np.abs(np.diff(errors, axis=0)), rounding[:-1])
        scatter = np.maximum.accumulate(scatter)
        best = _last_step_before_curvature(scatter, magnitudes)
        noise = _pick(scatter, best)
        error, uncertainty = _extrapolate(errors, noise / steps, best)

        rows, columns = self.scales
        allowed = _MARGIN * uncertainty + self.rtol * rows * np.abs(columns * direction).max()
        remainders = np.maximum(np.abs(forward), np.abs(backward))
        floor = 3 * _MARGIN * np.maximum(noise, rounding)
        return _Reading(np.where(np.abs(error) > allowed, error, 0), _orders(remainders, floor))


def _last_step_before_curvature(scatter: Array, magnitudes: Array) -> Array:
    """For each output, the step at which its finite difference is most certain.

    `scatter` is the largest disagreement so far between successive steps, in the units of f.
    """
    count = len(scatter)
    ends = np.zeros(scatter.shape, bool)
    ends[-1] = True
    growth = scatter[1:] / scatter[:-1]
    for start in range(1, count - _RUN):
        run = growth[start : start + _RUN]
        ends[start] = (run > 1.5).all(0) & (run.prod(0) > _RATIO ** (2 * _RUN - 1))
    # With few digits there is no room for a whole run, but two steps of cubic growth will do.
    cubic = np.abs(np.log(growth) / math.log(_RATIO) - 3) < 0.7
    ends[_RUN:-2] |= (cubic[:-1] & cubic[1:])[_RUN:]
    # A sudden change too large to be rounding is a kink or an edge.
    ends[_RUN:-1] |= ((scatter[1:] > 1e-4 * magnitudes.max(0)) & (growth > 100))[_RUN:]
    return ends.argmax(0)


def _extrapolate(errors: Array, noise: Array, best: Array) -> tuple[Array, Array]:
    """For each output, the most certain estimate of its error, and the uncertainty of that.

    Cancelling the curvature between two steps allows longer ones, on which rounding counts less.
    """
    error, uncertainty = _pick(errors, best), _pick(noise, best)
    cancelled = errors[:-1] - np.diff(errors, axis=0) / (_RATIO**2 - 1)
    changes = np.abs(np.diff(cancelled, axis=0))
    for further in range(1, _RUN):
        step = np.minimum(best + further, len(changes) - 1)
        doubt = _pick(noise, step) + np.maximum(_pick(changes, step - 1), _pick(changes, step))
        error = np.where(doubt < uncertainty, _pick(cancelled, step), error)
        uncertainty = np.minimum(doubt, uncertainty)
    return error, uncertainty


def _pick(table: Array, steps: Array) -> Array:
    """From a table with a row for each step, each output's entry at its own step."""
    return np.take_along_axis(table, steps[None], axis=0)[0]


def _orders(remainders: Array, floor: Array) -> Array:
    """For each output, the slope of log remainder in log step, where it first clears the floor."""
    clear = remainders > floor
    usable = clear[:-2] & clear[1:-1] & clear[2:]
    first = usable.argmax(0)
    slope = np.log(_pick(remainders, first + 2) / _pick(remainders, first)) / math.log(_RATIO**2)
    return np.where(usable.any(0), slope, np.inf)
