"""Riccati and Lyapunov recursions over stacks of small matrices, with no loop over the stack.

In general, neighbouring steps are merged in pairs, which takes log₂ n rounds of whole-array
operations. For 2 × 2 matrices both recursions are linear in a few numbers a step, and LAPACK runs
them as one banded triangular solve, several times faster.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from derivable.curve._inputs import Array


def empty(count: int, size: int) -> Array:
    """A stack of matrices. 2 × 2 ones are stored entry by entry, so loops run along the stack."""
    return np.empty((count, size, size), order="F" if size == 2 else "C")


def times(left: Array, right: Array) -> Array:
    """The products of two stacks."""
    small = max(*left.shape[1:], right.shape[2]) <= 2
    return np.einsum("jin,kjn->kin", left.T, right.T).T if small else left @ right


def sandwich(outer: Array, inner: Array) -> Array:
    """outer · inner · outerᵀ."""
    return times(times(outer, inner), outer.mT)


def shrinkage(covariance: Array, information: Array) -> Array:
    """(I + covariance · information)⁻¹."""
    matrix = times(covariance, information)
    if matrix.shape[1] > 2:
        try:
            return np.linalg.inv(matrix + np.eye(matrix.shape[1]))
        except np.linalg.LinAlgError:
            raise ValueError(
                "precision is so large, beside the prior, that rounding hides its unseen "
                "directions. Give a smaller precision, or noise= for points that are exact."
            ) from None
    first, second = matrix[:, 0, 0] + 1, matrix[:, 1, 1] + 1
    scale = 1 / (matrix[:, 0, 1] * matrix[:, 1, 0] - first * second)
    matrix[:, 0, 0], matrix[:, 1, 1] = -second, -first
    matrix *= scale[:, None, None]
    return matrix


def riccati(moves: Array, spreads: Array, seen: Array, last: Array) -> Array:
    """Solve Λ[i] = seen[i] + moves[i]ᵀ (Λ[i + 1]⁻¹ + spreads[i])⁻¹ moves[i], back from `last`."""
    count = len(moves)
    result = empty(count + 1, last.shape[0])
    if count < 2:
        result[-1] = last
    else:
        odd = count % 2
        early, late = slice(odd, None, 2), slice(odd + 1, None, 2)
        shrink = shrinkage(spreads[early], seen[late])
        onward = times(moves[late], shrink)
        result[odd::2] = riccati(
            times(onward, moves[early]),
            times(times(onward, spreads[early]), moves[late].mT) + spreads[late],
            sandwich(moves[early].mT, times(seen[late], shrink)) + seen[early],
            last,
        )
    rest = slice(1 - count % 2, count, 2)
    ahead = result[2 - count % 2 :: 2]
    ahead = times(ahead, shrinkage(spreads[rest], ahead))
    result[rest] = sandwich(moves[rest].mT, ahead) + seen[rest]
    return result


def _bands(rows: Sequence[Sequence[Array | None]], count: int) -> Array:
    """The banded matrix of u[i + 1] − rows[i] u[i], for `count` steps. None stands for zeros."""
    size = len(rows)
    places = [(i, j) for i in range(size) for j in range(size) if rows[i][j] is not None]
    # One product scatters the entries, which is quicker than a strided write for each.
    layout = np.zeros((len(places), size, 2 * size))
    for entry, (row, column) in enumerate(places):
        layout[entry, column, size + row - column] = -1.0
    bands = np.empty((count + 1, 2 * size * size))
    entries = np.array([rows[row][column] for row, column in places])
    np.matmul(entries.T, layout.reshape(len(places), -1), out=bands[:-1])
    bands[-1] = 0.0
    return bands.reshape(-1, 2 * size).T


def _substitute(bands: Array, right: Array, trans: str = "N") -> Array:
    flat, _ = lapack.dtbtrs(bands, right.ravel(), "L", trans, "U", overwrite_b=True)
    return flat.reshape(right.shape).T


def _symmetric(first: Array, cross: Array, second: Array) -> Array:
    return np.array([[first, cross], [cross, second]]).T


def riccati_2x2(
    gaps: Array, spreads: Array, weight: Array, variance: Array, growth: Array
) -> Array:
    """`riccati` for position and velocity, when knot i sees position with weight[i] / variance[i].

    Write Λ = [[a, b], [b, c]] / w and det Λ = e / w. Then each step is linear in (w, a, b, c, e),
    with no negative coefficient, so nothing cancels. The five grow as the determinant of the
    chain does, so step i is divided by growth[i], knot i's share of it, to keep them in range.
    """
    h, (position, cross), (_, velocity) = gaps[::-1], *spreads[::-1].T
    seen, blur = (weight / growth)[-2::-1], (variance / growth)[-2::-1]
    new_w = (1.0, position, 2 * cross, velocity, position * velocity - cross**2)
    new_c = (h * h, 2 * h, 1.0, position)
    to_a, to_e = [seen * x for x in new_w], [seen * x for x in new_c]
    rows: list[Sequence[Array | None]] = [
        [blur * x for x in new_w],
        [to_a[0], to_a[1] + blur, to_a[2], to_a[3], to_a[4] + blur * velocity],
        [None, blur * h, blur, None, blur * cross],
        [None, *(blur * x for x in new_c)],
        [None, *to_e[:3], to_e[3] + blur],
    ]
    start = np.zeros((len(weight), 5))
    start[0, :2] = variance[-1] / growth[-1], weight[-1] / growth[-1]
    w, a, b, c, _ = _substitute(_bands(rows, len(h)), start)[:, ::-1]
    return _symmetric(a / w, b / w, c / w)


def _lyapunov(moves: Array, sources: Array, first: Array) -> Array:
    count = len(moves)
    result = empty(count + 1, first.shape[0])
    if count < 2:
        result[0] = first
    else:
        early, late = slice(0, count - 1, 2), slice(1, None, 2)
        result[::2] = _lyapunov(
            times(moves[late], moves[early]),
            sandwich(moves[late], sources[early]) + sources[late],
            first,
        )
    result[1::2] = sandwich(moves[::2], result[:count:2]) + sources[::2]
    return result


class Lyapunov:
    """The two recursions that carry symmetric matrices through a stack of `moves`."""

    def __init__(self, moves: Array) -> None:
        self._moves = moves
        self._bands = None
        if moves.shape[1] == 2:
            (a, c), (b, d) = moves.T
            rows = [
                [a * a, 2 * a * b, b * b],
                [a * c, a * d + b * c, b * d],
                [c * c, 2 * c * d, d * d],
            ]
            self._bands = _bands(rows, len(moves))

    def forward(self, sources: Array, first: Array) -> Array:
        """Solve S[i + 1] = moves[i] S[i] moves[i]ᵀ + sources[i], from `first`.

        The position rows of the result are never mixed with their transposes, so they stay
        accurate when an almost exact point makes them tiny.
        """
        if self._bands is None:
            return _lyapunov(self._moves, sources, first)
        right = np.empty((len(sources) + 1, 3))
        right[0] = first[0, 0], first[0, 1], first[1, 1]
        right[1:, 0], right[1:, 1], right[1:, 2] = *sources[:, 0].T, sources[:, 1, 1]
        return _symmetric(*_substitute(self._bands, right))

    def backward(self, sources: Array) -> Array:
        """Solve S[i] = moves[i]ᵀ S[i + 1] moves[i] + sources[i], back from zero."""
        if self._bands is None:
            return _lyapunov(self._moves.mT[::-1], sources[::-1], np.zeros_like(sources[0]))[::-1]
        right = np.zeros((len(sources) + 1, 3))
        right[:-1, 0], right[:-1, 2] = sources[:, 0, 0], sources[:, 1, 1]
        right[:-1, 1] = sources[:, 0, 1] + sources[:, 1, 0]
        first, crosses, second = _substitute(self._bands, right, "T")
        return _symmetric(first, crosses / 2, second)
