"""A Hugging Face classifier's probabilities, for `score`, `audit` and the Python functions."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from toxigen_assets.commands import loaded
from toxigen_assets.models.protocols import Floats
from toxigen_assets.progress import Progress
from toxigen_assets.text.words import language_of

ROWS_AT_ONCE = 4096


def hugging_face_scores(
    name: str, labels: Sequence[str], precision: str, texts: Sequence[str]
) -> Floats:
    classifier = loaded.classifier(name, language_of(texts), precision, labels)
    distinct = sorted(set(texts), key=len)
    log_odds: dict[str, float] = {}
    progress = Progress("Scoring", len(distinct))
    for start in range(0, len(distinct), ROWS_AT_ONCE):
        chunk = distinct[start : start + ROWS_AT_ONCE]
        log_odds.update(zip(chunk, classifier.log_odds(chunk), strict=True))
        progress.advance(len(chunk))
    return expit(np.array([log_odds[text] for text in texts], np.float64))


def scores_of_filled(
    name: str, labels: Sequence[str], precision: str, texts: Sequence[str]
) -> Floats:
    """NaN for a row without text: the model's opinion of nothing would be made up."""
    scores, filled = np.full(len(texts), np.nan), np.array(list(map(bool, texts)), bool)
    scores[filled] = hugging_face_scores(name, labels, precision, list(filter(None, texts)))
    return scores
