"""Calls on one point, where the cost is all overhead."""

import numpy as np
from scipy import special, stats

from derivable import gaussian, gaussian_mixture, vmf

from . import peers
from .harness import Race, workload
from .inputs import Inputs
from .peers import SCIPY, SKLEARN

DTYPES = ("float64",)


@workload("point-gaussian-diag", "Diagonal Gaussian, d = 3", "one point", DTYPES)
def diagonal_gaussian(rng, dtype):
    make = Inputs(rng, dtype)
    x, mean, sigma = make.real(3), make.real(3), make.positive(3)
    return Race(
        lambda: gaussian.logpdf(x, mean, sigma=sigma),
        {SCIPY: lambda: stats.norm.logpdf(x, mean, sigma).sum()},
    )


@workload("point-gaussian-full", "Full Gaussian, d = 3", "one point", DTYPES)
def full_gaussian(rng, dtype):
    make = Inputs(rng, dtype)
    x, mean, cov = make.real(3), make.real(3), make.cov(3)
    return Race(
        lambda: gaussian.logpdf(x, mean, cov=cov),
        {SCIPY: lambda: stats.multivariate_normal.logpdf(x, mean, cov)},
    )


@workload("point-mixture", "Gaussian mixture, d = 3, K = 5", "one point", DTYPES)
def mixture(rng, dtype):
    make = Inputs(rng, dtype)
    x, mean, sigma, weights = make.real(3), make.real(5, 3), make.positive(5, 3), make.weights(5)
    model = peers.fitted_mixture(mean, sigma, weights)
    return Race(
        lambda: gaussian_mixture.logpdf(x, mean, sigma=sigma, weights=weights),
        {
            SCIPY: lambda: special.logsumexp(
                stats.norm.logpdf(x, mean, sigma).sum(-1) + np.log(weights)
            ),
            SKLEARN: lambda: model.score_samples(x[None])[0],
        },
    )


@workload("point-vmf", "vMF, d = 3", "one point", DTYPES)
def one_vmf(rng, dtype):
    make = Inputs(rng, dtype)
    x, mu = make.unit(3), make.unit(3)
    return Race(
        lambda: vmf.logpdf(x, mu, 20.0),
        {SCIPY: lambda: stats.vonmises_fisher.logpdf(x, mu, 20.0)},
    )
