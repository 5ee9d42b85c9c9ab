"""Walk along profile likelihoods: hold a quantity at a value, refit the rest, see what is lost.

A loss is measured by its root, sqrt(2 × loss), which counts standard errors on a parabola. A stiff
spring pulls the quantity toward a target, and wherever the climb comes to rest is on its profile.
The targets step outward until the root passes a cut, and then close in on it.

Doubt widens: a side on which the cut was not seen to be reached is left open.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import norm

from ..numerics import Array
from ..numerics.climb import Peaks, climb, heights, simplex, with_springs
from ..numerics.differences import parabolas
from .model import Model, in_order
from .rows import Rows

TURNS = 30  # the budget of one walk
STEPS = 20  # and of each of its climbs
TOLERANCE = 1e-3  # which need not be as exact as a fit
DOUBTS = 3  # a walk gives up once this many climbs have failed
CLOSE = 1e-3  # a root this near the cut is near enough to interpolate
LEVEL = 0.005  # a profile that loses less than this on a long step is level
STIFFNESS = 100  # to miss the target by a hundredth of a step costs ½ in log-likelihood


class Point(NamedTuple):
    """A point on a profile."""

    theta: Array
    value: float
    root: float


class Walk:
    """One side of one quantity's profile. It ends in one of two ways:

    - It is finished, at the cut, at the quantity's bound, or on a level that runs on for ever.
      Then its `step` is 0.
    - It is lost, after too many doubts or turns. Then it still has a `step` to take.

    Attributes
    ----------
    path : list of Point
        The points within the cut, from the start outward. The outermost is `here`.
    beyond : Point or None
        The nearest point that was found past the cut.
    latest : Point
        The newest point, whether within the cut or past it. The secant runs from this one.
    end : float
        Where the cut was reached. Until it is, this is the quantity's bound.
    step : float
        How far the next target lies from here.
    twin : Walk
        The walk that set out the other way.
    """

    beyond: Point | None = None
    doubts = 0

    def __init__(self, start: Point, column: Any, side: int, bound: Any, cut: float, step: float):
        self.path, self.here, self.latest = [start], start, start
        self.column, self.side, self.cut = column, side, cut
        self.end = self.bound = bound
        self.twin = self
        self.step = self.first_step = min(step, self.ahead(bound))

    def is_lost(self) -> bool:
        """Once the walking is over: whether it had yet to finish."""
        return self.step != 0

    def ahead(self, value: float) -> float:
        """How far outward from here a value lies."""
        return self.side * (value - self.here.value)

    def record(self, point: Point, converged: bool, stride: float) -> None:
        """Note where a climb came to rest, and choose the next step."""
        is_beyond, has_moved = point.root > self.cut, self.ahead(point.value) > self.step / 1000
        if not has_moved or (is_beyond and not converged):  # a better climb might have lost less
            # Try again with a nearer target. The spring's stiffness goes as 1/step², so a far
            # nearer one also pulls far harder on a climb that did not move.
            self.doubts += 1
            self.step /= 4 if has_moved else 1000
            return

        slope = (point.root - self.latest.root) / (point.value - self.latest.value)
        crossing = point.value + (self.cut - point.root) / slope  # where the secant meets the cut
        if is_beyond:
            self.beyond = point
        else:
            self.here = point
            self.path.append(point)

        is_at_cut = converged and abs(point.root - self.cut) < CLOSE
        if is_at_cut and abs(crossing - point.value) < self.step:
            self.end, self.step = crossing, 0
        elif self.beyond:
            self._close_in(self.ahead(self.beyond.value), self.ahead(crossing))
        else:
            # Aim to add a stride to the root. Past 2, as for a tiny p-value, aim to double it.
            rise = max(stride, point.root - 2)
            loss = abs(point.root**2 - self.latest.root**2) / 2
            self._go_on(min(rise, self.cut - point.root) / abs(slope), is_level=loss < LEVEL)
        self.latest = point

    def _go_on(self, step: float, is_level: bool) -> None:
        """Step outward, unless the walk has reached its bound, or is still level far out.

        A fit that ran off to infinity is level on both sides for many decades, and only then falls
        on the way back. So unless the other side has fallen, "far" is very far.
        """
        start = self.path[0].value
        travelled, room = -self.ahead(start), self.ahead(self.bound)
        other_side_has_fallen = self.twin.latest.root > 0.5
        is_far = travelled > (abs(start) + self.first_step) * (10 if other_side_has_fallen else 1e7)
        # A bound of zero may be approached and never reached, while the loss still grows with each
        # decade, as a midpoint's can. Eighty decades are as good as there.
        is_at_bound = room < 1e-80 * travelled
        self.step = 0 if is_at_bound or (is_far and is_level) else min(step, 10 * self.step, room)

    def _close_in(self, gap: float, secant: float) -> None:
        """Step into the gap between here and beyond: by the secant, or else by halves."""
        size, travelled = abs(self.here.value), -self.ahead(self.path[0].value)
        self.step = secant if 0 < secant < gap else gap / 2
        # A smooth root rises by about one over the way travelled; or on the way to zero, where a
        # profile goes by decades, over the value's own size. If it would have to rise a hundred
        # times as steeply to reach the cut within the gap, then it jumps, and the walk is lost.
        if 100 * gap < (self.cut - self.here.root) * min(size, travelled):
            self.doubts = DOUBTS  # which is to give up


class Profiler:
    """Walks along many quantities of one likelihood at once.

    `origins` holds the maximum, and then any rival peaks. `quantities` gives, for rows of theta, a
    column for each quantity.
    """

    stride = 0.7  # what each step aims to add to the root
    simplexes = 10  # how many more stalled climbs the simplex, which is slow, may finish

    def __init__(self, model: Model, rows: Rows, origins: Array, quantities: Callable) -> None:
        self.surface, self.origins, self.quantities = in_order(model, rows), origins, quantities
        self.top = heights(self.surface, origins)[0]

    def roots(self, theta: Array) -> Array:
        """Negative for a point that is higher than the maximum."""
        loss = self.top - heights(self.surface, theta)
        return np.sign(loss) * np.sqrt(2 * abs(loss))

    def walks(self, bounds: Any, cuts: Array, turns: int = TURNS) -> list[Walk]:
        """Walk down and up each quantity, toward its bounds, from each origin within its cut."""
        roots, (values, errors) = self.roots(self.origins), self._values_and_errors(self.origins)
        walks = []
        for i, j in np.argwhere(roots[:, None] < cuts):
            start = Point(self.origins[i], values[i, j], roots[i])
            for side, bound in zip((-1, 1), bounds[j]):
                walks.append(Walk(start, j, side, bound, cuts[j], self.stride * errors[i, j]))
            walks[-1].twin, walks[-2].twin = walks[-2:]
        return self.finish(walks, turns)

    def finish(self, walks: list[Walk], turns: int) -> list[Walk]:
        """Take all the walks onward, a step each at a time, until each is finished or lost."""
        for _ in range(turns):
            going = [walk for walk in walks if walk.step > 0 and walk.doubts < DOUBTS]
            if not going:
                break
            rest = self._pull(going)
            found = rest.theta, self.quantities(rest.theta), self.roots(rest.theta), rest.converged
            for walk, theta, values, root, converged in zip(going, *found):
                walk.record(Point(theta, values[walk.column], root), converged, self.stride)
        return walks

    def _values_and_errors(self, theta: Array) -> tuple[Array, Array]:
        """The quantities, and how far they move if each parameter alone moves by its error."""
        _, gradient, hessian = self.surface.slopes(theta, np.arange(len(theta)))
        firmness = np.sqrt(abs(hessian.diagonal(0, 1, 2))) + abs(gradient)
        firmness += 0.001 / (1 + abs(theta))  # for one that has no slope
        found = parabolas(lambda at, _: self.quantities(at), theta, *self.surface.bounds[:, 0])
        errors = norm(found.slope / firmness[..., None], axis=1)
        return found.value, np.where(errors > 0, errors, 1)

    def _pull(self, walks: list[Walk]) -> Peaks:
        """Climb from where each walk is, with a spring toward its next target."""
        thetas, values, _ = map(np.array, zip(*[walk.here for walk in walks]))
        columns = np.array([walk.column for walk in walks])
        steps = np.array([walk.side * walk.step for walk in walks])

        def stretch(theta: Array, which: Any) -> Array:
            moved = self.quantities(theta)[range(len(theta)), columns[which]] - values[which]
            return STIFFNESS * (moved / steps[which] - 1)[:, None]

        pulled = with_springs(self.surface, stretch)
        rest = climb(pulled, thetas[:, None], TOLERANCE, STEPS)[:, 0]
        is_beyond = self.roots(rest.theta) > [walk.cut for walk in walks]
        # Of all the walks (...), those that rest nine tenths of a step short, as at a cliff.
        is_barred = abs(stretch(rest.theta, ...)[:, 0]) > 0.9 * STIFFNESS
        for i in np.flatnonzero((is_beyond | is_barred) & ~rest.converged)[: self.simplexes]:
            self.simplexes -= 1
            rest[i] = simplex(pulled, rest.theta[i], TOLERANCE, i)
        return rest
