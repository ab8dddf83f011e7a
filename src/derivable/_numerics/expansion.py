"""Wide diagonal mixtures by matrix products, wherever that is both faster and accurate."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..generated import mixtures as formulas
from ..generated.em import block_sums, expanded_e_step
from .batch import ARRAY_BLOCK
from .blocks import split
from .call import Call
from .dispatch import can_compile, evaluate, evaluate_products
from .support import Array

#: Matrix products pay from this many dimensions, components and numbers in `x`.
DIMENSIONS, COMPONENTS, NUMBERS = 8, 3, 2**14
#: The largest safe R² / d, by the bytes in a float. The chapter on mixtures derives the bound.
REACH = {4: 4, 8: 32}


def _is_wide(x: Any) -> bool:
    return type(x) is np.ndarray and x.size >= NUMBERS and x.shape[-1] >= DIMENSIONS


def safe_centre(x: Array, mean: Array, sigma: Array) -> Array | None:
    """The centre to expand about, or None if the expansion would be slower or would lose digits."""
    count, d = mean.shape
    if not _is_wide(x) or count < COMPONENTS or x.itemsize not in REACH or can_compile():
        return None
    limit = float(np.finfo(x.dtype).max) ** 0.25  # Squares and their reciprocals stay in range.
    if not (sigma.min() > 1 / limit and sigma.max() < limit):
        return None
    with np.errstate(all="ignore"):
        centre, reach_squared = formulas.expansion(mean, sigma)
    return centre if reach_squared.max() <= REACH[x.itemsize] * d else None


def evaluate_diagonal(
    plain: Callable[..., Any], expanded: Callable[..., Any], x: Any, *parameters: Any
) -> Array:
    """Evaluate `plain` on a point, means, deviations and a mix, or else `expanded` in its place."""
    stretch = ("sigma",)
    if not _is_wide(x):
        return evaluate(plain, x, *parameters, stretch=stretch)
    call = Call(plain, (x, *parameters), stretch)
    points, mean, sigma, mix = call.arguments
    shared = call.xp is np and (mean.ndim, sigma.ndim, mix.ndim) == (2, 2, 1)
    if not shared or safe_centre(points, mean, sigma) is None:
        return evaluate(plain, x, *parameters, stretch=stretch)
    result = evaluate_products(expanded, points, mean, sigma, mix, width=max(mean.shape))
    # The square of a huge coordinate can overflow although its distance does not.
    spoilt = ~np.isfinite(result.reshape(*call.layout.batch, -1)[..., 0])
    if spoilt.any():
        result[spoilt] = evaluate(plain, points[spoilt], mean, sigma, mix)
    return result


def em_sums(x: Array, w: Array, centre: Array, components: Any, weights: Array) -> list[Array]:
    """The log-likelihood, then each component's three sums about `centre`."""
    mean, sigma = components
    parts = []
    for rows in split((len(x),), max(1, ARRAY_BLOCK // len(weights))):
        with np.errstate(all="ignore"):
            loglik, shares = expanded_e_step(x[rows], mean, sigma, weights, w[rows])
            parts.append((loglik.sum(), *block_sums(x[rows], shares, centre)))
    return [sum(terms) for terms in zip(*parts, strict=True)]
