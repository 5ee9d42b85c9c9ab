"""Time each job beside its peer, on one thread, and print a table with the project's floor and goal for each.

    python3 run.py bench [--seed N] [--only WORDS]

The simulated samples follow from the seed, so a new seed gives inputs that nothing was tuned to. Times are processor
times: for resampling that of a replicate, and for a matrix that of a gene.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from typing import NamedTuple

os.environ.update(TQDM_DISABLE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # other processes inherit these

import numpy as np
from threadpoolctl import threadpool_limits

import count_jobs as counts
import measurement_jobs as measurements
from experiments import show
from timing import Unavailable


class Job(NamedTuple):
    work: str
    peer: str
    rows: Callable
    floor: float | None  # times as fast as the peer
    goal: float | None


JOBS = [
    Job("NB fit", "statsmodels", counts.nb_fit, 2, 5),
    Job("NB fit, very many cells", "statsmodels", counts.large_nb_fit, 50, 150),
    Job("global two-NB mixture", "baseline, one local fit", counts.mixture_fit, 10, 40),
    Job("one-against-two NB test", "loop of the baseline's fits", counts.mixture_test, 20, 100),
    Job("NB bootstrap", "bebi103 round the baseline", counts.nb_bootstrap, 100, 400),
    Job("spindle fit", "lmfit", measurements.spindle_fit, 0.5, 1),
    Job("spindle bootstrap", "curve_fit loop", measurements.spindle_bootstrap, 2, 5),
    Job("every gene, NB", "statsmodels loop", counts.every_gene, 50, 200),
    Job("every gene, with exposure", "statsmodels loop", counts.every_gene_with_exposure, 10, 50),
    Job("every gene, zero-inflated", "statsmodels loop", counts.every_gene_zero_inflated, 10, 50),
    Job("every gene by cell type", "glmGamPoi", counts.every_gene_by_type, 3, 10),
    Job("curves with no start", "differential_evolution", measurements.known_curves, 3, 8),
    Job("NB by group", "statsmodels", counts.nb_by_group, 2, 5),
    Job("two Normals", "scikit-learn, ten starts", measurements.two_normals, 3, 15),
    Job("censored Weibull", "SciPy", measurements.censored_weibull, 2, 6),
    Job("bootstrap of a gamma", "loop of SciPy's fit", measurements.gamma_bootstrap, 0.7, 2),
    Job("bootstrap of a Weibull", "loop of SciPy's fit", measurements.weibull_bootstrap, 2, 10),
    Job("Binomial curve", "statsmodels' GLM", measurements.binomial_curve, None, None),
]


def verdict(job, row):
    ratio = row.theirs / row.ours
    if row.gap is not None and not row.gap > -0.01:
        return "LOWER MAXIMUM"
    if job.floor and ratio < job.floor:
        return "UNDER THE FLOOR"
    if job.goal and ratio < job.goal:
        return "under the goal"
    return "met" if job.floor or job.goal else ""


def run(job, seed):
    targets = [f"{target:g}×" if target else "" for target in (job.floor, job.goal)]
    try:
        for i, row in enumerate(job.rows(np.random.default_rng(seed))):
            head = ("", "") if i else (job.work, job.peer)
            times = f"{row.ours * 1e3:,.3f}", f"{row.theirs * 1e3:,.3f}", f"{row.theirs / row.ours:,.1f}×"
            gap = "" if row.gap is None else f"{round(row.gap, 3) + 0:.3f}"
            show(*head, row.input, *times, *targets, gap, "; ".join(filter(None, [verdict(job, row), row.remark])))
    except Unavailable as reason:
        show(job.work, job.peer, "", "", "", "", *targets, "", f"skipped: {reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="run the jobs whose work or peer holds these words")
    options = parser.parse_args()
    if not (chosen := [job for job in JOBS if options.only in job.work or options.only in job.peer]):
        parser.error(f"No job matches. The jobs are: {'; '.join(dict.fromkeys(job.work for job in JOBS))}.")
    show("work", "peer", "input", "ours (ms)", "peer (ms)", "ratio", "floor", "goal", "ℓ, ours − peer", "verdict")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|---|")
    warnings.simplefilter("ignore")  # the peers' convergence warnings; the gap in ℓ checks their results
    with threadpool_limits(1):
        for job in chosen:
            run(job, options.seed)
