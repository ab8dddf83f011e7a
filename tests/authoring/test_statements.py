import pytest
import sympy as sp

from derivable import authoring as a
from derivable.authoring.ledger import Ledger, recording

d, K = a.size("d"), a.size("K")
i, j, k = a.index("i", d), a.index("j", d), a.index("k", K)
x, mean, t = a.array("x", d), a.array("mean", d), a.scalar("t")


@pytest.fixture(autouse=True)
def ledger():
    with recording(Ledger(interactive=False)) as ledger:
        yield ledger


def test_sympy_cannot_change_what_a_name_stands_for():
    square = a.define("square", "s", (t + 1) ** 2)
    assert sp.expand((square + 1) ** 2) == square**2 + 2 * square + 1
    assert square.body == (t + 1) ** 2


def test_substitution_does_not_capture_a_bound_index():
    share = a.define("share", "s", x[i] / a.sum_over(j, x[j] * x[i]))
    expected = x[j] / a.sum_over(i, x[i] * x[j])
    assert a.verify(share[j], expected)
    assert not a.verify(share[j], x[j] / a.sum_over(i, x[i] ** 2))


def test_a_formula_is_reused_on_a_row_of_a_matrix():
    means = a.array("means", (K, d))
    distance = a.define("distance", "r", a.sum_over(i, (x[i] - mean[i]) ** 2))
    each = distance.at({mean: means[k]})
    assert each.indices == (k,)
    assert a.unfold(each) == a.sum_over(i, (x[i] - means[k, i]) ** 2)


def test_differentiating_a_sum_picks_one_term_and_keeps_names():
    gap = a.define("gap", "g", x[i] - mean[i])
    assert a.differentiate(a.sum_over(i, gap**2), mean[i]) == -2 * gap


def test_derivatives_of_matrix_functions_agree_with_differences():
    C = a.array("C", (d, d), a.POSITIVE_DEFINITE)
    energy = a.as_scalar(x.T * C**-1 * x) + sp.log(sp.Determinant(C))
    assert a.verify(a.Partial(energy, C[i, j]), a.differentiate(energy, C[i, j]), sizes={d: (2,)})


def test_a_wrong_step_names_its_line_and_both_sides():
    with pytest.raises(a.CheckFailed) as failure:
        a.derive("square", (t + 1) ** 2, a.step(sp.expand), a.step(t**2 + 1, "tidy"))
    message = str(failure.value)
    assert f"{__file__}:{failure.tb.tb_lineno}: step 2 of 'square' (tidy): refuted" in message
    assert "t**2 + 2*t + 1" in message


def test_refuting_a_true_claim_fails():
    with pytest.raises(a.CheckFailed, match="should be refuted"):
        a.refute("true", t + t, "==", 2 * t)


def test_a_chain_cannot_turn_around():
    with pytest.raises(ValueError, match="mixes"):
        a.derive("chain", t, a.step(t + 1, relation="<="), a.step(t - 1, relation=">="))


def test_a_name_is_used_once():
    a.define("twice", "y", 2 * t)
    with pytest.raises(ValueError, match="already used"):
        a.define("twice", "y", 3 * t)


def test_only_displayed_formulas_can_be_exported():
    with pytest.raises(TypeError, match="define or derive"):
        a.export("square", t**2, t)


def test_entries_count_from_one():
    with pytest.raises(IndexError, match="from 1"):
        x[0]


def test_declared_symbols_work_with_sympys_own_tools():
    width = a.scalar("width", a.POSITIVE)
    assert sp.lambdify(width, sp.exp(width) + width, "numpy")(0.0) == 1
