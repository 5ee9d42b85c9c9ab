"""The same comparison for every column of a table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..columns import MAX_COUNT, MAX_GROUPS, check_counts, check_same_rows, labels, numbers
from ..core.maximum import cost, maxima, refusal
from ..core.model import Model, check_model
from ..core.notes import notes, sentences
from ..core.rows import MAX_VALUES, Rows
from ..core.soundness import check_data
from ..criteria import CRITERIA, deltas_and_weights
from ..fitting import applied
from ..numerics import Array, quietly
from ..observations import check_uses, fields
from .runs import blocks, run

MAX_COLUMNS = 1_000_000
_BLOCK = 500_000  # values made dense at a time
_RESERVED = {
    "column",
    "model",
    "log_likelihood",
    "n_params",
    "aic",
    "delta",
    "weight",
    "n_obs",
    "note",
}


def compare_each(
    models: Mapping[Any, Model],
    table: Any,
    exposure: Any = None,
    n_jobs: int = 1,
    *,
    group: Any = None,
    names: Any = None,
) -> pd.DataFrame:
    """Fit every model to every column, and rank the models within each column by the AIC.

    Parameters
    ----------
    models : dict
        A model under each name.
    table : DataFrame, 2-D array or SciPy sparse matrix
        A row per cell and a column per gene, or per condition. Blanks are left out column by column, so the columns
        may differ in length. Only a few columns are dense at any time.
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
        A row per column and model, in the table's order and best first within each: `column` (its name, or
        else its position), `model`, the columns of `compare`, `n_obs`, the parameters, and `note`. A column that
        cannot be fitted keeps its rows, with no numbers and the reason in `note`. The index is the column's
        position, which keeps repeated names apart.
    """
    _check(models, table, group, names)
    codes, groups = (None, ()) if group is None else labels(group, "group", MAX_GROUPS)
    given = {} if exposure is None else {"exposure": exposure}
    for model in models.values():
        check_uses(model, given | ({"group": group} if "group" in model.uses else {}))
    exposure_values = fields(given).get("exposure")
    check_same_rows(table=table, exposure=exposure, group=group)
    fitted = [applied(model, (), groups) for model in models.values()]
    if names is None:
        names = table.columns if isinstance(table, pd.DataFrame) else range(table.shape[1])
    table = table.tocsc() if hasattr(table, "tocsc") else table
    order = np.argsort(
        _largest(table), kind="stable"
    )  # columns of like size waste least when batched
    parts = np.array_split(order, min(len(order), len(order) * table.shape[0] // _BLOCK + 1))
    jobs = (
        (table.iloc[:, part] if isinstance(table, pd.DataFrame) else table[:, part],)
        for part in parts
    )
    work, counts = partial(_fit_block, fitted, exposure_values, codes), list(map(len, parts))
    results, back = (
        run(work, jobs, counts, n_jobs, "Comparing models", "columns"),
        np.argsort(order),
    )

    frames = []
    for i, (label, model) in enumerate(zip(models, fitted, strict=True)):
        found = (
            pd.concat([result[i] for result in results], ignore_index=True)
            .take(back)
            .reset_index(drop=True)
        )
        head: dict[str, Any] = {"column": list(names), "model": [label] * len(found)}
        head |= {"log_likelihood": found.pop("log_likelihood"), "n_params": len(model.names)}
        head["aic"] = CRITERIA["aic"](head["log_likelihood"], len(model.names), found["n_obs"])
        frames.append(pd.concat([pd.DataFrame(head).assign(delta=0.0, weight=0.0), found], axis=1))
    delta, weight = deltas_and_weights(np.column_stack([frame["aic"] for frame in frames]))
    found = (
        pd.concat(frames)
        .assign(delta=delta.T.ravel(), weight=weight.T.ravel())
        .rename_axis("position")
    )
    found["note"] = found.pop("note")
    alone = np.isnan(delta.sum(axis=1))[found.index] & found["aic"].notna().to_numpy()
    found.loc[alone, "note"] = (
        "Some of its rivals could not be fitted. " + found.loc[alone, "note"]
    ).str.strip()
    return found.take(np.lexsort([found["delta"], found.index]))


def _check(models: Mapping[Any, Model], table: Any, group: Any, names: Any) -> None:
    if not isinstance(models, Mapping) or not models:
        raise TypeError(
            "Pass the models by name, as in {'Poisson': Poisson(), 'NB': NegativeBinomial()}."
        )
    for model in models.values():
        if {*check_model(model).uses} - {"exposure", "group"}:
            raise ValueError(
                f"{model!r} needs an x or trials, which compare_each does not take. "
                "Call fit on each column."
            )
        if taken := _RESERVED & {*applied(model, (), ("",)).names}:
            raise ValueError(
                f"The results have a column called {min(taken)!r}. Rename that parameter of {model!r}."
            )
    if any("group" in model.uses for model in models.values()) != (group is not None):
        raise ValueError(
            "group= and ByGroup models go together: pass both, or neither. Other models pool the rows."
        )
    if len({model.discrete for model in models.values()}) > 1:
        raise ValueError(
            "Probabilities of counts and densities are not on one scale. Pass models of one kind."
        )
    if not hasattr(table, "max") or table.ndim != 2:
        raise TypeError(
            "table must be a DataFrame, a 2-D array or a sparse matrix, with a column per gene. "
            "If it is still in a file, as an HDF5 data set is, load it first, as with table[:]."
        )
    if not (0 < table.shape[0] <= MAX_VALUES and 0 < table.shape[1] <= MAX_COLUMNS):
        raise ValueError(
            f"table has shape {table.shape}. It must not be empty, and the limits are {MAX_VALUES:,} rows "
            f"and {MAX_COLUMNS:,} columns. Select part of it."
        )
    if names is not None and (
        isinstance(names, str | pd.DataFrame) or len(names) != table.shape[1]
    ):
        raise ValueError(
            f"names must be a list with a name for each of the {table.shape[1]:,} columns. Rows are cells."
        )


def _is_numeric(table: Any) -> bool:
    dtypes = set(table.dtypes) if isinstance(table, pd.DataFrame) else {table.dtype}
    return all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ) and not np.ma.isMA(table)


def _largest(table: Any) -> Array:
    if not _is_numeric(table):
        return np.zeros(table.shape[1])
    largest = table.max(axis=0)
    return np.ravel(largest.toarray() if hasattr(largest, "toarray") else largest)


def _columns(block: Any, model: Model) -> tuple[Array, Array, Array]:
    """The block as numbers, a row per column; which of those are not blank; and why any column cannot be fitted."""
    block = block.toarray() if hasattr(block, "toarray") else block
    if _is_numeric(block):
        y = np.ascontiguousarray(np.asarray(block).T)
        doubtful = ~((y.min(axis=1) >= 0) & (y.max(axis=1).astype(float) <= MAX_COUNT))
        if y.dtype.kind == "f" and model.discrete:
            doubtful |= (y != np.floor(y)).any(axis=1)
    else:
        y, doubtful = np.zeros(block.shape[::-1]), np.ones(block.shape[1], dtype=bool)
    weights, reasons = np.broadcast_to(1.0, y.shape), np.full(len(y), "", dtype=object)
    if doubtful.any():
        y, weights, block = y.astype(float), weights.copy(), pd.DataFrame(block)
    for i in np.flatnonzero(doubtful):
        column = block.iloc[:, i]
        weights[i] = present = column.notna().to_numpy()
        try:
            values = numbers(column[present], "the column")
            if model.discrete:
                check_counts(values, column[present], "the column", not model.trusted)
            y[i], y[i, present] = values[0], values
        except (TypeError, ValueError) as error:
            reasons[i] = str(error)
    return y, weights, reasons


@quietly()
def _fit_block(
    models: list[Model], exposure: Array | None, group: Array | None, block: Any
) -> list[pd.DataFrame]:
    frames, prepared = [], {}
    for model in models:
        kind = model.trusted, "group" in model.uses
        if kind not in prepared:
            y, weights, reasons = _columns(block, model)
            good = np.flatnonzero(reasons == "")
            rows = Rows(y, weights, None, exposure, group if "group" in model.uses else None)
            rows = rows.select(good) if len(good) < len(y) else rows
            rows = rows.merged(model.discrete) if good.size else rows
            prepared[kind] = (
                reasons,
                good,
                replace(rows, y=rows.y.astype(float, copy=False)),
                weights.sum(axis=1),
            )
        reasons, good, rows, n = prepared[kind]
        columns = {"log_likelihood": np.full(len(n), np.nan), "n_obs": n.astype(int)}
        columns |= {name: np.full(len(n), np.nan) for name in model.quantities}
        said = reasons.copy()
        for some, values, texts in _fit_sets(model, rows) if good.size else []:
            said[good[some]] = texts
            for name, value in values.items():
                columns[name][good[some]] = value
        frames.append(pd.DataFrame(columns | {"note": said}))
    return frames


def _fit_sets(model: Model, rows: Rows) -> Iterator[tuple[Array, dict[str, Array], Any]]:
    """Which sets, their numbers, and their notes, by the checks and the search that `fit` uses."""
    each = np.arange(len(rows))
    if not (model.trusted and rows.weights.any(axis=0).all()) or refusal(check_data, model, rows):
        reasons = np.array([refusal(check_data, model, rows.select([i]).present()) for i in each])
        yield each, {}, reasons
        each = each[reasons == ""]
    size = cost(model, replace(rows, y=rows.y[:, :300]))  # more points are condensed or thinned
    for part in blocks(len(each), size):
        sets = each[part.start : part.stop]
        some = rows if len(sets) == len(rows) else rows.select(sets)
        peaks, reasons = maxima(model, some)
        yield sets, {}, reasons
        fitted = np.flatnonzero(reasons == "")
        if fitted.size:
            theta = peaks.theta[fitted, 0]
            some = some if len(fitted) == len(some) else some.select(fitted)
            values = {"log_likelihood": peaks.height[fitted, 0]} | model.values(theta)
            yield sets[fitted], values, _notes(model, theta, some)


def _notes(model: Model, theta: Array, rows: Rows) -> Array:
    doubts = [note for note in notes(model, theta, rows) if note.applies.any()]
    texts = np.full(len(theta), "", dtype=object)
    for i in np.flatnonzero(np.any([note.applies for note in doubts], axis=0)):
        texts[i] = " ".join(sentences(note for note in doubts if note.applies[i]))
    return texts
