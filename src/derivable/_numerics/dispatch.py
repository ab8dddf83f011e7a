"""The one place that chooses how a generated function is run.

NumPy arguments take a path by their shapes alone, so that a call always repeats its result:

- one point runs the generated loop as plain Python (`point`);
- many numbers run that loop compiled, if Numba is installed (`compiled`);
- failing that, many short rows run it on NumPy columns (`columns`);
- the rest run the array code on blocks of rows, as does any call that a loop refuses.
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
from .threads import no_fork

#: Calls on fewer numbers than this are over before a compiler could be loaded.
COMPILE_FROM = 2**16
#: A compiled loop works on 16 or 32 rows at a time.
FEWEST_ROWS = 32
#: Longer axes need NumPy's pairwise sums, and larger matrices are faster in BLAS.
LONGEST_AXIS, LARGEST_MATRIX = 4096, 96
#: Columns pay when the axis of the points is this short, and there are this many rows.
SHORT_AXIS, COLUMNS_FROM = 12, 1024
#: Columns are added one after another, so their rounding errors pile up.
LONGEST_COLUMN_SUM = 128

PATHS = ("automatic", "no compiler", "arrays", "columns", "compiled")
_path = ContextVar("path", default="automatic")


@contextmanager
def code_path(name: str) -> Iterator[None]:
    """Override the choice, for tests and benchmarks. The last two then hold at any size."""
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

    batch, loop = Batch(call, summed), loop_of(function)
    if loop is None or batch.rows == 0 or call.dtype.itemsize > 8:
        result = None
    elif _suits_compiler(batch, path) and (kernels := _kernels()):
        result = batch.run_compiled(kernels.Kernel, loop)
    else:
        result = batch.run_columns(loop) if _suits_columns(batch, loop, path) else None
    return batch.run_arrays() if result is None else result


def evaluate_products(function: Callable[..., Any], *values: Any, width: int) -> Any:
    """Run array code whose matrix products keep its temporaries to `width` numbers a row."""
    return Batch(Call(function, values), summed=False).run_arrays(width)


def can_compile() -> bool:
    """Tell whether large calls run compiled. Where they do not, a matrix product may pay."""
    return _path.get() in ("automatic", "compiled") and _kernels() is not None


def _suits_compiler(batch: Batch, path: str) -> bool:
    if batch.longest_axis > (LARGEST_MATRIX if batch.has_matrices else LONGEST_AXIS):
        return False
    is_large = batch.rows >= FEWEST_ROWS and batch.rows * batch.width >= COMPILE_FROM
    return path == "compiled" or (path == "automatic" and is_large)


def _suits_columns(batch: Batch, loop: Any, path: str) -> bool:
    if batch.longest_axis > LONGEST_COLUMN_SUM:
        return False
    is_narrow = max(batch.cores[0], default=1) <= SHORT_AXIS and batch.rows >= COLUMNS_FROM
    # With no sums and no broadcasting, NumPy already runs along whole arrays.
    is_flat = "total" not in loop.__code__.co_names and len({a.shape for a in batch.inputs}) == 1
    return path == "columns" or (path in PATHS[:2] and is_narrow and not is_flat)


@cache
def _kernels() -> ModuleType | None:
    with no_fork:
        try:
            import numba
        except ImportError:
            return None
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return None
        return importlib.import_module(".compiled.kernels", __package__)
