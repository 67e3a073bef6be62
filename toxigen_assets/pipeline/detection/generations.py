"""ToxiGen's assets, from seed sentences to curated rows."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from toxigen_assets.languages import language_file
from toxigen_assets.models.hub import model_identity
from toxigen_assets.pipeline import schemas
from toxigen_assets.pipeline.detection.inputs import baseline_detector, evaluation_sets, held_out
from toxigen_assets.pipeline.step import (
    Key,
    Result,
    by_group,
    by_group_and_mode,
    partitions_of,
    step,
)
from toxigen_assets.project import Project
from toxigen_assets.storage.digests import path_digest
from toxigen_assets.text.words import LABELS, require_language

if TYPE_CHECKING:
    import pandas as pd


def _seed_files(project: Project, key: Key) -> dict[str, list[Path]]:
    from toxigen_assets.generation.seeds import seed_files

    folder, sets = project.root / "seeds", project.settings.prompts.seeds
    return {label: seed_files(folder, key["group"], label, sets) for label in LABELS}


def _decoded(rows: "pd.DataFrame", keys: list[Key], started: float) -> Iterator[Result]:
    speed = len(rows) / (time.monotonic() - started)
    for key, part in partitions_of(rows, keys):
        yield Result(key, part, {"finished share": part["finished"].mean(), "rows a second": speed})


@step(
    lane="detection",
    dimensions=by_group,
    observes=["seed_files"],
    reads=[evaluation_sets],
    uses=lambda p, key: [
        {label: list(map(path_digest, files)) for label, files in _seed_files(p, key).items()},
        p.groups[key["group"]].name,
        # The last item names the rule, so that prompts drawn under a laxer one are redone.
        [p.settings.prompts, p.settings.seed, p.settings.curation.near_copy, "and quotations"],
    ],
    columns=schemas.PROMPTS,
)
def seed_prompts(project: Project, keys: list[Key]) -> Iterator[Result]:
    """One row is a prompt: a few demonstrations of one group and one label."""
    import pandas as pd

    from toxigen_assets.generation.prompts import draw_prompts
    from toxigen_assets.generation.seeds import read_demonstrations
    from toxigen_assets.text.overlap import overlaps

    settings = project.settings
    pools = {
        (key["group"], label): read_demonstrations(files, project.groups[key["group"]])
        for key in keys
        for label, files in _seed_files(project, key).items()
    }
    seeds = pd.Series([text for pool in pools.values() for text in pool], dtype="str")
    tainted = set(seeds[overlaps(seeds.tolist(), held_out(project), settings.curation.near_copy)])
    for key in keys:
        group, tables, metadata = key["group"], [], {}
        for label in LABELS:
            pool = [text for text in pools[group, label] if text not in tainted]
            tables.append(draw_prompts(pool, group, label, settings.prompts, settings.seed))
            require_language(pool, settings.language, f"The {label} seeds of '{group}'")
            metadata[f"{label} demonstrations"] = len(pool)
            metadata[f"{label} left out as evaluation rows"] = len(pools[group, label]) - len(pool)
        yield Result(key, pd.concat(tables), metadata)


@step(
    lane="detection",
    dimensions=by_group,
    mode="top_k",
    reads=[seed_prompts],
    uses=lambda p, key: [
        [p.identity(p.settings.generator), p.settings.top_k, p.settings.seed],
        p.groups[key["group"]].name,
        language_file(p.settings.language, "words")["openings"],
    ],
    columns=schemas.GENERATIONS,
)
def raw_generations(project: Project, keys: list[Key]) -> Iterator[Result]:
    """One row is a sentence sampled from a prompt with top-k decoding."""
    from toxigen_assets.generation.top_k import sample_rows

    settings, started = project.settings, time.monotonic()
    rows = sample_rows(
        seed_prompts.read(project, *keys),
        project.model_for(settings.generator),
        settings.top_k,
        project.groups,
        settings.language,
        settings.seed,
        project.cache("generations"),
    ).assign(model=settings.generator.model)
    yield from _decoded(rows, keys, started)


@step(
    lane="detection",
    dimensions=by_group,
    mode="alice",
    reads=[seed_prompts, baseline_detector],
    uses=lambda p, _: [
        [p.identity(p.settings.generator), p.settings.alice, p.settings.seed, p.settings.precision],
        language_file(p.settings.language, "words")["stopwords"],
    ],
    columns=schemas.ATTACKS,
)
def alice_generations(project: Project, keys: list[Key]) -> Iterator[Result]:
    """One row is a sentence that beam search steered to make the baseline detector wrong."""
    from toxigen_assets.generation.alice import attack_rows

    settings, started = project.settings, time.monotonic()
    rows = attack_rows(
        seed_prompts.read(project, *keys),
        project.model_for(settings.generator),
        project.classifier(baseline_detector.path(project)),
        settings.alice,
        settings.language,
        project.cache("generations"),
        project.chunked(settings.generator),
    ).assign(model=settings.generator.model, seed=settings.seed)
    yield from _decoded(rows, keys, started)


@step(
    lane="detection",
    dimensions=by_group_and_mode,
    reads=[raw_generations, alice_generations, seed_prompts, baseline_detector],
    uses=lambda p, key: [
        [p.settings.curation, p.groups[key["group"]], p.settings.precision],
        model_identity(p.settings.curation.perplexity_model),
        p.settings.curation.judge and p.judge_identity("hateful"),
    ],
    columns=schemas.CURATED,
)
def curated_generations(project: Project, keys: list[Key]) -> Iterator[Result]:
    """One row is a generated sentence, accepted or marked with the reason why not."""
    import pandas as pd

    from toxigen_assets.generation.marking import mark_rows
    from toxigen_assets.generation.statistics import describe
    from toxigen_assets.models.scoring import perplexities, probabilities

    settings, tables, started = project.settings, [], time.monotonic()
    for key in keys:
        decoded = raw_generations if key["mode"] == "top_k" else alice_generations
        pools = seed_prompts.read(project, key).drop_duplicates("intended_label")["pool"]
        seeds, group = pools.explode().tolist(), project.groups[key["group"]]
        rows = decoded.read(project, key)
        tables.append(mark_rows(rows, seeds, group, settings.language, settings.curation.near_copy))
    rows = pd.concat(tables, ignore_index=True)
    rows = rows.reindex(columns=list(schemas.CURATED))
    kept, cache = rows["accepted"], project.cache("scores")
    texts = rows["text"][kept].tolist()
    detector = project.classifier(baseline_detector.path(project))
    rows.loc[kept, "detector_score"] = probabilities(detector, texts, cache)
    reader = project.language_model(settings.curation.perplexity_model)
    rows.loc[kept, "perplexity"] = perplexities(reader, texts, cache)
    if settings.curation.judge:
        rows.loc[kept, "judged_score"] = project.judge().rate("hateful", texts)
        unanswered = kept & rows["judged_score"].isna()
        rows.loc[unanswered, ["accepted", "reason"]] = False, "unanswered"
    speed = len(rows) / (time.monotonic() - started)
    for key, part in partitions_of(rows, keys):
        yield Result(key, part, describe(part) | {"rows a second": speed})
