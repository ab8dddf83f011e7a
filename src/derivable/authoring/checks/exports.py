"""Test a generated function against the equations that it was printed from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import cycle, islice, product, takewhile
from typing import Any

import numpy as np
import sympy as sp

from ..symbols import is_size
from .arithmetic import Run, Undefined, Unresolved, lock, mp, real
from .comparison import PRECISIONS, Point, index_settings
from .evaluation import evaluate, scope_of
from .sampling import Space
from .search import bisect, switch_pairs
from .verdicts import Verdict, describe_sizes, describe_values

STYLES = ("extreme", "wide", "simple", "edge", "uneven", "landmark", "tied", "together")
#: The work allowed for each kind of point, in terms added.
EFFORT = 80_000
FACTORS = tuple(map(Fraction, ("30", "1e3", "1e-70", "1e70", "0")))
#: Rounding errors at these precisions, in bits, bound what float64 may lose to the formula itself.
#: One alone may round to no error by luck. The last also allows for the order in which code adds.
COARSE = (42, 43, 44, 45, 46, 47, 49)


@dataclass
class Case:
    """Arguments in float64, with the value of each output."""

    export: Any
    point: Point
    arguments: list[Any]
    expected: list[np.ndarray]
    branches: list[int]

    @cached_property
    def close(self) -> list[np.ndarray]:
        """An error that needs no excuse."""
        return [np.full(v.shape, 1e-12 * abs(v).max(initial=0) + 1e-300) for v in self.expected]

    @cached_property
    def allowed(self) -> list[np.ndarray]:
        """That, and what rounding does to the formula here. It is costly, and seldom needed."""
        allowed = self.close
        for bits in COARSE:
            try:
                with lock, mp.workprec(bits):
                    coarse = _outputs(self.export, self.point, Run(in_turn=bits == COARSE[-1]))
            except (Undefined, Unresolved):
                coarse = [np.full(value.shape, np.inf) for value in self.expected]
            errors = (abs(a - b) for a, b in zip(coarse, self.expected, strict=True))
            allowed = [a + error for a, error in zip(allowed, errors, strict=True)]
        return allowed


def check_export(export: Any) -> Verdict:
    """Compare `export.function` with its equations in mpmath, singly and as a batch."""
    space, cases = reference_cases(export)
    if not cases:
        return Verdict("undecided", None, "because its equations could be evaluated at no point")
    if failure := disagreement(export.function, cases):
        return Verdict("refuted", None, failure)
    sizes = describe_sizes(space, [case.point for case in cases])
    count = f"against its equation at {len(cases)} points"
    return Verdict("checked", None, ", ".join(filter(None, [count, sizes])))


def reference_cases(export: Any, effort: int = EFFORT, seed: int = 0) -> tuple[Space, list[Case]]:
    """The points at which an export is tested, with the values that it should give."""
    cases: list[Case] = []
    work = [0]

    def add(point: Point | None, limit: int = effort) -> Any:
        if point is None or work[0] > limit:
            return None
        point = {symbol: _in_float64(value) for symbol, value in point.items()}
        case = _case(export, point, work) if space.allows(point) else None
        cases.extend([case] if case else [])
        return case and case.branches

    with lock, mp.workdps(PRECISIONS[0]):
        exprs = sp.Tuple(*export.outputs.values(), *export.arguments)
        space = Space(exprs, tuple(export.given), seed=seed)
        for sizes in space.size_settings[:1] + space.size_settings:
            add(space.draw(sizes, "generic"), 3 * effort)
        kinds = (_corners(space), 3), (_styled(space, effort // 1000), 1), (_sweeps(space), 1)
        for points, share in kinds:
            work[0] = (1 - share) * effort
            for point in takewhile(lambda _: work[0] <= effort, points):
                add(point)
        # A series matters most next to its switch, so each setting of the sizes gets a turn there.
        for sizes in space.size_settings[:6]:
            seen = [(c.point, c.branches) for c in cases if sizes.items() <= c.point.items()]
            work[0] = effort // 2
            for one, other in switch_pairs(space, seen):
                bisect(space, one, other, add)
    return space, cases


def _corners(space: Space) -> Iterator[Point | None]:
    """Every argument at zero, then each in turn at several scales, at each setting of the sizes."""
    settings = space.size_settings
    for sizes in settings[:1]:
        yield space.scaled(sizes, "generic", dict.fromkeys(space.symbols, Fraction(0)))
    # Every factor comes up early, in case the work runs out.
    for shift, style in product(range(12 * bool(settings)), ("generic", "edge")):
        for (number, factor), symbol in product(enumerate(FACTORS), space.symbols):
            yield space.scaled(settings[(number + shift) % len(settings)], style, {symbol: factor})


def _styled(space: Space, count: int) -> Iterator[Point | None]:
    for style, sizes in islice(zip(cycle(STYLES), cycle(space.size_settings)), count):
        yield space.draw(sizes, style)


def _sweeps(space: Space) -> Iterator[Point | None]:
    """Each scalar through its scales: at mixed sizes, then at the first two, which may differ."""
    for settings in [space.size_settings, *([sizes] for sizes in space.size_settings[:2])]:
        yield from space.sweep(settings) if settings else ()


def _in_float64(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.frompyfunc(_in_float64, 1, 1)(value)
    return value if type(value) is int else Fraction(float(value))


def _outputs(export: Any, point: Point, run: Run) -> list[np.ndarray]:
    scope, found = scope_of(point), []
    for quantity in export.outputs.values():
        settings = index_settings(quantity, scope, run)
        axes = getattr(quantity, "indices", ())
        settings.sort(key=lambda setting: [setting[index] for index in axes])
        values = np.array([evaluate(quantity, scope | scope_of(s), run) for s in settings], object)
        shape = [len({setting[index] for setting in settings}) for index in axes]
        if quantity.is_Matrix:
            shape += values.shape[1 : 2 if quantity.shape[1] == 1 else 3]
        entries = [real(mp.convert(value)) for value in values.flat]
        if any(entry is None for entry in entries):
            raise Undefined("the value is not real")
        found.append(np.array([float(entry) for entry in entries]).reshape(shape))
    return found


def _case(export: Any, point: Point, work: list[int]) -> Case | None:
    run = Run()
    try:
        expected = _outputs(export, point, run)
    except (Undefined, Unresolved):
        return None
    finally:
        work[0] += run.work + 100
    if not all(np.isfinite(value).all() for value in expected):
        return None
    arguments = [
        point[symbol] if is_size(symbol) else np.array(point[symbol], dtype=float)
        for symbol in export.arguments
    ]
    case = Case(export, point, arguments, expected, run.branches)
    if not _differs(export.function, [case], "close"):
        return case
    work[0] += len(COARSE) * run.work
    # Where rounding or range leaves the formula with no value, it promises nothing.
    if not all(np.isfinite(error).all() for error in case.allowed):
        return None
    return None if run.huge and _differs(export.function, [case], "allowed") else case


def disagreement(function: Callable[..., Any], cases: list[Case]) -> str:
    """The first way in which the function's results differ from the cases', or ""."""

    def failure_on(some: list[Case]) -> str:
        return _differs(function, some, "close") and _differs(function, some, "allowed")

    batches: dict[Any, list[Case]] = {}
    for case in cases:
        if failure := failure_on([case]):
            return f"at {describe_values(case.point)}: {failure}"
        if not _differs(function, [case], "close"):
            key = tuple(a if type(a) is int else a.shape for a in case.arguments)
            batches.setdefault(key, []).append(case)
    for batch in batches.values():
        has_arrays = not all(type(argument) is int for argument in batch[0].arguments)
        if len(batch) > 1 and has_arrays and (failure := failure_on(batch)):
            return f"on a batch of {len(batch)} points that are each right alone: {failure}"
    return ""


def _gathered(cases: list[Case], field: str) -> list[Any]:
    """One case's arrays as they are, or those of several with a leading axis."""
    each = [getattr(case, field) for case in cases]
    if len(each) == 1:
        return each[0]
    return [v[0] if type(v[0]) is int else np.stack(v) for v in zip(*each, strict=True)]


def _differs(function: Callable[..., Any], cases: list[Case], tolerance: str) -> str:
    try:
        with np.errstate(all="ignore"):
            results = function(*_gathered(cases, "arguments"))
    except Exception as error:
        return f"the code raises {type(error).__name__}: {error}"
    results = results if isinstance(results, tuple) else (results,)
    wanted = _gathered(cases, "expected"), _gathered(cases, tolerance)
    for name, result, expected, allowed in zip(
        cases[0].export.outputs, results, *wanted, strict=True
    ):
        try:
            result = np.broadcast_to(result, expected.shape)
        except ValueError:
            return f"{name} has shape {np.shape(result)} in the code, but {expected.shape} on paper"
        wrong = ~(abs(result - expected) <= allowed)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0])
            return f"{name} is {result[at]:.17g} in the code, but {expected[at]:.17g} on paper"
    return ""
