"""Find a measured table: in the folder that AICLAB_DATA names, or else download it to the cache."""

import multiprocessing
import os
import warnings
from hashlib import sha256
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

PATIENCE = 6.0  # seconds for a whole download; the largest table is under 100 kB
RETRIES = 2  # pooch waits one second, then two, which leaves half of that time for the attempts


class Published(NamedTuple):
    """A file, the address of the folder in which it is published, and the checksum of its bytes."""

    address: str
    file: str
    sha256: str

    def remedy(self, folder: Path) -> str:
        return (
            f"Get it from {self.address}{self.file} and put it in {folder}, or set AICLAB_DATA to "
            "a folder that has it."
        )


def locate(table: Published) -> Path:
    """The path of a copy whose checksum is right. FileNotFoundError means that none can be had."""
    given = os.environ.get("AICLAB_DATA")
    if not given:
        return _cached(table)
    path = Path(given).expanduser() / table.file
    if not path.is_file():
        raise FileNotFoundError(
            f"{table.file} is not in the folder that AICLAB_DATA names. {table.remedy(path.parent)}"
        )
    if sha256(path.read_bytes()).hexdigest() != table.sha256:
        raise ValueError(
            f"{path} is not the published file: its checksum differs. {table.remedy(path.parent)}"
        )
    return path


def _cached(table: Published) -> Path:
    """Have pooch fetch a copy that is missing or damaged.

    A socket's timeout bounds neither a name look-up nor a server that trickles, so the download
    has a thread of its own. If that finishes after we have stopped waiting, the table is in the
    cache for next time.
    """
    # pooch imports tqdm's notebook bar, which asks for widgets that we never use.
    with warnings.catch_warnings(action="ignore"):
        import pooch

    cache = pooch.os_cache("aiclab")
    registry = {table.file: table.sha256}
    store = pooch.create(cache, table.address, registry=registry, retry_if_failed=RETRIES)
    try:
        with ThreadPool(1) as pool:  # unlike an executor's, its thread does not hold up an exit
            return Path(pool.apply_async(store.fetch, [table.file]).get(PATIENCE))
    except (
        OSError,
        multiprocessing.TimeoutError,
        ValueError,
    ) as error:  # or a bad checksum
        reason = f"{table.file} could not be downloaded ({type(error).__name__})."
        raise FileNotFoundError(f"{reason} {table.remedy(cache)}") from error
