"""What every `fit` does with its data before and after the mathematics."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def data(x: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Array, Array, np.dtype[Any]]:
    """Return the points and their weights in float64, and the type that results should have."""
    given = _numbers("x", x)
    if given.ndim != 2 or given.shape[1] == 0:
        hint = "for numbers on a line use x[:, None]" if given.ndim < 2 else "use x.reshape(-1, d)"
        raise ValueError(f"x must have shape (n, d), one point a row, not {given.shape}: {hint}")
    if len(given) == 0:
        raise ValueError("x has no points, so it determines no fit")
    points = np.ascontiguousarray(given, np.float64)
    if not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise ValueError(
            f"x[{row}, {column}] is {points[row, column]}, but a fit needs finite points: "
            f"drop or mend row {row}"
        )
    dtype = np.dtype(np.float32 if given.dtype in (np.float16, np.float32) else np.float64)
    return points, _weights(sample_weight, len(points)), dtype


def _numbers(name: str, values: ArrayLike) -> Array:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: drop their rows")
    try:
        array = np.asarray(values)
        return (
            array if array.dtype.kind in "fiub" else array.astype(np.float64, casting="same_kind")
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def _weights(sample_weight: ArrayLike | None, n: int) -> Array:
    if sample_weight is None:
        return np.ones(n)
    weights = _numbers("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but x has {n} points: give one weight a row"
        )
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = np.argmin(valid)
        raise ValueError(
            f"sample_weight[{row}] is {weights[row]}, but weights must be finite and not negative: "
            "use 0 to leave a point out"
        )
    if not weights.any():
        raise ValueError("sample_weight is all zero, so no point is left to determine a fit")
    return weights


def counted(x: Array, weights: Array) -> tuple[Array, Array]:
    """Drop the points of weight zero, and scale the weights so that the largest is one."""
    weights = weights / weights.max()
    return (x, weights) if weights.all() else (x[weights > 0], weights[weights > 0])


def bic(loglik: float, n_parameters: int, weights: Array) -> float:
    """The Bayesian information criterion. A weight of 2 counts as two observations."""
    return n_parameters * math.log(weights.sum()) - 2 * loglik


def frozen(array: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """A read-only copy, for a field of a result."""
    result = np.array(array, dtype)
    result.flags.writeable = False
    return result
