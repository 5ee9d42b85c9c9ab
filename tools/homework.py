"""Write each student a folder of problems and simulated data of their own, and write you a key."""

import argparse
import re
import secrets
import sys
from collections import defaultdict
from pathlib import Path

import nbformat
import pandas as pd

import aiclab as al

from .homework_data import as_files, simulate
from .homework_key import Row, answers
from .homework_roster import Student, read_roster
from .lessons import ROOT, read
from .student import without_answers

SETS = sorted(ROOT.glob("notebooks/homework/week_*.ipynb"))

_README = """\
# Homework

There is a notebook for each of three weeks. The tables beside them are simulated, and yours alone:
your classmates' were drawn from other truths, so compare methods with them and not answers.

1. Move this whole folder into the `notebooks` folder of your copy of the course.
2. Start JupyterLab as for the lessons, with `python3 run.py lab` (on Windows, `py run.py lab`).
3. Open `week_1.ipynb` in this folder.
"""


def read_secret(path: Path) -> str:
    try:
        secret = path.read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise SystemExit(f"Can't read the secret {path}: {error.strerror}") from None
    if not re.fullmatch(r"[0-9a-f]{32}", secret):
        raise SystemExit(f"{path} is not a secret. Name the secret.txt beside an earlier key.")
    return secret


def _check_place(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SystemExit(f"{folder} is in use, and may hold somebody's work. Name a new folder.")
    if any(folder.resolve().is_relative_to(ROOT / name) for name in ("helpers", "docs")):
        raise SystemExit(f"The student edition or the site would copy {folder}. Name another.")


def _problem_sets() -> dict[str, str]:
    """The files that every student gets."""
    files = {path.name: nbformat.writes(without_answers(read(path))) for path in SETS}
    return files | {"README.md": _README}


def _create(folder: Path, files: dict[str, str], mode: int = 0o777) -> None:
    folder.mkdir(mode, parents=True)  # fails if it has appeared meanwhile
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8", newline="\n")


def _sheet(rows: list[Row]) -> pd.DataFrame:
    """A table to be read by eye, and so rounded. A p-value keeps its three leading digits."""
    table = pd.DataFrame(rows)
    for column in table.select_dtypes(float):
        table[column] = [round(x, 3) if abs(x) >= 0.1 else float(f"{x:.3g}") for x in table[column]]
    return table


def write(students: list[Student], folder: Path, secret: str) -> None:
    """Work everything out before writing a file, so that an interrupted run leaves none."""
    _check_place(folder)
    folder.mkdir(parents=True, exist_ok=True)
    sheets: dict[str, list[Row]] = defaultdict(list)
    tables = {}
    for i, student in enumerate(students, 1):
        print(f"{i} of {len(students)}: {student.folder}", flush=True)
        experiments = simulate(secret, student.name, student.id, student.namesakes)
        tables[student.folder] = as_files(experiments)
        label = {"folder": student.folder}
        sheets["students"].append(label | {"name": student.name, "id": student.id})
        for sheet, rows in answers(experiments).items():
            sheets[sheet] += [label | row for row in rows]

    _create(folder / "key", {"secret.txt": f"{secret}\n"}, mode=0o700)
    al.save_table({name: _sheet(rows) for name, rows in sheets.items()}, folder / "key/key.xlsx")
    problems = _problem_sets()
    for name, own in tables.items():
        _create(folder / "students" / name, problems | own)


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py homework", description=__doc__)
    add = parser.add_argument
    add("roster", type=Path, help="a CSV or xlsx export, or a list with a name on each line")
    add("folder", nargs="?", type=Path, default=ROOT / "build" / "homework", help="a new folder")
    add("--secret", type=Path, metavar="FILE", help="an earlier secret.txt, to repeat its draws")
    add("--column", action="append", metavar="TITLE", help="a column of names; may be repeated")
    given = parser.parse_intermixed_args()

    students = read_roster(given.roster, given.column or [])
    secret = read_secret(given.secret) if given.secret else secrets.token_hex(16)
    try:
        write(students, given.folder, secret)
    except OSError as error:
        raise SystemExit(f"Can't write the homework: {error}") from None
    for student in students:
        if student.namesakes:
            print(f"{student.name} is listed again, and taken for a namesake: {student.folder}")
    print(f"Give each student their own folder from {given.folder / 'students'}.")
    print(f"Keep {given.folder / 'key'} to yourself: it holds the answers and the secret.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for any script's names
    main()
