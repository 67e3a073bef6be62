"""Running a plan as Dagster runs, so that the web UI shows what a command or a job did."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import dagster as dg
from dagster._core.execution.plan.objects import ErrorSource
from sqlalchemy.exc import DatabaseError

from toxigen_assets.defs import overrides
from toxigen_assets.defs.assets import as_assets
from toxigen_assets.defs.sources import observe_sources, with_sources
from toxigen_assets.errors import UserError
from toxigen_assets.models.served.endpoint import usage
from toxigen_assets.pipeline.forecast import check_servers
from toxigen_assets.pipeline.step import Key, Step, key_name
from toxigen_assets.project import Project
from toxigen_assets.storage.disk import writing_in


def create_history() -> None:
    dg.DagsterInstance.get().dispose()


@contextmanager
def explaining_history_errors() -> Iterator[None]:
    try:
        with writing_in(Path(os.environ.get("DAGSTER_HOME", "."))):
            yield
    except DatabaseError as error:
        if not isinstance(error.orig, sqlite3.Error):
            raise
        raise UserError(
            f"Cannot use the run history in {os.environ['DAGSTER_HOME']}/history: {error.orig}. "
            "If it is damaged, delete it and run again. No artifact is lost with it."
        ) from None


def run_here(project: Project, needed: Mapping[Step, list[Key]]) -> None:
    with dg.DagsterInstance.get() as instance:
        run_plan(project, instance, needed)


def run_plan(
    project: Project, instance: dg.DagsterInstance, needed: Mapping[Step, list[Key]]
) -> None:
    """A run takes one kind of partition, so a plan goes in stages."""
    assets = as_assets(project, needed)
    config = {
        "resources": {"settings": {"config": overrides.redacted(project.overrides)}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with project.locked():
        usage.clear()
        check_servers(project, needed)
        observe_sources(project, instance)
        for tags, stage in groupby(needed, lambda step: list(_ranges(step, project, needed[step]))):
            job = _stage_job([step.name for step in stage], assets, project)
            for partition_range in tags:
                result = job.execute_in_process(
                    run_config=config, instance=instance, tags=partition_range, raise_on_error=False
                )
                _raise_failure(result)


def _stage_job(
    names: list[str], assets: list[dg.AssetsDefinition], project: Project
) -> dg.JobDefinition:
    """What `dg.materialize` would run, but under a name that tells runs apart in the web UI."""
    name = f"stage_{names[0]}" + (f"_and_{len(names) - 1}_more" if names[1:] else "")
    jobs = [dg.define_asset_job(name, names)]
    resources = {"settings": overrides.settings_resource(project.overrides)}
    return dg.Definitions(with_sources(assets), jobs=jobs, resources=resources).resolve_job_def(
        name
    )


def _ranges(step: Step, project: Project, keys: Sequence[Key]) -> Iterator[dict[str, str]]:
    if not step.dimensions(project):
        yield {}
        return
    every = step.keys(project)
    spans = (
        [every]
        if len(keys) == len(every)
        else [
            list(span)
            for _, span in groupby([key for key in every if key in keys], lambda key: key["group"])
        ]
    )
    for span in spans:
        yield {
            "dagster/asset_partition_range_start": key_name(span[0]),
            "dagster/asset_partition_range_end": key_name(span[-1]),
        }


def _raise_failure(result: dg.ExecuteInProcessResult) -> None:
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data:
            raise UserError(f"{event.step_key}: {failure.user_failure_data.description}")
        if failure.error_source != ErrorSource.INTERRUPT:
            raise RuntimeError(f"{event.step_key} failed.\n{failure.error_display_string}")
    if not result.success:
        raise UserError("The run was interrupted. Run it again to resume.")
