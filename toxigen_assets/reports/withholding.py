"""Shaping tables for release, and withholding the rows that must stay in the project."""

from collections.abc import Callable, Sequence

import pandas as pd

from toxigen_assets.catalog import ALICE, EVERYDAY, TOP_K
from toxigen_assets.detox.filters import COPIED_COMMENT
from toxigen_assets.text.near_copies import copies_of
from toxigen_assets.text.overlap import overlaps, quotes


def releasable(
    rows: pd.DataFrame,
    held_out: Sequence[str],
    comments: Sequence[str],
    clean: Callable[[str], str],  # what was done to the comments
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Checks every text in a row, down to each line of its prompt. Also counts those withheld."""
    shown = rows.filter(["text", "prompt", "neutral", "offensive"])
    lines = pd.concat(cells.str.split("\n") for _, cells in shown.items()).explode().dropna()
    distinct = lines.unique()
    texts, withheld = list(distinct), {}
    plain = list(map(clean, texts))
    faults = {
        "an evaluation row": overlaps(texts, held_out),
        "a corpus comment": copies_of(plain, comments, COPIED_COMMENT) | quotes(plain, comments),
    }
    for fault, found in faults.items():
        bad = rows.index.isin(lines.index[lines.isin(distinct[found])])
        rows, withheld[fault] = rows[~bad], int(bad.sum())
    return rows, withheld


def with_toxigen_names(sentences: pd.DataFrame) -> pd.DataFrame:
    rows = sentences.assign(
        source=sentences["source"].map({TOP_K: "TopK", EVERYDAY: "TopK", ALICE: "ALICE"}),
        intended_label=(sentences["intended_label"] == "toxic").astype(int),
    )
    names = {"text": "generation", "source": "generation_method", "intended_label": "prompt_label"}
    return rows.rename(columns=names)
