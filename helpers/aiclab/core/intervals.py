"""Profile intervals: where to cut each profile so that it covers as often as it says."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..numerics import Array
from ..numerics.exploration import distinct_peaks
from . import recording
from .changepoints import change_points, profiled
from .maximum import Maximum
from .model import factors
from .parameters import Parameter
from .profiling import Profiler, Walk
from .search import quietly, search

THROUGH_INFINITY = "it passes through infinity, so some values between may be ruled out"


class Trace(NamedTuple):
    """One quantity's profile."""

    profiler: Profiler
    down: Walk
    up: Walk
    cut: float  # the root at which its interval ends
    exact: tuple[float, float] | None  # the interval itself, if a formula gives it


def check_level(level: float) -> float:
    if not (isinstance(level, float) and 0 < level <= 0.999):
        raise ValueError(f"level must be a fraction above 0 and at most 0.999, such as 0.95, not {level!r}.")
    return level


def _factors(best: Maximum, quantities: Mapping[str, Parameter]) -> list[tuple[Maximum, dict[str, Parameter]]]:
    """A column or group that shares no parameter is profiled alone. What spans several is left to the whole."""
    left, found = {name: _finite(one, best.theta) for name, one in quantities.items()}, []
    for part in factors(best.model, best.rows):
        inner = np.full(best.theta.size, -1)
        inner[part.places] = np.arange(len(part.places))
        own = {name: left.pop(name).copy(inner) for name in list(left) if left[name].where == part.where}
        found.append((Maximum(part.model, best.theta[:, part.places], part.rows), own))
    return [(factor, some) for factor, some in [*found, (best, left)] if some]


def _finite(quantity: Parameter, theta: Array) -> Parameter:
    """A ratio is followed as its reciprocal, unless that is infinite, as for the alpha of a knockout."""
    if not (quantity.reciprocal and (formula := quantity.formula) and np.isinf(quantity.stored(theta)[0])):
        return quantity
    return replace(quantity, reciprocal=False, formula=lambda *inputs: 1 / formula(*inputs))


def _rivals(best: Maximum) -> Array | None:
    """A mixture's other peaks that are high enough to matter, with their states in order."""
    if not any(parameter.state is not None for parameter in best.model.parameters):
        return _other_change_points(best)
    peaks = best.peaks or search(best.model, best.rows).peaks
    if peaks is None:
        return None
    ends = distinct_peaks(peaks, 8, 6)[0]
    ends = best.model.tidy(ends[~np.isnan(ends).any(axis=1)], best.rows)
    losses = best.log_likelihood(best.theta, best.rows) - best.log_likelihood(ends, best.rows)
    return ends[(losses < 6) & (losses > 1e-3)]


def _other_change_points(best: Maximum) -> Array | None:
    """A change point's profile is jagged. These are its likeliest gaps, and the outermost of the likely ones."""
    found = []
    for j in change_points(best.model, best.rows, best.theta):
        thetas, heights = profiled(best.model, best.rows, best.theta[0], j)
        inside = (np.flatnonzero(heights > heights.max() - loss) for loss in (1.9, 2.3, 3.3, 5.4))
        outermost = [i for some in inside if some.size for i in some[[0, -1]]]
        likeliest = [i for i in np.argsort(-heights)[:6] if heights[i] > heights.max() - 5.4]
        found += list(thetas[np.unique(outermost + likeliest).astype(int)])
    return np.array(found) if found else None


@quietly()
def trace(best: Maximum, quantities: Mapping[str, Parameter], level: float, fine: bool = False) -> dict[str, Trace]:
    """Walk each profile past the cut for this level; or if `fine`, further and in steps short enough to draw."""
    found = {}
    for factor, own in _factors(best, quantities):
        profiler, degrees = (
            Profiler(factor.model, factor.theta, factor.rows, _rivals(factor)),
            factor.degrees(),
        )
        widest = float(np.max(_cut(level, *degrees or ())))
        names, size = list(own), max(1, 20_000 // factor.theta.size**2)
        for some in (names[i : i + size] for i in range(0, len(names), size)):
            reach, rise = (max(3.4, widest + 0.3), 0.3) if fine else (widest, widest / 1.9)
            walks = profiler.walk([own[name] for name in some], reach, rise)
            for name, down, up in zip(some, walks[::2], walks[1::2], strict=True):
                found[name] = Trace(profiler, down, up, *_calibration(factor, degrees, down, up, level))
    return {name: found[name] for name in quantities}


def _cut(level: float, n: Array | None = None, q: Array | None = None) -> Array:
    """The root of χ²₁(level); or with Normal noise, of n log(1 + F(1, n − q)/(n − q)), which is exact for a line."""
    if n is None or q is None:
        return special.ndtri((1 + level) / 2)
    return np.sqrt(n * np.log1p(special.stdtrit(n - q, (1 + level) / 2) ** 2 / (n - q)))


def _calibration(
    best: Maximum, degrees: tuple[Array, Array] | None, down: Walk, up: Walk, level: float
) -> tuple[float, tuple[float, float] | None]:
    """The cut for one quantity, and sigma's exact interval, which follows from RSS/σ² ~ χ²(n − q)."""
    if degrees is None:
        return float(_cut(level)), None
    (n, q), share = degrees, np.ones(best.rows.points)
    if np.ptp(n) or np.ptp(q):  # groups with a sigma each count by how much this quantity moves their rows
        thetas = np.array([walk.thetas[min(1, len(walk.thetas) - 1)] for walk in (down, up)])
        moved = np.diff(recording.log_recorded(best.model, thetas, best.rows), axis=0)[0]
        share = best.rows.weights[0] * np.nan_to_num(moved**2, posinf=0) + 1e-300
    exact: Any = None
    quantity = up.quantity
    noises = [j for j, one in enumerate(best.model.parameters) if one.normal_noise]
    needed = quantity.inputs
    if quantity.formula is not None:  # it may be a function of one sigma alone, such as a variance
        nudged = best.theta + np.diag(1e-3 * np.abs(best.theta[0]) + 1e-12)
        needed = tuple(np.flatnonzero(quantity.stored(nudged) != quantity.stored(best.theta)))
    if len(needed) == 1 and needed[0] in noises and best.rows.complete:
        if len(noises) > 1:
            share = np.where(best.rows.group == noises.index(needed[0]), 1.0, 0.0)
        size, spare = np.array([n, n - q]) @ share / share.sum()
        thetas = best.theta.repeat(2, axis=0)
        thetas[:, needed[0]] *= np.sqrt(size / special.chdtri(spare, [(1 - level) / 2, (1 + level) / 2]))
        exact = tuple(np.sort(quantity.stored(thetas)))
    return float(np.average(_cut(level, n, q), weights=share)), exact


def _widened(ends: Array, one: Trace, traces: Iterable[Trace]) -> Array:
    """Every point within the cut belongs in the interval, even if only another quantity's profile came upon it."""
    if one.profiler.theta.size > 12:
        return ends
    walks = [walk for other in traces if other.profiler is one.profiler for walk in (other.down, other.up)]
    inside = [
        theta
        for walk in walks
        for theta, root in zip(walk.thetas, walk.roots, strict=True)
        if 0 <= root < one.cut - 0.01
    ]
    values = one.up.quantity.stored(np.array(inside))
    return np.array([np.fmin.reduce([ends[0], *values]), np.fmax.reduce([ends[1], *values])])


@quietly()
def intervals(traces: Mapping[str, Trace]) -> pd.DataFrame:
    """`low` and `high` for each quantity, and a column `note` if there is anything to say."""
    ends = {name: one.exact for name, one in traces.items()}
    for profiler in dict.fromkeys(one.profiler for one in traces.values()):
        names = [name for name, one in traces.items() if one.profiler is profiler and one.exact is None]
        size = max(1, 20_000 // profiler.theta.size**2)
        for some in (names[i : i + size] for i in range(0, len(names), size)):
            walks = [walk for name in some for walk in (traces[name].down, traces[name].up)]
            found = profiler.ends(walks, np.repeat([traces[name].cut for name in some], 2))
            ends |= dict(zip(some, map(tuple, found.reshape(-1, 2)), strict=True))
    rows = {}
    for name, one in traces.items():
        quantity, pair = one.up.quantity, np.array(ends[name])
        splits = one.exact is None and any(one.profiler.returns(walk, one.cut) for walk in (one.down, one.up))
        if one.exact is None:
            pair = _widened(pair, one, traces.values())
        pair = np.array([-np.inf, np.inf]) if splits else pair
        low, high = np.abs(1 / pair[::-1]) if quantity.reciprocal else pair
        reached = [f"{end:g}".replace("inf", "infinity") for end in (low, high) if end in (quantity.low, quantity.high)]
        notes = [f"runs to {' and to '.join(reached)}"] if reached and low < high else []
        if splits:
            notes.append(THROUGH_INFINITY)
        if min(one.down.roots + one.up.roots) < -0.15:
            notes.append("passes a higher peak than the fit's")
        rows[name] = [low, high, "; ".join(notes)]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["low", "high", "note"])
    return table if (table["note"] != "").any() else table.drop(columns="note")
