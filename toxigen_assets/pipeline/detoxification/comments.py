"""The slang corpus, its vector store and its trends."""

from collections.abc import Iterator
from pathlib import Path

from toxigen_assets.models.hub import model_identity
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.inputs import baseline_detector
from toxigen_assets.pipeline.detection.own_comments import community_comments
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project

TERMS_SHOWN = 20


@step(
    lane="detoxification",
    version=2,
    applies=Project.generates,
    reads=[community_comments],
    uses=lambda p, _: [p.settings.slang.min_words, p.settings.slang.max_words],
    columns=schemas.COMMENTS,
    scheduled=True,
    private=True,
)
def slang_comments(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a comment whose length suits retrieval."""
    from toxigen_assets.slang.corpus import length_faults

    comments, settings = community_comments.read(project), project.settings.slang
    faults = length_faults(comments["text"], settings.min_words, settings.max_words)
    metadata = {f"left out as {fault}": count for fault, count in faults.value_counts().items()}
    yield Result(table=comments[faults.isna()], metadata=metadata)


def store_folder(project: Project) -> Path:
    return slang_vector_store.path(project).parent


def _store_is_intact(project: Project) -> bool:
    from toxigen_assets.slang.store import is_intact

    return is_intact(store_folder(project))


@step(
    lane="detoxification",
    version=1,
    applies=Project.generates,
    reads=[slang_comments],
    uses=lambda p, _: model_identity(p.settings.slang.embedding_model),
    file="current.json",
    scheduled=True,
    intact=_store_is_intact,
)
def slang_vector_store(project: Project, _: list[Key]) -> Iterator[Result]:
    """A Chroma collection with one vector for each comment, searched by cosine."""
    from toxigen_assets.slang.store import refresh_store

    name = project.settings.slang.embedding_model
    done = refresh_store(
        store_folder(project), slang_comments.read(project), project.embedder(name)
    )
    yield Result(metadata={"dagster/row_count": done.embedded + done.reused, **done._asdict()})


@step(
    lane="detoxification",
    version=2,
    reads=[community_comments, baseline_detector],
    # Not the release: making one must not leave the project stale.
    uses=lambda p, _: p.settings.precision,
    columns=schemas.TRENDS,
    scheduled=True,
)
def slang_trends(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is an unusual or rising term, with how often the detector in use flags it."""
    from toxigen_assets.detector.release_folders import Releases
    from toxigen_assets.slang.trends import slang_trends as find_trends

    folder = baseline_detector.path(project)
    if release := Releases(project.root).current():
        release.verify()
        folder = release.path
    detector = project.classifier(folder)
    trends = find_trends(
        community_comments.read(project),
        lambda texts: detector.log_odds(texts) >= 0,
        project.settings.language,
    )
    metadata = {status: (trends["status"] == status).sum() for status in ("new", "rising")}
    flagged_by = release.name if release else "baseline"
    # The history outlives a deleted comment, so it gets no word that only one or two hold.
    top = trends.loc[
        trends["count"] >= 3, ["term", "status", "count", "earlier_count", "flagged_share"]
    ].head(TERMS_SHOWN)
    yield Result(table=trends, metadata=metadata | {"flagged by": flagged_by, "terms": top})
