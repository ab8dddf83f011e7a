"""Compare the results of several implementations of one task, then time them in turn."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derivable._numerics.dispatch import code_path
from derivable._numerics.threads import for_each, thread_count

FAST, NUMPY, MEMORY = "derivable[fast]", "derivable", "memory alone"

ROUNDS = 5
BURST_SECONDS = 0.08  # Long enough for the last contender's threads to stop spinning.
BUDGET_SECONDS = 1.5  # A contender that has used this much sits out the remaining rounds.
TOLERANCE = {"float64": 1e-8, "float32": 2e-3}

Call = Callable[[], Any]


@dataclass
class Race:
    """One task. Inputs are converted to each peer's own array type before the clock starts."""

    ours: Call
    peers: dict[str, Call]
    #: Reduces a result to the arrays that must agree, for a task that is random.
    summary: Callable[[Any], Any] = lambda result: result
    tolerance: float | None = None
    #: The large inputs, for a task that memory bandwidth may limit.
    streamed: list[np.ndarray] = field(default_factory=list)
    #: How many of the timed unit, such as iterations, one call does.
    units: int = 1


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    group: str
    prepare: Callable[[np.random.Generator, str], Race]
    dtypes: tuple[str, ...]


WORKLOADS: list[Workload] = []


def workload(name: str, title: str, group: str, dtypes: tuple[str, ...] = ("float64", "float32")):
    """Register a function that takes a random generator and a dtype, and returns a `Race`."""

    def register(prepare):
        WORKLOADS.append(Workload(name, title, group, prepare, dtypes))
        return prepare

    return register


def run(task: Workload, dtype: str, clock: Callable[[], float] = time.perf_counter) -> dict:
    """Return the best time of each contender, and how far each peer's result is from ours."""
    race = task.prepare(np.random.default_rng(0), dtype)

    def without_numba():
        with code_path("no compiler"):
            return race.ours()

    calls = {FAST: race.ours, NUMPY: without_numba, **race.peers}
    ours = race.ours()
    expected = _arrays(race.summary(ours))
    differences = {
        name: _difference(_arrays(race.summary(call())), expected) for name, call in calls.items()
    }
    for name, difference in differences.items():
        if not difference <= (race.tolerance or TOLERANCE[dtype]):
            raise AssertionError(f"{task.name}, {dtype}: {name} differs by {difference:.2g}")
    if race.streamed:
        calls[MEMORY] = lambda: _move_memory(race.streamed, _arrays(ours))
    seconds = {name: best / race.units for name, best in interleave(calls, clock).items()}
    return {"seconds": _rounded(seconds), "differences": _rounded(differences)}


def interleave(calls: dict[str, Call], clock: Callable[[], float]) -> dict[str, float]:
    """Give each call a burst in every round, so that a busy moment does not favour one."""
    best = dict.fromkeys(calls, np.inf)
    spent = dict.fromkeys(calls, 0.0)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            end = spent[name] + BURST_SECONDS
            while spent[name] < min(end, BUDGET_SECONDS):
                start = clock()
                call()
                elapsed = clock() - start
                best[name] = min(best[name], elapsed)
                spent[name] += elapsed
    return best


def _move_memory(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
    """Read each input once and fill new arrays like the outputs, on all cores."""
    count = thread_count()
    fresh = [np.empty_like(output) for output in outputs]

    def share(part: int) -> None:
        for array in inputs:
            np.array_split(array.reshape(-1).view(np.int32), count)[part].max()
        for array in fresh:
            np.array_split(array.reshape(-1), count)[part].fill(1)

    for_each(share, range(count))


def _arrays(result: Any) -> list[np.ndarray]:
    parts = result if isinstance(result, (tuple, list)) else [result]
    return [np.asarray(part) for part in parts]


def _difference(found: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """Return the largest error, relative to the larger of 1 and each array's largest value."""
    pairs = zip(found, expected, strict=True)
    return float(np.max([np.abs(a - b).max() / max(1, np.abs(b).max()) for a, b in pairs]))


def _rounded(numbers: dict[str, float]) -> dict[str, float]:
    return {name: float(f"{number:.3g}") for name, number in numbers.items()}
