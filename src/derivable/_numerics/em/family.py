"""What EM needs to know about a family of components."""

from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
#: The parameters of all the components: arrays whose first axis has length K.
Components = tuple[Array, ...]

#: The variance at which a collapsed component is held, as a fraction of the data's.
FLOOR = 1e-6


class Family(Protocol):
    """In every method `x` is (n, d) and `w` is (n,), in float64."""

    #: The number of free parameters in one component.
    n_parameters: int

    def views(self, x: Array) -> list[Array]:
        """Coordinates in which to look for clusters. The starts take turns among them."""

    def estimate(self, x: Array, w: Array) -> tuple[Any, ...]:
        """Fit one component to weighted points. It may come out collapsed."""

    def step(
        self, x: Array, w: Array, components: Components, weights: Array
    ) -> tuple[float, Array, Components]:
        """Return the log-likelihood, the summed responsibilities and the refitted components."""

    def collapsed(self, components: Components) -> Array:
        """Tell which components have no width left, up to rounding. NaN counts as collapsed."""

    def floored(self, components: Components) -> Components:
        """Widen every component to at least `FLOOR` times the variance of the data."""

    def projected(self, components: Components) -> Components | None:
        """Make extrapolated parameters valid, or return None if they are beyond repair."""
