"""Formulas as a textbook would set them."""

from __future__ import annotations

from typing import Any

import sympy as sp

from .printer import Printer
from .tex import pieces, width

__all__ = ["latex", "pieces", "width"]


def latex(expr: Any) -> str:
    """LaTeX for an expression, with named quantities folded."""
    return str(Printer().tex(sp.S(expr)))
