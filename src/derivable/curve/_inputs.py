"""Checks on indices, points and noise, and the one form in which the solvers take them."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]  # of float64

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def finite(name: str, value: ArrayLike) -> Array:
    """A float64 copy of `value`, which must hold real, finite numbers."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries. Remove those points.")
    given = np.asarray(value)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"{name} must hold real numbers, but has dtype {given.dtype}.")
    array = np.array(given, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        place = f"{name}{list(index)}" if index else name
        row = f" (row {index[0]})" if len(index) > 1 else ""
        raise ValueError(f"{place} is {array[index]}{row}. Remove it or give a finite value.")
    return array


def points(y: ArrayLike) -> Array:
    """Checked points, (n, d)."""
    array = finite("y", y)
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(
            f"y must have shape (n, d), with one row for each of n ≥ 1 points, but has shape "
            f"{array.shape}. For a curve in one dimension, pass y[:, None]."
        )
    return array


def indices(t: ArrayLike, n: int) -> Array:
    """Checked indices of n points, in order. Ties are allowed."""
    array = finite("t", t)
    if array.shape != (n,):
        raise ValueError(f"t must have shape ({n},), one index a row of y, not {array.shape}.")
    backward = array[1:] < array[:-1]
    if backward.any():
        i = int(backward.argmax())
        raise ValueError(
            f"t must be sorted, but t[{i + 1}] = {array[i + 1]} is below t[{i}] = {array[i]}. "
            "Put t and the rows of y in the order np.argsort(t)."
        )
    return array


def result_dtype(y: ArrayLike) -> type[np.floating]:
    """Work is in float64, and results are float32 when the points are."""
    return np.float32 if np.asarray(y).dtype == np.float32 else np.float64


def require_memory(numbers: float, what: str, alternative: str) -> None:
    """Refuse work that holds so many float64 `numbers` that it would take over half the memory."""
    if not hasattr(os, "sysconf") or numbers < 1e7:
        return
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if _CONTAINER_MEMORY.exists() and (limit := _CONTAINER_MEMORY.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if 8 * numbers > memory / 2:
        raise MemoryError(
            f"{what} needs about {8 * numbers / 1e9:,.0f} GB, over half of this machine's "
            f"{memory / 1e9:,.0f} GB of memory. {alternative}"
        )


@dataclass(frozen=True)
class Noise:
    """Point i is seen with precision `weight[i] / variance[i]`.

    The ratio reaches both extremes with finite numbers: an exact point has variance 0, and a
    direction that is not seen has weight 0.

    Isotropic noise leaves the d axes independent, so they are d columns of a problem with p = 1.
    A precision matrix couples them into one column of a problem with p = d. The solvers hold
    every array of points as (n, p, columns), and so treat both alike.
    """

    weight: Array  # (n, p, p)
    variance: Array  # (n,)
    isotropic: bool
    rounding: float = float(np.finfo(np.float64).eps)

    @classmethod
    def of_deviation(cls, deviation: ArrayLike, n: int) -> "Noise":
        """Isotropic noise, from one standard deviation or one for each point."""
        sigma = finite("noise", deviation)
        if sigma.shape not in ((), (n,)):
            raise ValueError(
                f"noise must be one standard deviation, or one a point with shape ({n},), but has "
                f"shape {sigma.shape}. For noise that differs between axes, pass precision=."
            )
        if (sigma < 0).any():
            place = f"noise[{(sigma < 0).argmax()}]" if sigma.ndim else "noise"
            raise ValueError(f"{place} is negative. Give a standard deviation of zero or more.")
        if (sigma > 1e150).any():
            raise ValueError("noise is above 1e150, so its square overflows. Use a larger unit.")
        return cls(np.ones((n, 1, 1)), np.full(n, sigma**2), isotropic=True)

    @classmethod
    def of_precision(cls, precision: ArrayLike, n: int, d: int) -> "Noise":
        """Noise with a positive semi-definite precision matrix, shared or one for each point."""
        given = finite("precision", precision)
        if given.shape not in ((d, d), (n, d, d)):
            raise ValueError(
                f"precision must have shape {(n, d, d)} or {(d, d)}, but has shape {given.shape}."
            )
        matrices = np.broadcast_to(given, (n, d, d))
        rounding = float(np.finfo(result_dtype(precision)).eps)
        size = np.abs(np.einsum("nii->ni", matrices)) @ np.ones(d)
        skew = np.abs(matrices - matrices.mT) > (np.sqrt(rounding) * size)[:, None, None]
        if skew.any():
            raise ValueError(
                f"precision[{np.argwhere(skew)[0, 0]}] is not symmetric. Give the inverse of the "
                "point's covariance, not a factor of it."
            )
        noise = cls((matrices + matrices.mT) / 2, np.ones(n), False, rounding)
        slack = 1e3 * rounding * size + np.finfo(np.float64).tiny
        try:  # Several times quicker than the eigenvalues, which only the message needs.
            np.linalg.cholesky(noise.weight + slack[:, None, None] * np.eye(d))
        except np.linalg.LinAlgError:
            lowest = np.linalg.eigvalsh(noise.weight)[:, 0]
            i = int((lowest < -slack / 2).argmax())
            raise ValueError(
                f"precision[{i}] has the negative eigenvalue {lowest[i]:.3g}. A precision must be "
                "positive semi-definite: build a singular one from an exact unit vector."
            ) from None
        return noise

    @property
    def p(self) -> int:
        """The number of axes that the noise couples."""
        return self.weight.shape[1]

    def columns(self, rows: Array) -> Array:
        """Points (n, d) as (n, p, columns)."""
        return rows[:, None, :] if self.isotropic else rows[:, :, None]

    def with_unseen(self, places: Array | int) -> "Noise":
        """The noise with points that nothing observes inserted before `places`."""
        return replace(
            self,
            weight=np.insert(self.weight, places, 0.0, axis=0),
            variance=np.insert(self.variance, places, 0.0 if self.isotropic else 1.0),
        )

    @cached_property
    def with_origin(self) -> "Noise":
        """The noise with one unobserved point in front, shared by every solve that needs it."""
        return self.with_unseen(0)

    def _seen(self, eigenvalues: Array) -> Array:
        """Eigenvalues with those that are zero but for rounding set to zero."""
        floor = 16 * self.p * self.rounding * eigenvalues[:, -1:]
        return np.where(eigenvalues > floor, eigenvalues, 0.0)

    @cached_property
    def seen_weights(self) -> Array:
        """The positive eigenvalues of all the weights: one for each number that is observed."""
        if self.isotropic:
            return self.weight[:, 0, 0]
        eigenvalues = self._seen(np.linalg.eigvalsh(self.weight))
        return eigenvalues[eigenvalues > 0]

    @cached_property
    def root(self) -> Array:
        """Matrices B with B Bᵀ = weight."""
        if self.isotropic:
            return self.weight
        eigenvalues, axes = np.linalg.eigh(self.weight)
        return axes * np.sqrt(self._seen(eigenvalues))[:, None, :]

    @cached_property
    def typical_variance(self) -> float:
        """The size of the noise, as one variance."""
        mean_weight = float(np.einsum("nii->", self.weight)) / self.weight[:, 0].size
        return float(self.variance.mean()) / mean_weight if mean_weight > 0 else 1.0
