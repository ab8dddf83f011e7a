"""The O(n) solver for the integrated Wiener prior."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from derivable.curve._chain import Chain, States
from derivable.curve._covariance import Covariances
from derivable.curve._inputs import Array, Noise, require_memory
from derivable.curve.kernels import IntegratedWiener
from derivable.generated import optimising_indices as formulas

_BLOCK = 4_000_000  # numbers in one batch of right-hand sides


def is_diffuse(kernel: IntegratedWiener) -> bool:
    """Whether the prior says nothing of the start, so that index 0 is no special place."""
    return math.isinf(kernel.rate_var) and math.isinf(kernel.offset_var)


def check_determined(t: Array, kernel: IntegratedWiener, noise: Noise) -> None:
    """Refuse exact points that the prior ties together, and lines that nothing pins down."""
    exact = t[noise.variance == 0]
    if (exact[1:] == exact[:-1]).any():
        i = int(np.searchsorted(t, exact[(exact[1:] == exact[:-1]).argmax()]))
        raise ValueError(
            f"t[{i}] and t[{i + 1}] are tied but have zero noise, so they determine no density. "
            "Give positive noise, or drop one of the two points."
        )
    centred = t - t.mean() if is_diffuse(kernel) else t
    shapes = np.column_stack([np.ones_like(t), centred / (np.abs(centred).max() or 1.0)])
    free = shapes[:, np.isinf([kernel.offset_var, kernel.rate_var])]
    if free.size:
        size = np.abs(np.einsum("nii->n", noise.weight))[:, None]
        pairs = (free[:, :, None] * free[:, None, :]).reshape(len(t), -1)
        pairs = np.divide(pairs, size, out=np.zeros_like(pairs), where=size > 0)
        k, p = free.shape[1], noise.p
        gram = (pairs.T @ noise.weight.reshape(len(t), -1)).reshape(k, k, p, p)
        eigenvalues = np.linalg.eigvalsh(gram.transpose(0, 2, 1, 3).reshape(k * p, k * p))
        if eigenvalues[0] <= 1e2 * noise.rounding * eigenvalues[-1]:
            raise ValueError(
                "The points determine no curve: with no prior on its start (an infinite rate_var "
                "or offset_var), every direction must be seen at two different indices. Add "
                "points or views."
            )


class MarkovSolver:
    """See `_posterior.Solver`. Knot 0 is the origin, and point i is knot i + 1."""

    def __init__(self, t: Array, y: Array, kernel: IntegratedWiener, noise: Noise) -> None:
        self._kernel = kernel
        self._smoothness = np.asarray(kernel.smoothness_var)
        self._noise = noise
        self._knots = np.concatenate([t[:1] if is_diffuse(kernel) else [0.0], t])
        self._chain = Chain(self._knots, 0, kernel, noise.with_origin)
        # The prior's mean moves with the points, so centring changes only the rounding.
        self._centre = y[len(y) // 2] if kernel.offset_var > 0 else np.zeros_like(y[0])
        self._centred = np.concatenate([np.zeros_like(y[:1]), y]) - self._centre
        self._states = self._chain.smooth(self._centred)

    @cached_property
    def _covariances(self) -> Covariances:
        return Covariances(self._chain)

    @cached_property
    def weights(self) -> Array:
        return self._states.force[1:]

    def _pieces(self, s: Array) -> tuple[Array, tuple[Array, ...]]:
        """The start of the cubic on which each of `s` lies, and the arguments of that cubic."""
        after = np.searchsorted(self._knots, s, side="right") - 1
        knot = np.maximum(after, 0)
        start = States(*(part[knot] for part in self._states))
        gap = np.append(self._chain.gaps, 0.0)[knot]
        bends = (after >= 0)[:, None, None]
        return start.position, (
            start.velocity,
            start.position_multiplier * bends,
            start.velocity_multiplier * bends,
            gap[:, None, None],
            (s - self._knots[knot])[:, None, None],
            self._smoothness,
        )

    def mean(self, s: Array | None) -> Array:
        if s is None:
            return self._states.position[1:] + self._centre
        start, arguments = self._pieces(s)
        return start + formulas.advance(*arguments) + self._centre

    def tangent(self, s: Array | None) -> Array:
        if s is None:
            return self._states.velocity[1:]
        return formulas.advance_rate(*self._pieces(s)[1])

    def _refined(self, s: Array) -> tuple[Chain, NDArray[np.intp]]:
        """The chain with an unobserved knot at each of `s`, and the numbers of those knots."""
        new, repeats = np.unique(s, return_inverse=True)
        places = np.searchsorted(self._knots, new, side="right")
        origin = int(np.count_nonzero(places == 0))
        noise = self._chain.noise.with_unseen(places)
        chain = Chain(np.insert(self._knots, places, new), origin, self._kernel, noise)
        return chain, (places + np.arange(len(new)))[repeats]

    def cov(self, s: Array) -> Array:
        p = self._noise.p
        size = len(s) * p
        require_memory(
            3.0 * size**2,
            f"The covariance of {len(s):,} places",
            "Pass fewer places, or use .std(), which is O(n).",
        )
        chain, knots = self._refined(s)
        count = len(chain.variance)
        result = np.empty((len(s), p, size))
        step = max(1, _BLOCK // (4 * count * p))
        for start in range(0, size, step):
            columns = np.arange(start, min(start + step, size))
            forces = np.zeros((count, p, len(columns)))
            forces[knots[columns // p], columns % p, columns - start] = 1.0
            result[:, :, columns] = chain.respond(forces).position[knots]
        return result.reshape(size, size)

    def variance_along(self, forces: Array) -> float:
        """The posterior variance of the sum of `forces` times the positions."""
        padded = np.concatenate([np.zeros_like(forces[:1]), forces])
        return float(np.sum(padded * self._chain.respond(padded).position))

    def refined_link_variances(self, s: Array) -> tuple[Array, Array]:
        """The gaps once knots are added at `s`, and the mean variance of an axis across each."""
        chain, _ = self._refined(s)
        return chain.gaps, np.einsum("nii->n", Covariances(chain).links()) / self._noise.p

    def variance(self, s: Array) -> Array:
        early = s < self._knots[0]
        result = np.empty((len(s), self._noise.p))
        if early.any():
            result[early] = np.diag(self.cov(s[early])).reshape(-1, self._noise.p)
        chain, knots = self._refined(s[~early])
        result[~early] = np.einsum("nii->ni", Covariances(chain).positions())[knots]
        return result

    def draw(self, s: Array, columns: int, rng: np.random.Generator) -> Array:
        chain, knots = self._refined(s)
        result = np.empty((len(s), self._noise.p, columns))
        step = max(1, _BLOCK // (4 * len(chain.variance) * self._noise.p))
        for start in range(0, columns, step):
            block = result[:, :, start : start + step]
            block[...] = chain.draw(block.shape[2], rng)[knots]
        return result

    def respond(self, forces: Array) -> tuple[Array, Array]:
        states = self._chain.respond(np.concatenate([np.zeros_like(forces[:1]), forces]))
        return states.force[1:], states.velocity[1:]

    def misfit(self) -> float:
        # yᵀ(K + noise)⁻¹y as a sum of squares, which does not cancel: noise, start, bending.
        states, kernel = self._states, self._kernel
        if self._noise.isotropic:
            total = np.sum(self._noise.variance[:, None, None] * self.weights**2)
        else:
            residual = (self._centred - states.position)[1:]
            total = np.sum(residual * (self._noise.weight @ residual))
        if 0 < kernel.offset_var < math.inf:
            total += np.sum((states.position[0] + self._centre) ** 2) / kernel.offset_var
        if 0 < kernel.rate_var < math.inf:
            total += np.sum(states.velocity[0] ** 2) / kernel.rate_var
        first, cross, second = formulas.process_noise_root(
            self._chain.gaps[:, None, None], self._smoothness
        )
        position, velocity = states.position_multiplier[:-1], states.velocity_multiplier[:-1]
        total += np.sum((first * position + cross * velocity) ** 2 + (second * velocity) ** 2)
        return float(total)

    def log_det(self) -> float:
        return self._chain.log_det()

    def log_det_gradient(self) -> Array:
        return self._covariances.log_det_gradient()

    def deltas(self) -> Array:
        gaps = self._chain.gaps[1:, None, None]
        _, velocity, first, second = (part[1:-1] for part in self._states)
        return formulas.advance(velocity, first, second, gaps, gaps, self._smoothness)

    def delta_covs(self) -> Array:
        return self._covariances.links()[1:]

    def delta_covs_gradient(self, weights: Array) -> Array:
        padded = np.concatenate([np.zeros((1, *weights.shape[1:])), weights])
        return self._covariances.links_gradient(padded)
