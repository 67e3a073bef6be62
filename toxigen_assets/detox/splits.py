"""Splitting pairs for the detoxifier, so that no sentence it is tested on was seen in training."""

import math
from collections.abc import Sequence

import pandas as pd

from toxigen_assets.progress import log
from toxigen_assets.storage.digests import derive_seed
from toxigen_assets.text.overlap import overlaps
from toxigen_assets.text.words import canonical

LONGEST_PAIR = 1000


def split_pairs(
    pairs: pd.DataFrame, outside: Sequence[str], share: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and held-out pairs. All the rewrites of one neutral sentence fall on one side."""
    short = pairs["neutral"].str.len() + pairs["offensive"].str.len() <= LONGEST_PAIR
    if not short.all():
        log.warning(f"Left out {(~short).sum():,} pairs of over {LONGEST_PAIR:,} characters")
    pairs = pairs[short]
    sentence = pairs["neutral"].map(canonical)
    order = sorted(set(sentence), key=lambda text: derive_seed("held out", seed, text))
    held = sentence.isin(order[: math.ceil(share * len(order))])
    train, held_out = pairs[~held], pairs[held]
    unseen = [*outside, *held_out["neutral"], *held_out["offensive"]]
    for side in ("neutral", "offensive"):
        train = train[~overlaps(train[side].tolist(), unseen)]
    return train, held_out
