"""What the printers read: an export as a list of assignments in index notation.

Values are scalar SymPy expressions over `Declared`s and `Indexed` entries of them. Every axis and
every bound index runs from 1 to its extent, and a position is such an index plus a constant, or a
constant. Leading batch axes are left implicit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from ..symbols import Declared, is_size


class CodegenError(ValueError):
    """A formula holds something that cannot be turned into code."""


@dataclass(frozen=True)
class Assignment:
    """target[axes] = value. A `Piecewise` in the value is cheap and safe on every branch."""

    target: Declared
    axes: tuple[Declared, ...]
    value: sp.Expr


@dataclass(frozen=True)
class Operation:
    """target[axes] = kind(operands), on whole vectors and matrices.

    The operands of "cholesky", "inverse", "solve", "det" and "logdet" are `Array` slices. Those of
    "stack" are the scalar entries of an explicit matrix, row by row.
    """

    target: Declared
    axes: tuple[Declared, ...]
    kind: str
    operands: tuple[sp.Basic, ...]


@dataclass(frozen=True)
class Branch:
    """One case of a `Choice`: `program`, of scalars and sizes alone, called on `inputs`."""

    condition: sp.Basic
    program: Program
    inputs: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Choice:
    """target[axes] = the first branch whose condition holds. The others may be NaN there."""

    target: Declared
    axes: tuple[Declared, ...]
    branches: tuple[Branch, ...]


@dataclass(frozen=True)
class Switch:
    """A choice on sizes alone: (condition, statements) pairs that each end by setting `target`."""

    target: Declared
    axes: tuple[Declared, ...]
    cases: tuple[tuple[sp.Basic, tuple[Statement, ...]], ...]


Statement = Assignment | Operation | Choice | Switch


@dataclass(frozen=True)
class Program:
    """A function. Its names are valid identifiers, distinct but between a switch's cases."""

    name: str
    #: Scalars, sizes and array labels; `.info` holds each one's shape and domain.
    arguments: tuple[Declared, ...]
    statements: tuple[Statement, ...]
    #: (field, variable) pairs. A lone output has the field "".
    outputs: tuple[tuple[str, Declared], ...]
    #: (size, argument, negative axis, offset): size = argument.shape[axis] + offset.
    sizes: tuple[tuple[Declared, Declared, int, int], ...] = ()


def is_table(symbol: sp.Basic) -> bool:
    """Whether this labels constants, whose values are in `info.domain.data`."""
    return isinstance(symbol, Declared) and symbol.info.domain.kind == "table"


def is_static(expr: sp.Basic) -> bool:
    """Whether an expression depends on sizes alone, and so is a Python number in the code."""
    return all(
        is_size(symbol) or (isinstance(symbol, Declared) and symbol.info.domain.kind == "static")
        for symbol in expr.free_symbols
    )


def extent(axis: Declared) -> sp.Expr:
    return axis.info.domain.upper


def branch_programs(statements: tuple[Statement, ...]) -> Iterator[Program]:
    """Every program that these statements call, callees first."""
    for statement in statements:
        if isinstance(statement, Switch):
            for _, inner in statement.cases:
                yield from branch_programs(inner)
        elif isinstance(statement, Choice):
            for branch in statement.branches:
                yield from branch_programs(branch.program.statements)
                yield branch.program
