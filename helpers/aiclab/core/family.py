"""What a family of distributions is: its parameters and its `log_prob`. All else follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy import inf, nan, pi

from ..numerics import Array, quietly, take
from ..numerics.quadrature import VAST, tabulate, with_tails
from .parameters import Parameter
from .rows import Rows

# A formula is often written for its support alone, with no guard. These are tried in turn.
_SUPPORTS = [(-inf, inf), (0, inf), (0, 1), (1, inf), (-pi, pi), (0, 2 * pi)]
_NO_CUTS = np.zeros((0, 0))
PARTIAL = (
    "Its probabilities total one on some rows and not on others, as when censoring is written by "
    "hand. So it has no CDF, mean or simulations. For those, write the likelihood of an exact "
    "value, and pass censored= to fit."
)


class Family(ABC):
    """A family of distributions. It is immutable and holds no data.

    A subclass gives `parameters` and `log_prob`. The other methods sum or integrate `log_prob`,
    and a subclass that knows a formula may replace them.

    Attributes
    ----------
    parameters : tuple of Parameter
        The free ones, one for each column of theta. The AIC counts these.
    discrete : bool
        It gives probabilities of whole numbers, and not a density.
    derived : tuple of Parameter
        Quantities that follow from the free parameters, and are reported with them.
    uses : tuple of str
        What it takes besides y, among "x", "group", "exposure", "trials" and "error".
    trusted : bool
        Its probabilities are known to total one, so that need not be checked.
    built_in : bool
        It is one of our own smooth formulas with a guess, and needs less care than a user's.
    """

    parameters: tuple[Parameter, ...]
    discrete: bool = False
    derived: tuple[Parameter, ...] = ()
    uses: tuple[str, ...] = ()
    trusted: bool = False
    built_in: bool = False

    @abstractmethod
    def log_prob(self, theta: Array, rows: Rows) -> Array:
        """The log-probability of each value of ``rows.y``, with all constants: (sets, points).

        theta is (sets, parameters), so write ``a, b = unpack(theta)``. Give -inf off the support.
        """

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        """log P(Y ≤ y), or with `upper` log P(Y > y). It is NaN where the total is not one."""
        found = np.zeros((len(theta), 1)) + rows.y  # y for each set, to be replaced by its tail
        cuts = np.floor(found) + 1 if self.discrete else found.copy()
        for points, edges, mass in self._tables(theta, rows, cuts):
            # With a zero at the end that the sum starts from, tails[k] is the mass beyond edges[k].
            mass = np.pad(mass, [(0, 0), (not upper, upper)])
            tails = mass[:, ::-1].cumsum(axis=1)[:, ::-1] if upper else mass.cumsum(axis=1)
            found[:, points] = take(tails, edges[:-1].searchsorted(cuts[:, points]))
        return np.log(found)

    def expected(self, theta: Array, rows: Rows) -> Array:
        """The mean at each point, or NaN if there is none. It need only broadcast to y's shape."""
        found = np.zeros((len(theta), rows.points))
        for points, edges, mass in self._tables(theta, rows):
            terms = mass * (edges[:-1] + edges[1:] - self.discrete) / 2
            is_far = abs(edges[1:]) > 1e12 * abs(rows.real).max()
            is_endless = abs(terms) @ is_far > 1e-4 * abs(terms).sum(axis=1)
            found[:, points] = np.where(is_endless, nan, terms.sum(axis=1))[:, None]
        return found

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        """`sets` simulated values at each point, from one row of theta."""
        found = rng.random((sets, rows.points))
        for points, edges, mass in self._tables(theta, rows):
            found[:, points] = np.interp(found[:, points], np.append(0, mass.cumsum()), edges)
        if np.isnan(found).any():
            raise ValueError(f"{self!r} cannot be simulated here. {PARTIAL}")
        return np.floor(found) if self.discrete else found

    def table(self, theta: Array, row: Rows, cuts: Array = _NO_CUTS) -> tuple[Array, Array]:
        """One row's distribution: the edges of cells, `cuts` among them, and each set's masses."""

        def density(y: Array) -> Array:
            log_p = self.log_prob(theta, row.repeated(len(y)).with_y(y[None]))
            if self.discrete and np.isnan(log_p).all() and 1 < len(y) < 500:
                return np.hstack([*map(density, y[:, None])])  # it may raise outside its support
            return np.exp(np.where(np.isfinite(log_p), np.minimum(log_p, 600), -inf))

        marks = np.quantile(row.real, np.linspace(0, 1, 17), method="lower")
        knots = np.union1d(cuts[np.isfinite(cuts)], [*marks, row.y[0, 0]])
        tables = []
        for low, high in _SUPPORTS:
            if low <= marks[0] and marks[-1] <= high:
                edges = with_tails(density, knots, (low, high + self.discrete))
                tables.append(tabulate(density, edges, self.discrete))
                if is_one(tables[-1][1].sum(axis=1)).any():
                    return tables[-1]
        return next((table for table in tables if table[1].sum() < VAST), tables[0])

    def _tables(
        self, theta: Array, rows: Rows, cuts: Array = _NO_CUTS
    ) -> Iterator[tuple[Any, ...]]:
        """For each distribution: its points, its edges, and its masses, scaled to total one."""
        for i in range(1 if rows.alike else rows.points):
            points = slice(i, None if rows.alike else i + 1)
            edges, mass = self.table(theta, rows.select(0).at([i]), cuts[:, points])
            total = mass.sum(axis=1, keepdims=True)
            yield points, edges, mass / np.where(is_one(total), total, nan)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.label for parameter in self.parameters)

    @property
    def n_params(self) -> int:
        return len(self.parameters)

    @cached_property
    def ranges(self) -> Array:
        """The parameters' lower ends and their upper ends."""
        return np.array([(one.low, one.high) for one in self.parameters], float).T

    @property
    def start(self) -> Array:
        """The values that the user offered, and NaN for the rest."""
        return np.array([one.start for one in self.parameters], float)

    @property
    def sigmas(self) -> int:
        """How many of the parameters are the standard deviation of Normal noise."""
        return sum(one.normal_noise for one in self.parameters)

    @cached_property
    def quantities(self) -> dict[str, Parameter]:
        """The free parameters by name, then the derived ones. Each knows its inputs in theta."""
        free = [replace(parameter, inputs=(i,)) for i, parameter in enumerate(self.parameters)]
        return {parameter.label: parameter for parameter in (*free, *self.derived)}

    @quietly
    def values(self, theta: Array) -> dict[str, Array]:
        return {name: quantity.value(theta) for name, quantity in self.quantities.items()}


def is_one(total: Array) -> Array:
    return abs(total - 1) < 1e-3
