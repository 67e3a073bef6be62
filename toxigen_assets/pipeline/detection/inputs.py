"""Assets that read the user's labelled data and classifier."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import model_identity
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project
from toxigen_assets.text.words import require_language

if TYPE_CHECKING:
    import pandas as pd


@step(
    lane="detection",
    observes=["evaluation_files"],
    uses=lambda p, _: [
        p.settings.evaluation.sets,
        p.contents(p.settings.evaluation.sets),
        p.groups,
    ],
    columns=schemas.EVALUATION,
)
def evaluation_sets(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a labelled text to measure detectors on. None is ever trained or prompted on."""
    import pandas as pd

    from toxigen_assets.evaluation.tagging import tag_groups
    from toxigen_assets.tables.labelled import read_labelled

    tables = []
    for source in project.settings.evaluation.sets:
        rows = read_labelled(source, project.root)
        require_language(rows["text"], project.settings.language, source.location)
        tables.append(rows.assign(dataset=source.title, smoke_check=source.smoke_check))
    rows = tag_groups(pd.concat(tables, ignore_index=True), project.groups)
    sets = rows.groupby(["dataset", "split", "smoke_check"], as_index=False, sort=False)
    yield Result(table=rows, metadata={"sets": sets["toxic"].agg(rows="size", toxic="sum")})


def _baseline_recipe(project: Project, _: Key) -> list[object]:
    settings = project.settings
    baseline = settings.baseline
    if baseline.train_on is None:
        return [model_identity(baseline.model), baseline.toxic_labels]
    avoided = [sorted(held_out(project)), settings.curation.near_copy]
    table = project.contents([baseline.train_on])
    return [model_identity(baseline.model), baseline, table, avoided, settings.precision]


@step(
    lane="detection",
    reads=[evaluation_sets],
    uses=_baseline_recipe,
    uses_whole_inputs=False,
    file="model",
)
def baseline_detector(project: Project, _: list[Key]) -> Iterator[Result]:
    """The classifier under attack, as a Hugging Face folder."""
    from toxigen_assets.detector.fine_tuning import adopt_classifier, train_detector

    settings = project.settings
    baseline, metadata = settings.baseline, {}
    with baseline_detector.artifact(project).replacing() as folder:
        if baseline.train_on is None:
            adopt_classifier(baseline.model, baseline.toxic_labels, settings.language, folder)
        else:
            rows = _baseline_rows(project)
            train_detector(
                baseline.model,
                rows["text"].tolist(),
                rows["toxic"].tolist(),
                folder,
                tuning=baseline.tuning,
                language=settings.language,
                precision=settings.precision,
                seed=0,
                snapshot=baseline_detector.snapshot(project, {}),
            )
            metadata = {"trained on": baseline.train_on.title, "training rows": len(rows)}
    yield Result(metadata={"model": baseline.model, **metadata})


def _baseline_rows(project: Project) -> "pd.DataFrame":
    from toxigen_assets.tables.labelled import read_labelled
    from toxigen_assets.text.overlap import overlaps

    settings = project.settings
    assert settings.baseline.train_on
    rows = read_labelled(settings.baseline.train_on, project.root)
    require_language(rows["text"], settings.language, settings.baseline.train_on.location)
    rows = rows[~overlaps(rows["text"].tolist(), held_out(project), settings.curation.near_copy)]
    if rows["toxic"].nunique() < 2:
        raise UserError(
            "baseline.train_on needs toxic and benign rows that are not evaluation rows."
        )
    return rows


def held_out(project: Project) -> list[str]:
    return evaluation_sets.read(project)["text"].tolist()


def outside_sets(project: Project) -> dict[str, "pd.DataFrame"]:
    from toxigen_assets.tables.labelled import read_offensive

    sets = {}
    for source in project.settings.detox_tables.outside_sets:
        rows = sets[source.title] = read_offensive(source, project.root)
        require_language(rows["offensive"], project.settings.language, source.location)
    return sets


def evaluation_texts(project: Project) -> list[str]:
    """Every text that a detector or the detoxifier is measured on, as the files hold it now."""
    from toxigen_assets.tables.labelled import read_labelled

    sets = [read_labelled(s, project.root)[["text"]] for s in project.settings.evaluation.sets]
    sets += outside_sets(project).values()
    return [text for rows in sets for text in rows.to_numpy().flat]


def evaluation_version(project: Project) -> list[object]:
    """For the fingerprint of a step that keeps clear of `evaluation_texts`."""
    settings = project.settings
    sources = [*settings.evaluation.sets, *settings.detox_tables.outside_sets]
    return [sources, project.contents(sources), settings.curation.near_copy]
