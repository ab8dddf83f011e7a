"""The accuracy table, against mpmath, on every code path."""

import numpy as np
import pytest
from gaussian import reference
from gaussian.reference import TOLERANCE, assert_close, mp
from hypothesis import given, settings
from hypothesis import strategies as st

from derivable import gaussian, gaussian_mixture

dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])
DECADES = {np.float64: 200, np.float32: 25}
OFFSET_DECADES = {np.float64: 8, np.float32: 4}


def extreme(rng, dtype, *shape):
    """Points a few deviations from means that are far from zero, with deviations of every size."""
    sigma = 10 ** rng.uniform(-DECADES[dtype], DECADES[dtype], shape)
    mean = sigma * rng.normal(size=shape) * 10 ** rng.uniform(0, OFFSET_DECADES[dtype], shape)
    x = mean + sigma * rng.normal(size=shape) * 10 ** rng.uniform(-2, 2, shape)
    return x.astype(dtype), mean.astype(dtype), sigma.astype(dtype)


@dtypes
def test_diagonal_logpdf(dtype, every_path):
    x, mean, sigma = extreme(np.random.default_rng(0), dtype, 60, 3)
    for got, *row in zip(gaussian.logpdf(x, mean, sigma=sigma), x, mean, sigma, strict=True):
        assert_close(got, reference.diagonal_logpdf(*row), dtype)
        assert_close(
            gaussian.logpdf(*row[:2], sigma=row[2]), reference.diagonal_logpdf(*row), dtype
        )


@dtypes
def test_a_hundred_thousand_dimensions(dtype):
    x, mean, sigma = (np.array(v, dtype) for v in ([0.3, -1], [0.1, 0.2], [0.1, 0.7]))
    value, size = reference.diagonal_logpdf(x, mean, sigma)
    x, mean, sigma = (np.tile(v, 50_000) for v in (x, mean, sigma))
    assert_close(gaussian.logpdf(x, mean, sigma=sigma), (50_000 * value, 50_000 * size), dtype)
    mixed = gaussian_mixture.logpdf(x, np.stack([mean, mean]), sigma=sigma, weights=[0.5, 0.5])
    assert_close(mixed, (50_000 * value, 50_000 * size), dtype)


@dtypes
def test_entropy_and_log_det(dtype):
    for sigma in extreme(np.random.default_rng(1), dtype, 20, 4)[2]:
        at_mode, size = reference.diagonal_logpdf(0 * sigma, 0 * sigma, sigma)
        assert_close(gaussian.entropy(sigma=sigma), (2 - at_mode, size), dtype)
        log_det = -2 * at_mode - 4 * mp.log(2 * mp.pi)
        assert_close(gaussian.log_det_cov(sigma=sigma), (log_det, 2 * size), dtype)


@dtypes
@pytest.mark.parametrize("condition", [1e1, 1e4])
def test_full_logpdf_does_not_mind_the_units(dtype, condition, every_path):
    rng, d = np.random.default_rng(2), 5
    rotation = np.linalg.qr(rng.normal(size=(8, d, d)))[0]
    shape = (rotation * np.geomspace(1, condition, d)) @ rotation.mT
    unit = 10 ** rng.uniform(-DECADES[dtype] / 2, DECADES[dtype] / 2, (8, d))
    cov = ((shape + shape.mT) / 2 * (unit[:, None] * unit[..., None])).astype(dtype)
    mean, x = (unit * (100 + rng.normal(size=(2, 8, d)))).astype(dtype)
    for got, *row in zip(gaussian.logpdf(x, mean, cov=cov), x, mean, cov, strict=True):
        value, size = reference.full_logpdf(*row)
        assert abs(float(got) - value) <= d * np.finfo(dtype).eps * condition * size


@dtypes
def test_kl_keeps_its_relative_accuracy_near_zero(dtype, every_path):
    eps = np.finfo(dtype).eps
    gaps = np.r_[np.geomspace(eps, 0.9, 30), 0.125 * (1 + eps * np.arange(-2, 3))]
    ratios = np.r_[1 + gaps, 1 - gaps, np.geomspace(1e-9, 1e9, 8)]
    q = np.tile(np.array([1.3, 10.0 ** DECADES[dtype], 10.0 ** -DECADES[dtype]]), len(ratios))
    p, q = (np.repeat(ratios, 3) * q).astype(dtype)[:, None], q.astype(dtype)[:, None]
    for got, a, b in zip(gaussian.kl(0 * p, 0 * q, sigma_p=p, sigma_q=q), p, q, strict=True):
        wanted = reference.diagonal_kl(0, 0, a, b)
        assert_close(got, (wanted, wanted + 1e-70), dtype)


def test_kl_when_the_ratio_of_deviations_underflows():
    wanted = reference.diagonal_kl(0, 0, 1e-200, 1e200)
    assert_close(gaussian.kl([0], [0], sigma_p=1e-200, sigma_q=1e200), (wanted, wanted), np.float64)
    assert gaussian.kl([0], [0], sigma_p=1e200, sigma_q=1e-200) == np.inf


def test_full_kl_near_zero():
    cov = reference.random_cov(np.random.default_rng(3), 4)
    assert gaussian.kl(np.ones(4), np.ones(4), cov_p=cov, cov_q=cov) == 0
    got = gaussian.kl(np.ones(4), np.ones(4), cov_p=cov * (1 + 2**-30), cov_q=cov)
    assert got == pytest.approx(2.0**-60, rel=1e-5, abs=0)


@dtypes
@pytest.mark.parametrize("mix", ["weights", "logits"])
def test_mixture_logpdf(dtype, mix, every_path):
    rng = np.random.default_rng(4)
    x, centre, unit = extreme(rng, dtype, 40, 1, 2)
    mean = (centre + unit * rng.normal(size=(40, 3, 2)) * 30).astype(dtype)
    sigma = (unit * 10 ** rng.uniform(-1, 1, (40, 3, 2))).astype(dtype)
    logits = rng.normal(size=(40, 3)) * 20
    logits[::3, 1] = -np.inf
    weights = np.exp(logits) / np.exp(logits).sum(1, keepdims=True) * 0.99
    mixes = (weights if mix == "weights" else logits + 1e4).astype(dtype)
    values = gaussian_mixture.logpdf(x[:, 0], mean, sigma=sigma, **{mix: mixes})
    for got, *row, own in zip(values, x, mean, sigma, mixes, strict=True):
        assert_close(got, reference.mixture_logpdf(*row, **{mix: own}), dtype)


@dtypes
@pytest.mark.parametrize("apart", [1, 30, 1e4])
def test_many_points_under_wide_components_that_lie_far_apart(dtype, apart, every_path):
    rng = np.random.default_rng(5)
    mean, sigma = rng.normal(size=(6, 24)) * apart + 50, rng.uniform(0.5, 2, (6, 24))
    mean, sigma, weights = mean.astype(dtype), sigma.astype(dtype), np.full(6, 1 / 6, dtype)
    x = gaussian_mixture.sample(mean, sigma=sigma, weights=weights, size=3000, rng=0)
    values = gaussian_mixture.logpdf(x, mean, sigma=sigma, weights=weights)
    for got, point in zip(values[:8], x, strict=False):
        assert_close(got, reference.mixture_logpdf(point, mean, sigma, weights), dtype)


@dtypes
@pytest.mark.parametrize(
    ("mix", "wanted"),
    [({"weights": [1, 0]}, -1250.9189385332047), ({"logits": [0, -800]}, -800.9189385332047)],
)
@pytest.mark.parametrize("spread", [{"sigma": 1}, {"cov": [[1]]}])
def test_a_component_without_weight_on_top_of_the_point(dtype, mix, wanted, spread):
    for x in (np.array([50], dtype), np.full((5000, 1), 50, dtype)):
        got = gaussian_mixture.logpdf(x, [[0], [50]], **spread, **mix)
        assert got.dtype == dtype
        np.testing.assert_allclose(got, wanted, rtol=TOLERANCE[dtype])


@pytest.mark.parametrize("mix", [{"weights": [0.5, 0.5]}, {"logits": [0, 0]}])
def test_overflow_gives_minus_infinity_and_spoils_no_other_component(mix):
    assert gaussian.logpdf([1], [0], sigma=1e-200) == -np.inf
    assert gaussian_mixture.logpdf([1], [[0], [2]], sigma=1e-200, **mix) == -np.inf
    result = gaussian_mixture.logpdf_grad([1], [[0], [1]], sigma=[[1e-200], [1]], **mix)
    assert result.value == pytest.approx(np.log(0.5 / np.sqrt(2 * np.pi)))
    assert result.sigma.tolist() == [[0], [-1]]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.floats(-200, 200), st.floats(-1e8, 1e8), st.floats(-50, 50)),
        min_size=1,
        max_size=6,
    )
)
def test_any_diagonal_gaussian(axes):
    decades, offset, z = np.array(axes).T
    sigma = 10**decades
    mean, x = offset * sigma, (offset + z) * sigma
    result = gaussian.logpdf_grad(x, mean, sigma=sigma)
    assert_close(result.value, reference.diagonal_logpdf(x, mean, sigma), np.float64)
    assert all(np.isfinite(field).all() for field in result)
    assert gaussian.kl(x, mean, sigma_p=sigma, sigma_q=sigma * np.exp(z)) >= 0
