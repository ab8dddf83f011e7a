"""The posterior over a curve, and its gradients in the indices, written once for both solvers."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from derivable import length
from derivable.curve import _inputs
from derivable.curve._dense import DenseSolver
from derivable.curve._inputs import Array, Noise
from derivable.curve._markov import MarkovSolver, check_determined, is_diffuse
from derivable.curve.kernels import IntegratedWiener, Kernel
from derivable.generated import gradients as formulas

Result = NDArray[np.floating]


class Solver(Protocol):
    """The linear algebra behind a posterior.

    Arrays of points are (places, p, columns), as `Noise` explains. K is the prior covariance of
    the points and A the inverse of their covariance with the noise. `s=None` means the indices.
    """

    @property
    def weights(self) -> Array:
        """z = A y."""

    def mean(self, s: Array | None) -> Array:
        """The posterior mean."""

    def tangent(self, s: Array | None) -> Array:
        """The derivative of the mean along the curve."""

    def cov(self, s: Array) -> Array:
        """The posterior covariance of one column, (places·p, places·p)."""

    def variance(self, s: Array) -> Array:
        """The diagonal of `cov`, (places, p)."""

    def draw(self, s: Array, columns: int, rng: np.random.Generator) -> Array:
        """Independent columns with mean zero and covariance `cov`."""

    def respond(self, forces: Array) -> tuple[Array, Array]:
        """(I − A K) forces, and the posterior covariance of tangents and points times forces."""

    def misfit(self) -> float:
        """yᵀ A y, summed over columns."""

    def log_det(self) -> float:
        """log det(weight · K + variance), for one column."""

    def log_det_gradient(self) -> Array:
        """The gradient of `log_det` in the indices."""

    def deltas(self) -> Array:
        """Differences of adjacent means."""

    def delta_covs(self) -> Array:
        """The covariance of each difference of adjacent points, (n − 1, p, p)."""

    def delta_covs_gradient(self, weights: Array) -> Array:
        """The gradient in the indices of the sum of `weights * delta_covs()`."""


@dataclass(frozen=True)
class ValueAndGradient:
    """A number, and its gradient in the indices `t`, with shape (n,)."""

    value: float
    grad: Result


def _rows(columns: Array) -> Array:
    """(places, p, columns) as (places, d)."""
    return columns.reshape(len(columns), columns.shape[1] * columns.shape[2])


class Posterior:
    """The distribution of a curve given its points. Made by `posterior` or `fit`.

    Methods take indices `s` in any order and of any shape, and use `t` by default.

    Attributes:
        t: The indices of the points, (n,).
        kernel: The prior.
    """

    def __init__(
        self, t: Array, y: Array, kernel: Kernel, noise: Noise, dense: bool, dtype: type
    ) -> None:
        t.flags.writeable = False
        self.t = t
        self.kernel = kernel
        self._noise, self._dtype, self._d = noise, dtype, y.shape[1]
        self._columns = self._d // noise.p
        self._solver: Solver
        if isinstance(kernel, IntegratedWiener) and not dense and (t[0] >= 0 or is_diffuse(kernel)):
            check_determined(t, kernel, noise)
            self._solver = MarkovSolver(t, noise.columns(y), kernel, noise)
        else:
            self._solver = DenseSolver(t, noise.columns(y), kernel, noise)

    def __repr__(self) -> str:
        return f"Posterior(n={len(self.t)}, d={self._d}, kernel={self.kernel})"

    def _places(self, s: ArrayLike | None) -> tuple[Array, tuple[int, ...]]:
        places = self.t if s is None else _inputs.finite("s", s)
        return places.ravel(), places.shape

    def _result(self, values: Array, *shape: int) -> Result:
        return np.array(values, dtype=self._dtype, order="C").reshape(shape)

    def mean(self, s: ArrayLike | None = None) -> Result:
        """The mean position at each index, `s.shape + (d,)`."""
        places, shape = self._places(s)
        return self._result(self._solver.mean(None if s is None else places), *shape, self._d)

    def tangent(self, s: ArrayLike | None = None) -> Result:
        """The derivative of `mean` in the index. It has unit length where that is arc length."""
        places, shape = self._places(s)
        return self._result(self._solver.tangent(None if s is None else places), *shape, self._d)

    def cov(self, s: ArrayLike | None = None) -> Result:
        """The covariance of the positions at m indices.

        With `noise`, the axes are independent and alike, and this is the (m, m) covariance of one
        of them, as `length.segments` takes it. With `precision` it is (m, d, m, d).
        """
        places, shape = self._places(s)
        matrix = self._solver.cov(places)
        shape = shape if self._noise.isotropic else (*shape, self._d)
        return self._result((matrix + matrix.T) / 2, *shape, *shape)

    def std(self, s: ArrayLike | None = None) -> Result:
        """The standard deviation of each coordinate of each position, `s.shape + (d,)`."""
        places, shape = self._places(s)
        variance = np.maximum(self._solver.variance(places), 0.0)  # negative only by rounding
        return self._result(np.repeat(np.sqrt(variance), self._columns, axis=1), *shape, self._d)

    def sample(
        self,
        s: ArrayLike | None = None,
        size: int | tuple[int, ...] = (),
        rng: int | np.random.Generator | None = None,
    ) -> Result:
        """Curves drawn from the posterior, `size + s.shape + (d,)`."""
        places, shape = self._places(s)
        size = np.broadcast_shapes(size)
        count, p = math.prod(size), self._noise.p
        draws = self._solver.draw(places, count * self._columns, np.random.default_rng(rng))
        draws = np.moveaxis(draws.reshape(len(places), p, count, self._columns), 2, 0)
        return self._result(draws + self._solver.mean(places), *size, *shape, self._d)

    def mean_jacobian(self) -> Result:
        """The derivative of `mean()[i, a]` in `t[j]`, with shape (n, d, n)."""
        n, p = len(self.t), self._noise.p
        _inputs.require_memory(
            14.0 * (n * p) ** 2 + 3.0 * p * n * n * self._d,
            f"The Jacobian of {n:,} points",
            "Use length_energy or log_marginal_likelihood, whose gradients do not form it.",
        )
        remaining, turning = self._solver.respond(np.eye(n * p).reshape(n, p, n * p))
        tangent, weights = self._solver.tangent(None), self._solver.weights
        jacobian = formulas.index_effect(
            remaining[..., None], tangent[:, :, None], turning[..., None], weights[:, :, None]
        ).sum(axis=1)
        return self._result(np.moveaxis(jacobian, 0, -1), n, self._d, n)

    def log_marginal_likelihood(self) -> ValueAndGradient:
        """The log-density of the points given their indices, with its gradient in `t`.

        With a singular precision, this is the density of the directions that are seen. With an
        infinite `rate_var` or `offset_var`, that part of the start has a flat prior of density 1.
        """
        solver, seen = self._solver, self._noise.seen_weights
        log_det = solver.log_det() - np.log(seen).sum()
        value = float(
            formulas.log_likelihood(
                solver.misfit(), self._columns * log_det, self._columns * len(seen)
            )
        )
        share = solver.log_det_gradient()[:, None, None] / self._noise.p
        grad = formulas.likelihood_slope(solver.weights, solver.tangent(None), share).sum((1, 2))
        return ValueAndGradient(value, self._result(grad, -1))

    def length_energy(self, form: length.Form = "exact") -> ValueAndGradient:
        """The sum of `length.energy` over the segments, with its gradient in `t`.

        Args:
            form: "exact", "rms", "mean" or "squared". "mean" needs no covariance and is quickest.
        """
        solver, noise = self._solver, self._noise
        spread: dict[str, Any]
        certain = form == "mean" or not noise.variance.any()
        # Only the exact length depends on more of a covariance than its mean variance.
        shaped = form == "exact" and noise.p > 1
        if certain:
            spread = {"sigma": 0.0}
        elif shaped:
            spread = {"cov": solver.delta_covs()}
        else:
            spread = {"sigma": np.sqrt(np.einsum("nii->n", solver.delta_covs()) / noise.p)[:, None]}
        energy = length.energy_grad(_rows(solver.deltas()), np.diff(self.t), form=form, **spread)

        remaining, turning = solver.respond(_undo_differences(noise.columns(energy.delta)))
        effects = formulas.index_effect(remaining, solver.tangent(None), turning, solver.weights)
        grad = effects.sum(axis=(1, 2)) + _undo_differences(energy.gaps)
        if not certain:
            weights = np.asarray(energy.cov if shaped else energy.variance)
            grad += solver.delta_covs_gradient(
                weights if shaped else weights[:, :, None] * (np.eye(noise.p) / noise.p)
            )
        return ValueAndGradient(float(energy.value.sum()), self._result(grad, -1))


def _undo_differences(gradient: Array) -> Array:
    """A gradient in the differences of adjacent rows, as a gradient in the rows."""
    rows = np.zeros((len(gradient) + 1, *gradient.shape[1:]))
    rows[1:] = gradient
    rows[:-1] -= gradient
    return rows


def posterior(
    t: ArrayLike,
    y: ArrayLike,
    kernel: Kernel,
    *,
    noise: ArrayLike | None = None,
    precision: ArrayLike | None = None,
    dense: bool = False,
) -> Posterior:
    """Condition the prior `kernel` on points `y` seen at indices `t`.

    `IntegratedWiener` takes O(n) time and memory. The other kernels take the dense path, which
    is O(n³), and so does an `IntegratedWiener` with a finite `rate_var` or `offset_var` when an
    index is negative: its curve runs both ways from index 0.

    Args:
        t: Sorted indices, (n,). Ties are allowed.
        y: The points, (n, d).
        kernel: The prior of each axis.
        noise: The standard deviation of isotropic noise, shared or (n,). It may be zero.
        precision: In place of `noise`, the inverse covariance of each point, (n, d, d), or one for
            all. It may be singular: a direction with zero precision is not seen.
        dense: Take the dense path whatever the kernel, as a reference.

    Raises:
        ValueError: For bad input, or points that determine no posterior.
        MemoryError: At once, if the dense path would not fit in memory.

    >>> line = posterior([0, 1, 3], [[0, 0], [1, 2], [3, 6]], IntegratedWiener(1.0), noise=0.1)
    >>> line.mean(2.0).round(12)
    array([2., 4.])
    """
    points = _inputs.points(y)
    n, d = points.shape
    indices = _inputs.indices(t, n)
    if isinstance(kernel, type) or not (callable(kernel) and hasattr(kernel, "slope")):
        raise ValueError(f"kernel is {kernel!r}. Give one such as curve.IntegratedWiener(1.0).")
    if noise is not None and precision is None:
        model = Noise.of_deviation(noise, n)
    elif precision is not None and noise is None:
        model = Noise.of_precision(precision, n, d)
    else:
        raise ValueError("Give exactly one of noise= (a standard deviation) and precision=.")
    return Posterior(indices, points, kernel, model, dense, _inputs.result_dtype(y))
