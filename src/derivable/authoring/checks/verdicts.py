"""`verify`: a numerical search for a counterexample, and then an attempt at a proof."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..symbols import is_size
from . import proof
from .arithmetic import Unsupported, lock, mp
from .budget import OutOfTime, within_budget
from .comparison import PRECISIONS, Claim, Point, Reading
from .domains import to_sympy
from .sampling import Space
from .search import Search

#: CPU seconds. Both halves normally stop long before, on counts that do not depend on the machine.
SEARCH_SECONDS = 20.0
PROOF_SECONDS = 2.0
#: More sizes than this are given as a range.
LONGEST_LIST = 6
RELATIONS = ("==", "<=", ">=", "<", ">")


@dataclass(frozen=True)
class Verdict:
    """The standing of a claim: "proved", "checked" (numerically), "refuted" or "undecided"."""

    status: str
    #: For a refuted claim, the exact value of each symbol, with arrays as nested lists.
    counterexample: dict[Any, Any] | None = None
    #: What the status covers, or why it is not better, for the reader.
    detail: str = ""

    def __bool__(self) -> bool:
        return self.status in ("proved", "checked")

    def __str__(self) -> str:
        return f"{self.status} {self.detail}".strip()


def verify(
    lhs: Any,
    rhs: Any,
    relation: str = "==",
    *,
    given: Any = (),
    sizes: dict[Any, Any] | None = None,
    within: Any = None,
    at: dict[Any, Any] | None = None,
) -> Verdict:
    """Decide `lhs relation rhs` over the domains of its symbols.

    A plain SymPy symbol ranges over all that its assumptions allow, so over the complex numbers if
    it has none. `given` lists conditions, `sizes` the values to try for each size, `within` allows
    that much error, and `at` names a point to try first.
    """
    claim = state(lhs, rhs, relation, given, within)
    with lock, mp.workdps(PRECISIONS[0]):
        try:
            search = find_counterexample(claim, sizes, at)
            with suppress(OutOfTime):
                within_budget(PROOF_SECONDS, search.simplify)
        except Unsupported as error:
            return Verdict("undecided", None, f"because {error}")
    if search.counterexample:
        return refutation(*search.counterexample)
    if doubt := _doubt(search):
        return Verdict("undecided", None, doubt)
    return _accepted(claim, search)


def _accepted(claim: Claim, search: Search) -> Verdict:
    """The best standing for a claim that the search has not refuted."""
    space, tried = search.space, [point for point, _ in search.agreed]
    numerical = f"at {len(tried)} point{'s' * (len(tried) > 1)}, {search.digits} digits"
    numerical = ", ".join(filter(None, [numerical, describe_sizes(space, tried)]))
    if search.skipped:
        numerical += f"; {search.skipped} more could not be evaluated"
    if claim.within is not None:
        return Verdict("checked", None, numerical)
    late: list[bool] = []

    def attempt(*args: Any) -> bool:
        try:
            return within_budget(PROOF_SECONDS, *args)
        except OutOfTime:
            late.append(True)
            return False

    if attempt(proof.for_every_size, claim) or attempt(proof.for_every_size, claim, True):
        return Verdict("proved", None, _every_size(space))
    proved = []
    for sizes in _small_sizes(space) if proof.has_arrays(claim) and not late else []:
        if not attempt(proof.at_sizes, claim, sizes):
            break
        proved.append(sizes)
    if any(max(sizes.values()) > 1 for sizes in proved):
        names, settings = [*proved[0]], [[*sizes.values()] for sizes in proved]
        shown = [_short(each if len(each) > 1 else each[0]) for each in [names, *settings]]
        scope = f"for {shown[0]} = {', '.join(shown[1:])}"
        return Verdict("proved", None, f"{scope}, with symbolic entries")
    finest = [n for n in space.landmarks if n.denominator > 10**search.digits]
    if finest and search.digits < 30:
        reason = f"because its integrals reach {search.digits} digits"
        return Verdict("undecided", None, f"{reason}, too few for {float(finest[0]):.3g}")
    return Verdict(
        "checked", None, numerical + "; the attempt at a proof ran out of time" * any(late)
    )


def _small_sizes(space: Space) -> list[Point]:
    """The sizes at which arrays are given symbolic entries, cheapest first."""
    sizes = [size for size in space.sizes if size in space.extents]
    options = [sorted({setting[size] for setting in space.size_settings}) for size in sizes]
    options = [[n for n in values if n <= max(3, values[0] + 1)] for values in options]
    if len(sizes) > 1:
        # Sizes of two and three, with each in turn the larger.
        options = [[n for n in values if n > 1] or values for values in options]
        lowest = [values[0] for values in options]
        larger = [[*lowest[:k], values[-1], *lowest[k + 1 :]] for k, values in enumerate(options)]
        rows = list(dict.fromkeys(map(tuple, [lowest, *larger])))
    else:
        rows = [(n,) for values in options for n in values]
    return [s for s in (dict(zip(sizes, row, strict=True)) for row in rows) if space.allows(s)]


def state(lhs: Any, rhs: Any, relation: str, given: Any, within: Any) -> Claim:
    """The claim, with its parts as SymPy objects."""
    if relation not in RELATIONS:
        raise ValueError(f"relation must be one of {', '.join(RELATIONS)}, but got {relation!r}")
    conditions = tuple(map(sp.S, given if isinstance(given, (list, tuple, set)) else [given]))
    bound = None if within is None else _expression(within)
    return Claim(_expression(lhs), relation, _expression(rhs), conditions, bound)


def _expression(value: Any) -> sp.Basic:
    if isinstance(value, sp.MatrixBase):
        return value.as_immutable()
    if isinstance(value, (str, bool, sp.logic.boolalg.BooleanAtom, sp.Rel)):
        raise TypeError(f"each side must be a SymPy expression or a number, but got {value!r}")
    return sp.sympify(value, strict=True)


def find_counterexample(
    claim: Claim, sizes: Any = None, at: Any = None, effort: int = 30_000, seed: int = 0
) -> Search:
    """Search at the proposed point, if any, and then everywhere."""
    for fixed in [at, None] if at else [None]:
        search = Search(claim, Space(claim.sides, claim.given, sizes, fixed, seed), effort)
        with suppress(OutOfTime):
            within_budget(SEARCH_SECONDS, search.run)
        if search.counterexample:
            break
    return search


def survives(
    lhs: Any, rhs: Any, relation: str, *, given: Any = (), within: Any = None, **search: Any
) -> bool:
    """Whether `verify` would accept the claim, found without a proof or a tidy counterexample."""
    claim = state(lhs, rhs, relation, given, within)
    with lock, mp.workdps(PRECISIONS[0]), suppress(Unsupported):
        found = find_counterexample(claim, **search)
        return not (found.counterexample or _doubt(found))
    return False


def _doubt(search: Search) -> str:
    """Why agreement at the points that were tried is not enough, if it is not."""
    if search.gap:
        point, reason = search.gap
        return (
            f"because a side has no value at and around {describe_values(point) or 'all'}: {reason}"
        )
    if not search.agreed:
        if not search.trouble and search.covered:
            return "because no point was found that meets the conditions"
        return f"because no point could be evaluated: {search.trouble or 'time ran out'}"
    if len(search.agreed) < max(search.skipped, 2 * bool(search.space.symbols)):
        return f"because too few points could be evaluated: {search.trouble or 'time ran out'}"
    return ""


def refutation(point: Point, reading: Reading) -> Verdict:
    point = point | reading.indices
    digits = next(
        (n for n in (6, 12, 20, 35, 50) if mp.nstr(reading.left, n) != mp.nstr(reading.right, n)), 6
    )
    left, right = (mp.nstr(side, digits) for side in (reading.left, reading.right))
    entry = f" in entry {tuple(n + 1 for n in reading.entry)}" if reading.entry else ""
    detail = f"the left side is {left} and the right side is {right}{entry}"
    if reading.bound or (left == right and reading.left != reading.right):
        detail += f", which differ by {mp.nstr(abs(reading.left - reading.right), 3)}"
    if reading.bound:
        detail += f" where {mp.nstr(reading.bound, 3)} is allowed"
    values = {symbol: to_sympy(value) for symbol, value in point.items()}
    return Verdict("refuted", values, f"at {describe_values(point)}: {detail}" if point else detail)


def describe_values(point: Point) -> str:
    return ", ".join(f"{symbol} = {_short(to_sympy(value))}" for symbol, value in point.items())


def _short(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{list(at)}: {_short(v)}" for at, v in value.items()) + "}"
    if isinstance(value, list):
        return "(" + ", ".join(map(_short, value)) + ")"
    return str(value) if len(str(value)) <= 7 else sp.sstr(sp.N(value, 14), full_prec=False)


def describe_sizes(space: Space, points: list[Point]) -> str:
    lists = {
        size: sorted({point[size] for point in points}) for size in space.sizes if size in points[0]
    }
    return "for " * bool(lists) + " and ".join(
        f"{size} = {', '.join(map(str, values))}"
        if len(values) <= LONGEST_LIST
        else f"{len(values)} values of {size} from {values[0]} to {values[-1]}"
        for size, values in lists.items()
    )


def _every_size(space: Space) -> str:
    pinned = {c.lhs: c.rhs for c in space.given if isinstance(c, sp.Eq) and is_size(c.lhs)}
    free = [str(size) for size in space.sizes if size not in pinned]
    words = [f"{size} = {value}" for size, value in pinned.items()]
    if free:
        words.append("every " + " and ".join(filter(None, [", ".join(free[:-1]), free[-1]])))
    return "for " + " and ".join(words) if words else "for all values"
