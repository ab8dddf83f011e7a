"""Seeded properties of the single distribution and of mixtures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from vmf.reference import TOLERANCE, assert_within, axis, exact, exact_drop, unit

from derivable import vmf, vmf_mixture

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
dimensions = st.one_of(st.integers(2, 5), st.integers(6, 80), st.integers(81, 100_000))
kappas = st.one_of(st.floats(0.01, 60), st.floats(-30, 30).map(lambda power: 10**power))
generators = st.integers(0, 2**32).map(np.random.default_rng)
dtypes = st.sampled_from([np.float64, np.float32])


@settings(seeded, max_examples=100)
@given(dimensions, kappas, dtypes)
def test_accuracy_between_the_grid_points(d, kappa, dtype):
    kappa = dtype(kappa)
    truth = exact(float(kappa), d)
    assert_within(vmf.entropy(kappa, d), [-truth.peak, float(kappa) * truth.variance], dtype)
    assert abs(float(vmf.mean_resultant(kappa, d)) / truth.resultant - 1) <= TOLERANCE[dtype]
    assert abs(float(vmf.circular_variance(kappa, d)) / truth.variance - 1) <= TOLERANCE[dtype]


@seeded
@given(st.integers(2, 12), kappas, generators, dtypes)
def test_logpdf_of_its_own_draws(d, kappa, rng, dtype):
    mu, kappa = unit(rng, d).astype(dtype), dtype(kappa)
    x = vmf.sample(mu, kappa, rng=rng)
    terms = [exact(float(kappa), d).peak, -float(kappa) * exact_drop(x, mu)]
    assert_within(vmf.logpdf(x, mu, kappa), terms, dtype)


@seeded
@given(st.integers(2, 12), st.floats(0, 100), st.floats(0, 100), generators)
def test_rotation_changes_nothing_and_kl_is_not_negative(d, kappa_p, kappa_q, rng):
    x, mu = unit(rng, 2, d)
    turn = np.linalg.qr(rng.standard_normal((d, d)))[0]
    turned = vmf.logpdf(turn @ x, turn @ mu, kappa_p)
    assert turned == pytest.approx(vmf.logpdf(x, mu, kappa_p), abs=1e-12)
    assert vmf.kl(x, kappa_p, mu, kappa_q) >= -1e-13


def assert_gradients_match_differences(module, rng, **arguments):
    gradient = module.logpdf_grad(**arguments)
    np.testing.assert_allclose(gradient.value, module.logpdf(**arguments), rtol=1e-13, atol=1e-13)
    for name, value in arguments.items():
        nudge = 1e-6 * rng.standard_normal(np.shape(value))
        up, down = (module.logpdf(**{**arguments, name: value + s * nudge}).sum() for s in (1, -1))
        assert np.shape(getattr(gradient, name)) == np.shape(value)
        slope = np.sum(getattr(gradient, name) * nudge)
        assert slope == pytest.approx((up - down) / 2, rel=1e-5, abs=1e-12), name


@seeded
@given(st.sampled_from([2, 3, 7, 70]), st.booleans(), generators)
def test_gradients(d, shared, rng):
    rows = () if shared else (4,)
    x, mu = 1.004 * unit(rng, 4, d), 0.997 * unit(rng, *rows, d)
    assert_gradients_match_differences(vmf, rng, x=x, mu=mu, kappa=10 ** rng.uniform(-2, 2, rows))


@seeded
@given(
    st.sampled_from([2, 3, 7]), st.booleans(), st.sampled_from(["weights", "logits"]), generators
)
def test_mixture_is_the_weighted_sum_and_has_its_gradients(d, shared, form, rng):
    rows = () if shared else (4,)
    x, mu, kappa = unit(rng, 4, d), unit(rng, *rows, 3, d), 10 ** rng.uniform(-2, 2, (*rows, 3))
    weights = rng.dirichlet([5, 5, 5], rows)
    mix = {form: 1.01 * weights if form == "weights" else np.log(weights) + 7}
    joint = vmf.logpdf(x[:, None], mu, kappa) + np.log(weights)
    expected = special.logsumexp(joint, axis=-1)
    np.testing.assert_allclose(vmf_mixture.logpdf(x, mu, kappa, **mix), expected, atol=1e-12)
    np.testing.assert_allclose(vmf_mixture.pdf(x, mu, kappa, **mix), np.exp(expected), rtol=1e-12)
    shares = vmf_mixture.responsibilities(x, mu, kappa, **mix)
    np.testing.assert_allclose(shares, special.softmax(joint, axis=-1), atol=1e-13)
    assert_gradients_match_differences(vmf_mixture, rng, x=x, mu=mu, kappa=kappa, **mix)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [3, 768])
def test_a_zero_weight_does_not_count_and_a_tiny_one_does(d, dtype):
    mu, kappa = np.array([axis(d), -axis(d)], dtype), np.array([1e4, 1e4], dtype)
    peak = exact(1e4, d).peak
    for mix in ({"weights": [1, 0]}, {"logits": [0, -np.inf]}):
        assert_within(vmf_mixture.logpdf(mu[1], mu, kappa, **mix), [peak, -2e4], dtype)
        assert vmf_mixture.responsibilities(mu[1], mu, kappa, **mix).tolist() == [1, 0]
    assert_within(vmf_mixture.logpdf(mu[1], mu, kappa, logits=[0, -800]), [peak, -800], dtype)
    gradient = vmf_mixture.logpdf_grad(mu[1], mu, kappa, logits=[0, -np.inf])
    assert all(np.isfinite(field).all() for field in gradient)


@pytest.mark.parametrize("d", [2, 3, 100])
def test_mixture_over_the_whole_range_of_kappa(d):
    mu, kappa = np.array([axis(d), axis(d, 1), -axis(d)]), [0, 1e16, 1e300]
    values = vmf_mixture.logpdf(mu, mu, kappa, weights=[0.33, 0.33, 0.33])
    for value, k in zip(values, kappa, strict=True):
        # The uniform component reaches every point, and on a circle it still shows at 1e16.
        uniform = np.log1p(np.exp(float(exact(0, d).peak - exact(k, d).peak))) if k else 0
        assert_within(value, [exact(k, d).peak, uniform, -np.log(3)], np.float64)
