"""By simulation: do the intervals cover, do the tests hold their level, and does the search find the top?

python3 run.py accuracy [--only WORDS] [--share FRACTION]
"""

import os

os.environ.update(TQDM_DISABLE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from scipy import special, stats

import aiclab as al
import searches
from experiments import read_options, repeated, show
from searches import nb

NB = al.NegativeBinomial()
TWO = al.Mixture(NB, 2)
EXPONENTIAL, WEIBULL = (al.Distribution(family, loc=0) for family in (stats.expon, stats.weibull_min))


# Each experiment gives a fit, and the true values of the parameters to be checked.


def nb_fit(rng, n):
    return al.fit(NB, nb(rng, 20, 2, n)), {"mu": 20, "b": 10, "alpha": 2}


def mixture_fit(rng, n):
    low = rng.random(n) < 0.16
    return al.fit(TWO, np.where(low, nb(rng, 14, 3.5, n), nb(rng, 160, 5, n))), {"mu1": 14, "mu2": 160, "w1": 0.16}


def spindle_fit(rng, n):
    d = rng.uniform(27, 120, n)
    y = rng.normal(0.86 * d / np.cbrt(1 + (0.86 * d / 38) ** 3), 3.75)
    return al.fit(al.TubulinConservation(), y, x=d), {"gamma": 0.86, "phi": 38, "sigma": 3.75}


def saturation(x, v, k):
    return v * x / (k + x)


def logistic(x, low, high, ec50, h):
    return low + (high - low) / (1 + (ec50 / x) ** h)


def saturation_fit(rng, n):
    x = np.geomspace(0.2, 20, n)
    return al.fit(al.Regression(saturation), rng.normal(saturation(x, 10, 2), 0.5), x), {"v": 10, "k": 2, "sigma": 0.5}


def logistic_fit(rng, n):
    x, model = np.geomspace(0.01, 100, n), al.Regression(logistic, bounds={"h": (0, None), "ec50": (0, None)})
    return al.fit(model, rng.normal(logistic(x, 10, 100, 1, 1), 3), x), {"ec50": 1, "high": 100, "sigma": 3}


def waits(rng, n, shape):
    """Half are censored."""
    wait, limit = 10 * rng.weibull(shape, n), rng.uniform(0, 16.5, n)
    return {"y": np.minimum(wait, limit), "censored": wait > limit}


def censored_fit(rng, n):
    return al.fit(WEIBULL, **waits(rng, n, 1.5)), {"c": 1.5, "scale": 10}


def frames_fit(rng, n):
    """Waits with a mean of two frames, each known only to the frame."""
    return al.fit(EXPONENTIAL, np.ceil(rng.exponential(2, n)) - 0.5, resolution=1), {"scale": 2}


def survival_fit(rng, n):
    x = np.linspace(-2, 2, n)
    model = al.Regression(lambda x, half, slope: special.expit(slope * (x - half)), noise=al.Binomial())
    return al.fit(model, rng.binomial(20, special.expit(1.5 * x)), x, trials=20), {"half": 0, "slope": 1.5}


def error_bars_fit(rng, n):
    x = np.geomspace(0.2, 20, n)
    error = 0.2 + 0.05 * saturation(x, 10, 2)
    y = rng.normal(saturation(x, 10, 2), error)
    return al.fit(al.Regression(saturation, noise="known"), y, x, error=error), {"v": 10, "k": 2}


def band_covered(rng, make, curve, x):
    band = make(rng, 12)[0].band(x)
    return (band["low"] <= curve) & (curve <= band["high"])


DOSES = np.array([0.2, 0.6, 2, 6, 20])
BANDS = {
    "saturation curve": (saturation_fit, saturation(DOSES, 10, 2), DOSES),
    "four-parameter logistic": (logistic_fit, logistic(DOSES, 10, 100, 1, 1), DOSES),
}


def covered(rng, make, n):
    fit, truth = make(rng, n)
    results = al.profile(fit, truth), *(al.bootstrap(fit, 199, kind, rng) for kind in ("parametric", "nonparametric"))
    tables = [result.interval() for result in results]
    return [[table.loc[k, "low"] <= v <= table.loc[k, "high"] for k, v in truth.items()] for table in tables]


COVERAGE = [
    ("NB", nb_fit, 25, 1000),
    ("NB", nb_fit, 40, 1000),
    ("NB", nb_fit, 279, 1000),
    ("two NBs", mixture_fit, 279, 100),
    ("spindle curve", spindle_fit, 670, 1000),
    ("saturation curve", saturation_fit, 8, 500),
    ("saturation curve", saturation_fit, 12, 500),
    ("Weibull, half censored", censored_fit, 100, 600),
    ("exponential, in frames", frames_fit, 100, 500),
    ("logistic, of 20 trials", survival_fit, 8, 500),
    ("saturation curve, known errors", error_bars_fit, 12, 500),
]


def ratio_test(null, other, rng, **data):
    return al.likelihood_ratio_test(al.fit(null, **data), al.fit(other, **data), 39, rng)


TESTS = {
    "Poisson against NB": lambda rng: ratio_test(al.Poisson(), NB, rng, y=rng.poisson(5, 100)),
    "one NB against two": lambda rng: ratio_test(NB, TWO, rng, y=nb(rng, 20, 2, 279)),
    "exponential against Weibull, half censored": lambda rng: ratio_test(
        EXPONENTIAL, WEIBULL, rng, **waits(rng, 100, 1)
    ),
    "fit of a Poisson with mean 1": lambda rng: al.goodness_of_fit(al.fit(al.Poisson(), rng.poisson(1, 50)), 39, rng),
    "fit of an NB": lambda rng: al.goodness_of_fit(nb_fit(rng, 279)[0], 39, rng),
    "fit of the spindle curve": lambda rng: al.goodness_of_fit(spindle_fit(rng, 100)[0], 39, rng),
    "fit of a Weibull, half censored": lambda rng: al.goodness_of_fit(censored_fit(rng, 100)[0], 39, rng),
}

SEARCHES = [
    ("a user's curve, no start", lambda rng: searches.curve(rng, from_ones=False), 300),
    ("a user's likelihood, no start or bounds", searches.likelihood, 100),
    ("two NBs", searches.two_nbs, 60),
    ("two Normals", searches.two_normals, 200),
    ("two exponentials", searches.two_exponentials, 100),
]


def percent(*arguments, **keywords):
    return 100 * np.mean(repeated(options, *arguments, **keywords), axis=0)


if __name__ == "__main__":
    options = read_options(__doc__)
    show("model", "rows", "repeats", "parameters", "profile", "parametric", "nonparametric")
    for name, make, n, repeats in COVERAGE:
        if options.only in f"coverage: {name}":
            rates = (", ".join(f"{rate:.1f}" for rate in row) for row in percent(covered, repeats, make, n))
            show(name, n, round(repeats * options.share), ", ".join(make(np.random.default_rng(0), n)[1]), *rates)
    show("band on 12 rows", f"covered at x = {', '.join(map(str, DOSES))}, of {round(1000 * options.share):,}")
    for name, case in BANDS.items():
        if options.only in f"band: {name}":
            show(name, ", ".join(f"{rate:.1f}" for rate in percent(band_covered, 1000, *case)))
    show("test", f"true nulls rejected at p ≤ 0.05, of {round(1000 * options.share):,}")
    for name, test in TESTS.items():
        if options.only in f"level: {name}":
            show(name, f"{percent(lambda rng, test: test(rng).p_value <= 0.05, 1000, test):.1f}%")
    show("search", "samples", "within 0.01 of the mark")
    for name, trial, repeats in SEARCHES:
        if options.only in f"search: {name}":
            show(name, round(repeats * options.share), f"{percent(trial, repeats, seed=5):.1f}%")
