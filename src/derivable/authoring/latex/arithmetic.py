"""Sums, products, fractions and powers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter

from ..named import Application
from ..nodes import Entry, Group, MatrixGroup, Polynomial, Terms
from .order import LARGE, common_factor, factor_key, is_negative, ordered_terms, split_number
from .tex import WIDE, Rank, Tex, at_least, bracket, is_tall, raised, ranked, width

#: A polynomial with more terms than this shows only its first few.
LONGEST_POLYNOMIAL = 5
_POWER_OF_TEN = "1(0{5,})"
_TRIGONOMETRIC = (sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.coth)


class Arithmetic(LatexPrinter):
    #: True inside a subscript or superscript, where a fraction is written with a slash.
    in_script = False

    def tex(self, expr: Any) -> Tex:
        text = self._print(expr)
        return text if isinstance(text, Tex) else ranked(text)

    def parenthesize(
        self, item: Any, level: int, is_neg: bool = False, strict: bool = False
    ) -> str:
        return at_least(Rank.OPEN, self.tex(item))

    def script(self, expr: Any) -> Tex:
        printer = type(self)()
        printer.in_script = True
        return printer.tex(expr)

    def _signed(self, term: sp.Basic, number: Any = 1) -> tuple[bool, Tex]:
        """Whether `number` times a term is negative, and its size."""
        own, rest = split_number(term)
        factors = [] if rest == 1 else rest.args if rest.is_Mul else [rest]
        return self._product(own * number, factors)

    def _joined(self, terms: Sequence[tuple[bool, Tex]]) -> Tex:
        if len(terms) == 1 and not terms[0][0]:
            return terms[0][1]
        text = " ".join(f"{'-' if minus else '+'} {at_least(Rank.OPEN, t)}" for minus, t in terms)
        return Tex(("-" if terms[0][0] else "") + text[2:], Rank.SUM)

    def _sum(self, terms: tuple[sp.Basic, ...], number: Any = 1) -> Tex:
        """The sum of the terms, each divided by `number`."""
        return self._joined([self._signed(t, 1 / sp.S(number)) for t in ordered_terms(terms)])

    def _print_Add(self, expr: sp.Add, order: Any = None) -> Tex:
        if abs(common_factor(expr.args)) == 1:
            return self._sum(expr.args)
        return self._joined([self._product(sp.S.One, [expr])])

    def _print_Terms(self, expr: Terms) -> Tex:
        return self._joined([self._signed(term) for term in expr.args])

    def _print_Mul(self, expr: sp.Basic) -> Tex:
        return self._joined([self._signed(expr)])

    _print_MatMul = _print_Mul

    def _print_Rational(self, expr: sp.Rational) -> Tex:
        if zeros := re.fullmatch(_POWER_OF_TEN, str(expr)):
            return Tex(f"10^{{{len(zeros[1])}}}", Rank.POWER)
        return self._joined([self._product(expr, [])])

    def _print_Float(self, expr: sp.Float) -> Tex:
        digits, _, power = f"{float(expr):.10g}".partition("e")
        if not power:
            return ranked(digits)
        scale = f"10^{{{int(power)}}}"
        return ranked(scale) if digits == "1" else Tex(rf"{digits} \times {scale}", Rank.SUM)

    def _print_Group(self, expr: Group | MatrixGroup) -> Tex:
        return self.tex(expr.args[0])

    _print_MatrixGroup = _print_Group

    def _print_Polynomial(self, expr: Polynomial) -> Tex:
        variable, *coefficients = expr.args
        present = [(power, c) for power, c in enumerate(coefficients) if c != 0]
        shown = present if len(present) <= LONGEST_POLYNOMIAL else present[:3]
        terms = []
        for power, c in shown:
            x = [self.tex(variable) if power == 1 else raised(self.tex(variable), str(power))]
            number, rest = split_number(c)
            factors = [] if rest == 1 else sp.Mul.make_args(rest)
            terms.append(self._product(number, factors, x if power else []))
        if len(shown) < len(present):
            terms.append((False, Tex(rf"\dots \;(\text{{to degree {present[-1][0]}}})")))
        return self._joined(terms or [(False, Tex("0"))])

    def _print_Pow(self, expr: sp.Pow) -> Tex:
        base, power = expr.args
        if _is_reciprocal(expr):
            return self._product(sp.S.One, [expr])[1]
        return self._power(base, power)

    def _power(self, base: sp.Basic, power: sp.Expr) -> Tex:
        if power == 1:
            return self.tex(base)
        if power == sp.S.Half:
            return Tex(rf"\sqrt{{{self.tex(base)}}}", Rank.POWER)
        if isinstance(base, _TRIGONOMETRIC):
            name = rf"\{base.func.__name__}^{{{self.script(power)}}}"
            return self.applied(name, self.tex(base.args[0]))
        return raised(self.tex(base), self.script(power))

    def applied(self, name: str, argument: Tex) -> Tex:
        """A function such as log, which needs no brackets around a simple argument."""
        leads = argument.startswith((r"\sum", r"\prod", r"\int", r"\frac{"))
        if argument.rank >= Rank.APPLIED or (leads and argument.rank in (Rank.OPEN, Rank.FRACTION)):
            return Tex(
                f"{name} {argument}", Rank.OPEN if argument.rank == Rank.OPEN else Rank.APPLIED
            )
        return Tex(name + bracket(argument), Rank.APPLIED)

    def _product(
        self, number: sp.Expr, factors: Sequence[sp.Basic], after: Sequence[Tex] = ()
    ) -> tuple[bool, Tex]:
        """Whether number × factors × after is negative, and its size as a fraction or product."""
        matrices = [f for f in factors if f.is_Matrix]
        scalars = [g for f in factors if not f.is_Matrix for g in sp.Mul.make_args(f)]
        number, scalars = _gather_constants(number, scalars)
        if number.is_Rational and (zeros := re.fullmatch(_POWER_OF_TEN, str(number.q))):
            # A tolerance reads as a power of ten, and not as a long denominator.
            number, tens = sp.Integer(number.p), Tex(f"10^{{-{len(zeros[1])}}}", Rank.POWER)
            minus, rest = self._product(number, [*scalars, *matrices], after)
            text = tens if rest == "1" else rf"{tens} \cdot {at_least(Rank.OPEN, rest)}"
            return minus, Tex(text, Rank.POWER if rest == "1" else Rank.OPEN)
        crowded = len(scalars) + len(matrices) + len(after) > 1
        above, below = [], []
        for factor in sorted(scalars, key=factor_key):
            if _is_reciprocal(factor):
                below.append(self._power(factor.base, -factor.exp))
            elif factor.is_Add and (shared := common_factor(factor.args)) != 1:
                number *= shared
                above.append((factor, self._sum(factor.args, shared)))
            else:
                above.append((factor, self._factor(factor, crowded)))
        numerator, denominator = (
            (abs(number.p), number.q) if number.is_Rational else (abs(number), 1)
        )
        top = (
            []
            if numerator == 1
            else [self.tex(numerator) if number.is_Float else Tex(sp.latex(numerator))]
        )
        bottom = [*([] if denominator == 1 else [Tex(str(denominator))]), *below]
        beside: list[Tex] = []
        for factor, text in above:
            out = bottom and not self.in_script and _stands_beside(factor, text, bool(below))
            out = out or (
                bottom and not below and crowded and text.rank == Rank.SUM and not self.in_script
            )
            (beside if out else top).append(text)
        beside += [*after, *(self._factor(matrix, crowded) for matrix in matrices)]
        if bottom and self.in_script:
            top, beside = top + beside, []
        front = [self._fraction(top, bottom)] if bottom else top
        return bool(number.is_extended_negative), _side_by_side([*front, *beside])

    def _factor(self, factor: sp.Basic, crowded: bool) -> Tex:
        text = self.tex(factor)
        held = crowded and isinstance(factor, (Group, MatrixGroup)) and text.rank == Rank.PRODUCT
        return bracket(text) if held else text

    def _fraction(self, top: Sequence[Tex], bottom: Sequence[Tex]) -> Tex:
        above, below = _side_by_side(top), _side_by_side(bottom)
        if self.in_script:
            return Tex(f"{at_least(Rank.PRODUCT, above)}/{at_least(Rank.POWER, below)}", Rank.OPEN)
        return Tex(rf"\frac{{{above}}}{{{below}}}", Rank.FRACTION)


def _is_reciprocal(factor: sp.Basic) -> bool:
    return bool(factor.is_Pow) and is_negative(factor.exp)


def _stands_beside(factor: sp.Basic, text: Tex, over_symbols: bool) -> bool:
    """Whether a factor reads better after a fraction than in its numerator."""
    if isinstance(factor, LARGE) or is_tall(text):
        return True
    if over_symbols:
        return text.startswith(r"\exp") or (text.startswith(r"\log") and width(text) > WIDE / 2)
    is_form = isinstance(factor, Entry) and text.rank == Rank.PRODUCT
    is_call = isinstance(factor, (sp.Function, sp.Trace)) or (
        isinstance(factor, Application) and text.rank == Rank.APPLIED
    )
    return is_form or is_call or width(text) > WIDE / 2


def _gather_constants(number: sp.Expr, factors: list[sp.Expr]) -> tuple[sp.Expr, list[sp.Expr]]:
    """Undo SymPy's splitting of powers of constants: √2/(2√π) is 1/√(2π)."""
    bases: dict[sp.Expr, sp.Expr] = {}
    rest = []
    for factor in factors:
        if factor.is_Pow and factor.base.is_number and factor.base.is_positive:
            bases[factor.exp] = bases.get(factor.exp, sp.S.One) * factor.base
        else:
            rest.append(factor)
    half = sp.S.Half
    root = bases.get(half)
    if root and root.is_Integer and -half in bases and number.is_Rational and number.q % root == 0:
        number, bases[-half] = number * root, bases[-half] * bases.pop(half)
    for power in {half, -half} & set(bases):
        roots = [factor for factor in rest if factor.is_Pow and factor.exp == power]
        if len(roots) == 1 and not roots[0].base.is_Add:
            rest.remove(roots[0])
            bases[power] *= roots[0].base
    return number, rest + [sp.Pow(base, power, evaluate=False) for power, base in bases.items()]


def _side_by_side(factors: Sequence[Tex]) -> Tex:
    if len(factors) <= 1:
        return factors[0] if factors else Tex("1")
    parts = [at_least(Rank.PRODUCT, f) for f in factors[:-1]] + [at_least(Rank.OPEN, factors[-1])]
    text = str(parts[0])
    for before, part in pairwise(parts):
        digits = part[0].isdigit() or (part.startswith(r"\frac") and before.isdigit())
        runs_on = before.rank == Rank.APPLIED and not before.endswith((")", "{}"))
        if digits or (runs_on and part.rank != Rank.APPLIED):
            text += rf" \cdot {part}"
        else:
            words = part.startswith(r"\mathrm") or before.startswith(r"\mathrm")
            words = words or before.startswith((r"\sqrt", r"\lVert", r"\lvert"))
            words = words or (
                before.rank == Rank.FRACTION and part.rank in (Rank.APPLIED, Rank.ATOM)
            )
            text += (
                rf" \, {part}"
                if words or (before.endswith(")") and part.rank > Rank.OPEN and part[0] != "(")
                else f" {part}"
            )
    return Tex(text, Rank.OPEN if parts[-1].rank == Rank.OPEN else Rank.PRODUCT)
