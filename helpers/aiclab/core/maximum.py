"""A finished search, and the one interface through which everything above simulates and refits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..numerics import Array
from ..numerics.newton import Peaks
from . import diagnosis, recording, simulation
from .model import Model, Solution
from .profiling import Profiler
from .rows import Rows
from .search import climb, quietly, search
from .totals import wrong_total


@dataclass(frozen=True, eq=False)
class Maximum:
    """A model as it applies to the data's columns or groups; its best theta; and those data, merged."""

    model: Model
    theta: Array
    rows: Rows
    peaks: Peaks | None = None  # where each start ended

    @classmethod
    def of(cls, model: Model, rows: Rows) -> "Maximum":
        """Check the data, search, and check the result. A ValueError says why, if there is no maximum."""
        diagnosis.check_data(model, rows)
        narrowed = model.narrowed(rows)
        solution = diagnosis.verified(narrowed, rows, search(narrowed, rows))
        if narrowed is not model and ((solution.theta == narrowed.ranges) & (narrowed.ranges != model.ranges)).any():
            with quietly():  # it ended on a bound of our own making, so see if there is a sound peak beyond
                beyond = climb(model, rows, solution.theta[:, None])
            outside = (beyond.theta < narrowed.ranges[0]) | (beyond.theta > narrowed.ranges[1])
            if beyond.converged[0] and outside.any() and wrong_total(model, beyond.theta, rows) is None:
                narrowed, solution = model, beyond
        solution.theta.flags.writeable = False
        return cls(narrowed, solution.theta, rows, solution.peaks)

    @cached_property
    def is_pointwise(self) -> bool:
        """Whether the model can be evaluated at other x than the data's."""
        return diagnosis.is_pointwise(self.model, self.theta, self.rows)

    @cached_property
    def _partial(self) -> str:
        return diagnosis.partial_total(self.model, self.theta, self.rows)

    @cached_property
    def _wrong_sampler(self) -> str:
        return diagnosis.wrong_sampler(self.model, self.theta, self.rows)

    @cached_property
    def _has_run_off(self) -> bool:
        """Whether the estimate lies out on a ridge or a plateau, from which no climb would come back."""
        if self.model.traits.smooth and self.rows.complete:
            return False
        profiler, (low, _) = Profiler(self.model, self.theta, self.rows, keep_order=False), self.model.ranges
        is_loose = profiler.inside & (low == 0) & (profiler.errors * profiler.inflation > 30 * self.theta[0])
        return bool(profiler.is_on_a_ridge or is_loose.any())

    def check_distribution(self, sampler: bool = False) -> "Maximum":
        """Raise a ValueError unless the model has a CDF and a mean, and if need be a `sampler` that is right."""
        if self._partial:
            raise ValueError(f"{self.model!r}: {self._partial}")
        if sampler and self._wrong_sampler:
            raise ValueError(self._wrong_sampler)
        return self

    def simulate(self, sets: int, rng: np.random.Generator) -> Rows:
        """New data sets from the fit, recorded as the data were."""
        return simulation.simulate(self.check_distribution(sampler=True).model, self.theta, self.rows, sets, rng)

    def refit(self, rows: Rows, tolerance: float | None = None) -> Solution:
        """Fit data like the fitted ones, from the estimate if that will do. The default suits resampling."""
        if tolerance is None:  # on one smooth peak, Newton's last step leaves far less than it gains
            tolerance = 3e-3 if self.model.traits.one_peak and self.rows.complete else 1e-5
        return search(self.model, rows, None if self._has_run_off else self.theta, tolerance)

    @quietly()
    def log_likelihood(self, theta: Array, rows: Rows) -> Array:
        return recording.log_likelihood(self.model, theta, rows)

    def cost(self) -> float:
        """Roughly how many array elements it takes to simulate and refit one set."""
        return cost(self.model, self.rows) + min(self.rows.n[0], 1e6) / 10

    def degrees(self) -> tuple[Array, Array] | None:
        """With Normal noise, for each point: how many rows estimate its sigma, and how many parameters they pay for."""
        noises = [parameter for parameter in self.model.parameters if parameter.normal_noise]
        curve = [parameter for parameter in self.model.parameters if not parameter.normal_noise]
        total, each = self.rows.n[0], np.ones(self.rows.points)
        if len(noises) < 2:
            return (total * each, len(curve) * each) if noises else None
        assert self.rows.group is not None
        n, own = np.bincount(self.rows.group, self.rows.weights[0]), sum(bool(one.where) for one in curve)
        return n[self.rows.group], (own / len(n) + (len(curve) - own) * n / total)[self.rows.group]


def cost(model: Model, rows: Rows) -> float:
    """Roughly how many array elements it takes to fit one set. It sizes the blocks of a long run."""
    if model.traits.one_peak:
        return rows.y[0].size + len(model.parameters) ** 2
    return (min(rows.y[0].size, 500 + rows.y[0].size / 5) + 20) * 5 * len(model.parameters)
