"""The noise of sparse points, from differences of high order.

The marginal likelihood tells noise from curve by their second differences. When a smooth curve
bends more between points than the noise moves them, it mistakes the noise for bending and puts it
at zero. Differences of higher order cancel a smooth curve, and leave the noise.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from derivable.curve._inputs import Array

_ORDER = 6
# Neighbouring differences share most of their points. This many are worth one independent one.
_OVERLAP = 3.0


def noise_variance(t: Array, points: Array, directions: Array) -> tuple[float, float]:
    """The variance of the noise across the unit `directions`, and its degrees of freedom."""
    n, d = points.shape
    order = min(_ORDER, n // 2 + 1)
    windows = sliding_window_view(t, order + 1)
    centred = windows - windows.mean(axis=1, keepdims=True)
    width = np.ptp(centred, axis=1, keepdims=True)
    powers = (centred / np.where(width > 0, width, 1.0))[:, :, None] ** np.arange(order)
    # The unit vector that cancels every power is the divided difference, and exists at ties too.
    weights = np.linalg.qr(powers, mode="complete").Q[:, :, -1:]
    differences = (sliding_window_view(points, order + 1, axis=0) @ weights)[:, :, 0]
    along = (sliding_window_view(directions, order + 1, axis=0) @ weights**2)[:, :, 0]
    size = np.linalg.norm(along, axis=1, keepdims=True)
    along /= np.where(size > 0, size, 1.0)
    across = differences - along * np.sum(differences * along, axis=1, keepdims=True)
    squares = np.sum(across**2, axis=1)
    # A window over a corner or a long gap holds more than noise can explain, and is left out.
    limit = np.median(squares) * special.chdtri(d - 1, 1e-4) / special.chdtri(d - 1, 0.5)
    kept = squares[squares <= limit]
    return float(kept.mean()) / (d - 1), (d - 1) * max(len(kept) / _OVERLAP, 1.0)
