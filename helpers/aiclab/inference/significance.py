"""Tests whose null distribution comes from simulating and refitting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import inf, nan
from scipy.special import expit

from ..core.maximum import Maximum, cost
from ..core.model import Model
from ..core.recording import cdf_steps, log_likelihood
from ..core.rows import Rows
from ..core.search import search
from ..core.simulation import simulate
from ..fitting import Fit, check_fit
from ..numerics import Array, quietly
from .comparison import check_comparable
from .runs import replicated

_TIE = 1e-5  # statistics closer than the solver's precision are equal
_LEVELS = expit(np.linspace(-7, 7, 43))  # where the uniformity of CDF values is checked


@dataclass(frozen=True, eq=False)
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
        exceedances = np.sum(~(self.replicates < self.statistic - _TIE))
        return float(1 + exceedances) / (len(self.replicates) + 1)

    def __repr__(self) -> str:
        basis = f"{len(self.replicates)} replicates"
        if self.n_failed:
            basis += f"; {self.n_failed} failed, and count as exceedances"
        return f"{self.name} = {self.statistic:.3f}, p-value {self.p_value:.3g} ({basis})"


def likelihood_ratio_test(
    null_fit: Fit, other_fit: Fit, n: int, rng: Any = None, n_jobs: int = 1
) -> Significance:
    """Could the second fit's gain in likelihood be luck, if the first model made the data?

    The statistic is 2(ℓ_other − ℓ_null). Both models are refitted, with the search that `fit` uses,
    to `n` data sets simulated from `null_fit`. No χ² is assumed, so the test holds on a boundary
    and for the number of components. A simulated set that the other model cannot produce counts
    against that model, with a statistic of minus infinity. `rng` and `n_jobs` are as for
    `bootstrap`.
    """
    check_comparable({"null_fit": null_fit, "other_fit": other_fit}, paired=True)
    if null_fit.n_params > other_fit.n_params:
        raise ValueError(
            f"The null model has more parameters ({null_fit.n_params}) than the other "
            f"({other_fit.n_params}). Pass the simpler fit first."
        )
    null, other = null_fit.maximum.drawable, other_fit.maximum
    rows, design = null_fit.data.rows, other_fit.data.rows

    def work(sets: int, rng: np.random.Generator) -> Array:
        if all(one.alike and one.group is None for one in (rows, design)):
            first = second = null.simulate(sets, rng)
        else:  # a simulated value keeps its row, and so the other fit's x, exposure and group
            new = simulate(*null.on(rows), sets, rng)
            placed = replace(design.expanded(), y=new.y, weights=new.weights, censored=new.censored)
            first, second = (one.merged(null.model.discrete) for one in (new, placed))
        rival = _maxima(other, second)
        is_possible = log_likelihood(*other.on(second)) > -inf
        rival[np.isnan(rival) & ~is_possible] = -inf
        return 2 * (rival - _maxima(null, first))

    statistic = 2 * (other_fit.log_likelihood - null_fit.log_likelihood)
    effort = sum(cost(best.model, best.rows) for best in (null, other))
    replicates = replicated(work, n, effort, rng, n_jobs, "Likelihood-ratio test")
    return Significance("2Δℓ", statistic, replicates)


def _maxima(best: Maximum, rows: Rows) -> Array:
    peaks = search(best.model, rows, _TIE)
    return np.where(peaks.converged, peaks.height, nan)[:, 0]


def goodness_of_fit(fit: Fit, n: int, rng: Any = None, n_jobs: int = 1) -> Significance:
    """Do the data lie further from the fit than the model's own data lie from theirs?

    The statistic is Anderson and Darling's distance between the ECDF and the fitted CDF, in a form
    that allows for the steps of a count's CDF and for censoring. The distances within each group,
    and within the lowest, middle and highest thirds of each x and of the exposure, are added, so
    that a wrong curve or a changing spread shows. For a table, the columns' distances are added: it
    does not look at correlations. The model is refitted to each of `n` simulated data sets, which
    are rounded if the real ones were. `rng` and `n_jobs` are as for `bootstrap`.
    """
    best = check_fit(fit).maximum.drawable
    model, real = best.model, best.rows

    def work(sets: int, rng: np.random.Generator) -> Array:
        rows = best.simulate(sets, rng)
        if not (model.discrete or real.resolution):
            rows = _rounded_alike(rows, real)
        found = best.refit(rows)
        theta = np.where(found.converged[:, None], found.theta, best.theta)
        return np.where(found.converged, _distance(model, theta, rows), nan)

    replicates = replicated(
        work, n, cost(model, real) + real.y.size, rng, n_jobs, "Goodness of fit"
    )
    statistic = _distance(*best).item()
    return Significance("Distance from the fit", statistic, replicates)


def _rounded_alike(simulated: Rows, real: Rows) -> Rows:
    """Real measurements that tie and lie on a grid were rounded, and so must simulated ones be."""
    values = np.unique(real.y[real.side == 0])
    if not 1 < len(values) < real.weights[real.side == 0].sum():
        return simulated
    steps = (values - values[0]) / np.diff(values).min()
    if abs(steps - steps.round()).max() > 1e-3:
        return simulated
    step = np.ptp(values) / steps[-1].round()
    y = replace(real, resolution=step, origin=values[0]).rounded(simulated.y)
    stays = (y <= step / 4) & (simulated.y >= 0) & (values[0] > 0)  # a size must not become zero
    if real.truncated:
        stays |= y != y.clip(*real.truncated)
    stays |= simulated.side != 0
    return replace(simulated, y=np.where(stays, simulated.y, y))


@quietly
def _distance(model: Model, theta: Array, rows: Rows) -> Array:
    """How far CDF values are from uniform, with each row spread evenly over its step of the CDF."""
    bottom, top = np.reshape(cdf_steps(model, theta, rows), (2, len(rows), -1, rows.points))
    step = np.maximum(top - bottom, 1e-300)
    weights = rows.weights[..., None] * _subsets(rows)
    size = weights.sum(axis=1, keepdims=True) + 1e-300
    distance: Any = 0
    for level in _LEVELS:  # even in log odds, which gives the tails Anderson and Darling's weight
        below = np.clip((level - bottom) / step, 0, 1) @ weights
        distance += ((below - level * size) ** 2 / size).sum(axis=(1, 2))
    return distance / 3  # the levels lie a third apart


def _subsets(rows: Rows) -> Array:
    """Which points are in the whole, in each group, and in each third of an x or the exposure."""
    kinds: list[Array] = [np.zeros(rows.points)]
    if rows.group is not None:
        kinds.append(rows.group % 50)  # this bounds the memory
    for column in [*rows.predictors, *([] if rows.exposure is None else rows.exposure)]:
        thirds = np.quantile(column, [1 / 3, 2 / 3], weights=rows.weights[0], method="inverted_cdf")
        kinds.append(thirds.searchsorted(column))
    return np.column_stack([kind == one for kind in kinds for one in np.unique(kind)])
