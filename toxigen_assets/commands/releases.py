"""`releases`: each release with its figures, and which one is in use."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from toxigen_assets.detector.release_folders import COMBINED, FIGURE_HEADERS, Release, Releases
from toxigen_assets.reports.terminal import printable
from toxigen_assets.storage.artifacts import Artifact


def list_releases(root: Path) -> None:
    releases, console = Releases(root), Console()
    for release in releases.all():
        mark = ", in use" if release.number == releases.in_use else ""
        print(f"{release.name.capitalize()}{mark}: made {release.time:%Y-%m-%d %H:%M} UTC")
        print(printable(f"Compared with {release.against} (in brackets). {release.reason}"))
        if release.figures:
            console.print(_figures(release))
        print()
    trained = Artifact(root / COMBINED).record()
    reason = releases.held_back().get(trained.digest) if trained else None
    if trained and reason and not releases.made_from(trained.digest):
        print(printable(f"The latest trained detector was held back. {reason}"))
    print(releases.standing())


def _figures(release: Release) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in FIGURE_HEADERS:
        table.add_column(header, overflow="fold")
    for cells in release.figure_cells():
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table
