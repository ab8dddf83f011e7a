"""Run a generated loop as plain Python, on so few numbers that NumPy's overhead would dominate."""

from __future__ import annotations

import importlib
import importlib.util
import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .arguments import Shape, Signature, layout, parse_axis, signature_of
from .threads import no_fork

#: The most numbers in any one argument or output.
LARGEST = 32

FLOAT64, FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)
EPSILON = {dtype: float(np.finfo(dtype).eps) for dtype in (FLOAT64, FLOAT32)}


@cache
def loop_of(function: Callable[..., Any]) -> Any:
    """The loop that was generated beside an array function, or None."""
    name = f"{function.__module__}_loops"
    with no_fork:
        if importlib.util.find_spec(name) is None:
            return None
        return getattr(importlib.import_module(name), function.__name__, None)


def sizes_for(loop: Any, signature: Signature, cores: Sequence[Any]) -> list[int]:
    """The loop's last arguments, from each parameter's trailing shape or, for a size, its value."""
    sizes = {}
    for parameter, core in zip(signature.parameters, cores, strict=True):
        if parameter.domain == "size":
            sizes[parameter.name] = core
            continue
        for axis, length in zip(parameter.axes, core, strict=True):
            name, offset = parse_axis(axis)
            sizes[name] = length - offset
    return [sizes[name] for name, kind in loop.__annotations__.items() if kind is int]


class Plan(NamedTuple):
    """All that follows from the shapes of a call."""

    loop: Any
    #: For each argument: its full shape if it must be stretched, else None.
    stretched: tuple[Shape | None, ...]
    outputs: tuple[Shape, ...]
    sizes: list[int]
    record: Any


@lru_cache(maxsize=1024)
def _plan(function: Any, shapes: tuple[Any, ...], stretch: tuple[str, ...]) -> Plan | None:
    signature = signature_of(function)
    batch, full, outputs = layout(signature, shapes, stretch)
    if batch or max(map(math.prod, full + outputs)) > LARGEST or not (loop := loop_of(function)):
        return None
    arguments = list(zip(signature.parameters, shapes, full, strict=True))
    stretched = {
        p.name: None if own == wanted else wanted
        for p, own, wanted in arguments
        if p.domain != "size"
    }
    if any(stretched.get(field) for field in signature.outputs):
        return None  # Its gradient would have to be summed.
    cores = [own if p.domain == "size" else wanted for p, own, wanted in arguments]
    record = (
        None
        if "" in signature.outputs
        else function.__globals__[function.__annotations__["return"]]
    )
    return Plan(loop, tuple(stretched.values()), outputs, sizes_for(loop, signature, cores), record)


def run_point(function: Any, values: Sequence[Any], stretch: tuple[str, ...]) -> Any:
    """The result for one point, or None unless the values are a few plain, valid floats."""
    parameters = signature_of(function).parameters
    dtype, shapes = None, []
    inputs: list[Any] = []
    for parameter, value in zip(parameters, values, strict=True):
        kind = type(value)
        if parameter.domain == "size":
            if kind is not int or value < 1:
                return None
            shapes.append(value)
        elif kind is float:
            shapes.append(())
            inputs.append({(): value})
        elif kind in (np.ndarray, np.float64, np.float32):
            dtype = value.dtype if dtype is None else dtype
            if value.dtype != dtype or dtype not in EPSILON or value.size > LARGEST:
                return None
            shapes.append(value.shape)
            inputs.append(value.data if value.ndim else {(): float(value)})
        else:
            return None
    if dtype is None:
        dtype = FLOAT64
    elif dtype == FLOAT32 and float in map(type, values):
        return None  # Rounding to float32 may take such a number out of its domain.
    if (plan := _plan(function, tuple(shapes), stretch)) is None:
        return None
    for at, shape in enumerate(plan.stretched):
        if shape:
            own = inputs[at]
            inputs[at] = np.full(shape, own[()] if type(own) is dict else own).data
    outputs = [np.empty(shape, dtype) for shape in plan.outputs]
    try:
        if not plan.loop(EPSILON[dtype], *inputs, *[out.data for out in outputs], *plan.sizes):
            return None
    except (ArithmeticError, ValueError, NotImplementedError):
        return None  # Python refuses log(0), 1/0 and unaligned memory, where NumPy goes on.
    if plan.record is None:
        return outputs[0][()]
    return plan.record(*[output[()] for output in outputs])
