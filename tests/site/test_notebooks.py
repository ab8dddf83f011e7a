"""Chapters in a real Jupyter kernel."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from derivable.authoring.project.layout import Project

CHAPTERS = [path.stem for path in Project(Path(__file__).parents[2]).chapters]


def execute(notebook, folder, **options):
    resources = {"metadata": {"path": folder}}
    return NotebookClient(notebook, timeout=600, resources=resources, **options).execute()


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_download_runs_in_an_empty_folder(site, tmp_path, chapter):
    notebook = nbformat.read(site / f"derivations/{chapter}.ipynb", as_version=4)
    nbformat.validate(notebook)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.findall(r"\{(?:eq|eval|doc|ref)\}`.*|^(?:```|:::)\{.*|^\(\S+\)=", prose, re.M)
    if chapter != "expected_squared_length":
        # The build has just run these checks, and they take most of the time.
        unchecked = "from derivable.authoring import ledger; ledger.current().checking = False"
        notebook.cells.insert(0, new_code_cell(unchecked))
    execute(notebook, tmp_path)


def test_what_a_live_notebook_shows(tmp_path):
    cells = [
        "from derivable.authoring import *\nx = scalar('x')",
        "derive('square', (x + 1) ** 2, step(x**2 + 2 * x + 1, '<b>expand</b>'))",
        "define('half', 'h', x / 2) - expm1(x)",
        "derive(\n    'wrong', (x + 1) ** 2,\n    step(x**2 + 1),\n)",
    ]
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
    _, right, value, wrong = execute(notebook, tmp_path, allow_errors=True).cells

    (shown,) = (output.data["text/markdown"] for output in right.outputs)
    assert all(part in shown for part in ("(x + 1)^{2}", "proved", "&lt;b&gt;expand"))
    assert r"h - \mathrm{expm1}(x)" in value.outputs[-1].data["text/latex"]
    assert "refuted" in wrong.outputs[0].data["text/markdown"]
    assert wrong.outputs[1].traceback[0].startswith("Cell In[4], line 3: step 1 of 'wrong'")
