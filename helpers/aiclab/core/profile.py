"""Walk along profile likelihoods: hold a quantity at a value, refit the rest, see what is lost.

A loss is measured by its root, sqrt(2 × loss), which counts standard errors on a parabola. A stiff
spring pulls the quantity toward a target, and wherever the climb comes to rest is on its profile.
The targets step outward until the root passes a cut, and then close in on it.

Doubt widens: a side on which the cut was not seen to be reached is left open.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..numerics import Array, quietly
from ..numerics.climb import Peaks, Surface, climb, simplex, with_springs
from ..numerics.differences import parabolas
from .model import Model, in_order
from .rows import Rows

TURNS = 60  # the budget of one walk
STEPS = 40  # and of each of its climbs
DOUBTS = 3  # a walk gives up once this many climbs beyond the cut have failed
CLOSE = 1e-3  # a root this near the cut is near enough to interpolate
FAR = 1e3  # a profile that is level at this many times the estimate's size stays level
STIFFNESS = 100  # the spring gives by one standard error at this fraction of the step


class Point(NamedTuple):
    """A point on a profile."""

    theta: Array
    value: float
    root: float


@dataclass
class Walk:
    """One side of one quantity's profile. The `path` holds its points within the cut, in order."""

    column: int
    side: int
    bound: float
    cut: float
    stride: float  # how much each step should add to the root
    step: float
    path: list[Point]
    beyond: Point | None = None  # the nearest point past the cut
    end: float | None = None  # where the cut was reached, if it was
    is_over: bool = False
    is_level: bool = False
    doubts: int = 0

    def __post_init__(self) -> None:
        self.last = self.path[0]
        self.far = FAR * (abs(self.last.value) + self.step)
        self._take(self.step)

    def ahead(self, value: float) -> float:
        """How far a value lies past the last point within the cut."""
        return self.side * (value - self.path[-1].value)

    @property
    def travelled(self) -> float:
        return -self.ahead(self.path[0].value)

    @property
    def is_lost(self) -> bool:
        """Whether it is open only because it stalled."""
        return self.end is None and not self.is_level

    def record(self, point: Point, converged: bool) -> None:
        """Note where a climb came to rest, and choose the next step."""
        if point.root > self.cut + CLOSE and not converged:  # a better climb might have lost less
            self.doubts += 1
            self.is_over = self.doubts >= DOUBTS
            self.step /= 4
        elif not self.ahead(point.value) > 1e-3 * self.step:
            self.is_over = True  # it can go no further
        else:
            slope = (point.root - self.last.root) / np.float64(point.value - self.last.value)
            crossing = point.value + (self.cut - point.root) / slope  # by the secant
            if point.root > self.cut:
                self.beyond = point
            else:
                self.path.append(point)
            if abs(point.root - self.cut) < CLOSE and abs(crossing - point.value) < self.step:
                self.end, self.is_over = crossing, True
            elif self.beyond:
                self._close_in(crossing)
            else:
                self._step_out(abs(slope))
            self.last = point

    def _step_out(self, slope: float) -> None:
        here, before = self.path[-1], self.path[-2]
        if self.travelled > self.far and abs(here.root - before.root) < 0.01:
            self.is_level = self.is_over = True
        rise = min(max(self.stride, here.root - 2), self.cut - here.root)
        self._take(min(rise / slope, 10 * self.step))

    def _close_in(self, crossing: float) -> None:
        """Try where the secant crosses the cut, or if that is outside the bracket, halfway."""
        assert self.beyond
        gap, size = self.ahead(self.beyond.value), abs(self.path[-1].value) + self.travelled
        self.step = self.ahead(crossing) if 0 < self.ahead(crossing) < gap else gap / 2
        self.step = min(self.step, 10 * size or np.inf)
        self.is_over = gap < 1e-7 * size  # the profile jumps here

    def _take(self, step: float) -> None:
        """Set the step, but not past the bound."""
        room = self.ahead(self.bound)
        self.step = min(step, room)
        if room <= 1e-40 * self.travelled or self.path[-1].value == self.bound:
            self.is_level = self.is_over = True


@dataclass(frozen=True)
class Profiler:
    """Walks along many quantities of one likelihood at once.

    Attributes
    ----------
    origins : (peaks, parameters)
        The maximum, and then any rival peaks. Each is walked from.
    quantities : function
        Given rows of theta, a column for each quantity.
    bounds : (quantities, 2)
    """

    model: Model
    rows: Rows
    origins: Array
    quantities: Callable[[Array], Array]
    bounds: Array

    @cached_property
    def surface(self) -> Surface:
        return in_order(self.model, self.rows)

    @cached_property
    def top(self) -> float:
        return self.surface.height(self.origins[:1], np.zeros(1, dtype=int))[0]

    def roots(self, theta: Array) -> Array:
        """Negative for a point that is higher than the maximum."""
        loss = self.top - np.fmax(self.surface.height(theta, np.zeros(len(theta), int)), -np.inf)
        return np.sign(loss) * np.sqrt(2 * np.abs(loss))

    def errors(self, theta: Array) -> Array:
        """Each quantity's standard error by the curvature at theta. It only sizes the first step."""
        _, (gradient,), (hessian,) = self.surface.slopes(theta[None], np.zeros(1, dtype=int))
        size = np.sqrt(np.abs(hessian.diagonal())) + np.abs(gradient) + 1e-100
        curvature, axes = np.linalg.eigh(np.nan_to_num(hessian / size / size[:, None]))
        bounds = self.surface.low, self.surface.high
        slopes = parabolas(lambda at, _: self.quantities(at), theta[None], *bounds).slope[0]
        along = axes.T @ (slopes / size[:, None])
        errors = np.sqrt(np.sum(along**2 / (np.abs(curvature[:, None]) + 1e-4), axis=0))
        return np.where((errors > 0) & (errors < np.inf), errors, 1)

    @quietly()
    def walks(self, cuts: Array, stride: float = 0.7) -> list[Walk]:
        """Walk down and up each quantity, from each origin that lies within its cut."""
        walks = []
        for theta, root in zip(self.origins, self.roots(self.origins), strict=True):
            values, errors = self.quantities(theta[None])[0], self.errors(theta)
            for j in np.flatnonzero(root < cuts):
                for side, bound in zip((-1, 1), self.bounds[j], strict=True):
                    start, step = Point(theta, values[j], root), stride * errors[j]
                    walks.append(Walk(j, side, bound, cuts[j], stride, step, [start]))
        self.run(walks)
        return walks

    def run(self, walks: list[Walk]) -> None:
        for _ in range(TURNS):
            walks = [walk for walk in walks if not walk.is_over]
            if not walks:
                return
            rest = self._pull(walks)
            values = self.quantities(rest.theta)
            for i, (walk, root) in enumerate(zip(walks, self.roots(rest.theta), strict=True)):
                walk.record(Point(rest.theta[i], values[i, walk.column], root), rest.converged[i])

    def _pull(self, walks: list[Walk]) -> Peaks:
        """Climb from each walk's last point within the cut, with a spring toward its next target."""
        column = np.array([walk.column for walk in walks])
        step = np.array([walk.side * walk.step for walk in walks])
        target = np.array([walk.path[-1].value for walk in walks]) + step

        def stretch(theta: Array, which: Array) -> Array:
            value = self.quantities(theta)[np.arange(len(theta)), column[which]]
            return (STIFFNESS * (value - target[which]) / step[which])[:, None]

        height, slopes, low, high = self.surface
        each = np.arange(len(walks))
        copies = Surface(
            lambda theta, which: height(theta, 0 * which),
            lambda theta, which: slopes(theta, 0 * which),
            low[0 * each],
            high[0 * each],
        )
        pulled = with_springs(copies, stretch)
        rest = climb(pulled, np.array([walk.path[-1].theta for walk in walks]), each, 1e-5, STEPS)
        is_beyond = self.roots(rest.theta) > [walk.cut for walk in walks]
        for i in np.flatnonzero(is_beyond & ~rest.converged):
            rest.theta[i], _, rest.converged[i] = simplex(pulled, rest.theta[i], i, effort=150)
        return rest
