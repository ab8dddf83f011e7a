"""Python names for the symbols of a formula."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Container

from ..named import Application
from ..symbols import Array

#: Names that generated modules use themselves.
RESERVED = frozenset(
    "xp np math abs max min range float int tuple row Array NamedTuple Any SIGNATURES".split()  # noqa: SIM905
)


def identifier(name: str, taken: Container[str] = ()) -> str:
    """A valid name close to `name` that is not among `taken`."""
    name = unicodedata.normalize("NFKC", name).replace("'", "_prime")
    name = "".join(c if f"_{c}".isidentifier() else "_" for c in name)
    name = re.sub("_+", "_", name).strip("_") or "value"
    if not name.isidentifier():
        name = f"value_{name}"
    if keyword.iskeyword(name) or name in RESERVED:
        name += "_"
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name.rstrip('_')}_{number}"
    return candidate


def name_for(quantity: Application) -> str:
    """A quantity's name, with the suffix of its values: at kappa_p, `mode` becomes `mode_p`."""
    suffixes = set()
    for parameter, value in quantity.changed.items():
        given = getattr(value.label if isinstance(value, Array) else value, "name", "")
        if given.startswith(f"{parameter.name}_"):
            suffixes.add(given.removeprefix(parameter.name))
    return quantity.definition.name + (suffixes.pop() if len(suffixes) == 1 else "")
