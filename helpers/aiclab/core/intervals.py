"""Profile intervals: where to cut each profile, so that it covers as often as it says."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ..numerics import Array, quietly
from .changepoints import change_points, in_each_gap
from .maximum import Maximum
from .model import factors, has_states
from .parameters import Parameter
from .profile import Point, Profiler, Walk
from .search import search
from .starts import distinct

THROUGH_INFINITY = "it passes through infinity, so some values between may be ruled out"
_WIDEST = 6  # a loss beyond which no peak lies within any interval


def check_level(level: float) -> float:
    if not (isinstance(level, float) and 0 < level <= 0.999):
        raise ValueError(
            f"level must be a fraction above 0 and at most 0.999, such as 0.95, not {level!r}."
        )
    return level


@dataclass(frozen=True)
class Profiles:
    """The profiles of some quantities of one fit. `quantities` and `bounds` are as for `Profiler`."""

    best: Maximum
    quantities: Callable[[Array], Array]
    bounds: Array

    @cached_property
    def _jumping(self) -> Array:
        return change_points(self.best.model, self.best.rows, self.best.theta)

    @cached_property
    def profiler(self) -> Profiler:
        """It sets out from a mixture's other peaks too, and from a change point's other gaps."""
        model, theta, rows = self.best.model, self.best.theta, self.best.rows
        origins = [theta]
        if has_states(model):
            peaks = self.best.peaks or search(model, rows)
            chosen = distinct(peaks.height, 8)[0, 1:]
            loss = peaks.height[0, 0] - peaks.height[0, chosen]
            origins.append(model.tidy(peaks.theta[0, chosen[(loss > 1e-3) & (loss < _WIDEST)]], rows))
        for j in self._jumping:
            thetas, heights = in_each_gap(model.surface(rows), rows, theta[0], 0, j)
            chosen = list(np.argsort(-heights)[:6])
            for loss in np.linspace(1, _WIDEST, 11):  # the outermost gaps, for any cut
                chosen += list(np.flatnonzero(heights > heights.max() - loss)[[0, -1]])
            origins.append(thetas[np.unique(chosen)])
        return Profiler(model, rows, np.vstack(origins), self.quantities, self.bounds)

    @cached_property
    def _depends(self) -> Array:
        """(quantities, parameters): which of the parameters move each quantity."""
        theta = self.best.theta
        nudged = theta + np.diag(1e-3 * np.abs(theta[0]) + 1e-12)
        return (self.quantities(nudged) != self.quantities(theta)).T

    @cached_property
    def degrees(self) -> Array | None:
        """With Normal noise, each quantity's n and q. A small group counts most, as it errs most."""
        degrees = self.best.degrees()
        if degrees is None:
            return None
        shares = (self._depends + 1e-300) / degrees[0]
        return degrees @ shares.T / shares.sum(axis=1)

    def cuts(self, level: float) -> Array:
        """The root of χ²₁; or with Normal noise, of n log(1 + F(1, n − q)/(n − q)), as for a line."""
        if self.degrees is None:
            return np.full(len(self.bounds), special.ndtri((1 + level) / 2))
        n, q = self.degrees
        t = special.stdtrit(n - q, (1 + level) / 2)
        return np.sqrt(n * np.log1p(t**2 / (n - q)))

    @cached_property
    def of_sigma(self) -> Array:
        """Which quantities depend on one Normal sigma alone, and so have an exact interval."""
        is_sigma = [parameter.normal_noise for parameter in self.best.model.parameters]
        return (self._depends.sum(axis=1) == 1) & (self._depends @ is_sigma) & self.best.rows.complete

    def _exact(self, j: int, level: float) -> Array:
        """From RSS/σ² ~ χ²(n − q)."""
        assert self.degrees is not None
        n, q = self.degrees[:, j]
        factor = np.sqrt(n / special.chdtri(n - q, [(1 - level) / 2, (1 + level) / 2]))
        thetas = self.best.theta * np.where(self._depends[j], factor[:, None], 1)
        return np.sort(self.quantities(thetas)[:, j])

    @quietly()
    def ends(self, level: float) -> list[tuple[float, float, list[str]]]:
        """Each quantity's low and high end, and what should be said of them."""
        cuts = np.where(self.of_sigma, -np.inf, self.cuts(level))
        walks = self.profiler.walks(cuts)
        walks += self._onward(walks)
        found = []
        for j in range(len(cuts)):
            own = [walk for walk in walks if walk.column == j]
            ends = self._exact(j, level) if self.of_sigma[j] else list(map(self._end, own))
            notes = []
            if any(walk.is_lost and self._end(walk) == walk.bound for walk in own):
                notes.append("the profile could not be followed to its end")
            if any(map(self._returns, own)):
                ends, notes = [-np.inf, np.inf], [THROUGH_INFINITY]
            if any(point.root < -0.15 for walk in own for point in walk.path):
                notes.append("passes a higher peak than the fit's")
            found.append((min(ends), max(ends), notes))
        return found

    def _end(self, walk: Walk) -> float:
        """Where the cut was reached, or a change point jumped past it; or else the bound."""
        if walk.end is not None:
            return walk.end
        if walk.beyond and self._jumping.size and not walk.doubts:
            return walk.beyond.value
        return walk.bound

    def _onward(self, walks: list[Walk]) -> list[Walk]:
        """One quantity's walk may come upon a point past another's end. Walk on from there."""
        points = [point for walk in walks for point in walk.path]
        if not points:
            return []
        values = self.quantities(np.array([point.theta for point in points]))
        roots, found = np.array([point.root for point in points]), []
        for (j, side), walk in {(walk.column, walk.side): walk for walk in walks}.items():
            end = max(side * self._end(one) for one in walks if (one.column, one.side) == (j, side))
            reach = np.where(roots < walk.cut - 0.02, np.fmax(side * values[:, j], -np.inf), -np.inf)
            i = reach.argmax()
            if reach[i] > end:
                start, step = Point(points[i].theta, values[i, j], roots[i]), reach[i] - end
                found.append(Walk(j, side, walk.bound, walk.cut, walk.stride, step, [start]))
        self.profiler.run(found)
        return found

    def _returns(self, walk: Walk) -> bool:
        """Whether a quantity that went to infinity comes back with the other sign, as a ratio can.

        It is sought where the parameters that ran to infinity or to zero have their signs turned.
        """
        if walk.end is not None or np.isfinite(self.bounds[walk.column]).any():
            return False
        first, last = walk.path[0].theta, walk.path[-1].theta
        growth = np.abs(last / first)
        turned = np.where([growth > 30, growth < 1 / 30], -last, last)
        turned = turned.clip(*self.best.model.ranges)
        is_opposite = self.quantities(turned)[:, walk.column] * walk.path[-1].value < 0
        return bool((is_opposite & (self.profiler.roots(turned) < walk.cut)).any())


def batches(
    best: Maximum, quantities: Mapping[str, Parameter]
) -> Iterator[tuple[dict[str, Parameter], Profiles]]:
    """Quantities that can be profiled together. A group that shares nothing is profiled alone."""
    left = {name: _finite(one, best.theta) for name, one in quantities.items()}
    for part in factors(best.model, best.rows):
        inner = np.zeros(best.theta.size, dtype=int)
        inner[part.places] = np.arange(len(part.places))
        names = [name for name, one in left.items() if one.where == part.where]
        own = {name: left.pop(name).copy(inner) for name in names}
        yield from _batches(Maximum(part.model, best.theta[:, part.places], part.rows), own)
    yield from _batches(best, left)


def _batches(
    best: Maximum, quantities: dict[str, Parameter]
) -> Iterator[tuple[dict[str, Parameter], Profiles]]:
    names, size = list(quantities), 20_000 // best.theta.size**2 + 1  # that bounds the memory
    for i in range(0, len(names), size):
        some = {name: quantities[name] for name in names[i : i + size]}
        limits = best.model.bounds(best.rows)[:, 0].T
        bounds = [(one.low, one.high) if one.formula else limits[one.inputs] for one in some.values()]

        def columns(theta: Array, some: dict[str, Parameter] = some) -> Array:
            return np.column_stack([one.stored(theta) for one in some.values()])

        yield some, Profiles(best, columns, np.array(bounds))


@quietly()
def _finite(quantity: Parameter, theta: Array) -> Parameter:
    """A ratio is followed as its reciprocal, unless that is infinite, as for a knockout's alpha."""
    formula = quantity.formula
    if not (quantity.reciprocal and formula and np.isinf(quantity.stored(theta)[0])):
        return quantity
    return replace(quantity, reciprocal=False, formula=lambda *inputs: 1 / formula(*inputs))


@quietly()
def intervals(best: Maximum, quantities: Mapping[str, Parameter], level: float) -> pd.DataFrame:
    """`low` and `high` for each quantity, and a column `note` if there is anything to say."""
    rows = {}
    for some, profiles in batches(best, quantities):
        for (name, one), (low, high, notes) in zip(some.items(), profiles.ends(level), strict=True):
            if one.reciprocal:
                low, high = np.abs(np.reciprocal([high, low]))
            reached = [f"{end:g}" for end in (low, high) if end in (one.low, one.high)]
            if reached and low < high:
                notes.insert(0, "runs to " + " and to ".join(reached).replace("inf", "infinity"))
            rows[name] = low, high, "; ".join(notes)
    return with_notes({name: rows[name] for name in quantities})


def with_notes(rows: dict[str, tuple[float, float, str]]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["low", "high", "note"])
    return table if (table["note"] != "").any() else table.drop(columns="note")
