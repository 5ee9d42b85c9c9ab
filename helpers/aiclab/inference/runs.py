"""Long runs: split into blocks, spread over workers, and watched by a progress bar."""

import sys
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import default_rng
lazy import joblib
lazy from IPython.display import display
lazy from tqdm import tqdm

from ..core.parameters import whole_number
from ..numerics import Array, quietly, runs

MAX_REPLICATES = 1_000_000


def blocks(n: int, cost: float) -> list[range]:
    """Split n jobs into blocks of about a second at most, whatever the number of workers."""
    size = int(np.clip(200_000 // cost, 1, 1000))
    return [range(n)[run] for run in runs(n, size)]


def replicated(
    work: Callable[..., Array], n: int, cost: float, rng: Any, n_jobs: int, title: str
) -> Array:
    """`n` replicates, from ``work(size, generator)`` for each block, with a stream of its own."""
    parts = blocks(whole_number(n, "n", 1, MAX_REPLICATES), cost)
    seed = default_rng(rng).integers(2**63, size=2)
    jobs = zip(map(len, parts), default_rng(seed).spawn(len(parts)))
    return np.concatenate(run(work, jobs, len(parts), n_jobs, title))


def run(
    work: Callable, jobs: Iterable[tuple[Any, ...]], count: int, n_jobs: int, title: str
) -> list[Any]:
    """``work(*job)`` for each of `count` jobs, in order, on whichever back end joblib has."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of workers, or -1 for one on each core, not {n_jobs!r}."
        )
    work = joblib.wrap_non_picklable_objects(work)  # it may hold a user's lambda
    screen = _NotebookLine() if "ipykernel" in sys.modules else None
    # The bar counts jobs as they go out, which is only a few ahead of their results.
    with tqdm(jobs, title, count, unit=" blocks", delay=1, leave=False, file=screen) as counted:
        return joblib.Parallel(n_jobs)(joblib.delayed(_do)(work, job) for job in counted)


@quietly
def _do(work: Callable, job: tuple[Any, ...]) -> Any:
    return work(*job)


class _NotebookLine:
    """Shows the bar in one display that ends up empty. On stderr, a notebook would save it."""

    encoding = "utf-8"
    handle: Any = None

    def write(self, text: str) -> None:
        shown = {"text/plain": text.strip()}
        if self.handle is not None:
            self.handle.update(shown, raw=True)
        elif text.strip():
            self.handle = display(shown, raw=True, display_id=True)

    def flush(self) -> None:
        """tqdm calls this; every write is shown at once."""
