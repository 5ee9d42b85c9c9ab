"""The work on curves and densities, each job beside its peer. A job takes a random generator and yields rows."""

import json
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import expit

import aiclab as al
import peers
import samples
from timing import Row, processor_time, timed

WEIBULL = al.Distribution(stats.weibull_min, loc=0)


def normal_height(sum_of_squares, n):
    return -n / 2 * (np.log(2 * np.pi * sum_of_squares / n) + 1)


def spindle_fit(rng):
    for name, diameter, length in samples.spindles(rng):
        ours, fit = timed(al.fit, al.TubulinConservation(), length, x=diameter)
        theirs, peer = timed(peers.lmfit_spindle, diameter, length)
        yield Row(name, ours, theirs, fit.log_likelihood - normal_height(peer.chisqr, len(length)))


def spindle_bootstrap(rng):
    for name, diameter, length in samples.spindles(rng):
        fit, n = al.fit(al.TubulinConservation(), length, x=diameter), 1000 if len(length) < 10_000 else 10
        theirs = timed(peers.curve_fit_bootstrap, diameter, fit.params, n)[0]
        yield Row(name, timed(al.bootstrap, fit, n, rng=0)[0] / n, theirs / n)


def known_curves(rng):
    """The mean over the tests' 80 curves, of ten shapes in eight choices of unit."""
    ours, theirs, gaps = [], [], []
    for case in map(json.loads, (Path(__file__).parents[1] / "tests/cases/curves.jsonl").read_text().splitlines()):
        mean = eval(f"lambda x, {', '.join(case['estimate'])}: {case['formula']}", vars(np).copy())
        curve = samples.Curve(
            "", mean, *(np.array(part) for part in ([*case["estimate"].values()], case["x"], case["y"]))
        )
        marks = processor_time(), al.fit(al.Regression(mean), curve.y, curve.x), processor_time()
        least = peers.evolved_curve(curve)
        ours.append(marks[2] - marks[0])
        theirs.append(processor_time() - marks[2])
        gaps.append(marks[1].log_likelihood - normal_height(least, len(curve.y)))
    missed = f"the peer missed {sum(gap > 0.01 for gap in gaps)}"
    yield Row("the 80 known curves", np.mean(ours), np.mean(theirs), min(gaps), missed)


def density_bootstrap(rng, family):
    for size, n in (100, 1000), (10_000, 100):
        y = family.rvs(rng.uniform(0.8, 3), 0, 10 ** rng.uniform(-1, 2), size, random_state=rng)
        fit, few = al.fit(al.Distribution(family, loc=0), y), n if family is stats.gamma else n // 10
        theirs = timed(peers.scipy_bootstrap, family, y, few)[0] / few
        yield Row(f"{size:,} values", timed(al.bootstrap, fit, n, rng=0)[0] / n, theirs)


def gamma_bootstrap(rng):
    return density_bootstrap(rng, stats.gamma)


def weibull_bootstrap(rng):
    return density_bootstrap(rng, stats.weibull_min)


def binomial_curve(rng):
    model = al.Regression(lambda x, a, b: expit(a + b * x), noise=al.Binomial())
    for n in 25, 3_000, 100_000:
        x, trials = rng.uniform(0, 10, n), rng.integers(5, 100, n)
        y = rng.binomial(trials, expit(rng.uniform(0.5, 2) * (x - rng.uniform(3, 7))))
        ours, fit = timed(al.fit, model, y, x, trials=trials)
        theirs, peer = timed(peers.statsmodels_logistic, y, trials, x)
        yield Row(f"{n:,} rows", ours, theirs, fit.log_likelihood - peer.llf)


def two_normals(rng):
    for n in (300, 3_000, 100_000):
        second = rng.random(n) < rng.uniform(0.25, 0.75)
        y = np.where(second, rng.normal(rng.uniform(125, 145), rng.uniform(8, 15), n), rng.normal(100, 10, n))
        ours, fit = timed(al.fit, al.Mixture(al.Normal(), 2), y)
        theirs, peer = timed(peers.sklearn_two_normals, y)
        yield Row(f"{n:,} values", ours, theirs, fit.log_likelihood - n * peer.score(y[:, None]))


def censored_waits(rng):
    for n in (300, 3_000, 30_000):
        wait, limit = 10 * rng.weibull(rng.uniform(0.8, 3), n), rng.uniform(0, 30, n)
        yield f"{n:,} rows", np.minimum(wait, limit), wait > limit


def censored_weibull(rng):
    for name, y, censored in censored_waits(rng):
        ours, fit = timed(al.fit, WEIBULL, y, censored=censored)
        theirs, (shape, scale) = timed(peers.scipy_censored_weibull, y, censored)
        found = stats.weibull_min(shape, scale=scale)
        height = found.logpdf(y[~censored]).sum() + found.logsf(y[censored]).sum()
        yield Row(name, ours, theirs, fit.log_likelihood - height)
