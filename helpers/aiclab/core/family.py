"""What a family of distributions is: its parameters and its `log_prob`. All else follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..numerics import Array
from ..numerics.differences import Derivatives, differentiate
from ..numerics.quadrature import Table, tabulate, with_tails
from .parameters import Parameter
from .rows import Rows

# A formula is often written for its support alone, with no guard. These are tried in turn.
_SUPPORTS = [(-np.inf, np.inf), (0, np.inf), (0, 1), (1, np.inf), (-np.pi, np.pi), (0, 2 * np.pi)]
_COUNT_SUPPORTS = [(0, np.inf), (0, 2), (1, np.inf), (-np.inf, np.inf)]


class Family(ABC):
    """A family of distributions. It is immutable and holds no data.

    A subclass gives `parameters` and `log_prob`. The other methods sum, integrate or take
    differences of `log_prob`, and a subclass that knows a formula may replace them.

    Attributes
    ----------
    discrete : bool
        It gives probabilities of whole numbers, and not a density.
    derived : tuple of Parameter
        Quantities that follow from the free parameters, and are reported with them.
    uses : tuple of str
        What it takes besides y, among "x", "group", "exposure", "trials" and "error".
    trusted : bool
        Its probabilities are known to total one, so that need not be checked.
    """

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """The free parameters, one for each column of theta. The AIC counts these."""

    @abstractmethod
    def log_prob(self, theta: Array, rows: Rows) -> Array:
        """The log-probability of each value of ``rows.y``, with all constants: (sets, points).

        theta is (sets, parameters), so write ``a, b = unpack(theta)``. Outside the support, give -inf.
        """

    discrete: bool = False
    derived: tuple[Parameter, ...] = ()
    uses: tuple[str, ...] = ()
    trusted: bool = False

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        """log P(Y ≤ y), or with `upper` log P(Y > y). It is NaN where the total is not one."""
        found = np.full((max(len(theta), len(rows)), rows.points), np.nan)
        cuts = np.broadcast_to(np.floor(rows.y) + 1 if self.discrete else rows.y, found.shape)
        for i, points, table in self._tables(theta, rows, cuts):
            for owner, own in enumerate([points] if rows.alike else points):
                first, last = table.owner.searchsorted([owner, owner + 1])
                log_mass = table.log_mass[first:last]
                below = table.at[first:last].searchsorted(cuts[i, own])
                sums = np.logaddexp.accumulate(np.append(-np.inf, log_mass[:: -1 if upper else 1]))
                found[i, own] = sums[-1 - below if upper else below]
        return found

    def expected(self, theta: Array, rows: Rows) -> Array:
        """The mean at each point, or NaN if there is none. It need only broadcast to y's shape."""
        found = np.full((len(theta), rows.points), np.nan)
        for i, points, table in self._tables(theta, rows.select([0]), power=1):
            is_far = np.abs(table.at) > 1e60 * np.abs(rows.real).max()
            is_endless = table.totals(np.abs(table.at) * is_far) > 1e-3 * np.abs(rows.real).max()
            found[i, points] = np.where(is_endless, np.nan, table.totals(table.at))
        return found

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        """`sets` simulated values at each point, from one row of theta."""
        found = np.empty((sets, rows.points))
        for _, points, table in self._tables(theta, rows):
            if np.isnan(table.log_mass).any():
                raise ValueError(f"{self!r} cannot be simulated here: it does not total one.")
            owner = 0 if rows.alike else np.arange(len(points))
            level = owner + rng.random((sets, len(points)))
            piece = np.exp(table.log_mass).cumsum()[:-1].searchsorted(level, "right")
            found[:, points] = table.at[piece] + table.width[piece] * rng.uniform(-0.5, 0.5, piece.shape)
        return found.round() if self.discrete else found

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """`log_prob`, with its first and second derivatives by theta."""
        return differences(self.log_prob, theta, rows, self.ranges)

    def table(self, theta: Array, rows: Rows, cuts: Array, power: int = 0) -> Table:
        """The distribution at one theta, for each of the rows, in pieces that end at its `cuts`."""

        def log_density(y: Array, owner: Array) -> Array:
            y = np.floor(y) if self.discrete else y
            try:
                return self.log_prob(theta[None], rows.at(owner).with_y(y[None]))[0]
            except Exception:  # a user's function may refuse a count that is outside its support
                if not (self.discrete and 1 < len(y) < 500):
                    return np.full(len(y), np.nan)
                return np.concatenate(list(map(log_density, y[:, None], owner[:, None])))

        marks, tables = rows.landmarks, []
        knots = np.hstack([np.tile(marks, (len(cuts), 1)), cuts.clip(-1e300, 1e300)])
        for support in np.array(_COUNT_SUPPORTS if self.discrete else _SUPPORTS):
            if support[0] <= marks[0] and marks[-1] + self.discrete <= support[1]:
                edges = with_tails(log_density, knots, support, power)
                tables.append(tabulate(log_density, edges, self.discrete))
                if (np.abs(tables[-1].totals() - 1) < 1e-5).all():
                    return tables[-1]
        return min(tables, key=_flaws)

    def _tables(
        self, theta: Array, rows: Rows, cuts: Array | None = None, power: int = 0
    ) -> Iterator[tuple[int, Array, Table]]:
        """Each set's number, some of its points, and their table, scaled to total exactly one."""
        for i in range(max(len(theta), len(rows))):
            own = rows.y[i % len(rows)] if cuts is None else cuts[i]
            chunks = 1 if rows.alike else rows.points // 200 + 1
            for points in np.array_split(np.arange(rows.points), chunks):
                knots = own[points, None]
                if rows.alike:  # one distribution serves for all
                    knots = own[None, :0] if cuts is None else np.unique(own)[None]
                table = self.table(theta[i % len(theta)], rows.select([i]).at(points), knots, power)
                totals = np.where(is_one(table.totals()), table.totals(), np.nan)
                yield i, points, table._replace(log_mass=table.log_mass - np.log(totals)[table.owner])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.label for parameter in self.parameters)

    @cached_property
    def ranges(self) -> Array:
        """The parameters' lower ends and their upper ends."""
        return np.array([(one.low, one.high) for one in self.parameters], dtype=float).T

    @cached_property
    def quantities(self) -> dict[str, Parameter]:
        """The free parameters by name, then the derived ones. Each knows its inputs in theta."""
        free = [replace(parameter, inputs=(i,)) for i, parameter in enumerate(self.parameters)]
        return {parameter.label: parameter for parameter in (*free, *self.derived)}

    @np.errstate(all="ignore")
    def values(self, theta: Array) -> dict[str, Array]:
        return {name: quantity.value(theta) for name, quantity in self.quantities.items()}


def differences(
    log_prob: Callable[[Array, Rows], Array], theta: Array, rows: Rows, bounds: Array
) -> Derivatives:
    """The numerical derivatives of any log-probability. An absent point has none."""

    def probe(points: Array, sets: Array) -> Array:
        some = rows.select(sets)
        return np.where(some.weights != 0, log_prob(points, some), 0)

    return differentiate(probe, theta, *bounds)


def is_one(total: Array) -> Array:
    return np.abs(total - 1) < 1e-3


def _flaws(table: Table) -> tuple[float, float]:
    """How many of the totals are not one, and how many are beyond all reason."""
    return np.sum(~is_one(table.totals())), np.sum(~(table.totals() < 1e30))
