"""The command that runs the mutants and reports on them."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ..project.layout import Project, ProjectError
from .definitions import Definitions
from .trial import CAUGHT, EQUIVALENT, MISSED, Result, Trial

TARGETS = ("step", "definition", "code")


def try_chapter(trial: Trial, target: str) -> tuple[list[Result], float]:
    """The results, and the CPU seconds that they took."""
    start = sum(os.times()[:4])
    if target == "definition":
        results = Definitions(trial, Project.here().chapters).run()
    else:
        results = list(trial.steps() if target == "step" else trial.code())
    return results, sum(os.times()[:4]) - start


def save(path: Path, job: str, results: list[Result]) -> None:
    """Replace one job's entry, so that a long run can be made, or repeated, in parts."""
    saved: dict[str, Any] = json.loads(path.read_text("utf-8")) if path.exists() else {}
    passed = [r for r in results if r.outcome != CAUGHT]
    saved[job] = {
        "counts": Counter(result.outcome for result in results),
        "not caught": [f"{r.outcome}: {r.name}: {r.slip}: {r.change}" for r in passed],
    }
    text = json.dumps(saved, indent=1, sort_keys=True, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m derivable.authoring.mutants")
    parser.description = "Plant faults in the chapters. Fails if one that matters is not caught."
    parser.add_argument("chapters", nargs="*", type=Path, help="all of them by default")
    parser.add_argument("--only", choices=TARGETS, help="one kind of target")
    parser.add_argument("--sample", type=float, default=1.0, metavar="SHARE", help="such as 0.1")
    parser.add_argument("--seed", type=int, default=0, help="chooses the sample")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes to use")
    parser.add_argument("--save", type=Path, metavar="FILE", help="record the counts as JSON")
    parser.add_argument("--verbose", action="store_true", help="list equivalent mutants too")
    options = parser.parse_args(arguments)
    if not 0 < options.sample <= 1:
        parser.error("--sample is a share of the mutants, above 0 and at most 1")
    if options.save and options.sample < 1:
        parser.error("only whole chapters are saved: leave out --sample or --save")
    try:
        known = {path.stem: path for path in Project.here().chapters}
    except ProjectError as error:
        parser.error(str(error))
    if unknown := [str(path) for path in options.chapters if path.stem not in known]:
        parser.error(f"no such chapter: {', '.join(unknown)}; there are: {', '.join(known)}")
    paths = [known[path.stem] for path in options.chapters] or list(known.values())
    jobs = [
        (Trial(path, options.sample, options.seed), target)
        for path in paths
        for target in ([options.only] if options.only else TARGETS)
    ]
    results = list[Result]()
    with ProcessPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(try_chapter, *job) for job in jobs]
        for (trial, target), future in zip(jobs, futures, strict=True):
            found, spent = future.result()
            results, job = results + found, f"{trial.path.stem}, {target}"
            print(f"{job}: {_tally(found)} ({spent:.0f} s)", flush=True)
            if options.save:
                save(options.save, job, found)
            for each in found:
                if each.outcome == MISSED or (options.verbose and each.outcome != CAUGHT):
                    print(f"  {each.outcome}: {each.name}: {each.slip}: {each.change}", flush=True)
    print(f"In all: {_tally(results)}")
    return int(not results or any(result.outcome == MISSED for result in results))


def _tally(results: list[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    equivalent = sum(counts[outcome] for outcome in EQUIVALENT)
    return f"{counts[CAUGHT]} caught, {equivalent} equivalent, {counts[MISSED]} missed"


if __name__ == "__main__":
    sys.exit(main())
