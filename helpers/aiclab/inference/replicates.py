"""Dishes, not cells, as the unit: estimate each replicate, and apply a t test to the estimates."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import inf, nan
from pandas import DataFrame, Index
lazy from scipy.stats import ttest_1samp, ttest_ind

from ..columns import MAX_GROUPS, labels
from ..core.intervals import with_notes
from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..fitting import Fit, fit_observations
from ..models.distribution import Distribution
from ..models.groups import ByGroup
from ..models.likelihood import Likelihood
from ..numerics import Array, quietly

FEW = 10  # fewer rows than this say too little about a noise of their own
_LOOSE = 0.3  # if even an interval of this level is open, the estimate is where a search stopped
UNKNOWN = [nan] * 4  # an estimate, its two ends and its p-value


def noise(model: Model) -> list[str]:
    """The parameters that set the scatter and not the level: sigma, alpha, or a family's shapes."""
    if isinstance(model, Distribution) and "scale" in model.names:
        return [name for name in model.names if name not in ("loc", "scale")]
    quantities = model.freeing(["alpha"]).quantities
    return [name for name, one in quantities.items() if one.normal_noise or one.reciprocal]


def shared_with_noise(split: ByGroup) -> Any:
    """What the model shares, and its noise too if that leaves anything to differ."""
    names = {*split.shared, *noise(split.model)}
    return sorted(names) if names < {*split.model.freeing(names).names} else split.shared


def refit(fit: Fit, model: Model, **changes: Any) -> Fit:
    """Another model for the fit's data, with any of their fields changed."""
    data = replace(fit.data, index=None, **changes)
    if "group" not in model.uses:
        data = replace(data, rows=replace(data.rows, group=None), groups=())
    return fit_observations(model, data)


def grouped(fit: Fit) -> ByGroup:
    """The fitted model as a `ByGroup`, of one group if it had none."""
    model: Any = fit.maximum.model
    return model if fit.data.groups else ByGroup(model, groups=("",))


def mean(fit: Fit, theta: Array) -> Array:
    """The mean for each row of one group's theta, for each unit of any exposure."""
    row = replace(fit.data.rows.at([0]), exposure=None)
    return grouped(fit).inner.expected(theta, row)[:, 0]


def name_of_mean(fit: Fit) -> str | None:
    """The parameter that is the mean, or else "mean". A curve, table or `Likelihood` has None."""
    model = grouped(fit).inner
    is_written = isinstance(getattr(model, "model", model), Likelihood)
    if "x" in model.uses or fit.data.columns or is_written:
        return None
    theta = np.linspace([0.3], [0.4], model.n_params).T  # at which nothing is equal by chance
    values = model.values(theta)
    return next((name for name in values if np.isclose(values[name], mean(fit, theta))), "mean")


class TTest(NamedTuple):
    """An estimate with its interval, and the test of whether it could be zero."""

    estimate: Any
    low: Any
    high: Any
    p_value: Any
    t: Any
    degrees: Any


@quietly
def t_test(own: Array, control: Array | None = None, *, level: float = 0.95) -> TTest:
    """The mean of one sample, or by Welch's method that less another's. Rows are replicates.

    If the replicates are alike, all but the estimate is NaN.
    """
    test = ttest_1samp(own, 0) if control is None else ttest_ind(own, control, equal_var=False)
    low, high = test.confidence_interval(level)
    rest = np.where(low < high, [low, high, test.pvalue, test.statistic, test.df], nan)
    return TTest((low + high) / 2, *rest)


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
        self.fit, self.split, self.rows = fit, grouped(fit), fit.data.rows.present()
        codes = codes[fit.data.rows.weights[0] > 0]
        group = self.rows.group if fit.data.groups else 0 * codes
        pairs, self.member = np.unique([group, codes], axis=1, return_inverse=True)
        self.condition, self.label = pairs[0], np.array([str(found[j]) for j in pairs[1]])
        self.name = Index([f"{self.split.groups[i]} #{found[j]}".strip() for i, j in pairs.T])
        if min(counts := np.bincount(self.condition)) < 2:
            raise ValueError(
                f"{self.split.groups[counts.argmin()] or 'A condition'} has just one {role}, so no "
                "method can tell a difference between conditions from one between dishes. That "
                "takes at least two independent dishes, slides or animals for each condition."
            )
        self.sizes = self.total(1)
        x = self.rows.x
        self.are_rows = max(self.sizes) == 1 if x is None else self._is_constant(x).all()

    def total(self, values: Any) -> Array:
        """Each replicate's sum of a value for each row."""
        return np.bincount(self.member, np.ravel(self.rows.weights * values))

    def _is_constant(self, values: Any) -> Array:
        """Whether each replicate holds just one value, of each column."""
        return DataFrame(values).groupby(self.member).nunique().to_numpy() == 1

    @cached_property
    def levelled(self) -> Fit:
        """The fit in which replicates may differ: each has its own parameters, or is one row."""
        if max(self.sizes) == 1:
            return self.fit
        if not self.are_rows:
            is_small = min(self.sizes) < FEW or self._is_constant(self.rows.y[0]).any()
            shared = shared_with_noise(self.split) if is_small else self.split.shared
            rows, names = replace(self.rows, group=self.member), tuple(self.name)
            return refit(self.fit, ByGroup(self.split.model, shared), rows=rows, groups=names)
        if self.split.discrete or self.rows.censored is not None:
            raise ValueError(
                "Each replicate holds one x, so its rows must become one, and counts or censored "
                "values cannot be averaged. Give one row for each replicate, such as its total."
            )
        _, first = np.unique(self.member, return_index=True)
        means = self.total(self.rows.y) / self.sizes
        return refit(self.fit, self.fit.model, rows=self.rows.at(first).with_y(means[None]))

    @property
    def theta(self) -> Array:
        """Unless they `are_rows`, a row for each replicate, for ``grouped(levelled).inner``."""
        return self.levelled.maximum.theta[0, grouped(self.levelled).places]

    @cached_property
    @quietly
    def estimates(self) -> DataFrame:
        """A row for each replicate, and a column for each quantity that it has of its own.

        A value is infinite if it has run off, and NaN if it might be anything.
        """
        rows, average, table = self.rows, name_of_mean(self.fit), DataFrame(index=self.name)
        if self.are_rows:
            if average and rows.uncut:
                table[average] = self.total(rows.y / rows.scale)
            return table
        fit, split = self.levelled, grouped(self.levelled)
        shares_noise = split.shared != self.split.shared  # then what depends on it is left out
        loose: Any = fit.notes and fit.summary(_LOOSE)
        for name, one in split.inner.quantities.items():
            if not (name in fit or (shares_noise and any(split.is_shared[[*one.inputs]]))):
                table[name] = one.value(self.theta)
                if fit.notes:
                    ends = loose.loc[[f"{name}[{own}]" for own in self.name]]
                    is_anything = (ends.low <= one.low) & (ends.high >= one.high)
                    cases = is_anything, np.isinf(ends.high), np.isinf(ends.low)
                    table[name] = np.select(cases, [nan, inf, -inf], table[name])
        if average == "mean":
            table[average] = mean(fit, self.theta)
        if average:
            table.loc[self.total(rows.side < 1) == 0] = inf  # it had no events
        return table

    def of(self, name: str, group: int) -> Array:
        """The estimates of one quantity in one condition."""
        return self.estimates[name].to_numpy()[self.condition == group]

    def tested(
        self, name: str, groups: Any, as_logs: Any, level: float, paired: bool | None = False
    ) -> list[Any]:
        """One condition's mean, or its contrast with another's: estimate, low, high, p and note."""
        samples = [self.of(name, group) for group in groups]
        is_loose = np.isin(self.condition, groups) & ~np.isfinite(self.estimates[name])
        if any(is_loose):
            return [*UNKNOWN, f"it is undetermined in replicate {', '.join(self.name[is_loose])}"]
        if as_logs:
            samples = [*map(np.log, samples)]
        if paired:
            samples = [np.subtract(*samples)]
        test = t_test(*samples, level=level)
        ends = np.exp(test[:3]) if as_logs else test[:3]
        return [*ends, test.p_value, "" if test.low < test.high else "the replicates are all alike"]

    @cached_property
    def geometric(self) -> list[str]:
        """The quantities that are logged: they cannot be negative, and are 0 in no replicate."""
        known, least = self.split.inner.quantities, self.estimates.min()
        return [name for name in known if known[name].low == 0 < least.get(name, 0)]

    def interval(self, one: Parameter, group: int, level: float) -> list[Any]:
        """A condition's estimate, low and high ends, and note."""
        *ends, _, note = self.tested(one.label, [group], one.label in self.geometric, level)
        return [*np.clip(ends, one.low, one.high), note]

    def band(self, rows: Rows, level: float) -> Array:
        """The t interval of the replicates' own curves at these rows: (3, rows)."""
        curves = grouped(self.levelled).inner.expected(self.theta, rows)
        ends = np.empty((3, rows.points))
        for group, points in enumerate(rows.members()):
            ends[:, points] = t_test(curves[self.condition == group][:, points], level=level)[:3]
        return ends

    def summary(self, level: float) -> DataFrame:
        """The table of `Fit.summary`. What no replicate has of its own comes from the profile."""
        rows, profiles = {}, cache(self.levelled.summary)
        for label, one in self.fit.maximum.model.quantities.items():
            inner = replace(one, where=())
            if inner.label in self.estimates:
                group = self.split.groups.index(one.where[0]) if one.where else 0
                rows[label] = self.interval(inner, group, level)
            elif label in self.levelled:
                estimate, low, high, *note = profiles(level).loc[label]
                note = "".join(note) if self.are_rows else "it is shared, so this counts rows"
                rows[label] = [estimate, low, high, note]
            else:
                rows[label] = [*UNKNOWN[:3], "the replicates are too small to tell"]
        return with_notes(rows, "estimate")
