"""`curve.fit`: accuracy, its interval, equivariance and hard inputs."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from derivable import curve
from derivable.curve import _reindex

METHODS = ["reindex", "energy"]
HELIX_LENGTH = 4 * np.pi * np.hypot(10, 3)


def helix(n, noise, seed=0):
    rng = np.random.default_rng(seed)
    angle = 4 * np.pi * np.concatenate([[0], np.sort(rng.random(n - 2)), [1]])
    points = np.column_stack([10 * np.cos(angle), 10 * np.sin(angle), 3 * angle])
    return points + rng.normal(0, noise, points.shape)


def across(rays):
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return (np.eye(3) - rays[:, :, None] * rays[:, None]) / 0.5**2


def test_accuracy_and_coverage_over_ten_shapes_and_the_fornix():
    pytest.importorskip("dipy")
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "curve_accuracy.py")
    rng, trials = np.random.default_rng(4), {False: [], True: []}
    for *_, noise, rank_2, draw in benchmark["cases"]():
        trials[rank_2] += [benchmark["trial"](draw, noise, rank_2, rng) for _ in range(3)]
    isotropic, rank_2 = (benchmark["summary"](trials[key]) for key in (False, True))
    assert isotropic["rms"]["fit"] <= isotropic["rms"]["splprep"]
    assert rank_2["rms"]["fit"] <= rank_2["rms"]["splprep"] / 2
    assert 0.90 <= benchmark["summary"](trials[False] + trials[True])["coverage"] <= 0.99
    assert isotropic["converged"] == rank_2["converged"] == 1


@pytest.mark.parametrize("method", METHODS)
def test_the_fit_is_indexed_by_arc_length_and_finds_the_noise(method):
    seen = []
    fitted = curve.fit(helix(120, 0.5), method=method, callback=seen.append)
    assert fitted.converged
    assert fitted.length == pytest.approx(HELIX_LENGTH, rel=0.02)
    assert fitted.noise == pytest.approx(0.5, rel=0.15)
    assert fitted.t[0] == 0 and (np.diff(fitted.t) >= 0).all()
    assert fitted.t[-1] == pytest.approx(fitted.length, rel=0.01)
    np.testing.assert_allclose(np.linalg.norm(fitted.posterior.tangent(), axis=1), 1, atol=0.15)
    np.testing.assert_array_equal(seen[-1], fitted.t)
    (low, high), (inner_low, inner_high) = fitted.length_interval(), fitted.length_interval(0.5)
    assert low < inner_low < fitted.length < inner_high < high


@pytest.mark.parametrize("method, tolerance", [("reindex", 1e-8), ("energy", 1e-5)])
@pytest.mark.parametrize("told", ["nothing", "noise", "precision"])
def test_the_fit_moves_with_the_points(method, tolerance, told):
    rng = np.random.default_rng(1)
    y, precision = helix(50, 0.5), across(rng.normal(size=(50, 3)))
    turn, unit = np.linalg.qr(rng.normal(size=(3, 3)))[0], 1e-3
    options, moved_options = {
        "nothing": ({}, {}),
        "noise": ({"noise": 0.5}, {"noise": 0.5 * unit}),
        "precision": (
            {"precision": precision},
            {"precision": turn @ precision[::-1] @ turn.T / unit**2},
        ),
    }[told]

    def move(points):
        return (points[::-1] @ turn.T + 1e6) * unit

    fitted = curve.fit(y, method=method, **options)
    moved = curve.fit(move(y), method=method, **moved_options)
    near = {"rtol": 0, "atol": tolerance * moved.length}
    np.testing.assert_allclose(moved.length, unit * fitted.length, **near)
    np.testing.assert_allclose(moved.t, unit * (fitted.t[-1] - fitted.t[::-1]), **near)
    np.testing.assert_allclose(moved.posterior.mean(), move(fitted.posterior.mean()), **near)
    np.testing.assert_allclose(
        moved.length_interval(), unit * np.array(fitted.length_interval()), **near
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [None, 0.0])
@pytest.mark.parametrize("offset", [0.0, 1e6])
def test_a_noise_free_line_is_exact(method, noise, offset):
    t = np.array([0, 0.1, 0.1 + 1e-9, 1, 1, 2.5, 7, 7.5, 10])
    y = t[:, None] * [1 / 3, 2 / 3, 2 / 3] + offset
    fitted = curve.fit(y, noise=noise, method=method)
    assert fitted.converged and fitted.noise < 1e-8
    np.testing.assert_allclose(fitted.t, t, atol=1e-8)
    np.testing.assert_allclose(fitted.length_interval(), 10, atol=1e-7)
    np.testing.assert_allclose(fitted.posterior.mean(), y, rtol=0, atol=1e-8)


def test_a_noise_free_arc_is_measured_better_than_by_its_chords():
    angle = np.linspace(0, 5, 60)
    fitted = curve.fit(np.column_stack([np.cos(angle), np.sin(angle)]))
    assert fitted.length == pytest.approx(5, rel=1e-5)  # the chords are 3e-4 short


@pytest.mark.parametrize("wobble", [0.0, 1e-9])
def test_repeated_points_change_nothing(wobble):
    y, rng = helix(60, 0.5), np.random.default_rng(2)
    copies = rng.integers(1, 4, 60)
    repeated = np.repeat(y, copies, axis=0)
    once, again = curve.fit(y), curve.fit(repeated + wobble * rng.normal(size=repeated.shape))
    np.testing.assert_allclose(again.t, np.repeat(once.t, copies), atol=1e-6)
    np.testing.assert_allclose(again.posterior.std(once.t), once.posterior.std(), atol=1e-6)
    assert again.noise == pytest.approx(once.noise)


def test_what_a_precision_does_not_see_does_not_matter():
    rng = np.random.default_rng(3)
    rays = np.eye(3)[np.arange(150) % 2]  # two cameras, in turn
    fitted = curve.fit(
        helix(150, 0.5) + rays * rng.normal(0, 300, (150, 1)), precision=across(rays)
    )
    assert fitted.length == pytest.approx(HELIX_LENGTH, rel=0.03)
    assert fitted.noise is None


@pytest.mark.parametrize("d", [1, 2, 20])
def test_any_dimension(d):
    line = np.linspace(0, 30, 100)[:, None] * np.ones(d) / np.sqrt(d)
    fitted = curve.fit(line + np.random.default_rng(d).normal(0, 0.5, line.shape))
    assert fitted.length == pytest.approx(30, rel=0.03)
    assert fitted.noise == pytest.approx(0.5, rel=0.2)


def test_lists_integers_and_float32():
    assert curve.fit([[0, 0], [3, 4], [6, 8], [12, 16]]).length == pytest.approx(20)
    fitted = curve.fit(helix(50, 0.5).astype(np.float32))
    assert fitted.t.dtype == fitted.posterior.mean().dtype == np.float32


def test_a_fit_that_has_not_converged_warns(monkeypatch):
    monkeypatch.setattr(_reindex, "_MAX_ROUNDS", 1)
    with pytest.warns(RuntimeWarning, match="did not settle"):
        assert not curve.fit(helix(50, 0.5)).converged


Y = helix(30, 0.1)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"y": Y[:3]}, "too few distinct points"),
        ({"y": np.ones((10, 3))}, "too few distinct points"),
        ({"y": np.where(np.arange(30)[:, None] == 7, np.nan, Y)}, "row 7"),
        ({"y": Y * 1e200}, "unit"),
        ({"method": "newton"}, "method is"),
        ({"noise": -1.0}, "negative"),
        ({"noise": np.ones(30)}, "one number"),
        ({"noise": 1.0, "precision": np.eye(3)}, "at most one"),
        ({"precision": np.diag([1.0, 1.0, 0.0])}, "determine no curve"),
        ({"precision": across(Y - [0, 100, 0])}, "one camera"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        curve.fit(**{"y": Y, **changes})


def test_a_level_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        curve.fit(Y).length_interval(95)
