"""The posterior and its gradients, against independent references and between the two paths."""

import mpmath
import numpy as np
import pytest
from scipy import interpolate, stats

from derivable import curve, gradcheck, length

FORMS = ["exact", "rms", "mean", "squared"]
WIENER = curve.IntegratedWiener(0.7, 2.0, 5.0)
KERNELS = [WIENER, curve.RBF(4.0, 2.0), curve.Matern32(4.0, 3.0), curve.Matern52(4.0, 2.5)]
NOISES = ["isotropic", "rank 2"]


def problem(noise="isotropic", n=9, d=3, seed=0):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.3, 1.5, n))
    y = 2 * np.sin(t[:, None] / 2 + np.arange(d)) + rng.normal(0, 0.2, (n, d))
    rays = rng.normal(size=(n, d))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    factors = rng.normal(size=(n, d, d))
    options = {
        "isotropic": {"noise": 0.2},
        "varying": {"noise": rng.uniform(0.1, 0.5, n)},
        "rank 2": {"precision": (np.eye(d) - rays[:, :, None] * rays[:, None]) / 0.2**2},
        "full": {"precision": factors @ factors.mT},
    }
    return t, y, options[noise]


def assert_near(actual, expected, tolerance):
    assert np.shape(actual) == np.shape(expected)
    scale = max(np.abs(expected).max(initial=0.0), 1e-3)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def everything(posterior, s):
    results = {"jacobian": posterior.mean_jacobian()}
    for name in ("mean", "tangent", "cov", "std"):
        results[name], results[f"{name}(s)"] = (
            getattr(posterior, name)(),
            getattr(posterior, name)(s),
        )
    scalars = {form: posterior.length_energy(form) for form in FORMS}
    for name, scalar in {**scalars, "likelihood": posterior.log_marginal_likelihood()}.items():
        results[name], results[f"{name} gradient"] = scalar.value, scalar.grad
    return results


@pytest.mark.parametrize("noise", ["isotropic", "varying", "rank 2", "full"])
@pytest.mark.parametrize("n, d", [(1, 2), (2, 3), (3, 1), (8, 2), (33, 4)])
def test_the_linear_path_agrees_with_the_dense_one(noise, n, d):
    t, y, options = problem(noise, n, d)
    s = np.array([t[-1] + 2, -1.5, t[0], 0.1, (t[0] + t[-1]) / 2, 0.1])
    linear = everything(curve.posterior(t, y, WIENER, **options), s)
    dense = everything(curve.posterior(t, y, WIENER, dense=True, **options), s)
    for name in dense:
        assert_near(linear[name], dense[name], 1e-7)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("gap", [0.0, 1e-9])
def test_the_paths_agree_at_ties_and_tiny_gaps(noise, gap):
    t, y, options = problem(noise)
    t -= t[0]
    t[[1, 4, 5, 8]] = t[0] + gap, t[3] + gap, t[3] + 2 * gap, t[7] + gap
    y[4] = y[3]
    linear = everything(curve.posterior(t, y, WIENER, **options), t[2:5])
    dense = everything(curve.posterior(t, y, WIENER, dense=True, **options), t[2:5])
    for name in dense:
        assert_near(linear[name], dense[name], 1e-6)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
@pytest.mark.parametrize("quantity", [*FORMS, "likelihood", "jacobian"])
def test_derivatives_pass_the_taylor_test(kernel, noise, quantity):
    t, y, options = problem(noise, n=5)

    def evaluate(t):
        posterior = curve.posterior(t, y, kernel, **options)
        if quantity == "jacobian":
            return posterior.mean(), posterior.mean_jacobian()
        if quantity == "likelihood":
            result = posterior.log_marginal_likelihood()
        else:
            result = posterior.length_energy(quantity)
        return result.value, result.grad

    assert gradcheck.taylor_test(lambda t: evaluate(t)[0], lambda t: evaluate(t)[1], t).ok


def reference(t, y, kernel, noise):
    """The mean, the log-likelihood and the rms energy from the textbook formulas, in mpmath."""
    n, d = y.shape
    prior = mpmath.matrix(n)
    for i, j in np.ndindex(n, n):
        a, b = max(t[i], t[j]), min(t[i], t[j])
        bending = (a - b) * b**2 / 2 + b**3 / 3
        prior[i, j] = kernel.smoothness_var * bending + kernel.rate_var * a * b + kernel.offset_var
    inverse = (prior + mpmath.mpf(noise) ** 2 * mpmath.eye(n)) ** -1
    z = inverse * mpmath.matrix(y.tolist())
    mean, cov = np.array((prior * z).tolist()), np.array((prior - prior * inverse * prior).tolist())
    misfit = np.sum(np.array(z.tolist()) * y)
    likelihood = (d * mpmath.log(mpmath.det(inverse / (2 * mpmath.pi))) - misfit) / 2
    variance = np.diag(np.diff(np.diff(cov, axis=0), axis=1))
    squared = np.sum(np.diff(mean, axis=0) ** 2, axis=1) + d * variance
    energy = sum((mpmath.sqrt(abs(x)) - h) ** 2 for x, h in zip(squared, np.diff(t), strict=True))
    return mean.astype(float), np.array([likelihood, energy])


def with_gap(t, gap):
    return np.concatenate([t[:3], [t[2] + gap], t[4:]])


HARD = {
    "tie": lambda t, y: (with_gap(t, 0.0), y, WIENER, 0.2),
    "gap of 1e-9": lambda t, y: (with_gap(t, 1e-9), y, WIENER, 0.2),
    "all gaps 1e-9": lambda t, y: (t * 1e-9, y, WIENER, 0.2),
    "indices offset by 1e6": lambda t, y: (t + 1e6, y, WIENER, 0.2),
    "points offset by 1e6": lambda t, y: (t, y + 1e6, curve.IntegratedWiener(0.7, 1, 1e12), 0.2),
    "no noise": lambda t, y: (t, y, WIENER, 0.0),
    "noise of 1e-9": lambda t, y: (t, y, WIENER, 1e-9),
    "noise-free line": lambda t, y: (t, t[:, None] * [0.6, 0.8], WIENER, 0.0),
    "nearly rigid": lambda t, y: (t, y, curve.IntegratedWiener(1e-14, 1e12, 1e12), 0.2),
    "fixed start": lambda t, y: (t - t[0], y, curve.IntegratedWiener(1.0, 0.0, 0.0), 0.2),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_inputs_against_mpmath(case):
    t, y, kernel, noise = HARD[case](*problem(n=6, d=2)[:2])
    with mpmath.workdps(100):
        exact, step = np.array([mpmath.mpf(x) for x in t]), mpmath.mpf("1e-30")
        mean, values = reference(exact, y, kernel, noise)
        # Lengthening one gap keeps the order at a tie. Index j's gradient is a difference of two.
        longer = [reference(exact + step * (np.arange(6) >= j), y, kernel, noise) for j in range(6)]
        slopes = [(moved - values) / step for _, moved in longer] + [0 * values]
        gradients = -np.diff(slopes, axis=0).astype(float).T
    posterior = curve.posterior(t, y, kernel, noise=noise)
    assert_near(posterior.mean(), mean, 1e-13)
    results = posterior.log_marginal_likelihood(), posterior.length_energy("rms")
    for result, value, gradient in zip(results, values.astype(float), gradients, strict=True):
        assert_near(result.value, value, 1e-9)
        assert_near(result.grad, gradient, 1e-8)


def test_with_no_prior_on_the_start_the_mean_is_scipys_smoothing_spline():
    t, y, _ = problem(n=40, d=1)
    t -= 7.0
    spline = interpolate.make_smoothing_spline(t, y[:, 0], lam=0.2**2 / 0.05)
    posterior = curve.posterior(t, y, curve.IntegratedWiener(0.05), noise=0.2)
    s = np.linspace(t[0], t[-1], 101)
    assert_near(posterior.mean(s)[:, 0], spline(s), 1e-10)
    assert_near(posterior.tangent(s)[:, 0], spline(s, 1), 1e-10)


@pytest.mark.parametrize("noise", NOISES)
def test_an_infinite_variance_is_the_limit_of_a_large_one(noise):
    t, y, options = problem(noise)
    flat = everything(curve.posterior(t, y, curve.IntegratedWiener(0.7), **options), [-1.0, 2.0])
    wide = curve.posterior(t, y, curve.IntegratedWiener(0.7, 1e12, 1e12), **options)
    flat["likelihood"] -= 3 * np.log(2 * np.pi * 1e12)
    for name, value in everything(wide, [-1.0, 2.0]).items():
        assert_near(flat[name], value, 1e-9)


def test_a_huge_precision_is_the_same_as_a_tiny_noise():
    t, y, _ = problem()
    coupled = curve.posterior(t, y, WIENER, precision=1e14 * np.eye(3))
    separate = curve.posterior(t, y, WIENER, noise=1e-7)
    assert_near(coupled.tangent(), separate.tangent(), 1e-12)
    assert_near(
        coupled.log_marginal_likelihood().grad, separate.log_marginal_likelihood().grad, 1e-11
    )


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_likelihood_with_a_singular_precision_is_the_density_of_what_is_seen(kernel):
    t, y, _ = problem()
    posterior = curve.posterior(t, y, kernel, precision=np.diag([25.0, 0.0, 4.0]))
    prior = kernel(t[:, None], t)
    expected = sum(
        stats.multivariate_normal(cov=prior + np.eye(len(t)) * variance).logpdf(y[:, axis])
        for axis, variance in ((0, 1 / 25), (2, 1 / 4))
    )
    assert posterior.log_marginal_likelihood().value == pytest.approx(expected, rel=1e-10)


def test_the_prior_runs_both_ways_from_index_zero():
    t, y, options = problem()
    forward = curve.posterior(t, y, WIENER, **options)
    mirrored = curve.posterior(-t[::-1], y[::-1], WIENER, **options)
    assert_near(mirrored.mean()[::-1], forward.mean(), 1e-10)
    assert_near(-mirrored.length_energy().grad[::-1], forward.length_energy().grad, 1e-8)


@pytest.mark.parametrize("form", FORMS)
def test_the_energy_is_the_sum_over_segments(form):
    t, y, options = problem()
    posterior = curve.posterior(t, y, WIENER, **options)
    segments = length.segments(posterior.mean(), posterior.cov())
    expected = length.energy(segments.delta, np.diff(t), sigma=segments.sigma, form=form).sum()
    assert posterior.length_energy(form).value == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("kernel", [WIENER, curve.IntegratedWiener(0.7), KERNELS[1]], ids=str)
def test_samples_have_the_posterior_mean_and_covariance(kernel, noise):
    t, y, options = problem(noise, n=5)
    posterior = curve.posterior(t, y, kernel, **options)
    s, count = np.array([2.5, -0.5, t[1], 7.0]), 8000
    draws = posterior.sample(s, count, rng=1)
    cov = posterior.cov(s)
    cov = np.kron(cov, np.eye(3)) if noise == "isotropic" else cov.reshape(12, 12)
    white = np.linalg.solve(
        np.linalg.cholesky(cov), (draws - posterior.mean(s)).reshape(count, -1).T
    )
    assert np.abs(white.mean(axis=1)).max() < 4.5 / np.sqrt(count)
    assert np.abs(np.cov(white) - np.eye(12)).max() < 6 / np.sqrt(count)
    np.testing.assert_array_equal(posterior.sample(s, 2, rng=5), posterior.sample(s, 2, rng=5))


@pytest.mark.parametrize("noise", NOISES)
def test_a_long_chain_agrees_with_a_piece_of_itself(noise):
    t, y, options = problem(noise, n=20_000)
    piece = slice(12_000, 12_200)
    short = {name: value[piece] if np.ndim(value) else value for name, value in options.items()}
    kernel = curve.IntegratedWiener(0.7)
    whole = curve.posterior(t, y, kernel, **options).length_energy("rms").grad[piece]
    part = curve.posterior(t[piece], y[piece], kernel, **short).length_energy("rms").grad
    assert_near(whole[80:120], part[80:120], 1e-10)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("kernel", KERNELS[:2], ids=lambda kernel: type(kernel).__name__)
def test_shapes_and_dtypes(kernel, noise):
    t, y, options = problem(noise)
    posterior = curve.posterior(t.tolist(), y.astype(np.float32), kernel, **options)
    assert posterior.mean(1.0).shape == (3,)
    assert (
        posterior.tangent(np.ones((2, 4))).shape
        == posterior.std(np.ones((2, 4))).shape
        == (2, 4, 3)
    )
    assert posterior.sample([1, 2], (5, 4), rng=0).shape == (5, 4, 2, 3)
    assert posterior.sample(rng=0).shape == (9, 3)
    assert posterior.cov().shape == ((9, 9) if noise == "isotropic" else (9, 3, 9, 3))
    for method in (posterior.mean, posterior.tangent, posterior.std, posterior.sample):
        assert method([]).shape == (0, 3)
    assert posterior.cov([]).size == 0
    assert posterior.mean().dtype == posterior.length_energy().grad.dtype == np.float32


def test_the_posterior_shares_no_memory_with_its_caller():
    t, y, options = problem()
    posterior = curve.posterior(t, y, WIENER, **options)
    before = posterior.tangent().copy()
    t[:], y[:], posterior.tangent()[:] = 0.0, 0.0, 0.0
    np.testing.assert_array_equal(posterior.tangent(), before)


T, Y = [0.0, 1.0, 2.0], np.eye(3)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"t": [0, 2, 1]}, r"sorted.*t\[2\]"),
        ({"t": [0, np.nan, 1]}, r"t\[1\] is nan"),
        ({"t": [0, 1]}, r"t must have shape \(3,\)"),
        ({"y": [1, 2, 3]}, r"y\[:, None\]"),
        ({"y": np.empty((0, 3)), "t": []}, "y must have shape"),
        ({"y": np.diag([1, np.inf, 1])}, r"y\[1, 1\] is inf"),
        ({"y": 1j * Y}, "real numbers"),
        ({"y": np.ma.masked_equal(Y, 1)}, "masked"),
        ({"noise": -1}, "noise is negative"),
        ({"noise": [1, 1]}, "noise must be one"),
        ({"noise": None}, "exactly one"),
        ({"precision": Y}, "exactly one"),
        ({"noise": None, "precision": np.eye(2)}, "precision must have shape"),
        ({"noise": None, "precision": [Y, np.tri(3), Y]}, r"precision\[1\] is not symmetric"),
        ({"noise": None, "precision": [Y, Y, -Y]}, r"precision\[2\] has the negative"),
        ({"noise": 0, "t": [0, 1, 1]}, r"t\[1\] and t\[2\] are tied"),
        ({"noise": 0, "t": [0, 1e-9, 1], "kernel": KERNELS[1]}, "singular"),
        ({"kernel": curve.RBF}, "kernel is"),
        ({"kernel": curve.IntegratedWiener(1), "t": [1, 1, 1]}, "determine no curve"),
        ({"kernel": curve.IntegratedWiener(1), "dense": True}, "no covariance matrix"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        curve.posterior(**{"t": T, "y": Y, "kernel": WIENER, "noise": 0.1, **changes})


@pytest.mark.parametrize(
    "kernel, arguments, name",
    [
        (curve.RBF, (1, 0), "lengthscale"),
        (curve.Matern32, (np.nan, 1), "variance"),
        (curve.Matern52, ([1, 2], 1), "variance"),
        (curve.IntegratedWiener, (0, 1, 1), "smoothness_var"),
        (curve.IntegratedWiener, (1, -1, 1), "rate_var"),
        (curve.IntegratedWiener, (1, 1, np.nan), "offset_var"),
    ],
)
def test_bad_kernel_parameters_are_named(kernel, arguments, name):
    with pytest.raises(ValueError, match=name):
        kernel(*arguments)


def test_dense_work_too_large_for_memory_is_refused_with_the_alternative():
    t = np.arange(500_000.0)
    with pytest.raises(MemoryError, match="IntegratedWiener"):
        curve.posterior(t, t[:, None], KERNELS[1], noise=1.0)
    posterior = curve.posterior(t, t[:, None], WIENER, noise=1.0)
    with pytest.raises(MemoryError, match="std"):
        posterior.cov()
    with pytest.raises(MemoryError, match="length_energy"):
        posterior.mean_jacobian()
