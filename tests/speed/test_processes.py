"""Numba is loaded only when needed, and compiled loops survive the ways that programs are run."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import sys
import numpy as np
from derivable import gaussian

x = np.random.default_rng(0).standard_normal((200_000, 3))
expected = -(x**2 + np.log(2 * np.pi)).sum(1) / 2

def check(_=None):
    found = gaussian.logpdf(x, np.zeros(3), sigma=np.ones(3))
    assert np.allclose(found, expected, rtol=1e-13)

def compiled():
    kernels = sys.modules.get("derivable._numerics.compiled.kernels")
    return kernels is not None and kernels._compile.cache_info().currsize > 0
"""


def run(code, before="", **settings):
    program = textwrap.dedent(before) + PRELUDE + textwrap.dedent(code)
    environment = os.environ | {"DERIVABLE_NUM_THREADS": "2"} | settings
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_small_calls_do_not_import_numba():
    run("""
        from derivable import gaussian_mixture, vmf
        gaussian.logpdf(x[0], x[1], cov=np.eye(3))
        gaussian.logpdf_grad(x[:1000], x[1], sigma=2.0)
        gaussian_mixture.logpdf(x[0], x[:4], sigma=1, logits=[0, 1, 2, 3])
        vmf.logpdf([0, 0, 1], [0, 1, 0], 5)
        assert not {"numba", "llvmlite", "sympy"} & set(sys.modules)
    """)


def test_large_calls_work_without_numba():
    run("check(); assert not compiled()", before="import sys; sys.modules['numba'] = None\n")
    run("check(); assert not compiled()", NUMBA_DISABLE_JIT="1")


def test_a_second_process_loads_the_loop_from_disk(tmp_path):
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    assert "data saved" in run("check()", **settings)
    second = run("check()", **settings)
    assert "data loaded" in second
    assert "data saved" not in second
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert "data saved" in run("check(); assert compiled()", **settings)


def test_with_no_writable_folder_the_loop_is_compiled_in_memory():
    # Permissions do not bind root, so refuse as a read-only file system would.
    read_only = """
        import errno, os, tempfile
        def refuse(*arguments, **options):
            raise OSError(errno.EROFS, "Read-only file system")
        os.makedirs = tempfile.TemporaryFile = refuse
    """
    assert not run("check(); assert compiled()", before=read_only, NUMBA_DEBUG_CACHE="1")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_threads_and_forked_workers(tmp_path):
    run(
        """
        import multiprocessing, threading, warnings
        from concurrent.futures import ThreadPoolExecutor
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)

        def in_workers():
            with multiprocessing.get_context("fork").Pool(1) as workers:
                workers.map_async(check, range(2)).get(60)

        with ThreadPoolExecutor(4) as pool:
            calls = pool.map(check, range(12))
            in_workers()  # While another thread is importing or compiling.
            list(calls)
        in_workers()  # After our own threads have started.
        assert compiled()

        import atexit
        atexit.register(check)
        """,
        NUMBA_CACHE_DIR=str(tmp_path),
    )
