import numpy as np
import pytest
from scipy import integrate, stats
from vmf.reference import axis, exact, unit

from derivable import vmf, vmf_mixture

#: About 150 seeded tests look at a p-value, so a sound sampler stays above this.
LEVEL = 1e-4


def angles(x, mu):
    x = x.astype(np.float64)
    return 2 * np.arctan2(np.linalg.norm(x - mu, axis=-1), np.linalg.norm(x + mu, axis=-1))


def angle_cdf(theta, kappa, d):
    """The distribution function of the angle from mu, by quadrature of its density."""
    reach = np.pi if kappa == 0 else min(np.pi, (2 * np.sqrt(d) + 12) / np.sqrt(kappa))
    grid = np.linspace(0, reach, 20_001)[1:-1]
    log_density = (d - 2) * np.log(np.sin(grid)) - 2 * kappa * np.sin(grid / 2) ** 2
    mass = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), initial=0)
    return np.interp(theta, grid, mass / mass[-1])


def assert_uniform(values):
    assert stats.kstest(values, "uniform").pvalue > LEVEL


@pytest.mark.parametrize("kappa", [0, 1e-30, 1e-3, 1, 30, 1e3, 1e8, 1e16])
@pytest.mark.parametrize("d", [2, 3, 4, 10, 1000])
def test_angle_and_tangent_have_the_right_distributions(d, kappa):
    rng = np.random.default_rng(d)
    mu, across = np.linalg.qr(rng.standard_normal((d, 2)))[0].T
    x = vmf.sample(mu, kappa, size=2000 if d > 10 else 20_000, rng=rng)
    np.testing.assert_allclose(np.linalg.norm(x, axis=-1), 1, rtol=1e-14)
    theta = angles(x, mu)
    assert_uniform(angle_cdf(theta, kappa, d))
    sideways = (x - mu) @ across / np.sin(theta)
    if d == 2:
        assert stats.binomtest(int(np.sum(sideways > 0)), len(x)).pvalue > LEVEL
    else:
        assert_uniform(stats.beta.cdf((1 + sideways) / 2, d / 2 - 1, d / 2 - 1))


@pytest.mark.parametrize("d", [2, 3, 8])
def test_the_distribution_test_notices_a_concentration_off_by_a_tenth(d):
    x = vmf.sample(axis(d), 33, size=20_000, rng=0)
    assert stats.kstest(angle_cdf(angles(x, axis(d)), 30, d), "uniform").pvalue < LEVEL


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [2, 3, 8])
def test_each_row_follows_its_own_parameters(d, dtype):
    rng = np.random.default_rng(d)
    levels = [0, 2, 500, 1e8]
    kappa, mu = np.tile(levels, 20_000).astype(dtype), unit(rng, 80_000, d)
    x = vmf.sample(mu.astype(dtype), kappa, rng=rng)
    assert x.dtype == dtype and x.shape == mu.shape
    for level in levels:
        assert_uniform(angle_cdf(angles(x, mu)[kappa == level], level, d))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("d", [2, 3, 5])
def test_mean_direction_on_an_axis(d, sign):
    for mu in (sign * axis(d), sign * axis(d, -1)):
        x = vmf.sample(mu, 7, size=100_000, rng=0)
        error = x.mean(0) - float(exact(7, d).resultant) * mu
        assert np.all(np.abs(error) < 4.5 * x.std(0) / np.sqrt(len(x)))


@pytest.mark.parametrize("d", [2, 3, 5])
def test_extreme_concentrations_give_unit_vectors(d):
    mu = 1.005 * unit(np.random.default_rng(d), d)
    x = vmf.sample(mu, [5e-324, 1e300, np.finfo(float).max], size=50, rng=0)
    np.testing.assert_allclose(np.linalg.norm(x, axis=-1), 1, rtol=1e-14)
    np.testing.assert_allclose(x[:, 1:] - mu / 1.005, 0, atol=1e-15)


@pytest.mark.parametrize("d", [3, 4])
def test_shapes_and_seeds(d):
    mu, kappa = unit(np.random.default_rng(0), 5, d), np.array([1.0, 1e12, 1.0, 1e12, 1.0])
    assert vmf.sample(mu[0], 1).shape == (d,)
    assert vmf.sample(mu[0], kappa, size=2).shape == (2, 5, d)
    assert vmf.sample(mu, 1, size=0).shape == (0, 5, d)
    assert vmf.sample(mu[:0], 1, size=3).shape == (3, 0, d)
    x = vmf.sample(mu, kappa, size=(7, 2), rng=3)
    assert x.shape == (7, 2, 5, d)
    np.testing.assert_allclose(x[..., 1::2, :] - mu[1::2], 0, atol=1e-4)
    assert np.array_equal(x, vmf.sample(mu, kappa, size=(7, 2), rng=np.random.default_rng(3)))
    assert not np.array_equal(x, vmf.sample(mu, kappa, size=(7, 2), rng=4))
    large = [vmf.sample(mu, kappa, size=30_000, rng=3) for _ in range(2)]
    assert np.array_equal(*large)
    np.testing.assert_allclose(large[0][:, 1::2] - mu[1::2], 0, atol=1e-4)


@pytest.mark.parametrize("d", [3, 4])
def test_mixture_draws_each_component_in_proportion(d):
    mu, kappa = np.eye(d)[:3], np.array([200.0, 50.0, 1e4])
    for mix in ({"weights": [0.3, 0, 0.7]}, {"logits": [np.log(3), -np.inf, np.log(7)]}):
        x = vmf_mixture.sample(mu, kappa, **mix, size=60_000, rng=0)
        nearest = np.argmax(x @ mu.T, axis=-1)
        assert not np.any(nearest == 1)
        assert stats.binomtest(int(np.sum(nearest == 0)), len(x), 0.3).pvalue > LEVEL
        for k in (0, 2):
            assert_uniform(angle_cdf(angles(x[nearest == k], mu[k]), kappa[k], d))


def test_mixture_rows_have_their_own_components():
    mu = unit(np.random.default_rng(0), 4, 2, 3).astype(np.float32)
    chosen = np.array([0, 1, 1, 0])
    weights = np.eye(2, dtype=np.float32)[chosen]
    x = vmf_mixture.sample(mu, np.float32(1e10), weights=weights, size=20_000, rng=0)
    assert x.shape == (20_000, 4, 3) and x.dtype == np.float32
    np.testing.assert_allclose(x - mu[range(4), chosen], 0, atol=1e-3)
    again = vmf_mixture.sample(mu, np.float32(1e10), weights=weights, size=20_000, rng=0)
    assert np.array_equal(x, again)
