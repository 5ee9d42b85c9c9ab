"""The weights that follow from an information criterion."""

from typing import Any

import numpy as np
import pandas as pd

from .numerics import Array

CRITERIA = ("aic", "aicc", "bic")


def deltas_and_weights(values: Array) -> tuple[Array, Array]:
    """Along the last axis. A model whose value is NaN takes no part, and gets NaN."""
    delta = values - np.fmin.reduce(values, axis=-1, keepdims=True)
    support = np.exp(-delta / 2)
    return delta, support / np.maximum(np.nansum(support, axis=-1, keepdims=True), 1)


def akaike_weights(values: Any) -> Any:
    r"""Turn the AICs of models of one data set into relative support that sums to one.

    .. math:: w_i = e^{-\Delta_i / 2} \Big/ \sum_j e^{-\Delta_j / 2},
        \qquad \Delta_i = \text{AIC}_i - \min \text{AIC}

    The weights come in the order given: a Series for a Series or a dict, and otherwise an array.
    """
    values = pd.Series(values) if isinstance(values, dict) else values
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or array.ndim != 1:
        raise TypeError(
            "Pass a list of numbers, one AIC for each model, as in [fit.aic for fit in fits]."
        )
    if not (array.size and np.isfinite(array.min())):
        raise ValueError(
            f"Weights need at least one finite value, and none that is missing or -inf: "
            f"got {array}."
        )
    weights = deltas_and_weights(array.astype(float))[1]
    return (
        pd.Series(weights, values.index, name="weight")
        if isinstance(values, pd.Series)
        else weights
    )
