"""Giving labelled rows the groups that they mention."""

import re
from collections.abc import Mapping
from functools import cache

import pandas as pd

from toxigen_assets.languages import Group


def mentions(texts: pd.Series, groups: Mapping[str, Group]) -> list[list[str]]:
    """The groups that each text names."""
    texts = texts.astype("str").str.normalize("NFC").reset_index(drop=True)
    found: list[list[str]] = [[] for _ in range(len(texts))]
    for key, group in groups.items():
        # Arrow finds the bare terms far faster than Python matches them as whole words.
        terms = "|".join(map(re.escape, (group.name, *group.terms)))
        candidates = texts[texts.str.contains(terms, case=False)]
        for row, text in zip(candidates.index, candidates.tolist(), strict=True):
            if group.mentioned_in(text):
                found[row].append(key)
    return found


def tag_groups(rows: pd.DataFrame, groups: Mapping[str, Group]) -> pd.DataFrame:
    """Rows that have no group get the groups whose terms they contain."""

    @cache
    def known(name: str) -> str:
        """A label such as "Muslims" must join the rows that are tagged `muslim`."""
        phrase = name.replace("_", " ")
        same = (
            key for key, group in groups.items() if phrase in (f"{key}s", group.name.casefold())
        )
        return name if name in groups else next(same, name)

    tags = [[known(name) for name in given] for given in rows["groups"]]
    untagged = [row for row, given in enumerate(tags) if not given]
    for row, found in zip(untagged, mentions(rows["text"].iloc[untagged], groups), strict=True):
        tags[row] = found
    return rows.assign(groups=pd.Series(tags, index=rows.index, dtype=object))
