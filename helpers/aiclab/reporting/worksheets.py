"""From a file to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pandas import DataFrame, Series

from ..core.model import Model, check_model
from ..files.reading import Table, listed
from ..fitting import fit
from ..inference.replicates import FEW, noise
from ..models.groups import ByGroup
from .analysis import Analysis, Failures, analyse, attempt
from .defaults import adapted
from .document import Report
from .grids import on_grid
from .messages import plain_refusals
from .refusals import ask_for_settings, refuse_a_curve, refuse_unsuited
from .sheets import TEXTS, Given, readings

ROLES = "x", "exposure", "trials", "error", "censored", "event", "condition", "replicate"
CHOICES = (
    "control",
    "measured",
    "paired",
    "reported",
    "truncated",
    "resolution",
    "rounded",
    "log_x",
    "observed",
)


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
    measured : str, optional
        What the columns hold, if they are conditions: the name for the text and the axes.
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
    asked = SimpleNamespace(**{name: settings.pop(name, None) for name in ROLES + CHOICES})
    roles = {role: name for role, name in vars(asked).items() if name and role in ROLES}
    columns = listed(columns)
    _check_settings(models, columns, roles, asked)
    if unknown := settings.keys() - signature(Table).parameters:
        raise ValueError(f"There is no setting called {min(unknown)}. Check its spelling.")
    if not Path(file).expanduser().is_file():
        raise FileNotFoundError(
            f"There is no file {str(file)!r}. Drag it into the list of files beside this "
            "worksheet, and type its name with its ending."
        )
    are_conditions = asked.control is not None and "condition" not in roles
    name, analyses = Path(file).name, []
    labels = [roles[role] for role in roles.keys() & TEXTS]
    with plain_refusals(name):
        table = Table(file, labels + listed(settings.pop("text", None)), **settings)
    for titles in [columns] if are_conditions else [[column] for column in columns]:
        with plain_refusals(f"{name}, column {' and '.join(map(repr, titles))}"):
            given, others, notes = readings(table, titles, roles, asked.control, asked.measured)
            if len(titles) < len(columns) and "condition" not in roles:
                notes.append(
                    "Each column has a report of its own. If they are conditions to be compared, "
                    f"set control= to one of them, as in control={columns[0]!r}."
                )
            analyses.append(_analysis(adapted(models, roles), given, others, asked, notes))
    return Report(name, tuple(analyses))


def _check_settings(
    models: Mapping[str, Model], columns: list[str], roles: dict[str, Any], asked: SimpleNamespace
) -> None:
    """Refuse settings that contradict one another, whatever the file holds."""
    for role, name in roles.items():
        if not isinstance(name, str):
            raise ValueError(
                f"{role}= takes the name of a column, in quotes, and not {name}. For replicates "
                'that stand side by side under one name, as in Prism, set replicate="column".'
            )
    named = [*columns, *roles.values()]
    if not (models and columns) or len({*named}) < len(named):
        raise ValueError(f"Give some models, and name each column once, in quotes: not {named}.")
    if "censored" in roles and "event" in roles:
        raise ValueError("censored= and event= say the same thing in opposite ways. Set only one.")
    for setting, needed in ("paired", "replicate"), ("log_x", "x"), ("error", "x"):
        if getattr(asked, setting) and needed not in roles:
            raise ValueError(f"{setting}= needs {needed}= too. Set that, or {setting}=None.")


def _analysis(
    models: Mapping[str, Model],
    given: Given,
    others: DataFrame,
    asked: SimpleNamespace,
    notes: list[str],
) -> Analysis:
    """Check one set of readings, fit the models to it, and analyse the fits."""
    x: Any
    y, x, group = given["y"], given.get("x"), given.get("group")
    is_counted = any(check_model(one).discrete for one in models.values())
    is_measured = x is None and not is_counted
    ask_for_settings(given, others, asked, is_measured)
    replicate, given["truncated"] = given.pop("replicate", None), asked.truncated
    if asked.log_x:
        given["x"] = (10.0**x).rename(f"10^({asked.x})")
    if x is None and not asked.observed:
        refuse_a_curve(y, others)
    if is_measured:
        notes += on_grid(given, asked.resolution, asked.rounded)
    refuse_unsuited(models, given, is_counted, asked.observed)
    if group is not None:
        sizes = group.value_counts()
        # If a condition has few rows, or only one value, all share one size of noise.
        is_thin = sizes.min() < FEW or y.groupby(group).nunique().min() == 1
        models = {name: ByGroup(one, noise(one) if is_thin else ()) for name, one in models.items()}
        if replicate is None and x is None and sizes.max() < FEW:  # a t test suits so few
            replicate = Series(range(len(y)), y.index)
            notes.append("No replicates were named, so each row was taken to be one.")
    if "resolution" in given and replicate is None:
        # Of the rows that are alike, the first stands for all, which is far quicker.
        alike = y.groupby([given.get(role, y) for role in ("y", "group", "censored")])
        given["frequency"] = alike.transform("size") * (alike.cumcount() == 0)

    failed: Failures = {}
    fits = attempt(lambda _, model: fit(model, **given), models, failed)
    if not fits:
        raise ValueError(next(iter(failed.values())))
    found = analyse(fits, failed, replicate, None, 0, paired=asked.paired, reported=asked.reported)
    return replace(found, notes=notes, exposure=asked.exposure)
