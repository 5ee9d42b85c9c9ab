"""What a reader of a fit should be told: bounds reached, and parameters that are left loose."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
from numpy import inf
from numpy.linalg import eigh

from ..numerics import Array, quietly
from ..numerics.climb import Surface
from .family import PARTIAL
from .model import Model, Note, factors
from .profile import Profiler, Walk
from .rows import Rows
from .soundness import has_partial_totals

RUNS_OFF = "runs off to "
_AS_GOOD = ": the data cannot tell the value shown from that limit."
_BARELY = "is barely determined: very different values fit as well. See its profile."


@quietly
def notes(model: Model, theta: Array, rows: Rows) -> list[Note]:
    """Whatever a reader of each set's fit should be told."""
    found, each = model.notes(theta, rows), np.arange(len(theta))
    is_firm = model.built_in and rows.complete and rows.x is None
    for i in [] if is_firm else each:
        one = model, theta[[i]], rows.select(i)
        if has_partial_totals(*one):
            found.append(Note(each == i, PARTIAL))
        found += [Note(each == i, text, name) for name, text in loose(*one).items()]
    return [*found, *_on_bounds(model, theta)]


def _on_bounds(model: Model, theta: Array) -> Iterator[Note]:
    for one, value in zip(model.parameters, theta.T):
        meaning = one.at_low and f"is {'infinite' if one.reciprocal else 0}, {one.at_low}."
        yield Note(value == one.low, meaning or f"is at its bound, {one.low:g}.", one.label)
        yield Note(value == one.high, f"is at its bound, {one.high:g}.", one.label)


def loose(model: Model, theta: Array, rows: Rows) -> dict[str, str]:
    """What to say of each parameter that the data leave unbounded, by its name."""
    if parts := factors(model, rows):
        return {
            f"{name}[{part.where[0]}]": text
            for part in parts
            for name, text in loose(*part.at(theta)).items()
        }
    profiler = Profiler(model, rows, theta, np.asarray)
    is_suspect = _are_suspect(profiler.surface, theta, rows)
    # At a cut of 0, no walk sets out. A few turns show whether a profile falls.
    walks = profiler.walks(model.ranges.T, cuts=1.5 * is_suspect, turns=14)
    texts = map(_looseness, walks[::2], walks[1::2])
    return {name: text for name, text in zip(compress(model.names, is_suspect), texts) if text}


def _looseness(*pair: Walk) -> str:
    """A parameter runs off if its profile is level all the way to infinity on just one side."""
    # Endless: its end is infinite, it has the sign of that infinity, and it never passed the cut,
    # unless among failed climbs, as where rounding has roughened the profile.
    endless = [
        one for one in pair if one.end * one.here.value == inf and (one.doubts or not one.beyond)
    ]
    level = [one for one in pair if one.latest.root < 0.12]
    if len(level) == 1 and level[0] in endless:
        return RUNS_OFF + ("infinity" if level[0].side > 0 else "minus infinity") + _AS_GOOD
    return _BARELY if endless else ""


def _are_suspect(surface: Surface, theta: Array, rows: Rows) -> Array:
    """Which parameters are worth a profile: those with a large error, by the curvature.

    One that is vast beside the data is suspect too, as its curvature may be only rounding.
    """
    (hessian,) = surface.slopes(theta, np.array([0]))[2]
    curvature, axes = eigh(np.nan_to_num(hessian * theta * theta.T))
    relative_variances = axes**2 @ (1 / (abs(curvature) + 1e-16))
    size = abs(theta[0])
    is_loose = (relative_variances > 0.25) & (size > 0) | (size > 1000 * abs(rows.y).max())
    return is_loose | (is_loose.any() and theta.size < 5)  # rounding may hide one


def sentences(notes: Iterable[Note]) -> list[str]:
    """The notes in words. Parameters of which the same is said share a sentence."""
    subjects = defaultdict(list)
    for note in notes:
        subjects[note.text].append(note.subject)
    return [
        f"{'Each of ' if names[1:] else ''}{' and '.join(names)} {text}".lstrip()
        for text, names in subjects.items()
    ]
