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
