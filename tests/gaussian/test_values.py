"""Agreement with SciPy, quadrature, simulation and finite differences."""

import numpy as np
import pytest
from gaussian.reference import random_cov
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from derivable import gaussian, gaussian_mixture


@pytest.mark.parametrize(("n", "d"), [(4, 1), (4, 3), (700, 7)])
def test_one_gaussian_matches_scipy(n, d):
    rng = np.random.default_rng(d)
    x, mean, sigma = rng.normal(size=(n, d)), rng.normal(size=d), rng.uniform(0.5, 2, d)
    cov = random_cov(rng, d)
    for spread, matrix in [({"sigma": sigma}, np.diag(sigma**2)), ({"cov": cov}, cov)]:
        peer = stats.multivariate_normal(mean, matrix)
        distance = np.vecdot(x - mean, np.linalg.solve(matrix, (x - mean).T).T)
        assert_allclose(gaussian.logpdf(x, mean, **spread), peer.logpdf(x), rtol=1e-12)
        assert_allclose(gaussian.pdf(x, mean, **spread), peer.pdf(x), rtol=1e-11)
        assert_allclose(gaussian.mahalanobis_squared(x, mean, **spread), distance, rtol=1e-12)
        assert_allclose(gaussian.entropy(**spread), peer.entropy(), rtol=1e-12)
        assert_allclose(gaussian.log_det_cov(**spread), np.linalg.slogdet(matrix)[1], rtol=1e-11)


@pytest.mark.parametrize("n", [5, 2000])
def test_mixtures_match_scipy(n):
    rng = np.random.default_rng(0)
    x, mean, weights = rng.normal(size=(n, 3)), rng.normal(size=(4, 3)), rng.dirichlet(np.ones(4))
    sigma, cov = rng.uniform(0.5, 2, (4, 3)), random_cov(rng, 4, 3)
    for spread, matrices in [
        ({"sigma": sigma}, [np.diag(row**2) for row in sigma]),
        ({"cov": cov}, cov),
        ({"cov": cov[0]}, [cov[0]] * 4),
    ]:
        parts = map(stats.multivariate_normal, mean, matrices)
        joint = np.log(weights) + np.transpose([part.logpdf(x) for part in parts])
        for mix in ({"weights": weights}, {"logits": np.log(weights) + 7}):
            value = special.logsumexp(joint, 1)
            assert_allclose(gaussian_mixture.logpdf(x, mean, **spread, **mix), value, rtol=1e-12)
            assert_allclose(gaussian_mixture.pdf(x, mean, **spread, **mix), np.exp(value))
            shares = gaussian_mixture.responsibilities(x, mean, **spread, **mix)
            assert_allclose(shares, special.softmax(joint, 1), rtol=1e-11)


def test_a_mixture_with_rounded_weights_integrates_to_one():
    grid = np.linspace(-12, 12, 161)
    x = np.stack(np.meshgrid(grid, grid), -1)
    mean, cov = [[0, 1], [2, -1], [-2, 0]], random_cov(np.random.default_rng(1), 3, 2)
    density = gaussian_mixture.pdf(x, mean, cov=cov, weights=[0.33, 0.33, 0.33])
    assert integrate.trapezoid(integrate.trapezoid(density, grid), grid) == pytest.approx(1, 1e-8)


@pytest.mark.parametrize("kind_p", ["sigma", "cov"])
@pytest.mark.parametrize("kind_q", ["sigma", "cov"])
def test_kl_matches_the_textbook_and_simulation(kind_p, kind_q):
    rng = np.random.default_rng(2)
    mean_p, mean_q = rng.normal(size=(2, 3))
    p, q = (
        rng.uniform(0.7, 2, 3) if k == "sigma" else random_cov(rng, 3) for k in (kind_p, kind_q)
    )
    got = gaussian.kl(mean_p, mean_q, **{f"{kind_p}_p": p, f"{kind_q}_q": q})
    P, Q = (np.diag(v**2) if v.ndim == 1 else v for v in (p, q))
    ratio, gap = np.linalg.solve(Q, P), mean_p - mean_q
    textbook = np.trace(ratio) - 3 - np.linalg.slogdet(ratio)[1] + gap @ np.linalg.solve(Q, gap)
    assert got == pytest.approx(textbook / 2, rel=1e-12)
    x = gaussian.sample(mean_p, **{kind_p: p}, size=5000, rng=0)
    excess = gaussian.logpdf(x, mean_p, **{kind_p: p}) - gaussian.logpdf(x, mean_q, **{kind_q: q})
    assert abs(excess.mean() - got) < 4 * stats.sem(excess)


def test_independence_cost_is_the_divergence_from_the_diagonal_fit():
    cov, mean = random_cov(np.random.default_rng(3), 4), np.zeros(4)
    divergence = gaussian.kl(mean, mean, cov_p=cov, sigma_q=np.sqrt(np.diag(cov)))
    assert gaussian.independence_cost(cov) == pytest.approx(divergence, rel=1e-12)


def gradient_cases():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(5, 2))
    for batch in [(), (5,), (3, 1)]:
        one, many = rng.normal(size=(*batch, 2)), rng.normal(size=(*batch, 3, 2))
        for spread in (np.exp(one / 3), np.array(1.3), np.full((5, 1), 0.8)):
            yield gaussian, {"x": x, "mean": one, "sigma": spread}
        yield gaussian, {"x": x, "mean": one, "cov": random_cov(rng, *batch, 2)}
        for mix in ({"weights": rng.dirichlet([3] * 3, batch)}, {"logits": rng.normal(size=3)}):
            for spread in (
                {"sigma": np.exp(many / 3)},
                {"sigma": np.array([[1], [2], [0.7]])},
                {"cov": random_cov(rng, *batch, 3, 2)},
                {"cov": random_cov(rng, 2)},
            ):
                yield gaussian_mixture, {"x": x, "mean": many, **spread, **mix}
    yield gaussian, {"x": rng.normal(size=(900, 6)), "mean": np.ones(6), "cov": random_cov(rng, 6)}


@pytest.mark.parametrize(("family", "arguments"), list(gradient_cases()))
def test_gradients_match_finite_differences(family, arguments):
    result, rng = family.logpdf_grad(**arguments), np.random.default_rng(5)
    assert_allclose(result.value, family.logpdf(**arguments), rtol=1e-13)
    for name, value in arguments.items():
        gradient, change = getattr(result, name), 1e-6 * rng.normal(size=value.shape)
        assert gradient.shape == value.shape
        if name == "cov":
            change = change + change.mT
            assert_allclose(gradient, gradient.mT, atol=1e-11)
        up, down = (family.logpdf(**arguments | {name: value + c}) for c in (change, -change))
        assert np.sum(gradient * change) == pytest.approx(np.sum(up - down) / 2, 1e-6, 1e-13)


def test_gradients_at_a_component_without_weight():
    x, mean = [0.5], [[0], [1], [2]]
    result = gaussian_mixture.logpdf_grad(x, mean, sigma=1, logits=[0, -np.inf, 1])
    assert all(np.isfinite(field).all() for field in result)
    assert result.logits[1] == result.mean[1] == 0

    result = gaussian_mixture.logpdf_grad(x, mean, sigma=1, weights=[0.4, 0, 0.6])
    nudged = gaussian_mixture.logpdf(x, mean, sigma=1, weights=[0.4, 1e-8, 0.6])
    assert result.weights[1] == pytest.approx((nudged - result.value) / 1e-8, rel=1e-6)
