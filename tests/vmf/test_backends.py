"""The same functions on array-api-strict, PyTorch, JAX and Dask arrays."""

import array_api_strict
import numpy as np
import pytest
from vmf.reference import TOLERANCE, axis, exact, switches, unit

from derivable import vmf, vmf_mixture


def mixture_logpdf(x, mu, kappa, logits):
    return vmf_mixture.logpdf(x, mu, kappa, logits=logits)


def calls(d):
    """Each function with NumPy arguments that reach every one of its formulas."""
    x, mu = unit(np.random.default_rng(d), 2, 5, d)
    kappa = np.array([0, 0.2, 3, 60, 1e6])
    weights = np.array([0.1, 0, 0.2, 0.3, 0.4])
    return [
        (vmf.logpdf, (x, mu, kappa)),
        (lambda kappa: vmf.entropy(kappa, d), (kappa,)),
        (vmf.kl, (x, kappa, mu, kappa[::-1].copy())),
        (mixture_logpdf, (x, mu, kappa, np.array([0, -np.inf, 1, 2, 3]))),
        (lambda *given: vmf_mixture.logpdf(*given[:3], weights=given[3]), (x, mu, kappa, weights)),
    ]


def hard_kappas(d, dtype):
    edges = [k * (1 + side * 1e-6) for k in switches(d) for side in (-1, 1)]
    return np.array([0, 1e-20, 1e-4, 5, 100, 1e8, 1e30, *edges], dtype)


def assert_slopes(slopes, kappa, d, dtype):
    """The gradients of the peak and the entropy in kappa, and of logpdf in x and mu at the mode."""
    peak, entropy, x, mu = map(np.asarray, slopes)
    truths = [exact(k, d) for k in kappa.tolist()]
    np.testing.assert_allclose(peak, [float(t.variance) for t in truths], atol=TOLERANCE[dtype])
    np.testing.assert_allclose(
        peak, [float(t.variance) for t in truths], rtol=100 * TOLERANCE[dtype]
    )
    expected = [
        float((d - 1) * t.resultant - k * t.variance * (1 + t.resultant)) if k < 1e9 else 0
        for k, t in zip(kappa.tolist(), truths, strict=True)
    ]
    np.testing.assert_allclose(entropy, expected, atol=10 * TOLERANCE[dtype])
    assert not x.any() and not mu.any()


@pytest.mark.parametrize("d", [2, 3, 100])
def test_array_api_strict(d):
    device = array_api_strict.Device("device1")
    for function, arguments in calls(d):
        result = function(*(array_api_strict.asarray(a, device=device) for a in arguments))
        assert result.device == device
        on_host = np.from_dlpack(result.to_device(array_api_strict.Device("CPU_DEVICE")))
        np.testing.assert_allclose(on_host, function(*arguments), rtol=1e-12)


@pytest.mark.parametrize("d", [3, 5])
def test_dask_stays_lazy(d):
    dask = pytest.importorskip("dask")
    da = pytest.importorskip("dask.array")

    def refuse(*_, **__):
        raise AssertionError("computed too early")

    # The mixtures' graphs for d = 5 hold the same formulas again, and are slow to build.
    for function, arguments in calls(d)[: 5 if d == 3 else 1]:
        with dask.config.set(scheduler=refuse):
            result = function(*(da.from_array(a, chunks=3) for a in arguments))
        assert isinstance(result, da.Array)
        np.testing.assert_allclose(
            result.compute(scheduler="sync"), function(*arguments), rtol=1e-12
        )
    bad = vmf.logpdf(axis(d), axis(d), da.from_array(np.array([1.0, -1.0])))
    assert np.isnan(bad.compute(scheduler="sync")).tolist() == [False, True]


@pytest.mark.parametrize("d", [2, 3, 100])
def test_torch_values(d):
    torch = pytest.importorskip("torch")
    for function, arguments in calls(d):
        result = function(*map(torch.asarray, arguments))
        assert isinstance(result, torch.Tensor)
        np.testing.assert_allclose(result, function(*arguments), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("d", [2, 3, 10, 768])
def test_torch_autograd_at_zero_at_the_mode_and_across_switches(d, dtype):
    torch = pytest.importorskip("torch")
    kappa, mode = hard_kappas(d, dtype), unit(np.random.default_rng(d), d).astype(dtype)
    k, x, mu = (torch.tensor(a, requires_grad=True) for a in (kappa, mode, mode))
    by_kappa, by_x, by_mu = torch.autograd.grad(vmf.logpdf(x, mu, k).sum(), (k, x, mu))
    (entropy,) = torch.autograd.grad(vmf.entropy(k, d).sum(), k)
    assert_slopes((by_kappa, entropy, by_x, by_mu), kappa, d, dtype)


@pytest.mark.parametrize("d", [2, 3, 100])
def test_torch_autograd_of_mixture_and_kl(d):
    torch = pytest.importorskip("torch")
    x, mu, kappa, logits = arguments = calls(d)[3][1]
    x[2] = mu[2]
    tensors = [torch.tensor(a, requires_grad=True) for a in arguments]
    slopes = torch.autograd.grad(mixture_logpdf(*tensors).sum(), tensors)
    for slope, expected in zip(
        slopes, vmf_mixture.logpdf_grad(x, mu, kappa, logits=logits)[1:], strict=True
    ):
        np.testing.assert_allclose(slope, expected, atol=1e-11, equal_nan=False)
    pair = [torch.tensor(a, requires_grad=True) for a in (x[2], 0.3, mu[2], 45.0)]
    assert torch.autograd.gradcheck(vmf.kl, [t.double() for t in pair], fast_mode=True)
    same = [torch.tensor(a, requires_grad=True) for a in (mu, kappa, mu, kappa)]
    for slope in torch.autograd.grad(vmf.kl(*same).sum(), same):
        np.testing.assert_allclose(slope, 0, atol=1e-13)


@pytest.mark.parametrize(
    ("d", "dtype"), [(2, np.float32), (3, np.float32), (3, np.float64), (10, np.float64)]
)
def test_jax_autograd_under_jit(d, dtype):
    jax = pytest.importorskip("jax")
    kappa, mode = hard_kappas(d, dtype), unit(np.random.default_rng(d), d).astype(dtype)

    @jax.jit
    def slopes(k, x, mu):
        by_x, by_mu, by_kappa = jax.grad(lambda *a: vmf.logpdf(*a).sum(), (0, 1, 2))(x, mu, k)
        return by_kappa, jax.grad(lambda k: vmf.entropy(k, d).sum())(k), by_x, by_mu

    with jax.enable_x64(dtype is np.float64):
        assert_slopes(slopes(kappa, mode, mode), kappa, d, dtype)


def test_jax_values_mixture_gradients_and_bad_rows():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        for function, arguments in calls(3):
            result = jax.jit(function)(*arguments)
            assert isinstance(result, jax.Array)
            np.testing.assert_allclose(result, function(*arguments), rtol=1e-12)
        *parameters, logits = arguments = calls(3)[3][1]
        slopes = jax.jit(jax.grad(lambda *a: mixture_logpdf(*a).sum(), range(4)))(*arguments)
        for slope, expected in zip(
            slopes, vmf_mixture.logpdf_grad(*parameters, logits=logits)[1:], strict=True
        ):
            np.testing.assert_allclose(slope, expected, atol=1e-11, equal_nan=False)
        mu = np.array([axis(3), axis(3), 2 * axis(3)])
        bad = jax.jit(vmf.logpdf)(axis(3), mu, np.array([1.0, -1.0, 1.0]))
        assert np.isnan(bad).tolist() == [False, True, True]


def test_a_float32_network_recovers_a_mixture_with_no_cap_on_kappa():
    torch = pytest.importorskip("torch")
    # Two situations, each with two likely directions. exp(kappa) overflows a float32 from 89.
    true_mu = np.array([[[1, 0, 0], [0, 0.6, 0.8]], [[0, -1, 0], [-0.6, 0, 0.8]]])
    true_kappa, true_weights = np.array([[20, 5000], [300, 40]]), np.array([[0.7, 0.3], [0.4, 0.6]])
    draws = vmf_mixture.sample(true_mu, true_kappa, weights=true_weights, size=750, rng=0)
    x, situations = torch.tensor(draws, dtype=torch.float32), torch.eye(2)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 10))

    def predict():
        output = network(situations).reshape(2, 2, 5)
        mu = torch.nn.functional.normalize(output[..., :3], dim=-1)
        return mu, output[..., 3].exp(), output[..., 4]

    optimiser = torch.optim.Adam(network.parameters(), 0.03, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 600)
    for step in range(600):
        optimiser.zero_grad()
        mu, kappa, logits = predict()
        # Equal weights at first, so that no component dies before it has found its cluster.
        loss = -mixture_logpdf(x, mu, kappa, logits * (step > 200)).mean()
        assert loss.dtype == torch.float32 and loss.isfinite()
        loss.backward()
        optimiser.step()
        schedule.step()

    mu, kappa, logits = (tensor.detach().numpy() for tensor in predict())
    found = np.arange(2)[:, None], np.argmax(true_mu @ mu.mT, axis=-1)
    np.testing.assert_allclose(mu[found], true_mu, atol=0.04)
    np.testing.assert_allclose(kappa[found], true_kappa, rtol=0.2)
    np.testing.assert_allclose(
        torch.tensor(logits).softmax(-1).numpy()[found], true_weights, atol=0.05
    )
