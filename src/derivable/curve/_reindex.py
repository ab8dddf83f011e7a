"""Arc-length indices by alternation: smooth the points, then measure where each lies.

An index that is free to move absorbs the part of its point's residual that lies along the curve.
Counting that part as if it were fitted makes the noise look small and the curve rough. So the
noise and the smoothness are estimated from the residuals across the curve alone, and the
residuals along it go to `_spacing`, which turns them into indices.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from derivable import length
from derivable.curve import _differences, _spacing
from derivable.curve._inputs import Array, Noise
from derivable.curve._markov import MarkovSolver, check_determined
from derivable.curve.kernels import IntegratedWiener

_MAX_ROUNDS = 60
_SETTLED = 0.02  # indices have settled once they move by this share of the noise
# The marginal likelihood chooses a window for positions. Length depends on the tangent, which
# wants a wider one. The factor was chosen on the tuning shapes of benchmarks/curve_accuracy.py.
_WIDENING = 1.1
# A point whose unseen direction lies along the curve has its index measured with no precision.
# It gets this share of a typical point's, which keeps the step finite.
_LEAST_INFORMATION = 0.01
# With a window below this many gaps, the marginal likelihood underestimates the noise.
_SPARSE = 1.2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def _unit(vectors: Array) -> Array:
    norms = np.sqrt(np.einsum("ipc,ipc->i", vectors, vectors))
    return vectors / np.where(norms > 0, norms, 1.0)[:, None, None]


@dataclass(frozen=True)
class Smoothed:
    """A smoothing spline through the points, for given indices, noise and smoothness."""

    t: Array
    y: Array
    noise: Noise
    kernel: IntegratedWiener
    solver: MarkovSolver

    @classmethod
    def of_window(cls, t: Array, y: Array, noise: Noise, log_window: float) -> "Smoothed":
        """The spline that averages over a window of about exp(log_window) mean gaps."""
        mean_gap = (t[-1] - t[0]) / (len(t) - 1)
        kernel = IntegratedWiener(noise.typical_variance / mean_gap**3 * math.exp(-4 * log_window))
        return cls(t, y, noise, kernel, MarkovSolver(t, y, kernel, noise))

    def _within_gaps(self, fractions: Array) -> Array:
        return (self.t[:-1, None] + np.diff(self.t)[:, None] * fractions).ravel()

    def arc_lengths(self) -> Array:
        """The length of the mean curve up to each index, by Gauss–Legendre quadrature."""
        tangents = self.solver.tangent(self._within_gaps((_NODES + 1) / 2))
        speeds = np.sqrt(np.einsum("ipc,ipc->i", tangents, tangents)).reshape(-1, len(_NODES))
        return np.concatenate([[0.0], np.cumsum(np.diff(self.t) * (speeds @ _WEIGHTS) / 2)])

    def slides(self) -> tuple[Array, Array]:
        """How far along the curve each point lies from its place on it, and with what precision."""
        direction = _unit(self.solver.tangent(None))
        if self.noise.isotropic:
            pull, information = (
                direction / self.noise.variance[:, None, None],
                1 / self.noise.variance,
            )
        else:
            pull = self.noise.weight @ direction / self.noise.variance[:, None, None]
            information = np.einsum("ipc,ipc->i", pull, direction)
            information += _LEAST_INFORMATION / self.noise.typical_variance
        residual = self.y - self.solver.mean(None)
        return np.einsum("ipc,ipc->i", pull, residual) / information, information

    def bending_variance(self) -> float:
        """The variance of the length from sideways shifts of the curve, to first order."""
        direction = _unit(self.solver.tangent(None))
        between = _unit(direction[1:] + direction[:-1])
        turns = np.diff(np.concatenate([direction[:1], between, direction[-1:]]), axis=0)
        return self.solver.variance_along(turns)

    def excess_length(self) -> float:
        """How much longer than their mean the posterior's curves are, through unseen wiggles."""
        sideways = self.y[0].size - 1
        gaps, variances = self.solver.refined_link_variances(self._within_gaps(np.arange(1, 4) / 4))
        squared = length.expected_squared(
            gaps[:, None], sigma=np.sqrt(sideways * variances)[:, None]
        )
        return float(np.sum(np.sqrt(squared) - gaps))


@dataclass(frozen=True)
class Choice:
    """A window, with the factor on the noise variance that goes with it."""

    log_window: float
    noise_factor: float
    cost: float


def _descend(
    attempt: Callable[[float], Choice], at: float, step: float, low: float, high: float
) -> Choice:
    """Walk downhill in steps, then go to the vertex of a parabola through the last three."""
    left, middle, right = attempt(at - step), attempt(at), attempt(at + step)
    while left.cost < min(middle.cost, right.cost) and middle.log_window > low + step / 2:
        left, middle, right = attempt(left.log_window - step), left, middle
    while right.cost < middle.cost and middle.log_window < high:
        left, middle, right = middle, right, attempt(right.log_window + step)
    if middle.cost >= min(left.cost, right.cost):
        return middle
    shift = (left.cost - right.cost) / (left.cost + right.cost - 2 * middle.cost) / 2
    return attempt(middle.log_window + step * shift)


@dataclass(frozen=True)
class Problem:
    """Points (n, p, columns) of about unit size. Unless `known`, `noise` lacks a factor."""

    y: Array
    noise: Noise
    known: bool
    least_variance: float

    def spare_numbers(self, sliding: bool) -> int:
        """The numbers observed, less those that the indices and a straight line would use up."""
        n, d = len(self.y), self.y[0].size
        return len(self.noise.seen_weights) * self.y.shape[2] - sliding * n - 2 * (d - sliding)

    def check_determined(self) -> None:
        """Refuse precisions that leave a direction unseen, or let the curve shrink to a point."""
        if self.noise.isotropic:
            return
        check_determined(np.arange(len(self.y), dtype=float), IntegratedWiener(1.0), self.noise)
        weight = self.noise.weight
        residual = self.y - np.linalg.solve(weight.sum(axis=0), (weight @ self.y).sum(axis=0))
        seen = len(self.noise.seen_weights)
        if np.sum(residual * (weight @ residual)) < seen + 4 * math.sqrt(2 * seen):
            raise ValueError(
                "The points determine no curve: given their precision, a single point explains "
                "them all, as it does when every ray comes from one camera. Add another view."
            )

    def choose(self, t: Array, *, sliding: bool, near: float | None = None) -> Choice:
        """The window with the best marginal likelihood: across the curve only, if `sliding`."""
        n, d = len(t), self.y[0].size
        spare = self.spare_numbers(sliding)

        @cache
        def attempt(log_window: float) -> Choice:
            smoothed = Smoothed.of_window(t, self.y, self.noise, log_window)
            misfit = smoothed.solver.misfit()
            if sliding:
                slides, information = smoothed.slides()
                misfit = max(misfit - float(slides**2 @ information), 1e-14 * misfit)
            factor = 1.0 if self.known else max(misfit / spare, self.least_variance)
            log_det = smoothed.solver.log_det() * self.y.shape[2] * (d - sliding) / d
            fit = misfit if self.known else spare * math.log(factor)
            return Choice(log_window, factor, log_det + fit)

        # The narrowest window interpolates, and lets the curve turn right round within a gap.
        mean_gap = (t[-1] - t[0]) / (n - 1)
        sharpest = math.log(self.noise.typical_variance / (10 * mean_gap) ** 2) / 4
        low = min(math.log(0.03), sharpest if self.known else 0.0)
        high = math.log(2 * n)
        if near is not None:
            return _descend(attempt, near, 0.2, low, high)
        step = 1.2
        grid = [low + step * k for k in range(math.ceil((high - low) / step))]
        return _descend(attempt, min(grid, key=lambda at: attempt(at).cost), step / 2, low, high)

    def choose_by_differences(self, t: Array, last: Smoothed, near: float) -> tuple[Choice, float]:
        """`choose` with the noise that differences give, and that estimate's degrees of freedom."""
        directions = _unit(last.solver.tangent(None))
        variance, freedom = _differences.noise_variance(t, self.y[:, 0], directions[:, 0])
        variance = max(variance, self.least_variance)
        noise = replace(self.noise, variance=self.noise.variance * variance)
        choice = replace(self, noise=noise, known=True).choose(t, sliding=True, near=near)
        return replace(choice, noise_factor=variance), freedom

    def smooth(self, t: Array, choice: Choice, widening: float = _WIDENING) -> Smoothed:
        """The spline for a choice of window and noise."""
        noise = replace(self.noise, variance=self.noise.variance * choice.noise_factor)
        return Smoothed.of_window(t, self.y, noise, choice.log_window + math.log(widening))


@dataclass(frozen=True)
class Reindexed:
    """The spline at the final indices, and what the length's interval needs."""

    smoothed: Smoothed
    span_variance: float
    degrees_of_freedom: float
    converged: bool


def reindex(problem: Problem, report: Callable[[Array], None]) -> Reindexed:
    """Alternate between the curve and its indices, calling `report` with each set of indices."""
    n = len(problem.y)
    steps = np.linalg.norm(np.diff(problem.y, axis=0).reshape(n - 1, -1), axis=1)
    chords = np.concatenate([[0.0], np.cumsum(steps)])
    even = np.linspace(0.0, chords[-1], n)
    problem.check_determined()
    # Chords are the better start when the noise is small beside the gaps, and even steps when not.
    # A curve in one dimension has no sideways residual, and follows its own chords too well.
    sliding = problem.y[0].size > 1 and problem.spare_numbers(sliding=True) > 0
    starts = [even, chords] if sliding or problem.known else [even]
    choice, t = min(
        ((problem.choose(start, sliding=False), start) for start in starts),
        key=lambda pair: pair[0].cost,
    )
    report(t)
    smoothed = problem.smooth(t, choice, widening=1.0)
    choosing, sparse, converged = sliding, False, False
    freedom = math.inf if problem.known else problem.spare_numbers(sliding)
    for round_ in range(_MAX_ROUNDS):
        slides, information = smoothed.slides()
        measured, span_variance = _spacing.estimate(
            smoothed.arc_lengths() + slides, 1 / information
        )
        # Shorter steps end any cycle between two sets of indices.
        step = (measured - measured[0] - t) * min(1.0, 8 / (round_ + 1))
        t = np.maximum.accumulate(t + step)
        report(t)
        if choosing:
            previous = choice
            if not sparse:
                choice = problem.choose(t, sliding=True, near=choice.log_window)
                sparse = not problem.known and choice.log_window < math.log(_SPARSE)
            if sparse:
                choice, freedom = problem.choose_by_differences(t, smoothed, choice.log_window)
            choosing = round_ < 2 or (
                abs(choice.log_window - previous.log_window) > 0.03 and round_ < 15
            )
        smoothed = problem.smooth(t, choice)
        tolerance = max(_SETTLED * math.sqrt(np.mean(1 / information)), 1e-6 * t[-1])
        if round_ > 0 and step.std() < tolerance:
            converged = True
            break
    return Reindexed(smoothed, span_variance, freedom, converged)
