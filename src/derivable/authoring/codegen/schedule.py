"""Analysis for the loop printer: what to compute once, what to store, and what to check.

The first argument holds the points, and is taken to differ from row to row. Any other may be
shared by all rows, so work that needs only those gets statements of its own, which a loop skips
unless they have changed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..nodes import Group, Node, Terms
from ..rewriting import rebuild
from ..symbols import (
    POSITIVE,
    POSITIVE_DEFINITE,
    REAL,
    TRIANGULAR,
    Array,
    Declared,
    Domain,
    Info,
    is_index,
)
from .lowering import REDUCTIONS, free_axes
from .naming import identifier
from .program import (
    Assignment,
    Choice,
    CodegenError,
    Operation,
    Program,
    Statement,
    Switch,
    extent,
    is_static,
)
from .requirements import requirements

Sources = frozenset[Declared]


class Log(Node):
    """The logarithm of a number that has been checked to be ordinary."""


@dataclass(frozen=True)
class Check:
    """The loop gives up unless the condition holds along all its axes."""

    axes: tuple[Declared, ...]
    value: sp.Basic


@dataclass(frozen=True)
class Output:
    target: Declared
    axes: tuple[Declared, ...]
    value: sp.Expr


Step = Statement | Check | Output


def entry_of(target: Declared, positions: Any) -> sp.Expr:
    return sp.IndexedBase(target)[tuple(positions)] if positions else target


def axes_of(variable: Declared) -> tuple[Declared, ...]:
    """Indices over all of an array, with the usual letters."""
    shape = variable.info.shape
    letters = ["k" if str(length) == "K" else "i" for length in shape]
    letters = [
        letter if letter not in letters[:n] else "jlm"[n - 1] for n, letter in enumerate(letters)
    ]
    domains = (Domain("index", sp.S.One, length) for length in shape)
    return tuple(Declared(n, Info(domain)) for n, domain in zip(letters, domains, strict=True))


def expressions(step: Step) -> Iterator[sp.Basic]:
    """Everything that a step reads."""
    if isinstance(step, Switch):
        for condition, inner in step.cases:
            yield condition
            yield from (expr for statement in inner for expr in expressions(statement))
    elif isinstance(step, Choice):
        yield from (part for branch in step.branches for part in (branch.condition, *branch.inputs))
    elif isinstance(step, Operation):
        yield from (m.label if isinstance(m, Array) else m for m in step.operands)
    else:
        yield step.value


def triangular_matrices(program: Program) -> set[Declared]:
    """The arrays that are zero above the diagonal of their last two axes."""
    found = {argument for argument in program.arguments if argument.info.domain == TRIANGULAR}
    for statement in program.statements:
        if isinstance(statement, Operation):
            inverts_one = statement.kind == "inverse" and statement.operands[0].label in found
            if inverts_one or statement.kind == "cholesky":
                found.add(statement.target)
        elif isinstance(statement, Assignment):
            for factor in sp.Mul.make_args(statement.value):
                if _label(factor) in found and factor.indices[-2:] == statement.axes[-2:]:
                    found.add(statement.target)
    return found


class Schedule:
    """A program's steps in the order of the loop, each with the arguments that it depends on."""

    def __init__(self, program: Program, taken: set[str]) -> None:
        self.taken = taken
        self.arrays = [argument for argument in program.arguments if not is_static(argument)]
        self.everything = frozenset(self.arrays)
        self.sources: dict[sp.Basic, Sources] = {a: frozenset([a]) for a in self.arrays}
        self.sources[self.arrays[0]] = self.everything
        self.steps: list[tuple[Step, Sources]] = []
        self.known: dict[sp.Basic, Declared] = {}

        for argument in self.arrays:
            for condition in requirements(argument, axes_of(argument)):
                self.add(Check(free_axes(condition), condition), argument.name)
        for statement in program.statements:
            self.add(statement, statement.target.name)
        factorised = {on for s, on in self.steps if getattr(s, "kind", "") == "cholesky"}
        for argument in self.arrays:
            if (
                argument.info.domain == POSITIVE_DEFINITE
                and self.sources[argument] not in factorised
            ):
                raise CodegenError(f"only a factorisation can test {argument.name}")
        self.outputs = []
        for field, variable in program.outputs:
            axes = next((s.axes for s in program.statements if s.target == variable), ())
            axes = axes if len(axes) == len(variable.info.shape) else axes_of(variable)
            self.outputs.append(self.variable(f"{field}_out" if field else "out", axes))
            self.steps.append(
                (Output(self.outputs[-1], axes, entry_of(variable, axes)), self.everything)
            )
        # What a step reads has no more sources than the step, so it still comes first.
        self.steps.sort(key=lambda pair: (len(pair[1]), sorted(a.name for a in pair[1])))
        self.unstored = self.choose_unstored()

    def variable(self, name: str, axes: tuple[Declared, ...]) -> Declared:
        name = identifier(name, self.taken)
        self.taken.add(name)
        return Declared(name, Info(REAL, tuple(map(extent, axes))))

    def sources_of(self, *exprs: sp.Basic) -> Sources:
        symbols = (symbol for expr in exprs for symbol in expr.atoms(Declared))
        return frozenset().union(*(self.sources.get(symbol, ()) for symbol in symbols))

    def add(self, step: Step, name: str) -> None:
        sources = self.sources_of(*expressions(step))
        if isinstance(step, Assignment) and sources:
            value = self.inside(step.value, sources, name)
            if set(step.axes) <= value.free_symbols:
                first = self.known.setdefault(_key(value, step.axes), step.target)
                value = value if first == step.target else entry_of(first, step.axes)
            step = Assignment(step.target, step.axes, value)
        elif isinstance(step, Check):
            step = Check(step.axes, self.inside(step.value, sources, name))
        if not isinstance(step, Check):
            self.sources[step.target] = sources
        self.steps.append((step, sources))

    def inside(self, expr: Any, sources: Sources, name: str) -> sp.Basic:
        """An expression whose costly parts have become statements, where that saves work."""
        if expr.is_Atom or isinstance(expr, sp.Indexed) or not self.sources_of(expr):
            return expr
        if isinstance(expr, REDUCTIONS):
            body = expr.function
            if isinstance(expr, sp.Sum) and isinstance(body, sp.log) and _is_checked(body.args[0]):
                return expr.func(Log(body.args[0]), *expr.limits)
            return expr.func(self.part(body, expr.function, sources, name), *expr.limits)
        if isinstance(expr, sp.Piecewise):
            return expr
        return rebuild(expr, [self.part(arg, expr, sources, name) for arg in expr.args])

    def part(self, expr: Any, whole: sp.Basic, sources: Sources, name: str) -> sp.Basic:
        own, axes = self.sources_of(expr), free_axes(expr)
        if not own or not isinstance(expr, sp.Expr):
            return self.inside(expr, sources, name)
        if expr.is_Pow and expr.exp.is_negative:
            # Products are much faster than quotients, and this reciprocal cannot overflow.
            if expr.exp == -1 and _is_checked(expr.base) and own < sources == self.everything:
                return self.hoist(expr, f"inverse_{_label(expr.base).name}")
            return sp.Pow(self.part(expr.base, whole, sources, name), expr.exp, evaluate=False)
        invariant = own < sources or len(axes) < len(free_axes(whole))
        if isinstance(expr, (sp.Add, Group)) and 0 < len(axes) < len(free_axes(whole)):
            return self.hoist(expr, f"{name}_factor")
        if isinstance(expr, REDUCTIONS) or (invariant and isinstance(expr, sp.Function)):
            subject = "_".join(sorted(a.name for a in own)) if len(own) == 1 else name
            word = {"MaxOver": "max"}.get(type(expr).__name__, type(expr).__name__.lower())
            inner: Any = getattr(expr, "function", expr)
            kind = "log_" * isinstance(inner, sp.log) + "squares_" * (
                inner.is_Pow and inner.exp == 2
            )
            return self.hoist(expr, f"{subject}_{kind * (inner != expr)}{word}")
        return self.inside(expr, sources, name)

    def hoist(self, expr: sp.Expr, name: str) -> sp.Expr:
        axes, sources = free_axes(expr), self.sources_of(expr)
        key = _key(self.inside(expr, sources, name), axes)
        if key not in self.known:
            self.add(Assignment(self.variable(name, axes), axes, expr), name)
        return entry_of(self.known[key], axes)

    def choose_unstored(self) -> dict[Declared, Assignment]:
        """Find the arrays whose entries are better worked out where they are used."""
        uses: Counter[sp.Basic] = Counter()
        unstored, pinned = {}, set()
        for step, sources in reversed(self.steps):
            weight = 1
            if isinstance(step, Assignment) and step.axes and step.target not in pinned:
                count = uses[step.target]
                cheap = sources == self.everything and _is_cheap(step.value)
                if count == 1 or (cheap and len(step.axes) > 1):
                    unstored[step.target], weight = step, count
            if isinstance(step, (Operation, Switch)):
                pinned |= {symbol for expr in expressions(step) for symbol in expr.atoms(Declared)}
            parts = sp.Tuple(*expressions(step))
            for item, loops in set(_entries(parts, frozenset(step.axes))):
                once = loops <= item.free_symbols and self.sources_of(item) == sources
                uses[item.base.label] += weight if once else 2
                if self.sources_of(item) != sources:
                    pinned.add(item.base.label)
        return unstored


def _entries(expr: sp.Basic, loops: frozenset[sp.Basic]) -> Iterator[tuple[sp.Indexed, Any]]:
    """Each array entry in an expression, with the indices of the loops around it."""
    if isinstance(expr, sp.Indexed):
        yield expr, loops
    elif isinstance(expr, REDUCTIONS):
        yield from _entries(expr.function, loops | set(expr.variables))
    else:
        for arg in expr.args:
            yield from _entries(arg, loops)


def _key(expr: sp.Basic, axes: tuple[Declared, ...]) -> sp.Basic:
    """The same for expressions that differ only in the names of their indices."""
    indices = dict.fromkeys([*axes, *filter(is_index, sp.preorder_traversal(expr))])
    return expr.xreplace({index: index.but(f"#{n}") for n, index in enumerate(indices)})


def _label(expr: sp.Basic) -> Any:
    return expr.base.label if isinstance(expr, sp.Indexed) else expr


def _is_checked(expr: sp.Basic) -> bool:
    """Whether this is an entry of a positive argument, which the loop holds to be ordinary."""
    return isinstance(label := _label(expr), Declared) and label.info.domain == POSITIVE


def _is_cheap(expr: sp.Basic) -> bool:
    """Whether it is only a few sums and products."""

    def cost(part: sp.Basic) -> float:
        if part.is_Atom or isinstance(part, sp.Indexed):
            return 0
        if part.is_Add or part.is_Mul or isinstance(part, (Group, Terms)):
            return sum(not arg.is_Number for arg in part.args) - 1 + sum(map(cost, part.args))
        return float("inf")

    return cost(expr) <= 3
