"""The one Dagster instance of `run` and `ui`, so that each shows what the other did."""

import os

from filelock import FileLock

from toxigen_assets.commands.init import PROFILES
from toxigen_assets.project import Project
from toxigen_assets.storage.disk import replacing


def use_dagster_home(project: Project) -> None:
    """History stays in the project, unless the user already has a Dagster home."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    if "DAGSTER_HOME" in os.environ:
        return
    home = project.root / ".dagster"
    home.mkdir(exist_ok=True)
    os.environ["DAGSTER_HOME"] = str(home)
    settings = project.root / "dagster.yaml"
    wanted = (settings if settings.exists() else PROFILES / "dagster.yaml").read_bytes()
    # Two processes that create Dagster's databases at once leave them unreadable.
    with FileLock(home / ".lock"):
        with replacing(home / "dagster.yaml") as draft:
            draft.write_bytes(wanted)
        if not (home / "history").exists():
            from toxigen_assets.defs.runner import create_history

            create_history()
