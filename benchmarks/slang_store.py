"""Measure the slang store's memory, refresh cost and recall, on real comments and a real embedder.

Needs the public sets in $TOXIGEN_DATA_DIR. They fill a temporary store; nothing is trained on them.
"""

import argparse
import os
import random
import resource
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from toxigen_assets.models.local.embedder import LocalEmbedder
from toxigen_assets.models.protocols import Floats
from toxigen_assets.slang.corpus import collect_comments, length_faults
from toxigen_assets.slang.store import nearest, refresh_store

COLUMNS = {
    "davidson/labeled_data.csv": ["tweet"],
    "paradetox/paradetox.tsv": ["toxic", "neutral1", "neutral2", "neutral3"],
    "toxigen/annotated_train.csv": ["text"],
    "sbic/SBIC.v2.agg.dev.csv": ["post"],
    "dynahate/dev.csv": ["text"],
}
QUERIES = 500
DEPTH = 9


class Recorder:
    """Writes down each vector on its way into the store, for the exact search."""

    def __init__(self, embedder: LocalEmbedder, folder: Path) -> None:
        self.embedder, self.folder, self.identity = embedder, folder, embedder.identity
        self.texts: list[str] = []

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = self.embedder.embed(texts)
        self.texts += texts
        with (self.folder / "vectors").open("ab") as file:  # on disk, to stay out of peak memory
            vectors.tofile(file)
        return vectors

    def vectors(self, texts: Sequence[str]) -> Floats:
        recorded = np.fromfile(self.folder / "vectors", np.float32).reshape(len(self.texts), -1)
        return recorded[pd.Index(self.texts).get_indexer(pd.Index(texts))]


def retrievable(texts, history=None):
    found = pd.DataFrame({"text": texts, "source": "public", "time": pd.NaT})
    found["time"] = found["time"].dt.tz_localize("UTC")
    comments, _ = collect_comments(found, history, datetime.now(UTC), "en")
    return comments[length_faults(comments["text"], 4, 50).isna()]


def distinct(texts: list[str]) -> list[str]:
    return retrievable(texts)["text"].tolist()


def draw_comments(data: Path, count: int) -> list[str]:
    raw = []
    for name, columns in COLUMNS.items():
        table = pd.read_csv(data / name, sep="\t" if name.endswith(".tsv") else ",")
        raw += [text for column in columns for text in table[column].dropna()]
    rng = random.Random(0)
    real = texts = distinct(raw)
    while len(texts) < count:
        pairs = (map(str.split, rng.sample(real, 2)) for _ in range(count - len(texts)))
        texts = distinct(texts + [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs])
    print(f"{min(count, len(real)):,} real comments, {max(0, count - len(real)):,} recombined")
    return rng.sample(texts, count)


def recall(store: Path, comments: pd.DataFrame, vectors: Floats, queries: Floats) -> float:
    ids = comments["id"].to_numpy()
    hits = 0
    for query, found in zip(queries, nearest(store, queries, DEPTH), strict=True):
        hits += len(set(found) & set(ids[np.argpartition(vectors @ query, -DEPTH)[-DEPTH:]]))
    return hits / (len(queries) * DEPTH)


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, default=93_000)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()
    if "TOXIGEN_DATA_DIR" not in os.environ:
        parser.error("set TOXIGEN_DATA_DIR to the folder that holds the public sets")
    size, step = options.comments, options.comments // 100
    texts = draw_comments(Path(os.environ["TOXIGEN_DATA_DIR"]), size + 2 * step + QUERIES)
    stages = {
        "first build": texts[:size],
        "1% added": texts[: size + step],
        "1% added, 1% removed": texts[step : size + 2 * step],
    }
    embedder = LocalEmbedder(options.model)
    queries = embedder.embed(texts[-QUERIES:])

    with TemporaryDirectory() as scratch:
        recorder, store = Recorder(embedder, Path(scratch)), Path(scratch, "store")
        comments, seconds = None, []
        for stage, source in stages.items():
            start = time.perf_counter()
            comments = retrievable(source, comments)
            cleaning = time.perf_counter() - start
            counts = refresh_store(store, comments, recorder)
            seconds.append(time.perf_counter() - start)
            print(
                f"{stage}: {seconds[-1]:.1f} s ({cleaning:.1f} s cleaning), "
                f"{seconds[-1] / seconds[0]:.1%} of the first build, "
                f"peak memory {peak_gigabytes():.2f} GB, {counts}",
                flush=True,
            )
        assert comments is not None
        share = recall(store, comments, recorder.vectors(comments["text"].tolist()), queries)
        print(f"recall at {DEPTH} after both refreshes, {QUERIES} unseen queries: {share:.4f}")


if __name__ == "__main__":
    main()
