"""Measurements that were recorded in coarse steps, such as waits counted in frames."""

from typing import Any

import numpy as np
import pandas as pd

from .sheets import Given


def on_grid(given: Given, resolution: Any, rounded: str | None) -> list[str]:
    """Make each exact value stand for its whole step, if it has one, and return a note of that."""
    y, is_exact = given["y"], given.get("censored", 0 * given["y"]) == 0
    step = (
        _step(y[is_exact], y.groupby(given.get("group", 0 * y)).std().min())
        if resolution is None
        else resolution
    )
    if rounded not in (None, "nearest", "up") or isinstance(step, str) or (rounded and not step):
        raise ValueError(
            'set rounded="up" or "nearest", and resolution= to a number, the size of a step.'
        )
    if not step:
        return []
    if rounded is None and abs(y.min() / step - 1) < 0.05:
        raise ValueError(
            f"its values come in steps of {step:g}, and the smallest is one step. If they were counted "
            f"upward, as frames are, so that {step:g} means anything up to {step:g}, set "
            'rounded="up". If they were rounded to the nearest step, set rounded="nearest". If they '
            "are numbers of things, use the counts worksheet."
        )
    if rounded == "up":
        y = given["y"] = y.mask(is_exact, y - step / 2)
    if given["truncated"]:  # a step that was recorded lies wholly within the range
        low, high = given["truncated"]
        given["truncated"] = (
            low and min(low, y.min() - step / 2),
            high and max(high, y.max() + step / 2),
        )
    given["resolution"] = step
    return [
        f"The values come in steps of {step:g}, so every model took each to stand for its whole step, "
        f'with rounded="{rounded or "nearest"}".'
    ]


def _step(y: pd.Series, spread: float) -> float:
    """The step between values that often tie, if it is over a tenth of their `spread`, or else 0."""
    gaps = np.diff(np.unique(y))
    if not 1 < len(gaps) < 0.75 * len(y):
        return 0
    steps = np.round(gaps / gaps.min())
    step = gaps.sum() / steps.sum()
    is_even = np.allclose(gaps / step, steps, atol=0.1)  # 1/30 s may have been written as 0.033
    return step if is_even and step > spread / 10 else 0
