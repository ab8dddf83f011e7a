"""Generated array code against plain NumPy written by other means."""

import math

import numpy as np
import pytest
import sympy as sp

from derivable import authoring as a
from derivable.authoring.codegen import CodegenError, print_module
from derivable.authoring.ledger import Ledger, recording

d, n, K = a.size("d"), a.size("n"), a.size("K")
i, j, k, s = a.index("i", d), a.index("j", d), a.index("k", K), a.index("s", n - 1)
x, M, C = a.array("x", d), a.array("M", (K, d)), a.array("C", (d, d), a.POSITIVE_DEFINITE)
t = a.scalar("t", a.NONNEGATIVE)
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def ledger():
    with recording(Ledger(checking=False)) as ledger:
        yield ledger


def compiled(expr, *arguments, **options):
    return a.export("f", a.define("f", "f", expr, **options), *arguments)


def test_sums_over_two_indices_broadcast_over_leading_axes():
    f = compiled(a.sum_over(k, sp.exp(-a.sum_over(i, (x[i] - M[k, i]) ** 2))), x, M)
    points, means = rng.normal(size=(5, 1, 3)), rng.normal(size=(2, 4, 3))
    expected = np.exp(-((points[..., None, :] - means) ** 2).sum(-1)).sum(-1)
    np.testing.assert_allclose(f(points, means), expected)


def test_output_axes_follow_over():
    means = rng.normal(size=(4, 3))
    np.testing.assert_array_equal(compiled(2 * M[k, i], M, over=(i, k))(means), 2 * means.T)


def test_shifted_indices_become_slices():
    V = a.array("V", (n, n))
    values = rng.normal(size=(5, 5))
    f = compiled(V[s + 1, s + 1] - V[s, s + 1] + V[n, 1], V)
    np.testing.assert_allclose(f(values), np.diag(values)[1:] - np.diag(values, 1) + values[-1, 0])


def test_an_index_past_the_end_is_refused():
    with pytest.raises(CodegenError, match="runs outside"):
        compiled(x[i + 1], x)([1.0, 2.0])


def test_an_inverse_times_a_vector_is_a_solve():
    f = compiled(a.as_scalar(x.T * C**-1 * x) + sp.log(sp.Determinant(C)), x, C)
    points, cov = rng.normal(size=(6, 3)), np.eye(3) + 0.3
    expected = np.einsum("ni,ij,nj->n", points, np.linalg.inv(cov), points)
    np.testing.assert_allclose(f(points, cov), expected + np.log(np.linalg.det(cov)))
    assert "linalg.solve" in f.source
    assert "linalg.inv" not in f.source


def test_matrix_products():
    point, matrix = rng.normal(size=3), rng.normal(size=(2, 3, 3))
    f = compiled(C * a.Diag(x) * C.T + sp.Identity(d), x, C)
    np.testing.assert_allclose(f(point, matrix), matrix @ np.diag(point) @ matrix.mT + np.eye(3))


def test_a_branch_never_sees_the_other_branchs_inputs():
    f = compiled(sp.Piecewise((1 - t**2 / 6, t < sp.S(1) / 10**4), (sp.sin(t) / t, True)), t)
    with np.errstate(all="raise"):
        np.testing.assert_allclose(f([0.0, 2.0]), [1, math.sin(2) / 2])
    torch = pytest.importorskip("torch")
    at = torch.tensor([0.0, 2.0], requires_grad=True)
    f(at).sum().backward()
    np.testing.assert_allclose(at.grad, [0, math.cos(2) / 2 - math.sin(2) / 4], rtol=1e-6)


def test_a_condition_on_sizes_is_decided_in_python():
    f = compiled(sp.Piecewise((sp.exp(t), sp.Eq(d, 3)), (t / d, True)), t, d)
    assert "if d == 3:" in f.source
    assert (f(0.0, 3), f(2.0, 4)) == (1, 0.5)


def test_loggamma_of_a_size_does_not_overflow():
    f = compiled(t + sp.loggamma(d / 2) + sp.loggamma(d), t, d)
    assert f(0.0, 1000) == pytest.approx(math.lgamma(500) + math.lgamma(1000), rel=1e-13)


def test_series_and_polynomials():
    m = a.index("m", 20)
    f = compiled(a.series(t, m, 1 / m) + a.polynomial(t, [1, 0, a.polynomial(t, [2, 3])]), t)
    assert f(0.5) == pytest.approx(math.exp(0.5) + 1 + 0.25 * 3.5, rel=1e-15)


def test_float32_stays_float32():
    nodes, m = a.table("nodes", [1, sp.sqrt(2)]), a.index("m", 2)
    f = compiled(a.sum_over(m, nodes[m] * t) + sp.Max(t, 1) + sp.erf(t), t)
    assert f(np.ones(2, np.float32)).dtype == np.float32


def test_an_unknown_function_is_named():
    with pytest.raises(CodegenError, match="zeta"):
        compiled(sp.zeta(t), t)(2.0)


def test_a_missing_argument_is_named():
    with pytest.raises(CodegenError, match="depends on t"):
        compiled(t * x[1], x)([1.0])


def test_awkward_names_and_descriptions_give_a_valid_module(ledger):
    about = 'a """quote""", a \\N backslash, a \0 and <b>HTML</b> "'
    rate, spread, clash = a.scalar("lambda", about=about), a.scalar("σ"), a.scalar("xp")
    a.export(
        "class", a.define("2 words", "f", rate * spread + clash), rate, spread, clash, about=about
    )
    namespace = {}
    exec(print_module('a """ chapter', ledger.exports.values()), namespace)
    assert namespace["class_"](lambda_=2, σ=3, xp_=1) == 7
    assert about in namespace["class_"].__doc__
