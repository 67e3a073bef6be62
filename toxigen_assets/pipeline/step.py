"""What an asset is made from, and bringing it up to date. `assets.py` shows this to Dagster.

A partition is redone when its fingerprint changes: the settings, models and files that it `uses`,
and the content of the partitions that it reads. So work upstream that changes nothing stops there.
"""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toxigen_assets.errors import UserError
from toxigen_assets.memory import release_unused
from toxigen_assets.models.served.endpoint import usage
from toxigen_assets.progress import log
from toxigen_assets.project import GENERAL, Project
from toxigen_assets.storage.artifacts import Artifact, Record, prune
from toxigen_assets.storage.digests import digest
from toxigen_assets.storage.parquet import write_parquet

if TYPE_CHECKING:
    import pandas as pd

MODES = ["alice", "top_k"]
CHECKPOINTS = ["seeds_only", "top_k", "alice", "combined"]
# Marks the fingerprint of work with failed requests: usable, but retried by the next run.
INCOMPLETE = " incomplete"

Key = Mapping[str, str]  # a value for each dimension; empty for an unpartitioned asset
Dimensions = Callable[[Project], dict[str, list[str]]]


def by_group(project: Project) -> dict[str, list[str]]:
    return {"group": list(project.groups)}


def by_group_and_mode(project: Project) -> dict[str, list[str]]:
    return {"group": list(project.groups), "mode": MODES}


def by_group_or_general(project: Project) -> dict[str, list[str]]:
    return {"group": [GENERAL, *project.groups]}


def by_checkpoint(_: Project) -> dict[str, list[str]]:
    return {"checkpoint": CHECKPOINTS}


def key_name(key: Key) -> str:
    return "|".join(key.values())


@dataclass
class Result:
    """One finished partition. With no `table`, the step has written the artifact itself."""

    key: Key = field(default_factory=dict)
    table: "pd.DataFrame | None" = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    checks: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Step:
    build: Callable[[Project, list[Key]], Iterator[Result]]
    lane: str
    uses: Callable[[Project, Key], Any]
    reads: Sequence["Step"] = ()
    also_reads: Sequence["Step"] = ()  # already upstream, so left out of the lineage
    may_read: Callable[[Project], Sequence["Step"]] = lambda _: ()  # under some settings
    observes: Sequence[str] = ()  # source assets, for the lineage
    dimensions: Dimensions = lambda _: {}
    columns: Mapping[str, str] = field(default_factory=dict)
    file: str = "{partition}.parquet"  # under artifacts/<asset>/
    mode: str | None = None  # the one decoding mode that its rows have
    gates: Mapping[str, str] = field(default_factory=dict)  # checks that stop what follows
    checks: Mapping[str, str] = field(default_factory=dict)
    # False when `uses` covers the part of its inputs that matters to each partition.
    uses_whole_inputs: bool = True
    scheduled: bool = False  # refreshed by the slang schedule
    intact: Callable[[Project], bool] = lambda _: True

    @property
    def name(self) -> str:
        return self.build.__name__

    def inputs(self, project: Project) -> list["Step"]:
        return [*self.reads, *self.also_reads, *self.may_read(project)]

    def keys(self, project: Project, needed_by: Key | None = None) -> list[Key]:
        dimensions, wanted = self.dimensions(project), needed_by or {}
        if self.mode and wanted.get("mode", self.mode) != self.mode:
            return []
        values = [
            [value for value in choices if wanted.get(name, value) == value]
            for name, choices in dimensions.items()
        ]
        return [dict(zip(dimensions, chosen, strict=True)) for chosen in product(*values)]

    def artifact(self, project: Project, key: Key | None = None) -> Artifact:
        file = self.file.format(partition="-".join((key or {}).values()) or self.name)
        return Artifact(project.artifacts / self.name / file)

    def path(self, project: Project, key: Key | None = None) -> Path:
        return self.artifact(project, key).path

    def read(self, project: Project, *needed_by: Key) -> "pd.DataFrame":
        """The partitions that these keys need, or all of them."""
        import pandas as pd

        keys = [key for wanted in needed_by or [{}] for key in self.keys(project, wanted)]
        tables = [pd.read_parquet(self.path(project, key)) for key in keys]
        return pd.concat(tables, ignore_index=True)

    def previous(self, project: Project) -> "pd.DataFrame | None":
        """The table that is about to be replaced, if it can be read."""
        try:
            return self.read(project)
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            log.warning(f"{self.name} cannot be read, and is treated as missing.")
            return None

    def snapshot(self, project: Project, key: Key) -> Path:
        """Where training keeps its state, so that a killed run can resume."""
        return self._snapshots(project, key) / self.fingerprint(project, key)

    def _snapshots(self, project: Project, key: Key) -> Path:
        return project.artifacts / ".cache" / "snapshots" / "-".join([self.name, *key.values()])

    def record(self, project: Project, key: Key | None = None) -> Record:
        record = self.artifact(project, key).record()
        label = f"{self.name} ({key_name(key)})" if key else self.name
        if record is None:
            raise UserError(
                f"{label} is missing or damaged. Materialize it first, in the web UI or with "
                f"`toxigen-assets run {self.name}`."
            )
        if failed := [gate for gate in self.gates if not record.checks[gate]]:
            raise UserError(f"{label} failed its check '{failed[0]}': {self.gates[failed[0]]}")
        return record

    def fingerprint(self, project: Project, key: Key) -> str:
        inputs = [
            step.record(project, needed).digest
            for step in self.inputs(project)
            for needed in step.keys(project, key)
        ]
        common = project.settings.language, inputs if self.uses_whole_inputs else []
        return digest(key, list(self.columns), common, self.uses(project, key))

    def stale(self, project: Project, keys: Sequence[Key]) -> dict[str, str]:
        """The new fingerprint of each of these partitions that is out of date, by its name."""
        intact, found = self.intact(project), {}
        for key in keys:
            record, fingerprint = (
                self.artifact(project, key).record(),
                self.fingerprint(project, key),
            )
            if not (intact and record and record.fingerprint == fingerprint):
                found[key_name(key)] = fingerprint
        return found

    def usable(self, project: Project, key: Key) -> bool:
        record, wanted = self.artifact(project, key).record(), self.fingerprint(project, key)
        return record is not None and record.fingerprint in (wanted, wanted + INCOMPLETE)

    def update(self, project: Project, keys: Sequence[Key]) -> None:
        """The caller holds the project's lock."""
        wanted = [self.artifact(project, key) for key in self.keys(project)]
        if "only_groups" not in project.overrides:  # which lasts for this run alone
            prune(project.artifacts / self.name, keep=wanted)
        if not (stale := self.stale(project, keys)):
            log.info(f"{self.name}: up to date")
            return
        log.info(f"{self.name}: building" + (f" {len(stale)} of {len(keys)}" if keys[0] else ""))
        started, before = time.monotonic(), usage.copy()
        for result in self.build(project, [key for key in keys if key_name(key) in stale]):
            artifact, metadata = self.artifact(project, result.key), dict(result.metadata)
            if result.table is not None:
                with artifact.replacing() as draft:
                    write_parquet(result.table, self.columns, draft)
                metadata["dagster/row_count"] = len(result.table)
            used = usage - before  # by all the partitions built together
            metadata |= {f"server {what}": count for what, count in used.items()}
            fingerprint = stale[key_name(result.key)] + INCOMPLETE * bool(used["failed"])
            artifact.seal(fingerprint, metadata, result.checks)
            # Only now is a trained model safe. The snapshots of abandoned runs go too.
            shutil.rmtree(self._snapshots(project, result.key), ignore_errors=True)
        if failed := (usage - before)["failed"]:
            log.warning(f"{self.name}: {failed:,} requests failed. Run again to retry only those.")
        release_unused()
        log.info(f"{self.name}: done in {time.monotonic() - started:.0f} s")


def partitions_of(
    rows: "pd.DataFrame", keys: Sequence[Key]
) -> Iterator[tuple[Key, "pd.DataFrame"]]:
    for key in keys:
        yield key, rows[(rows[list(key)] == list(key.values())).all(axis=1)]


def step(**options: Any) -> Callable[[Callable[[Project, list[Key]], Iterator[Result]]], Step]:
    """The function's name is the asset's, and its docstring says what one row is."""
    return lambda build: Step(build, **options)
