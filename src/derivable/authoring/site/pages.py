"""What Sphinx reads in place of a page's source: the notebook that was run."""

from __future__ import annotations

import json
import sys
from typing import Any

from sphinx.application import Sphinx

from ..project.capture import Output
from ..project.notebook import Cell
from ..records import escaped
from .book import Page, current

PYTHON = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_SET_BY_AUTHOR = {"show-input", "hide-cell", "hide-input", "remove-input", "remove-cell"}


def text_cell(source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "source": source, "metadata": {}}


def code_cell(source: str, metadata: dict[str, Any], outputs: list[Output]) -> dict[str, Any]:
    cell = {"source": source, "metadata": metadata, "outputs": outputs}
    return {"cell_type": "code", "execution_count": None, **cell}


def notebook_json(cells: list[dict[str, Any]], metadata: dict[str, Any]) -> str:
    cells = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells, start=1)]
    notebook = {"cells": cells, "metadata": metadata | PYTHON, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False, default=str)


def figures(outputs: list[Output]) -> list[Output]:
    return [o for o in outputs if any(kind.startswith("image/") for kind in o.get("data", ()))]


def _worth_showing(outputs: list[Output]) -> list[Output]:
    """Without the text of a plotting call's return value, such as `<Legend at 0x7f…>`."""
    if not figures(outputs):
        return outputs
    return [o for o in outputs if list(o.get("data", ())) != ["text/plain"] or not _is_artist(o)]


def _is_artist(output: Output) -> bool:
    return output["data"]["text/plain"].lstrip("[(").startswith(("<", "Text("))


def _code(cell: Cell, stated: bool, outputs: list[Output]) -> dict[str, Any]:
    tags, outputs = list(cell.tags), _worth_showing(outputs)
    if stated and "show-input" not in tags:
        tags = [*(tag for tag in tags if tag not in ("hide-cell", "hide-input")), "remove-input"]
    elif outputs and outputs == figures(outputs) and not _SET_BY_AUTHOR & set(tags):
        tags.append("hide-input")
    if figures(outputs) and not cell.metadata.get("mystnb", {}).get("image", {}).get("alt"):
        hint = "mystnb: {image: {alt: ...}}"
        print(f"{cell.place}: this figure has no alt text: add {hint} to its cell", file=sys.stderr)
    return code_cell(cell.source, {**cell.metadata, "tags": tags}, outputs)


def _is_set_up(cell: dict[str, Any]) -> bool:
    return "hide-cell" in cell["metadata"].get("tags", ()) and not cell.get("outputs")


def site_notebook(page: Page) -> str:
    """The page with each statement's code moved into a fold-out beside its equation."""
    run, lines = page.run, []
    cells: list[dict[str, Any]] = []
    for number, cell in enumerate(run.notebook.cells):
        stated, outputs = run.stated[number], run.outputs[number]
        directive = [text_cell(f"```{{stated}} {number}\n```")] if stated else []
        if cell.kind == "code":
            code = [_code(cell, bool(stated), outputs)]
            parts = code + directive if "show-input" in cell.tags else directive + code
        else:
            parts = [text_cell(cell.source)] * (cell.kind == "markdown") + directive
        if cells and len(parts) == 1 and _is_set_up(cells[-1]) and _is_set_up(parts[0]):
            cells[-1]["source"] += "\n\n" + parts.pop()["source"]
        cells += parts
        # MyST-NB adds two to these numbers when it reports a line.
        lines += [cell.place.line - 2] * len(parts)
    metadata = {
        key: value for key, value in run.notebook.metadata.items() if key in ("myst", "orphan")
    }
    if not page.heading:
        cells, lines = [text_cell(f"# {escaped(page.title)}"), *cells], [0, *lines]
    return notebook_json(cells, {**metadata, "source_map": lines})


def _substitute(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = site_notebook(current().pages[name])


def register(app: Sphinx) -> None:
    app.connect("source-read", _substitute)
