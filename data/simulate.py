"""Draw the simulated tables that the project ships, as in `python data/simulate.py clock_counts`.

The stand-ins come from models fitted to the measured tables, so it needs those. No measured row is copied.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import aiclab as al

COUNTS_SEED, SPINDLES_SEED, CLOCK_SEED, EXAMPLE_SEED = 68, 4, 82, 1  # chosen: see README.md in this folder
CURVES_SEED = 2
HERE = Path(__file__).parent
PACKAGED = HERE.parent / "helpers" / "aiclab" / "datasets"


def counts(seed: int) -> pd.DataFrame:
    """Four genes in as many cells as were measured, from the five-state joint fit."""
    rng, cells, states = np.random.default_rng(seed), al.datasets.mrna_counts(), range(1, 6)
    fit = al.fit(al.Mixture(al.NegativeBinomial(), 5), cells)
    state = rng.choice(5, len(cells), p=[fit[f"w{k}"] for k in states])
    mu, b = (np.array([[fit[f"{name}{k}[{gene}]"] for gene in cells] for k in states])[state] for name in ("mu", "b"))
    b = np.maximum(b, 1e-100)  # at the Poisson limit, the gamma has no spread
    return pd.DataFrame(rng.poisson(rng.gamma(mu / b, b)), columns=cells.columns)


def spindles(seed: int) -> pd.DataFrame:
    """The conservation curve with proportional noise, over diameters from a shifted lognormal."""
    rng, drops = np.random.default_rng(seed), al.datasets.spindle_lengths()
    diameter = al.fit(al.Distribution(stats.lognorm), drops["diameter"]).sample(rng=rng).round(1)
    curve = al.fit(al.TubulinConservation("proportional"), drops["length"], x=drops["diameter"])
    return pd.DataFrame({"diameter": diameter, "length": curve.sample(x=diameter, rng=rng).round(1)})


def clock(seed: int) -> pd.DataFrame:
    """As many cells as each slide had, with gamma areas, and counts from that slide's own NB for each gene."""
    rng, slides = np.random.default_rng(seed), []
    for (time, slide), cells in al.datasets.clock_counts().groupby(["time", "slide"]):
        mean, variance = cells["area"].mean(), cells["area"].var()
        area = rng.gamma(mean**2 / variance, variance / mean, len(cells)).round(3)
        drawn = pd.DataFrame({"time": time, "slide": slide, "area": area})
        for gene in ("Nr1d1", "Cry1"):
            fit = al.fit(al.NegativeBinomial(), cells[gene], exposure=cells["area"])
            alpha, b = round(fit["alpha"], 2), round(fit["b"], 2)  # so that a solver's last digits change no draw
            drawn[gene] = rng.poisson(rng.gamma(alpha, b * area))
        slides.append(drawn)
    return pd.concat(slides, ignore_index=True)


def example(seed: int, n: int = 400) -> pd.DataFrame:
    """Three invented genes whose counts scale with cell volume, half of the cells treated."""
    rng = np.random.default_rng(seed)
    treated = np.arange(n) >= n // 2
    volume = (2 * rng.lognormal(0, 0.5, n)).round(2)
    active = rng.random(n) < np.where(treated, 0.75, 0.35)
    return pd.DataFrame(
        {
            "condition": np.where(treated, "treated", "control"),
            "volume_pL": volume,
            "steady": rng.poisson(15 * volume),
            "bursty": rng.poisson(rng.gamma(2, np.where(treated, 10, 5)) * volume),
            "switching": rng.poisson(rng.gamma(np.where(active, 12, 2), 2) * volume),
        }
    )


def worksheet_counts(seed: int, n: int = 50) -> pd.DataFrame:
    """An invented gene whose bursts a drug doubles in size, in eight dishes that differ by about a tenth."""
    rng, treated = np.random.default_rng(seed), np.arange(8 * n) >= 4 * n
    volume = (2 * rng.lognormal(0, 0.2, 8 * n)).round(2)
    burst_size = np.where(treated, 6, 3) * rng.lognormal(0, 0.1, 8).repeat(n)
    dishes = {"treatment": np.where(treated, "drug", "control"), "dish": np.arange(1, 9).repeat(n)}
    return pd.DataFrame(dishes | {"volume (pL)": volume, "mRNA": rng.poisson(rng.gamma(2, burst_size) * volume)})


def worksheet_measurements(seed: int, n: int = 40) -> pd.DataFrame:
    """Lognormal cell lengths, a quarter longer in a mutant, in six cultures that differ by about a twentieth."""
    rng, mutant = np.random.default_rng(seed), np.arange(6 * n) >= 3 * n
    median = np.where(mutant, 3.75, 3) * rng.lognormal(0, 0.05, 6).repeat(n)
    cultures = {"strain": np.where(mutant, "mutant", "wild type"), "culture": np.arange(1, 7).repeat(n)}
    return pd.DataFrame(cultures | {"length (µm)": (median * rng.lognormal(0, 0.35, 6 * n)).round(2)})


def worksheet_curves(seed: int) -> pd.DataFrame:
    """Michaelis-Menten rates with Normal noise, from three preparations each of two enzymes, with K of 4 and 8 µM."""
    rng, mutant = np.random.default_rng(seed), np.arange(48) >= 24
    substrate = np.tile([0.5, 1, 2, 5, 10, 20, 35, 50], 6)
    vmax = 12 * rng.lognormal(0, 0.02, 6).repeat(8)
    rate = rng.normal(vmax * substrate / (np.where(mutant, 8, 4) + substrate), 0.35).round(2)
    preparations = {"enzyme": np.where(mutant, "mutant", "wild type"), "preparation": np.arange(1, 7).repeat(8)}
    return pd.DataFrame(preparations | {"substrate (µM)": substrate, "rate (nM/s)": rate})


def write(table: pd.DataFrame, path: Path, how: str) -> None:
    header = f"# SIMULATED DATA, not measurements. {how}\n"
    path.write_text(header + table.to_csv(index=False, lineterminator="\n"), encoding="utf-8")


if __name__ == "__main__":
    recipes = {
        "mrna_counts": (counts, COUNTS_SEED, PACKAGED, "Drawn from a five-state mixture."),
        "spindle_lengths": (spindles, SPINDLES_SEED, PACKAGED, "Drawn round a fitted curve."),
        "clock_counts": (clock, CLOCK_SEED, PACKAGED, "Drawn from a Negative Binomial for each slide."),
        "example": (example, EXAMPLE_SEED, HERE, "The genes and the treatment are invented."),
        "counts": (worksheet_counts, EXAMPLE_SEED, HERE, "The gene and the drug are invented."),
        "measurements": (worksheet_measurements, EXAMPLE_SEED, HERE, "The strains are invented."),
        "curves": (worksheet_curves, CURVES_SEED, HERE, "The enzymes are invented."),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=recipes)
    for name in parser.parse_args().tables:
        draw, seed, folder, how = recipes[name]
        write(draw(seed), folder / f"simulated_{name}.csv", how)
