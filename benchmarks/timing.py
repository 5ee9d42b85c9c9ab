"""The clock that the benchmarks use, and what one comparison yields."""

import os
import time
from typing import NamedTuple


class Unavailable(Exception):
    """A peer cannot be run on this machine. The message says why."""


class Row(NamedTuple):
    input: str
    ours: float  # seconds
    theirs: float
    gap: float | None = None  # our log-likelihood less the peer's; for many fits, the lowest
    remark: str = ""


def processor_time():
    """The seconds used by this process, and by those that it has started and seen end."""
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


def timed(work, *args, **keywords):
    """The least processor time of the runs that fit in half a second, and the result.

    Unlike the time on the clock, it changes little when the machine has other work.
    """
    times = []
    while sum(times) < 0.5:
        start = processor_time()
        result = work(*args, **keywords)
        times.append(processor_time() - start)
    return min(times), result
