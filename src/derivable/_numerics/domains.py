"""Whether arguments lie in the domains that their notebooks declare."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .support import Array

#: How far a direction's length, and the sum of weights, may be from 1.
DIRECTION_TOLERANCE = 0.01
WEIGHT_TOLERANCE = 0.02
#: The arguments that hold data. NaN there spoils its own row and is no error.
DATA = ("x", "points", "estimate")


class Fault(NamedTuple):
    """Where an array breaks one rule. `mask` and `found` lack the axes that the rule spans."""

    mask: Array
    found: Array
    #: Follows the argument's name and index; {} stands for what was found.
    message: str


def check(name: str, domain: str, array: Array, xp: Any = np) -> None:
    """Raise a ValueError that names the first bad index."""
    with np.errstate(all="ignore"):
        for fault in faults(name, domain, array, xp):
            if xp.any(fault.mask):
                raise ValueError(_explain(name, fault, xp))


def bad_rows(name: str, domain: str, array: Array, rank: int, xp: Any) -> Array:
    """A mask over the leading axes, for arrays whose values cannot be looked at."""
    bad = xp.zeros(array.shape[: array.ndim - rank], dtype=xp.bool)
    for fault in faults(name, domain, array, xp):
        bad = bad | xp.any(fault.mask, axis=tuple(range(bad.ndim, fault.mask.ndim)))
    return bad


def _explain(name: str, fault: Fault, xp: Any) -> str:
    first = int(xp.nonzero(xp.reshape(fault.mask, (-1,)))[0][0])
    at = tuple(map(int, np.unravel_index(first, fault.mask.shape)))
    found = fault.found[at]
    found = found.item() if hasattr(found, "item") else float(found)
    return f"{name}{list(at) if at else ''} {fault.message.format(f'{found:.6g}')}"


def faults(name: str, domain: str, array: Array, xp: Any) -> Iterator[Fault]:
    """The rules of a domain, in the order in which they are reported."""
    if domain == "logits":
        yield Fault(~(array < math.inf), array, "is {}: use a finite logit, or -inf for weight 0")
    elif name not in DATA:
        yield Fault(~xp.isfinite(array), array, "is {}: it must be a finite number")
    if domain.startswith("in "):
        yield from _interval(domain.removeprefix("in "), array)
    elif domain in RULES:
        yield from RULES[domain](array, xp)


def _interval(text: str, array: Array) -> Iterator[Fault]:
    low, high = (float(end.replace("oo", "inf")) for end in text[1:-1].split(","))
    outside = (array < low) | (array > high) if "[" in text else (array <= low) | (array >= high)
    yield Fault(outside, array, f"is {{}}: it must lie in {text}")


def _positive(array: Array, xp: Any) -> Iterator[Fault]:
    yield Fault(array <= 0, array, "is {}: it must be positive")


def _nonnegative(array: Array, xp: Any) -> Iterator[Fault]:
    yield Fault(array < 0, array, "is {}: it must be zero or positive")


def _far_from_one(values: Array, tolerance: float, xp: Any) -> Array:
    # A typed 0.98 is within 0.02 of 1, although its nearest float is not.
    return xp.abs(values - 1) > tolerance + 4 * float(xp.finfo(values.dtype).eps)


def _direction(array: Array, xp: Any) -> Iterator[Fault]:
    length = xp.sqrt(xp.vecdot(array, array))
    yield Fault(
        _far_from_one(length, DIRECTION_TOLERANCE, xp),
        length,
        "has length {}: it must be a unit vector, as derivable.sphere.normalize gives",
    )


def _nonzero(array: Array, xp: Any) -> Iterator[Fault]:
    zero = xp.all(array == 0, axis=-1)
    yield Fault(zero, zero, "is the zero vector, which has no direction: leave it out")


def _path(array: Array, xp: Any) -> Iterator[Fault]:
    still = xp.all(array[..., 1:, :] == array[..., :-1, :], axis=-1)
    yield Fault(still, still, "equals the next point, so that step has no direction: drop one")


def _simplex(array: Array, xp: Any) -> Iterator[Fault]:
    yield from _nonnegative(array, xp)
    total = xp.sum(array, axis=-1)
    message = "sums to {}: weights must sum to 1, so divide them by their sum"
    yield Fault(_far_from_one(total, WEIGHT_TOLERANCE, xp), total, message)


def _logits(array: Array, xp: Any) -> Iterator[Fault]:
    top = xp.max(array, axis=-1)
    yield Fault(top == -math.inf, top, "is {} throughout: at least one logit must be finite")


def _increasing(array: Array, xp: Any) -> Iterator[Fault]:
    gaps = array[..., 1:] - array[..., :-1]
    yield Fault(gaps < 0, gaps, "is followed by a step of {}: sort the values in increasing order")


def _unit_diagonal(array: Array, xp: Any) -> Array:
    """The matrix scaled to a unit diagonal, so that tolerances do not depend on units."""
    scale = xp.sqrt(xp.abs(xp.linalg.diagonal(array)))
    scale = xp.where(scale > 0, scale, xp.ones_like(scale))
    scaled = array / scale[..., :, None] / scale[..., None, :]
    return xp.where(xp.isfinite(scaled), scaled, xp.full_like(scaled, 2))


def _rounding(array: Array, xp: Any) -> float:
    return array.shape[-1] * float(xp.finfo(array.dtype).eps)


def _symmetric(array: Array, xp: Any) -> Iterator[Fault]:
    scaled = _unit_diagonal(array, xp)
    yield Fault(
        xp.abs(scaled - scaled.mT) > math.sqrt(_rounding(array, xp)) / 8,
        array - array.mT,
        "differs from its mirror image by {}: the matrix must be symmetric",
    )


def _definite(array: Array, xp: Any) -> Iterator[Fault]:
    yield from _symmetric(array, xp)
    scaled = _unit_diagonal(array, xp)
    if xp is np and _factorises(scaled):
        return
    least = xp.linalg.eigvalsh(scaled)[..., 0]
    yield Fault(
        least <= _rounding(array, xp),
        least,
        "is not positive definite (least eigenvalue {} once scaled to a unit diagonal): "
        "it needs a positive variance in every direction",
    )


def _factorises(scaled: Array) -> bool:
    """A quick pass for valid matrices: eigenvalues cost ten times as much."""
    try:
        pivots = np.linalg.diagonal(np.linalg.cholesky(scaled))
    except np.linalg.LinAlgError:
        return False
    return bool(np.all(pivots**2 > math.sqrt(_rounding(scaled, np))))


def _semidefinite(array: Array, xp: Any) -> Iterator[Fault]:
    yield from _symmetric(array, xp)
    least = xp.linalg.eigvalsh(_unit_diagonal(array, xp))[..., 0]
    yield Fault(
        least < -16 * _rounding(array, xp),
        least,
        "is not positive semidefinite (least eigenvalue {} once scaled to a unit diagonal): "
        "no direction may have a negative variance",
    )


RULES: dict[str, Callable[[Array, Any], Iterator[Fault]]] = {
    "positive": _positive,
    "nonnegative": _nonnegative,
    "unit": _direction,
    "nearly unit": _direction,
    "nonzero": _nonzero,
    "path": _path,
    "simplex": _simplex,
    "logits": _logits,
    "increasing": _increasing,
    "symmetric": _symmetric,
    "positive definite": _definite,
    "positive semidefinite": _semidefinite,
}
