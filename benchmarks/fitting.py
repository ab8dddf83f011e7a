"""One iteration of EM from given parameters: the E step, the M step and the log-likelihood.

Ours always works in float64. The peers work in the type of the data.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import special

from derivable._numerics.gaussian_family import family_for
from derivable._numerics.vmf_family import VonMisesFisher

from . import peers
from .harness import Race, workload
from .inputs import Inputs
from .peers import SCIPY, SKLEARN


def _one_step(family, x, components, weights):
    """Return the mean log-likelihood, the new weights and the new components."""
    x, weights, *components = (array.astype(np.float64) for array in (x, weights, *components))
    ones = np.ones(len(x))
    family = family(x, ones, x.dtype)

    def step():
        loglik, counts, fitted = family.step(x, ones, tuple(components), weights)
        return loglik / len(x), counts / len(x), *fitted

    return step


def _shares(library, terms):
    loglik = library.logsumexp(terms, -1)
    shares = library.xp.exp(terms - loglik[:, None])
    return loglik.mean(), shares, shares.sum(0)


def _diagonal_step(library, x, mean, sigma, weights):
    """The matrix-product form, as scikit-learn has it."""
    xp, precision = library.xp, sigma**-2
    constant = (mean**2 * precision + xp.log(2 * np.pi * sigma**2)).sum(-1)
    terms = xp.log(weights) - (x**2 @ precision.T + constant) / 2 + x @ (mean * precision).T
    loglik, shares, counts = _shares(library, terms)
    mean = shares.T @ x / counts[:, None]
    return loglik, counts / len(x), mean, xp.sqrt(shares.T @ x**2 / counts[:, None] - mean**2)


def _full_step(library, x, mean, cov, weights):
    terms = library.xp.log(weights) + peers.full_normal(library, mean, cov).log_prob(x[:, None])
    loglik, shares, counts = _shares(library, terms)
    mean = shares.T @ x / counts[:, None]
    offsets = x - mean[:, None]
    cov = (offsets * shares.T[..., None]).mT @ offsets / counts[:, None, None]
    return loglik, counts / len(x), mean, cov


def gaussian_step(covariance, n, d, count, rng, dtype):
    make, diagonal = Inputs(rng, dtype), covariance == "diag"
    x, mean, weights = make.real(n, d), make.real(count, d) / d**0.5, make.weights(count)
    spread = make.positive(count, d, low=0.9, high=1.1)
    spread = spread if diagonal else (make.cov(count, d) + 3 * np.eye(d, dtype=dtype)) / 4

    def with_sklearn():
        model = peers.fitted_mixture(mean, spread, weights).set_params(reg_covar=0)
        loglik, log_shares = model._e_step(x)
        model._m_step(x, log_shares)
        return loglik, model.weights_, model.means_, model.covariances_ ** (0.5 if diagonal else 1)

    formula = _diagonal_step if diagonal else _full_step
    return Race(
        _one_step(partial(family_for, covariance), x, (mean, spread), weights),
        {SKLEARN: with_sklearn, **peers.in_both(formula, x, mean, spread, weights)},
    )


for _name, _title, _sizes in [
    ("em-diag", "Diagonal Gaussians, 5e5 × 3, K = 8", ("diag", 500_000, 3, 8)),
    ("em-diag-wide", "Diagonal Gaussians, 5e4 × 40, K = 64", ("diag", 50_000, 40, 64)),
    ("em-full", "Full Gaussians, 2e5 × 3, K = 8", ("full", 200_000, 3, 8)),
]:
    workload(_name, _title, "EM")(partial(gaussian_step, *_sizes))


def _vmf_step(library, x, mu, kappa, weights):
    """For d = 3, with Banerjee's approximation to κ and four steps of Newton's method."""
    xp = library.xp
    constant = xp.log(weights * kappa / (2 * np.pi * -xp.expm1(-2 * kappa))) - kappa
    loglik, shares, counts = _shares(library, constant + x @ (mu * kappa[:, None]).T)
    centre = shares.T @ x / counts[:, None]
    length = xp.sqrt((centre**2).sum(-1))
    kappa = length * (3 - length**2) / (1 - length**2)
    for _ in range(4):
        resultant = 1 / xp.tanh(kappa) - 1 / kappa
        kappa = kappa - (resultant - length) / (1 - resultant**2 - 2 * resultant / kappa)
    return loglik, counts / len(x), centre / length[:, None], kappa


@workload("em-vmf", "vMFs, 5e5 × 3, K = 8", "EM")
def vmf_step(rng, dtype):
    make = Inputs(rng, dtype)
    x, mu, weights = make.unit(500_000, 3), make.unit(8, 3), make.weights(8)
    arrays = x, mu, make.positive(8, low=2, high=10), weights
    scipy = SimpleNamespace(xp=np, logsumexp=special.logsumexp)
    return Race(
        _one_step(VonMisesFisher, x, arrays[1:3], weights),
        {SCIPY: lambda: _vmf_step(scipy, *arrays), **peers.in_both(_vmf_step, *arrays)},
        # The peers' float32 sums over half a million points are off in the third digit.
        tolerance=1e-2 if dtype == "float32" else None,
    )
