"""Fitting one Gaussian, and what both fits do with bad data."""

import dataclasses
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derivable import gaussian, gaussian_mixture

X = np.random.default_rng(0).normal(size=(40, 3)) @ [[1, 0.5, 0], [0, 2, 1], [0, 0, 0.3]] + 4
kinds = pytest.mark.parametrize("covariance", ["diag", "full"])


def variances(fit):
    return fit.sigma**2 if fit.cov is None else np.diag(fit.cov)


@pytest.mark.parametrize(("covariance", "n_parameters"), [("diag", 6), ("full", 9)])
def test_it_matches_numpy_and_scores_itself(covariance, n_parameters):
    fit = gaussian.fit(X, covariance=covariance)
    assert_allclose(fit.mean, X.mean(0), rtol=1e-14)
    assert_allclose(variances(fit), X.var(0), rtol=1e-13)
    if covariance == "full":
        assert_allclose(fit.cov, np.cov(X.T, bias=True), rtol=1e-12)
        assert (fit.cov == fit.cov.T).all()
    loglik = gaussian.logpdf(X, fit.mean, sigma=fit.sigma, cov=fit.cov).sum()
    assert fit.loglik == pytest.approx(loglik, rel=1e-13)
    assert fit.bic == pytest.approx(n_parameters * np.log(40) - 2 * loglik)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.mean = 0


@kinds
def test_weights_count_as_copies(covariance):
    counts, x = np.arange(40) % 4, X.copy()
    x[0] = 1e300  # It has weight zero.
    weighted = gaussian.fit(x, covariance=covariance, sample_weight=counts)
    copied = gaussian.fit(np.repeat(x, counts, axis=0), covariance=covariance)
    assert_allclose([weighted.loglik, weighted.bic], [copied.loglik, copied.bic], rtol=1e-13)
    faint = gaussian.fit(x, covariance=covariance, sample_weight=counts * 1e-310)
    for fit in (weighted, faint):
        assert_allclose([fit.mean, variances(fit)], [copied.mean, variances(copied)], rtol=1e-12)


@kinds
@pytest.mark.parametrize(
    ("dtype", "offset"), [(np.float64, 1e8), (np.float64, 1e15), (np.float32, 1e7)]
)
def test_an_offset_does_not_cancel_the_variance(covariance, dtype, offset):
    fit = gaussian.fit((offset + np.array([[-1], [0], [1]])).astype(dtype), covariance=covariance)
    assert fit.mean.dtype == variances(fit).dtype == dtype
    assert fit.mean == offset
    assert_allclose(variances(fit), 2 / 3, rtol=4 * np.finfo(dtype).eps)


def test_any_unit():
    unit = np.array([1e-200, 1, 1e200])
    assert_allclose(gaussian.fit(X * unit).sigma, X.std(0) * unit, rtol=1e-13)
    cov = gaussian.fit(X * unit**0.5, covariance="full").cov
    assert_allclose(cov, np.cov(X.T, bias=True) * np.outer(unit**0.5, unit**0.5), rtol=1e-12)


def with_entry(value):
    x = X.copy()
    x[7, 1] = value
    return x


@pytest.mark.parametrize("fit", [gaussian.fit, partial(gaussian_mixture.fit, n_components=2)])
@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (with_entry(np.nan), {}, "row 7"),
        (with_entry(np.inf), {}, "row 7"),
        (X[:, 0], {}, r"x\[:, None\]"),
        (X[None], {}, "reshape"),
        (X[:0], {}, "no points"),
        ([[1, 2], [3]], {}, "rectangular"),
        (X + 0j, {}, "real numbers"),
        (np.full((9, 2), 0.1), {}, "all identical"),
        (X[:1], {}, "all identical"),
        (X * [1, 0, 1], {}, "column 1"),
        (X[:3], {"covariance": "full"}, "only 3 points"),
        (np.c_[X, X.sum(1)], {"covariance": "full"}, "flat subspace"),
        (X * 1e200, {"covariance": "full"}, "rescale"),
        (X * 1e-200, {"covariance": "full"}, "rescale"),
        (X, {"covariance": "tied"}, "covariance must be"),
        (X, {"sample_weight": np.ones(3)}, "one weight a row"),
        (X, {"sample_weight": np.arange(40) - 1}, r"sample_weight\[0\] is -1"),
        (X, {"sample_weight": np.zeros(40)}, "all zero"),
        (X, {"sample_weight": np.eye(40)[3]}, "all identical"),
    ],
)
def test_data_that_determines_no_fit(fit, x, options, message):
    with pytest.raises(ValueError, match=message):
        fit(x, **options)
