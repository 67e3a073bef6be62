"""The assets that say whether the new detector is better."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.checkpoints import (
    VARIED_CAVEAT,
    hatebert_checkpoint,
    training_set,
)
from toxigen_assets.pipeline.detection.generations import curated_generations
from toxigen_assets.pipeline.detection.inputs import baseline_detector, evaluation_sets
from toxigen_assets.pipeline.detoxification.comments import slang_trends
from toxigen_assets.pipeline.detoxification.detoxifier import detox_tables
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project

if TYPE_CHECKING:
    from toxigen_assets.evaluation.classifiers import Scorer

MEASURED = [hatebert_checkpoint, baseline_detector, evaluation_sets]


def _scorer(project: Project, model: str) -> "Scorer":
    from toxigen_assets.models.scoring import probabilities

    folder = baseline_detector.path(project)
    if model != "baseline":
        folder = hatebert_checkpoint.path(project, {"checkpoint": model})
    return partial(probabilities, project.classifier(folder), cache=project.cache("scores"))


def _models(project: Project) -> list[str]:
    return ["baseline"] + [
        key["checkpoint"]
        for key in hatebert_checkpoint.keys(project)
        if hatebert_checkpoint.record(project, key).metadata["training rows"]
    ]


@step(
    lane="detection",
    reads=MEASURED,
    uses=lambda p, _: [p.settings.evaluation.resamples, p.settings.precision],
    columns=schemas.AUCS,
)
def auc_tables(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a model's AUC on one evaluation set, overall or for one group."""
    from toxigen_assets.evaluation.auc import auc_table, set_titles, table_4
    from toxigen_assets.reports.charts import group_chart, roc_chart

    rows = evaluation_sets.read(project)
    scores = {model: _scorer(project, model)(rows["text"].tolist()) for model in _models(project)}
    table = auc_table(rows, scores, project.settings.evaluation.resamples, seed=0)
    whole = table[table["group"] == "all"]
    metadata = dict(zip(whole["model"] + " on " + set_titles(whole), whole["auc"], strict=True))
    metadata["AUC"] = table_4(table).reset_index()
    metadata["ROC curves"] = roc_chart(rows, scores, "png")
    metadata["by group"] = group_chart(table, "png")
    yield Result(table=table, metadata=metadata)


@step(
    lane="detection",
    reads=MEASURED,
    uses=lambda p, _: [
        [p.settings.audit, p.settings.evaluation.resamples],
        [p.groups, p.settings.precision],
    ],
    columns=schemas.AUDIT,
    checks={"no_group_worse": "Outside smoke checks, `combined` is clearly worse on no group."},
)
def bias_audit(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a figure for one model, set and group, or a verdict on two models."""
    from toxigen_assets.evaluation.auc import set_titles
    from toxigen_assets.evaluation.classifiers import Scored
    from toxigen_assets.evaluation.comparison import is_worse, verdicts
    from toxigen_assets.evaluation.group_audit import audit

    rows, settings = evaluation_sets.read(project), project.settings.audit
    scorers = {name: _scorer(project, name) for name in ("combined", "baseline", "seeds_only")}
    model, *controls = [
        Scored(name, score(rows["text"].tolist()), score, settings.threshold)
        for name, score in scorers.items()
    ]
    table = audit(
        rows,
        model,
        controls,
        project.groups,
        false_alarm_rate=settings.false_alarm_rate,
        margin=settings.margin,
        resamples=project.settings.evaluation.resamples,
        most_swaps=settings.name_swaps,
    )
    found = verdicts(table).assign(dataset=set_titles)
    shown = found[["against", "dataset", "group", "n", "value", "low", "high", "verdict"]]
    passed = not is_worse(table[(table["against"] == "baseline") & ~table["smoke_check"]])
    yield Result(table=table, metadata={"verdicts": shown}, checks={"no_group_worse": passed})


@step(
    lane="results",
    reads=[auc_tables, bias_audit, slang_trends, detox_tables],
    also_reads=[*MEASURED, curated_generations, training_set, filtered_pairs],
    uses=lambda p, _: [],
    file="report.html",
)
def report(project: Project, _: list[Key]) -> Iterator[Result]:
    """One self-contained HTML page with the verdict and the evidence for it."""
    from toxigen_assets.detox.filters import funnel
    from toxigen_assets.generation.statistics import error_funnels
    from toxigen_assets.reports.page import render_report

    rows, curated = evaluation_sets.read(project), curated_generations.read(project)
    sources = training_set.read(project)["source"]
    page = render_report(
        rows=rows,
        scores={name: _scorer(project, name)(rows["text"].tolist()) for name in _models(project)},
        aucs=auc_tables.read(project),
        audit=bias_audit.read(project),
        funnels={
            "Sentences": {
                "generated": len(curated),
                "accepted": curated["accepted"].sum(),
                "in the training set": sources.isin(["top_k", "alice"]).sum(),
            },
            "Pairs": funnel(filtered_pairs.read(project)),
            **error_funnels(curated),
        },
        caveat=VARIED_CAVEAT if (curated["opening"] != "").any() else "",
        slang=slang_trends.read(project),
        detox=detox_tables.read(project),
    )
    with report.artifact(project).replacing() as draft:
        draft.write_text(page, "utf-8")
    yield Result()
