"""What mixtures of every family share: their weights, and the choice of a component."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..generated import mixtures as formulas
from .arguments import exactly_one
from .dispatch import evaluate
from .support import Array

#: With more components than this, a binary search beats comparing with every boundary.
MANY = 32


def one_mix(weights: Any, logits: Any) -> tuple[str, Any]:
    """The name and value of whichever was given."""
    return exactly_one(weights=weights, logits=logits)


def proportions(name: str, mix: Array) -> Array:
    """The probability of each component, in float64, after checking "weights" or "logits"."""
    function = getattr(formulas, f"proportions_from_{name}")
    return np.asarray(evaluate(function, mix), np.float64)


def choose(stream: np.random.Generator, proportions: Array, count: int) -> Array:
    """Pick `count` components, for `proportions` of shape (K,) or (count, K)."""
    ends = np.cumsum(proportions, axis=-1)
    # After this, components of weight zero at the end begin at exactly 1, which is never drawn.
    ends = ends[..., :-1] / ends[..., -1:]
    uniform = stream.random(count)
    if ends.ndim == 1 and len(ends) > MANY:
        return np.searchsorted(ends, uniform, side="right")
    chosen = np.zeros(count, np.min_scalar_type(ends.shape[-1]))
    for end in ends.T:
        chosen += uniform >= end
    return chosen.astype(np.intp)


class Picker:
    """Chooses a component for each row of a flat sample, whose rows cycle through a batch."""

    def __init__(self, batch: tuple[int, ...], proportions: Array) -> None:
        self.batch, self.count = batch, proportions.shape[-1]
        self.proportions = self._flat(proportions, 1)

    def __call__(self, stream: np.random.Generator, rows: slice) -> tuple[Array, Array]:
        """Each row's member of the batch, and the component chosen for it."""
        period = math.prod(self.batch)
        members = np.arange(rows.start, rows.stop) % period if period > 1 else 0
        shared = len(self.proportions) == 1
        proportions = self.proportions[0] if shared else self.proportions.take(members, 0)
        return members, choose(stream, proportions, rows.stop - rows.start)

    def table(self, parameter: Array, rank: int) -> Callable[[Array, Array], Array]:
        """A look-up by member and component, in a parameter with `rank` axes after K."""
        flat = self._flat(parameter, rank + 1)
        stride = self.count if len(flat) > 1 else 0
        flat = np.ascontiguousarray(flat).reshape(-1, *flat.shape[2:])
        return lambda members, chosen: flat.take(members * stride + chosen if stride else chosen, 0)

    def _flat(self, array: Array, rank: int) -> Array:
        """The array with one leading axis: of length 1 if shared, else as long as the batch."""
        core = array.shape[-rank:]
        shared = array.size == math.prod(core)
        return (array if shared else np.broadcast_to(array, self.batch + core)).reshape(-1, *core)
