"""Priors over curves: the covariance of one axis at two indices, and its derivative."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from derivable.curve._inputs import Array
from derivable.generated import gradients as formulas


class Kernel(Protocol):
    """What `posterior` needs from a prior. Both methods broadcast `t` against `u`."""

    def __call__(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The covariance k(t, u) of one axis of the curve."""

    def slope(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The derivative of k(t, u) in t."""


def _floats(*values: ArrayLike) -> list[Array]:
    return [np.asarray(value, dtype=np.float64) for value in values]


def _store(kernel: object, name: str, *, variance_of_start: bool = False) -> None:
    """Check a field of a frozen kernel and keep it as a Python float."""
    given = getattr(kernel, name)
    if np.ndim(given) != 0:
        raise ValueError(f"{name} must be a single number, but has shape {np.shape(given)}.")
    value = float(given)
    if variance_of_start and not value >= 0:
        raise ValueError(f"{name} is {value}. Give zero, a positive number, or inf for no prior.")
    if not variance_of_start and not 0 < value < math.inf:
        raise ValueError(f"{name} is {value}. Give a positive, finite number.")
    object.__setattr__(kernel, name, value)


@dataclass(frozen=True)
class IntegratedWiener:
    """A curve whose velocity is a random walk. Its posterior mean is a cubic smoothing spline.

    Args:
        smoothness_var: The variance that the velocity gains in one unit of index.
        rate_var: The variance of the velocity at index 0.
        offset_var: The variance of the position at index 0.

    `rate_var` and `offset_var` may be infinite, as they are by default. The prior then says
    nothing of where the curve starts or where it is heading, so the posterior moves with the
    points when they are translated or reversed.
    """

    smoothness_var: float
    rate_var: float = math.inf
    offset_var: float = math.inf

    def __post_init__(self) -> None:
        _store(self, "smoothness_var")
        _store(self, "rate_var", variance_of_start=True)
        _store(self, "offset_var", variance_of_start=True)

    def _variances(self) -> tuple[float, float, float]:
        if math.isinf(max(self.rate_var, self.offset_var)):
            raise ValueError(
                "An infinite rate_var or offset_var has no covariance matrix. Give finite "
                "variances, or use the O(n) path of `posterior`, with indices from 0 upward."
            )
        return self.smoothness_var, self.rate_var, self.offset_var

    def __call__(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The covariance k(t, u) of one axis of the curve."""
        return formulas.integrated_wiener(*_floats(t, u, *self._variances()))

    def slope(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The derivative of k(t, u) in t."""
        return formulas.integrated_wiener_slope(*_floats(t, u, *self._variances()))


@dataclass(frozen=True)
class _Stationary:
    variance: float
    lengthscale: float

    def __post_init__(self) -> None:
        _store(self, "variance")
        _store(self, "lengthscale")

    def _arguments(self, t: ArrayLike, u: ArrayLike) -> list[Array]:
        return _floats(t, u, self.variance, self.lengthscale)


class RBF(_Stationary):
    """An infinitely smooth curve about the origin, with the given `variance` and `lengthscale`."""

    def __call__(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The covariance k(t, u) of one axis of the curve."""
        return formulas.rbf(*self._arguments(t, u))

    def slope(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The derivative of k(t, u) in t."""
        return formulas.rbf_slope(*self._arguments(t, u))


class Matern32(_Stationary):
    """A curve about the origin with one derivative, and the given `variance` and `lengthscale`."""

    def __call__(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The covariance k(t, u) of one axis of the curve."""
        return formulas.matern32(*self._arguments(t, u))

    def slope(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The derivative of k(t, u) in t."""
        return formulas.matern32_slope(*self._arguments(t, u))


class Matern52(_Stationary):
    """A curve about the origin with two derivatives, and the given `variance` and `lengthscale`."""

    def __call__(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The covariance k(t, u) of one axis of the curve."""
        return formulas.matern52(*self._arguments(t, u))

    def slope(self, t: ArrayLike, u: ArrayLike) -> Array:
        """The derivative of k(t, u) in t."""
        return formulas.matern52_slope(*self._arguments(t, u))
