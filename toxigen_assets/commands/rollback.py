"""`rollback`: put another release in use. It waits for no run and loads no model."""

from pathlib import Path

from toxigen_assets.detector.release_folders import Releases


def roll_back(root: Path, number: int | None) -> None:
    releases = Releases(root)
    releases.rollback(number)
    print(releases.standing())
