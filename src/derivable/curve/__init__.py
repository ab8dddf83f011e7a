"""Gaussian-process curves through noisy, ordered points, and their lengths.

`fit` finds the arc-length indices and the length of a curve from its points alone. `posterior`
conditions a prior on points at known indices, and gives gradients in those indices.

>>> import numpy as np
>>> from derivable import curve
>>> angle = np.linspace(0, np.pi, 200)
>>> arc = 10 * np.column_stack([np.cos(angle), np.sin(angle)])  # 31.4 long
>>> noisy = arc + np.random.default_rng(0).normal(0, 0.2, arc.shape)
>>> fitted = curve.fit(noisy)
>>> round(fitted.length), round(fitted.noise, 1)
(31, 0.2)
"""

from derivable.curve._fit import Fit, fit
from derivable.curve._posterior import Posterior, ValueAndGradient, posterior
from derivable.curve.kernels import RBF, IntegratedWiener, Kernel, Matern32, Matern52

__all__ = [
    "RBF",
    "Fit",
    "IntegratedWiener",
    "Kernel",
    "Matern32",
    "Matern52",
    "Posterior",
    "ValueAndGradient",
    "fit",
    "posterior",
]
