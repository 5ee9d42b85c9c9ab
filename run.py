"""Set up whatever is missing, then run one of the project's commands. It needs only Python 3.15+.

Packages go into .venv, beside this file, at the versions in constraints.txt. Paths mean what they do in your shell.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


class Command(NamedTuple):
    group: str  # of dependencies, in pyproject.toml
    folder: str  # the part of the project that it needs; the student edition has only notebooks/
    arguments: list[str]  # for Python
    takes_folder: bool = False  # it works on that folder, unless the user names another place


COMMANDS = {
    "lab": Command("lab", "notebooks", ["-m", "jupyterlab"], takes_folder=True),
    "test": Command("test", "tests", ["-m", "pytest", "-n", "2", "--dist", "loadgroup"], takes_folder=True),
    "refresh": Command("lab", "tools", ["-m", "tools.refresh"]),
    "student": Command("lab", "tools", ["-m", "tools.student"]),
    "homework": Command("lab", "tools", ["-m", "tools.homework"]),
    "site": Command("site", "tools", ["-m", "tools.website"]),
    "bench": Command("bench", "benchmarks", [str(ROOT / "benchmarks" / "speed.py")]),
    "growth": Command("lab", "benchmarks", [str(ROOT / "benchmarks" / "growth.py")]),
    "accuracy": Command("lab", "benchmarks", [str(ROOT / "benchmarks" / "soundness.py")]),
    "replicates": Command("lab", "benchmarks", [str(ROOT / "benchmarks" / "replicates.py")]),
}


def call(*command: object, typed: str = "") -> None:
    if subprocess.run(list(map(str, command)), cwd=ROOT, input=typed, text=True).returncode:
        sys.exit(
            "Setting up failed: see the message above. The first run needs a network. "
            "If the folder .venv holds a Python that is too old, delete that folder."
        )


def find_uv() -> str:
    """The installer uv: from the PATH, or else a copy of our own."""
    own = ROOT / ".uv" / SCRIPTS
    if found := shutil.which("uv") or shutil.which("uv", path=own):
        return found
    venv.create(own.parent, with_pip=True, symlinks=os.name != "nt")
    call(own / "python", "-m", "pip", "install", "--quiet", "uv")
    return str(own / "uv")


def set_up(group: str) -> str:
    """Install the package and a group of dependencies, and return the Python that has them."""
    # One of the benchmarks' peers needs an older NumPy, so they have a folder of their own, and no pins.
    folder, pins = (".venv-peers", []) if group == "bench" else (".venv", ["--constraints", "constraints.txt"])
    uv, scripts = find_uv(), ROOT / folder / SCRIPTS
    if not shutil.which("python", path=scripts):
        call(uv, "venv", "--allow-existing", scripts.parent)
    # Named as an argument, the project would be built afresh at every start, and that needs a network.
    wanted = ["--requirements", "-", "--group", group, *pins]
    call(uv, "pip", "install", "--python", scripts.parent, *wanted, typed="--editable .")
    os.environ["PATH"] = os.pathsep.join([str(scripts), *os.get_exec_path()])
    return str(scripts / "python")


def names_a_place(option: str) -> bool:
    """Is this a file or a folder, one of pytest's tests, or JupyterLab's setting for a folder?"""
    return os.path.exists(option.partition("::")[0]) or option.startswith(("--notebook-dir", "--ServerApp.root_dir"))


def main(name: str = "", *options: str) -> None:
    offered = [known for known, command in COMMANDS.items() if (ROOT / command.folder).is_dir()]
    if name not in offered:
        sys.exit(f"Usage: {'py' if os.name == 'nt' else 'python3'} run.py {{{','.join(offered)}}} [options]")
    command = COMMANDS[name]
    line = [set_up(command.group), *command.arguments, *options]
    if command.takes_folder and not any(map(names_a_place, options)):
        line.append(str(ROOT / command.folder))
    if command.folder == "tools":  # find ours, and no other tools/ that the current folder may have
        os.environ.update(PYTHONPATH=str(ROOT), PYTHONSAFEPATH="1")
    if data := os.environ.get("AICLAB_DATA"):  # a notebook runs in a folder of its own
        os.environ["AICLAB_DATA"] = os.path.abspath(os.path.expanduser(data))
    if os.name == "nt":
        sys.exit(subprocess.call(line))
    os.execv(line[0], line)


if __name__ == "__main__":
    main(*sys.argv[1:])
