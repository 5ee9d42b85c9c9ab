"""Tests whose null distribution comes from simulating and refitting."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from ..columns import whole_number
from ..core import recording
from ..core.maximum import Maximum
from ..core.model import Model
from ..core.rows import Rows
from ..core.search import search
from ..core.simulation import simulate
from ..fitting import Fit, check_fit
from ..numerics import Array, quietly
from .comparison import check_comparable
from .runs import MAX_REPLICATES, replicated

_TIE = 1e-5  # statistics closer than the solver's precision are equal
_LEVELS = expit(np.linspace(-7, 7, 43))  # where the uniformity of CDF values is checked


@dataclass(frozen=True, eq=False, repr=False)
class Significance:
    """The result of a test.

    Attributes
    ----------
    name : str
        What the statistic is.
    statistic : float
        Its value for the real data.
    replicates : array
        Its value for each simulated data set, or NaN where a fit failed.
    """

    name: str
    statistic: float
    replicates: Array

    @property
    def n_failed(self) -> int:
        """How many replicates could not be fitted."""
        return int(np.isnan(self.replicates).sum())

    @property
    def p_value(self) -> float:
        """(1 + exceedances)/(n + 1). Ties and failed replicates count as exceedances."""
        return float(1 + np.sum(~(self.replicates < self.statistic - _TIE))) / (
            len(self.replicates) + 1
        )

    def __repr__(self) -> str:
        basis = f"{len(self.replicates)} replicates"
        if self.n_failed:
            basis += f"; {self.n_failed} failed, and count as exceedances"
        return f"{self.name} = {self.statistic:.3f}, p-value {self.p_value:.3g} ({basis})"


def likelihood_ratio_test(
    null_fit: Fit, other_fit: Fit, n: int, rng: Any = None, n_jobs: int = 1
) -> Significance:
    """Could the second fit's gain in likelihood be luck, if the first model made the data?

    The statistic is 2(ℓ_other − ℓ_null). Both models are refitted, with the search that `fit` uses, to `n`
    data sets simulated from `null_fit`. No χ² is assumed, so the test holds on a boundary and for the number
    of components. A simulated set that the other model cannot produce counts against that model, with a statistic
    of minus infinity. `rng` and `n_jobs` are as for `bootstrap`.
    """
    check_comparable({"null_fit": null_fit, "other_fit": other_fit}, paired=True)
    n = whole_number(n, "n", 1, MAX_REPLICATES)
    if null_fit.n_params > other_fit.n_params:
        raise ValueError(
            f"The null model has more parameters ({null_fit.n_params}) than the other ({other_fit.n_params}). "
            "Pass the simpler fit first."
        )
    null, other = null_fit.maximum.check_distribution(sampler=True), other_fit.maximum
    work = partial(_ratios, null, other, null_fit.data.rows, other_fit.data.rows)
    statistic = 2 * (other_fit.log_likelihood - null_fit.log_likelihood)
    replicates = replicated(
        work, n, null.cost() + other.cost(), rng, n_jobs, "Likelihood-ratio test"
    )
    return Significance("2Δℓ", statistic, replicates)


@quietly()
def _ratios(
    null: Maximum, other: Maximum, rows: Rows, design: Rows, sets: int, rng: np.random.Generator
) -> Array:
    """A value simulated on the null's `rows` keeps its place in the other fit's `design`."""
    if all(one.alike and one.group is None for one in (rows, design)):
        first = second = null.simulate(sets, rng)
    else:
        first = simulate(null.model, null.theta, rows, sets, rng)
        second = replace(
            design.expanded(), y=first.y, weights=first.weights, censored=first.censored
        )
        first, second = (one.merged(null.model.discrete) for one in (first, second))
    rival = _maxima(other, second)
    if np.isnan(rival).any():
        is_possible = recording.log_likelihood(other.model, other.theta, second) > -np.inf
        rival[np.isnan(rival) & ~is_possible] = -np.inf
    return 2 * (rival - _maxima(null, first))


def _maxima(best: Maximum, rows: Rows) -> Array:
    peaks = search(best.model, rows, tolerance=1e-5)
    return np.where(peaks.converged, peaks.height, np.nan)[:, 0]


def goodness_of_fit(fit: Fit, n: int, rng: Any = None, n_jobs: int = 1) -> Significance:
    """Do the data lie further from the fit than the model's own data lie from theirs?

    The statistic is Anderson and Darling's distance between the ECDF and the fitted CDF, in a form that
    allows for the steps of a count's CDF and for censoring. The distances within each group, and within the
    lowest, middle and highest thirds of each x and of the exposure, are added, so that a wrong curve or a changing
    spread shows. For a table, the columns' distances are added: it does not look at correlations. The model is
    refitted to each of `n` simulated data sets, which are rounded if the real ones were.
    `rng` and `n_jobs` are as for `bootstrap`.
    """
    best = check_fit(fit).maximum.check_distribution(sampler=True)
    n = whole_number(n, "n", 1, MAX_REPLICATES)
    replicates = replicated(
        partial(_distances, best), n, best.cost() + best.rows.y.size, rng, n_jobs, "Goodness of fit"
    )
    return Significance(
        "Distance from the fit", float(_distance(best.model, best.theta, best.rows)[0]), replicates
    )


def _distances(best: Maximum, sets: int, rng: np.random.Generator) -> Array:
    rows, distances = _rounded_alike(best.simulate(sets, rng), best), np.full(sets, np.nan)
    found = best.refit(rows)
    if (done := np.flatnonzero(found.converged)).size:
        distances[done] = _distance(best.model, found.theta[done], rows.select(done))
    return distances


def _rounded_alike(simulated: Rows, best: Maximum) -> Rows:
    """If the real measurements tie and lie on a grid, they were rounded, and so must the simulated ones be."""
    real = best.rows
    exact = np.ones(real.points, dtype=bool) if real.censored is None else real.censored[0] == 0
    if (
        best.model.discrete
        or real.resolution
        or not 1 < len(values := np.unique(real.y[0, exact])) < real.weights[0, exact].sum()
    ):
        return simulated
    steps = (values - values[0]) / np.diff(values).min()
    if np.abs(steps - steps.round()).max() > 1e-3:
        return simulated
    step, (low, high) = np.ptp(values) / steps[-1].round(), real.truncated or (-np.inf, np.inf)
    y = values[0] + step * np.round((simulated.y - values[0]) / step)
    usable = (
        (y >= low) & (y <= high) & ((y > step / 4) | (simulated.y < 0) | (values[0] <= 0))
    )  # a size stays positive
    usable &= True if simulated.censored is None else simulated.censored == 0
    return replace(simulated, y=np.where(usable, y, simulated.y))


@quietly()
def _distance(model: Model, theta: Array, rows: Rows) -> Array:
    """Under the model, CDF values are uniform, if each row is spread evenly over the range that it stands for."""
    bottom, top = (
        part.reshape(len(rows), -1, rows.points) for part in recording.cdf_steps(model, theta, rows)
    )
    step = np.maximum(top - bottom, 1e-300)
    weights = rows.weights[..., None] * _subsets(rows)
    size, distance = weights.sum(axis=1)[:, None] + 1e-300, np.zeros(len(rows))
    for level in _LEVELS:  # even in log odds, which gives the tails Anderson and Darling's weight
        below = np.clip((level - bottom) / step, 0, 1) @ weights
        distance += ((below - level * size) ** 2 / size).sum(axis=(1, 2))
    return distance * 14 / (len(_LEVELS) - 1)


def _subsets(rows: Rows) -> Array:
    """Which points are in each subset: the whole, the groups, and the thirds of each predictor and the exposure."""
    kinds = (
        [np.zeros(rows.points)] if rows.group is None else [np.zeros(rows.points), rows.group % 50]
    )
    for column in [*rows.predictors, *([] if rows.exposure is None else rows.exposure)]:
        thirds = np.quantile(column, [1 / 3, 2 / 3], weights=rows.weights[0], method="inverted_cdf")
        kinds.append((column[:, None] > thirds).sum(axis=1))
    return np.column_stack([kind == one for kind in kinds for one in np.unique(kind)])
