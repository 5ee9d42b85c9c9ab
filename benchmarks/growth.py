"""Time the calls that have no peer, and see how time and memory grow when the input is ten times larger.

    python3 run.py growth [--only WORDS]

It needs the packages that `python3 run.py lab` sets up. The inputs are simulated, and times are processor times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

os.environ.update(TQDM_DISABLE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
sys.path.append(str(Path(__file__).resolve().parents[1]))  # for tools/

import numpy as np
import pandas as pd
from bokeh.embed import json_item
from scipy import sparse, special, stats

import aiclab as al
from timing import timed
from tools import lessons

NB, RNG = al.NegativeBinomial(), np.random.default_rng(2027)
TWO = al.Mixture(NB, 2)
OWN = al.Likelihood(
    lambda y, a, b: stats.nbinom.logpmf(y, a, 1 / (1 + b)),
    {"a": 1, "b": 1},
    dict.fromkeys("ab", (0, None)),
    discrete=True,
)
CURVE = al.Regression(lambda x, a, k: a * x / (k + x))
RHYTHM = al.Regression(lambda x, m, a, b: np.exp(m + a * np.cos(np.pi * x / 12) + b * np.sin(np.pi * x / 12)), noise=NB)
MEAN_BY_GROUP = al.ByGroup(NB, "alpha")
WEIBULL = al.Distribution(stats.weibull_min, loc=0)
TWO_RATES = al.Mixture(al.Distribution(stats.expon, loc=0), 2)


def counts(n, mu=30, genes=None):
    mean = mu * np.where(RNG.random(n) < 0.3, 0.2, 1)
    return RNG.poisson(RNG.gamma(5, (mean if genes is None else np.outer(mean, np.ones(genes))) / 5))


def spindles(n):
    d = RNG.uniform(25, 200, n)
    return RNG.normal(45 * d / (25 + d), 3), d


def waits(n):
    """Waiting times, and whether each was cut short."""
    wait, limit = 1 + 10 * RNG.weibull(1.5, n), RNG.uniform(1, 30, n)
    return np.minimum(wait, limit), wait > limit


def intensities(n):
    return RNG.normal(np.where(RNG.random(n) < 0.3, 140, 100), 10)


def telegraph(y, r, k_on, k_off):
    points, weights = special.roots_jacobi(40 + int(2 * np.sqrt(r)), k_off - 1, k_on - 1)
    each = stats.poisson.logpmf(y[:, None], r * (points + 1) / 2)
    return special.logsumexp(each, b=weights / weights.sum(), axis=1)


def megabytes(call, *arguments):
    tracemalloc.start()
    call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def each(model, cells, genes, exposed=False, groups=None):
    exposure, group = RNG.uniform(1, 2, cells) if exposed else None, groups and np.arange(cells) % groups
    return (
        partial(al.compare_each, group=group),
        {"model": model},
        sparse.csc_array(counts(cells, 0.3, genes)),
        exposure,
    )


def grouped_counts(n, groups, model=NB, shared="alpha", exposed=True):
    exposure = RNG.uniform(1, 2, n) if exposed else None
    return partial(al.fit, group=np.arange(n) % groups), al.ByGroup(model, shared), counts(n), None, exposure


def grouped_curves(n, groups):
    return partial(al.fit, group=np.arange(n) % groups), al.ByGroup(CURVE, ["k", "sigma"]), *spindles(n)


def censored(model, n, truncated=None):
    y, unfinished = waits(n)
    return partial(al.fit, censored=unfinished, truncated=truncated), model, y


def tabulated(n):
    return partial(al.fit, frequency=np.round(n * stats.nbinom.pmf(np.arange(30), 3, 0.4))), NB, np.arange(30)


def count_curve(n):
    x = RNG.uniform(0, 24, n)
    return al.fit, RHYTHM, RNG.poisson(RNG.gamma(5, np.exp(3 + 0.4 * np.cos(np.pi * x / 12)) / 5)), x


def result(job):
    return job[0](*job[1:])


def clusters(n, dishes):
    y, dish = counts(n), np.arange(n) % dishes
    return al.cluster_test, al.fit(NB, y), al.fit(MEAN_BY_GROUP, y, group=dish % 2), dish


def intervals(fit, names=None):
    return al.profile(fit, names).interval()


# For each job: what grows, its smaller size, and the call with its arguments at a given size.
GROWTH = {
    "NB fit": ("cells", 300_000, lambda n: (al.fit, NB, counts(n))),
    "two NBs, 1,000 cells": ("mean count", 10**8, lambda mu: (al.fit, TWO, counts(1000, mu))),
    "two NBs with exposure": ("cells", 3000, lambda n: (al.fit, TWO, counts(n), None, RNG.uniform(1, 2, n))),
    "zero-inflated NB": ("cells", 30_000, lambda n: (al.fit, al.ZeroInflated(NB), counts(n))),
    "joint two-state fit, 20 genes": ("cells", 2000, lambda n: (al.fit, TWO, counts(n, genes=20))),
    "joint two-state fit, 2,000 cells": ("genes", 2, lambda n: (al.fit, TWO, counts(2000, genes=n))),
    "a user's Likelihood": ("cells", 30_000, lambda n: (al.fit, OWN, counts(n))),
    "a user's Regression": ("rows", 10_000, lambda n: (al.fit, CURVE, *spindles(n))),
    "Distribution(gamma)": ("rows", 10_000, lambda n: (al.fit, al.Distribution(stats.gamma, loc=0), spindles(n)[0])),
    "profile of an NB": ("cells", 300, lambda n: (intervals, al.fit(NB, counts(n)))),
    "profile of two NBs": ("cells", 300, lambda n: (intervals, al.fit(TWO, counts(n)))),
    "NB bootstrap": ("replicates", 5000, lambda n: (al.bootstrap, al.fit(NB, counts(300)), n)),
    "NB goodness of fit": ("replicates", 1000, lambda n: (al.goodness_of_fit, al.fit(NB, counts(300)), n)),
    "leave-one-out, two NBs": ("cells", 300, lambda n: (al.cross_validate, {2: al.fit(TWO, counts(n))}, n)),
    "ten folds, a user's Regression": ("rows", 10_000, lambda n: (al.cross_validate, {1: al.fit(CURVE, *spindles(n))})),
    "compare_each, 2,000 cells": ("genes", 1000, lambda n: each(NB, 2000, n)),
    "compare_each by group, 2,000 cells": ("genes", 100, lambda n: each(MEAN_BY_GROUP, 2000, n, True, 5)),
    "compare_each by group, 100 genes": ("cells", 2000, lambda n: each(MEAN_BY_GROUP, n, 100, True, 5)),
    "compare_each, 100 genes, 200 cells a group": ("groups", 5, lambda n: each(MEAN_BY_GROUP, 200 * n, 100, True, n)),
    "compare_each, zero-inflated with exposure": ("genes", 10, lambda n: each(al.ZeroInflated(NB), 2000, n, True)),
    "compare_each, two NBs with exposure": ("genes", 10, lambda n: each(TWO, 2000, n, True)),
    "NB in 6 groups, with exposure": ("cells", 30_000, lambda n: grouped_counts(n, 6)),
    "NB by group, 200 cells a group": ("groups", 50, lambda n: grouped_counts(200 * n, n)),
    "the same with b shared": ("groups", 50, lambda n: grouped_counts(200 * n, n, NB, "b")),
    "two NBs by group, 200 cells a group": ("groups", 10, lambda n: grouped_counts(200 * n, n, TWO, "w1", False)),
    "a user's curve in 3 groups": ("rows", 3000, lambda n: grouped_curves(n, 3)),
    "a user's curve by group, 24 rows a group": ("groups", 10, lambda n: grouped_curves(24 * n, n)),
    "profile of one group's mean": ("groups", 10, lambda n: (intervals, result(grouped_counts(200 * n, n)), "mu[0]")),
    "profile of every group's": ("groups", 3, lambda n: (intervals, result(grouped_counts(200 * n, n)))),
    "bootstrap by group": ("groups", 3, lambda n: (al.bootstrap, result(grouped_counts(200 * n, n)), 100)),
    "cluster_test, 6 dishes": ("cells", 30_000, lambda n: clusters(n, 6)),
    "cluster_test, 100 cells a dish": ("dishes", 50, lambda n: clusters(100 * n, n)),
    "a curve with NB noise": ("rows", 3000, count_curve),
    "two Normals": ("rows", 30_000, lambda n: (al.fit, al.Mixture(al.Normal(), 2), intensities(n))),
    "censored Weibull": ("rows", 30_000, lambda n: censored(WEIBULL, n)),
    "two rates, censored and truncated": ("rows", 3000, lambda n: censored(TWO_RATES, n, (1, None))),
    "bootstrap of a censored Weibull": ("rows", 300, lambda n: (al.bootstrap, result(censored(WEIBULL, n)), 100)),
    "NB from 30 frequencies": ("observations", 10**8, tabulated),
}


def plotted(name):
    """The call that draws a plot of 100,000 points, and serialises it."""
    nb, curve = al.fit(NB, counts(10**5)), al.fit(CURVE, *spindles(10**5))
    arguments = {
        "ecdf": lambda: (spindles(10**5)[0], curve),
        "predictive_ecdf": lambda: (nb,),
        "residuals": lambda: (nb,),
        "memberships": lambda: (al.fit(TWO, counts(10**5, genes=2)), 0, 1),
        "bootstrap": lambda: (al.bootstrap(al.fit(NB, counts(50, 3)), 10**5),),
    }.get(name, lambda: (curve,))()
    return (lambda: json_item(getattr(al.plot, name)(*arguments)),)


def hill(x, low, high, ec50, h):
    return low + (high - low) / (1 + (x / ec50) ** h)


def summarised(model, y, x=None, **keywords):
    """The call that fits, finds the notes, and profiles every parameter."""
    return (lambda: (repr(fit := al.fit(model, y, x, **keywords)), fit.summary()),)


def dose_response(active):
    x = 46 / 3.0 ** np.arange(11)
    model = al.Regression(hill, bounds={"ec50": (0, None), "h": (0, None)})
    return summarised(model, RNG.normal(hill(x, 10, 78, 0.2, 1) if active else 78 + 0 * x, 4), x)


def saturating(levels_off):
    x = np.linspace(1, 20, 12)
    return summarised(CURVE, RNG.normal(10 * x / (3 + x) if levels_off else x / 2, 0.4), x)


def two_arms(has_events):
    drug = np.arange(40) >= 20
    wait = 15 * RNG.weibull(1.5, 40) + (0 if has_events else 30 * drug)
    return summarised(al.ByGroup(WEIBULL, "c"), np.minimum(wait, 30), group=drug, censored=wait > 30)


BAD_DAYS = {"an inactive compound": dose_response, "a curve that never levels off": saturating, "no events": two_arms}


def hill_fit():
    x = 46 / 3.0 ** np.arange(11)
    return al.fit(al.Regression(hill), RNG.normal(hill(x, 10, 78, 0.2, 1), 4), x)


def telegraph_profile():
    bounds = {"r": (0, 100_000), "k_on": (0.01, 100), "k_off": (0.01, 100)}
    model = al.Likelihood(telegraph, {"r": 300, "k_on": 1, "k_off": 3}, bounds, discrete=True)
    return intervals, al.fit(model, RNG.poisson(40 * RNG.beta(0.6, 4, 279)))


def two_curves():
    y, d = spindles(24)
    return al.likelihood_ratio_test, al.fit(al.Regression(lambda x, a, c: a + c * x), y, d), al.fit(CURVE, y, d), 199


def joint_fits():
    table = al.datasets.mrna_counts("available")
    return (lambda: [al.fit(al.Mixture(NB, k), table) for k in range(1, 6)],)


def reading(reader, folder):
    if not (path := Path(folder) / "big.csv").exists():
        pd.DataFrame(counts(100_000, genes=10)).add_prefix("gene").to_csv(path, index=False)
    return reader, path


def worksheet(path):
    """The call that runs a worksheet on its example, in a kernel of its own."""
    return (lambda: lessons.execute(lessons.read(path), path),)


def python(script):
    return subprocess.check_call, [sys.executable, "-c", script]


def single_calls(folder):
    """For each name, what makes the call and its arguments."""
    plots = ["ecdf", "predictive_ecdf", "qq", "curves", "predictive_band", "residuals", "memberships", "bootstrap"]
    return {
        **{f"plot.{name} of 100,000 points, serialised": partial(plotted, name) for name in plots},
        "profile of the telegraph model, 279 cells": telegraph_profile,
        "profile of a curve with NB noise, 3,000 cells": lambda: (intervals, result(count_curve(3000))),
        "band of a four-parameter curve at 100 x": lambda: (hill_fit().band, np.geomspace(0.001, 46, 100)),
        "test between two curves, 24 points, 199 replicates": two_curves,
        "joint fits of the four genes, K = 1 to 5": joint_fits,
        "joint two-state fit, 2,000 cells, 83 genes": lambda: (al.fit, TWO, counts(2000, genes=83)),
        **{f"the {path.stem} worksheet, top to bottom": partial(worksheet, path) for path in lessons.WORKSHEETS},
        "read_table on 100,000 rows of 10 counts": partial(reading, al.read_table, folder),
        "pandas.read_csv on the same": partial(reading, pd.read_csv, folder),
        "Python's start and `import aiclab`": partial(python, "import aiclab"),
        "Python's start and `import pandas`": partial(python, "import pandas"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="run the calls whose name holds these words")
    only = parser.parse_args().only
    print("| call | smaller input | seconds | at ten times | MB | at ten times |\n|---|---|--:|--:|--:|--:|")
    for name, (what, size, make) in GROWTH.items():
        if only in name:
            RNG = np.random.default_rng(2027)  # so that an input does not depend on which other calls are run
            jobs = make(size), make(10 * size)
            figures = [f"{timed(*job)[0]:.3f}" for job in jobs] + [f"{megabytes(*job):.1f}" for job in jobs]
            print(f"| {name} | {what}: {size:,} |", " | ".join(figures), "|", flush=True)
    print("\n| bad day | seconds on a good day | on the bad: median and worst of ten |\n|---|--:|--:|")
    for name, make in BAD_DAYS.items():
        if only in f"bad day: {name}":
            good, bad = ([timed(*make(day))[0] for _ in range(10)] for day in (True, False))
            print(f"| {name} | {np.median(good):.3f} | {np.median(bad):.2f}, {max(bad):.2f} |", flush=True)
    print("\n| call | seconds |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in single_calls(folder).items():
            if only in name:
                RNG = np.random.default_rng(2027)
                print(f"| {name} | {timed(*make())[0]:.2f} |", flush=True)
