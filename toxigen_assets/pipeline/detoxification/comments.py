"""The slang corpus, its vector store and its trends."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import model_identity
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.inputs import baseline_detector
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.project import Project
from toxigen_assets.tables.table_source import TableSource


def _corpus_files(project: Project) -> list[TableSource]:
    """Hidden files, and the lock files that spreadsheets leave while open, are not comments."""
    found = (file.relative_to(project.root) for file in project.root.glob("slang_corpus/**/*"))
    return [
        TableSource(path=file.as_posix())
        for file in sorted(found)
        if (project.root / file).is_file()
        and file.name != "README.md"
        and not any(part.startswith((".", "~$")) for part in file.parts)
    ]


def slang_sources(project: Project) -> list[TableSource]:
    # A file that is listed too is read with the options given there.
    listed = project.settings.slang.sources
    paths = {Path(source.path) for source in listed}
    return [*(file for file in _corpus_files(project) if Path(file.path) not in paths), *listed]


@step(
    lane="detoxification",
    observes=["slang_files"],
    uses=lambda p, _: [
        [slang_sources(p), p.contents(slang_sources(p))],
        [p.settings.slang.min_words, p.settings.slang.max_words],
    ],
    columns=schemas.COMMENTS,
    scheduled=True,
)
def slang_comments(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a cleaned comment that one of the sources holds now."""
    from toxigen_assets.slang.corpus import collect_comments
    from toxigen_assets.tables.labelled import read_texts

    settings = project.settings.slang
    texts: dict[str, list[str]] = {}
    for source in slang_sources(project):
        texts.setdefault(source.name or source.location, []).extend(
            read_texts(source, project.root)
        )
    previous = slang_comments.previous(project)
    from_folder = previous is not None and previous["source"].str.startswith("slang_corpus/").any()
    if from_folder and not (project.root / "slang_corpus").is_dir():
        raise UserError(
            "slang_corpus/ is missing. Restore it, or create it empty to drop its comments."
        )
    comments, dropped = collect_comments(
        texts,
        previous,
        datetime.now(UTC),
        project.settings.language,
        settings.min_words,
        settings.max_words,
    )
    ids = set(comments["id"])
    project.cache("pairs").discard(lambda pair: not ids.issuperset(pair["retrieved_ids"]))
    metadata = {f"dropped as {reason}": count for reason, count in dropped.items()}
    metadata["new"] = len(ids.difference(() if previous is None else previous["id"]))
    yield Result(table=comments, metadata=metadata)


def store_folder(project: Project) -> Path:
    return slang_vector_store.path(project).parent


def _store_is_intact(project: Project) -> bool:
    from toxigen_assets.slang.store import is_intact

    return is_intact(store_folder(project))


@step(
    lane="detoxification",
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
    reads=[slang_comments, baseline_detector],
    uses=lambda p, _: p.settings.precision,
    columns=schemas.TRENDS,
    scheduled=True,
)
def slang_trends(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a term that is new or rising, with how often the baseline detector flags it."""
    from toxigen_assets.slang.trends import slang_trends as find_trends

    detector = project.classifier(baseline_detector.path(project))
    trends = find_trends(
        slang_comments.read(project),
        lambda texts: detector.log_odds(texts) >= 0,
        project.settings.language,
    )
    metadata = {status: (trends["status"] == status).sum() for status in ("new", "rising")}
    yield Result(
        table=trends, metadata=metadata | {"flagged share": trends["flagged_share"].mean()}
    )
