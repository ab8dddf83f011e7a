"""The one place that chooses how a generated function is run.

NumPy arguments take one of three paths, by their size alone, so that a call always repeats its
result. A few numbers run the generated loop as plain Python. Many run it compiled, if Numba is
installed. The rest run the array code on blocks of rows, as does any call that a loop refuses.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from .batch import Batch
from .call import Call
from .foreign import evaluate_foreign
from .point import loop_of, run_point

#: Calls on fewer numbers than this are over before a compiler could be loaded.
COMPILE_FROM = 2**16
#: A compiled loop works on 16 or 32 rows at a time.
FEWEST_ROWS = 32
#: Longer axes need NumPy's pairwise sums, and larger matrices are faster in BLAS.
LONGEST_AXIS, LARGEST_MATRIX = 4096, 96

PATHS = ("automatic", "no compiler", "arrays", "compiled")
_path = ContextVar("path", default="automatic")


@contextmanager
def code_path(name: str) -> Iterator[None]:
    """Override the choice, for tests and benchmarks. "compiled" then holds for any size."""
    if name not in PATHS:
        raise ValueError(f"the code path must be one of {PATHS}, but is {name!r}")
    token = _path.set(name)
    try:
        yield
    finally:
        _path.reset(token)


def evaluate(
    function: Callable[..., Any], *values: Any, stretch: tuple[str, ...] = (), summed: bool = False
) -> Any:
    """Call a generated function on a user's arguments, after checking their shapes and values.

    The arguments named in `stretch` may broadcast along their trailing axes too. With `summed`,
    every output is added up over the rows, in float64, without being stored.
    """
    path = _path.get()
    try_point = path in PATHS[:2] and not summed
    if try_point and (result := run_point(function, values, stretch)) is not None:
        return result
    call = Call(function, values, stretch)
    if call.xp is not np:
        if summed:
            raise TypeError("only NumPy arrays can be summed over their rows")
        return evaluate_foreign(call, values)
    if try_point and not call.layout.batch:  # Lists and integers are arrays by now.
        result = run_point(function, call.given, stretch)
        if result is not None:
            return result

    batch = Batch(call, summed)
    compiles = batch.rows > 0 if path == "compiled" else path == "automatic" and _is_large(batch)
    result = _run_compiled(batch) if compiles else None
    return batch.run_arrays() if result is None else result


def _is_large(batch: Batch) -> bool:
    return batch.rows >= FEWEST_ROWS and batch.rows * batch.width >= COMPILE_FROM


def _run_compiled(batch: Batch) -> Any:
    loop = loop_of(batch.call.function)
    longest = LARGEST_MATRIX if batch.has_matrices else LONGEST_AXIS
    if loop is None or batch.longest_axis > longest or batch.call.dtype.itemsize > 8:
        return None
    kernels = _kernels()
    return kernels and batch.run_loop(kernels.Kernel, loop)


@cache
def _kernels() -> ModuleType | None:
    try:
        import numba
    except ImportError:
        return None
    if numba.config.DISABLE_JIT:
        return None
    return importlib.import_module(".compiled.kernels", __package__)
