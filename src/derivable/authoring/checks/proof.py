"""Prove a claim with SymPy."""

from __future__ import annotations

from typing import Any

import sympy as sp

from ..rewriting import unfold
from .comparison import Claim


def prove(claim: Claim, settings: list[Any]) -> list[Any] | None:
    """[] if the claim holds for every size, else the sizes it is proved for, or None."""
    if claim.relation != "==" or claim.within is not None or claim.lhs.is_Matrix:
        return None
    gap = claim.lhs - claim.rhs
    return [] if gap == 0 or sp.expand(gap) == 0 or sp.expand(unfold(gap)) == 0 else None
