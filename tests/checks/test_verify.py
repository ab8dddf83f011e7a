"""`verify` on the corpus of hard claims, and the promises that its verdicts make."""

import pytest
import sympy as sp
from checks.corpus import PAIRS, a, d, i, s, x

from derivable.authoring import product_over, sum_over, verify
from derivable.authoring.checks import proof, verdicts

CORPUS = {f"{kind}: {name}": pair for kind, pairs in PAIRS.items() for name, pair in pairs.items()}


def test_the_corpus_is_large():
    assert len(CORPUS) >= 60


@pytest.mark.parametrize("name", CORPUS)
def test_a_false_claim_is_never_accepted(name):
    assert CORPUS[name][0].verdict().status in ("refuted", "undecided")


@pytest.mark.parametrize("name", CORPUS)
def test_its_true_twin_is_accepted(name):
    verdict = CORPUS[name][1].verdict()
    assert verdict.status in ("proved", "checked"), verdict


def test_a_counterexample_is_simple_and_breaks_the_claim():
    verdict = verify(sp.sqrt(x**2), x)
    value = verdict.counterexample[x]
    assert value < 0 and value.q <= 2 and abs(value) <= 10


def test_the_sum_that_is_a_product_only_in_one_dimension():
    product, total = product_over(i, s[i] ** 2), sum_over(i, s[i] ** 2)
    assert verify(product, total).counterexample[d] >= 2
    assert verify(product, total, given=[sp.Eq(d, 1)])


def test_plain_symbols_range_over_their_assumptions():
    z = sp.Symbol("z")
    assert verify(sp.log(sp.exp(x)), x).status == "proved"
    assert verify(sp.log(sp.exp(z)), z).status == "refuted"


def test_an_approximation_is_never_called_proved():
    assert verify(sp.sin(a), sp.sin(a), within=1).status == "checked"


def test_when_the_proof_hangs_the_numerical_check_stands_and_says_so(monkeypatch):
    def hang(*_):
        while True:
            pass

    monkeypatch.setattr(proof, "for_every_size", hang)
    monkeypatch.setattr(verdicts, "PROOF_SECONDS", 0.1)
    verdict = verify(sp.sin(2 * x), 2 * sp.sin(x) * sp.cos(x))
    assert verdict.status == "checked" and "ran out of time" in verdict.detail


def test_an_unknown_function_is_undecided_and_named():
    verdict = verify(sp.Function("mystery")(x), x)
    assert verdict.status == "undecided" and "mystery" in verdict.detail


@pytest.mark.parametrize(("lhs", "relation"), [("x", "=="), (x, "=")])
def test_bad_arguments(lhs, relation):
    with pytest.raises((TypeError, ValueError), match="must be"):
        verify(lhs, x, relation)
