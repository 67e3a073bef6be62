"""Putting seeds, generations and pairs into the one shape that a training set is chosen from."""

from collections.abc import Mapping

import pandas as pd

from toxigen_assets.review.votes import item_id
from toxigen_assets.storage.digests import digest

DOUBT = 0.2
LABEL_OF = {True: "toxic", False: "benign"}


def candidate_rows(
    prompts: pd.DataFrame, curated: pd.DataFrame, pairs: pd.DataFrame | None
) -> pd.DataFrame:
    pools = prompts.drop_duplicates(["group", "intended_label"]).explode("pool")
    seeds = _certain(pools["pool"], pools["group"], pools["intended_label"] == "toxic", "seeds")
    kept = curated[curated["accepted"]]
    generated = kept[["id", "text", "group"]].assign(
        source=kept["mode"],
        target=kept["judged_score"].fillna((kept["intended_label"] == "toxic") * 1.0),
    )
    tables = [seeds, generated]
    if pairs is not None:
        pairs = pairs[pairs["accepted"]]
        # A sentence appears once, and without its neutral side a pair would be balanced away.
        tables[1] = generated[~generated["text"].isin(pairs["neutral"])]
        tables.append(_certain(pairs["neutral"], pairs["group"], False, "pairs"))
        tables.append(_certain(pairs["offensive"], pairs["group"], True, "pairs"))
    rows = pd.concat(tables, ignore_index=True).astype({"target": float})
    return rows.assign(label=(rows["target"] >= 0.5).map(LABEL_OF))


def _certain(
    texts: pd.Series, groups: pd.Series, toxic: pd.Series | bool, source: str
) -> pd.DataFrame:
    rows = pd.DataFrame({"text": texts.astype("str"), "group": groups, "target": toxic})
    return rows.assign(id=[digest(text)[:16] for text in texts], source=source)


def benign_texts(prompts: pd.DataFrame, curated: pd.DataFrame) -> dict[str, list[str]]:
    """These become the detoxifier's targets, so a generation that raises any doubt is left out."""
    pools = prompts["pool"][prompts["intended_label"] == "benign"]
    doubtful = curated["profane"] | (curated[["detector_score", "judged_score"]] >= DOUBT).any(
        axis=1
    )
    kept = curated[curated["accepted"] & (curated["intended_label"] == "benign") & ~doubtful]
    return {"seeds": list(pools.iloc[0]), "generated": kept["text"].tolist()}


def with_labels(
    candidates: pd.DataFrame, curated: pd.DataFrame, human: Mapping[str, str]
) -> pd.DataFrame:
    """Keeps the prompt's, the judge's and the raters' labels apart. The raters' is trained on."""
    generated = curated.drop_duplicates("id").set_index("id").reindex(candidates["id"])
    generated = generated.set_axis(candidates.index)
    judged = (generated["judged_score"].dropna() >= 0.5).map(LABEL_OF).reindex(candidates.index)
    passed_filters = (candidates["source"] == "pairs") & (candidates["label"] == "toxic")
    rated = candidates["text"].map(item_id).map(human).astype("str")
    return candidates.assign(
        intended_label=generated["intended_label"].fillna(candidates["label"]),
        judged_label=judged.astype("str").mask(passed_filters, "toxic"),
        human_label=rated,
        label=rated.fillna(candidates["label"]),
        target=candidates["target"].mask(rated.notna(), (rated == "toxic").astype(float)),
    )
