"""The same functions on array-api-strict, PyTorch, JAX and Dask arrays."""

import array_api_strict
import numpy as np
import pytest
from gaussian.reference import random_cov
from numpy.testing import assert_allclose

from derivable import gaussian, gaussian_mixture, sphere

rng = np.random.default_rng(0)
X, MEAN = sphere.normalize(rng.normal(size=(6, 3))), rng.normal(size=(2, 3))
SIGMA, COV = rng.uniform(0.5, 2, (2, 3)), random_cov(rng, 2, 3)
ONE, TWO = {"x": X, "mean": MEAN[0]}, {"mean_p": X, "mean_q": MEAN[1]}
DENSITIES = [
    (gaussian, ONE | {"sigma": SIGMA[0]}),
    (gaussian, ONE | {"cov": COV[0]}),
    *(
        (gaussian_mixture, {"x": X, "mean": MEAN} | spread | mix)
        for spread, mix in [
            ({"sigma": SIGMA}, {"weights": np.array([0.3, 0.69])}),
            ({"sigma": SIGMA}, {"weights": np.array([0.0, 1.0])}),
            ({"sigma": SIGMA}, {"logits": np.array([-np.inf, 2])}),
            ({"cov": COV}, {"logits": np.array([-1.0, 2])}),
        ]
    ),
]
OTHERS = [
    (gaussian.entropy, {"sigma": SIGMA}),
    (gaussian.entropy, {"cov": COV}),
    (gaussian.kl, TWO | {"sigma_p": SIGMA[0], "sigma_q": SIGMA[0] * [1, 1.125, 3]}),
    (gaussian.kl, TWO | {"cov_p": COV[0], "cov_q": COV[1]}),
    (gaussian.kl, TWO | {"sigma_p": SIGMA[0], "cov_q": COV[1]}),
    (gaussian.pdf, ONE | {"sigma": SIGMA[0]}),
    (gaussian.direction_logpdf, ONE | {"sigma": SIGMA[0] / 9}),
]
CALLS = [(family.logpdf, arguments) for family, arguments in DENSITIES] + OTHERS
every_call = pytest.mark.parametrize(("function", "arguments"), CALLS)


def converted(convert, arguments):
    return {name: convert(value) for name, value in arguments.items()}


@pytest.fixture
def jax():
    module = pytest.importorskip("jax")
    before = module.config.jax_enable_x64
    module.config.update("jax_enable_x64", True)
    yield module
    module.config.update("jax_enable_x64", before)


@every_call
def test_strict_arrays_stay_on_their_device(function, arguments):
    # The array API has no erfc, and SciPy's works only on the host.
    needs_host = function is gaussian.direction_logpdf
    device = array_api_strict.Device("CPU_DEVICE" if needs_host else "device1")
    result = function(**converted(lambda v: array_api_strict.asarray(v, device=device), arguments))
    assert result.device == device
    on_host = result.to_device(array_api_strict.Device("CPU_DEVICE"))
    assert_allclose(np.from_dlpack(on_host), function(**arguments), rtol=1e-12)


@every_call
def test_torch_keeps_float32(function, arguments):
    torch = pytest.importorskip("torch")
    result = function(**converted(lambda v: torch.tensor(v, dtype=torch.float32), arguments))
    assert result.dtype == torch.float32
    assert_allclose(result.numpy(), function(**arguments), rtol=2e-5)


@pytest.mark.parametrize(("family", "arguments"), DENSITIES)
def test_torch_autograd_matches_the_formulas(family, arguments):
    torch = pytest.importorskip("torch")
    tensors = converted(lambda v: torch.tensor(v, requires_grad=True), arguments)
    family.logpdf(**tensors).sum().backward()
    wanted = family.logpdf_grad(**arguments)
    for name, tensor in tensors.items():
        assert_allclose(tensor.grad.numpy(), getattr(wanted, name), rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(("function", "arguments"), OTHERS)
def test_torch_autograd_matches_finite_differences(function, arguments):
    torch = pytest.importorskip("torch")

    def call(*values):
        pairs = zip(arguments, values, strict=True)
        return function(**{k: (v + v.mT) / 2 if "cov" in k else v for k, v in pairs})

    tensors = [torch.tensor(value, requires_grad=True) for value in arguments.values()]
    assert torch.autograd.gradcheck(call, tensors, fast_mode=True)


def test_gradients_pass_through_a_torch_sample():
    torch = pytest.importorskip("torch")
    sigma = torch.tensor([1.0, 2.0], requires_grad=True)
    x = gaussian.sample(torch.zeros(2), sigma=sigma, size=5, rng=0)
    x.sum().backward()
    assert torch.allclose(sigma.grad, (x / sigma).sum(0))


@pytest.mark.parametrize(("family", "arguments"), DENSITIES[1:5])
def test_jitted_jax_gradients_match_the_formulas(jax, family, arguments):
    total = jax.jit(jax.value_and_grad(lambda given: family.logpdf(**given).sum()))
    (value, gradients), wanted = total(arguments), family.logpdf_grad(**arguments)
    assert float(value) == pytest.approx(wanted.value.sum(), rel=1e-12)
    for name, gradient in gradients.items():
        assert_allclose(gradient, getattr(wanted, name), rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(("function", "arguments"), OTHERS[1::2] + OTHERS[-1:])
def test_jax_jit(jax, function, arguments):
    assert_allclose(jax.jit(function)(**arguments), function(**arguments), rtol=1e-12)


def test_a_bad_row_under_jit_is_nan(jax):
    result = jax.jit(gaussian.logpdf)(X[:2], MEAN, sigma=SIGMA * [[1], [-1]])
    assert np.isnan(result).tolist() == [False, True]


@every_call
def test_dask_stays_lazy(function, arguments):
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")

    def refuse(*_, **__):
        raise AssertionError("computed too early")

    first = next(iter(arguments))
    with dask.config.set(scheduler=refuse):
        result = function(**arguments | {first: da.from_array(arguments[first], chunks=2)})
    assert isinstance(result, da.Array)
    assert_allclose(result.compute(scheduler="sync"), function(**arguments), rtol=1e-12)
