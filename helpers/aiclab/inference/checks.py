"""The numbers behind the pictures that check a fit: ECDFs, and what the fit expects of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from ..core import recording, simulation
from ..core.rows import Rows
from ..fitting import Fit, check_fit
from ..models.groups import ByGroup
from ..models.normal import Normal
from ..numerics import Array
from ..observations import Observations

DETAIL = 2000  # a curve with more points than this is thinned, by less than a pixel
_MOST_RESIDUALS = 5000  # of the observations that frequencies stand for


class Ecdf(NamedTuple):
    """A staircase. `heights` holds its height before the first of the sorted `values`, and then at each."""

    values: Array
    heights: Array

    def __call__(self, at: Array) -> Array:
        return self.heights[self.values.searchsorted(at, "right")]

    def quantiles(self, levels: Array) -> Array:
        """The lowest value at which it reaches each level, or the last value if it never does."""
        return self.values[self.heights[1:-1].searchsorted(levels)]


class Check(NamedTuple):
    """A statistic of one column or group, `at` many places, for the data and for each simulated data set."""

    label: Any
    rows: Rows
    at: Array
    observed: Array
    simulated: Array


def ecdfs(rows: Rows, discrete: bool) -> Iterator[Ecdf]:
    """Each set's ECDF. If rows are censored it is Kaplan and Meier's, which need not run from 0 to 1."""
    side = _censored_side(rows)
    for i, (y, weights) in enumerate(zip(rows.y, rows.weights, strict=True)):
        if rows.censored is not None:
            seen = weights > 0
            cut = rows.censored[i, seen] != 0
            # "At least y" is "above y − 1" for a count. Left censoring is right censoring of −y.
            values, survival = _kaplan_meier(side * y[seen] - cut * discrete, cut, weights[seen])
            yield Ecdf(-values[::-1], survival[::-1]) if side < 0 else Ecdf(values, 1 - survival)
        elif (weights == 1).all():
            yield Ecdf(np.sort(y), np.arange(len(y) + 1) / len(y))
        else:
            order = np.argsort(y)
            order = order[weights[order] > 0]
            yield Ecdf(y[order], np.append(0, weights[order].cumsum()) / weights.sum())


def _censored_side(rows: Rows) -> int:
    """−1 if rows are censored on the left, and otherwise 1."""
    found = set() if rows.censored is None else set(np.unique(rows.censored[rows.weights > 0]))
    if {-1, 1} <= found:
        raise ValueError(
            "These rows are censored on both sides, and Kaplan and Meier's ECDF allows for only one. "
            "Check the fit with plot.residuals, which allows for both."
        )
    return -1 if -1 in found else 1


def sides(rows: Rows) -> Array:
    """How each row of one set is censored: 1, −1, or 0 if it is exact or absent."""
    return (
        np.zeros(rows.points) if rows.censored is None else rows.censored[0] * (rows.weights[0] > 0)
    )


def _kaplan_meier(y: Array, cut: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct values, and P(Y > y) before the first and at each. A row that is `cut` lies above its y."""
    if (weights == 1).all():
        curve = stats.ecdf(stats.CensoredData(y[~cut], right=y[cut])).sf
        return curve.quantiles, np.append(1, curve.probabilities)
    values, place = np.unique(y, return_inverse=True)  # SciPy takes no frequencies
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    return values, np.append(1, np.cumprod(1 - np.bincount(place, weights * ~cut) / at_risk))


def levels(n: float, most: int = DETAIL) -> Array:
    """The middle of each of n equal steps from 0 to 1, or of `most` of them, with the first and the last."""
    return (np.linspace(0, n - 1, int(min(n, most))).round() + 0.5) / n


def span(rows: Rows, discrete: bool, log: bool = False) -> Array:
    """Where to evaluate a CDF: evenly over the data's range, and more finely where the data are."""
    y = np.sort(rows.y[rows.weights > 0])
    margin = 0.03 * np.ptp(y) + discrete
    even = np.linspace(y[0] - margin, y[-1] + margin, 300)
    if log and y[-1] > 0:
        even = np.geomspace(y[y > 0][0], y[-1], 300)
    both = np.concatenate([even, y[(levels(len(y), 100) * len(y)).astype(int)]])
    return np.unique(np.floor(both) if discrete else both)


def _is_of(fit: Fit, data: Observations) -> bool:
    """Whether the fit was to this column's values, in this order."""
    return np.array_equal(
        fit.data.rows.y[0].reshape(-1, fit.data.rows.points)[_column(fit, data)], data.rows.y[0]
    )


def _column(fit: Fit, data: Observations) -> int:
    columns = fit.data.columns
    if columns and data.name not in columns:
        raise ValueError(
            f"{fit.model!r} was fitted to the columns {columns}. Pass one of those, or the table."
        )
    return columns.index(data.name) if columns else 0


def observations(
    y: Any, fits: Mapping[Any, Fit], group: Any, censored: Any, frequency: Any
) -> Observations:
    """One column, checked. What is not given comes from the first fit to the same values that has it."""
    model = Normal() if group is None else ByGroup(Normal())  # it accepts any numbers
    data = Observations.of(model, y, group=group, censored=censored, frequency=frequency)
    given = {"group": group, "censored": censored, "frequency": frequency}
    for name, fit in reversed(list(fits.items())):
        own, same = fit.data.rows, _is_of(fit, data)
        used = {"group": own.group is not None, "censored": own.censored is not None}
        used["frequency"] = bool((own.weights != 1).any())
        for role in (role for role in given if used[role] and given[role] is None):
            if not same:
                raise ValueError(
                    f"{name!r} was fitted with {role}=, but to other rows than y. Pass {role}= for y too."
                )
            field = "weights" if role == "frequency" else role
            groups = fit.data.groups if role == "group" else data.groups
            data = replace(
                data, rows=replace(data.rows, **{field: getattr(own, field)}), groups=groups
            )
    for label, part in zip(data.groups, parts(data.rows), strict=False):
        if not part.weights.any():
            raise ValueError(
                f"Every row of the group {label!r} has frequency zero, so it has no ECDF. Leave it out."
            )
    return replace(data, discrete=any(fit.model.discrete for fit in fits.values()))


def fitted_cdfs(fit: Fit, data: Observations, at: Array) -> list[Array]:
    """The fit's CDF for each group of `data`, averaged over the x, exposures and groups of its rows."""
    own, same = fit.data, _is_of(fit, data)
    if same:
        members = data.rows.members()
    elif data.groups and own.groups:
        if unseen := [label for label in data.groups if label not in own.groups]:
            raise ValueError(
                f"The group {unseen[0]!r} was not fitted. The groups are {list(own.groups)}."
            )
        members = [own.rows.members()[own.groups.index(label)] for label in data.groups]
    else:
        members = [np.arange(own.rows.points)] * len(data.rows.members())
    return [_average_cdf(fit, points, at, _column(fit, data)) for points in members]


@np.errstate(all="ignore")
def _average_cdf(fit: Fit, points: Array, at: Array, column: int) -> Array:
    best, rows = fit.maximum.check_distribution(), fit.data.rows
    weights = np.zeros(rows.points)
    weights[points] = rows.weights[0, points]
    if rows.alike:  # one row stands for each group
        group = np.zeros(rows.points, dtype=int) if rows.group is None else rows.group
        totals, firsts = np.bincount(group, weights), np.unique(group, return_index=True)[1]
        cdfs = [
            _cdf(fit, rows.at(np.full(len(at), first)), at[None]) for first in firsts[totals > 0]
        ]
        return np.average(cdfs, axis=0, weights=totals[totals > 0])[0, column]
    if best.is_pointwise:
        chosen = np.flatnonzero(weights)
        if len(chosen) > 300:
            order = np.lexsort(
                [np.broadcast_to(rows.scale, (1, rows.points))[0], *rows.predictors[::-1]]
            )
            chosen = order[_spread(weights[order], 300)]
            weights = np.ones(rows.points)
        rows, weights = rows.at(chosen), weights[chosen]
    if best.model.trusted:
        pieces = np.array_split(at, min(len(at), 1 + len(at) * rows.points // 10**6))
        cdf = [_cdf(fit, rows, some[:, None])[:, column] @ weights for some in pieces]
        return np.concatenate(cdf) / weights.sum()
    # To integrate a user's likelihood for every row at every place would take minutes. Its draws are as good to 0.002.
    y = simulation.draw(
        best.model, best.theta, rows, 1 + 400_000 // rows.points, np.random.default_rng(0)
    )
    y = y.reshape(len(y), -1, rows.points)[:, column]
    return next(ecdfs(Rows(y.reshape(1, -1), np.tile(weights, (1, len(y)))), fit.model.discrete))(
        at
    )


def _cdf(fit: Fit, rows: Rows, y: Array) -> Array:
    """(sets, columns, points): the CDF at these y, which broadcast to (sets, points)."""
    y = np.broadcast_to(y[:, None] if fit.data.columns else y, (len(y), *rows.y.shape[1:]))
    return recording.cdf(fit.maximum.model, fit.maximum.theta, rows, y).reshape(
        len(y), -1, rows.points
    )


def _spread(weights: Array, most: int) -> Array:
    """The row of each observation, or of `most` that are spread evenly among them."""
    count = int(min(weights.sum(), most))
    places = (np.arange(count) + np.random.default_rng(54321).random(count)) * weights.sum() / count
    return weights.cumsum().searchsorted(places, "right")


def parts(rows: Rows) -> list[Rows]:
    """Each column of a table, or each group."""
    if rows.y.ndim == 3:
        return [replace(rows, y=y) for y in rows.y.swapaxes(0, 1)]
    return [rows] if rows.group is None else [rows.at(points) for points in rows.members()]


def _checks(
    fit: Fit,
    rng: Any,
    places: list[Array],
    statistic: Callable[[Ecdf, Array], Array],
    log: bool = False,
) -> list[Check]:
    """The statistic of each column or group at its places, in the data and in 100 to 1,000 simulated data sets."""
    data, rng = fit.data, np.random.default_rng(rng)
    size = fit.n_obs * max(len(data.columns), 1)
    sets, step = int(np.clip(3e6 // size, 100, 1000)), max(1, int(1e6 // size))

    def measure(some: list[Rows]) -> list[Array]:
        pairs = zip(some, places, strict=True)
        return [
            np.array([statistic(one, at) for one in ecdfs(part, data.discrete)])
            for part, at in pairs
        ]

    shown = parts(data.rows)
    observed = measure(shown)
    passes = (
        1 if data.rows.alike and data.rows.censored is None else data.rows.points
    )  # that tallying takes
    if fit.n_obs > max(1e5, data.rows.points, DETAIL * passes):
        simulated = measure([_tallies(fit, i, log, rng) for i in range(len(shown))])
    else:
        found = [
            measure(parts(fit.maximum.simulate(min(step, sets - i), rng)))
            for i in range(0, sets, step)
        ]
        simulated = [np.vstack(pieces) for pieces in zip(*found, strict=True)]
    labels = data.columns or data.groups or [None]
    return list(map(Check, labels, shown, places, [one[0] for one in observed], simulated))


@np.errstate(all="ignore")
def _tallies(fit: Fit, part: int, log: bool, rng: np.random.Generator, sets: int = 400) -> Rows:
    """Simulate a column or group whose frequencies are too large to expand, as how many fall in each of many bins.

    The bins are narrower than a pixel, and have edges wherever an ECDF is drawn or a row is censored.
    """
    best, data, shown = fit.maximum.check_distribution(), fit.data, parts(fit.data.rows)[part]
    rows, column = (data.rows, part) if data.columns else (shown, 0)
    cut = sides(rows) != 0
    probe, reach = rows.at(np.arange(DETAIL) % rows.points), special.ndtri(0.01 / fit.n_obs)
    everywhere = np.broadcast_to(special.ndtr(np.linspace(reach, -reach, DETAIL)), probe.y.shape)
    limits = shown.y[0, cut]
    edges = [
        simulation.quantile(best.model, best.theta, probe, everywhere).ravel(),
        span(shown, data.discrete, log),
    ]
    top = np.unique(np.concatenate([*edges, limits, limits - data.discrete]))
    y = top if data.discrete else np.append(top[0], (top[:-1] + top[1:]) / 2)
    weights = np.zeros((sets, len(y)))
    for point, n in enumerate(rows.n if rows.alike else rows.weights[0]):
        cdf = _cdf(fit, rows.at(np.full(len(top) - 1, point)), top[None, :-1])[0, column]
        weights += rng.multinomial(
            int(n), np.diff(np.maximum.accumulate(cdf).clip(0, 1), prepend=0, append=1), sets
        )
    if not cut.any():
        return Rows(np.broadcast_to(y, weights.shape), weights)
    # Each limit in turn cuts off the same share of the values that reach it as it did in the data.
    side, lost = _censored_side(rows), []
    limits = side * np.unique(side * limits)
    for limit in limits:
        share = (
            rows.weights[0, cut & (rows.y[0] == limit)].sum()
            / rows.weights[side * rows.y >= side * limit].sum()
        )
        gone = rng.binomial(weights.astype(int) * (side * y >= side * limit), share)
        weights -= gone
        lost.append(gone.sum(axis=1))
    weights = np.column_stack([weights, *lost])
    y, censored = np.append(y, limits), np.repeat([0, side], [len(y), len(limits)])
    return Rows(
        np.broadcast_to(y, weights.shape),
        weights,
        censored=np.broadcast_to(censored, weights.shape),
    )


def predictive_ecdfs(fit: Fit, rng: Any, log: bool = False) -> list[Check]:
    """The ECDFs of the data, and of data sets simulated and recorded as they were."""
    places = [span(part, fit.model.discrete, log) for part in parts(check_fit(fit).data.rows)]
    return _checks(fit, rng, places, Ecdf.__call__, log)


def predictive_quantiles(fit: Fit, rng: Any) -> list[Check]:
    """Their quantiles: at each rank, or under censoring at the middle of each step of the data's ECDF."""
    places = []
    for part in parts(check_fit(fit).data.rows):
        if not sides(part).any():
            places.append(levels(part.n[0]))
        else:
            heights = np.unique(next(ecdfs(part, fit.model.discrete)).heights)
            middles = (heights[:-1] + heights[1:]) / 2
            places.append(middles[:: 1 + len(middles) // DETAIL])
    return _checks(fit, rng, places, Ecdf.quantiles)


def expected_quantiles(check: Check) -> Array:
    """The simulations' mean. Censoring hides the far quantiles of some of them, so there it is their median."""
    return (
        np.median(check.simulated, axis=0)
        if sides(check.rows).any()
        else check.simulated.mean(axis=0)
    )


def middle(simulated: Array, level: float) -> Array:
    """The ends of the range that holds this percentage of each column."""
    return np.percentile(simulated, [50 - level / 2, 50 + level / 2], axis=0)


def at_rows(fit: Fit, rows: Rows) -> Fit:
    """The same estimate, whose `predict` and `residuals` speak of other rows."""
    return replace(fit, data=replace(fit.data, rows=rows, index=None))


def draws(fit: Fit, rows: Rows, exposures: Array | None, rng: Any) -> Array:
    """Many values at each of the rows, truncated but not censored. With `exposures`, per unit of a mix of those."""
    best, rng = fit.maximum.check_distribution(sampler=True), np.random.default_rng(rng)
    sets = int(np.clip(4e6 // rows.points, 200, 4000))
    if exposures is None:
        return simulation.draw(best.model, best.theta, rows, sets, rng)
    typical = [
        replace(rows, exposure=np.full((1, rows.points), one))
        for one in np.quantile(exposures, levels(40))
    ]
    return np.vstack(
        [
            simulation.draw(best.model, best.theta, one, sets // 40, rng) / one.scale
            for one in typical
        ]
    )


def residuals(fit: Fit, rng: Any) -> tuple[Array, Array]:
    """The row of each observation, and its residuals: (columns, observations). Large frequencies are sampled."""
    rows = check_fit(fit).data.rows
    points = np.arange(rows.points)
    if (rows.weights != 1).any():
        points = np.concatenate(
            [some[_spread(rows.weights[0, some], _MOST_RESIDUALS)] for some in rows.members()]
        )
        fit = at_rows(fit, rows.at(points))
    return points, np.atleast_2d(np.transpose(fit.residuals(rng)))


def binned(x: Array, z: Array, bins: list[Array]) -> pd.DataFrame:
    """For each bin of rows, the median `x`, and the `mean`, standard deviation and standard error of z."""
    found = [
        (np.median(x[some]), z[some].mean(), z[some].std(), z[some].std() / len(some) ** 0.5)
        for some in bins
    ]
    return pd.DataFrame(found, columns=["x", "mean", "sd", "se"])
