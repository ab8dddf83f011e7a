"""Symbols, named quantities, functions, operators and matrices."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.printing.latex import translate

from ..named import Application, NamedArray, value_of
from ..nodes import Entry, Partial, Tabulated
from ..rewriting import dummy_index, substitute
from ..symbols import Array, Declared, declaration_order, is_index, is_size
from .arithmetic import Arithmetic
from .order import split_number
from .tex import (
    WIDE,
    Rank,
    Tex,
    at_least,
    bracket,
    is_tall,
    lines,
    raised,
    ranked,
    subscripted,
    width,
    with_arguments,
)

_OPERATORS = {"Sum": r"\sum", "Product": r"\prod", "MaxOver": r"\max"}
#: Functions that need no brackets around a simple argument.
_PREFIXES = {
    **{name: rf"\{name}" for name in ("log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "coth")},
    "Determinant": r"\det",
    "Trace": r"\operatorname{tr}",
}
_FUNCTIONS = {
    **{name: rf"\operatorname{{{name}}}" for name in ("hypot", "erf", "erfc", "sign")},
    **{"a" + name: rf"\arc{name}" for name in ("sin", "cos", "tan")},
    "log1p": r"\mathrm{log1p}",
    "beta": r"\mathrm{B}",
    "expm1": r"\mathrm{expm1}",
    "Cholesky": r"\operatorname{chol}",
    "gamma": r"\Gamma",
    "Max": r"\max",
    "Min": r"\min",
}
_FENCES = {"Abs": (r"\lvert", r"\rvert"), "Norm": (r"\lVert", r"\rVert")}
_BESSEL = {"besseli": "I", "besselj": "J", "besselk": "K", "bessely": "Y"}


def _word(word: str) -> str:
    letter = translate(word) if word.isalpha() else word
    if letter != word or len(word) <= 1 or word.isdigit():
        return letter if word.isalnum() else ""
    return rf"\mathrm{{{word}}}"


def _spelled(name: str) -> str:
    """A symbol that was given no LaTeX: sigma_p is σ with a subscript, and a word is upright."""
    bare = name.rstrip("'")
    if not re.fullmatch(r"\w+", bare):
        is_latex = re.fullmatch(r"[\w\\{}^ +-]+", bare) and bare.count("{") == bare.count("}")
        return name if is_latex else r"\text{" + re.sub(r"[\\{}$]", " ", name) + "}"
    head, *below = [part for part in re.split(r"_|(?<=[^\W\d_])(?=\d+$)", bare) if part] or ["?"]
    return (
        subscripted(Tex(_word(head)), [",".join(map(_word, below))] * bool(below))
        + name[len(bare) :]
    )


class Printer(Arithmetic):
    def _print(self, expr: Any, **options: Any) -> str:
        name = type(expr).__name__
        if isinstance(expr, Application):
            return self._named(expr)
        if name in _OPERATORS:
            return self._operator(_OPERATORS[name], expr)
        if name in _PREFIXES and len(expr.args) == 1:
            return self.applied(_PREFIXES[name], self.tex(expr.args[0]))
        if name in _FUNCTIONS:
            return self._call(_FUNCTIONS[name], [self._argument(arg) for arg in expr.args])
        if name in _FENCES:
            return bracket(self.tex(expr.args[0]), *_FENCES[name])
        if name in _BESSEL:
            order, argument = expr.args
            return self._call(f"{_BESSEL[name]}_{{{self.script(order)}}}", [self.tex(argument)])
        return super()._print(expr, **options)

    def _argument(self, expr: sp.Basic) -> Tex:
        """A function's argument, with a slash for a simple half or third, as in Γ(d/2)."""
        simple = not any(power.exp.is_negative for power in expr.atoms(sp.Pow))
        short = self.script(expr)
        return short if simple and width(short) <= WIDE / 3 and "(" not in short else self.tex(expr)

    def _call(self, name: str, arguments: Sequence[str]) -> Tex:
        return Tex(name + bracket(", ".join(arguments)))

    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> Tex:
        given = expr.info.latex if isinstance(expr, Declared) else None
        return ranked(given or _spelled(expr.name))

    _print_Dummy = _print_MatrixSymbol = _print_Symbol

    def _print_Array(self, expr: Array) -> Tex:
        return subscripted(self.tex(expr.label), [self.script(i) for i in expr.prefix])

    def _print_Indexed(self, expr: sp.Indexed) -> Tex:
        return subscripted(self.tex(expr.base.label), [self.script(i) for i in expr.indices])

    def _named(self, expr: Application, entry: Sequence[Any] = (), whole: bool = False) -> Tex:
        """A name with its indices below it and its changed arguments after it."""
        definition, values = expr.definition, expr.values
        if not isinstance(definition.face, str):
            return self._entry(self.tex(expr.face), entry)
        own = {p: self.tex(value_of(p)) for p in values}
        new = {
            p: (self.script if is_index(p) or is_size(p) else self.tex)(v)
            for p, v in values.items()
        }
        changed = [p for p in expr.changed if new[p] != own[p]]
        face, found = with_arguments(definition.face, {own[p]: new[p] for p in values})
        face = face if any(own[p] in found for p in changed) else definition.face
        below = [] if whole else [new[p] for p in definition.over if own[p] not in found]
        name = subscripted(ranked(face), [*below, *map(self.script, entry)])
        others = [
            p for p in changed if own[p] not in found and p not in definition.over + definition.of
        ]
        extra = [
            # μ_k plainly stands for μ, but 3 does not say that it stands for d.
            new[p] if _initial(new[p]) == _initial(own[p]) else f"{own[p]} = {new[p]}"
            for p in sorted(others, key=declaration_order)
        ]
        lists: list[Sequence[str]] = [[new[p] for p in definition.of if own[p] not in found], extra]
        arguments = "; ".join(", ".join(items) for items in lists if items)
        if not arguments:
            return name
        if re.search(r"(?<!\\right)(?<!r)\)$", name) and name.rank > Rank.SUM:
            return Tex(f"{name[:-1]}; {arguments})", name.rank)
        rank = Rank.ATOM if name.rank in (Rank.POWER, Rank.SUM) else name.rank
        return Tex(at_least(Rank.OPEN, name) + bracket(arguments), rank)

    def _entry(self, matrix: Tex, indices: Sequence[Any]) -> Tex:
        if indices and (matrix.rank < Rank.ATOM or matrix.endswith((")", "{}"))):
            matrix = bracket(matrix, "[", "]")
        return subscripted(matrix, [self.script(i) for i in indices])

    def _print_Entry(self, expr: Entry) -> Tex:
        matrix, *position = expr.args
        kept = [i for i, extent in zip(position, matrix.shape, strict=True) if extent != 1]
        if isinstance(matrix, NamedArray):
            return self._named(matrix, kept)
        return self._entry(self.tex(matrix), kept)

    def _print_Tabulated(self, expr: Tabulated) -> Tex:
        body, *ranges = expr.args
        indices = tuple(bounds[0] for bounds in ranges)
        named = isinstance(body, Application) and isinstance(body.definition.face, str)
        if named and tuple(body.values[p] for p in body.definition.over) == indices:
            return self._named(body, whole=True)
        if listed := self._listed(expr):
            return raised(bracket(listed), r"\top")
        return subscripted(bracket(self.tex(body), "[", "]"), [self.tex(i) for i in indices])

    def _listed(self, vector: Any) -> str:
        """A short vector by its first and last entries."""
        if not isinstance(vector, Tabulated) or len(vector.args) != 2:
            return ""
        body, (index, first, last) = vector.args
        if (
            isinstance(body, Application)
            or index not in body.free_symbols
            or width(self.tex(body)) > 6
        ):
            return ""
        return r", \dots, ".join(self.tex(substitute(body, {index: end})) for end in (first, last))

    def _print_Diag(self, expr: sp.Basic) -> Tex:
        vector = expr.args[0]
        return self._call(r"\operatorname{diag}", [self._listed(vector) or self.tex(vector)])

    def _print_Identity(self, expr: sp.Basic) -> Tex:
        return Tex("I")

    def _print_Transpose(self, expr: sp.Transpose) -> Tex:
        if isinstance(expr.arg, sp.Inverse):
            return raised(self.tex(expr.arg.arg), r"-\top")
        return raised(self.tex(expr.arg), r"\top")

    def _print_MatPow(self, expr: sp.MatPow) -> Tex:
        if expr.exp == -1 and isinstance(expr.base, sp.Transpose):
            return raised(self.tex(expr.base.arg), r"-\top")
        return raised(self.tex(expr.base), self.script(expr.exp))

    def _print_MatAdd(self, expr: sp.MatAdd) -> Tex:
        parts = [split_number(term) for term in expr.args]
        if all(isinstance(rest, sp.Transpose) for _, rest in parts):
            return raised(self._sum(tuple(number * rest.arg for number, rest in parts)), r"\top")
        return self._sum(expr.args)

    def _print_HadamardProduct(self, expr: sp.Basic) -> Tex:
        factors = (at_least(Rank.FRACTION, self.tex(factor)) for factor in expr.args)
        return Tex(r" \odot ".join(factors), Rank.OPEN)

    def _print_MatrixBase(self, expr: sp.MatrixBase) -> Tex:
        rows = [" & ".join(map(self.tex, row)) for row in expr.tolist()]
        between = r" \\[1ex] " if any(map(is_tall, rows)) else r" \\ "
        return Tex(rf"\begin{{bmatrix}} {between.join(rows)} \end{{bmatrix}}")

    def _print_KroneckerDelta(self, expr: sp.KroneckerDelta, exp: Any = None) -> Tex:
        # Iverson's bracket, which cannot be mistaken for an entry of a vector called δ.
        left, right = sorted(expr.args[:2], key=lambda side: side.is_number)
        return Tex(f"[{self.tex(left)} = {self.tex(right)}]")

    def _print_ExpBase(self, expr: sp.exp, exp: Any = None) -> Tex:
        small = self.script(expr.args[0])
        if width(small) <= WIDE / 2.5 and not is_tall(small) and small.count("/") <= 1:
            return raised(Tex("e"), small)
        return Tex(r"\exp" + bracket(self.tex(expr.args[0])), Rank.APPLIED)

    def _print_loggamma(self, expr: sp.Basic) -> Tex:
        return self.applied(r"\log", self._call(r"\Gamma", [self._argument(expr.args[0])]))

    def _print_polygamma(self, expr: sp.Basic) -> Tex:
        order, argument = expr.args
        name = r"\psi" if order == 0 else rf"\psi^{{({self.script(order)})}}"
        return self._call(name, [self._argument(argument)])

    def _print_factorial(self, expr: sp.Basic, exp: Any = None) -> Tex:
        return Tex(at_least(Rank.ATOM, self.tex(expr.args[0])) + "!", Rank.POWER)

    def _print_RisingFactorial(self, expr: sp.Basic, exp: Any = None) -> Tex:
        return raised(self._argument(expr.args[0]), f"({self.script(expr.args[1])})")

    def _print_hyper(self, expr: sp.hyper, exp: Any = None) -> Tex:
        lists = [", ".join(map(self.tex, part)) for part in (expr.ap, expr.bq, [expr.argument])]
        return Tex(f"{{}}_{{{len(expr.ap)}}}F_{{{len(expr.bq)}}}" + bracket("; ".join(lists)))

    def _print_Expectation(self, expr: sp.Basic) -> Tex:
        return Tex(r"\mathbb{E}" + bracket(self.tex(expr.args[0]), "[", "]"))

    def _operator(self, sign: str, expr: Any) -> Tex:
        signs = [
            f"{sign}_{{{self.script(i)}}}"
            if sign == r"\max"
            else f"{sign}_{{{self.script(i)}={self.script(first)}}}^{{{self.script(last)}}}"
            for i, first, last in reversed(expr.args[1:])
        ]
        return Tex(" ".join([*signs, at_least(Rank.OPEN, self.tex(expr.args[0]))]), Rank.OPEN)

    def _print_Series(self, expr: sp.Basic) -> Tex:
        variable, ratio, count = expr.args
        (inner,) = ratio.variables
        outer = dummy_index(count, expr)
        power = raised(self.tex(variable), self.tex(outer))
        product = self.tex(sp.Product(ratio.expr, (inner, 1, outer)))
        sign = rf"\sum_{{{self.tex(outer)}=0}}^{{{self.script(count)}}}"
        return Tex(f"{sign} {power} {product}", Rank.OPEN)

    def _print_Integral(self, expr: sp.Integral) -> Tex:
        signs = [
            r"\int"
            + "".join(f"{at}{{{self.script(end)}}}" for at, end in zip("_^", ends, strict=False))
            for _, *ends in reversed(expr.limits)
        ]
        steps = [rf"\,\mathrm{{d}}{self.tex(bounds[0])}" for bounds in expr.limits]
        body = [] if expr.function == 1 else [at_least(Rank.OPEN, self.tex(expr.function))]
        return Tex(" ".join([*signs, *body, *steps]), Rank.OPEN)

    def _print_Limit(self, expr: sp.Limit) -> Tex:
        body, variable, point, side = expr.args
        one_sided = point.is_finite and str(side) != "+-"
        target = raised(self.script(point), str(side)) if one_sided else self.script(point)
        under = rf"{self.tex(variable)} \to {target}"
        return Tex(rf"\lim_{{{under}}} {at_least(Rank.OPEN, self.tex(body))}", Rank.OPEN)

    def _print_Partial(self, expr: Partial) -> Tex:
        variables = []
        while isinstance(expr, Partial):
            expr, variable = expr.args
            variables.append(variable)
        return self._derivative(expr, variables)

    def _print_Derivative(self, expr: sp.Derivative) -> Tex:
        if all(count.is_Integer for _, count in expr.variable_count):
            return self._derivative(expr.expr, expr.variables)
        return Tex(super()._print_Derivative(expr), Rank.OPEN)

    def _derivative(self, expr: sp.Basic, variables: Sequence[sp.Basic]) -> Tex:
        top = r"\partial" + (f"^{{{len(variables)}}}" if len(variables) > 1 else "")
        bottom = r" \, ".join(
            rf"\partial {self._power(v, sp.S(variables.count(v)))}"
            for v in dict.fromkeys(variables)
        )
        body = self.tex(expr)
        if body.rank >= Rank.APPLIED and width(body) <= WIDE / 2 and not is_tall(body):
            return Tex(rf"\frac{{{top} {body}}}{{{bottom}}}", Rank.FRACTION)
        body = body if body.rank == Rank.OPEN else at_least(Rank.FRACTION, body)
        return Tex(rf"\frac{{{top}}}{{{bottom}}} {body}", Rank.OPEN)

    def _print_Piecewise(self, expr: sp.Piecewise) -> Tex:
        values = [self.tex(value) for value, _ in expr.args]
        conditions = [
            r"\text{otherwise}" if condition is sp.true else rf"\text{{if }} {self.tex(condition)}"
            for _, condition in expr.args
        ]
        fits = max(map(width, values)) + max(map(width, conditions)) <= 2 * WIDE
        rows = []
        for value, condition in zip(values, conditions, strict=True):
            if fits:
                rows.append(rf"\displaystyle {value} & {condition}")
            else:
                parts = [*lines(value, 1.7 * WIDE), condition]
                rows.append(r"\displaystyle " + r" \\ \displaystyle \qquad ".join(parts))
        between = r" \\[1.5ex] " if not fits or any(map(is_tall, rows)) else r" \\ "
        return Tex(rf"\begin{{cases}} {between.join(rows)} \end{{cases}}", Rank.OPEN)

    def _print_And(self, expr: sp.And) -> Tex:
        parts = (bracket(self.tex(a)) if isinstance(a, sp.Or) else self.tex(a) for a in expr.args)
        return Tex(r" \text{ and } ".join(parts), Rank.SUM)

    def _print_Or(self, expr: sp.Or) -> Tex:
        return Tex(r" \text{ or } ".join(map(self.tex, expr.args)), Rank.SUM)


def _initial(text: str) -> str:
    """The letter of a symbol, without accents or scripts. Anything longer is left whole."""
    match = re.fullmatch(r"(?:\\(?:hat|bar|tilde) ?)?\{?(\\?\w+?)\}?(?:[_^'].*)?", text)
    return match[1] if match and ranked(text).rank >= Rank.POWER and " " not in match[1] else text
