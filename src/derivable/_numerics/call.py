"""One call of a generated function: its arguments made ready, and its results put in shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import domains
from .arguments import Parameter, Shape, as_arrays, as_count, layout, signature_of
from .support import Array


class Call:
    """Converts the arguments and checks their shapes. `check` looks at their values."""

    def __init__(
        self, function: Callable[..., Any], values: Sequence[Any], stretch: tuple[str, ...] = ()
    ) -> None:
        self.function, self.signature = function, signature_of(function)
        pairs = list(zip(self.signature.parameters, values, strict=True))
        self.xp, *arrays = as_arrays(**{p.name: v for p, v in pairs if p.domain != "size"})
        self.dtype = arrays[0].dtype
        #: The arguments in their own shapes.
        self.given: list[Any] = [
            as_count(p.name, v) if p.domain == "size" else arrays.pop(0) for p, v in pairs
        ]
        shapes = tuple(v if type(v) is int else tuple(v.shape) for v in self.given)
        self.layout = layout(self.signature, shapes, stretch)
        #: The arguments as the function takes them.
        self.arguments = [
            v if type(v) is int or v.shape == shape else self.xp.broadcast_to(v, shape)
            for v, shape in zip(self.given, self.layout.shapes, strict=True)
        ]

    def arrays(self, values: Sequence[Any]) -> Iterator[tuple[Parameter, Array]]:
        """Those of `values` that are arrays, each with its parameter."""
        pairs = zip(self.signature.parameters, values, strict=True)
        return ((parameter, value) for parameter, value in pairs if parameter.domain != "size")

    def check(self) -> None:
        """Raise a ValueError for the first value outside its domain."""
        for parameter, array in self.arrays(self.given):
            domains.check(parameter.name, parameter.domain, array, self.xp)

    def run(self, arguments: Sequence[Any]) -> list[Array]:
        """The outputs of the array code, as a list."""
        with np.errstate(all="ignore"):
            result = self.function(*arguments)
        return [result] if "" in self.signature.outputs else list(result)

    def run_unseen(self, arguments: Sequence[Any], xp: Any) -> list[Array]:
        """The outputs, with NaN in each row that has a value outside its domain."""
        safe, spoilt = list(arguments), xp.asarray(False)
        for at, (name, axes, domain) in enumerate(self.signature.parameters):
            if domain == "size":
                continue
            with np.errstate(all="ignore"):
                bad = domains.bad_rows(name, domain, safe[at], len(axes), xp)
            if "definite" in domain:  # One bad matrix must not stop the others' factorisation.
                identity = xp.eye(safe[at].shape[-1], dtype=self.dtype)
                safe[at] = xp.where(bad[..., None, None], identity, safe[at])
            spoilt = spoilt | bad
        return [
            xp.where(spoilt[(..., *[None] * len(tail))], math.nan, output)
            for output, tail in zip(self.run(safe), self.layout.outputs, strict=True)
        ]

    def finish(self, outputs: Sequence[Array]) -> Any:
        """Stretch outputs over the batch, and sum each gradient to its argument's shape."""
        xp, results = self.xp, []
        shapes = {parameter.name: array.shape for parameter, array in self.arrays(self.given)}
        fields = zip(self.signature.outputs, outputs, self.layout.outputs, strict=True)
        for field, output, tail in fields:
            if output.shape != (full := self.layout.batch + tail):
                output = xp.broadcast_to(output, full) * 1
            if field in shapes:
                output = sum_to(xp, output, tuple(shapes[field]))
            results.append(output[()] if xp is np else output)
        return self.record(results)

    def record(self, results: Sequence[Array]) -> Any:
        """Results in the form that the function itself returns."""
        if "" in self.signature.outputs:
            return results[0]
        return self.function.__globals__[self.function.__annotations__["return"]](*results)


def sum_to(xp: Any, array: Array, shape: Shape) -> Array:
    """Undo broadcasting by summing."""
    extra = array.ndim - len(shape)
    axes = tuple(a for a, n in enumerate(array.shape) if a < extra or shape[a - extra] != n)
    return xp.reshape(xp.sum(array, axis=axes), shape) if axes else array
