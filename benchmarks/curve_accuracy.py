"""Measure the length error of `curve.fit` beside SciPy's `splprep`, and its interval's coverage.

    python benchmarks/curve_accuracy.py [--trials N]

`curve.fit` is not told the noise. `splprep` is: its smoothing condition is the expected sum of
squared errors. Under rank-2 noise each point is displaced along a random ray by five times the
noise across it, and `curve.fit` is given the precision matrices.

The constants in `curve.fit` were chosen on the tuning shapes, with other seeds. The results go to
benchmarks/results/curve_accuracy.json, which the book reads.
"""

import argparse
import json
import warnings
from pathlib import Path

import nibabel
import numpy as np
from dipy.data import get_fnames
from scipy import interpolate

from derivable import curve

RESULTS = Path(__file__).parent / "results" / "curve_accuracy.json"
DEPTH_NOISE = 5.0

u = np.linspace(0, 1, 20_001)
turn = 2 * np.pi * u
TUNING = {
    "helix": [10 * np.cos(2 * turn), 10 * np.sin(2 * turn), 6 * turn],
    "arc": [30 * np.cos(3 * u), 30 * np.sin(3 * u), 0 * u],
    "sine": [80 * u, 8 * np.sin(3 * turn)],
    "line": [80 * u, 20 * u, 10 * u],
    "spiral": [(3 + 15 * u) * np.cos(2 * turn), (3 + 15 * u) * np.sin(2 * turn), 5 * u],
}
HELD_OUT = {
    "trefoil": [
        5 * (np.sin(turn) + 2 * np.sin(2 * turn)),
        5 * (np.cos(turn) - 2 * np.cos(2 * turn)),
        -5 * np.sin(3 * turn),
    ],
    "figure of eight": [20 * np.sin(turn), 10 * np.sin(2 * turn)],
    "twisted cubic": [25 * (2 * u - 1) ** power for power in (1, 2, 3)],
    "hairpin": [16 * u, 45 * (2 * u - 1) ** 2, 4 * np.sin(turn)],
    "step": [70 * u, 15 * np.tanh(10 * u - 5), 10 * u**2],
}
# (points, noise, spacing)
SETTINGS = [(50, 0.5, "random"), (200, 0.5, "random"), (200, 1.0, "random"), (100, 0.5, "even")]
RANK_2_SETTING = (100, 0.5, "random")
FORNIX_NOISE = [0.2, 0.5, 1.0]  # mm, beside steps of 0.85 mm


def arc_lengths(points):
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def on_shape(axes, n, spacing):
    """A function that draws n points on a shape, and returns them with the true length."""
    arc = arc_lengths(np.column_stack(axes))

    def draw(rng):
        inner = np.sort(rng.random(n - 2)) if spacing == "random" else np.linspace(0, 1, n)[1:-1]
        t = arc[-1] * np.concatenate([[0.0], inner, [1.0]])
        return np.column_stack([np.interp(t, arc, axis) for axis in axes]), arc[-1]

    return draw


def on_fornix(streamlines):
    """The same for a random streamline, whose length before noise is added is taken as true."""

    def draw(rng):
        points = np.asarray(streamlines[rng.integers(len(streamlines))], dtype=float)
        return points, arc_lengths(points)[-1]

    return draw


def cases():
    """(group, shape, points, noise, rank 2, draw) for every row of the results."""
    for group, shapes in (("tuning", TUNING), ("held out", HELD_OUT)):
        for name, axes in shapes.items():
            for n, noise, spacing in SETTINGS:
                yield group, name, n, noise, False, on_shape(axes, n, spacing)
            if len(axes) == 3:
                n, noise, spacing = RANK_2_SETTING
                yield group, name, n, noise, True, on_shape(axes, n, spacing)
    draw = on_fornix(nibabel.streamlines.load(get_fnames(name="fornix")).streamlines)
    for noise in FORNIX_NOISE:
        yield "fornix", "fornix", None, noise, False, draw
    yield "fornix", "fornix", None, 0.5, True, draw


def spline_length(y, noise):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # splprep often stops short of its smoothing condition
        spline, _ = interpolate.splprep(y.T, s=y.size * noise**2)
    return arc_lengths(np.column_stack(interpolate.splev(np.linspace(0, 1, 4000), spline)))[-1]


def trial(draw, noise, rank_2, rng):
    """Errors in percent of chords, splprep and fit; whether the interval covers; convergence."""
    points, true_length = draw(rng)
    y = points + rng.normal(0, noise, points.shape)
    precision = None
    if rank_2:
        rays = rng.normal(size=y.shape)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        y += rays * rng.normal(0, DEPTH_NOISE * noise, (len(y), 1))
        precision = (np.eye(3) - rays[:, :, None] * rays[:, None, :]) / noise**2
        noise *= np.sqrt(1 + DEPTH_NOISE**2 / 3)
    fitted = curve.fit(y, precision=precision)
    low, high = fitted.length_interval(0.95)
    lengths = np.array([arc_lengths(y)[-1], spline_length(y, noise), fitted.length])
    return *100 * (lengths / true_length - 1), low <= true_length <= high, fitted.converged


def summary(trials):
    trials = np.array(trials)
    methods = ("chords", "splprep", "fit")
    errors = trials[:, :3]
    return {
        "trials": len(trials),
        "rms": dict(zip(methods, np.sqrt(np.mean(errors**2, axis=0)).round(3), strict=True)),
        "median": dict(zip(methods, np.median(np.abs(errors), axis=0).round(3), strict=True)),
        "coverage": trials[:, 3].mean().round(3),
        "converged": trials[:, 4].mean().round(3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=40, help="trials for each row")
    count = parser.parse_args().trials
    rows, pooled = [], {}
    for number, (group, shape, n, noise, rank_2, draw) in enumerate(cases()):
        rng = np.random.default_rng([2013, number])
        trials = [trial(draw, noise, rank_2, rng) for _ in range(count)]
        kind = "rank 2" if rank_2 else "isotropic"
        for key in ((kind, group), (kind, "all")):
            pooled.setdefault(key, []).extend(trials)
        rows.append({"shape": shape, "kind": kind, "n": n, "noise": noise, **summary(trials)})
        print(json.dumps(rows[-1]), flush=True)
    totals = [
        {"kind": kind, "group": group, **summary(pooled[kind, group])}
        for kind in ("isotropic", "rank 2")
        for group in ("tuning", "held out", "fornix", "all")
    ]
    print(*map(json.dumps, totals), sep="\n")
    RESULTS.write_text(json.dumps({"totals": totals, "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
