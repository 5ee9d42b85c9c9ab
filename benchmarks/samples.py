"""The benchmarks' inputs. All but the lesson tables and the PBMC matrix are simulated from the generator given."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

import aiclab as al

SIZES = (40, 300, 3_000, 300_000)


class Matrix(NamedTuple):
    name: str
    table: Any  # cells × genes: a DataFrame, or sparse
    depth: np.ndarray
    cell_type: np.ndarray

    def columns(self, genes):
        """Those genes' counts, with a row for each gene."""
        if isinstance(self.table, pd.DataFrame):
            return self.table.iloc[:, genes].to_numpy().T
        return self.table.tocsc()[:, genes].toarray().T


class Curve(NamedTuple):
    name: str
    mean: Callable
    truth: np.ndarray
    x: np.ndarray
    y: np.ndarray


def counts(rng, two_states=False):
    """Named samples: the four genes, then fresh ones with a random mean and shape."""
    yield from ((gene, y.to_numpy()) for gene, y in al.datasets.mrna_counts("available").items())
    for n in SIZES:
        mu, alpha = np.exp(rng.uniform(np.log([5, 1]), np.log([150, 10])))
        mean = mu * np.where(two_states & (rng.random(n) < 0.3), 0.2, 1)
        yield f"{n:,} cells", rng.poisson(rng.gamma(alpha, mean / alpha))


def grouped_counts(rng):
    """Named samples, each with its exposure and its groups."""
    clock = al.datasets.clock_counts("available")
    for gene in ("Nr1d1", "Cry1"):
        yield gene, clock[gene].to_numpy(), clock["area"].to_numpy(), clock["time"].to_numpy()
    for n, groups in [(100, 2), (3_000, 6), (100_000, 20)]:
        group, area, alpha = np.arange(n) % groups, rng.lognormal(0, 0.3, n), rng.uniform(1, 10)
        mean = rng.lognormal(3, 0.5, groups)[group] * area
        yield f"{n:,} cells, {groups} groups", rng.poisson(rng.gamma(alpha, mean / alpha)), area, group


def conservation(d, gamma, phi):
    return gamma * d / np.cbrt(1 + (gamma * d / phi) ** 3)


def spindles(rng):
    yield "lesson table", *al.datasets.spindle_lengths("available").to_numpy().T.copy()
    for n in SIZES:
        diameter = rng.uniform(25, 200, n)
        yield f"{n:,} droplets", diameter, rng.normal(conservation(diameter, 0.8, rng.uniform(30, 50)), 4)


def simulated_matrix(rng, cells, genes, types=1):
    depth, cell_type = rng.lognormal(0, 0.5, cells), np.arange(cells) % types
    mu = rng.lognormal(-1.5, 1.5, genes) * (rng.lognormal(0, 0.5, (types, genes))[cell_type] if types > 1 else 1)
    y = rng.poisson(rng.gamma(2, depth[:, None] * mu / 2))
    return Matrix(f"{cells:,} × {genes:,}, sparse", scipy.sparse.csr_array(y), depth, cell_type)


def pbmc():
    """A list of the one PBMC matrix, or an empty one if the AICLAB_DATA folder lacks it."""
    folder = Path(os.environ.get("AICLAB_DATA", ".")) / "pbmc"
    if not folder.exists():
        return []
    table, cells = scipy.sparse.load_npz(folder / "counts.npz"), pd.read_csv(folder / "cells.csv")
    return [Matrix("PBMC, sparse", table, np.ravel(table.sum(axis=1)), cells["subpop"].to_numpy())]


def matrices(rng):
    for cells, genes in [(40, 5_000), (3_000, 2_000), (300_000, 20)]:
        matrix = simulated_matrix(rng, cells, genes)
        yield matrix._replace(name=f"{cells:,} × {genes:,}, dense", table=pd.DataFrame(matrix.table.toarray()))
        yield matrix
    yield from pbmc()


def few_genes(rng):
    """Matrices for the slower models: simulated, and a random part of the PBMC matrix."""
    yield simulated_matrix(rng, 300, 100)
    yield simulated_matrix(rng, 3_000, 100)
    for matrix in pbmc():
        some = rng.choice(matrix.table.shape[1], 200, replace=False)
        yield matrix._replace(name="PBMC, 200 random genes", table=matrix.table.tocsc()[:, some])
