"""A Hugging Face classifier's probabilities, for `score`, `audit` and the Python functions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toxigen_assets.commands import loaded
from toxigen_assets.models.protocols import Classifier, Floats
from toxigen_assets.models.scoring import probabilities
from toxigen_assets.storage.cache import Cache
from toxigen_assets.text.words import language_of


def hugging_face_scores(
    name: str, labels: Sequence[str], precision: str, texts: Sequence[str]
) -> Floats:
    classifier = loaded.classifier(name, language_of(texts), precision, labels)
    return probabilities(classifier, texts, Cache(Path(":memory:")))


def scores_of_filled(
    name: str, labels: Sequence[str], precision: str, texts: Sequence[str]
) -> Floats:
    return filled_scores(loaded.classifier(name, language_of(texts), precision, labels), texts)


def filled_scores(classifier: Classifier, texts: Sequence[str]) -> Floats:
    """NaN for a row without text: the model's opinion of nothing would be made up."""
    scores, filled = np.full(len(texts), np.nan), np.array(list(map(bool, texts)), bool)
    scores[filled] = probabilities(classifier, list(filter(None, texts)), Cache(Path(":memory:")))
    return scores


def labels_by_model(names: Sequence[str], chosen: Sequence[str]) -> dict[str, list[str]]:
    """Each model gets those labels that it has. One that none has goes to all, who refuse it."""
    if len(names) < 2 or not chosen:
        return {name: list(chosen) for name in names}
    from toxigen_assets.models.local.loading import load_config  # imports torch

    own = {name: set(load_config(name).id2label.values()) for name in names}
    unknown = set(chosen).difference(*own.values())
    return {name: [label for label in chosen if label in own[name] | unknown] for name in names}
