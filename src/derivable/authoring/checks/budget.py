"""Stop a computation that has used too much CPU time, on any thread."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")


class OutOfTime(Exception):
    """The budget was spent before there was a result."""


def _thread_clock() -> Callable[[], float]:
    """The calling thread's CPU time, in a form that another thread can read."""
    if hasattr(time, "pthread_getcpuclockid"):
        return partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    return time.process_time


def within_budget(seconds: float, function: Callable[..., Result], *args: Any) -> Result:
    """`function(*args)`, or `OutOfTime`. Time spent waiting for a busy machine does not count."""

    class Interruption(BaseException):
        """Not an Exception, which SymPy would swallow; one class a call, so that budgets nest."""

    raise_in = partial(
        ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(threading.get_ident())
    )
    clock, finished, running = _thread_clock(), threading.Event(), [True]
    deadline = clock() + seconds

    def watch() -> None:
        while not finished.wait(max(deadline - clock(), 0.05)):
            if clock() >= deadline and running:
                raise_in(ctypes.py_object(Interruption))

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        try:
            watcher.start()
            return function(*args)
        finally:
            running.clear()
            finished.set()
            watcher.join()
    except Interruption:
        finished.set()
        raise OutOfTime from None
