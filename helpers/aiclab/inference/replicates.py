"""Dishes, not cells, as the unit: estimate each replicate, and apply a t test to the estimates."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..columns import MAX_GROUPS, labels
from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..fitting import Fit, fit_observations
from ..models.distribution import Distribution
from ..models.groups import ByGroup
from ..models.likelihood import Likelihood
from ..numerics import Array

FEW = 10  # fewer rows than this say too little about a noise of their own
_LOOSE = 0.3  # if even an interval of this level is open, the estimate is where a search stopped
ALIKE = "the replicates are all alike"


def noise(model: Model) -> list[str]:
    """The parameters that set the scatter and not the level: sigma, alpha, or a family's shapes."""
    if isinstance(model, Distribution) and "scale" in model.names:
        return [name for name in model.names if name not in ("loc", "scale")]
    quantities = model.freeing(["alpha"]).quantities
    return [name for name, one in quantities.items() if one.normal_noise or one.reciprocal]


def refit(fit: Fit, model: Model, **changes: Any) -> Fit:
    """Another model for the fit's data, with any of their fields changed."""
    data = replace(fit.data, index=None, **changes)
    if "group" not in model.uses:
        data = replace(data, rows=replace(data.rows, group=None), groups=())
    return fit_observations(model, data)


def grouped(fit: Fit) -> ByGroup:
    """The fitted model as a `ByGroup`, of one group if it had none."""
    model = fit.maximum.model
    return model if isinstance(model, ByGroup) else ByGroup(model, groups=("",))


def mean(fit: Fit, theta: Array) -> Array:
    """The mean for each row of one group's theta, for each unit of any exposure."""
    row = replace(fit.data.rows.at(slice(1)), exposure=None, group=None)
    return grouped(fit).inner.expected(theta, row)[:, 0]


def name_of_mean(fit: Fit) -> str | None:
    """The parameter that is the mean, or else "mean". A curve, table or `Likelihood` has None."""
    model = grouped(fit).inner
    is_written = isinstance(getattr(model, "model", model), Likelihood)
    if fit.data.rows.x is not None or fit.data.columns or is_written:
        return None
    theta = np.linspace([0.3], [0.4], len(model.names)).T  # at which nothing is equal by chance
    values = model.values(theta)
    return next((name for name in values if np.isclose(values[name], mean(fit, theta))), "mean")


class TTest(NamedTuple):
    """An estimate, with its standard error and that error's degrees of freedom."""

    estimate: Any
    error: Any
    degrees: Any

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, *samples: Array) -> "TTest":
        """The mean of one sample, or by Welch's method that less another's. Rows are replicates."""
        variances = [one.var(axis=0, ddof=1) / len(one) for one in samples]
        total = sum(variances)
        doubt = sum(own**2 / (len(one) - 1) for own, one in zip(variances, samples, strict=True))
        first, *other = (one.mean(axis=0) for one in samples)
        return cls(first - sum(other), np.sqrt(total), total**2 / doubt)

    def interval(self, level: float) -> Array:
        """The estimate, and the low and high ends, which are NaN if the replicates are alike."""
        reach = self.error * stdtrit(self.degrees, (1 + level) / 2)
        return np.array([self.estimate, self.estimate - reach, self.estimate + reach])

    @property
    def p_value(self) -> Any:
        return 2 * stdtr(self.degrees, -abs(self.estimate) / self.error)


class Replicates:
    """A fit's rows, split into replicates. One label in two conditions is two replicates.

    Attributes
    ----------
    condition, label, name : array
        For each replicate, in order of the first two: its group's number, its label, and both.
    member : array
        The number of each row's replicate.
    are_rows : bool
        Each replicate is one row, or holds one x, so it can have no fit of its own.
    """

    def __init__(self, fit: Fit, replicate: Any, role: str = "replicate") -> None:
        codes, found = labels(replicate, role, MAX_GROUPS)
        fit.data.check_paired(**{role: replicate})
        seen = np.flatnonzero(fit.data.rows.weights[0])
        self.fit, self.split, self.rows = fit, grouped(fit), fit.data.rows.at(seen)
        group = 0 * seen if self.rows.group is None else self.rows.group
        pairs, self.member = np.unique([group, codes[seen]], axis=1, return_inverse=True)
        self.condition, self.label = pairs[0], np.array([str(found[i]) for i in pairs[1]])
        self.name = np.array([f"{self.split.groups[i]} #{found[j]}".strip() for i, j in pairs.T])
        counts = np.bincount(self.condition)
        if counts.min() < 2:
            raise ValueError(
                f"{self.split.groups[counts.argmin()] or 'A condition'} has just one {role}, so no "
                "method can tell a difference between conditions from one between dishes. That "
                "takes at least two independent dishes, slides or animals for each condition."
            )
        self.sizes = self.total(1)
        self.are_rows = self.sizes.max() == 1
        if self.rows.x is not None:
            self.are_rows = self._distinct(self.rows.x).max() == 1

    def total(self, values: Any) -> Array:
        """Each replicate's sum of a value for each row."""
        return np.bincount(self.member, self.rows.weights[0] * values)

    def _distinct(self, values: Any) -> Array:
        return pd.DataFrame(values).groupby(self.member).nunique().to_numpy()

    @cached_property
    def levelled(self) -> Fit:
        """The fit in which replicates may differ: each has its own parameters, or is one row."""
        if self.sizes.max() == 1:
            return self.fit
        if self.are_rows:
            return self._fit_of_means()
        shared = list(self.split.shared)
        if self.sizes.min() < FEW or self._distinct(self.rows.y[0]).min() == 1:
            shared = shareable(self.fit)
        rows, names = replace(self.rows, group=self.member), tuple(self.name.tolist())
        return refit(self.fit, ByGroup(self.split.model, shared), rows=rows, groups=names)

    def _fit_of_means(self) -> Fit:
        if self.split.discrete or self.rows.censored is not None:
            raise ValueError(
                "Each replicate holds one x, so its rows must become one, and counts or censored "
                "values cannot be averaged. Give one row for each replicate, such as its total."
            )
        first = self.rows.at(np.unique(self.member, return_index=True)[1])
        means = np.array([self.total(self.rows.y[0]) / self.sizes])
        rows = replace(first, y=means, weights=np.ones(means.shape))
        return refit(self.fit, self.fit.model, rows=rows)

    @property
    def theta(self) -> Array:
        """Unless they `are_rows`, a row for each replicate, for ``grouped(levelled).inner``."""
        return self.levelled.maximum.theta[0, grouped(self.levelled).places]

    @cached_property
    @np.errstate(all="ignore")
    def estimates(self) -> pd.DataFrame:
        """A row for each replicate, and a column for each quantity that it has of its own.

        A value is infinite if it has run off, and NaN if it might be anything.
        """
        rows, average, table = self.rows, name_of_mean(self.fit), pd.DataFrame(index=self.name)
        if self.are_rows:
            if average and rows.complete:
                table[average] = self.total((rows.y / rows.scale)[0])
            return table
        split = grouped(self.levelled)
        imposed = {split.inner.names.index(name) for name in {*split.shared} - {*self.split.shared}}
        for name, values in split.inner.values(self.theta).items():
            one = split.inner.quantities[name]
            if name not in self.levelled and imposed.isdisjoint(one.inputs):
                table[name] = self._determined(one, values) if self.levelled.notes else values
        if average == "mean":
            table[average] = mean(self.levelled, self.theta)
        if average and rows.censored is not None:
            table.loc[self.total(rows.censored[0] < 1) == 0] = np.inf  # it had no events
        return table

    def _determined(self, one: Parameter, values: Array) -> Array:
        ends = self._loose.loc[[replace(one, where=(name,)).label for name in self.name]]
        is_anything = (ends["low"] <= one.low) & (ends["high"] >= one.high)
        cases = [is_anything, np.isinf(ends["high"]), np.isinf(ends["low"])]
        return np.select(cases, [np.nan, np.inf, -np.inf], values)

    @cached_property
    def _loose(self) -> pd.DataFrame:
        return self.levelled.summary(_LOOSE)

    def undetermined(self, name: str, conditions: Any) -> str:
        """A note that names any replicates of these conditions in which it is not finite."""
        names = self.name[np.isin(self.condition, conditions) & ~np.isfinite(self.estimates[name])]
        return f"it is undetermined in replicate {', '.join(names)}" if names.size else ""

    def interval(self, one: Parameter, group: int, level: float) -> list[Any]:
        """A condition's estimate, low and high ends, and note. What can't be negative is logged."""
        if note := self.undetermined(one.label, group):
            return [np.nan, np.nan, np.nan, note]
        own = self.estimates[one.label].to_numpy()[self.condition == group]
        if one.low == 0 and own.min() > 0:
            ends = np.exp(TTest.of(np.log(own)).interval(level))
        else:
            ends = TTest.of(own).interval(level)
        return [*ends.clip(one.low, one.high), "" if np.ptp(own) else ALIKE]

    def band(self, rows: Rows, level: float) -> Array:
        """The t interval of the replicates' own curves at these rows: (3, rows)."""
        curves = grouped(self.levelled).inner.expected(self.theta, replace(rows, group=None))
        ends = np.empty((3, rows.points))
        for group, points in enumerate(rows.members()):
            ends[:, points] = TTest.of(curves[self.condition == group][:, points]).interval(level)
        return ends

    def summary(self, level: float) -> pd.DataFrame:
        """The table of `Fit.summary`. What no replicate has of its own comes from the profile."""
        rows, profiles = {}, cache(self.levelled.summary)
        for label, one in self.fit.maximum.model.quantities.items():
            inner = replace(one, where=())
            if inner.label in self.estimates:
                group = self.split.groups.index(one.where[0]) if one.where else 0
                rows[label] = self.interval(inner, group, level)
            elif label in self.levelled:
                row = profiles(level).loc[label]
                note = row.get("note", "") if self.are_rows else "it is shared, so this counts rows"
                rows[label] = [*row[["estimate", "low", "high"]], note]
            else:
                rows[label] = [np.nan, np.nan, np.nan, "the replicates are too small to tell"]
        table = pd.DataFrame(rows.values(), list(rows), ["estimate", "low", "high", "note"])
        return table if table["note"].any() else table.drop(columns="note")


def shareable(fit: Fit) -> list[str]:
    """What the fit shares, and as much of its noise as can be shared besides."""
    split = grouped(fit)
    names = {*split.shared, *noise(split.model)}
    free = split.model.freeing(names).names
    return sorted(names) if names < {*free} else list(split.shared)
