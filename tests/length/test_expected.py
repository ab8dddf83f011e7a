"""Accuracy, against mpmath and against things that share no formula with the library."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from length import reference
from numpy.testing import assert_allclose
from scipy import special, stats

from derivable import length

RATIOS = np.concatenate([[0], np.geomspace(1e-8, 1e8, 17), np.linspace(0.5, 12, 24)])
PRECISIONS = [(np.float64, 2e-14), (np.float32, 2e-6)]
seeded = settings(max_examples=60, derandomize=True, deadline=None)


def along_first_axis(lengths, d, dtype=np.float64):
    delta = np.zeros((len(lengths), d), dtype)
    delta[:, 0] = lengths
    return delta


def random_segment(rng, d):
    """Means and deviations over many orders of magnitude, some of them zero."""
    delta, sigma = 10 ** (-9 * rng.random((2, d)) ** 2) * (rng.random((2, d)) < 0.7)
    sigma[0] = 10 ** rng.uniform(-3, 1)
    return delta * rng.choice([-1, 1], d), sigma


@pytest.mark.parametrize(("dtype", "rtol"), PRECISIONS)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 7, 30, 300])
def test_equal_variances_match_the_noncentral_chi_mean(d, dtype, rtol):
    delta = along_first_axis(RATIOS, d, dtype)
    wanted = [reference.chi_mean(r, 1, d) for r in delta[:, 0]]
    for sigma in (1, np.ones(d, dtype)):
        result = length.expected(delta, sigma=sigma)
        assert result.dtype == dtype
        assert_allclose(result, wanted, rtol)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_a_hundred_thousand_axes(dtype, rtol):
    d = 100_000
    delta = along_first_axis([0, 300, 1e8], d, dtype)
    wanted = [reference.chi_mean(r, 1, d) for r in delta[:, 0]]
    assert_allclose(length.expected(delta, sigma=1), wanted, rtol)
    assert_allclose(length.expected(delta[1], sigma=np.ones(d, dtype)), wanted[1], 10 * rtol)


@pytest.mark.parametrize(
    ("dtype", "rtol", "unit"),
    [(np.float64, 2e-14, unit) for unit in (1e-300, 1e-200, 1e200, 1e290)]
    + [(np.float32, 2e-6, unit) for unit in (1e-28, 1e28)],
)
def test_any_unit(dtype, rtol, unit):
    delta = along_first_axis(RATIOS * unit, 3, dtype)
    wanted = [reference.chi_mean(r, dtype(unit), 3) for r in delta[:, 0]]
    for sigma in (dtype(unit), np.full(3, unit, dtype)):
        assert_allclose(length.expected(delta, sigma=sigma), wanted, rtol)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-13), (np.float32, 2e-6)])
@pytest.mark.parametrize("d", [2, 3, 6])
def test_unequal_variances_match_mpmath(d, dtype, rtol):
    rng = np.random.default_rng(d)
    for _ in range(8):
        delta, sigma = (values.astype(dtype) for values in random_segment(rng, d))
        wanted = reference.expected(delta.tolist(), (np.float64(sigma) ** 2).tolist())
        assert_allclose(length.expected(delta, sigma=sigma), wanted, rtol)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-13), (np.float32, 1e-5)])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("size", [0, 1e-5, 1, 1e5])
def test_full_covariances_of_any_rank_match_mpmath(rank, size, dtype, rtol):
    rng = np.random.default_rng(rank)
    factor, delta = rng.normal(size=(3, rank)).astype(dtype), size * rng.normal(size=3)
    cov, delta = factor @ factor.T, delta.astype(dtype)
    result = length.expected(delta, cov=cov)
    assert result.dtype == dtype
    assert_allclose(result, reference.expected_for_cov(delta, cov), rtol)


def test_known_values():
    assert_allclose(length.expected([1, 0, 0], sigma=0.5), 1.24711563664274, 1e-14)
    assert length.expected([3, 4], sigma=0) == 5
    assert length.expected_squared([1, 2], cov=[[2, 1], [1, 3]]) == 10
    for spread in ({"sigma": 0}, {"sigma": [0, 0]}, {"cov": np.zeros((2, 2))}):
        assert length.expected([0, 0], **spread) == 0
        assert length.expected_squared([3, 4], **spread) == 25
        assert_allclose(length.expected([3, 4], **spread), 5, 1e-15)


def test_scipys_distributions_agree():
    assert_allclose(length.expected([1.5], sigma=2), stats.foldnorm(0.75, scale=2).mean(), 1e-13)
    assert_allclose(length.expected([3, 4], sigma=2), stats.rice(2.5, scale=2).mean(), 1e-13)
    assert_allclose(length.expected([0, 0, 0], sigma=2), stats.maxwell(scale=2).mean(), 1e-13)


@pytest.mark.parametrize("minor", [0, 1e-12, 1e-8, 1e-4, 1e-2, 0.5, 1])
def test_a_centred_ellipse_gives_the_elliptic_integral(minor):
    wanted = np.sqrt(2 / np.pi) * special.ellipe(1 - minor**2)
    assert_allclose(length.expected([0, 0], sigma=[1, minor]), wanted, 1e-13)


def test_simulation_agrees():
    rng = np.random.default_rng(0)
    delta, factor = np.array([1.0, -0.5, 0.2]), rng.normal(size=(3, 2))
    lengths = np.linalg.norm(delta + rng.standard_normal((400_000, 2)) @ factor.T, axis=1)
    for function, values in [(length.expected, lengths), (length.expected_squared, lengths**2)]:
        assert abs(function(delta, cov=factor @ factor.T) - values.mean()) < 4 * stats.sem(values)


def test_segments_agree_with_the_differencing_matrix():
    rng = np.random.default_rng(0)
    mean, factor = rng.normal(size=(2, 6, 3)), rng.normal(size=(6, 6))
    differences = np.diff(np.eye(6), axis=0)
    delta, sigma = length.segments(mean, factor @ factor.T)
    assert delta.shape == (2, 5, 3) and sigma.shape == (2, 5, 1)
    assert_allclose(delta, differences @ mean)
    assert_allclose(sigma[1, :, 0], np.linalg.norm(differences @ factor, axis=1))


def test_a_shared_error_does_not_stretch_segments():
    cov = np.full((3, 3), 1e12) + np.diag([0.25, 0, 0])
    cov[1, 2] = cov[2, 1] = np.nextafter(1e12, np.inf)
    assert length.segments(np.eye(3), cov).sigma.tolist() == [[0.5], [0]]


@seeded
@given(st.integers(0, 2**32), st.integers(1, 6))
def test_the_bounds_hold(seed, d):
    delta, sigma = random_segment(np.random.default_rng(seed), d)
    for spread in (sigma, sigma[0]):
        exact, square = (
            length.expected(delta, sigma=spread),
            length.expected_squared(delta, sigma=spread),
        )
        assert np.linalg.norm(delta) <= exact * (1 + 1e-14)
        assert exact <= np.sqrt(square) * (1 + 1e-14)
        assert square - exact**2 <= np.max(spread) ** 2 + 1e-14 * square


@seeded
@given(st.integers(0, 2**32), st.integers(2, 6), st.integers(-100, 100))
def test_turning_and_rescaling_change_nothing_else(seed, d, power):
    rng = np.random.default_rng(seed)
    (delta, sigma), unit = random_segment(rng, d), 10.0**power
    turn = stats.ortho_group.rvs(d, random_state=rng)
    factor = turn * sigma * unit
    turned = length.expected(turn @ delta * unit, cov=factor @ factor.T)
    assert_allclose(turned, unit * length.expected(delta, sigma=sigma), 1e-13)
