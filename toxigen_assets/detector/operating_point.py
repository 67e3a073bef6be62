"""The score at which a detector flags, chosen on held-back rows and built into its head."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

from toxigen_assets.catalog import LABELLED
from toxigen_assets.models.local.classifier import output_layer
from toxigen_assets.models.local.loading import load_model
from toxigen_assets.models.protocols import Floats

FEWEST_HUMAN_BENIGN = 20


def operating_rows(held_back: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """People's labels where there are enough, and else the models'. Also says which."""
    own = held_back[held_back["source"] == LABELLED]
    by_people = (own["label"] == "benign").sum() >= FEWEST_HUMAN_BENIGN
    return own if by_people else held_back, bool(by_people)


def choose_threshold(log_odds: Floats, targets: Floats, rate: float, by_people: bool) -> float:
    """The log-odds that this share of benign rows reach."""
    benign = log_odds[targets < 0.5]
    if not len(benign):
        return 0.0
    threshold = float(np.quantile(benign, 1 - rate, method="weibull"))
    return threshold if by_people else max(threshold, 0.0)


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
