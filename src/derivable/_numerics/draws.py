"""Draw many random numbers on all allowed cores. A seed's result does not depend on their count."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..generated.gaussian import normal_pair
from .threads import for_each

BLOCK_NUMBERS = 2**17


def in_blocks(
    rng: np.random.Generator,
    count: int,
    width: int,
    fill: Callable[[np.random.Generator, slice], object],
) -> None:
    """Call `fill(stream, rows)` on cache-sized slices of `count` rows, each `width` numbers long.

    Every slice has a stream of its own, seeded from `rng`, and the calls run in several threads.
    """
    step = max(1, BLOCK_NUMBERS // max(1, width))
    if count <= step:
        fill(rng, slice(0, count))
        return
    entropy = rng.integers(2**64, size=2, dtype=np.uint64).tolist()

    def work(start: int) -> None:
        stream = np.random.Generator(np.random.SFC64([*entropy, start]))
        fill(stream, slice(start, min(start + step, count)))

    for_each(work, range(0, count, step))


def standard_normal(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """Return independent standard normal numbers."""
    flat = np.empty(math.prod(shape), dtype)
    fill = _fill_float32 if flat.dtype == np.float32 else _fill_float64
    in_blocks(rng, flat.size, 1, lambda stream, rows: fill(stream, flat[rows]))
    return flat.reshape(shape)


def _fill_float64(rng: np.random.Generator, out: NDArray[Any]) -> None:
    rng.standard_normal(out=out)


def _fill_float32(rng: np.random.Generator, out: NDArray[Any]) -> None:
    """Use the Box–Muller method, which NumPy's float32 SIMD makes faster than its ziggurat."""
    if out.size < 1024:
        rng.standard_normal(out=out, dtype=np.float32)
        return
    pairs = (out.size + 1) // 2
    # The radius comes from 53 random bits, so the tails reach 8.5 standard deviations.
    tail = np.subtract(1, rng.random(pairs), out=np.empty(pairs, np.float32), casting="same_kind")
    across, up = normal_pair(tail, rng.random(pairs, np.float32))
    out[:pairs], out[pairs:] = across, up[: out.size - pairs]
