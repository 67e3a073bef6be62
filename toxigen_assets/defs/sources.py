"""The user's files as external assets, so that the lineage shows when each was last edited."""

from collections.abc import Iterable
from pathlib import Path

import dagster as dg

from toxigen_assets.pipeline.detoxification.comments import slang_sources
from toxigen_assets.project import Project
from toxigen_assets.storage.digests import digest, path_digest
from toxigen_assets.tables.table_source import TableSource

SOURCES = [
    dg.AssetSpec(name, group_name=lane, description=description)
    for name, lane, description in [
        ("seed_files", "detection", "The demonstrations in seeds/."),
        ("evaluation_files", "detection", "The local tables in evaluation.sets."),
        ("slang_files", "detoxification", "slang_corpus/, and the local files in slang.sources."),
        ("votes", "detection", "Raters' answers, in reviews/votes.jsonl."),
    ]
]


def observe_sources(project: Project, instance: dg.DagsterInstance) -> list[str]:
    """Record each source whose files have changed, and return the digests of all."""
    watched = {
        "seed_files": sorted(Path("seeds").glob("**/*")),
        "evaluation_files": _paths(project.settings.evaluation.sets),
        "slang_files": _paths(slang_sources(project)),
        "votes": [project.votes],
    }
    versions = {
        name: digest([(file.as_posix(), path_digest(file)) for file in files if file.is_file()])
        for name, files in watched.items()
    }
    for name, version in versions.items():
        latest = instance.fetch_materializations(dg.AssetKey(name), limit=1).records
        seen = [record.asset_materialization for record in latest]
        if not (
            seen and seen[0] and seen[0].metadata.get("digest") == dg.MetadataValue.text(version)
        ):
            # An observation would leave it looking missing, and a data version would make one
            # group's edit mark every group as out of date.
            edit = dg.AssetMaterialization(name, metadata={"digest": version})
            instance.report_runless_asset_event(edit)
    return [*versions.values(), *_other_tables(project)]


def _other_tables(project: Project) -> list[str]:
    """Digests of the local tables that have no box in the lineage."""
    settings = project.settings
    sources = [
        *settings.pairs.neutral_sources,
        *settings.pair_quality.references,
        *settings.detoxifier.extra_pairs,
        *settings.detox_tables.outside_sets,
        *filter(None, [settings.baseline.train_on]),
    ]
    return [path_digest(file) for file in _paths(sources) if file.is_file()]


def _paths(sources: Iterable[TableSource]) -> list[Path]:
    return [Path(source.path).expanduser() for source in sources]
