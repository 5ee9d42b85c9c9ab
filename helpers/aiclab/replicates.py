"""Dishes, not cells, as the unit: estimate each replicate, then apply a t test to the estimates."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from . import fitting
from .core.model import Model
from .core.rows import Rows
from .fitting import Fit
from .models.distribution import Distribution
from .models.groups import ByGroup
from .models.likelihood import Likelihood
from .numerics import Array
from .observations import MAX_GROUPS, labels

FEW = 10  # fewer rows than this say too little about a noise of their own
_LOOSE = 0.3  # if even an interval of this level is open, the estimate is where a search stopped


def noise(model: Model) -> list[str]:
    """The parameters that set the scatter and not the level: sigma, alpha, or a family's shapes."""
    if isinstance(model, Distribution) and "scale" in model.names:
        return [name for name in model.names if name not in ("loc", "scale")]
    return [name for name, one in model.quantities.items() if one.normal_noise or one.reciprocal]


def refit(fit: Fit, model: Model, group: Any = None, rows: Rows | None = None) -> Fit:
    """Another model for the fit's rows, or for these, recorded as they were."""
    rows = fit.data.rows if rows is None else rows
    given = {name: getattr(rows, name) for name in ("exposure", "censored")}
    given["frequency"] = None if (rows.weights == 1).all() else rows.weights
    given = {name: values[0] for name, values in given.items() if values is not None}
    return fitting.fit(model, rows.y[0].T, rows.x, group=group, truncated=rows.truncated, **given)


def grouped(fit: Fit) -> ByGroup:
    """The fitted model as a `ByGroup`, of one group if it had none."""
    model = fit.maximum.model
    return model if isinstance(model, ByGroup) else ByGroup(model, groups=("",))


def mean(fit: Fit, theta: Array) -> Array:
    """The mean for each row of one group's theta, for each unit of any exposure."""
    row = replace(fit.data.rows.at(slice(1)), exposure=None, group=None)
    return grouped(fit).inner.expected(theta, row)[:, 0]


def name_of_mean(fit: Fit) -> str | None:
    """The parameter that is the mean, or else "mean". A curve or a user's likelihood has None."""
    model = grouped(fit).inner
    if fit.data.rows.x is not None or isinstance(getattr(model, "model", model), Likelihood):
        return None
    theta = np.linspace([0.3], [0.4], len(model.names)).T  # at which nothing is equal by chance
    same = [name for name, value in model.values(theta).items() if np.isclose(value, mean(fit, theta))]
    return [*same, "mean"][0]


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
        """The estimate, and the low and high ends, which are NaN if the replicates are all alike."""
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
        For each replicate: the number of its group, its own label, and both in words.
    member : array
        The number of each row's replicate.
    are_rows : bool
        Each replicate is one row, or holds one x, so it has no fit of its own.
    """

    def __init__(self, fit: Fit, replicate: Any, role: str = "replicate") -> None:
        codes, found = labels(replicate, role, MAX_GROUPS)
        fit.data.check_paired(**{role: replicate})
        seen = np.flatnonzero(fit.data.rows.weights[0])
        self.fit, self.split, self.rows = fit, grouped(fit), fit.data.rows.at(seen)
        group = 0 * seen if self.rows.group is None else self.rows.group
        pairs, self.member = np.unique([group, codes[seen]], axis=1, return_inverse=True)
        self.condition, self.label = pairs[0], np.array([str(found[i]) for i in pairs[1]])
        self.name = np.array([f"{self.split.groups[i]} {found[j]}".strip() for i, j in pairs.T])
        if (counts := np.bincount(self.condition)).min() < 2:
            raise ValueError(
                f"{self.name[self.condition == counts.argmin()][0]!s} is the only {role} of its condition. With one "
                f"{role}, no method can tell a difference between conditions from one between dishes. That takes at "
                "least two independent dishes, slides or animals for each condition."
            )
        self.sizes = self.total(1)
        self.are_rows = self.sizes.max() == 1
        if self.rows.x is not None:
            self.are_rows = pd.DataFrame(self.rows.x).groupby(self.member).nunique().max(axis=None) == 1

    def total(self, values: Any) -> Array:
        """Each replicate's sum of a value for each row."""
        return np.bincount(self.member, self.rows.weights[0] * values)

    @cached_property
    def levelled(self) -> Fit:
        """The fit in which replicates may differ: with parameters for each, or with each one row."""
        if self.sizes.max() == 1:
            return self.fit
        if self.are_rows:
            return self._fit_of_means()
        model, shared = self.split.model, [*self.split.shared]
        if self.sizes.min() < FEW or pd.Series(self.rows.y[0]).groupby(self.member).nunique().min() == 1:
            shared += [name for name in noise(model) if name in model.freeing([*shared, name]).names]
        group = pd.Categorical.from_codes(self.member, self.name)
        return refit(self.fit, ByGroup(model, dict.fromkeys(shared)), group, self.rows)

    def _fit_of_means(self) -> Fit:
        if self.split.discrete or self.rows.censored is not None:
            raise ValueError(
                "Each replicate holds one x, so its rows must become one, and counts or censored values cannot be "
                "averaged. Give one row for each replicate, such as its total, with Negative Binomial noise."
            )
        first = self.rows.at(np.unique(self.member, return_index=True)[1])
        means = self.total(self.rows.y[0]) / self.sizes
        rows = replace(first, y=means[None], weights=np.ones((1, len(means))))
        groups = pd.Index(self.fit.data.groups, tupleize_cols=False)
        group = pd.Categorical.from_codes(self.condition, groups) if len(groups) else None
        return refit(self.fit, self.fit.model, group, rows)

    @property
    def theta(self) -> Array:
        """A row for each replicate, for ``grouped(self.levelled).inner``. Not if they `are_rows`."""
        return self.levelled.maximum.theta[0, grouped(self.levelled).places]

    @cached_property
    @np.errstate(all="ignore")
    def estimates(self) -> pd.DataFrame:
        """A row for each replicate, and a column for each quantity that it has of its own.

        A value is infinite if it has run off, and NaN if it might be anything.
        """
        rows, average = self.rows, name_of_mean(self.fit)
        if self.are_rows:
            exposure = 1 if rows.exposure is None else rows.exposure[0]
            is_exact = average and rows.censored is None and rows.truncated is None
            own = {average: self.total(rows.y[0] / exposure)} if is_exact else {}
            return pd.DataFrame(own, self.name)
        split = grouped(self.levelled)
        table = pd.DataFrame(split.inner.values(self.theta), self.name)
        if self.levelled.notes:
            table = table.apply(self._determined)
        imposed = {split.inner.names.index(name) for name in {*split.shared} - {*self.split.shared}}
        for name, one in split.inner.quantities.items():
            if one.label in self.levelled or imposed.intersection(one.inputs):
                del table[name]
        if average == "mean":
            table[average] = mean(self.levelled, self.theta)
            if rows.censored is not None:
                table.loc[self.total(rows.censored[0] < 1) == 0, average] = np.inf  # no events
        return table

    @cached_property
    def _cores(self) -> pd.DataFrame:
        return self.levelled.summary(_LOOSE)

    def _determined(self, column: pd.Series) -> Array:
        one = grouped(self.levelled).inner.quantities[column.name]
        ends = self._cores.reindex([replace(one, where=(name,)).label for name in self.name])
        is_low, is_high = ends["low"] <= one.low, ends["high"] >= one.high
        ran_off = [is_low & is_high, np.isinf(ends["high"]), np.isinf(ends["low"])]
        return np.select(ran_off, [np.nan, np.inf, -np.inf], column)

    def undetermined(self, values: Array, which: Array) -> str:
        """A note that names those of these replicates whose value is not finite, if any are."""
        names = self.name[which & ~np.isfinite(values)]
        return f"not determined in replicate {', '.join(names)}" if names.size else ""

    def interval(self, name: str, group: int, level: float) -> list[Any]:
        """One condition's estimate, low and high ends, and note. What cannot be negative is logged."""
        values, which = self.estimates[name].to_numpy(), self.condition == group
        if note := self.undetermined(values, which):
            return [np.nan, np.nan, np.nan, note]
        own, one = values[which], self.split.inner.quantities.get(name)
        if one and one.low == 0 and own.min() > 0:
            found = np.exp(TTest.of(np.log(own)).interval(level))
        else:
            found = TTest.of(own).interval(level)
        found = found.clip(one.low, one.high) if one else found
        return [*found, "" if np.ptp(own) else "the replicates are all alike"]

    def summary(self, level: float) -> pd.DataFrame:
        """The table of `Fit.summary`."""
        found = {}
        for name, one in self.split.inner.quantities.items():
            for i, group in enumerate(self.split.groups):
                label = replace(one, where=(group,)).label if self.fit.data.groups else name
                if name in self.estimates:
                    found[label] = self.interval(name, i, level)
        table = pd.DataFrame(found, ["estimate", "low", "high", "note"]).T.infer_objects()
        names = list(self.fit.maximum.model.quantities)
        if len(table) < len(names):
            note = "" if self.are_rows else "the replicates share it, so its interval counts rows"
            table = table.combine_first(self.levelled.summary(level)).reindex(names)
            table["note"] = table["note"].fillna(note)
            table.loc[table["estimate"].isna() & ~table.index.isin(found), "note"] = "the replicates are too small"
        table = table.loc[names, ["estimate", "low", "high", "note"]]
        return table if table["note"].any() else table.drop(columns="note")
