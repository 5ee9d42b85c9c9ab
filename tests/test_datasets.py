import functools
import hashlib
import http.server
import itertools
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import pytest
from scipy import stats
from statsmodels.discrete.discrete_model import NegativeBinomial

import aiclab as al
from aiclab.datasets.published import Published

NB, NAME = al.NegativeBinomial(), "singer_transcript_counts.csv"
MADE_UP = b"# Made up for this test.\rRex1,Rest,Nanog,Prdm14\r1,2,3,4\r5,6,7,8"


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files. One called `busy` costs a request a 503, and `trickle` slows the bytes."""

    def do_GET(self):
        busy = Path(self.directory, "busy")
        if busy.exists():
            busy.unlink()
            self.send_error(503)
        else:
            super().do_GET()

    def copyfile(self, source, output):
        while Path(self.directory, "trickle").exists():
            output.write(source.read(1))
            time.sleep(0.1)
        super().copyfile(source, output)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server in place of the real one, an empty cache, and no AICLAB_DATA."""
    (tmp_path / NAME).write_bytes(MADE_UP)
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        table = Published(f"http://127.0.0.1:{server.server_port}/", NAME, hashlib.sha256(MADE_UP).hexdigest())
        monkeypatch.setitem(al.datasets._PUBLISHED, "mrna_counts", table)
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("AICLAB_DATA")
        yield tmp_path
        server.shutdown()


def test_a_table_is_downloaded_once(served):
    assert al.datasets.mrna_counts()["Nanog"].tolist() == [3, 7]
    (served / NAME).unlink()
    assert al.datasets.mrna_counts("available").attrs["source"] == "measured"


def test_a_busy_server_is_asked_again(served):
    (served / "busy").touch()
    assert al.datasets.mrna_counts("available").attrs["source"] == "measured"
    assert not (served / "busy").exists()


def test_wrong_bytes_are_not_kept(served):
    (served / NAME).write_bytes(MADE_UP + b"0")
    with pytest.raises(FileNotFoundError, match="downloaded .ValueError.*Get it from.*put it in"):
        al.datasets.mrna_counts()
    assert not (served / "cache" / NAME).exists()


def test_a_damaged_copy_is_fetched_again_or_else_stood_in_for(served, monkeypatch):
    monkeypatch.setattr("aiclab.datasets.published.RETRIES", 0)
    (served / "cache").mkdir()
    (served / "cache" / NAME).write_bytes(MADE_UP[:-2])
    assert al.datasets.mrna_counts()["Prdm14"].tolist() == [4, 8]
    (served / "cache" / NAME).write_bytes(MADE_UP[:-2])
    (served / NAME).unlink()
    assert al.datasets.mrna_counts("available").attrs["source"] == "simulated"


def test_a_download_that_trickles_is_not_waited_for(served, monkeypatch):
    monkeypatch.setattr("aiclab.datasets.published.PATIENCE", 0.3)
    (served / "trickle").touch()
    try:
        with pytest.raises(FileNotFoundError, match="TimeoutError"):
            al.datasets.mrna_counts()
    finally:
        (served / "trickle").unlink()


def test_a_named_folder_is_read_and_nothing_is_downloaded(served, monkeypatch, capsys):
    monkeypatch.setenv("AICLAB_DATA", str(served / "empty"))
    with pytest.raises(FileNotFoundError, match="AICLAB_DATA"):
        al.datasets.mrna_counts()
    assert al.datasets.mrna_counts("available").attrs["source"] == "simulated"
    banner = capsys.readouterr().err
    assert "SIMULATED DATA" in banner and served.name not in banner
    monkeypatch.setenv("AICLAB_DATA", str(served))
    (served / NAME).write_bytes(MADE_UP + b"0")
    with pytest.raises(ValueError, match="checksum"):
        al.datasets.mrna_counts("available")


def test_every_shipped_table_says_that_it_is_simulated():
    root = Path(__file__).parent.parent
    tables = [*(root / "helpers").rglob("*.csv"), *(root / "data").glob("*.csv")]
    assert len(tables) >= 4
    assert all(path.name.startswith("simulated") and path.read_text().startswith("# SIMULATED") for path in tables)


def test_the_count_stand_in_tells_the_same_story():
    counts = al.datasets.mrna_counts("simulated")
    aics = {gene: [al.fit(model, counts[gene]).aic for model in (NB, al.Mixture(NB, 2))] for gene in counts}
    lead = {gene: single - mixture for gene, (single, mixture) in aics.items()}
    assert counts.shape == (279, 4) and counts.corr().min(axis=None) > 0.25
    assert lead["Rex1"] > 10 and lead["Nanog"] > 10 and 0 < lead["Rest"] < 6 and lead["Prdm14"] < 0
    assert sum(map(min, aics.values())) - al.fit(al.Mixture(NB, 2), counts).aic > 300


def test_the_spindle_stand_in_tells_the_same_story():
    drops = al.datasets.spindle_lengths("simulated")
    plain, better = (
        al.fit(al.TubulinConservation(noise), drops["length"], x=drops["diameter"]).aic
        for noise in ("constant", "proportional")
    )
    assert drops.shape == (670, 2) and better + 10 < plain < al.fit(al.Normal(), drops["length"]).aic - 100


def clock_fit(cells, gene, *by):
    """The NB log-likelihood from statsmodels, with one α and a mean for each combination of the columns `by`."""
    design = pd.get_dummies(cells.groupby(list(by)).ngroup(), dtype=float) if by else np.ones((len(cells), 1))
    fit = NegativeBinomial(cells[gene], design, exposure=cells["area"]).fit(disp=False, maxiter=200)
    return fit.llf


def test_the_measured_clock_table(outside):
    outside("smFISH_RC.csv")
    cells = al.datasets.clock_counts()
    assert list(cells) == ["time", "slide", "area", "Nr1d1", "Cry1"] and len(cells) == 2753
    assert clock_fit(cells, "Nr1d1", "time") == pytest.approx(-11333.494, abs=1e-3)  # from R's glm.nb
    assert clock_fit(cells, "Cry1", "time", "slide") == pytest.approx(-8938.993, abs=1e-3)


@pytest.mark.parametrize(("gene", "least", "most"), [("Nr1d1", 0.01, 0.05), ("Cry1", 0, 0.001)])
def test_the_clock_stand_in_tells_the_same_story(gene, least, most):
    cells = al.datasets.clock_counts("simulated")
    assert list(cells) == ["time", "slide", "area", "Nr1d1", "Cry1"] and len(cells) == 2753
    pooled, times, slides = (clock_fit(cells, gene, *by) for by in [(), ("time",), ("time", "slide")])
    both = sum(clock_fit(part, gene) for _, part in cells.groupby("time"))
    assert times - pooled > 50 and both - times > 5  # the AIC prefers that both parameters change
    assert least < stats.f.sf((times - pooled) / 5 / ((slides - times) / 12), 5, 12) < most

    false_alarms = 0
    for (_, part), pair in itertools.product(cells.groupby("time"), itertools.combinations([1, 2, 3], 2)):
        two = part[part["slide"].isin(pair)]
        false_alarms += stats.chi2.sf(2 * (clock_fit(two, gene, "slide") - clock_fit(two, gene)), 1) < 0.05
    assert false_alarms >= 6
