"""How often intervals that count replicates cover the truth, and reports claim what is not there.

Each condition has three to five replicates. Their levels vary by 0 to 30%, and their sizes tenfold.
"""

from functools import partial

import numpy as np
import pandas as pd

import aiclab as al
from aiclab.reporting import count_models, curve_models, measurement_models
from experiments import read_options, repeated, show

NB, CURVES = al.NegativeBinomial(), curve_models()
HILL, SATURATION = CURVES["Hill dose-response"], CURVES["Michaelis-Menten saturation"]
DOSES = np.geomspace(0.03, 100, 8)


class Design:
    """Each row's `group` and `replicate`. The first replicate is small and the second large."""

    def __init__(self, rng, conditions=2, paired=False, least=30, block=1):
        self.rng, self.paired, self.spread = rng, paired, rng.uniform(0, 0.3)
        self.shape = conditions, rng.integers(3, 6)
        sizes = (least * 10 ** rng.random(np.prod(self.shape))).round().astype(int)
        sizes[:2] = least, 10 * least
        self.dish = np.arange(sizes.size).repeat(sizes * block)
        self.group, self.replicate = np.divmod(self.dish, self.shape[1])

    def varied(self, value):
        """The value in each row's replicate. If paired, half its variance is common to the pair."""
        logs = self.rng.normal(0, self.spread, self.shape)
        if self.paired:
            logs = (logs + self.rng.normal(0, self.spread, self.shape[1])) / np.sqrt(2)
        return value * np.exp(logs).ravel()[self.dish]


def bursts(rng, fold=1, **design):
    """A mean of 20 and a burst size of 5, both multiplied by `fold` in the second condition."""
    made = Design(rng, **design)
    mu, b = (made.varied(value * fold**made.group) for value in (20, 5))
    return made, {"y": rng.negative_binomial(mu / b, 1 / (1 + b))}


def doses(rng, fold=1, **design):
    """One to ten wells at each of eight doses, with noise of 4% of the plateau. The EC50 is 1."""
    made = Design(rng, least=1, block=len(DOSES), **design)
    x = np.resize(DOSES, len(made.dish))
    curve = made.varied(100) / (1 + (made.varied(fold**made.group) / x) ** 1.2)
    return made, {"y": rng.normal(curve, 4), "x": x}


def lengths(rng, apart=0, **design):
    """Normal in each replicate, or half of each is `apart` standard deviations higher."""
    made = Design(rng, **design)
    higher = rng.random(len(made.dish)) < 0.5
    return made, {"y": rng.normal(made.varied(20) + 2 * apart * higher, 2)}


def enzymes(rng):
    """Three preparations a condition, whose V varies by 20%. K doubles. The noise is 2% of V."""
    made = Design(rng)
    made.group, made.replicate = np.divmod(np.arange(6).repeat(8), 3)
    x, v = np.tile(np.geomspace(0.5, 64, 8), 6), rng.lognormal(0, 0.2, 6).repeat(8)
    return made, {"y": rng.normal(v * x / (5 * 2**made.group + x), 0.02), "x": x}


def covered(rng, make, model, name, truth, paired):
    """Whether the control's interval holds its value, and the ratio's 2; and if that is open."""
    made, data = make(rng, fold=2, paired=paired)
    fit = al.fit(al.ByGroup(model), **data, group=made.group)
    own = fit.summary(replicate=made.replicate).loc[f"{name}[0]"]
    ratios = al.contrasts(fit, made.replicate, paired=paired, scale="ratio")
    ratio = ratios.set_index("parameter").loc[name]
    missed = [row["low"] > true or row["high"] < true for row, true in [(own, truth), (ratio, 2)]]
    return not missed[0], not missed[1], np.isnan(ratio["low"])


def differed(rng, make, model, conditions, paired):
    """Whether any contrast of the primary quantity passes Holm's test, as the verdict asks."""
    made, data = make(rng, conditions=conditions, paired=paired)
    fit = al.fit(al.ByGroup(model), **data, group=made.group)
    table = al.contrasts(fit, made.replicate, paired=paired)
    return [(table["p_holm"][: conditions - 1] <= 0.05).any()]


def claims(models, data, group=None, replicate=None):
    """Whether a whole report claims an effect, a misfit, and two populations."""
    fits = {}
    for name, model in models.items():
        try:
            fits[name] = al.fit(model if group is None else al.ByGroup(model), **data, group=group)
        except ValueError:  # as a lognormal does, given a zero
            continue
    text = al.report(fits, replicate=replicate, paired=False, simulations=29).results
    return " differed from " in text, "failed its test" in text, "bore out" in text


def reported(rng, make, models):
    made, data = make(rng)
    return claims(models, data, made.group, pd.Series(made.replicate, name="dish"))


def single(rng, draw):
    return claims(measurement_models(), {"y": draw(rng)})[2:]


COVERAGE = {
    "mean": (bursts, NB, "mu", 20),
    "burst size": (bursts, NB, "b", 5),
    "EC50": (doses, HILL, "ec50", 1),
}
NULLS = {"mean": (bursts, NB), "EC50": (doses, HILL)}
REPORTS = {
    "counts, no effect": (bursts, count_models()),
    "measurements, no effect": (lengths, measurement_models()),
    "measurements, four conditions, no effect": (
        partial(lengths, conditions=4),
        measurement_models(),
    ),
    "Hill curves, no effect": (doses, {"Hill": HILL}),
    "two populations 4 SD apart in each dish": (partial(lengths, apart=4), measurement_models()),
    "saturation curves, K doubled": (enzymes, {"saturation": SATURATION}),
}
SAMPLES = {
    "99 lognormal values and a zero": lambda rng: np.append(rng.lognormal(3, 0.6, 99).round(1), 0),
    "299 gamma waits and a zero": lambda rng: np.append(rng.gamma(3, 5, 299), 0),
    "100 lognormal values, plus 100": lambda rng: 100 + rng.lognormal(3, 0.7, 100),
    "300 exponential values, plus 100": lambda rng: 100 + rng.exponential(20, 300),
    "300 gamma waits, in frames of half an SD": lambda rng: np.ceil(rng.gamma(4, 1, 300)),
    "100 values with long tails": lambda rng: 50 + rng.standard_t(3, 100),
    "100 values from two Normals 4 SD apart": lambda rng: rng.normal(np.tile([10, 14], 50)),
}


def tables():
    """Each table's name and heading; and its rows, as labels, an experiment and its repeats."""
    designs = {"unpaired": False, "paired": True}
    yield (
        "coverage",
        ["quantity", "design", "repeats", "value covered", "ratio covered", "ratio undetermined"],
        [
            ([name, design], lambda rng, case=case, on=paired: covered(rng, *case, on), 1000)
            for name, case in COVERAGE.items()
            for design, paired in designs.items()
        ],
    )
    yield (
        "verdict",
        ["quantity", "conditions", "design", "repeats", "effect claimed"],
        [
            ([name, k, design], lambda rng, given=(*case, k, paired): differed(rng, *given), 1000)
            for name, case in NULLS.items()
            for k in (2, 4)
            for design, paired in designs.items()
        ],
    )
    yield (
        "report",
        ["data", "repeats", "effect claimed", "misfit claimed", "two populations claimed"],
        [([name], partial(reported, make=make, models=models), 200) for name, (make, models) in REPORTS.items()],
    )
    yield (
        "populations",
        ["sample", "repeats", "two populations claimed"],
        [([name], partial(single, draw=draw), 100) for name, draw in SAMPLES.items()],
    )


if __name__ == "__main__":
    options = read_options(__doc__)
    for table, heading, rows in tables():
        rows = [row for row in rows if options.only in f"{table}: {row[0][0]}"]
        if rows:
            show(*heading)
        for labels, experiment, repeats in rows:
            found = repeated(options, experiment, repeats)
            show(*labels, len(found), *(f"{100 * rate:.1f}%" for rate in np.mean(found, axis=0)))
