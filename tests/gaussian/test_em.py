"""Fitting mixtures."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.mixture import GaussianMixture

from derivable import gaussian, gaussian_mixture
from derivable._numerics.em import search
from derivable.gaussian_mixture import CollapseWarning, ConvergenceWarning, fit

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
kinds = pytest.mark.parametrize("covariance", ["diag", "full"])

MEAN, WEIGHTS = np.array([[0, 0], [4, 1], [1, 5]]), np.array([0.5, 0.3, 0.2])
COV = np.array([[[1, 0.5], [0.5, 1]], [[0.5, -0.2], [-0.2, 2]], [[1.5, 0], [0, 0.3]]])
X = gaussian_mixture.sample(MEAN, cov=COV, weights=WEIGHTS, size=900, rng=0)


def deviations(result):
    return result.sigma if result.cov is None else np.sqrt(np.linalg.diagonal(result.cov))


def parameters(result):
    return {name: getattr(result, name) for name in ("mean", "sigma", "cov", "weights")}


@kinds
def test_it_reaches_the_optimum_of_scikit_learn(covariance):
    ours = fit(X, 3, covariance=covariance, rng=0)
    peer = GaussianMixture(3, covariance_type=covariance, tol=1e-12, reg_covar=0, max_iter=999)
    order = np.argsort(-peer.set_params(random_state=0).fit(X).weights_)
    assert ours.converged
    assert_allclose(ours.mean, peer.means_[order], atol=1e-3)
    assert_allclose(ours.responsibilities, peer.predict_proba(X)[:, order], atol=1e-3)
    assert ours.bic == pytest.approx(peer.bic(X), abs=1e-4)
    assert ours.loglik == pytest.approx(gaussian_mixture.logpdf(X, **parameters(ours)).sum(), 1e-12)


def test_it_recovers_the_truth_and_bic_finds_the_count():
    fits = [fit(X, count, covariance="full", rng=1, n_init=2) for count in (1, 2, 3, 4)]
    assert np.argmin([result.bic for result in fits]) == 2
    assert fits[0].loglik == pytest.approx(gaussian.fit(X, covariance="full").loglik)
    assert_allclose(fits[2].mean, MEAN, atol=0.25)
    assert_allclose(fits[2].cov, COV, atol=0.4)
    assert_allclose(fits[2].weights, WEIGHTS, atol=0.04)


@kinds
def test_weights_count_as_copies(covariance):
    counts = np.arange(900) % 3
    weighted = fit(X, 3, covariance=covariance, sample_weight=counts, rng=0, n_init=2)
    copied = fit(np.repeat(X, counts, axis=0), 3, covariance=covariance, rng=0, n_init=2)
    assert weighted.bic == pytest.approx(copied.bic, abs=1e-4)
    assert_allclose(weighted.mean, copied.mean, atol=1e-3)
    assert weighted.responsibilities.shape == (900, 3)


@pytest.mark.parametrize(
    ("covariance", "unit"), [("diag", [1e-200, 1e200]), ("full", [1e-99, 1e99])]
)
def test_units_and_offsets_change_nothing(covariance, unit):
    plain = fit(X, 3, covariance=covariance, rng=0, n_init=2)
    moved = fit((X + 1e8) * unit, 3, covariance=covariance, rng=0, n_init=2)
    assert_allclose(moved.mean / unit - 1e8, plain.mean, atol=1e-3)
    assert_allclose(deviations(moved) / unit, deviations(plain), rtol=1e-3)


@kinds
def test_tight_clusters_far_apart_keep_their_own_widths(covariance):
    mean, sigma = [[0, 0], [1e8, 0], [20, 0]], [[1, 1], [0.1, 2], [1, 0.01]]
    x = gaussian_mixture.sample(mean, sigma=sigma, weights=WEIGHTS, size=600, rng=0)
    assert_allclose(deviations(fit(x, 3, covariance=covariance, rng=0)), sigma, rtol=0.2)


def test_the_default_starts_find_every_cluster():
    grid = 8.0 * np.array([[i, j] for i in range(4) for j in range(3)])
    line = np.c_[8.0 * np.arange(6), np.zeros((6, 5))]
    for seed, mean in enumerate([grid, line]):
        x = gaussian_mixture.sample(mean, sigma=1, logits=np.zeros(len(mean)), size=900, rng=seed)
        found = fit(x, len(mean), rng=seed).mean
        assert np.linalg.norm(found[:, None] - mean, axis=-1).min(0).max() < 0.6


def test_a_rare_distant_cluster_survives_the_sampling_of_large_data():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(15_000, 1)), 1000 + rng.normal(size=(5, 1))]
    assert_allclose(fit(x, 2, rng=0, n_init=2).weights * len(x), [15_000, 5])


def test_overlapping_components_converge():
    x = gaussian_mixture.sample([[0], [1.5]], sigma=1, weights=[0.6, 0.4], size=2000, rng=0)
    result = fit(x, 2, rng=0, n_init=2)
    slopes = gaussian_mixture.logpdf_grad(x, **parameters(result))
    assert result.n_iter < 500
    assert max(np.abs(slopes.mean).max(), np.abs(slopes.sigma).max()) / len(x) < 1e-4


@kinds
def test_an_outlier_gets_no_component_of_its_own(covariance):
    result = fit(np.r_[X[:300], [[14, 14]]], 3, covariance=covariance, rng=0)
    assert deviations(result).min() > 0.3 and result.weights.min() > 0.02


@kinds
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_copies_of_one_point_are_held_at_the_floor(covariance, dtype):
    x = np.r_[X[:200], np.tile([30.1, -20.7], (100, 1))].astype(dtype) * dtype(1e-7)
    with pytest.warns(CollapseWarning, match=r"Components \[1\]"):
        result = fit(x, 2, covariance=covariance, rng=0, n_init=2)
    assert_allclose(deviations(result), [x[:200].std(0), 1e-3 * x.std(0)], rtol=1e-4)
    assert result.mean.dtype == result.responsibilities.dtype == dtype
    assert np.isfinite(gaussian_mixture.logpdf(x, **parameters(result))).all()


@kinds
@pytest.mark.parametrize("seed", range(4))
def test_awkward_small_data_always_gives_a_usable_fit(covariance, seed):
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(size=(rng.integers(8, 25), 2)) * 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CollapseWarning)
        result = fit(x, 4, covariance=covariance, rng=seed, n_init=2)
    assert result.loglik == pytest.approx(gaussian_mixture.logpdf(x, **parameters(result)).sum())
    assert (deviations(result) > 0.99e-3 * x.std(0)).all()


def test_more_rounds_never_lose_and_stopping_early_warns(monkeypatch):
    monkeypatch.setattr(search, "TRIAL_ROUNDS", 0)
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        fits = [fit(X, 5, rng=0, n_init=1, max_iter=rounds, tol=0) for rounds in range(1, 12)]
    assert caught[0].filename == __file__
    assert [result.n_iter for result in fits] == list(range(1, 12))
    assert not any(result.converged for result in fits)
    assert (np.diff([result.loglik for result in fits]) > -1e-9).all()


def test_a_seed_repeats_and_only_long_fits_report(capsys, monkeypatch):
    first = fit(X, 2, rng=3, n_init=1)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(search, "QUIET_SECONDS", 0)
    assert_array_equal(fit(X, 2, rng=3, n_init=1, progress=False).mean, first.mean)
    assert capsys.readouterr() == ("", "")
    fit(X, 2, rng=3, n_init=1)
    assert "start 1 of 1: round 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X[:3], {"n_components": 5}, "only 3 distinct points.*more points than components"),
        (np.tile(X[:2], (50, 1)), {"n_components": 3}, "only 2 distinct points"),
        (X, {"n_components": 0}, "n_components"),
        (X, {"n_components": 2.5}, "n_components"),
        (X, {"n_components": 2, "n_init": 0}, "n_init"),
        (X, {"n_components": 2, "tol": np.nan}, "tol"),
    ],
)
def test_bad_requests(x, options, message):
    with pytest.raises(ValueError, match=message):
        fit(x, **options)
