"""The search over starts: climb a little from each, and finish the best that does not collapse."""

import math
import numbers
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import fitting
from . import starts
from .climb import Climber, Summit
from .family import FLOOR, Array, Components, Family

N_INIT = 8
MAX_ITER = 2000
TOL = 1e-9

#: Starts are compared on a summary of at least this many points, after a climb this short.
TRIAL_POINTS = 5000
TRIAL_ROUNDS = 60
TRIAL_TOL = 1e-5
#: Seconds before the first line of progress, and between lines.
QUIET_SECONDS = 5.0


class ConvergenceWarning(UserWarning):
    """EM was still gaining when it reached `max_iter`."""


class CollapseWarning(UserWarning):
    """Some components are held at the variance floor."""


@dataclass(frozen=True)
class Fit:
    """The best mixture found, in float64, with its heaviest component first."""

    components: Components
    weights: Array
    loglik: float
    bic: float
    converged: bool
    n_iter: int


class _Progress:
    """Prints where the search has got to, once it has run long enough for someone to wonder."""

    def __init__(self, wanted: bool) -> None:
        self.stage = ""
        self.due = time.monotonic() + QUIET_SECONDS if wanted else math.inf

    def __call__(self, rounds: int, score: float) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + QUIET_SECONDS
            line = f"EM, {self.stage}: round {rounds}, log-likelihood {score:.8g} a point"
            print(line, file=sys.stderr, flush=True)


def run(
    family: Family,
    x: Array,
    sample_weight: Array,
    n_components: int,
    *,
    n_init: int = N_INIT,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    rng: Any = None,
    progress: bool = True,
) -> Fit:
    """Fit a mixture to points and weights that have passed through `fitting.data`."""
    _check_options(tol, n_components=n_components, n_init=n_init, max_iter=max_iter)
    x, w = fitting.counted(x, sample_weight)
    _check_enough_points(x, n_components)
    with np.errstate(all="ignore"):
        climber = Climber(family, x, w, False, _Progress(progress))
        n_starts = n_init if n_components > 1 else 1
        summit = _search(climber, n_components, n_starts, max_iter, tol, np.random.default_rng(rng))
    order = np.argsort(-summit.state.weights, kind="stable")
    _warn(summit, np.flatnonzero(summit.state.held[order]).tolist(), max_iter)
    loglik = float(summit.score * sample_weight.sum())
    n_parameters = n_components * (family.n_parameters + 1) - 1
    return Fit(
        tuple(part[order] for part in summit.state.components),
        summit.state.weights[order],
        loglik,
        fitting.bic(loglik, n_parameters, sample_weight),
        bool(summit.converged),
        summit.rounds,
    )


def _search(
    whole: Climber, count: int, n_init: int, max_iter: int, tol: float, rng: np.random.Generator
) -> Summit:
    progress = whole.report
    assert isinstance(progress, _Progress)
    views = whole.family.views(whole.x)
    size = max(TRIAL_POINTS, count * (100 + 4 * whole.x.shape[1]))
    rows, w = starts.summary(views[0], whole.w, size, rng)
    if len(rows) < count:
        rows, w = np.arange(len(whole.x)), whole.w
    views, x = [view[rows] for view in views], whole.x[rows]
    plans: list[tuple[Callable[..., Array], bool]] = [
        (starts.kmeans, False),
        (starts.broad, False),
        (starts.kmeans, True),
        (starts.broad, True),
    ]
    for share_out, hold in plans:
        trial, summits = replace(whole, x=x, w=w, hold=hold), list[Summit]()
        limits = min(max_iter, TRIAL_ROUNDS), max(tol, TRIAL_TOL)
        for number in range(n_init):
            progress.stage = f"start {number + 1} of {n_init}"
            start = trial.start(share_out(views[number % len(views)], w, count, rng))
            if summit := trial.climb(start, *limits):
                summits.append(summit)
        # k-means parts the points by place, and random shares can also part them by width. But
        # those may stall with all components alike, so they count only if they beat the rest.
        for _ in range(n_init // 2 if summits else 0):
            summit = trial.climb(trial.start(rng.dirichlet(np.ones(count), len(w))), *limits)
            if summit and summit.score > max(other.score for other in summits):
                summits.append(summit)
        progress.stage = "best start"
        for summit in sorted(summits, key=lambda s: (s.state.held.sum(), -s.score)):
            if final := replace(whole, hold=hold).climb(summit.state, max_iter, tol):
                return final
    raise ValueError(f"x determines no mixture of {count} components: use fewer")


def _check_options(tol: Any, **counts: Any) -> None:
    for name, value in counts.items():
        if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")
    if not (isinstance(tol, numbers.Real) and float(tol) >= 0):
        raise ValueError(f"tol must be a number, at least 0, not {tol!r}")


def _check_enough_points(x: Array, count: int) -> None:
    """With no more distinct points than components, each component would sit on one of them."""
    for rows in (x[: 4 * count], x):
        distinct = len(np.unique(rows, axis=0))
        if distinct > count:
            return
    if distinct == 1:
        raise ValueError("the points of x are all identical, so they determine no spread")
    raise ValueError(
        f"x has only {distinct} distinct points, too few to determine n_components={count}: "
        "use more points than components"
    )


def _warn(summit: Summit, held: list[int], max_iter: int) -> None:
    if held:
        warnings.warn(
            f"in every start some component collapsed onto too few distinct points. Components "
            f"{held} are held at the floor, {FLOOR:g} of the data's variance, and the "
            "log-likelihood depends on that floor. Use fewer components, or look for outliers "
            "and repeated values",
            CollapseWarning,
            stacklevel=4,
        )
    if not summit.converged:
        warnings.warn(
            f"EM did not converge in max_iter={max_iter} rounds: raise max_iter or tol, "
            "or use fewer components",
            ConvergenceWarning,
            stacklevel=4,
        )
