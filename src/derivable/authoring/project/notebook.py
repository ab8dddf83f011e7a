"""Markdown and Jupyter notebooks as cells that know where they stand in their file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from jupytext.myst import MystMetadataParsingError, myst_to_notebook

from ..ledger import Place
from .layout import SUFFIXES, ProjectError, read_text, shown


@dataclass
class Cell:
    kind: str
    source: str
    #: Its first line. In an .ipynb file, whose lines nobody sees, lines count within the cell.
    place: Place
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def tags(self) -> list[str]:
        return self.metadata.get("tags", [])

    def place_of(self, offset: int) -> Place:
        """The line that holds character number `offset` of the source."""
        return Place(self.place.file, self.place.line + self.source.count("\n", 0, offset))


@dataclass
class Notebook:
    path: Path
    cells: list[Cell]
    metadata: dict[str, Any]


def read_notebook(path: Path) -> Notebook:
    if path.suffix.lower() not in SUFFIXES:
        raise ProjectError(f"{shown(path)} is not a notebook: expected a .md or .ipynb file")
    read = _read_markdown if path.suffix.lower() == ".md" else _read_jupyter
    return read(path, read_text(path))


def _read_markdown(path: Path, text: str) -> Notebook:
    try:
        notebook = myst_to_notebook(text, add_source_map=True)
    except MystMetadataParsingError as error:
        raise ProjectError(f"{shown(path)}: {error}") from error
    lines, cells = text.split("\n"), []
    for cell, start in zip(notebook.cells, notebook.metadata.pop("source_map"), strict=True):
        source = cell.source.strip("\n")
        first = source.split("\n")[0].strip()
        # The map points at the fence, and options and blank lines may follow it.
        below = range(max(start - 1, 0), len(lines))
        line = next((n + 1 for n in below if lines[n].strip() == first), start)
        cells.append(Cell(cell.cell_type, source, Place(shown(path), line), cell.metadata))
    return Notebook(path.resolve(), cells, notebook.metadata)


def _read_jupyter(path: Path, text: str) -> Notebook:
    try:
        notebook = nbformat.reads(text, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ProjectError(f"{shown(path)} is not a Jupyter notebook: {error}") from error
    cells = [
        Cell(cell.cell_type, cell.source, Place(f"{shown(path)}, cell {n}", 1), cell.metadata)
        for n, cell in enumerate(notebook.cells, start=1)
    ]
    return Notebook(path.resolve(), cells, notebook.metadata)
