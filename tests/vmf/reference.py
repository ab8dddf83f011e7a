"""Exact values, from the defining integrals in mpmath. Nothing here shares a formula with src."""

from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 32

TOLERANCE = {np.float64: 1e-13, np.float32: 1e-5}


class Exact(NamedTuple):
    peak: mpmath.mpf
    resultant: mpmath.mpf
    variance: mpmath.mpf


@cache
def exact(kappa, d):
    """The log-density at the mode, A and 1 − A, by the trapezoid rule in log tan²(θ/2)."""
    kappa, half = mp.mpf(float(kappa)), mp.mpf(d - 1) / 2
    centre = half / (2 * kappa + half)
    spacing = 1 / (4 * mp.sqrt(half + 1))
    mass = drop = sine = largest = 0
    for factor, tangent in (
        (mp.exp(spacing), centre),
        (mp.exp(-spacing), centre / mp.exp(spacing)),
    ):
        while True:
            h = 2 * tangent / (1 + tangent)
            sine_squared = 2 * h / (1 + tangent)
            term = mp.exp(half * mp.log(sine_squared) - kappa * h)
            mass, drop, sine = mass + term, drop + term * h, sine + term * sine_squared
            largest, tangent = max(largest, term), tangent * factor
            if term < largest * 1e-20:
                break
    ring = 2 * mp.pi**half / mp.gamma(half)
    # Integration by parts turns the mean cosine, which would cancel, into a mean squared sine.
    return Exact(-mp.log(ring * mass * spacing / 2), kappa * sine / mass / (d - 1), drop / mass)


def exact_drop(x, mu):
    """One less the cosine between the exact directions of two floating-point vectors."""
    with mp.workdps(80):
        x, mu = ([mp.mpf(float(value)) for value in vector] for vector in (x, mu))
        return 1 - mp.fdot(x, mu) / mp.sqrt(mp.fdot(x, x) * mp.fdot(mu, mu))


def assert_within(got, terms, dtype, note=None):
    """The accuracy rule: an error below the tolerance times the summed sizes of the terms."""
    allowed = TOLERANCE[dtype] * max(1, sum(abs(term) for term in terms))
    assert abs(float(got) - mp.fsum(terms)) <= allowed, (note, got, float(mp.fsum(terms)))


def unit(rng, *shape):
    vectors = rng.standard_normal(shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def axis(d, which=0):
    vector = np.zeros(d)
    vector[which] = 1
    return vector


def switches(d):
    """The concentrations at which the code changes formula."""
    order = d / 2 - 1
    return [0.5] if d == 3 else [float(np.sqrt(32**2 - order**2))] if order < 32 else []
