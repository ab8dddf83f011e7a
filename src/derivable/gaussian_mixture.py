"""Mixtures of Gaussians.

Components come before the last axis: `mean` is (..., K, d). Give the spread as exactly one of
`sigma=`, which broadcasts against `mean`, and `cov=`, of shape (..., K, d, d) or one (d, d) matrix
for all. Give the mix as exactly one of `weights=` and `logits=`, of shape (..., K). Weights may be
zero, and logits may be −inf. Weights whose sum is within 0.02 of 1 mean their exact proportions.

>>> from derivable import gaussian_mixture
>>> print(gaussian_mixture.logpdf([50], [[0], [50]], sigma=1, logits=[0, -800]).round(6))
-800.918939
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._numerics import draws, em, fitting, mixing
from ._numerics.arguments import as_arrays, as_numpy, as_size, exactly_one
from ._numerics.call import Call
from ._numerics.covariance import evaluate_full
from ._numerics.densities import from_log
from ._numerics.dispatch import evaluate
from ._numerics.em import CollapseWarning, ConvergenceWarning
from ._numerics.expansion import evaluate_diagonal
from ._numerics.gaussian_family import family_for
from ._numerics.support import Array
from .generated import gaussian as single
from .generated import mixtures as formulas

__all__ = [
    "CollapseWarning",
    "ConvergenceWarning",
    "Fit",
    "fit",
    "logpdf",
    "logpdf_grad",
    "pdf",
    "responsibilities",
    "sample",
]


@dataclass(frozen=True)
class Fit:
    """A fitted mixture, heaviest component first. One of `sigma` and `cov` is None.

    `loglik` is summed over the points, and a lower `bic` is better. `responsibilities` is (n, K).
    `n_iter` counts the rounds of EM that followed the choice of a start.
    """

    mean: Array
    weights: Array
    loglik: float
    bic: float
    converged: bool
    n_iter: int
    responsibilities: Array
    sigma: Array | None = None
    cov: Array | None = None


def _stretched(mean: Array, cov: Array) -> tuple[str, ...]:
    """A covariance may be shared by the components, but its own two axes never broadcast."""
    if cov is None:
        return ("sigma",)
    _, mean, cov = as_arrays(mean=mean, cov=cov)
    return ("cov",) if tuple(cov.shape[-2:]) == tuple(mean.shape[-1:]) * 2 else ()


def _evaluate(
    quantity: str, x: Array, mean: Array, sigma: Array, cov: Array, weights: Array, logits: Array
) -> Any:
    _, spread = exactly_one(sigma=sigma, cov=cov)
    mix_name, mix = mixing.one_mix(weights, logits)
    name, values, stretch = (
        f"{quantity}_from_{mix_name}",
        (x, mean, spread, mix),
        _stretched(mean, cov),
    )
    if cov is None:
        plain = getattr(formulas, f"diagonal_{name}")
        if quantity == "logpdf_grad":
            return evaluate(plain, *values, stretch=stretch)
        return evaluate_diagonal(plain, getattr(formulas, f"expanded_{name}"), *values)
    whole = getattr(formulas, f"full_{name}")
    if quantity == "logpdf_grad":
        return evaluate(whole, *values, stretch=stretch)
    return evaluate_full(whole, getattr(formulas, f"factored_{name}"), *values, stretch=stretch)


def logpdf(
    x: Array,
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    weights: Array = None,
    logits: Array = None,
) -> Array:
    """The log-density at the points `x: (..., d)`."""
    return _evaluate("logpdf", x, mean, sigma, cov, weights, logits)


def pdf(
    x: Array,
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    weights: Array = None,
    logits: Array = None,
) -> Array:
    """The density. It soon underflows in the tails, so prefer `logpdf` there."""
    return from_log(_evaluate("logpdf", x, mean, sigma, cov, weights, logits))


def logpdf_grad(
    x: Array,
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    weights: Array = None,
    logits: Array = None,
) -> Any:
    """The log-density as `.value`, and the gradient of its sum in a field named for each argument.

    Weights are divided by their sum, so scaling them all has no effect and their gradient is
    perpendicular to them.

    >>> logpdf_grad([0], [[0], [50]], sigma=1, logits=[0, 0]).logits
    array([ 0.5, -0.5])
    """
    return _evaluate("logpdf_grad", x, mean, sigma, cov, weights, logits)


def responsibilities(
    x: Array,
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    weights: Array = None,
    logits: Array = None,
) -> Array:
    """The probability that each component produced each point, with shape (..., K).

    It is NaN for a point so far from every component that even its log-density overflows.

    >>> responsibilities([1], [[0], [2]], sigma=1, weights=[0.25, 0.75])
    array([0.25, 0.75])
    """
    return _evaluate("responsibilities", x, mean, sigma, cov, weights, logits)


def sample(
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    weights: Array = None,
    logits: Array = None,
    size: int | tuple[int, ...] = (),
    rng: Any = None,
) -> Array:
    """Draw points in random order, as a NumPy array of shape `size + batch shape + (d,)`.

    `rng` is a seed or a NumPy `Generator`.

    >>> sample([[0, 0], [5, 5], [9, 0]], sigma=0.1, weights=[0.2, 0.3, 0.5], size=4, rng=0).shape
    (4, 2)
    """
    given = dict([exactly_one(sigma=sigma, cov=cov), mixing.one_mix(weights, logits)])
    mean, spread, mix = as_numpy(mean=mean, **given)
    kind, mix_name = "diagonal" if cov is None else "full", list(given)[1]
    density = getattr(formulas, f"{kind}_logpdf_from_{mix_name}")
    call = Call(
        density,
        (np.zeros(mean.shape[-1:] or 1, mean.dtype), mean, spread, mix),
        _stretched(mean, cov),
    )
    call.check()
    _, mean, spread, mix = call.arguments
    batch, (count, d) = call.layout.batch, mean.shape[-2:]
    if cov is not None:
        spread = evaluate(single.full_factors, spread).root
    out = np.empty((*as_size(size), *batch, d), mean.dtype)
    flat = out.reshape(-1, d)
    pick = mixing.Picker(batch, mixing.proportions(mix_name, mix))
    means, spreads = pick.table(mean, 1), pick.table(spread, 1 if cov is None else 2)
    by_component = cov is not None and spread.ndim == 3 and d > 4

    def fill(stream: np.random.Generator, rows: slice) -> None:
        members, chosen = pick(stream, rows)
        noise = draws.standard_normal(stream, flat[rows].shape, mean.dtype)
        centres = means(members, chosen)
        if by_component:  # One matrix product each, and no copy of a matrix for every point.
            for k in range(count):
                own = chosen == k
                flat[rows][own] = single.factored_draw(noise[own], centres[own], spread[k])
        else:
            draw = single.diagonal_draw if cov is None else single.factored_draw
            flat[rows] = draw(noise, centres, spreads(members, chosen))

    width = d if cov is None or by_component else d * d
    draws.in_blocks(np.random.default_rng(rng), math.prod(out.shape[:-1]), width, fill)
    return out


def fit(
    x: Array,
    n_components: int,
    *,
    covariance: Literal["diag", "full"] = "diag",
    sample_weight: Array = None,
    n_init: int = em.N_INIT,
    rng: Any = None,
    max_iter: int = em.MAX_ITER,
    tol: float = em.TOL,
    progress: bool = True,
) -> Fit:
    """Fit a mixture to the points `x: (n, d)` by EM.

    Each of `n_init` starts from k-means, and half as many random ones, gets a short climb, on a
    weighted sample of the points if they are many. The best continues on all of them until a round
    gains less than `tol` nats a point. If that takes more than `max_iter` rounds you get a
    `ConvergenceWarning`. A fit that lasts more than a few seconds reports to stderr, unless
    `progress` is false. A `sample_weight` of 2 counts as two copies of its point, and `rng` is a
    seed or a NumPy `Generator`.

    Nothing is added to the variances. A start is abandoned if a component collapses, which means
    that its covariance becomes singular or one of its deviations falls below 1e-12 of the data's.
    If that happens in every start, the collapsed components are held at a floor of 1e-6 times the
    data's variance, with a `CollapseWarning`.

    >>> x = sample([[0], [10]], sigma=1, weights=[0.7, 0.3], size=5000, rng=0)
    >>> print(fit(x, 2, rng=0).weights.round(1))
    [0.7 0.3]
    """
    x, w, dtype = fitting.data(x, sample_weight)
    family = family_for(covariance, *fitting.counted(x, w), dtype)
    options = {"n_init": n_init, "max_iter": max_iter, "tol": tol, "progress": progress}
    best = em.run(family, x, w, n_components, rng=rng, **options)  # type: ignore[arg-type]
    mean, spread = best.components
    shares = responsibilities(x, mean, weights=best.weights, **{family.spread: spread})
    mean, spread, weights, shares = (
        fitting.frozen(array, dtype) for array in (mean, spread, best.weights, shares)
    )
    fields = {family.spread: spread}
    return Fit(mean, weights, best.loglik, best.bic, best.converged, best.n_iter, shares, **fields)
