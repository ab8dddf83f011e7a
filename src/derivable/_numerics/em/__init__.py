"""Expectation–maximisation for any family of mixture components."""

from .family import FLOOR, Components, Family
from .search import MAX_ITER, N_INIT, TOL, CollapseWarning, ConvergenceWarning, Fit, run

__all__ = [
    "FLOOR",
    "MAX_ITER",
    "N_INIT",
    "TOL",
    "CollapseWarning",
    "Components",
    "ConvergenceWarning",
    "Family",
    "Fit",
    "run",
]
