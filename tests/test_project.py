"""The package keeps its shape, and the code in the docs runs."""

import ast
import itertools
import re
import subprocess
import sys

import pytest

import aiclab as al
from tools.lessons import NOTEBOOKS, ROOT

PACKAGE = ROOT / "helpers" / "aiclab"
LAYERS = [
    ["numerics"],
    ["core"],
    ["models"],
    ["columns", "observations", "new_rows", "display", "criteria", "bands", "fitting"],
    ["inference"],
    ["plot"],
    ["reporting"],
]
ASIDE = ["datasets", "files", "course"]  # these import nothing else from the package, and only the top layer uses them


def imported(path):
    """The top-level parts of the package that a file imports as it loads."""
    depth = len(path.relative_to(PACKAGE).parts)
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.level == depth and not node.is_lazy:
            yield from [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]


def test_imports_run_one_way():
    allowed = {name: set(itertools.chain(*LAYERS[: i + 1])) for i, layer in enumerate(LAYERS) for name in layer}
    allowed |= {name: {name} for name in ASIDE} | {"reporting": allowed["reporting"] | set(ASIDE)}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        assert set(imported(path)) <= allowed[path.relative_to(PACKAGE).with_suffix("").parts[0]], path


def test_importing_loads_nothing_heavy():
    script = "import sys, aiclab; print(*{'bokeh', 'iqplot', 'scipy.stats', 'joblib', 'pooch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_every_public_name_is_used_in_a_notebook():
    text = "".join(path.read_text("utf-8") for path in NOTEBOOKS)
    names = [*set(al.__all__) - {"Fit"}, *(f"plot.{name}" for name in al.plot.__all__)]
    assert [name for name in names if not re.search(rf"al\.{name}\b", text)] == []


@pytest.mark.parametrize(
    "page", ["README.md", "docs/models.md", "docs/replicates.md", "docs/teaching.md", "docs/extending.md"]
)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AICLAB_DATA", str(tmp_path))
    text = (ROOT / page).read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {})
    printed = capsys.readouterr().out
    assert printed.strip() and all(output in printed for output in re.findall(r"```text\n(.*?)```", text, re.S))
