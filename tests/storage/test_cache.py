import sqlite3
from contextlib import closing

import pytest

from toxigen_assets.storage.cache import Cache, in_chunks
from toxigen_assets.storage.digests import digest


def fill(cache, texts, compute=str.upper):
    return cache.fill("Shouting", "a", texts, in_chunks(lambda chunk: map(compute, chunk), 2))


def test_rows_that_nothing_asked_for_are_erased(tmp_path):
    fill(Cache(tmp_path / "rows"), ["kept", "deleted comment"])
    cache = Cache(tmp_path / "rows")
    fill(cache, ["kept"])
    fill(cache, ["new"])
    cache.keep_only_used()
    assert b"DELETED COMMENT" not in cache.path.read_bytes()
    assert fill(cache, ["kept", "new", "deleted comment"], len) == ["KEPT", "NEW", 15]


def changed(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


@pytest.mark.parametrize("damage", ["value = '\"OTHER\"'", "value = NULL", "checksum = NULL"])
def test_a_damaged_row_is_computed_again_even_if_it_parses(tmp_path, damage):
    cache = Cache(tmp_path / "rows")
    fill(cache, ["one", "three"])
    changed(cache.path, f"UPDATE rows SET {damage} WHERE value LIKE '%ONE%'")
    assert fill(cache, ["one", "three"], len) == [3, "THREE"]


def test_rows_from_before_checksums_are_kept_and_then_guarded(tmp_path):
    cache = Cache(tmp_path / "rows")
    changed(cache.path, "CREATE TABLE rows (key TEXT PRIMARY KEY, value)")
    changed(cache.path, "INSERT INTO rows VALUES (?, ?)", digest(digest("a"), "one"), '"PAID"')
    assert fill(cache, ["one"]) == ["PAID"]
    changed(cache.path, "UPDATE rows SET value = ?", '"PAIN"')
    assert fill(cache, ["one"]) == ["ONE"]
