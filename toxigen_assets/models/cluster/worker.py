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

_one_task_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Recipe:
    """How a worker makes its own copy of a model."""

    classifies: bool
    name: str  # with its revision, and with a digest in place of each folder
    folders: tuple[str, ...]  # those digests
    language: str
    precision: str
    identity: str


@dataclass
class SentPiece(WorkerPlugin):
    """Part of a model's file. The scheduler keeps plugins, so workers that join later get it."""

    folder: str
    file: str
    offset: int
    content: bytes

    def setup(self, worker: Worker) -> None:
        path = Path(worker.local_directory, self.folder, self.file)
        path.parent.mkdir(exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(self.offset)
            file.write(self.content)
        self.content = b""


def sent_pieces(dask_scheduler: Any) -> list[str]:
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
    name = recipe.name
    for folder in set(recipe.folders):
        name = name.replace(folder, str(Path(get_worker().local_directory, folder)))
    model: Any = kind(name, recipe.language, recipe.precision)
    if model.identity != recipe.identity:
        raise UserError(
            f"A worker has '{model.identity}', and this machine has '{recipe.identity}'. "
            "Set a precision that both support."
        )
    return model
