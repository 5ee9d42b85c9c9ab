"""The observations and all that goes with them, for many data sets at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..numerics import Array, histograms, take

MAX_VALUES = 50_000_000
_BY_SET = ("y", "weights", "exposure", "censored", "error")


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
    exposure : (sets or 1, points)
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
    group: Array | None = None
    censored: Array | None = None
    truncated: tuple[float, float] | None = None
    observed: Array | None = None
    error: Array | None = None
    resolution: float = 0.0
    origin: float = 0.0

    def __len__(self) -> int:
        return len(self.weights)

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
    def complete(self) -> bool:
        """Whether nothing is censored, truncated or rounded."""
        return self.censored is None and self.truncated is None and not self.resolution

    @property
    def alike(self) -> bool:
        """Whether all the points of a group have one distribution."""
        return self.x is None and self.exposure is None

    @property
    def real(self) -> Array:
        return self.y if self.observed is None else self.observed

    @property
    def landmarks(self) -> Array:
        """A few values that span the real data."""
        return np.unique(np.quantile(self.real, np.linspace(0, 1, 17), method="lower"))

    @cached_property
    def predictors(self) -> list[Array]:
        """The numeric columns of x."""
        if isinstance(self.x, pd.DataFrame):
            return list(self.x.select_dtypes(["number", "bool"]).to_numpy(float).T)
        return [] if self.x is None else list(self.x.reshape(self.points, -1).T)

    @np.errstate(invalid="ignore")
    def total(self, terms: Array) -> Array:
        """Each set's weighted sum of a term for each point. An absent point adds nothing."""
        found = np.vecdot(self.weights, terms)
        if np.isnan(found).any():  # it may be 0 × infinity
            found = np.vecdot(self.weights, np.where(self.weights != 0, terms, 0.0))
        return found

    def average(self, terms: Array) -> Array:
        return self.total(terms) / self.n

    def _arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _BY_SET if getattr(self, name) is not None}

    def select(self, sets: Any) -> "Rows":
        """These sets, in this order. A single set serves for all, and is not copied."""
        if len(self) == 1:
            return self
        arrays = self._arrays().items()
        return replace(self, **{name: part[sets] for name, part in arrays if len(part) > 1})

    def repeat(self, times: int) -> "Rows":
        return self.select(np.arange(len(self)).repeat(times))

    def at(self, points: Any) -> "Rows":
        """These points of every set. With no x or group, each set may have its own row of them."""
        found: dict[str, Any] = {}
        for name, part in self._arrays().items():
            found[name] = take(part, points) if np.ndim(points) == 2 else part[..., points]
        if isinstance(self.x, pd.DataFrame):
            found["x"] = self.x.iloc[points].reset_index(drop=True)
        elif self.x is not None:
            found["x"] = self.x[points]
        if self.group is not None:
            found["group"] = self.group[points]
        return replace(self, observed=self.real, **found)

    def with_y(self, y: Array) -> "Rows":
        """Other values, none censored, at the same x, exposures and groups."""
        weights = np.ones((len(y), y.shape[-1]))
        return replace(self, y=y, weights=weights, censored=None, observed=self.real)

    def reweighted(self, weights: Array) -> "Rows":
        """The same points with other weights. Each set is repeated for its run of those."""
        rows = self.repeat(len(weights) // len(self))
        y = np.broadcast_to(rows.y, (len(weights), *rows.y.shape[1:]))
        censored = None if rows.censored is None else np.broadcast_to(rows.censored, weights.shape)
        return replace(rows, y=y, weights=weights, censored=censored)

    def members(self) -> list[Array]:
        """The points of each group."""
        if self.group is None:
            return [np.arange(self.points)]
        ends = np.bincount(self.group).cumsum()
        return np.split(np.argsort(self.group, kind="stable"), ends[:-1])

    def expanded(self) -> "Rows":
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
        """Whether rows with the same count, censoring and group are interchangeable."""
        return discrete and self.alike and self.y.ndim == 2

    def merged(self, discrete: bool) -> "Rows":
        """Counts that nothing tells apart become (distinct value, number of cells)."""
        if not self.can_merge(discrete):
            return self
        keys = self.y if self.censored is None else 3 * self.y + self.censored + 1
        groups = [slice(None)] if self.group is None else self.members()
        tallies = [tally(keys[:, points], self.weights[:, points]) for points in groups]
        group = np.repeat(np.arange(len(tallies)), [some.shape[1] for some, _ in tallies])
        keys, weights = map(np.hstack, zip(*tallies, strict=True))
        rows = replace(self, y=keys, weights=weights, group=None if self.group is None else group)
        return rows if self.censored is None else replace(rows, y=keys // 3, censored=keys % 3 - 1)


def tally(counts: Array, weights: Array) -> tuple[Array, Array]:
    """Each set's distinct counts in order, and their total weights."""
    if counts.min() >= 0 and counts.max() < 4 * counts.shape[1]:  # then binning beats sorting
        cells = histograms(counts, weights)
        return packed(np.arange(float(cells.shape[1])), cells)
    order = np.argsort(counts, axis=1)
    counts, weights = take(counts, order), take(weights, order)
    rank = (np.diff(counts, prepend=counts[:, :1]) != 0).cumsum(axis=1)
    cells = histograms(rank, weights)
    distinct = np.zeros(cells.shape)
    np.put_along_axis(distinct, rank, counts, axis=1)
    return packed(distinct, cells)


def packed(values: Array, weights: Array) -> tuple[Array, Array]:
    """Each set's points of positive weight. A short set is padded with absent copies of its first."""
    seen = weights > 0
    order = np.argsort(~seen, axis=1, kind="stable")[:, : max(seen.sum(axis=1).max(), 1)]
    values, weights = take(np.broadcast_to(values, seen.shape), order), take(weights, order)
    return np.where(weights > 0, values, values[:, :1]), weights.astype(float)
