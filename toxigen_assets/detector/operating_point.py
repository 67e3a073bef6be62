"""The score at which a detector flags, chosen on held-back rows and built into its head."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

from toxigen_assets.catalog import COMMENTS, LABELLED
from toxigen_assets.models.local.classifier import output_layer
from toxigen_assets.models.local.loading import load_model
from toxigen_assets.models.protocols import Floats

ENOUGH = {LABELLED: 20, COMMENTS: 100}  # benign rows, before a source has a say in the threshold


def operating_rows(held_back: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The rows most like real traffic, and whether they are the community's own.

    Comments count beside people's labels, of which there are seldom enough to place a tail.
    """
    benign = held_back["source"][held_back["label"] == "benign"].value_counts()
    sources = [source for source, enough in ENOUGH.items() if benign.get(source, 0) >= enough]
    return (held_back[held_back["source"].isin(sources)], True) if sources else (held_back, False)


def choose_threshold(log_odds: Floats, targets: Floats, rate: float, own: bool) -> float:
    """The log-odds that this share of benign rows reach.

    A row of real traffic counts as far as it is benign, since the models' labels hide some errors.
    """
    order = np.argsort(log_odds)
    weights = 1 - targets[order] if own else 1.0 * (targets[order] < 0.5)
    scores, weights = log_odds[order][weights > 0], weights[weights > 0]
    # Of n rows, the k-th highest is passed by k in n + 1 new ones.
    below = weights.cumsum() / (weights.sum() + 1)
    threshold = float(np.interp(1 - rate, below, scores))
    # Other rows can show that a model flags too much, but not that it may flag more.
    return threshold if own else max(threshold, 0.0)


@torch.no_grad()
def build_in(folder: Path, threshold: float) -> bool:
    """Shift the head so that this log-odds becomes 0.5. False for a head that has no bias."""
    model = load_model(AutoModelForSequenceClassification, str(folder), torch.float32)
    if (bias := output_layer(model).bias) is None:
        return False
    bias[1] -= threshold
    # The loaded weights are mapped from the file, which must not be written over.
    model.save_pretrained(shifted := folder / "shifted")
    for file in shifted.iterdir():
        file.replace(folder / file.name)
    shifted.rmdir()
    return True
