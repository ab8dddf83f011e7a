"""`derivable check`: run whole pages, as a reader would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..ledger import Ledger
from . import prose
from .capture import Output, capturing
from .layout import Project, ProjectError
from .notebook import Notebook, read_notebook
from .runner import enter_folder, run_cell, running
from .workers import NO_CHECKS, run_each, tally


@dataclass
class Run:
    """A notebook after it has run, with computed numbers in its text."""

    notebook: Notebook
    summary: str = ""
    #: The outputs of each cell.
    outputs: list[list[Output]] = field(default_factory=list)


def run_page(path: Path) -> Run:
    from IPython.display import display

    notebook = read_notebook(path)
    for cell in notebook.cells:
        if cell.kind == "markdown":
            prose.refuse_display_math(cell)
    ledger = Ledger(path.stem, interactive=False)
    run = Run(notebook)
    with running(path, ledger) as module, enter_folder(path):
        vars(module)["display"] = display
        for number, cell in enumerate(notebook.cells):
            with capturing() as outputs:
                if cell.kind == "markdown":
                    prose.run_examples(cell, module)
                    notebook.cells[number] = prose.with_values(cell, module)
                elif cell.kind == "code" and (value := run_cell(cell, module)) is not None:
                    display(value)
            run.outputs.append(outputs)
    run.summary = tally(ledger)
    return run


def check(paths: Sequence[Path]) -> None:
    runs = run_each(run_page, paths or Project.here().pages)
    if all(run.summary == NO_CHECKS for run in runs.values()):
        raise ProjectError("no checks were found: state something with derive, claim or export")
    print("Every check holds.")
