"""Thread counts, shared work, and random draws that do not depend on either."""

import os
import threading

import numpy as np
import pytest
from scipy import stats

from derivable._numerics import draws, threads


@pytest.fixture
def no_settings(monkeypatch):
    for name in ("DERIVABLE_NUM_THREADS", *threads.THREAD_SETTINGS):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)


@pytest.mark.usefixtures("no_settings")
@pytest.mark.parametrize("name", threads.THREAD_SETTINGS)
@pytest.mark.parametrize(("text", "count"), [("3", 3), ("2,1", 2), ("99", 8), ("", 8), ("0", 8)])
def test_usual_settings_lower_the_thread_count(monkeypatch, name, text, count):
    monkeypatch.setenv(name, text)
    assert threads.thread_count() == count


def test_own_setting_wins(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "3")
    assert threads.thread_count() == 3


def test_work_is_shared_and_nested_work_is_not(monkeypatch):
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "2")
    both_here, seen = threading.Barrier(2, timeout=30), []

    def outer(item):
        both_here.wait()
        threads.for_each(lambda _: seen.append((item, threading.get_ident())), range(50))

    threads.for_each(outer, range(2))
    assert len(seen) == 100
    assert len(set(seen)) == len({thread for _, thread in seen}) == 2


def test_an_error_in_another_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("DERIVABLE_NUM_THREADS", "2")
    caller, both_here = threading.get_ident(), threading.Barrier(2, timeout=30)

    def work(item):
        both_here.wait()
        if threading.get_ident() != caller:
            raise KeyError("from the pool")

    with pytest.raises(KeyError, match="from the pool"):
        threads.for_each(work, range(2))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_draws_are_normal_independent_and_repeatable(monkeypatch, dtype):
    def draw(count):
        monkeypatch.setenv("DERIVABLE_NUM_THREADS", str(count))
        return draws.standard_normal(np.random.default_rng(1), (100_001, 3), dtype)

    sample = draw(1)
    assert sample.dtype == dtype
    assert np.array_equal(sample, draw(3))
    flat = sample.ravel().astype(np.float64)
    assert stats.kstest(flat, "norm").pvalue > 0.01
    # No lag is correlated, in value or in size: neither the pairs nor the blocks repeat.
    for series in (flat, (flat**2 - 1) / np.sqrt(2)):
        correlation = np.fft.irfft(np.abs(np.fft.rfft(series, 2**19)) ** 2)[1:] / flat.size
        assert np.abs(correlation).max() < 6 / np.sqrt(flat.size)
