"""A call on NumPy arrays, run block by block through the array code or through a compiled loop."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import columns, domains
from .blocks import Array, Compute, add_up, is_shared, run_in_blocks, split
from .call import Call
from .point import sizes_for
from .threads import thread_count

#: The numbers in the largest array of a block, so that the array code's temporaries stay in cache.
ARRAY_BLOCK = 2**17
#: A compiled loop keeps only a tile in the cache. Its blocks need enough numbers to outweigh a
#: call's cost, and few enough that a copy of a strided one is small.
LEAST_LOOP_BLOCK, MOST_LOOP_BLOCK = 2**17, 2**22
#: Blocks for each thread. A sum has a fixed number, so that it does not depend on the threads.
BLOCKS_EACH, SUMMED_BLOCKS = 4, 16
#: BLAS does a product of this many terms on the calling thread. Larger ones start threads that
#: fight ours, so a block is multiplied as a stack of slabs.
LONE_PRODUCT, FEWEST_SLAB_ROWS = 2**18, 32
#: When NumPy runs a loop: the most bytes in one column, and in all the columns of one array.
COLUMN_BYTES, COLUMNS_BYTES = 2**18, 2**24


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

    def run(self, compute: Compute, rows: int, grain: int = 1) -> Any:
        blocks = split(self.shape, rows, grain)
        dtype = np.dtype(np.float64) if self.summed else self.call.dtype
        outputs = run_in_blocks(compute, self.shape, blocks, self.inputs, self.outputs, dtype)
        if outputs is None:
            return None
        pairs = zip(outputs, self.results, strict=True)
        with np.errstate(over="ignore"):
            return self.call.record([a.astype(dtype, copy=False).reshape(s)[()] for a, s in pairs])

    def run_compiled(self, kernel_type: Any, loop: Any) -> Any:
        has_sums = any(shape[: len(self.shape)] != self.shape for shape in self.outputs)
        rows = self.rows // (SUMMED_BLOCKS if has_sums else BLOCKS_EACH * thread_count()) + 32
        rows = min(max(rows, LEAST_LOOP_BLOCK // self.width), MOST_LOOP_BLOCK // self.width)
        rows = max(rows, 512)
        return self.run_loop(kernel_type, loop, rows - rows % 32)

    def run_columns(self, loop: Any) -> Any:
        size = min(COLUMN_BYTES, COLUMNS_BYTES // self.width)
        return self.run_loop(columns.Kernel, loop, max(1, size // self.call.dtype.itemsize))

    def run_loop(self, kernel_type: Any, loop: Any, rows: int) -> Any:
        """The result, or None if the loop refuses some value."""
        call, axes = self.call, len(self.shape)
        storages = ["shared" if is_shared(array, axes) else "rows" for array in self.inputs]
        single = [self.rows > 1 and math.prod(shape[:axes]) == 1 for shape in self.outputs]
        storages += ["summed" if is_sum else "rows" for is_sum in single]
        cores = iter(self.cores)
        shapes = [value if type(value) is int else next(cores) for value in call.arguments]
        sizes = sizes_for(loop, call.signature, shapes)
        return self.run(kernel_type(loop, call.dtype, self.cores, storages, sizes), rows)

    def run_arrays(self, width: int | None = None) -> Any:
        call, axes = self.call, len(self.shape)
        shared = [self.rows > 0 and is_shared(array, axes) for array in self.inputs]
        # A shared matrix adds no axis to the temporaries, and is best applied to many rows at once.
        if (
            width is None
            and self.has_matrices
            and all(len(core) < 2 for core in call.layout.outputs)
        ):
            width = max(
                math.prod(c[:-1] if s else c) for c, s in zip(self.cores, shared, strict=False)
            )
        rows = max(1, ARRAY_BLOCK // (width or self.width))
        slab = LONE_PRODUCT // self.width if width and axes == 1 else 0
        slab = slab if FEWEST_SLAB_ROWS <= slab < rows else 0
        rows = rows - rows % slab if slab else rows
        if not self.summed and self.rows <= rows:
            call.check()
            return call.finish(call.run(call.arguments))
        once = [a[(0,) * axes] if same else a for a, same in zip(self.inputs, shared, strict=True)]
        if not self.rows or not self.is_valid(once, shared):
            call.check()

        def compute(shape: tuple[int, ...], inputs: list[Array], outputs: list[Array]) -> bool:
            if not self.is_valid(inputs, [not same for same in shared]):
                return False
            if slab and shape[0] % slab == 0:
                shape = (shape[0] // slab, slab)
                inputs, outputs = (
                    [_in_slabs(a, shape) for a in each] for each in (inputs, outputs)
                )
            arrays = (a if same else b for a, b, same in zip(once, inputs, shared, strict=True))
            found = call.run([v if type(v) is int else next(arrays) for v in call.arguments])
            for values, core, output in zip(found, call.layout.outputs, outputs, strict=True):
                add_up(np.broadcast_to(values, shape + core), output)
            return True

        result = self.run(compute, rows, slab or 1)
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


def _in_slabs(array: Array, shape: tuple[int, ...]) -> Array:
    """A view with the one batch axis split in two."""
    return array[None] if len(array) == 1 else array.reshape(shape + array.shape[1:])
