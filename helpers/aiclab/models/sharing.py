"""Where to start the search when groups share some of their parameters.

Here `own` holds starts for each group, (sets, starts, groups, inner parameters), and `shared` holds rows of the inner
model's parameters of which only the shared ones count, (sets, tries, inner parameters).
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.rows import Rows
from ..core.search import climb, search
from ..numerics import Array
from ..numerics.exploration import distinct_peaks
from ..numerics.newton import Peaks, maximize
from .stacks import stacks

if TYPE_CHECKING:
    from .groups import ByGroup


def starts(model: "ByGroup", rows: Rows) -> Array:
    share = (model.sizes(rows) / rows.n[:, None])[:, None, :, None]  # of the rows, in each group
    if model.traits.one_peak and (found := _from_starts(model, rows, share)) is not None:
        return found
    # Each group may have several peaks. Given the shared values, each can choose its own whatever the others do.
    shared, own = _from_fits(model, rows, share)
    first = climb(model, rows, _given_shared(model, rows, shared, own), 1e-3).theta[:, None]
    own = np.hstack([first[..., model.places], own])
    return np.hstack([first, _given_shared(model, rows, own[:, :1, 0], own)])


def _from_starts(model: "ByGroup", rows: Rows, share: Array) -> Array | None:
    """The groups' own starts, with the shared values averaged; or None, if some group has none."""
    found = [(groups, model.inner.starts(some)) for groups, some in stacks(rows)]
    own = np.empty((len(rows), found[0][1].shape[1], *model.places.shape))
    for groups, theirs in found:
        own[:, :, groups] = theirs.reshape(len(rows), len(groups), *theirs.shape[1:]).swapaxes(1, 2)
    offered = np.isfinite(own.sum(axis=3, keepdims=True))
    if not offered[:, 0].all():
        return None
    # A further start is tried if any group offers it, or in a large sample if most do.
    wanted = (offered * share).sum(axis=2, keepdims=True) > 0.5 * (rows.n >= 200)[:, None, None, None]
    own = np.where(wanted, np.where(offered, own, own[:, :1]), np.nan)
    return model.joined(own, (own * share).sum(axis=2))


def _from_fits(model: "ByGroup", rows: Rows, share: Array) -> tuple[Array, Array]:
    """`shared` and `own`, from the pooled fit's peaks and from the groups' separate fits."""
    plain, largest = replace(rows, group=None), np.argsort(-share[0, 0, :, 0])[:5]
    pooled = search(model.inner, plain)
    peaks = pooled.theta[:, None]
    if pooled.peaks is not None:
        others = distinct_peaks(pooled.peaks, 6, 30)
        tidied = model.inner.tidy(others.reshape(-1, others.shape[2]), plain.repeat(others.shape[1]))
        peaks = np.hstack([peaks, tidied.reshape(others.shape)])
    # First with the pooled fit's labels, then searching widely.
    fits = (model.separately(rows, near) for near in (pooled.theta[:, None], None))
    own = np.stack([np.where(converged[..., None], theta, peaks[:, :1]) for theta, converged in fits], axis=1)
    borrowed = np.hstack([peaks, own[:, 1, largest[:2]]])[:, :, None].repeat(len(model.groups), axis=2)
    return np.hstack([peaks, (own * share).sum(axis=2), own[:, 1, largest]]), np.hstack([own, borrowed])


def _given_shared(model: "ByGroup", rows: Rows, shared: Array, own: Array) -> Array:
    """With each row of shared values held, every group climbs from all its starts. The best few are kept."""
    (sets, tries, p), count = shared.shape, own.shape[1]
    ends, heights = np.empty((sets, tries, len(model.groups), p)), np.zeros((sets, tries))
    for groups, some in stacks(rows):
        shape, values = (sets, len(groups), tries), shared.repeat(len(groups), axis=0).reshape(-1, p)
        held = np.where(model.is_shared, values, np.nan)
        surface = model.group_surface(some).held(np.arange(len(some)).repeat(tries), held)
        begun = own[:, :, groups].swapaxes(1, 2).repeat(tries, axis=1).reshape(-1, count, p)
        real = ~np.isnan(begun + values[:, None]).any(axis=2)
        climbed = np.full(real.shape, -np.inf)
        if real.any():
            begun[real], climbed[real], _ = maximize(surface, begun[real], np.nonzero(real)[0], 1e-3, 30, patience=8)
        best = np.arange(len(held)), climbed.round(2).argmax(axis=1)  # among equals the first, which keeps labels
        ends[:, :, groups] = begun[best].reshape(*shape, p).swapaxes(1, 2)
        heights += climbed[best].reshape(shape).sum(axis=1)
    peaks = Peaks(model.joined(ends, shared), heights, heights > -np.inf)
    return distinct_peaks(peaks, count=4 if len(model.groups) < 50 else 1, within=np.inf)
