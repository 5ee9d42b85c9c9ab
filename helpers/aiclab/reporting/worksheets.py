"""From a file to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.model import Model, check_model
from ..files.reading import Table, listed
from ..fitting import fit
from ..inference.replicates import noise
from ..models.groups import ByGroup
from .analysis import Analysis, analyse, attempt
from .defaults import adapted
from .document import Report
from .grids import on_grid
from .messages import plain_refusals
from .refusals import ask_for_settings, refuse_a_curve, refuse_unsuited
from .sheets import TEXTS, Given, readings

ROLES = "x", "exposure", "trials", "error", "censored", "event", "condition", "replicate"
CHOICES = "control", "paired", "reported", "truncated", "resolution", "rounded", "log_x", "observed"
_FEW = 10  # if a condition has fewer rows than this, or only one value, all share one size of noise


@plain_refusals()
def worksheet(
    models: Mapping[str, Model],
    file: str | Path,
    columns: str | Sequence[str],
    **settings: Any,
) -> Report:
    """Fit every model to each column of a file, and report on them.

    A model that cannot be fitted stops no other. If the file plainly needs a setting that is None,
    a ValueError asks for it, and False answers no.

    Parameters
    ----------
    models : dict
        Models by name, such as ``count_models()``. With conditions, each is fitted as a `ByGroup`.
    file : str or Path
    columns : str or list of str
        The columns to analyse, each by itself. A name that is merged or repeated over several
        columns stands for them all. A row that lacks a number is left out, with a note.
    x, condition, replicate, exposure, trials, error, censored : str, optional
        The names of the columns that hold these. See `fit` and `report`. With `trials` or `error`,
        the standard models give way to ones that use it.
    event : str, optional
        A survival table's column, with 1 where the end was seen: the reverse of `censored`.
    control : str, optional
        The condition that the others are set against. By default it is the first in the file.
        With no `condition`, it is one of the `columns`, which are then the conditions.
    paired : bool, optional
        Whether a replicate's label means the same animal or day in every condition.
    reported : str, optional
        The name of the model to report, whichever is best.
    truncated : (low, high), optional
        As for `fit`.
    resolution : float, optional
        The step to which measurements were rounded. By default a coarse one is found.
    rounded : {"nearest", "up"}, optional
        How they were rounded.
    log_x : bool, optional
        Whether x holds log₁₀ of the doses. The report is then of the doses themselves.
    observed : bool, optional
        Analyse a column as it is, though it looks like one axis of a curve, or has a stray zero.
    sheet, header, names, decimal, text, keep_summaries : optional
        As for `read_table`.
    """
    asked = {name: settings.pop(name, None) for name in ROLES + CHOICES}
    roles = {role: asked[role] for role in ROLES if asked[role]}
    columns = listed(columns)
    _check_settings(models, columns, roles, asked)
    if unknown := settings.keys() - signature(Table).parameters:
        raise ValueError(f"There is no setting called {min(unknown)}. Check its spelling.")
    if not Path(file).expanduser().is_file():
        raise FileNotFoundError(
            f"There is no file {str(file)!r}. Drag it into the list of files beside this "
            "worksheet, and type its name with its ending."
        )
    are_conditions = asked["control"] is not None and "condition" not in roles
    name, analyses = Path(file).name, []
    labels = [roles[role] for role in TEXTS if role in roles]
    uses = "".join(f", {role} from {source!r}" for role, source in roles.items())
    with plain_refusals(name):
        table = Table(file, labels + listed(settings.pop("text", None)), **settings)
    for titles in [columns] if are_conditions else [[column] for column in columns]:
        with plain_refusals(name):
            given, others, notes = readings(table, titles, roles, asked["control"])
        if len(titles) < len(columns) and "condition" not in roles:
            notes.append(
                "Each column has a report of its own. If they are conditions to be compared, set "
                f"control= to one of them, as in control={columns[0]!r}."
            )
        with plain_refusals(f"{name}, column {' and '.join(map(repr, titles))}{uses}"):
            analyses.append(_analysis(adapted(models, roles), given, others, asked, notes))
    return Report(name, tuple(analyses))


def _check_settings(
    models: Mapping[str, Model], columns: list[str], roles: dict[str, Any], asked: dict[str, Any]
) -> None:
    """Refuse settings that contradict one another, whatever the file holds."""
    named = [*columns, *roles.values()]
    distinct = {name for name in named if isinstance(name, str)}
    if not (models and columns) or len(distinct) < len(named):
        raise ValueError(f"Give some models, and name each column once, in quotes: not {named}.")
    if "censored" in roles and "event" in roles:
        raise ValueError("censored= and event= say the same thing in opposite ways. Set only one.")
    for setting, needed in ("paired", "replicate"), ("log_x", "x"), ("error", "x"):
        if asked[setting] and needed not in roles:
            raise ValueError(f"{setting}= needs {needed}= too. Set that, or {setting}=None.")


def _analysis(
    models: Mapping[str, Model],
    given: Given,
    others: pd.DataFrame,
    asked: dict[str, Any],
    notes: list[str],
) -> Analysis:
    """Check one set of readings, fit the models to it, and analyse the fits."""
    y, x, group = given["y"], given.get("x"), given.get("group")
    is_measured = x is None and not any(check_model(one).discrete for one in models.values())
    ask_for_settings(given, others, asked, is_measured)
    replicate, given["truncated"] = given.pop("replicate", None), asked["truncated"]
    if asked["log_x"]:
        given["x"] = (10.0 ** given["x"]).rename(f"10^({asked['x']})")
    if x is None and not asked["observed"]:
        refuse_a_curve(y, others)
    if is_measured:
        notes += on_grid(given, asked["resolution"], asked["rounded"])
        if not (y % 1).any() and y.nunique() < len(y) / 2:
            notes.append("Every value is whole. If they are counts, use the counts worksheet.")
    refuse_unsuited(models, given, asked["observed"])
    if "exposure" in given:
        notes.append(f"Means and burst sizes are per unit of {asked['exposure']}, the exposure.")
    if group is not None:
        sizes = group.value_counts()
        is_thin = sizes.min() < _FEW or y.groupby(group).nunique().min() == 1
        models = {name: ByGroup(one, noise(one) if is_thin else ()) for name, one in models.items()}
        if replicate is None and x is None and sizes.max() < _FEW:  # a t test suits so few
            replicate = pd.Series(range(len(y)), y.index, name="replicate")
            notes.append("No replicates were named, so each row was taken to be one.")

    fits, failed = attempt({name: partial(fit, model, **given) for name, model in models.items()})
    if not fits:
        raise ValueError(next(iter(failed.values())))
    if asked["reported"] not in [None, *fits]:
        raise ValueError(f"reported={asked['reported']!r} is not among the fits, {list(fits)}.")
    paired, reported = asked["paired"], asked["reported"]
    found = analyse(fits, failed, replicate, None, 0, paired=paired, reported=reported)
    return replace(found, notes=notes + found.notes)
