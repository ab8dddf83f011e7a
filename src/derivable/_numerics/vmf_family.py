"""Maximum likelihood for von Mises–Fisher components, alone or inside EM."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import sphere
from ..generated import vmf_floating_point as formulas
from ..generated.vmf_mixtures import em_statistics
from . import domains, em, fitting
from .dispatch import evaluate

Array = NDArray[Any]

#: Each round gains a digit or more, so this many reach the rounding error from any start.
MAX_ROUNDS = 16
#: Coordinates that agree to this many units of rounding count as the same.
ROUNDING_UNITS = 4


def data(x: Any, sample_weight: Any) -> tuple[Array, Array, np.dtype[Any]]:
    """As `fitting.data`, for points that must be directions."""
    points, weights, dtype = fitting.data(x, sample_weight)
    domains.check("x", "nearly unit", points.astype(dtype, copy=False))
    return points, weights, dtype


def summarise(x: Array, w: Array) -> formulas.SummariseResult:
    """The weighted points' mean direction, R and 1 − R."""
    mu = x[np.argmax(w)]
    # The first pass finds the cluster, so that the second measures it by short chords.
    for _ in range(2):
        sums = evaluate(formulas.offsets, x, mu, w, summed=True)
        summary = formulas.summarise(mu, sums.chord / w.sum(), sums.drop / w.sum())
        mu = summary.direction
    return summary


def concentration(resultant: Any, variance: Any, d: int) -> Array:
    """Solve A(κ) = R, given R and 1 − R. With no variance the result is infinite."""
    with np.errstate(all="ignore"):
        guess = np.where(variance > 0, formulas.kappa_guess(resultant, variance, d), np.inf)
        kappa, solvable = guess.copy(), (guess > 0) & (guess < np.inf)
        guess = root = guess[solvable]
        for _ in range(MAX_ROUNDS):
            before, root = root, guess * formulas.kappa_guess_miss(root, d)
            if np.all(np.abs(root - before) <= 1e-14 * root):
                break
    kappa[solvable] = root
    return kappa


def estimate(x: Array, w: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Fit one distribution to points that were given in `dtype`, or say that there is none."""
    mu, resultant, variance = summarise(x, w)
    kappa, limits = concentration(resultant, variance, x.shape[1]), np.finfo(dtype)
    rounding = ROUNDING_UNITS * float(limits.eps)
    if kappa > float(limits.max) or (
        variance < rounding**2 and np.allclose(sphere.normalize(x), mu, rounding, atol=0)
    ):
        raise ValueError(
            "the directions of x are all identical, to rounding, so the likelihood grows without "
            "limit in kappa: a fit needs at least two different directions"
        )
    return mu, kappa


class VonMisesFisher:
    """The `em.Family` of components (mu, kappa), for points that were given in `dtype`."""

    def __init__(self, x: Array, w: Array, dtype: np.dtype[Any]) -> None:
        self.n_parameters = self.d = x.shape[1]
        _, kappa = estimate(x, w, dtype)
        floor = em.FLOOR * evaluate(formulas.circular_variance, kappa, self.d)
        rounding = (ROUNDING_UNITS * float(np.finfo(dtype).eps)) ** 2
        self.floor_kappa, self.collapsed_kappa = (
            concentration(1 - variance, variance, self.d)
            for variance in (floor, min(floor, rounding))
        )

    def views(self, x: Array) -> list[Array]:
        return [sphere.normalize(x)]

    def estimate(self, x: Array, w: Array) -> tuple[Any, ...]:
        mu, resultant, variance = summarise(x, w)
        return mu, concentration(resultant, variance, self.d)

    def step(
        self, x: Array, w: Array, components: em.Components, weights: Array
    ) -> tuple[float, Array, em.Components]:
        sums = evaluate(em_statistics, x, *components, weights, w, summed=True)
        means = sums.chord / sums.mass[:, None], sums.drop / sums.mass
        mu, resultant, variance = formulas.summarise(components[0], *means)
        return float(sums.loglik), sums.mass, (mu, concentration(resultant, variance, self.d))

    def collapsed(self, components: em.Components) -> Array:
        return ~(components[1] <= self.collapsed_kappa)

    def floored(self, components: em.Components) -> em.Components:
        return components[0], np.fmin(components[1], self.floor_kappa)

    def projected(self, components: em.Components) -> em.Components | None:
        mu, kappa = components
        return (sphere.normalize(mu), kappa) if np.all(kappa >= 0) else None
