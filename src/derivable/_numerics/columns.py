"""Run a generated loop on NumPy alone, with each of its numbers a column of many rows.

NumPy is slow along a short last axis. Here Python steps through the short axes, and every NumPy
call runs down one long, contiguous column that stays in the cache.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .blocks import Array, add_up

ARRAY_FUNCTIONS = {"atan": np.atan, "pow": np.pow} | {
    name: getattr(np, name)
    for name in "exp expm1 log log1p sqrt hypot sin cos tanh".split()  # noqa: SIM905
}
SPECIAL_FUNCTIONS = {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "lgamma": "gammaln"}


def _either(name: str) -> Callable[..., Any]:
    """A function of `math` that takes arrays too. Python floats stay so, lest float32 widen."""

    def function(*values: Any) -> Any:
        if all(type(value) in (float, int) for value in values):
            return getattr(math, name)(*values)
        if name in ARRAY_FUNCTIONS:
            return ARRAY_FUNCTIONS[name](*values)
        from scipy import special

        return getattr(special, SPECIAL_FUNCTIONS[name])(*values)

    return function


def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if np.all(condition):
        return chosen
    if not np.any(condition):
        return otherwise
    return np.where(condition, chosen, otherwise)


def _ordinary(number: Any) -> Any:
    limit = 4 * np.finfo(number.dtype).tiny
    return limit < number.min() and number.max() < 1 / limit


WORDS = {
    "math": SimpleNamespace(
        **vars(math) | {name: _either(name) for name in ARRAY_FUNCTIONS | SPECIAL_FUNCTIONS}
    ),
    "filled": lambda rows, value: rows.dtype.type(value) if type(value) in (float, int) else value,
    "epsilon": lambda rows: float(rows.eps),
    "add_log": lambda running, factor: running + np.log(factor),
    "every": np.all,
    "some": np.any,
    "negated": np.logical_not,
    "ordinary": _ordinary,
    "where": _where,
    "maximum": np.maximum,
    "minimum": np.minimum,
}


@cache
def _on_columns(loop: FunctionType) -> FunctionType:
    return FunctionType(loop.__code__, loop.__globals__ | WORDS)


class _Summed:
    """An output that adds up each column it is given."""

    def __init__(self, core: tuple[int, ...], count: int) -> None:
        self.totals, self.count = np.empty(core), count

    def __setitem__(self, index: Any, column: Any) -> None:
        self.totals[index] = column.sum() if np.ndim(column) else column * self.count


class Kernel:
    """The counterpart of `compiled.kernels.Kernel`, with the same arguments."""

    def __init__(
        self,
        loop: FunctionType,
        dtype: np.dtype[Any],
        cores: Sequence[tuple[int, ...]],
        storages: Sequence[str],
        sizes: Sequence[int],
    ) -> None:
        self.loop, self.dtype, self.sizes = _on_columns(loop), dtype, sizes
        self.arrays = list(zip(cores, storages, strict=True))

    def __call__(self, shape: tuple[int, ...], inputs: list[Array], outputs: list[Array]) -> bool:
        held: list[Any] = []
        for array, (core, storage) in zip(inputs, self.arrays, strict=False):
            if storage == "shared":
                held.append(array[(0,) * len(shape)] if core else np.asarray(array.flat[0]))
            else:
                held.append(np.empty((*core, math.prod(shape)), self.dtype))
                _by_rows(held[-1], shape)[...] = array
        for core, storage in self.arrays[len(inputs) :]:
            count = math.prod(shape)
            summed = storage == "summed"
            held.append(_Summed(core, count) if summed else np.empty((*core, count), self.dtype))
        try:
            if not self.loop(np.finfo(self.dtype), *held, *self.sizes):
                return False
        except (ArithmeticError, ValueError):  # From Python floats, in a case that no row takes.
            return False
        for output, found in zip(outputs, held[len(inputs) :], strict=True):
            if isinstance(found, _Summed):
                add_up(found.totals[(*[None] * len(shape), ...)], output)
            else:
                add_up(_by_rows(found, shape), output)
        return True


def _by_rows(columns: Array, shape: tuple[int, ...]) -> Array:
    """View an array whose last axis is the rows with the batch axes in front instead."""
    last = columns.ndim - 1
    return columns.transpose(last, *range(last)).reshape(shape + columns.shape[:-1])
