"""Describe results, and keep them with the hardware they came from."""

import json
import platform
import re
from importlib.metadata import version
from pathlib import Path

from derivable._numerics.threads import thread_count

from .harness import FAST, MEMORY, NUMPY

RESULTS = Path(__file__).parent / "results" / "speed.json"
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "torch", "jax", "numpyro")


def describe(race: dict) -> str:
    seconds = race["seconds"]
    peers = {name: time for name, time in seconds.items() if name not in (FAST, NUMPY, MEMORY)}
    times = ", ".join(f"{name} {1e3 * time:.3g}" for name, time in seconds.items())
    speedup = min(peers.values()) / seconds[FAST]
    return f"{race['name']:24}{race['dtype']} {speedup:6.2f}x   ms: {times}"


def machine() -> dict:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "processor": found[1] if found else platform.processor(),
        "system": f"{platform.system()} {platform.machine()}",
        "threads": thread_count(),
        "versions": {"Python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


def save(races: list[dict], costs: dict) -> None:
    """Replace these results, and keep the others if they came from the same machine."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if results.get("machine") != machine():
        results = {"machine": machine(), "races": {}, "costs": {}}
    results["races"] |= {f"{race['name']} {race['dtype']}": race for race in races}
    results["costs"] |= costs
    RESULTS.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
