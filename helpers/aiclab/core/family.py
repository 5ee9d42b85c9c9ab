"""What a family of distributions is: its parameters and its `log_prob`. All else follows from those."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..numerics import Array
from ..numerics.differences import Derivatives, differentiate
from ..numerics.quadrature import Table, tabulate
from .parameters import Parameter
from .rows import Rows

TOTAL_TOLERANCE = 1e-3
# A formula is often written for its support alone, with no guard. These are tried in turn, if they hold the data.
_SUPPORTS = [(-np.inf, np.inf), (0, np.inf), (0, 1), (1, np.inf), (-np.pi, np.pi), (0, 2 * np.pi)]
_POLES = [(0, 100), (-1, 1)]  # a density that all but totals one may have a pole at an end of one of these
_COUNT_SUPPORTS = [(0, np.inf), (0, 2), (1, np.inf), (-np.inf, np.inf)]


@dataclass(frozen=True)
class Traits:
    """What a family takes, and what may be assumed of it. The defaults assume nothing."""

    takes_x: bool = False
    takes_exposure: bool = False
    takes_group: bool = False
    negative_counts: bool = False
    trusted: bool = False  # its probabilities are known to total one
    smooth: bool = False  # its likelihood has no kinks, edges or spikes, and its formulas never raise
    one_peak: bool = False  # a climb from its own starts, or from a similar fit, reaches the highest peak
    well_determined: bool = False  # complete counts pin down its parameters, so none need be profiled for a note
    moving_edge: bool = False  # an end of its support moves with its parameters
    pointwise: bool = True  # it may be given any subset of the rows


class Family(ABC):
    """A family of distributions. It is immutable and holds no data.

    A subclass gives `parameters` and `log_prob`, and for counts the class attribute ``discrete = True``. The other
    methods sum, integrate or take differences of `log_prob`, and a subclass that knows a formula may replace them.
    """

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """The free parameters, one for each column of theta. The AIC counts these."""

    @abstractmethod
    def log_prob(self, theta: Array, rows: Rows) -> Array:
        """The log-probability of each value of ``rows.y``, with all constants: shape (sets, points).

        theta has shape (sets, parameters), so write ``a, b = unpack(theta)``. Outside the support, give -inf.
        """

    @property
    def discrete(self) -> bool:
        """Whether it gives probabilities of whole numbers, and not a density."""
        return False

    @property
    def traits(self) -> Traits:
        return Traits()

    @property
    def derived(self) -> tuple[Parameter, ...]:
        """Quantities that follow from the free parameters, and are reported with them."""
        return ()

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        """log P(Y ≤ y), or with `upper` log P(Y > y). It is NaN where the probabilities do not total one."""
        found = np.full((max(len(theta), len(rows)), rows.points), np.nan)
        for i, points, some in _distributions(theta, rows):
            cuts, place = np.unique(some.y[0], return_inverse=True) if rows.alike else (some.y[0], 0)
            cuts = np.floor(cuts) + 1 if self.discrete else cuts
            table = self.table(theta[i % len(theta)], some, cuts[None] if rows.alike else cuts[:, None])
            segments = table.log_segments[:, ::-1] if upper else table.log_segments
            tails = np.logaddexp.accumulate(segments, axis=1) - np.log(_proper(table))[:, None]
            found[i, points] = (tails[:, -2::-1] if upper else tails[:, :-1])[:, place].ravel()
        return found

    def expected(self, theta: Array, rows: Rows) -> Array:
        """The expected value at each point, or NaN if there is none. It need only broadcast to the shape of y."""
        found = np.full((len(theta), rows.points), np.nan)
        for i, points, some in _distributions(theta, rows.select(np.zeros(1, dtype=int))):
            table = self.table(theta[i], some, moment=1)
            found[i, points] = np.bincount(table.owner, table.mass * table.at, len(table.totals)) / _proper(table)
        return found

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        """`sets` simulated values at each point, from one row of theta."""
        found = np.empty((sets, rows.points))
        for _, points, some in _distributions(theta, rows):
            table = self.table(theta[0], some)
            mass = table.mass / _proper(table)[table.owner]
            if np.isnan(mass).any() or not mass.size:
                raise ValueError(f"{self!r} cannot be simulated here, as its probabilities do not total one.")
            level = rng.random((sets, some.points)) + (0 if rows.alike else np.arange(some.points))
            piece = np.minimum(mass.cumsum().searchsorted(level, "right"), len(mass) - 1)
            found[:, points] = table.left[piece] + table.width[piece] * rng.random(level.shape)
        return np.floor(found) if self.discrete else found

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """`log_prob`, with its first and second derivatives by theta."""
        return self.differences(self.log_prob, theta, rows)

    def differences(
        self, log_prob: Callable[[Array, Rows], Array], theta: Array, rows: Rows, *limits: Array
    ) -> Derivatives:
        """The numerical derivatives of any log-probability of this family's. `limits` are those of `differentiate`."""
        present = (rows.weights != 0)[:, None]

        def probe(points: Array) -> Array:
            found = log_prob(points.reshape(-1, theta.shape[1]), rows.repeat(points.shape[1]))
            found = found.reshape(*points.shape[:2], -1)
            return found if present.all() else np.where(present, found, 0)

        return differentiate(probe, theta, *(limits or self.ranges))

    def table(self, theta: Array, rows: Rows, cuts: Array | None = None, moment: int = 0) -> Table:
        """The distribution at one theta in small pieces: once if the rows are alike, and otherwise for each point."""
        owners, landmarks = 1 if rows.alike else rows.points, rows.landmarks
        tables: list[Table] = []
        if cuts is None:
            cuts = rows.y[0, :owners, None]

        def log_density(y: Array, owner: Array) -> Array:
            try:
                return self.log_prob(theta[None], rows.at(owner).with_y(y[None]))[0]
            except Exception:  # a user's function may refuse values that are outside its support
                values = np.unique(y)
                if not (self.discrete and rows.alike and 1 < len(values) < 500):
                    return np.full(len(y), np.nan)
                each = [log_density(value[None], owner[:1]) for value in values]
                return np.concatenate(each)[values.searchsorted(y)]

        for low, high in _COUNT_SUPPORTS if self.discrete else [*_SUPPORTS, *_POLES]:
            if (low, high) in _POLES and not any((np.abs(table.totals - 1) < 0.2).all() for table in tables):
                break
            if low <= landmarks[0] and landmarks[-1] + self.discrete <= high:
                tables.append(tabulate(log_density, landmarks, cuts, (low, high), self.discrete, moment))
                if (np.abs(tables[-1].totals - 1) < (TOTAL_TOLERANCE if self.discrete else 1e-5)).all():
                    return tables[-1]
        return min(tables, key=_flaws)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.label for parameter in self.parameters)

    @cached_property
    def ranges(self) -> Array:
        """The parameters' lower ends and their upper ends."""
        return np.array([(parameter.low, parameter.high) for parameter in self.parameters], dtype=float).T

    @cached_property
    def quantities(self) -> dict[str, Parameter]:
        """The free parameters by name, then the derived ones. Each knows its inputs in theta."""
        free = [replace(parameter, inputs=(i,)) for i, parameter in enumerate(self.parameters)]
        return {parameter.label: parameter for parameter in (*free, *self.derived)}

    @np.errstate(all="ignore")
    def values(self, theta: Array) -> dict[str, Array]:
        return {name: quantity.value(theta) for name, quantity in self.quantities.items()}


def is_one(total: Array) -> Array:
    return np.abs(total - 1) < TOTAL_TOLERANCE


def _proper(table: Table) -> Array:
    """Each total, or NaN if it is not one."""
    return np.where(is_one(table.totals), table.totals, np.nan)


def _flaws(table: Table) -> tuple[int, int, float]:
    """How many totals are not one, how many are infinite, and how far the rest are from one."""
    proper = _proper(table)
    return np.isnan(proper).sum(), np.isinf(table.totals).sum(), np.nansum(np.abs(proper - 1))


def _distributions(theta: Array, rows: Rows) -> Iterator[tuple[int, slice, Rows]]:
    """Each set's number, with as many of its points as one table can hold."""
    size = rows.points if rows.alike else 200
    for i in range(max(len(theta), len(rows))):
        if np.isnan(theta[i % len(theta)]).any():
            continue
        for first in range(0, rows.points, size):
            points = slice(first, first + size)
            yield i, points, rows.select(np.array([i])).at(points)
