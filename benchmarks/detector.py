"""Train detectors on a project's curated rows, and measure them on one half of each public set.

Run it in the project's folder, after `toxigen-assets run curated_generations`. The flags and
`--set` give the ablations, and `--control` trains as `seeds_only` does.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer
from halves import SETS, labelled_half
from sklearn.metrics import roc_auc_score

from toxigen_assets.config import parse_overrides
from toxigen_assets.detector.fine_tuning import train_detector
from toxigen_assets.detector.source_rows import candidate_rows, with_labels
from toxigen_assets.detector.training_set import assemble
from toxigen_assets.models.local.classifier import LocalClassifier
from toxigen_assets.pipeline.detection.checkpoints import tuning_of
from toxigen_assets.pipeline.detection.generations import curated_generations, seed_prompts
from toxigen_assets.pipeline.detection.inputs import evaluation_sets
from toxigen_assets.pipeline.detoxification.pairs import filtered_pairs
from toxigen_assets.project import Project


def training_rows(project, intended_labels=False, plain_only=False):
    settings, curated = project.settings, curated_generations.read(project)
    if intended_labels:
        curated["judged_score"] = float("nan")
    if plain_only:
        curated = curated[curated["opening"] == ""]
    pairs = filtered_pairs.read(project) if "pairs" in settings.training.combined else None
    held_out = evaluation_sets.read(project)["text"].tolist()
    rows, _ = assemble(
        with_labels(candidate_rows(seed_prompts.read(project), curated, pairs), curated, {}),
        held_out,
        settings.curation.near_copy,
        settings.training_set,
        settings.seed,
    )
    return rows[(rows["split"] == "train") & rows["source"].isin(settings.training.combined)]


def aucs(model, sets):
    detector = LocalClassifier(str(model))
    return {
        name: roc_auc_score(rows["toxic"], detector.log_odds(rows["text"].tolist()))
        for name, rows in sets.items()
    }


def trained_aucs(settings, tuning, rows, seed, sets):
    with TemporaryDirectory() as folder:
        train_detector(
            settings.training.encoder,
            rows["text"].tolist(),
            rows["target"].tolist(),
            Path(folder),
            tuning=tuning,
            language=settings.language,
            precision=settings.precision,
            seed=seed,
        )
        return aucs(folder, sets)


def main(
    half: str = "tune",
    rows: Annotated[int, typer.Option(help="Of each set; 0 is all")] = 700,
    seeds: Annotated[list[int] | None, typer.Option("--seed")] = None,
    intended_labels: bool = False,
    plain_only: bool = False,
    control: bool = False,
    model: Annotated[str | None, typer.Option(help="Measure this model; train nothing")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set")] = None,
):
    sets = {name: labelled_half(name, half, rows) for name in SETS}
    if model:
        found = [aucs(model, sets)]
    else:
        project = Project(parse_overrides(overrides or []))
        train = training_rows(project, intended_labels, plain_only)
        train = train[train["source"] == "seeds"] if control else train
        tuning = tuning_of(project, "seeds_only" if control else "combined")
        print(f"{len(train):,} training rows")
        found = [trained_aucs(project.settings, tuning, train, seed, sets) for seed in seeds or [0]]
    table = pd.DataFrame(found).assign(mean=lambda each: each.mean(axis=1))
    print(pd.concat([table, table.agg(["mean", "std"])]).dropna().round(4), flush=True)


if __name__ == "__main__":
    typer.run(main)
