"""Time a clean build of the book, and each chapter in it: `python benchmarks/book_time.py`."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results/book_time.json"
CHAPTER_TARGET, BUILD_TARGET = 60, 300


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # An empty cache, so that the build compiles its loops as it would in a fresh clone.
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled"}
        command = [sys.executable, "-m", "derivable.cli", "build", "--out", f"{folder}/html"]
        start = time.perf_counter()
        report = subprocess.run(
            command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        total = time.perf_counter() - start
    pages = {m[1]: float(m[2]) for m in re.finditer(r"(?m)^\[.+?\] (.+?): .*\((\S+) s\)$", report)}
    for page, seconds in sorted(pages.items(), key=lambda item: -item[1]):
        print(f"{seconds:6.1f} s  {page}")
    slowest = max(seconds for page, seconds in pages.items() if page.startswith("derivations"))
    print(f"Slowest chapter: {slowest:.0f} s (target {CHAPTER_TARGET} s)")
    print(f"Clean build: {total:.0f} s (target {BUILD_TARGET} s), on {os.cpu_count()} cores")
    found = {"cores": os.cpu_count(), "slowest_chapter": round(slowest), "build": round(total)}
    RESULTS.write_text(json.dumps(found) + "\n")
    return int(slowest > CHAPTER_TARGET or total > BUILD_TARGET)


if __name__ == "__main__":
    sys.exit(main())
