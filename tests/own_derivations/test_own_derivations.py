"""Three derivations unlike the book's, written as a reader would, against SciPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from derivable import gradcheck
from derivable.cli import main

NAMES = ("student_t", "dirichlet", "softmax")


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    out = tmp_path_factory.mktemp("generated")
    notebooks = [str(Path(__file__).with_name(f"{name}.md")) for name in NAMES]
    assert main(["generate", "--out", str(out), *notebooks]) == 0
    return {name: runpy.run_path(str(out / f"{name}.py")) for name in NAMES}


def test_student_t(modules):
    logpdf, gradient = modules["student_t"]["logpdf"], modules["student_t"]["logpdf_grad"]
    x = np.linspace(-50, 50, 7)
    np.testing.assert_allclose(logpdf(x, location=1, σ=2, ν=3.5), stats.t.logpdf(x, 3.5, 1, 2))
    assert gradcheck.taylor_test(
        lambda p: stats.t.logpdf(0.3, p[1], p[0], 2),
        lambda p: np.array(gradient(0.3, p[0], 2, p[1])),
        np.array([1.0, 3.5]),
    ).ok


def test_dirichlet(modules):
    gradient, hessian = modules["dirichlet"]["logpdf_grad"], modules["dirichlet"]["hessian"]
    x, alpha = [0.2, 0.3, 0.5], np.array([0.5, 2.0, 400.0])
    assert gradient(x, alpha).value == pytest.approx(stats.dirichlet.logpdf(x, alpha))
    assert gradcheck.taylor_test(lambda a: gradient(x, a).alpha, lambda a: hessian(x, a), alpha).ok


def test_softmax_cross_entropy(modules):
    logits, target = np.array([[1000.0, 0, -1000], [1, 2, 3]]), np.array([0, 1.0, 0])
    result = modules["softmax"]["cross_entropy"](logits, target, lambda_=0)
    np.testing.assert_allclose(result.value, -special.log_softmax(logits, axis=-1)[:, 1])
    np.testing.assert_allclose(result.logits, special.softmax(logits, axis=-1) - target)
