"""The printer rearranges freely, so read its output back, as a person would, and compare values."""

import cmath
import operator
import random
import re

import sympy as sp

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


LEAVES = [*POINT, *POINT, *POINT, *sp.S("[pi, 2*pi, 1, -1, 2, 1/2, -1/2, -3/2, 2/3]")]
EXPONENTS = sp.S("[2, 3, -1, -2, 1/2, -1/2, 3/2]")
BINARY = [operator.add, operator.sub, operator.mul, operator.mul, operator.truediv, pow, Terms]


def formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES)
    first, kind = formula(rng, depth - 1), rng.random()
    if kind < 0.15:
        return first ** rng.choice(EXPONENTS)
    if kind < 0.35:
        return rng.choice([sp.log, sp.exp, sp.sin, group, group])(first)
    return rng.choice(BINARY)(first, formula(rng, depth - 1))


def is_tame(expr):
    values = (unfold(part).evalf(subs=POINT) for part in sp.postorder_traversal(expr))
    return not expr.has(sp.Abs) and all(value.is_real and abs(value) < 1e3 for value in values)


def test_the_page_means_what_the_formula_means():
    rng = random.Random(0)
    formulas = list(filter(is_tame, (formula(rng, 3) for _ in range(600))))
    assert len(formulas) > 300
    for expr in formulas:
        reader, value = Reader(latex(expr)), unfold(expr).evalf(subs=POINT)
        assert cmath.isclose(reader.sum(), value, abs_tol=1e-9), f"{expr} shown as {latex(expr)}"
        assert reader.tokens == [""]
