"""What is known of signs, and the rules for powers and logarithms that depend on it."""

from __future__ import annotations

from functools import cache
from typing import Any

import sympy as sp

from ... import nodes
from ...named import Application
from ...symbols import Array, Declared
from ..structure import kind_of
from .atoms import Area, Bound, Symmetric
from .rational import GiveUp, factored, multiplied_out

REAL_FUNCTIONS: tuple[Any, ...] = (sp.exp, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh)
REAL_FUNCTIONS += (
    sp.erf,
    sp.atan,
    sp.gamma,
    sp.polygamma,
    sp.Max,
    sp.Min,
    sp.KroneckerDelta,
    sp.sign,
)


class Signs:
    """Facts hold wherever an expression is defined, so "non-negative" is enough to take a log."""

    def __init__(self) -> None:
        self.known: set[sp.Expr] = set()
        self.bounds: dict[sp.Expr, tuple[sp.Expr, sp.Expr]] = {}
        self.nonnegative, self.real = cache(self._nonnegative), cache(self._real)

    def assume(self, gap: sp.Expr) -> None:
        """Take `gap >= 0` as given."""
        self.known |= {gap, factored(gap).as_content_primitive()[1]}
        constant, rest = gap.as_coeff_Add()
        slope, symbol = rest.as_coeff_Mul()
        if symbol.is_Symbol and symbol.is_real:
            lower, upper = self._range(symbol)
            end = -constant / slope
            self.bounds[symbol] = (end, upper) if slope > 0 else (lower, end)
        self.nonnegative.cache_clear()

    def _range(self, atom: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        symbol = atom.base.label if isinstance(atom, sp.Indexed) else atom
        if atom in self.bounds or not isinstance(symbol, Declared):
            return self.bounds.get(atom, (sp.S.Zero if atom.is_nonnegative else -sp.oo, sp.oo))
        return symbol.info.domain.lower, symbol.info.domain.upper

    def _real(self, expr: sp.Expr) -> bool:
        if isinstance(expr, Application):
            return self.real(expr.body)
        if isinstance(expr, (Array, sp.Indexed, sp.Abs, nodes.Norm)):
            return not isinstance(expr, sp.Indexed) or bool(expr.is_real)
        if isinstance(expr, sp.Piecewise):
            return all(self.real(value) for value, _ in expr.args)
        if isinstance(expr, sp.log) or (expr.is_Pow and not expr.exp.is_integer):
            return self.nonnegative(expr.args[0]) and all(map(self.real, expr.args))
        if isinstance(expr, (Bound, sp.Sum, sp.Product, nodes.MaxOver, nodes.Tabulated)):
            return self.real(expr.args[0])
        transparent: tuple[Any, ...] = (
            sp.Add,
            sp.Mul,
            sp.Pow,
            sp.MatrixExpr,
            sp.Determinant,
            sp.Trace,
            nodes.Node,
        )
        if (args := expr.args) and isinstance(expr, (*transparent, *REAL_FUNCTIONS)):
            return not isinstance(expr, sp.MatrixSymbol) and all(map(self.real, args))
        return bool(getattr(expr, "is_extended_real", False)) or self.nonnegative(expr)

    def _nonnegative(self, expr: sp.Expr) -> bool:
        if expr in self.known or isinstance(expr, (sp.Abs, nodes.Norm, sp.KroneckerDelta)):
            return True
        if isinstance(expr, Application):
            return not isinstance(expr, sp.MatrixExpr) and self.nonnegative(expr.body)
        if isinstance(expr, (sp.exp, sp.cosh)):
            return self.real(expr.args[0])
        if isinstance(expr, sp.Pow):
            even = expr.exp.is_even and self.real(expr.base)
            return bool(even or (self.nonnegative(expr.base) and self.real(expr.exp)))
        if isinstance(expr, (Bound, sp.Sum, sp.Product, nodes.MaxOver, nodes.Expectation)):
            return not isinstance(expr, Area) and self.nonnegative(expr.args[0])
        if isinstance(expr, sp.Piecewise):
            return all(self.nonnegative(value) for value, _ in expr.args)
        if isinstance(expr, sp.Max):
            return any(map(self.nonnegative, expr.args))
        if isinstance(expr, sp.sin):
            lower, upper = self._range(expr.args[0])
            return bool(lower.is_nonnegative and (sp.pi - upper).is_extended_nonnegative)
        if isinstance(expr, sp.besseli):
            return self.nonnegative(expr.order + 1) and self.nonnegative(expr.argument)
        if self._is_positive_entry(expr):
            return True
        keeps_sign = (sp.Add, sp.Mul, sp.Min, sp.gamma, sp.sinh, sp.erf, nodes.Group, nodes.Terms)
        if isinstance(expr, keeps_sign) and all(map(self.nonnegative, expr.args)):
            return True
        if expr.is_Mul:
            rest = [factor for factor in expr.args if not self.nonnegative(factor)]
            negative = [f for f in rest if (f.is_Add or f.is_Number) and self.nonnegative(-f)]
            return rest == negative and len(rest) % 2 == 0
        if expr.is_Add:
            return self._within_bounds(expr)
        if expr.is_Symbol or expr.is_Indexed:
            return bool(self._range(expr)[0].is_extended_nonnegative)
        return bool(expr.is_number and expr.is_extended_nonnegative)

    @staticmethod
    def _is_positive_entry(expr: sp.Expr) -> bool:
        """A determinant or diagonal entry of a positive definite matrix or triangular factor."""
        matrix, *at = expr.args or [None]
        if isinstance(expr, sp.Indexed):
            kind, at = kind_of(expr.base.label), at[-2:]
        elif isinstance(expr, (sp.Determinant, nodes.Entry, Symmetric)):
            kind = kind_of(matrix.label) if isinstance(matrix, Array) else ""
            kind = "triangular" if isinstance(matrix, nodes.Cholesky) else kind
        else:
            return False
        return (kind.startswith("positive") or kind == "triangular") and len(set(at)) <= 1

    def _within_bounds(self, expr: sp.Expr) -> bool:
        """Write each bounded symbol through a non-negative one, and look at the terms' signs."""
        moved = {}
        for atom in expr.atoms(sp.Symbol, sp.Indexed) & set(_leaves(expr)):
            (lower, upper), p = self._range(atom), sp.Dummy(nonnegative=True)
            if not (lower.is_number and upper.is_number) or kind_of(atom) == "index":
                continue
            if upper.is_finite:
                moved[atom] = (upper + lower * p) / (1 + p) if lower.is_finite else upper - p
            elif lower.is_finite and lower != 0:
                moved[atom] = lower + p
        if not moved:
            return bool(expr.is_number and expr.is_nonnegative)
        above, below = _replace_leaves(expr, moved).as_numer_denom()
        terms = sp.Add.make_args(sp.Add(*multiplied_out(above)))
        return all(map(self.nonnegative, (*terms, below)))

    def split(self, expr: sp.Expr) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
        """Powers of non-negative bases, and the rest of a product."""
        powers, rest = [], sp.S.One
        for factor in sp.Mul.make_args(factored(expr)):
            base, power = factor.as_base_exp()
            if factor.is_Rational:
                primes = sp.factorrat(abs(factor), limit=10**4) if factor else {}
                powers += [(sp.S(prime), sp.S(n)) for prime, n in primes.items()]
                rest *= sp.sign(factor)
            elif self.nonnegative(base) and self.real(power):
                powers.append((base, power))
            elif power.is_Integer and base.is_Add and self.nonnegative(-base):
                powers.append((-base, power))
                rest *= (-1) ** power
            elif power.is_even and self.real(base):
                powers.append((sp.sqrt(sp.Add(*multiplied_out(base**2))), power))
            else:
                rest *= factor
        return powers, rest

    def log(self, expr: sp.Expr) -> sp.Expr:
        powers, rest = self.split(expr)
        if rest == 0:
            raise GiveUp
        return sp.Add(*(power * self._log_of(base) for base, power in powers)) + sp.log(rest)

    def _log_of(self, base: sp.Expr) -> sp.Expr:
        return sp.log(base.base) * base.exp if base.is_Pow else sp.log(base)

    def exp(self, expr: sp.Expr) -> sp.Expr:
        terms = sp.Add(*multiplied_out(expr))
        if any(p.exp.is_negative and p.base.is_Add for p in terms.atoms(sp.Pow)):
            terms = sp.Add(*multiplied_out(factored(terms)))
        return sp.Mul(*map(sp.exp, sp.Add.make_args(terms)))

    def power(self, base: sp.Expr, exponent: Any) -> sp.Expr:
        if exponent.is_Integer:
            return (base if exponent >= 0 else factored(base)) ** exponent
        if base == 0:
            return base**exponent
        powers, rest = self.split(base)
        if exponent.is_Rational:
            return sp.Mul(*(b ** (power * exponent) for b, power in powers)) * rest**exponent
        if rest == -1:
            return self.power(-base, exponent) * (-1) ** sp.expand(exponent)
        return self.exp(exponent * self.log(base))


def _leaves(expr: sp.Expr) -> list[sp.Expr]:
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return [leaf for arg in expr.args for leaf in _leaves(arg)]
    return [expr]


def _replace_leaves(expr: sp.Expr, values: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    if _leaves(expr) == [expr]:
        return values.get(expr, expr)
    return expr.func(*(_replace_leaves(arg, values) for arg in expr.args))
