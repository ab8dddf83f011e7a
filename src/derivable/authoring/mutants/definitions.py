"""Mutants of definitions. Later cells compute with a definition, so the notebook must run on.

The process forks at each `define`. The child takes the mutant, runs the rest of the chapter and
then the chapters that load it, and checks each line that has changed.
"""

from __future__ import annotations

import io
import os
import re
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import sympy as sp

from ... import authoring
from ..checks.exports import Case, disagreement, reference_cases
from ..ledger import Ledger, Line, Statement, current
from ..project.layout import read_text
from ..project.notebook import read_notebook
from ..project.runner import load, run_cell, running
from ..statements import define
from . import formulas
from .trial import CAUGHT, MISSED, Result, Trial, passes, proved_equal

#: By the exit status of the child.
OUTCOMES = (CAUGHT, MISSED, "proved equal", "same results")
FIRST_STATUS = 64


def _leave(outcome: str) -> NoReturn:
    os._exit(FIRST_STATUS + OUTCOMES.index(outcome))


def _fingerprint(line: Line) -> tuple[Any, ...]:
    return line.lhs, line.relation, line.rhs, line.options.get("within")


@dataclass
class Watchful(Ledger):
    """Checks the lines that differ from the book's, once a mutant is in."""

    owner: Any = None

    def add(self, shelf: dict[str, Any], item: Any) -> None:
        super().add(shelf, item)
        if self.owner.mutant and isinstance(item, Statement):
            for line in item.lines:
                if line.relation != ":=" and _fingerprint(line) not in self.owner.known:
                    self.owner.checked = True
                    if passes(line) == (item.kind == "refutation"):
                        _leave(CAUGHT)


class Definitions:
    def __init__(self, trial: Trial, chapters: list[Path]) -> None:
        self.trial, self.results = trial, list[Result]()
        self.affected = {path.stem: path for path in _dependents(trial.path, chapters)}
        self.originals = {name: load(name).__ledger__ for name in self.affected}
        statements = [s for ledger in self.originals.values() for s in ledger.statements.values()]
        self.known = {_fingerprint(line) for statement in statements for line in statement.lines}
        self.mutant: tuple[Any, Any] | None = None
        self.checked = False
        self.load = cache(self._load)

    def run(self) -> list[Result]:
        with patch.multiple(authoring, define=self._define, load=self.load):
            try:
                self.load(self.trial.path.stem)
                if self.mutant:
                    _leave(self._judge())
            except Exception:
                if self.mutant:
                    _leave(CAUGHT)
                raise
        return self.results

    def _load(self, name: str) -> Any:
        if name not in self.affected:
            return load(name)
        path = self.affected[name]
        ledger = Watchful(name, checking=False, interactive=False, owner=self)
        with running(path, ledger) as module, redirect_stdout(io.StringIO()):
            for cell in read_notebook(path).cells:
                if cell.kind == "code" and "illustration" not in cell.tags:
                    run_cell(cell, module)
        return module

    def _define(self, name: str, latex: str, body: Any, *args: Any, **options: Any) -> Any:
        chapter = self.trial.path.stem
        if not self.mutant and current().chapter == chapter and self.trial.chosen(name):
            body = sp.ImmutableMatrix(body) if isinstance(body, sp.MatrixBase) else sp.S(body)
            for slip, change, new in formulas.mutants_of(body, self.trial.rng(name), 1):
                if not (child := os.fork()):
                    self.mutant = body, new
                    return define(name, latex, new, *args, **options)
                status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) - FIRST_STATUS
                if not 0 <= status < len(OUTCOMES):
                    raise RuntimeError(f"the trial of {name!r} with {change} did not finish")
                self.results.append(
                    Result(chapter, "definition", name, slip, change, OUTCOMES[status])
                )
        return define(name, latex, body, *args, **options)

    def _judge(self) -> str:
        """The outcome of a mutant that its own chapter has let through."""
        ledgers = {name: self.load(name).__ledger__ for name in self.affected}
        try:
            if self.mutant and proved_equal(*self.mutant):
                return "proved equal"
            for name, ledger in ledgers.items():
                for export in ledger.exports.values():
                    original = self.originals[name].exports[export.name]
                    if export.outputs != original.outputs and _differs(original, export):
                        return MISSED
        except Exception:
            return MISSED
        return "same results" if self.checked else MISSED


def _differs(original: Any, mutant: Any) -> bool:
    cases: list[Case] = reference_cases(original, effort=10_000)[1]
    return bool(disagreement(mutant.function, cases))


def _dependents(path: Path, chapters: list[Path]) -> list[Path]:
    """The chapter, and those that load it directly or through others."""
    found = [path]
    for known in found:
        mention = re.compile(rf"""load\(["']{re.escape(known.stem)}["']\)""")
        found += [c for c in chapters if c not in found and mention.search(read_text(c))]
    return found
