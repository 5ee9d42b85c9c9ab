"""Profile intervals: where each profile sets out from, where it is cut, and how it is read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from numpy import inf
from scipy.special import chdtri, ndtri, stdtrit

from ..numerics import Array, quietly
from .changepoints import change_points, in_each_gap
from .maximum import Maximum
from .model import factors, has_states
from .parameters import Parameter
from .profile import TURNS, Point, Profiler, Walk
from .search import search
from .soundness import is_ordinary
from .starts import distinct

MOST_SCOUTED = 12  # with more parameters than this, a second look would cost too much
THROUGH_INFINITY = "it passes through infinity, so some values between may be ruled out"


def check_level(level: float) -> float:
    if not (isinstance(level, float) and 0 < level <= 0.999):
        raise ValueError(
            f"level must be a fraction above 0 and at most 0.999, such as 0.95, not {level!r}."
        )
    return level


def cut(level: float, degrees: tuple[float, float] | None) -> float:
    """The root of χ²₁; or with Normal noise, of n log(1 + F(1, n − q)/(n − q)), as for a line."""
    if degrees is None:
        return ndtri((1 + level) / 2)
    n, q = degrees
    return np.sqrt(n * np.log1p(stdtrit(n - q, (1 + level) / 2) ** 2 / (n - q)))


class Profiles(Profiler):
    """The profiles of a fit. They set out from its rival peaks too, and from the likely gaps of
    a change point, whose profile is jagged."""

    def __init__(self, best: Maximum, quantities: Callable[[Array], Array]) -> None:
        model, (theta,), rows = best
        peaks = (best.peaks or search(model, rows))[0]
        peaks = peaks[is_ordinary(peaks.height)]  # a spike is no rival
        rivals = peaks.theta[distinct(peaks.height, 8)]  # equal peaks are one fit, relabelled
        origins = [theta, model.tidy(rivals, rows)[1:]]
        self.jumping = change_points(model, rows, theta)
        for j in self.jumping:
            thetas, heights = in_each_gap(model, rows, theta, j)
            losses = np.arange(0.1, 6, 0.2)  # of which one lies just within any cut
            outermost = [np.flatnonzero(heights > heights.max() - loss)[[0, -1]] for loss in losses]
            origins.append(thetas[np.unique(outermost)])
        # A rough surface may have several ridges, and walks along the parameters find them. So any
        # parameter that is not among the quantities, to judge by its value, is walked as a scout.
        self.is_rough = len(theta) <= MOST_SCOUTED and (has_states(model) or not model.built_in)
        self.needs_scout = self.is_rough & ~np.isin(theta, quantities(best.theta))
        super().__init__(model, rows, np.vstack(origins), lambda at: np.c_[quantities(at), at])

    def ends(self, bounds: Any, cuts: Array) -> list[tuple[float, float, str]]:
        """Each quantity's low and high end, which span those of all its walks, and any note."""
        count = len(cuts)
        cuts = np.r_[cuts, min(cuts) * self.needs_scout]  # at a cut of 0, no scout sets out
        walks = self.walks([*bounds, *self.surface.bounds[:, 0].T], cuts, turns=0)
        for _ in range(TURNS):  # one at a time, so that needless walks drop out
            self.finish(_undecided(walks), turns=1)
        # Look again if any walk set out from a rival, where the root is not 0, or did not close.
        if self.is_rough and any(walk.path[0].root or walk.end == walk.bound for walk in walks):
            walks += self._second_look(walks, count)
        return [self._span([one for one in walks if one.column == j]) for j in range(count)]

    def _span(self, walks: list[Walk]) -> tuple[float, float, str]:
        """The range that the walks along one quantity cover, and any note."""
        note = ""
        for walk in filter(Walk.is_lost, _undecided(walks)):
            # It may have seen past the cut. A profile can leap there, as an EC50's does at a dose.
            # But toward infinity, or if a parameter is vast, a leap is likely to be rounding.
            is_tame = walk.side * walk.here.value < 0 and max(abs(walk.here.theta)) < 1e8
            if walk.beyond and (is_tame or self.jumping.size or walk.here.root > 0.9 * walk.cut):
                walk.end = walk.beyond.value
            else:
                note = "its profile could not be followed, so an end is left open"
        if min(point.root for walk in walks for point in walk.path) < -0.15:
            note = "passes a higher peak than the fit's"
        if any(self._returns(walk) for walk in walks if np.isinf(walk.end)):
            return -inf, inf, THROUGH_INFINITY
        ends = [walk.end for walk in walks]
        return min(ends), max(ends), note

    def _second_look(self, walks: list[Walk], count: int) -> list[Walk]:
        """A walk follows one ridge, and another ridge may reach further.

        So each side of the `count` quantities that closed is walked again, from the few furthest
        places where any walk ended. These walks can only widen the interval, and one that gets lost
        counts as far as it got.
        """
        thetas, _, roots = map(np.array, zip(*[walk.here for walk in walks]))
        values, again = self.quantities(thetas), []
        # The walks are in order of origin and then of quantity, so these are the maximum's own.
        for walk in [one for one in _undecided(walks) if one in walks[: 2 * count]]:
            j, side, step = walk.column, walk.side, walk.first_step
            for i in distinct(side * values[:, j] / step, 3):
                start = Point(thetas[i], values[i, j], roots[i])
                again.append(Walk(start, j, side, walk.bound, walk.cut, step))
        for walk in filter(Walk.is_lost, self.finish(again, turns=10)):
            walk.end, walk.step = walk.here.value, 0
        return again

    def _returns(self, walk: Walk) -> Any:
        """Whether a quantity that went to infinity comes back with the other sign, as a ratio can.

        It is sought where the parameters that ran to infinity or to zero have their signs turned.
        """
        last = walk.here.theta
        growth = abs(last / walk.path[0].theta)
        turned = np.where([growth > 30, growth < 1 / 30], -last, last).clip(*self.surface.bounds)
        is_opposite = self.quantities(turned)[:, walk.column] * walk.here.value < 0
        return any(is_opposite & (self.roots(turned) < walk.cut))


def _undecided(walks: list[Walk]) -> list[Walk]:
    """Once one walk has run all the way to a bound, the others on that side can add nothing."""
    decided = {(one.column, one.side) for one in walks if one.end == one.bound and not one.step}
    return [one for one in walks if (one.column, one.side) not in decided]


def batches(best: Maximum, quantities: Mapping[str, Parameter]) -> Iterator[tuple[Maximum, dict]]:
    """Quantities that can be profiled together, each lot with its fit.

    A group that shares nothing is profiled alone. The size of a lot bounds the memory.
    """
    left = dict(quantities)
    for part in factors(best.model, best.rows):
        # If the part's places are [2, 5], then within[2] is 0 and within[5] is 1. No other is read.
        within = part.places.searchsorted(np.arange(best.theta.size))
        if names := [name for name, one in left.items() if one.where == part.where]:
            own = Maximum(*part.at(best.theta))
            yield own, {name: left.pop(name).copy(within) for name in names}
    for lot in batched(left.items(), 20_000 // best.theta.size**2 + 1):
        yield best, dict(lot)


def followed(best: Maximum, quantities: Collection[Parameter]) -> tuple[Profiles, Any, Array]:
    """Their profiles and bounds, and a power for each: one that is infinite is followed as 1/it.

    Such a quantity, like the alpha of a Poisson, lies between 0 and infinity. So does 1/it.
    """

    def values(theta: Array) -> Array:
        return np.column_stack([one.value(theta) for one in quantities])

    powers = np.where(np.isinf(values(best.theta)[0]), -1.0, 1.0)
    limits = best.model.bounds(best.rows)[:, 0].T
    bounds = [(one.low, one.high) if one.formula else limits[one.inputs] for one in quantities]
    return Profiles(best, lambda theta: values(theta) ** powers), bounds, powers


def is_exact(best: Maximum, quantity: Parameter) -> Any:
    """Whether it is a Normal sigma, whose interval follows from RSS/σ² ~ χ²(n − q).

    That fails with censoring or truncation, and with rounding to a step that is large beside it.
    """
    _, theta, rows = best
    return quantity.normal_noise and rows.uncut and rows.resolution <= quantity.value(theta)


@quietly
def intervals(whole: Maximum, quantities: Mapping[str, Parameter], level: float) -> pd.DataFrame:
    """`low` and `high` for each quantity, and a column `note` if there is anything to say."""
    rows: dict[str, Any] = dict.fromkeys(quantities)
    for best, lot in batches(whole, quantities):
        profiles, bounds, powers = followed(best, lot.values())
        cuts = np.array([cut(level, best.degrees(one.where)) for one in lot.values()])
        found = zip(lot.items(), profiles.ends(bounds, cuts), powers)
        for (name, one), (*ends, note), power in found:
            ends = sorted(ends**power)
            if is_exact(best, one):
                n, q = best.degrees(one.where)
                squares = chdtri(n - q, [[(1 - level) / 2], [(1 + level) / 2]])
                ends, note = one.value(best.theta * np.sqrt(n / squares)), ""  # only sigma is read
            if reached := [f"{end:g}" for end in ends if end in (one.low, one.high)]:
                note = f"runs to {' and to '.join(reached)}; ".replace("inf", "infinity") + note
            rows[name] = *ends, note.removesuffix("; ")
    return with_notes(rows)


def with_notes(rows: dict[str, Any], *first: str) -> pd.DataFrame:
    """A table of any `first` columns, `low`, `high`, and `note` unless that would be empty."""
    table = pd.DataFrame(rows.values(), [*rows], [*first, "low", "high", "note"])
    return table if any(table.note) else table.drop(columns="note")
