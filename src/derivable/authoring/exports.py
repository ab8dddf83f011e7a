"""Formulas that become functions."""

from __future__ import annotations

import linecache
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from .codegen import CodegenError
from .codegen.lowering import lower
from .codegen.module import print_functions, standalone, tidy
from .codegen.program import Program
from .ledger import CheckFailed, Place, current
from .named import Application
from .symbols import Array

if TYPE_CHECKING:
    from .checks import Verdict


@dataclass(eq=False)
class Export:
    """A function generated from named quantities. Calling it runs that code."""

    name: str
    #: By field name. A lone output has the field "".
    outputs: dict[str, Any]
    arguments: tuple[sp.Symbol, ...]
    about: str
    given: tuple[sp.Basic, ...]
    place: Place
    verdict: Verdict | None = None

    @cached_property
    def program(self) -> Program:
        return lower(self.name, self.outputs, self.arguments)

    @cached_property
    def source(self) -> str:
        """The code as a reader sees it, without the helpers that every module carries."""
        return tidy(print_functions([self]))

    @cached_property
    def function(self) -> Callable[..., Any]:
        """The code, compiled in memory."""
        text, file = standalone(print_functions([self])), f"<generated {self.name}>"
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        namespace: dict[str, Any] = {"__name__": __name__}
        exec(compile(text, file, "exec"), namespace)
        return namespace[self.program.name]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def _ipython_display_(self) -> None:
        """Nothing: `export` has already shown it."""


def export(name: str, result: Any, *arguments: Any, about: str = "", given: Any = ()) -> Export:
    """Make a function from a named quantity, or from a dict of them, and test it against mpmath.

    `given` lists conditions on the arguments, beyond their domains, under which it is tested.
    """
    place = Place.of_caller()
    outputs = result if isinstance(result, dict) else {"": result}
    if not outputs or not all(isinstance(output, Application) for output in outputs.values()):
        raise TypeError(
            f"{place}: export({name!r}) takes the results of define or derive, "
            "so that its code comes from an equation on the page"
        )
    symbols = tuple(a.label if isinstance(a, Array) and not a.prefix else a for a in arguments)
    if not all(isinstance(s, sp.Symbol) for s in symbols) or len(set(symbols)) < len(symbols):
        raise TypeError(f"{place}: the arguments of export({name!r}) must be distinct symbols")
    conditions = tuple(given) if isinstance(given, (list, tuple)) else (given,)
    item = Export(name, outputs, symbols, about, conditions, place)
    ledger = current()
    ledger.add(ledger.exports, item)
    if ledger.checking:
        _check(item)
        if ledger.interactive:
            from .display import show_export

            show_export(item)
    return item


def _check(item: Export) -> None:
    from .checks import check_export

    try:
        _ = item.function
    except CodegenError as error:
        raise CheckFailed(item.place, f"export {item.name!r}: {error}") from None
    item.verdict = check_export(item)
    if item.verdict.status not in ("proved", "checked"):
        raise CheckFailed(
            item.place,
            f"the code of {item.name!r} does not match its equation "
            f"({item.verdict.status})\n  {item.verdict.detail}",
        )
