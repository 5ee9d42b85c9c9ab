"""Measurements that were recorded in coarse steps, such as waits counted in frames."""

from typing import Any

import numpy as np
from pandas import Series

from .sheets import Given


def on_grid(given: Given, step: Any, rounded: str | None) -> list[str]:
    """Make each exact value stand for its whole step, if it has one, and return a note of that."""
    y = given["y"]
    is_exact = given.get("censored", 0 * y) == 0
    if step is None:
        spread = y.groupby(given.get("group", 0 * y)).std().median()
        step = _step(y[is_exact], spread)
    if rounded not in (None, "nearest", "up") or isinstance(step, str) or (rounded and not step):
        raise ValueError('set rounded="up" or "nearest", and resolution= to a number: one step.')
    if not step:
        return []
    if rounded is None and abs(y.min() / step - 1) < 0.05:
        raise ValueError(
            f"its values come in steps of {step:.4g}, and the smallest is one step. If they were "
            f"counted upward, as frames are, so that {step:.4g} means anything up to {step:.4g}, "
            'set rounded="up". If they were rounded to the nearest step, set rounded="nearest". '
            "If they are numbers of things, use the counts worksheet."
        )
    if rounded == "up":
        y = given["y"] = y.mask(is_exact, y - step / 2)
    if given["truncated"]:  # a step that was recorded lies wholly within the range
        low, high = given["truncated"]
        low = low and min(low, y.min() - step / 2)
        given["truncated"] = low, high and max(high, y.max() + step / 2)
    given["resolution"] = step
    return [
        f"The values come in steps of {step:.4g}, so every model took each to stand for its whole "
        f'step, with rounded="{rounded or "nearest"}". For counts, use the counts worksheet.'
    ]


def _step(y: Series, spread: float) -> float:
    """The step between values that often tie, if it is over a tenth of their `spread`, or 0."""
    gaps = np.diff(np.sort(y))
    gaps = gaps[gaps > spread / 50]  # a smaller one is a tie, but for the last digit
    if not 1 < len(gaps) < 0.75 * len(y):
        return 0
    steps = np.round(gaps / gaps.min())
    step = gaps.sum() / steps.sum()
    is_even = np.allclose(gaps / step, steps, atol=0.1)  # 1/30 s may have been written as 0.033
    fills_range = gaps.sum() > 0.9 * np.ptp(y)
    return step if is_even and fills_range and step > spread / 10 else 0
