"""Likelihoods and curve lengths, generated from machine-checked derivations.

Modules load on first use, so that importing one never pays for the others.
"""

import importlib
from types import ModuleType

__all__ = [
    "curve",
    "gaussian",
    "gaussian_mixture",
    "gradcheck",
    "length",
    "sphere",
    "vmf",
    "vmf_mixture",
]


def __getattr__(name: str) -> ModuleType:
    if name in (*__all__, "authoring"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
