"""Starting points for EM: ways to share the points among the components."""

import math

import numpy as np

from .family import Array

LLOYD_ROUNDS = 10
#: In a broad start, the part of each point that goes to all the components alike.
BLUR = 0.1


def summary(view: Array, w: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pick about `size` rows, with new weights that let them stand for all the rows.

    Half of the picks favour outlying points, so that a small distant cluster is not missed.
    """
    if len(view) <= size:
        return np.arange(len(view)), w
    outlying = w * _distances(view, (w @ view / w.sum())[None])[:, 0]
    chance = np.minimum(size * (w / w.sum() + _proportions(outlying, w)) / 2, 1)
    rows = np.flatnonzero(rng.random(len(view)) < chance)
    return rows, w[rows] / chance[rows]


def kmeans(view: Array, w: Array, count: int, rng: np.random.Generator) -> Array:
    """Give each point to one cluster, by k-means from greedy k-means++ seeds. Returns (n, K)."""
    centres = _spread_seeds(view, w, count, rng)
    labels = _distances(view, centres).argmin(1)
    for _ in range(LLOYD_ROUNDS):
        members = np.eye(count)[labels] * w[:, None]
        masses = members.sum(0)[:, None]
        np.divide(members.T @ view, masses, out=centres, where=masses > 0)
        before, labels = labels, _distances(view, centres).argmin(1)
        if np.array_equal(before, labels):
            break
    return np.eye(count)[labels]


def broad(view: Array, w: Array, count: int, rng: np.random.Generator) -> Array:
    """Share the points loosely among typical seeds, so that no outlier gets a component."""
    # The largest log-weights after Gumbel noise are a weighted draw without replacement.
    seeds = np.argsort(np.log(w) + rng.gumbel(size=len(w)))[-count:]
    labels = _distances(view, view[seeds]).argmin(1)
    return (1 - BLUR) * np.eye(count)[labels] + BLUR / count


def _spread_seeds(view: Array, w: Array, count: int, rng: np.random.Generator) -> Array:
    seeds = [rng.choice(len(view), p=w / w.sum())]
    nearest = _distances(view, view[seeds])[:, 0]
    for _ in range(count - 1):
        candidates = rng.choice(len(view), 2 + int(math.log(count)), p=_proportions(w * nearest, w))
        with_each = np.minimum(nearest[:, None], _distances(view, view[candidates]))
        best = np.argmin(w @ with_each)
        seeds.append(candidates[best])
        nearest = with_each[:, best]
    return view[seeds]


def _proportions(values: Array, otherwise: Array) -> Array:
    return values / values.sum() if values.any() else otherwise / otherwise.sum()


def _distances(points: Array, centres: Array) -> Array:
    """Squared distances, (n, K). In high dimensions a matrix product is faster, and will do."""
    if points.shape[1] <= 16:
        from scipy.spatial.distance import cdist

        return cdist(points, centres, "sqeuclidean")
    lengths = np.vecdot(points, points)[:, None] + np.vecdot(centres, centres)
    return np.maximum(lengths - 2 * (points @ centres.T), 0)
