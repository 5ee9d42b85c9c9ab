"""Arithmetic that knows nothing of models: the climb, differences, integrals and the NB's sums."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@contextmanager
def quietly() -> Iterator[None]:
    """Trial points overflow and warn. They are judged by their values; the winner is checked."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def log_sum(terms: Array, axis: int) -> Array:
    """log Σ exp(terms). On small arrays it is many times quicker than SciPy's `logsumexp`."""
    top = np.maximum(terms.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(terms - top).sum(axis=axis)) + top.squeeze(axis)


def histograms(y: Array, weights: Array, least: int = 1) -> Array:
    """For each row of y, the total weight at 0, 1, 2, ..., in at `least` so many columns."""
    width = max(int(y.max()) + 1, least)
    slots = y.astype(np.intp)
    slots += width * np.arange(len(y))[:, None]
    return np.bincount(slots.ravel(), weights.ravel(), len(y) * width).reshape(-1, width)


def take(values: Array, which: Array) -> Array:
    """From each set's values, (sets, many, ...), those that its own row of `which` names."""
    return values[np.arange(len(values))[:, None], which]
