"""From data to a checked maximum, which can then be simulated and refitted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..numerics import Array, quietly
from ..numerics.climb import Peaks
from .model import Model, factors, has_states, leaves
from .notes import RUNS_OFF, loose
from .recording import log_likelihood
from .rows import Rows
from .search import TOLERANCE, ascend, search
from .simulation import simulate_merged
from .soundness import PERFECT_FIT, check_data, check_peak, check_sampler, is_pointwise
from .starts import by_trial, distinct, explore, trials


def refusal(check: Callable[..., None], *arguments: Any) -> str:
    """The message of the ValueError that a check raises, or "" if it passes."""
    try:
        check(*arguments)
    except ValueError as error:
        return str(error)
    return ""


def maxima(model: Model, rows: Rows) -> tuple[Peaks, Array]:
    """Each set's highest sound peak; and for each set that has none, the reason, or else ""."""
    peaks, reasons = search(model, rows), np.full(len(rows), "", dtype=object)
    is_plain = rows.complete and model.built_in  # then any peak is sound
    for i in np.flatnonzero(~(peaks.converged[:, 0] & is_plain)):
        try:
            peaks[i] = _sound(model, rows.select(i).present(), peaks[i])
        except ValueError as error:
            reasons[i] = str(error)
    return peaks, reasons


def _sound(model: Model, rows: Rows, peaks: Peaks) -> Peaks:
    """One set's peaks if the highest passes the checks, or else the highest peak that does."""
    if not refusal(check_peak, model, peaks[0], rows):
        return peaks
    if parts := factors(model, rows):
        for part in parts:
            try:
                peaks.theta[:, part.places] = Maximum.of(part.model, part.rows).theta
            except ValueError as error:
                raise ValueError(f"In {part.where[0]}: {error}") from None
        return Peaks(peaks.theta, log_likelihood(model, peaks.theta, rows), True)

    if peaks.height[0] < PERFECT_FIT:
        peaks = _wider_search(model, rows, peaks.theta)
        for i in 0, *distinct(peaks.height, 30):  # a stalled twin may hide the first from distinct
            if not refusal(check_peak, model, peaks[i], rows):
                return peaks[i]  # one peak, which the caller copies over every climb
    raise ValueError(refusal(check_peak, model, peaks[0], rows))


def _wider_search(model: Model, rows: Rows, found: Array) -> Peaks:
    """An unsound peak lures most starts and wins any race. So here every climb finishes.

    To the peaks that were `found` it adds trials, in case the model's own starts were impossible,
    and starts at which a formula is likely to be sound: all positive, with each parameter in turn a
    fraction, as a weight must be.
    """
    pool, starts = abs(trials(model, rows, 500)), [by_trial(model, rows), found]
    fractions = np.linspace(0.5, 1.499, 500)[:, None] % 1  # the first, always kept, is a half
    for is_weight in np.eye(model.n_params + 1, model.n_params):  # each, and then none
        tame = np.where(is_weight, fractions, pool).clip(*model.ranges)
        starts.append(explore(model.surface(rows), tame, keep=4))
    return ascend(model, rows, np.vstack(starts)[None], TOLERANCE, race=False)[0]


@dataclass(frozen=True, eq=False)
class Maximum:
    """A model as it applies to the data's columns or groups, its best theta, and those data."""

    model: Model
    theta: Array
    rows: Rows
    peaks: Peaks | None = None  # where each climb ended, or copies of the next best peak

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Maximum:
        """Check the data, search, and check the result. If that fails, a ValueError says why."""
        check_data(model, rows)
        peaks, (reason,) = maxima(model, rows)
        if reason:
            raise ValueError(reason)
        return cls(model, peaks.theta[:, 0], rows, peaks)

    def __iter__(self) -> Iterator[Any]:
        """Most of the engine's functions take ``model, theta, rows``, so ``f(*best)`` serves."""
        return iter(self.on(self.rows))

    def on(self, rows: Rows) -> tuple[Model, Array, Rows]:
        """The same three, with other rows."""
        return self.model, self.theta, rows

    @cached_property
    @quietly
    def is_pointwise(self) -> bool:
        """Whether the model can be evaluated at other x than the data's."""
        return self.rows.x is None or all(is_pointwise(*leaf) for leaf in leaves(*self))

    @cached_property
    @quietly
    def drawable(self) -> Maximum:
        """Itself, once it is known that its simulations would be right."""
        check_sampler(*self)
        return self

    def simulate(self, sets: int, rng: np.random.Generator) -> Rows:
        """New data sets from the fit, recorded as the data were."""
        return simulate_merged(*self.drawable.on(self.rows), sets, rng)

    @cached_property
    @quietly
    def _near(self) -> Array | None:
        """The estimate, unless it lies on a far plateau, or a built-in family has a quick guess."""
        has_own = self.model.built_in and self.rows.x is None and self.rows.complete
        return None if has_own or RUNS_OFF in str(loose(*self)) else self.theta

    def refit(self, rows: Rows, tolerance: float | None = None) -> Peaks:
        """Each set's maximum, for data like the fitted ones. The default suits resampling."""
        tolerance = tolerance or (
            0.02 if self.model.built_in and not has_states(self.model) else 1e-4
        )
        return search(self.model, rows, tolerance, self._near)[:, 0]

    def degrees(self, where: tuple[Any, ...] = ()) -> Any:
        """With Normal noise: the n rows that measure a sigma, and their q other parameters.

        If groups have a sigma each, these are for the group `where`, or else for a typical one.
        """
        sigmas = self.model.sigmas
        if not sigmas:
            return None
        parts = self.model.parts(self.rows) if sigmas > 1 else []
        sizes = [part.rows.n for part in parts if part.rows.n and where in ((), part.where)]
        return 1 / np.mean(np.reciprocal(sizes or self.rows.n)), self.theta.size / sigmas - 1


def cost(model: Model, rows: Rows) -> float:
    """Roughly how many array elements it takes to draw and fit one set. It sizes a run's blocks."""
    size, p = rows.y[0].size, model.n_params
    is_wide = has_states(model) or not model.trusted
    fitting = (min(size, 500 + size / 5) + 20) * 5 * p if is_wide else size + p**2
    return fitting + min(rows.n[0], 1e6) / 10
