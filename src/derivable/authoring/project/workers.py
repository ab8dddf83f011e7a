"""Running notebooks side by side, each in a process of its own, with progress."""

from __future__ import annotations

import multiprocessing
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tqdm import tqdm

from ..ledger import Ledger
from .layout import ProjectError, shown
from .runner import explain


class Summarised(Protocol):
    @property
    def summary(self) -> str: ...


Result = TypeVar("Result", bound=Summarised)


def tally(ledger: Ledger) -> str:
    """A notebook's verdicts in a few words."""
    standings = Counter(line.standing for s in ledger.statements.values() for line in s.lines)
    counts = {
        "proved": standings["proved"],
        "checked numerically": standings["checked"],
        "cited": standings["cited"],
        "approximated": standings["approximation"],
        "refuted as intended": standings["refuted"],
        "exported and tested": len(ledger.exports),
    }
    return ", ".join(f"{n} {words}" for words, n in counts.items() if n) or NO_CHECKS


NO_CHECKS = "no checks"


def run_each(job: Callable[[Path], Result], paths: Sequence[Path]) -> dict[Path, Result]:
    """The result of `job` on each notebook, or one error that lists every failure.

    No two notebooks share a process, so no result depends on what else was run.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    results, failures = {}, []
    progress = tqdm(total=len(paths), unit="notebook", leave=False, disable=None)
    with ThreadPoolExecutor(cores) as pool, progress:
        longest_first = sorted(paths, key=lambda p: -p.stat().st_size if p.exists() else 0)
        futures = {pool.submit(_in_a_process, job, path): path for path in longest_first}
        try:
            for done, future in enumerate(as_completed(futures), start=1):
                path, (result, seconds) = futures[future], future.result()
                if isinstance(result, str):
                    failures.append(result)
                else:
                    results[path] = result
                outcome = "FAILED" if isinstance(result, str) else result.summary
                progress.write(f"[{done}/{len(paths)}] {shown(path)}: {outcome} ({seconds:.1f} s)")
                sys.stdout.flush()
                progress.update()
        finally:
            pool.shutdown(cancel_futures=True)
    if failures:
        raise ProjectError("\n\n".join(dict.fromkeys(failures)))
    return {path: results[path] for path in paths}


@cache
def _context() -> Any:
    """Where it can, each process is a copy of one that has imported the tools and run nothing."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.check", "sympy.tensor.tensor"])
    return context


def _in_a_process(job: Callable[[Path], Any], path: Path) -> tuple[Any, float]:
    start = time.perf_counter()
    with ProcessPoolExecutor(1, _context()) as process:
        try:
            result = process.submit(_attempt, job, path).result()
        except BrokenProcessPool:
            result = f"{shown(path)}: Python died while running this notebook"
    return result, time.perf_counter() - start


def _attempt(job: Callable[[Path], Any], path: Path) -> Any:
    try:
        return job(path)
    except (Exception, SystemExit) as error:
        return explain(error)
