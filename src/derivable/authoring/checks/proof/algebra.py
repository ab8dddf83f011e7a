"""Entries and determinants of matrix expressions, as normal forms."""

from __future__ import annotations

from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from ...named import NamedArray
from ...nodes import Cholesky, Diag, Entry, MatrixGroup, Tabulated
from ...rewriting import entry, rebuild
from ...symbols import Array, shape_of
from ..structure import kind_of
from .atoms import Symmetric
from .rational import GiveUp, factored

if TYPE_CHECKING:
    from .normal_form import Normaliser

SYMMETRIC_KINDS = ("symmetric", "positive definite", "positive semidefinite")


def _is_symmetric(matrix: Any) -> bool:
    matrix = matrix.arg if isinstance(matrix, sp.Inverse) else matrix
    return isinstance(matrix, Array) and kind_of(matrix.label) in SYMMETRIC_KINDS


def _square_factors(matrix: Any) -> tuple[sp.Expr, list[Any]] | None:
    if not isinstance(matrix, sp.MatMul):
        return None
    factor, matrices = matrix.as_coeff_matrices()
    return (factor, matrices) if all(m.shape[0] == m.shape[1] for m in matrices) else None


class Algebra:
    """Small inverses and factors are written out. Those of symbolic size stay as unknowns."""

    def __init__(self, normaliser: Normaliser) -> None:
        self.owner, self.normal = normaliser, normaliser.normal
        self.written_out = cache(self._written_out)

    def _opened(self, matrix: Any) -> Any:
        """Without its brackets, and without the names that the normaliser writes out."""
        if isinstance(matrix, MatrixGroup):
            return self._opened(matrix.args[0])
        if isinstance(matrix, NamedArray):
            return self._opened(matrix.body) if self.owner.opens(matrix) else matrix
        if isinstance(matrix, (sp.MatMul, sp.MatAdd, sp.MatPow, sp.Transpose, Cholesky)):
            return rebuild(matrix, [self._opened(arg) for arg in matrix.args])
        return matrix

    def element(self, expr: sp.Indexed) -> sp.Expr:
        """An entry of a declared array, in terms that build in its domain."""
        label, at = expr.base.label, [sp.expand(self.normal(i)) for i in expr.indices]
        kind, base = kind_of(label), expr.base
        if kind == "table" and at[0].is_Integer:
            return self.normal(label.info.domain.data[at[0] - 1])
        extent = self.normal(shape_of(label)[-1]) if shape_of(label) else sp.oo
        if not (extent.is_Integer and at[-1].is_Integer):
            symmetric = kind in SYMMETRIC_KINDS
            return Symmetric(Array(label, *at[:-2]), *at[-2:]) if symmetric else base[tuple(at)]
        if kind in ("unit", "simplex"):
            row = [base[(*at[:-1], n)] for n in range(1, extent + 1)]
            size = sum(row) if kind == "simplex" else sp.sqrt(sum(x**2 for x in row))
            return row[at[-1] - 1] / size if extent > 1 or kind == "unit" else sp.S.One
        if kind not in (*SYMMETRIC_KINDS, "triangular") or not at[-2].is_Integer:
            return base[tuple(at)]

        def lower(i: int, j: int) -> sp.Expr:
            name = f"root of {label}" + " diagonal" * (i == j)
            root = sp.IndexedBase(name, **{"positive" if i == j else "real": True})
            return root[(*at[:-2], i, j)] if i >= j else sp.S.Zero

        if kind == "triangular":
            return lower(*at[-2:])
        if kind == "positive definite" and self.owner.through_roots:
            return sum(lower(at[-2], k) * lower(at[-1], k) for k in range(1, extent + 1))
        return base[(*at[:-2], *sorted(at[-2:]))]

    def entry(self, matrix: Any, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        matrix, row, column = self._opened(matrix), self.normal(row), self.normal(column)
        if isinstance(matrix, sp.MatrixSymbol):
            return sp.IndexedBase(matrix.name, real=True)[row, column]
        if isinstance(matrix, sp.MatPow) and matrix.exp.is_Integer and matrix.exp < -1:
            return self.entry(sp.MatPow(sp.Inverse(matrix.base), -matrix.exp), row, column)
        if isinstance(matrix, sp.MatPow) and matrix.exp == -1:
            matrix = sp.Inverse(matrix.base)
        if isinstance(matrix, (sp.Inverse, Cholesky)):
            if self._is_small(matrix) and row.is_Integer and column.is_Integer:
                return self.written_out(matrix)[row - 1, column - 1]
            if (simpler := self._simpler(matrix)) is not None:
                return self.entry(simpler, row, column)
        plain = entry(matrix, row, column)
        if plain != Entry(matrix, row, column):
            return self.normal(plain)
        return Symmetric(matrix, row, column) if _is_symmetric(matrix) else plain

    def _simpler(self, matrix: Any) -> Any:
        inner, inverse = matrix.args[0], isinstance(matrix, sp.Inverse)
        if isinstance(inner, Diag):
            i = self.owner.fresh(sp.S.One, inner.shape[0])
            value = Entry(inner.args[0], i, 1) ** (-1 if inverse else sp.S.Half)
            return Diag(Tabulated(value, (i, 1, inner.shape[0])))
        if not inverse:
            return None
        if isinstance(inner, (sp.Inverse, sp.Identity)):
            return inner.arg if isinstance(inner, sp.Inverse) else inner
        if isinstance(inner, sp.Transpose):
            return sp.Transpose(sp.Inverse(inner.arg))
        if product := _square_factors(inner):
            return sp.MatMul(1 / product[0], *map(sp.Inverse, reversed(product[1])))
        return None

    def _is_small(self, matrix: Any) -> bool:
        return all(
            self.normal(sp.S(n)).is_Integer and self.normal(sp.S(n)) <= 5 for n in matrix.shape
        )

    def _explicit(self, matrix: Any) -> sp.Matrix:
        shape = [self.normal(sp.S(n)) for n in matrix.shape]
        return sp.Matrix(*shape, lambda i, j: self.normal(Entry(matrix, i + 1, j + 1)))

    def _written_out(self, matrix: Any) -> sp.Matrix:
        inner = self._explicit(matrix.args[0]).applyfunc(factored)
        n = inner.rows
        if isinstance(matrix, sp.Inverse):
            determinant = factored(_determinant(inner))
            if determinant == 0:
                raise GiveUp
            cofactors = sp.Matrix(
                n, n, lambda i, j: (-1) ** (i + j) * _determinant(inner.minor_submatrix(j, i))
            )
            return cofactors.applyfunc(factored) / determinant
        root = sp.zeros(n)
        for i in range(n):
            for j in range(i + 1):
                rest = factored(inner[i, j] - sum(root[i, k] * root[j, k] for k in range(j)))
                root[i, j] = (
                    self.owner.signs.power(rest, sp.S.Half) if i == j else rest / root[j, j]
                )
        return root

    def determinant(self, matrix: Any) -> sp.Expr:
        matrix = self._opened(matrix)
        n, det = sp.S(matrix.shape[0]), sp.Determinant
        if product := _square_factors(matrix):
            return self.normal(reduce(sp.Mul, map(det, product[1]), product[0] ** n))
        if isinstance(matrix, (sp.Transpose, sp.Inverse)):
            return self.normal(det(matrix.arg) ** (-1 if isinstance(matrix, sp.Inverse) else 1))
        if self._is_small(matrix) and not isinstance(matrix, NamedArray):
            return factored(_determinant(self._explicit(matrix)))
        if isinstance(matrix, Cholesky):
            return self.normal(sp.sqrt(det(matrix.args[0])))
        triangular = isinstance(matrix, Array) and kind_of(matrix.label) == "triangular"
        if triangular or isinstance(matrix, (Diag, sp.Identity)):
            i = self.owner.fresh(sp.S.One, n)
            return self.normal(sp.Product(Entry(matrix, i, i), (i, 1, n)))
        return det(matrix)

    def scalar(self, expr: sp.Expr) -> sp.Expr:
        """The normal form of an entry or a determinant."""
        if isinstance(expr, sp.Determinant):
            return self.determinant(expr.arg)
        shift = int(isinstance(expr, MatrixElement))
        return self.entry(expr.args[0], *(position + shift for position in expr.args[1:]))


def _determinant(matrix: sp.Matrix) -> sp.Expr:
    """By cofactors, which needs no division and no simplification."""
    if matrix.rows <= 1:
        return matrix[0] if matrix.rows else sp.S.One
    columns = [j for j in range(matrix.cols) if matrix[0, j] != 0]
    minors = (
        (-1) ** j * matrix[0, j] * _determinant(matrix.minor_submatrix(0, j)) for j in columns
    )
    return sp.Add(*minors)
