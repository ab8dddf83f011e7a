"""Shapes, types and bad input."""

import subprocess
import sys
from functools import partial

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose

from derivable import length

FUNCTIONS = {"expected": length.expected, "expected_squared": length.expected_squared} | {
    form: partial(length.energy, gaps=0.5, form=form)
    for form in ["exact", "rms", "mean", "squared"]
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
RNG = np.random.default_rng(0)
DELTA = RNG.normal(size=(4, 3))


@each_function
@pytest.mark.parametrize("shape", [(), (1,), (3,), (4, 1), (4, 3), (2, 1, 1), (4, 1, 1), (2, 1, 3)])
def test_sigma_broadcasts_against_delta_and_agrees_with_cov(function, shape):
    sigma = np.random.default_rng(1).uniform(0.1, 2, shape)
    deltas, sigmas = np.broadcast_arrays(DELTA, sigma)
    rows = zip(deltas.reshape(-1, 3), sigmas.reshape(-1, 3), strict=True)
    wanted = np.reshape([function(delta, sigma=s) for delta, s in rows], deltas.shape[:-1])
    assert_allclose(function(DELTA, sigma=sigma), wanted, 1e-12, strict=True)
    cov = sigmas[..., None] ** 2 * np.eye(3)
    assert_allclose(function(DELTA, cov=cov), wanted, 1e-12, strict=True)


@each_function
@pytest.mark.parametrize(
    "spread", [{"sigma": 2}, {"sigma": [1, 2, 0]}, {"cov": np.eye(3, dtype=int)}]
)
def test_lists_integers_and_awkward_arrays(function, spread):
    delta = np.arange(24.0).reshape(4, 6)[::-1, ::2]
    delta.flags.writeable = False
    wanted = function(delta.copy(), **spread)
    for given in (delta, delta.tolist(), delta.astype(int)):
        assert_allclose(function(given, **spread), wanted, 1e-14, strict=True)
    assert function(np.float32(delta), **spread).dtype == np.float32
    assert function(np.empty((0, 3)), **spread).shape == (0,)
    assert np.ndim(function(delta[0], **spread)) == 0


@pytest.mark.parametrize("form", ["exact", "rms", "mean", "squared"])
@pytest.mark.parametrize(
    "spread", [{"sigma": 2}, {"sigma": [1, 2, 0]}, {"cov": np.eye(3).tolist()}]
)
def test_gradients_keep_float32_and_empty_batches(form, spread):
    result = length.energy_grad(np.float32(DELTA), 1, form=form, **spread)
    assert {v.dtype for v in vars(result).values() if v is not None} == {np.dtype(np.float32)}
    assert length.energy_grad(np.empty((0, 3)), [], form=form, **spread).delta.shape == (0, 3)


@each_function
@pytest.mark.parametrize("sigma", [0.5, [0.5, 1, 0]])
def test_other_array_libraries(function, sigma):
    result = function(array_api_strict.asarray(DELTA), sigma=sigma)
    assert result.__array_namespace__() is array_api_strict
    assert_allclose(np.from_dlpack(result), function(DELTA, sigma=sigma), 1e-13)


@each_function
@pytest.mark.parametrize(
    ("delta", "spread", "message"),
    [
        (DELTA, {"sigma": 1, "cov": np.eye(3)}, "exactly one of sigma= and cov="),
        (DELTA, {"sigma": -1}, "sigma is -1"),
        (DELTA, {"sigma": [1, 1, np.nan]}, r"sigma\[2\] is nan"),
        (DELTA, {"sigma": [[1], [-2], [1], [1]]}, r"sigma\[1(, 0)?\] is -2"),
        (DELTA, {"sigma": np.ones(4)}, r"sigma must have shape"),
        (DELTA, {"sigma": np.ones((5, 1))}, "do not broadcast"),
        (DELTA, {"cov": np.eye(2)}, "cov must have shape"),
        (DELTA, {"cov": np.tri(3)}, "cov.*symmetric"),
        (DELTA, {"cov": np.diag([1, np.inf, 1])}, r"cov\[1, 1\] is inf"),
        (DELTA, {"cov": np.diag([1, 1, -1e-6])}, "cov is not positive semidefinite"),
        (DELTA[:2, :2], {"cov": [np.eye(2), [[1, 2], [2, 1]]]}, r"cov\[1\] is not positive"),
        ([[0, 1], [np.nan, 1]], {"sigma": 1}, r"delta\[1, 0\] is nan"),
        ([[0, 1], [np.nan, 1]], {"cov": np.eye(2)}, r"delta\[1, 0\] is nan"),
        (1.0, {"sigma": 1}, "delta must have shape"),
        (np.empty((2, 0)), {"sigma": 1}, "d must be at least 1"),
        ([1j, 0], {"sigma": 1}, "delta must hold real numbers"),
    ],
)
def test_bad_segments_are_named(function, delta, spread, message):
    with pytest.raises(ValueError, match=message):
        function(delta, **spread)


@pytest.mark.parametrize("function", [length.energy, length.energy_grad])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gaps": [1, 1, -1, 1]}, r"gaps\[2\] is -1"),
        ({"gaps": np.nan}, "gaps is nan"),
        ({"gaps": np.ones(5)}, "one gap for each segment"),
        ({"gaps": np.ones((4, 1))}, r"Pass gaps\[\.\.\., 0\]"),
        ({"form": "median"}, "form must be one of 'exact'"),
        ({"sigma": None}, "exactly one of sigma= and cov="),
    ],
)
def test_bad_energies_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(DELTA, **({"gaps": 1, "sigma": 1} | options))


@pytest.mark.parametrize(
    ("mean", "index_cov", "message"),
    [
        (DELTA, np.eye(3), "index_cov must have shape"),
        (DELTA[0], np.eye(3), "mean must have shape"),
        (DELTA[:1], np.eye(1), "n must be at least 2"),
        (DELTA, np.tri(4), "index_cov.*symmetric"),
        (DELTA, np.diag([1, -0.5, 1, 1]), r"index_cov\[1, 1\] is -0.5"),
        (DELTA[:2], [[1, 2], [2, 1]], r"segment \[0\] the variance -2"),
        (DELTA * [1, np.nan, 1], np.eye(4), r"mean\[0, 1\] is nan"),
    ],
)
def test_bad_curves_are_named(mean, index_cov, message):
    with pytest.raises(ValueError, match=message):
        length.segments(mean, index_cov)


def test_the_library_does_not_import_the_toolkit():
    code = "import sys, derivable.length, derivable.gradcheck; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"sympy", "sphinx", "numba", "derivable.authoring"} & set(loaded.stdout.split())
