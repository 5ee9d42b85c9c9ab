"""What a reader of a fit should be told: bounds reached, and parameters that the data leave loose."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..numerics import Array
from .diagnosis import partial_total
from .model import Model, Note, factors
from .profiling import Profiler
from .rows import Rows
from .search import quietly


@quietly()
def notes(model: Model, theta: Array, rows: Rows) -> list[Note]:
    """Whatever a reader of each set's fit should be told."""
    found: list[Note] = []
    explained: dict[tuple[Any, ...], Array] = {}
    for parameter, value in zip(model.parameters, theta.T, strict=True):
        for bound in (parameter.low, parameter.high):
            if not np.isfinite(bound):
                continue
            applies, shown = value == bound, f"{1 / np.float64(bound) if parameter.reciprocal else bound:g}"
            text = f"is at its bound, {shown}."
            if parameter.at_low and bound == parameter.low:  # a mean of zero makes the rest of its state moot
                text = f"is {shown.replace('inf', 'infinite')}, {parameter.at_low}."
                moot = explained.setdefault((parameter.state, parameter.where), np.zeros(len(theta), dtype=bool))
                applies &= ~moot
                moot |= applies
            found.append(Note(applies, text, parameter.label))
    own = model.notes(theta, rows)
    doubtful: Any = np.ones(len(theta), dtype=bool)
    if model.traits.well_determined and rows.complete:  # unless a parameter has grown beyond all reason
        doubtful = theta.max(axis=1) * np.min(rows.scale) > 1e5 * (rows.y.max() + rows.n)
    for note in own:
        doubtful = doubtful & ~note.applies  # that says enough
    for i in np.flatnonzero(doubtful):
        one, some = theta[[i]], rows.select(np.array([i]))
        texts = [partial_total(model, one, some), *_loose(model, one, some, model.names)]
        own += [Note(np.arange(len(theta)) == i, text) for text in texts if text]
    return own + found


def _loose(model: Model, theta: Array, rows: Rows, names: Sequence[str]) -> list[str]:
    """Which parameters the data leave unbounded. The curvature raises the suspicion, and the profile settles it."""
    if parts := factors(model, rows):
        each = (_loose(one.model, theta[:, one.places], one.rows, [names[j] for j in one.places]) for one in parts)
        return [text for texts in each for text in texts]
    profiler = Profiler(model, theta, rows, keep_order=False)
    error = profiler.errors * profiler.inflation
    suspect = profiler.inside & (
        (error > 3 * np.abs(theta[0])) | (profiler.inflation > 100) | (profiler.is_on_a_ridge and len(error) < 6)
    )
    walks = profiler.walk([model.quantities[model.names[j]] for j in np.flatnonzero(suspect)], reach=1.5, rise=0.8)
    found = []
    for down, up in zip(walks[::2], walks[1::2], strict=True):
        name, level = names[up.quantity.inputs[0]], [walk for walk in (down, up) if max(walk.roots) < 0.12]
        if len(level) == 1 and (np.isinf(level[0].bound) or level[0].wall_at_zero or level[0].level_decades() > 2):
            end = 1 / np.float64(level[0].bound) if up.quantity.reciprocal else level[0].bound
            place = {np.inf: "infinity", -np.inf: "minus infinity"}.get(end, f"{end:g}")
            found.append(f"{name} runs off to {place}: the data cannot tell the value shown from that limit.")
        elif any(max(walk.roots) < 1.5 and np.isinf(walk.bound) for walk in (down, up)):
            found.append(f"The data barely determine {name}: very different values fit as well. See its profile.")
    return found


def sentences(notes: Iterable[Note]) -> list[str]:
    """The notes in words. Parameters of which the same is said share a sentence."""
    subjects: dict[str, list[str]] = {}
    for note in notes:
        subjects.setdefault(note.text, []).append(note.subject)
    return [
        f"Each of {', '.join(names[:-1])} and {names[-1]} {text}"
        if names[1:] and names[0]
        else f"{names[0]} {text}".lstrip()
        for text, names in subjects.items()
    ]
