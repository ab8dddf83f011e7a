"""Matrix products stand in for the stable forms only where they lose nothing."""

import numpy as np
import pytest

from derivable import gaussian, gaussian_mixture, sphere, vmf, vmf_mixture
from derivable._numerics import expansion
from derivable._numerics.dispatch import code_path, evaluate
from derivable._numerics.gaussian_family import family_for
from derivable.generated import gaussian as gaussian_formulas
from derivable.generated import mixtures, vmf_floating_point, vmf_mixtures

TOLERANCE = {np.float64: 1e-13, np.float32: 1e-5}
dtypes = pytest.mark.parametrize("dtype", TOLERANCE)


@pytest.fixture(params=["automatic", "no compiler"])
def rng(request):
    with code_path(request.param):
        yield np.random.default_rng(0)


def in_float64(function, *arguments):
    return function(*(np.asarray(argument, np.float64) for argument in arguments))


def wide_mixture(rng, apart, dtype):
    mean, sigma = 1e3 + apart * rng.standard_normal((6, 20)), rng.uniform(0.7, 1.4, (6, 20))
    weights = np.array([0.2, 0, 0.3, 0.1, 0.1, 0.3])
    x = gaussian_mixture.sample(mean, sigma=sigma, weights=weights, size=9001, rng=rng)
    return [array.astype(dtype) for array in (x, mean, sigma, weights)]


@dtypes
@pytest.mark.parametrize("apart", [1, 4, 1e4])
def test_a_wide_gaussian_mixture_however_far_apart(rng, apart, dtype):
    x, mean, sigma, weights = arguments = wide_mixture(rng, apart, dtype)
    x[5, 3], x[6] = np.nan, np.sqrt(np.finfo(dtype).max) / 10
    found = gaussian_mixture.logpdf(x, mean, sigma=sigma, weights=weights)
    expected = in_float64(mixtures.diagonal_logpdf_from_weights, *arguments)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=TOLERANCE[dtype])


def test_the_expansion_is_taken_only_when_the_components_are_close():
    with code_path("no compiler"):
        for apart, taken in [(1, True), (1e4, False)]:
            x, mean, sigma, _ = wide_mixture(np.random.default_rng(0), apart, np.float64)
            assert (expansion.safe_centre(x, mean, sigma) is not None) == taken


@pytest.mark.parametrize(("covariance", "d"), [("diag", 20), ("full", 3), ("full", 20)])
def test_a_round_of_em_is_a_weighted_fit_for_each_component(rng, covariance, d):
    x, mean, sigma, _ = (a[..., :d] for a in wide_mixture(rng, 1, np.float64))
    w, weights = rng.uniform(0.1, 1, len(x)), np.full(6, 1 / 6)
    family = family_for(covariance, x, w, x.dtype)
    given = {family.spread: sigma if covariance == "diag" else sigma[..., None] * np.eye(d)}
    loglik, _, (means, spreads) = family.step(x, w, (mean, *given.values()), weights)
    assert loglik == pytest.approx(w @ gaussian_mixture.logpdf(x, mean, weights=weights, **given))
    shares = gaussian_mixture.responsibilities(x, mean, weights=weights, **given)
    for k in range(6):
        fit = gaussian.fit(x, covariance=covariance, sample_weight=w * shares[:, k])
        np.testing.assert_allclose(means[k], fit.mean, rtol=1e-13)
        np.testing.assert_allclose(spreads[k], getattr(fit, family.spread), atol=1e-11)


@pytest.mark.parametrize("rows_of_means", [(), (9001,)])
def test_the_gradient_in_a_shared_covariance(rng, rows_of_means):
    x, mean = rng.standard_normal((9001, 20)), rng.standard_normal((*rows_of_means, 20))
    cov = np.cov(rng.standard_normal((20, 60)))
    found = gaussian.logpdf_grad(x, mean, cov=cov)
    expected = evaluate(gaussian_formulas.full_logpdf_grad, x, mean, cov)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10, strict=True)


@dtypes
@pytest.mark.parametrize("d", [32, 768, 4096])
@pytest.mark.parametrize("equal_entries", [False, True])
def test_a_wide_vmf_at_every_concentration(rng, d, equal_entries, dtype):
    mu = sphere.normalize(np.ones(d) if equal_entries else rng.standard_normal(d)).astype(dtype)
    kappa = np.geomspace(1, 1e9, 2100).astype(dtype)
    x = vmf.sample(mu, kappa, rng=rng)
    x[::2], x[5, 0] = 1.005 * mu, np.nan
    expected = in_float64(vmf_floating_point.logpdf, x, mu, kappa)
    peak = in_float64(vmf_floating_point.logpdf, mu, mu, kappa)
    error = abs(vmf.logpdf(x, mu, kappa) - expected) / np.maximum(1, abs(peak) + peak - expected)
    assert np.flatnonzero(np.isnan(error)).tolist() == [5]
    assert np.nanmax(error) < TOLERANCE[dtype]


def test_a_wide_vmf_mixture(rng):
    mu, kappa = sphere.normalize(rng.standard_normal((4, 100))), np.array([0, 50, 300, 1e12])
    x = vmf_mixture.sample(mu, kappa, logits=np.zeros(4), size=6000, rng=rng)
    logits = np.array([0, -np.inf, 1, 2])
    for name in ("logpdf", "responsibilities"):
        found = getattr(vmf_mixture, name)(x, mu, kappa, logits=logits)
        expected = getattr(vmf_mixtures, f"{name}_from_logits")(x, mu, kappa, logits)
        np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-13)


def test_wide_arguments_are_still_checked(rng):
    x = sphere.normalize(rng.standard_normal((1000, 100)))
    with pytest.raises(ValueError, match=r"kappa\[1\] is -1"):
        vmf_mixture.logpdf(x, x[:2], [1, -1], weights=[0.5, 0.5])
    with pytest.raises(ValueError, match=r"sigma\[0, 0\] is -1"):
        gaussian_mixture.logpdf(x, x[:4], sigma=-np.ones((4, 100)), logits=np.zeros(4))
    x[700] *= 1.02
    with pytest.raises(ValueError, match=r"x\[700\] has length 1.02"):
        vmf.logpdf(x, x[0], 5.0)
