"""`init`: creating a project from a profile."""

import shutil
from pathlib import Path

from toxigen_assets.errors import UserError

PACKAGE = Path(__file__).parents[1]
PROFILES = PACKAGE / "profiles"


def create_project(folder: Path, profile: str) -> None:
    data = PACKAGE / "starter" / ("ko" if profile == "korean" else "en")
    if not data.is_dir():  # in a clone, the English data is the root project's
        data = PACKAGE.parent
    copies = {name: data / name for name in ("seeds", "slang_corpus", "data")}
    copies |= {name: PROFILES / name for name in ("workspace.yaml", "dagster.yaml", "policy.toml")}
    copies |= {"toxigen.toml": PROFILES / f"{profile}.toml", ".gitignore": PROFILES / "gitignore"}
    if taken := [name for name in copies if (folder / name).exists()]:
        raise UserError(f"{folder / taken[0]} already exists. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in copies.items():
        if source.is_dir():
            shutil.copytree(source, folder / name, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, folder / name)
