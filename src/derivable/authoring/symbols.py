"""Symbols that know their shape and their domain."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp
from sympy.matrices.expressions import MatrixExpr


@dataclass(frozen=True)
class Domain:
    """Where a symbol's values lie: bounds on each entry, and a `kind` for the whole."""

    kind: str = "real"
    lower: sp.Expr = -sp.oo
    upper: sp.Expr = sp.oo
    closed: bool = True
    #: The density of a random symbol as a `Lambda`, or the values of a table as a `Tuple`.
    data: Any = None

    def assumptions(self) -> dict[str, bool]:
        """What SymPy may assume of each entry."""
        facts = {"integer" if self.kind in ("integer", "size", "index") else "real": True}
        if self.lower.is_extended_positive or (self.lower.is_zero and not self.closed):
            facts["positive"] = True
        elif self.lower.is_extended_nonnegative:
            facts["nonnegative"] = True
        return facts


def interval(lower: Any, upper: Any, *, closed: bool = False) -> Domain:
    """The reals between two bounds."""
    return Domain("real", sp.S(lower), sp.S(upper), closed)


REAL = Domain()
POSITIVE = interval(0, sp.oo)
NONNEGATIVE = interval(0, sp.oo, closed=True)
COUNT = Domain("integer", sp.S.Zero)
#: Vectors of length one along the last axis.
UNIT = Domain("unit", -sp.S.One, sp.S.One)
#: Vectors whose length along the last axis is close to one, as rounded directions are.
NEARLY_UNIT = Domain("nearly unit")
NONZERO = Domain("nonzero")
#: Rows of points, each different from the one before.
PATH = Domain("path")
#: Non-negative vectors that sum to one.
SIMPLEX = Domain("simplex", sp.S.Zero, sp.S.One)
#: Real vectors, whose entries in generated code may also be minus infinity.
LOGITS = Domain("logits")
INCREASING = Domain("increasing")
SYMMETRIC = Domain("symmetric")
POSITIVE_DEFINITE = Domain("positive definite")
SEMIDEFINITE = Domain("positive semidefinite")
#: Lower triangular matrices with a positive diagonal.
TRIANGULAR = Domain("triangular")


@dataclass(frozen=True)
class Info:
    """What was declared about a symbol. The description takes no part in equality."""

    domain: Domain
    shape: tuple[sp.Expr, ...] = ()
    latex: str | None = None
    about: str = field(default="", compare=False)

    def key(self) -> str:
        return f"{self.domain} {self.shape} {self.latex}"


_declared: dict[sp.Symbol, int] = {}


class Declared(sp.Symbol):
    """A scalar, a size, an index, or the label of an array."""

    __slots__ = ("_key", "info")
    info: Info
    _key: str

    def __new__(cls, name: str, info: Info) -> Declared:
        self = sp.Symbol.__xnew__(cls, name, **info.domain.assumptions())
        self.info, self._key = info, info.key()
        _declared.setdefault(self, len(_declared))
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[str, Info], dict[str, Any]]:
        return (self.name, self.info), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self._key)

    def but(self, name: str | None = None, **changes: Any) -> Declared:
        """A copy with another name or other `Info` fields."""
        return Declared(name or self.name, replace(self.info, **changes))


def declaration_order(symbol: sp.Symbol) -> tuple[int, str]:
    """A sort key that puts symbols in the order in which they were first declared."""
    return _declared.get(symbol, len(_declared)), symbol.name


def is_index(symbol: sp.Basic) -> bool:
    return isinstance(symbol, Declared) and symbol.info.domain.kind == "index"


def is_size(symbol: sp.Basic) -> bool:
    return isinstance(symbol, Declared) and symbol.info.domain.kind == "size"


def shape_of(symbol: sp.Basic) -> tuple[sp.Expr, ...]:
    """The shape of the array that a symbol labels; () for a scalar."""
    return symbol.info.shape if isinstance(symbol, Declared) else ()


def limits(index: Any) -> sp.Tuple:
    """(index, first, last), from a declared index or from such a triple."""
    if isinstance(index, (tuple, sp.Tuple)):
        return sp.Tuple(*index)
    if not is_index(index):
        raise TypeError(f"{index} is not an index: declare it with index('{index}', size)")
    return sp.Tuple(index, index.info.domain.lower, index.info.domain.upper)


class Array(MatrixExpr):
    """A declared array, or a slice of one along its first axes.

    Entries count from 1, as on the page. A vector is a column in matrix algebra.
    """

    def __new__(cls, label: Declared, *prefix: Any) -> Array:
        return sp.Basic.__new__(cls, label, *map(sp.S, prefix))

    @property
    def label(self) -> Declared:
        return self.args[0]

    @property
    def prefix(self) -> tuple[sp.Expr, ...]:
        return self.args[1:]

    @property
    def extents(self) -> tuple[sp.Expr, ...]:
        return self.label.info.shape[len(self.prefix) :]

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return (*self.extents, sp.S.One)[:2]

    def __getitem__(self, key: Any) -> sp.Expr:
        new = key if isinstance(key, tuple) else (key,)
        if len(new) > len(self.extents):
            raise IndexError(f"{self} has shape {self.extents}, but got {len(new)} indices")
        for position, extent in zip(map(sp.S, new), self.extents, strict=False):
            if position.is_nonpositive or (position - extent).is_positive:
                raise IndexError(f"{self} has no entry {position}: entries run from 1 to {extent}")
        if len(new) < len(self.extents):
            return Array(self.label, *self.prefix, *new)
        return sp.IndexedBase(self.label)[(*self.prefix, *new)]

    def __iter__(self) -> Any:
        raise TypeError(f"cannot loop over {self}: use sum_over with an index")

    def _entry(self, i: Any, j: Any, **_: Any) -> sp.Expr:
        return self[(i + 1, j + 1)[: len(self.extents)]]

    def _sympystr(self, printer: Any) -> str:
        return self.label.name + (str(list(self.prefix)) if self.prefix else "")


def size(name: str, *, at_least: int = 1, latex: str | None = None, about: str = "") -> Declared:
    """The length of an axis. Generated code reads it from its arguments' shapes."""
    return Declared(name, Info(Domain("size", sp.S(at_least)), (), latex, about))


def index(name: str, last: Any, *, first: Any = 1, latex: str | None = None) -> Declared:
    """An index that runs from `first` to `last`, both included."""
    return Declared(name, Info(Domain("index", sp.S(first), sp.S(last)), (), latex))


def scalar(
    name: str, domain: Domain = REAL, *, latex: str | None = None, about: str = ""
) -> Declared:
    """A number."""
    return Declared(name, Info(domain, (), latex, about))


def array(
    name: str, shape: Any, domain: Domain = REAL, *, latex: str | None = None, about: str = ""
) -> Array:
    """A vector, as in `array("x", d)`, or a matrix or stack, as in `array("C", (d, d))`."""
    extents = tuple(map(sp.S, shape if isinstance(shape, tuple) else (shape,)))
    return Array(Declared(name, Info(domain, extents, latex, about)))


def table(name: str, values: Any, *, latex: str | None = None, about: str = "") -> Array:
    """A vector of constants that the notebook has computed, such as quadrature nodes."""
    data = sp.Tuple(*values)
    return array(name, len(data), Domain("table", data=data), latex=latex, about=about)


def distributed_as(density: sp.Expr, variable: sp.Symbol) -> Domain:
    """The domain of a random symbol whose entries are independent draws from `density`."""
    support = variable.info.domain if isinstance(variable, Declared) else REAL
    return replace(support, kind="random", data=sp.Lambda(variable, density))
