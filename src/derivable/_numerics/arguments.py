"""Arguments as arrays of one kind, with shapes that fit a generated function's signature."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj, is_dask_array

from .support import Array, _as_arrays

Shape = tuple[int, ...]


class Parameter(NamedTuple):
    name: str
    #: The trailing axes, such as ("K", "d").
    axes: tuple[str, ...]
    domain: str


@dataclass(frozen=True, eq=False)
class Signature:
    """What a generated function takes and gives."""

    parameters: tuple[Parameter, ...]
    #: Trailing axes by field. A lone output has the field "".
    outputs: dict[str, tuple[str, ...]]
    #: The smallest value of each size that must be more than 1.
    least: dict[str, int]


class Layout(NamedTuple):
    """How arguments of given shapes fit together."""

    batch: Shape
    #: Each argument's shape once stretched.
    shapes: tuple[Shape, ...]
    #: Each output's trailing shape.
    outputs: tuple[Shape, ...]


@cache
def signature_of(function: Callable[..., Any]) -> Signature:
    entry = function.__globals__["SIGNATURES"][function.__name__]
    parameters = tuple(Parameter(name, *rest) for name, rest in entry["arguments"].items())
    return Signature(parameters, entry["outputs"], entry.get("least", {}))


def exactly_one(**options: Any) -> tuple[str, Any]:
    """The name and value of the one keyword that was given."""
    given = [item for item in options.items() if item[1] is not None]
    if len(given) != 1:
        names = " and ".join(f"{name}=" for name in options)
        raise ValueError(f"give exactly one of {names}, not {'both' if given else 'neither'}")
    return given[0]


def as_count(name: str, value: Any, at_least: int = 1) -> int:
    """A whole number."""
    try:
        count = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be an integer, but is {value!r}") from None
    if count < at_least:
        raise ValueError(f"{name} must be at least {at_least}, but is {count}")
    return count


def as_size(size: Any) -> Shape:
    """The shape of a sample, from a whole number or several."""
    lengths = size if np.ndim(size) else (size,)
    return tuple(as_count("size", length, at_least=0) for length in lengths)


def as_arrays(**values: Any) -> tuple[Any, ...]:
    """The array namespace, then each value as an array of one floating type, float32 at least."""
    xp, *arrays = _as_arrays(*[_real(name, value) for name, value in values.items()])
    if arrays[0].dtype not in (xp.float64, xp.float32) and xp.finfo(arrays[0].dtype).bits < 32:
        arrays = [xp.astype(array, xp.float32) for array in arrays]
    return xp, *arrays


def as_numpy(**values: Any) -> tuple[Array, ...]:
    """Each value as a NumPy array of one floating type, for algorithms that run on NumPy alone."""
    plain = {k: np.asarray(v) if _is_foreign(v) else v for k, v in values.items()}
    return as_arrays(**plain)[1:]


def _is_foreign(value: Any) -> bool:
    return is_array_api_obj(value) and not isinstance(value, (np.ndarray, np.generic))


def _real(name: str, value: Any) -> Any:
    if type(value) in (float, int) or (type(value) is np.ndarray and value.dtype.kind == "f"):
        return value
    if _is_foreign(value):
        if array_namespace(value).isdtype(value.dtype, "complex floating"):
            raise ValueError(f"{name} must hold real numbers, but is complex")
        if is_dask_array(value) and math.isnan(math.prod(value.shape)):
            raise ValueError(f"{name} has unknown chunk sizes: call {name}.compute_chunk_sizes()")
        return value
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, but has the type {array.dtype}")
    if isinstance(value, np.ma.MaskedArray):
        return np.where(value.mask, np.nan, array)
    # Lists take the precision of the arrays beside them, as Python numbers do.
    return value if isinstance(value, (list, tuple)) else array


@lru_cache(maxsize=1024)
def layout(signature: Signature, shapes: tuple[Any, ...], stretch: tuple[str, ...] = ()) -> Layout:
    """Check shapes against a signature; a size parameter gives its value in place of a shape.

    The trailing axes of the parameters named in `stretch` may be missing or of length one.
    """
    given = list(zip(signature.parameters, shapes, strict=True))
    sizes = {p.name: (value, p.name) for p, value in given if p.domain == "size"}
    arrays = {p: shape for p, shape in given if p.domain != "size"}
    for parameter in sorted(arrays, key=lambda p: p.name in stretch):
        arrays[parameter] = _fit(parameter, arrays[parameter], sizes, parameter.name in stretch)
    for name, least in signature.least.items():
        value, source = sizes[name]
        if value < least:
            where = "" if source == name else f" in the shape of {source}"
            raise ValueError(f"{name} must be at least {least}, but is {value}{where}")
    batches = {p: shape[: len(shape) - len(p.axes)] for p, shape in arrays.items()}
    _refuse_columns(batches, arrays)
    try:
        batch = np.broadcast_shapes(*batches.values())
    except ValueError:
        listed = ", ".join(f"{p.name} {shape}" for p, shape in given if batches.get(p))
        raise ValueError(
            f"the leading axes of {listed} do not broadcast: "
            "give each parameter once for all rows, or once for each row"
        ) from None
    outputs = [tuple(_length(axis, sizes) for axis in axes) for axes in signature.outputs.values()]
    return Layout(batch, tuple(arrays.get(p, ()) for p, _ in given), tuple(outputs))


def parse_axis(axis: str) -> tuple[str, int]:
    """("n", -1) for "n - 1", and ("", 3) for "3"."""
    name, offset = re.split(r"(?=[+-])|$", axis.replace(" ", ""), maxsplit=1)
    return ("", int(name)) if name.isdigit() else (name, int(offset or 0))


def _length(axis: str, sizes: dict[str, tuple[int, str]]) -> int:
    name, offset = parse_axis(axis)
    return offset + (sizes[name][0] if name else 0)


def _fit(
    parameter: Parameter, shape: Shape, sizes: dict[str, tuple[int, str]], stretches: bool
) -> Shape:
    """One argument's full shape. The sizes that it shows are added to `sizes`."""
    rank = len(parameter.axes)
    problem = (
        f"{parameter.name} must have shape ({', '.join(['...', *parameter.axes])}), "
        f"but has shape {shape}"
    )
    if len(shape) < rank and not stretches:
        raise ValueError(f"{problem}: add the missing axis, even if its length is 1")
    full = [1] * (rank - len(shape)) + list(shape)
    for at, axis in enumerate(parameter.axes, -rank):
        name, offset = parse_axis(axis)
        if name and name not in sizes:
            if full[at] - offset < 1:
                raise ValueError(f"{problem}: {name} must be at least 1")
            sizes[name] = full[at] - offset, parameter.name
        if full[at] != (wanted := _length(axis, sizes)) and not (stretches and full[at] == 1):
            source = f", where {sizes[name][1]} has {name} = {sizes[name][0]}" if name else ""
            remedy = f"make its axis {at} of length {wanted}"
            if shape[-1 - rank :] == (wanted, 1):
                remedy = f"pass {parameter.name}[..., 0]"
            raise ValueError(f"{problem}{source}: {remedy}")
        full[at] = wanted
    return tuple(full)


def _refuse_columns(batches: dict[Parameter, Shape], shapes: dict[Parameter, Shape]) -> None:
    """A column of numbers beside rows of vectors is a slip, not a request for all pairs."""
    for column, batch in batches.items():
        for rows, other in batches.items():
            slip = len(column.axes) < len(rows.axes) and batch == (*other, 1)
            if slip and not column.axes and math.prod(other) > 1:
                raise ValueError(
                    f"{column.name} has shape {shapes[column]} beside {rows.name} of shape "
                    f"{shapes[rows]}, which would pair every row with every other. Pass "
                    f"{column.name}[..., 0] for one a row, or {rows.name}[None] for all pairs"
                )
