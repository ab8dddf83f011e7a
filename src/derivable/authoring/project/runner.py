"""Running a notebook's cells under its own file name, and borrowing another chapter."""

from __future__ import annotations

import ast
import io
import linecache
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from ..ledger import CheckFailed, Ledger, Place, recording
from .layout import Project, ProjectError, enter_folder, notebooks_in, shown
from .notebook import Cell, Notebook, read_notebook

#: The notebooks now running, outermost first.
_running: list[Path] = []
_loaded: dict[tuple[Path, int], ModuleType] = {}
#: The code lines of each file, for tracebacks.
_sources: dict[str, list[str]] = {}


@contextmanager
def running(path: Path, ledger: Ledger) -> Iterator[ModuleType]:
    """A fresh module for a notebook's variables, while its statements go to `ledger`."""
    path = path.resolve()
    if path in _running:
        circle = " loads ".join(p.stem for p in [*_running[_running.index(path) :], path])
        raise ProjectError(f"chapters cannot load each other in a circle: {circle}")
    module = ModuleType(path.stem)
    vars(module).update(__ledger__=ledger, display=lambda *_, **__: None)
    _running.append(path)
    try:
        with recording(ledger):
            yield module
    finally:
        _running.pop()


def run_cell(cell: Cell, module: ModuleType) -> Any:
    """Run a code cell, and return the value of its last line if that is an expression."""
    file, source = cell.place.file, cell.source
    lines = _sources.setdefault(file, [])
    first, count = cell.place.line - 1, source.count("\n") + 1
    lines += ["\n"] * (first + count - len(lines))
    lines[first : first + count] = [line + "\n" for line in source.split("\n")]
    linecache.cache[file] = (0, None, lines, file)
    padding = "\n" * first
    try:
        tree = ast.parse(padding + source, file)
    except SyntaxError:
        if not re.search(r"^\s*[%!]", source, re.MULTILINE):
            raise
        from .capture import shell

        vars(module)["get_ipython"] = shell
        tree = ast.parse(padding + shell().transform_cell(source), file)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
    if not isinstance(last, ast.Expr):
        return None
    value = eval(compile(ast.Expression(last.value), file, "eval", dont_inherit=True), vars(module))
    return None if source.rstrip().endswith(";") else value


def run_formulas(notebook: Notebook, *, checking: bool) -> ModuleType:
    """Run all but the illustrations, quietly. The result's `__ledger__` holds the statements."""
    ledger = Ledger(notebook.path.stem, checking=checking, interactive=False)
    quiet = redirect_stdout(io.StringIO())
    with running(notebook.path, ledger) as module, enter_folder(notebook.path), quiet:
        for cell in notebook.cells:
            if cell.kind == "code" and "illustration" not in cell.tags:
                run_cell(cell, module)
    return module


def explain(error: BaseException) -> str:
    """An error as its notebook's author needs it: file and line first, then what led there."""
    if isinstance(error, CheckFailed):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    ours = [n for n, frame in enumerate(frames) if frame.filename in _sources]
    message = "".join(traceback.format_exception_only(error)).strip()
    if isinstance(error, ProjectError):
        message = str(error)
    if not ours:
        known = isinstance(error, ProjectError)
        return message if known else "".join(traceback.format_exception(error)).strip()
    last = frames[ours[-1]]
    text = f"{Place(last.filename, last.lineno or 0)}: {message}\n    {last.line}"
    below = [] if isinstance(error, ProjectError) else frames[ours[-1] + 1 :][-6:]
    for frame in [*(frames[n] for n in ours[:-1]), *below]:
        text += f"\n  through {shown(Path(frame.filename))}:{frame.lineno}: {frame.line}"
    return text


def find_chapter(name: str) -> Path:
    """Look in the running notebook's project, then beside it, then among the book's chapters."""
    here = _running[-1].parent if _running else Path.cwd()
    project = Project.around(here)
    # In a project, a page of errata or a case study may share its name with a chapter.
    own = [project.root / "derivations"] if project else []
    package = Path(__file__).parents[2]
    # A wheel holds the book's chapters, and an editable install finds them in its checkout.
    book = package / "chapters"
    book = book if book.is_dir() else package.parents[1] / "derivations"
    folders = [*own, here, book]
    candidates = [path for folder in folders for path in notebooks_in(folder)]
    matches = [path for path in candidates if path.stem == name]
    if not matches:
        known = ", ".join(sorted({path.stem for path in candidates}))
        raise ProjectError(f"there is no chapter called {name!r}; there are: {known}")
    # Alone in a folder, such a page finds itself first, and must go on to the book.
    lone = [path for path in matches if path.resolve() not in _running and not project]
    return (lone or matches)[0]


def load(name: str) -> Any:
    """The variables of another chapter, as in `load("gaussian").logpdf`.

    The chapter is run quietly, without its checks and without cells tagged `illustration`.
    """
    path = find_chapter(name)
    key = path.resolve(), path.stat().st_mtime_ns
    if key not in _loaded:
        _loaded[key] = run_formulas(read_notebook(path), checking=False)
    return _loaded[key]
