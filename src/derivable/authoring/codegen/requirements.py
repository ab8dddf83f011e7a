"""The conditions under which a loop goes ahead.

They are a little stricter than `domains.check`, which has the last word on whatever a loop refuses.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from ..._numerics import domains
from ..nodes import Node, max_over, sum_over
from ..symbols import Declared
from .module import domain_name
from .program import CodegenError


class Holds(Node):
    """args[0] is a condition as code, with a place for each of the rest. SymPy cannot judge it."""

    def __new__(cls, template: Any, *values: Any) -> Any:
        return super().__new__(cls, Str(str(template)), *values)


def requirements(argument: Declared, axes: tuple[Declared, ...]) -> Iterator[Holds]:
    """What a loop tests of one argument. Factorising a covariance tests the rest."""
    domain, is_data = domain_name(argument.info.domain), argument.name in domains.DATA
    array = sp.IndexedBase(argument)
    value = array[axes] if axes else argument
    if domain == "positive":
        yield Holds("ordinary({0})", value)
    elif domain in ("nonnegative", "simplex"):
        yield Holds("({0} >= 0) & ({0} < math.inf)", value)
        if domain == "simplex":
            tolerance = 0.99 * domains.WEIGHT_TOLERANCE
            yield Holds(f"abs({{0}} - 1) < {tolerance:g}", sum_over(axes[-1], value))
    elif domain == "logits":
        yield Holds("abs({0}) < math.inf", max_over(axes[-1], value))
    elif domain in ("unit", "nearly unit"):
        tolerance = 1.98 * domains.DIRECTION_TOLERANCE
        test = "negated(abs({0} - 1) > %g)" if is_data else "abs({0} - 1) < %g"
        yield Holds(test % tolerance, sum_over(axes[-1], value**2))
    elif domain.startswith("in "):
        low, high = argument.info.domain.lower, argument.info.domain.upper
        equal = "=" * argument.info.domain.closed
        yield Holds(f"({{0}} >{equal} {{1}}) & ({{0}} <{equal} {{2}})", value, low, high)
        yield Holds("abs({0}) < math.inf", value)
    elif domain in domains.RULES.keys() - {"nonzero", "positive definite"}:
        raise CodegenError(f"a loop cannot test that {argument.name} is {domain}")
    elif not is_data and domain != "positive definite":  # The test of symmetry refuses infinity.
        yield Holds("abs({0}) < math.inf", value)
    if domain == "nonzero":
        yield Holds("{0} != 0", max_over(axes[-1], sp.Abs(value, evaluate=False)))
    if domain == "positive definite":
        *first, i, j = axes
        # Each pair is met twice, so it is held to the smaller of its two variances.
        mirror, variance = array[(*first, j, i)], array[(*first, i, i)]
        yield Holds("abs({0} - {1}) <= 100 * epsilon(rows) * {2}", value, mirror, variance)
