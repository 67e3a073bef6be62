"""Local models' work, spread over Dask workers that share no disk with the project."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from toxigen_assets.errors import UserError
from toxigen_assets.models.cluster.worker import Recipe, SentPiece, call, run, sent_pieces
from toxigen_assets.models.hub import model_identity
from toxigen_assets.models.local.classifier import LocalClassifier
from toxigen_assets.models.local.language_model import LocalLanguageModel
from toxigen_assets.models.names import parse_name
from toxigen_assets.models.protocols import Completion, Request, Sampling
from toxigen_assets.storage.digests import path_digest

ROWS_AT_ONCE = 256
PIECE_BYTES = 1 << 26  # Dask cannot send a value of 4 GiB.
SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 300


@dataclass(frozen=True)
class Cluster:
    scheduler: str
    language: str

    def language_model(self, name: str, precision: str) -> "ClusterModel":
        return ClusterModel(self, name, precision)

    def in_chunks(
        self, compute: Callable[..., Sequence[Any]], size: int, *models: Any
    ) -> Callable[[list[Any]], Iterator[dict[int, Any]]]:
        """As the cache's `in_chunks`, with each chunk run on a worker's copies of the models."""
        return partial(self._spread, compute, size, models)

    def _spread(
        self, compute: Callable[..., Sequence[Any]], size: int, models: Any, items: list[Any]
    ) -> Iterator[dict[int, Any]]:
        try:
            with Client(self.scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False) as client:
                client.wait_for_workers(1, SECONDS_FOR_A_WORKER)
                recipes = [self._send(client, model) for model in models]
                size = min(size, math.ceil(len(items) / max(1, len(client.nthreads()))))
                starts = {}
                for start in range(0, len(items), size):
                    # Inside a partial, Dask cannot mistake the rows for parts of a task graph.
                    task = partial(run, compute, items[start : start + size], recipes)
                    starts[client.submit(task, pure=False)] = start
                for future in as_completed(starts, loop=client.loop):
                    yield dict(enumerate(future.result(), starts.pop(future)))
        except (OSError, CancelledError, KilledWorker) as error:
            raise UserError(
                f"The cluster at {self.scheduler} failed ({type(error).__name__}). Check that its "
                "scheduler and workers are up and have enough memory, then run again to resume."
            ) from error

    def _send(self, client: Client, model: Any) -> Recipe:
        name = parse_name(model.name)
        sources = [Path(source) for source in (name.source, name.tokenizer) if source]
        folders = tuple(_send_folder(client, source) for source in sources if source.is_dir())
        classifies, portable = isinstance(model, LocalClassifier), model_identity(model.name)
        return Recipe(classifies, portable, folders, self.language, model.precision, model.identity)


def _send_folder(client: Client, folder: Path) -> str:
    """Returns its name on the workers."""
    name, sent = path_digest(folder), set(client.run_on_scheduler(sent_pieces))
    for path in (path for path in folder.iterdir() if path.is_file() and path.name[0] != "."):
        with path.open("rb") as file:
            for offset in range(0, max(1, path.stat().st_size), PIECE_BYTES):
                if (piece := f"{name}/{path.name}/{offset}") not in sent:
                    file.seek(offset)
                    content = file.read(PIECE_BYTES)
                    client.register_plugin(SentPiece(name, path.name, offset, content), piece)
    return name


class ClusterModel(LocalLanguageModel):
    """Has a local model's identity, so either finds the other's rows in the cache."""

    def __init__(self, cluster: Cluster, name: str, precision: str) -> None:
        super().__init__(name, cluster.language, precision)
        self.cluster = cluster

    def sample(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[dict[int, Completion]]:
        return self._on_workers("sample", requests, sampling)

    def answer_log_probs(
        self, prompts: Sequence[str], answers: Sequence[str]
    ) -> Iterator[dict[int, list[float]]]:
        return self._on_workers("answer_log_probs", prompts, answers)

    def _on_workers(self, method: str, rows: Sequence[Any], how: Any) -> Iterator[dict[int, Any]]:
        return self.cluster.in_chunks(partial(call, method, how), ROWS_AT_ONCE, self)(list(rows))
