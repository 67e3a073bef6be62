"""Which names are those of tables. Importing this does not import pandas."""

from pathlib import PurePath

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".txt")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")


def uncompressed(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def table_format(path: PurePath) -> str | None:
    """One of SUFFIXES, or None for any other file."""
    suffix = uncompressed(path).suffix.lower()
    if suffix in (".parquet", ".xlsx") and path != uncompressed(path):
        return None
    return suffix if suffix in SUFFIXES else None
