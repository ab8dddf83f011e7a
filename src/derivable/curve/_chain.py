"""The integrated Wiener posterior as one banded linear system.

The unknowns at knot i are the state (position, velocity) and the two multipliers of the link to
knot i + 1. The rows say that the forces on each state balance, and that

    state[i + 1] − F state[i] = Q multipliers[i].

Q multiplies and is never inverted, so a tie (Q = 0) is an ordinary row. So is an exact point, a
singular precision or an infinite prior variance, because each row holds a precision as a ratio.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from derivable.curve._inputs import Array, Noise
from derivable.curve.kernels import IntegratedWiener
from derivable.generated import optimising_indices as formulas

# Where each value of a knot goes, as (unknown, rows below the diagonal, sign). The unknowns are in
# the order of `States`. Their rows are the two balances of force, then the two of the link.
_ENTRIES = {
    "after_link": [(0, -2, 1), (1, -2, 1)],
    "before_link": [(0, 2, -1), (1, 2, -1)],
    "gap": [(1, 1, -1)],
    "position_var": [(2, 0, -1)],
    "cross_var": [(2, 1, -1), (3, -1, -1)],
    "velocity_var": [(3, 0, -1)],
    "rate_weight": [(1, 0, 1)],
    "rate_variance": [(3, -2, -1)],
    "next_rate_variance": [(3, 2, 1)],
    "gap_rate_variance": [(2, -1, -1)],
    "last": [(2, 0, 1), (3, 0, 1)],
}


@cache
def _layout(p: int) -> Array:
    """The matrix that puts a knot's values into its columns of the bands.

    After `_ENTRIES` come the variances of this knot and the next, and then its weights.
    """
    layout = np.zeros((len(_ENTRIES) + (2 + p) * p, 4, p, 6 * p + 1))
    for value, places in enumerate(_ENTRIES.values()):
        for unknown, rows_below, sign in places:
            layout[value, unknown, :, (4 + rows_below) * p] = sign
    variance, next_variance, *weight = layout[len(_ENTRIES) :].reshape(2 + p, p, 4, p, -1)
    for axis in range(p):
        variance[axis, 2, axis, 2 * p], next_variance[axis, 2, axis, 6 * p] = -1.0, 1.0
        for row in range(p):
            weight[row][axis, 0, axis, 4 * p + row - axis] = 1.0
    return layout.reshape(len(layout), -1)


class States(NamedTuple):
    """A solution, each part (knots, p, columns). The last knot's multipliers are zero."""

    position: Array
    velocity: Array
    position_multiplier: Array
    velocity_multiplier: Array

    @property
    def force(self) -> Array:
        """What the prior must supply at each knot to hold the curve there."""
        force = -self.position_multiplier
        force[1:] += self.position_multiplier[:-1]
        return force


def _ratio(variance: float) -> tuple[float, float]:
    """The precision 1 / variance as a finite (weight, variance)."""
    return (0.0, 1.0) if math.isinf(variance) else (1.0, variance)


class Chain:
    """The factorised system for sorted `knots`, of which number `origin` carries the prior.

    `noise` has an entry for every knot. That of the origin is replaced by the prior's.
    """

    def __init__(self, knots: Array, origin: int, kernel: IntegratedWiener, noise: Noise) -> None:
        self.gaps = np.diff(knots)
        self.origin = origin
        self.kernel = kernel
        self.noise = noise
        # Pivoting compares rows, so they are put in units where all terms are of like size:
        # time in widths of the smoothing window, and variance in what accrues over one.
        count, p = len(knots), noise.p
        typical = noise.typical_variance
        window = (typical / kernel.smoothness_var) ** (1 / 3)
        positive = self.gaps[self.gaps > 0]
        middle = len(positive) // 2
        gap = float(np.partition(positive, middle)[middle]) if len(positive) else 1.0
        self.time_unit = gap * min(max((window / gap) ** 0.75, 1.0), count)
        accrued = kernel.smoothness_var * self.time_unit**3
        self.variance_unit = accrued + typical * gap / self.time_unit
        self.smoothness = np.asarray(accrued / self.variance_unit)

        self.weight, variance = noise.weight.copy(), noise.variance / self.variance_unit
        offset_weight, variance[origin] = _ratio(kernel.offset_var / self.variance_unit)
        self.weight[origin] = offset_weight * np.eye(p)
        self.rate_weight, self.rate_variance = _ratio(
            kernel.rate_var * self.time_unit**2 / self.variance_unit
        )
        diagonal = np.einsum("nii->ni", self.weight)
        variance[(variance == 0) & (diagonal[:, 0] == 0)] = 1.0  # a knot that nothing sees
        self._row_size = np.maximum(diagonal, variance[:, None])
        self.weight /= self._row_size[:, :, None]
        self.variance = variance[:, None] / self._row_size
        self._factor, self._swaps, info = lapack.dgbtrf(
            self._bands(), 2 * p, 2 * p, overwrite_ab=True
        )
        if info:
            raise ValueError(
                "The points determine no posterior: the system for it is singular. "
                "Give positive noise, and finite, positive rate_var and offset_var."
            )

    def _bands(self) -> Array:
        """The matrix in LAPACK's banded storage, with 2p diagonals on either side."""
        count, p = len(self.variance), self.noise.p
        values = np.zeros((len(_layout(p)), count))
        entry = dict(zip(_ENTRIES, values, strict=False))
        entry["gap"][:-1] = gaps = self.gaps / self.time_unit
        entry["position_var"][:-1], entry["cross_var"][:-1], entry["velocity_var"][:-1] = (
            formulas.process_noise(gaps, self.smoothness)
        )
        entry["after_link"][1:] = entry["before_link"][:-1] = entry["last"][-1] = 1.0
        rate_variance = np.ones(count)
        rate_variance[self.origin] = self.rate_variance
        entry["rate_weight"][self.origin] = self.rate_weight
        entry["rate_variance"][:-1] = rate_variance[:-1]
        entry["next_rate_variance"][:-1] = rate_variance[1:]
        entry["gap_rate_variance"][:-1] = gaps * rate_variance[:-1]
        by_axis = values[len(_ENTRIES) :].reshape(2 + p, p, count)
        by_axis[0, :, :-1], by_axis[1, :, :-1] = self.variance[:-1].T, self.variance[1:].T
        by_axis[2:] = self.weight.transpose(1, 2, 0)
        # One product scatters the values, which is quicker than a strided write for each.
        return (values.T @ _layout(p)).reshape(-1, 6 * p + 1).T

    def _right_side(self, columns: int) -> Array:
        """Zeros as (4, knots, p, columns), laid out in memory as LAPACK wants them."""
        return np.zeros((columns, len(self.variance), 4, self.noise.p)).transpose(2, 1, 3, 0)

    def _solve(self, right: Array) -> States:
        _, count, p, columns = right.shape
        flat = right.transpose(3, 1, 0, 2).reshape(columns, -1).T
        flat, _ = lapack.dgbtrs(self._factor, 2 * p, 2 * p, flat, self._swaps, overwrite_b=True)
        parts = flat.T.reshape(columns, count, 4, p).transpose(2, 1, 3, 0)
        time, variance = self.time_unit, self.variance_unit
        return States(parts[0], parts[1] / time, parts[2] / variance, parts[3] * (time / variance))

    def smooth(self, values: Array) -> States:
        """The posterior mean, given a value (knots, p, columns) at every knot."""
        right = self._right_side(values.shape[2])
        right[0] = values * self.weight if self.noise.p == 1 else self.weight @ values
        return self._solve(right)

    def respond(self, forces: Array) -> States:
        """The posterior covariance of the states with the positions, applied to `forces`."""
        right = self._right_side(forces.shape[2])
        right[0] = forces * (self.variance_unit * self.variance)[:, :, None]
        return self._solve(right)

    def draw(self, columns: int, rng: np.random.Generator) -> Array:
        """Positions drawn about zero from the posterior, by disturbing each row with its noise."""
        count, p = len(self.variance), self.noise.p
        normal = rng.standard_normal((3, count, p, columns))
        root = self.noise.root.copy()
        root[self.origin] = np.eye(p) * math.isfinite(self.kernel.offset_var)
        first, cross, second = formulas.process_noise_root(
            self.gaps[:, None, None] / self.time_unit, self.smoothness
        )
        right = self._right_side(columns)
        right[0] = np.sqrt(self.variance / self._row_size)[:, :, None] * (root @ normal[0])
        right[1, self.origin] = math.sqrt(self.rate_weight * self.rate_variance) * normal[1, -1]
        right[2, :-1] = first * normal[1, :-1]
        right[3, :-1] = cross * normal[1, :-1] + second * normal[2, :-1]
        return math.sqrt(self.variance_unit) * self._solve(right).position

    @property
    def pivots(self) -> Array:
        """The sizes of the pivots, (4p, knots), whose product is the determinant."""
        return np.abs(self._factor[4 * self.noise.p].reshape(len(self.variance), -1).T, order="C")

    def log_det(self) -> float:
        """log det(weight · K + variance), for one column.

        An infinite prior variance is divided out, with its factor 2π.
        """
        p = self.noise.p
        total = float(np.log(self.pivots).sum() + np.log(self._row_size).sum())
        total += p * (len(self.variance) - 1) * math.log(self.variance_unit)
        if math.isinf(self.kernel.offset_var):
            total -= p * math.log(2 * math.pi * self.variance_unit)
        if math.isinf(self.kernel.rate_var):
            total -= p * math.log(2 * math.pi * self.variance_unit / self.time_unit**2)
        return total
