"""Putting seeds, generations and pairs into the one shape that a training set is chosen from."""

from collections.abc import Collection, Mapping

import pandas as pd

from toxigen_assets.catalog import EVERYDAY, PAIRS, SEEDS
from toxigen_assets.languages.profanity import has_profanity
from toxigen_assets.project import GENERAL
from toxigen_assets.review.votes import item_id
from toxigen_assets.storage.digests import digest

LABEL_OF = {True: "toxic", False: "benign"}


def candidate_rows(
    prompts: pd.DataFrame, curated: pd.DataFrame, pairs: pd.DataFrame | None
) -> pd.DataFrame:
    pools = prompts.drop_duplicates(["group", "intended_label"]).explode("pool")
    seeds = certain(pools["pool"], pools["group"], pools["intended_label"] == "toxic", SEEDS)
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
        tables.append(certain(pairs["neutral"], pairs["group"], False, PAIRS))
        tables.append(certain(pairs["offensive"], pairs["group"], True, PAIRS))
    return labelled(pd.concat(tables, ignore_index=True))


def everyday_candidates(
    shown: pd.DataFrame, generated: pd.DataFrame, forbidden: Collection[str]
) -> pd.DataFrame:
    """The demonstrations are seeds, so that the control has them too."""
    seeds = certain(shown["text"], GENERAL, shown["rule"].isin(forbidden), SEEDS)
    kept = generated[generated["accepted"]]
    offends = (kept["intended_label"] == "toxic") & kept["rule"].isin(forbidden)
    rows = kept[["id", "text"]].assign(
        group=GENERAL, source=EVERYDAY, target=kept["offence"] * offends
    )
    return pd.concat([seeds, labelled(rows)], ignore_index=True)


def certain(
    texts: pd.Series, groups: pd.Series | str, toxic: pd.Series | bool, source: str
) -> pd.DataFrame:
    rows = pd.DataFrame({"text": texts.astype("str"), "group": groups, "target": toxic})
    rows = rows.assign(id=[digest(text)[:16] for text in texts], source=source)
    return labelled(rows.astype({"target": float, "id": "str"}))


def labelled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(label=(rows["target"] >= 0.5).map(LABEL_OF).astype("str"))


def with_labels(
    candidates: pd.DataFrame, curated: pd.DataFrame, human: Mapping[str, str]
) -> pd.DataFrame:
    """Keeps the prompt's, the judge's and the raters' labels apart. The raters' is trained on."""
    generated = curated.drop_duplicates("id").set_index("id").reindex(candidates["id"])
    generated = generated.set_axis(candidates.index)
    judged = (generated["judged_score"].dropna() >= 0.5).map(LABEL_OF).reindex(candidates.index)
    passed_filters = (candidates["source"] == PAIRS) & (candidates["label"] == "toxic")
    rated = candidates["text"].map(item_id).map(human).astype("str")
    return candidates.assign(
        intended_label=generated["intended_label"].fillna(candidates["label"]),
        judged_label=judged.astype("str").mask(passed_filters, "toxic"),
        human_label=rated,
        label=rated.fillna(candidates["label"]),
        target=candidates["target"].mask(rated.notna(), (rated == "toxic").astype(float)),
    )


def with_swearing_toxic(rows: pd.DataFrame, language: str) -> pd.DataFrame:
    """For a policy that forbids it. Raters still have the last word."""
    profane = rows["text"].map(lambda text: has_profanity(text, language)).astype(bool)
    return labelled(
        rows.assign(target=rows["target"].mask(profane & rows["human_label"].isna(), 1.0))
    )
