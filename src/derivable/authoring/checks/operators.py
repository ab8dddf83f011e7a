"""How `evaluation` treats sums, integrals, derivatives, limits and expectations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from ..nodes import Expectation, MaxOver, Partial
from ..symbols import Declared, shape_of
from . import limiting
from .arithmetic import RandomPolynomial, Run, TooMuchWork, Undefined, Unsupported, mp, real, whole
from .evaluation import Code, Scope, compiled, over, peel, pick, remembered, rule, slot
from .quadrature import integrate
from .structure import contains, inputs, kind_of, parts

KINKED = (sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.floor, MaxOver)


def _estimated(expr: sp.Basic, method: Callable[[Scope, Run], tuple[Any, Any]]) -> Code:
    """Code for a method that gives a value and its error, which a shaken run adds in."""
    slots = [slot(symbol) for symbol in inputs(expr)]

    def estimated(scope: Scope, run: Run) -> Any:
        values = [scope.get(each) for each in slots]
        key = (expr, *(tuple(v.flat) if isinstance(v, np.ndarray) else v for v in values))
        if key not in run.estimates:
            run.estimates[key] = (*method(scope, run), len(run.estimates) + 1)
        value, error, number = run.estimates[key]
        return value + error * (1 + mp.frac(number**2 * mp.phi)) if run.shaken else value

    return estimated


def _function_of(body: Code, variable: sp.Basic, scope: Scope, run: Run) -> Callable[[Any], Any]:
    where = slot(variable)
    return lambda value: body({**scope, where: value}, run)


def _counted(f: Callable[[Any], Any], run: Run) -> Callable[[Any], Any]:
    def counted(x: Any) -> Any:
        run.allowance -= 1
        if run.allowance < 0:
            raise TooMuchWork("the integrals are too costly")
        return f(x)

    return counted


@rule.register
def _sum(expr: sp.Sum) -> Code:
    body, (index, first, last) = peel(expr)
    if first == -sp.oo:
        mirrored = sp.Sum(body.subs(index, -index), (index, 1 if last == sp.oo else -last, sp.oo))
        return compiled(mirrored + (sp.Sum(body, (index, 0, last)) if last == sp.oo else 0))
    if last != sp.oo:
        terms = over(body, sp.Tuple(index, first, last))
        return lambda scope, run: run.add(terms(scope, run))
    term, start = compiled(body), compiled(first)

    def series(scope: Scope, run: Run) -> tuple[Any, Any]:
        f = _counted(_function_of(term, index, scope, run), run)
        return limiting.series(f, whole(start(scope, run)), run.digits)

    return _estimated(expr, series)


def _kinks(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where an integrand may fail to be smooth, as far as linear equations say."""
    gaps = []
    for part in parts(body):
        if isinstance(part, Relational):
            gaps.append(part.lhs - part.rhs)
        elif isinstance(part, (sp.Abs, sp.sign, sp.Heaviside)):
            gaps.append(part.args[0])
        elif isinstance(part, (sp.Max, sp.Min)):
            gaps += [a - b for a, b in pairwise(part.args)]
    known = set(inputs(body))
    lines = [gap.as_poly(x) for gap in gaps if gap.has(x) and known.issuperset(inputs(gap))]
    return [-line.nth(0) / line.nth(1) for line in lines if line and line.degree() == 1]


@rule.register
def _integral(expr: sp.Integral) -> Code:
    body, (x, *ends) = peel(expr)
    if len(ends) != 2:
        raise Unsupported("an integral without limits has no value")
    if isinstance(x, sp.Indexed):
        raise Unsupported("the variable of an integral must be a scalar symbol")
    # Factors that are constant leave the integral, so that nested integrals often separate.
    inner = compiled(body)
    if isinstance(body, sp.Integral):
        innermost, *rest = body.limits
        constant, varying = sp.expand_power_exp(body.function).as_independent(
            innermost[0], as_Add=False
        )
        if constant.has(x) and not rest:
            body = constant * sp.Integral(varying, innermost)
    constant, body = body.as_independent(x, as_Add=False)
    factor, inner, limits = compiled(constant), compiled(body), compiled(sp.Tuple(*ends))
    kinks = [compiled(kink) for kink in _kinks(body, x)]

    def integral(scope: Scope, run: Run) -> tuple[Any, Any]:
        a, b = (real(mp.convert(end)) for end in limits(scope, run))
        if a is None or b is None:
            raise Undefined("a limit of an integral is not real")
        inside = [at for kink in kinks if min(a, b) < (at := kink(scope, run)) < max(a, b)]
        f = _counted(_function_of(inner, x, scope, run), run)
        return integrate(f, [a, *sorted(inside, reverse=bool(a > b)), b], run.digits)

    core = sp.Tuple(body, x, *ends)
    depends = sp.Tuple(sp.Dummy(), *(s for s in inputs(core) if s != x), *ends)
    estimate = _estimated(depends, integral)
    return lambda scope, run: factor(scope, run) * estimate(scope, run)


@rule.register(Partial)
@rule.register(sp.Derivative)
def _derivative(expr: sp.Expr) -> Code:
    if isinstance(expr, sp.Derivative):
        function = expr.expr
        for variable in expr.variables:
            function = Partial(function, variable)
        return compiled(function)
    function, variable = expr.args
    body, indexed = compiled(function), isinstance(variable, sp.Indexed)
    label = variable.base.label if indexed else variable
    positions = compiled(sp.Tuple(*variable.indices) if indexed else sp.Tuple())
    traits = {"kinked": contains(function, *KINKED), "estimated": contains(function, sp.Integral)}

    def derivative(scope: Scope, run: Run) -> Any:
        f, at = _function_of(body, label, scope, run), positions(scope, run)
        array = scope[slot(label)]
        if not indexed:
            return limiting.slope(f, array, run, **traits)

        def moved(value: Any) -> Any:
            # One copy serves every entry of a Jacobian's column, which can then share their work.
            key = (id(array), *at, value)
            if key not in run.memo:
                copy = array.copy()
                copy[tuple(whole(p) - isinstance(array, np.ndarray) for p in at)] = value
                run.memo[key] = copy, array
            return f(run.memo[key][0])

        return limiting.slope(moved, pick(array, at), run, **traits)

    return derivative


@rule.register
def _subs(expr: sp.Subs) -> Code:
    body, values, slots = compiled(expr.expr), compiled(expr.point), [*map(slot, expr.variables)]
    return lambda scope, run: body(scope | dict(zip(slots, values(scope, run), strict=True)), run)


@rule.register
def _limit(expr: sp.Limit) -> Code:
    function, x, target, direction = expr.args
    body, goal = compiled(function), compiled(target)
    sides = [1 if sign == "+" else -1 for sign in str(direction)]

    def limit(scope: Scope, run: Run) -> Any:
        f = _function_of(body, x, scope, run)
        first, *others = (limiting.limit(f, goal(scope, run), side) for side in sides)
        if not all(mp.almosteq(first, other, mp.mpf(10) ** -40) for other in others):
            raise Undefined("the limits from the two sides differ")
        return first

    return limit


def _mean(symbol: Declared, function: sp.Lambda) -> sp.Integral:
    domain = symbol.info.domain
    (x,) = domain.data.variables
    return sp.Integral(function(x) * domain.data.expr, (x, domain.lower, domain.upper))


@lru_cache(maxsize=256)
def moment(symbol: Declared, power: int) -> sp.Integral:
    """The mean of a power of one of a random symbol's entries."""
    return _mean(symbol, lambda x: x**power)


@lru_cache(maxsize=256)
def _constant_moment(integral: sp.Integral, digits: int) -> Any:
    with mp.workdps(2 * digits):
        return compiled(integral)({}, Run(digits))


def _moment_value(symbol: Declared, power: int, scope: Scope, run: Run) -> Any:
    integral = moment(symbol, power)
    if integral.free_symbols:
        return compiled(integral)(scope, run)
    value = _constant_moment(integral, 30 * (mp.dps // 30 + 1))
    return value if abs(value) > mp.eps else 0


@rule.register
def _expectation(expr: Expectation) -> Code:
    body = remembered(expr.args[0], compiled(expr.args[0]))
    symbols = [symbol for symbol in inputs(expr) if kind_of(symbol) == "random"]
    shapes = compiled(sp.Tuple(*(sp.Tuple(*shape_of(symbol)) for symbol in symbols)))

    def entries(scope: Scope, run: Run) -> list[tuple[int, tuple[int, ...]]]:
        return [(n, at) for n, shape in enumerate(shapes(scope, run)) for at in np.ndindex(*shape)]

    def at(values: list[Any], scope: Scope, run: Run) -> Any:
        inner, remaining = dict(scope), iter(values)
        for symbol, shape in zip(symbols, shapes(scope, run), strict=True):
            drawn = [next(remaining) for _ in np.ndindex(*shape)]
            inner[slot(symbol)] = np.array(drawn, object).reshape(shape) if shape else drawn[0]
        return body(inner, run)

    def by_moments(scope: Scope, run: Run) -> Any:
        value = at([RandomPolynomial({(each,): 1}) for each in entries(scope, run)], scope, run)
        terms = []
        for factors, term in RandomPolynomial.terms_of(value).items():
            for (n, _), power in Counter(factors).items():
                term = term * _moment_value(symbols[n], power, scope, run)
            terms.append(term)
        return run.add(terms)

    def by_quadrature(scope: Scope, run: Run, drawn: tuple[Any, ...] = ()) -> tuple[Any, Any]:
        pending = entries(scope, run)[len(drawn) :]
        if not pending:
            return at(list(drawn), scope, run), 0
        domain = symbols[pending[0][0]].info.domain
        density = _function_of(compiled(domain.data.expr), domain.data.variables[0], scope, run)
        f = _counted(lambda x: density(x) * by_quadrature(scope, run, (*drawn, x))[0], run)
        ends = compiled(sp.Tuple(domain.lower, domain.upper))(scope, run)
        return integrate(f, [*map(mp.convert, ends)], run.digits)

    estimate = _estimated(expr, by_quadrature)

    def expectation(scope: Scope, run: Run) -> Any:
        try:
            return by_moments(scope, run)
        except (TypeError, AttributeError):
            return estimate(scope, run)

    return expectation
