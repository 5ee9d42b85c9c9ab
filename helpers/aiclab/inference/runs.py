"""Long runs: split into blocks, spread over workers, and watched by a progress bar."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ..numerics import Array

T = TypeVar("T")
MAX_REPLICATES = 1_000_000


def blocks(n: int, cost: float) -> list[range]:
    """Split n jobs into blocks of about a second at most. They never depend on the number of workers."""
    size = int(np.clip(200_000 // cost, 1, 1000))
    return [range(i, min(i + size, n)) for i in range(0, n, size)]


def replicated(
    work: Callable[..., Array], n: int, cost: float, rng: Any, n_jobs: int, title: str
) -> Array:
    """`n` replicates, from ``work(size, generator)`` for each block, with a random stream to a block."""
    sizes = [len(block) for block in blocks(n, cost)]
    seeds = np.random.SeedSequence(np.random.default_rng(rng).integers(2**63, size=2)).spawn(
        len(sizes)
    )
    jobs = zip(sizes, map(np.random.default_rng, seeds), strict=True)
    return np.concatenate(run(work, jobs, sizes, n_jobs, title, "replicates"))


def run(
    work: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    sizes: Sequence[int],
    n_jobs: int,
    title: str,
    unit: str,
) -> list[T]:
    """``work(*job)`` for each job, in order, on whichever back end joblib has been given.

    The progress bar bears the `title`, and counts each job as so many of `unit` as `sizes` says.
    """
    import joblib
    from tqdm import tqdm

    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of workers, or -1 for one on each core, not {n_jobs!r}."
        )
    results: list[T] = []
    task, jobs = (
        joblib.delayed(joblib.wrap_non_picklable_objects(work)),
        iter(jobs),
    )  # it may hold a user's lambda
    screen = _NotebookLine() if "ipykernel" in sys.modules else None
    bar = tqdm(total=sum(sizes), desc=title, unit=f" {unit}", delay=1, leave=False, file=screen)
    with joblib.Parallel(n_jobs) as parallel, bar:
        # Jobs go out in waves, because not every back end can report them one by one.
        while wave := list(islice(jobs, 1 if n_jobs == 1 else 8 * joblib.effective_n_jobs(n_jobs))):
            results += parallel(task(*job) for job in wave)
            bar.update(sum(sizes[len(results) - len(wave) : len(results)]))
    return results


class _NotebookLine:
    """Shows the bar in one display that ends up empty. Written to stderr, it would be saved with the notebook."""

    encoding = "utf-8"
    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        shown = {"text/plain": text.strip()}
        if self.handle is not None:
            self.handle.update(shown, raw=True)
        elif text.strip():
            self.handle = display(shown, raw=True, display_id=True)

    def flush(self) -> None:
        """tqdm calls this; every write is shown at once."""
