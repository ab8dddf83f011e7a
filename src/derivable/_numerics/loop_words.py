"""The words that generated loops are written in, as they run on one row of Python floats.

`compiled` gives each word a second meaning, on a tile of rows held in SIMD registers. So one
generated loop serves both a single point, with no compiler, and a million points.
"""

from collections.abc import Sequence
from math import log
from typing import Any


def tiles(rows: Any) -> Any:
    """Iterate over the rows, as many at a time as fit the registers."""
    return (rows,)


def is_empty(rows: Any) -> bool:
    """Tell whether this call only measures the scratch space, and so must not write to it."""
    return False


def epsilon(rows: Any) -> float:
    """Return the precision of the arguments. For one point, `rows` is just this number."""
    return rows


def table(rows: Any, values: tuple[float, ...]) -> Any:
    """Make constants ready to be indexed."""
    return values


def scratch(rows: Any, shape: tuple[int, ...], *sources: Any) -> Any:
    """Make room for an intermediate array that depends on `sources`, or else on the points."""
    return {}


def load(tile: Any, *arguments: Any) -> None:
    """Fetch this tile's values of the arguments."""


def store(tile: Any, *outputs: Any) -> None:
    """Hand over this tile's values of the outputs."""


def changed(tile: Any, *arguments: Any) -> bool:
    """Tell whether any argument differs from the last tile's. Shared parameters never do."""
    return True


def filled(rows: Any, value: float) -> Any:
    """Give every row the same number."""
    return value


def empty_sum(rows: Any) -> Any:
    """Start a sum. Add to it with `+=`, and read it with `total`."""
    return 0.0


def empty_log_sum(rows: Any) -> Any:
    """Start a sum of logarithms. Add to it with `add_log`, and read it with `total`."""
    return 0.0


def add_log(running: Any, factor: Any) -> Any:
    """Add the logarithm of an `ordinary` number. SIMD multiplies, and takes one log at the end."""
    return running + log(factor)


def total(running: Any) -> Any:
    """Finish a sum."""
    return running


def every(condition: Any) -> bool:
    """Tell whether the condition holds in all rows of the tile."""
    return condition


def some(condition: Any) -> bool:
    """Tell whether the condition holds in any row of the tile."""
    return condition


def ordinary(number: Any) -> Any:
    """Hold for a positive number whose reciprocal and double are also normal floats."""
    return 1e-307 < number < 1e307


def negated(condition: Any) -> Any:
    """Hold in the rows where the condition does not."""
    return not condition


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose row by row."""
    return chosen if condition else otherwise


def maximum(a: Any, b: Any) -> Any:
    """Take the larger number, or NaN if either is NaN."""
    return a if a > b or a != a else b


def minimum(a: Any, b: Any) -> Any:
    """Take the smaller number, or NaN if either is NaN."""
    return a if a < b or a != a else b


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Evaluate by Horner's rule. The constant term comes first."""
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value


def nested_polynomial(x: Any, y: Any, coefficients: Sequence[Sequence[float]]) -> Any:
    """Evaluate a polynomial in `x` whose coefficients are polynomials in `y`."""
    return polynomial(x, [polynomial(y, row) for row in coefficients])
