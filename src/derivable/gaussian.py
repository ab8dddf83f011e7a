"""The Gaussian distribution in any number of dimensions.

Points lie on the last axis and leading axes broadcast, so the parameters may be shared or given for
each row. Give the spread as exactly one of `sigma=`, standard deviations that broadcast against
`mean` (a number is isotropic), and `cov=`, covariance matrices of shape (..., d, d).

>>> from derivable import gaussian
>>> print(gaussian.logpdf([1, 0, 0], [0, 0, 0], sigma=[0.5, 1, 2]).round(6))
-4.756816
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ._numerics import draws, fitting
from ._numerics.arguments import as_arrays, as_size, exactly_one
from ._numerics.call import Call
from ._numerics.covariance import evaluate_full, evaluate_gradient
from ._numerics.densities import from_log
from ._numerics.dispatch import evaluate
from ._numerics.gaussian_family import family_for
from ._numerics.support import Array
from .generated import gaussian as formulas
from .generated import projected_gaussian

__all__ = [
    "Fit",
    "direction_logpdf",
    "entropy",
    "fit",
    "independence_cost",
    "kl",
    "log_det_cov",
    "logpdf",
    "logpdf_grad",
    "mahalanobis_squared",
    "pdf",
    "sample",
]

_diagonal: Callable[..., Any] = partial(evaluate, stretch=("sigma", "sigma_p", "sigma_q"))


@dataclass(frozen=True)
class Fit:
    """A fitted Gaussian, its summed log-likelihood, and its BIC (lower is better).

    One of `sigma` and `cov` is None, so `logpdf(x, f.mean, sigma=f.sigma, cov=f.cov)` always works.
    """

    mean: Array
    loglik: float
    bic: float
    sigma: Array | None = None
    cov: Array | None = None


def _is_diagonal(sigma: Array | None, cov: Array | None) -> bool:
    if (sigma is None) == (cov is None):  # Only to raise: the call would show on a single point.
        exactly_one(sigma=sigma, cov=cov)
    return cov is None


def logpdf(x: Array, mean: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """The log-density at the points `x: (..., d)`."""
    if _is_diagonal(sigma, cov):
        return _diagonal(formulas.diagonal_logpdf, x, mean, sigma)
    return evaluate_full(formulas.full_logpdf, formulas.factored_logpdf, x, mean, cov)


def pdf(x: Array, mean: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """The density. It soon underflows in the tails, so prefer `logpdf` there."""
    return from_log(logpdf(x, mean, sigma=sigma, cov=cov))


def logpdf_grad(x: Array, mean: Array, *, sigma: Array = None, cov: Array = None) -> Any:
    """The log-density as `.value`, and its sum's gradients as `.x`, `.mean` and `.sigma` or `.cov`.

    Each gradient has the shape of its argument. The gradient in `cov` is symmetric.

    >>> slopes = logpdf_grad([[1, 0], [3, 0]], [0, 0], sigma=2)
    >>> print(slopes.mean, slopes.sigma)
    [1. 0.] -0.75
    """
    if _is_diagonal(sigma, cov):
        return _diagonal(formulas.diagonal_logpdf_grad, x, mean, sigma)
    return evaluate_gradient(x, mean, cov)


def mahalanobis_squared(x: Array, mean: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """The squared distance from `mean`, measured in standard deviations."""
    if _is_diagonal(sigma, cov):
        return _diagonal(formulas.diagonal_mahalanobis_squared, x, mean, sigma)
    functions = formulas.full_mahalanobis_squared, formulas.factored_mahalanobis_squared
    return evaluate_full(*functions, x, mean, cov)


def log_det_cov(*, sigma: Array = None, cov: Array = None) -> Array:
    """The logarithm of the covariance's determinant. Here `sigma` must have shape (..., d).

    >>> print(log_det_cov(sigma=[0.5, 1, 2]))
    0.0
    """
    if _is_diagonal(sigma, cov):
        return evaluate(formulas.diagonal_log_det, sigma)
    return evaluate(formulas.full_log_det, cov)


def entropy(*, sigma: Array = None, cov: Array = None) -> Array:
    """The entropy in nats. Here `sigma` must have shape (..., d)."""
    if _is_diagonal(sigma, cov):
        return evaluate(formulas.diagonal_entropy, sigma)
    return evaluate(formulas.full_entropy, cov)


def kl(
    mean_p: Array,
    mean_q: Array,
    *,
    sigma_p: Array = None,
    cov_p: Array = None,
    sigma_q: Array = None,
    cov_q: Array = None,
) -> Array:
    """The Kullback–Leibler divergence KL(p ‖ q), in nats. It is never negative.

    >>> print(f"{kl([0], [0], sigma_p=1 + 2**-40, sigma_q=1):.6g}")
    8.27181e-25
    """
    name_p, spread_p = exactly_one(sigma_p=sigma_p, cov_p=cov_p)
    name_q, spread_q = exactly_one(sigma_q=sigma_q, cov_q=cov_q)
    function = {
        ("sigma_p", "sigma_q"): formulas.diagonal_kl,
        ("sigma_p", "cov_q"): formulas.diagonal_to_full_kl,
        ("cov_p", "sigma_q"): formulas.full_to_diagonal_kl,
        ("cov_p", "cov_q"): formulas.full_kl,
    }[name_p, name_q]
    return _diagonal(function, mean_p, mean_q, spread_p, spread_q)


def independence_cost(cov: Array) -> Array:
    """The nats that each point loses, on average, when the correlations in `cov` are ignored.

    >>> print(independence_cost([[1, 0.6], [0.6, 1]]).round(4))
    0.2231
    """
    return evaluate(formulas.independence_cost, cov)


def direction_logpdf(x: Array, mean: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """The log-density of the direction z/‖z‖ of a Gaussian z in three dimensions, at `x`.

    It is relative to surface area, so it can be compared with `vmf.logpdf`. A vector `x` whose
    length is within 0.01 of 1 means the direction that it points in.

    >>> print(np.exp(-direction_logpdf([0, 0, 1], [0, 0, 0], sigma=5)).round(6))  # 4π
    12.566371
    """
    name, spread = exactly_one(sigma=sigma, cov=cov)
    xp, converted, *_ = as_arrays(x=x, mean=mean, **{name: spread})
    splitter = 2**12 + 1 if converted.dtype == xp.float32 else 2**27 + 1
    if name == "sigma":
        return _diagonal(projected_gaussian.diagonal_direction_logpdf, x, mean, sigma, splitter)
    return evaluate(projected_gaussian.full_direction_logpdf, x, mean, cov, splitter)


def sample(
    mean: Array,
    *,
    sigma: Array = None,
    cov: Array = None,
    size: int | tuple[int, ...] = (),
    rng: Any = None,
) -> Array:
    """Draw points, in an array of shape `size + batch shape + (d,)`.

    `rng` is a seed or a NumPy `Generator`. With PyTorch or JAX parameters the sample is of the same
    kind, and gradients pass through it.

    >>> sample([[0, 0], [5, 5], [9, 0]], sigma=0.1, size=4, rng=0).shape
    (4, 3, 2)
    """
    diagonal = _is_diagonal(sigma, cov)
    function, spread = (formulas.diagonal_draw, sigma) if diagonal else (formulas.full_draw, cov)
    one_row = np.zeros(as_arrays(mean=mean)[1].shape[-1:] or 1).tolist()
    call = Call(function, (one_row, mean, spread), ("sigma",))
    shape = (*as_size(size), *call.layout.batch, *call.layout.outputs[0])
    dtype = np.float32 if call.dtype == call.xp.float32 else np.float64
    noise = draws.standard_normal(np.random.default_rng(rng), shape, dtype)
    if diagonal:
        return _diagonal(function, noise, mean, sigma)
    return evaluate_full(function, formulas.factored_draw, noise, mean, cov)


def fit(
    x: Array, *, covariance: Literal["diag", "full"] = "diag", sample_weight: Array = None
) -> Fit:
    """The maximum-likelihood fit to the points `x: (n, d)`, whose variances divide by n.

    A `sample_weight` of 2 counts as two copies of its point.

    >>> print(fit([[1e8 - 1], [1e8], [1e8 + 1]]).sigma ** 2)
    [0.66666667]
    """
    x, weights, dtype = fitting.data(x, sample_weight)
    family = family_for(covariance, *fitting.counted(x, weights), dtype)
    mean, spread = family.overall
    # The fit matches the points' moments, so their mean log-density is its own: minus its entropy.
    loglik = float(-entropy(**{family.spread: spread}) * weights.sum())
    bic = fitting.bic(loglik, family.n_parameters, weights)
    fields = {family.spread: fitting.frozen(spread, dtype)}
    return Fit(fitting.frozen(mean, dtype), loglik, bic, **fields)
