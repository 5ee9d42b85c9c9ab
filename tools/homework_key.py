"""What a sound analysis finds in one student's tables: a sheet of the key for each problem."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import aiclab as al

from .homework_data import CONDITIONS, CURVES, Experiment, Truth, line, power

Row = dict[str, Any]

NB = al.NegativeBinomial()
REPLICATES = 499  # a p-value near 0.05 is then good to about 0.01
# The terms of problem 3.2, as its notebook states them.
FOLD, POWER, DISH_HOURS, CELL_HOURS = 1.25, 0.8, 3, 0.01


def _ranked(fits: dict[str, al.Fit]) -> Iterator[tuple[al.Fit, Row]]:
    """Each fit with its row of the comparison, best first."""
    table = al.compare(fits).drop(columns="note", errors="ignore")
    for name, row in table.iterrows():
        yield fits[name], {"model": name, **row}


def _interval(name: str, estimate: float, ends: pd.Series) -> Row:
    return {name: estimate, f"{name} low": ends["low"], f"{name} high": ends["high"]}


def four_genes(experiment: Experiment) -> Iterator[Row]:
    models = {"Poisson": al.Poisson(), "one NB": NB, "two NBs": al.Mixture(NB, 2)}
    for gene, counts in experiment.table.items():
        fits = {name: al.fit(model, counts) for name, model in models.items()}
        for fit, row in _ranked(fits):
            yield {"gene": gene, **row, **fit.params}


def what_changed(experiment: Experiment) -> Iterator[Row]:
    counts, condition = experiment.table["mRNA"], experiment.table["condition"]
    fits = {"nothing": al.fit(NB, counts)}
    shared = {"nothing": ["alpha", "b"], "frequency": ["b"], "size": ["alpha"], "both": []}
    for name in ("frequency", "size", "both"):
        fits[name] = al.fit(al.ByGroup(NB, shared[name]), counts, group=condition)
    for fit, row in _ranked(fits):
        for name in ("alpha", "b"):
            common = name in shared[row["model"]]
            control, treated = (fit[name if common else f"{name}[{c}]"] for c in CONDITIONS)
            row |= {name: control, f"{name} fold": treated / control}
        yield row


def _height(curve: str, d: float, parameters: Any) -> Any:
    names = {"line": ["core", "share"], "power": ["a", "k"], "pool": ["gamma", "phi"]}[curve]
    return CURVES[curve](d, *(parameters[name] for name in names))


def scaling(experiment: Experiment) -> Iterator[Row]:
    cell, nucleus = experiment.table["cell"], experiment.table["nucleus"]
    fits: dict[str, al.Fit] = {}
    for noise in ("constant", "proportional", "lognormal"):
        models = {
            "line": al.Regression(line, noise=noise),
            "power": al.Regression(power, noise=noise),
            "pool": al.TubulinConservation(noise),
        }
        fits |= {f"{name}, {noise}": al.fit(model, nucleus, cell) for name, model in models.items()}
    average: Row = {"model": "average by weight", "at 60": 0, "at 300": 0}
    for fit, row in _ranked(fits):
        curve = row["model"].partition(",")[0]
        heights = {f"at {d}": partial(_height, curve, d) for d in (60, 300)}
        for name, ends in al.profile(fit, heights).interval().iterrows():
            row |= _interval(name, heights[name](fit.params), ends)
            average[name] += row["weight"] * row[name]
        yield {**row, **fit.params}
    yield average


def second_state(experiment: Experiment) -> Iterator[Row]:
    one = al.fit(NB, experiment.table["mRNA"])
    two = al.fit(al.Mixture(NB, 2), experiment.table["mRNA"])
    test = al.likelihood_ratio_test(one, two, REPLICATES, rng=0)
    row = {
        "twice the gain": test.statistic,
        "AIC, one less two": one.aic - two.aic,
        "BIC, one less two": one.bic - two.bic,
        "p by bootstrap": test.p_value,
        "p by χ² (invalid)": stats.chi2.sf(test.statistic, 3),
    }
    share = al.profile(two, ["w1"]).interval().loc["w1"]
    yield {**row, **_interval("w1", two["w1"], share), **two.params, **one.params}


def _is_paired(cells: pd.DataFrame) -> bool:
    return cells["day"].nunique() < cells["dish"].nunique()


def drug_by_dishes(experiment: Experiment) -> Iterator[Row]:
    cells = experiment.table
    paired = _is_paired(cells)
    fit = al.fit(al.ByGroup(NB), cells["mRNA"], group=cells["condition"])
    folds = partial(al.contrasts, fit, control="control", scale="ratio")
    right = "paired by day" if paired else "unpaired dishes"
    tables = {right: folds(cells["day"], paired=paired)}
    if paired:
        tables["ignoring the pairs"] = folds(cells["dish"], paired=False)
    tables["counting cells (wrong)"] = folds()
    for analysis, table in tables.items():
        for _, row in table.iterrows():
            labels = {"analysis": analysis, "parameter": row["parameter"]}
            fold = _interval("fold", row["estimate"], row)
            yield labels | fold | row[["p_value", "p_holm"]].to_dict()


def _degrees(k: int, paired: bool) -> int:
    """The degrees of freedom of a t test on k dishes a condition."""
    return k - 1 if paired else 2 * k - 2


def _pilot_variances(cells: pd.DataFrame, cautious: bool = False) -> tuple[float, float]:
    """A log ratio of two dishes of n cells has variance between + within / n. Estimate the two.

    To be cautious, take the pilot's variance at its upper 80% confidence limit.
    """
    paired = _is_paired(cells)
    dish = cells.groupby(["condition", "day"])["mRNA"].agg(["mean", "var", "size"])
    control, treated = (np.log(dish.loc[condition, "mean"]) for condition in CONDITIONS)
    total = (treated - control).var() if paired else treated.var() + control.var()
    if cautious:
        degrees = _degrees(len(control), paired)
        total *= degrees / stats.chi2.ppf(0.2, degrees)
    relative = dish["var"] / dish["mean"] ** 2
    between = total - 2 * (relative / dish["size"]).mean()
    return max(between, 0), 2 * relative.mean()


def _true_variances(truth: Truth, paired: bool) -> tuple[float, float]:
    """The same two variances in truth, with both dishes' cells as variable as the control's."""
    true = truth.values
    accidents = true["dish_sd"] ** 2 + (0 if paired else true["day_sd"] ** 2)
    relative = (1 + true["b"]) / (true["alpha"] * true["b"])
    return 2 * accidents, 2 * relative


def _power(variance: float, k: int, paired: bool) -> float:
    """The chance that a t test on k dishes a condition finds the change, in the right direction."""
    degrees = _degrees(k, paired)
    shift = np.log(FOLD) / np.sqrt(variance / k)
    return stats.nct.sf(stats.t.ppf(0.975, degrees), degrees, shift)


def plan(experiment: Experiment) -> Iterator[Row]:
    paired = _is_paired(experiment.table)
    true = _true_variances(experiment.truths[""], paired)
    sources = {
        "pilot": _pilot_variances(experiment.table),
        "pilot, cautious": _pilot_variances(experiment.table, cautious=True),
        "truth": true,
    }
    for source, n in product(sources, (25, 50, 100, 200, 400)):
        between, within = sources[source]
        variance = between + within / n
        k = next(k for k in count(2) if _power(variance, k, paired) >= POWER)
        yield {
            "design": "paired" if paired else "unpaired",
            "variances from": source,
            "between": between,
            "within": within,
            "cells a dish": n,
            "dishes a condition": k,
            "hours": 2 * k * (DISH_HOURS + n * CELL_HOURS),
            "power": _power(variance, k, paired),
            "true power": _power(true[0] + true[1] / n, k, paired),
        }


PROBLEMS: dict[str, tuple[str, Callable[[Experiment], Iterator[Row]]]] = {
    "1.1": ("genes", four_genes),
    "1.2": ("drug", what_changed),
    "2.1": ("nuclei", scaling),
    "2.2": ("states", second_state),
    "3.1": ("dishes", drug_by_dishes),
    "3.2": ("dishes", plan),
}


def answers(experiments: dict[str, Experiment]) -> dict[str, list[Row]]:
    """A student's rows for each sheet: the truths, and then each problem's right numbers."""
    sheets: dict[str, list[Row]] = {"truths": []}
    for problem, (name, solve) in PROBLEMS.items():
        truths = experiments[name].truths
        for gene, (model, values) in truths.items():
            listed = ", ".join(f"{label} = {value:.4g}" for label, value in values.items())
            row = {"problem": problem, "gene": gene, "true model": model, "true values": listed}
            sheets["truths"].append(row)
        rows = solve(experiments[name])
        sheets[problem] = [{"true model": truths[row.get("gene", "")].model} | row for row in rows]
    return sheets
