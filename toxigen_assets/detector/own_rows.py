"""Deciding what each of a community's rows is for, so that the decision lasts as its files grow."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from toxigen_assets.catalog import TEST, TRAIN, VALIDATION
from toxigen_assets.detector.labelling import excerpt
from toxigen_assets.review.votes import item_id
from toxigen_assets.slang.cleaning import clean
from toxigen_assets.storage.digests import derive_seed, digest
from toxigen_assets.text.overlap import is_short
from toxigen_assets.text.words import canonical

LABEL_SHARES = {TEST: 0.2, VALIDATION: 0.2}
COMMENT_SHARES = {TEST: 0.1, VALIDATION: 0.1}
FEWEST_BLOCKS = 20  # with fewer conversations or hours, a split could come out empty
RECENT_SHARE = 0.25


def uses_of(units: Iterable[str], shares: Mapping[str, float]) -> list[str]:
    """By a hash of each unit alone, which no setting and no other row changes."""
    luck = np.array([derive_seed("use", unit) / 2**32 for unit in units])
    names = [*shares, TRAIN]
    return [names[at] for at in np.searchsorted(np.cumsum(list(shares.values())), luck)]


def split_labels(rows: pd.DataFrame, earlier: Mapping[str, str]) -> pd.DataFrame:
    """Adds id, cluster and use. A conversation, or else an hour, stays on one side.

    `earlier` gives the use of each id, which holds even when a table comes to have enough blocks.
    """
    plain = rows["text"].map(lambda text: canonical(text) or text)
    hours = rows["time"].dt.floor("h").dt.strftime("%Y-%m-%d %H")
    talk, short = rows["conversation"].mask(rows["conversation"] == ""), rows["text"].map(is_short)
    # The same short line again is another row, but a pasted paragraph is one.
    place = talk.where(short).fillna("")
    repeat = plain.groupby([place, plain]).cumcount()
    ids = pd.Series(
        [digest(*row)[:16] for row in zip(place, plain, repeat, strict=True)], rows.index
    )
    cluster = ids.where(short, plain.map(lambda text: digest(text)[:16]))
    for block in (hours, talk):  # the later one wins
        enough = block.groupby(rows["dataset"]).transform("nunique") >= FEWEST_BLOCKS
        cluster = cluster.mask(enough & block.notna(), block)
    uses = list(map(earlier.get, ids, uses_of(cluster, LABEL_SHARES)))
    return rows.assign(id=ids, cluster=cluster, use=uses)


def among_trained(texts: pd.Series, trained: Collection[str]) -> pd.Series:
    """Whether each text's `item_id` is among these, as it is or as it would be as a comment."""
    cleaned = texts.map(clean)
    forms = texts, cleaned, cleaned.map(excerpt)
    return pd.concat([form.map(item_id).isin(trained) for form in forms], axis=1).any(axis=1)


def sample_comments(comments: pd.DataFrame, budget: int) -> pd.DataFrame:
    """Mostly by id, which is a hash, so that a refresh changes little. The rest are the newest."""
    steady = comments.sort_values("id").head(budget - int(RECENT_SHARE * budget))
    rest = comments.drop(steady.index)
    rest = rest.assign(when=rest["time"].fillna(rest["first_seen"]))
    recent = rest.sort_values(["when", "id"], ascending=[False, True]).head(budget - len(steady))
    return pd.concat([steady, recent.drop(columns="when")]).sort_values("id", ignore_index=True)
