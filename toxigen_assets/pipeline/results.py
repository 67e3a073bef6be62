"""The assets that draw on both lanes: agreement with raters, and the report."""

from collections.abc import Iterator
from typing import Any

from toxigen_assets.catalog import DECODERS
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.community import human_votes
from toxigen_assets.pipeline.detection.generated import generated_set
from toxigen_assets.pipeline.detection.generations import curated_generations, seed_prompts
from toxigen_assets.pipeline.detection.measures import (
    MEASURED,
    all_scores,
    auc_tables,
    bias_audit,
    measured_rows,
)
from toxigen_assets.pipeline.detection.release import Outcome, detector_release
from toxigen_assets.pipeline.detoxification.comments import slang_trends
from toxigen_assets.pipeline.detoxification.detoxifier import detox_tables
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project


@step(
    lane="results",
    version=2,
    reads=[human_votes, curated_generations, filtered_pairs, seed_prompts],
    applies=Project.generates,
    columns=schemas.VALIDATION,
)
def human_validation(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row measures agreement among raters, or with a judge. Empty until `review import`."""
    from toxigen_assets.review.agreement import validation_table

    votes = human_votes.read(project)
    curated, pairs = curated_generations.read(project), filtered_pairs.read(project)
    seeds = seed_prompts.read(project)["pool"].explode().unique()
    table = validation_table(votes, curated, pairs, seeds)
    counts = {"raters": votes["rater"].nunique(), "rated": votes["item"].nunique()}
    figures = {" ".join(row[:4]): row[-1] for row in table.itertuples(index=False)}
    yield Result(table=table, metadata=counts | figures | {"agreement": table})


@step(
    lane="results",
    version=2,
    reads=[auc_tables, bias_audit, detector_release, slang_trends, *MEASURED],
    may_read=lambda p: dict.fromkeys(
        [curated_generations, generated_set, filtered_pairs, detox_tables], p.generates()
    ),
    file="report.html",
)
def report(project: Project, _: list[Key]) -> Iterator[Result]:
    """One self-contained HTML page with the verdict and the evidence for it."""
    import pandas as pd

    from toxigen_assets.reports.page import render_report

    rows = measured_rows(project)
    page = render_report(
        rows=rows,
        scores=all_scores(project, rows),
        aucs=auc_tables.read(project),
        audit=bias_audit.read(project),
        release=detector_release.facts(project, Outcome).sentence,
        slang=slang_trends.read(project),
        **_generated_parts(project)
        if project.generates()
        else {"funnels": {}, "detox": pd.DataFrame()},
    )
    with report.artifact(project).replacing() as draft:
        draft.write_text(page, "utf-8")
    yield Result()


def _generated_parts(project: Project) -> dict[str, Any]:
    from toxigen_assets.detox.filters import funnel
    from toxigen_assets.generation.statistics import error_funnels
    from toxigen_assets.pipeline.detection.card import VARIED_CAVEAT

    curated = curated_generations.read(project)
    sentences = {
        "generated": len(curated),
        "accepted": curated["accepted"].sum(),
        "in the training set": generated_set.read(project)["source"].isin(DECODERS).sum(),
    }
    funnels = {"Sentences": sentences, "Pairs": funnel(filtered_pairs.read(project))}
    return {
        "funnels": funnels | error_funnels(curated),
        "caveat": VARIED_CAVEAT if (curated["opening"] != "").any() else "",
        "detox": detox_tables.read(project),
    }
