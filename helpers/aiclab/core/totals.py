"""A likelihood that a user wrote must total one. Otherwise its AIC means nothing."""

from collections.abc import Iterator

import numpy as np

from ..numerics import Array
from .family import is_one
from .model import Model, leaves
from .rows import Rows


def representatives(rows: Rows, count: int) -> Rows:
    """A few points that between them cover the range of y and of every predictor."""
    ranks = np.linspace(0, rows.points - 1, count).astype(int)
    picks = [np.argsort(column, kind="stable")[ranks] for column in [rows.y[0], *rows.predictors[:5]]]
    return rows.at(slice(1) if rows.alike else np.unique(picks))


def totals(model: Model, theta: Array, rows: Rows) -> Iterator[tuple[Rows, Array]]:
    """For each family in a model that is not trusted: a spread of its rows, and its total probability on each."""
    for leaf, at, some in [] if model.traits.trusted else leaves(model, theta, rows):
        few = representatives(some, 7)
        with np.errstate(all="ignore"):
            found = leaf.table(at[0], few).totals
        yield few, found


def wrong_total(model: Model, theta: Array, rows: Rows) -> float | None:
    """The total of a family that does not total one, if there is such a family.

    One that does so on some rows passes, as censoring may be written by hand with the status in x. But without such a
    column, a row or two are not enough: a dropped factor is often one at x = 0.
    """
    for few, found in totals(model, theta, rows):
        right = is_one(found)
        has_status = any(len(np.unique(x)) <= 3 and not {*x[right]} & {*x[~right]} for x in few.predictors)
        if not right.any() or (
            right.mean() < 0.3 and not has_status and len(few.predictors) == np.size(few.x) / few.points
        ):
            return float(found[~right][len(found[~right]) // 2])
    return None
