"""Textbook formulas in mpmath, written without looking at the derivations.

The functions that return a pair also give the summed size of the terms, which scales the tolerance.
"""

import numpy as np
from mpmath import mp, mpf

TOLERANCE = {np.float64: 1e-13, np.float32: 1e-5}
precise = mp.workdps(80)


def exact(values):
    return [mpf(float(value)) for value in np.ravel(values)]


def matrix(values):
    return mp.matrix(np.asarray(values, float).tolist())


def summed(terms):
    return mp.fsum(terms), max(1, mp.fsum(terms, absolute=True))


def assert_close(got, wanted, dtype):
    value, size = wanted
    assert got.dtype == dtype
    assert abs(float(got) - value) <= TOLERANCE[dtype] * size, (float(got), float(value))


@precise
def diagonal_logpdf(x, mean, sigma):
    terms = []
    for a, m, s in zip(exact(x), exact(mean), exact(sigma), strict=True):
        terms += [-mp.log(2 * mp.pi) / 2, -mp.log(s), -(((a - m) / s) ** 2) / 2]
    return summed(terms)


def _scaled(cov):
    """The inverse and log-determinant, through a unit diagonal: mpmath refuses tiny pivots."""
    unit = mp.diag([1 / mp.sqrt(v) for v in exact(np.diag(cov))])
    correlation = unit * matrix(cov) * unit
    log_det = mp.log(mp.det(correlation)) + mp.fsum(map(mp.log, exact(np.diag(cov))))
    return unit * correlation**-1 * unit, log_det


@precise
def full_logpdf(x, mean, cov):
    error, (inverse, log_det) = matrix(x) - matrix(mean), _scaled(cov)
    distance = (error.T * inverse * error)[0]
    return summed([-len(x) * mp.log(2 * mp.pi) / 2, -log_det / 2, -distance / 2])


@precise
def diagonal_kl(mean_p, mean_q, sigma_p, sigma_q):
    rows = zip(*map(exact, (mean_p, mean_q, sigma_p, sigma_q)), strict=True)
    return mp.fsum(mp.log(b / a) + (a**2 + (m - n) ** 2) / (2 * b**2) - 0.5 for m, n, a, b in rows)


@precise
def mixture_logpdf(x, mean, sigma, weights=None, logits=None):
    weights = exact(weights) if logits is None else [mp.exp(logit) for logit in exact(logits)]
    parts = [diagonal_logpdf(x, m, s) for m, s in zip(mean, sigma, strict=True)]
    terms = [w / mp.fsum(weights) * mp.exp(v) for w, (v, _) in zip(weights, parts, strict=True)]
    best = terms.index(max(terms))
    size = parts[best][1] + abs(mp.log(weights[best] / mp.fsum(weights)))
    return mp.log(mp.fsum(terms)), size


@mp.workdps(500)
def direction_logpdf(x, mean, cov):
    """The closed form, with enough digits to survive its cancellation. `cov` is an mp.matrix."""
    x, mean = matrix(x) / mp.norm(matrix(x)), matrix(mean)
    unit = mp.diag([1 / mp.sqrt(cov[i, i]) for i in range(3)])
    inverse = unit * (unit * cov * unit) ** -1 * unit
    log_det = mp.log(mp.det(unit * cov * unit) * cov[0, 0] * cov[1, 1] * cov[2, 2])
    a, b, c = ((u.T * inverse * v)[0] for u, v in [(x, x), (x, mean), (mean, mean)])
    t = b / mp.sqrt(a)
    ray = (1 + t**2) * mp.sqrt(2 * mp.pi) * mp.ncdf(t) + t * mp.exp(-(t**2) / 2)
    terms = [-1.5 * mp.log(2 * mp.pi), -log_det / 2, -1.5 * mp.log(a), (t**2 - c) / 2, mp.log(ray)]
    return summed(terms)


def random_cov(rng, *shape):
    factor = rng.normal(size=(*shape, shape[-1] + 2))
    return factor @ factor.mT / shape[-1] + 0.2 * np.eye(shape[-1])
