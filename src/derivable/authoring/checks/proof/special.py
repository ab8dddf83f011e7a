"""Write SymPy's functions through as few independent ones as their identities allow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy import cos, exp, gamma, sin

#: Definitions in terms of other functions, by name.
DEFINITIONS: dict[str, Callable[..., sp.Expr]] = {
    "expm1": lambda x: exp(x) - 1,
    "log1p": lambda x: sp.log(1 + x),
    "hypot": lambda x, y: sp.sqrt(x**2 + y**2),
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: (exp(2 * x) - 1) / (exp(2 * x) + 1),
    "coth": lambda x: (exp(2 * x) + 1) / (exp(2 * x) - 1),
    "sech": lambda x: 2 / (exp(x) + exp(-x)),
    "csch": lambda x: 2 / (exp(x) - exp(-x)),
    "asinh": lambda x: sp.log(x + sp.sqrt(x**2 + 1)),
    "tan": lambda x: sin(x) / cos(x),
    "cot": lambda x: cos(x) / sin(x),
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: 1 / sin(x),
    "erfc": lambda x: 1 - sp.erf(x),
    "factorial": lambda n: gamma(n + 1),
    "beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    "binomial": lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    "RisingFactorial": lambda x, n: gamma(x + n) / gamma(x),
}


def reduced(expr: Any) -> sp.Expr:
    """A function of multiplied-out arguments in simpler terms, or else unchanged."""
    if type(expr).__name__ in DEFINITIONS:
        return DEFINITIONS[type(expr).__name__](*expr.args)
    if isinstance(expr, (sin, cos)):
        return sp.expand_trig(expr, deep=False)
    if isinstance(expr, (gamma, sp.polygamma)):
        return _shifted(expr)
    if isinstance(expr, sp.besseli):
        order, x = expr.args
        shift = order.as_coeff_Add()[0]
        if abs(order) == sp.S.Half:
            return sp.sqrt(2 / sp.pi) / sp.sqrt(x) * (sp.sinh(x) if order > 0 else sp.cosh(x))
        if 1 <= shift < 12:
            return sp.besseli(order - 2, x) - 2 * (order - 1) / x * sp.besseli(order - 1, x)
        if -12 < shift < -1:
            return sp.besseli(order + 2, x) + 2 * (order + 1) / x * sp.besseli(order + 1, x)
    return expr


def _shifted(expr: Any) -> sp.Expr:
    """The recurrence, to bring an argument's constant into (0, 1], and the duplication formula."""
    *order, x = expr.args
    shift, rest = x.as_coeff_Add()
    if 1 < shift < 30:
        below = expr.func(*order, x - 1)
        return below + _step(order[0], x - 1) if order else below * (x - 1)
    if -30 < shift <= 0:
        above = expr.func(*order, x + 1)
        return above - _step(order[0], x) if order else above / x
    if (
        not order
        and rest
        and all(term.as_coeff_Mul()[0].is_even for term in sp.Add.make_args(rest))
    ):
        return 2 ** (x - 1) * gamma(x / 2) * gamma((x + 1) / 2) / sp.sqrt(sp.pi)
    return expr


def _step(order: sp.Expr, x: sp.Expr) -> sp.Expr:
    """How much a polygamma function grows from x to x + 1."""
    return (-1) ** order * sp.factorial(order) / x ** (order + 1)
