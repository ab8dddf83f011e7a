"""The density of a Gaussian's direction."""

import numpy as np
import pytest
from gaussian import reference
from gaussian.reference import assert_close, mp
from scipy import integrate, stats

from derivable import gaussian, sphere

MEAN = np.array([0.3, -0.9, 0.6])
COV = reference.random_cov(np.random.default_rng(0), 3)
dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def check(x, mean, sigma, dtype):
    x, mean, sigma = np.broadcast_arrays(*(np.asarray(v, dtype) for v in (x, mean, sigma)))
    values = gaussian.direction_logpdf(x, mean, sigma=sigma)
    for got, point, centre, own in zip(values, x, mean, sigma, strict=True):
        with mp.workdps(60):
            cov = mp.diag([s**2 for s in reference.exact(own)])
        assert_close(got, reference.direction_logpdf(point, centre, cov), dtype)


def test_it_is_the_integral_along_the_ray():
    density = stats.multivariate_normal(MEAN, COV).pdf
    for x in sphere.normalize([MEAN, -MEAN, [1, 0, 0]]):
        wanted = integrate.quad(lambda r, x=x: r**2 * density(r * x), 0, 30, epsabs=0)[0]
        assert np.exp(gaussian.direction_logpdf(x, MEAN, cov=COV)) == pytest.approx(wanted, 1e-9)


def test_it_integrates_to_one_and_predicts_the_mean_direction_of_samples():
    height, weight = np.polynomial.legendre.leggauss(60)
    angle, radius = np.arange(90)[:, None] * 2 * np.pi / 90, np.sqrt(1 - height**2)
    x = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), -1)
    mass = np.exp(gaussian.direction_logpdf(x, 3 * MEAN, cov=COV)) * weight * 2 * np.pi / 90
    assert mass.sum() == pytest.approx(1, rel=1e-10)
    drawn = sphere.normalize(np.random.default_rng(1).multivariate_normal(3 * MEAN, COV, 20_000))
    np.testing.assert_allclose(drawn.mean(0), np.tensordot(mass, x), atol=0.01)


@dtypes
def test_across_the_switch_and_far_behind_the_origin(dtype, every_path):
    t = np.r_[-np.geomspace(1e-3, 1e8, 23), -2 + 1e-6 * np.arange(-2, 3), -1.9, 0, 3, 1e8]
    check([0, 0, 1], t[:, None] * [0, 0, 1] + [0.5, 0, 0], 1, dtype)


@dtypes
def test_a_tiny_spread_in_any_unit(dtype, every_path):
    rng, decades = np.random.default_rng(2), (8, 190) if dtype == np.float64 else (5, 20)
    spread = 10 ** rng.uniform(-decades[0], 0, (30, 1)) * rng.uniform(0.3, 3, (30, 3))
    unit = 10 ** rng.uniform(-decades[1], decades[1], (30, 1))
    x = sphere.normalize(MEAN + 2 * spread * rng.normal(size=(30, 3)))
    check(x, MEAN * unit, spread * unit, dtype)


def test_extreme_shapes():
    x = sphere.normalize([[3, 4, 0.1]])
    check(x, x, 1e-200, np.float64)
    check(x, [0, 1, 0], [1e-100, 1, 1e100], np.float64)


def test_a_full_covariance_with_a_tiny_spread():
    x = sphere.normalize(MEAN + 1e-8 * np.array([1, 2, -1]))
    wanted = reference.direction_logpdf(x, MEAN, reference.matrix(1e-16 * COV))
    assert_close(gaussian.direction_logpdf(x, MEAN, cov=1e-16 * COV), wanted, np.float64)


def test_a_rounded_direction_means_the_exact_one():
    exact = gaussian.direction_logpdf(sphere.normalize([1, 1, 1]), MEAN, sigma=0.2)
    assert gaussian.direction_logpdf([0.58] * 3, MEAN, sigma=0.2) == pytest.approx(exact, 1e-13)
