"""Choosing what raters see, and acting on what they said."""

from collections.abc import Collection, Sequence

import pandas as pd

from toxigen_assets.review.votes import human_labels, majority
from toxigen_assets.storage.digests import derive_seed
from toxigen_assets.text.near_copies import copies_of, has_twin
from toxigen_assets.text.overlap import overlaps
from toxigen_assets.text.words import one_line


def blind_sample(items: pd.DataFrame, strata: list[str], size: int, seed: int) -> pd.DataFrame:
    """Each stratum gives a row in turn. The result is in order of id, which reveals nothing."""
    items = items.drop_duplicates("item")
    items = items.assign(
        luck=[derive_seed(seed, item) for item in items["item"]],
        stratum=[derive_seed(seed, cell) for cell in items[strata].astype(str).to_numpy().tolist()],
    ).sort_values("luck")
    items["turn"] = items.groupby("stratum").cumcount()
    return items.sort_values(["turn", "stratum"]).head(size).sort_values("item")


def promotable(
    votes: pd.DataFrame,
    groups: Collection[str],
    seeds: Sequence[str],
    held_out: Sequence[str],
    near_copy: float,
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Sentences fit to be seeds, as text, group and label. Also how many each stage left."""
    votes = votes[~votes["comment"]]
    rows = votes[votes["neutral"] == ""].drop_duplicates("item")
    rows = rows.assign(
        text=rows["text"].map(one_line),
        label=rows["item"].map(human_labels(votes)),
        group=rows["item"].map(majority(votes, "target_group")),
    )
    funnel = {"rated sentences": len(rows)}
    rows = rows[rows["label"].notna() & rows["group"].isin(groups)]
    funnel["with an agreed toxicity and group"] = len(rows)
    rows = rows[~overlaps(rows["text"].tolist(), held_out)]
    funnel["clear of evaluation rows"] = len(rows)
    rows = rows[~copies_of(rows["text"].tolist(), seeds, near_copy)]
    kept: list[str] = []
    for at, text in rows["text"][has_twin(rows["text"].tolist(), near_copy)].items():
        if copies_of([text], kept, near_copy)[0]:
            rows = rows.drop(index=at)
        else:
            kept.append(text)
    funnel["new to seeds/"] = len(rows)
    return rows[["text", "group", "label"]], funnel
