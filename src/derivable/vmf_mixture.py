"""Mixtures of von Mises–Fisher distributions.

Components come before the last axis: `mu` is (..., K, d) and `kappa` is (..., K), or one number
for all. Give the mix as exactly one of `weights=` and `logits=`, of shape (..., K). Weights may be
zero, and logits may be −inf. Weights whose sum is within 0.02 of 1 mean their exact proportions, as
nearly unit vectors mean their exact directions. Densities are relative to surface area.

>>> from derivable import vmf_mixture
>>> poles = [[0, 0, 1], [0, 0, -1]]
>>> print(vmf_mixture.logpdf([0, 0, -1], poles, [800, 800], logits=[0, -800]).round(6))
-795.153265
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._numerics import draws, em, fitting, mixing, vmf_draws, vmf_family, vmf_products
from ._numerics.arguments import as_numpy, as_size
from ._numerics.densities import from_log
from ._numerics.dispatch import can_compile, evaluate
from ._numerics.em import CollapseWarning, ConvergenceWarning
from ._numerics.support import Array
from .generated import mixtures
from .generated import vmf_mixtures as formulas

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
    """A fitted mixture, heaviest component first.

    `loglik` is summed over the points, and a lower `bic` is better. `responsibilities` is (n, K).
    `n_iter` counts the rounds of EM that followed the choice of a start.
    """

    mu: Array
    kappa: Array
    weights: Array
    loglik: float
    bic: float
    converged: bool
    n_iter: int
    responsibilities: Array


def _stretched(kappa: Array) -> tuple[str, ...]:
    """One number serves every component. A column does not: it is more likely a slip."""
    return ("kappa",) if np.isscalar(kappa) or getattr(kappa, "shape", None) == () else ()


def _evaluate(
    quantity: str, x: Array, mu: Array, kappa: Array, weights: Array, logits: Array
) -> Any:
    name, mix = mixing.one_mix(weights, logits)
    function, stretch = getattr(formulas, f"{quantity}_from_{name}"), _stretched(kappa)
    values = x, mu, kappa, mix
    wide = quantity != "logpdf_grad" and vmf_products.suited(function, *values, stretch=stretch)
    if wide and not can_compile():  # A compiled loop measures the chords faster still.
        components = vmf_products.component_logpdfs(*wide[:3])
        with np.errstate(all="ignore"):
            combined = getattr(mixtures, f"combine_from_{name}")(components, wide[3])
        return getattr(combined, quantity)
    return evaluate(function, *values, stretch=stretch)


def logpdf(
    x: Array, mu: Array, kappa: Array, *, weights: Array = None, logits: Array = None
) -> Array:
    """The log-density of the directions `x: (..., d)`."""
    return _evaluate("logpdf", x, mu, kappa, weights, logits)


def pdf(x: Array, mu: Array, kappa: Array, *, weights: Array = None, logits: Array = None) -> Array:
    """The density. In high dimensions it overflows, so prefer `logpdf` there."""
    return from_log(_evaluate("logpdf", x, mu, kappa, weights, logits))


def logpdf_grad(
    x: Array, mu: Array, kappa: Array, *, weights: Array = None, logits: Array = None
) -> Any:
    """The log-density as `.value`, and the gradient of its sum in a field named for each argument.

    The gradients in `x` and `mu` are tangent to the sphere, and that in `weights` is perpendicular
    to them, because scaling any of these has no effect.

    >>> logpdf_grad([1, 0], [[1, 0], [-1, 0]], [50, 50], logits=[0, 0]).logits
    array([ 0.5, -0.5])
    """
    return _evaluate("logpdf_grad", x, mu, kappa, weights, logits)


def responsibilities(
    x: Array, mu: Array, kappa: Array, *, weights: Array = None, logits: Array = None
) -> Array:
    """The probability that each component produced each direction, with shape (..., K).

    >>> responsibilities([0, 1], [[1, 0], [-1, 0]], [5, 5], weights=[0.25, 0.75])
    array([0.25, 0.75])
    """
    return _evaluate("responsibilities", x, mu, kappa, weights, logits)


def sample(
    mu: Array,
    kappa: Array,
    *,
    weights: Array = None,
    logits: Array = None,
    size: int | tuple[int, ...] = (),
    rng: Any = None,
) -> Array:
    """Draw unit vectors in random order, as a NumPy array of shape `size + batch shape + (d,)`.

    `rng` is a seed or a NumPy `Generator`.

    >>> sample([[1, 0, 0], [0, 1, 0]], [10, 1e6], weights=[0.2, 0.8], size=4, rng=0).shape
    (4, 3)
    """
    name, mix = mixing.one_mix(weights, logits)
    mu, kappa, mix = as_numpy(mu=mu, kappa=kappa, **{name: mix})
    if _stretched(kappa):
        kappa = np.broadcast_to(kappa, mu.shape[-2:-1])
    batch = vmf_draws.checked_batch(getattr(formulas, f"logpdf_from_{name}"), mu, kappa, mix)
    d = mu.shape[-1]
    out = np.empty((*as_size(size), *batch, d), mu.dtype)
    flat = out.reshape(-1, d)
    pick = mixing.Picker(batch, mixing.proportions(name, mix))
    mus, kappas = pick.table(mu, 1), pick.table(kappa, 0)

    def fill(stream: np.random.Generator, rows: slice) -> None:
        members, chosen = pick(stream, rows)
        flat[rows] = vmf_draws.draw(
            mus(members, chosen), kappas(members, chosen), chosen.shape, stream
        )

    draws.in_blocks(np.random.default_rng(rng), math.prod(out.shape[:-1]), d, fill)
    return out


def fit(
    x: Array,
    n_components: int,
    *,
    sample_weight: Array = None,
    n_init: int = em.N_INIT,
    rng: Any = None,
    max_iter: int = em.MAX_ITER,
    tol: float = em.TOL,
    progress: bool = True,
) -> Fit:
    """Fit a mixture to the directions `x: (n, d)` by EM.

    The options are those of `gaussian_mixture.fit`, which runs the same loop.

    There is no cap on `kappa`. A start is abandoned if a component collapses, which means that its
    points agree to within rounding. If that happens in every start, the collapsed components are
    held at a floor of 1e-6 times the data's circular variance, with a `CollapseWarning`.

    >>> x = sample([[1, 0, 0], [0, 1, 0]], [30, 1e9], weights=[0.7, 0.3], size=5000, rng=0)
    >>> print(fit(x, 2, rng=0).weights.round(1))
    [0.7 0.3]
    """
    x, w, dtype = vmf_family.data(x, sample_weight)
    family = vmf_family.VonMisesFisher(*fitting.counted(x, w), dtype)
    best = em.run(
        family,
        x,
        w,
        n_components,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        rng=rng,
        progress=progress,
    )
    mu, kappa = best.components
    shares = responsibilities(x, mu, kappa, weights=best.weights)
    mu, kappa, weights, shares = (
        fitting.frozen(a, dtype) for a in (mu, kappa, best.weights, shares)
    )
    return Fit(mu, kappa, weights, best.loglik, best.bic, best.converged, best.n_iter, shares)
