"""In a real Chromium, with every request beyond loopback blocked: JupyterLab, a page of plots, and the site."""

import functools
import http.server
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlparse
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
from bokeh.models import FactorRange
from bokeh.plotting import figure
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import stats

import aiclab as al
from aiclab.plot.markup import embed, library
from tools.lessons import LESSONS, NOTEBOOKS, ROOT, lay_out, read

pytestmark = pytest.mark.xdist_group("browser")
DRAWN = """() => [...document.querySelectorAll('.aiclab-plot > div')].filter(
    holder => holder.getBoundingClientRect().height > 80).length"""
PANELS = """() => [...Bokeh.index.query(view => view.model.type == 'Figure')].map(view => {
    const box = view.el.getBoundingClientRect();
    return {left: box.left, right: box.right, frame: view.frame.bbox.width}})"""
# In a saved SVG, the words that cross the edge of the picture.
CUT = """() => [...document.querySelectorAll('text')].filter(text => {
    const [box, all] = [text, document.documentElement].map(one => one.getBoundingClientRect());
    return box.left < -2 || box.top < -2 || box.right > all.right + 2 || box.bottom > all.bottom + 2
}).map(text => text.textContent)"""
LEGENDS = """() => [...Bokeh.index.query(view => view.model.type == 'Legend')].map(view => {
    const box = view.grid_el.getBoundingClientRect();
    const spare = view.plot_view.el.getBoundingClientRect().right - box.right;
    return {box: box.toJSON(), spare}})"""
# On the site, the outputs that run off to the right without saying so.
OUT_OF_SIGHT = """() => [...document.querySelectorAll('.cell_output :is(div, pre)')].filter(
    box => box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX != 'visible'
        && !getComputedStyle(box, '::before').content.includes('Scroll sideways'))"""
LONG = "Mean fluorescence intensity of the nuclear reporter (arbitrary units, ×2)"
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
MODELS = "Bokeh.documents.flatMap(document => [...document.all_models])"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("no Chromium on the PATH, so JupyterLab and the site go unchecked in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, request):
    """A page that fails its test on any JavaScript error, or any request that tries to leave this machine."""
    ratio = getattr(request, "param", 1)
    size, faults = {"width": 1024, "height": 768}, []
    page = browser.new_page(viewport=size, has_touch=True, device_scale_factor=ratio)
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(
        lambda url: urlparse(url).hostname not in ("127.0.0.1", None),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []


def plots_in(path):
    cells = [cell.source for cell in read(path).cells if cell.cell_type == "code"]
    return sum(len(re.findall(r"^(al\.plot\.show|show_checks)\(", source, re.M)) for source in cells)


def assert_a_slider_moves_the_plot(page):
    state = f"""() => [
        {MODELS}.filter(m => m.type == 'Slider').sort((a, b) => a.title < b.title ? 1 : -1).map(m => m.value),
        {MODELS}.find(m => m.type == 'Title' && m.text.startsWith('log-likelihood')).text,
        {MODELS}.find(m => m.data?.cdf).data.cdf[50]]"""
    before = page.evaluate(state)
    page.locator(".noUi-base").first.click()
    page.wait_for_function(f"({state})()[1] != {before[1]!r}")
    (alpha, b), title, height = page.evaluate(state)
    model = stats.nbinom(alpha, 1 / (1 + b))
    assert alpha != before[0][0] and height == pytest.approx(model.cdf(50))
    assert title == f"log-likelihood {model.logpmf(al.datasets.mrna_counts('simulated')['Rest']).sum():.1f}"


def assert_plots_fit(page, column):
    """Every panel comes to lie within the element `column`, with a frame that is wide enough to read."""
    box = page.locator(column).first.bounding_box()
    fits = f"panel.left >= {box['x']} - 1 && panel.right <= {box['x'] + box['width']} + 1 && panel.frame > 50"
    page.wait_for_function(f"({PANELS})().length && ({PANELS})().every(panel => {fits})")
    page.wait_for_function(f"({LEGENDS})().every(legend => legend.spare >= 0)")


def saved_svg(page, button):
    """The words in the SVG that a button saves, and its number of vector paths."""
    with page.expect_download() as download:
        button.click()
    assert download.value.suggested_filename == "plot.svg"
    svg = ElementTree.parse(download.value.path())
    return {text.text for text in svg.findall(".//{*}text")}, len(svg.findall(".//{*}path"))


def open_plots(page, folder, plots):
    head = '<!doctype html><meta charset=utf-8><meta name=viewport content="width=device-width">'
    (folder / "page.html").write_text(head + library() + "".join(map(embed, plots)), "utf-8")
    page.goto((folder / "page.html").as_uri())
    page.wait_for_function(f"({DRAWN})() == {len(plots)}")
    page.wait_for_timeout(300)  # for the labels to be fitted


def save_all(page, folder):
    """Save each plot as an SVG, and return the files."""
    files = []
    for number, button in enumerate(page.get_by_role("button", name="Save as SVG").all()):
        with page.expect_download() as download:
            button.click()
        files.append(folder / f"{number}.svg")
        download.value.save_as(files[-1])
    return files


@pytest.fixture
def page_of_plots(page, tmp_path):
    """A file that holds a grid of ours, and a wide figure such as a lesson might build."""
    counts = al.datasets.mrna_counts("simulated")
    dishes = [("control", "1"), ("control", "2"), ("treated", "1")]
    own = figure(frame_width=900, frame_height=400, title="</script><b>mine", y_range=FactorRange(*dishes))
    own.scatter(counts["Rex1"], dishes * 93)
    plots = [own, al.plot.ecdf(counts, al.fit(al.NegativeBinomial(), counts))]
    open_plots(page, tmp_path, plots)
    assert (own.frame_width, own.sizing_mode, own.document) == (900, None, None) and len(plots[1].children) == 4
    return page


def test_plots_and_grids_are_saved_as_svg(page_of_plots):
    buttons = page_of_plots.get_by_role("button", name="Save as SVG")
    words, paths = saved_svg(page_of_plots, buttons.first)
    assert "</script><b>mine" in words and paths > 279  # a path for each cell
    words, _ = saved_svg(page_of_plots, buttons.last)
    assert {"Rex1", "Rest", "Nanog", "Prdm14", "ECDF", "data", "fit"} <= words


@pytest.mark.parametrize("page", [1.25, 2], indirect=True)
def test_a_saved_legend_is_the_one_on_screen_in_vectors(page, tmp_path):
    y = al.datasets.mrna_counts("simulated")["Rex1"]
    open_plots(page, tmp_path, [al.plot.qq(al.fit(al.NegativeBinomial(), y))])
    (legend,), holder = page.evaluate(LEGENDS), page.locator(".bk-Figure").bounding_box()
    box = {name: legend["box"][name] for name in ("x", "y", "width", "height")}
    on_screen = page.screenshot(clip=box)
    (file,) = save_all(page, tmp_path)
    assert not ElementTree.parse(file).findall(".//{*}image")
    page.goto(file.as_uri())
    saved = page.screenshot(clip=box | {"x": box["x"] - holder["x"], "y": box["y"] - holder["y"]})

    def blue(picture):
        """The pixels of the bands' keys."""
        pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int)
        return pixels[..., 2] - pixels[..., 0] > 25

    assert (blue(on_screen) & blue(saved)).sum() > 0.7 * (blue(on_screen) | blue(saved)).sum()


@pytest.mark.parametrize("width", [1024, 360])
def test_long_labels_are_whole_and_large_numbers_readable(page, tmp_path, width):
    dose = pd.Series(np.tile([1e-9, 1e-8, 1e-7, 1e-6], 4), name=LONG)
    y = pd.Series(np.linspace(0, 4e6, 16), name=LONG)
    group = np.repeat([LONG, "control"], 8)
    lines = al.ByGroup(al.Regression(lambda x, a, b: a + b * np.log(x)))
    plots = [
        al.plot.curves(al.fit(lines, y, dose, group=group), x_axis_type="log", title=LONG),
        al.plot.estimates(al.fit(al.ByGroup(al.Normal()), y, group=group), {"mu": LONG}),
        al.plot.ecdf(100 * y),
    ]
    page.set_viewport_size({"width": width, "height": 700})
    open_plots(page, tmp_path, plots)
    assert_plots_fit(page, "body")
    written = []
    for file in save_all(page, tmp_path):
        page.goto(file.as_uri())
        assert page.evaluate(CUT) == []
        texts = page.locator("text[stroke=none]").all_text_contents()
        written.append(" ".join(texts).replace("\u200b", ""))
    assert [text.count(LONG) for text in written] == [4, 2, 1]
    assert {"0", "2,000,000", "10⁻⁹"} <= set(written[0].split())
    assert {"0", "2×10⁸"} <= set(written[2].split())


def test_plots_fit_a_phone_and_a_swipe_scrolls_past_them(page_of_plots):
    page = page_of_plots
    for width, columns in [(1024, 2), (520, 2), (360, 1)]:  # JupyterLab leaves 520 px of 1024
        page.set_viewport_size({"width": width, "height": 700})
        assert_plots_fit(page, "body")
        page.wait_for_function(f"new Set(({PANELS})().map(panel => Math.round(panel.left))).size == {columns}")
    touch = page.context.new_cdp_session(page)
    for start in (300, 600):  # on the figure, then on the grid
        page.evaluate("scrollTo(0, 0)")
        for kind, y in [("touchStart", start), *(("touchMove", start - step) for step in range(20, 220, 20))]:
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 150, "y": y}]})
        page.wait_for_function("scrollY > 100")
        touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """A JupyterLab on the stand-ins: its folder of notebooks, and a function that gives the address of one."""
    root = tmp_path_factory.mktemp("lab")
    private = ["AICLAB_DATA", "JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
    options = "--no-browser --allow-root --ip=127.0.0.1 --LabApp.expose_app_in_browser=True --LabApp.news_url="
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(command, cwd=root, env=os.environ | dict.fromkeys(private, str(root))) as server:
        try:
            for _ in range(600):
                if list(root.glob("jpserver-*-open.html")):
                    break
                time.sleep(0.1)
            info = json.loads(next(root.glob("jpserver-*.json")).read_text())
            address = "{url}lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={token}"
            yield lay_out(root), lambda name: address.format(name=name, **info)
        finally:
            server.terminate()


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'")


def do(page, command):
    page.evaluate("async command => { await jupyterapp.commands.execute(command) }", command)


def run_cell(page, index):
    page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
    do(page, "notebook:run-cell")


def test_plots_outlive_a_reload(lab, page):
    folder, address = lab
    sources = [
        "import aiclab as al\nal.plot.setup()\ncounts = al.datasets.mrna_counts('available')",
        "al.plot.show(al.plot.ecdf(counts))",
        "al.plot.show(al.plot.ecdf(counts['Rest']))\nal.plot.show(al.plot.ecdf(counts['Rex1']))",
        "1 + 1",
    ]
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[-1].outputs = [nbformat.v4.new_output("execute_result", {"text/plain": "2"})]  # so, like a lesson, untrusted
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=KERNEL), folder / "reload.ipynb")

    open_notebook(page, address("reload"))
    run_cell(page, 0)
    expect(page.locator(".aiclab-simulated")).to_contain_text("SIMULATED DATA")
    run_cell(page, 1)
    page.wait_for_function(f"({DRAWN})() == 1")
    do(page, "docmanager:save")

    open_notebook(page, address("reload"))
    expect(page.get_by_text("Run this cell again to see its plot")).to_be_visible()
    run_cell(page, 2)
    page.locator(".aiclab-plot").last.scroll_into_view_if_needed()
    page.wait_for_function(f"({DRAWN})() == 2")
    do(page, "notebook:run-all-cells")
    do(page, "docmanager:save")

    open_notebook(page, address("reload"))
    for button in range(3):
        words, _ = saved_svg(page, page.get_by_role("button", name="Save as SVG").nth(button))
        assert "ECDF" in words
    assert_plots_fit(page, ".jp-OutputArea-output:has(.aiclab-plot)")


def exported(page, sanitize):
    """The HTML that the File menu exports, less the scripts that nbconvert takes from the web."""
    page.evaluate("void jupyterapp.commands.execute('notebook:export-to-format', {format: 'html'})")
    page.get_by_label("Sanitize HTML output").set_checked(sanitize)
    with page.expect_download() as download:
        page.locator(".jp-Dialog .jp-mod-accept").click()
    text = Path(download.value.path()).read_text("utf-8")
    return re.sub(r"<script [^>]*(src=|module).*?</script>", "", text, flags=re.S)


def test_an_export_shows_the_plot_or_says_how_to_get_it(lab, page, tmp_path):
    folder, address = lab
    source = "import aiclab as al\nal.plot.setup()\nal.plot.show(al.plot.ecdf([1, 2]))"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=KERNEL)
    nbformat.write(notebook, folder / "export.ipynb")
    open_notebook(page, address("export"))
    run_cell(page, 0)
    page.wait_for_function(f"({DRAWN})() == 1")
    for sanitized, text in [(choice, exported(page, choice)) for choice in (True, False)]:
        (tmp_path / "export.html").write_text(text, "utf-8")
        page.goto((tmp_path / "export.html").as_uri())
        page.wait_for_function(f"({DRAWN})() == {int(not sanitized)}")
        shown = page.locator("body").inner_text()
        assert ("untick “Sanitize HTML output”" in shown) == sanitized and len(shown) < 400


def test_a_lesson_in_jupyterlab(lab, page):
    folder, address = lab
    shutil.copy(LESSONS[1], folder)
    page.set_viewport_size({"width": 1024, "height": 20_000})
    open_notebook(page, address(LESSONS[1].stem))
    do(page, "notebook:run-all-cells")
    page.wait_for_function(f"({DRAWN})() == {plots_in(LESSONS[1])}")
    assert_a_slider_moves_the_plot(page)
    expect(page.get_by_text("Output of solution 2.2")).to_be_visible(timeout=60_000)
    for spoiler in ("Exercise 2.2: correct.", "If the treated cells stain less well"):
        expect(page.get_by_text(spoiler).filter(visible=True)).to_have_count(0)
    page.get_by_text("Show the answer").filter(visible=True).first.click()
    expect(page.get_by_text("If the treated cells stain less well").filter(visible=True)).to_have_count(1)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """The folder and the address of the site, built over an earlier one."""
    folder = tmp_path_factory.mktemp("site")
    for name in ("stale.html", ".DS_Store", "Thumbs.db"):
        (folder / name).touch()
    (folder / ".built_files").write_text("stale.html")
    built = subprocess.check_output([sys.executable, "-m", "tools.website", folder], cwd=ROOT, text=True)
    assert "Built on the SIMULATED stand-ins" in built and not (folder / "stale.html").exists()
    assert (folder / ".nojekyll").exists() and (folder / ".DS_Store").exists()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def on_site(site, path):
    return site[1] + path.relative_to(ROOT).with_suffix(".html").as_posix()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_on_the_site(site, page, path):
    page.goto(on_site(site, path))
    plots = page.locator(".aiclab-plot").count()
    assert plots >= max(1, plots_in(path))
    page.wait_for_function(f"({DRAWN})() == {plots}")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 700})
        assert_plots_fit(page, "article")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator(".aiclab-simulated")).to_be_in_viewport(ratio=1)  # the only one
        page.wait_for_function(f"({OUT_OF_SIGHT})().length == 0")
    text = page.locator("article").inner_text()
    assert "read-only copy" in text
    assert not any(str(folder) in text for folder in (ROOT, Path.home() / ".cache", tempfile.gettempdir()))
    assert page.locator(".math").count() > 0 or "$$" not in path.read_text("utf-8")
    if path == LESSONS[1]:
        assert_a_slider_moves_the_plot(page)


@pytest.mark.parametrize("width", [390, 820])
def test_the_menu_opens_on_a_small_screen(site, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(site[1] + "docs/teaching.html")
    page.locator(".primary-toggle").filter(visible=True).click()
    page.locator("dialog").get_by_role("link", name="Data", exact=True).click()
    expect(page).to_have_url(site[1] + "data/README.html")


def test_a_lesson_can_be_read_in_the_dark(site, page):
    page.emulate_media(color_scheme="dark")
    page.goto(on_site(site, LESSONS[2]))
    expect(page.locator(".search-button__button").filter(visible=True)).to_have_count(1)
    padding = "cells => cells.map(cell => parseFloat(getComputedStyle(cell).paddingLeft))"
    assert min(page.locator(".cell_output td").evaluate_all(padding)) > 5
    page.locator("details.hide > summary").first.click()
    for label in (page.locator("details.hide > summary").first, page.get_by_text("Output of solution").first):
        pixels = np.asarray(Image.open(io.BytesIO(label.screenshot())).convert("L"))
        assert np.median(pixels) < 80 and pixels.max() > 140  # pale letters on a dark ground


def test_every_page_fits_a_phone_shows_its_maths_and_has_no_broken_link(site, page):
    folder, address = site
    page.on("response", lambda response: response.ok or broken.append(response.url))
    broken, pages = [], [path for path in folder.rglob("*.html") if "_static" not in path.parts]
    page.set_viewport_size({"width": 390, "height": 700})
    for path in pages:
        page.goto(address + path.relative_to(folder).as_posix())
        page.wait_for_function("[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))")
        assert page.locator("mjx-merror").count() == 0, path
        page.wait_for_function("document.documentElement.scrollWidth <= 390")
        for link in page.eval_on_selector_all("a[href]", "links => links.map(a => a.getAttribute('href'))"):
            url, anchor = urldefrag(urljoin(page.url, link))
            if url.startswith(address):
                target = folder / unquote(url.removeprefix(address))
                if not target.is_file() or (anchor and f'id="{unquote(anchor)}"' not in target.read_text("utf-8")):
                    broken.append(f"{link} in {path.name}")
    assert len(pages) > 15 and broken == []
