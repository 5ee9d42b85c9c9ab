"""What the simulations share: their options, their repeats, and the rows that they print."""

import argparse

import numpy as np
from joblib import Parallel, delayed

SEED = 2027


def read_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="run the rows whose name, after its table's, holds these words")
    parser.add_argument("--share", type=float, default=1, help="of the repeats, for a quicker and rougher run")
    parser.add_argument("--workers", type=int, default=-1)
    return parser.parse_args()


def repeated(options, experiment, repeats, *arguments, seed=SEED):
    """The result of each repeat, which has a random stream of its own."""
    streams = np.random.default_rng(seed).spawn(max(1, round(repeats * options.share)))
    return Parallel(options.workers)(delayed(experiment)(rng, *arguments) for rng in streams)


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
