"""Evaluate expressions in mpmath, straight from what each node means.

Nothing here uses the toolkit's rewriting or differentiation, so a fault in those cannot hide
itself. An expression is compiled once to a closure of a scope and a `Run`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache, reduce, singledispatch
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from mpmath.libmp import NoConvergence
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom, BooleanFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from .. import nodes
from ..named import Named, NamedArray
from ..symbols import Array, shape_of
from . import matrices
from .arithmetic import Run, Undefined, Unresolved, Unsupported, decimal, mp, real, rounded, whole
from .functions import FUNCTIONS
from .structure import inputs, kind_of

#: Values by the `slot` of their symbol.
Scope = dict[int, Any]
Code = Callable[[Scope, Run], Any]

_slots: dict[sp.Basic, int] = {}


def slot(symbol: sp.Basic) -> int:
    """A number for the symbol, which is much quicker to look up."""
    return _slots.setdefault(symbol, len(_slots))


def scope_of(point: dict[sp.Basic, Any]) -> Scope:
    """A point's exact values at the working precision."""
    return {slot(symbol): rounded(value) for symbol, value in point.items()}


def evaluate(expr: sp.Basic, scope: Scope, run: Run) -> Any:
    """A number or a 2-D array. Raises `Undefined`, `Unresolved` or `Unsupported`."""
    try:
        value = compiled(expr)(scope, run)
    except (ZeroDivisionError, ValueError) as error:
        raise Undefined(str(error).splitlines()[0] if str(error) else "division by zero") from None
    except (NoConvergence, OverflowError, MemoryError) as error:
        raise Unresolved("a function could not be computed") from error
    if any(mp.isnan(entry) for entry in np.array(value, dtype=object).flat):
        raise Undefined("the value is indeterminate")
    return value


@lru_cache(maxsize=32768)
def compiled(expr: sp.Basic) -> Code:
    code = rule(expr)
    return remembered(expr, code) if _worth_remembering(expr) else code


def _worth_remembering(expr: sp.Basic) -> bool:
    costly: tuple[type, ...] = (sp.Sum, sp.Product, nodes.MaxOver, nodes.Norm, nodes.Partial)
    costly += (nodes.Expectation, sp.Determinant, sp.Trace, sp.Function, sp.Limit, sp.Integral)
    if isinstance(expr, (sp.Piecewise, sp.KroneckerDelta, sp.exp)):
        return False
    constant = bool(expr.args) and isinstance(expr, sp.Expr) and not expr.free_symbols
    return constant or isinstance(expr, costly) or getattr(expr, "is_Matrix", False)


def remembered(expr: sp.Basic, code: Code) -> Code:
    """`code`, run once for each set of inputs. Values are never changed, so identity will do."""
    slots = [slot(symbol) for symbol in inputs(expr)]
    cost = 60 * isinstance(expr, (sp.besseli, sp.besselk, sp.besselj, sp.hyper, sp.erf, sp.erfc))

    def recall(scope: Scope, run: Run) -> Any:
        values = [scope.get(each) for each in slots]
        key = (code, mp.prec, *[(v,) if type(v) is int else id(v) for v in values])
        if key not in run.memo:
            run.memo[key] = code(scope, run), values
            run.work += int(getattr(run.memo[key][0], "size", 1) ** 1.5) + cost
        return run.memo[key][0]

    return recall


def applying(function: Callable[..., Any], *args: sp.Basic) -> Code:
    codes = [compiled(arg) for arg in args]
    return lambda scope, run: function(*[code(scope, run) for code in codes])


@singledispatch
def rule(expr: sp.Basic) -> Code:
    name = type(expr).__name__
    if name not in FUNCTIONS or isinstance(expr, sp.core.function.AppliedUndef):
        raise Unsupported(f"there is no numerical rule for {name}")
    code = applying(FUNCTIONS[name], *expr.args)
    tame = name not in ("exp", "expm1", "sinh", "cosh", "sin", "cos", "tan")
    if tame:
        return lambda scope, run: _noted(code(scope, run), run)
    argument, function = compiled(expr.args[0]), FUNCTIONS[name]

    def exponential(scope: Scope, run: Run) -> Any:
        x = argument(scope, run)
        if mp.isfinite(x) and mp.mag(x) > 20000:
            if name == "exp" and mp.re(x) < 0:
                return mp.zero
            raise Unresolved("a value is too large")
        return _noted(function(x), run)

    return exponential


def _noted(value: Any, run: Run) -> Any:
    if type(value) is mp.mpf and abs(value._mpf_[2] + value._mpf_[3]) > 1000:
        run.huge = True
    return value


@rule.register(sp.Number)
@rule.register(sp.NumberSymbol)
@rule.register(type(sp.I))
@rule.register(type(sp.zoo))
def _number(expr: sp.Expr) -> Code:
    if expr.is_Float:
        return compiled(decimal(expr))
    if expr.is_Integer:
        value = int(expr)
        return lambda scope, run: value
    if expr in (sp.zoo, sp.nan):
        return lambda scope, run: mp.one / 0
    at = lru_cache(maxsize=16)(lambda precision: rounded(expr))
    return lambda scope, run: at(mp.prec)


@rule.register(sp.Symbol)
@rule.register(sp.MatrixSymbol)
def _symbol(expr: sp.Basic) -> Code:
    where = slot(expr)
    if kind_of(expr) == "table":
        entries = rule(expr.info.domain.data)
        at = lru_cache(maxsize=16)(lambda _: np.array(entries({}, Run()), dtype=object))
        return lambda scope, run: scope[where] if where in scope else at(mp.prec)
    if kind_of(expr) == "random":
        return lambda scope, run: scope.get(where)
    return lambda scope, run: scope[where]


@rule.register
def _tuple(expr: sp.Tuple) -> Code:
    return applying(lambda *values: list(values), *expr.args)


@rule.register(sp.Add)
@rule.register(nodes.Terms)
def _add(expr: sp.Expr) -> Code:
    terms = [compiled(term) for term in expr.args]
    return lambda scope, run: run.add([term(scope, run) for term in terms])


@rule.register(sp.Mul)
@rule.register(sp.HadamardProduct)
def _multiply(expr: sp.Expr) -> Code:
    first, *rest = [compiled(factor) for factor in expr.args]

    def multiply(scope: Scope, run: Run) -> Any:
        value = first(scope, run)
        run.work += 1
        for factor in rest:
            value = value * factor(scope, run)
        return value

    return multiply


@rule.register
def _power(expr: sp.Pow) -> Code:
    base, exponent = compiled(expr.base), compiled(expr.exp)

    def power(scope: Scope, run: Run) -> Any:
        x, y = base(scope, run), exponent(scope, run)
        if type(y) is int and 0 <= y < 100:
            return _noted(x**y, run)
        x = mp.convert(x)
        if not x and mp.re(y) < 0:
            raise ZeroDivisionError
        if mp.isfinite(y) and mp.mag(y) > 20000:
            raise Unresolved("a value is too large")
        return _noted(x**y, run)

    return power


@rule.register(nodes.Group)
@rule.register(nodes.MatrixGroup)
@rule.register(sp.UnevaluatedExpr)
def _group(expr: sp.Expr) -> Code:
    return compiled(expr.args[0])


@rule.register
def _polynomial(expr: nodes.Polynomial) -> Code:
    variable, *coefficients = map(compiled, expr.args)

    def polynomial(scope: Scope, run: Run) -> Any:
        x, power, terms = variable(scope, run), 1, []
        for coefficient in coefficients:
            terms.append(coefficient(scope, run) * power)
            power = power * x
        return run.add(terms)

    return polynomial


@rule.register
def _series(expr: nodes.Series) -> Code:
    variable, ratio, count = expr.args
    base, ratios = compiled(variable), over(ratio.expr, sp.Tuple(*ratio.variables, 1, count))

    def series(scope: Scope, run: Run) -> Any:
        x, terms = base(scope, run), [1]
        for each in ratios(scope, run):
            terms.append(terms[-1] * each * x)
        return run.add(terms)

    return series


@rule.register(Named)
@rule.register(NamedArray)
def _named(expr: Named) -> Code:
    definition = expr.definition
    body = _definition(definition.template)
    arguments = [
        (slot(parameter), _argument(value, len(shape_of(parameter))))
        for parameter, value in expr.values.items()
    ]
    # Densities and matrix symbols mention symbols that are not among the parameters.
    hidden = [slot(s) for s in inputs(definition.template) if s not in definition.parameters]
    if not expr.changed:
        return body

    def apply(scope: Scope, run: Run) -> Any:
        inner = {where: scope.get(where) for where in hidden}
        for where, argument in arguments:
            inner[where] = argument(scope, run)
        return body(inner, run)

    return apply


@lru_cache(maxsize=4096)
def _definition(template: sp.Basic) -> Code:
    return remembered(template, rule(template))


@lru_cache(maxsize=4096)
def _argument(value: sp.Basic, axes: int) -> Code:
    """A parameter's value with its own number of axes, as the same object whenever it is equal."""
    if isinstance(value, Array) and len(value.extents) == axes:
        return remembered(value, _slice(value)) if value.prefix else compiled(value.label)
    if axes == 1:
        return remembered(value, applying(np.ravel, value))
    return remembered(value, compiled(value)) if value.args else compiled(value)


def pick(array: Any, positions: Any, first: int = 1) -> Any:
    """An entry or slice, by positions that count from `first`."""
    if not isinstance(array, np.ndarray):
        return array[tuple(map(whole, positions))]
    for position in positions:
        offset = whole(position) - first
        if not 0 <= offset < len(array):
            raise Undefined("an index is out of range")
        array = array[offset]
    return array


def _slice(expr: Array | sp.Indexed) -> Code:
    array = compiled(expr.label if isinstance(expr, Array) else expr.base.label)
    positions = [compiled(position) for position in expr.args[1:]]
    return lambda scope, run: pick(array(scope, run), [each(scope, run) for each in positions])


rule.register(sp.Indexed, _slice)


@rule.register
def _array(expr: Array) -> Code:
    code = _slice(expr)
    return (lambda scope, run: code(scope, run)[:, None]) if len(expr.extents) == 1 else code


@rule.register(nodes.Entry)
@rule.register(MatrixElement)
def _entry(expr: sp.Expr) -> Code:
    first = int(isinstance(expr, nodes.Entry))
    return applying(lambda matrix, *positions: pick(matrix, positions, first), *expr.args)


def over(body: sp.Basic, bounds: sp.Tuple) -> Callable[[Scope, Run], list[Any]]:
    """The values of `body` as an index runs through its range."""
    code, where, first, last = compiled(body), slot(bounds[0]), *map(compiled, bounds[1:])

    def values(scope: Scope, run: Run) -> list[Any]:
        positions = range(whole(first(scope, run)), whole(last(scope, run)) + 1)
        if len(positions) > 20000:
            raise Unresolved("a sum has too many terms")
        if positions.stop < positions.start:
            raise Undefined("a range runs backwards")
        inner, found = dict(scope), []
        for inner[where] in positions:
            found.append(code(inner, run))
        return found

    return values


def peel(expr: Any) -> tuple[sp.Expr, sp.Tuple]:
    """The body and the bounds of the outermost variable of a sum, product or integral."""
    *inner, bounds = expr.limits
    return expr.func(expr.function, *inner) if inner else expr.function, bounds


@rule.register(sp.Product)
@rule.register(nodes.MaxOver)
def _reduction(expr: sp.Expr) -> Code:
    values = over(*peel(expr))
    if isinstance(expr, sp.Product):
        return lambda scope, run: reduce(operator.mul, values(scope, run), 1)
    return lambda scope, run: FUNCTIONS["Max"](*values(scope, run))


@rule.register
def _tabulated(expr: nodes.Tabulated) -> Code:
    body, *axes = map(compiled, [expr.args[0], *(sp.Tuple(*b[1:]) for b in expr.args[1:])])
    slots = [slot(bounds[0]) for bounds in expr.args[1:]]

    def tabulated(scope: Scope, run: Run) -> np.ndarray:
        ranges = [range(whole(a), whole(b) + 1) for a, b in (axis(scope, run) for axis in axes)]
        found = [body(scope | dict(zip(slots, at, strict=True)), run) for at in product(*ranges)]
        return np.array(found, dtype=object).reshape([*map(len, ranges), 1][:2])

    return tabulated


@rule.register
def _explicit(expr: sp.ImmutableMatrix) -> Code:
    return applying(lambda *found: np.array(found, dtype=object).reshape(expr.shape), *expr)


def _times(right: Any, left: Any) -> Any:
    if isinstance(left, np.ndarray):
        return left @ right if isinstance(right, np.ndarray) else left * np.array(right, object)
    return right * np.array(left, object) if isinstance(right, np.ndarray) else left * right


_MATRIX_OPERATIONS: dict[type, Callable[..., Any]] = {
    sp.MatMul: lambda *factors: reduce(_times, reversed(factors)),
    sp.MatAdd: lambda *terms: reduce(operator.add, terms),
    sp.MatPow: lambda matrix, exponent: matrices.power(matrix, whole(exponent)),
    sp.Inverse: lambda matrix, _=-1: matrices.inverse(matrix),
    sp.Transpose: np.transpose,
    sp.Determinant: matrices.determinant,
    sp.Trace: np.trace,
    sp.Identity: lambda n: matrices.diagonal([1] * whole(n)),
    sp.ZeroMatrix: lambda *shape: np.zeros([*map(whole, shape)], dtype=object),
    sp.OneMatrix: lambda *shape: np.ones([*map(whole, shape)], dtype=object),
    sp.KroneckerProduct: lambda *factors: reduce(np.kron, factors),
    nodes.Diag: matrices.diagonal,
    nodes.Cholesky: matrices.cholesky,
    nodes.Norm: lambda vector: mp.sqrt(mp.fsum(vector.flat, absolute=True, squared=True)),
}
for _kind, _operation in _MATRIX_OPERATIONS.items():
    rule.register(_kind, lambda expr, operation=_operation: applying(operation, *expr.args))


@rule.register
def _piecewise(expr: sp.Piecewise) -> Code:
    branches = [(compiled(value), compiled(condition)) for value, condition in expr.args]

    def piecewise(scope: Scope, run: Run) -> Any:
        for number, (value, condition) in enumerate(branches):
            if condition(scope, run):
                run.branches.append(number)
                return value(scope, run)
        raise Undefined("no case of a Piecewise applies")

    return piecewise


@rule.register
def _relation(expr: Relational) -> Code:
    signs = {"==": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1]}
    allowed = signs[expr.rel_op]

    def holds(left: Any, right: Any) -> bool:
        if isinstance(left, np.ndarray):
            return all(map(holds, left.flat, right.flat))
        gap = left - right
        if left == right or mp.mag(gap) < mp.mag(left) + 6 - mp.prec:
            return 0 in allowed
        if expr.rel_op in ("==", "!="):
            return 1 in allowed
        if (gap := real(gap)) is None:
            raise Undefined("complex numbers have no order")
        return (1 if gap > 0 else -1) in allowed

    return applying(holds, *expr.args)


@rule.register(BooleanFunction)
@rule.register(BooleanAtom)
def _logic(expr: sp.Basic) -> Code:
    return applying(lambda *truths: bool(expr.func(*truths)), *expr.args)
