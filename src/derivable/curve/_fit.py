"""The length and arc-length indices of a curve, from its noisy points alone."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from derivable.curve import _inputs
from derivable.curve._inputs import Array, Noise
from derivable.curve._markov import MarkovSolver
from derivable.curve._posterior import Posterior, Result
from derivable.curve._reindex import Problem, Smoothed, reindex
from derivable.curve.kernels import IntegratedWiener

_FEWEST_POINTS = 4
_COPY = 1e-6  # of the mean step: independent noise all but never puts two points this close
# The weight of the energy, in nats for a segment whose length is out by one mean gap. It holds
# the scale of the indices to about 0.1%.
_STIFFNESS = 500.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A curve fitted by `fit`.

    Attributes:
        t: The arc length at each point, from 0.
        length: The length of the curve from the first point to the last.
        noise: The standard deviation of the noise, as given or estimated. None with `precision`.
        converged: Whether the indices settled.
        posterior: The curve, as a function of arc length.
    """

    t: Result = field(repr=False)
    length: float
    noise: float | None
    converged: bool
    posterior: Posterior = field(repr=False)
    _below: float = field(repr=False)
    _above: float = field(repr=False)
    _degrees_of_freedom: float = field(repr=False)

    def length_interval(self, level: float = 0.95) -> tuple[float, float]:
        """An interval that holds the true length with probability about `level`.

        It allows for where the ends lie and for sideways shifts of the curve. It reaches further
        up than down, because detail that the points cannot show adds length.
        """
        if not 0 < level < 1:
            raise ValueError(f"level is {level}. Give a probability between 0 and 1, such as 0.95.")
        reach = float(special.stdtrit(self._degrees_of_freedom, (1 + level) / 2))
        return max(self.length - reach * self._below, 0.0), self.length + reach * self._above


def _minimise_energy(start: Smoothed, report: Callable[[Array], None]) -> tuple[Smoothed, bool]:
    """Minimise the mean energy less the log marginal likelihood over the gaps, which stay ≥ 0."""
    n = len(start.t)
    points = start.y.reshape(n, -1)
    mean_gap = start.t[-1] / (n - 1)
    weight = _STIFFNESS / mean_gap**2
    # In this unit of gap the objective's curvature is near 1, whichever of its terms is stiffer.
    unit = 1 / math.sqrt(1 / start.noise.typical_variance + weight / n)

    def indices(gaps: Array) -> Array:
        return np.concatenate([[0.0], np.cumsum(gaps * unit)])

    def objective(gaps: Array) -> tuple[float, Array]:
        curve = Posterior(indices(gaps), points, start.kernel, start.noise, False, np.float64)
        energy, likelihood = curve.length_energy("mean"), curve.log_marginal_likelihood()
        grad = weight * energy.grad - likelihood.grad
        return weight * energy.value - likelihood.value, unit * np.cumsum(grad[:0:-1])[::-1]

    result = optimize.minimize(
        objective,
        np.diff(start.t) / unit,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0.0, np.inf),
        callback=lambda gaps: report(indices(gaps)),
        options={"maxiter": 5000, "maxcor": 30, "ftol": 1e-13, "gtol": 1e-5},
    )
    t = indices(result.x)
    solver = MarkovSolver(t, start.y, start.kernel, start.noise)
    # Rounding can stall the line search at the minimum, which the optimiser calls a failure.
    slope = np.where(result.x > 0, result.jac, np.minimum(result.jac, 0.0))
    settled = np.abs(slope).max() < max(1e-2, 1e-9 * t[-1] / unit)
    return replace(start, t=t, solver=solver), bool(result.success or settled)


def fit(
    y: ArrayLike,
    *,
    noise: float | None = None,
    precision: ArrayLike | None = None,
    method: str = "reindex",
    callback: Callable[[Array], None] | None = None,
) -> Fit:
    """Fit a smooth curve to ordered, noisy points, and find its length.

    Nothing needs tuning, and time and memory are O(n). Reversing, rotating, translating or
    rescaling the points changes the fit only in that way. A point that repeats the one before it,
    to a millionth of the mean step, is taken for a copy and not for a second measurement.

    Args:
        y: At least four distinct points in order along the curve, (n, d).
        noise: The standard deviation of isotropic noise. By default it is estimated.
        precision: In place of `noise`, the inverse covariance of each point, (n, d, d), or one for
            all. It may be singular, as when depth along a camera's ray is not seen.
        method: "reindex" alternates between smoothing and indexing by arc length. "energy" goes
            on from there to minimise the mean length energy less the log marginal likelihood,
            which is slower and no more accurate.
        callback: Called with the indices, (n,), at the start and after each step.

    Raises:
        ValueError: For bad input, or points that determine no curve.
    """
    given = _inputs.points(y)
    n, d = given.shape
    if method not in ("reindex", "energy"):
        raise ValueError(f'method is {method!r}. Give "reindex" or "energy".')
    if noise is not None and precision is not None:
        raise ValueError("Give at most one of noise= (a standard deviation) and precision=.")
    if noise is not None and np.ndim(noise) != 0:
        raise ValueError("noise must be one number. For noise that varies, pass precision=.")
    if precision is None:
        model = Noise.of_deviation(1.0 if noise is None else noise, n)
    else:
        model = Noise.of_precision(precision, n, d)

    reach = float(np.ptp(given, axis=0).max())
    if reach and not 1e-100 <= reach <= 1e100:
        raise ValueError(f"y spans {reach:.3g}. Give it in a unit that makes that 1e-100 to 1e100.")
    steps = np.linalg.norm(np.diff(given, axis=0), axis=1)
    is_new = np.concatenate([[True], steps > _COPY * steps.sum() / n])
    first, group = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    copies = np.bincount(group)
    if len(first) < _FEWEST_POINTS:
        raise ValueError(
            f"y has too few distinct points to determine a curve and its noise: {len(first)}, "
            f"not counting identical neighbours. Give at least {_FEWEST_POINTS}."
        )

    # Work on points of unit size about the origin, so that no tolerance depends on their unit.
    points = np.add.reduceat(given - given.mean(axis=0), first) / copies[:, None]
    points -= points.mean(axis=0)
    scale = float(np.linalg.norm(points)) / math.sqrt(len(points))
    rounding = (4 * np.finfo(np.float64).eps * float(np.abs(given).max()) / scale) ** 2
    weight = np.add.reduceat(model.weight, first) / copies[:, None, None]
    variance = 1.0 if noise is None else max((float(noise) / scale) ** 2, rounding)
    scaled = replace(
        model,
        weight=weight if precision is None else weight * scale**2,
        variance=np.full(len(first), variance),
    )
    known = noise is not None or precision is not None
    problem = Problem(scaled.columns(points / scale), scaled, known, rounding)

    def report(t: Array) -> None:
        if callback is not None:
            callback(scale * t[group])

    found = reindex(problem, report)
    smoothed, converged = found.smoothed, found.converged
    total = span = float(smoothed.t[-1])
    if method == "energy":
        smoothed, converged = _minimise_energy(smoothed, report)
        total = float(smoothed.arc_lengths()[-1])
    if not converged:
        warnings.warn(
            "The indices did not settle, so the length may be off. Check that the points are in "
            "order along the curve, and give noise= if you know it.",
            RuntimeWarning,
            stacklevel=2,
        )
    spread = math.sqrt(found.span_variance + smoothed.bending_variance() + (total - span) ** 2)
    # A curve as rough as the prior is longer than the mean by `excess`, which the upper 95% limit
    # reaches. A very smooth one is shorter than the mean, by the wiggles that noise leaves in it.
    excess = smoothed.excess_length()
    below, above = math.hypot(spread, excess / 6), math.hypot(spread, excess / 2)

    deviation = scale * math.sqrt(smoothed.noise.variance[0])
    if precision is None:
        model = Noise.of_deviation(deviation * np.sqrt(copies[group]), n)
    else:
        model = replace(model, weight=model.weight / copies[group, None, None])
    kernel = IntegratedWiener(smoothed.kernel.smoothness_var / scale)
    dtype = _inputs.result_dtype(y)
    t = scale * smoothed.t[group]
    return Fit(
        t=t.astype(dtype),
        length=scale * total,
        noise=None if precision is not None else deviation if noise is None else float(noise),
        converged=converged,
        posterior=Posterior(t, given, kernel, model, False, dtype),
        _below=scale * below,
        _above=scale * above,
        _degrees_of_freedom=found.degrees_of_freedom,
    )
