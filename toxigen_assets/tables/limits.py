"""How much a table may hold, so that a small file cannot exhaust memory."""

from pathlib import Path

from toxigen_assets.errors import UserError

MAX_FILE_BYTES = 500_000_000
MAX_CELLS = 100_000_000
MAX_ROW_CHARACTERS = 1_000_000
MAX_KEYS = 1000
MAX_GROWTH = 100  # Comments compress about tenfold.
CELL_BYTES = 8  # Even an empty one takes this much memory.


def check_size(size: int, name: Path | str, limit: int | None = None) -> None:
    limit = limit or MAX_FILE_BYTES
    if size > limit:
        raise UserError(f"{name} holds more than the limit of {limit // 10**6:,} MB. Split it.")


def streaming_limit(path: Path) -> int:
    """A file that is read in chunks may be of any size that its bytes on disk account for."""
    return max(MAX_FILE_BYTES, MAX_GROWTH * path.stat().st_size)
