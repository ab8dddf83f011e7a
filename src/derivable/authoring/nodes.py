"""The operations that formulas need and SymPy lacks. `rewriting` gives them their meaning."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions import MatrixExpr

from .symbols import limits


class Node(sp.Expr):
    """A scalar operation that stays as it was written."""

    is_commutative = True

    def __new__(cls, *args: Any) -> Any:
        return sp.Expr.__new__(cls, *map(sp.S, args))

    def _eval_derivative(self, variable: sp.Expr) -> sp.Expr:
        from .calculus import differentiate

        return differentiate(self, variable)


class MatrixNode(MatrixExpr):
    """A matrix operation that stays as it was written. Its entries count from 1."""

    def __new__(cls, *args: Any) -> Any:
        return sp.Basic.__new__(cls, *map(sp.S, args))

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return self.args[0].shape

    def __getitem__(self, key: Any) -> sp.Expr:
        from .rewriting import entry

        return entry(self, *(key if isinstance(key, tuple) else (key,)))

    def _entry(self, i: Any, j: Any, **_: Any) -> sp.Expr:
        return self[i + 1, j + 1]


class Group(Node):
    """Brackets that hold, on the page and in the order of floating-point operations."""

    def __new__(cls, inside: Any) -> Any:
        return sp.S.Zero if inside == 0 else super().__new__(cls, inside)


class MatrixGroup(MatrixNode):
    """A `Group` around a matrix."""


class Terms(Node):
    """A sum that is printed and computed in the order written."""


class Polynomial(Node):
    """args[0] is the variable; the rest are coefficients, constant first. Code uses Horner."""


class Series(Node):
    """1 + r₁x + r₁r₂x² + …, from x, the ratio r as a `Lambda`, and the last power."""


class Partial(Node):
    """The derivative of args[0] in args[1], a scalar or an array's entry, not yet worked out."""


class Expectation(Node):
    """The mean of args[0] over every random symbol in it."""


class Norm(Node):
    """The Euclidean length of a vector."""

    is_nonnegative = True


class Entry(Node):
    """Entry (args[1], args[2]) of the matrix args[0]. A 1 by 1 matrix is shown without them."""


class MaxOver(ExprWithLimits):
    """The largest value over an index."""

    def __new__(cls, function: sp.Expr, bounds: Any) -> MaxOver:
        return sp.Expr.__new__(cls, sp.S(function), sp.Tuple(*bounds))

    is_commutative = True


class Tabulated(MatrixNode):
    """The vector or matrix with entries args[0], over one or two (index, first, last) triples."""

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return (*(last - first + 1 for _, first, last in self.args[1:]), sp.S.One)[:2]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        inside = set().union(*(arg.free_symbols for arg in self.args))
        return inside - {bounds[0] for bounds in self.args[1:]}


class Diag(MatrixNode):
    """The diagonal matrix of a vector."""

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return (self.args[0].shape[0],) * 2

    def _eval_transpose(self) -> Diag:
        return self


class Cholesky(MatrixNode):
    """The lower triangular factor of a positive definite matrix."""


def group(expr: Any) -> sp.Expr:
    """Keep an expression in one piece: SymPy will neither expand nor reorder across it."""
    return MatrixGroup(expr) if isinstance(expr, MatrixExpr) else Group(expr)


def sum_over(indices: Any, expr: Any) -> sp.Expr:
    """The sum over a declared index, or over a list of them, outermost first."""
    for index in reversed(indices if isinstance(indices, list) else [indices]):
        expr = sp.Sum(expr, limits(index))
    return expr


def product_over(index: Any, expr: Any) -> sp.Expr:
    """The product over a declared index."""
    return sp.Product(expr, limits(index))


def max_over(index: Any, expr: Any) -> sp.Expr:
    """The maximum over a declared index."""
    return MaxOver(expr, limits(index))


def tabulate(indices: Any, expr: Any) -> Tabulated:
    """The vector over one index, or the matrix over a list of two."""
    return Tabulated(expr, *map(limits, indices if isinstance(indices, list) else [indices]))


def polynomial(variable: Any, coefficients: Any) -> Polynomial:
    """c₀ + c₁·variable + …, for coefficients that may themselves be expressions."""
    return Polynomial(variable, *coefficients)


def series(variable: Any, index: Any, ratio: Any) -> Series:
    """1 + r₁x + r₁r₂x² + … over an index, for coefficients that would underflow on their own."""
    n, _, last = limits(index)
    return Series(variable, sp.Lambda(n, ratio), last)


def as_scalar(matrix: MatrixExpr) -> Entry:
    """The number in a 1 by 1 matrix, such as a quadratic form."""
    if tuple(matrix.shape) != (1, 1):
        raise ValueError(f"{matrix} has shape {matrix.shape}, so it is not a scalar")
    return Entry(matrix, 1, 1)


def dot(left: MatrixExpr, right: MatrixExpr) -> Entry:
    """The inner product of two vectors."""
    return as_scalar(sp.MatMul(sp.Transpose(left), right))
