"""The same comparison for every column of a table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy import nan
from pandas import DataFrame, Series, concat, to_numeric
from scipy.sparse import issparse

from ..columns import MAX_COUNT, MAX_GROUPS, check_counts, check_same_rows, labels, numbers
from ..core.maximum import cost, maxima, refusal
from ..core.model import Model, check_model
from ..core.notes import notes, sentences
from ..core.rows import MAX_VALUES, Rows
from ..core.soundness import check_data
from ..criteria import deltas_and_weights
from ..fitting import applied
from ..numerics import Array, quietly
from ..observations import check_uses, fields
from .runs import blocks, run

MAX_COLUMNS = 1_000_000
_LEADING = ["column", "model", "log_likelihood", "n_params", "aic", "delta", "weight", "n_obs"]


@quietly
def compare_each(
    models: Mapping[Any, Model],
    table: Any,
    exposure: Any = None,
    n_jobs: int = 1,
    *,
    group: Any = None,
    names: Any = None,
) -> DataFrame:
    """Fit every model to every column, and rank the models within each column by the AIC.

    Parameters
    ----------
    models : dict
        A model under each name.
    table : DataFrame, 2-D array or SciPy sparse matrix
        A row per cell and a column per gene, or per condition. Blanks are left out column by
        column, so the columns may differ in length. Only a few columns are dense at any time.
    exposure : list, array or Series, optional
        One for each row, as for `fit`.
    n_jobs : int
        The number of joblib workers.
    group : list, array or Series, optional
        A label for each row. `ByGroup` models use it, and the others pool the rows.
    names : list, optional
        A name for each column of a matrix.

    Returns
    -------
    DataFrame
        A row per column and model, in the table's order and best first within each: `column` (its
        name, or else its position), `model`, the columns of `compare`, `n_obs`, the parameters, and
        `note`. A column that cannot be fitted keeps its rows, with no numbers and the reason in
        `note`. The index is the column's position, which keeps repeated names apart.
    """
    names = _column_names(table, names)
    codes, groups = (None, ()) if group is None else labels(group, "group", MAX_GROUPS)
    given = {} if exposure is None else fields({"exposure": exposure})
    fitted = _applied(models, given, groups)
    check_same_rows(table=table, exposure=exposure, group=group)

    table = table.tocsc() if issparse(table) else DataFrame(table, copy=False)
    order = np.arange(len(names))
    with suppress(TypeError):  # columns of like size waste least in a block, but text has no size
        order = np.ravel(table.sum(axis=0)).argsort()
    ones = np.ones((1, 200))  # about as many points as a column keeps, once merged or thinned
    effort = table.shape[0] / 5 + max(cost(model, Rows(ones, ones)) for model in fitted)
    parts = [order[part] for part in blocks(len(order), effort)]
    jobs = ((getattr(table, "iloc", table)[:, part], part) for part in parts)
    work = partial(_fit_block, fitted, given, codes)
    results = run(work, jobs, len(parts), n_jobs, "Comparing models")

    found = concat(results).sort_index(kind="stable").rename_axis("position")
    found["column"] = [name for name in names for _ in models]
    found["model"] = [*models] * len(names)
    return _ranked(found, len(models))


def _column_names(table: Any, names: Any) -> Any:
    """The columns' names, once the table has been checked."""
    if not hasattr(table, "max") or table.ndim != 2:
        raise TypeError(
            "table must be a DataFrame, a 2-D array or a sparse matrix, with a column per gene. "
            "If it is still in a file, as an HDF5 data set is, load it first, as with table[:]."
        )
    height, width = table.shape
    if not (0 < height <= MAX_VALUES and 0 < width <= MAX_COLUMNS):
        raise ValueError(
            f"table has shape {table.shape}. It must not be empty, and the limits are "
            f"{MAX_VALUES:,} rows and {MAX_COLUMNS:,} columns. Select part of it."
        )
    if names is None:
        return getattr(table, "columns", range(width))
    if isinstance(names, str | DataFrame) or len(names) != width:
        raise ValueError(
            f"names must be a list with a name for each of the {width:,} columns. Rows are cells."
        )
    return names


def _applied(models: Mapping[Any, Model], given: dict, groups: tuple[Any, ...]) -> list[Model]:
    """The models, checked, as they apply to these groups."""
    if not isinstance(models, Mapping) or not models:
        raise TypeError(
            "Pass the models by name, as in {'Poisson': Poisson(), 'NB': NegativeBinomial()}."
        )
    found = [applied(check_model(model), (), groups) for model in models.values()]
    if any("group" in model.uses for model in found) != bool(groups):
        raise ValueError(
            "group= and ByGroup models go together: pass both, or neither. Other models pool the "
            "rows."
        )
    for model in found:
        if {*model.uses} - {"exposure", "group"}:
            raise ValueError(
                f"{model!r} needs an x or trials, which compare_each does not take. "
                "Call fit on each column."
            )
        if taken := {*_LEADING, "note"} & {*model.quantities}:
            raise ValueError(
                f"The results have a column called {min(taken)!r}. Rename that parameter of "
                f"{model!r}."
            )
        if model.discrete != found[0].discrete:
            raise ValueError(
                "Probabilities of counts and densities are not on one scale. Pass models of one "
                "kind."
            )
        check_uses(model, dict.fromkeys(model.uses) | given)  # it may take no exposure
    return found


def _ranked(found: DataFrame, n_models: int) -> DataFrame:
    """The finished table, from one in which each column has a run of rows, one for each model."""
    found["aic"] = -2 * found.log_likelihood + 2 * found.n_params
    aic = found.aic.to_numpy().reshape(-1, n_models)
    found["delta"], found["weight"] = map(np.ravel, deltas_and_weights(aic))
    lacks_rival = found.aic.notna() & np.isnan(aic).any(axis=1)[found.index]
    warned = "Some of its rivals could not be fitted. " + found.note
    found["note"] = found.pop("note").mask(lacks_rival, warned.str.strip())  # it comes last
    found = found[[*_LEADING, *found.columns.drop(_LEADING)]]
    return found.take(np.lexsort([found.delta, found.index]))


def _fit_block(
    models: list[Model], given: dict, group: Array | None, block: Any, positions: Array
) -> DataFrame:
    """A row for each model and column. Each column is one set of `Rows`."""
    block = DataFrame(block.toarray() if issparse(block) else block, copy=False)
    y = np.ascontiguousarray(block.to_numpy().T)
    weights = np.broadcast_to(1.0, y.shape)
    is_plain = _is_plain(y, models[0].discrete)
    if not is_plain:  # a blank takes its neighbour's value, and no weight
        filled = block.apply(to_numeric, errors="coerce").astype(float).ffill().bfill()
        y, weights = filled.to_numpy().T, block.notna().to_numpy(float).T
    tables = []
    for model in models:
        rows = Rows(y, weights, group=group if "group" in model.uses else None, **given)
        said = np.full(len(y), "", dtype=object)
        if not (is_plain and model.trusted) or refusal(check_data, model, rows):
            for i, (_, column) in enumerate(block.items()):
                said[i] = refusal(_check_column, model, column.dropna(), rows.select(i))
        table = _fit_sets(model, rows, said).set_axis(positions)
        tables.append(table.assign(n_params=model.n_params, n_obs=rows.n.astype(int)))
    return concat(tables)


def _is_plain(y: Array, discrete: bool) -> Any:
    """Whether every value is sound, so that the columns need not be checked one by one."""
    if y.dtype.kind not in "biuf":
        return False
    if discrete:
        return 0 <= y.min() <= float(y.max()) <= MAX_COUNT and np.array_equal(y, np.floor(y))
    return np.isfinite(y).all()


def _check_column(model: Model, column: Series, rows: Rows) -> None:
    """The checks that `fit` makes."""
    values = numbers(column, "the column")
    check_counts(model, values, column, "the column")
    check_data(model, rows.present())


def _fit_sets(model: Model, rows: Rows, said: Array) -> DataFrame:
    """Each set's log-likelihood, parameters and note. Sets refused in `said` get no numbers."""
    columns = ["log_likelihood", *model.quantities]
    values = np.full((len(rows), len(columns)), nan)
    sets = np.flatnonzero(said == "")
    if sets.size:
        rows = (rows.select(sets) if any(said) else rows).merged(model.discrete)
        rows = replace(rows, y=rows.y.astype(float))
        peaks, said[sets] = maxima(model, rows)
    if (fitted := np.flatnonzero(said[sets] == "")).size:
        top, sets = peaks[fitted, 0], sets[fitted]
        values[sets] = np.column_stack([top.height, *model.values(top.theta).values()])
        doubts = notes(model, top.theta, rows.select(fitted))
        for i in np.flatnonzero(sum(note.applies for note in doubts)):
            said[sets[i]] = " ".join(sentences(note for note in doubts if note.applies[i]))
    return DataFrame(values, columns=columns).assign(note=said)
