"""The detoxifier, and the table that measures it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from toxigen_assets.errors import UserError
from toxigen_assets.languages import language_file
from toxigen_assets.models.hub import model_identity, public_name
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.inputs import (
    baseline_detector,
    evaluation_texts,
    outside_sets,
)
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.pipeline.step import Key, Result, step
from toxigen_assets.progress import log
from toxigen_assets.project import Project
from toxigen_assets.storage.digests import digest
from toxigen_assets.text.words import require_language

if TYPE_CHECKING:
    import pandas as pd

    from toxigen_assets.models.local.language_model import LocalLanguageModel

FEWEST_TO_PROVE = 100  # held-out pairs


def pair_split(project: Project) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    import pandas as pd

    from toxigen_assets.detox.splits import split_pairs
    from toxigen_assets.tables.labelled import read_pairs

    settings, generated = project.settings, filtered_pairs.read(project)
    extra = [read_pairs(source, project.root) for source in settings.detoxifier.extra_pairs]
    # K/DA's dataset is of implicit offence, but users will bring open profanity too.
    profane = (generated["reason"] == "plain_profanity") & settings.detoxifier.profane_pairs
    usable = generated.assign(profane=profane)[generated["accepted"] | profane]
    pairs = pd.concat([usable, *(rows.assign(profane=False) for rows in extra)])
    pairs = pairs[["offensive", "neutral", "profane"]]
    require_language(pairs["offensive"], settings.language, "detoxifier.extra_pairs")
    return split_pairs(
        pairs.drop_duplicates(ignore_index=True),
        evaluation_texts(project),
        settings.detoxifier.held_out_share,
        settings.curation.near_copy,
        settings.seed,
    )


@step(
    lane="detoxification",
    reads=[filtered_pairs],
    uses=lambda p, _: [
        [digest(side.to_dict("list")) for side in pair_split(p)],
        p.settings.detoxifier.model_dump(exclude={"extra_pairs"}),
        [model_identity(p.settings.detoxifier.model), p.settings.precision],
        language_file(p.settings.language, "prompts")["detox"],
    ],
    uses_whole_inputs=False,
    file="adapter",
)
def detoxifier(project: Project, _: list[Key]) -> Iterator[Result]:
    """A LoRA adapter that rewrites offensive text as neutral, as a peft folder."""
    from toxigen_assets.detox.adapter import train_detoxifier
    from toxigen_assets.training.cards import write_card

    settings, (train, held_out) = project.settings, pair_split(project)
    facts = {"training pairs": len(train), "held-out pairs": len(held_out)}
    facts["smoke check"] = len(held_out) < FEWEST_TO_PROVE
    with detoxifier.artifact(project).replacing() as folder:
        train_detoxifier(
            train,
            folder,
            settings.detoxifier,
            settings.language,
            settings.precision,
            seed=0,
            snapshot=detoxifier.snapshot(project, {}),
        )
        origin = {
            "pairs": f"model-written by {public_name(settings.rewriter.model)}, and model-filtered",
            "other tables": [source.title for source in settings.detoxifier.extra_pairs] or "none",
        }
        write_card(
            folder,
            "Detoxifier (smoke check)" if facts["smoke check"] else "Detoxifier",
            "A LoRA adapter that rewrites offensive text as neutral, trained by toxigen-assets.",
            settings.detoxifier.model,
            {
                "Data": facts | origin,
                "Settings": settings.detoxifier.model_dump(exclude={"extra_pairs", "model"}),
            },
        )
    yield Result(metadata=facts | {"base model": settings.detoxifier.model})


def rewriter(project: Project, tuned: bool = True) -> "LocalLanguageModel":
    base = detoxifier.record(project).metadata["base model"]
    return project.language_model(base, detoxifier.path(project) if tuned else None)


@step(
    lane="detoxification",
    reads=[detoxifier, filtered_pairs, baseline_detector],
    uses=lambda p, _: [
        [p.settings.detox_tables, p.contents(p.settings.detox_tables.outside_sets)],
        model_identity(p.settings.detox_tables.meaning_model),
        model_identity(p.settings.detox_tables.fluency_model),
        p.settings.precision,
    ],
    columns=schemas.DETOX,
)
def detox_tables(project: Project, _: list[Key]) -> Iterator[Result]:
    """One row scores the detoxifier or a control on held-out pairs or an outside set."""
    import pandas as pd

    from toxigen_assets.detox.filters import similarity
    from toxigen_assets.detox.j_score import Scorers, measure
    from toxigen_assets.detox.rewriting import detoxify
    from toxigen_assets.models.scoring import perplexities, probabilities

    settings, cache = project.settings.detox_tables, project.cache("scores")
    if detoxifier.stale(project, [{}]):
        raise UserError(
            "detoxifier was trained on another split of the pairs. Materialize it first."
        )
    filters = {project.settings.judge.model, project.settings.filters.similarity_model}
    for name in filters & {settings.meaning_model, settings.fluency_model}:
        log.warning(f"{name} both filtered the pairs and scores them, which flatters J")
    held_out = pair_split(project)[1]
    sets = {
        "held_out": held_out[~held_out["profane"]],
        "held_out_profane": held_out[held_out["profane"]],
    }
    sets |= outside_sets(project)
    smoke_checks = {source.title for source in settings.outside_sets if source.smoke_check}
    chosen = [
        rows.drop_duplicates("offensive")
        .sample(frac=1, random_state=0)
        .head(settings.rows)
        .assign(dataset=name)
        for name, rows in sets.items()
    ]
    rows = pd.concat(chosen, ignore_index=True)
    texts = rows["offensive"].tolist()
    # These rows are known to be offensive, so all are rewritten and no judge has a say in J.
    systems: dict[str, Sequence[str | None]] = {
        name: detoxify(texts, rewriter(project, tuned), list, project.settings.language, cache)
        for name, tuned in {"detoxifier": True, "untuned": False}.items()
    }
    systems["copy"] = texts
    scorers = Scorers(
        partial(probabilities, project.classifier(baseline_detector.path(project)), cache=cache),
        partial(similarity, project.embedder(settings.meaning_model)),
        partial(perplexities, project.language_model(settings.fluency_model), cache=cache),
    )
    records = []
    for name in rows["dataset"].unique():
        part = rows[rows["dataset"] == name]
        inputs, clusters = part["offensive"].tolist(), part["neutral"].fillna(part["offensive"])
        smoke_check = name in smoke_checks or len(part) < FEWEST_TO_PROVE
        for system, outputs in systems.items():
            found = measure(
                inputs, [outputs[at] for at in part.index], clusters.to_numpy(), scorers
            )
            records.append({"dataset": name, "system": system, "smoke_check": smoke_check, **found})
    table = pd.DataFrame(records)
    offence_model = baseline_detector.record(project).metadata["model"]
    named = f"{offence_model}, {settings.meaning_model}, {settings.fluency_model}"
    titles = table["dataset"] + table["smoke_check"].map({True: " (smoke check)", False: ""})
    metadata = dict(zip("J of " + table["system"] + " on " + titles, table["j"], strict=True))
    yield Result(
        table=table.assign(scorers=named), metadata=metadata | {"scorers": named, "table": table}
    )
