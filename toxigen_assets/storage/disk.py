"""Writing files whole, with one message for a full disk, whichever library meets it."""

import re
import shutil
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or a folder to, which takes `path`'s place on success.

    Links and permissions are kept. The next write clears whatever a killed one left.
    """
    target = path.resolve()
    draft, old = (target.with_name(f".{target.name}.{state}") for state in ("draft", "old"))
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(draft, old)
    try:
        with writing_in(target.parent):
            yield draft
        if target.exists():
            shutil.copymode(target, draft)
        if target.is_dir() and draft.is_dir():
            target.rename(old)
        draft.replace(target)
    finally:
        remove(draft, old)


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
