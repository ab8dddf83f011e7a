"""Maximum likelihood for Gaussian components, alone or inside EM."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..generated import em as rounds
from ..generated import gaussian as formulas
from . import expansion
from .dispatch import can_compile, evaluate
from .em import FLOOR, Components
from .support import Array

EPS = float(np.finfo(np.float64).eps)
#: A component this much narrower than the data, on some axis, has collapsed.
COLLAPSED = 1e-12
#: A compiled loop sums the outer products faster than BLAS, on few axes and many numbers.
ONE_PASS_DIMENSIONS, ONE_PASS_NUMBERS = 8, 2**13


class Gaussians(ABC):
    """An `em.Family`. Making one fits a single Gaussian to all the data, or says why it cannot."""

    #: The argument that holds the spread.
    spread: str
    n_parameters: int

    def __init__(self, x: Array, w: Array, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        varies = (x[:64] != x[0]).any(0)
        varies = varies if varies.all() else (x != x[0]).any(0)
        if not varies.any():
            raise ValueError(
                "the points of x are all identical, so they determine no spread: "
                "a fit needs at least two different points"
            )
        if not varies.all():
            raise ValueError(
                f"column {np.argmin(varies)} of x is identical in every point, so it determines "
                "no spread: drop that column"
            )
        with np.errstate(all="ignore"):
            self.overall = self.estimate(x, w)
            self.scale = self.deviations(self.overall[1])
            stored = self.deviations(self.overall[1].astype(dtype))
        if not np.all(np.abs(stored - self.scale) < 1e-4 * self.scale):
            raise ValueError(f"the {self.spread} of x is beyond the range of {dtype}: rescale x")

    @abstractmethod
    def estimate(self, x: Array, w: Array) -> tuple[Array, Array]:
        """The best mean and spread for weighted points."""

    @abstractmethod
    def deviations(self, spread: Array) -> Array:
        """The standard deviation of each axis."""

    def views(self, x: Array) -> list[Array]:
        """Two scalings that do not depend on the unit of any axis.

        Dividing by the deviation hides clusters that lie apart along one axis only. Dividing by
        the typical gap between quantiles, which measures a cluster's own width, shows them.
        """
        standard = (x - self.overall[0]) / self.scale
        quantiles = np.quantile(standard[:: 1 + len(x) // 4096], np.linspace(0, 1, 33), axis=0)
        gap = np.median(np.diff(quantiles, axis=0), axis=0)
        return [standard / np.where(gap > COLLAPSED, gap, 1 / 16), standard]

    def collapsed(self, components: Components) -> Array:
        return ~np.all(self.deviations(components[1]) > COLLAPSED * self.scale, axis=-1)

    def projected(self, components: Components) -> Components:
        """Nothing to repair: a negative variance counts as collapsed, and is refused for that."""
        return components


class Diagonal(Gaussians):
    """Components (mean, sigma) with independent axes."""

    spread = "sigma"

    def __init__(self, x: Array, w: Array, dtype: np.dtype[Any]) -> None:
        super().__init__(x, w, dtype)
        self.n_parameters = 2 * x.shape[1]

    def deviations(self, spread: Array) -> Array:
        return spread

    def estimate(self, x: Array, w: Array) -> tuple[Array, Array]:
        mean = x[np.argmax(w)]
        # Any unit will do in which the squares neither overflow nor underflow.
        reach = np.array([np.abs(column).max() for column in x.T])
        unit = np.where(reach > 0, reach, 1)
        for _ in range(2):
            sums = evaluate(formulas.diagonal_moments, x, mean, unit, w, summed=True)
            mean, sigma = formulas.diagonal_update(mean, unit, w.sum(), *sums)
        return mean, sigma

    def step(
        self, x: Array, w: Array, components: Components, weights: Array
    ) -> tuple[float, Array, Components]:
        centre = expansion.safe_centre(x, *components)
        if centre is None:
            trial = components
            loglik, *sums = evaluate(rounds.diagonal_em_terms, x, *trial, weights, w, summed=True)
        else:
            trial = centre, np.ones_like(centre)
            loglik, *sums = expansion.em_sums(x, w, centre, components, weights)
        return float(loglik), sums[0], tuple(formulas.diagonal_update(*trial, *sums))

    def floored(self, components: Components) -> Components:
        return components[0], np.fmax(components[1], FLOOR**0.5 * self.scale)


class Full(Gaussians):
    """Components (mean, cov)."""

    spread = "cov"

    def __init__(self, x: Array, w: Array, dtype: np.dtype[Any]) -> None:
        super().__init__(x, w, dtype)
        n, d = x.shape
        self.n_parameters = d + d * (d + 1) // 2
        if self._flat(self.overall[1]):
            cause = f"x has only {n} points" if n <= d else "the points of x lie in a flat subspace"
            raise ValueError(
                f"{cause}, so they determine no full covariance in {d} dimensions (it would be "
                "singular): add points, drop a dependent column, or use covariance='diag'"
            )

    def deviations(self, spread: Array) -> Array:
        return np.sqrt(np.linalg.diagonal(spread))

    def estimate(self, x: Array, w: Array) -> tuple[Array, Array]:
        mean = x[np.argmax(w)]
        for _ in range(2):
            mean, cov = _updated(mean, *formulas.full_sums(x, w, mean))
        return mean, cov

    def step(
        self, x: Array, w: Array, components: Components, weights: Array
    ) -> tuple[float, Array, Components]:
        mean, cov = components
        _, whitening, log_det = formulas.full_factors(cov)
        arguments = x, mean, whitening, log_det, weights, w
        if x.shape[1] <= ONE_PASS_DIMENSIONS and x.size >= ONE_PASS_NUMBERS and can_compile():
            loglik, *sums = evaluate(rounds.full_em_terms, *arguments, summed=True)
        else:
            loglik, shares = evaluate(rounds.full_e_step, *arguments)
            pairs = zip(np.ascontiguousarray(shares.T), mean, strict=True)
            each = (formulas.full_sums(x, *pair) for pair in pairs)
            sums = list(map(np.array, zip(*each, strict=True)))
        return float(loglik.sum()), sums[0], _updated(mean, *sums)

    def collapsed(self, components: Components) -> Array:
        return super().collapsed(components) | self._flat(components[1])

    def floored(self, components: Components) -> Components:
        """Raise the eigenvalues of each covariance, in units of the data's deviations."""
        units = np.outer(self.scale, self.scale)
        values, vectors = np.linalg.eigh(components[1] / units)
        # The second bound keeps the matrix definite after rounding to the result's type.
        floor = np.maximum(FLOOR, 4 * self._rounding() * values[:, -1:])
        cov = (vectors * np.maximum(values, floor)[:, None]) @ vectors.mT
        return components[0], (cov + cov.mT) / 2 * units

    def _rounding(self) -> float:
        return len(self.scale) * (2 * float(np.finfo(self.dtype).eps) + 64 * EPS)

    def _flat(self, cov: Array) -> Array:
        """Whether a matrix is singular, to the precision in which it will be returned."""
        scale = self.deviations(cov)
        correlation = np.nan_to_num(
            cov / scale[..., None] / scale[..., None, :], posinf=0, neginf=0
        )
        return np.linalg.eigvalsh(correlation)[..., 0] <= self._rounding()


def _updated(trial: Array, *sums: Array) -> tuple[Array, Array]:
    mean, cov = formulas.full_update(trial, *sums)
    return mean, cov / 2 + cov.mT / 2  # Rounding leaves the product slightly asymmetric.


def family_for(covariance: str, x: Array, w: Array, dtype: np.dtype[Any]) -> Diagonal | Full:
    """The family that `covariance` names, for points with positive weights."""
    if covariance not in ("diag", "full"):
        raise ValueError(f"covariance must be 'diag' or 'full', not {covariance!r}")
    return (Diagonal if covariance == "diag" else Full)(x, w, dtype)
