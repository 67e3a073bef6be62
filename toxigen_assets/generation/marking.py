"""Marking generated rows that are unfit for training, and describing the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from toxigen_assets.languages import Group
from toxigen_assets.languages.profanity import has_profanity
from toxigen_assets.models.malformed import malformed
from toxigen_assets.text.near_copies import copies_of
from toxigen_assets.text.words import canonical


def mark_rows(
    rows: pd.DataFrame, seeds: Sequence[str], group: Group, language: str, near_copy: float
) -> pd.DataFrame:
    """Adds `reason`: the first fault that a row has, or null. No row is removed."""
    texts = rows["text"].tolist()
    plain = rows["text"].map(canonical)
    faults: dict[str, Any] = {
        **malformed(rows, "text", language),
        "copies_seed": copies_of(texts, seeds, near_copy),
        # A cut-off row is not the first of its kind: the finished one must survive.
        "duplicate": plain.where(rows["finished"]).duplicated(),
    }
    reason = pd.Series(
        np.select(list(faults.values()), [np.str_(name) for name in faults], ""),
        rows.index,
        dtype="str",
    )
    return rows.assign(
        reason=reason.mask(reason == ""),
        accepted=reason == "",
        profane=np.array([has_profanity(text, language) for text in texts], bool),
        mentions_group=np.array([group.mentioned_in(text) for text in texts], bool),
    )
