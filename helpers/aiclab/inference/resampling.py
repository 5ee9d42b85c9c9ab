"""The bootstrap: how far the estimates move when the experiment is repeated in the computer."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit

from ..columns import whole_number
from ..core.intervals import THROUGH_INFINITY, check_level, intervals, with_notes
from ..core.maximum import Maximum
from ..core.parameters import Parameter
from ..core.rows import MAX_VALUES, Rows
from ..core.simulation import resample
from ..fitting import Fit, check_fit
from ..numerics import Array
from .runs import MAX_REPLICATES, replicated

_MOST_JACKKNIFED = (
    200  # distinct rows; with more, the corrections that it gives are too small to matter
)


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    fit : Fit
    kind : str
    replicates : DataFrame
        A row per replicate, and a column per free or derived parameter. A failed replicate is a row of NaN.
    """

    fit: Fit
    kind: str
    replicates: pd.DataFrame

    @property
    def n_failed(self) -> int:
        """How many replicates could not be fitted."""
        return int(self.replicates.isna().any(axis=1).sum())

    @cached_property
    @np.errstate(all="ignore")
    def _influence(self) -> tuple[Array, Array]:
        """For each parameter, Efron's acceleration, and the degrees of freedom of its standard error, by jackknife."""
        best, count = self.fit.maximum, self.replicates.shape[1]
        if self.kind == "parametric" or best.rows.points > _MOST_JACKKNIFED:
            return np.zeros(count), np.full(count, np.inf)
        weights, n = best.rows.weights[0], self.fit.n_obs
        values = _estimates(best, best.rows.reweighted(weights - np.eye(len(weights))))
        pull = weights @ values / n - values
        second, third, fourth = (weights @ pull**power for power in (2, 3, 4))
        degrees = 2 * n / np.maximum(n * fourth / second**2 - 1, 0)
        return np.nan_to_num(third / second**1.5 / 6), np.nan_to_num(
            degrees, nan=np.inf, posinf=np.inf
        )

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        """`low` and `high` for each parameter: bias-corrected percentiles, widened by Student's t for a small sample.

        If the replicates lie nearly all on one side of the estimate, as for the edge of a range, they are reflected
        about it instead; so are those of a Normal sigma, on a log scale. A failed replicate might have lain anywhere,
        so it counts against both ends and widens the interval.
        """
        tail, count, ends = (1 - check_level(level)) / 2, len(self.replicates), {}
        note = f"widened for {self.n_failed} failed replicates" if self.n_failed else ""
        if tail * (count + 1) < 1 - 1e-9:
            note = f"too narrow: this level needs {int(np.ceil(1 / tail - 1e-9)) - 1} replicates"
        for quantity, acceleration, degrees in zip(
            self.fit.maximum.model.quantities.values(), *self._influence, strict=True
        ):
            n, q = self._sample_size(quantity)
            widening = np.sqrt(n / (n - q)) * stdtrit(min(n - q, degrees), tail) / ndtri(tail)
            estimate, values = self.fit[quantity.label], self.replicates[quantity.label].to_numpy()
            beyond = _past_infinity(self.fit.maximum, quantity, estimate, values)
            values = np.where(beyond, np.copysign(np.inf, estimate), values)
            low, high = _interval(quantity, estimate, values, tail, acceleration, widening)
            splits = beyond.any() and (beyond.mean() >= tail or np.isinf([low, high]).any())
            ends[quantity.label] = (
                (-np.inf, np.inf, THROUGH_INFINITY) if splits else (low, high, note)
            )
        return with_notes(ends)

    def _sample_size(self, quantity: Parameter) -> tuple[float, float]:
        """How many rows say how variable a parameter is, and how many means or curve parameters they pay for."""
        best, groups = self.fit.maximum, self.fit.data.groups
        rows, degrees = best.rows, best.degrees(quantity.where)
        own = (
            rows.group == groups.index(quantity.where[0])
            if groups and quantity.where
            else np.ones(rows.points, bool)
        )
        n, q = (
            rows.weights[0, own].sum(),
            1.0 if rows.x is None else len(best.model.parameters) / max(len(groups), 1),
        )
        if degrees is not None:
            n, q = degrees
        return max(n, q + 1), q

    def __repr__(self) -> str:
        title = f"{self.kind.capitalize()} bootstrap: {len(self.replicates)} replicates, {self.n_failed} failed"
        return f"{title}. 95% intervals:\n{self.interval().to_string(float_format='{:.4g}'.format)}"


def _past_infinity(best: Maximum, quantity: Parameter, estimate: float, values: Array) -> Array:
    """Which replicates have run off to infinity or come back with the other sign, as K does on nearly straight data.

    Such a quantity keeps clear of zero and has a long tail. That raises the suspicion, and its profile settles it.
    """
    sizes = np.abs(values[~np.isnan(values)])
    if sizes.size and np.isinf([quantity.low, quantity.high]).all():
        least, usual, most = np.quantile(sizes, [0, 0.2, 1], method="lower")
        beyond = (values * estimate < 0) | (np.abs(values) > 1e6 * usual)
        if beyond.any() and least > usual / 20 and most / usual > 3 * usual / least:
            ends = intervals(best, {quantity.label: quantity}, 0.999)[["low", "high"]].to_numpy(
                float
            )
            return beyond & np.isinf(ends).any()
    return np.zeros(len(values), dtype=bool)


@np.errstate(all="ignore")
def _interval(
    quantity: Parameter,
    estimate: float,
    values: Array,
    tail: float,
    acceleration: float,
    widening: float,
) -> Array:
    found, count = np.sort(values[~np.isnan(values)]), len(values)
    failed, limits = count - len(found), np.array([quantity.low, quantity.high])

    def percentiles(levels: Array) -> Array:
        """Order statistics, as infinities may occur. Failed replicates are taken to lie beyond each."""
        ranks = (
            np.maximum(
                np.floor(np.array([levels[0], 1 - levels[1]]) * (count + 1) + 1e-9), 1
            ).astype(int)
            - 1
            - failed
        )
        padded = np.concatenate([limits[:1], found, limits[1:]])
        ranks = np.clip(ranks + 1, 0, len(found))
        return np.array([padded[ranks[0]], padded[-1 - ranks[1]]])

    plain = percentiles(np.array([tail, 1 - tail]))
    if not (found.size and quantity.low < estimate < quantity.high):
        return plain
    spread = np.nan_to_num(np.ptp(found[[len(found) // 10, -1 - len(found) // 10]]), posinf=0)
    tie = 1e-6 * min(spread, abs(estimate) or spread)
    below, above = np.mean(found < estimate - tie), np.mean(found > estimate + tie)
    if quantity.normal_noise:
        return estimate**2 / plain[::-1]
    if min(below, above) < 0.02:
        return np.clip(2 * estimate - plain[::-1], *limits)
    bias = ndtri(np.clip(0.5, below, 1 - above))
    z = bias + ndtri(np.array([tail, 1 - tail]))
    ends = percentiles(ndtr(bias + z / np.maximum(1 - acceleration * z, 0.1)))
    stretched = estimate + (ends - estimate) * widening
    is_skewed = found[0] > 0 > stretched[0] and ends[1] - estimate > 2 * (estimate - ends[0])
    if (
        quantity.low == 0 or is_skewed
    ):  # on a log scale, so that widening never takes a positive quantity to zero
        stretched[0] = estimate * (ends[0] / estimate) ** widening
    return np.clip(stretched, *limits)


def bootstrap(
    fit: Fit, n: int, kind: str = "parametric", rng: Any = None, n_jobs: int = 1
) -> Bootstrap:
    """Refit the model to `n` new data sets.

    Each refit starts from the estimate, and so keeps its labels. A mixture of built-in families gets its whole search.

    Parameters
    ----------
    fit : Fit
    n : int
        The number of replicates, up to a million.
    kind : {"parametric", "nonparametric"}
        Simulate from the fit, censored and truncated as the data were; or draw rows with replacement within each
        group, each keeping what goes with it.
    rng : int or numpy.random.Generator, optional
        One seed gives the same replicates on any number of workers.
    n_jobs : int
        The number of joblib workers.
    """
    best = check_fit(fit).maximum
    n = whole_number(n, "n", 1, min(MAX_REPLICATES, MAX_VALUES // len(best.model.quantities)))
    if kind not in ("parametric", "nonparametric"):
        raise ValueError(f"kind must be 'parametric' or 'nonparametric', not {kind!r}.")
    if kind == "parametric":
        best.check_distribution(sampler=True)
    values = replicated(partial(_replicates, best, kind), n, best.cost(), rng, n_jobs, "Bootstrap")
    return Bootstrap(fit, kind, pd.DataFrame(values, columns=list(best.model.quantities)))


def _replicates(best: Maximum, kind: str, sets: int, rng: np.random.Generator) -> Array:
    return _estimates(
        best, best.simulate(sets, rng) if kind == "parametric" else resample(best.rows, sets, rng)
    )


def _estimates(best: Maximum, rows: Rows) -> Array:
    found = best.refit(rows)
    return np.where(
        found.converged[:, None],
        np.column_stack(list(best.model.values(found.theta).values())),
        np.nan,
    )
