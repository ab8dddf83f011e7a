"""Broadcasting, memory layouts, sums and errors are the same on every path."""

import tracemalloc

import numpy as np
import pytest
from speed.arguments import assert_agree, plain, valid_arguments

from derivable._numerics import batch
from derivable._numerics.dispatch import code_path, evaluate
from derivable.generated import gaussian, mixtures, vmf_floating_point

pytestmark = pytest.mark.usefixtures("every_path")
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def many_blocks_and_threads(monkeypatch):
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "3")
    monkeypatch.setattr(batch, "ARRAY_BLOCK", 2**10)
    monkeypatch.setattr(batch, "COLUMN_BYTES", 2**12)
    monkeypatch.setattr(batch, "MOST_LOOP_BLOCK", 2**10)


@pytest.mark.parametrize(
    "shapes",
    [
        [(3001, 3), (3001, 3), (3001, 3)],
        [(3001, 3), (3,), ()],
        [(3001, 3), (3001, 3), (3001, 1)],
        [(70, 1, 3), (45, 3), (70, 45, 3)],
        [(2, 1500, 3), (2, 1, 3), (1500, 1)],
        [(3, 1, 5, 200, 2), (4, 1, 1, 2), (1, 4, 5, 1, 2)],
        [(0, 3), (3,), (3,)],
        [(5, 0, 3), (5, 1, 3), (3,)],
    ],
    ids=str,
)
def test_values_and_gradients_broadcast(shapes):
    arguments = [rng.uniform(0.5, 2, shape) for shape in shapes]
    found = evaluate(gaussian.diagonal_logpdf_grad, *arguments, stretch=("sigma",))
    assert_agree(found, plain(gaussian.diagonal_logpdf_grad, arguments, ("sigma",)))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize("batch_shape", [(), (2000,)])
@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, -1)[..., ::2],
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.astype(a.dtype.newbyteorder()),
        unaligned,
    ],
    ids=["fortran", "strided", "reversed", "byte-swapped", "unaligned and read-only"],
)
def test_memory_layout_changes_nothing(stored, batch_shape):
    arguments = valid_arguments(gaussian.diagonal_logpdf, rng, 3, batch_shape)
    found = evaluate(gaussian.diagonal_logpdf, *map(stored, arguments))
    np.testing.assert_allclose(found, plain(gaussian.diagonal_logpdf, arguments), rtol=1e-13)


@pytest.mark.parametrize("rows", [0, 1, 4999])
def test_sums_match_and_ignore_the_thread_count(rows, monkeypatch):
    function = gaussian.diagonal_logpdf_grad
    x, mean, sigma = valid_arguments(function, rng, 3, (rows,))
    found = evaluate(function, x, mean, sigma, summed=True)
    expected = plain(function, (x, mean, sigma))
    assert_agree(found, type(found)(*(output.sum(0) for output in expected)))
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "1")
    assert all(map(np.array_equal, found, evaluate(function, x, mean, sigma, summed=True)))


@pytest.mark.parametrize("batch_shape", [(), (2000,)])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1.0, 0.0, 5e-324, 1.7e308, 1.5])
@pytest.mark.parametrize(
    "function",
    [
        gaussian.full_logpdf,
        mixtures.diagonal_logpdf_from_weights,
        mixtures.diagonal_logpdf_from_logits,
        vmf_floating_point.logpdf,
    ],
)
def test_an_odd_value_gives_the_same_error_or_result(function, bad, batch_shape):
    for spoilt in range(len(valid_arguments(function, rng, 3, ()))):
        arguments = valid_arguments(function, np.random.default_rng(1), 3, batch_shape)
        arguments[spoilt].flat[arguments[spoilt].size * 3 // 4] = bad
        try:
            expected = plain(function, arguments)
        except ValueError as error:
            with pytest.raises(ValueError) as raised:
                evaluate(function, *arguments)
            assert str(raised.value) == str(error)
        else:
            found = evaluate(function, *arguments)
            if function is gaussian.full_logpdf and np.isinf(bad):
                # A matrix product multiplies an infinite x by zeros that a loop leaves out.
                found, expected = np.fmax(found, -np.inf), np.fmax(expected, -np.inf)
            np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("d", [64, 768, 4096, 100_000])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-14), (np.float32, 3e-6)])
def test_long_sums_of_equal_terms_do_not_drift(d, dtype, tolerance):
    x, mean, sigma = (np.full((33, d), value, dtype) for value in (3.3, 0, 1.1))
    one_axis = plain(gaussian.diagonal_logpdf, [a[0, :1].astype(float) for a in (x, mean, sigma)])
    found = evaluate(gaussian.diagonal_logpdf, x, mean, sigma)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, d * one_axis, rtol=tolerance)


def test_a_shared_mixture_needs_little_more_memory_than_its_output(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "2")
    function = mixtures.diagonal_logpdf_from_logits
    arguments = valid_arguments(function, rng, 3, (10**6,), shared=("mean", "sigma", "logits"))
    evaluate(function, arguments[0][: 10**5], *arguments[1:])
    tracemalloc.start()
    output = evaluate(function, *arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < output.nbytes + 10**7  # One n × K × d temporary would be 10⁸ bytes.


def test_an_unknown_path_is_refused():
    with pytest.raises(ValueError, match="must be one of"), code_path("fastest"):
        pass
