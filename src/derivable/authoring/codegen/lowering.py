"""Analysis: from named quantities to a `Program`."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Any

import sympy as sp

from ..calculus import differentiate
from ..named import Named, NamedArray
from ..nodes import Cholesky, Entry, MatrixGroup, MaxOver, Norm, Partial, Series
from ..rewriting import entry, free_axes, fresh, meaning, rebuild, substitute, symbols_in, unfold
from ..symbols import REAL, Array, Declared, Domain, Info, index, is_index, is_size, limits
from .naming import identifier, name_for
from .program import (
    Assignment,
    Branch,
    Choice,
    CodegenError,
    Operation,
    Program,
    Statement,
    Switch,
    extent,
    is_static,
    is_table,
)

REDUCTIONS = (sp.Sum, sp.Product, MaxOver)
Axes = tuple[Declared, ...]


def lower(name: str, outputs: dict[str, Any], arguments: tuple[sp.Symbol, ...]) -> Program:
    """The program that computes `outputs` from `arguments`."""
    scope = Scope(set())
    declared = tuple(scope.declare(argument) for argument in arguments)
    needed = {symbol for output in outputs.values() for symbol in symbols_in(output)}
    sizes = []
    for symbol in sorted(needed - set(arguments), key=str):
        if not (is_index(symbol) or is_table(symbol)):
            source = _size_source(symbol, declared)
            sizes.append((scope.declare(symbol), *source))
    results = tuple((field, scope.whole(output)) for field, output in outputs.items())
    return Program(identifier(name), declared, tuple(scope.statements), results, tuple(sizes))


def _size_source(symbol: sp.Symbol, arguments: Axes) -> tuple[Declared, int, int]:
    for argument in arguments:
        for axis, length in enumerate(argument.info.shape, -len(argument.info.shape)):
            if (symbol - length).is_Integer:
                return argument, axis, int(symbol - length)
    raise CodegenError(f"the formula depends on {symbol}: add it to the arguments")


def _axis(like: sp.Symbol, first: sp.Expr, last: sp.Expr, taken: Any) -> Declared:
    """An index from 1 that covers first..last."""
    return fresh(index(like.name, last - first + 1), taken)


def _entry_of(target: Declared, positions: Any) -> sp.Expr:
    return sp.IndexedBase(target)[tuple(positions)] if positions else target


def _log_of_gammas(product: sp.Expr) -> list[sp.Expr]:
    """The terms of log(product), if it is one of the overflowing forms SymPy makes of loggamma."""
    powers = product.as_powers_dict()
    if not any(isinstance(base, sp.gamma) for base in powers):
        return []
    if not all(base.is_positive for base in powers):
        return []
    return [
        power * (sp.loggamma(*b.args, evaluate=False) if b.func is sp.gamma else sp.log(b))
        for b, power in powers.items()
    ]


class Scope:
    """A list of statements being built, and the quantities that it has computed so far."""

    def __init__(self, taken: set[str], parent: Scope | None = None) -> None:
        self.taken = taken
        self.statements: list[Statement] = []
        self.known: dict[Any, Declared] = dict(parent.known) if parent else {}

    def variable(self, name: str, info: Info) -> Declared:
        name = identifier(name, self.taken)
        self.taken.add(name)
        return Declared(name, info)

    def declare(self, symbol: sp.Symbol) -> Declared:
        info = symbol.info if isinstance(symbol, Declared) else Info(REAL)
        self.known[symbol] = self.variable(symbol.name, info)
        return self.known[symbol]

    def target(self, name: str, axes: Axes, *tail: sp.Expr, static: bool = False) -> Declared:
        shape = (*map(extent, axes), *tail)
        return self.variable(name, Info(Domain("static") if static else REAL, shape))

    def whole(self, quantity: Any) -> Declared:
        """The variable that holds every entry of an exported quantity."""
        if isinstance(quantity, NamedArray):
            return self.matrix(quantity).label
        reference = self.scalar(quantity)
        return reference.base.label if isinstance(reference, sp.Indexed) else reference

    def scalar(self, expr: sp.Basic, name: str = "value") -> sp.Expr:
        """`expr` in terms of variables, with statements added for those that it needs."""
        if isinstance(expr, sp.Symbol):
            return self.known.get(expr, expr)
        if isinstance(expr, sp.Indexed):
            label = self.known.get(expr.base.label, expr.base.label)
            return _entry_of(label, [self.scalar(position) for position in expr.indices])
        if isinstance(expr, Named):
            return self.named(expr)
        if isinstance(expr, REDUCTIONS):
            return self.reduction(expr, name)
        if isinstance(expr, sp.Piecewise):
            return self.piecewise(expr, name, free_axes(expr))
        if isinstance(expr, Partial):
            return self.scalar(differentiate(*expr.args), name)
        if isinstance(expr, Series):
            return self.series(expr, name)
        if isinstance(expr, Entry):
            return self.entry(expr, name)
        if isinstance(expr, (Norm, sp.Trace)):
            return self.scalar(meaning(expr), name)
        if isinstance(expr, sp.Determinant):
            return self.operation("det", "determinant", expr.arg)
        if isinstance(expr, sp.log) and isinstance(expr.args[0], sp.Determinant):
            return self.operation("logdet", "log_determinant", expr.args[0].arg)
        if isinstance(expr, sp.loggamma):
            return sp.loggamma(self.scalar(expr.args[0], name), evaluate=False)
        if isinstance(expr, sp.gamma) and expr.args[0].is_positive and not is_static(expr):
            # PyTorch has only the logarithm.
            return sp.exp(sp.loggamma(self.scalar(expr.args[0], name), evaluate=False))
        if isinstance(expr, sp.log) and (terms := _log_of_gammas(expr.args[0])):
            return sp.Add(*(self.scalar(term, name) for term in terms))
        if isinstance(expr, (sp.Integral, sp.Limit, sp.Derivative)):
            raise CodegenError(f"cannot compute {type(expr).__name__}: work out {expr} in a step")
        return rebuild(expr, [self.scalar(arg, name) for arg in expr.args])

    def reduction(self, expr: Any, name: str) -> sp.Expr:
        *inner, (bound, first, last) = expr.limits
        if not (is_static(first) and is_static(last)) or last.is_infinite:
            raise CodegenError(f"the limits of {expr} must be finite and depend on sizes alone")
        body = expr.func(expr.function, *inner) if inner else expr.function
        axis = _axis(bound, first, last, expr.free_symbols)
        body = self.scalar(substitute(body, {bound: axis + first - 1}), name)
        return expr.func(body, limits(axis))

    def series(self, expr: Series, name: str) -> sp.Expr:
        variable, ratio, count = expr.args
        if not is_static(ratio):
            raise CodegenError(f"the ratio of a series may hold only sizes, unlike {ratio.expr}")
        counter = self.variable(ratio.variables[0].name, Info(Domain("static")))
        plain = unfold(ratio(counter))
        plain = plain.xreplace({size: self.scalar(size) for size in ratio.free_symbols})
        return Series(self.scalar(variable, name), sp.Lambda(counter, plain), self.scalar(count))

    def generalise(self, quantity: Named) -> tuple[Named, Axes, list[sp.Expr]]:
        """A quantity over the whole of its axes, those axes, and the positions that were asked."""
        values, own = quantity.values, quantity.definition.over
        axes = list(free_axes(*(value for p, value in values.items() if p not in own)))
        positions: list[sp.Expr] = list(axes)
        for parameter in own:
            first, last = (end.xreplace(values) for end in limits(parameter)[1:])
            axes.append(_axis(parameter, first, last, axes))
            positions.append(values[parameter] - first + 1)
            values[parameter] = axes[-1] + first - 1
        return Named(quantity.definition, *values.values()), tuple(axes), positions

    def key(self, expr: sp.Basic, axes: Axes) -> sp.Basic:
        """The same for expressions that differ only in the names of their axes."""
        return expr.xreplace({axis: axis.but(f"#{n}") for n, axis in enumerate(axes)})

    def named(self, quantity: Named) -> sp.Expr:
        general, axes, positions = self.generalise(quantity)
        key = self.key(general, axes)
        if key not in self.known:
            self.known[key] = self.assign(name_for(general), axes, general.body)
        return _entry_of(self.known[key], [self.scalar(position) for position in positions])

    def assign(self, name: str, axes: Axes, expr: sp.Expr) -> Declared:
        if isinstance(expr, sp.Piecewise):
            value = self.piecewise(expr, name, axes)
        else:
            value = self.scalar(expr, f"{name}_part")
        label = value.base.label if isinstance(value, sp.Indexed) else value
        whole = isinstance(label, Declared) and value == _entry_of(label, axes)
        if whole and label.info.shape == tuple(map(extent, axes)) and not is_table(label):
            return label
        target = self.target(name, axes, static=not axes and is_static(value))
        self.statements.append(Assignment(target, axes, value))
        return target

    def entry(self, expr: Entry, name: str) -> sp.Expr:
        matrix, *positions = expr.args
        if isinstance(matrix, sp.MatMul) and any(f.is_Inverse for f in matrix.args if f.is_Matrix):
            return self.scalar(entry(self.solved(matrix), *positions), name)
        if isinstance(matrix, NamedArray) or (plain := meaning(expr)) == expr:
            return entry(self.matrix(matrix), *map(self.scalar, positions))
        return self.scalar(plain, name)

    def solved(self, product: sp.MatMul, name: str = "solution") -> Any:
        """A product in which each inverse has been applied to what follows it by a solve."""
        factor, matrices = product.as_coeff_matrices()
        for at in reversed(range(len(matrices))):
            if matrices[at].is_Inverse and at + 1 < len(matrices):
                rest = matrices[at + 1 :]
                right = sp.MatMul(*rest) if len(rest) > 1 else rest[0]
                label = name if at == 0 and factor == 1 else "solution"
                matrices[at:] = [self.operation("solve", label, matrices[at].arg, right)]
            elif matrices[at].is_Inverse:
                matrices[at] = self.matrix(matrices[at])
        return matrices[0] if len(matrices) == 1 and factor == 1 else sp.MatMul(factor, *matrices)

    def matrix(self, matrix: Any, name: str = "") -> Array:
        """A slice of a variable that holds the whole of a vector or matrix expression."""
        if isinstance(matrix, Array):
            label = self.known.get(matrix.label, matrix.label)
            return Array(label, *map(self.scalar, matrix.prefix))
        axes = free_axes(matrix)
        key = self.key(matrix, axes)
        if key not in self.known:
            held = self.compute(matrix, name, axes)
            if held.prefix != axes:
                return held
            self.known[key] = held.label
        return Array(self.known[key], *axes)

    def compute(self, matrix: Any, name: str, axes: Axes) -> Array:
        if isinstance(matrix, NamedArray):
            return self.matrix(matrix.body, name_for(matrix))
        if isinstance(matrix, MatrixGroup):
            return self.matrix(matrix.args[0], name)
        if isinstance(matrix, Cholesky):
            return self.operation("cholesky", name or "factor", matrix.args[0])
        if isinstance(matrix, sp.Inverse):
            return self.operation("inverse", name or "inverse", matrix.arg)
        name = name or "matrix"
        tail = matrix.shape[:1] if matrix.shape[1] == 1 else matrix.shape
        if isinstance(matrix, sp.MatrixBase):
            entries = tuple(self.scalar(value, f"{name}_entry") for value in matrix)
            target = self.target(name, axes, *map(sp.S, tail))
            self.statements.append(Operation(target, axes, "stack", entries))
            return Array(target, *axes)
        if isinstance(matrix, sp.MatMul):
            matrix = self.solved(matrix, name)
            if isinstance(matrix, Array):
                return self.matrix(matrix)
        own: list[Declared] = []
        for letter, length in zip("ij", tail, strict=False):
            own.append(fresh(index(letter, length), (*axes, *own)))
        value = entry(matrix, *own)
        if isinstance(value, Entry) and value.args[0] == matrix:
            raise CodegenError(f"cannot compute the matrix operation {type(matrix).__name__}")
        return Array(self.assign(name, (*axes, *own), value), *axes)

    def operation(self, kind: str, name: str, *matrices: Any) -> Any:
        operands = tuple(self.matrix(matrix) for matrix in matrices)
        axes = free_axes(*operands)
        tail = () if kind in ("det", "logdet") else operands[-1].extents
        key = (kind, self.key(sp.Tuple(*operands), axes))
        if key not in self.known:
            self.known[key] = self.target(name, axes, *tail)
            self.statements.append(Operation(self.known[key], axes, kind, operands))
        return Array(self.known[key], *axes) if tail else _entry_of(self.known[key], axes)

    def piecewise(self, expr: sp.Piecewise, name: str, axes: Axes) -> sp.Expr:
        if expr.args[-1].cond != sp.true:
            raise CodegenError(f"the last case of {name} needs the condition True")
        if is_static(expr.args[0].cond):
            return self.switch(expr, name, axes)
        conditions = [self.scalar(case.cond, f"{name}_test") for case in expr.args]
        values = [case.expr for case in expr.args]
        if all(map(self.is_cheap, values)):
            lowered = [self.scalar(value, name) for value in values]
            return sp.Piecewise(*zip(lowered, conditions, strict=True), evaluate=False)
        branches = tuple(
            BranchScope(self).branch(condition, value, f"{name}_case_{number}")
            for number, (condition, value) in enumerate(zip(conditions, values, strict=True), 1)
        )
        target = self.target(name, axes)
        self.statements.append(Choice(target, axes, branches))
        return _entry_of(target, axes)

    def switch(self, expr: sp.Piecewise, name: str, axes: Axes) -> sp.Expr:
        on_sizes = list(takewhile(lambda case: is_static(case.cond), expr.args))
        cases = [(self.scalar(case.cond), case.expr) for case in on_sizes]
        if rest := expr.args[len(on_sizes) :]:
            cases.append((sp.true, sp.Piecewise(*rest)))
        target = self.target(name, axes, static=not axes and all(is_static(v) for _, v in cases))
        lowered = []
        used: set[str] = set()
        for condition, value in cases:
            before = set(self.taken)
            inner = self.nested()
            result = inner.scalar(value, f"{name}_rest")
            last = inner.statements[-1] if inner.statements else None
            if (
                isinstance(last, (Assignment, Choice))
                and result == _entry_of(last.target, axes)
                and last.axes == axes
            ):
                inner.statements[-1] = replace(last, target=target)
            else:
                inner.statements.append(Assignment(target, axes, result))
            lowered.append((condition, tuple(inner.statements)))
            if type(self) is Scope:  # A branch may still gain inputs, which need their own names.
                # Only one case runs, so the next may use this one's names again.
                used |= self.taken
                self.taken &= before
        self.taken |= used
        self.statements.append(Switch(target, axes, tuple(lowered)))
        return _entry_of(target, axes)

    def nested(self) -> Scope:
        return Scope(self.taken, self)

    def has(self, quantity: Named) -> bool:
        return self.key(*self.generalise(quantity)[:2]) in self.known

    def is_cheap(self, expr: sp.Basic) -> bool:
        """Whether it is only sums and products of what is already there."""
        if isinstance(expr, Named):
            return self.has(expr) or is_static(expr)
        if expr.is_Add or expr.is_Mul:
            return all(map(self.is_cheap, expr.args))
        return bool(expr.is_Atom or isinstance(expr, sp.Indexed) or is_static(expr))


class BranchScope(Scope):
    """One case of a choice: a function of scalars, which the enclosing scope supplies."""

    def __init__(self, outer: Scope, parent: BranchScope | None = None) -> None:
        super().__init__(parent.taken if parent else set(), parent)
        self.outer = outer
        self.inputs: dict[sp.Expr, Declared] = parent.inputs if parent else {}
        self.private: set[sp.Symbol] = parent.private if parent else set()

    def nested(self) -> Scope:
        return BranchScope(self.outer, self)

    def branch(self, condition: sp.Basic, value: sp.Expr, name: str) -> Branch:
        if isinstance(value, Named) and not self.is_outside(value):
            name, value = value.definition.name, value.body
        result = self.assign("result", (), value)
        # Array inputs come first, and by name, so that equal branches give equal programs.
        inputs = sorted(self.inputs.items(), key=lambda pair: (is_static(pair[1]), pair[1].name))
        arguments = tuple(parameter for _, parameter in inputs)
        program = Program(identifier(name), arguments, tuple(self.statements), (("", result),))
        return Branch(condition, program, tuple(given for given, _ in inputs))

    def is_outside(self, expr: sp.Basic) -> bool:
        """Whether this must be computed before the choice, or already has been."""
        if isinstance(expr, sp.Symbol):
            return expr not in self.private
        if isinstance(expr, sp.Indexed):
            return not is_table(expr.base.label) or not expr.free_symbols & self.private
        if isinstance(expr, Named):
            if expr.free_symbols & self.private:
                return False
            parts = expr.body.find(lambda node: isinstance(node, (*REDUCTIONS, Norm, Entry)))
            return self.outer.has(expr) or any(map(_runs_over_arrays, parts))
        return isinstance(expr, (*REDUCTIONS, Norm, Entry, sp.Trace, sp.Determinant)) and (
            _runs_over_arrays(expr)
        )

    def has(self, quantity: Named) -> bool:
        return super().has(quantity) or self.outer.has(quantity)

    def generalise(self, quantity: Named) -> tuple[Named, Axes, list[sp.Expr]]:
        axes = tuple(axis for axis in free_axes(quantity) if axis in self.private)
        return quantity, axes, list(axes)

    def reduction(self, expr: Any, name: str) -> sp.Expr:
        bound, first, last = expr.limits[-1]
        self.private.add(_axis(bound, first, last, expr.free_symbols))
        return super().reduction(expr, name)

    def piecewise(self, expr: sp.Piecewise, name: str, axes: Axes) -> sp.Expr:
        return super().piecewise(expr, name, tuple(a for a in axes if a in self.private))

    def scalar(self, expr: sp.Basic, name: str = "value") -> sp.Expr:
        if not self.is_outside(expr):
            return super().scalar(expr, name)
        given = self.outer.scalar(expr, name)
        if given not in self.inputs:
            label = given.base.label if isinstance(given, sp.Indexed) else given
            info = given.info if is_size(given) else Info(Domain("static"))
            self.inputs[given] = self.variable(
                getattr(label, "name", "total"), info if is_static(given) else Info(REAL)
            )
        return self.inputs[given]


def _runs_over_arrays(expr: sp.Basic) -> bool:
    if not isinstance(expr, REDUCTIONS):
        return True
    plain = unfold(expr)
    return plain.has(Array) or any(
        not is_table(item.base.label) and not item.free_symbols <= plain.free_symbols
        for item in plain.atoms(sp.Indexed)
    )
