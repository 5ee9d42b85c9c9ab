"""Simulate the homework's experiments, each from a truth that is itself drawn at random.

What is drawn from a seed must stay as it is, or a class's data could not be repeated. So this uses
NumPy alone, and its `RandomState`, whose streams are the same in every version.
"""

import hmac
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import RandomState

CONDITIONS = ["control", "treated"]


class Truth(NamedTuple):
    model: str
    values: dict[str, float]


class Experiment(NamedTuple):
    table: pd.DataFrame
    truths: dict[str, Truth]  # by gene, or under "" if one truth made the whole table


def line(d: Any, core: float, share: float) -> Any:
    return core + share * d


def power(d: Any, a: float, k: float) -> Any:
    return a * d**k


def pool(d: Any, gamma: float, phi: float) -> Any:
    return gamma * d / (1 + (gamma * d / phi) ** 3) ** (1 / 3)


CURVES: dict[str, Callable[..., Any]] = {"line": line, "power": power, "pool": pool}


def _pick(rng: RandomState, *options: Any) -> Any:
    return options[rng.randint(len(options))]


def _fold(rng: RandomState, least: float, most: float) -> float:
    """A fold change of a size between these two, up or down."""
    return rng.uniform(least, most) ** _pick(rng, 1, -1)


def _bursts(rng: RandomState, mu: Any, b: Any, n: int) -> Any:
    return rng.negative_binomial(mu / b, 1 / (1 + b), n)


def _gene(rng: RandomState, model: str, n: int) -> tuple[Any, Truth]:
    """One gene's counts. Two states may lie far apart, or overlap until nothing can part them."""
    mu = rng.uniform(25, 90)
    b = mu / rng.uniform(4, 10)
    if model == "Poisson":
        return rng.poisson(mu, n), Truth(model, {"mu": mu})
    if model == "one NB":
        return _bursts(rng, mu, b, n), Truth(model, {"mu": mu, "b": b})
    w1 = rng.uniform(0.12, 0.4)
    mu1 = mu * rng.uniform(0.12, 0.4)
    b1 = mu1 / rng.uniform(3, 8)
    low = rng.uniform(size=n) < w1
    counts = _bursts(rng, np.where(low, mu1, mu), np.where(low, b1, b), n)
    return counts, Truth(model, {"mu1": mu1, "b1": b1, "mu2": mu, "b2": b, "w1": w1})


def genes(rng: RandomState) -> Experiment:
    """Four genes. Everyone meets one NB and two, and no gene's model follows from the others'."""
    kinds = ["Poisson", "one NB", "two NBs"]
    models = rng.permutation(["one NB", "two NBs", _pick(rng, *kinds), _pick(rng, *kinds)])
    columns, truths = {}, {}
    for gene, model in zip("ABCD", models, strict=True):
        columns[gene], truths[gene] = _gene(rng, str(model), 250)
    return Experiment(pd.DataFrame(columns), truths)


def drug(rng: RandomState) -> Experiment:
    """One gene with and without a drug. If both parameters change, they do so in opposite ways."""
    n = 200
    model = _pick(rng, "nothing", "frequency", "frequency", "size", "size", "both", "both")
    alpha = rng.uniform(2, 5)
    b = rng.uniform(6, 15)
    fold = _fold(rng, 1.4, 2.2)
    folds = {
        "nothing": (1, 1),
        "frequency": (fold, 1),
        "size": (1, fold),
        "both": (fold, rng.uniform(0.85, 1.15) / fold),
    }
    alpha_fold, b_fold = folds[model]
    control = _bursts(rng, alpha * b, b, n)
    treated = _bursts(rng, alpha * alpha_fold * b * b_fold, b * b_fold, n)
    table = pd.DataFrame({"condition": np.repeat(CONDITIONS, n), "mRNA": np.r_[control, treated]})
    values = {"alpha": alpha, "b": b, "alpha fold": alpha_fold, "b fold": b_fold}
    return Experiment(table, {"": Truth(model, values)})


def nuclei(rng: RandomState) -> Experiment:
    """The diameters of cells and of their nuclei, in µm. The curves are alike near 60 µm."""
    n = 60
    curve = _pick(rng, *CURVES)
    noise = _pick(rng, "constant", "proportional")
    k = rng.uniform(0.45, 0.65)
    values = {
        "line": {"core": rng.uniform(4, 7), "share": rng.uniform(0.15, 0.22)},
        "power": {"a": rng.uniform(15, 20) / 60**k, "k": k},
        "pool": {"gamma": rng.uniform(0.36, 0.46), "phi": rng.uniform(19, 26)},
    }[curve]
    cell = np.exp(rng.uniform(np.log(18), np.log(110), n)).round(1)
    mean = CURVES[curve](cell, **values)
    sigma = rng.uniform(0.9, 1.3) if noise == "constant" else rng.uniform(0.07, 0.1)
    spread = sigma if noise == "constant" else sigma * mean
    table = pd.DataFrame({"cell": cell, "nucleus": rng.normal(mean, spread).round(2)})
    heights = {f"at {d}": CURVES[curve](d, **values) for d in (60, 300)}
    truth = Truth(f"{curve}, {noise}", values | {"sigma": sigma} | heights)
    return Experiment(table, {"": truth})


def states(rng: RandomState) -> Experiment:
    """One gene, in too few cells for a second state to be always plain."""
    counts, truth = _gene(rng, _pick(rng, "one NB", "two NBs"), 120)
    return Experiment(pd.DataFrame({"mRNA": counts}), {"": truth})


def dishes(rng: RandomState) -> Experiment:
    """Four dishes a condition, in pairs on four days or singly on eight.

    The accidents of a day and of a dish are lognormal, and scale the burst size.
    """
    design = _pick(rng, "paired", "unpaired")
    change = _pick(rng, "nothing", "frequency", "size")
    fold = 1 if change == "nothing" else _fold(rng, 1.25, 1.9)
    alpha = rng.uniform(3, 6)
    b = rng.uniform(5, 12)
    day_sd = rng.uniform(0.12, 0.2)
    dish_sd = rng.uniform(0.06, 0.1)

    paired = design == "paired"
    days = np.arange(8) // 2 if paired else np.arange(8)
    conditions = np.tile(CONDITIONS, 4) if paired else rng.permutation(CONDITIONS * 4)
    accidents = np.exp(rng.normal(0, day_sd, 8)[days] + rng.normal(0, dish_sd, 8))
    parts = []
    for dish, condition in enumerate(conditions):
        effect = fold if condition == "treated" else 1
        mu = alpha * b * accidents[dish] * effect
        size = b * accidents[dish] * (effect if change == "size" else 1)
        counts = _bursts(rng, mu, size, rng.randint(80, 161))
        labels = {"day": days[dish] + 1, "dish": dish + 1, "condition": condition}
        parts.append(pd.DataFrame(labels | {"mRNA": counts}))

    values = {"fold": fold, "alpha": alpha, "b": b, "day_sd": day_sd, "dish_sd": dish_sd}
    return Experiment(pd.concat(parts, ignore_index=True), {"": Truth(change, values)})


EXPERIMENTS = {draw.__name__: draw for draw in (genes, drug, nuclei, states, dishes)}


def simulate(secret: str, *student: object) -> dict[str, Experiment]:
    """A student's experiments. Each has its own seed, which tells nothing of the secret."""
    experiments = {}
    for name, draw in EXPERIMENTS.items():
        message = json.dumps([*student, name])
        digest = hmac.digest(secret.encode(), message.encode(), "sha256")
        experiments[name] = draw(RandomState(np.frombuffer(digest, "<u4")))
    return experiments


def as_files(experiments: dict[str, Experiment]) -> dict[str, str]:
    """The name and the text of each table's file."""
    notice = "# SIMULATED DATA, not measurements.\n"
    return {
        f"simulated_{name}.csv": notice + table.to_csv(index=False, lineterminator="\n")
        for name, (table, _) in experiments.items()
    }
