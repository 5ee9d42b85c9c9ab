r"""Fit Negative Binomials that have a mean for each group, exposures, and one dispersion, phi = 1/alpha.

With m = mu × exposure, and `above[j]` the number of cells whose count is over j, the log-likelihood is

.. math:: \sum_j \text{above}_j \log(1 + j\phi) + \sum_\text{cells} y \log m - (y + 1/\phi) \log(1 + \phi m)

less a constant. Given phi, each mean has one peak. But phi may have several, so it is first scanned on a grid.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .condense import at_nodes
from .nbinom import c_and_slopes, cells_above

_GRID = np.linspace(0, 1, 9)  # where phi is tried, on a log scale, besides zero
_PIECE = 10_000  # sets × points worked on at a time, so that they fit the processor's cache


class _Pools(NamedTuple):
    """Cells of one group and one exposure, in order of group. Arrays are (sets, points)."""

    cells: Array
    counts: Array  # the total of those cells' counts
    exposure: Array
    above: Array
    sizes: Array  # the number of points in each group

    def select(self, sets: Array | slice) -> "_Pools":
        return _Pools(self.cells[sets], self.counts[sets], self.exposure[sets], self.above[sets], self.sizes)

    def by_group(self, terms: Array) -> Array:
        return np.add.reduceat(terms, self.sizes.cumsum() - self.sizes, axis=-1)

    def means(self, mu: Array) -> Array:
        return mu.repeat(self.sizes, axis=-1) * self.exposure

    def height(self, mu: Array, phi: Array) -> Array:
        """The log-likelihood, less a constant, for mu (..., sets, groups) and phi (..., sets, 1)."""
        phi = np.maximum(phi, 1e-100)
        rising = np.vecdot(self.above, np.log1p(np.arange(self.above.shape[1]) * phi))
        spread = np.vecdot(self.counts + self.cells / phi, np.log1p(self.means(mu * phi)))
        return rising + np.vecdot(self.by_group(self.counts), np.log(mu + 1e-300)) - spread


def common_dispersion(y: Array, weights: Array, exposure: Array | None, members: list[Array]) -> tuple[Array, Array]:
    """For each set, the mean of each group of `members`, and phi. They are NaN where no maximum was reached."""
    groups = [_pooled(y, weights, exposure, points if len(members) > 1 else slice(None)) for points in members]
    cells, counts, exposure = (np.concatenate(parts, axis=1) for parts in zip(*groups, strict=True))
    sizes = np.array([group[0].shape[1] for group in groups])
    pools = _Pools(cells, counts, np.tile(exposure, (len(y) // len(exposure), 1)), cells_above(y, weights), sizes)
    size = max(1, _PIECE // (cells.shape[1] + pools.above.shape[1]))
    mu, phi = zip(*(_highest(pools.select(slice(i, i + size))) for i in range(0, len(y), size)), strict=True)
    return np.concatenate(mu), np.concatenate(phi)


def _pooled(y: Array, weights: Array, exposure: Array | None, points: Array | slice) -> tuple[Array, Array, Array]:
    """One group's cells, counts and exposures, in fewer points if that repays the work."""
    y, weights = y[:, points], weights[:, points]
    if exposure is None:
        return weights.sum(axis=1, keepdims=True), np.vecdot(weights, y)[:, None], np.ones((1, 1))
    if len(y) * (y.shape[1] - 50) < 2000:
        return weights, weights * y, exposure[:, points]
    cells, counts, nodes = at_nodes(y, weights, exposure[:, points])
    return cells, counts, np.tile(nodes, (len(exposure), 1))


def _highest(pools: _Pools) -> tuple[Array, Array]:
    """Climb from every peak of the grid, and keep each set's highest end."""
    poisson = pools.by_group(pools.counts) / pools.by_group(pools.cells * pools.exposure)
    means = pools.means(poisson)
    # The grid runs from where the largest mean is all but Poisson, to where a typical one is mostly zeros.
    least = 0.1 / (means.max(axis=1, keepdims=True) + 0.01)
    most = 20 + 20 / (means.mean(axis=1, keepdims=True) + 1e-3)
    phi = np.concatenate([[0 * least], least * (most / least) ** _GRID[:, None, None]])
    precision = 1 / (1 + phi * means)
    mu = pools.by_group(pools.counts * precision) / pools.by_group(pools.cells * pools.exposure * precision)
    heights = pools.height(mu, phi)

    is_peak = np.ones(heights.shape, dtype=bool)
    is_peak[1:] = heights[1:] > heights[:-1] + 1e-9
    is_peak[:-1] &= ~is_peak[1:]
    sets = np.nonzero(is_peak)[1]
    mu[is_peak], phi[is_peak], heights[is_peak] = _climb(pools.select(sets), mu[is_peak], phi[is_peak], least[sets])
    best = heights.argmax(axis=0), np.arange(len(least))  # a NaN wins; so does a point of the grid that no climb beat
    sound = (is_peak[best] & np.isfinite(heights[best]))[:, None]
    return np.where(sound, mu[best], np.nan), np.where(sound, phi[best], np.nan)


def _climb(pools: _Pools, mu: Array, phi: Array, offset: Array) -> tuple[Array, Array, Array]:
    """Newton's method on each log mu and on log(phi + offset). The means meet only through phi, so no matrix is needed.

    It returns mu, phi and the height, which is NaN if it did not converge.
    """
    j, (cells, counts, _, above, _) = np.arange(float(pools.above.shape[1])), pools
    for _ in range(30):
        m, t = pools.means(mu), j / (1 + j * phi)
        p, (_, c1, c2), cells_m = 1 / (1 + phi * m), c_and_slopes(phi * m), cells * m
        residual, q = (counts - cells_m) * p, m * p
        by_mu, cross, bend_mu = pools.by_group(np.array([residual, -residual * q, (cells + phi * counts) * q * p]))
        bend_mu += 1e-300
        by_phi = np.vecdot(above, t) - np.vecdot(counts, q) - np.vecdot(cells_m, m * c1)
        bend = np.vecdot(above, t * t) - np.vecdot(counts, q * q) + np.vecdot(cells_m, m * m * c2)

        # The slope and curvature along phi when the means follow it.
        slope = (by_phi + np.vecdot(cross, by_mu / bend_mu))[:, None]
        bend = (bend - np.vecdot(cross, cross / bend_mu))[:, None]
        step = slope / np.maximum(bend * (phi + offset) - slope, np.abs(slope) + 1e-300)
        change = np.maximum((phi + offset) * np.expm1(step), -phi)
        shift = np.minimum(np.maximum((by_mu + cross * change) / bend_mu, -1), 1)
        mu, phi = mu * np.exp(shift), phi + change
        if (done := np.abs(slope * change)[:, 0] + np.vecdot(bend_mu, shift * shift) < 1e-8).all():
            break
    return mu, phi, np.where(done, pools.height(mu, phi) + 1e-6, np.nan)
