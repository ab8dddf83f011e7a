"""Linear algebra on object arrays of mpmath numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arithmetic import Undefined, mp


def diagonal(entries: Any) -> np.ndarray:
    return np.diag(np.array(entries, dtype=object).ravel())


def _minus(a: Any, b: Any) -> Any:
    """A difference that is nothing but rounding is zero, so that singular means singular."""
    gap = a - b
    return mp.zero if mp.mag(gap) < mp.mag(b) + 12 - mp.prec else gap


def _eliminate(matrix: np.ndarray) -> tuple[Any, np.ndarray | None]:
    """The determinant and the inverse, by Gauss-Jordan elimination with partial pivoting."""
    n = len(matrix)
    rows = [
        [*map(mp.convert, row), *(int(i == j) for j in range(n))] for i, row in enumerate(matrix)
    ]
    product = mp.one
    for k in range(n):
        best = max(range(k, n), key=lambda i: abs(rows[i][k]))
        rows[k], rows[best] = rows[best], rows[k]
        pivot = rows[k][k]
        if not pivot:
            return mp.zero, None
        product *= pivot if best == k else -pivot
        rows[k] = [value / pivot for value in rows[k]]
        for i in range(n):
            if i != k and (factor := rows[i][k]):
                rows[i] = [
                    _minus(a, factor * b) if b else a for a, b in zip(rows[i], rows[k], strict=True)
                ]
    return product, np.array(rows, dtype=object)[:, n:]


def determinant(matrix: np.ndarray) -> Any:
    return _eliminate(matrix)[0]


def inverse(matrix: np.ndarray) -> np.ndarray:
    result = _eliminate(matrix)[1]
    if result is None:
        raise Undefined("a matrix is singular")
    return result


def power(matrix: np.ndarray, exponent: int) -> np.ndarray:
    return np.linalg.matrix_power(inverse(matrix) if exponent < 0 else matrix, abs(exponent))


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor, from the lower triangle."""
    factor = np.zeros(matrix.shape, dtype=object)
    for i, j in zip(*np.tril_indices(len(matrix)), strict=True):
        rest = matrix[i, j] - mp.fdot(factor[i, :j], factor[j, :j])
        if i == j and not (isinstance(rest, mp.mpf) and rest > 0):
            raise Undefined("a matrix is not positive definite")
        factor[i, j] = mp.sqrt(rest) if i == j else rest / factor[j, j]
    return factor
