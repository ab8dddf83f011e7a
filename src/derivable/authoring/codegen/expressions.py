"""Scalar expressions in index notation, printed as array code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, hypot, log1p

from ..nodes import Group, MaxOver, Polynomial, Series, Terms
from ..symbols import Declared, is_index
from .naming import identifier
from .program import CodegenError, extent, is_static, is_table

COMPARE, SUM, PRODUCT, UNARY, POWER, ATOM = range(6)
Frame = tuple[Declared, ...]

#: Functions with the same name in `math` and in the array API.
ELEMENTARY = {
    function: function.__name__
    for function in (
        *(sp.exp, sp.log, expm1, log1p, hypot, sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan),
        *(sp.atan2, sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.acosh, sp.atanh, sp.floor),
    )
}
#: Their names in `math`, and in the special-function modules.
SPECIAL = {
    sp.erf: ("erf", "erf"),
    sp.erfc: ("erfc", "erfc"),
    sp.loggamma: ("lgamma", "gammaln"),
    sp.gamma: ("gamma", "gamma"),
}
CONSTANTS = {
    sp.pi: "math.pi",
    sp.E: "math.e",
    sp.oo: "math.inf",
    sp.nan: "math.nan",
    sp.true: "True",
    sp.false: "False",
}


@dataclass(frozen=True)
class Code:
    text: str
    binding: int = ATOM

    def at(self, binding: int) -> str:
        """The text, bracketed unless it binds at least this tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def number(value: sp.Expr) -> str:
    exact = value.is_Integer and abs(value) < 2**31
    return str(value) if exact else repr(float(value))


class ExpressionPrinter:
    """Prints for a frame: the axes that follow the batch axes in the result."""

    def __init__(self, model: str, constants: dict[str, str]) -> None:
        #: An array in scope, which lends its type and device to constants.
        self.model = model
        #: The module's constant tuples, from their text to their name.
        self.constants = constants
        self.subject = "values"

    def print(self, expr: sp.Basic, frame: Frame) -> Code:
        if is_static(expr):
            return self.node(expr, ())
        if isinstance(expr, sp.Indexed):
            return self.entry(expr.base.label, expr.indices, frame)
        used = tuple(axis for axis in frame if axis in expr.free_symbols)
        return self.arrange(self.node(expr, used), used, frame)

    def array(self, expr: sp.Basic, frame: Frame) -> Code:
        """Like `print`, but never a Python number."""
        code = self.print(expr, frame)
        return self.like(code.text) if is_static(expr) else code

    def like(self, text: str) -> Code:
        return Code(f"_like(xp, {text}, {self.model})")

    def constant(self, text: str, name: str) -> str:
        if text not in self.constants:
            self.constants[text] = identifier(name.upper(), self.constants.values())
        return self.constants[text]

    def arrange(self, code: Code, axes: Frame, frame: Frame, tail: int = 0) -> Code:
        """Reorder `axes` and add the missing ones, to match the frame. `tail` axes follow them."""
        order = [axis for axis in frame if axis in axes]
        if order != list(axes):
            if not tail and order == [*axes[:-2], axes[-1], axes[-2]]:
                code = Code(f"{code.at(ATOM)}.mT")
            else:
                source = tuple(axes.index(axis) - len(axes) - tail for axis in order)
                code = Code(f"xp.moveaxis({code.text}, {source}, {tuple(sorted(source))})")
        return _subscript(code, [":" if axis in axes else "None" for axis in frame] + [":"] * tail)

    def entry(self, label: Declared, positions: Any, frame: Frame) -> Code:
        """An array, sliced to the given leading positions and arranged for the frame."""
        code = Code(label.name)
        if is_table(label):
            values = ", ".join(number(sp.N(value, 30)) for value in label.info.domain.data or ())
            code = self.like(self.constant(f"({values},)", label.name))
        slices, axes = [], []
        for position, length in zip(positions, label.info.shape, strict=False):
            found = list(filter(is_index, position.free_symbols))
            if not found:
                slices.append(self.offset(position - 1, length))
                continue
            shift = position - found[0]
            if not is_static(shift):
                raise CodegenError(f"cannot slice {label} at {position}: use an index ± a constant")
            end = shift + extent(found[0])
            if shift.is_negative or (end - length).is_positive:
                raise CodegenError(f"{label}[{position}] runs outside 1 to {length}")
            start = "" if shift == 0 else self.offset(shift, length)
            slices.append(f"{start}:{'' if end == length else self.offset(end, length)}")
            axes.append(found[0])
        tail = len(label.info.shape) - len(slices)
        code = _subscript(code, slices + [":"] * tail)
        if len(set(axes)) < len(axes):
            if tail or len(set(axes[:-1])) < len(axes) - 1 or axes[-1] != axes[-2]:
                raise CodegenError(f"only the last two indices of {label} may repeat")
            code = Code(f"xp.linalg.diagonal({code.text})")
            axes.pop()
        return self.arrange(code, tuple(axes), frame, tail)

    def offset(self, position: sp.Expr, length: sp.Expr) -> str:
        from_end = (position - length).is_Integer and not position.is_Integer
        return self.print(position - length if from_end else position, ()).text

    def node(self, expr: Any, frame: Frame) -> Code:
        if expr in CONSTANTS:
            return Code(CONSTANTS[expr])
        if is_index(expr):
            return self.like(f"list(range(1, {self.print(extent(expr) + 1, ()).text}))")
        if expr.is_Symbol:
            return Code(expr.name)
        if expr.is_Number and expr < 0:
            return Code(f"-{self.node(-expr, ()).at(PRODUCT)}", PRODUCT)
        if expr.is_Rational and expr.q < 1000 and expr.p < 1000 and 1000 % expr.q:
            return Code(f"{expr.p} / {expr.q}", PRODUCT)
        if expr.is_Number or expr.is_NumberSymbol:
            return Code(number(expr))
        if isinstance(expr, Group):
            inner = self.print(expr.args[0], frame)
            return inner if inner.binding >= POWER else Code(f"({inner.text})")
        if isinstance(expr, Terms):
            return self.add(list(expr.args), frame)
        if expr.is_Add:
            return self.add(_ordered_terms(expr), frame)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Number and expr.exp < 0):
            return self.multiply(expr, frame)
        if expr.is_Pow:
            return self.power(expr, frame)
        if isinstance(expr, (sp.Sum, sp.Product, MaxOver)):
            return self.reduce(expr, frame)
        if isinstance(expr, Polynomial):
            return self.polynomial(expr, frame)
        if isinstance(expr, Series):
            pieces = (expr.args[0], expr.args[1].expr, expr.args[2] + 1)
            x, ratio, count = (self.print(part, frame).text for part in pieces)
            counter = expr.args[1].variables[0].name
            return Code(f"_series({x}, [{ratio} for {counter} in range(1, {count})])")
        if isinstance(expr, sp.KroneckerDelta):
            return self.where([(sp.S.One, sp.Eq(*expr.args)), (sp.S.Zero, sp.true)], frame)
        if isinstance(expr, sp.Piecewise):
            return self.where([tuple(case) for case in expr.args], frame)
        if expr.is_Relational:
            expr = expr.reversed if expr.lhs.is_number else expr
            lhs, rhs = (self.print(side, frame).at(SUM) for side in expr.args)
            return Code(f"{lhs} {expr.rel_op} {rhs}", COMPARE)
        if isinstance(expr, (sp.And, sp.Or)):
            parts = [self.print(part, frame).at(ATOM) for part in sp.ordered(expr.args)]
            return Code((" & " if isinstance(expr, sp.And) else " | ").join(parts), COMPARE)
        return self.function(expr, frame)

    def add(self, terms: list[sp.Expr], frame: Frame) -> Code:
        text = self.print(terms[0], frame).at(SUM)
        for term in terms[1:]:
            sign, term = ("-", -term) if _is_negated(term) else ("+", term)
            text += f" {sign} {self.print(term, frame).at(PRODUCT)}"
        return Code(text, SUM)

    def multiply(self, expr: sp.Expr, frame: Frame) -> Code:
        coefficient, rest = expr.as_coeff_Mul()
        above, below = [], []
        # Plain numbers go first, so that they are combined before any array is touched.
        factors = sp.ordered(sp.Mul.make_args(rest))
        for factor in sorted(factors, key=lambda f: (not is_static(f), len(f.free_symbols))):
            if factor.is_Pow and factor.exp.is_Number and factor.exp < 0:
                below.append(self.print(factor.base**-factor.exp, frame).at(UNARY))
            else:
                above.append(self.print(factor, frame).at(UNARY))
        if abs(coefficient) != 1 or not above:
            above.insert(0, self.node(abs(coefficient), ()).text)
        text = " / ".join([" * ".join(above), *below])
        return Code(f"-{text}" if coefficient < 0 else text, PRODUCT)

    def power(self, expr: sp.Pow, frame: Frame) -> Code:
        base = self.print(expr.base, frame)
        if expr.exp == sp.S.Half:
            return Code(f"{'math' if is_static(expr) else 'xp'}.sqrt({base.text})")
        return Code(f"{base.at(ATOM)} ** {self.print(expr.exp, frame).at(ATOM)}", POWER)

    def function(self, expr: Any, frame: Frame) -> Code:
        static = is_static(expr)
        printed = self.print if static else self.array
        if isinstance(expr, sp.polygamma) and expr.args[0].is_Integer:
            name = f'"polygamma", {expr.args[0]}' if expr.args[0] else '"digamma"'
            text = f"_special(xp, {name}, {self.array(expr.args[1], frame).text})"
            return Code(f"float({text})" if static else text)
        if expr.func in (sp.Max, sp.Min):
            name = expr.func.__name__.lower()
            name = name if static else f"xp.{name}imum"
            text, *others = (printed(arg, frame).text for arg in sp.ordered(expr.args))
            for other in others:
                text = f"{name}({text}, {other})"
            return Code(text)
        known = expr.func in ELEMENTARY or expr.func in SPECIAL or expr.func in (sp.Abs, sp.sign)
        if not known:
            raise CodegenError(f"no code is known for {type(expr).__name__}, in {expr}")
        arguments = ", ".join(printed(arg, frame).text for arg in expr.args)
        if expr.func in SPECIAL:
            in_math, name = SPECIAL[expr.func]
            call = f"math.{in_math}(" if static else f'_special(xp, "{name}", '
            return Code(f"{call}{arguments})")
        if expr.func in ELEMENTARY:
            return Code(f"{'math' if static else 'xp'}.{ELEMENTARY[expr.func]}({arguments})")
        if static and expr.func is sp.sign:
            return Code(f"float(np.sign({arguments}))")
        return Code(f"{'' if static else 'xp.'}{expr.func.__name__.lower()}({arguments})")

    def where(self, cases: list[Any], frame: Frame) -> Code:
        (value, condition), *rest = cases
        if not rest:
            return self.print(value, frame)
        otherwise = self.where(rest, frame).text
        if is_static(condition):
            chosen, test = self.print(value, frame).text, self.print(condition, frame).text
            return Code(f"({chosen} if {test} else {otherwise})")
        plain = len(rest) == 1 and is_static(rest[0][0])
        chosen = (self.array if plain else self.print)(value, frame).text
        return Code(f"xp.where({self.print(condition, frame).text}, {chosen}, {otherwise})")

    def polynomial(self, expr: Polynomial, frame: Frame) -> Code:
        x, *coefficients = expr.args
        inner = {c.args[0] for c in coefficients if isinstance(c, Polynomial)}
        rows = [c.args[1:] if isinstance(c, Polynomial) else (c,) for c in coefficients]
        if len(inner) <= 1 and all(value.is_number for row in rows for value in row):
            texts = [", ".join(number(sp.N(value, 30)) for value in row) for row in rows]
            table = "".join(f"({text},), " if inner else f"{text}, " for text in texts)
            listed = self.constant(f"({table.rstrip()})", f"{self.subject}_coefficients")
            if inner:
                listed = f"_horner_rows({self.print(inner.pop(), frame).text}, {listed})"
        else:
            listed = f"[{', '.join(self.print(c, frame).text for c in coefficients)}]"
        return Code(f"_horner({self.print(x, frame).text}, {listed})")

    def reduce(self, expr: Any, frame: Frame) -> Code:
        *inner, (bound, _, count) = expr.limits
        body = expr.func(expr.function, *inner) if inner else expr.function
        if bound not in body.free_symbols:
            repeated = {sp.Sum: count * body, sp.Product: body**count, MaxOver: body}
            return self.print(repeated[expr.func], frame)
        if isinstance(expr, sp.Sum) and (product := self.contraction(body, bound, frame)):
            return product
        # Keep the axes in the order in which the largest array holds them.
        entries = [e for e in sp.ordered(body.atoms(sp.Indexed)) if bound in e.free_symbols]
        held = max((e.indices for e in entries), key=len, default=(bound,))
        later = held[next(n for n, at in enumerate(held) if bound in at.free_symbols) + 1 :]
        at = min((frame.index(axis) for axis in later if axis in frame), default=len(frame))
        is_square = isinstance(expr, sp.Sum) and body.is_Pow and body.exp == 2
        if is_square and at == len(frame) and not is_static(expr):
            return Code(f"_sum_of_squares(xp, {self.print(body.base, (*frame, bound)).text})")
        name = {sp.Sum: "sum", sp.Product: "prod", MaxOver: "max"}[expr.func]
        terms = self.print(body, (*frame[:at], bound, *frame[at:])).text
        text = f"xp.{name}({terms}, axis={at - len(frame) - 1})"
        return Code(f"float({text})" if is_static(expr) else text)

    def contraction(self, body: sp.Expr, bound: Declared, frame: Frame) -> Code | None:
        """A sum that is a matrix product, printed as one."""
        factors = list(sp.ordered(sp.Mul.make_args(body)))
        if not frame or not body.is_Mul:
            return None
        for column in (frame[-1:], ()):
            shared = frame[: len(frame) - len(column) - 1]
            row = frame[len(shared) : len(shared) + 1] if len(frame) > len(column) else ()
            if not row:
                continue
            left = sp.Mul(*(f for f in factors if row[0] in f.free_symbols))
            right = sp.Mul(*(f for f in factors if row[0] not in f.free_symbols))
            if not all(bound in side.free_symbols for side in (left, right)):
                continue
            if column and column[0] in left.free_symbols:
                continue
            first = self.print(left, (*shared, *row, bound))
            second = self.print(right, (*shared, bound, *column))
            if column:
                return Code(f"{first.at(PRODUCT)} @ {second.at(UNARY)}", PRODUCT)
            return Code(f"_matvec({first.text}, {second.text})")
        return None


def _subscript(code: Code, parts: list[str]) -> Code:
    while parts and parts[0] == ":":
        parts = parts[1:]
    return Code(f"{code.at(ATOM)}[..., {', '.join(parts)}]") if parts else code


def _is_negated(term: sp.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_negative)


def _ordered_terms(expr: sp.Add) -> list[sp.Expr]:
    """Terms with a plus sign first. Plain numbers are gathered, to be added to the array once."""
    terms = list(sp.ordered(expr.args))
    constants = [term for term in terms if is_static(term)]
    if 1 < len(constants) < len(terms):
        terms = [term for term in terms if term not in constants] + [Group(sp.Add(*constants))]
    return sorted(terms, key=lambda term: (_is_negated(term), term.is_Number))
