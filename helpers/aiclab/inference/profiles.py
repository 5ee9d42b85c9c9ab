"""Profile likelihoods: hold one quantity at a value, refit the rest, and see how much is lost."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from ..core.intervals import batches, check_level, cut, followed, intervals, is_exact
from ..core.parameters import Parameter
from ..core.profile import Walk
from ..fitting import Fit, check_fit
from ..numerics import Array, quietly

Function = Callable[[Mapping[str, Any]], Any]
_FURTHEST = 37  # a root beyond which the p-value is too small for a float


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """The result of `profile`.

    Attributes
    ----------
    fit : Fit
    """

    fit: Fit
    _quantities: dict[str, Parameter]
    _intervals: dict[float, pd.DataFrame] = field(default_factory=dict)

    @property
    def estimates(self) -> pd.Series:
        """Each quantity's value at the maximum."""
        with np.errstate(all="ignore"):
            return pd.Series(
                {
                    name: one.value(self.fit.maximum.theta)[0]
                    for name, one in self._quantities.items()
                }
            )

    @cached_property
    @quietly()
    def curves(self) -> dict[str, pd.DataFrame]:
        """For each quantity, its `value` and the best `log_likelihood` with it held there."""
        found = {}
        for best, lot in batches(self.fit.maximum, self._quantities):
            profiles, bounds, powers = followed(best, list(lot.values()))
            reach = max(cut(0.95, best.degrees()) + 0.3, 3.4)
            walks = profiles.walks(bounds, np.full(len(lot), reach), stride=0.25)
            for j, name in enumerate(lot):
                values, roots = _envelope([walk for walk in walks if walk.column == j])
                values = values ** powers[j]
                heights = self.fit.log_likelihood - roots * np.abs(roots) / 2
                table = pd.DataFrame({"value": values, "log_likelihood": heights})
                found[name] = table.sort_values("value", ignore_index=True)
        return {name: found[name] for name in self._quantities}

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        """`low` and `high` for each quantity: the range over which 2 × the loss stays below χ²₁(level).

        With Normal noise and q other parameters, the cut is n log(1 + F(1, n − q)/(n − q)) instead, which holds in
        small samples, and sigma's interval follows from RSS/σ² ~ χ²(n − q). If any interval runs to a bound or to
        infinity, a column `note` says so.
        """
        if check_level(level) not in self._intervals:
            self._intervals[level] = intervals(self.fit.maximum, self._quantities, level)
        return self._intervals[level].copy()

    def cuts(self, level: float = 0.95) -> pd.Series:
        """The loss at which each interval ends. It is NaN for a sigma whose interval is exact."""
        best, found = self.fit.maximum, {}
        for name, one in self._quantities.items():
            root = cut(check_level(level), best.degrees(one.where))
            found[name] = np.nan if is_exact(best, one) else root**2 / 2
        return pd.Series(found)

    def __repr__(self) -> str:
        table = self.interval()
        table.insert(0, "estimate", self.estimates)
        return (
            f"Profile likelihood. 95% intervals:\n{table.to_string(float_format='{:.4g}'.format)}"
        )


def _envelope(walks: list[Walk]) -> tuple[Array, Array]:
    """The values that the walks passed, and at each the least root of any walk that spans it."""
    paths = [np.array([point[1:] for point in walk.path[:: walk.side]]).T for walk in walks]
    values = np.unique(np.hstack(paths)[0])
    return values, np.min([np.interp(values, *path, np.inf, np.inf) for path in paths], axis=0)


@quietly()
def p_value(fit: Fit, function: Function, value: float) -> float:
    """The p-value that a function of the parameters has this value. It agrees with its interval.

    A walk that stalls on its way there counts only what it was seen to lose, which raises p.
    """
    quantity = _quantity(fit, "the contrast", function)
    profiles, _, _ = followed(fit.maximum, [quantity])
    # Of the two walks to the value, the one that faces away from it never sets out.
    walks = profiles.walks(np.array([[value, value]]), np.array([_FURTHEST]), stride=1)
    root = max(
        min(walk.here.root for walk in walks if walk.side * (value - walk.path[0].value) >= 0), 0
    )
    degrees = fit.maximum.degrees()
    if degrees is None:
        return float(2 * ndtr(-root))
    n, q = degrees
    return float(2 * stdtr(n - q, -np.sqrt((n - q) * np.expm1(root**2 / n))))


def profile(fit: Fit, names: Iterable[str] | Mapping[str, Function] | None = None) -> Profile:
    """Trace the profile likelihood of every free and derived parameter, or of those in `names`.

    `names` may also map names of your own to smooth functions of the parameters, as in
    ``{"fold": lambda p: p["mu[treated]"] / p["mu[control]"]}``.

    A mixture's states keep their order, and its rival peaks are followed too. Where the data allow one
    state fewer, the intervals show it by running to their bounds; there the χ² cut is only a guide.
    """
    known = check_fit(fit).maximum.model.quantities
    if callable(names):
        raise TypeError('Give the function a name, as in {"ratio": lambda p: p["v"] / p["k"]}.')
    wanted = list(known if names is None else [names] if isinstance(names, str) else names)
    functions = (
        {name: f for name, f in names.items() if callable(f)} if isinstance(names, Mapping) else {}
    )
    for name in set(wanted) - set(functions):
        fit[name]  # raises, with the list of names, if there is no such parameter
    chosen = {name: one for name, one in known.items() if name in wanted and name not in functions}
    return Profile(
        fit, chosen | {name: _quantity(fit, name, function) for name, function in functions.items()}
    )


class _Named(Mapping[str, Any]):
    """The parameters by name, worked out when asked for: as arrays for many rows of theta, or as numbers for one."""

    def __init__(self, fit: Fit, theta: Array) -> None:
        self.fit, self.theta = fit, theta
        self.asked: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.fit[name]
        self.asked.add(name)
        values = self.fit.maximum.model.quantities[name].value(self.theta)
        return values.copy() if len(values) != 1 else values[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fit.maximum.model.quantities)

    def __len__(self) -> int:
        return len(self.fit.maximum.model.quantities)


@np.errstate(all="ignore")
def _quantity(fit: Fit, name: str, function: Function) -> Parameter:
    """A user's function of the named parameters, as a derived parameter."""

    def one(theta: Array) -> float:
        try:
            return float(function(_Named(fit, theta[None])))
        except (ArithmeticError, ValueError):
            return np.nan

    def formula(*columns: Array) -> Array:
        theta = np.column_stack(columns)
        if not len(theta):
            return np.zeros(0)
        with suppress(TypeError, ValueError, IndexError):
            found = np.asarray(function(_Named(fit, theta)), dtype=float)
            if found.shape == (len(theta),) and np.allclose(
                found[[0, -1]], [one(theta[0]), one(theta[-1])], 1e-12, 0
            ):
                return found
        return np.array([one(row) for row in theta])

    named = _Named(fit, fit.maximum.theta)
    try:
        estimate = float(function(named))
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f'{name} must take one dict and give one number, as in lambda p: p["v"] / p["k"].'
        ) from error
    if not np.isfinite(estimate):
        raise ValueError(
            f"{name} is {estimate} at the estimate. If it is a ratio to zero, profile its reciprocal."
        )
    of_sigma = named.asked == {"sigma"} and fit.maximum.model.quantities["sigma"].normal_noise
    return Parameter(
        name, formula=formula, inputs=tuple(range(fit.n_params)), normal_noise=of_sigma
    )
