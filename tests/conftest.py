import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

import aiclab as al

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# For the kernels that tests start, two at a time: one thread each, and glibc keeps freed arrays for reuse.
os.environ.update(OMP_NUM_THREADS="1", MALLOC_TRIM_THRESHOLD_="200000000", MALLOC_MMAP_THRESHOLD_="30000000")


@pytest.fixture(scope="session")
def outside():
    """The path of another person's file, or a skip that says what is missing."""

    def find(name):
        path = Path(os.environ["AICLAB_DATA"]) / name
        if not path.exists():
            pytest.skip(f"{name} is not in the AICLAB_DATA folder or the cache, so results on it go unchecked")
        return path

    return find


@pytest.fixture(scope="session")
def counts(outside):
    outside("singer_transcript_counts.csv")
    return al.datasets.mrna_counts()


@pytest.fixture(scope="session")
def drops(outside):
    outside("good_invitro_droplet_data.csv")
    return al.datasets.spindle_lengths()


@pytest.fixture(scope="session")
def reference():
    return json.loads((Path(__file__).parent / "cases" / "reference.json").read_text())


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr}"
    return report
