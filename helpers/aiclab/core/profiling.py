"""Trace profile likelihoods: hold a quantity at a value, refit the rest, and see how much is lost.

A loss is measured by its root, sqrt(2 × loss), which counts standard errors on a parabola. A free parameter is held
exactly. Any other quantity is pulled toward its value by a penalty, and where it comes to rest is on its profile.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..numerics import Array, simplex
from ..numerics.differences import differentiate
from ..numerics.exploration import distinct_peaks
from ..numerics.newton import Surface, maximize
from ..numerics.penalty import penalised
from .model import Model, in_order
from .parameters import Parameter
from .rows import Rows
from .search import quietly, search

_DECADE = np.log(10)


@dataclass
class Walk:
    """The points of one profile on one side of the estimate, from the estimate outward."""

    quantity: Parameter
    side: int
    values: list[float]
    thetas: list[Array]
    size: float  # a change in the quantity that is likely to matter
    direction: Array  # how theta is expected to move with the quantity at first
    peaks: Array  # the quantity's values at rival peaks, which the walk must not step over
    others: Array  # thetas that may lie further along a ridge
    roots: list[float] = field(default_factory=lambda: [0.0])
    step: float = 0.0
    bound_tried: bool = False
    was_level: bool = False
    wall_at_zero: bool = False  # the profile is level up to zero, and the model is impossible beyond
    ended: bool = False

    @property
    def bound(self) -> float:
        return 0.0 if self.wall_at_zero else self.quantity.high if self.side > 0 else self.quantity.low

    def ahead(self) -> Array:
        """The distances to the rival peaks that are still to come."""
        distances = self.side * (self.peaks - self.values[-1])
        return distances[(distances > 1e-3 * self.size) & np.isfinite(distances) & (self.peaks != self.bound)]

    def next_value(self) -> float:
        here = self.values[-1]
        room, step = abs(self.bound - here), min(self.step, self.ahead().min(initial=np.inf))
        if step >= room and not self.bound_tried and self.quantity.formula is None:
            self.bound_tried = True
            return self.bound
        if self.is_at_zero():
            return -here
        if self.level_decades() > 0 and here * self.side < 0:
            room = min(room, abs(here))  # from far out on a plateau, come back in by decades
        return here + self.side * min(step, (0.99 if self.was_level and self.roots[-1] < 0.003 else 0.9) * room)

    def stop(self) -> None:
        """End the interval here."""
        self.values, self.thetas = [*self.values, self.values[-1]], [*self.thetas, self.thetas[-1]]
        self.roots, self.ended = [*self.roots, np.inf], True

    def is_at_zero(self) -> bool:
        """Whether the walk has come as near to zero as matters, and may cross it."""
        here = self.values[-1]
        return here * self.side < 0 and self.bound * self.side > 0 and abs(here) < 1e-20 * abs(self.values[0])

    def least_step(self) -> float:
        """A jump over a step as short as this is a true one."""
        here = self.values[-1]
        return 1e-13 * abs(here) + 1e-6 * min(abs(here - self.values[0]) or self.size, abs(here) or self.size)

    def predictions(self, value: float) -> list[Array]:
        """Where the best theta may be for a new value: where it was, or on a line or a power law from there."""
        here, theta = self.values[-1], self.thetas[-1]
        toward = theta + (self.others - theta) * ((value - here) / (self.quantity.stored(self.others) - here))[:, None]
        if len(self.values) == 1:
            return [theta, *toward, *[theta + self.direction * (value - here)] * 2]
        before, earlier = self.values[-2], self.thetas[-2]
        power = np.log(value / np.float64(here)) / np.log(here / np.float64(before))
        return [
            theta,
            *toward,
            theta + (theta - earlier) * (value - here) / (here - before),
            theta * (theta / earlier) ** power,
        ]

    def level_decades(self) -> float:
        """Over how many factors of ten the profile has lately been level."""
        values, losses = np.array(self.values), np.square(self.roots) * np.sign(self.roots) / 2
        first = np.flatnonzero(np.append(True, np.abs(losses - losses[-1]) > 0.003))[-1]
        if np.isfinite(self.bound):
            return float(np.log(abs(self.bound - values[first]) / abs(self.bound - values[-1])) / _DECADE)
        travelled = np.abs(values[[first, -1]] - values[0]) + max(abs(values[0]), self.size)
        return float(np.log(travelled[1] / travelled[0]) / _DECADE)


class Profiler:
    """Walks outward from the maximum of one likelihood, along many quantities at once."""

    @quietly()
    def __init__(
        self, model: Model, theta: Array, rows: Rows, rivals: Array | None = None, keep_order: bool = True
    ) -> None:
        self.theta, self.surface = theta, model.surface(rows)
        self.rivals = theta[:0] if rivals is None else rivals
        _, gradient, hessian = (part[0] for part in self.surface.slopes(theta, np.zeros(1, dtype=int)))
        self.top = self.surface.value(theta, np.zeros(1, dtype=int))[0]
        if keep_order:
            self.surface = in_order(model, self.surface, rows)

        # The curvature suggests how far to step. If it is singular, only each parameter's own is believed.
        firmness = np.nan_to_num(np.sqrt(np.abs(hessian.diagonal())) + np.abs(gradient), posinf=0)
        self.errors = np.where(firmness > 0, 1 / firmness, np.where(theta[0] == 0, 1e-3, np.abs(theta[0]) / 100))
        self.inside = (theta[0] > self.surface.low[0]) & (theta[0] < self.surface.high[0])
        coupled = np.outer(self.inside, self.inside) & np.isfinite(hessian).all()
        scaled = np.where(coupled, -hessian * np.outer(self.errors, self.errors), np.eye(len(firmness)))
        curvature, axes = np.linalg.eigh(scaled)
        inverse = (axes / (np.abs(curvature) + 1e-16)) @ axes.T
        self.inflation = np.sqrt(inverse.diagonal())
        noise = simplex.rounding_error(self.surface, theta, np.zeros(1, dtype=int))[0]
        self.is_on_a_ridge = self.inflation.max() > 1000 or noise > 1e-10 + 1e-12 * abs(self.top)
        if self.is_on_a_ridge and not rows.complete:
            self.surface = replace(self.surface, resolution=1e-6)
        self.others = theta[:0]
        if self.is_on_a_ridge and not self.surface.is_exact and (peaks := search(model, rows).peaks):
            ends = distinct_peaks(peaks, 3, 20)[0]  # those that stopped short show which way the ridge runs
            self.others = ends[np.isfinite(ends).all(axis=1)]
        self.covariance = np.outer(self.errors, self.errors) * (inverse if curvature[0] > 1e-6 else np.eye(len(axes)))

    @quietly()
    def walk(self, quantities: Sequence[Parameter], reach: float, rise: float) -> list[Walk]:
        """For each quantity a walk down and a walk up, until the root passes `reach`, in steps of about `rise`."""
        rise = min(rise, 0.35) if len(self.rivals) else rise
        walks = [self._begin(quantity, side, rise) for quantity in quantities for side in (-1, 1)]
        for _ in range(300):
            if not (going := [i for i, walk in enumerate(walks) if not walk.ended]):
                break
            targets = [walks[i].next_value() for i in going]
            starts = [walks[i].predictions(target) for i, target in zip(going, targets, strict=True)]
            widths = [abs(target - walks[i].values[-1]) for i, target in zip(going, targets, strict=True)]
            found = self._held([walks[i].quantity for i in going], targets, widths, np.array(starts))
            for i, target, value, theta, root in zip(going, targets, *found, strict=True):
                self._record(walks[i], walks[i ^ 1], target, value, theta, root, reach, rise)
        for walk in walks:
            if not walk.ended:
                walk.stop()
        return walks

    def _begin(self, quantity: Parameter, side: int, rise: float) -> Walk:
        def probe(points: Array) -> Array:
            return quantity.stored(points[0])[None, :, None]

        origin, gradient = quantity.stored(self.theta)[0], np.zeros(self.theta.size)
        gradient[list(quantity.inputs)] = 1
        if quantity.formula is not None:
            gradient = differentiate(probe, self.theta, self.surface.low, self.surface.high).scores[0, :, 0]
        pull = self.covariance @ np.nan_to_num(gradient, posinf=0, neginf=0)
        size = float(np.sqrt(gradient @ pull))
        size = size if 0 < size < np.inf else abs(origin) / 10 or 0.1
        walk = Walk(
            quantity, side, [origin], [self.theta[0]], size, pull / size**2, quantity.stored(self.rivals), self.others
        )
        is_ratio = quantity.reciprocal and quantity.formula is not None
        moot = is_ratio and not self.theta[0, list(quantity.inputs)].any()  # 0/0 could be anything
        walk.step, walk.ended = rise * size, origin == walk.bound or not np.isfinite(origin) or moot
        return walk

    def _record(
        self, walk: Walk, twin: Walk, target: float, value: float, theta: Array, root: float, reach: float, rise: float
    ) -> None:
        """Keep the point unless the profile jumped, aim the next step, and see if the walk is over."""
        here, walk.was_level = walk.values[-1], walk.was_level or walk.level_decades() > 1
        change = abs(min(root, reach + 2) - min(walk.roots[-1], reach + 2))
        aimed, taken = abs(target - here), walk.side * (value - here)
        if walk.is_at_zero() and change > 2.3 * rise:
            walk.wall_at_zero = walk.ended = True
        elif walk.was_level and walk.roots[-1] < 0.3 and change > 0.05 and self._is_noise(walk.thetas[-1], theta):
            walk.ended = True  # it stayed level for as long as it could be computed
        elif (change > 2.3 * rise or root == np.inf) and aimed > walk.least_step():
            walk.step = aimed * max(rise / max(change, 2.3 * rise), 0.1)
        elif not taken > 1e-3 * aimed:  # the quantity can go no further, so that is where its interval ends
            walk.step = aimed / 10
            if aimed < 1e-3 * walk.size or change < 1e-3:
                walk.stop()
        else:
            walk.values.append(value)
            walk.thetas.append(theta)
            walk.roots.append(root)
            growth = rise / change if change > rise / 10 else 100 if walk.was_level and abs(root) < 0.003 else 10
            walk.step = max(growth * aimed, walk.step if walk.peaks.size and growth >= 10 else 0)
            is_open = value == walk.bound or walk.level_decades() > (3 if max(twin.roots) > 0.5 else 35)
            walk.ended = is_open or (root > reach and not walk.ahead().size) or root == np.inf

    def _is_noise(self, first: Array, last: Array) -> bool:
        """Whether the likelihood between two points is jagged, as it is once rounding has swamped it."""
        reach = min(0.3, 0.03 * np.nanmin(np.abs(last / (first - last))))  # no parameter moves by more than 3%
        points = last + np.outer(np.linspace(0, reach, 12), first - last)
        values = self.surface.value(points, np.zeros(len(points), dtype=int))
        return bool(np.abs(np.diff(values, 6)).max() > 1e-4 * np.ptp(values) + 1e-3)

    def _held(
        self, quantities: list[Parameter], targets: Any, steps: Sequence[float], predictions: Array
    ) -> tuple[Array, Array, Array]:
        """The best fit with each quantity at its target: the values reached, the thetas, and their roots."""
        count, each = len(quantities), np.arange(len(quantities))
        fixed = np.full((count, self.theta.size), np.nan)
        pulled = list(dict.fromkeys(quantity for quantity in quantities if quantity.formula is not None))
        widths = np.full((count, len(pulled)), np.inf)
        for i, (quantity, target) in enumerate(zip(quantities, targets, strict=True)):
            if quantity.formula is None:
                fixed[i, quantity.inputs] = target
            else:
                widths[i, pulled.index(quantity)] = steps[i] / 10

        surface = self.surface.held(0 * each, fixed)
        if pulled:
            surface = penalised(
                surface, lambda at: np.column_stack([q.stored(at) for q in pulled]), np.c_[targets], widths
            )
        theta = self._best(surface, np.clip(predictions, surface.low[:, None], surface.high[:, None]))
        loss = np.nan_to_num(self.top - self.surface.value(theta, 0 * each), nan=np.inf, posinf=np.inf, neginf=np.inf)
        values = np.array([quantity.stored(theta[[i]])[0] for i, quantity in enumerate(quantities)])
        return values, theta, np.sign(loss) * np.sqrt(2 * np.abs(loss))

    def _best(self, surface: Surface, predictions: Array) -> Array:
        """Climb from the best prediction, and from each rival peak: the profile is the upper envelope of all."""
        (count, guesses, p), each = predictions.shape, np.arange(len(predictions))
        predictions = np.where(np.isfinite(predictions), predictions, predictions[:, :1])
        heights = surface.value(predictions.reshape(-1, p), each.repeat(guesses)).reshape(count, -1)
        start = predictions[each, np.where(np.isfinite(heights), heights, -np.inf).argmax(axis=1)]
        starts = np.hstack([start[:, None], np.broadcast_to(self.rivals, (count, *self.rivals.shape))])
        sets = each.repeat(starts.shape[1])
        peaks = maximize(surface, starts.reshape(-1, p), sets, 1e-6, steps=60 if surface.is_exact else 25)
        best = peaks.height.reshape(count, -1).argmax(axis=1) + each * starts.shape[1]
        theta, height, converged = (part[best] for part in peaks)
        stalled = np.flatnonzero(~converged & (height < self.top - 1e-3))  # one that is level with the top will do
        if stalled.size and not surface.is_exact:
            theta[stalled] = simplex.finish(surface, theta[stalled], height[stalled], stalled, 1e-7).theta
        return theta

    def returns(self, walk: Walk, cut: float) -> bool:
        """Whether a quantity that has gone to infinity comes back from the other side, as a ratio does past a zero."""
        first, last = walk.thetas[0], walk.thetas[-1]
        if max(walk.roots) > cut or not np.isinf([walk.quantity.low, walk.quantity.high]).all():
            return False
        beyond = np.array([last + 0.01 * (last - first), np.where(np.abs(last) > 30 * np.abs(first), -last, last)])
        beyond = np.clip(beyond, self.surface.low, self.surface.high)
        is_inside = self.surface.value(beyond, np.zeros(2, dtype=int)) > self.top - cut**2 / 2
        return not walk.wall_at_zero and bool(
            (is_inside & (walk.quantity.stored(beyond) * walk.side < 0) & (walk.values[-1] * walk.side > 0)).any()
        )

    @quietly()
    def ends(self, walks: list[Walk], cuts: Array) -> Array:
        """Where each walk last crosses its cut, by repeated interpolation; or its bound, if it never does."""
        found, brackets = np.array([walk.bound for walk in walks], dtype=float), {}
        for i, (walk, cut) in enumerate(zip(walks, cuts, strict=True)):
            last = max(j for j, root in enumerate(walk.roots) if root <= cut)
            points = list(zip(walk.values, walk.thetas, walk.roots, strict=True))[last : last + 2]
            if len(points) == 2:
                found[i] = walk.values[last]
                if points[1][2] < np.inf:
                    brackets[i] = points
        for attempt in range(40):
            if not brackets:
                break
            starts, steps = [], []
            for i, ((near, inner, below), (far, outer, above)) in brackets.items():
                fraction = 0.5 if attempt > 2 and attempt % 2 else (cuts[i] - below) / (above - below)
                found[i] = near + fraction * (far - near)
                starts.append([inner, outer, inner + fraction * (outer - inner)])
                steps.append(abs(walks[i].values[-1] - walks[i].values[-2]) / 30)
            which = list(brackets)
            points = list(
                zip(*self._held([walks[i].quantity for i in which], found[which], steps, np.array(starts)), strict=True)
            )
            for i, (value, theta, root) in zip(which, points, strict=True):
                (near, _, below), (far, _, above) = brackets[i]
                brackets[i][int(root > cuts[i])] = value, theta, min(root, 2 * cuts[i])
                is_close = abs(root - cuts[i]) < 3e-4 or abs(far - near) <= 1e-9 * abs(value)
                if is_close:  # finish along the secant
                    found[i] = value + (cuts[i] - root) * (far - near) / (above - below)
                    del brackets[i]
        return found
