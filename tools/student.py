"""Write a student edition: a folder that runs by itself, with no solutions and no outputs, and a zip of it."""

import argparse
import shutil
from pathlib import Path

import nbformat

from .lessons import NOTEBOOKS, ROOT, counterpart, lay_out, read

_FILES = ["run.py", "pyproject.toml", "constraints.txt", "environment.yml", "LICENSE", "data/README.md"]
_README = """\
# aiclab: student edition

A short course in comparing models by maximum likelihood and the AIC. You need Python 3.15 or later, and a network for
the first run. Unzip this folder, open a terminal in it, and type one command:

| on | type |
|---|---|
| macOS or Linux | `python3 run.py lab` |
| Windows | `py run.py lab` |

It installs what the course needs inside this folder, and opens JupyterLab. Start with lesson 01. The same command
brings you back to your saved work.

If you are given a folder of homework, move it into `notebooks`, and it will appear in JupyterLab.

With conda instead: `conda env create -f environment.yml`, `conda activate aiclab`, `jupyter lab notebooks`.

The lessons download their measured tables on first use. Without a network they run on simulated stand-ins, under a
banner: see [data/README.md](data/README.md).
"""


def without_answers(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop a notebook's solution cells, and all its outputs."""
    cells = notebook.cells
    notebook.cells = [cell for cell in cells if "solution" not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook


def write(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SystemExit(f"{folder} is in use, and may hold somebody's work. Name a new folder.")
    package = [path for path in (ROOT / "helpers").rglob("*.*") if path.is_file() and path.suffix != ".pyc"]
    lay_out(folder)
    for path in [*package, *(ROOT / name for name in _FILES)]:
        shutil.copy(path, counterpart(path, folder))
    (folder / "README.md").write_text(_README, "utf-8")
    for path in NOTEBOOKS:
        nbformat.write(without_answers(read(path)), counterpart(path, folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "student")
    folder = parser.parse_args().folder.resolve()
    if Path(f"{folder}.zip").exists():
        raise SystemExit(f"{folder}.zip exists, and may hold somebody's work. Name a new folder.")
    write(folder)
    archive = shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
    print(f"The student edition is in {folder}. Hand out {archive}.")
