"""Time derivable beside its peers, and optionally record the figures that the book shows."""

import argparse
import fnmatch
import importlib
import time

from . import harness, record

MODULES = ("densities", "sampling", "fitting", "lengths", "points")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="workloads, such as 'vmf-*'")
    parser.add_argument("--list", action="store_true", help="name the workloads and stop")
    parser.add_argument("--dtype", choices=["float64", "float32"], help="run only this one")
    parser.add_argument("--save", action="store_true", help=f"update {record.RESULTS.name}")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    if options.cpu and options.save:
        parser.error("the book shows elapsed time: leave out --cpu to --save")

    try:
        for module in MODULES:
            importlib.import_module(f"{__package__}.{module}")
    except ModuleNotFoundError as error:
        parser.error(f"{error}: the peers come with `make bench`, or pip install '.[bench]'")
    from .costs import COSTS

    titles = {task.name: f"{task.group}: {task.title}" for task in harness.WORKLOADS}
    titles |= {name: measure.__doc__.splitlines()[0] for name, measure in COSTS.items()}
    chosen = set()
    for pattern in options.patterns:
        if not (matches := fnmatch.filter(titles, pattern)):
            parser.error(f"no workload matches {pattern!r}: see --list")
        chosen.update(matches)
    if options.list:
        print("\n".join(f"{name:24}{title}" for name, title in titles.items() if name in chosen))
        return

    clock = time.process_time if options.cpu else time.perf_counter
    races, costs = [], {}
    for task in harness.WORKLOADS:
        for dtype in task.dtypes:
            if task.name in chosen and options.dtype in (None, dtype):
                about = {
                    "name": task.name,
                    "title": task.title,
                    "group": task.group,
                    "dtype": dtype,
                }
                races.append(about | harness.run(task, dtype, clock))
                print(record.describe(races[-1]), flush=True)
    for name, measure in COSTS.items():
        if name in chosen:
            costs[name] = measure()
            print(f"{name}: {titles[name]}")
            print("\n".join(f"  {row:44}{found}" for row, found in costs[name].items()), flush=True)
    if options.save:
        record.save(races, costs)


if __name__ == "__main__":
    main()
