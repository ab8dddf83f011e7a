"""The other libraries, called in their fastest ordinary way: jitted, with validation off."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as numpyro_distributions
import torch
from sklearn.mixture import GaussianMixture

from .harness import Call

jax.config.update("jax_enable_x64", True)
torch.distributions.Distribution.set_default_validate_args(False)
numpyro_distributions.distribution.enable_validation(False)

SCIPY, SKLEARN, TORCH, JAX = "SciPy", "scikit-learn", "PyTorch", "JAX"


class Torch:
    xp = torch
    distributions = torch.distributions
    logsumexp = staticmethod(torch.logsumexp)
    log_softmax = staticmethod(torch.log_softmax)
    erf = staticmethod(torch.erf)


class Jax:
    xp = jnp
    distributions = numpyro_distributions
    logsumexp = staticmethod(jax.nn.logsumexp)
    log_softmax = staticmethod(jax.nn.log_softmax)
    erf = staticmethod(jax.scipy.special.erf)


def in_torch(function: Callable, *arrays: np.ndarray) -> Call:
    tensors = [torch.tensor(array) for array in arrays]
    return lambda: function(*tensors)


def in_jax(function: Callable, *arrays: np.ndarray) -> Call:
    jitted, on_device = jax.jit(function), [jnp.array(array) for array in arrays]
    return lambda: jax.block_until_ready(jitted(*on_device))


def in_both(formula: Callable, *arrays: np.ndarray) -> dict[str, Call]:
    """Run `formula(library, *arrays)` in PyTorch and in JAX."""
    return {
        TORCH: in_torch(lambda *given: formula(Torch, *given), *arrays),
        JAX: in_jax(lambda *given: formula(Jax, *given), *arrays),
    }


def with_gradients(formula: Callable, x: np.ndarray, *parameters: np.ndarray) -> dict[str, Call]:
    """Like `in_both`, but return the value and its sum's gradient in every argument."""

    def autograd(*tensors):
        leaves = [tensor.detach().requires_grad_() for tensor in tensors]
        value = formula(Torch, *leaves)
        return value.detach(), *torch.autograd.grad(value.sum(), leaves)

    def reverse_mode(*arrays):
        value, pull_back = jax.vjp(lambda *given: formula(Jax, *given), *arrays)
        return value, *pull_back(jnp.ones_like(value))

    return {TORCH: in_torch(autograd, x, *parameters), JAX: in_jax(reverse_mode, x, *parameters)}


def normal(library, mean, sigma):
    return library.distributions.Independent(library.distributions.Normal(mean, sigma), 1)


def full_normal(library, mean, cov):
    return library.distributions.MultivariateNormal(mean, covariance_matrix=cov)


def normal_mixture(library, mean, sigma, logits):
    choice = library.distributions.Categorical(logits=logits)
    return library.distributions.MixtureSameFamily(choice, normal(library, mean, sigma))


def vmf_logpdf(library, x, mu, kappa):
    """The textbook form for d = 3. Neither PyTorch nor NumPyro has this distribution."""
    xp = library.xp
    constant = xp.log(kappa / (2 * math.pi * -xp.expm1(-2 * kappa)))
    return constant + kappa * ((x * mu).sum(-1) - 1)


def vmf_mixture_logpdf(library, x, mu, kappa, logits):
    terms = library.log_softmax(logits, -1) + vmf_logpdf(library, x[..., None, :], mu, kappa)
    return library.logsumexp(terms, -1)


def fitted_mixture(mean: np.ndarray, spread: np.ndarray, weights: np.ndarray) -> GaussianMixture:
    """A scikit-learn model with these parameters. The spread is σ, or covariance matrices."""
    model = GaussianMixture(len(weights), covariance_type="diag" if spread.ndim == 2 else "full")
    model.means_, model.weights_ = mean, weights
    if spread.ndim == 2:
        model.covariances_, model.precisions_cholesky_ = spread**2, 1 / spread
    else:
        model.covariances_ = spread
        model.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(spread)).mT
    return model
