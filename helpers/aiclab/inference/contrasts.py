"""Each condition against the control: by how much it differs, and whether that could be chance."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy import inf, nan
from pandas import DataFrame, Series

from ..core.intervals import check_level
from ..core.model import has_states
from ..fitting import Fit, check_fit
from ..models.groups import ByGroup
from ..numerics import Array, quietly
from .profiles import interval, of_theta, p_value, profile
from .replicates import (
    UNKNOWN,
    Replicates,
    grouped,
    mean,
    name_of_mean,
    noise,
    refit,
    shared_with_noise,
)

MIDPOINTS = ("ec50", "K", "half_life")  # a curve's primary quantity, if it has one of these
COUNTS_ROWS = "a whole condition is at 0 or infinity, so this one limit counts rows"
_NO_LIMIT = "no limit on it was found, as happens if there is no response"
_ONE_LIMIT = "the data set only one limit"
_COLUMNS = ["parameter", "contrast", "estimate", "low", "high", "p_value", "note"]


def contrasts(
    fit: Fit,
    replicate: Any = None,
    *,
    paired: bool | None = None,
    control: Any = None,
    scale: str | None = None,
    level: float = 0.95,
) -> DataFrame:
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
    found = None if replicate is None else Replicates(fit, replicate)
    if found and paired is None and recur(found):
        raise ValueError(
            "The same replicate labels occur in more than one condition. Pass paired=True if a "
            "label means the same animal, day or preparation in each, or paired=False if they are "
            "only numbered alike."
        )
    base = 0 if control is None else groups.index(control)
    return table_of(fit, found, paired, base, scale, check_level(level))


def recur(found: Replicates) -> bool:
    """Whether any label is used in two conditions."""
    return len({*found.label}) < len(found.label)


def check_pairs(found: Replicates | None) -> None:
    """Raise a ValueError unless every condition has every replicate."""
    if not found:
        raise ValueError("paired=True needs replicate=, to say which rows go together.")
    if found.estimates.empty:
        raise ValueError(
            "Pairing needs an estimate from each replicate, which one x cannot give, nor one value "
            "where some are censored or truncated. Set paired=False, which may miss a difference."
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


@quietly
def compared(fit: Fit) -> list[str]:
    """What may differ between conditions, with the primary first. A curve's noise is left out."""
    split, average = grouped(fit), name_of_mean(fit)
    left_out = noise(split.inner) if "x" in split.uses else []
    if fit.data.groups:
        left_out += split.quantities  # what is shared keeps its plain name
    names = [name for name in split.inner.quantities if name not in left_out]
    if average == "mean" and np.isfinite(mean(fit, fit.maximum.theta[0, split.places])).any():
        names = ["mean"] if is_mixture(fit) else ["mean", *names]  # states need not match
    return sorted(names, key=lambda name: name not in (average, *MIDPOINTS))


def is_mixture(fit: Fit) -> bool:
    return has_states(fit.maximum.model)


def quantity(fit: Fit, name: str, group: int) -> Callable[[Array], Array]:
    """One condition's parameter or mean, for rows of theta."""
    split = grouped(fit)
    known = split.inner.quantities.get(name)
    value = known.value if known else partial(mean, fit)
    return lambda theta: value(theta[:, split.places[group]])


def sharing(fit: Fit, names: Iterable[str]) -> Fit:
    """The same model and rows, with these parameters shared as well."""
    split = grouped(fit)
    shared = {*split.shared, *names}
    is_pooled = shared.issuperset(split.model.freeing(shared).names)
    return refit(fit, split.model if is_pooled else ByGroup(split.model, sorted(shared)))


@quietly
def table_of(
    fit: Fit,
    found: Replicates | None,
    paired: bool | None,
    control: int = 0,
    scale: str | None = None,
    level: float = 0.95,
) -> DataFrame:
    """The table of `contrasts`, from arguments that were checked."""
    if paired:
        check_pairs(found)
    groups, rows = fit.data.groups, []
    for name, (i, group) in product(compared(fit), enumerate(groups)):
        asked = name, (i, control), scale, level
        if i == control:
            continue
        if found and name in found.estimates:
            is_ratio, *row = _by_replicates(found, paired, *asked)
        elif not found or found.estimates.empty:
            is_ratio, *row = _by_rows(found.levelled if found else fit, *asked)
        else:
            continue  # the replicates are too small to have one each, and a profile is a rival
        rows.append([name, f"{group} {'/' if is_ratio else '−'} {groups[control]}", *row])
    table = DataFrame(rows, columns=_COLUMNS)
    families = table.p_value.groupby(table.parameter == primary(fit))
    table.insert(6, "p_holm", families.transform(holm))
    return table if any(table.note) else table.drop(columns="note")


def holm(p_values: Series) -> Series:
    """Of m p-values, the least is multiplied by m, the next by m − 1, and so on, keeping order."""
    ordered = p_values.sort_values()
    raised = ordered * ordered.rank(ascending=False, method="max")
    return raised.cummax().clip(upper=1)


def _by_replicates(
    found: Replicates,
    paired: bool | None,
    name: str,
    pair: tuple,
    scale: str | None,
    level: float,
) -> list[Any]:
    """For the `pair` of a condition and the control: is it a ratio, estimate, ends, p and note."""
    sides = [found.of(name, i) for i in pair]
    # One condition may be wholly at 0 or infinity, and the other nowhere there.
    if sorted(np.mean((side == 0) | np.isinf(side)) for side in sides) == [0, 1]:
        *row, note = _by_rows(found.fit, name, pair, scale, level)
        if note == _ONE_LIMIT:
            return [*row, COUNTS_ROWS]
    is_positive = not any(np.hstack(sides) <= 0)
    if scale == "ratio" and not is_positive:
        return [True, *UNKNOWN, "a ratio needs every estimate above zero"]
    is_ratio = is_positive and scale != "difference"
    return [is_ratio, *found.tested(name, pair, is_ratio, level, paired)]


def _by_rows(fit: Fit, name: str, pair: tuple, scale: str | None, level: float) -> list[Any]:
    """The same from the profile likelihood."""
    if name == name_of_mean(fit) and any(_is_blank(fit, i) for i in pair):
        # With a noise of its own, any mean could explain it.
        fit = sharing(fit, shared_with_noise(grouped(fit)))
    fit = _only(fit, pair)
    own, control = (quantity(fit, name, i) for i in pair)
    is_positive, is_anything = _extent(fit, name, pair)
    is_ratio = scale == "ratio" if scale else is_positive

    def gap(theta: Array) -> Array:
        return own(theta) / control(theta) if is_ratio else own(theta) - control(theta)

    followed = replace(of_theta(fit, gap), low=0 if is_ratio else -inf)
    (estimate,) = gap(fit.maximum.theta)
    if is_anything or np.isnan(estimate):
        return [is_ratio, *UNKNOWN, _NO_LIMIT]
    ends = interval(fit, followed, level)
    if is_ratio:  # over 10¹³-fold is only rounding
        ends = np.select([ends < 1e-13, ends > 1e13], [0, inf], ends)
    is_open = np.isin(ends, [followed.low, inf])
    if all(is_open):
        return [is_ratio, *UNKNOWN, _NO_LIMIT]
    if any(is_open) and estimate not in ends:  # then it may be only where a search stopped
        estimate = nan
    p = p_value(fit, followed, 1 if is_ratio else 0)
    return [is_ratio, estimate, *ends, p, _ONE_LIMIT if any(is_open) else ""]


def _is_blank(fit: Fit, group: int) -> Any:
    """Whether a condition has only zeros, or only censored values."""
    rows = fit.data.rows.at(fit.data.rows.group == group)
    return not rows.y.any() or np.all(rows.censored)


def _only(fit: Fit, pair: tuple) -> Fit:
    """If nothing is shared, other conditions get no weight, lest a loose one stall a walk."""
    rows = fit.maximum.rows
    matters = np.isin(rows.group, pair) | grouped(fit).is_shared.any()
    return replace(fit, maximum=replace(fit.maximum, rows=rows.reweighted(rows.weights * matters)))


def _extent(fit: Fit, name: str, pair: tuple) -> tuple[Any, Any]:
    """Whether the quantity is plainly not negative, so that a ratio means something; and whether
    in either condition it might be anything, as the EC50 of an inactive compound might."""
    one = grouped(fit).inner.quantities.get(name)
    if not one:  # it is the mean
        return fit.data.rows.y.min() >= 0, False
    if one.low >= 0 and not fit.notes:
        return True, False
    ends = profile(fit, [f"{name}[{fit.data.groups[i]}]" for i in pair]).interval()
    return one.low >= 0 or min(ends.low) > 0, any((ends.low <= one.low) & (ends.high >= one.high))
