"""In a real JupyterLab: upload a file to each worksheet, type its name, run it, and open the saved page."""

import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from test_browser import DRAWN, browser, do, lab, open_notebook, page, saved_svg  # noqa: F401
from tools.lessons import WORKSHEETS

pytestmark = pytest.mark.xdist_group("worksheets")
SETTINGS = '.jp-CodeCell .cm-content:has-text("settings = dict(")'
STRAIN, DOSE = np.repeat(["parent", "<b>mutant"], 40), np.tile([1, 2, 4, 8, 16, 32, 64, 128], 10)
DOUBLED = np.repeat([1, 2], 40)
TABLES = {  # for each worksheet: a file, how its values are drawn, any further setting, and the model that should win
    "counts": ("foci.csv", lambda rng: rng.poisson(4 * DOUBLED), "", "Poisson"),
    "measurements": ("waits.tsv", lambda rng: rng.exponential(0.004 * DOUBLED), "", "exponential"),
    "curves": (
        "my kinetics.xlsx",
        lambda rng: rng.normal(50 * DOSE / (8 * DOUBLED + DOSE), 1),
        'x="dose",',
        "Michaelis-Menten saturation",
    ),
}


@pytest.mark.parametrize("path", WORKSHEETS, ids=lambda path: path.stem)
def test_from_an_upload_to_the_saved_page(lab, page, path, tmp_path):  # noqa: F811
    (notebooks, address), (name, draw, more, winner) = lab, TABLES[path.stem]
    table = pd.DataFrame({"strain": STRAIN, "dose": DOSE, "my value": draw(np.random.default_rng(0))})
    if name.endswith(".xlsx"):
        table.to_excel(tmp_path / name, index=False)
    else:
        table.to_csv(tmp_path / name, index=False, sep="\t" if name.endswith(".tsv") else ",")
    (folder := notebooks / "worksheets").mkdir(exist_ok=True)
    shutil.copy(path, folder)
    open_notebook(page, address(path.stem).replace("/tree/notebooks/", "/tree/notebooks/worksheets/"))
    files = page.locator(".jp-DirListing-content")
    expect(files.get_by_text(path.name)).to_be_visible(timeout=60_000)

    with page.expect_file_chooser() as chooser:
        page.get_by_title("Upload Files").first.click()
    chooser.value.set_files(tmp_path / name)
    expect(files.get_by_text(name)).to_be_visible(timeout=60_000)
    if not name.endswith(".xlsx"):  # JupyterLab opens a text table once it is uploaded
        tabs = page.locator(".lm-DockPanel-tabBar")
        tabs.get_by_text(name).wait_for()
        tabs.get_by_text(path.name).click()
    settings = f'settings = dict(file="{name}", columns=["my value"], {more} condition="strain")'
    page.locator(SETTINGS).fill(settings)
    do(page, "notebook:run-all-cells")
    saved = f"{name.rpartition('.')[0]}_report.html"
    expect(page.get_by_text(f"Saved results/{saved}")).to_be_attached(timeout=60_000)
    words, _ = saved_svg(page, page.get_by_role("button", name="Save as SVG").first)
    assert {"my value", "parent", "<b>mutant"} <= words

    do(page, "filebrowser:refresh")
    files.get_by_text("results").dblclick()
    files.get_by_text(saved).dblclick()
    viewer = page.frame_locator(".jp-HTMLViewer iframe")
    expect(viewer.get_by_text(f"(n = 80) was {winner},").first).to_be_visible(timeout=60_000)
    expect(viewer.get_by_role("cell", name="<b>mutant / parent").first).to_be_visible()
    plots = viewer.get_by_text("click Trust HTML").count()
    assert plots >= 3
    page.get_by_text("Trust HTML", exact=True).click()
    expect(viewer.get_by_role("button", name="Save as SVG")).to_have_count(plots, timeout=60_000)

    do(page, "docmanager:save-all")
    page.goto((folder / "results" / saved).as_uri())
    page.wait_for_function(f"({DRAWN})() == {plots}")


def test_a_refusal_is_a_sentence_and_no_traceback(lab, page):  # noqa: F811
    (notebooks, address), path = lab, WORKSHEETS[0]
    shutil.copy(path, notebooks / "slips.ipynb")
    (notebooks / "foci.csv").write_text("<b>foci\n3\n5\n")
    open_notebook(page, address("slips"))
    for slip, words in [
        ('file="foci.csv", columns=["Foci"]', "no column 'Foci'; the columns are ['<b>foci']"),
        ('file="foci.csv", columns=[foci]', "'foci' is not defined. A name from your file goes in"),
        ('file="foci.csv" columns=["foci"]', "forgot a comma?"),
    ]:
        page.locator(SETTINGS).fill(f"settings = dict({slip})")
        do(page, "notebook:run-all-cells")
        message = page.locator(".aiclab-stop", has_text=words)
        expect(message).to_be_in_viewport(ratio=1, timeout=60_000)
        expect(page.get_by_text("Traceback")).to_have_count(0)


def test_cells_that_run_after_a_slip_neither_hide_it_nor_use_old_settings(lab, page):  # noqa: F811
    notebooks, address = lab
    worksheet = nbformat.read(WORKSHEETS[0], 4)
    for cell in worksheet.cells:  # an error now cancels no cell, as when the page is slow
        cell.metadata.tags = ["raises-exception"]
    nbformat.write(worksheet, notebooks / "late.ipynb")
    foci = pd.DataFrame({"foci": np.random.default_rng(0).poisson(4, 40)})
    foci.to_csv(notebooks / "late.csv", index=False)
    open_notebook(page, address("late"))
    page.locator(SETTINGS).fill('settings = dict(file="late.csv", columns=["foci"])')
    do(page, "notebook:run-all-cells")
    expect(page.get_by_text("Saved results/late_report.html")).to_be_attached(timeout=60_000)

    page.locator(SETTINGS).fill('settings = dict(file="late.csv", columns=[foci])')
    do(page, "notebook:run-all-cells")
    messages = page.locator(".aiclab-stop")
    expect(messages).to_have_count(3, timeout=60_000)
    page.wait_for_timeout(1000)  # for any scrolling that should not happen
    expect(messages.first).to_be_in_viewport(ratio=1)
    assert len(list(notebooks.glob("results/late*.html"))) == 1


def test_a_saved_refusal_does_not_move_the_page(lab, page):  # noqa: F811
    notebooks, address = lab
    shutil.copy(WORKSHEETS[0], notebooks / "saved.ipynb")
    open_notebook(page, address("saved"))
    page.locator(SETTINGS).fill('settings = dict(file="absent.csv", columns=["foci"])')
    do(page, "notebook:run-all-cells")
    expect(page.locator(".aiclab-stop").first).to_be_in_viewport(ratio=1, timeout=60_000)
    do(page, "docmanager:save")
    open_notebook(page, address("saved"))
    expect(page.locator(".aiclab-stop + script").first).to_be_attached(timeout=60_000)
    page.wait_for_timeout(1000)
    expect(page.get_by_role("heading", name="Worksheet: counts")).to_be_in_viewport()
