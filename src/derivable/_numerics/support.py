"""Helpers for generated code. Each module gets a copy of those it uses, so that it stands alone."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj

Array = Any


def _as_arrays(*values: Any) -> tuple[Any, ...]:
    """The array namespace of the values, followed by each as an array of one floating type."""
    first = values[0]
    alike = all(type(v) is np.ndarray and v.dtype == first.dtype for v in values)
    if alike and first.dtype.kind == "f":
        return np, *values
    arrays = [v for v in values if is_array_api_obj(v)]
    foreign = [v for v in arrays if not isinstance(v, (np.ndarray, np.generic))]
    xp = array_namespace(*foreign) if foreign else np
    floats = [v.dtype for v in foreign or arrays if xp.isdtype(v.dtype, "real floating")]
    dtype = xp.result_type(*floats) if floats else xp.asarray(0.0).dtype
    place = device(foreign[0]) if foreign else None
    return xp, *(
        xp.astype(v, dtype, copy=False)
        if any(v is array for array in foreign)
        else xp.asarray(v, dtype=dtype, device=place)
        for v in values
    )


def _like(xp: Any, values: Any, model: Array) -> Array:
    """Constants as an array with the type and device of `model`."""
    return xp.asarray(values, dtype=model.dtype, device=device(model))


def _horner(x: Array, coefficients: Sequence[Any]) -> Array:
    """The polynomial with these coefficients, constant first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _horner_rows(x: Array, rows: Sequence[Sequence[float]]) -> list[Array]:
    """One polynomial in x for each row of coefficients."""
    return [_horner(x, row) for row in rows]


def _series(x: Array, ratios: Sequence[float]) -> Array:
    """1 + r₁x + r₁r₂x² + …, without forming the products of the ratios."""
    total = 1.0
    for ratio in reversed(ratios):
        total = 1 + ratio * x * total
    return total


def _choose(xp: Any, *cases: tuple[Any, Callable[..., Array], tuple[Any, ...]]) -> Array:
    """For each entry, function(*inputs) of the first (condition, function, inputs) that holds.

    A function never sees the inputs of entries that it does not serve, so it cannot spoil their
    values or their gradients.
    """
    (condition, function, inputs), *rest = cases
    if not rest:
        return function(xp, *inputs)

    def narrowed(keep: Array, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if xp is np:
            return tuple(np.broadcast_to(v, keep.shape)[keep] if np.ndim(v) else v for v in values)
        return tuple(
            xp.where(keep, v, xp.ones_like(v)) if hasattr(v, "shape") else v for v in values
        )

    if xp is not np:
        others = [(test, f, narrowed(~condition, values)) for test, f, values in rest]
        chosen = function(xp, *narrowed(condition, inputs))
        return xp.where(condition, chosen, _choose(xp, *others))
    arrays = [v for test, _, values in cases for v in (test, *values)]
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    result = np.empty(shape, np.result_type(*arrays, np.float32(0)))
    left = np.ones(shape, bool)
    for test, function, values in cases:
        keep = left & test
        if keep.all():
            result[...] = function(xp, *values)
            break
        if keep.any():
            result[keep] = function(xp, *narrowed(keep, values))
            left &= ~keep
    return result


def _stack(xp: Any, model: Array, shape: tuple[int, ...], entries: Sequence[Any]) -> Array:
    """The vector or matrix of this shape on the last axes, from its entries row by row."""
    arrays = [v if hasattr(v, "shape") else _like(xp, v, model) for v in entries]
    flat = xp.stack(xp.broadcast_arrays(*arrays), axis=-1)
    return xp.reshape(flat, (*flat.shape[:-1], *shape))


def _sum_of_squares(xp: Any, array: Array) -> Array:
    """Along the last axis. NumPy's dot product is faster, but drifts when that axis is long."""
    if xp is np and array.shape[-1] <= 1024:
        return np.vecdot(array, array)
    return xp.sum(array**2, axis=-1)


def _matvec(matrix: Array, vector: Array) -> Array:
    """matrix @ vector over leading axes; a single product when the matrix is shared."""
    if matrix.ndim == 2:
        return vector @ matrix.mT
    return (matrix @ vector[..., None])[..., 0]


def _special(xp: Any, name: str, *arguments: Any) -> Array:
    """A special function that the array API lacks, from the arguments' own library."""
    own = {"torch": "torch.special", "jax": "jax.scipy.special"}
    for library, module in own.items():
        if library in xp.__name__:
            return getattr(importlib.import_module(module), name)(*arguments)
    return xp.asarray(getattr(importlib.import_module("scipy.special"), name)(*arguments))
