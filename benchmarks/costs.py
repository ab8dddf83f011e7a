"""What a call costs besides steady time: memory, and compiling."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np

from derivable import gaussian, gaussian_mixture, vmf, vmf_mixture
from derivable._numerics.dispatch import code_path

from .inputs import Inputs
from .survey import survey


def memory() -> dict:
    """Peak megabytes allocated by a shared Gaussian mixture, 1e7 × 3, K = 8"""
    make, n = Inputs(np.random.default_rng(0), "float64"), 10**7
    x, mean, sigma, weights = make.real(n, 3), make.real(8, 3), make.positive(8, 3), make.weights(8)
    peaks = {"output": 8 * n, "n × K × d": 8 * x.size * len(weights)}
    for name, path in [("derivable[fast]", "automatic"), ("derivable", "no compiler")]:
        with code_path(path):
            gaussian_mixture.logpdf(x[: 10**5], mean, sigma=sigma, weights=weights)
            tracemalloc.start()
            gaussian_mixture.logpdf(x, mean, sigma=sigma, weights=weights)
            peaks[name] = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    return {name: round(size / 1e6, 1) for name, size in peaks.items()}


def _first_calls() -> dict:
    make, n = Inputs(np.random.default_rng(0), "float64"), 10**5
    x, mu, sigma = make.unit(n, 3), make.unit(5, 3), make.positive(5, 3)
    kappa, logits = make.kappa(5), make.real(5)
    return {
        "gaussian.logpdf": lambda: gaussian.logpdf(x, mu[0], sigma=sigma[0]),
        "gaussian_mixture.logpdf_grad": lambda: gaussian_mixture.logpdf_grad(
            x, mu, sigma=sigma, logits=logits
        ),
        "vmf.logpdf": lambda: vmf.logpdf(x, mu[0], kappa[0]),
        "vmf_mixture.logpdf_grad": lambda: vmf_mixture.logpdf_grad(x, mu, kappa, logits=logits),
    }


def first_call() -> dict:
    """Seconds for a process's first large call, Numba's import included: cold, then cached"""
    with tempfile.TemporaryDirectory() as folder:

        def seconds(name: str) -> float:
            command = [sys.executable, "-m", __spec__.name, name]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            return json.loads(subprocess.check_output(command, env=environment))

        return {name: {"cold": seconds(name), "cached": seconds(name)} for name in _first_calls()}


COSTS = {"memory": memory, "first-call": first_call, "survey": survey}

if __name__ == "__main__":
    call = _first_calls()[sys.argv[1]]
    start = time.perf_counter()
    call()
    print(round(time.perf_counter() - start, 2))
