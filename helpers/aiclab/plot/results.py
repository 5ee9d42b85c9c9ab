"""Pictures of rankings, intervals and tests."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..criteria import CRITERIA
from ..inference.profiles import Profile
from ..inference.resampling import Bootstrap
from ..inference.significance import Significance
from .canvas import BLUE, INK, ORANGE, canvas, grid, legend, named_rows
from .distributions import staircase


def _expect(given: Any, kind: type, maker: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"This picture takes the result of {maker}, not a {type(given).__name__}.")


def chosen_names(names: Iterable[str] | None, known: Iterable[str]) -> dict[str, str]:
    """The parameters to draw, each with its axis label."""
    chosen = list(known) if names is None else [names] if isinstance(names, str) else list(names)
    if not chosen or not set(chosen) <= set(known):
        raise ValueError(f"Choose names from {list(known)}, not {chosen}.")
    labels = names if isinstance(names, Mapping) else {}
    return {name: labels[name] if isinstance(labels.get(name), str) else name for name in chosen}


def comparison(table: pd.DataFrame, **options: Any) -> Any:
    """A table from `compare` or `cross_validate`, as each model's distance from the best."""
    _expect(table, pd.DataFrame, "compare or cross_validate")
    if "delta" not in table or "column" in table:
        raise ValueError(
            "This picture takes the table of compare or cross_validate, which has a row per model."
        )
    criterion = next((name for name in CRITERIA if name in table), "")
    held_out, place, delta = "delta_se" in table, np.arange(len(table)), table["delta"].to_numpy()
    label = (
        "held-out log-likelihood lost (± 1 standard error)" if held_out else f"Δ{criterion.upper()}"
    )
    names = table.index
    if "weight" in table:
        names = [f"{name} (weight\u00a0{weight:.2g})" for name, weight in table["weight"].items()]
    plot = named_rows(label.replace("AICC", "AICc"), "model", names, options)
    error = np.nan_to_num(table["delta_se"].to_numpy(), posinf=0) if held_out else 0
    plot.segment(
        delta - error if held_out else 0, place, delta + error, place, color=BLUE, line_width=2
    )
    plot.scatter(delta, place, size=10, color=BLUE)
    plot.vspan([0], line_color=INK)
    return plot


def profile(
    result: Profile, names: Iterable[str] | None = None, level: float = 0.95, **options: Any
) -> Any:
    """Profile curves, with a dashed line at the loss of log-likelihood that sets the `level` interval.

    The interval of a Normal sigma comes from a formula and not from a cut, so upright dashed lines mark its ends.
    `names` lists the parameters to draw, or maps them to axis labels.
    """
    _expect(result, Profile, "profile")
    plots, cuts, curves = [], result.cuts(level), result.curves
    for name, label in chosen_names(names, curves).items():
        value, loss = (
            curves[name]["value"].to_numpy(),
            curves[name]["log_likelihood"] - result.fit.log_likelihood,
        )
        finite = value[np.isfinite(value)]
        axis = (
            "log"
            if finite.min() >= 0 and finite.max() > 100 * np.quantile(finite, 0.25) > 0
            else "linear"
        )
        keep = np.isfinite(value) & ((value > 0) | (axis == "linear"))
        depth = np.fmax(5.5, 1.1 * cuts[name])
        plot = canvas(
            label, "ℓ − max ℓ", {"y_range": (-depth, 0.3), "x_axis_type": axis, **options}
        )
        plot.line(value[keep], np.maximum(loss.to_numpy()[keep], -50), color=BLUE, line_width=2.5)
        dashed = {"line_color": ORANGE, "line_dash": "dashed", "line_width": 1.5}
        if np.isnan(cuts[name]):
            plot.vspan(result.interval(level).loc[name, ["low", "high"]].tolist(), **dashed)
        else:
            plot.hspan([-cuts[name]], **dashed)
        plot.xaxis.ticker.desired_num_ticks = 4
        plots.append(plot)
    return grid(plots, 3)


def bootstrap(
    result: Bootstrap, names: Iterable[str] | None = None, level: float = 0.95, **options: Any
) -> Any:
    """The ECDF of each parameter's replicates, with the estimate (solid) and the interval (dashed).

    `names` lists the parameters to draw, or maps them to axis labels.
    """
    _expect(result, Bootstrap, "bootstrap")
    plots, interval = [], result.interval(level)
    for name, label in chosen_names(names, result.replicates).items():
        values = result.replicates[name].to_numpy()
        finite = values[np.isfinite(values)]
        if len(finite) < len(values):
            label += f" ({len(values) - len(finite)} infinite or failed)"
        plot = canvas(label, "ECDF of replicates", options)
        if finite.size:
            staircase(plot, finite)
        for marks, dash in [
            ([result.fit[name]], "solid"),
            (interval.loc[name, ["low", "high"]], "dashed"),
        ]:
            plot.vspan(
                [x for x in marks if np.isfinite(x)],
                line_color=ORANGE,
                line_dash=dash,
                line_width=1.5,
            )
        plot.xaxis.ticker.desired_num_ticks = 4
        plots.append(plot)
    return grid(plots, 3)


def null_distribution(test: Significance, **options: Any) -> Any:
    """The ECDF of a test's simulated statistics, with a line at the real one."""
    _expect(test, Significance, "likelihood_ratio_test or goodness_of_fit")
    plot, finite = canvas(test.name, "ECDF", options), test.replicates[np.isfinite(test.replicates)]
    items = [("simulated under the null", *staircase(plot, finite))] if finite.size else []
    line = plot.line([test.statistic] * 2, [0, 1], color=ORANGE, line_width=2.5, line_dash="dashed")
    legend(plot, [*items, (f"the data: p-value {test.p_value:.2g}", line)])
    return plot
