"""Test a generated function against the equations that it was printed from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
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
EFFORT = 100_000
FACTORS = tuple(map(Fraction, ("30", "1e3", "1e-40", "1e40", "0")))
#: Rounding errors at these precisions, in bits, bound what float64 may lose to the formula itself.
COARSE = (40, 43)
#: Terms that cancel exactly may round to no error at both, so a failure is weighed at these too.
#: The last also allows for the order in which the code adds.
SECOND_OPINION = (41, 42, 44, 45, 46, 47, 48, 49)


@dataclass
class Case:
    """Arguments in float64, with the value of each output and the error that it may have."""

    point: Point
    arguments: list[Any]
    expected: list[np.ndarray]
    allowed: list[np.ndarray]
    branches: list[int]


def check_export(export: Any) -> Verdict:
    """Compare `export.function` with its equations in mpmath, singly and as a batch."""
    space, cases = reference_cases(export)
    if not cases:
        return Verdict("undecided", None, "because its equations could be evaluated at no point")
    if failure := disagreement(export, export.function, cases):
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
        work[0] = 0
        for one, other in switch_pairs(space, [(case.point, case.branches) for case in cases]):
            bisect(space, one, other, add)
    return space, cases


def _corners(space: Space) -> Iterator[Point | None]:
    """Every argument at zero, then each in turn at several scales, at each setting of the sizes."""
    settings = space.size_settings
    for sizes in settings[:1]:
        yield space.scaled(sizes, "generic", dict.fromkeys(space.symbols, Fraction(0)))
    # Every factor comes up early, in case the work runs out.
    for shift, style in product(range(min(len(settings), 6)), ("generic", "edge")):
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


def _case(export: Any, point: Point, work: list[int], precisions: Any = COARSE) -> Case | None:
    run = Run()
    try:
        expected = _outputs(export, point, run)
        coarse = []
        for bits in precisions:
            with mp.workprec(bits):
                coarse.append(_outputs(export, point, Run(in_turn=bits == SECOND_OPINION[-1])))
    except (Undefined, Unresolved):
        return None
    finally:
        work[0] += 3 * run.work + 60
    if not all(np.isfinite(value).all() for values in (expected, *coarse) for value in values):
        return None
    allowed = [
        sum(abs(values[n] - value) for values in coarse)
        + 1e-12 * abs(value).max(initial=0)
        + 1e-300
        for n, value in enumerate(expected)
    ]
    arguments = [
        point[symbol] if is_size(symbol) else np.array(point[symbol], dtype=float)
        for symbol in export.arguments
    ]
    case = Case(point, arguments, expected, allowed, run.branches)
    if not disagreement(export, export.function, [case]):
        return case
    if run.huge:  # Where a step leaves the range of float64, the formula promises nothing.
        return None
    return _case(export, point, work, COARSE + SECOND_OPINION) if precisions == COARSE else case


def disagreement(export: Any, function: Callable[..., Any], cases: list[Case]) -> str:
    """The first way in which the function's results differ from the cases', or ""."""
    batches: dict[Any, list[Case]] = {}
    for case in cases:
        if failure := _differs(export, function, case):
            return f"at {describe_values(case.point)}: {failure}"
        key = tuple(a if type(a) is int else a.shape for a in case.arguments)
        batches.setdefault(key, []).append(case)
    for first, *rest in batches.values():
        if rest and not all(type(argument) is int for argument in first.arguments):
            fields = [(c.arguments, c.expected, c.allowed) for c in (first, *rest)]
            stacked = [list(map(_stack, zip(*f, strict=True))) for f in zip(*fields, strict=True)]
            if failure := _differs(export, function, Case({}, *stacked, [])):  # type: ignore[call-arg]
                return f"on a batch of {len(fields)} points that are each right alone: {failure}"
    return ""


def _stack(values: Any) -> Any:
    return values[0] if type(values[0]) is int else np.stack(values)


def _differs(export: Any, function: Callable[..., Any], case: Case) -> str:
    try:
        with np.errstate(all="ignore"):
            results = function(*case.arguments)
    except Exception as error:
        return f"the code raises {type(error).__name__}: {error}"
    results = results if isinstance(results, tuple) else (results,)
    for name, result, expected, allowed in zip(
        export.outputs, results, case.expected, case.allowed, strict=True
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
