"""The SIMD building blocks of compiled loops: elementary functions, transposes and sums."""

from math import cos, exp, expm1, hypot, log, log1p, sin

import mpmath
import numpy as np
import pytest

from derivable._numerics.compiled.kernels import Kernel
from derivable._numerics.loop_words import load, store, tiles

DTYPES = [np.dtype("float64"), np.dtype("float32")]
FUNCTIONS = ["exp", "expm1", "log", "log1p", "hypot", "sin", "cos"]


def elementary_loop(rows, a, b, out):
    for tile in tiles(rows):
        load(tile, a, b)
        x = a[()]
        out[0], out[1], out[2], out[3] = exp(x), expm1(x), log(x), log1p(x)
        out[4], out[5], out[6] = hypot(x, b[()]), sin(x), cos(x)
        store(tile, out)
    return True


def copy_loop(rows, x, copy, summed, d):
    for tile in tiles(rows):
        load(tile, x)
        for i in range(d):
            copy[i] = summed[i] = x[i]
        store(tile, copy, summed)
    return True


def elementary(a, b):
    out = np.empty((len(a), 7), a.dtype)
    assert Kernel(elementary_loop, a.dtype, [(), (), (7,)], ["rows"] * 3, [])(
        a.shape, [a, b], [out]
    )
    return dict(zip(FUNCTIONS, out.T, strict=True))


@pytest.mark.parametrize("dtype", DTYPES)
def test_special_values_are_those_of_the_c_library(dtype):
    info = np.finfo(dtype)
    edges = [0, np.inf, np.nan, 1, info.max, info.tiny, info.smallest_subnormal, 2 * info.maxexp]
    edges = np.array([*edges, *(-edge for edge in edges), -0.0], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    for name, found in elementary(a, b).items():
        with np.errstate(all="ignore"):
            expected = np.hypot(a, b) if name == "hypot" else getattr(np, name)(a)
        np.testing.assert_allclose(found, expected, rtol=3 * info.eps, err_msg=name)
        zero = expected == 0
        assert np.array_equal(np.signbit(found[zero]), np.signbit(expected[zero])), name


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_is_within_three_units_in_the_last_place(name, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    low, high = np.log(float(info.smallest_subnormal)), np.log(float(info.max)) - 1e-3
    exponents = np.concatenate(
        [rng.uniform(low, high, 500), np.linspace(low, low + 40, 99), [high]]
    )
    if name.startswith("exp"):
        a = np.concatenate([exponents, rng.uniform(-2, 2, 500), np.exp(-np.abs(exponents))])
    elif name in ("sin", "cos"):
        a = np.concatenate(
            [rng.uniform(-120, 120, 999), np.arange(80) * np.pi / 2, np.exp(exponents)]
        )
    else:
        a = np.concatenate([np.exp(exponents) / 2, rng.uniform(0, 2, 500)]) + np.exp(low)
        a = np.concatenate([a, -(rng.random(200) ** 4)]) if name == "log1p" else a
    a = a.astype(dtype)
    b = a * rng.random(len(a), dtype)
    with mpmath.workdps(40):
        for x, y, found in zip(
            a.tolist(), b.tolist(), elementary(a, b)[name].tolist(), strict=True
        ):
            exact = mpmath.hypot(x, y) if name == "hypot" else getattr(mpmath, name)(x)
            assert abs(found - exact) <= 3 * float(np.spacing(abs(dtype.type(exact)))), x


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 7, 8, 13])
def test_tiles_move_every_number_and_nothing_past_the_end(d, dtype):
    kernel = Kernel(copy_loop, dtype, [(d,)] * 3, ["rows", "rows", "summed"], [d])
    for n in [1, 2, 15, 16, 17, 31, 32, 33, 64, 101]:
        x = np.arange(n * d, dtype=dtype).reshape(n, d)
        padded, summed = np.full((n + 2, d), -1, dtype), np.empty((1, d))
        assert kernel((n,), [x], [padded[1:-1], summed])
        assert np.array_equal(padded[1:-1], x)
        assert (padded[[0, -1]] == -1).all()
        assert np.array_equal(summed[0], x.sum(0))
