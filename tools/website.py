"""Build a static site, offline, from the lessons, the worksheets, the manual and the docstrings."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
from sphinx.cmd.build import build_main

from aiclab.datasets.banner import banner
from aiclab.plot.markup import loader

from .lessons import NOTEBOOKS, ROOT, counterpart, execute, read, require_measured_tables

_LISTING = ".built_files"  # in a site: what the build wrote, and so may replace
_CLUTTER = ("Thumbs.db", "desktop.ini")  # Windows writes these where others write hidden files
_SIMULATED = banner(
    "The notebooks on this site ran on simulated tables, in place of any measured ones, "
    "so their outputs and plots are evidence of nothing."
)
_READ_ONLY = """```{note}
This page is a read-only copy of a notebook. To run its cells, do its exercises or upload a file,
[open the course in JupyterLab](/index.md).
```"""
_MEASURED = """```{warning}
This site was built on the measured tables. Its plots hold their rows, so it must not be published.
```"""


def _under_title(page: str, notice: str) -> str:
    title, _, rest = page.partition("\n")
    return f"{title}\n\n{notice}\n\n{rest}"


def _is_repeated(output: nbformat.NotebookNode) -> bool:
    """Is this a copy of BokehJS, or a stand-in's banner? A page has each of them once."""
    is_library = output.get("metadata", {}).get("aiclab") == "library"
    return is_library or 'class="aiclab-simulated"' in output.get("data", {}).get("text/html", "")


def _for_the_page(notebook: nbformat.NotebookNode, notice: str) -> nbformat.NotebookNode:
    """Say what the page is and which tables it ran on, and fold the code solutions away."""
    notebook.cells[0].source = _under_title(notebook.cells[0].source, f"{notice}\n\n{_READ_ONLY}")
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _is_repeated(output)]
        if "solution" in cell.metadata.get("tags", []):
            comment, _, cell.source = cell.source.partition("\n")
            title = comment.removeprefix("# ").removesuffix(" (click to open)")
            cell.metadata.tags.append("hide-cell")
            cell.metadata.mystnb = {"code_prompt_show": title, "code_prompt_hide": title}
    return notebook


def _front_page(notice: str) -> str:
    """The README, with the menu. The manual's pages are those that the README's last table links to."""
    readme = (ROOT / "README.md").read_text("utf-8")
    menu: dict[str, list[str]] = {}
    for path in NOTEBOOKS:
        caption = "Lessons" if path.parent.name == "notebooks" else path.parent.name.capitalize()
        menu.setdefault(caption, []).append(path.relative_to(ROOT).with_suffix("").as_posix())
    manual = re.findall(r"\]\((\S+)\.md\)", readme.partition("## The manual")[2])
    menu["Manual"] = [*manual, "docs/api", "CHANGELOG"]
    lines = [_under_title(readme, notice)]
    for caption, pages in menu.items():
        lines += ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
    return "\n".join(lines)


def _gather(source: Path, measured: bool) -> None:
    """Write Sphinx's sources. Unless `measured`, the lessons look for their tables in a folder that has none."""
    notice, environment = (_MEASURED, {}) if measured else (_SIMULATED, {"AICLAB_DATA": str(source)})
    shutil.copytree(ROOT / "docs", source / "docs")
    for path in (ROOT / "data" / "README.md", ROOT / "CHANGELOG.md"):
        shutil.copy(path, counterpart(path, source))
    (source / "docs" / "static" / "bokeh.js").write_text(loader(), "utf-8")
    (source / "index.md").write_text(_front_page(notice), "utf-8")
    for path in NOTEBOOKS:
        print("Running", path.name, flush=True)
        nbformat.write(_for_the_page(execute(read(path), path, **environment), notice), counterpart(path, source))


def _files(folder: Path) -> set[str]:
    """A folder's files, but for hidden ones, such as .DS_Store or .git/, which are left alone."""
    found = set()
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        is_hidden = path.name in _CLUTTER or any(part.startswith(".") for part in name.parts)
        if not path.is_dir() and not is_hidden:
            found.add(name.as_posix())
    return found


def _earlier_site(folder: Path) -> set[str]:
    """The files of an earlier build in the folder. Anything else there stops the build."""
    if folder.is_file():
        raise SystemExit(f"{folder} is a file. Name a new folder.")
    listing, present = folder / _LISTING, _files(folder)
    built = set(listing.read_text("utf-8").splitlines()) if listing.is_file() else set()
    if present - built:
        raise SystemExit(
            f"{folder} holds files that may be somebody's work, such as {min(present - built)}. Name a new folder."
        )
    return present


def build(folder: Path, measured: bool = False) -> None:
    _earlier_site(folder)
    if measured:
        require_measured_tables()
    with tempfile.TemporaryDirectory() as scratch:
        source, site = Path(scratch, "source"), Path(scratch, "site")
        _gather(source, measured)
        options = ["-q", "-W", "-c", str(source / "docs"), "-d", str(Path(scratch, "doctrees"))]
        if build_main([*options, str(source), str(site)]):
            raise SystemExit("The site did not build: see the messages above.")
        (site / _LISTING).write_text("\n".join(sorted(_files(site))), "utf-8")
        for name in _earlier_site(folder):
            (folder / name).unlink()
        shutil.copytree(site, folder, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "site")
    parser.add_argument("--measured", action="store_true", help="use the measured tables: such a site is private")
    given = parser.parse_args()
    build(given.folder, given.measured)
    if given.measured:
        print("Built on the MEASURED tables. Its plots hold their rows: do not publish it.")
    else:
        print("Built on the SIMULATED stand-ins, so you may publish it. --measured builds a private one.")
    print("Open", given.folder / "index.html")
