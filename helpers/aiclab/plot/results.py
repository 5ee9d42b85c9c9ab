"""Pictures of rankings, intervals and tests."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pandas import DataFrame

from ..criteria import CRITERIA
from ..inference.profiles import Profile
from ..inference.resampling import Bootstrap
from ..inference.significance import Significance
from .canvas import BLUE, DATA, INK, ORANGE, Style, canvas, grid, named_rows, with_legend
from .distributions import staircase

_MARK = Style("", ORANGE, "dashed").line


def _expect(given: Any, kind: type, maker: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"This picture takes the result of {maker}, not a {type(given).__name__}.")


def chosen_names(names: Iterable[str] | None, known: Iterable[str]) -> dict[str, str]:
    """The parameters to draw, each with its axis label."""
    if isinstance(names, str):
        names = [names]
    chosen = list(known if names is None else names)
    if not chosen or not set(chosen) <= set(known):
        raise ValueError(f"Choose names from {list(known)}, not {chosen}.")
    labels = names if isinstance(names, Mapping) else {}
    return {name: labels[name] if isinstance(labels.get(name), str) else name for name in chosen}


def comparison(table: DataFrame, **options: Any) -> Any:
    """A table from `compare` or `cross_validate`, as each model's distance from the best."""
    _expect(table, DataFrame, "compare or cross_validate")
    if "delta" not in table or "column" in table:
        raise ValueError(
            "This picture takes the table of compare or cross_validate, which has a row per model."
        )
    delta, place, names = table["delta"], np.arange(len(table)), table.index
    if "delta_se" in table:
        label = "held-out log-likelihood lost (± 1 standard error)"
        start, end = delta - table["delta_se"], delta + table["delta_se"]
    else:
        criterion = next((name for name in CRITERIA if name in table), "")
        label = f"Δ{criterion.upper()}".replace("AICC", "AICc")
        start, end = 0, delta
    if "weight" in table:
        names = [f"{name} (weight\u00a0{weight:.2g})" for name, weight in table["weight"].items()]
    plot = named_rows(label, names, options)
    plot.segment(start, place, end, place, color=BLUE, line_width=2)
    plot.scatter(delta, place, size=10, color=BLUE)
    plot.vspan([0], color=INK)
    return plot


def profile(
    result: Profile, names: Iterable[str] | None = None, level: float = 0.95, **options: Any
) -> Any:
    """Profile curves, with a dashed line at the loss of ℓ that sets the `level` interval.

    The interval of a Normal sigma comes from a formula and not from a cut, so upright dashed lines
    mark its ends. `names` lists the parameters to draw, or maps them to axis labels.
    """
    _expect(result, Profile, "profile")
    plots, cuts = [], result.cuts(level)
    for name, label in chosen_names(names, result.curves).items():
        curve, axis = result.curves[name], "linear"
        curve = curve[np.isfinite(curve["value"])]
        least, quartile, most = curve["value"].quantile([0, 0.25, 1])
        if least >= 0 and most > 100 * quartile > 0:
            curve, axis = curve[curve["value"] > 0], "log"
        depth = np.fmax(5.5, 1.1 * cuts[name])
        axes = {"y_range": (-depth, 0.3), "x_axis_type": axis, **options}
        plot = canvas(label, "ℓ − max ℓ", axes)
        loss = curve["log_likelihood"] - result.fit.log_likelihood
        plot.line(curve["value"], loss.clip(-50), color=BLUE, line_width=2.5)
        if np.isnan(cuts[name]):
            plot.vspan(result.interval(level).loc[name, ["low", "high"]], **_MARK)
        else:
            plot.hspan([-cuts[name]], **_MARK)
        plots.append(plot)
    return grid(plots, 3)


def _replicates(plot: Any, values: Any, style: Style) -> None:
    """The ECDF of those that are finite."""
    finite = values[np.isfinite(values)]
    if finite.size:
        staircase(plot, finite, style.line)


def bootstrap(
    result: Bootstrap, names: Iterable[str] | None = None, level: float = 0.95, **options: Any
) -> Any:
    """The ECDF of each parameter's replicates, with its estimate (solid) and interval (dashed).

    `names` lists the parameters to draw, or maps them to axis labels.
    """
    _expect(result, Bootstrap, "bootstrap")
    plots, interval = [], result.interval(level)
    for name, label in chosen_names(names, result.replicates).items():
        values = result.replicates[name]
        if lost := np.sum(~np.isfinite(values)):
            label += f" ({lost} infinite or failed)"
        plot = canvas(label, "ECDF of replicates", options)
        _replicates(plot, values, DATA)
        plot.vspan([result.fit[name]], color=ORANGE, line_width=2)
        plot.vspan(interval.loc[name, ["low", "high"]], **_MARK)
        plots.append(plot)
    return grid(plots, 3)


def null_distribution(test: Significance, **options: Any) -> Any:
    """The ECDF of a test's simulated statistics, with a line at the real one."""
    _expect(test, Significance, "likelihood_ratio_test or goodness_of_fit")
    plot = canvas(test.name, "ECDF", options)
    _replicates(plot, test.replicates, Style("simulated under the null"))
    look = _MARK | {"name": f"the data: p-value {test.p_value:.2g}"}
    plot.line([test.statistic] * 2, [0, 1], **look)
    return with_legend(plot)
