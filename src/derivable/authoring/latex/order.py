"""The order in which a textbook writes terms and factors. SymPy keeps no order of its own."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from ..named import Application
from ..nodes import Entry, Expectation, Group, Partial, Polynomial, Terms
from ..symbols import Declared, declaration_order, is_index, is_size

#: Factors that stand to the right of a fraction, not on top of it.
LARGE = (ExprWithLimits, sp.Piecewise, sp.MatrixBase, sp.Limit, sp.Derivative, Partial)


def split_number(term: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
    """A term's numerical coefficient, and the rest of it."""
    if isinstance(term, sp.MatMul):
        number, rest = sp.Mul(*(f for f in term.args if not f.is_Matrix)).as_coeff_Mul()
        factors = [*([] if rest == 1 else [rest]), *(f for f in term.args if f.is_Matrix)]
        return number, sp.MatMul(*factors) if len(factors) > 1 else factors[0]
    if isinstance(term, (sp.Mul, sp.Number)):
        return term.as_coeff_Mul(rational=False)
    return sp.S.One, term


def is_negative(term: sp.Basic) -> bool:
    return bool(split_number(term)[0].is_extended_negative)


def _latest(expr: sp.Basic) -> tuple[int, str]:
    symbols = [symbol for symbol in expr.free_symbols if not is_index(symbol)]
    return max(map(declaration_order, symbols), default=(-1, ""))


@lru_cache(maxsize=4096)
def _depth(expr: sp.Basic) -> int:
    """How many layers of names an expression rests on."""
    if isinstance(expr, Application):
        return 1 + _depth(expr.definition.template)
    return max(map(_depth, expr.args), default=0)


def _degree(term: sp.Basic) -> float:
    """The power of the last-declared factor, so that x², xy, y² come in that order."""
    powers = [f.as_base_exp() if f.is_Pow else (f, sp.S.One) for f in sp.Mul.make_args(term)]
    _, power = max(powers, key=lambda pair: (_latest(pair[0]), _depth(pair[0])))
    return abs(float(power)) if power.is_Number else 1.0


def ordered_terms(terms: tuple[sp.Basic, ...]) -> list[sp.Basic]:
    """Constants first, then terms as their symbols were declared, led by a positive term."""
    bare = [split_number(term)[1] for term in terms]
    symbols = set().union(*(term.free_symbols for term in terms))
    counting = bool(symbols) and all(is_size(s) or is_index(s) for s in symbols)
    linear = all(isinstance(rest, (sp.Symbol, sp.Indexed)) or rest == 1 for rest in bare)

    def key(pair: tuple[sp.Basic, sp.Basic]) -> tuple[Any, ...]:
        term, rest = pair
        trails = rest == 1 and (counting or linear or is_negative(term))
        trails = trails or (term.is_Matrix and term.has(sp.Identity)) or isinstance(term, sp.Order)
        degree = -_degree(rest) if counting else _degree(rest)
        shape = is_negative(term), len(sp.Mul.make_args(rest)), str(rest)
        is_open = any(isinstance(factor, ExprWithLimits) for factor in sp.Mul.make_args(rest))
        return bool(trails), is_open, _latest(rest), _depth(rest), degree, *shape

    ordered = [term for term, _ in sorted(zip(terms, bare, strict=True), key=key)]
    leader = next((term for term in ordered if not is_negative(term)), ordered[0])
    return [leader, *(term for term in ordered if term is not leader)]


def common_factor(terms: tuple[sp.Basic, ...]) -> sp.Expr:
    """The number that SymPy has spread over all the terms, as in -(a + b)/2."""
    numbers = [split_number(term)[0] for term in terms]
    if not all(number.is_Rational for number in numbers):
        return sp.S.One
    least, sign = min(map(abs, numbers)), sp.S(-1 if all(n < 0 for n in numbers) else 1)
    same_denominator = least.p == 1 and all(number.q == least.q for number in numbers)
    return sign * least if same_denominator or all(abs(n) == least for n in numbers) else sign


def _positions(factor: sp.Basic) -> tuple[str, ...] | None:
    """The indices of an entry: sorted by them, x[i] A[i, j] x[j] comes out as a chain."""
    if isinstance(factor, sp.Indexed):
        return tuple(map(str, factor.indices))
    if isinstance(factor, Entry) and factor.args[0].shape != (1, 1):
        return tuple(map(str, factor.args[1 : 2 if factor.args[0].shape[1] == 1 else 3]))
    if isinstance(factor, Application) and factor.definition.over:
        return tuple(str(factor.values[index]) for index in factor.definition.over)
    return None


def _kind(base: sp.Basic) -> int:
    if isinstance(base, Application) and not isinstance(base.definition.face, str):
        return _kind(base.definition.face)
    if isinstance(base, LARGE):
        return 9 if isinstance(base, (Partial, sp.Derivative)) else 10
    if isinstance(base, (sp.Add, Group, Terms, Polynomial)):
        return 5
    if base.is_Atom:
        return 0 if base.is_number else 1 if is_size(base) else 2
    if isinstance(base, sp.KroneckerDelta):
        return 2
    if _positions(base) is not None:
        return 3
    if isinstance(base, Application):
        return 6 if base.definition.of else 4
    return 8 if isinstance(base, (sp.log, sp.Determinant, Expectation)) else 7


def factor_key(factor: sp.Basic) -> tuple[Any, ...]:
    """Numbers, sizes, parameters, variables, entries, brackets, functions, large operators."""
    base = factor.base if factor.is_Pow else factor
    plain = isinstance(base, Declared) and not (base.is_nonnegative or is_index(base))
    return _kind(base), plain, _positions(base) or (), _depth(base), _latest(base), str(factor)
