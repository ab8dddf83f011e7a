"""The length of a segment whose ends are uncertain.

A segment is a Gaussian vector z with mean `delta: (..., d)`. Its spread is one of two keywords,
and may be zero in some directions or in all:

- `sigma`: standard deviations that broadcast against `delta`. A scalar, or a last axis of length
  one, is isotropic, and much the fastest.
- `cov`: `(..., d, d)`, symmetric and positive semidefinite. An eigenvalue that rounding has left
  below zero, by at most 1e-8 of the largest (16·d·ε in float32), is read as zero.

With `sigma`, the functions `expected`, `expected_squared` and `energy` also take PyTorch, JAX and
Dask arrays. Everything else here runs on NumPy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ._numerics.arguments import as_arrays, as_numpy, exactly_one, layout, signature_of
from ._numerics.call import Call, sum_to
from ._numerics.dispatch import evaluate
from ._numerics.support import Array
from .generated import expected_length as energies
from .generated import expected_squared_length as squares
from .generated import length_floating_point as formulas

__all__ = [
    "EnergyGradient",
    "Segments",
    "energy",
    "energy_grad",
    "expected",
    "expected_squared",
    "segments",
]

Form = Literal["exact", "rms", "mean", "squared"]
_FORMS = ("exact", "rms", "mean", "squared")


class Segments(NamedTuple):
    """The segments between adjacent points of a curve, as `expected` and `energy` take them."""

    #: Each point's mean less that of the point before, with shape (..., n - 1, d).
    delta: Array
    #: The standard deviation of that difference on each axis, with shape (..., n - 1, 1).
    sigma: Array


@dataclass(frozen=True)
class EnergyGradient:
    """The energy of each segment, and the gradient of their sum in the shape of each argument.

    `sigma` and `variance` are None if `cov` was given, and `cov` is None if it was not.
    """

    value: Array
    delta: Array
    gaps: Array
    sigma: Array | None = None
    #: The gradient in sigma², which unlike that in sigma still says something at zero spread.
    variance: Array | None = None
    cov: Array | None = None


def expected_squared(delta: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """E‖z‖², the expected squared length.

    >>> print(expected_squared([1, 0, 0], sigma=0.5))
    1.75
    """
    if exactly_one(sigma=sigma, cov=cov)[0] == "sigma":
        return evaluate(squares.expected_squared, delta, sigma, stretch=("sigma",))
    _principal_axes(delta, cov)
    return evaluate(squares.full_expected_squared, *as_numpy(delta=delta, cov=cov))


def expected(delta: Array, *, sigma: Array = None, cov: Array = None) -> Array:
    """E‖z‖, the expected length, to rounding error for any d and any spread.

    >>> print(f"{expected([1, 0, 0], sigma=0.5):.12f}")
    1.247115636643
    >>> print(f"{expected([0, 0], cov=[[1, 1], [1, 1]]):.12f}")  # 2/√π
    1.128379167096
    """
    return _estimate("exact", _segment(delta, sigma, cov))


def segments(mean: Array, index_cov: Array) -> Segments:
    """The segments of a curve with points `mean: (..., n, d)`.

    `index_cov: (..., n, n)` is the covariance between the points, which is the same on every axis.
    Beside a posterior mean it must be the posterior covariance. A segment's variance that rounding
    has left below zero, by at most 1e-8 of its ends' variances, is read as zero.

    >>> delta, sigma = segments([[0, 0], [3, 4]], [[1.0, 0.875], [0.875, 1.0]])
    >>> print(delta, sigma)
    [[3. 4.]] [[0.5]]
    """
    tolerance = _tolerance(index_cov, 2)
    mean, index_cov = as_numpy(mean=mean, index_cov=index_cov)
    delta, variance = evaluate(squares.segment_moments, mean, index_cov)
    own = np.linalg.diagonal(index_cov)
    slack = tolerance * own.max(-1, keepdims=True)
    if at := _first(own < -slack):
        raise ValueError(
            f"index_cov{[*at, at[-1]]} is {own[at]:.6g}: a variance must be zero or positive"
        )
    if at := _first(variance < -slack):
        raise ValueError(
            f"index_cov gives segment {list(at)} the variance {variance[at]:.6g}: "
            "it must be positive semidefinite, as a covariance is"
        )
    return Segments(delta, np.sqrt(np.maximum(variance, 0))[..., None])


def energy(
    delta: Array, gaps: Array, *, sigma: Array = None, cov: Array = None, form: Form = "exact"
) -> Array:
    """For each segment, a penalty on the mismatch between its length and its index gap.

    Args:
        gaps: `(...)`, the difference between the indices of each segment's ends, zero or more.
        form: "exact" is (E‖z‖ − gap)², "rms" is (√E‖z‖² − gap)², "mean" is (‖delta‖ − gap)² and
            "squared" is (E‖z‖² − gap²)². "mean" needs no spread.

    >>> print(energy([[3, 4], [0, 1]], [4, 1], form="mean"))
    [1. 0.]
    """
    segment = _energy_segment(delta, sigma, cov, form, gaps)
    return _penalty(form, _estimate(form, segment), segment.gaps).value


@np.errstate(over="ignore", invalid="ignore")
def energy_grad(
    delta: Array, gaps: Array, *, sigma: Array = None, cov: Array = None, form: Form = "exact"
) -> EnergyGradient:
    """`energy`, with its gradient in every argument.

    A length has a corner where the segment is certainly zero, and its derivatives there are given
    as zero. Where a segment is confined to a line through the origin, the "exact" derivative in the
    variance across that line is infinite, and is given as a large finite number.

    >>> result = energy_grad([3, 4], 4, sigma=0, form="rms")
    >>> print(result.value, result.delta, result.gaps, result.variance)
    1.0 [1.2 1.6] -2.0 0.4
    """
    if cov is None:
        delta, gaps, spread = as_numpy(delta=delta, gaps=gaps, sigma=0 if sigma is None else sigma)
        sigma = None if sigma is None else spread
    segment = _energy_segment(delta, sigma, cov, form, gaps)
    estimate, by_delta, by_spread = _estimate_grad(form, segment)
    value, pull, by_gap = _penalty(form, estimate, segment.gaps)

    spreads: dict[str, Array] = {}
    if (axes := segment.axes) is not None:
        by_delta = (axes @ by_delta[..., None])[..., 0]
        by_cov = pull[..., None, None] * (axes @ by_spread @ axes.mT)
        spreads["cov"] = sum_to(np, (by_cov + by_cov.mT) / 2, np.shape(cov))
    elif sigma is not None:
        by_variance = sum_to(np, pull[..., None] * by_spread, sigma.shape)[()]
        spreads = {"variance": by_variance, "sigma": 2 * sigma * by_variance}
    by_delta = sum_to(np, pull[..., None] * by_delta, np.shape(delta))
    return EnergyGradient(value, by_delta, sum_to(np, by_gap, np.shape(gaps))[()], **spreads)


class _Segment(NamedTuple):
    """A segment on axes along which its errors are independent."""

    delta: Array
    sigma: Array
    #: Those axes as columns, or None if they are the ones given.
    axes: Array = None
    gaps: Array = None

    @property
    def isotropic(self) -> bool:
        no_choice = self.axes is None and self.delta.ndim > 0 and self.delta.shape[-1] > 0
        return no_choice and self.sigma.shape[-1:] in ((), (1,))

    def run(self, formula: Any) -> Any:
        return evaluate(formula, self.delta, self.sigma, stretch=("sigma",))

    def run_isotropic(self, formula: Any) -> Any:
        delta, sigma = self.delta, self.sigma
        dtype = delta.dtype if isinstance(delta, np.ndarray) else np.float64
        coefficients = _coefficients(delta.shape[-1]).astype(dtype, copy=False)
        if sigma.ndim > delta.ndim:  # Or sigma's leading axes could be mistaken for a column.
            delta = delta[(None,) * (sigma.ndim - delta.ndim) + (...,)]
        return evaluate(formula, delta, sigma[..., 0] if sigma.ndim else sigma, coefficients)


def _segment(delta: Array, sigma: Array, cov: Array) -> _Segment:
    if exactly_one(sigma=sigma, cov=cov)[0] == "cov":
        return _principal_axes(delta, cov)
    return _Segment(*as_arrays(delta=delta, sigma=sigma)[1:])


def _principal_axes(delta: Array, cov: Array) -> _Segment:
    call = Call(squares.full_expected_squared, as_numpy(delta=delta, cov=cov))
    call.check()
    delta, matrix = call.given
    variances, axes = np.linalg.eigh(matrix)
    least, slack = variances[..., :1], _tolerance(cov, delta.shape[-1]) * variances[..., -1:]
    if at := _first(least < -slack):
        raise ValueError(
            f"cov{list(at[:-1]) or ''} is not positive semidefinite (least eigenvalue "
            f"{least[at]:.6g}): no direction may have a negative variance"
        )
    turned = (delta[..., None, :] @ axes)[..., 0, :]
    return _Segment(turned, np.sqrt(np.maximum(variances, 0)), axes)


def _energy_segment(delta: Array, sigma: Array, cov: Array, form: str, gaps: Array) -> _Segment:
    if form not in _FORMS:
        raise ValueError(f"form must be one of {', '.join(map(repr, _FORMS))}, but is {form!r}")
    if form == "mean" and sigma is None and cov is None:
        sigma = 0.0
    if exactly_one(sigma=sigma, cov=cov)[0] == "cov":
        delta, gaps, _ = as_numpy(delta=delta, gaps=gaps, cov=cov)
        segment = _principal_axes(delta, cov)
    else:
        _, delta, gaps, sigma = as_arrays(delta=delta, gaps=gaps, sigma=sigma)
        segment = _Segment(delta, sigma)
    shapes = tuple(segment.delta.shape), tuple(segment.sigma.shape)
    batch = layout(signature_of(squares.expected_squared), shapes, ("sigma",)).batch
    if tuple(gaps.shape) == (*batch, 1) and math.prod(batch) > 1:
        raise ValueError(
            f"gaps has shape {tuple(gaps.shape)}, which would pair every gap with every segment. "
            "Pass gaps[..., 0] for one a segment"
        )
    if any(
        1 not in pair and len(set(pair)) > 1
        for pair in zip(batch[::-1], gaps.shape[::-1], strict=False)
    ):
        raise ValueError(
            f"gaps has shape {tuple(gaps.shape)}, but the segments have shape {batch}: "
            "give one gap for each segment, as np.diff of the indices does"
        )
    return segment._replace(gaps=gaps)


def _estimate(form: str, segment: _Segment) -> Array:
    """What the energy of this form compares with the gap."""
    if form == "exact" and segment.isotropic:
        return segment.run_isotropic(formulas.isotropic_length)
    by_form = {
        "exact": formulas.expected_length,
        "rms": formulas.root_mean_square,
        "mean": formulas.mean_length,
        "squared": squares.expected_squared,
    }
    return segment.run(by_form[form])


def _estimate_grad(form: str, segment: _Segment) -> tuple[Array, Array, Array]:
    """`_estimate` and its derivatives: in delta, and in the variances or the turned covariance."""
    if form == "exact" and segment.isotropic:
        value, by_delta, by_variance = segment.run_isotropic(formulas.isotropic_length_grad)
        return value, by_delta, by_variance[..., None]
    if form == "exact" and segment.axes is not None:
        return segment.run(formulas.principal_length_grad)
    by_form = {
        "exact": formulas.expected_length_grad,
        "rms": formulas.root_mean_square_grad,
        "mean": formulas.mean_length_grad,
        "squared": formulas.mean_square_grad,
    }
    value, by_delta, by_variance = segment.run(by_form[form])
    if segment.axes is not None:
        by_variance = by_variance[..., None] * np.eye(by_delta.shape[-1], dtype=value.dtype)
    return value, by_delta, by_variance


def _penalty(form: str, estimate: Array, gaps: Array) -> Any:
    return evaluate(
        energies.squared_energy if form == "squared" else energies.energy, estimate, gaps
    )


@lru_cache(maxsize=256)
def _coefficients(d: int) -> Array:
    """The polynomial that the isotropic formulas take, fitted for one dimension."""
    *_, polynomial = signature_of(formulas.isotropic_length).parameters
    count = int(polynomial.axes[0])
    positions = chebyshev.chebpts1(4 * count)
    series = chebyshev.chebfit(positions, formulas.length_variance(positions, d), count - 1)
    powers = chebyshev.cheb2poly(series)
    return np.pad(powers, (0, count - len(powers)))


def _tolerance(matrix: Array, size: int) -> float:
    """How far below zero rounding may leave a variance, relative to the largest."""
    single = getattr(matrix, "dtype", None) == np.float32
    return max(1e-8, 16 * size * float(np.finfo(np.float32 if single else np.float64).eps))


def _first(mask: Array) -> tuple[int, ...]:
    """The index of the first true entry, or () if there is none."""
    return tuple(np.argwhere(mask)[0].tolist()) if mask.any() else ()
