"""The probability that each row is in each hidden state."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..core.model import Model
from ..core.recording import log_seen
from ..core.rows import Rows
from ..numerics import Array
from .inflated import ZeroInflated
from .mixture import Mixture


@np.errstate(all="ignore")
def memberships(model: Model, theta: Array, rows: Rows) -> pd.DataFrame:
    """A row for each point, and a column for each state. State 0 is that of extra zeros."""
    if rows.group is not None:
        each = [memberships(one.model, theta[:, one.places], one.rows) for one in model.parts(rows)]
        return pd.concat(each).set_axis(np.concatenate(rows.members())).sort_index()
    if isinstance(model, Mixture):
        shares = softmax(model.log_shares(theta, rows)[0].T, axis=1)
        return pd.DataFrame(shares, columns=pd.RangeIndex(1, model.k + 1, name="state"))
    if not isinstance(model, ZeroInflated):
        raise AttributeError(f"{model!r} has no hidden states. Only a mixture has memberships.")
    inner = model.model if isinstance(model.model, Mixture) else Mixture(model.model, 1)
    log_ratio = log_seen(inner, theta[:, :-1], rows) - log_seen(model, theta, rows)
    counted = (1 - theta[0, -1]) * np.exp(log_ratio[0])
    found = memberships(inner, theta[:, :-1], rows).fillna(0).mul(counted, axis=0)
    found.insert(0, 0, np.maximum(1 - counted, 0))
    return found
