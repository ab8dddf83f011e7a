"""Derivatives in index notation, which keep named quantities folded where they survive."""

from __future__ import annotations

from typing import Any

import sympy as sp

from .named import Named
from .nodes import Entry, Expectation, MaxOver, Partial, Polynomial
from .rewriting import dummy_index, entry, fresh, meaning, substitute
from .symbols import Array, is_index, limits


def differentiate(expr: Any, variable: sp.Expr) -> sp.Expr:
    """The derivative of a scalar in a scalar symbol, or in one entry such as `mean[j]`."""
    if not isinstance(variable, (sp.Symbol, sp.Indexed)):
        hint = f": pick an entry, as in {variable}[j]" if isinstance(variable, Array) else ""
        raise TypeError(f"cannot differentiate in {variable}{hint}")
    expr = sp.S(expr)
    label = variable.base.label if isinstance(variable, sp.Indexed) else variable
    if label not in expr.free_symbols:
        return sp.S.Zero

    def of(part: sp.Expr) -> sp.Expr:
        return differentiate(part, variable)

    if isinstance(expr, (sp.Symbol, sp.Indexed)):
        return expr.diff(variable)
    if isinstance(expr, (sp.Sum, sp.Product)):
        *inner, (bound, first, last) = expr.limits
        body = expr.func(expr.function, *inner) if inner else expr.function
        new = fresh(bound, variable.free_symbols)
        body = substitute(body, {bound: new})
        if isinstance(expr, sp.Product):
            return expr * collapse_sum(of(body) / body, (new, first, last))
        return collapse_sum(of(body), (new, first, last))
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((of(value), condition) for value, condition in expr.args))
    if isinstance(expr, Partial):
        return of(differentiate(*expr.args))
    if isinstance(expr, Expectation):
        return Expectation(of(expr.args[0]))
    if isinstance(expr, Polynomial):
        x, *coefficients = expr.args
        slopes = [power * c for power, c in enumerate(coefficients)][1:] or [0]
        drift = [of(c) for c in coefficients]
        return Polynomial(x, *slopes) * of(x) + (Polynomial(x, *drift) if any(drift) else 0)
    if isinstance(expr, sp.Determinant):
        return expr * _through(expr.arg, variable, lambda inv, a, b: Entry(inv, b, a))
    if isinstance(expr, Entry) and isinstance(expr.args[0], sp.Inverse):
        inverse, row, column = expr.args
        return -_through(
            inverse.arg,
            variable,
            lambda inv, a, b: Entry(inv, row, a) * Entry(inv, b, column),
            expr,
        )
    if (plain := meaning(expr)) != expr:
        result = of(plain)
        # exp and powers reproduce themselves, so the name can stay.
        refolds = isinstance(expr, Named) and isinstance(plain, (sp.exp, sp.Sum, sp.Product))
        return result.xreplace({plain: expr}) if refolds else result
    if isinstance(expr, (Entry, MaxOver)) or expr.is_Matrix:
        raise NotImplementedError(f"no rule for the derivative of {expr}")
    if isinstance(expr, (sp.Add, sp.Mul, sp.Pow, sp.Function)) and not isinstance(expr, sp.hyper):
        return _chain_rule(expr, [of(arg) for arg in expr.args])
    return expr.diff(variable)


def _chain_rule(expr: sp.Expr, slopes: list[sp.Expr]) -> sp.Expr:
    total = sp.S.Zero
    for position, slope in enumerate(slopes):
        if slope != 0:
            args = list(expr.args)
            inner, args[position] = args[position], sp.Dummy(real=True)
            if isinstance(expr, (sp.Add, sp.Mul)):
                others = args[:position] + args[position + 1 :]
                total += slope * (sp.Mul(*others) if expr.is_Mul else 1)
            else:
                outer = expr.func(*args).diff(args[position])
                total += outer.xreplace({args[position]: inner}) * slope
    return total


def _through(matrix: Any, variable: sp.Expr, weight: Any, *around: sp.Expr) -> sp.Expr:
    """The sum over a and b of weight(inverse, a, b) times the derivative of matrix[a, b]."""
    extent = matrix.shape[0]
    a = dummy_index(extent, matrix, variable, *around)
    b = dummy_index(extent, matrix, variable, a, *around)
    term = weight(sp.Inverse(matrix), a, b) * differentiate(entry(matrix, a, b), variable)
    return collapse_sum(collapse_sum(term, limits(b)), limits(a))


def collapse_sum(body: sp.Expr, bounds: Any) -> sp.Expr:
    """The sum of `body` over `bounds`, with each Kronecker delta picking out its one term."""
    bound, first, last = bounds
    picked, rest = sp.S.Zero, sp.S.Zero
    for term in _split_at_deltas(body, bound):
        delta = next((f for f in sp.Mul.make_args(term) if _picks(f, bound)), None)
        if delta is None:
            rest += term
            continue
        (position,) = sp.solve(delta.args[0] - delta.args[1], bound)
        value = substitute(term / delta, {bound: position})
        lowest, highest = (
            position.xreplace({i: limits(i)[end] for i in position.free_symbols if is_index(i)})
            for end in (1, 2)
        )
        inside = sp.And(
            bool((lowest - first).is_nonnegative) or position >= first,
            bool((last - highest).is_nonnegative) or position <= last,
        )
        picked += sp.Piecewise((value, inside), (0, True))
    if rest == 0:
        return picked
    constant, varying = rest.as_independent(bound, as_Add=False)
    return picked + constant * sp.Sum(varying, bounds)


def _picks(factor: sp.Expr, bound: sp.Symbol) -> bool:
    is_delta = isinstance(factor, sp.KroneckerDelta)
    return is_delta and (factor.args[0] - factor.args[1]).diff(bound) in (1, -1)


def _split_at_deltas(expr: sp.Expr, bound: sp.Symbol) -> list[sp.Expr]:
    """Terms that add up to `expr`, multiplied out only as far as it takes to free the deltas."""
    if not any(_picks(delta, bound) for delta in expr.atoms(sp.KroneckerDelta)):
        return [expr]
    if expr.is_Add:
        return [part for term in expr.args for part in _split_at_deltas(term, bound)]
    if expr.is_Mul:
        for factor in expr.args:
            parts = _split_at_deltas(factor, bound)
            if len(parts) > 1:
                others = sp.Mul(*(other for other in expr.args if other is not factor))
                return [term for part in parts for term in _split_at_deltas(others * part, bound)]
    return [expr]


def work_out(expr: Any) -> Any:
    """Carry out every `Partial` in an expression, and SymPy's integrals and limits."""
    expr = sp.S(expr).replace(Partial, differentiate)
    pending = (sp.Integral, sp.Limit, sp.Derivative)
    return expr.replace(lambda node: isinstance(node, pending), lambda node: node.doit(deep=False))
