"""Run independent pieces of work on the cores that this process is allowed to use.

The work (NumPy calls and compiled loops) releases the GIL, so plain Python threads do. Unlike
OpenMP or Numba's own thread pools, they are safe to use from several threads and after a fork.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

Item = TypeVar("Item")

THREAD_SETTINGS = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)

#: Held while importing or compiling. A fork waits for it, since the child would inherit the locks
#: that those take, and no thread to release them.
no_fork = threading.RLock()

# True inside `for_each`, so that nested work does not start more threads than there are cores.
_busy = ContextVar("busy", default=False)


def thread_count() -> int:
    """Return how many threads a large call uses.

    That is `DERIVABLE_NUM_THREADS` if it is set. Otherwise it is the smallest of the CPU affinity,
    the variables in `THREAD_SETTINGS` and any limit given to `numba.set_num_threads`.
    """
    if own := _setting("DERIVABLE_NUM_THREADS"):
        return own
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *filter(None, map(_setting, THREAD_SETTINGS))]
    # Asking Numba would start its own pool, so ask only if the user has started it already.
    numba_pool = sys.modules.get("numba.np.ufunc.parallel")
    if numba_pool is not None and getattr(numba_pool, "_is_initialized", False):
        limits.append(numba_pool.get_num_threads())
    return min(limits)


def _setting(name: str) -> int:
    """Read a thread count, or 0 if there is none. OpenMP allows a list, outermost level first."""
    first = os.environ.get(name, "").split(",")[0].strip()
    return int(first) if first.isdecimal() else 0


def for_each(work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `work` on every item, in several threads. The first error stops the rest."""
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 and not _busy.get() else 0
    if helpers == 0:
        for item in items:
            work(item)
        return
    remaining = deque(items)

    def drain() -> None:
        token = _busy.set(True)
        try:
            while True:
                try:
                    item = remaining.popleft()
                except IndexError:
                    return
                work(item)
        finally:
            remaining.clear()
            _busy.reset(token)

    started: list[Future[None]] = []
    try:
        for _ in range(helpers):
            started.append(_pool.submit(copy_context().run, drain))
    except RuntimeError:
        pass  # No thread can start, as at interpreter exit: this one does all the work.
    try:
        drain()
    finally:
        # A helper still queued behind another caller's work is not needed any more.
        errors = [helper.exception() for helper in started if not helper.cancel()]
    for error in filter(None, errors):
        raise error


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max_workers=os.cpu_count(), thread_name_prefix="derivable")


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # Threads do not survive a fork.
    os.register_at_fork(
        before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release
    )
