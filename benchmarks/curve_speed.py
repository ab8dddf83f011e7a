"""Time the length energy with its gradient beside a jitted JAX Kalman smoother with autodiff.

    python -m benchmarks.curve_speed

Each call starts from the indices and points, so ours includes its input checks and its
factorisation. The JAX time leaves out compilation. Both are in float64, are run in turn, and are
compared before they are timed. The results go to benchmarks/results/curve_speed.json, which the
book reads.
"""

import json
import os
import time
import tracemalloc
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from derivable import curve

from .harness import interleave
from .record import machine

jax.config.update("jax_enable_x64", True)

RESULTS = Path(__file__).parent / "results" / "curve_speed.json"
KERNEL = curve.IntegratedWiener(0.01, 1.0, 100.0)
NOISE = 0.5


def helix(n, rank_2):
    rng = np.random.default_rng(n)
    t = np.cumsum(rng.uniform(0.2, 1.0, n))
    angle = t / np.hypot(10, 3)
    y = np.column_stack([10 * np.cos(angle), 10 * np.sin(angle), 3 * angle])
    y += rng.normal(0, NOISE, y.shape)
    if not rank_2:
        return t, y, None
    rays = rng.normal(size=y.shape)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return t, y, (np.eye(3) - rays[:, :, None] * rays[:, None, :]) / NOISE**2


def kalman_energy(t, y, precision, form):
    """The energy from a Kalman filter and a Rauch–Tung–Striebel smoother.

    With isotropic noise the three axes share one 2 × 2 covariance, and nothing calls LAPACK.
    """
    p = 1 if precision is None else 3
    eye = jnp.eye(p)
    gaps = jnp.diff(t, prepend=0.0)

    def inverse(matrix):
        if p > 1:
            return jnp.linalg.inv(matrix)
        (a, b), (c, d) = matrix
        return jnp.array([[d, -b], [-c, a]]) / (a * d - b * c)

    def forward(state, inputs):
        (mean, cov), (h, point, weight) = state, inputs
        move = jnp.kron(jnp.array([[1.0, h], [0.0, 1.0]]), eye)
        spread = jnp.kron(jnp.array([[h**3 / 3, h**2 / 2], [h**2 / 2, h]]), eye)
        ahead_mean = move @ mean
        ahead_cov = move @ cov @ move.T + KERNEL.smoothness_var * spread
        if p == 1:
            gain = ahead_cov[:, :1] / (ahead_cov[0, 0] + NOISE**2)
        else:
            gain = ahead_cov[:, :p] @ jnp.linalg.solve(eye + weight @ ahead_cov[:p, :p], weight)
        new = ahead_mean + gain @ (point - ahead_mean[:p]), ahead_cov - gain @ ahead_cov[:p]
        return new, (mean, cov, ahead_mean, ahead_cov, move)

    def backward(later, inputs):
        (later_mean, later_cov), (mean, cov, ahead_mean, ahead_cov, move) = later, inputs
        gain = cov @ move.T @ inverse(ahead_cov)
        mean = mean + gain @ (later_mean - ahead_mean)
        delta = (later_mean - mean)[:p]
        if form == "mean":
            return (mean, later_cov), jnp.sum(delta**2)
        cov = cov + gain @ (later_cov - ahead_cov) @ gain.T
        variance = jnp.trace((later_cov + cov - 2 * gain @ later_cov)[:p, :p]) * 3 / p
        return (mean, cov), jnp.sum(delta**2) + variance

    start_cov = jnp.kron(jnp.diag(jnp.array([KERNEL.offset_var, KERNEL.rate_var])), eye)
    start = jnp.zeros((2 * p, 3 // p)), start_cov
    last, steps = jax.lax.scan(forward, start, (gaps, y.reshape(len(t), p, -1), precision))
    _, squared = jax.lax.scan(backward, last, steps, reverse=True)
    return jnp.sum((jnp.sqrt(squared[1:]) - gaps[1:]) ** 2)


def our_energy(t, y, precision, form):
    noise = NOISE if precision is None else None
    return curve.posterior(t, y, KERNEL, noise=noise, precision=precision).length_energy(form)


def best_times(*calls):
    """The least time of each call, in ms."""
    seconds = interleave(dict(enumerate(calls)), time.perf_counter)
    return [round(1e3 * best, 3) for best in seconds.values()]


def against_jax(n, rank_2, form):
    data = helix(n, rank_2)
    jitted = jax.jit(jax.value_and_grad(partial(kalman_energy, form=form)))
    on_device = jax.device_put(data)
    ours, (value, grad) = our_energy(*data, form), jitted(*on_device)
    np.testing.assert_allclose(ours.value, value, rtol=1e-7)
    np.testing.assert_allclose(ours.grad, grad, atol=1e-7 * np.abs(grad).max())
    our_ms, jax_ms = best_times(
        lambda: our_energy(*data, form), lambda: jax.block_until_ready(jitted(*on_device))
    )
    kind = "rank 2" if rank_2 else "isotropic"
    ratio = round(jax_ms / our_ms, 2)
    return {"n": n, "kind": kind, "form": form, "ms": our_ms, "jax_ms": jax_ms, "ratio": ratio}


def growth(n, name):
    t, y, _ = helix(n, rank_2=False)
    call = partial(curve.fit, y) if name == "fit" else partial(our_energy, t, y, None, name)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "n": n,
        "call": name,
        "ms": best_times(call)[0],
        "mb": round(peak / 1e6, 2),
    }


def shown(row):
    print(json.dumps(row), flush=True)
    return row


def main():
    sizes = (200, 2_000, 20_000, 200_000)
    results = {
        "hardware": f"{machine()['processor']}, {os.cpu_count()} cores",
        "versions": f"NumPy {np.__version__}, JAX {jax.__version__}",
        "against_jax": [
            shown(against_jax(n, rank_2, form))
            for rank_2 in (False, True)
            for form in ("mean", "rms")
            for n in (2_000, 20_000)
        ],
        "growth": [shown(growth(n, form)) for form in ("mean", "exact") for n in sizes]
        + [shown(growth(n, "fit")) for n in sizes],
    }
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
