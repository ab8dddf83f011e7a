"""Cut a batch into blocks of rows, share them among threads, and gather the outputs.

Every array here has all the batch axes in front, of length 1 where it is broadcast. An output with
such an axis is summed over it.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .threads import for_each

Array = NDArray[Any]
Block = tuple[slice, ...]

#: Takes a block's shape, inputs and outputs. It fills each output, or returns False to give up.
Compute = Callable[[tuple[int, ...], list[Array], list[Array]], bool]


class _GaveUp(Exception):
    pass


def split(batch: tuple[int, ...], rows: int, grain: int = 1) -> list[Block]:
    """Cover the batch with blocks of at most `rows` rows, each contiguous in C order.

    What is left after the last multiple of `grain` gets a block of its own.
    """
    cuts = []
    for length in reversed(batch):
        edges = sorted({*range(0, length, rows), length - length % grain, length})
        cuts.append([slice(*ends) for ends in itertools.pairwise(edges)])
        rows = max(1, rows // max(1, length))
    return list(itertools.product(*reversed(cuts)))


def _part(array: Array, block: Block) -> Array:
    kept = (
        cut if length > 1 else slice(None) for cut, length in zip(block, array.shape, strict=False)
    )
    where: Any = (*kept, ...)
    return array[where]


def run_in_blocks(
    compute: Compute,
    batch: tuple[int, ...],
    blocks: Sequence[Block],
    inputs: Sequence[Array],
    shapes: Sequence[tuple[int, ...]],
    dtype: np.dtype[Any],
) -> list[Array] | None:
    """Return outputs of the given shapes, or None if `compute` gave up on some block.

    Sums are kept in float64 and added in the order of the blocks, whichever thread finishes first.
    """
    is_sum = [shape[: len(batch)] != batch for shape in shapes]
    outputs = [
        np.zeros(shape) if summed else np.empty(shape, dtype)
        for shape, summed in zip(shapes, is_sum, strict=True)
    ]
    waiting: dict[int, list[tuple[Array, Array]]] = {}
    added = 0
    lock = threading.Lock()

    def work(number: int) -> None:
        nonlocal added
        block = blocks[number]
        parts = [_part(output, block) for output in outputs]
        targets = [
            np.empty_like(p) if summed else p for p, summed in zip(parts, is_sum, strict=True)
        ]
        shape = tuple(cut.stop - cut.start for cut in block)
        if not compute(shape, [_part(array, block) for array in inputs], targets):
            raise _GaveUp
        with lock:
            waiting[number] = list(itertools.compress(zip(parts, targets, strict=True), is_sum))
            while added in waiting:
                for total, term in waiting.pop(added):
                    total += term
                added += 1

    try:
        with np.errstate(all="ignore"):
            for_each(work, range(len(blocks)))
    except _GaveUp:
        return None
    return outputs


def add_up(values: Array, target: Array) -> None:
    """Write `values` into `target`, summed over the axes on which the target has length 1."""
    axes = tuple(axis for axis, length in enumerate(target.shape) if length < values.shape[axis])
    target[...] = values.sum(axes, np.float64, keepdims=True) if axes else values


def is_shared(array: Array, batch_axes: int) -> bool:
    """Tell whether all rows hold the same memory."""
    pairs = zip(array.shape[:batch_axes], array.strides, strict=False)
    return all(length == 1 or stride == 0 for length, stride in pairs)
