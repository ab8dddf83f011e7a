import numpy as np
import pytest
from numpy.testing import assert_allclose

from derivable import gradcheck, length

FORMS = ["exact", "rms", "mean", "squared"]
RNG = np.random.default_rng(0)
DELTA, GAPS, FACTOR = RNG.normal(size=(2, 3)), RNG.uniform(0.5, 1, 2), RNG.normal(size=(2, 3, 3))
SPREADS = {
    "scalar": {"sigma": np.array(0.7)},
    "a row": {"sigma": RNG.uniform(0.1, 1, (2, 1))},
    "an axis": {"sigma": RNG.uniform(0.1, 1, 3)},
    "each": {"sigma": RNG.uniform(0.1, 1, (2, 3))},
    "cov": {"cov": FACTOR @ FACTOR.mT},
    "shared cov with equal eigenvalues": {"cov": 0.5 * np.eye(3)},
}


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
def test_the_four_forms(spread):
    square = length.expected_squared(DELTA, **spread)
    wanted = {
        "exact": (length.expected(DELTA, **spread) - GAPS) ** 2,
        "rms": (np.sqrt(square) - GAPS) ** 2,
        "mean": (np.linalg.norm(DELTA, axis=1) - GAPS) ** 2,
        "squared": (square - GAPS**2) ** 2,
    }
    for form, values in wanted.items():
        assert_allclose(length.energy(DELTA, GAPS, form=form, **spread), values, 1e-13)
        assert_allclose(length.energy_grad(DELTA, GAPS, form=form, **spread).value, values, 1e-13)
    assert_allclose(length.energy(DELTA, GAPS, **spread), wanted["exact"], 1e-13)
    assert_allclose(length.energy(DELTA, GAPS, form="mean"), wanted["mean"], 1e-13)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
def test_gradients_pass_the_taylor_test(form, spread):
    arguments = {"delta": DELTA, "gaps": GAPS, **spread}
    result = length.energy_grad(form=form, **arguments)
    assert all(getattr(result, name).shape == value.shape for name, value in arguments.items())
    ends = np.cumsum([value.size for value in arguments.values()])[:-1]

    def total(flat):
        parts = zip(arguments.items(), np.split(flat, ends), strict=True)
        moved = {name: part.reshape(value.shape) for (name, value), part in parts}
        if "cov" in moved:
            moved["cov"] = (moved["cov"] + moved["cov"].mT) / 2
        return length.energy(form=form, **moved).sum()

    point = np.concatenate([value.ravel() for value in arguments.values()])
    gradient = np.concatenate([getattr(result, name).ravel() for name in arguments])
    assert gradcheck.taylor_test(total, gradient, point).ok


@pytest.mark.parametrize("d", [1, 2, 3, 10, 1000])
def test_the_polynomial_and_the_sum_have_the_same_gradient(d):
    ratios = np.concatenate([[0], np.geomspace(1e-6, 1e6, 25), np.linspace(0.5, 10, 20)])
    delta = np.outer(ratios, np.eye(max(d, 2))[0])
    sigma = np.zeros_like(delta)
    sigma[:, :d] = 1
    fitted = length.energy_grad(delta[:, :d], 0, sigma=sigma[:, :1])
    summed = length.energy_grad(delta, 0, sigma=sigma)
    assert_allclose(fitted.delta, summed.delta[:, :d], 1e-11)
    assert_allclose(fitted.variance[:, 0], summed.variance[:, :d].sum(1), 1e-11, 1e-11)


def test_at_zero_spread_only_variance_across_the_segment_lengthens_it():
    # The energy's slope in the length is 2·(5 − 4), and each axis across adds v / (2·5).
    across = (np.eye(3) - np.outer([0.6, 0.8, 0], [0.6, 0.8, 0])) / 5
    delta = [3, 4, 0]
    assert_allclose(length.energy_grad(delta, 4, sigma=0).variance, np.trace(across), 1e-11)
    assert_allclose(length.energy_grad(delta, 4, sigma=[0, 0, 0]).variance, np.diag(across))
    assert_allclose(length.energy_grad(delta, 4, cov=np.zeros((3, 3))).cov, across, atol=1e-14)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("spread", [{"sigma": 0}, {"sigma": [0, 0]}, {"cov": np.zeros((2, 2))}])
def test_a_tie_has_no_energy_and_no_gradient(form, spread):
    result = length.energy_grad([0, 0], 0, form=form, **spread)
    assert not any(np.any(field) for field in vars(result).values())


@pytest.mark.parametrize("form", ["exact", "rms", "mean"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("shape", ["a row", "each"])
def test_gradients_scale_with_the_unit(form, unit, shape):
    sigma = SPREADS[shape]["sigma"]
    plain = length.energy_grad(DELTA, GAPS, sigma=sigma, form=form)
    scaled = length.energy_grad(DELTA * unit, GAPS * unit, sigma=sigma * unit, form=form)
    assert_allclose(scaled.delta, plain.delta * unit, 1e-12)
    assert_allclose(scaled.sigma, plain.sigma * unit, 1e-12)
    assert_allclose(scaled.variance, plain.variance, 1e-12)


def test_an_energy_too_large_for_a_float_is_infinite():
    assert length.energy([1, 0], 1, sigma=1e200, form="squared") == np.inf
    assert length.energy_grad([1, 0], 1, sigma=1e200, form="squared").value == np.inf
