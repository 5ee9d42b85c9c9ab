"""From data to a checked maximum, and the one interface through which it is simulated and refitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ..numerics import Array, quietly
from ..numerics.climb import Peaks
from . import recording, simulation, soundness
from .model import Model, factors, leaves
from .notes import loose
from .rows import Rows
from .search import TOLERANCE, ascend, by_trial, joined, mend, search, search_near
from .spikes import EXACT
from .starts import distinct, heights, trials


def refusal(check: Callable[..., None], *arguments: Any) -> str:
    """The message of the ValueError that a check raises, or "" if it passes."""
    try:
        check(*arguments)
    except ValueError as error:
        return str(error)
    return ""


@quietly()
def maxima(model: Model, rows: Rows) -> tuple[Peaks, Array]:
    """Each set's highest sound peak; and for each set that has none, the reason, or else ""."""
    reasons = np.full(len(rows), "", dtype=object)
    if parts := factors(model, rows):
        each = [maxima(part.model, part.rows) for part in parts]
        for part, (_, own) in zip(parts, each, strict=True):
            reasons[own != ""] = f"In {part.where[0]}: " + own[own != ""]
        return joined(model, parts, [peaks for peaks, _ in each]), reasons

    peaks = search(model, rows)
    is_plain = model.trusted and rows.complete and rows.x is None  # then any peak is sound
    for i in np.flatnonzero(~(peaks.converged[:, 0] & is_plain)):
        one = alone(rows, i)
        reasons[i] = refusal(_check_peak, model, Peaks(*(part[i, 0] for part in peaks)), one)
        if reasons[i] and peaks.height[i, 0] < EXACT and (found := _next_best(model, one)):
            peaks.height[i] = -np.inf  # the other ends are not to be taken for rivals
            mend(peaks, np.array([i]), found)
            reasons[i] = ""
    return peaks, reasons


def alone(rows: Rows, number: int) -> Rows:
    """One set, without its absent points."""
    one = rows.select([number])
    return one if one.weights.all() else one.at(np.flatnonzero(one.weights[0]))


def _check_peak(model: Model, peak: Peaks, rows: Rows) -> None:
    if abs(peak.height) < EXACT:
        soundness.check_sound(model, peak.theta[None], rows)
    if not peak.converged:
        soundness.refuse(model, peak.theta[None], float(peak.height), rows)


def _next_best(model: Model, rows: Rows) -> Peaks | None:
    """The highest peak that passes the checks, when the very highest does not.

    An unsound peak lures most starts and wins any race. So this search adds starts that are sound
    themselves, and lets every climb finish.
    """

    def is_sound(theta: Array) -> bool:
        return not refusal(soundness.check_sound, model, theta[None], rows)

    pool = trials(model, rows, 1000)
    height = heights(model.surface(rows), pool[None])[0]
    likeliest = np.argsort(-height)[: min(100, np.sum(height > -np.inf))]
    sound = list(islice(filter(is_sound, pool[likeliest]), 12))
    own = model.starts(rows)
    starts = np.vstack([by_trial(model, rows)[0] if own is None else own[0], *sound])
    peaks = ascend(model, rows, starts[None], TOLERANCE, race=False)
    for k in distinct(peaks.height, 20)[0]:
        if abs(peaks.height[0, k]) < EXACT and is_sound(peaks.theta[0, k]):
            found = ascend(model, rows, peaks.theta[:, [k]], TOLERANCE)
            if not refusal(_check_peak, model, Peaks(*(part[0, 0] for part in found)), rows):
                return found
    return None


@dataclass(frozen=True, eq=False)
class Maximum:
    """A model as it applies to the data's columns or groups, its best theta, and those data."""

    model: Model
    theta: Array
    rows: Rows
    peaks: Peaks | None = None  # where each climb ended

    @classmethod
    @quietly()
    def of(cls, model: Model, rows: Rows) -> "Maximum":
        """Check the data, search, and check the result. If that fails, a ValueError says why."""
        soundness.check_data(model, rows)
        peaks, (reason,) = maxima(model, rows)
        if reason:
            raise ValueError(reason)
        theta = peaks.theta[:, 0]
        theta.flags.writeable = False
        return cls(model, theta, rows, peaks)

    @cached_property
    @quietly()
    def is_pointwise(self) -> bool:
        """Whether the model can be evaluated at other x than the data's."""
        each = leaves(self.model, self.theta, self.rows)
        return all(leaf.is_pointwise(theta, rows) for leaf, theta, rows in each)

    @cached_property
    @quietly()
    def _is_partial(self) -> bool:
        return soundness.has_partial_totals(self.model, self.theta, self.rows)

    @cached_property
    @quietly()
    def _wrong_sampler(self) -> str:
        each = leaves(self.model, self.theta, self.rows)
        return max(refusal(leaf.check_draws, theta, rows) for leaf, theta, rows in each)

    def check_distribution(self, sampler: bool = False) -> "Maximum":
        """Raise a ValueError unless the model has a CDF, and if need be a right `sampler`."""
        if self._is_partial:
            raise ValueError(f"{self.model!r}: {soundness.PARTIAL}")
        if sampler and self._wrong_sampler:
            raise ValueError(self._wrong_sampler)
        return self

    def simulate(self, sets: int, rng: np.random.Generator) -> Rows:
        """New data sets from the fit, recorded as the data were."""
        self.check_distribution(sampler=True)
        return simulation.simulate(self.model, self.theta, self.rows, sets, rng)

    @cached_property
    @quietly()
    def _is_a_good_start(self) -> bool:
        """A built-in family has better starts of its own. No climb returns from a far plateau."""
        leaf, _, rows = leaves(self.model, self.theta, self.rows)[0]
        has_own = leaf.trusted and leaf.guess(rows) is not None
        return not (has_own or "runs off" in " ".join(loose(self.model, self.theta, self.rows)))

    def refit(self, rows: Rows, tolerance: float = 1e-3) -> Peaks:
        """Each set's maximum, for data like the fitted ones. The tolerance suits resampling."""
        if self._is_a_good_start:
            peaks = search_near(self.model, rows, self.theta, tolerance)
        else:
            peaks = search(self.model, rows, tolerance)
        return Peaks(*(part[:, 0] for part in peaks))

    @quietly()
    def log_likelihood(self, theta: Array, rows: Rows) -> Array:
        return recording.log_likelihood(self.model, theta, rows)

    def cost(self) -> float:
        """Roughly how many array elements it takes to simulate and refit one set."""
        return cost(self.model, self.rows) + min(self.rows.n[0], 1e6) / 10

    def degrees(self) -> Array | None:
        """With Normal noise: the rows n that measure it, and the other parameters q that they pay
        for. They are given for each parameter, (2, parameters), as groups may have a sigma each."""
        parameters = self.model.parameters
        is_sigma = np.array([parameter.normal_noise for parameter in parameters])
        if not is_sigma.any():
            return None
        found = np.outer([self.rows.n[0], np.sum(~is_sigma)], np.ones(len(parameters)))
        if is_sigma.sum() > 1:
            is_own = np.array([bool(parameter.where) for parameter in parameters])
            for part in self.model.parts(self.rows):
                own, n = part.places[is_own[part.places]], part.rows.n[0]
                found[:, own] = [n], [len(own) - 1 + np.sum(~is_own) * n / self.rows.n[0]]
            found[:, ~is_own] /= is_sigma.sum()
        return found


def cost(model: Model, rows: Rows) -> float:
    """Roughly how many array elements it takes to fit one set. It sizes a long run's blocks."""
    size, p = rows.y[0].size, len(model.parameters)
    if any(parameter.state for parameter in model.parameters) or not model.trusted:
        return (min(size, 500 + size / 5) + 20) * 5 * p
    return size + p**2
