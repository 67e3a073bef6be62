"""The comments' vectors in embedded Chroma, under their ids. No text is stored.

`current.json` says what the store holds, and its hash names the folder that holds it. A published
folder never changes. Chroma writes even when it only reads, so it is always given a copy.
New vectors are also saved in `unpublished/` until their store is, so a stopped refresh keeps them.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from toxigen_assets.errors import UserError
from toxigen_assets.models.protocols import Embedder, Floats
from toxigen_assets.progress import Progress
from toxigen_assets.storage.artifacts import Artifact
from toxigen_assets.storage.digests import digest, path_digest
from toxigen_assets.storage.disk import replacing, writing_in

if TYPE_CHECKING:
    from chromadb import Collection

POINTER = "current.json"
_CONTENTS = "contents.json"
_DRAFT = "store-draft"
_UNPUBLISHED = "unpublished"
_BATCH = 4096  # Chroma refuses more than 5,461 rows a call
_MOST_DELETED = 0.1  # deleted rows stay in the search graph, and many of them hide live ones

_Vectors = tuple[list[str], Floats]


class Refresh(NamedTuple):
    embedded: int
    reused: int
    removed: int


class _Contents(NamedTuple):
    embedder: str = ""
    ids: Sequence[str] = ()
    deleted: int = 0  # since the search graph was last built


def refresh_store(folder: Path, comments: pd.DataFrame, embedder: Embedder) -> Refresh:
    """Make the store hold exactly these comments. The caller keeps other users out meanwhile."""
    try:
        with writing_in(folder):
            done = _refresh(folder, comments, embedder)
    finally:  # On a full disk, the draft would leave no room to record the failure.
        shutil.rmtree(folder / _DRAFT, ignore_errors=True)
    shutil.rmtree(folder / _UNPUBLISHED, ignore_errors=True)
    return done


def _refresh(folder: Path, comments: pd.DataFrame, embedder: Embedder) -> Refresh:
    texts = dict(zip(comments["id"].tolist(), comments["text"].tolist(), strict=True))
    ids = sorted(texts)
    summary = {"embedder": embedder.identity, "comments": len(ids), "ids": digest(ids)}
    pointer = json.dumps(summary).encode()
    current, target = _current(folder), _named_by(folder, pointer)
    _sweep(folder, keep=current)
    if current == target:
        return Refresh(embedded=0, reused=len(ids), removed=0)

    old = _Contents(*json.loads((current / _CONTENTS).read_bytes())) if current else _Contents()
    removed = sorted(set(old.ids) - texts.keys())
    reused = texts.keys() & old.ids if old.embedder == embedder.identity else set()
    new = {key: texts[key] for key in ids if key not in reused}
    deleted = old.deleted + len(removed)
    # The draft has a name of its own: the pointer may still name a damaged `target`.
    draft, added = folder / _DRAFT, _vectors(folder / _UNPUBLISHED, new, embedder)
    if current and reused and deleted <= _MOST_DELETED * len(ids):
        shutil.copytree(current / "chroma", draft / "chroma")
        _update(draft, removed, added)
    else:
        deleted = 0
        if current and reused:
            _copy_vectors(current, draft, sorted(reused))
        _update(draft, [], added)

    (draft / _CONTENTS).write_text(json.dumps(_Contents(embedder.identity, ids, deleted)))
    (draft / "checksum").write_bytes(_checksum(draft))
    draft.rename(target)
    with replacing(folder / POINTER) as new_pointer:
        new_pointer.write_bytes(pointer)
    _sweep(folder, keep=target)
    return Refresh(embedded=len(new), reused=len(reused), removed=len(removed))


def nearest(folder: Path, vectors: Floats, count: int) -> list[list[str]]:
    """Up to `count` ids for each vector, best first. Opening is the slow part: ask in bulk."""
    current = _current(folder)
    if current is None:
        raise UserError(
            f"The slang store in {folder} is missing or damaged. "
            "Rebuild it with `toxigen-assets run slang_vector_store`."
        )
    with _open_copy(current) as collection:
        count = min(count, collection.count())
        if count == 0:
            return [[] for _ in vectors]
        return [
            ids
            for batch in _batches(len(vectors), max(1, _BATCH // count))
            for ids in collection.query(vectors[batch], n_results=count, include=[])["ids"]
        ]


def is_intact(folder: Path) -> bool:
    """Whether there is a store, with every byte as it was published."""
    return _current(folder) is not None


def _vectors(saved: Path, texts: Mapping[str, str], embedder: Embedder) -> Iterator[_Vectors]:
    """Those that an earlier attempt saved, whatever has come or gone since, and then the rest."""
    left = set(texts)
    for path in sorted(saved.glob("*.npy")):
        record = Artifact(path).record()
        if record and record.fingerprint == embedder.identity:
            rows = {key: row for row, key in enumerate(record.metadata["ids"]) if key in left}
            left -= rows.keys()
            if rows:
                yield list(rows), np.load(path)[list(rows.values())]
    ids, progress = sorted(left), Progress("Embedding", len(left))
    for batch in _batches(len(ids)):
        vectors = embedder.embed([texts[key] for key in ids[batch]])
        artifact = Artifact(saved / f"{digest(ids[batch])}.npy")
        with artifact.replacing() as draft, draft.open("wb") as file:
            np.save(file, vectors)
        artifact.seal(embedder.identity, {"ids": ids[batch]}, {})
        progress.advance(len(vectors))
        yield ids[batch], vectors


def _update(draft: Path, removed: list[str], added: Iterable[_Vectors]) -> None:
    with _open(draft) as collection:
        for batch in _batches(len(removed)):
            collection.delete(removed[batch])
        for ids, vectors in added:
            collection.add(ids, vectors)


def _copy_vectors(store: Path, draft: Path, ids: list[str]) -> None:
    with _open_copy(store) as source, _open(draft) as collection:
        for batch in _batches(len(ids)):
            rows = source.get(ids[batch], include=["embeddings"])
            collection.add(rows["ids"], np.asarray(rows["embeddings"], np.float32))


@contextmanager
def _open(store: Path) -> Iterator["Collection"]:
    import chromadb  # a second or so, which a refresh with nothing new need not pay

    settings = chromadb.Settings(anonymized_telemetry=False)
    client: Any = chromadb.PersistentClient(store / "chroma", settings)  # its type omits `with`
    with client:
        yield client.get_or_create_collection(
            "comments",
            embedding_function=None,
            configuration={
                "hnsw": {
                    "space": "cosine",
                    "max_neighbors": 32,
                    "ef_construction": 128,
                    "ef_search": 512,
                    "sync_threshold": 2,  # rows not yet synced are indexed again at every opening
                }
            },
        )


@contextmanager
def _open_copy(store: Path) -> Iterator["Collection"]:
    with TemporaryDirectory(prefix="slang-store-") as scratch, writing_in(Path(scratch)):
        shutil.copytree(store / "chroma", Path(scratch, "chroma"))
        with _open(Path(scratch)) as collection:
            yield collection


def _named_by(folder: Path, pointer: bytes) -> Path:
    return folder / f"store-{digest(pointer.hex())}"


def _current(folder: Path) -> Path | None:
    try:
        store = _named_by(folder, (folder / POINTER).read_bytes())
        return store if (store / "checksum").read_bytes() == _checksum(store) else None
    except FileNotFoundError:
        return None


def _checksum(store: Path) -> bytes:
    files = [store / _CONTENTS, *sorted(store.glob("chroma/**/*.*"))]
    return digest([path_digest(file) for file in files]).encode()


def _sweep(folder: Path, keep: Path | None) -> None:
    for path in folder.glob("store-*"):
        if path.is_file():
            path.unlink()
        elif path != keep:
            shutil.rmtree(path)


def _batches(length: int, size: int = _BATCH) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))
