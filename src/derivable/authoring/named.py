"""Named quantities, which stay folded on the page and become variables in the code.

A named quantity is a `Definition` applied to values for its parameters, as a function is. SymPy
sees only those values, so expanding or simplifying a formula never alters what a name stands for.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy as sp

from .nodes import Entry, MatrixNode, Node, Tabulated
from .symbols import Array, limits, shape_of


class Definition(sp.Atom):
    """A formula with a name.

    `face` is how it is shown: LaTeX, or the left side of the derivation that reached it.
    `parameters` are its free symbols, `over` the indices among them in the order of its axes, and
    `of` those that are always shown in brackets after it.
    """

    name: str
    face: str | sp.Basic
    template: sp.Basic
    parameters: tuple[sp.Symbol, ...]
    over: tuple[sp.Symbol, ...]
    of: tuple[sp.Symbol, ...]
    chapter: str

    def __new__(
        cls,
        name: str,
        face: str | sp.Basic,
        template: sp.Basic,
        over: tuple[sp.Symbol, ...] = (),
        of: tuple[sp.Symbol, ...] = (),
        chapter: str = "",
    ) -> Definition:
        from .rewriting import symbols_in

        self = sp.Basic.__new__(cls)
        self.name, self.face, self.template, self.chapter = name, face, template, chapter
        self.over, self.of = over, of
        shown = symbols_in(face) if isinstance(face, sp.Basic) else []
        found = {*symbols_in(template), *over, *of, *shown}
        self.parameters = tuple(sorted(found, key=lambda symbol: symbol.name))
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.name, self.face, self.template, self.over, self.of, self.chapter

    def _hashable_content(self) -> tuple[Any, ...]:
        face = sp.Symbol(self.face) if isinstance(self.face, str) else self.face
        return self.name, self.template, face, sp.Tuple(*self.over), sp.Tuple(*self.of)

    def _sympystr(self, printer: Any) -> str:
        return self.name

    def applied(self) -> Named | NamedArray:
        """The quantity at its own parameters."""
        kind = NamedArray if getattr(self.template, "is_Matrix", False) else Named
        return kind(self, *map(value_of, self.parameters))


def value_of(symbol: sp.Symbol) -> sp.Basic:
    """What stands for a symbol in formulas: its `Array` if it labels one, else itself."""
    return Array(symbol) if shape_of(symbol) else symbol


class Application:
    """What scalar and array quantities share."""

    args: tuple[Any, ...]

    @property
    def definition(self) -> Definition:
        return self.args[0]

    @property
    def values(self) -> dict[sp.Symbol, sp.Basic]:
        """The value given to each parameter."""
        return dict(zip(self.definition.parameters, self.args[1:], strict=True))

    @property
    def changed(self) -> dict[sp.Symbol, sp.Basic]:
        """The parameters that were given something other than themselves."""
        return {p: value for p, value in self.values.items() if value != value_of(p)}

    @property
    def body(self) -> Any:
        """What the name stands for, with the names inside it still folded."""
        return _instantiate(self, self.definition.template)

    @property
    def face(self) -> Any:
        """LaTeX, or the expression that is shown for this quantity."""
        face = self.definition.face
        return face if isinstance(face, str) else _instantiate(self, face)

    def at(self, values: dict[Any, Any]) -> Any:
        """The same quantity with other values, as in `logpdf.at({mean: means[k]})`."""
        from .rewriting import substitute

        return substitute(self, values)

    def _given(self, parameters: tuple[sp.Symbol, ...], given: tuple[Any, ...], word: str) -> Any:
        if len(given) != len(parameters):
            raise TypeError(
                f"{self.definition.name} takes the {word} {parameters}, but got {len(given)}"
            )
        values = self.values | dict(zip(parameters, given, strict=True))
        return type(self)(self.definition, *values.values())  # type: ignore[call-arg]

    def __call__(self, *arguments: Any) -> Any:
        return self._given(self.definition.of, arguments, "arguments")

    def _sympystr(self, printer: Any) -> str:
        shown = {p: self.values[p] for p in self.definition.over} | self.changed
        inside = ", ".join(printer._print(value) for value in shown.values())
        return self.definition.name + (f"({inside})" if inside else "")


@lru_cache(maxsize=4096)
def _instantiate(quantity: Application, template: sp.Basic) -> sp.Basic:
    from .rewriting import substitute

    return substitute(template, quantity.changed) if quantity.changed else template


class Named(Application, Node):
    """A named scalar. With free indices it is an array's entry, and `z[j]` picks another."""

    _iterable = False

    def __getitem__(self, key: Any) -> Named:
        return self._given(
            self.definition.over, key if isinstance(key, tuple) else (key,), "indices"
        )

    def __iter__(self) -> Any:
        raise TypeError(f"cannot loop over {self}: use sum_over with an index")

    @property
    def indices(self) -> tuple[sp.Symbol, ...]:
        """Its free indices: those that came with its values, and then its own."""
        from .rewriting import free_axes

        values, over = self.values, self.definition.over
        return free_axes(*(v for p, v in values.items() if p not in over), *map(values.get, over))

    @property
    def array(self) -> Tabulated:
        """The vector or matrix of all its entries."""
        return Tabulated(self, *(limits(self.values[p]) for p in self.definition.over))

    def _eval_is_real(self) -> bool | None:
        return self.body.is_real

    def _eval_is_positive(self) -> bool | None:
        return self.body.is_positive or None

    def _eval_is_nonnegative(self) -> bool | None:
        return self.body.is_nonnegative or None


class NamedArray(Application, MatrixNode):
    """A named vector or matrix."""

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return self.body.shape

    def __getitem__(self, key: Any) -> Entry:
        return Entry(self, *(key if isinstance(key, tuple) else (key, 1)))
