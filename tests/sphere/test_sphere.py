import mpmath
import numpy as np
import pytest

from derivable import sphere


@pytest.mark.parametrize(("dtype", "decades"), [(np.float64, 300), (np.float32, 36)])
def test_normalize_matches_mpmath_at_every_scale(dtype, decades):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(41, 4)) * np.logspace(-decades, decades, 41)[:, None]).astype(dtype)
    with mpmath.workdps(40):
        exact = [[float(float(v) / mpmath.norm(row.tolist())) for v in row] for row in x]
    result = sphere.normalize(x)
    assert result.dtype == dtype
    np.testing.assert_allclose(result, exact, rtol=4 * np.finfo(dtype).eps)


def test_zero_vector_is_named():
    with pytest.raises(ValueError, match=r"x\[1\] is the zero vector"):
        sphere.normalize([[1, 2], [0, 0]])


def test_nan_spoils_its_own_row_alone():
    result = sphere.normalize([[np.nan, 1], [0, 2]])
    assert np.isnan(result[0]).all()
    assert result[1].tolist() == [0, 1]


def test_step_directions_over_a_batch_of_paths():
    points = np.random.default_rng(1).normal(size=(2, 6, 3))
    steps = np.diff(points, axis=1)
    expected = steps / np.linalg.norm(steps, axis=-1, keepdims=True)
    np.testing.assert_allclose(sphere.step_directions(points), expected, rtol=1e-14)


def test_repeated_point_is_named():
    with pytest.raises(ValueError, match=r"points\[1\] equals the next point"):
        sphere.step_directions([[0, 0], [1, 1], [1, 1]])


def test_a_path_needs_two_points():
    with pytest.raises(ValueError, match="at least 2"):
        sphere.step_directions([[0.0, 0.0]])


def test_empty_batch():
    assert sphere.normalize(np.empty((0, 3))).shape == (0, 3)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("abc", "real numbers"),
        ([1j, 1], "real numbers"),
        ([[1], [1, 2]], "rectangular"),
        (2, "shape"),
    ],
)
def test_what_is_not_a_vector_is_refused(bad, cause):
    with pytest.raises(ValueError, match=f"^x .*{cause}"):
        sphere.normalize(bad)
