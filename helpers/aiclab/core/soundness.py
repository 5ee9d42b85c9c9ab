"""Check the answer, not the route: is a peak a true maximum of a true likelihood?"""

import numpy as np

from ..numerics import Array
from . import recording
from .family import is_one
from .model import Model, leaves
from .rows import Rows
from .spikes import EXACT, SPIKE
from .starts import trials

PARTIAL = (
    "Its probabilities total one on some rows and not on others, as when censoring is written by "
    "hand. So it has no CDF, mean or simulations. For those, write the likelihood of an exact "
    "value, and pass censored= to fit."
)


def check_data(model: Model, rows: Rows) -> None:
    """Raise a ValueError if no search could succeed."""
    is_constant = rows.y.min(axis=1) == rows.y.max(axis=1)
    if is_constant.any() and not model.discrete and rows.censored is None and rows.error is None:
        raise ValueError(
            f"The data have zero spread: every value is {rows.y.flat[0]:g}, so a density could "
            "grow without limit there. Check that this is the right column; a fit needs two "
            "different values."
        )
    model.check(rows)
    if not model.trusted:
        one = rows.select([0])
        theta = trials(model, one, 3)
        try:
            fits = model.log_prob(theta, one).shape == (3, rows.points)
        except ValueError:
            model.log_prob(theta[:1], one)  # if that fails too, its own error says why
            fits = False
        if not fits:
            raise ValueError(
                f"Given 3 rows of theta, log_prob must have shape {(3, rows.points)}. Take the "
                "parameters as columns, with aiclab.core.parameters.unpack(theta)."
            )


def check_sound(model: Model, theta: Array, rows: Rows) -> None:
    """Raise a ValueError unless the model means what it should at this theta."""
    for leaf, at, some in leaves(model, theta, rows):
        leaf.check_at(at, some)
        if not leaf.trusted:
            _check_total(leaf, at, some)
    if not rows.complete:
        log_seen = recording.log_seen(model, theta, rows)
        if ((log_seen < -700) & (log_seen > -746)).any():  # floats end here, and bar the climb
            raise ValueError(
                f"At {where(model, theta)}, a censored or truncated value lies so far out in a "
                "tail that its probability cannot be computed. Check its units, or use a family "
                "with a longer tail."
            )


def totals(family: Model, theta: Array, rows: Rows) -> tuple[Rows, Array]:
    """A few rows that cover the range of y and of each predictor, and the total on each."""
    ranks = np.linspace(0, rows.points - 1, 1 if rows.alike else 7).astype(int)
    columns = [rows.y[0], *rows.predictors[:5]]
    few = rows.at(np.unique([np.argsort(column)[ranks] for column in columns]))
    return few, family.table(theta[0], few, few.y.T).totals()


def _check_total(family: Model, theta: Array, rows: Rows) -> None:
    """Censoring may be written by hand, with the status in x. Then only some rows total one.

    Without such a column, a row or two are not enough: a dropped factor is often one at x = 0.
    """
    few, found = totals(family, theta, rows)
    right = is_one(found)
    has_labels = len(few.predictors) * few.points < np.size(few.x)
    has_status = any(len(set(x)) <= 3 and not {*x[right]} & {*x[~right]} for x in few.predictors)
    if right.mean() >= 0.3 or (right.any() and (has_status or has_labels)):
        return
    total = found[~right][np.sum(~right) // 2]
    raise ValueError(
        f"The probabilities of {family!r} total {total if total < 1e30 else np.inf:.4g} at "
        f"{where(family, theta)}, which is {'less' if total < 1 else 'more'} than one, so its AIC "
        "would mean nothing. Look for a dropped constant such as -log(y!) or -½ log 2π, a missing "
        "1/y, a missing log, a reversed sign, or a parameter that needs bounds. Work in logs, with "
        "gammaln, lest a term overflow. Outside the range that y can take, return -inf. For values "
        "that lie at a limit, write the likelihood of an exact value, and pass censored= to fit."
        + ("" if family.discrete or (rows.y % 1).any() else " For counts, set discrete to True.")
    )


def has_partial_totals(model: Model, theta: Array, rows: Rows) -> bool:
    """Whether a fit that passed its check totals one on only some rows."""
    each = [] if model.trusted or rows.x is None else leaves(model, theta, rows)
    return not all(is_one(totals(*leaf)[1]).all() for leaf in each)


def refuse(model: Model, theta: Array, height: float, rows: Rows) -> None:
    """Raise a ValueError that says why a search that ended here found no peak."""
    failed = f"The fit of {model!r} did not converge."
    if height == EXACT or rows.y.min() == rows.y.max():
        raise ValueError(
            f"{failed} The fit passes through every point, so there is zero spread round it and "
            "no noise to estimate."
        )
    if height == SPIKE:
        raise ValueError(
            f"{failed} Its likelihood is unbounded: at {where(model, theta)}, the density is a "
            f"spike on y = {rows.y[0, model.log_prob(theta, rows).argmax()]:g}, and no finite peak "
            "was found. Bound whatever sets a width, use fewer components, or fix the ends of a "
            "SciPy family's range with loc= and scale=."
        )
    if height == -np.inf:
        possible = recording.log_recorded(model, trials(model, rows, 50), rows) > -np.inf
        raise ValueError(
            f"{failed} No parameters that were tried allow every observation, least of all y = "
            f"{rows.y[0, ..., possible.sum(axis=0).argmin()]}. Is that value possible under the "
            "model? A function of your own should work in logs, lest it underflow. Unless its "
            "noise is constant, a curve must be above zero, even at a blank."
        )
    raise ValueError(
        f"{failed} It was still moving at {where(model, theta)}. Set bounds, or use fewer "
        "parameters. If an x lies far from zero, as years do, subtract its first value."
    )


def where(model: Model, theta: Array) -> str:
    values = model.values(theta)
    return ", ".join(f"{name} = {values[name][0]:.4g}" for name in model.names)
