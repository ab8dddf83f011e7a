"""Samplers. Their results are compared through the mean and the mean square of each axis."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import torch
from scipy import stats

from derivable import gaussian, gaussian_mixture, vmf, vmf_mixture

from . import peers
from .harness import Race, workload
from .inputs import Inputs
from .peers import JAX, SCIPY, SKLEARN, TORCH, Jax, Torch

KEY = jax.random.key(0)


def _race(ours, others):
    def moments(sample):
        sample = np.asarray(sample, np.float64)
        return sample.mean(0), (sample**2).mean(0)

    return Race(ours, others, moments, tolerance=0.03)


def _distribution_samplers(distribution, size, *parameters):
    return {
        TORCH: peers.in_torch(lambda *given: distribution(Torch, *given).sample(size), *parameters),
        JAX: peers.in_jax(
            lambda key, *given: distribution(Jax, *given).sample(key, size), KEY, *parameters
        ),
    }


@workload("gaussian-diag-sample", "Diagonal Gaussian, per-row, 1e6 × 3", "sampling")
def diagonal_gaussian(rng, dtype):
    make = Inputs(rng, dtype)
    mean, sigma = make.real(10**6, 3), make.positive(10**6, 3)
    return _race(
        lambda: gaussian.sample(mean, sigma=sigma, rng=rng),
        {
            SCIPY: lambda: stats.norm.rvs(mean, sigma, random_state=rng),
            **_distribution_samplers(peers.normal, (), mean, sigma),
        },
    )


@workload("gaussian-full-sample", "Full Gaussian, shared, 1e5 × 32", "sampling")
def full_gaussian(rng, dtype):
    make, n = Inputs(rng, dtype), 10**5
    mean, cov = make.real(32), make.cov(32)
    return _race(
        lambda: gaussian.sample(mean, cov=cov, size=n, rng=rng),
        {
            SCIPY: lambda: stats.multivariate_normal.rvs(mean, cov, n, random_state=rng),
            **_distribution_samplers(peers.full_normal, (n,), mean, cov),
        },
    )


@workload("mixture-sample", "Gaussian mixture, shared, 5e5 × 3, K = 8", "sampling")
def mixture(rng, dtype):
    make, n = Inputs(rng, dtype), 500_000
    mean, sigma, weights = make.real(8, 3), make.positive(8, 3), make.weights(8)
    model = peers.fitted_mixture(mean, sigma, weights / weights.sum(dtype=np.float64))
    return _race(
        lambda: gaussian_mixture.sample(mean, sigma=sigma, weights=weights, size=n, rng=rng),
        {
            SKLEARN: lambda: model.sample(n)[0],
            **_distribution_samplers(peers.normal_mixture, (n,), mean, sigma, np.log(weights)),
        },
    )


def _textbook_vmf(xp, uniform, mu, kappa):
    """For d = 3: invert the distribution of the height, and reflect the pole onto μ."""
    height = 1 + xp.log(1 - uniform[0] * -xp.expm1(-2 * kappa)) / kappa
    radius, angle = xp.sqrt(abs(1 - height**2)), 2 * math.pi * uniform[1]
    point = xp.stack([height, radius * xp.cos(angle), radius * xp.sin(angle)], -1)
    mirror = xp.stack([mu[..., 0] - 1, mu[..., 1], mu[..., 2]], -1)
    return point - mirror * (2 * (point * mirror).sum(-1) / (mirror * mirror).sum(-1))[..., None]


def _torch_vmf(n, mu, kappa):
    return _textbook_vmf(torch, torch.rand(2, n, dtype=mu.dtype), mu, kappa)


def _jax_vmf(key, n, mu, kappa):
    return _textbook_vmf(jnp, jax.random.uniform(key, (2, n), mu.dtype), mu, kappa)


def _vmf_samplers(n, mu, kappa):
    return {
        TORCH: peers.in_torch(lambda *given: _torch_vmf(n, *given), mu, kappa),
        JAX: peers.in_jax(lambda key, *given: _jax_vmf(key, n, *given), KEY, mu, kappa),
    }


@workload("vmf-shared-sample", "vMF, shared, 1e6 × 3", "sampling")
def shared_vmf(rng, dtype):
    mu, kappa, n = Inputs(rng, dtype).unit(3), np.array(20, dtype), 10**6
    return _race(
        lambda: vmf.sample(mu, kappa, size=n, rng=rng),
        {
            SCIPY: lambda: stats.vonmises_fisher.rvs(mu, float(kappa), n, random_state=rng),
            **_vmf_samplers(n, mu, kappa),
        },
    )


@workload("vmf-rows-sample", "vMF, per-row, 1e6 × 3", "sampling")
def per_row_vmf(rng, dtype):
    make, n = Inputs(rng, dtype), 10**6
    mu, kappa = make.unit(n, 3), make.kappa(n)
    mu[:, 0] = -np.abs(mu[:, 0])  # Away from the pole, where the textbook reflection is 0/0.
    return _race(lambda: vmf.sample(mu, kappa, rng=rng), _vmf_samplers(n, mu, kappa))


@workload("vmf-wide-sample", "vMF, shared, 5e3 × 768", "sampling")
def wide_vmf(rng, dtype):
    mu, n = Inputs(rng, dtype).unit(768), 5000
    return _race(
        lambda: vmf.sample(mu, 1000.0, size=n, rng=rng),
        {SCIPY: lambda: stats.vonmises_fisher.rvs(mu, 1000.0, n, random_state=rng)},
    )


@workload("vmf-mixture-sample", "vMF mixture, shared, 5e5 × 3, K = 8", "sampling")
def vmf_mixture_sampler(rng, dtype):
    make, n = Inputs(rng, dtype), 500_000
    parameters = mu, kappa, weights = make.unit(8, 3), make.kappa(8), make.weights(8)

    def with_scipy():
        counts = rng.multinomial(n, weights / weights.sum(dtype=np.float64))
        parts = zip(mu, kappa.tolist(), counts, strict=True)
        return np.vstack([stats.vonmises_fisher.rvs(*part, random_state=rng) for part in parts])

    def with_torch(mu, kappa, weights):
        chosen = torch.multinomial(weights, n, replacement=True)
        return _torch_vmf(n, mu[chosen], kappa[chosen])

    def with_jax(key, mu, kappa, weights):
        first, second = jax.random.split(key)
        chosen = jax.random.choice(first, len(weights), (n,), p=weights)
        return _jax_vmf(second, n, mu[chosen], kappa[chosen])

    return _race(
        lambda: vmf_mixture.sample(mu, kappa, weights=weights, size=n, rng=rng),
        {
            SCIPY: with_scipy,
            TORCH: peers.in_torch(with_torch, *parameters),
            JAX: peers.in_jax(with_jax, KEY, *parameters),
        },
    )
