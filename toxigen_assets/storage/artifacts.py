"""Artifacts on disk: each appears whole or not at all, beside a record of what made it."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from toxigen_assets.errors import UserError
from toxigen_assets.storage.digests import path_digest
from toxigen_assets.storage.disk import remove, replacing

FORMAT_VERSION = 1


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Record(_Versioned):
    fingerprint: str  # of everything that went in
    digest: str  # of what came out
    metadata: dict[str, Any]
    checks: dict[str, bool | None]  # None where there was nothing to judge by
    facts: dict[str, Any] = {}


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

    def replacing(self) -> AbstractContextManager[Path]:
        return replacing(self.path)

    def seal(
        self,
        fingerprint: str,
        metadata: Mapping[str, Any],
        checks: Mapping[str, bool | None],
        facts: Mapping[str, Any] | None = None,
    ) -> None:
        record = Record(
            fingerprint=fingerprint,
            digest=path_digest(self.path),
            metadata=dict(metadata),
            checks=dict(checks),
            facts=dict(facts or {}),
        )
        with replacing(self._record_path) as draft:
            draft.write_text(record.model_dump_json(fallback=_plain), "utf-8")


def prune(folder: Path, keep: Collection[Artifact]) -> None:
    """Remove the artifacts of partitions that no longer exist. Other files are not ours."""
    for record_path in folder.glob(".*.json"):
        artifact = Artifact(folder / record_path.stem[1:])
        if artifact not in keep:
            remove(artifact.path, record_path)


def _plain(value: Any) -> Any:
    """A table as its rows, and a NumPy number as Python's."""
    return value.to_dict("records") if hasattr(value, "columns") else value.item()
