"""Expected lengths and curve fitting."""

import math

import numpy as np
from scipy import interpolate, special

from derivable import curve, length

from . import peers
from .harness import Race, workload
from .inputs import Inputs
from .peers import SCIPY


@workload("length-expected", "Expected length, per-row, 1e6 × 3", "length")
def expected_length(rng, dtype):
    make = Inputs(rng, dtype)
    delta, sigma = make.real(10**6, 3), make.positive(10**6, 1)

    def with_scipy():
        half_square = np.vecdot(delta, delta) / (2 * sigma[:, 0] ** 2)
        return sigma[:, 0] * math.sqrt(8 / math.pi) * special.hyp1f1(-0.5, 1.5, -half_square)

    def elementary(library, delta, sigma):
        """The closed form for d = 3."""
        xp, sigma = library.xp, sigma[:, 0]
        ratio = xp.sqrt((delta**2).sum(-1)) / sigma
        bell = math.sqrt(2 / math.pi) * xp.exp(-(ratio**2) / 2)
        return sigma * (bell + (ratio + 1 / ratio) * library.erf(ratio / math.sqrt(2)))

    return Race(
        lambda: length.expected(delta, sigma=sigma),
        {SCIPY: with_scipy, **peers.in_both(elementary, delta, sigma)},
    )


@workload("curve-fit", "curve.fit, 200 noisy points on a helix", "length", ("float64",))
def curve_fit(rng, dtype):
    """`splprep` is told the noise, and gives no interval. `curve.fit` estimates both."""
    angle, noise = np.linspace(0, 4 * np.pi, 200), 0.5
    y = np.stack([10 * np.cos(angle), 10 * np.sin(angle), 3 * angle], -1)
    y += noise * rng.standard_normal(y.shape)

    def with_scipy():
        spline, _ = interpolate.splprep(y.T, s=y.size * noise**2)
        points = np.array(interpolate.splev(np.linspace(0, 1, 2000), spline))
        return np.linalg.norm(np.diff(points), axis=0).sum()

    return Race(lambda: curve.fit(y).length, {SCIPY: with_scipy}, tolerance=0.05)
