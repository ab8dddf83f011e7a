"""Random arguments for any generated function, and the result that every path must give."""

import numpy as np

from derivable._numerics.arguments import signature_of
from derivable._numerics.call import Call


def valid_arguments(function, rng, size, batch, shared=(), dtype=np.float64):
    """Axes have length `size`, but K is one longer. Arguments in `shared` lack the batch."""
    arguments = []
    for name, axes, domain in signature_of(function).parameters:
        if domain == "size":
            arguments.append(size)
            continue
        core = tuple(_length(axis, size) for axis in axes)
        arguments.append(
            np.asarray(_draw(rng, domain, (() if name in shared else batch) + core), dtype)
        )
    return arguments


def _length(axis, size):
    return int(axis) if axis.isdigit() else size + (axis == "K")


def _draw(rng, domain, shape):
    values = rng.standard_normal(shape)
    if domain == "positive":
        return np.exp(values)
    if domain == "nonnegative":
        return np.exp(2.5 * values)  # Wide enough to reach every branch of a piecewise formula.
    if domain in ("unit", "nearly unit"):
        return values / np.linalg.norm(values, axis=-1, keepdims=True) * 1.004
    if domain == "simplex":
        return rng.dirichlet(np.ones(shape[-1]), shape[:-1]) * 0.99
    if domain == "triangular":
        return np.tril(values, -1) + np.exp(values) * np.eye(shape[-1])
    if "definite" in domain:
        return values @ values.mT + np.eye(shape[-1])
    if domain.startswith("in "):
        low, high = (float(end.replace("oo", "9")) for end in domain[4:-1].split(","))
        return rng.uniform(low, high, shape)
    return values


def plain(function, arguments, stretch=()):
    """One call of the array code, which the notebooks test against mpmath."""
    call = Call(function, arguments, stretch)
    call.check()
    return call.finish(call.run(call.arguments))


def assert_agree(found, expected, tolerance=1e-10):
    assert type(found) is type(expected)
    if not isinstance(expected, tuple):
        found, expected = [found], [expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale)
