"""The weights that follow from an information criterion."""

from typing import Any

import numpy as np
from pandas import Series

from .numerics import Array

CRITERIA = ("aic", "aicc", "bic")


def deltas_and_weights(values: Array) -> tuple[Array, Array]:
    """Along the last axis. A model whose value is NaN takes no part, and gets NaN."""
    delta = values - np.fmin.reduce(values, axis=-1, keepdims=True)
    support = np.exp(-delta / 2)
    return delta, support / np.nansum(support, axis=-1, keepdims=True)


def akaike_weights(values: Any) -> Any:
    r"""Turn the AICs of models of one data set into relative support that sums to one.

    .. math:: w_i = e^{-\Delta_i / 2} \Big/ \sum_j e^{-\Delta_j / 2},
        \qquad \Delta_i = \text{AIC}_i - \min \text{AIC}

    The weights come in the order given: a Series for a Series or a dict, and otherwise an array.
    """
    labelled = Series(values)
    if labelled.dtype.kind not in "iuf" or not np.isfinite(labelled.min(skipna=False)):
        raise ValueError(
            "Pass a list of numbers, one AIC for each model, as in [fit.aic for fit in fits]. At "
            f"least one must be finite, and none missing or -inf: got {values!r:.200}."
        )
    _, weights = deltas_and_weights(labelled.to_numpy(float))
    return Series(weights, labelled.index, name="weight") if hasattr(values, "keys") else weights
