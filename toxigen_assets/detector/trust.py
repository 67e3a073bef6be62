"""Correcting the models' labels by people's, which show whom to trust and which words matter."""

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.special import expit, log_expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from toxigen_assets.detector.labelling import log_odds
from toxigen_assets.models.protocols import Floats

# How far the correction is expected to move, in log-odds, before any label is seen.
MODEL_SPREAD = 0.3
WORD_SPREAD = 5.0


def corrected(
    opinions: pd.DataFrame, agreed: Floats, labels: pd.Series
) -> tuple[Floats, dict[str, float]]:
    """Log-odds for every row, and the weight that each model gained or lost.

    A logistic regression starts from `agreed`, and is fitted on the rows whose label is not null.
    With few labels it hardly moves, except on the words of the rows that the models got wrong.
    """
    if not (known := labels.notna().to_numpy()).any():
        return agreed, {}
    views = log_odds(opinions).sub(agreed, axis=0).fillna(0)
    views = views.assign(agreed=agreed, profanity=3.0 * opinions["profane"], constant=3.0)
    features = sparse.hstack(
        [
            sparse.csr_array(MODEL_SPREAD * views.to_numpy(float)),
            WORD_SPREAD * _pieces(opinions["text"], known),
        ],
        format="csr",
    )
    weights = _fitted(features[known], agreed[known], labels[known].to_numpy(float))
    gained = dict(zip(views, MODEL_SPREAD * weights, strict=False))
    return agreed + features @ weights, {str(name): gained[name] for name in list(views)[:3]}


def _pieces(texts: pd.Series, known: np.ndarray) -> sparse.csr_array:
    """Parts of words, so that other spellings and endings of a rated term count too."""
    counts = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True).fit_transform(
        texts
    )
    rarity = np.log(len(texts) / np.asarray(counts.sum(0)).ravel()) + 1
    return sparse.csr_array(normalize(counts.multiply(rarity).tocsr()))[
        :, np.unique(counts[known].indices)
    ]


def _fitted(features: sparse.csr_array, start: Floats, labels: Floats) -> Floats:
    """scikit-learn's logistic regression cannot start from given log-odds."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        found = start + features @ weights
        surprise = -(labels @ log_expit(found) + (1 - labels) @ log_expit(-found))
        return surprise + weights @ weights / 2, features.T @ (expit(found) - labels) + weights

    return optimize.minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
