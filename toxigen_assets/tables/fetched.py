"""Temporary copies of users' URLs, so that a run fingerprints and reads the same bytes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

Fetch = Callable[[str], Path]

_shared: ContextVar[Fetch | None] = ContextVar("fetch", default=None)


@contextmanager
def fetching_once() -> Iterator[Fetch]:
    """Each URL has one copy until the outermost of these blocks ends, and none after it."""
    with ExitStack() as cleanup:
        fetch = _shared.get() or cache(partial(_fetch, cleanup))
        cleanup.callback(_shared.reset, _shared.set(fetch))
        yield fetch


def _fetch(cleanup: ExitStack, url: str) -> Path:
    from toxigen_assets.tables.downloads import fetch  # imports pandas

    return fetch(url, Path(cleanup.enter_context(TemporaryDirectory(prefix="toxigen-assets-"))))
