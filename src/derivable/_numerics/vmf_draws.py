"""Draws from von Mises–Fisher distributions, each row with parameters of its own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..generated import vmf_sampling as formulas
from . import draws
from .call import Call
from .dispatch import evaluate

Array = NDArray[Any]


def checked_batch(logpdf: Callable[..., Any], mu: Array, *others: Array) -> tuple[int, ...]:
    """Check the parameters as their `logpdf` would, and return the shape of their batch."""
    any_point = np.eye(1, *mu.shape[-1:], dtype=mu.dtype)[0]
    call = Call(logpdf, (any_point, mu, *others))
    call.check()
    return call.layout.batch


def draw(mu: Array, kappa: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return `shape + (d,)` draws, from parameters that broadcast to that shape."""
    d, dtype = mu.shape[-1], mu.dtype
    if d == 3:
        uniform = np.empty(2 * math.prod(shape), dtype)
        draws.in_blocks(rng, uniform.size, 1, lambda s, rows: s.random(None, dtype, uniform[rows]))
        return evaluate(formulas.draw_3d, mu, kappa, *uniform.reshape(2, *shape))
    height, width = _angles(kappa, d, shape, rng).astype(dtype, copy=False)
    normal = draws.standard_normal(rng, (*shape, d), dtype)
    if d == 2:  # Only a sign is needed, and a lone normal can be exactly zero.
        np.copysign(1, normal, out=normal)
    return evaluate(formulas.place, mu, height, width, normal)


def _angles(kappa: Array, d: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The cosine and sine of each draw's angle from mu, by rejection."""
    squeeze = np.broadcast_to(
        evaluate(formulas.squeeze, kappa.astype(np.float64), d), shape
    ).ravel()
    angles = np.empty((2, squeeze.size))

    def fill(stream: np.random.Generator, rows: slice) -> None:
        pending = np.arange(rows.start, rows.stop)
        while pending.size:
            first, second = stream.standard_gamma((d - 1) / 2, (2, pending.size))
            proposal = formulas.propose(first, second, squeeze[pending], d)
            angles[0, pending], angles[1, pending] = proposal.height, proposal.width
            log_uniform = -stream.standard_exponential(pending.size)
            pending = pending[log_uniform > proposal.log_acceptance]

    draws.in_blocks(rng, squeeze.size, 8, fill)
    return angles.reshape(2, *shape)
