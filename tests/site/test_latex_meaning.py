"""The printer rearranges freely, so read its output back, as a person would, and compare values."""

import cmath
import re

import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from derivable.authoring import POSITIVE, Terms, group, scalar, unfold
from derivable.authoring.latex import latex

POINT = {scalar("a"): 0.7, scalar("b", POSITIVE): 1.3, scalar("c"): 1.9}
VALUES = {symbol.name: value for symbol, value in POINT.items()} | {r"\pi": cmath.pi, "e": cmath.e}
FUNCTIONS = {r"\log": cmath.log, r"\exp": cmath.exp, r"\sin": cmath.sin}
DECORATION = r"\\math(?:open|close)\{\}|\\left|\\right|\\bigg?[lr]|\\,"


class Reader:
    """Juxtaposition binds tighter than a slash, and a bare function takes one factor."""

    def __init__(self, text):
        self.tokens = [*re.findall(r"\\[a-z]+|\d+|\S", re.sub(DECORATION, " ", text)), ""]

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def sum(self):
        total = -self.quotient() if self.take("-") else self.quotient()
        while sign := self.take("+", "-"):
            total += self.quotient() * (1 if sign == "+" else -1)
        return total

    def quotient(self):
        value = self.product()
        return value / self.product() if self.take("/") else value

    def product(self):
        value = self.power()
        while self.tokens[0] not in ("", "+", "-", "/", ")", "}"):
            assert self.take(r"\cdot") or not self.tokens[0].isdigit(), "digits run together"
            value *= self.power()
        return value

    def power(self):
        value = self.atom()
        return value ** self.atom() if self.take("^") else value

    def atom(self):
        token = self.tokens.pop(0)
        if token in "({":
            value = self.sum()
            assert self.take(")" if token == "(" else "}")
            return value
        if token == r"\frac":
            return self.atom() / self.atom()
        if token == r"\sqrt":
            return cmath.sqrt(self.atom())
        if token in FUNCTIONS:
            exponent = self.atom() if self.take("^") else 1
            return FUNCTIONS[token](self.power()) ** exponent
        return int(token) if token.isdigit() else VALUES[token]


def grown(parts):
    pairs, exponents = st.tuples(parts, parts), st.sampled_from(sp.S("[2, 3, -1, -2, 1/2, -1/2]"))
    return st.one_of(
        pairs.map(lambda p: p[0] + p[1]),
        pairs.map(lambda p: p[0] - p[1]),
        pairs.map(lambda p: p[0] * p[1]),
        pairs.map(lambda p: p[0] / p[1]),
        pairs.map(lambda p: p[0] ** p[1]),
        pairs.map(lambda p: Terms(*p)),
        st.builds(pow, parts, exponents),
        st.builds(lambda f, x: f(x), st.sampled_from([sp.log, sp.exp, sp.sin, group]), parts),
    )


LEAVES = st.sampled_from([*POINT, *POINT, *sp.S("[pi, 2*pi, 1, -1, 2, 1/2, -1/2, -3/2, 2/3]")])


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(st.recursive(LEAVES, grown, max_leaves=8))
def test_the_page_means_what_the_formula_means(expr):
    assume(not expr.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo))
    values = [unfold(part).evalf(subs=POINT) for part in sp.preorder_traversal(expr)]
    assume(all(value.is_real and abs(value) < 1e6 for value in values))
    reader = Reader(latex(expr))
    assert cmath.isclose(reader.sum(), values[0], rel_tol=1e-8, abs_tol=1e-8), latex(expr)
    assert reader.tokens == [""]
