"""Find a measured table: in the folder that AICLAB_DATA names, or else download it to the cache."""

import os
import threading
import warnings
from concurrent.futures import Future
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

PATIENCE = 6.0  # seconds for a whole download; the largest table is under 100 kB
RETRIES = 2  # pooch waits one second, then two, which leaves half of that time for the attempts


@dataclass(frozen=True)
class Published:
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
    with (
        warnings.catch_warnings()
    ):  # pooch imports tqdm's notebook bar, which asks for widgets that we never use
        warnings.filterwarnings("ignore", "IProgress not found")
        import pooch

    cache = pooch.os_cache("aiclab")
    registry = {table.file: table.sha256}
    store = pooch.create(cache, table.address, registry=registry, retry_if_failed=RETRIES)
    outcome: Future[str] = Future()

    def download() -> None:
        try:
            outcome.set_result(store.fetch(table.file))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=download, daemon=True).start()
    try:
        return Path(outcome.result(PATIENCE))
    except (
        OSError,
        ValueError,
    ) as error:  # no connection, no time left, or bytes that fail the checksum
        reason = f"{table.file} could not be downloaded ({type(error).__name__})."
        raise FileNotFoundError(f"{reason} {table.remedy(cache)}") from error
