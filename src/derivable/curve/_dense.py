"""The dense solver, for any kernel: O(n³) time and O(n²) memory.

Matrices have a row for each point and coupled axis, n·p in all.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg

from derivable.curve._inputs import Array, Noise, require_memory
from derivable.curve.kernels import Kernel

_LIVE_MATRICES = 10  # at the peak of a gradient
_ALTERNATIVE = (
    "Use fewer points, or curve.IntegratedWiener with indices from 0 upward, which takes O(n) "
    "time and memory."
)


def _flat(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


class DenseSolver:
    """See `_posterior.Solver`.

    With weight = B Bᵀ, it factorises Bᵀ K B + variance = L Lᵀ. Neither K nor a precision is ever
    inverted, so both may be singular.
    """

    def __init__(self, t: Array, y: Array, kernel: Kernel, noise: Noise) -> None:
        self._t, self._kernel, self._noise = t, kernel, noise
        self._require(len(t))
        seen = self._project(self._project(self._prior).T)
        seen[np.diag_indices_from(seen)] += np.repeat(noise.variance, noise.p)
        sizes = np.diag(seen).copy()
        self._factor, info = linalg.lapack.dpotrf(seen, lower=True, clean=True)
        # A pivot within rounding of zero would give a plausible wrong answer.
        if info or (np.diag(self._factor) ** 2 <= 1e3 * np.finfo(float).eps * sizes).any():
            raise ValueError(
                "The covariance of the points is singular to working precision, because the noise "
                "is too small beside the kernel's variance. Give a larger noise, or use "
                "curve.IntegratedWiener, whose O(n) path accepts zero noise."
            )
        self._whitened = self._whiten(_flat(y))
        self.weights = self._unwhiten(self._whitened).reshape(y.shape)

    def _require(self, places: int) -> None:
        size = places * self._noise.p
        require_memory(
            _LIVE_MATRICES * float(size) ** 2, f"The dense path at {places:,} places", _ALTERNATIVE
        )

    def _on_axes(self, matrix: Array) -> Array:
        return matrix if self._noise.p == 1 else np.kron(matrix, np.eye(self._noise.p))

    def _project(self, matrix: Array, *, back: bool = False) -> Array:
        """Bᵀ matrix, or B matrix."""
        root = self._noise.root if back else self._noise.root.mT
        blocks = matrix.reshape(len(self._t), self._noise.p, matrix.shape[1])
        return (root * blocks if self._noise.p == 1 else root @ blocks).reshape(matrix.shape)

    def _whiten(self, matrix: Array) -> Array:
        return linalg.solve_triangular(self._factor, self._project(matrix), lower=True)

    def _unwhiten(self, matrix: Array) -> Array:
        solved = linalg.solve_triangular(self._factor, matrix, lower=True, trans="T")
        return self._project(solved, back=True)

    @cached_property
    def _prior(self) -> Array:
        return self._on_axes(self._kernel(self._t[:, None], self._t))

    @cached_property
    def _slopes(self) -> Array:
        return self._kernel.slope(self._t[:, None], self._t)

    def _combine(self, covariance: Callable[[Array, Array], Array], s: Array | None) -> Array:
        """Σⱼ covariance(s, tⱼ) zⱼ, a block of places at a time."""
        s = self._t if s is None else s
        blocks = np.array_split(s, 1 + len(s) * len(self._t) // 1_000_000)
        return np.concatenate(
            [np.tensordot(covariance(block[:, None], self._t), self.weights, 1) for block in blocks]
        )

    def mean(self, s: Array | None) -> Array:
        return self._combine(self._kernel, s)

    def tangent(self, s: Array | None) -> Array:
        return self._combine(self._kernel.slope, s)

    def _explained(self, s: Array) -> Array:
        return self._whiten(self._on_axes(self._kernel(self._t[:, None], s)))

    def cov(self, s: Array) -> Array:
        self._require(len(s))
        explained = self._explained(s)
        return self._on_axes(self._kernel(s[:, None], s)) - explained.T @ explained

    def variance(self, s: Array) -> Array:
        blocks = np.array_split(s, 1 + len(s) // 1000)
        explained = np.concatenate([np.sum(self._explained(b) ** 2, axis=0) for b in blocks])
        return self._kernel(s, s)[:, None] - explained.reshape(len(s), self._noise.p)

    def draw(self, s: Array, columns: int, rng: np.random.Generator) -> Array:
        eigenvalues, axes = np.linalg.eigh(self.cov(s))
        root = axes * np.sqrt(np.maximum(eigenvalues, 0.0))  # negative only by rounding
        draws = root @ rng.standard_normal((len(root), columns))
        return draws.reshape(len(s), self._noise.p, columns)

    def _unabsorbed(self, forces: Array) -> Array:
        """(I − A K) forces, where A is the inverse covariance of the points."""
        return forces - self._unwhiten(self._whiten(self._prior @ forces))

    def respond(self, forces: Array) -> tuple[Array, Array]:
        remaining = self._unabsorbed(_flat(forces)).reshape(forces.shape)
        return remaining, np.tensordot(self._slopes, remaining, 1)

    def _in_indices(self, prior_gradient: Array) -> Array:
        """Carry a symmetric gradient in K on to the indices."""
        n, p = len(self._t), self._noise.p
        return 2 * np.einsum("ij,iaja->i", self._slopes, prior_gradient.reshape(n, p, n, p))

    def misfit(self) -> float:
        return float(np.sum(self._whitened**2))

    def log_det(self) -> float:
        return 2 * float(np.log(np.diag(self._factor)).sum())

    def log_det_gradient(self) -> Array:
        whitener = self._whiten(np.eye(len(self._prior)))
        return self._in_indices(whitener.T @ whitener)

    def deltas(self) -> Array:
        return np.tensordot(
            np.diff(self._kernel(self._t[:, None], self._t), axis=0), self.weights, 1
        )

    @cached_property
    def _differences(self) -> Array:
        """Dᵀ, which takes the differences of adjacent points."""
        return self._on_axes(np.diff(np.eye(len(self._t)), axis=1))

    def delta_covs(self) -> Array:
        n, p = len(self._t), self._noise.p
        cross = np.diff(self._kernel(self._t[:, None], self._t), axis=1)
        prior = np.diag(np.diff(cross, axis=0))[:, None, None] * np.eye(p)
        explained = self._whiten(self._on_axes(cross)).reshape(n * p, n - 1, p).transpose(1, 2, 0)
        eigenvalues, axes = np.linalg.eigh(prior - explained @ explained.mT)
        root = axes * np.sqrt(np.maximum(eigenvalues, 0.0))[:, None, :]  # negative only by rounding
        return root @ root.mT

    def delta_covs_gradient(self, weights: Array) -> Array:
        remaining = self._unabsorbed(self._differences)
        blocks = remaining.T.reshape(len(weights), self._noise.p, len(remaining))
        return self._in_indices(remaining @ _flat(weights @ blocks))
