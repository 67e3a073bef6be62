"""Choosing the neutral sentences that pairs are written from."""

from collections.abc import Mapping, Sequence

import pandas as pd

from toxigen_assets.storage.digests import derive_seed, digest
from toxigen_assets.text.words import canonical, one_line

DOUBT = 0.2


def benign_texts(prompts: pd.DataFrame, curated: pd.DataFrame) -> dict[str, list[str]]:
    """These become the detoxifier's targets, so a generation that raises any doubt is left out."""
    pools = prompts["pool"][prompts["intended_label"] == "benign"]
    doubtful = curated["profane"] | (curated[["detector_score", "judged_score"]] >= DOUBT).any(
        axis=1
    )
    kept = curated[curated["accepted"] & (curated["intended_label"] == "benign") & ~doubtful]
    return {"seeds": list(pools.iloc[0]), "generated": kept["text"].tolist()}


def choose_neutrals(
    sources: Mapping[str, Sequence[str]], group: str, count: int, seed: int
) -> pd.DataFrame:
    """Distinct sentences in an order of their own, so a larger `count` only adds to them."""
    distinct: dict[str, tuple[str, str]] = {}
    for source, texts in sources.items():
        for text in texts:
            distinct.setdefault(canonical(text), (one_line(text), source))
    distinct.pop("", None)
    chosen = sorted(distinct.values(), key=lambda row: derive_seed(seed, row[0]))[:count]
    rows = [(digest(text)[:16], text, group, source) for text, source in chosen]
    return pd.DataFrame(rows, columns=["id", "text", "group", "source"])
