"""Links from a documented function to the equations that its code was generated from."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from sphinx.application import Sphinx

from .book import current


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _mentioned(item: Any) -> Iterator[Any]:
    """The global objects that a function's code names, and the attributes of named modules."""
    if isinstance(item, dict):
        yield from item.values()
    elif isinstance(item, (tuple, list)):
        yield from item
    elif inspect.isfunction(item):
        names = list(dict.fromkeys(_names(item.__code__)))
        for value in (item.__globals__[name] for name in names if name in item.__globals__):
            if inspect.ismodule(value):
                yield from (vars(value)[name] for name in names if name in vars(value))
            else:
                yield value


def generated_functions(documented: Any) -> list[tuple[str, str]]:
    """The (module, name) of each generated function that an object reaches in its own package."""
    package = getattr(documented, "__module__", "").partition(".")[0]
    generated = current().project.package + "."
    queue, seen, found = [inspect.unwrap(documented)], set(), []
    for item in queue:
        module = getattr(item, "__module__", None) or ""
        if id(item) in seen or inspect.isclass(item):
            continue
        seen.add(id(item))
        if inspect.isfunction(item) and module.startswith(generated):
            found.append((module, item.__name__))
        elif isinstance(item, (dict, tuple, list)) or module.partition(".")[0] == package:
            queue += _mentioned(inspect.unwrap(item))
    return found


def _add_equations(app: Sphinx, what: str, name: str, item: Any, _: Any, lines: list[str]) -> None:
    if what not in ("function", "method"):
        return
    book = current()
    functions = {(page.module, function.name): function for page, function in book.functions}
    reached = [functions[key] for key in generated_functions(item) if key in functions]
    labels = {label for function in reached for label in function.returns}
    cited = [
        f":eq:`{label}`\u00a0{found.equation.name.replace('_', ' ')}"
        for label, found in book.equations.items()
        if label in labels
    ]
    if cited:
        lines += [
            "",
            ".. container:: dv-equations",
            "",
            f"   **Equations:** {', '.join(cited)}",
            "",
        ]


def register(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _add_equations, priority=900)
