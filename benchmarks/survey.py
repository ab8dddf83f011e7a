"""Every public function on arrays, at several sizes, to show where the cost of a row jumps."""

import timeit
from functools import partial

import numpy as np

from derivable import gaussian, gaussian_mixture, length, sphere, vmf, vmf_mixture

from .inputs import Inputs

#: Rows, dimensions, components, and the step between the rows that are used.
SHAPES = {
    "1 × 3": (None, 3, 5, 1),
    "100 × 3": (100, 3, 5, 1),
    "1e5 × 3": (10**5, 3, 5, 1),
    "1e5 × 3, strided": (10**5, 3, 5, 2),
    "1e4 × 24, K = 20": (10**4, 24, 20, 1),
}


def calls(n: int | None, d: int, count: int, step: int) -> dict[str, partial]:
    """Mixtures and covariances are shared by the rows, and all else is given for each row."""
    make = Inputs(np.random.default_rng(0), "float64")

    def rows(draw, *core):
        return draw(*core) if n is None else draw(n * step, *core)[::step]

    x, mean, sigma, cov = (
        rows(make.real, d),
        rows(make.real, d),
        rows(make.positive, d),
        make.cov(d),
    )
    u, mu, kappa, size = rows(make.unit, d), rows(make.unit, d), rows(make.kappa), n or ()
    means, mus, kappas = make.real(count, d), make.unit(count, d), make.kappa(count)
    mix, rng = {"weights": make.weights(count)}, {"rng": make.rng}
    spreads = {"sigma": {"sigma": sigma}, "cov": {"cov": cov}}
    found = {}

    def add(module, names, *arguments, note="", **keywords):
        for name in names.split():
            label = f"{module.__name__.rpartition('.')[2]}.{name}{note and f', {note}'}"
            found[label] = partial(getattr(module, name), *arguments, **keywords)

    for note, spread in spreads.items():
        add(gaussian, "logpdf logpdf_grad mahalanobis_squared", x, mean, note=note, **spread)
        add(gaussian, "sample", mean, note=note, **spread, **rng)
        add(length, "expected expected_squared", x, note=note, **spread)
    add(gaussian, "entropy", note="sigma", sigma=sigma)
    add(gaussian, "kl", x, mean, note="sigma", sigma_p=sigma, sigma_q=rows(make.positive, d))
    for note, spread in [("sigma", make.positive(count, d)), ("cov", make.cov(count, d))]:
        given = {note: spread, **mix}
        add(gaussian_mixture, "logpdf logpdf_grad responsibilities", x, means, note=note, **given)
        add(gaussian_mixture, "sample", means, note=note, size=size, **given, **rng)
    add(vmf, "logpdf logpdf_grad", u, mu, kappa)
    add(vmf, "log_normalizer entropy mean_resultant", kappa, d)
    add(vmf, "kl", u, kappa, mu, rows(make.kappa))
    add(vmf, "sample", mu, kappa, **rng)
    add(vmf_mixture, "logpdf logpdf_grad responsibilities", u, mus, kappas, **mix)
    add(vmf_mixture, "sample", mus, kappas, size=size, **mix, **rng)
    add(sphere, "normalize", x)
    if d == 3:
        add(gaussian, "direction_logpdf", u, mean, note="sigma", sigma=sigma)
    if n:
        add(gaussian, "fit", x)
        add(vmf, "fit", u)
        add(sphere, "step_directions", x)
    return found


def survey() -> dict:
    """Seconds for a call of each public function, in float64"""
    seconds: dict[str, dict[str, float]] = {}
    for shape, sizes in SHAPES.items():
        for name, call in calls(*sizes).items():
            repeats = min(50, max(2, int(0.05 / timeit.timeit(call, number=1))))
            best = min(timeit.repeat(call, number=1, repeat=repeats))
            seconds.setdefault(name, {})[shape] = float(f"{best:.3g}")
    return dict(sorted(seconds.items()))
