"""One message for a full disk, which each library reports in its own way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from toxigen_assets.errors import UserError

_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|disk is full")
_PROBE_BYTES = 1 << 22


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Enter it after whatever removes unfinished files, so that it sees the disk still full."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        # PyTorch and Chroma do not say why a write failed, so the disk is asked.
        if cause := _NO_ROOM.search(f"{error} {_refusal(folder)}"):
            raise UserError(
                f"Out of disk space while working in {folder} ({cause[0]}). Free some, then run "
                "again. Finished work is kept."
            ) from None
        raise


def _refusal(folder: Path) -> OSError | None:
    try:
        with TemporaryFile(dir=folder) as file:
            file.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return error
    return None
