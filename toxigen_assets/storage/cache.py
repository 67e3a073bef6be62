"""Model outputs, kept by the digest of everything that decides them."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from toxigen_assets.errors import UserError
from toxigen_assets.progress import Progress
from toxigen_assets.storage.digests import digest
from toxigen_assets.storage.disk import writing_in

Item = TypeVar("Item")
Batches = Iterable[Mapping[int, Any]]

# As bytes, because the error for damaged text would quote it.
_VALUE = "CAST(value AS BLOB)"
_SEAL = f"seal(CAST(key AS BLOB), {_VALUE})"
_SOUND_ROWS = f"SELECT key, {_VALUE} FROM rows WHERE checksum = {_SEAL}"
_INSERT = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?)"


class Cache:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._used: set[str] = set()

    def fill(
        self,
        what: str,
        settings: Any,
        items: Sequence[Item],
        compute: Callable[[list[Item]], Batches],
    ) -> list[Any]:
        """One JSON value for each item, computing only those never seen under `settings`.

        `compute` yields batches keyed by position in its argument. Each is committed as it
        arrives, so a killed run loses only the batch in flight. An item that it leaves out or
        gives as None has failed: it comes back as None, and is computed again next time.
        """
        scope = digest(settings)
        keys = [digest(scope, item) for item in items]
        self._used.update(keys)
        with self._open() as database:
            query = f"{_SOUND_ROWS} AND key IN (SELECT value FROM json_each(?))"
            stored = database.execute(query, [json.dumps(keys)])
            found = {key: row for key, value in stored if (row := _decoded(value)) is not None}
            missing = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
            pending, progress = list(missing), Progress(what, len(missing))
            for batch in compute(list(missing.values())) if missing else ():
                rows = {
                    pending[at]: json.dumps(row) for at, row in batch.items() if row is not None
                }
                sealed = [(*row, _seal(*map(str.encode, row))) for row in rows.items()]
                with database:
                    database.executemany(_INSERT, sealed)
                found |= {key: json.loads(value) for key, value in rows.items()}
                progress.advance(len(batch))
        return [found.get(key) for key in keys]

    def discard(self, unwanted: Callable[[Any], bool]) -> None:
        with self._open() as database, database:
            database.execute(f"DELETE FROM rows WHERE checksum IS NOT {_SEAL}")
            rows = ((key, _decoded(value)) for key, value in database.execute(_SOUND_ROWS))
            keys = [[key] for key, value in rows if value is None or unwanted(value)]
            database.executemany("DELETE FROM rows WHERE key = ?", keys)

    def keep_only_used(self) -> None:
        """Erase every row that no `fill` on this object has asked for."""
        with self._open() as database, database:
            query = "DELETE FROM rows WHERE key NOT IN (SELECT value FROM json_each(?))"
            database.execute(query, [json.dumps(list(self._used))])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path)) as database, writing_in(self.path.parent):
                database.execute("PRAGMA secure_delete = ON")
                database.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value)")
                database.create_function("seal", 2, _seal, deterministic=True)
                _add_checksums(database)
                yield database
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"Cannot use the cache {self.path}: {error}. If it is damaged, delete it and run "
                "again. Finished assets are kept."
            ) from error


def _seal(key: bytes | None, value: bytes | None) -> str:
    return xxhash.xxh3_64_hexdigest((key or b"") + (value or b""))


def _add_checksums(database: sqlite3.Connection) -> None:
    """Once for each file. Rows from a version without checksums are taken as they are."""
    query = "SELECT 1 FROM pragma_table_info('rows') WHERE name = 'checksum'"
    if not database.execute(query).fetchall():
        with database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute(query).fetchall():  # Another process may have come first.
                database.execute("ALTER TABLE rows ADD COLUMN checksum")
                database.execute(f"UPDATE rows SET checksum = {_SEAL}")


def _decoded(value: bytes) -> Any:
    """None for a damaged row, which is then computed again."""
    try:
        return json.loads(value)
    except ValueError:
        return None


def in_chunks(
    compute: Callable[..., Iterable[Any]], size: int, *models: Any
) -> Callable[[list[Item]], Batches]:
    """Adapt a list-in, list-out function for `Cache.fill`. `models` follow the list."""

    def batches(items: list[Item]) -> Batches:
        for start in range(0, len(items), size):
            yield dict(enumerate(compute(items[start : start + size], *models), start))

    return batches
