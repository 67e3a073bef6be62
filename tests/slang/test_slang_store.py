import shutil
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.slang.store import POINTER, is_intact, nearest, refresh_store


class HashingEmbedder:
    def __init__(self, identity="hashing", width=16):
        self.identity, self.width, self.seen = identity, width, []

    def embed(self, texts):
        self.seen += texts
        seeds = (zlib.crc32(text.encode()) for text in texts)
        rows = np.array([np.random.default_rng(seed).normal(size=self.width) for seed in seeds])
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def comments(numbers):
    return pd.DataFrame([(f"id{n}", f"comment {n}") for n in numbers], columns=["id", "text"])


def search(folder, numbers, count=1, width=16):
    vectors = HashingEmbedder(width=width).embed(comments(numbers)["text"].tolist())
    return nearest(folder, vectors, count)


def held(folder):
    return sorted(int(key[2:]) for key in search(folder, [0], 1000)[0])


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


@pytest.fixture(scope="module")
def thirty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built") / "not" / "yet"
    assert refresh_store(folder, comments(range(30)), HashingEmbedder()) == (30, 0, 0)
    return folder


@pytest.fixture
def store(thirty, tmp_path):
    return shutil.copytree(thirty, tmp_path / "store")


def test_results_are_in_order_of_cosine(store):
    vectors = HashingEmbedder().embed(comments(range(30))["text"].tolist())
    exact = np.argsort(-vectors @ vectors.T)
    assert nearest(store, vectors, 99) == [[f"id{n}" for n in row] for row in exact]
    assert nearest(store, vectors[:2], 0) == [[], []]
    assert nearest(store, vectors[:0], 9) == []


def test_many_queries(store):
    found = search(store, list(range(30)) * 130, 9)
    assert [ids[0] for ids in found] == [f"id{n}" for n in range(30)] * 130


def test_more_comments_than_chroma_takes_at_once(tmp_path):
    refresh_store(tmp_path, comments(range(5500)), HashingEmbedder(width=4))
    assert search(tmp_path, [0, 999, 5499], width=4) == [["id0"], ["id999"], ["id5499"]]


@pytest.mark.parametrize("removed", [1, 20], ids=["updated", "graph rebuilt"])
def test_only_new_comments_are_embedded(store, removed):
    embedder = HashingEmbedder()
    counts = refresh_store(store, comments(range(removed, 32)), embedder)
    assert counts == (2, 30 - removed, removed)
    assert embedder.seen == ["comment 30", "comment 31"]
    assert held(store) == list(range(removed, 32))
    assert not any(b"comment 0" in content for _, content in files(store).values())
    assert len(list(store.iterdir())) == 2


@pytest.mark.parametrize(
    ("identity", "damaged", "embedded"),
    [("hashing", False, [34]), ("hashing", True, [31, 32, 33, 34]), ("other", False, range(35))],
)
def test_a_stopped_refresh_keeps_its_vectors(store, monkeypatch, identity, damaged, embedded):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("chromadb.Collection.add", None)
        refresh_store(store, comments(range(34)), HashingEmbedder())
    if damaged:
        next(store.rglob("*.npy")).write_bytes(b"")
    embedder, numbers = HashingEmbedder(identity), [n for n in range(35) if n != 30]
    refresh_store(store, comments(numbers), embedder)
    assert set(embedder.seen) == {f"comment {n}" for n in embedded if n != 30}
    assert held(store) == numbers
    assert search(store, numbers) == [[f"id{n}"] for n in numbers]
    assert len(list(store.iterdir())) == 2


def test_every_comment_stays_reachable_as_comments_come_and_go(store):
    random = np.random.default_rng(0)
    for size in [390, 390, 390, 390, 390, 200]:
        numbers = random.choice(400, size, replace=False)
        refresh_store(store, comments(numbers), HashingEmbedder())
        assert search(store, numbers) == [[f"id{n}"] for n in numbers]
    assert held(store) == sorted(numbers)


def test_reading_and_an_idle_refresh_write_nothing(store):
    before, embedder = files(store), HashingEmbedder()
    search(store, [1])
    assert refresh_store(store, comments(reversed(range(30))), embedder) == (0, 30, 0)
    assert embedder.seen == []
    assert files(store) == before


def test_another_embedder_rebuilds_and_the_pointer_has_no_history(store):
    pointer = (store / POINTER).read_bytes()
    assert refresh_store(store, comments(range(30)), HashingEmbedder("wide", 32)) == (30, 0, 0)
    assert (store / POINTER).read_bytes() != pointer
    assert search(store, [7], width=32) == [["id7"]]
    refresh_store(store, comments(range(31)), HashingEmbedder())
    refresh_store(store, comments(range(30)), HashingEmbedder())
    assert (store / POINTER).read_bytes() == pointer


def test_an_empty_corpus(store):
    assert refresh_store(store, comments([]), HashingEmbedder()) == (0, 0, 30)
    assert search(store, [1, 2], 9) == [[], []]
    assert refresh_store(store, comments([5]), HashingEmbedder()) == (1, 0, 0)
    assert held(store) == [5]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (POINTER, Path.unlink),
        (POINTER, lambda path: path.write_bytes(b"\xff")),
        ("contents.json", lambda path: path.write_text("[")),
        ("chroma.sqlite3", Path.unlink),
        ("data_level0.bin", lambda path: path.write_bytes(path.read_bytes()[::-1])),
    ],
)
def test_damage_is_reported_and_then_repaired(store, name, damage):
    damage(next(store.rglob(name)))
    assert not is_intact(store)
    with pytest.raises(UserError, match="run slang_vector_store"):
        search(store, [1])
    assert refresh_store(store, comments(range(30)), HashingEmbedder()) == (30, 0, 0)
    assert is_intact(store)


KILLED_REFRESH = """
import os, pathlib, shutil, signal, sys
from test_slang_store import *
{victim} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
refresh_store(pathlib.Path(sys.argv[1]), comments(range(1, 32)), HashingEmbedder())
"""


@pytest.mark.parametrize(
    ("victim", "visible"),
    [
        ("HashingEmbedder.embed", range(30)),
        ("pathlib.Path.replace", range(30)),
        ("shutil.rmtree", range(1, 32)),
    ],
    ids=["while building", "before the swap", "after the swap"],
)
def test_a_killed_refresh_leaves_a_whole_store(store, victim, visible):
    assert held(store) == list(range(30))
    command = [sys.executable, "-c", KILLED_REFRESH.format(victim=victim), store]
    assert subprocess.run(command, cwd=Path(__file__).parent).returncode == -signal.SIGKILL
    assert held(store) == list(visible)
    refresh_store(store, comments(range(1, 32)), HashingEmbedder())
    assert held(store) == list(range(1, 32))
    assert len(list(store.iterdir())) == 2
