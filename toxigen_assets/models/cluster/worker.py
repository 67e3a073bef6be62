"""What runs on Dask's scheduler and workers. Both unpickle it, so importing it needs no torch."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

from toxigen_assets.errors import UserError
from toxigen_assets.process import own_process
from toxigen_assets.storage.digests import path_digest

_one_task_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Recipe:
    """How a worker makes its own copy of a model."""

    classifies: bool
    name: str  # on the Hub, or of a folder that was sent
    sent: bool
    language: str
    precision: str
    identity: str


class SentFolder(WorkerPlugin):
    """The scheduler keeps a plugin, so workers that join or restart get the files too."""

    def __init__(self, folder: Path) -> None:
        self.name = path_digest(folder)
        files = [file for file in folder.iterdir() if file.is_file() and file.name[0] != "."]
        self.files = {file.name: file.read_bytes() for file in files}

    def setup(self, worker: Worker) -> None:
        folder = Path(worker.local_directory, self.name)
        folder.mkdir(exist_ok=True)
        while self.files:
            name, content = self.files.popitem()
            (folder / name).write_bytes(content)


def sent_folders(dask_scheduler: Any) -> list[str]:
    return list(dask_scheduler.worker_plugins)


def call(method: str, how: Any, rows: list[Any], model: Any) -> list[Any]:
    found = {at: row for batch in getattr(model, method)(rows, how) for at, row in batch.items()}
    return [found[at] for at in range(len(rows))]


def run(compute: Callable[..., Sequence[Any]], rows: list[Any], recipes: list[Recipe]) -> Any:
    with _one_task_at_a_time:
        return compute(rows, *map(load, recipes))


@lru_cache(maxsize=2)  # ALICE needs a generator and a detector together
def load(recipe: Recipe) -> Any:
    from toxigen_assets.models.local.classifier import LocalClassifier
    from toxigen_assets.models.local.language_model import LocalLanguageModel

    own_process()
    kind = LocalClassifier if recipe.classifies else LocalLanguageModel
    name = str(Path(get_worker().local_directory, recipe.name)) if recipe.sent else recipe.name
    model: Any = kind(name, recipe.language, recipe.precision)
    if model.identity != recipe.identity:
        raise UserError(
            f"A worker has '{model.identity}', and this machine has '{recipe.identity}'. "
            "Download the same revision on both, and set a precision that both support."
        )
    return model
