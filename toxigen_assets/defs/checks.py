"""The `up_to_date` check. Dagster's own notion of staleness sees neither settings nor groups."""

from collections.abc import Sequence

import dagster as dg

from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.step import Key, Step, key_name
from toxigen_assets.project import Project

UP_TO_DATE = "up_to_date"
PROMISE = "Every partition was made from today's settings, files and inputs."


def verdict(step: Step, project: Project, keys: Sequence[Key]) -> dg.AssetCheckResult:
    stale, advice = [], "Materialize it, or launch its lane's job."
    for key in keys:
        try:
            stale += list(step.stale(project, [key]))
        except UserError as error:
            stale.append(key_name(key))
            advice = str(error)
    sources = step.sources(project) if stale else ()
    for source, version in zip(sources, project.versions(sources), strict=True):
        if version == "missing":
            advice = f"{source.location} does not exist."
    return dg.AssetCheckResult(
        check_name=UP_TO_DATE,
        passed=not stale,
        severity=dg.AssetCheckSeverity.WARN,
        description=f"Out of date: {', '.join(stale) or step.name}. {advice}" if stale else None,
    )


def report_changes(steps: Sequence[Step], project: Project, instance: dg.DagsterInstance) -> None:
    """Record each verdict that differs from the one on show."""
    for step in steps:
        asset = dg.AssetKey(step.name)
        last = instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(asset, UP_TO_DATE)
        )
        if last is None:  # never run, which the lineage shows already
            continue
        now, shown = verdict(step, project, step.keys(project)), last.evaluation
        # A run that failed leaves only its plan to check.
        if not isinstance(shown, dg.AssetCheckEvaluation) or shown.description != now.description:
            instance.report_runless_asset_event(
                dg.AssetCheckEvaluation(
                    asset,
                    UP_TO_DATE,
                    now.passed,
                    severity=now.severity,
                    description=now.description,
                )
            )
