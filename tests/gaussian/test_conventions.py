"""Shapes, types and bad input."""

import subprocess
import sys

import numpy as np
import pytest
from gaussian.reference import random_cov
from numpy.testing import assert_allclose, assert_array_equal

from derivable import gaussian, gaussian_mixture

EYE = np.eye(3)
ONE = {"x": np.zeros((4, 3)), "mean": np.zeros(3)}
MANY = {"x": np.zeros((4, 3)), "mean": np.zeros((2, 3))}
HALVES = {"weights": [0.5, 0.5]}
FUNCTIONS = [
    (gaussian.logpdf, {"mean": [0, 0, 1]}),
    (gaussian.pdf, {"mean": [0, 0, 1]}),
    (gaussian.mahalanobis_squared, {"mean": [0, 0, 1]}),
    (gaussian.direction_logpdf, {"mean": [0, 0, 1]}),
    (gaussian_mixture.logpdf, {"mean": [[0, 0, 1], [1, 0, 0]], "logits": [0, 1]}),
    (gaussian_mixture.pdf, {"mean": [[0, 0, 1], [1, 0, 0]], **HALVES}),
    (gaussian_mixture.responsibilities, {"mean": [[0, 0, 1], [1, 0, 0]], **HALVES}),
]


@pytest.mark.parametrize(("function", "given"), FUNCTIONS)
@pytest.mark.parametrize("spread", [{"sigma": 2}, {"cov": [[4, 0, 0], [0, 4, 0], [0, 0, 4]]}])
def test_every_kind_of_input(function, given, spread):
    def call(x):
        return function(x, **given, **spread)

    wanted = function(EYE, **given, sigma=np.full(3, 2.0))
    strided = np.repeat(EYE, 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    for x in (EYE.tolist(), EYE.astype(int), strided, np.asfortranarray(EYE)):
        assert_allclose(call(x), wanted, rtol=1e-14)
    assert_allclose(call([0, 1, 0]), wanted[1], rtol=1e-14)
    assert call(EYE.astype(np.float32)).dtype == np.float32
    assert call(np.empty((0, 3))).shape == (0, *wanted.shape[1:])

    for rows in (1, 500):
        spoilt = np.tile(EYE, (rows, 1))
        spoilt[1, 2] = np.nan
        got = call(spoilt)
        assert np.isnan(got[1]).all() and np.isnan(got).sum() == got[1].size
        assert_allclose(got[[0, 2]], wanted[[0, 2]], rtol=1e-14)


@pytest.mark.parametrize("n", [2, 800])
def test_leading_axes_broadcast(n):
    rng = np.random.default_rng(0)
    x, mean, cov = rng.normal(size=(n, 1, 3)), rng.normal(size=(5, 3)), random_cov(rng, 5, 3)
    x = np.tile(x, (2, 1, 1))
    table = gaussian.logpdf(x, mean, cov=cov)
    assert table.shape == (2 * n, 5)
    assert table[1, 3] == pytest.approx(gaussian.logpdf(x[1, 0], mean[3], cov=cov[3]), rel=1e-13)
    assert gaussian.entropy(cov=cov).shape == (5,)
    assert gaussian.kl(x, mean, sigma_p=1, cov_q=cov).shape == (2 * n, 5)


def test_inputs_are_left_alone():
    arguments = {
        "x": EYE,
        "mean": EYE[:2],
        "cov": np.stack([EYE, EYE]),
        "weights": np.full(2, 0.495),
    }
    copies = {name: value.copy() for name, value in arguments.items()}
    gaussian_mixture.logpdf_grad(**copies)
    gaussian_mixture.sample(copies["mean"], cov=copies["cov"], weights=copies["weights"], size=3)
    for name, value in arguments.items():
        assert_array_equal(copies[name], value)


def test_rounded_weights_mean_their_proportions():
    rounded = gaussian_mixture.logpdf([0.3], EYE[:, :1], sigma=1, weights=[0.33, 0.33, 0.33])
    assert rounded == pytest.approx(
        gaussian_mixture.logpdf([0.3], EYE[:, :1], sigma=1, logits=[0] * 3)
    )


BAD_SPREADS = [
    ({}, "exactly one of sigma= and cov="),
    ({"sigma": 1, "cov": EYE}, "not both"),
    ({"sigma": [1, 0, 1]}, r"sigma\[1\] is 0.*positive"),
    ({"sigma": -1}, "sigma is -1"),
    ({"sigma": [1, 1, np.nan]}, r"sigma\[2\] is nan"),
    ({"sigma": [1, 1]}, "sigma must have shape"),
    ({"cov": np.ones((3, 3))}, "cov.* is not positive definite"),
    ({"cov": EYE + np.eye(3, k=1) / 2}, r"cov\[.*0, 1\].*symmetric"),
    ({"cov": EYE * np.nan}, r"cov\[.*0, 0\] is nan"),
    ({"cov": np.eye(2)}, "cov must have shape"),
    ({"cov": [[1]]}, "cov must have shape"),
    ({"cov": [1, 1, 1]}, "cov must have shape"),
]


@pytest.mark.parametrize(("spread", "message"), BAD_SPREADS)
def test_a_bad_spread_is_named(spread, message):
    many = np.tile(EYE, (2000, 1))
    for call in (
        lambda: gaussian.logpdf(EYE[0], EYE[0], **spread),
        lambda: gaussian.logpdf(many, EYE[0], **spread),
        lambda: gaussian.logpdf_grad(**ONE, **spread),
        lambda: gaussian.direction_logpdf(EYE, EYE[0], **spread),
        lambda: gaussian.sample(EYE[0], **spread),
        lambda: gaussian_mixture.logpdf(**MANY, **spread, **HALVES),
        lambda: gaussian_mixture.logpdf(many, EYE[:2], **spread, **HALVES),
        lambda: gaussian_mixture.sample(EYE[:2], **spread, **HALVES),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({}, "exactly one of weights= and logits="),
        ({"weights": [1, 0], "logits": [0, 0]}, "not both"),
        ({"weights": [1.5, -0.5]}, r"weights\[1\] is -0.5"),
        ({"weights": [0.5, 0.47]}, "weights sums to 0.97"),
        ({"weights": [0.2, 0.3, 0.5]}, "weights must have shape"),
        ({"logits": [0, np.inf]}, r"logits\[1\] is inf"),
        ({"logits": [np.nan, 0]}, r"logits\[0\] is nan"),
        ({"logits": [-np.inf, -np.inf]}, "at least one logit"),
    ],
)
def test_a_bad_mix_is_named(mix, message):
    with pytest.raises(ValueError, match=message):
        gaussian_mixture.logpdf(**MANY, sigma=1, **mix)
    with pytest.raises(ValueError, match=message):
        gaussian_mixture.sample(MANY["mean"], sigma=1, **mix)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gaussian.logpdf(EYE, [0, np.nan, 0], sigma=1), r"mean\[1\] is nan"),
        (lambda: gaussian.logpdf(EYE, [0, 0], sigma=1), "mean must have shape"),
        (lambda: gaussian.logpdf(EYE, np.zeros((2, 3)), sigma=1), "do not broadcast"),
        (lambda: gaussian.entropy(sigma=2), "sigma must have shape"),
        (lambda: gaussian.kl([0], [0], sigma_p=1), "sigma_q= and cov_q="),
        (lambda: gaussian.kl([0], [0], sigma_p=0, cov_q=[[1]]), "sigma_p is 0"),
        (lambda: gaussian.kl([0], [0], sigma_p=1, cov_q=[[-1]]), "cov_q is not positive"),
        (lambda: gaussian.sample(0, sigma=1), "mean must have shape"),
        (lambda: gaussian.sample([np.inf], sigma=1), r"mean\[0\] is inf"),
        (lambda: gaussian.sample([0], sigma=1, size=-1), "size"),
        (lambda: gaussian.sample([0], sigma=1, size=2.5), "size"),
        (lambda: gaussian.direction_logpdf([1, 1, 0], EYE[0], sigma=1), "x has length 1.41"),
        (lambda: gaussian.direction_logpdf([1, 0], [1, 0], sigma=1), "x must have shape"),
        (lambda: gaussian_mixture.logpdf([0], [0, 5], sigma=1, **HALVES), "mean must have shape"),
    ],
)
def test_other_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_small_call_loads_nothing_heavy():
    script = """
import sys
from derivable import gaussian, gaussian_mixture
gaussian.logpdf([0.0], [0.0], cov=[[1.0]])
gaussian_mixture.logpdf([0.0], [[0.0]], sigma=1.0, weights=[1.0])
print(sorted({"sympy", "sphinx", "numba", "torch", "jax"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
