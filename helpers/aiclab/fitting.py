"""Fit a model to data, and hold the result."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import log
from typing import Any

import numpy as np
from numpy import inf
from numpy.random import default_rng
from pandas import DataFrame, Index, Series
from scipy.special import ndtri

from .bands import band
from .columns import check_counts
from .core.family import PARTIAL
from .core.intervals import check_level, intervals
from .core.maximum import Maximum
from .core.model import Model
from .core.notes import notes, sentences
from .core.parameters import whole_number
from .core.recording import cdf, cdf_steps, log_likelihood, log_recorded
from .core.rows import MAX_VALUES, Rows
from .core.simulation import simulate
from .display import as_html, as_text
from .models.groups import ByGroup
from .models.independent import Independent
from .models.mixture import Mixture
from .new_rows import NOT_POINTWISE, new_rows
from .numerics import Array, quietly
from .observations import Observations
lazy from .inference.replicates import Replicates  # it calls `fit`


def fit(
    model: Model,
    y: Any,
    x: Any = None,
    exposure: Any = None,
    *,
    group: Any = None,
    frequency: Any = None,
    censored: Any = None,
    truncated: tuple[float | None, float | None] | None = None,
    trials: Any = None,
    error: Any = None,
    resolution: float | None = None,
) -> Fit:
    """Find the parameters under which the data are most probable.

    No model needs starting values, and the result is repeatable. A search that stalls raises a
    ValueError. If the likelihood is highest as some parameter runs off to infinity, the `Fit` has
    that height, and a note says so.

    Parameters
    ----------
    model : a model, such as ``NegativeBinomial()``
    y : list, array, Series or DataFrame
        The observations. Counts may be a table, with a row per cell and a column per gene.
    x : list, array, Series or DataFrame, optional
        The predictor or predictors, for a model that uses them.
    exposure : list, array or Series, optional
        Each row's cell volume or sequencing depth, for a built-in count model. It multiplies that
        row's `mu` and `b`, which are then per unit of exposure, and leaves `alpha` alone.
    group : list, array or Series, optional
        A label of any type for each row, for a `ByGroup` model.
    frequency : list, array or Series, optional
        How many times each row was seen. The fit is that of the repeated rows.
    censored : list, array or Series, optional
        For each row: 0 or False if y is exact, 1 or True if the true value is at least y, and -1
        if it is at most y.
    truncated : (low, high), optional
        Only values in this closed range could have been recorded. None leaves a side open.
    trials : int, list, array or Series, optional
        For a `Binomial`, the number of tries out of which each y succeeded.
    error : list, array or Series, optional
        For ``noise="known"``, each row's standard deviation. A mean's is its standard error.
    resolution : float, optional
        For a density, the step to which values were rounded: each exact y stands for y ± step/2.
        For values that were counted upward, as frames are, pass y − step/2.
    """
    return fit_observations(model, Observations.of(**locals()))  # all the arguments, by name


@quietly
def fit_observations(model: Model, data: Observations) -> Fit:
    """The same, for data that have been checked."""
    rows = data.rows.present().merged(model.discrete)
    best = Maximum.of(applied(model, data.columns, data.groups), rows)
    if (data.groups or np.any(data.rows.weights != 1)) and not best.is_pointwise:
        raise ValueError(NOT_POINTWISE.format("splitting or repeating the rows"))
    return Fit(model, log_likelihood(*best).item(), data, best)


def applied(model: Model, columns: tuple[Any, ...], groups: tuple[Any, ...]) -> Model:
    """The model as it applies to these groups, or to the columns of a table."""
    if isinstance(model, ByGroup):
        return ByGroup(model.model, model.shared, groups=groups)
    if columns and isinstance(model, Mixture):  # a row's state is shared by all its columns
        return Mixture(Independent(model.model, columns), model.k)
    return Independent(model, columns) if columns else model


def check_fit(given: Any) -> Fit:
    if not isinstance(given, Fit):
        raise TypeError(f"Expected the result of fit(model, y), but got a {type(given).__name__}.")
    return given


@dataclass(frozen=True, eq=False)
class Fit:
    """A model at its maximum likelihood. ``fit[name]`` gives any free or derived parameter.

    Attributes
    ----------
    model
        The model that was fitted.
    log_likelihood : float
        The maximum, with all constants.
    data : Observations
        A checked copy of the data.
    maximum : Maximum
        What profiles, resampling and tests work from.
    """

    model: Model
    log_likelihood: float
    data: Observations
    maximum: Maximum

    @cached_property
    def _values(self) -> dict[str, float]:
        values = self.maximum.model.values(self.maximum.theta)
        return {name: value.item() for name, value in values.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> float:
        if name not in self:
            raise KeyError(
                f"{self.model!r} has no parameter {name!r}. It has {', '.join(self._values)}."
            )
        return self._values[name]

    @property
    def params(self) -> Series:
        """The free parameters."""
        return Series(self._values).head(self.n_params)

    @property
    def n_params(self) -> int:
        """The number of free parameters, p, whether or not they ended on a bound."""
        return self.maximum.theta.size

    @property
    def n_obs(self) -> int:
        """The number of observations, n, which is the rows or the total of their frequencies."""
        return int(self.maximum.rows.n[0])

    @property
    def aic(self) -> float:
        """−2ℓ + 2p."""
        return -2 * self.log_likelihood + 2 * self.n_params

    @property
    def aicc(self) -> float:
        """AIC + 2p(p + 1)/(n − p − 1), and infinite unless n > p + 1."""
        p, n = self.n_params, self.n_obs
        return self.aic + 2 * p * (p + 1) / (n - p - 1) if n > p + 1 else inf

    @property
    def bic(self) -> float:
        """−2ℓ + p log n."""
        return -2 * self.log_likelihood + self.n_params * log(self.n_obs)

    @property
    @quietly
    def at_bound(self) -> tuple[str, ...]:
        """The names of the parameters that ended on an edge of their range."""
        model, theta, rows = self.maximum
        free = compress(model.names, np.any(theta == model.bounds(rows), axis=(0, 1)))
        weights = [one.label for one in model.derived if one.low < one.high == 1]  # the last
        return *free, *(name for name in weights if self[name] in (0, 1))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Anything doubtful about the fit, in words."""
        return tuple(sentences(note for note in notes(*self.maximum) if note.applies[0]))

    @property
    @quietly
    def memberships(self) -> DataFrame:
        """For a mixture, the chance that each row is in each state. Extra zeros are state 0."""
        model: Any = self.maximum.model
        states = sorted({one.state for one in model.quantities.values()} - {None})
        if not states or isinstance(model, Independent):
            raise AttributeError(f"{model!r} has no hidden states. Only a mixture has memberships.")
        shares = model.memberships(self.maximum.theta, self.data.rows)
        return DataFrame(shares.T, self.data.index, Index(states, name="state"))

    def summary(self, level: float = 0.95, *, replicate: Any = None) -> DataFrame:
        """Each parameter's `estimate`, its profile interval's `low` and `high`, and any `note`.

        With `replicate`, each row's dish or animal, they are instead the mean and the t interval of
        the replicates' own estimates, taken as logs if the parameter cannot be negative.
        """
        if replicate is not None:
            return Replicates(self, replicate).summary(check_level(level))
        table = intervals(self.maximum, self.maximum.model.quantities, check_level(level))
        table.insert(0, "estimate", Series(self._values))
        return table

    def band(
        self, x: Any, *, group: Any = None, replicate: Any = None, level: float = 0.95
    ) -> DataFrame:
        """The fitted curve at each x, as `estimate`, with its interval's `low` and `high`.

        This is the uncertainty of the curve, and not the scatter of new rows. It is the profile
        interval of the curve's value, which is open where the data say nothing. With `replicate`,
        each fitted row's preparation, it is the mean and t interval of the replicates' own curves.
        A curve of counts is for each unit of exposure.
        """
        rows = new_rows(self, ("exposure", "trials", "error"), x=x, group=group)
        found = band(self, rows, replicate, check_level(level))
        index = Index(rows.x, name=self.data.x_name) if np.ndim(rows.x) == 1 else None
        return DataFrame(found.T, index, ["estimate", "low", "high"])

    @quietly
    def log_prob(self, y: Any = None, x: Any = None, exposure: Any = None, **others: Any) -> Array:
        """The log-probability of each fitted row as it was recorded, or of new, exact values.

        New rows take `group`, `trials` and `error` too, if the fit did.
        """
        rows = new_rows(self, y=y, x=x, exposure=exposure, **others)
        check_counts(self.model, rows.y[0].T, y, "y")
        log_p = log_recorded(*self.maximum.on(rows))
        if rows.truncated:
            log_p[rows.y != rows.y.clip(*rows.truncated)] = -inf
        return log_p[0]

    def cdf(self, y: Any = None, x: Any = None, exposure: Any = None, **others: Any) -> Any:
        """The probability of recording a value no greater than each y, or than each fitted row's.

        New rows are as for `log_prob`, and one x, exposure or group may serve for every y. For a
        table the result is a DataFrame.
        """
        rows = new_rows(self, y=y, x=x, exposure=exposure, **others)
        half = rows.resolution / 2
        top = rows.rounded(rows.y - 0.999 * half) + half  # of all that is recorded as y or less
        found = cdf(*self.maximum.on(rows), top)
        return self._labelled(self._levels(found), rows)

    def residuals(self, rng: Any = 0) -> Any:
        """Quantile residuals, which are standard Normal if the model is right.

        Each is the z-score with the same CDF value as its row. A count or a rounded value gets a
        random place on its step of the CDF, and a censored row one in its tail; `rng` is a seed or
        a NumPy generator. For a table it is a DataFrame.
        """
        bottom, top = cdf_steps(*self.maximum.on(self.data.rows))
        level = bottom + (top - bottom) * default_rng(rng).random(top.shape)
        return self._labelled(ndtri(self._levels(level).clip(1e-15, 1 - 1e-15)), self.data.rows)

    @quietly
    def predict(self, x: Any = None, exposure: Any = None, *, group: Any = None) -> Any:
        """The expected value for each fitted row, or at each new x, exposure or group.

        For a regression this is its curve, and for a Binomial the chance of a success. It is that
        of the true values, before any censoring or truncation. For a table it is a DataFrame. A
        model with no predictor gives the same value at every x, so that it can be drawn or
        averaged beside a model that has one.
        """
        rows = new_rows(self, ("trials", "error"), x=x, exposure=exposure, group=group)
        each = replace(rows, exposure=None) if "trials" in self.model.uses else rows
        expected = (self.maximum.model.expected(self.maximum.theta, each) + 0 * rows.y)[0]
        if np.isnan(expected).any() and (rows.x is None or not self.model.trusted):
            raise ValueError(
                f"At its fitted parameters {self.model!r} has no mean that can be found. "
                f"If its tail is too long, take a sample's median. Or else: {PARTIAL}"
            )
        return self._labelled(expected, rows)

    def sample(
        self,
        size: int | None = None,
        x: Any = None,
        exposure: Any = None,
        rng: Any = None,
        **others: Any,
    ) -> Any:
        """Simulate a data set: like the fitted one, or of `size` rows, or one for each new row.

        New rows are as for `log_prob`. The values are truncated and rounded as the data were, and
        none is censored. With frequencies there is a value for each observation. `rng` is a seed
        or a NumPy generator. For a table the result is a DataFrame.
        """
        rows = replace(new_rows(self, x=x, exposure=exposure, **others), censored=None)
        most = MAX_VALUES // max(len(self.data.columns), 1)
        if size is not None and whole_number(size, "size", 1, most) != rows.n:
            if rows.points > 1 and (not rows.alike or rows.group is not None):
                raise ValueError(
                    f"This fit draws one value for each x, exposure or group. Pass {size} of "
                    "those, or one for all."
                )
            rows = rows.repeated(size)
        rng = default_rng(rng)
        y = simulate(*self.maximum.drawable.on(rows), 1, rng).y[0]
        return self._labelled(y.astype(np.int64) if self.model.discrete else y)

    def _levels(self, found: Array) -> Array:
        if np.isnan(found).any():
            raise ValueError(
                f"{self.model!r} gives no distribution at some of these x, as where a mean is "
                f"below zero. Or else: {PARTIAL}"
            )
        return found[0]

    def _labelled(self, y: Array, rows: Rows | None = None) -> Any:
        index = self.data.index if rows is self.data.rows else None
        return DataFrame(y.T, index, list(self.data.columns)) if self.data.columns else y

    __repr__ = as_text
    _repr_html_ = as_html
