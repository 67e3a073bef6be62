"""Files that remember which commit a model's name stood for."""

import json
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from toxigen_assets.errors import UserError
from toxigen_assets.storage.disk import replacing

PINS = "models.lock"


def project_pins() -> Path | None:
    return Path(PINS) if Path("toxigen.toml").exists() else None


def user_pins() -> Path:
    return user_cache_path("toxigen-assets") / PINS


def pinned(file: Path, name: str, find: Callable[[], str]) -> str:
    """The commit that `file` has for `name`. If it has none, it records the one found."""
    if commit := _read(file).get(name):
        return commit
    commit = find()
    # The web UI and a run may both get here.
    with FileLock(user_pins().with_name(".pinning")):
        pins = {name: commit} | _read(file)
        with replacing(file) as draft:
            draft.write_text(json.dumps(pins, indent=1, sort_keys=True) + "\n", "utf-8")
    return pins[name]


def _read(file: Path) -> dict[str, str]:
    try:
        pins = json.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError:
        pins = None
    if not isinstance(pins, dict) or not all(isinstance(each, str) for each in pins.values()):
        raise UserError(f"{file} is damaged. Restore it, or delete it to pin the models afresh.")
    return pins
