"""The numbers behind the pictures that check a fit: ECDFs, and what the fit expects of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.random import default_rng
from pandas import Categorical, Series

from ..core.rows import Rows
from ..core.simulation import draw
from ..fitting import Fit, check_fit
from ..models.groups import ByGroup
from ..models.normal import Normal
from ..numerics import Array
from ..observations import Observations

DETAIL = 2000  # a curve with more points than this is thinned, by less than a pixel
_TYPICAL, _DRAWS = 300, 400_000  # so many rows and draws give an average CDF to about a pixel
_MOST_RESIDUALS = 5000  # of the observations that frequencies stand for
_MOST_SIMULATED = 1_000_000  # of those observations, if each must be simulated 100 times


class Ecdf(NamedTuple):
    """A staircase: its `heights` before the first of the sorted `values`, and then at each."""

    values: Array
    heights: Array

    def __call__(self, at: Array) -> Array:
        return self.heights[self.values.searchsorted(at, "right")]

    def quantiles(self, levels: Array) -> Array:
        """The lowest value at which it reaches each level, or the last value if it never does."""
        return self.values[self.heights[1:-1].searchsorted(levels)]


class Check(NamedTuple):
    """A statistic of a column or group `at` many places, in the data and in each simulation."""

    label: Any
    rows: Rows
    at: Array
    observed: Array
    simulated: Array


def has_trials(fit: Fit) -> bool:
    """Whether y is so many out of n, and is therefore shown as a fraction."""
    return "trials" in fit.model.uses


def is_count(fit: Fit) -> bool:
    """Whether the values shown are whole numbers."""
    return fit.model.discrete and not has_trials(fit)


def _shown(fit: Fit, rows: Rows) -> Rows:
    """Real or simulated rows as they are drawn: as fractions of any trials, and on any grid."""
    if has_trials(fit):
        return replace(rows, y=rows.y / rows.scale)
    return replace(rows, y=np.where(rows.side, rows.y, rows.rounded(rows.y)))  # but not a limit


def parts(rows: Rows) -> list[Rows]:
    """Each column of a table, or each group."""
    if rows.y.ndim == 3:
        return [replace(rows, y=y) for y in rows.y.swapaxes(0, 1)]
    return [*map(rows.at, rows.members())]


def sides(rows: Rows) -> Array:
    """How each row of one set is censored: 1, −1, or 0 if it is exact or absent."""
    return (rows.side * (rows.weights > 0))[0]


def ecdfs(rows: Rows, discrete: bool) -> Iterator[Ecdf]:
    """Each set's ECDF. With censoring it is Kaplan and Meier's, which need not run from 0 to 1."""
    for y, weights, cut in zip(rows.y, rows.weights, rows.side + 0 * rows.y):
        seen = weights > 0
        yield _kaplan_meier(y[seen], weights[seen], cut[seen], discrete)


def _kaplan_meier(y: Array, weights: Array, censored: Array, discrete: bool) -> Ecdf:
    """The chance of passing a value is the share of the rows that reach it and do not end there."""
    if np.ptp(censored) == 2:
        raise ValueError(
            "These rows are censored on both sides, and Kaplan and Meier's ECDF allows for only "
            "one. Check the fit with plot.residuals, which allows for both."
        )
    if censored.min() < 0:  # censoring on the left is censoring of −y on the right
        mirrored = _kaplan_meier(-y, weights, -censored, discrete)
        return Ecdf(-mirrored.values[::-1], 1 - mirrored.heights[::-1])
    # A censored row lies above its value. For a count, "at least y" is "above y − 1".
    values, place = np.unique(y - censored * discrete, return_inverse=True)
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    ended = np.bincount(place, weights * (censored == 0))
    return Ecdf(values, np.append(0, 1 - np.cumprod(1 - ended / at_risk)))


def levels(n: float) -> Array:
    """The middles of n equal steps from 0 to 1: at most `DETAIL`, with the first and the last."""
    return (np.linspace(0, n - 1, int(min(n, DETAIL))).round() + 0.5) / n


def span(rows: Rows, discrete: bool, log: bool) -> Array:
    """Where to evaluate a CDF: evenly over the data's range, and more finely where the data are."""
    y = rows.y[rows.weights > 0]
    margin = 0.03 * np.ptp(y) + discrete
    even = np.linspace(y.min() - margin, y.max() + margin, 300)
    if log and y.max() > 0:
        even = np.geomspace(y[y > 0].min(), y.max(), 300)
    both = np.append(even, np.quantile(y, np.linspace(0, 1, 100), method="lower"))
    return np.unique(np.floor(both) if discrete else both)


def _spread(weights: Array, most: int) -> Array:
    """The row of each observation, or of `most` that are spread evenly among them."""
    count = int(min(weights.sum(), most))
    places = np.arange(count) + default_rng(54321).random(count)
    return weights.cumsum().searchsorted(places * weights.sum() / count, "right")


def at_rows(fit: Fit, rows: Rows) -> Fit:
    """The same estimate, whose `predict`, `cdf` and `residuals` speak of other rows."""
    return replace(fit, data=replace(fit.data, rows=rows, index=None))


def _column(fit: Fit, data: Observations) -> int:
    """Which column of the fit's table this is."""
    columns = fit.data.columns
    if columns and data.name not in columns:
        raise ValueError(
            f"{fit.model!r} was fitted to the columns {columns}. Pass one of those, or the table."
        )
    return columns.index(data.name) if columns else 0


def _is_of(fit: Fit, data: Observations) -> bool:
    """Whether the fit was to this column's values, in this order."""
    columns = np.atleast_2d(fit.data.rows.y[0])
    return np.array_equal(columns[_column(fit, data)], data.rows.y[0])


def arguments(fit: Fit) -> dict[str, Any]:
    """Those of the fit's arguments that bear on an ECDF."""
    rows = fit.data.rows
    found: dict[str, Any] = {}
    if rows.group is not None:
        found["group"] = Categorical.from_codes(rows.group, Series(fit.data.groups))
    if rows.censored is not None:
        found["censored"] = rows.censored[0]
    if (rows.weights != 1).any():
        found["frequency"] = rows.weights[0]
    return found


def observations(y: Any, fits: Mapping[Any, Fit], **given: Any) -> Observations:
    """One column, checked. An argument that is None comes from the first fit that had it.

    If every fit has trials, they are the rows' exposure.
    """
    plain = Observations.of(Normal(), y)  # a Normal accepts any numbers
    for name, fit in fits.items():
        if has_trials(fit) and not _is_of(fit, plain):
            raise ValueError(f"Pass the successes that {name!r} was fitted to, and not fractions.")
        for role, column in arguments(fit).items():
            if given[role] is None:
                if not _is_of(fit, plain):
                    raise ValueError(
                        f"{name!r} was fitted with {role}=, but to other rows than y. "
                        f"Pass {role}= for y too."
                    )
                given[role] = column
    data = Observations.of(Normal() if given["group"] is None else ByGroup(Normal()), y, **given)
    if not all(part.n for part in parts(data.rows)):
        raise ValueError("A group has frequency zero in every row, and so no ECDF. Leave it out.")
    if fits and all(map(has_trials, fits.values())):
        return replace(data, rows=replace(data.rows, exposure=fit.data.rows.exposure))
    return replace(data, discrete=any(fit.model.discrete for fit in fits.values()))


def fitted_cdfs(fit: Fit, data: Observations, at: Array) -> list[Array]:
    """The fit's CDF for each group of `data`, averaged over the x and exposures of its rows."""
    own, members = fit.data, data.rows.members()
    if not _is_of(fit, data):
        members = own.rows.members() * len(members)
        if own.groups:
            for label in {*data.groups} - {*own.groups}:
                raise ValueError(f"The group {label!r} was not fitted. They are {[*own.groups]}.")
            members = [members[own.groups.index(label)] for label in data.groups]
    return [_average_cdf(fit, data, points, at) for points in members]


def _average_cdf(fit: Fit, data: Observations, points: Any, at: Array) -> Array:
    """The mean of these rows' CDFs. If they differ, it is the ECDF of many draws from them."""
    rows, column = fit.data.rows, _column(fit, data)
    if fit.maximum.is_pointwise:  # or else the curve needs all its rows
        rows, points = _typical(rows.at(points)), slice(None)
    if rows.alike and (rows.group is None or np.ptp(rows.group) == 0):
        rows = rows.repeated(len(at))
        cdf = at_rows(fit, rows.with_y(np.broadcast_to(at, rows.y.shape))).cdf()
        return np.reshape(cdf, (len(at), -1))[:, column]
    y = draws(fit, rows, 1 + _DRAWS // rows.points, default_rng(0))
    if data.rows.exposure is not None:
        y /= rows.scale
    y = y.reshape(len(y), -1, rows.points)[:, column, points]
    return np.sort(y, axis=None).searchsorted(at, "right") / y.size


def _typical(rows: Rows) -> Rows:
    """A few equally frequent rows that stand for all of these."""
    order = np.lexsort([np.resize(rows.scale, rows.points), *rows.predictors])
    return rows.at(order[_spread(rows.weights[0, order], _TYPICAL)])


def draws(fit: Fit, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
    """`sets` values at each of the rows: truncated and rounded, but not censored."""
    return rows.rounded(draw(*fit.maximum.drawable.on(rows), sets, rng))


def rates(fit: Fit, rows: Rows, exposures: Array, sets: int, rng: np.random.Generator) -> Array:
    """The same for each unit of exposure, or each trial, with this mix of those."""
    found = []
    for exposure in np.quantile(exposures, levels(40), method="lower"):
        exposed = replace(rows, exposure=np.full((1, rows.points), exposure))
        found.append(draws(fit, exposed, sets // 40, rng) / exposure)
    return np.vstack(found)


def _simulations(fit: Fit, rng: np.random.Generator) -> Iterator[list[Rows]]:
    """100 to 1,000 data sets like the fitted one, in batches, each split into its `parts`."""
    rows = fit.data.rows
    if fit.n_obs > max(_MOST_SIMULATED, rows.points):
        raise ValueError(
            f"The frequencies total {fit.n_obs:,}, and this picture can simulate at most "
            f"{_MOST_SIMULATED:,} observations. Check the fit with plot.ecdf or plot.residuals."
        )
    affordable = int(3e6 // (fit.n_obs * rows.y.size / rows.points))
    batch = np.clip(affordable // 4, 1, 250)  # few enough for the memory
    for _ in range(0, np.clip(affordable, 100, 1000), batch):
        yield parts(_shown(fit, fit.maximum.simulate(batch, rng)))


def _checks(
    fit: Fit, rng: Any, places: Callable[[Rows], Array], statistic: Callable[[Ecdf, Array], Array]
) -> list[Check]:
    """A statistic of each column's or group's ECDF, at its `places`."""
    data = check_fit(fit).data
    real = parts(_shown(fit, data.rows))
    at = list(map(places, real))
    found: list[list[Array]] = [[] for _ in real]
    for batch in chain([real], _simulations(fit, default_rng(rng))):
        for i, part in enumerate(batch):
            found[i] += [statistic(curve, at[i]) for curve in ecdfs(part, is_count(fit))]
    labels = data.columns or data.groups or [None]
    return [
        Check(label, real[i], at[i], found[i][0], np.array(found[i][1:]))
        for i, label in enumerate(labels)
    ]


def predictive_ecdfs(fit: Fit, rng: Any, log: bool) -> list[Check]:
    """The ECDFs of the data, and of data sets simulated and recorded as they were."""
    return _checks(fit, rng, lambda rows: span(rows, is_count(fit), log), Ecdf.__call__)


def predictive_quantiles(fit: Fit, rng: Any) -> list[Check]:
    """Their quantiles: at each rank, or under censoring in the middle of each step of the ECDF."""

    def ranks(rows: Rows) -> Array:
        if not sides(rows).any():
            return levels(rows.n[0])
        heights = np.unique(next(ecdfs(rows, is_count(fit))).heights)
        middles = (heights[:-1] + heights[1:]) / 2
        return middles[:: 1 + len(middles) // DETAIL]

    return _checks(fit, rng, ranks, Ecdf.quantiles)


def expected_quantiles(check: Check) -> Array:
    """The simulations' mean, or their median if censoring hides the far quantiles of some."""
    average: Any = np.median if sides(check.rows).any() else np.mean
    return average(check.simulated, axis=0)


def middle(simulated: Array, level: float) -> Array:
    """The ends of the range that holds this percentage of each column."""
    return np.percentile(simulated, [50 - level / 2, 50 + level / 2], axis=0)


def residuals(fit: Fit, rng: Any) -> tuple[Array, Array]:
    """Each observation's row, and its residuals: (columns, observations). Many are sampled."""
    rows = check_fit(fit).data.rows
    points = np.arange(rows.points)
    if (rows.weights != 1).any():
        each = [some[_spread(rows.weights[0, some], _MOST_RESIDUALS)] for some in rows.members()]
        points = np.concatenate(each)
        fit = at_rows(fit, rows.at(points))
    return points, np.atleast_2d(np.transpose(fit.residuals(rng)))


def binned(x: Array, z: Array, bins: list[Array]) -> Array:
    """For each bin of rows, the median x, z's mean and standard deviation, and the count."""
    found = [(np.median(x[some]), z[some].mean(), z[some].std(), len(some)) for some in bins]
    return np.transpose(found)
