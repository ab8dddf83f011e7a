"""Rewrite a scalar as arithmetic on as few independent unknowns as possible."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from ... import nodes
from ...calculus import differentiate
from ...named import Application, Definition, Named
from ...rewriting import meaning, substitute, unfold
from ..arithmetic import decimal
from ..evaluation import peel
from . import integrals, special
from .algebra import Algebra
from .atoms import Area, Bound, Choice, Largest, Multiple, Symmetric, Total, bound_variable
from .rational import GiveUp, factored, multiplied_out
from .signs import Signs
from .sums import Sums

#: Subexpressions that one attempt may visit.
STEPS = 6000
WRITTEN_OUT = (nodes.Group, nodes.Terms, nodes.Polynomial, nodes.Series, nodes.Norm, sp.Trace)


class Split(Exception):
    """The form depends on a condition, so each case needs its own proof."""


@dataclass(frozen=True)
class Strategy:
    """The choices behind one attempt at a proof."""

    #: The named quantities to write out; None for all.
    opened: frozenset[Definition] | None = frozenset()
    #: Values of symbols: sizes, indices, and whatever an equation fixes.
    values: dict[sp.Basic, sp.Expr] = field(default_factory=dict)
    #: Conditions, and whether each is taken to hold.
    cases: dict[sp.Basic, bool] = field(default_factory=dict)
    #: Whether SymPy is asked for integrals, limits and series.
    evaluating: bool = False
    #: Whether a small positive definite matrix is written as LLᵀ.
    through_roots: bool = False


class Normaliser:
    def __init__(self, strategy: Strategy, given: tuple[sp.Basic, ...]) -> None:
        self.strategy, self.through_roots = strategy, strategy.through_roots
        self.done: dict[sp.Basic, sp.Expr] = {}
        self.signs, self.numbers = Signs(), count()
        self.sums, self.algebra = Sums(self.fresh, self.normal), Algebra(self)
        self.cases = dict(strategy.cases)
        for condition in (part for each in given for part in sp.And.make_args(each)):
            if isinstance(condition, Relational) and not condition.lhs.is_Matrix:
                try:
                    self.cases[self._relation(condition)] = True
                except (GiveUp, Split):
                    continue
        for condition, holds in self.cases.items():
            if isinstance(condition, Relational) and condition.rel_op in ("<", "<=", ">", ">="):
                self.signs.assume((condition.gts - condition.lts) * (1 if holds else -1))
        self.done.clear()

    def fresh(self, first: sp.Expr, last: sp.Expr, kind: str = "index") -> Any:
        return bound_variable(f"_{next(self.numbers)}", self.normal(first), self.normal(last), kind)

    def opens(self, name: Application) -> bool:
        return self.strategy.opened is None or name.definition in self.strategy.opened

    def normal(self, expr: Any) -> sp.Expr:
        if expr not in self.done:
            if len(self.done) > STEPS:
                raise GiveUp
            self.done[expr] = sp.S(self._rewrite(sp.S(expr)))
        return self.done[expr]

    def _expanded(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.Tuple):
            return sp.Tuple(*map(self._expanded, expr))
        return sp.Add(*multiplied_out(factored(self.normal(expr))))

    def _rewrite(self, expr: Any) -> sp.Expr:
        if expr.is_Symbol and not expr.is_Indexed:
            value = self.strategy.values.get(expr)
            return expr if value is None else self.normal(value)
        if isinstance(expr, sp.Indexed):
            return self.algebra.element(expr)
        if not expr.args or isinstance(expr, Choice):
            return decimal(expr) if expr.is_Float else expr
        if expr.is_Add or expr.is_Mul:
            return expr.func(*map(self.normal, expr.args))
        if isinstance(expr, Named):
            return self.normal(expr.body) if self.opens(expr) else expr
        if isinstance(expr, WRITTEN_OUT):
            return self.normal(meaning(expr))
        if isinstance(expr, (nodes.Entry, Symmetric, MatrixElement, sp.Determinant)):
            return self.algebra.scalar(expr)
        if isinstance(expr, Bound):
            return self._again(expr)
        if isinstance(expr, (sp.Integral, sp.Limit)) or _is_series(expr):
            if self.strategy.evaluating and (value := self._evaluated(expr)) is not None:
                return self.normal(value)
            if isinstance(expr, sp.Limit):
                return expr
        if isinstance(expr, (sp.Sum, sp.Product, nodes.MaxOver, sp.Integral)):
            return self._binder(expr)
        if isinstance(expr, (nodes.Partial, sp.Derivative, sp.Subs)):
            return self._derivative(expr)
        if isinstance(expr, nodes.Expectation):
            return self.sums.mean(self.normal(expr.args[0]))
        if isinstance(expr, sp.Piecewise):
            return self._piecewise(expr)
        return self._function(expr)

    def _function(self, expr: Any) -> sp.Expr:
        if expr.is_Pow:
            return self.signs.power(self.normal(expr.base), self._expanded(expr.exp))
        if isinstance(expr, sp.exp):
            return self.signs.exp(self.normal(expr.exp))
        if isinstance(expr, sp.log):
            return self.signs.log(self.normal(expr.args[0]))
        if isinstance(expr, sp.Abs) and self.signs.real(inner := self.normal(expr.args[0])):
            return self.signs.power(factored(inner) ** 2, sp.S.Half)
        if isinstance(expr, sp.loggamma) and self.signs.nonnegative(self.normal(expr.args[0])):
            return self.normal(sp.log(sp.gamma(expr.args[0])))
        if not isinstance(expr, (sp.Function, sp.Max, sp.Min)):
            raise GiveUp
        if type(expr).__name__ in special.DEFINITIONS:
            return self.normal(special.reduced(expr))
        plain = expr.func(*map(self._expanded, expr.args))
        if isinstance(plain, sp.KroneckerDelta) and not _is_inside(plain):
            return sp.S(int(self._holds(sp.Eq(*plain.args))))
        simpler = special.reduced(plain) if plain.func == expr.func else plain
        return plain if simpler == plain and plain.func == expr.func else self.normal(simpler)

    def _evaluated(self, expr: Any) -> sp.Expr | None:
        plain = substitute(unfold(expr), self.strategy.values)
        value = plain.doit() if integrals.worth_trying(plain) else plain
        return None if value.has(sp.Integral, sp.Limit) or value == plain else value

    def _again(self, atom: Bound) -> sp.Expr:
        """One of our own unknowns, after an index in it has been replaced."""
        return self.normal(_as_sympy(atom))

    def _binder(self, expr: Any) -> sp.Expr:
        body, (variable, *ends) = peel(expr)
        if len(ends) != 2:
            raise GiveUp
        first, last = map(self.normal, ends)
        if isinstance(expr, sp.Integral):
            return self._integral(body, variable, first, last)
        if (last - first).is_Integer and last - first < 40:
            values = [first + n for n in range(last - first + 1)]
            terms = [self.normal(substitute(body, {variable: value})) for value in values]
            if isinstance(expr, nodes.MaxOver):
                return Choice(*terms) if len(terms) > 1 else terms[0]
            return (sp.Add if isinstance(expr, sp.Sum) else sp.Mul)(*terms)
        i = self.fresh(first, last)
        body, ranges = self.normal(body.xreplace({variable: i})), [sp.Tuple(i, first, last)]
        if isinstance(expr, sp.Sum):
            return self.sums.total(body, ranges)
        if isinstance(expr, nodes.MaxOver):
            return Largest.canonical(sp.Add(*multiplied_out(body)), ranges)
        powers, rest = self.signs.split(body)
        logarithm = sp.Add(*(power * self.signs.log(base) for base, power in powers))
        result = self.signs.exp(self.sums.total(logarithm, ranges))
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(rest)):
            if i not in (base**power).free_symbols:
                result *= self.signs.power(base**power, last - first + 1)
            elif power.is_Integer:
                result *= Multiple.canonical(base, ranges) ** power
            else:
                result *= Multiple.canonical(base**power, ranges)
        return result

    def _integral(self, body: sp.Expr, variable: Any, first: sp.Expr, last: sp.Expr) -> sp.Expr:
        ordered = first == -sp.oo or last == sp.oo or self.signs.nonnegative(last - first)
        x = self.fresh(*((first, last) if ordered else (-sp.oo, sp.oo)), "real")
        result = sp.S.Zero
        terms = multiplied_out(self.normal(substitute(body, {variable: x})), x)
        for term in sp.Add.make_args(sp.Add(*terms)):
            constant, varying = term.as_independent(x, as_Add=False)
            value = integrals.standard(varying, x, (first, last), self.signs.nonnegative)
            unknown = Area.canonical(varying, [sp.Tuple(x, first, last)])
            result += constant * (unknown if value is None else self.normal(value))
        return result

    def _derivative(self, expr: Any) -> sp.Expr:
        if isinstance(expr, sp.Subs):
            return self.normal(expr.doit())
        if isinstance(expr, sp.Derivative):
            function = expr.expr
            for variable in expr.variables:
                function = nodes.Partial(function, variable)
            return self.normal(function)
        function, variable = expr.args
        try:
            slope = differentiate(function, variable)
        except NotImplementedError:
            # A shift by a maximum has no derivative of its own, but cancels from the normal form.
            if self.normal(variable) != variable or self.through_roots:
                raise GiveUp from None
            slope = differentiate(_as_sympy(factored(self.normal(function))), variable)
        if slope.has(sp.Derivative):
            raise GiveUp
        return self.normal(slope)

    def _relation(self, condition: Relational) -> sp.Basic:
        """As `gap > 0`, `gap >= 0` or `gap == 0`; or True or False, if the signs say so."""
        if condition.rel_op in ("==", "!="):
            return condition.func(self._expanded(condition.lhs - condition.rhs), 0)
        larger, smaller = self.normal(condition.gts), self.normal(condition.lts)
        if smaller == -sp.oo or larger == sp.oo:
            return sp.S(not sp.Tuple(larger, smaller).has(sp.Piecewise)) or sp.Gt(larger, smaller)
        gap, strict = self._expanded(larger - smaller), condition.rel_op in "<>"
        if self.signs.nonnegative(-gap if strict else gap):
            return sp.S(not strict)
        return sp.Gt(gap, 0) if strict else sp.Ge(gap, 0)

    def _holds(self, condition: sp.Basic) -> bool:
        if not isinstance(condition, Relational):
            return bool(
                condition.func(*map(self._holds, condition.args)) if condition.args else condition
            )
        if isinstance(condition, sp.Ne):
            return not self._holds(sp.Eq(*condition.args))
        plain = self._relation(condition)
        if plain in (sp.true, sp.false):
            return bool(plain)
        if plain not in self.cases:
            raise Split(plain)
        return self.cases[plain]

    def _piecewise(self, expr: sp.Piecewise) -> sp.Expr:
        if any(_is_inside(condition) for _, condition in expr.args):
            pairs = [
                (self.normal(value), condition.replace(lambda c: c.is_Relational, self._relation))
                for value, condition in expr.args
            ]
            return sp.Piecewise(*pairs)
        for value, condition in expr.args:
            if self._holds(condition):
                return self.normal(value)
        raise GiveUp


def _is_series(expr: sp.Basic) -> bool:
    return isinstance(expr, sp.Sum) and not expr.has(sp.Indexed, nodes.Entry) and expr.has(sp.oo)


def _is_inside(expr: sp.Basic) -> bool:
    """Whether it depends on a variable that an enclosing sum or integral binds."""
    return any(str(symbol).startswith("_") for symbol in expr.free_symbols)


def _as_sympy(expr: sp.Expr) -> sp.Expr:
    kinds = {Total: sp.Sum, Multiple: sp.Product, Largest: nodes.MaxOver, Area: sp.Integral}
    plain = expr.replace(lambda e: isinstance(e, Bound), lambda e: kinds[type(e)](*e.args))
    return plain.replace(Symmetric, nodes.Entry)
