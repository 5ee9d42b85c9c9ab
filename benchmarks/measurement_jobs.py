"""The work on curves and densities, each job beside its peer. A job takes a random generator and yields rows."""

import json
from pathlib import Path

import numpy as np
from scipy import stats

import aiclab as al
import outside
import peers
import samples
from timing import Row, processor_time, timed

NO_CLOSED_FORM = (stats.weibull_min, stats.fisk, stats.nakagami, stats.lomax, stats.logistic, stats.t, stats.genextreme)
CLOSED_FORM = (stats.gamma, stats.lognorm, stats.expon)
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


def curve_fit(rng):
    yield known_curves()
    for curve in samples.curves(rng):
        ours, fit = timed(lambda given: al.fit(al.Regression(given.mean), given.y, given.x), curve)
        theirs, least = timed(peers.evolved_curve, curve)
        yield Row(curve.name, ours, theirs, fit.log_likelihood - normal_height(least, len(curve.y)))


def known_curves():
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
    return Row("the 80 known curves", np.mean(ours), np.mean(theirs), min(gaps), missed)


def curve_profile(rng):
    for curve in samples.curves(rng):
        fit, peer = al.fit(al.Regression(curve.mean), curve.y, curve.x), peers.lmfit_curve(curve)
        ours = timed(lambda given, names: al.profile(given, names).interval(), fit, list(peer.params))[0]
        gap = fit.log_likelihood - normal_height(peer.chisqr, len(curve.y))
        yield Row(curve.name, ours, timed(peers.lmfit_intervals, peer)[0], gap)


def density_samples(rng, families):
    """Each with what is fixed: a family of positive values has its loc held at zero."""
    for family in families:
        for n in (100, 10_000):
            shapes = rng.uniform(0.8, 3, family.numargs) / (10 if family is stats.genextreme else 1)
            y = family.rvs(*shapes, scale=10 ** rng.uniform(-1, 2), size=n, random_state=rng)
            yield f"{family.name}, {n:,} values", family, y, {"loc": 0} if family.a == 0 else {}


def density_fit(rng):
    for name, family, y, fixed in density_samples(rng, NO_CLOSED_FORM):
        ours, fit = timed(al.fit, al.Distribution(family, **fixed), y)
        theirs, peer = timed(peers.scipy_fit, family, y, fixed)
        yield Row(name, ours, theirs, fit.log_likelihood - family.logpdf(y, *peer).sum())


def density_bootstrap(rng, families=NO_CLOSED_FORM):
    for name, family, y, fixed in density_samples(rng, families):
        fit, n = al.fit(al.Distribution(family, **fixed), y), 1000 if len(y) < 1000 else 100
        few = n if families is CLOSED_FORM else n // 10
        theirs = timed(peers.scipy_bootstrap, family, y, fixed, few)[0] / few
        yield Row(name, timed(al.bootstrap, fit, n, rng=0)[0] / n, theirs)


def closed_form_bootstrap(rng):
    return density_bootstrap(rng, CLOSED_FORM)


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
        both = {"SciPy": peers.scipy_censored_weibull, "lifelines": peers.lifelines_weibull}
        theirs, (shape, scale), faster = min((*timed(work, y, censored), peer) for peer, work in both.items())
        found = stats.weibull_min(shape, scale=scale)
        height = found.logpdf(y[~censored]).sum() + found.logsf(y[censored]).sum()
        yield Row(name, ours, theirs, fit.log_likelihood - height, f"the faster is {faster}")


def censored_weibull_beside_r(rng):
    for name, y, censored in censored_waits(rng):
        theirs, height = outside.survreg(y, censored)
        ours, fit = timed(al.fit, WEIBULL, y, censored=censored)
        yield Row(name, ours, theirs, fit.log_likelihood - height)
