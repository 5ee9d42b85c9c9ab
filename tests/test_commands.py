"""run.py and what it starts, as an instructor or a student would type them. Nothing is installed."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from tools import website
from tools.lessons import LESSONS, NOTEBOOKS, ROOT, lay_out, read


@pytest.fixture
def typed(tmp_path, monkeypatch):
    """Type a command in an empty folder, and get the arguments that Python would be started with."""
    if os.name == "nt":
        pytest.skip("run.py starts commands in another way on Windows")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*words, project=ROOT):
        started, main = [], runpy.run_path(str(project / "run.py"))["main"]
        main.__globals__["set_up"] = lambda group: sys.executable
        monkeypatch.setattr(os, "execv", lambda program, line: started.extend(line))
        main(*words)
        return started

    return run


def test_paths_mean_what_was_typed(typed, tmp_path):
    (tmp_path / "mine").mkdir()
    os.environ["AICLAB_DATA"] = "tables"
    assert typed("lab", "--no-browser")[-1] == str(ROOT / "notebooks")
    assert typed("lab", "--no-browser", "mine")[-2:] == ["--no-browser", "mine"]
    assert typed("lab", "--notebook-dir=mine")[-1] == "--notebook-dir=mine"
    assert typed("test", "-x")[-1] == str(ROOT / "tests")
    assert os.path.samefile(".", tmp_path) and os.environ["AICLAB_DATA"] == str(tmp_path / "tables")


def test_the_student_zip_stands_alone(typed, tmp_path):
    line = typed("student", "class.2")
    subprocess.run(line, env=os.environ, check=True)
    with zipfile.ZipFile("class.2.zip") as archive:
        archive.extractall("home")
    edition = tmp_path / "home" / "class.2"
    assert typed("lab", project=edition)[-1] == str(edition / "notebooks")
    with pytest.raises(SystemExit, match="{lab}"):
        typed("site", project=edition)

    for original in NOTEBOOKS:
        cells = read(edition / original.relative_to(ROOT)).cells
        assert not any(cell.get("outputs") or re.search(r"with solution|Solution \d", cell.source) for cell in cells)
    assert all(path.name.startswith("simulated") for path in edition.rglob("*.csv"))
    assert [name for name in archive.namelist() if re.search("homework|week_|tools/", name)] == []
    script = (
        "import aiclab as al, aiclab.plot.markup as m; m.library(); al.datasets.clock_counts('simulated'); print(m)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=edition / "helpers", text=True)
    assert "home" in found and (edition / "constraints.txt").exists()

    shutil.rmtree("class.2")
    assert "class.2.zip exists" in subprocess.run(line, env=os.environ, capture_output=True, text=True).stderr


def test_homework_is_started_with_the_paths_as_typed(typed):
    line = typed("homework", "my class.csv", "autumn")
    assert line[1:] == ["-m", "tools.homework", "my class.csv", "autumn"]
    assert os.environ["PYTHONPATH"] == str(ROOT)


@pytest.mark.parametrize("listing", [None, "index.html"])
def test_the_site_replaces_nothing_that_it_did_not_build(tmp_path, listing):
    (tmp_path / "thesis.html").write_text("mine")
    if listing:
        (tmp_path / ".built_files").write_text(listing)
    with pytest.raises(SystemExit, match="thesis.html"):
        website.build(tmp_path)
    assert (tmp_path / "thesis.html").read_text() == "mine"


def test_nbval_needs_neither_xdist_nor_the_measured_tables(tmp_path):
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    lesson = shutil.copy(LESSONS[3], lay_out(tmp_path))
    command = [sys.executable, "-m", "pytest", "-p", "no:xdist", "--nbval", lesson]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"AICLAB_DATA": "."}, text=True)
    assert "runs on a stand-in, so no output is compared" in printed


def test_the_pins_and_the_conda_environment_follow_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    pins, conda = ((ROOT / name).read_text("utf-8") for name in ("constraints.txt", "environment.yml"))
    pinned = [group for name, group in project["dependency-groups"].items() if name != "bench"]
    groups = [entry for group in pinned for entry in group if isinstance(entry, str)]
    for requirement in map(Requirement, project["project"]["dependencies"] + groups):
        versions = re.findall(rf"^{requirement.name}==(\S+)", pins, re.M)
        assert versions and all(version in requirement.specifier for version in versions), requirement
    assert "://" not in pins
    assert f"- python{project['project']['requires-python']}\n" in conda and "--constraint constraints.txt" in conda
