"""Profile likelihoods: hold one quantity at a value, refit the rest, and see how much is lost."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy import inf, nan
from pandas import DataFrame, Series
from scipy.special import ndtr, stdtr

from ..core.intervals import batches, check_level, cut, followed, intervals, is_exact
from ..core.parameters import Parameter
from ..core.profile import Walk
from ..fitting import Fit, check_fit
from ..numerics import Array, quietly

_FURTHEST = 37  # a root beyond which the p-value is too small for a float


@dataclass(frozen=True, eq=False)
class Profile:
    """The result of `profile`.

    Attributes
    ----------
    fit : Fit
    """

    fit: Fit
    _quantities: dict[str, Parameter]

    @property
    @quietly
    def estimates(self) -> Series:
        """Each quantity's value at the maximum."""
        theta = self.fit.maximum.theta
        return Series({name: one.value(theta)[0] for name, one in self._quantities.items()})

    @cached_property
    @quietly
    def curves(self) -> dict[str, DataFrame]:
        """For each quantity, its `value` and the best `log_likelihood` with it held there."""
        found: dict[str, Any] = dict.fromkeys(self._quantities)
        for best, lot in batches(self.fit.maximum, self._quantities):
            profiles, bounds, powers = followed(best, lot.values())
            reach = max(cut(0.95, best.degrees()) + 0.3, 3.4)
            profiles.stride = 0.25
            walks = profiles.walks(bounds, np.full(len(lot), reach))
            for j, name in enumerate(lot):
                values, roots = _envelope([walk for walk in walks if walk.column == j])
                heights = self.fit.log_likelihood - roots * abs(roots) / 2
                table = DataFrame({"value": values ** powers[j], "log_likelihood": heights})
                found[name] = table.sort_values("value", ignore_index=True)
        return found

    def interval(self, level: float = 0.95) -> DataFrame:
        """`low` and `high` for each quantity: where 2 × the loss stays below χ²₁(level).

        With Normal noise and q other parameters, the cut is n log(1 + F(1, n − q)/(n − q)) instead,
        which holds in small samples, and sigma's interval follows from RSS/σ² ~ χ²(n − q). If any
        interval runs to a bound or to infinity, a column `note` says so.
        """
        return intervals(self.fit.maximum, self._quantities, check_level(level))

    def cuts(self, level: float = 0.95) -> Series:
        """The loss at which each interval ends. It is NaN for a sigma whose interval is exact."""
        best, found = self.fit.maximum, {}
        for name, one in self._quantities.items():
            root = cut(check_level(level), best.degrees(one.where))
            found[name] = nan if is_exact(best, one) else root**2 / 2
        return Series(found)

    def __repr__(self) -> str:
        table = self.estimates.to_frame("estimate").join(self.interval())
        shown = table.to_string(float_format="{:.4g}".format)
        return f"Profile likelihood. 95% intervals:\n{shown}"


def _envelope(walks: list[Walk]) -> tuple[Array, Array]:
    """The values that the walks passed, and at each the least root of any walk that spans it."""
    paths = [np.transpose([point[1:] for point in walk.path[:: walk.side]]) for walk in walks]
    values = np.unique(np.hstack(paths)[0])
    each = [np.interp(values, passed, roots, inf, inf) for passed, roots in paths]
    return values, np.min(each, axis=0)


def of_theta(fit: Fit, function: Callable[[Array], Array]) -> Parameter:
    """A function of rows of theta, as a derived parameter."""
    inputs = tuple(range(fit.n_params))
    return Parameter("", formula=lambda *columns: function(np.transpose(columns)), inputs=inputs)


def interval(fit: Fit, quantity: Parameter, level: float = 0.95) -> Any:
    """The two ends of one quantity's profile interval."""
    return intervals(fit.maximum, {"": quantity}, level).iloc[0, :2].to_numpy(float)


@quietly
def p_value(fit: Fit, quantity: Parameter, value: float) -> float:
    """The p-value that a quantity has this value. It agrees with its interval.

    A walk that stalls on its way there counts only what it was seen to lose, which raises p.
    """
    profiles, *_ = followed(fit.maximum, [quantity])
    # Of the two walks to the value, the one that faces away from it never sets out.
    walks = profiles.walks(np.full((1, 2), value), np.array([_FURTHEST]))
    facing = [walk for walk in walks if walk.side * (value - walk.path[0].value) >= 0]
    root = max(min(walk.here.root for walk in facing), 0)
    if degrees := fit.maximum.degrees():
        n, q = degrees
        t = np.sqrt((n - q) * np.expm1(root**2 / n))
        return 2 * stdtr(n - q, -t)
    return 2 * ndtr(-root)


@quietly
def profile(fit: Fit, names: Iterable[str] | Mapping[str, Callable] | None = None) -> Profile:
    """Trace the profile likelihood of every free and derived parameter, or of those in `names`.

    `names` may also map names of your own to smooth functions of the parameters, as in
    ``{"fold": lambda p: p["mu[treated]"] / p["mu[control]"]}``.

    A mixture's states keep their order, and its rival peaks are followed too. Where the data allow
    one state fewer, the intervals show it by running to their bounds; there the χ² cut is only a
    guide.
    """
    known = check_fit(fit).maximum.model.quantities
    if callable(names):
        raise TypeError('Give the function a name, as in {"ratio": lambda p: p["v"] / p["k"]}.')
    if names is None:
        names = known
    if not isinstance(names, Mapping):
        names = dict.fromkeys([names] if isinstance(names, str) else names)
    chosen = {name: one for name, one in known.items() if name in names}
    for name, function in names.items():
        if callable(function):
            chosen[name] = _quantity(fit, name, function)
        else:
            fit[name]  # raises, with the list of names, if there is no such parameter
    return Profile(fit, chosen)


def _quantity(fit: Fit, name: str, function: Callable) -> Parameter:
    """A user's function of the named parameters, as a derived parameter."""
    model = fit.maximum.model

    def at(values: tuple[Any, ...]) -> float:
        with suppress(ArithmeticError, ValueError):
            return float(function(dict(zip(model.quantities, values))))
        return nan

    def formula(theta: Array) -> Array:
        return np.array([*map(at, zip(*model.values(theta).values()))])

    try:
        (estimate,) = formula(fit.maximum.theta)
    except KeyError as error:
        raise KeyError(
            f"{fit.model!r} has no parameter {error}. It has {', '.join(model.quantities)}."
        ) from None
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f'{name} must take one dict and give one number, as in lambda p: p["v"] / p["k"].'
        ) from error
    if not np.isfinite(estimate):
        raise ValueError(
            f"{name} is {estimate} at the estimate. If it is a ratio to zero, profile its "
            "reciprocal."
        )
    of_sigma = False
    with suppress(KeyError, TypeError):  # if it needs only a Normal's sigma, its interval is exact
        is_normal = model.quantities["sigma"].normal_noise
        of_sigma = is_normal and function({"sigma": fit["sigma"]}) == estimate
    return replace(of_theta(fit, formula), normal_noise=of_sigma)
