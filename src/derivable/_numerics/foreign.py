"""Calls on arrays that are not NumPy's: PyTorch, JAX, Dask and the like."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from array_api_compat import is_dask_array, is_dask_namespace

from . import domains
from .call import Call
from .support import Array


def evaluate_foreign(call: Call, values: Sequence[Any]) -> Any:
    """Run the array code in the arguments' own library. `values` are as the user gave them."""
    lazy = is_dask_namespace(call.xp)
    unseen = False
    for (parameter, array), (_, value) in zip(
        call.arrays(call.given), call.arrays(values), strict=True
    ):
        if lazy or isinstance(value, (np.ndarray, list, tuple, float, int)):
            if not is_dask_array(value):
                domains.check(parameter.name, parameter.domain, np.asarray(value) + 0.0)
            continue
        try:
            domains.check(parameter.name, parameter.domain, array, call.xp)
        except (TypeError, RuntimeError):  # How JAX and PyTorch refuse to show traced values.
            unseen = True
    if lazy:
        return call.finish(_by_chunks(call))
    return call.finish(
        call.run_unseen(call.arguments, call.xp) if unseen else call.run(call.arguments)
    )


def _by_chunks(call: Call) -> list[Array]:
    """A Dask graph that runs the NumPy code on each chunk of rows."""
    from dask.array import apply_gufunc

    def run(*chunks: Array) -> Any:
        remaining = list(chunks)
        arguments = [v if type(v) is int else remaining.pop(0) for v in call.arguments]
        outputs = call.run_unseen(arguments, np)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def axes(shape: Sequence[int]) -> str:
        return f"({','.join(f'n{length}' for length in shape)})"

    pairs = list(call.arrays(call.arguments))
    takes = ",".join(axes(array.shape[array.ndim - len(p.axes) :]) for p, array in pairs)
    tails = call.layout.outputs
    result = apply_gufunc(
        run,
        f"{takes}->{','.join(map(axes, tails))}",
        *(array for _, array in pairs),
        output_dtypes=[call.dtype] * len(tails) if len(tails) > 1 else call.dtype,
        output_sizes={f"n{length}": length for tail in tails for length in tail},
        allow_rechunk=True,
    )
    return list(result) if len(tails) > 1 else [result]
