"""Arithmetic that knows nothing of models: the climb, differences, integrals and the NB's sums."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@contextmanager
def _silence() -> Iterator[None]:
    """Trial points overflow and warn. They are judged by their values; the winner is checked."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


quietly = _silence()  # a decorator, which enters a new context at each call


def histograms(y: Array, weights: Array) -> Array:
    """For each set, the total weight at y = 0, 1, 2, ... One row of y may serve for all."""
    width = int(y.max()) + 1
    slots = y.astype(int) + width * np.arange(len(weights))[:, None]
    return np.bincount(slots.ravel(), weights.ravel(), len(weights) * width).reshape(-1, width)


def runs(count: int, length: int) -> list[slice]:
    """Slices that cut `count` things into runs of this length."""
    return [slice(i, i + length) for i in range(0, count, length)]


def take(values: Any, which: Array) -> Any:
    """From each set's values, (sets, many, ...), those that its own row of `which` names."""
    return values[np.arange(len(values))[:, None], which]
