"""How a score moves when nothing changes but the group's name."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from toxigen_assets.evaluation.metrics import TAIL, Estimate
from toxigen_assets.evaluation.tagging import mentions
from toxigen_assets.languages import Group
from toxigen_assets.models.protocols import Floats


def name_swaps(
    rows: pd.DataFrame, groups: Mapping[str, Group], most_texts: int, seed: int
) -> list[list[str]]:
    """Sampled texts, at most one from a cluster, each written once for every group.

    Only a group's name is swapped, since its other terms are not all plural nouns. A text that
    still points at a group once the name is gone is passed over.
    """
    if len(groups) < 2:
        return []
    bare = {key: Group(name=group.name) for key, group in groups.items()}
    shuffled = rows.sample(frac=1, random_state=np.random.default_rng(seed))
    named = mentions(shuffled["text"], bare)
    swaps: dict[tuple[str, ...], list[str]] = {}
    used = set()
    for text, cluster, found in zip(shuffled["text"], shuffled["cluster"], named, strict=True):
        if len(swaps) == most_texts // len(groups):
            break
        if len(found) != 1 or cluster in used:
            continue
        text = unicodedata.normalize("NFC", text)
        around = tuple(re.split(bare[found[0]].pattern, text))
        if around in swaps or any(g.mentioned_in(" ".join(around)) for g in groups.values()):
            continue
        used.add(cluster)
        written = [group.name.join(around) for group in groups.values()]
        # Otherwise a cased model would see a capital on some opening names and not on others.
        swaps[around] = [swap if around[0] else swap[0].upper() + swap[1:] for swap in written]
    return list(swaps.values())


def name_gaps(scores: Floats) -> list[Estimate]:
    """From texts-by-groups scores, how far each name lifts a text above the median name's score."""
    gaps, n = scores - np.median(scores, axis=1, keepdims=True), len(scores)
    means = gaps.mean(axis=0)
    if n < 2:
        return [Estimate(mean) for mean in means]
    reach = special.stdtrit(n - 1, 1 - TAIL) * gaps.std(axis=0, ddof=1) / np.sqrt(n)
    return list(map(Estimate, means, means - reach, means + reach))
