"""Artifacts on disk: each appears whole or not at all, beside a record of what made it."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from toxigen_assets.errors import UserError
from toxigen_assets.storage.digests import path_digest
from toxigen_assets.storage.disk import writing_in

FORMAT_VERSION = 1


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Record(_Versioned):
    fingerprint: str  # of everything that went in
    digest: str  # of what came out
    metadata: dict[str, Any]
    checks: dict[str, bool]


@dataclass(frozen=True)
class Artifact:
    """A Parquet file or a model's folder."""

    path: Path

    @property
    def _record_path(self) -> Path:
        # Parquet readers skip names that start with a dot, so an asset's folder reads as one table.
        return self.path.with_name(f".{self.path.name}.json")

    def record(self) -> Record | None:
        """None when the artifact is missing, unfinished or no longer what was written."""
        try:
            content = self._record_path.read_bytes()
            if _Versioned.model_validate_json(content).format_version > FORMAT_VERSION:
                raise UserError(f"{self.path} was written by a newer toxigen-assets. Upgrade it.")
            record = Record.model_validate_json(content)
            return record if record.digest == path_digest(self.path) else None
        except (FileNotFoundError, ValidationError):
            return None

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a hidden path to write to, which takes the artifact's place on success."""
        draft = self.path.with_name(f".{self.path.name}.draft")
        old = self.path.with_name(f".{self.path.name}.old")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        _remove(draft, old)
        try:
            with writing_in(self.path.parent):
                yield draft
            if self.path.is_dir():
                self.path.rename(old)
            draft.replace(self.path)
        finally:
            _remove(draft, old)

    def seal(
        self, fingerprint: str, metadata: Mapping[str, Any], checks: Mapping[str, bool]
    ) -> None:
        record = Record(
            fingerprint=fingerprint,
            digest=path_digest(self.path),
            metadata=dict(metadata),
            checks=dict(checks),
        )
        with Artifact(self._record_path).replacing() as draft:
            draft.write_text(record.model_dump_json(fallback=_plain), "utf-8")


def prune(folder: Path, keep: Collection[Artifact]) -> None:
    """Remove the artifacts of partitions that no longer exist. Other files are not ours."""
    for record_path in folder.glob(".*.json"):
        artifact = Artifact(folder / record_path.stem[1:])
        if artifact not in keep:
            _remove(artifact.path, record_path)


def _plain(value: Any) -> Any:
    """A table as its rows, and a NumPy number as Python's."""
    return value.to_dict("records") if hasattr(value, "columns") else value.item()


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
