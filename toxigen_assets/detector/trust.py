"""Correcting the models' labels by people's, which show whom to trust and which words matter."""

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.special import expit, log_expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from toxigen_assets.detector.labelling import MODELS, TEMPERATURE, log_odds
from toxigen_assets.models.protocols import Floats

# How far the correction is expected to move, in log-odds, before any label is seen.
MODEL_SPREAD = 0.15
WORD_SPREAD = 6.0
COMPANY_WEIGHT = 0.4
LABELS_FOR_HALF_THE_SAY = 300


def final_log_odds(opinions: pd.DataFrame, agreed: Floats) -> tuple[Floats, dict[str, float]]:
    """Log-odds for every row, and the weight that people's labels add to each model.

    `opinions` also has `text`, the tuned baseline's probability as `tuned`, and 1, 0 or null as
    `labelled` (by the tables that it was tuned on) and as `voted` (by votes and examples).
    """
    if opinions.empty:
        return agreed, {}
    # Parts of words, so that other spellings and endings of a term count too.
    parts = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True)
    pieces = sparse.csr_array(parts.fit_transform(opinions["text"]))
    mentions_group = opinions["mentions_group"].to_numpy()
    views = (log_odds(opinions) / TEMPERATURE).sub(agreed, axis=0).fillna(0)
    views = views.assign(agreed=agreed, profanity=3.0 * opinions["profane"], constant=3.0)

    found = _by_company(pieces, agreed, mentions_group)
    found, gained = _corrected(found, opinions["labelled"], views, pieces)
    tuned = logit(opinions["tuned"].to_numpy(float).clip(1e-4, 1 - 1e-4)) / TEMPERATURE
    say = (taught := opinions["labelled"].count()) / (taught + LABELS_FOR_HALF_THE_SAY)
    found = np.where(np.isnan(tuned) | mentions_group, found, (1 - say) * found + say * tuned)
    # Last, because the tuned baseline knows nothing of this week's slang.
    found, gained_too = _corrected(found, opinions["voted"], views, pieces)
    return found, dict(zip(MODELS, gained + gained_too, strict=False))


def _corrected(
    start: Floats, labels: pd.Series, views: pd.DataFrame, pieces: sparse.csr_array
) -> tuple[Floats, Floats]:
    """A logistic regression that starts from these log-odds, fitted on the rows with a label.

    With few labels it hardly moves, except on the words of the rows that the models got wrong.
    """
    if not (known := labels.notna().to_numpy()).any():
        return start, np.zeros(len(MODELS))
    seen = pieces[:, np.unique(pieces[known].indices)]
    features = sparse.hstack(
        [sparse.csr_array(MODEL_SPREAD * views.to_numpy(float)), WORD_SPREAD * seen], format="csr"
    )
    weights = _fitted(features[known], start[known], labels[known].to_numpy(float))
    return start + features @ weights, MODEL_SPREAD * weights[: len(MODELS)]


def _by_company(pieces: sparse.csr_array, agreed: Floats, mentions_group: np.ndarray) -> Floats:
    """Orders the harmless comments by the company that their words keep, which finds some misses.

    Not those about a group, whose name keeps bad company through no fault of theirs.
    """
    by_words = Ridge(alpha=3).fit(pieces, agreed).predict(pieces)
    blend = COMPANY_WEIGHT * by_words + (1 - COMPANY_WEIGHT) * agreed
    return np.where((agreed < 0) & ~mentions_group, np.minimum(blend, -0.01), agreed)


def _fitted(features: sparse.csr_array, start: Floats, labels: Floats) -> Floats:
    """scikit-learn's logistic regression cannot start from given log-odds."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        found = start + features @ weights
        surprise = -(labels @ log_expit(found) + (1 - labels) @ log_expit(-found))
        return surprise + weights @ weights / 2, features.T @ (expit(found) - labels) + weights

    return optimize.minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
