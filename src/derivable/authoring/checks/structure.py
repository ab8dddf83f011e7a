"""Questions about an expression that look through its named quantities."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy as sp

from ..named import Definition
from ..rewriting import symbols_in
from ..symbols import Declared


@lru_cache(maxsize=8192)
def parts(expr: sp.Basic) -> frozenset[sp.Basic]:
    """Every subexpression, those inside definitions included."""
    inside = (expr.template,) if isinstance(expr, Definition) else expr.args
    return frozenset({expr}).union(*map(parts, inside))


def contains(expr: sp.Basic, *kinds: Any) -> bool:
    return any(isinstance(part, kinds) for part in parts(expr))


def kind_of(symbol: sp.Basic) -> str:
    """The kind of a declared symbol's domain; "" for SymPy's own symbols."""
    return symbol.info.domain.kind if isinstance(symbol, Declared) else ""


@lru_cache(maxsize=8192)
def inputs(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    """The symbols that the value depends on, with those that their domains mention."""
    found: set[sp.Basic] = set(symbols_in(expr))
    for matrix in expr.atoms(sp.MatrixSymbol):
        found |= {matrix, *sp.Tuple(*matrix.shape).free_symbols}
    for symbol in list(found):
        if isinstance(symbol, Declared):
            domain = symbol.info.domain
            mentioned = sp.Tuple(domain.lower, domain.upper, domain.data or 0)
            if mentioned.free_symbols:
                found.update(inputs(mentioned))
    return tuple(sorted(found, key=str))
