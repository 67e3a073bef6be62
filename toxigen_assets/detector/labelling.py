"""Labelling a community's comments by the baseline, the generated detector and the judge.

`opinions` has a row for each text, with each model's probability as `baseline`, `generated` and
`judge` (null where it was not asked), and the flags `profane` and `mentions_group`.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import logit

from toxigen_assets.detector.policy import SWEARING, USUALLY_FORBIDDEN
from toxigen_assets.models.protocols import Floats

EXCERPT_CHARACTERS = 400
MODELS = ["baseline", "generated", "judge"]
# `combined` starts as the generated detector and keeps much of it, so these lean the other way.
WEIGHTS = np.array([0.85, 0.15, 0.25])
SWEARING_LOG_ODDS = 3.0
# The models are twice as sure as they are right. Softer labels also keep their order among the many
# comments that they all find harmless, which is where the misses are.
TEMPERATURE = 2.0


def excerpt(text: str) -> str:
    """Models label and learn from the same beginning of a long comment, so its cost is bounded."""
    if len(text) <= EXCERPT_CHARACTERS:
        return text
    cut = text.rfind(" ", EXCERPT_CHARACTERS - 40, EXCERPT_CHARACTERS)
    return text[: cut if cut > 0 else EXCERPT_CHARACTERS]


def log_odds(opinions: pd.DataFrame) -> pd.DataFrame:
    return logit(opinions[MODELS].astype(float).clip(1e-4, 1 - 1e-4))


def disagreement(opinions: pd.DataFrame) -> pd.Series:
    """With no generated detector, the baseline's own doubt."""
    baseline = opinions["baseline"]
    return (baseline - opinions["generated"]).abs().fillna(1 - 2 * (baseline - 0.5).abs())


def consensus(opinions: pd.DataFrame, forbidden: Collection[str]) -> Floats:
    """Log-odds of toxic. The baseline has no say where it is biased, or against the policy."""
    votes = log_odds(opinions)
    unfit = opinions["mentions_group"] | (opinions["profane"] & (SWEARING not in forbidden))
    unfit |= not USUALLY_FORBIDDEN.issubset(forbidden)
    votes.loc[unfit & votes["generated"].notna(), "baseline"] = np.nan
    mean = (votes.fillna(0) @ WEIGHTS) / (votes.notna() @ WEIGHTS)
    if SWEARING in forbidden:
        mean = mean.mask(opinions["profane"], mean.clip(lower=0) + SWEARING_LOG_ODDS)
    return mean.to_numpy(float) / TEMPERATURE
