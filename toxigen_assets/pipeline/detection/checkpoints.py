"""The training set, and the detectors trained on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toxigen_assets.config import Tuning
from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import model_identity, public_name
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.generations import curated_generations, seed_prompts
from toxigen_assets.pipeline.detection.inputs import baseline_detector, evaluation_sets, held_out
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.step import MODES, Key, Result, by_checkpoint, step
from toxigen_assets.progress import log
from toxigen_assets.project import Project
from toxigen_assets.storage.digests import digest

if TYPE_CHECKING:
    import pandas as pd

VARIED_CAVEAT = (
    "The training rows were prompted to include negation, counter-speech, quotation and harmless "
    "profanity, which are kinds of case that HateCheck tests."
)


def _with_pairs(project: Project) -> bool:
    return "pairs" in project.settings.training.combined


def _human_labels(project: Project) -> dict[str, str]:
    from toxigen_assets.review.votes import human_labels, read_votes

    return human_labels(read_votes(project.votes))


@step(
    lane="detection",
    reads=[seed_prompts, curated_generations, evaluation_sets],
    may_read=lambda p: [filtered_pairs] if _with_pairs(p) else [],
    observes=["votes"],
    uses=lambda p, _: [
        [p.settings.training_set, p.settings.curation.near_copy, "and quotations", p.settings.seed],
        _human_labels(p),
    ],
    columns=schemas.TRAINING,
    gates={
        "balanced": "Each source and group has equal labels, counted by training_set.balance.",
        "no_duplicates": "No text appears twice.",
        "no_leak_between_splits": "No validation row resembles a training row.",
        "no_contamination": "No row resembles an evaluation row.",
    },
)
def training_set(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row is a labelled sentence to train on: balanced, and clear of evaluation rows."""
    from toxigen_assets.detector.source_rows import candidate_rows, with_labels
    from toxigen_assets.detector.training_set import assemble, verify
    from toxigen_assets.generation.statistics import error_funnels

    settings, evaluated = project.settings, held_out(project)
    curated, near_copy = curated_generations.read(project), settings.curation.near_copy
    pairs = filtered_pairs.read(project) if _with_pairs(project) else None
    candidates = candidate_rows(seed_prompts.read(project), curated, pairs)
    candidates = with_labels(candidates, curated, _human_labels(project))
    rows, funnel = assemble(candidates, evaluated, near_copy, settings.training_set, settings.seed)
    sources = rows.groupby(["source", "split", "label"], as_index=False).size()
    metadata = funnel | {"toxic share": (rows["label"] == "toxic").mean(), "sources": sources}
    for title, counts in error_funnels(curated).items():
        metadata |= {f"{title}: {stage}": count for stage, count in counts.items()}
    metadata["labelled by raters"] = rows["human_label"].count()
    yield Result(
        table=rows,
        metadata=metadata,
        checks=verify(rows, evaluated, near_copy, settings.training_set.balance),
    )


def _rows(project: Project, key: Key) -> "pd.DataFrame":
    sources = {"seeds_only": ["seeds"], "combined": project.settings.training.combined}
    rows = training_set.read(project)
    return rows[rows["source"].isin(sources.get(key["checkpoint"], [key["checkpoint"]]))]


def tuning_of(project: Project, checkpoint: str) -> Tuning:
    """Two checkpoints have few rows, and with the others' settings would hardly be trained."""
    training = project.settings.training
    tuning = training.model_dump(include=set(Tuning.model_fields))
    if checkpoint in ("seeds_only", "alice"):
        return training.control or Tuning(**tuning | {"epochs": training.control_epochs})
    return Tuning(**tuning)


def _encoder(project: Project) -> str:
    name = project.settings.training.encoder
    return str(baseline_detector.path(project)) if name == "baseline" else name


@step(
    lane="detection",
    dimensions=by_checkpoint,
    reads=[training_set],
    may_read=lambda p: [baseline_detector] if p.settings.training.encoder == "baseline" else [],
    uses=lambda p, key: [
        digest(_rows(p, key).to_dict("list")),
        model_identity(_encoder(p)),
        [tuning_of(p, key["checkpoint"]), p.settings.training.seed, p.settings.precision],
    ],
    uses_whole_inputs=False,
    file="{partition}",
)
def hatebert_checkpoint(project: Project, keys: list[Key]) -> Iterator[Result]:
    """A fine-tuned detector, as a Hugging Face folder. `seeds_only` is the control."""
    from toxigen_assets.detector.fine_tuning import train_detector

    settings = project.settings
    for key in keys:
        rows = _rows(project, key)
        train = rows[rows["split"] == "train"]
        if train.empty:
            yield _untrained(project, key)
            continue
        with hatebert_checkpoint.artifact(project, key).replacing() as folder:
            train_detector(
                _encoder(project),
                train["text"].tolist(),
                train["target"].tolist(),
                folder,
                tuning=tuning_of(project, key["checkpoint"]),
                language=settings.language,
                precision=settings.precision,
                seed=settings.training.seed,
                snapshot=hatebert_checkpoint.snapshot(project, key),
            )
            _write_card(project, key["checkpoint"], train, folder)
        validation = _validate(project, key, rows[rows["split"] == "validation"])
        yield Result(key, metadata={"training rows": len(train), **validation})


def _untrained(project: Project, key: Key) -> Result:
    """One decoder's checkpoint is only an ablation, so the lane goes on without it."""
    reason = (
        f"No balanced rows are left to train the '{key['checkpoint']}' checkpoint on. See why in "
        "training_set and curated_generations, then add seeds or raise the number of prompts."
    )
    if key["checkpoint"] not in MODES:
        raise UserError(reason)
    log.warning(reason)
    with hatebert_checkpoint.artifact(project, key).replacing() as folder:
        folder.mkdir()
        (folder / "README.md").write_text(f"# Not trained\n\n{reason}\n", "utf-8")
    return Result(key, metadata={"training rows": 0})


def _validate(project: Project, key: Key, rows: "pd.DataFrame") -> dict[str, Any]:
    from sklearn.metrics import roc_auc_score

    if rows["label"].nunique() < 2:
        return {}
    scores = project.classifier(hatebert_checkpoint.path(project, key)).log_odds(
        rows["text"].tolist()
    )
    return {"validation rows": len(rows), "validation AUC": roc_auc_score(rows["label"], scores)}


def _write_card(project: Project, name: str, rows: "pd.DataFrame", folder: Path) -> None:
    from toxigen_assets.training.cards import write_card

    settings = project.settings
    data: dict[str, Any] = {
        f"{source} rows": count for source, count in rows["source"].value_counts().items()
    }
    data["groups"] = ", ".join(rows["group"].unique())
    data["demonstrations"] = " and ".join(
        {"project": "the project's seed files", "toxigen": "ToxiGen's (Hartvigsen et al. 2022)"}[
            each
        ]
        for each in settings.prompts.seeds
    )
    if name != "seeds_only":
        data["generator"] = public_name(settings.generator.model)
        judge = public_name(settings.judge.model) if settings.curation.judge else "the prompt"
        data["generated rows"] = f"model-written, and model-labelled by {judge}"
        if settings.top_k.varied_samples and name != "alice":
            data["note"] = VARIED_CAVEAT
    if rated := rows["human_label"].count():
        data["rows labelled by the project's raters instead"] = rated
    tuning = tuning_of(project, name).model_dump() | {"seed": settings.training.seed}
    base = settings.training.encoder
    write_card(
        folder,
        f"Toxicity detector ({name})",
        "A binary classifier with the labels `benign` and `toxic`, trained by toxigen-assets.",
        settings.baseline.model if base == "baseline" else base,
        {"Data": data, "Settings": tuning | {"precision": settings.precision}},
    )
