"""Look for a counterexample: at plain points, across scales, at switches and in corners."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import cycle
from typing import Any

from scipy.optimize import minimize

from ..symbols import shape_of
from .arithmetic import TooMuchWork, Undefined, Unresolved, mp
from .comparison import ACCURACIES, DIGITS, FINEST, Claim, Outcome, Point, Reading, compare
from .sampling import Space

STYLES = ("wide", "edge", "extreme", "tied", "uneven", "landmark", "together", "level")


class Found(Exception):
    """A counterexample ends the search."""


@dataclass
class Search:
    """The evidence so far. It stays valid if the search is cut short."""

    claim: Claim
    space: Space
    #: The work, in terms added and integrand values, after which only ordinary points are tried.
    effort: int = 30_000
    agreed: list[tuple[Point, Outcome]] = field(default_factory=list)
    counterexample: tuple[Point, Reading] | None = None
    #: Why a side has no value over a whole region, which rules out accepting the claim.
    gap: tuple[Point, str] | None = None
    #: Why the last point that showed nothing did not, and how many there were.
    trouble: str = ""
    skipped: int = 0
    digits: int = DIGITS
    work: int = 0
    #: Whether the ordinary points at every size have been tried.
    covered: bool = False
    _accuracy: dict[Any, int] = field(default_factory=dict)

    def run(self) -> None:
        try:
            self._ordinary()
            self.covered = True
            self._finest()
            self._long_axes()
            if self.space.symbols and self.space.size_settings:
                self._unusual()
        except Found:
            pass

    def test(self, point: Point | None, ordinary: bool = False) -> Outcome | None:
        """Compare the sides at a point. An ordinary one is not special to any formula."""
        if point is None:
            return None
        self.space.check_fixed(point)
        try:
            outcome = self._compare(point, ordinary)
        except (Undefined, Unresolved) as error:
            self.trouble, self.skipped = str(error), self.skipped + 1
            self.work += 500
            if isinstance(error, Undefined) and not self.gap and self._is_open(point):
                self.gap = point, str(error)
            return None
        self.work += outcome.run.work + 20
        if outcome.failure:
            self.counterexample = point, outcome.failure
            raise Found
        if outcome.closeness is not None:
            self.agreed.append((point, outcome))
            self.digits = min(self.digits, outcome.digits)
        return outcome

    def _compare(self, point: Point, patient: bool) -> Outcome:
        key = tuple(point[size] for size in self.space.sizes if size in self.space.extents)
        known = key in self._accuracy
        for accuracy in range(self._accuracy.get(key, 0), len(ACCURACIES)):
            allowance = ACCURACIES[accuracy][1]
            try:
                outcome = compare(self.claim, point, ACCURACIES[accuracy], patient)
            except TooMuchWork:
                self.work += 6 * allowance
                if known or not patient:
                    break
            else:
                self._accuracy[key] = accuracy
                self.work += 6 * (allowance - outcome.run.allowance)
                return outcome
        raise Unresolved("the integrals are too costly")

    def _is_open(self, point: Point) -> bool:
        """Whether a side is undefined near the point too, and not just at a pole or a 0/0."""
        sizes = {size: point[size] for size in self.space.sizes}
        for share in (Fraction(1, 10**45), Fraction(1, 1009)):
            other = self.space.draw(sizes, "generic")
            nearby = other and self.space.blend(point, other, share)
            if other is None or nearby is None:
                return False
            # Directions and whole numbers cannot be nudged, so they are drawn afresh.
            nearby |= {s: other[s] for s in self.space.symbols if nearby[s] is point[s]}
            try:
                compare(self.claim, nearby, ACCURACIES[max(self._accuracy.values(), default=0)])
            except Undefined:
                continue
            except Unresolved:
                pass
            return False
        return True

    def _ordinary(self) -> None:
        settings = self.space.size_settings
        rounds = max(1, 4 // max(len(settings), 1)) if self.space.symbols else 1
        for number, sizes in enumerate(settings * rounds):
            if self.work > 4 * self.effort and number >= 2 and self.agreed:
                return
            self.test(self.space.draw(sizes, "generic"), ordinary=True)

    def _finest(self) -> None:
        if self.agreed and self.digits == ACCURACIES[0][0] - 2:
            point = self.agreed[0][0]
            with suppress(ArithmeticError):
                if failure := compare(self.claim, point, FINEST).failure:
                    self.counterexample = point, failure
                    raise Found

    def _long_axes(self) -> None:
        """Let each size grow for as long as that stays cheap."""
        spent = self.work
        for ladder in self.space.larger_sizes():
            cost = max((outcome.run.work for _, outcome in self.agreed), default=0)
            for sizes in ladder if self.digits == DIGITS else []:
                # An array with two such axes is costly even to draw.
                square = any(len(shape_of(s)) > 1 or s.is_Matrix for s in self.space.symbols)
                if cost > self.effort // 40 or (square and max(sizes.values()) > 8):
                    break
                before = self.work
                self.test(self.space.draw(sizes, "generic"))
                self.test(self.space.draw(sizes, "level"))
                cost = (self.work - before) // 2
        self.work = spent

    def _unusual(self) -> None:
        sweep, styled = self.space.sweep(self.space.size_settings), self._styled()
        for _ in range(150):
            points = [p for p in (next(sweep, None), next(styled, None)) if p is not None]
            for point in points:
                if self.work < self.effort:
                    self.test(point)
            if self.work >= self.effort:
                break
        if self.gap:
            return
        self.work = 0
        self._switches()
        if self.claim.relation != "==" or self.claim.within is not None:
            self._climb()
            self._descend()

    def _styled(self) -> Iterator[Point | None]:
        settings = self.space.size_settings
        # A count that shares no factor with the styles' lets each style meet each size.
        settings = settings + settings[:1] * (len(settings) % 2 == 0)
        for _, sizes, style in zip(range(self.effort // 250), cycle(settings), cycle(STYLES)):
            yield self.space.draw(sizes, style)

    def _switches(self) -> None:
        """Close in on the places where a Piecewise changes branch, from both sides."""
        for one, other in switch_pairs(self.space, [(p, o.run.branches) for p, o in self.agreed]):

            def branches(point: Point) -> Any:
                outcome = self.test(point) if self.work < self.effort else None
                return outcome and outcome.run.branches

            bisect(self.space, one, other, branches)

    def _climb(self) -> None:
        """Move towards wherever an inequality comes closest to failing."""
        ranked = sorted(self.agreed, key=lambda pair: -pair[1].closeness)
        starts = [pair for pair in ranked if abs(pair[1].closeness) > mp.mpf(10) ** -30]
        for point, best in [*starts[:2], *self.agreed[:2]]:
            sizes, share = {size: point[size] for size in self.space.sizes}, Fraction(1, 2)
            for _ in range(self.effort // 600):
                other = self.space.draw(sizes, self.space.rng.choice(("generic", "wide", "uneven")))
                if other is None or self.work > 2 * self.effort:
                    break
                moved = self.space.blend(point, other, share)
                outcome = self.test(moved)
                if moved and outcome and outcome.closeness and outcome.closeness > best.closeness:
                    point, best, share = moved, outcome, min(2 * share, Fraction(1, 2))
                else:
                    share *= Fraction(3, 4)

    def _descend(self) -> None:
        """Minimise the margin in the scalars, which finds a corner too narrow to come across."""
        movable = [s for s in self.space.scalars if not s.is_integer]
        starts = [p for p, _ in self.agreed[:1] if all(type(p[s]) is Fraction for s in movable)]
        self.work = 0

        def margin(values: Any) -> float:
            point = starts[0] | dict(zip(movable, map(Fraction, values), strict=True))
            inside = all(point[s] in self.space.range_of(s, point) for s in movable)
            if self.work > self.effort // 2 or self.space.solved:
                raise StopIteration
            outcome = self.test(point) if inside and self.space.allows(point) else None
            return float(mp.asinh(-outcome.excess)) if outcome and outcome.closeness else 1e6

        if movable and starts:
            options = {"maxfev": 70 * len(movable), "xatol": 1e-12, "fatol": 0}
            with suppress(StopIteration):
                first = [float(starts[0][s]) for s in movable]
                minimize(margin, first, method="Nelder-Mead", options=options)

    def simplify(self) -> None:
        """Trade the counterexample for one in small integers and halves, if there is one."""
        if self.counterexample is None:
            return
        original = {size: self.counterexample[0][size] for size in self.space.sizes}
        self.work = 0
        for sizes in [original] * 24 if self.space.symbols else []:
            if self.work > self.effort:
                return
            try:
                self.test(self.space.draw(sizes, "simple"))
            except Found:
                return


def switch_pairs(space: Space, seen: list[tuple[Point, Any]]) -> list[tuple[Point, Point]]:
    """Pairs of points with the same sizes that take different branches."""
    groups: dict[Any, dict[Any, Point]] = {}
    for point, branches in seen:
        sizes = tuple(point[size] for size in space.sizes)
        groups.setdefault(sizes, {}).setdefault(tuple(branches), point)
    found = [list(group.values()) for group in groups.values()]
    return [(points[0], other) for points in found for other in points[1:3]][:4]


def bisect(space: Space, one: Point, other: Point, branches: Callable[[Point], Any]) -> None:
    """Call `branches` at points that close in on a switch between two points."""
    start, low, high = branches(one), Fraction(0), Fraction(1)
    for _ in range(14):
        middle = (low + high) / 2 if low else high / 8
        point = space.blend(one, other, middle)
        if point is None or (taken := branches(point)) is None:
            return
        low, high = (middle, high) if taken == start else (low, middle)
