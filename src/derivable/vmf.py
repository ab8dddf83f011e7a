"""The von Mises–Fisher distribution of directions, for any d ≥ 2 and any κ ≥ 0.

Directions lie on the last axis and leading axes broadcast, so `mu` (..., d) and `kappa` (...) may
be shared or given for each row. A vector whose length is within 0.01 of 1 means the direction that
it points in. Densities are relative to surface area.

>>> from derivable import vmf
>>> print(vmf.logpdf([0, 0, 1], [0, 0, 1], 800).round(6))
4.846735
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._numerics import fitting, vmf_draws, vmf_family, vmf_products
from ._numerics.arguments import as_numpy, as_size
from ._numerics.densities import from_log
from ._numerics.dispatch import evaluate
from ._numerics.support import Array
from .generated import vmf_floating_point as formulas

__all__ = [
    "Fit",
    "circular_variance",
    "entropy",
    "fit",
    "kl",
    "log_normalizer",
    "logpdf",
    "logpdf_grad",
    "mean_resultant",
    "pdf",
    "sample",
]


@dataclass(frozen=True)
class Fit:
    """A fitted distribution, its summed log-likelihood, and its BIC (lower is better)."""

    mu: Array
    kappa: Array
    loglik: float
    bic: float


def logpdf(x: Array, mu: Array, kappa: Array) -> Array:
    """The log-density of the directions `x: (..., d)`."""
    if wide := vmf_products.suited(formulas.logpdf, x, mu, kappa):
        return vmf_products.logpdf(*wide)
    return evaluate(formulas.logpdf, x, mu, kappa)


def pdf(x: Array, mu: Array, kappa: Array) -> Array:
    """The density. In high dimensions it overflows, so prefer `logpdf` there."""
    return from_log(logpdf(x, mu, kappa))


def logpdf_grad(x: Array, mu: Array, kappa: Array) -> formulas.LogpdfGradResult:
    """The log-density as `.value`, and the gradients of its sum as `.x`, `.mu` and `.kappa`.

    A vector's length has no effect, so the gradients in `x` and `mu` are tangent to the sphere.

    >>> logpdf_grad([0, 1, 0], [1, 0, 0], 5).mu.round(12)
    array([0., 5., 0.])
    """
    return evaluate(formulas.logpdf_grad, x, mu, kappa)


def log_normalizer(kappa: Array, d: int) -> Array:
    """log C, where the density in `d` coordinates is C·exp(κ μ·x)."""
    return evaluate(formulas.log_normalizer, kappa, d)


def entropy(kappa: Array, d: int) -> Array:
    """The entropy in nats. At κ = 0 it is the logarithm of the sphere's area."""
    return evaluate(formulas.entropy, kappa, d)


def mean_resultant(kappa: Array, d: int) -> Array:
    """A, the mean cosine of the angle from `mu`. The mean of `x` is A·μ."""
    return evaluate(formulas.mean_resultant, kappa, d)


def circular_variance(kappa: Array, d: int) -> Array:
    """1 − A, to full precision even where A rounds to one.

    >>> print(f"{circular_variance(1e20, 3):.6g}")
    1e-20
    """
    return evaluate(formulas.circular_variance, kappa, d)


def kl(mu_p: Array, kappa_p: Array, mu_q: Array, kappa_q: Array) -> Array:
    """The Kullback–Leibler divergence KL(p ‖ q), in nats."""
    return evaluate(formulas.kl, mu_p, kappa_p, mu_q, kappa_q)


def sample(mu: Array, kappa: Array, *, size: int | tuple[int, ...] = (), rng: Any = None) -> Array:
    """Draw unit vectors, as a NumPy array of shape `size + batch shape + (d,)`.

    `rng` is a seed or a NumPy `Generator`.

    >>> sample([0, 0, 1], [0, 10, 1e16], size=5, rng=0).shape
    (5, 3, 3)
    """
    mu, kappa = as_numpy(mu=mu, kappa=kappa)
    shape = (*as_size(size), *vmf_draws.checked_batch(formulas.logpdf, mu, kappa))
    return vmf_draws.draw(mu, kappa, shape, np.random.default_rng(rng))


def fit(x: Array, *, sample_weight: Array | None = None) -> Fit:
    """The maximum-likelihood fit to the directions `x: (n, d)`.

    A `sample_weight` of 2 counts as two copies of its point. If the points balance exactly, the fit
    is uniform: `kappa` is 0, and `mu`, which then has no effect, is one of the points.

    >>> print(f"{fit([[1, 1e-6, 0], [1, -1e-6, 0]]).kappa:.6g}")
    2e+12
    """
    x, weights, dtype = vmf_family.data(x, sample_weight)
    mu, kappa = vmf_family.estimate(*fitting.counted(x, weights), dtype)
    d = len(mu)
    # The fit matches the points' mean, so their mean log-density is its own: minus its entropy.
    loglik = float(-entropy(kappa, d) * weights.sum())
    mu, kappa = fitting.frozen(mu, dtype), fitting.frozen(kappa, dtype)[()]
    return Fit(mu, kappa, loglik, fitting.bic(loglik, d, weights))
