"""`derivable check`: run whole pages, as a reader would."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from IPython.display import display

from .. import records
from ..display import typeset_in
from ..exports import Export
from ..ledger import Ledger, Statement
from ..records import Equation, Function
from . import prose
from .capture import Output, capturing, shell
from .generate import files_of
from .layout import Project, ProjectError, enter_folder
from .notebook import Cell, Notebook, read_notebook
from .runner import run_cell, running
from .workers import NO_CHECKS, run_each, tally

#: So few verdicts are listed without being asked for.
SHORT_LIST = 30


@dataclass
class Run:
    """A notebook after it has run, with computed numbers in its text."""

    notebook: Notebook
    summary: str = ""
    #: For each cell, what it stated and exported, and what else it showed.
    stated: list[list[Equation | Function]] = field(default_factory=list)
    outputs: list[list[Output]] = field(default_factory=list)
    #: The generated module that its exports give, by file name.
    files: dict[str, str] = field(default_factory=dict)


def run_page(path: Path) -> Run:
    notebook = read_notebook(path)
    for cell in notebook.cells:
        if cell.kind == "markdown":
            prose.refuse_display_math(cell)
    typeset_in(shell())
    ledger, run = Ledger(path.stem, interactive=False), Run(notebook)
    exports: dict[str, Export] = {}
    with running(path, ledger) as module, enter_folder(path):
        vars(module)["display"] = display
        for number, cell in enumerate(notebook.cells):
            statements, exported = len(ledger.statements), len(ledger.exports)
            with capturing() as outputs:
                if cell.kind == "markdown":
                    prose.run_examples(cell, module)
                    notebook.cells[number] = prose.with_values(cell, module)
                value = run_cell(cell, module) if cell.kind == "code" else None
                stated = list(ledger.statements.values())[statements:]
                if value is not None and all(value is not each.result for each in stated):
                    display(value)
            new = list(ledger.exports.values())[exported:]
            if cell.kind == "code" and "illustration" not in cell.tags:
                exports |= {export.name: export for export in new}
            run.stated.append(_records([*stated, *new], cell, ledger.chapter))
            run.outputs.append(outputs)
    run.summary = tally(ledger)
    run.files = files_of(replace(ledger, exports=exports), loops=False)
    return run


def _records(items: list[Statement | Export], cell: Cell, chapter: str) -> list[Any]:
    """The records of a cell's statements and exports, with the cell's code shared among them."""
    lines = cell.source.split("\n")
    try:
        ends = [node.end_lineno or 0 for node in ast.parse(cell.source).body] if items else []
    except SyntaxError:  # The cell holds a magic, or is text with an example in it.
        ends = []

    def end_of(item: Statement | Export) -> int:
        line = item.place.line - cell.place.line + 1
        inside = item.place.file == cell.place.file and line > 0
        return next((end for end in ends if inside and end >= line), len(lines))

    cuts = sorted({0, *map(end_of, items)})
    made: list[Any] = []
    for item in sorted(items, key=end_of):
        end = end_of(item)
        own = lines[cuts[cuts.index(end) - 1] : end if end < cuts[-1] else None]
        is_export = isinstance(item, Export)
        made.append(records.function(item) if is_export else records.equation(item, chapter))  # type: ignore[arg-type]
        made[-1].source = "\n".join(own).strip("\n")
    return made


def _verdicts(run: Run) -> Iterator[str]:
    for item in (item for cell in run.stated for item in cell):
        if isinstance(item, Function):
            yield f"{item.signature}: tested {item.detail}"
            continue
        rows = [row for row in item.rows if row.standing not in ("", "definition")]
        for number, row in enumerate(rows, start=1):
            step = f", step {number}" * (len(rows) > 1)
            yield f"{item.name}{step}: {row.standing} {row.detail}"


def check(paths: Sequence[Path], *, verbose: bool = False) -> None:
    runs = run_each(run_page, paths or Project.here().pages)
    lines = [f"  {path.stem}: {line}" for path, run in runs.items() for line in _verdicts(run)]
    if lines and (verbose or len(lines) <= SHORT_LIST):
        print("\n".join(lines))
    if all(run.summary == NO_CHECKS for run in runs.values()):
        raise ProjectError("no checks were found: state something with derive, claim or export")
    print("Every check holds.")
