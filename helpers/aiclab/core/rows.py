"""The observations and all that goes with them, for many data sets at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import vecdot

from ..numerics import Array, histograms, take

MAX_VALUES = 50_000_000
_BY_SET = ("y", "weights", "censored")  # the fields whose first axis is the sets
_BY_POINT = (*_BY_SET, "exposure", "error", "group")  # and those whose last axis is the points


@dataclass(frozen=True, eq=False)
class Rows:
    """Data sets to be fitted together: replicates, folds or genes. A single fit has one set.

    Attributes
    ----------
    y : (sets, points), or (sets, columns, points) for tables
    weights : (sets, points)
        How many times each point was seen. A point of weight zero is absent.
    x : array or DataFrame
        The predictors at each point, which all sets share.
    exposure : (1, points)
        What the expected count is in proportion to: a cell's size, or a Binomial's trials.
    group : (points,)
        The number of each point's group.
    censored : (sets, points)
        1 where the true value is at least y, and -1 where it is at most y.
    truncated : (low, high)
        The closed range of true values that could have been recorded.
    observed : array
        The real data, if y has been replaced. They show where probability is likely to lie.
    error : (1, points)
        Each point's known standard deviation.
    resolution, origin : float
        If the resolution is not 0, values were rounded to origin + a multiple of it.
    """

    y: Array
    weights: Array
    x: Any = None
    exposure: Array | None = None
    group: Any = None
    censored: Array | None = None
    truncated: tuple[float, float] | None = None
    observed: Array | None = None
    error: Array | None = None
    resolution: float = 0.0
    origin: float = 0.0

    def __len__(self) -> int:
        return len(self.weights)

    def __iter__(self) -> Iterator[Rows]:
        """Each set by itself."""
        return map(self.select, range(len(self)))

    @property
    def points(self) -> int:
        return self.y.shape[-1]

    @cached_property
    def n(self) -> Array:
        """The number of observations in each set."""
        return self.weights.sum(axis=1)

    @property
    def scale(self) -> Any:
        """The exposure of each point, or 1 if there is none."""
        return 1.0 if self.exposure is None else self.exposure

    @property
    def side(self) -> Any:
        """How each point is censored, or 0 if none is."""
        return 0 if self.censored is None else self.censored

    @property
    def uncut(self) -> bool:
        """Whether nothing is censored or truncated."""
        return self.censored is None and not self.truncated

    @property
    def complete(self) -> bool:
        """Whether nothing is censored, truncated or rounded."""
        return self.uncut and not self.resolution

    @property
    def alike(self) -> bool:
        """Whether all the points of a group have one distribution."""
        return self.x is None and self.exposure is None

    @property
    def real(self) -> Array:
        return self.y if self.observed is None else self.observed

    @cached_property
    def predictors(self) -> list[Array]:
        """The numeric columns of x."""
        return list(pd.DataFrame(self.x).select_dtypes(["number", "bool"]).to_numpy(float).T)

    def total(self, terms: Array) -> Array:
        """Each set's weighted sum of a term for each point. An absent point adds nothing."""
        return vecdot(self.weights, terms if self._is_full else np.where(self.weights, terms, 0))

    @cached_property
    def _is_full(self) -> Any:
        return self.weights.all()

    def average(self, terms: Array) -> Array:
        return self.total(terms) / self.n

    def _indexed(self, names: tuple[str, ...], index: Any, **changes: Any) -> Rows:
        """A copy in which those of the named fields that are present have been indexed."""
        for name in names:
            if vars(self)[name] is not None:
                changes[name] = vars(self)[name][index]
        return replace(self, **changes)

    def select(self, sets: Any) -> Rows:
        """This set, or these in this order. A single set serves for all, and is not copied."""
        return self if len(self) == 1 else self._indexed(_BY_SET, np.ravel(sets))

    def at(self, points: Any) -> Rows:
        """These points of every set."""
        x = None if self.x is None else getattr(self.x, "iloc", self.x)[points]
        return self._indexed(_BY_POINT, (..., points), x=x, observed=self.real)

    def repeated(self, count: int) -> Rows:
        """So many copies of the first point, each seen once."""
        copies = self.at(np.zeros(count, int))
        return copies.with_y(copies.y)

    def as_exact(self) -> Rows:
        """The same values, as if nothing had been censored, truncated or rounded."""
        return replace(self, censored=None, truncated=None, resolution=0.0)

    def present(self) -> Rows:
        """One set, without its absent points."""
        return self if self._is_full else self.at(self.weights[0] > 0)

    def with_y(self, y: Array) -> Rows:
        """Other values, none censored, at the same x, exposures and groups."""
        weights = np.ones((len(y), y.shape[-1]))
        return replace(self, y=y, weights=weights, censored=None, observed=self.real)

    def reweighted(self, weights: Array) -> Rows:
        """The same points with other weights. Each set is repeated for its run of those."""
        sets = np.arange(len(self)).repeat(len(weights) // len(self))
        return replace(self._indexed(_BY_SET, sets), weights=weights)

    def rounded(self, y: Any) -> Any:
        """The nearest values on the grid, if there is one."""
        if not self.resolution:
            return y
        return self.origin + self.resolution * np.round((y - self.origin) / self.resolution)

    def members(self) -> list[Array]:
        """The points of each group."""
        if self.group is None:
            return [np.arange(self.points)]
        ends = np.bincount(self.group).cumsum()
        return np.split(self.group.argsort(kind="stable"), ends[:-1])

    def expanded(self) -> Rows:
        """One set, with a point for each time that a value was seen."""
        if self.n[0] > MAX_VALUES:
            raise ValueError(
                f"This needs a row for each of the {self.n[0]:,.0f} observations, and the limit is "
                f"{MAX_VALUES:,}. Profiles, the nonparametric bootstrap and cross-validation work "
                "on the frequencies as they are."
            )
        if (self.weights == 1).all():
            return self
        rows = self.at(np.arange(self.points).repeat(self.weights[0].astype(int)))
        return replace(rows, weights=np.ones(rows.weights.shape))

    def can_merge(self, discrete: bool) -> bool:
        """Whether rows with the same count and group are interchangeable."""
        return discrete and self.alike and self.y.ndim == 2 and self.censored is None

    def merged(self, discrete: bool) -> Rows:
        """Such counts become (distinct value, number of cells), unless they lie too thinly."""
        if not (self.can_merge(discrete) and 0 <= self.y.min() <= self.y.max() < 50 * self.points):
            return self
        return self.shrunk(_tally)

    def shrunk(self, shrink: Callable[[Rows], dict[str, Any]]) -> Rows:
        """Fewer points in place of each group's. `shrink` gives their arrays, by name."""
        if self.group is None:
            return replace(self, **shrink(self))
        each = [shrink(self.at(points)) for points in self.members()]
        found: Any = {name: np.hstack([one[name] for one in each]) for name in each[0]}
        group = np.repeat(range(len(each)), [one["y"].shape[1] for one in each])
        return replace(self, group=group, **found)


def _tally(rows: Rows) -> dict[str, Array]:
    """Each set's distinct counts, and their cells. A short set is padded with absent points."""
    cells = histograms(rows.y, rows.weights)
    longest = np.count_nonzero(cells, axis=1).max()
    values = np.argsort(cells == 0, axis=1, kind="stable")[:, : longest or 1]
    return {"y": values.astype(float), "weights": take(cells, values)}
