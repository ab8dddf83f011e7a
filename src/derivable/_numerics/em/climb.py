"""The EM loop, from one start to the top of its hill."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...generated.em import best_weights
from .family import Array, Components, Family


@dataclass(frozen=True)
class State:
    """A mixture, and which of its components are held at the floor."""

    components: Components
    weights: Array
    held: Array


@dataclass(frozen=True)
class Summit:
    """Where a climb ended. `score` is the log-likelihood for each unit of weight."""

    state: State
    score: float
    converged: bool
    rounds: int


@dataclass(frozen=True)
class Climber:
    """EM on one set of points. Wherever a component collapses, the result is None.

    With `hold`, such a component is kept at the floor from then on, and the climb continues.
    """

    family: Family
    x: Array
    w: Array
    hold: bool
    report: Callable[[int, float], None]

    def start(self, shares: Array) -> State | None:
        """Fit each component to its share of the points."""
        weighted = shares.T * self.w
        counts = weighted.sum(1)
        if not counts.all():
            return None
        fits = [self.family.estimate(self.x[w > 0], w[w > 0]) for w in weighted]
        components = tuple(map(np.array, zip(*fits, strict=True)))
        return self._guarded(components, counts, np.zeros(len(counts), bool))

    def climb(self, state: State | None, max_iter: int, tol: float) -> Summit | None:
        """Run until a round gains less than `tol`, leaping ahead when the gains fall slowly."""
        trail: list[tuple[State, float]] = []
        reach, rounds = 4.0, 0
        while state is not None:
            score, following = self._round(state)
            self.report(rounds, score)
            # A round in which a component is first held may lose, and settles nothing.
            if trail and not np.array_equal(trail[-1][0].held, state.held):
                trail.clear()
            converged = bool(trail) and tol > 0 and score - trail[-1][1] < tol
            if following is not None and (converged or rounds >= max_iter):
                return Summit(state, score, converged, rounds)
            trail.append((state, score))
            state, rounds = following, rounds + 1
            if len(trail) >= 3 and state is not None and rounds < max_iter:
                leap, stride = self._leap(trail[-3:], state, reach)
                trail = trail[-1:]
                if stride > 1:
                    leap_score, landing = self._round(leap) if leap else (-math.inf, None)
                    rounds += leap is not None
                    if leap and landing and leap_score >= score:
                        state, trail, reach = landing, [], max(reach, 4 * stride)
                    else:
                        reach = max(2.0, stride / 4)
        return None

    def _round(self, state: State) -> tuple[float, State | None]:
        loglik, counts, components = self.family.step(
            self.x, self.w, state.components, state.weights
        )
        if not math.isfinite(loglik) or not (self.hold or counts.all()):
            return loglik, None
        components = _where(counts > 0, components, state.components)
        return loglik / counts.sum(), self._guarded(components, counts, state.held)

    def _guarded(self, components: Components, counts: Array, held: Array) -> State | None:
        held = held | self.family.collapsed(components)
        if held.any():
            if not self.hold:
                return None
            components = _where(held, self.family.floored(components), components)
        return State(components, best_weights(counts), held)

    def _leap(
        self, trail: list[tuple[State, float]], last: State, reach: float
    ) -> tuple[State | None, float]:
        """Extrapolate three successive states to where a geometric approach would end.

        This is the squared extrapolation of SQUAREM. Its stride comes from how fast the gains
        shrink, which does not depend on the units of the parameters.
        """
        (_, score_0), (first, score_1), (second, score_2) = trail
        if not (score_0 < score_1 < score_2):
            return None, 0
        rate = math.sqrt((score_2 - score_1) / (score_1 - score_0))
        stride = 1 / max(1 - rate, 1 / reach)
        if stride < 2:
            return None, 0
        *parts, weights = (
            a + 2 * stride * (b - a) + stride**2 * ((c - b) - (b - a))
            for a, b, c in zip(
                *((*s.components, s.weights) for s in (first, second, last)), strict=True
            )
        )
        components = self.family.projected(tuple(parts)) if (weights > 0).all() else None
        if components is None or self.family.collapsed(components).any():
            return None, stride
        return self._guarded(components, weights, last.held), stride


def _where(chosen: Array, these: Components, others: Components) -> Components:
    if chosen.all():
        return these
    return tuple(np.where(chosen, a.T, b.T).T for a, b in zip(these, others, strict=True))
