"""Compile a generated loop for one pattern of arguments, with a cache on disk, and call it."""

import contextlib
import hashlib
import math
import pickle
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from .. import loop_words
from ..blocks import Array, add_up
from ..threads import no_fork
from . import sums, tiles
from .vectors import TILE_BYTES


@cache
def _runtime_source() -> bytes:
    """Numba watches only the loop's own file, but these files shape its machine code too."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(loop_words.__file__)]
    return b"".join(file.read_bytes() for file in files)


@cache
def _compile(loop: FunctionType, signature: tuple[Any, ...]) -> Callable[..., bool]:
    # A name for each signature gives each its own cache files, so that processes cannot mix them.
    digest = hashlib.sha256(_runtime_source() + repr(signature).encode()).hexdigest()[:16]
    renamed = FunctionType(loop.__code__, loop.__globals__, loop.__name__)
    renamed.__qualname__ = f"{loop.__name__}_{digest}"
    lean: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}
    jit = numba.njit(nogil=True, error_model="numpy", **lean)
    kernel = jit(renamed)
    with contextlib.suppress(RuntimeError):  # With no writable folder, compile in every process.
        kernel.enable_caching()
    try:
        return kernel.compile(signature)
    except (OSError, EOFError, pickle.UnpicklingError):  # A full disk, or a damaged cache file.
        if signature in kernel.overloads:
            return kernel.overloads[signature].entry_point
    with contextlib.suppress(OSError):
        kernel._cache.flush()
        return kernel.compile(signature)
    return jit(renamed).compile(signature)


class Kernel:
    """A compiled loop, with the layout of its workspace for given sizes.

    `cores` and `storages` describe the inputs and then the outputs: see `tiles`.
    """

    def __init__(
        self,
        loop: FunctionType,
        dtype: np.dtype[Any],
        cores: Sequence[tuple[int, ...]],
        storages: Sequence[str],
        sizes: Sequence[int],
    ) -> None:
        self.dtype, self.cores, self.storages, self.sizes = dtype, cores, storages, sizes
        bits = 8 * dtype.itemsize
        rows = tiles.Rows(bits, long_sums=max(sizes, default=0) > sums.RUN_LENGTH)
        arrays = (tiles.Array(bits, len(c), s) for c, s in zip(cores, storages, strict=True))
        with no_fork:
            self.entry = _compile(loop, (rows, *arrays, *[numba.intp] * len(sizes)))

        bytes_each = {"rows": TILE_BYTES, "summed": 8 * tiles.PARTIAL_SUMS, "shared": 0}
        self.offsets, self.scratch_start = [], TILE_BYTES
        for core, storage in zip(cores, storages, strict=True):
            self.offsets.append(self.scratch_start)
            needed = max(4, math.prod(core)) * bytes_each[storage]
            self.scratch_start += needed + -needed % TILE_BYTES
        header = np.array([self.scratch_start, 0], np.intp)
        self.entry((0, _address(header)), *[(0, 0, *core) for core in cores], *sizes)
        self.workspace_bytes = int(header[tiles.USED])

    def __call__(self, shape: tuple[int, ...], inputs: list[Array], outputs: list[Array]) -> bool:
        """Run on one block. False means that some value is outside what the loop accepts."""
        memory = np.empty(self.workspace_bytes + TILE_BYTES, np.uint8)
        workspace = memory[-_address(memory) % TILE_BYTES :]
        workspace[:TILE_BYTES].view(np.intp)[tiles.USED] = self.scratch_start
        start = _address(workspace)

        held, described = [], []
        for number, array in enumerate([*inputs, *outputs]):
            core, storage, offset = self.cores[number], self.storages[number], self.offsets[number]
            if storage == "shared":
                array = np.ascontiguousarray(array[(0,) * len(shape)])
                described.append((0, _address(array), *core))
            elif storage == "summed":
                array = np.ndarray((*core, tiles.PARTIAL_SUMS), np.float64, workspace, offset)
                array.fill(0)
                described.append((start, start + offset, *core))
            else:
                array = self._contiguous(array, shape + core, keep=number < len(inputs))
                described.append((_address(array), start + offset, *core))
            held.append(array)

        if not self.entry((math.prod(shape), start), *described, *self.sizes):
            return False
        written = zip(outputs, held[len(inputs) :], self.storages[len(inputs) :], strict=True)
        for output, array, storage in written:
            if storage == "summed":
                add_up(array.sum(-1).reshape((1,) * len(shape) + array.shape[:-1]), output)
            elif array is not output:
                add_up(array, output)
        return True

    def _contiguous(self, array: Array, shape: tuple[int, ...], keep: bool) -> Array:
        if array.shape == shape and array.flags.c_contiguous and array.dtype == self.dtype:
            return array
        copy = np.empty(shape, self.dtype)
        if keep:
            copy[...] = array
        return copy


def _address(array: Array) -> int:
    return array.__array_interface__["data"][0]
