"""The bootstrap: how far the estimates move when the experiment is repeated in the computer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from math import ceil
from typing import Any

import numpy as np
from numpy import inf, nan
from pandas import DataFrame, Series
from scipy.special import ndtr, ndtri, stdtrit

from ..core.intervals import THROUGH_INFINITY, check_level, with_notes
from ..core.maximum import Maximum, cost
from ..core.model import has_states, leaves
from ..core.parameters import Parameter, whole_number
from ..core.rows import MAX_VALUES, Rows
from ..core.simulation import resample
from ..fitting import Fit, check_fit
from ..models.binomial import Binomial
from ..models.counts import Poisson
from ..models.regression import Regression
from ..numerics import Array, quietly
from .profiles import interval
from .replicates import noise
from .runs import MAX_REPLICATES, replicated

_MOST_JACKKNIFED = 200  # distinct rows; with more, its corrections are too small to matter
_ALL_ALIKE = "the replicates do not vary, so this is the profile interval"


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    fit : Fit
    kind : str
    replicates : DataFrame
        A row per replicate, and a column per free or derived parameter. A failed replicate is a row
        of NaN.
    """

    fit: Fit
    kind: str
    replicates: DataFrame

    @property
    def n_failed(self) -> int:
        """How many replicates could not be fitted."""
        return int(self.replicates.isna().any(axis=1).sum())

    def _influence(self) -> Iterator[tuple[float, float]]:
        """For each parameter, Efron's acceleration and the degrees of freedom of its error.

        Both follow from the moments of how far each row pulls the estimate, by the jackknife.
        """
        best, n = self.fit.maximum, self.fit.n_obs
        if self.kind == "parametric" or best.rows.points > _MOST_JACKKNIFED:
            return repeat((0, inf))
        (weights,) = best.rows.weights
        values = _estimates(best, best.rows.reweighted(weights - np.eye(len(weights))))
        pull = weights @ values / n - values
        second, third, fourth = (weights @ pull**power for power in (2, 3, 4))
        acceleration = np.nan_to_num(third / second**1.5 / 6)
        degrees = 2 * n / np.fmax(n * fourth / second**2 - 1, 0)
        return zip(acceleration, degrees)

    @quietly
    def interval(self, level: float = 0.95) -> DataFrame:
        """`low` and `high` for each parameter: bias-corrected percentiles, widened by Student's t.

        If the replicates lie nearly all on one side of the estimate, as for the edge of a range,
        they are reflected about it instead; so are those of a Normal sigma, on a log scale. A
        failed replicate might have lain anywhere, so it counts against both ends and widens the
        interval.
        """
        fit, best = self.fit, self.fit.maximum
        tail = (1 - check_level(level)) / 2
        ends: dict[str, Any] = {}
        note = f"widened for {self.n_failed} failed replicates" if self.n_failed else ""
        needed = ceil(1 / tail - 1e-9) - 1
        if len(self.replicates) < needed:
            note = f"too narrow: this level needs {needed} replicates"
        # A group's own n rows say how variable its parameters are, and pay for q means or the like.
        sizes = {part.where: part.rows.n[0] for part in best.model.parts(best.rows)}
        n_means = 1 if best.rows.x is None else fit.n_params / (len(fit.data.groups) or 1)
        is_known = self.kind == "parametric" and _has_known_spread(best)
        for name, (acceleration, degrees) in zip(self.replicates, self._influence()):
            one, estimate = best.model.quantities[name], fit[name]
            n, q = best.degrees(one.where) or (sizes.get(one.where, fit.n_obs), n_means)
            spare = max(n - q, 1)
            widening = np.sqrt(1 + q / spare) * stdtrit(min(spare, degrees), tail) / ndtri(tail)
            if is_known:
                widening = 1
            values = self.replicates[name].to_numpy()
            beyond = _past_infinity(fit, one, estimate, values)
            values = np.where(beyond, estimate * inf, values)
            found = _interval(one, estimate, values, tail, acceleration, widening)
            ends[name] = *found.clip(one.low, one.high), note
            if beyond.mean() >= tail or (beyond.any() and np.isinf(found).any()):
                ends[name] = -inf, inf, THROUGH_INFINITY
            elif np.isclose(found[0], found[1], 1e-9, 0):  # as for a group at 0%, or of one row
                ends[name] = *interval(fit, one, level), _ALL_ALIKE
        return with_notes(ends)

    def __repr__(self) -> str:
        return (
            f"{self.kind.capitalize()} bootstrap: {len(self.replicates)} replicates, "
            f"{self.n_failed} failed. 95% intervals:\n"
            f"{self.interval().to_string(float_format='{:.4g}'.format)}"
        )


def _has_known_spread(best: Maximum) -> bool:
    """Whether the scatter follows from the mean or was given, so that none had to be estimated."""
    leaf = leaves(*best)[0][0]
    is_plain = isinstance(leaf, Poisson | Binomial | Regression)
    return is_plain and not (noise(leaf) or has_states(best.model))


def _past_infinity(fit: Fit, one: Parameter, estimate: float, values: Array) -> Any:
    """Which replicates ran off to infinity or came back with the other sign.

    K does so on nearly straight data. Such a quantity keeps clear of zero and has a long tail. That
    raises the suspicion, and its profile settles it.
    """
    least, usual, most = Series(abs(values)).quantile([0, 0.2, 1], "lower").to_numpy()
    beyond = (values * estimate < 0) | (abs(values) > 1e6 * usual)
    has_long_tail = least > usual / 20 and most / usual > 3 * usual / least
    if one.high == -one.low == inf and has_long_tail and beyond.any():
        return beyond & np.isinf(interval(fit, one, 0.999)).any()
    return np.False_


def _interval(
    one: Parameter,
    estimate: float,
    values: Array,
    tail: float,
    acceleration: float,
    widening: float,
) -> Array:
    """The low and high ends of one parameter's interval, which may pass its bounds."""

    def percentiles(low: float, high: float) -> Array:
        """Order statistics, as infinities may occur. Failed replicates lie beyond each."""
        ranks = np.array([low, 1 - high]) * (len(values) + 1) + 1e-9
        i, j = ranks.astype(int).clip(1, len(values))
        lowest, highest = np.sort([np.fmax(values, one.low), np.fmin(values, one.high)])
        return np.array([lowest[i - 1], highest[-j]])

    plain, found = percentiles(tail, 1 - tail), np.sort(values[~np.isnan(values)])
    if not (found.size and one.low < estimate < one.high):
        return plain
    if one.normal_noise:
        return estimate**2 / plain[::-1]
    tenth = len(found) // 10
    spread = np.nan_to_num(found[-1 - tenth] - found[tenth], posinf=0)
    tie = 1e-6 * min(spread, abs(estimate) or spread)
    below, above = np.mean(found < estimate - tie), np.mean(found > estimate + tie)
    if min(below, above) < 0.02:
        return 2 * estimate - plain[::-1]
    bias = ndtri(np.clip(0.5, below, 1 - above))
    z = bias + ndtri([tail, 1 - tail])
    gaps = percentiles(*ndtr(bias + z / np.maximum(1 - acceleration * z, 0.1))) - estimate
    ends = estimate + gaps * widening
    is_skewed = found[0] > 0 > ends[0] and gaps[1] > -2 * gaps[0]
    if one.low == 0 or is_skewed:  # widen on a log scale, so as never to reach zero
        ends[0] = estimate * (1 + gaps[0] / estimate) ** widening
    return ends


def bootstrap(
    fit: Fit, n: int, kind: str = "parametric", rng: Any = None, n_jobs: int = 1
) -> Bootstrap:
    """Refit the model to `n` new data sets.

    Each refit starts from the estimate, and so keeps its labels. A mixture of built-in families
    gets its whole search, unless rows are censored, truncated or rounded.

    Parameters
    ----------
    fit : Fit
    n : int
        The number of replicates, up to a million.
    kind : {"parametric", "nonparametric"}
        Simulate from the fit, censored and truncated as the data were; or draw rows with
        replacement within each group, each keeping what goes with it.
    rng : int or numpy.random.Generator, optional
        One seed gives the same replicates on any number of workers.
    n_jobs : int
        The number of joblib workers.
    """
    best = check_fit(fit).maximum
    whole_number(n, "n", 1, min(MAX_REPLICATES, MAX_VALUES // len(best.model.quantities)))
    if kind not in ("parametric", "nonparametric"):
        raise ValueError(f"kind must be 'parametric' or 'nonparametric', not {kind!r}.")
    draw = best.simulate if kind == "parametric" else partial(resample, best.rows)

    def work(sets: int, rng: np.random.Generator) -> Array:
        return _estimates(best, draw(sets, rng))

    values = replicated(work, n, cost(best.model, best.rows), rng, n_jobs, "Bootstrap")
    return Bootstrap(fit, kind, DataFrame(values, columns=[*best.model.quantities]))


def _estimates(best: Maximum, rows: Rows) -> Array:
    """A row for each set and a column for each quantity. A set that cannot be fitted has NaN."""
    found = best.refit(rows)
    values = np.column_stack([*best.model.values(found.theta).values()])
    values[~found.converged] = nan
    return values
