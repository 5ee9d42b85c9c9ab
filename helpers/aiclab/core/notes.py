"""What a reader of a fit should be told: bounds reached, and parameters that are left loose."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..numerics import Array, quietly
from .model import Model, Note, factors
from .profile import Profiler
from .rows import Rows
from .soundness import PARTIAL, has_partial_totals


@quietly()
def notes(model: Model, theta: Array, rows: Rows) -> list[Note]:
    """Whatever a reader of each set's fit should be told."""
    found, each = model.notes(theta, rows), np.arange(len(theta))
    if not (model.trusted and model.discrete and rows.complete and rows.x is None):
        is_explained = np.any([each < 0, *(note.applies for note in found)], axis=0)
        for i in each[~is_explained]:
            one = theta[[i]], rows.select([i])
            texts = [PARTIAL] * has_partial_totals(model, *one) + loose(model, *one)
            found += [Note(each == i, text) for text in texts]
    return found + _on_bounds(model, theta)


def _on_bounds(model: Model, theta: Array) -> list[Note]:
    found = []
    is_moot: dict[Any, Any] = {}  # a mean of zero makes the rest of its state moot
    for parameter, value in zip(model.parameters, theta.T, strict=True):
        for bound in filter(np.isfinite, np.array([parameter.low, parameter.high], dtype=float)):
            applies, shown = value == bound, f"{1 / bound if parameter.reciprocal else bound:g}"
            text = f"is at its bound, {shown}."
            if parameter.at_low and bound == parameter.low:
                text = f"is {shown.replace('inf', 'infinite')}, {parameter.at_low}."
                before = is_moot.get((parameter.state, parameter.where), False)
                is_moot[parameter.state, parameter.where] = before | applies
                applies &= np.logical_not(before)
            found.append(Note(applies, text, parameter.label))
    return found


def loose(model: Model, theta: Array, rows: Rows, names: Sequence[str] = ()) -> list[str]:
    """Which parameters the data leave unbounded, in words."""
    names, found = names or model.names, []
    for part in factors(model, rows):
        found += loose(part.model, theta[:, part.places], part.rows, [names[j] for j in part.places])
    if factors(model, rows):
        return found
    suspects = _suspects(model, theta, rows)
    profiler = Profiler(model, rows, theta, lambda at: at[:, suspects], model.ranges.T[suspects])
    walks = profiler.walks(np.full(len(suspects), 1.5)) if suspects.size else []
    for j, *pair in zip(suspects, walks[::2], walks[1::2], strict=True):
        endless = [walk for walk in pair if np.isinf(walk.bound) and not (walk.end or walk.beyond)]
        level = [walk for walk in pair if not (walk.end or walk.beyond) and walk.last.root < 0.12]
        if len(level) == 1 and level[0] in endless:
            end = "infinity" if level[0].side > 0 else "minus infinity"
            found.append(
                f"{names[j]} runs off to {0 if model.parameters[j].reciprocal else end}: "
                "the data cannot tell the value shown from that limit."
            )
        elif endless:
            found.append(
                f"The data barely determine {names[j]}: very different values fit as well. "
                "See its profile."
            )
    return found


def _suspects(model: Model, theta: Array, rows: Rows) -> Array:
    """Those that the curvature leaves loose, alone or by trading with others. A profile settles it."""
    surface = model.surface(rows)
    inside = np.flatnonzero((theta > surface.low) & (theta < surface.high))
    hessian = surface.slopes(theta, np.zeros(1, dtype=int))[2][0][np.ix_(inside, inside)]
    size = np.sqrt(np.abs(hessian.diagonal())) + 1e-150
    curvature, axes = np.linalg.eigh(np.nan_to_num(hessian / size / size[:, None]))
    inflation = np.sqrt(axes**2 @ (1 / (np.abs(curvature) + 1e-16)))
    return inside[(inflation > 100) | (inflation / size > 3 * np.abs(theta[0, inside]))]


def sentences(notes: Iterable[Note]) -> list[str]:
    """The notes in words. Parameters of which the same is said share a sentence."""
    subjects: dict[str, list[str]] = {}
    for note in notes:
        subjects.setdefault(note.text, []).append(note.subject)
    found = []
    for text, (*others, last) in subjects.items():
        subject = f"Each of {', '.join(others)} and {last}" if others and last else last
        found.append(f"{subject} {text}".lstrip())
    return found
