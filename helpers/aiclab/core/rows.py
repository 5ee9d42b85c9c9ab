"""The observations and all that goes with them, for many data sets at once: replicates, folds or genes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..numerics import Array, histograms
from ..numerics.differences import Derivatives
from ..numerics.newton import Slopes

MAX_VALUES = 50_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Data sets to be fitted together. A single fit has one set.

    Attributes
    ----------
    y : (sets, points), or (sets, columns, points) for tables
    weights : (sets, points)
        How many times each point was seen. A point of weight zero is absent.
    x : array or DataFrame
        The predictors at each point, which all sets share.
    exposure : (1, points), or more rows, which the sets take in turn
    group : (points,)
        The number of each point's group.
    censored : (sets, points)
        1 where the true value is at least y, and -1 where it is at most y.
    truncated : (low, high)
        The closed range in which values could have been recorded.
    observed : array
        The real data, if y has been replaced. They show where probability is likely to lie.
    """

    y: Array
    weights: Array
    x: Any = None
    exposure: Array | None = None
    group: Array | None = None
    censored: Array | None = None
    truncated: tuple[float, float] | None = None
    observed: Array | None = None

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
        if self.exposure is None or len(self.exposure) in (1, len(self)):
            return 1.0 if self.exposure is None else self.exposure
        return np.tile(self.exposure, (len(self) // len(self.exposure), 1))

    @property
    def complete(self) -> bool:
        """Whether nothing is censored or truncated."""
        return self.censored is None and self.truncated is None

    @property
    def alike(self) -> bool:
        """Whether all the points of a group have one distribution."""
        return self.x is None and self.exposure is None

    @property
    def landmarks(self) -> Array:
        """A few values that span the real data."""
        seen = np.sort(self.y if self.observed is None else self.observed, axis=None)
        return np.unique(seen[np.linspace(0, seen.size - 1, 17).astype(int)])

    @cached_property
    def predictors(self) -> list[Array]:
        """The numeric columns of x."""
        if isinstance(self.x, pd.DataFrame):
            return list(self.x.select_dtypes(["number", "bool"]).to_numpy(float).T)
        return [] if self.x is None else list(self.x.reshape(self.points, -1).T)

    @np.errstate(invalid="ignore")
    def total(self, terms: Array) -> Array:
        """Each set's weighted sum of a term for each point. An absent point adds nothing, even an infinite term."""
        found = np.vecdot(self.weights, terms) if terms.shape[-1] == self.points else np.full(1, np.nan)
        return np.vecdot(self.weights, np.where(self.weights != 0, terms, 0.0)) if np.isnan(found).any() else found

    def summed(self, found: Derivatives) -> Slopes:
        """Each set's weighted sum of values, of scores and of Hessians."""
        return self.total(found.value), np.vecdot(found.scores, self.weights[:, None]), found.hessian(self.weights)

    def average(self, terms: Array) -> Array:
        return self.total(terms) / self.n

    def quantiles(self, levels: Any) -> Array:
        """(sets, levels): the lowest value at which each set's ECDF passes each level."""
        order = np.argsort(self.y, axis=1)
        below = np.take_along_axis(self.weights, order, axis=1).cumsum(axis=1)
        passed = np.clip(levels, 0, 1 - 1e-13) * below[:, -1:]
        at = np.array([counts.searchsorted(level, "right") for counts, level in zip(below, passed, strict=True)])
        return np.take_along_axis(self.y, np.take_along_axis(order, at, axis=1), axis=1)

    def select(self, sets: Array) -> "Rows":
        """These sets, in this order. A single set serves for all, and is not copied."""
        if len(self) == 1:
            return self
        in_a_run = len(sets) > 0 and sets[-1] - sets[0] == len(sets) - 1 and (sets[1:] > sets[:-1]).all()
        if in_a_run and len(sets) == len(self):
            return self
        which = slice(sets[0], sets[-1] + 1) if in_a_run else sets  # a slice makes no copy
        exposure, censored = self.exposure, None if self.censored is None else self.censored[which]
        if exposure is not None and len(exposure) > 1:
            exposure = exposure[sets % len(exposure)]
        y, weights = self.y[which], self.weights[which]
        return Rows(y, weights, self.x, exposure, self.group, censored, self.truncated, self.observed)

    def repeat(self, times: int) -> "Rows":
        return self.select(np.arange(len(self)).repeat(times))

    def at(self, points: Array | slice) -> "Rows":
        """These points of every set."""
        x = self.x.iloc[points].reset_index(drop=True) if isinstance(self.x, pd.DataFrame) else self.x
        x = x[points] if isinstance(x, np.ndarray) else x
        exposure, group, censored = (
            None if part is None else part[..., points] for part in (self.exposure, self.group, self.censored)
        )
        observed = self.y if self.observed is None else self.observed
        return Rows(
            self.y[..., points], self.weights[:, points], x, exposure, group, censored, self.truncated, observed
        )

    def with_y(self, y: Array) -> "Rows":
        """Other values, all exact, at the same x, exposures and groups."""
        observed = self.y if self.observed is None else self.observed
        weights = np.ones((len(y), y.shape[-1]))
        return Rows(y, weights, self.x, self.exposure, self.group, None, self.truncated, observed)

    def reweighted(self, weights: Array) -> "Rows":
        """The same points with other weights. Each set is repeated to match the number of rows of `weights`."""
        rows = self.repeat(len(weights) // len(self))
        y = np.broadcast_to(rows.y, (len(weights), *rows.y.shape[1:]))
        censored = None if rows.censored is None else np.broadcast_to(rows.censored, weights.shape)
        return replace(rows, y=y, weights=weights, censored=censored)

    def members(self) -> list[Array]:
        """The points of each group."""
        if self.group is None:
            return [np.arange(self.points)]
        return np.split(np.argsort(self.group, kind="stable"), np.bincount(self.group).cumsum()[:-1])

    def expanded(self) -> "Rows":
        """One set, with a point for each time that a value was seen."""
        if self.n[0] > MAX_VALUES:
            raise ValueError(
                f"This needs a row for each of the {self.n[0]:,.0f} observations, and the limit is {MAX_VALUES:,}. "
                "Profiles, the nonparametric bootstrap and cross-validation work on the frequencies as they are."
            )
        if (self.weights == 1).all():
            return self
        rows = self.at(np.arange(self.points).repeat(self.weights[0].astype(int)))
        return replace(rows, weights=np.ones(rows.weights.shape))

    def can_merge(self, discrete: bool) -> bool:
        """Whether rows with the same count, censoring and group are interchangeable."""
        return discrete and self.alike and self.y.ndim == 2

    def merged(self, discrete: bool) -> "Rows":
        """As few points as will do: counts that nothing tells apart become (distinct value, number of cells)."""
        if not self.can_merge(discrete):
            return self
        keys = self.y if self.censored is None else 3 * self.y + self.censored + 1
        if self.group is None:
            (keys, weights), group = tally(keys, self.weights), None
        else:
            tallies = [tally(keys[:, points], self.weights[:, points]) for points in self.members()]
            group = np.repeat(np.arange(len(tallies)), [some.shape[1] for some, _ in tallies])
            keys, weights = (np.hstack(parts) for parts in zip(*tallies, strict=True))
        y, censored = (keys, None) if self.censored is None else (keys // 3, keys % 3 - 1)
        return Rows(y, weights, None, None, group, censored, self.truncated)


def tally(values: Array, weights: Array, whole: bool = True) -> tuple[Array, Array]:
    """Each row's distinct values in order, and their total weights. Short rows are padded with absent points."""
    if whole and values.min() >= 0 and values.max() < 4 * values.shape[1]:
        cells = histograms(values, weights)
        return packed(np.arange(float(cells.shape[1])), cells)
    order = np.argsort(values, axis=1)
    values, weights = np.take_along_axis(values, order, 1), np.take_along_axis(weights, order, 1)
    rank = np.pad((values[:, 1:] != values[:, :-1]).cumsum(axis=1), [(0, 0), (1, 0)])
    totals = histograms(rank, weights)
    distinct = np.zeros(totals.shape)
    np.put_along_axis(distinct, rank, values, axis=1)
    return packed(distinct, totals)


def packed(values: Array, weights: Array) -> tuple[Array, Array]:
    """Move each row's points of positive weight to its front, and cut off what no row needs."""
    seen = weights > 0
    if len(seen) == 1 and seen.any():
        return values.reshape(1, -1)[seen][None], weights[seen][None].astype(float)
    lengths, values = seen.sum(axis=1, keepdims=True), np.broadcast_to(values, seen.shape)
    used = np.arange(max(lengths.max(), 1)) < lengths
    front, kept = np.zeros(used.shape), np.zeros(used.shape)
    front[used], kept[used] = values[seen], weights[seen]
    return np.where(used, front, np.take_along_axis(front, np.maximum(lengths - 1, 0), 1)), kept
