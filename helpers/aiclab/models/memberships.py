"""The probability that each row is in each hidden state."""

import numpy as np
import pandas as pd

from ..core.model import Model
from ..core.parameters import EXTRA_ZEROS
from ..core.recording import log_recordable, log_recorded
from ..core.rows import Rows
from ..numerics import Array, log_sum


@np.errstate(all="ignore")
def memberships(model: Model, theta: Array, rows: Rows) -> pd.DataFrame:
    """A row for each point, and a column for each state. State 0 is that of extra zeros."""
    parts, values = model.parts(rows), model.values(theta)
    if rows.group is not None:
        found = [memberships(part.model, theta[:, part.places], part.rows) for part in parts]
        return pd.concat(found).set_axis(np.concatenate(rows.members())).sort_index()
    if not parts or parts[0].where:
        raise AttributeError(f"{model!r} has no hidden states. Only a mixture has memberships.")
    if len(parts) == 1 and model.parameters[-1].state == EXTRA_ZEROS:  # that, and the states of the model inside
        inner, at, extra = parts[0].model, theta[:, :-1], theta[0, -1]
        counted = (1 - extra) * np.exp(_log_seen(inner, at, rows) - _log_seen(model, theta, rows))
        shares = memberships(inner, at, rows) if inner.parts(rows) else pd.DataFrame({1: np.ones(rows.points)})
        shares = shares.fillna(0).mul(counted, axis=0)
        shares.insert(0, 0, np.maximum(1 - counted, 0))
        return shares.rename_axis(columns="state")
    joint = np.array(
        [
            np.log(values[f"w{i}"]) + _log_seen(part.model, theta[:, part.places], rows)
            for i, part in enumerate(parts, 1)
        ]
    )
    return pd.DataFrame(
        np.exp(joint - log_sum(joint, axis=0)).T, columns=pd.RangeIndex(1, len(parts) + 1, name="state")
    )


def _log_seen(model: Model, theta: Array, rows: Rows) -> Array:
    """The log-probability of each row as recorded, before dividing by the chance that it could have been."""
    return (log_recorded(model, theta, rows) + log_recordable(model, theta, rows))[0]
