"""The unknowns of a normal form, written so that equal ones look the same."""

from __future__ import annotations

from itertools import permutations
from typing import Any

import sympy as sp

from ...nodes import Node
from ...symbols import Declared, Domain, Info


class Bound(Node):
    """An operation on args[0] over the (variable, first, last) triples that follow it."""

    @property
    def free_symbols(self) -> set[sp.Basic]:
        inside = set().union(*(arg.free_symbols for arg in self.args))
        return inside - {bounds[0] for bounds in self.args[1:]}

    @classmethod
    def canonical(cls, body: sp.Expr, ranges: list[sp.Tuple]) -> Bound:
        """With the variables named by their depth, in whichever order sorts first."""
        start = max((int(s.name[1:]) + 1 for s in _bound_in(body)), default=0)
        forms = []
        for order in permutations(ranges) if len(ranges) <= 5 else [ranges]:
            names = {v: v.but(f"#{start + n}") for n, (v, _, _) in enumerate(order)}
            forms.append(cls(body.xreplace(names), *(each.xreplace(names) for each in order)))
        return min(forms, key=sp.default_sort_key) if len(forms) > 1 else forms[0]


def _bound_in(expr: sp.Expr) -> list[Declared]:
    return [bounds[0] for atom in expr.atoms(Bound) for bounds in atom.args[1:]]


class Total(Bound):
    """A sum."""


class Multiple(Bound):
    """A product."""


class Largest(Bound):
    """A maximum."""


class Choice(Node):
    """The maximum of its arguments, which SymPy would spend long in comparing."""


class Area(Bound):
    """An integral."""


class Symmetric(Node):
    """An entry of a symmetric matrix, with its two indices in sorted order."""

    def __new__(cls, matrix: Any, *indices: Any) -> Any:
        return super().__new__(cls, matrix, *sorted(indices, key=sp.default_sort_key))


def bound_variable(name: str, first: sp.Expr, last: sp.Expr, kind: str = "index") -> Declared:
    """A variable that says no more about itself than its range."""
    return Declared(name, Info(Domain(kind, first, last, closed=kind == "index")))
