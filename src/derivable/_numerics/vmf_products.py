"""Von Mises–Fisher log-densities in many dimensions, by dot products wherever those are safe."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..generated import vmf_floating_point as formulas
from . import domains
from .batch import LONE_PRODUCT
from .blocks import Block, split
from .call import Call
from .dispatch import can_compile, evaluate
from .support import Array
from .threads import for_each

#: Dot products pay from this many dimensions and numbers in `x`. Longer ones drift too far.
DIMENSIONS, NUMBERS, LONGEST = 32, 2**16, 4096
#: How much a dot product's rounding may be magnified, and the d from which that rounding grows.
MAGNIFICATION, GROWS_FROM = 4, 768
#: The rows that a thread takes, and those that it reads at once. NumPy frees the GIL from 500.
BLOCK_ROWS, CACHED_ROWS = 5120, 512


def suited(function: Callable[..., Any], x: Any, *parameters: Any, **options: Any) -> Any:
    """The arguments as arrays, if many wide rows share their mean directions; otherwise None."""
    if type(x) is not np.ndarray or x.ndim != 2 or x.size < NUMBERS:
        return None
    if not DIMENSIONS <= x.shape[1] <= LONGEST:
        return None
    call = Call(function, (x, *parameters), **options)
    shared = call.arguments[1].ndim == len(call.signature.parameters[1].axes)
    if call.xp is not np or not shared or call.layout.batch != x.shape[:1]:
        return None
    for parameter, array in list(call.arrays(call.given))[1:]:
        domains.check(parameter.name, parameter.domain, array)
    return call.arguments


def logpdf(x: Array, mu: Array, kappa: Array) -> Array:
    """For points (n, d), one valid direction, and valid kappa () or (n,)."""
    if not can_compile():
        return component_logpdfs(x, mu[None], kappa[..., None])[:, 0]
    value, magnification = evaluate(formulas.quick_logpdf, x, mu, kappa)
    return _mended(value, magnification, x, mu, kappa)


def component_logpdfs(x: Array, mu: Array, kappa: Array) -> Array:
    """(n, K), for points (n, d), valid directions (K, d), and valid kappa (K,) or (n, K)."""
    n, d = x.shape
    x_length = np.empty(n, x.dtype)
    value, magnification = np.empty((2, len(mu), n), x.dtype).mT
    mu_length, slab = np.linalg.norm(mu, axis=-1), max(1, LONE_PRODUCT // mu.size)

    def work(block: Block) -> None:
        points = x[block]
        products = np.empty((len(points), len(mu)), x.dtype)
        for rows in split((len(points),), CACHED_ROWS):
            part = points[rows]
            x_length[block][rows] = np.sqrt(np.vecdot(part, part))
            for few in split((len(part),), CACHED_ROWS if len(mu) == 1 else slab):
                products[rows][few] = part[few] @ mu.T
        lengths = x_length[block][:, None] * mu_length
        own = kappa[block] if kappa.ndim > 1 else kappa
        value[block], magnification[block] = formulas.logpdf_from_product(products, lengths, own, d)

    with np.errstate(all="ignore"):
        for_each(work, split((n,), BLOCK_ROWS))
    if np.any(abs(x_length - 1) > 0.99 * domains.DIRECTION_TOLERANCE):
        domains.check("x", "nearly unit", x)
    for k in range(len(mu)):
        _mended(value[:, k], magnification[:, k], x, mu[k], kappa[..., k])
    return value


def _mended(value: Array, magnification: Array, x: Array, mu: Array, kappa: Array) -> Array:
    """Measure the chord wherever the dot product has lost digits."""
    if (rows := magnification > MAGNIFICATION * min(1, GROWS_FROM / len(mu))).any():
        value[rows] = evaluate(formulas.logpdf, x[rows], mu, kappa[rows] if kappa.ndim else kappa)
    return value
