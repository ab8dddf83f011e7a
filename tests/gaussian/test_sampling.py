"""The samplers' distributions, shapes and seeds."""

import numpy as np
import pytest
from gaussian.reference import random_cov
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from derivable import gaussian, gaussian_mixture
from derivable._numerics import mixing


def assert_gaussian(x, mean, cov):
    white = np.linalg.solve(np.linalg.cholesky(cov), (x - mean).T)
    assert stats.kstest(white.ravel(), "norm").pvalue > 1e-4
    assert_allclose(white @ white.T / len(x), np.eye(len(mean)), atol=6 / np.sqrt(len(x)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [1, 3, 20])
def test_one_gaussian(d, dtype):
    rng = np.random.default_rng(d)
    mean, sigma, cov = rng.normal(size=(2, d)), rng.uniform(0.1, 9, (2, d)), random_cov(rng, 2, d)
    diagonal = gaussian.sample(mean.astype(dtype), sigma=sigma.astype(dtype), size=1500, rng=1)
    full = gaussian.sample(mean.astype(dtype), cov=cov.astype(dtype), size=1500, rng=2)
    assert diagonal.dtype == full.dtype == dtype
    for row in range(2):
        assert_gaussian(diagonal[:, row], mean[row], np.diag(sigma[row] ** 2))
        assert_gaussian(full[:, row], mean[row], cov[row])


@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("kind", ["sigma", "cov", "per-row cov"])
def test_each_row_of_a_batch_has_its_own_mixture(d, kind):
    rng, n = np.random.default_rng(0), 30_000
    mean = rng.normal(size=(2, 4, d))
    mean[..., 0] = 100 * np.arange(4)
    weights = np.array([[0.5, 0, 0.3, 0.2], [0.2, 0.3, 0.5, 0]])
    cov = random_cov(rng, 2, 4, d) if kind == "per-row cov" else random_cov(rng, 4, d)
    spread = {"cov": cov}
    if kind == "sigma":
        spread, cov = {"sigma": np.sqrt(np.linalg.diagonal(cov))}, cov * np.eye(d)
    x = gaussian_mixture.sample(mean, **spread, weights=weights, size=n, rng=1)
    for row in range(2):
        labels = np.round(x[:, row, 0] / 100).astype(int)
        counts, live = np.bincount(labels, minlength=4), weights[row] > 0
        assert not counts[~live].any()
        assert stats.chisquare(counts[live], n * weights[row, live]).pvalue > 1e-4
        assert abs(np.corrcoef(labels[1:], labels[:-1])[0, 1]) < 0.03
        for k in np.flatnonzero(live):
            own = np.broadcast_to(cov, (2, 4, d, d))[row, k]
            assert_gaussian(x[labels == k, row][:2000], mean[row, k], own)


def test_many_components_given_by_logits():
    logits = np.where(np.arange(300) % 3 == 2, -np.inf, np.linspace(1000, 1001, 300))
    x = gaussian_mixture.sample(
        np.arange(300)[:, None], sigma=1e-3, logits=logits, size=20_000, rng=0
    )
    counts, wanted = (
        np.bincount(np.round(x[:, 0]).astype(int), minlength=300),
        np.exp(logits - 1000),
    )
    assert not counts[2::3].any()
    live = wanted > 0
    assert stats.chisquare(counts[live], 20_000 * wanted[live] / wanted.sum()).pvalue > 1e-4


def test_the_extreme_uniform_numbers_never_choose_a_zero_weight():
    class Extremes:
        def random(self, count):
            return np.array([0, np.nextafter(1, 0)])

    assert mixing.choose(Extremes(), np.array([0, *[0.1] * 10, 0]), 2).tolist() == [1, 10]


SAMPLERS = [
    lambda **options: gaussian.sample(np.zeros((5, 2)), sigma=1, **options),
    lambda **options: gaussian.sample([0, 0], cov=[np.eye(2)] * 5, **options),
    lambda **options: gaussian_mixture.sample(
        np.eye(2), sigma=1, logits=np.ones((5, 2)), **options
    ),
    lambda **options: gaussian_mixture.sample(
        np.zeros((5, 3, 2)), cov=np.eye(2), weights=[0.33] * 3, **options
    ),
]


@pytest.mark.parametrize("sample", SAMPLERS)
def test_shapes_and_seeds(sample):
    assert sample().shape == (5, 2)
    assert sample(size=0).shape == (0, 5, 2)
    first = sample(size=(3, 4), rng=7)
    assert first.shape == (3, 4, 5, 2) and len(np.unique(first)) == first.size
    stream = np.random.default_rng(7)
    assert_array_equal(sample(size=(3, 4), rng=stream), first)
    assert not np.array_equal(sample(size=(3, 4), rng=stream), first)


def test_an_empty_batch():
    assert gaussian.sample(np.zeros((0, 2)), sigma=1, size=3).shape == (3, 0, 2)
    assert gaussian_mixture.sample(np.zeros((0, 3, 2)), sigma=1, logits=[0] * 3).shape == (0, 2)
