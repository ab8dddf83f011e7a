"""Directions: unit vectors from points and from paths."""

from __future__ import annotations

from ._numerics.dispatch import evaluate
from ._numerics.support import Array
from .generated import directions

__all__ = ["normalize", "step_directions"]


def normalize(x: Array) -> Array:
    """The unit vector along each `x: (..., d)`, however large or small its entries.

    A zero vector is a `ValueError`.

    >>> normalize([3e-200, 4e-200]).round(12)
    array([0.6, 0.8])
    """
    return evaluate(directions.normalize, x)


def step_directions(points: Array) -> Array:
    """The unit vector from each point to the next: `(..., n, d)` gives `(..., n - 1, d)`.

    A point that repeats the one before it is a `ValueError`.

    >>> step_directions([[0, 0], [2, 0], [2, 5]])
    array([[1., 0.],
           [0., 1.]])
    """
    return evaluate(directions.step_directions, points)
