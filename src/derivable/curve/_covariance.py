"""Posterior covariances along a chain, and their gradients in the indices, in O(n).

Given the data, the states are still a Markov chain:

    state[i + 1] = T[i] state[i] + a constant + noise of covariance C[i].

T and C follow from the information that later points carry about state i + 1. The information
obeys a Riccati recursion and the covariances a Lyapunov one. Both only ever add positive
semi-definite terms, and neither inverts Q.

Arrays are stacks (links, 2p, 2p), in the units of the chain.
"""

from functools import cached_property

import numpy as np

from derivable.curve import _recursions
from derivable.curve._chain import Chain
from derivable.curve._inputs import Array
from derivable.curve._recursions import times
from derivable.generated import optimising_indices as formulas

# An exact point has infinite information. At this variance, in the chain's units, the results
# are at their limit to rounding for any gap above 1e-20 of a typical one.
_EXACT = 1e-80


class Covariances:
    """Covariances of the states of a chain whose origin is its first knot."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._p = p = chain.noise.p
        gaps = chain.gaps / chain.time_unit
        position_var, cross_var, velocity_var = formulas.process_noise(gaps, chain.smoothness)
        move = self._blocks(1.0, gaps, 0.0, 1.0)
        spread = self._blocks(position_var, cross_var, cross_var, velocity_var)

        weight, variance = chain.weight.copy(), np.maximum(chain.variance, _EXACT)
        weight[0], variance[0] = 0.0, 1.0  # the prior comes in last
        self._precision = weight / variance[:, :, None]
        if p == 1:
            growth = chain.pivots.prod(axis=0)
            information = _recursions.riccati_2x2(
                gaps, spread, weight[:, 0, 0], variance[:, 0], growth
            )
        else:
            seen = np.zeros((len(weight), 2 * p, 2 * p))
            seen[:, :p, :p] = self._precision
            information = _recursions.riccati(move, spread, seen[:-1], seen[-1])
        shrink = _recursions.shrinkage(spread, information[1:])
        self._transition = times(shrink, move)
        self._innovation = times(shrink, spread)

        weight = np.diag(np.repeat([chain.weight[0, 0, 0], chain.rate_weight], p))
        variance = np.diag(np.repeat([chain.variance[0, 0], chain.rate_variance], p))
        start = np.linalg.solve(weight + variance @ information[0], variance)
        self._lyapunov = _recursions.Lyapunov(self._transition)
        self._states = self._lyapunov.forward(self._innovation, start)

    def _blocks(self, *entries: Array | float) -> Array:
        """The stack of 2 × 2 matrices with these entries, acting alike on each of the p axes."""
        stack = _recursions.empty(len(self._chain.gaps), 2)
        stack[:, 0, 0], stack[:, 0, 1], stack[:, 1, 0], stack[:, 1, 1] = entries
        if self._p == 1:
            return stack
        patterns = np.kron(np.eye(4).reshape(4, 2, 2), np.eye(self._p))
        return np.tensordot(stack.reshape(-1, 4), patterns, 1)

    @cached_property
    def _change(self) -> Array:
        """The position rows of T − I, which carry a state to the difference across its link."""
        change = self._transition[:, : self._p].copy(order="K")
        for axis in range(self._p):
            change[:, axis, axis] -= 1.0
        return change

    @cached_property
    def _with_start(self) -> Array:
        """The covariance of each link's difference with the state at its start."""
        return times(self._change, self._states[:-1])

    def positions(self) -> Array:
        """The covariance (knots, p, p) of each position."""
        return self._chain.variance_unit * self._states[:, : self._p, : self._p]

    def links(self) -> Array:
        """The covariance (links, p, p) of each difference of adjacent positions."""
        block = times(self._with_start, self._change.mT) + self._innovation[:, : self._p, : self._p]
        return (block + block.mT) * (self._chain.variance_unit / 2)

    def _along(self, weights: Array, with_states: Array) -> Array:
        """The gradient in each index from moving a position along its velocity."""
        with_velocity = with_states[:, : self._p, self._p :]
        return np.einsum("nij,nij->n", weights, with_velocity) * (2 / self._chain.time_unit)

    def log_det_gradient(self) -> Array:
        """The gradient of `Chain.log_det` in the knots after the origin."""
        return self._along(self._precision, self._states)[1:]

    def links_gradient(self, weights: Array) -> Array:
        """The gradient of the sum of symmetric `weights` times `links()`, in the same knots.

        Moving a knot moves the ends of two links, and the place where its point is seen. The
        effect of the second is found by a reverse sweep of the two recursions. Each name that
        ends in `_bar` is the gradient of the sum in the quantity named.
        """
        p, states = self._p, self._states[:-1]
        transition, innovation = self._transition, self._innovation
        weights = weights * self._chain.variance_unit
        weighted_change = times(weights, self._change)
        states_bar = self._lyapunov.backward(times(self._change.mT, weighted_change))
        first = states[0] @ states_bar[0] @ states[0]
        onward = times(states_bar[1:], transition)
        onward[:, :p] += weighted_change
        innovation_bar = states_bar[1:]
        innovation_bar[:, :p, :p] += weights

        with_next = times(states, transition.mT)
        half = times(
            innovation, times(onward, with_next) + times(innovation_bar, innovation.mT) / 2
        )
        information_bar = -self._lyapunov.forward(half + half.mT, first)

        with_end = times(self._change, with_next) + innovation[:, :p]
        gradient = self._along(self._precision, information_bar)[1:] + self._along(
            weights, with_end
        )
        gradient[:-1] -= self._along(weights, self._with_start)[1:]
        return gradient
