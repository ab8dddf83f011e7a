"""Turn the recorded results into the plot and tables of the book's page on speed."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter, NullLocator

RESULTS = json.loads((Path(__file__).parent / "results" / "speed.json").read_text("utf-8"))
FAST, NUMPY, MEMORY = "derivable[fast]", "derivable", "memory alone"
GROUPS = {
    "density": "Log-density",
    "gradient": "Value and gradient",
    "sampling": "Sampling",
    "EM": "EM, one iteration",
    "length": "Lengths",
    "one point": "One point",
}


def races(*groups: str) -> list[dict]:
    found = RESULTS["races"].values()
    return [race for group in groups or GROUPS for race in found if race["group"] == group]


def best_peer(race: dict, among: tuple[str, ...] = ()) -> tuple[str, float] | None:
    """The fastest peer and its time."""
    peers = [
        (name, seconds)
        for name, seconds in race["seconds"].items()
        if (name in among if among else name not in (FAST, NUMPY, MEMORY))
    ]
    return min(peers, key=lambda peer: peer[1], default=None)


def speedup(race: dict, ours: str) -> float | None:
    """With Numba, over every peer. Without it, over those that also need only NumPy."""
    peer = best_peer(race, () if ours == FAST else ("SciPy", "scikit-learn"))
    return peer and peer[1] / race["seconds"][ours]


def plot() -> plt.Figure:
    labels = []
    for group, heading in GROUPS.items():
        labels += [(heading, None), *dict.fromkeys((r["title"], r["name"]) for r in races(group))]
    figure, axes = plt.subplots(1, 2, figsize=(9, 0.25 * len(labels) + 1.3), sharey=True)
    titles = {
        FAST: "With Numba, against\nthe fastest peer",
        NUMPY: "NumPy alone, against\nSciPy or scikit-learn",
    }
    for axis, (ours, title) in zip(axes, titles.items(), strict=True):
        for dtype, marker, color in [("float64", "o", "#1f6fb4"), ("float32", "x", "#d9730d")]:
            points = [
                (ratio, row)
                for row, (_, name) in enumerate(labels)
                if (race := RESULTS["races"].get(f"{name} {dtype}"))
                and (ratio := speedup(race, ours))
            ]
            axis.plot(*zip(*points, strict=True), marker, color=color, label=dtype, clip_on=False)
        axis.set(xscale="log", title=title, xlabel="times faster")
        axis.axvspan(axis.get_xlim()[0], 1, color="0.5", alpha=0.15, linewidth=0)
        axis.axvline(2, color="0.4", linestyle="--", linewidth=1, label="twice as fast")
        axis.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}×"))
        axis.xaxis.set_minor_locator(NullLocator())
        axis.grid(axis="y", alpha=0.25)
        axis.tick_params(axis="y", length=0)
    axes[0].set_yticks(range(len(labels)), [text for text, _ in labels], fontsize=9)
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    for label, (_, name) in zip(axes[0].get_yticklabels(), labels, strict=True):
        label.set_fontweight("normal" if name else "bold")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower right", ncols=3)
    figure.set_layout_engine("constrained")
    return figure


def table(header: list[str], rows: list[list[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _time(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms")
    return f"{float(f'{seconds * scale:.3g}'):g}\u00a0{unit}"


def times(*groups: str) -> str:
    columns = [FAST, NUMPY, "SciPy", "scikit-learn", "PyTorch", "JAX"]
    columns = [name for name in columns if any(name in race["seconds"] for race in races(*groups))]
    rows = [
        [race["title"], race["dtype"]]
        + [_time(race["seconds"][name]) if name in race["seconds"] else "" for name in columns]
        for race in races(*groups)
    ]
    names = {FAST: "With Numba", NUMPY: "NumPy alone"}
    return table(["Workload", "Type", *(names.get(name, name) for name in columns)], rows)


def shortfalls(ours: str) -> str:
    """The workloads on which we are less than twice as fast, slowest first."""
    behind = [race for race in races() if (speedup(race, ours) or 2) < 2]
    rows = []
    for race in sorted(behind, key=lambda race: speedup(race, ours)):
        seconds, ratio = race["seconds"], speedup(race, ours)
        peer = best_peer(race, () if ours == FAST else ("SciPy", "scikit-learn"))[0]
        row = [f"{GROUPS[race['group']]}: {race['title']}", race["dtype"], peer]
        row.append(f"{ratio:.2f}×" + (" (slower)" if ratio < 1 else ""))
        if ours == FAST:
            row.append(f"{seconds[MEMORY] / seconds[FAST]:.0%}" if MEMORY in seconds else "")
        rows.append(row)
    header = ["Workload", "Type", "Peer", "Our speed", "Share of bandwidth"]
    return table(header[: len(rows[0])], rows) if rows else "None."


def hardware() -> str:
    machine = RESULTS["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"{machine['processor']}, {machine['threads']} threads, {machine['system']}; {versions}."


def first_calls() -> str:
    found = RESULTS["costs"]["first-call"].items()
    rows = [[f"`{name}`", f"{s['cold']:.1f} s", f"{s['cached']:.1f} s"] for name, s in found]
    return table(["Function", "Compiling", "From the cache"], rows)


def survey() -> str:
    found = RESULTS["costs"]["survey"]
    shapes = list(max(found.values(), key=len))
    rows = [
        [f"`{name.replace(', ', '(')}{'=)' * (', ' in name)}`"]
        + [_time(seconds[shape]) if shape in seconds else "" for shape in shapes]
        for name, seconds in found.items()
    ]
    return table(["Function", *shapes], rows)
