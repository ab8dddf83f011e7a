"""Put one chapter's mutants through the checks, and say what became of each."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..checks import verify
from ..checks.exports import EFFORT, Case, disagreement, reference_cases
from ..checks.verdicts import survives
from ..ledger import Line
from ..project.runner import load
from . import code, formulas

CAUGHT, MISSED = "caught", "missed"
#: The ways in which a mutant can pass the checks and do no harm.
EQUIVALENT = {
    "proved equal": "The mutant is proved equal to the original.",
    "still true": "The mutant states a bound or identity that a far longer search cannot refute.",
    "same results": "The definition changes, but every step still holds and every export returns "
    "the same values.",
    "within rounding": "The code's results stay within rounding on a second, larger set of points.",
}


@dataclass(frozen=True)
class Result:
    chapter: str
    #: step, definition or code.
    target: str
    name: str
    slip: str
    change: str
    outcome: str


@dataclass(frozen=True)
class Trial:
    """One chapter's share of a run. A sample holds the same mutants as the full run, but fewer."""

    path: Path
    share: float = 1.0
    seed: int = 0

    def rng(self, name: str) -> random.Random:
        return random.Random(f"{self.path.stem} {name}")

    def chosen(self, name: str) -> bool:
        return self.rng(f"{name} {self.seed}").random() < self.share

    def steps(self) -> Iterator[Result]:
        for statement in load(self.path.stem).__ledger__.statements.values():
            if statement.kind not in ("derivation", "claim"):
                continue
            for number, line in enumerate(statement.lines, 1):
                name = f"{statement.name}, step {number}"
                if not self.chosen(name):
                    continue
                for side in ("lhs", "rhs") if number == 1 else ("rhs",):
                    each = 2 if side == "rhs" else 1
                    for slip, change, new in formulas.mutants_of(
                        getattr(line, side), self.rng(name), each
                    ):
                        outcome = _judge_step(line, side, new)
                        yield Result(self.path.stem, "step", name, slip, change, outcome)

    def code(self) -> Iterator[Result]:
        for export in load(self.path.stem).__ledger__.exports.values():
            if not self.chosen(export.name):
                continue
            cases = reference_cases(export)[1]
            more = cache(partial(_more_cases, export))
            for slip, change, compiled in code.mutants_of(export, self.rng(export.name), 3):
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    function = compiled()
                    outcome = CAUGHT
                    if not disagreement(function, cases):
                        differs = disagreement(function, more())
                        outcome = MISSED if differs else "within rounding"
                yield Result(self.path.stem, "code", export.name, slip, change, outcome)


def _more_cases(export: Any) -> list[Case]:
    cases = reference_cases(export, effort=3 * EFFORT, seed=1)[1]
    if failure := disagreement(export.function, cases):
        raise RuntimeError(f"{export.name} itself fails on more points: {failure}")
    return cases


def passes(line: Line, **search: Any) -> bool:
    """Whether the build would go on past this line."""
    try:
        return survives(line.lhs, line.rhs, line.relation, **line.options, **search)
    except (ValueError, TypeError, IndexError, AttributeError):
        return False


def proved_equal(old: Any, new: Any, **options: Any) -> bool:
    verdict = verify(old, new, **options)
    return verdict.status == "proved" and "symbolic entries" not in verdict.detail


def _judge_step(line: Line, side: str, new: Any) -> str:
    mutant = replace(line, **{side: new})
    if not passes(mutant):
        return CAUGHT
    options = {key: line.options[key] for key in ("given", "sizes") if key in line.options}
    if proved_equal(getattr(line, side), new, **options):
        return "proved equal"
    return "still true" if passes(mutant, effort=120_000, seed=1) else MISSED
