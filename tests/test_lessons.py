"""The lessons run, show the numbers that they store, and keep to the course's form."""

import ast
import math
import re
import shutil
import subprocess
import sys
from decimal import Decimal

import nbformat
import pytest
from scipy import stats

from tools import student
from tools.lessons import LESSONS, NOTEBOOKS, ROOT, execute, lay_out, read

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name[:2])
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

LABEL = "> **In the measured data** (not the simulated stand-in)\n>\n"
QUOTE = re.compile(r"(?:^>.*\n?)+", re.M)
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]\d+)?%?")


def tags(cell):
    return cell.metadata.get("tags", [])


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shown(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "\n".join(output.get("text") or output.data.get("text/plain", "") for output in outputs)


def nbval(notebook, folder, path):
    shutil.copy(ROOT / "conftest.py", folder)
    place = lay_out(folder) / path.relative_to(ROOT / "notebooks")
    place.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, place)
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "notebooks"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def assert_checks_behave(notebook):
    for cell in code(notebook):
        if number := re.search(r'check\("(.*?)"', cell.source):
            verdict = "correct." if "solution" in tags(cell) else "not attempted yet."
            assert f"Exercise {number[1]}: {verdict}" in shown([cell])


def with_variables_lost(notebook):
    """As if a student had reused every name in each exercise, but for imports and capitals."""
    names = set()
    for cell in code(notebook):
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.FunctionDef):
                names.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
    lost = " = ".join(name for name in names if not name.isupper())
    for cell in code(notebook):
        if 'check("' in cell.source and "solution" not in tags(cell):
            cell.source += f"\n{lost} = None"
    return notebook


def figures(prose):
    """The numbers in some Markdown, as they are written, but for those of lessons and exercises."""
    prose = re.sub(r"(?i)(lessons?|exercise|solution) [\d.]+|\*\*Sources.*", "", prose)
    return NUMBER.findall(re.sub(r" \\times 10\^\{(-\d+)\}", r"e\1", prose))


def value(number):
    return Decimal(number[:-1]).scaleb(-2) if number.endswith("%") else Decimal(number)


def is_among(figure, text):
    """Does some number in the text round to this figure?"""
    half = Decimal("0.5").scaleb(value(figure).as_tuple().exponent)
    return any(abs(value(number) - value(figure)) <= half for number in NUMBER.findall(text))


def unmarked_figures(measured, simulated):
    """Figures in the running text that the outputs just above give on the measured data, and not on the stand-ins."""
    found = []
    for i, cell in enumerate(measured.cells):
        if cell.cell_type == "markdown":
            above = slice(max(i - 4, 0), i)
            for figure in figures(QUOTE.sub("", cell.source)):
                precise = len(figure.strip("0.%")) > 1  # round numbers, such as 0.05, match by chance
                on_both = is_among(figure, shown(simulated.cells[above]))
                if precise and is_among(figure, shown(measured.cells[above])) and not on_both:
                    found.append(figure)
    return found


@each_notebook
def test_stored_outputs_under_strict_nbval(path, tmp_path, counts, drops):
    result = nbval(read(path), tmp_path, path)
    assert f"{len(code(read(path)))} passed" in result.stdout and result.returncode == 0, result.stdout[-6000:]


@each_lesson
def test_it_runs_on_the_stand_ins(path, tmp_path):
    notebook = execute(with_variables_lost(read(path)), AICLAB_DATA=str(tmp_path))
    loads_a_table = any("al.datasets." in cell.source for cell in code(notebook))
    assert ("SIMULATED DATA" in shown(notebook.cells)) == loads_a_table
    assert "Warning" not in shown(notebook.cells)
    assert_checks_behave(notebook)
    assert unmarked_figures(read(path), notebook) == []


@each_lesson
def test_only_marked_passages_speak_of_the_measured_data(path):
    cells = read(path).cells
    for cell in cells:
        assert not re.search(r"(?i)\b(the|our) (real|measured)\b|\breal (data|cells)", QUOTE.sub("", cell.source))
        for passage in QUOTE.findall(cell.source):
            assert passage.startswith(LABEL)
            exact = [figure for figure in figures(passage) if not figure.isdigit()]
            assert [figure for figure in exact if not is_among(figure, shown(cells))] == []


def test_a_measured_figure_in_the_running_text_is_found():
    def lesson(printed, prose=""):
        cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("stream", text=printed)])
        return nbformat.v4.new_notebook(cells=[cell, nbformat.v4.new_markdown_cell(prose)])

    prose = r"Of 279 cells 48% are low, so $w$ is 0.48, with weight $8.4 \times 10^{-71}$."
    measured, simulated = "n 279, w 0.478, weight 8.364e-71", lesson("n 279, w 0.260, weight 2.065e-66")
    assert unmarked_figures(lesson(measured, prose), simulated) == ["48%", "0.48", "8.4e-71"]
    assert unmarked_figures(lesson(measured, f"{LABEL}> {prose}"), simulated) == []


def test_a_changed_number_fails(tmp_path, drops):
    notebook = nbformat.reads(LESSONS[3].read_text("utf-8").replace("4003.035  322.719", "4003.035  322.718"), 4)
    result = nbval(notebook, tmp_path, LESSONS[3])
    assert "1 failed" in result.stdout and "322.718" in result.stdout


@each_notebook
def test_it_is_stored_executed_and_as_text_only(path):
    cells = code(read(path))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert [cell.source for cell in cells if "nbval" in f"{tags(cell)} {cell.source}".lower()] == ["versions()"]
    assert cells[-1].source == "versions()" and "numpy" in shown(cells[-1:])
    for output in (output for cell in cells for output in cell.outputs):
        assert output.get("name") == "stdout" or list(output.data) == ["text/plain"]
    assert not re.search(r"\.\.\.|Styler|rows x \d+ columns|SIMULATED DATA", shown(cells))  # nothing cut short
    assert path.stat().st_size < 150_000 and max(len(cell.source.splitlines()) for cell in cells) <= 30
    assert_checks_behave(read(path))


def test_lessons_3_and_4_show_the_reference_values(reference):
    rows = {row[:16].strip(): row[16:].split() for row in shown(read(LESSONS[2]).cells).splitlines() if row}
    for i, gene in enumerate(reference["genes"].values()):
        single, mixture = gene["negative_binomial"], gene["mixture"]
        expected = {"α": single["alpha"], "b": single["b"], "w": mixture["w1"], "b₁": mixture["b1"]}
        expected |= {"b₂": mixture["b2"], "α₂": mixture["mu2"] / mixture["b2"]}
        expected |= {"ℓ single": single["log_likelihood"], "AIC mixture": 10 - 2 * mixture["log_likelihood"]}
        assert {name: float(rows[name][i]) for name in expected} == pytest.approx(expected, abs=1e-3)
        assert rows["weight single"][i] == f"{gene['weight_single']:.3g}"
    text, spindle = shown(read(LESSONS[3]).cells), reference["spindle"]
    for name in ("constant", "conservation"):
        assert f"{spindle[name]['log_likelihood']:.3f}" in text and f"{spindle[name]['sigma']:.4g}" in text
    assert f"{spindle['conservation']['gamma']:.4f}" in text and f"{spindle['weight_constant']:.3e}" in text


def test_lesson_9_shows_the_reference_values():
    """The fits agree between SciPy and R's glm.nb and nlminb. The held-out scores and the pairs are from SciPy."""
    text = shown(read(LESSONS[8]).cells)
    fitted = ["-9106.519", "-8978.457", "-8963.965", "-8956.668", "-8991.150"]
    held_out = ["9127.33", "9019.96", "9000.16", "9015.54"]
    assert [figure for figure in fitted if figure not in text] == []
    assert [figure for figure in held_out if not is_among(figure, text)] == []
    assert "ℓ = -8963.965" in text and "6 of 18 pairs" in text
    assert "fold change 1.584, from 1.217 to 2.060" in text  # by hand, and then by the package
    assert re.search(r"slides +mu +25 / 21 +1.584 +1.217 +2.060", text)
    assert "counting slides: F = 15.99" in text and "F = 15.99 on 5 and 12" in text
    assert "Cry1, power 0.65" in text


def test_lesson_11_shows_the_power_that_theory_gives():
    """Log means are nearly Normal, so t is noncentral. The pilot has mu = 9.31 and b = 3.17."""
    text = shown(read(LESSONS[10]).cells)
    for words, slide_sd in [("cells alone", 0), ("vary by 10%", 0.1)]:
        variance = sum(slide_sd**2 + (1 / mu + 3.17 / 9.31) / 150 for mu in (9.31, 1.25 * 9.31)) / 3
        expected = stats.nct.sf(stats.t.ppf(0.975, 4), 4, math.log(1.25) / variance**0.5)
        percent = int(re.search(rf"{words}: power (\d+)%", text)[1])
        assert percent / 100 == pytest.approx(expected, abs=0.035)


@each_lesson
def test_the_form_of_a_lesson(path):
    cells = read(path).cells
    assert all(word in cells[0].source for word in ("?**", "Objectives", "Prerequisites", "50 minutes"))
    following = [lesson.name for lesson in LESSONS if lesson > path]
    assert all(word in cells[-2].source for word in ("## Recap", "Sources", *following[:1]))
    exercises = re.findall(r"### Exercise (\d+\.\d)", "".join(cell.source for cell in cells))
    solutions = [cell for cell in cells if "solution" in tags(cell)]
    assert len(exercises) in (3, 4) and all("(click to open)" in cell.source for cell in solutions)
    assert [re.search(r"Solution (\d+\.\d)", cell.source)[1] for cell in solutions] == exercises
    for number, cell in zip(exercises, solutions, strict=True):
        if cell.cell_type == "code":  # all of it runs inside solution(), and it has a check
            assert cell.metadata.jupyter.source_hidden
            (statement,) = ast.parse(cell.source).body
            assert ast.unparse(statement).startswith(f"with solution('{number}'):")
            assert f'check("{number}", ' in cell.source and f'check("{number}", ' in cells[cells.index(cell) - 1].source


def test_the_student_edition(tmp_path):
    student.write(tmp_path)
    paths = sorted(tmp_path.glob("notebooks/*.ipynb"))
    assert len(paths) == len(LESSONS) and not any("Solution " in path.read_text("utf-8") for path in paths)
    assert shown(execute(read(paths[3])).cells).count("not attempted yet") == 2
    with pytest.raises(SystemExit, match="in use"):
        student.write(tmp_path)
