"""Log-densities and their gradients."""

from functools import partial

import numpy as np
import torch
from scipy import special, stats

from derivable import gaussian, gaussian_mixture, vmf, vmf_mixture

from . import peers
from .harness import Race, workload
from .inputs import Inputs
from .peers import SCIPY, SKLEARN, TORCH


@workload("gaussian-diag", "Diagonal Gaussian, per-row, 1e6 × 3", "density")
def diagonal_gaussian(rng, dtype):
    make, shape = Inputs(rng, dtype), (10**6, 3)
    arrays = x, mean, sigma = make.real(*shape), make.real(*shape), make.positive(*shape)
    return Race(
        lambda: gaussian.logpdf(x, mean, sigma=sigma),
        {
            SCIPY: lambda: stats.norm.logpdf(x, mean, sigma).sum(-1),
            **peers.in_both(lambda lib, x, *given: peers.normal(lib, *given).log_prob(x), *arrays),
        },
        streamed=list(arrays),
    )


@workload("gaussian-full", "Full Gaussian, shared, 1e5 × 32", "density")
def full_gaussian(rng, dtype):
    make = Inputs(rng, dtype)
    arrays = x, mean, cov = make.real(10**5, 32), make.real(32), make.cov(32)
    model = peers.fitted_mixture(mean[None], cov[None], np.ones(1, dtype))
    return Race(
        lambda: gaussian.logpdf(x, mean, cov=cov),
        {
            SCIPY: lambda: stats.multivariate_normal.logpdf(x, mean, cov),
            SKLEARN: lambda: model.score_samples(x),
            **peers.in_both(
                lambda lib, x, *given: peers.full_normal(lib, *given).log_prob(x), *arrays
            ),
        },
    )


def _mixture_formula(library, x, *parameters):
    return peers.normal_mixture(library, *parameters).log_prob(x)


def shared_mixture(n, d, components, rng, dtype):
    make = Inputs(rng, dtype)
    x, mean, sigma = make.real(n, d), make.real(components, d), make.positive(components, d)
    weights = make.weights(components)
    model = peers.fitted_mixture(mean, sigma, weights)
    return Race(
        lambda: gaussian_mixture.logpdf(x, mean, sigma=sigma, weights=weights),
        {
            SKLEARN: lambda: model.score_samples(x),
            **peers.in_both(_mixture_formula, x, mean, sigma, np.log(weights)),
        },
    )


workload("mixture-shared", "Gaussian mixture, shared, 5e5 × 3, K = 8", "density")(
    partial(shared_mixture, 500_000, 3, 8)
)
workload("mixture-wide", "Gaussian mixture, shared, 5e4 × 40, K = 64", "density")(
    partial(shared_mixture, 50_000, 40, 64)
)


def _per_row_mixture(rng, dtype):
    make, n = Inputs(rng, dtype), 200_000
    return make.real(n, 3), make.real(n, 5, 3), make.positive(n, 5, 3), make.real(n, 5)


@workload("mixture-rows", "Gaussian mixture, per-row, 2e5 × 3, K = 5", "density")
def per_row_mixture(rng, dtype):
    arrays = x, mean, sigma, logits = _per_row_mixture(rng, dtype)

    def with_scipy():
        terms = stats.norm.logpdf(x[:, None], mean, sigma).sum(-1)
        return special.logsumexp(terms + special.log_softmax(logits, -1), -1)

    return Race(
        lambda: gaussian_mixture.logpdf(x, mean, sigma=sigma, logits=logits),
        {SCIPY: with_scipy, **peers.in_both(_mixture_formula, *arrays)},
        streamed=list(arrays),
    )


@workload("mixture-rows-grad", "Gaussian mixture, per-row, 2e5 × 3, K = 5", "gradient")
def per_row_mixture_gradient(rng, dtype):
    arrays = x, mean, sigma, logits = _per_row_mixture(rng, dtype)

    def ours():
        found = gaussian_mixture.logpdf_grad(x, mean, sigma=sigma, logits=logits)
        return found.value, found.x, found.mean, found.sigma, found.logits

    return Race(ours, peers.with_gradients(_mixture_formula, *arrays), streamed=list(arrays))


def _per_row_vmf_mixture(rng, dtype):
    make, n = Inputs(rng, dtype), 200_000
    return make.unit(n, 3), make.unit(n, 5, 3), make.kappa(n, 5), make.real(n, 5)


@workload("vmf-mixture-rows", "vMF mixture, per-row, 2e5 × 3, K = 5", "density")
def per_row_vmf_mixture(rng, dtype):
    arrays = x, mu, kappa, logits = _per_row_vmf_mixture(rng, dtype)

    def with_scipy():
        terms = _scipy_vmf_constant(kappa, 3) + kappa * (np.einsum("ni,nki->nk", x, mu) - 1)
        return special.logsumexp(terms + special.log_softmax(logits, -1), -1)

    return Race(
        lambda: vmf_mixture.logpdf(x, mu, kappa, logits=logits),
        {SCIPY: with_scipy, **peers.in_both(peers.vmf_mixture_logpdf, *arrays)},
        streamed=list(arrays),
    )


@workload("vmf-mixture-rows-grad", "vMF mixture, per-row, 2e5 × 3, K = 5", "gradient")
def per_row_vmf_mixture_gradient(rng, dtype):
    arrays = x, mu, kappa, logits = _per_row_vmf_mixture(rng, dtype)

    def ours():
        found = vmf_mixture.logpdf_grad(x, mu, kappa, logits=logits)
        return found.value, found.x, found.mu, found.kappa, found.logits

    def along_the_sphere(result):
        """The textbook form also has a slope off the sphere, where it is not a density."""
        value, in_x, in_mu, in_kappa, in_logits = map(np.asarray, result)
        tangents = [g - np.vecdot(g, v)[..., None] * v for g, v in [(in_x, x), (in_mu, mu)]]
        return value, *tangents, in_kappa, in_logits

    others = peers.with_gradients(peers.vmf_mixture_logpdf, *arrays)
    return Race(ours, others, along_the_sphere, streamed=list(arrays))


def _scipy_vmf_constant(kappa, d):
    """The log-density at the mode, as `scipy.stats.vonmises_fisher` computes it for one κ."""
    order, kappa = d / 2 - 1, kappa.astype(np.float64)
    return order * np.log(kappa) - d / 2 * np.log(2 * np.pi) - np.log(special.ive(order, kappa))


@workload("vmf-shared", "vMF, shared, 1e6 × 3", "density")
def shared_vmf(rng, dtype):
    make = Inputs(rng, dtype)
    arrays = x, mu, kappa = make.unit(10**6, 3), make.unit(3), np.array(20, dtype)
    return Race(
        lambda: vmf.logpdf(x, mu, kappa),
        {
            SCIPY: lambda: stats.vonmises_fisher.logpdf(x, mu, float(kappa)),
            **peers.in_both(peers.vmf_logpdf, *arrays),
        },
        streamed=[x],
    )


@workload("vmf-rows", "vMF, per-row, 1e6 × 3", "density")
def per_row_vmf(rng, dtype):
    make = Inputs(rng, dtype)
    arrays = x, mu, kappa = make.unit(10**6, 3), make.unit(10**6, 3), make.kappa(10**6)
    return Race(
        lambda: vmf.logpdf(x, mu, kappa),
        {
            SCIPY: lambda: _scipy_vmf_constant(kappa, 3) + kappa * (np.vecdot(x, mu) - 1),
            **peers.in_both(peers.vmf_logpdf, *arrays),
        },
        streamed=list(arrays),
    )


@workload("vmf-wide", "vMF, per-row κ, 2e4 × 768", "density")
def wide_vmf(rng, dtype):
    make = Inputs(rng, dtype)
    x, mu, kappa = make.unit(20_000, 768), make.unit(768), make.positive(20_000, low=300, high=3000)

    def with_torch(x, mu, kappa):
        """Neither PyTorch nor JAX has a Bessel function of this order, so people call SciPy's."""
        return torch.from_numpy(_scipy_vmf_constant(kappa.numpy(), 768)) + kappa * (x @ mu - 1)

    return Race(
        lambda: vmf.logpdf(x, mu, kappa),
        {
            SCIPY: lambda: _scipy_vmf_constant(kappa, 768) + kappa * (x @ mu - 1),
            TORCH: peers.in_torch(with_torch, x, mu, kappa),
        },
        streamed=[x],
    )
