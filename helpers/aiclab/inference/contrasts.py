"""Each condition against the control: by how much it differs, and whether that could be chance."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..fitting import Fit, check_fit
from ..models.groups import ByGroup
from ..numerics import Array
from ..replicates import Replicates, TTest, grouped, mean, name_of_mean, noise, refit
from .profiles import Profile, profile

MIDPOINTS = ("ec50", "K", "half_life")  # a curve's primary quantity is the first of these that it has
UNKNOWN = "the data do not determine it"
COLUMNS = ["parameter", "contrast", "estimate", "low", "high", "p_value", "note"]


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
    if control is not None and control not in groups:
        raise ValueError(f"control={control!r} is not among the conditions, which are {list(groups)}.")
    if scale not in (None, "ratio", "difference") or not 0 < level < 1:
        raise ValueError(f'scale must be "ratio" or "difference", and level a fraction, not {scale!r} and {level!r}.')
    if replicate is None and paired:
        raise ValueError("paired=True needs replicate=, to say which rows belong to one animal or day.")
    found = None if replicate is None else Replicates(fit, replicate)
    if found and paired is None and recur(found):
        raise ValueError(
            "The same replicate labels occur in more than one condition. Pass paired=True if a label means the same "
            "animal, day or preparation in each, or paired=False if they are only numbered alike."
        )
    return table_of(fit, found, bool(paired), 0 if control is None else groups.index(control), scale, level)


def recur(found: Replicates) -> bool:
    """Whether any label is used in two conditions."""
    return len(set(found.label)) < len(found.label)


def check_pairs(found: Replicates) -> None:
    """Raise a ValueError unless every condition has every replicate."""
    for i, group in enumerate(found.split.groups):
        if missing := sorted({*found.label} - {*found.label[found.condition == i]}):
            raise ValueError(
                f"Paired replicates must be in every condition, but {group} has no {', '.join(missing)}. Check the "
                "labels; or leave those replicates out of every condition; or set paired=False."
            )


def primary(fit: Fit) -> str | None:
    """The quantity on which a verdict rests, if the model has one that may differ."""
    return next((name for name in compared(fit) if name in (name_of_mean(fit), *MIDPOINTS)), None)


@np.errstate(all="ignore")
def compared(fit: Fit) -> list[str]:
    """What may differ between conditions, with the primary first. A curve's noise is left out."""
    split, average = grouped(fit), name_of_mean(fit)
    left_out = {*(noise(split.inner) if fit.data.rows.x is not None else ())}
    names = [name for name in split.inner.quantities if name not in left_out]
    names = [name for name in names if not (fit.data.groups and name in fit)]
    if average == "mean" and not np.isnan(mean(fit, fit.maximum.theta[0, split.places])).any():
        is_mixture = any(one.state for one in split.parameters)  # its states need not match
        names = ["mean"] if is_mixture else ["mean", *names]
    return sorted(names, key=lambda name: name not in (average, *MIDPOINTS))


def quantity(fit: Fit, name: str, group: int) -> Callable[[Mapping[str, Any]], Any]:
    """One condition's parameter or mean, as a function for `profile`."""
    split = grouped(fit)
    parameters = [fit.maximum.model.parameters[j] for j in split.places[group]]

    def value(named: Mapping[str, Any]) -> Any:
        stored = [1 / named[one.label] if one.reciprocal else named[one.label] for one in parameters]
        theta = np.column_stack(stored)
        return (split.inner.values(theta)[name] if name in split.inner.quantities else mean(fit, theta)).squeeze()

    return value


@np.errstate(all="ignore")
def table_of(
    fit: Fit, found: Replicates | None, paired: bool, control: int = 0, scale: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """The table of `contrasts`, from arguments that were checked."""
    if found and paired:
        check_pairs(found)
    groups, rows = fit.data.groups, []
    for name in compared(fit):
        for pair in [(i, control) for i in range(len(groups)) if i != control]:
            if found and name in found.estimates:
                is_ratio, *row = _by_replicates(found, name, pair, paired, scale, level)
            elif found and not found.are_rows:
                continue  # the replicates are too small to have one each
            else:
                is_ratio, *row = _by_rows(found.levelled if found else fit, name, pair, scale, level)
            rows.append([name, f"{groups[pair[0]]} {'/' if is_ratio else '−'} {groups[control]}", *row])
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.insert(6, "p_holm", table.groupby(table["parameter"] == primary(fit))["p_value"].transform(holm))
    return table if table["note"].any() else table.drop(columns="note")


def holm(p_values: pd.Series) -> pd.Series:
    """Of m p-values, the least is multiplied by m, the next by m − 1, and so on, keeping order."""
    ordered = p_values.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def _by_replicates(
    found: Replicates, name: str, pair: tuple[int, int], paired: bool, scale: str | None, level: float
) -> list[Any]:
    """Whether it is a ratio; then its estimate, low and high ends, p-value and note."""
    values = found.estimates[name].to_numpy()
    own, control = (values[found.condition == i] for i in pair)
    if any((side == 0).all() or np.isinf(side).all() for side in (own, control)):
        *row, note = _by_rows(found.fit, name, pair, scale, level)
        if note not in ("", UNKNOWN) or scale == "difference":
            return [*row, "a whole condition is at 0 or infinity, so this limit counts rows"]
    is_positive = not (np.append(own, control) <= 0).any()
    is_ratio = scale == "ratio" if scale else is_positive
    note = found.undetermined(values, np.isin(found.condition, pair))
    if note or (is_ratio and not is_positive):
        return [is_ratio, *[np.nan] * 4, note or "a ratio needs every estimate above zero"]
    if is_ratio:
        own, control = np.log(own), np.log(control)
    test = TTest.of(own - control) if paired else TTest.of(own, control)
    ends = np.exp(test.interval(level)) if is_ratio else test.interval(level)
    return [is_ratio, *ends, test.p_value, "" if test.error else "the replicates are all alike"]


def sharing(fit: Fit, names: list[str]) -> Fit:
    """The same model and rows, with these parameters shared as well."""
    split = grouped(fit)
    shared = sorted({*split.shared, *names})
    if len(shared) == len({*split.shared}):
        return fit
    if {*split.model.freeing(shared).names} <= {*shared}:
        return refit(fit, split.model)
    group = pd.Categorical.from_codes(fit.data.rows.group, pd.Index(split.groups, tupleize_cols=False))
    return refit(fit, ByGroup(split.model, shared), group)


def _by_rows(fit: Fit, name: str, pair: tuple[int, int], scale: str | None, level: float) -> list[Any]:
    """The same from the profile likelihood."""
    estimates = fit.maximum.model.values(fit.maximum.theta)
    values = np.array([quantity(fit, name, i)(estimates) for i in pair])
    if 0 in values and name == name_of_mean(fit) and not grouped(fit).shared:
        fit = sharing(fit, noise(grouped(fit).model))  # with a noise of its own, any mean can give all zeros
    own, control = (quantity(fit, name, i) for i in pair)
    is_ratio = scale == "ratio" if scale else values.min() >= 0 and _is_positive(fit, name, pair, level)
    is_extreme = not np.isfinite(np.log(values)).all()

    def contrast(named: Mapping[str, Any]) -> Any:
        if not is_ratio:
            return own(named) - control(named)
        ratio = own(named) / control(named)
        return 1 / (1 + 1 / ratio) if is_extreme else np.log(ratio)  # finite at the estimate

    if not np.isfinite(contrast(fit.maximum.model.values(fit.maximum.theta))):
        return [is_ratio, *[np.nan] * 4, UNKNOWN]
    found = profile(fit, {name: contrast})
    ends = np.array([found.estimates[name], *found.interval(level).loc[name, ["low", "high"]]])
    p_value = _p_value(found, 0.5 if is_ratio and is_extreme else 0.0)
    if is_ratio:
        ends = 1 / (1 / ends.clip(0, 1) - 1) if is_extreme else np.exp(ends)
    n_open = np.sum(~np.isfinite(np.log(ends[1:]) if is_ratio else ends[1:]))
    if n_open and not (n_open == 1 and is_ratio and is_extreme):
        ends[0] = np.nan  # it may be only where a search stopped
    note = ["", "the data set only one limit", UNKNOWN][n_open]
    return [is_ratio, *ends, p_value if n_open < 2 else np.nan, note]


def _is_positive(fit: Fit, name: str, pair: tuple[int, int], level: float) -> bool:
    """Whether the quantity is plainly not negative, so that a ratio means something."""
    split = grouped(fit)
    if name not in split.inner.quantities:
        return bool(fit.data.rows.y.min() >= 0)
    one = split.inner.quantities[name]
    labels = [replace(one, where=(split.groups[i],)).label for i in pair]
    return one.low >= 0 or profile(fit, labels).interval(level)["low"].min() > 0


def _p_value(found: Profile, value: float) -> float:
    """The p-value that the profile's one quantity has this value, calibrated like its interval."""
    estimate = found.estimates.iloc[0]
    end = found.interval().iloc[0]["low" if value < estimate else "high"]
    return float(2 * ndtr(-1.959964 * abs((value - estimate) / (end - estimate))))
