"""The three tables that the lessons use.

The measured tables are other people's and are not shipped. Each loader takes a `source`:

``"measured"``
    Downloaded once, checked against its checksum, and cached. If the environment variable
    ``AICLAB_DATA`` names a folder, the file is read from there and nothing is downloaded.
``"simulated"``
    A stand-in of the same shape, which is part of the package.
``"available"``
    The measured table if it can be had, and otherwise the stand-in, under a banner that says so.

A table's ``attrs["source"]`` is ``"measured"`` or ``"simulated"``.
"""

from pathlib import Path

import pandas as pd

from .banner import announce_stand_in
from .published import Published, locate

_COURSE = "https://raw.githubusercontent.com/justinbois/ecdfs_and_ppc/cfbff2eb19f9f71e261de3f4bb338126d229918c/"
_PUBLISHED = {
    "mrna_counts": Published(
        _COURSE,
        "singer_transcript_counts.csv",
        "8ab3dabb6688b8746353e511d60d4779c566cff77b4e9056a04aafa1da180cc4",
    ),
    "spindle_lengths": Published(
        _COURSE,
        "good_invitro_droplet_data.csv",
        "39d5b2506feebbf549f70cd5b4435b781155cb168e1879374666f7252b17ddf2",
    ),
    "clock_counts": Published(
        "https://raw.githubusercontent.com/naef-lab/CircadianSMFISH/59425c100d5fbd9f61b9010d6bd0f9ce7c5fe821/Data/",
        "smFISH_RC.csv",
        "fa14bf67acdb1e350bf1a0c58493b7bc4c2154ccbdd166266313049bae2f26ce",
    ),
}


def mrna_counts(source: str = "measured") -> pd.DataFrame:
    """Transcripts of Rex1, Rest, Nanog and Prdm14 in 279 mouse embryonic stem cells, by smFISH.

    From Singer et al., Molecular Cell 55:319 (2014).
    """
    return _load(
        "mrna_counts", {gene: gene for gene in ("Rex1", "Rest", "Nanog", "Prdm14")}, source
    )


def spindle_lengths(source: str = "measured") -> pd.DataFrame:
    """The `diameter` of 670 droplets of *Xenopus* egg extract and their spindles' `length`, in µm.

    From Good et al., Science 342:856 (2013).
    """
    return _load(
        "spindle_lengths",
        {"Droplet Diameter (um)": "diameter", "Spindle Length (um)": "length"},
        source,
    )


def clock_counts(source: str = "measured") -> pd.DataFrame:
    """Transcripts of the clock genes `Nr1d1` and `Cry1` in 2,753 mouse fibroblasts, by smFISH.

    `time` is in hours, and `area` is the cell's area, normalised to be about 1. Each of the six
    times has its own three slides, so `slide` 1 of one time has nothing to do with `slide` 1 of
    another.

    From Phillips et al., Molecular Systems Biology 17:e10135 (2021).
    """
    columns = {
        "Time": "time",
        "Slide": "slide",
        "AreaNormed": "area",
        "Counts Nr1d1": "Nr1d1",
        "Counts Cry1": "Cry1",
    }
    return _load("clock_counts", columns, source)


def _load(name: str, columns: dict[str, str], source: str) -> pd.DataFrame:
    if source not in ("measured", "simulated", "available"):
        raise ValueError(f"source must be 'measured', 'simulated' or 'available', not {source!r}.")
    path, found = Path(__file__).with_name(f"simulated_{name}.csv"), "simulated"
    if source != "simulated":
        try:
            path, found = locate(_PUBLISHED[name]), "measured"
        except FileNotFoundError:
            if source == "measured":
                raise
            announce_stand_in(name)
    table = pd.read_csv(path, comment="#").rename(columns=columns)[list(columns.values())]
    table.attrs["source"] = found
    return table
