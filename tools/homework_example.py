"""Write the example tables in notebooks/homework, and store the worked solutions' outputs."""

import os

import nbformat
from nbclient import NotebookClient
from numpy.random import RandomState

from .homework import SETS
from .homework_data import EXPERIMENTS, Experiment, as_files
from .lessons import read
from .refresh import text_only

# Chosen to give close calls. No student's seed is one of these.
_SEEDS = {"genes": 11, "drug": 8, "nuclei": 1, "states": 23, "dishes": 123}


def example() -> dict[str, Experiment]:
    return {name: draw(RandomState(_SEEDS[name])) for name, draw in EXPERIMENTS.items()}


if __name__ == "__main__":
    folder = SETS[0].parent
    for name, text in as_files(example()).items():
        (folder / name).write_text(text, "utf-8", newline="\n")
    for path in SETS:
        client = NotebookClient(read(path), record_timing=False, coalesce_streams=True)
        notebook = client.execute(cwd=str(folder), env=os.environ | {"TQDM_DISABLE": "1"})
        nbformat.write(text_only(notebook), path)
        print("Refreshed", path.name)
