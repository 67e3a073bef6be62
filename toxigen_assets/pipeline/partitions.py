"""The ways in which assets are partitioned."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toxigen_assets.catalog import DECODERS
from toxigen_assets.pipeline.step import Key
from toxigen_assets.project import GENERAL, Project

if TYPE_CHECKING:
    import pandas as pd


def by_group(project: Project) -> dict[str, list[str]]:
    return {"group": list(project.groups)}


def by_group_and_mode(project: Project) -> dict[str, list[str]]:
    return {"group": list(project.groups), "mode": DECODERS}


def by_group_or_general(project: Project) -> dict[str, list[str]]:
    return {"group": [GENERAL, *project.groups]}


def partitions_of(
    rows: "pd.DataFrame", keys: Sequence[Key]
) -> Iterator[tuple[Key, "pd.DataFrame"]]:
    for key in keys:
        yield key, rows[(rows[list(key)] == list(key.values())).all(axis=1)]
