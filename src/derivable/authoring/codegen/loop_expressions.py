"""Expressions in index notation, printed as scalar code. A sum adds its loop to the lines above."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import sympy as sp

from ..nodes import MaxOver, Polynomial, Series
from ..symbols import Declared, is_index
from .expressions import ATOM, COMPARE, POWER, SUM, Code, ExpressionPrinter, Frame
from .naming import identifier
from .program import Assignment, CodegenError, extent, is_static, is_table
from .requirements import Holds
from .schedule import Log

#: The functions that have a compiled meaning, under their names in `math`.
FUNCTIONS = {
    name: name
    for name in [
        "exp",
        "expm1",
        "log",
        "log1p",
        "hypot",
        "sin",
        "cos",
        "atan",
        "tanh",
        "erf",
        "erfc",
        "gamma",
    ]
}
FUNCTIONS["loggamma"] = "lgamma"
COUNTERS = frozenset("ijkmp")


class ScalarPrinter(ExpressionPrinter):
    """Holds the lines so far, and what each symbol is called at this point in them."""

    def __init__(self, constants: dict[str, str], taken: set[str]) -> None:
        super().__init__("", constants)
        self.taken = taken
        self.preamble: list[str] = []
        self.lines: list[str] = []
        self.depth = 0
        self.names: dict[sp.Basic, str] = {}
        #: The code for each scalar argument of the function, or of the branch being printed.
        self.given: dict[sp.Basic, Code] = {}
        #: Each bound index as text that counts from 0.
        self.indices: dict[sp.Basic, str] = {}
        self.counters: list[str] = []
        #: Arrays that are worked out where they are used, and their entries that are in scope.
        self.unstored: dict[Declared, Assignment] = {}
        self.entries: dict[tuple[Any, ...], str] = {}
        self.triangular: set[Declared] = set()

    def fresh(self, name: str) -> str:
        name = identifier(name, {*self.taken, *self.counters, *COUNTERS})
        self.taken.add(name)
        return name

    def declare(self, variable: Declared) -> str:
        self.names[variable] = self.fresh(variable.name)
        return self.names[variable]

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(header)
        self.depth, entries = self.depth + 1, dict(self.entries)
        yield
        self.depth, self.entries = self.depth - 1, entries

    @contextmanager
    def counting(self, name: str, span: str) -> Iterator[str]:
        free = (n for n in (name, *"jmp") if n in COUNTERS and n not in self.counters)
        counter = next(free, None) or self.fresh("n")
        self.counters.append(counter)
        with self.block(f"for {counter} in range({span}):"):
            yield counter
        self.counters.pop()

    @contextmanager
    def loops(self, axes: Frame, span: str = "") -> Iterator[None]:
        outer = dict(self.indices)
        with ExitStack() as stack:
            for axis in axes:
                loop = self.counting(axis.name, span or self.text(extent(axis)))
                self.indices[axis] = stack.enter_context(loop)
            yield
        self.indices = outer

    @contextmanager
    def calling(self, inputs: dict[Any, Code]) -> Iterator[None]:
        """Print the body of a branch, whose names are its own."""
        outer = self.given, self.names, self.unstored
        self.given, self.names, self.unstored = inputs, {}, {}
        yield
        self.given, self.names, self.unstored = outer

    def text(self, expr: sp.Basic) -> str:
        return self.print(expr, ()).text

    def for_each_row(self, expr: sp.Basic) -> str:
        """Like `text`, but with the type of a value that differs between rows."""
        return f"filled(rows, {self.text(expr)})" if _is_plain(expr) else self.text(expr)

    def position(self, position: sp.Expr) -> str:
        """A position that counts from 1, as text that counts from 0."""
        found = list(filter(is_index, position.free_symbols))
        shift = position - found[0] if found else position - 1
        if not is_static(shift):
            raise CodegenError(f"cannot index at {position}: use an index ± a constant")
        if not found:
            return self.text(shift)
        return self.indices[found[0]] + (f" + {self.text(shift)}" if shift else "")

    def place(self, label: Declared, positions: Any, indexed: bool = False) -> str:
        inside = ", ".join(map(self.position, positions))
        return f"{self.names[label]}[{inside or ()}]" if inside or indexed else self.names[label]

    def print(self, expr: sp.Basic, frame: Frame) -> Code:
        if expr in self.given:
            return self.given[expr]
        if isinstance(expr, sp.Indexed):
            return self.entry(expr.base.label, expr.indices, ())
        if is_index(expr):
            return Code(f"{self.indices[expr]} + 1", SUM)
        if isinstance(expr, Declared):
            return Code(self.names[expr])
        if isinstance(expr, Series):
            return self.series(expr, ())
        return self.node(expr, ())

    def entry(self, label: Declared, positions: Any, frame: Frame) -> Code:
        if is_table(label) and label not in self.names:
            values = "".join(f"{float(sp.N(value, 30))!r}, " for value in label.info.domain.data)
            constant = self.constant(f"({values})", label.name)
            self.preamble.append(f"{self.declare(label)} = table(rows, {constant})")
        if label not in self.unstored:
            return Code(self.place(label, positions))
        key: tuple[Any, ...] = (label, *map(self.position, positions))
        if key not in self.entries:
            statement, outer = self.unstored[label], (self.indices, self.subject)
            self.indices, self.subject = dict(zip(statement.axes, key[1:], strict=True)), label.name
            value = self.for_each_row(statement.value)
            self.indices, self.subject = outer
            if not value.isidentifier():
                name = self.names.get(label) or self.declare(label)
                name = self.fresh(name) if name in self.entries.values() else name
                self.line(f"{name} = {value}")
                value = name
            self.entries[key] = value
        return Code(self.entries[key])

    def power(self, expr: sp.Pow, frame: Frame) -> Code:
        base = self.print(expr.base, ())
        if expr.exp == sp.S.Half:
            return Code(f"math.sqrt({base.text})")
        if expr.exp.is_Integer:
            return Code(f"{base.at(ATOM)} ** {expr.exp}", POWER)
        return Code(f"math.pow({base.text}, {self.text(expr.exp)})")

    def function(self, expr: Any, frame: Frame) -> Code:
        name = type(expr).__name__
        words = {sp.Abs: "abs", sp.Not: "negated", Log: "math.log"}
        if isinstance(expr, Holds):
            return Code(expr.args[0].name.format(*map(self.text, expr.args[1:])), COMPARE)
        if expr.func in (sp.Max, sp.Min):
            text, *others = map(self.text, sp.ordered(expr.args))
            for other in others:
                text = f"{name.lower()}imum({text}, {other})"
            return Code(text)
        if expr.func is sp.sign:
            x = self.print(expr.args[0], ()).at(SUM)
            return Code(f"where({x} > 0, 1.0, where({x} < 0, -1.0, {x}))")
        if expr.func not in words and name not in FUNCTIONS:
            raise CodegenError(f"no loop is known for {name}")
        word = words.get(expr.func) or f"math.{FUNCTIONS[name]}"
        return Code(f"{word}({', '.join(map(self.text, expr.args))})")

    def where(self, cases: list[Any], frame: Frame) -> Code:
        (value, condition), *rest = cases
        if not rest:
            return self.print(value, ())
        return Code(
            f"where({self.text(condition)}, {self.text(value)}, {self.where(rest, ()).text})"
        )

    def polynomial(self, expr: Polynomial, frame: Frame) -> Code:
        x, *coefficients = expr.args
        inner = {c.args[0] for c in coefficients if isinstance(c, Polynomial)}
        rows = [c.args[1:] if isinstance(c, Polynomial) else (c,) for c in coefficients]
        if len(inner) > 1 or not all(value.is_number for row in rows for value in row):
            listed = "".join(f"{self.text(c)}, " for c in coefficients)
            return Code(f"polynomial({self.text(x)}, ({listed}))")
        texts = ["".join(f"{float(sp.N(value, 30))!r}, " for value in row) for row in rows]
        table = "".join(f"({text}), " if inner else text for text in texts)
        listed = self.constant(f"({table})", f"{self.subject}_coefficients")
        if inner:
            return Code(f"nested_polynomial({self.text(x)}, {self.text(inner.pop())}, {listed})")
        return Code(f"polynomial({self.text(x)}, {listed})")

    def series(self, expr: Series, frame: Frame) -> Code:
        variable, ratio, count = expr.args
        x, running = self.print(variable, ()).at(ATOM), self.fresh(f"{self.subject}_series")
        self.line(f"{running} = {'1.0' if _is_plain(expr) else 'filled(rows, 1.0)'}")
        with self.counting("m", f"{self.text(count)}, 0, -1") as counter:
            self.names[ratio.variables[0]] = counter
            self.line(f"{running} = 1 + {self.print(ratio.expr, ()).at(ATOM)} * {x} * {running}")
        return Code(running)

    def reduce(self, expr: Any, frame: Frame) -> Code:
        *inner, (bound, _, _) = expr.limits
        body = expr.func(expr.function, *inner) if inner else expr.function
        plain, running = _is_plain(expr), self.fresh(f"{self.subject}_so_far")
        first, update = {
            sp.Sum: ("0.0", "{0} += {1}"),
            sp.Product: ("1.0", "{0} *= {1}"),
            MaxOver: ("-math.inf", "{0} = maximum({0}, {1})"),
        }[expr.func]
        is_sum = expr.func is sp.Sum and not plain
        if isinstance(body, Log):
            body, first, update = body.args[0], "empty_log_sum(rows)", "{0} = add_log({0}, {1})"
        elif not plain:
            first = "empty_sum(rows)" if is_sum else f"filled(rows, {first})"
        self.line(f"{running} = {first}")
        with self.loops((bound,), self.nonzero_span(body, bound) if is_sum else ""):
            self.line(update.format(running, self.text(body)))
        return Code(f"total({running})" if is_sum else running)

    def nonzero_span(self, term: sp.Expr, bound: Declared) -> str:
        """The range of a sum that leaves out the zeros of a triangular matrix, if it has one."""
        for factor in sp.ordered(sp.Mul.make_args(term)):
            if isinstance(factor, sp.Indexed) and factor.base.label in self.triangular:
                row, column = factor.indices[-2:]
                if extent(bound) == factor.base.label.info.shape[-1]:
                    if column == bound and not row.has(bound):
                        return f"{self.position(row)} + 1"
                    if row == bound and not column.has(bound):
                        return f"{self.position(column)}, {self.text(extent(bound))}"
        return ""


def _is_plain(expr: sp.Basic) -> bool:
    """Whether it is an ordinary number in compiled code, the same for every row."""
    return all(is_index(symbol) or is_static(symbol) for symbol in expr.free_symbols)
