import dataclasses

import numpy as np
import pytest
from scipy import stats
from vmf.reference import axis, exact, unit

from derivable import vmf, vmf_mixture


def pair(angle, d):
    """Two points at plus and minus `angle` from the first axis."""
    return np.cos(angle) * axis(d) + np.outer([1, -1], np.sin(angle) * axis(d, 1))


def test_two_points_a_microradian_from_an_axis():
    assert vmf.fit(pair(1e-6, 3)).kappa == pytest.approx(2.0e12, rel=1e-12)


@pytest.mark.parametrize("angle", [1e-100, 1e-20, 1e-6, 0.1, 0.8, 1.3, 1.57])
@pytest.mark.parametrize("d", [2, 3, 10, 768, 100_000])
def test_the_fit_solves_the_likelihood_equation(d, angle):
    fit = vmf.fit(pair(angle, d))
    truth = exact(float(fit.kappa), d)
    assert float(truth.variance) == pytest.approx(2 * np.sin(angle / 2) ** 2, rel=1e-13, abs=0)
    assert float(truth.resultant) == pytest.approx(np.cos(angle), abs=1e-14)
    np.testing.assert_allclose(fit.mu, axis(d), atol=1e-12)


def test_fishers_lava_flows():
    declination = np.radians([343.2, 62.0, 36.9, 27.0, 359.0, 5.7, 50.4, 357.6, 44.0])
    inclination = np.radians([66.1, 68.7, 70.1, 82.1, 79.5, 73.0, 69.3, 58.8, 51.4])
    level = np.cos(inclination)
    x = np.stack(
        [level * np.cos(declination), level * np.sin(declination), np.sin(inclination)], -1
    )
    fit = vmf.fit(x)
    north, east, down = fit.mu
    assert np.degrees(np.arctan2(east, north)) == pytest.approx(24.27, abs=0.005)
    assert np.degrees(np.arcsin(down)) == pytest.approx(70.89, abs=0.005)
    assert fit.kappa == pytest.approx(39.47, abs=0.005)
    assert 8 / (9 * vmf.circular_variance(fit.kappa, 3)) == pytest.approx(35.08, abs=0.005)


@pytest.mark.parametrize("d", [2, 3, 6])
def test_the_record_agrees_with_scipy_and_with_logpdf(d):
    x = vmf.sample(unit(np.random.default_rng(d), d), 12, size=300, rng=0)
    fit, (mu, kappa) = vmf.fit(x), stats.vonmises_fisher.fit(x)
    np.testing.assert_allclose(fit.mu, mu, atol=1e-14)
    assert fit.kappa == pytest.approx(kappa, rel=1e-9)
    assert fit.loglik == pytest.approx(vmf.logpdf(x, fit.mu, fit.kappa).sum(), rel=1e-12)
    assert fit.bic == pytest.approx(d * np.log(300) - 2 * fit.loglik)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.kappa = 1


def test_a_tight_cluster_with_a_distant_first_point_of_little_weight():
    x = np.vstack([-axis(3), pair(1e-9, 3)])
    assert vmf.fit(x, sample_weight=[1e-40, 1, 1]).kappa == pytest.approx(2e18, rel=1e-12)


def test_weights_count_as_repeats():
    x, repeats = unit(np.random.default_rng(0), 6, 4), np.array([0, 1, 2, 3, 1, 5])
    weighted, repeated = vmf.fit(x, sample_weight=repeats), vmf.fit(np.repeat(x, repeats, axis=0))
    for name in ("mu", "kappa", "loglik"):
        np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-12)


def test_rounded_and_single_precision_points():
    x = vmf.sample(axis(3), 50, size=100, rng=0)
    scaled = x * np.random.default_rng(0).uniform(0.991, 1.009, (100, 1))
    assert vmf.fit(scaled).kappa == pytest.approx(vmf.fit(x).kappa, rel=1e-13)
    single = vmf.fit(x.astype(np.float32))
    assert single.mu.dtype == single.kappa.dtype == np.float32
    assert single.kappa == pytest.approx(vmf.fit(x).kappa, rel=1e-5)


def test_points_that_balance_are_fitted_by_the_uniform_distribution():
    fit = vmf.fit([[0, 0, 1], [0, 0, -1]])
    assert fit.kappa == 0
    assert np.linalg.norm(fit.mu) == 1
    assert fit.loglik == pytest.approx(-2 * np.log(4 * np.pi))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scales", [[1], [1, 1, 1], [1, 1.003, 0.996]])
def test_one_direction_is_refused(scales, dtype):
    x = np.outer(scales, unit(np.random.default_rng(0), 3)).astype(dtype)
    with pytest.raises(ValueError, match="identical"):
        vmf.fit(x)
    with pytest.raises(ValueError, match="identical"):
        vmf_mixture.fit(x, 1)


@pytest.mark.parametrize("fit", [vmf.fit, lambda x: vmf_mixture.fit(x, 2)])
def test_bad_rows_are_named(fit):
    x = unit(np.random.default_rng(0), 9, 3)
    for bad in (np.nan, 2.0, 0.0):
        spoilt = x.copy()
        spoilt[4] *= bad
        with pytest.raises(ValueError, match=r"x.*4"):
            fit(spoilt)


@pytest.mark.parametrize(
    ("d", "kappa"),
    [(2, [300, 40, 90]), (3, [20, 200, 50]), (3, [1e16, 30, 1e9]), (100, [200, 900, 90])],
)
def test_mixture_recovers_its_parameters(d, kappa):
    mu, weights = np.array([axis(d), axis(d, 1), -axis(d)]), [0.5, 0.3, 0.2]
    x = vmf_mixture.sample(mu, kappa, weights=weights, size=3000, rng=0)
    fit = vmf_mixture.fit(x, 3, rng=0)
    assert fit.converged
    np.testing.assert_allclose(fit.weights, weights, atol=0.03)
    np.testing.assert_allclose(fit.kappa, kappa, rtol=0.2)
    np.testing.assert_allclose(fit.mu, mu, atol=0.03)
    parameters = {"mu": fit.mu, "kappa": fit.kappa, "weights": fit.weights}
    assert fit.loglik == pytest.approx(vmf_mixture.logpdf(x, **parameters).sum(), rel=1e-9)
    assert fit.loglik >= vmf_mixture.logpdf(x, mu, kappa, weights=weights).sum()
    assert fit.bic == pytest.approx((3 * d + 2) * np.log(3000) - 2 * fit.loglik)
    np.testing.assert_allclose(fit.responsibilities, vmf_mixture.responsibilities(x, **parameters))


def test_mixture_of_one_is_the_single_fit():
    x, weight = unit(np.random.default_rng(0), 40, 3), np.arange(40)
    mixture, single = vmf_mixture.fit(x, 1, sample_weight=weight), vmf.fit(x, sample_weight=weight)
    assert mixture.kappa[0] == pytest.approx(single.kappa, rel=1e-12)
    assert mixture.bic == pytest.approx(single.bic, rel=1e-12)


def test_mixture_fit_repeats_with_a_seed_and_keeps_float32():
    x = vmf_mixture.sample(np.eye(3)[:2], [30, 60], weights=[0.6, 0.4], size=300, rng=0)
    first, second = (vmf_mixture.fit(x.astype(np.float32), 2, rng=5) for _ in range(2))
    assert np.array_equal(first.kappa, second.kappa)
    for name in ("mu", "kappa", "weights", "responsibilities"):
        assert getattr(first, name).dtype == np.float32


def test_a_repeated_point_does_not_give_an_infinite_fit(recwarn):
    x = np.vstack([vmf.sample(axis(3), 30, size=100, rng=0), np.tile(-axis(3), (20, 1))])
    fit = vmf_mixture.fit(x, 2, rng=0)
    assert np.isfinite(fit.loglik) and np.all(fit.kappa < 1e8)


def test_mixture_says_when_it_cannot_finish():
    x = unit(np.random.default_rng(0), 200, 3)
    with pytest.warns(UserWarning, match="converge"):
        assert not vmf_mixture.fit(x, 3, max_iter=2, rng=0).converged
    with pytest.raises(ValueError, match="components"):
        vmf_mixture.fit(x[:2], 3)


def test_a_tight_component_beside_a_broad_one_is_found_where_k_means_splits_otherwise():
    centres = [[0.95, 0.15, 0.27], [0.59, 0.76, 0.28], [0.67, 0.31, 0.68]]
    x = vmf_mixture.sample(centres, [80, 60, 180], weights=[0.5, 0.35, 0.15], size=60, rng=7)
    tight = x @ centres[0] > 0.95
    parts = vmf.fit(x[tight]), vmf.fit(x[~tight])
    by_hand = vmf_mixture.logpdf(
        x, [p.mu for p in parts], [p.kappa for p in parts], weights=[tight.mean(), 1 - tight.mean()]
    )
    for seed in range(3):
        assert vmf_mixture.fit(x, 2, rng=seed).loglik >= by_hand.sum() > 11
