"""A call on NumPy arrays, run block by block through the array code or through a compiled loop."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import domains
from .blocks import Array, Compute, add_up, is_shared, run_in_blocks
from .call import Call
from .point import sizes_for

#: The numbers in a block's largest array. The array code's temporaries should stay in the cache.
ARRAY_BLOCK = 2**16
#: A loop keeps only a tile in the cache, so its blocks need only outweigh the cost of a call.
LOOP_BLOCK = 2**19
#: NumPy is slow along a last axis shorter than this, so blocks are then stored rows first.
SHORT_AXIS = 24


class Batch:
    """Holds every array with all the batch axes, as `blocks` expects."""

    def __init__(self, call: Call, summed: bool) -> None:
        self.call, self.summed = call, summed
        self.shape = call.layout.batch
        self.rows = math.prod(self.shape)
        self.parameters, self.inputs, self.cores = [], [], []
        for parameter, array in call.arrays(call.arguments):
            self.parameters.append(parameter)
            self.cores.append(array.shape[array.ndim - len(parameter.axes) :])
            self.inputs.append(array[(*[None] * (self.rank(self.cores[-1]) - array.ndim), ...)])
        self.cores += call.layout.outputs
        self.width = max(map(math.prod, self.cores))
        self.longest_axis = max(max(core, default=1) for core in self.cores)
        self.has_matrices = any(len(set(p.axes)) < len(p.axes) for p in self.parameters)

        given = {parameter.name: array.shape for parameter, array in call.arrays(call.given)}
        fields = zip(call.signature.outputs, call.layout.outputs, strict=True)
        #: The shape in which each output is returned.
        self.results = [
            core if summed else given.get(field, self.shape + core) for field, core in fields
        ]
        self.outputs = [
            (1,) * (self.rank(core) - len(shape)) + shape
            for shape, core in zip(self.results, call.layout.outputs, strict=True)
        ]

    def rank(self, core: tuple[int, ...]) -> int:
        return len(self.shape) + len(core)

    def run(self, compute: Compute, rows: int) -> Any:
        dtype = np.dtype(np.float64) if self.summed else self.call.dtype
        outputs = run_in_blocks(compute, self.shape, rows, self.inputs, self.outputs, dtype)
        if outputs is None:
            return None
        pairs = zip(outputs, self.results, strict=True)
        with np.errstate(over="ignore"):
            return self.call.record([a.astype(dtype, copy=False).reshape(s)[()] for a, s in pairs])

    def run_loop(self, compiler: Any, loop: Any) -> Any:
        """The result, or None if the loop refuses some value."""
        call, axes = self.call, len(self.shape)
        storages = ["shared" if is_shared(array, axes) else "rows" for array in self.inputs]
        single = [self.rows > 1 and math.prod(shape[:axes]) == 1 for shape in self.outputs]
        storages += ["summed" if is_sum else "rows" for is_sum in single]
        cores = iter(self.cores)
        shapes = [value if type(value) is int else next(cores) for value in call.arguments]
        kernel = compiler(
            loop, call.dtype, self.cores, storages, sizes_for(loop, call.signature, shapes)
        )
        rows = min(2**15, max(512, LOOP_BLOCK // self.width))
        return self.run(kernel, rows - rows % 32)

    def run_arrays(self) -> Any:
        call = self.call
        if not self.summed and self.rows * self.width <= 2**12:
            call.check()
            return call.finish(call.run(call.arguments))
        shared = [self.rows == 0 or is_shared(a, len(self.shape)) for a in self.inputs]
        once = [
            a[(0,) * len(self.shape)] if same and self.rows else a
            for a, same in zip(self.inputs, shared, strict=True)
        ]
        if not self.rows or not self.is_valid(once, shared):
            call.check()
        varying = [not same for same in shared]
        rows_first = max(core[-1] if core else 1 for core in self.cores) < SHORT_AXIS
        rows_first &= self.longest_axis <= 64 and not self.has_matrices

        def compute(shape: tuple[int, ...], inputs: list[Array], outputs: list[Array]) -> bool:
            inputs = [
                whole if same else _rows_first(part, len(shape)) if rows_first else part
                for whole, part, same in zip(once, inputs, shared, strict=True)
            ]
            if not self.is_valid(inputs, varying):
                return False
            arrays = iter(inputs)
            found = call.run([v if type(v) is int else next(arrays) for v in call.arguments])
            for values, core, output in zip(found, call.layout.outputs, outputs, strict=True):
                add_up(np.broadcast_to(values, shape + core), output)
            return True

        # A shared matrix adds no axis to the temporaries, and is best applied to many rows at once.
        width = self.width
        if self.has_matrices and not any(len(core) > 1 for core in call.layout.outputs):
            width = max(math.prod(c[same:]) for c, same in zip(self.cores, shared, strict=False))
        result = self.run(compute, max(1, ARRAY_BLOCK // width))
        if result is None:
            call.check()  # Name the first bad index of the whole array.
        return result

    def is_valid(self, arrays: list[Array], chosen: list[bool]) -> bool:
        try:
            for parameter, array, wanted in zip(self.parameters, arrays, chosen, strict=True):
                if wanted:
                    domains.check(parameter.name, parameter.domain, array)
        except ValueError:
            return False
        return True


def _rows_first(array: Array, batch_axes: int) -> Array:
    """The same array, stored so that the rows vary fastest."""
    batch, last = range(batch_axes), range(-batch_axes, 0)
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(array, batch, last)), last, batch)
