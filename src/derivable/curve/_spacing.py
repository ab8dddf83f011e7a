"""Where along a curve its points lie, given their order and a noisy position for each.

Dropping a point onto the curve measures its arc length with the point's own noise. When that
noise is larger than the gaps, the order of the points says more than any one measurement. So the
arc lengths are modelled too, as a function of the point's number: a pace that drifts smoothly,
plus an independent jitter in each gap. Even, slowly varying and random spacing are all special
cases, and the estimate averages over a grid of them, each weighted by its marginal likelihood.

Second differences remove the unknown start and pace, and have a covariance with five diagonals.
"""

import itertools

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from derivable.curve._inputs import Array

# The variance of a gap's jitter over the squared mean gap: 0 is even spacing, 1 a Poisson process.
_JITTERS = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0)
# The drift of the pace over the whole curve, as a variance over the squared mean gap.
_DRIFTS = (1e-4, 1e-2, 1.0, 1e2)
# No drift is so small, beside the largest noise, that the banded factorisation would break down.
_CONDITION = 1e-12


def _spread(values: Array) -> Array:
    """The transpose of taking second differences."""
    return np.convolve(values, [1.0, -2.0, 1.0])


def estimate(measured: Array, variance: Array) -> tuple[Array, float]:
    """Sorted arc lengths from `measured` ones, and the variance of the span between the ends."""
    n = len(measured)
    mean_gap = np.ptp(measured) / (n - 1)
    ends = np.zeros(n)
    ends[[0, -1]] = -variance[0], variance[-1]
    right = np.asfortranarray(np.diff(np.column_stack([measured, ends]), 2, axis=0))
    noise = np.zeros((3, n - 2), order="F")
    noise[0] = variance[:-2] + 4 * variance[1:-1] + variance[2:]
    noise[1] = -2 * (variance[1:-1] + variance[2:])
    noise[2] = variance[2:]
    # One long gap, such as a stretch that was hidden, calls for more jitter than any of the grid.
    roughest = float(np.mean(right[:, 0] ** 2)) / 2
    jitters = [*(mean_gap**2 * np.array(_JITTERS)), roughest]
    drifts = np.maximum(mean_gap**2 * np.array(_DRIFTS) / n, _CONDITION * variance.max())

    # A running weighted sum keeps the memory at one candidate.
    log_total, pull, span_moments = -np.inf, np.zeros(n - 2), np.zeros(2)
    for jitter, drift in itertools.product(jitters, drifts):
        bands = noise + np.array([[2 * jitter + drift], [-jitter], [0.0]])
        factor, solved, _ = lapack.dpbsv(bands, right, lower=True, overwrite_ab=True)
        products = right.T @ solved
        log_weight = -products[0, 0] / 2 - np.log(factor[0]).sum()
        log_total = np.logaddexp(log_total, log_weight)
        share = np.exp(log_weight - log_total)
        shortening = products[1, 0]
        pull += share * (solved[:, 0] - pull)
        span_moments += share * (
            np.array([shortening, shortening**2 - products[1, 1]]) - span_moments
        )
    smoothed = measured - variance * _spread(pull)
    span_variance = variance[0] + variance[-1] + span_moments[1] - span_moments[0] ** 2
    return optimize.isotonic_regression(smoothed).x, max(float(span_variance), 0.0)
