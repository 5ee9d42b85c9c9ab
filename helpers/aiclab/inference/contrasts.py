"""Each condition against the control: by how much it differs, and whether that could be chance."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..fitting import Fit, check_fit
from ..models.groups import ByGroup
from .profiles import p_value, profile
from .replicates import (
    ALIKE,
    Replicates,
    TTest,
    grouped,
    mean,
    name_of_mean,
    noise,
    refit,
    shareable,
)

MIDPOINTS = ("ec50", "K", "half_life")  # a curve's primary quantity, if it has one of these
_ONE_LIMIT, _UNKNOWN = "the data set only one limit", "the data do not determine it"
_VAST = 1e100  # a ratio beyond this ends only where a mean overflows
_COLUMNS = ["parameter", "contrast", "estimate", "low", "high", "p_value", "note"]

Pair = tuple[int, int]  # the numbers of a condition and of the control


def contrasts(
    fit: Fit,
    replicate: Any = None,
    *,
    paired: bool | None = None,
    control: Any = None,
    scale: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Each condition of a `ByGroup` fit against the control, as a ratio or a difference.

    With replicates, the model is fitted to each, and Welch's or the paired t test is applied to the
    estimates, or to their logs for a ratio. Without them, the interval is the profile likelihood's
    and the p-value the likelihood ratio's, and both take the rows to be independent.

    Parameters
    ----------
    fit : Fit
    replicate : list, array or Series, optional
        Each row's dish, preparation or animal. Every condition needs at least two.
    paired : bool, optional
        Whether one label in two conditions means the same animal, day or preparation. It must be
        given if any label recurs.
    control : label, optional
        By default, the fit's first group.
    scale : {"ratio", "difference"}, optional
        By default a ratio, unless a value may be zero or less.
    level : float

    Returns
    -------
    DataFrame
        `parameter`, `contrast`, `estimate`, `low`, `high`, `p_value`, `p_holm` and any `note`. The
        primary quantity comes first: the mean, or a curve's `ec50`, `K` or `half_life`. Holm's
        correction runs over its contrasts, and separately over all the others.
    """
    groups = check_fit(fit).data.groups
    if len(groups) < 2:
        raise ValueError("Contrasts need two or more conditions. Fit ByGroup(model) with group=.")
    if control not in (None, *groups):
        raise ValueError(f"control={control!r} is not among the conditions, {list(groups)}.")
    if scale not in (None, "ratio", "difference"):
        raise ValueError(f'scale must be "ratio" or "difference", not {scale!r}.')
    if not 0 < level < 1:
        raise ValueError(f"level must be a fraction, such as 0.95, not {level!r}.")
    found = None if replicate is None else Replicates(fit, replicate)
    if found and paired is None and recur(found):
        raise ValueError(
            "The same replicate labels occur in more than one condition. Pass paired=True if a "
            "label means the same animal, day or preparation in each, or paired=False if they are "
            "only numbered alike."
        )
    base = 0 if control is None else groups.index(control)
    return table_of(fit, found, paired, base, scale, level)


def recur(found: Replicates) -> bool:
    """Whether any label is used in two conditions."""
    return len({*found.label}) < len(found.label)


def check_pairs(found: Replicates | None) -> None:
    """Raise a ValueError unless every condition has every replicate."""
    if not found:
        raise ValueError("paired=True needs replicate=, to say which rows go together.")
    if found.are_rows and found.estimates.empty:
        raise ValueError(
            "Pairing needs an estimate from each replicate, which one x or one censored value "
            "cannot give. Set paired=False."
        )
    for i, group in enumerate(found.split.groups):
        if missing := {*found.label} - {*found.label[found.condition == i]}:
            raise ValueError(
                f"Paired replicates must be in every condition, but {group} has no replicate "
                f"{', '.join(sorted(missing))}. Check the labels; or leave that replicate out of "
                "every condition; or set paired=False."
            )


def primary(fit: Fit) -> str | None:
    """The quantity on which a verdict rests, if the model has one that may differ."""
    return next((name for name in compared(fit) if name in (name_of_mean(fit), *MIDPOINTS)), None)


@np.errstate(all="ignore")
def compared(fit: Fit) -> list[str]:
    """What may differ between conditions, with the primary first. A curve's noise is left out."""
    split, average = grouped(fit), name_of_mean(fit)
    left_out = noise(split.inner) if fit.data.rows.x is not None else []
    if fit.data.groups:
        left_out += fit.maximum.model.quantities  # what is shared keeps its plain name
    names = [name for name in split.inner.quantities if name not in left_out]
    if average == "mean" and np.isfinite(mean(fit, fit.maximum.theta[0, split.places])).any():
        names = ["mean"] if is_mixture(fit) else ["mean", *names]  # states need not match
    return sorted(names, key=lambda name: name not in (average, *MIDPOINTS))


def is_mixture(fit: Fit) -> bool:
    return any(one.state for one in fit.maximum.model.parameters)


def quantity(fit: Fit, name: str, group: int) -> Callable[[Any], Any]:
    """One condition's parameter or mean, from the parameters by name, as `profile` gives them."""
    split = grouped(fit)
    own = [fit.maximum.model.parameters[j] for j in split.places[group]]

    def value(named: Any) -> Any:
        stored = [
            np.reciprocal(named[one.label]) if one.reciprocal else named[one.label] for one in own
        ]
        theta = np.column_stack(stored)
        values = split.inner.values(theta)
        return np.squeeze(values[name] if name in values else mean(fit, theta))

    return value


def sharing(fit: Fit, names: Iterable[str]) -> Fit:
    """The same model and rows, with these parameters shared as well."""
    split = grouped(fit)
    shared = {*split.shared, *names}
    if shared == {*split.shared}:
        return fit
    is_pooled = shared.issuperset(split.model.freeing(shared).names)
    return refit(fit, split.model if is_pooled else ByGroup(split.model, sorted(shared)))


@np.errstate(all="ignore")
def table_of(
    fit: Fit,
    found: Replicates | None,
    paired: bool | None,
    control: int = 0,
    scale: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The table of `contrasts`, from arguments that were checked."""
    if paired:
        check_pairs(found)
    groups, rows = fit.data.groups, []
    for name in compared(fit):
        for pair in [(i, control) for i in range(len(groups)) if i != control]:
            if found and name in found.estimates:
                is_ratio, *row = _by_replicates(found, name, pair, paired, scale, level)
            elif found and not found.are_rows:
                continue  # the replicates are too small to have one each
            else:
                is_ratio, *row = _by_rows(
                    found.levelled if found else fit, name, pair, scale, level
                )
            rows.append(
                [name, f"{groups[pair[0]]} {'/' if is_ratio else '−'} {groups[control]}", *row]
            )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    families = table.groupby(table["parameter"] == primary(fit))
    table.insert(6, "p_holm", families["p_value"].transform(holm))
    return table if table["note"].any() else table.drop(columns="note")


def holm(p_values: pd.Series) -> pd.Series:
    """Of m p-values, the least is multiplied by m, the next by m − 1, and so on, keeping order."""
    ordered = p_values.dropna().sort_values()
    raised = ordered * np.arange(len(ordered), 0, -1)
    return raised.cummax().clip(upper=1).reindex(p_values.index)


def _by_replicates(
    found: Replicates, name: str, pair: Pair, paired: bool | None, scale: str | None, level: float
) -> list[Any]:
    """Whether it is a ratio; then its estimate, low and high ends, p-value and note."""
    own, control = (found.estimates[name].to_numpy()[found.condition == i] for i in pair)
    if any((side == 0).all() or np.isinf(side).all() for side in (own, control)):
        *row, note = _by_rows(found.fit, name, pair, scale, level)
        if note == _ONE_LIMIT:
            return [*row, "a whole condition is at 0 or infinity, so this one limit counts rows"]
    is_positive = not (np.append(own, control) <= 0).any()
    is_ratio = scale == "ratio" if scale else is_positive
    note = found.undetermined(name, pair)
    if note or (is_ratio and not is_positive):
        return [is_ratio, *[np.nan] * 4, note or "a ratio needs every estimate above zero"]
    if is_ratio:
        own, control = np.log(own), np.log(control)
    test = TTest.of(own - control) if paired else TTest.of(own, control)
    ends = np.exp(test.interval(level)) if is_ratio else test.interval(level)
    return [is_ratio, *ends, test.p_value, "" if test.error else ALIKE]


def _by_rows(fit: Fit, name: str, pair: Pair, scale: str | None, level: float) -> list[Any]:
    """The same from the profile likelihood."""
    if name == name_of_mean(fit) and any(_is_blank(fit, i) for i in pair):
        fit = sharing(fit, shareable(fit))  # with a noise of its own, any mean could explain it
    own, control = (quantity(fit, name, i) for i in pair)
    values = np.array([own(fit), control(fit)])
    is_ratio = scale == "ratio" if scale else values.min() >= 0 and _is_positive(fit, name, pair)
    is_extreme = is_ratio and not np.isfinite(np.log(values)).all()

    def contrast(named: Any) -> Any:
        if not is_ratio:
            return own(named) - control(named)
        ratio = own(named) / control(named)
        return 1 / (1 + 1 / ratio) if is_extreme else np.log(ratio)  # finite at the estimate

    if not np.isfinite(contrast(fit)):
        return [is_ratio, *[np.nan] * 4, _UNKNOWN]
    interval = profile(fit, {name: contrast}).interval(level)
    ends = np.array([contrast(fit), *interval.loc[name, ["low", "high"]]])
    if is_ratio:
        ends = 1 / (1 / ends.clip(0, 1) - 1) if is_extreme else np.exp(ends)
        ends[1:] = np.select([ends[1:] > _VAST, ends[1:] < 1 / _VAST], [np.inf, 0], ends[1:])
    n_open = np.sum(~np.isfinite(np.log(ends[1:]) if is_ratio else ends[1:]))
    if n_open == 2:
        return [is_ratio, *[np.nan] * 4, _UNKNOWN]
    if n_open and not is_extreme:
        ends[0] = np.nan  # it may be only where a search stopped
    p = p_value(fit, contrast, 0.5 if is_extreme else 0)
    return [is_ratio, *ends, p, _ONE_LIMIT if n_open else ""]


def _is_blank(fit: Fit, group: int) -> bool:
    """Whether a condition has only zeros, or only censored values."""
    rows = fit.data.rows.at(fit.data.rows.members()[group])
    return not rows.y.any() or (rows.censored is not None and bool(rows.censored.all()))


def _is_positive(fit: Fit, name: str, pair: Pair) -> bool:
    """Whether the quantity is plainly not negative, so that a ratio means something."""
    split = grouped(fit)
    if name not in split.inner.quantities:
        return bool(fit.data.rows.y.min() >= 0)
    one = split.inner.quantities[name]
    labels = [replace(one, where=(split.groups[i],)).label for i in pair]
    return one.low >= 0 or profile(fit, labels).interval()["low"].min() > 0
