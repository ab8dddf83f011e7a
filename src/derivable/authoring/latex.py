"""Formulas as LaTeX."""

from sympy import latex

__all__ = ["latex"]
