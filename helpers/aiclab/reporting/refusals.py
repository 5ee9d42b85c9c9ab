"""Tables that could be fitted, but whose report would mislead."""

import re
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
from pandas import DataFrame, Series

from ..core.model import Model
from ..models.distribution import Distribution
from .sheets import Given, places

# How people name the columns that a setting is for.
_TRIALS = r"(?i)total|trials|tested|out of|^n$"
_ERROR = r"(?i)(?<![a-z])(s\.?d|s\.?e\.?m?|std|st\w*\.? ?dev\w*|err(or)?)(?![a-z])"
_EVENT = r"(?i)^(?!.*censor).*(?<![a-z])(event|status|dead|died|death|finished|complete)"
_LOG = r"(?i)(?<![a-z])log"


def ask_for_settings(
    given: Given,
    others: DataFrame,
    asked: SimpleNamespace,
    is_measured: bool,
) -> None:
    """Stop if the readings, or the `others` beside them, plainly need a setting that is unsaid."""
    y, x = given["y"], given.get("x")
    if x is not None:
        are_logs = re.search(_LOG, x.name) or (-13 < x.min() < 0 and x.max() < 7)  # from pM upward
        if are_logs and asked.log_x is None:
            raise ValueError(
                f"{x.name!r} seems to hold logs of doses. If they are to base 10, set log_x=True; "
                "for another base, type the doses themselves. To fit them as they are, set "
                "log_x=False."
            )
        if asked.log_x and x.max() == 0 > x[x < 0].max() + 2:
            raise ValueError(
                f"{x.name!r} is 0 at {places(x.index[x == 0])}, which as a log means a dose far "
                "above the others. If that is the vehicle, type in its place a log that is 3 below "
                "the lowest. If not, type the doses themselves, and leave log_x out."
            )
        for name in others.filter(regex=_ERROR) if asked.error is None else []:
            raise ValueError(
                f"{name!r} seems to hold error bars. If each is the uncertainty of its row's "
                f"value, as a mean's SEM is, set error={name!r}. To fit the scatter instead, set "
                "error=False."
            )
    totals = [given.get("exposure", 0 * y), *map(others.get, others.filter(regex=_TRIALS))]
    for n in totals if asked.trials is None else []:
        if ((y % 1 == 0) & (n % 1 == 0) & (y <= n)).all() and y.sum() > n.sum() / 10:
            raise ValueError(
                f"it never exceeds {n.name!r}. If it counts so many out of that number, as the "
                f"living among those laid, set trials={n.name!r} and no exposure. If not, set "
                "trials=False."
            )
    if asked.event is not None:
        return
    if "censored" in given:  # recordings end at few times, and events happen at many
        flags = given["censored"]
        if y[flags == 1].nunique() > y[flags == 0].nunique() or re.search(_EVENT, flags.name):
            raise ValueError(
                f"{flags.name!r} seems to hold 1 where the end was seen, but censored= takes 1 to "
                f"mean that it was not. If so, set event={flags.name!r} and censored=None. If 1 "
                "does mean that the true value is larger, set event=False."
            )
    elif is_measured:
        for name in others.loc[:, others.nunique() < 3].filter(regex=f"{_EVENT}|censor"):
            raise ValueError(
                f"{name!r} seems to say which ends were seen. If 1 means that the end was seen, "
                f"set event={name!r}. If 1 means that the true value is larger, set "
                f"censored={name!r}. If it holds other codes than 1 and 0, or yes and no, first "
                "replace them with those in a copy of the file. If every value is exact, set "
                "event=False."
            )


def _has_levels(values: Series) -> bool:
    """Whether values look chosen: all are repeated, and equally often or very unevenly spaced."""
    times = values.value_counts().sort_index()
    if len(times) < 5 or times.min() < 2:
        return False
    gaps = np.diff(times.index)
    return times.nunique() == 1 or np.median(gaps) >= 3 * gaps.min()


def _is_series(values: Series) -> bool:
    """Whether values look like doses or times. Row numbers do not."""
    steps = np.diff(values.dropna())
    is_sorted = all(steps > 0) or all(steps < 0)
    return _has_levels(values) or (is_sorted and any(steps != 1))


def refuse_a_curve(y: Series, others: DataFrame) -> None:
    """Doses and responses are no sample of one distribution, though a mixture would always win."""
    remedy = (
        "For a response to a dose or time, use the curves worksheet. If these are repeated "
        "observations of one thing, set observed=True."
    )
    if _has_levels(y):
        raise ValueError(f"it repeats {y.nunique()} values, as if they were set. {remedy}")
    for name, other in others.items():
        is_paired = min(y.nunique(), other.nunique()) > 4 and (_is_series(y) or _is_series(other))
        if is_paired and abs(y.rank().corr(other.rank())) > 0.8:
            raise ValueError(f"it rises or falls in step with {name!r}. {remedy}")


def refuse_unsuited(
    models: Mapping[str, Model], given: Given, is_counted: bool, observed: bool
) -> None:
    """Refuse data that would leave the sensible models unfitted, and so favour a senseless one."""
    y, x, tried = given["y"], given.get("x"), models.values()
    if "proportional" in [getattr(one, "noise", "") for one in tried] and y.min() <= 0 <= y.max():
        raise ValueError(
            "proportional noise does not suit readings that reach 0, as at "
            f"{places(y.index[y <= 0])}. Use constant noise; or if these are blanks, leave all the "
            "blanks out of a copy of the file."
        )
    has_skewed = any(isinstance(model, Distribution) for model in tried) and not is_counted
    if has_skewed and y.min() + given.get("resolution", 0) / 2 == 0 and not observed:
        raise ValueError(
            f"it is 0 at {places(y.index[y <= 0])} and positive elsewhere, so no skewed model can "
            "fit. If 0 means too small to measure, type in its place the smallest value that could "
            "have been measured, add a column with -1 in that row and 0 in the others, and name it "
            "with censored=. If nothing was measured, empty the cell. If it is truly 0, set "
            "observed=True. But if its 1s and 0s say whether an end was seen, as in Prism's "
            "survival table, put the conditions one below another. Then name the column of times "
            "with columns=, that of 1s and 0s with event=, and that of conditions with condition=."
        )
    for label, own in y.groupby(given.get("group", lambda _: y.name)):
        if x is not None and (len(own) < 4 or x[own.index].nunique() < 3):
            raise ValueError(
                f"{label!r} has {len(own)} row(s) at {x[own.index].nunique()} value(s) of x, and a "
                "curve takes at least 4 rows at 3 values. Label a blank or a vehicle with the "
                "condition that it belongs to."
            )
        if not is_counted and own.nunique() == 1 and "censored" not in given:
            raise ValueError(
                f"the only value for {label!r} is {own.iloc[0]:g}, so it has no scatter to fit. "
                "Give the readings as they were before any normalising or rounding, or leave these "
                "rows out of a copy of the file."
            )
