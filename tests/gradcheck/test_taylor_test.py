import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivable.gradcheck import taylor_test

RNG = np.random.default_rng(0)
A = RNG.normal(size=(3, 4))
X = RNG.normal(size=4)
INPUT_UNITS, OUTPUT_UNITS = np.array([1e-8, 1, 1e3, 1e8]), np.array([1e7, 1e-7, 1])


def wave(x):
    return np.sin(A @ x)


def wave_slope(x):
    return np.cos(A @ x)[:, None] * A


def noisy_wave(x):
    return wave(x) + 1e-9 * np.random.default_rng(x.view(np.uint64)).normal(size=3)


#: A function, its Jacobian, a point, and the smallest relative fault that must be found.
CASES = {
    "smooth": (wave, wave_slope(X), X, 1e-6),
    "tiny inputs": (lambda x: wave(x * 1e30), wave_slope(X) * 1e30, X / 1e30, 1e-6),
    "huge inputs": (lambda x: wave(x / 1e100), wave_slope(X) / 1e100, X * 1e100, 1e-6),
    "tiny outputs": (lambda x: wave(x) * 1e-100, wave_slope(X) * 1e-100, X, 1e-6),
    "mixed units": (
        lambda x: OUTPUT_UNITS * wave(x / INPUT_UNITS),
        OUTPUT_UNITS[:, None] * wave_slope(X) / INPUT_UNITS,
        X * INPUT_UNITS,
        1e-6,
    ),
    "far from the origin": (lambda x: wave(x - 1e9), wave_slope(X + 1e9 - 1e9), X + 1e9, 1e-6),
    "at the origin": (wave, A, 0 * X, 1e-6),
    "zero and tiny entries": (wave, wave_slope(np.array([1, 1e-14, 0, 2])), [1, 1e-14, 0, 2], 1e-6),
    "linear": (lambda x: A @ x, A, X, 1e-6),
    "linear through zero": (lambda x: A @ x - A @ X, A, X, 1e-6),
    "kinks nearby": (lambda x: abs(A @ x), np.sign(A @ X)[:, None] * A, X, 1e-6),
    "steep": (lambda x: np.exp(30 * A @ x), 30 * np.exp(30 * A @ X)[:, None] * A, X, 1e-6),
    "large constant": (lambda x: wave(x) + 1e8, wave_slope(X), X, 1e-2),
    "hidden rounding": (lambda x: A @ ((x + 1e8) - 1e8 + x), 2 * A, X, 1e-4),
    "noisy": (noisy_wave, wave_slope(X), X, 1e-3),
    "float32": (
        lambda x: np.sin(np.float32(A) @ x),
        np.float32(wave_slope(X)),
        np.float32(X),
        0.02,
    ),
    "float32 inside": (lambda x: np.float64(np.float32(wave(x))), wave_slope(X), X, 0.02),
}


@pytest.mark.parametrize("case", CASES)
def test_a_right_derivative_passes(case):
    f, jacobian, x, _ = CASES[case]
    result = taylor_test(f, lambda _: jacobian, x)
    assert result.ok and result
    assert result.order > 1.8
    assert result.worst == [] and not result.errors.any()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("place", [(0, 2), (1, 3)])
def test_a_small_fault_is_found_and_measured(case, place):
    f, jacobian, x, size = CASES[case]
    wrong = jacobian.copy()
    wrong[place] *= 1 + size
    result = taylor_test(f, wrong, x)
    assert not result.ok and not result
    assert result.worst == [place]
    assert result.errors[place] == pytest.approx(size * jacobian[place], rel=0.2, abs=0)


def test_the_order_is_two_when_right_one_when_wrong_and_infinite_when_linear():
    assert taylor_test(wave, wave_slope, X).order == pytest.approx(2, abs=0.05)
    assert taylor_test(wave, lambda x: 1.001 * wave_slope(x), X).order == pytest.approx(1, abs=0.05)
    assert taylor_test(lambda x: A @ x, A, X).order == math.inf
    assert taylor_test(lambda x: 3.0, np.zeros(4), X).order == math.inf


def test_faults_are_ranked_and_printed():
    wrong = wave_slope(X)
    wrong[2, 0] += 1e-3
    wrong[0, 1] -= 0.5
    wrong[1, 1] += 1e-5
    result = taylor_test(wave, wrong, X)
    assert result.worst == [(0, 1), (2, 0), (1, 1)]
    assert "3 of 12" in str(result) and "[0, 1] is off by -0.5" in str(result)


def test_a_missing_term_is_not_mistaken_for_noise():
    x = X + 1e6
    assert not taylor_test(lambda x: x + np.sin(x), np.eye(4), x).ok
    assert not taylor_test(np.sin, np.zeros((4, 4)), x).ok


def test_indices_follow_the_shapes_of_output_and_input():
    x = RNG.normal(size=(2, 3))
    jacobian = np.einsum("ac,bd,ab->bacd", np.eye(2), np.eye(3), 2 * x)
    assert taylor_test(lambda x: x.T**2, jacobian, x).ok
    jacobian[2, 0, 1, 1] = 0.1
    assert taylor_test(lambda x: x.T**2, jacobian, x).worst == [(2, 0, 1, 1)]


def test_scalars_lists_and_integers_work():
    assert taylor_test(math.exp, math.exp, 1).ok
    assert taylor_test(math.exp, math.sin, 1).worst == [()]
    assert taylor_test(lambda x: x @ x, lambda x: list(2 * x), [1, 2, 3]).ok


def test_the_cost_of_a_pass_does_not_grow_with_the_input():
    calls = []

    def f(x):
        calls.append(None)
        return np.sin(x).sum()

    assert taylor_test(f, np.cos, RNG.normal(size=10_000)).ok
    assert len(calls) < 250


def test_a_function_that_overwrites_its_argument_does_no_harm():
    x = X.copy()
    assert taylor_test(lambda x: np.sin(x, out=x), lambda x: np.diag(np.cos(x, out=x)), x).ok
    np.testing.assert_array_equal(x, X)


@pytest.mark.parametrize("log", [np.log, np.vectorize(math.log)], ids=["gives NaN", "raises"])
def test_steps_stay_inside_the_domain(log):
    x = np.array([1e-6, 5.0])
    assert taylor_test(log, np.diag(1 / x), x).ok
    assert taylor_test(log, np.diag([1.001, 1] / x), x).worst == [(0, 0)]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_derivative_that_is_not_finite_fails(bad):
    wrong = wave_slope(X)
    wrong[1, 2] = bad
    assert taylor_test(wave, wrong, X).worst == [(1, 2)]


@pytest.mark.parametrize(
    ("f", "jacobian", "x", "message"),
    [
        (wave, A.T, X, r"shape \(4, 3\).*Give it shape \(3, 4\)"),
        (wave, A, [1, np.nan, 0, 0], r"x\[1\] is nan"),
        (lambda x: np.inf, np.zeros(4), X, r"f\(x\) is inf"),
        (np.sqrt, np.eye(2), [1.0, 0.0], r"both sides of x\[1\] = 0"),
        (np.sin, np.zeros((0, 0)), [], "empty"),
    ],
)
def test_bad_input_is_explained(f, jacobian, x, message):
    with pytest.raises(ValueError, match=message):
        taylor_test(f, jacobian, x)


def test_complex_values_are_refused():
    with pytest.raises(TypeError, match="real numbers"):
        taylor_test(lambda x: 1j * x, np.eye(4), X)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(-20, 20), st.integers(-20, 20))
def test_the_verdict_does_not_depend_on_units(seed, input_power, output_power):
    rng = np.random.default_rng(seed)
    x, inner, outer = rng.normal(size=4), 10.0**input_power, 10.0**output_power
    jacobian = wave_slope(x) * outer / inner

    def f(x):
        return outer * wave(x / inner)

    assert taylor_test(f, jacobian, x * inner).ok
    place = int(rng.integers(3)), int(rng.integers(4))
    jacobian[place] += 1e-5 * outer / inner
    assert taylor_test(f, jacobian, x * inner).worst == [place]
