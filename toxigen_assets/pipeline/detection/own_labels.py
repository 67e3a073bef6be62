"""The simplest thing that a team could do with its labels: tune its classifier on them."""

from collections.abc import Iterator

from pydantic import BaseModel

from toxigen_assets.catalog import TRAIN
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.community import community_labels
from toxigen_assets.pipeline.detection.fitting import fit
from toxigen_assets.pipeline.detection.inputs import baseline_detector, evaluation_sets, held_out
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project


class Trained(BaseModel):
    trained: bool


def _has_labels(project: Project) -> bool:
    return bool(project.settings.community.labelled)


@step(
    lane="detection",
    version=1,
    reads=[community_labels, evaluation_sets],
    applies=_has_labels,
    columns=schemas.LABELLED,
    private=True,
)
def own_training_rows(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is one of your labelled rows for training that resembles no evaluation row."""
    from toxigen_assets.text.overlap import overlaps

    rows = community_labels.read(project)
    rows = rows[rows["use"] == TRAIN]
    yield Result(table=rows[~overlaps(rows["text"].tolist(), held_out(project))])


@step(
    lane="detection",
    version=1,
    reads=[own_training_rows, baseline_detector],
    uses=lambda p, _: [
        p.settings.training.model_dump(exclude={"encoder", "combined"}),
        p.settings.precision,
    ],
    applies=_has_labels,
    file="model",
)
def tuned_baseline(project: Project, _: list[Key]) -> Iterator[Result]:
    """The baseline, tuned on your labels. It labels comments, and `own_only` is made from it."""

    rows = own_training_rows.read(project)
    trained = rows["toxic"].nunique() == 2
    with tuned_baseline.artifact(project).replacing() as folder:
        if trained:
            start, snapshot = baseline_detector.path(project), tuned_baseline.snapshot(project, {})
            fit(project, str(start), rows.assign(target=rows["toxic"]), folder, snapshot)
        else:
            folder.mkdir()
    yield Result(metadata={"training rows": len(rows) * trained}, facts=Trained(trained=trained))


def has_tuned_baseline(project: Project) -> bool:
    return _has_labels(project) and tuned_baseline.facts(project, Trained).trained
