"""The accuracy table, against mpmath. A RuntimeWarning fails any test."""

import numpy as np
import pytest
from scipy import integrate, stats
from vmf.reference import TOLERANCE, assert_within, axis, exact, exact_drop, mp, switches, unit

from derivable import vmf

DTYPES = [np.float64, np.float32]
DIMENSIONS = [2, 3, 4, 5, 10, 33, 65, 66, 67, 768, 10_000, 100_000]
KAPPAS = [0, 1e-300, 1e-30, 1e-8, 1e-3, 0.3, 1, 7, 20, 29, 50, 89, 150, 710, 1e4, 1e6, 2e9, 1e16]
KAPPAS += [1e30, 1e100, 1e300]


def concentrations(d, dtype):
    """The grid that the type can hold, and the floats on both sides of each switch."""
    limits = np.finfo(dtype)
    grid = [k for k in [*KAPPAS, d / 2, d] if k == 0 or float(limits.tiny) < k < float(limits.max)]
    edges = [dtype(k) * (1 + steps * limits.eps) for k in switches(d) for steps in (-8, 0, 8)]
    return np.array([*grid, *edges], dtype)


@pytest.mark.usefixtures("every_path")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", DIMENSIONS)
def test_functions_of_kappa(d, dtype):
    kappa = concentrations(d, dtype)
    functions = vmf.log_normalizer, vmf.entropy, vmf.mean_resultant, vmf.circular_variance
    columns = [function(kappa, d) for function in functions]
    assert all(column.dtype == dtype for column in columns)
    for k, log_c, entropy, resultant, variance in zip(kappa.tolist(), *columns, strict=True):
        truth = exact(k, d)
        assert_within(log_c, [truth.peak, -k], dtype, (d, k))
        assert_within(entropy, [-truth.peak, k * truth.variance], dtype, (d, k))
        assert abs(float(resultant) - truth.resultant) <= TOLERANCE[dtype] * truth.resultant, (d, k)
        assert abs(float(variance) - truth.variance) <= TOLERANCE[dtype] * truth.variance, (d, k)


@pytest.mark.usefixtures("every_path")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", DIMENSIONS)
def test_logpdf_at_the_mode_the_equator_and_the_antipode(d, dtype):
    kappa, mu = concentrations(d, dtype), axis(d).astype(dtype)
    for x, drop in ((mu, 0), (axis(d, 1).astype(dtype), 1), (-mu, 2)):
        values = vmf.logpdf(x, mu, kappa)
        assert values.dtype == dtype
        for k, value in zip(kappa.tolist(), values, strict=True):
            assert_within(value, [exact(k, d).peak, -k * drop], dtype, (k, drop))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [2, 3, 10, 768])
def test_single_points(d, dtype):
    mu = axis(d).astype(dtype)
    for k in concentrations(d, dtype):
        assert_within(vmf.logpdf(mu, mu, k), [exact(float(k), d).peak], dtype, k)
        assert vmf.mean_resultant(k, d) == pytest.approx(
            float(exact(float(k), d).resultant), rel=TOLERANCE[dtype], abs=0
        )


@pytest.mark.parametrize(("dtype", "largest"), [(np.float64, 30), (np.float32, 13)])
@pytest.mark.parametrize("d", [2, 3, 50])
def test_typical_points_of_tight_distributions(d, dtype, largest):
    rng = np.random.default_rng(d)
    for k in (10.0 ** np.arange(0, largest, 3)).astype(dtype):
        mu = unit(rng, d)
        x = mu + rng.standard_normal(d) / np.sqrt(k)
        x, mu = (x / np.linalg.norm(x)).astype(dtype), mu.astype(dtype)
        terms = [exact(float(k), d).peak, -float(k) * exact_drop(x, mu)]
        assert_within(vmf.logpdf(x, mu, k), terms, dtype, k)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_dense_point_in_1e5_dimensions(dtype):
    x, mu = unit(np.random.default_rng(0), 2, 100_000).astype(dtype)
    wide_x, wide_mu = x.astype(np.longdouble), mu.astype(np.longdouble)
    drop = 1 - wide_x @ wide_mu / np.sqrt((wide_x @ wide_x) * (wide_mu @ wide_mu))
    terms = [exact(1e6, 100_000).peak, -1e6 * float(drop)]
    assert_within(vmf.logpdf(x, mu, dtype(1e6)), terms, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rounded_directions_mean_where_they_point(dtype):
    x, mu = np.array([0.58, 0.58, 0.58], dtype), np.array([0.57, 0.58, 0.57], dtype)
    for k in (1.0, 1e4, 1e8):
        terms = [exact(k, 3).peak, -k * exact_drop(x, mu)]
        assert_within(vmf.logpdf(x, mu, dtype(k)), terms, dtype, k)


def test_no_point_is_above_the_peak():
    mu = unit(np.random.default_rng(1), 200, 3)
    assert np.all(vmf.logpdf(1.007 * mu, mu, 1e300) <= vmf.logpdf(mu, mu, 1e300))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [2, 3, 10, 768])
def test_kl(d, dtype):
    rng = np.random.default_rng(d)
    kappa = concentrations(d, dtype)
    mu_p = unit(rng, d)
    mu_q = mu_p + 1e-4 * unit(rng, d)
    mu_p, mu_q = mu_p.astype(dtype), mu_q.astype(dtype)
    drop = exact_drop(mu_p, mu_q)
    values = vmf.kl(mu_p, kappa, mu_q, kappa[::-1])
    for p, q, value in zip(kappa.tolist(), kappa[::-1].tolist(), values, strict=True):
        of_p, of_q = exact(p, d), exact(q, d)
        terms = [of_p.peak, -of_q.peak, (mp.mpf(q) - p) * of_p.variance, q * of_p.resultant * drop]
        assert_within(value, terms, dtype, (p, q))
    assert np.all(vmf.kl(mu_p, kappa, mu_p, kappa) == 0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [2, 3, 10, 768])
def test_gradient_at_the_mode_is_the_circular_variance(d, dtype):
    kappa, mu = concentrations(d, dtype), unit(np.random.default_rng(d), d).astype(dtype)
    gradient = vmf.logpdf_grad(mu, mu, kappa)
    expected = [float(exact(k, d).variance) for k in kappa.tolist()]
    np.testing.assert_allclose(gradient.kappa, expected, rtol=TOLERANCE[dtype])
    assert not gradient.x.any() and not gradient.mu.any()


@pytest.mark.parametrize(
    ("d", "kappa", "value"),
    [(768, 50, 1507.0969681435092), (3, 800, 4.846734661258582), (3, 2e9, 19.578535951097011)],
)
def test_modes_that_break_other_libraries(d, kappa, value):
    assert vmf.logpdf(axis(d), axis(d), kappa) == pytest.approx(value, rel=1e-14)


def test_moments_that_break_other_libraries():
    assert vmf.mean_resultant(150, 3) == pytest.approx(0.9933333333333333, rel=1e-15)
    assert vmf.entropy(0, 3) == pytest.approx(2.531024246969291, rel=1e-15)
    assert vmf.mean_resultant(7, 5) == pytest.approx(0.738092974491790, rel=1e-14)


@pytest.mark.parametrize("d", [2, 3, 7, 100])
@pytest.mark.parametrize("kappa", [0.1, 5.0, 200.0])
def test_agrees_with_scipy_where_scipy_works(d, kappa):
    rng = np.random.default_rng(d)
    x, mu = unit(rng, 6, d), unit(rng, d)
    peer = stats.vonmises_fisher(mu, kappa)
    np.testing.assert_allclose(vmf.logpdf(x, mu, kappa), peer.logpdf(x), rtol=1e-11)
    np.testing.assert_allclose(vmf.pdf(x, mu, kappa), peer.pdf(x), rtol=1e-10)
    np.testing.assert_allclose(vmf.entropy(kappa, d), peer.entropy(), rtol=1e-11)


def test_kl_is_the_integral_that_defines_it():
    p, q = (np.array([1.0, 0.0]), 3.0), (np.array([0.6, 0.8]), 40.0)

    def integrand(angle):
        x = [np.cos(angle), np.sin(angle)]
        return vmf.pdf(x, *p) * (vmf.logpdf(x, *p) - vmf.logpdf(x, *q))

    assert vmf.kl(*p, *q) == pytest.approx(integrate.quad(integrand, -np.pi, np.pi)[0], rel=1e-10)
