"""The rows that a classifier gets wrong, and the words that they have in common."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from toxigen_assets.languages import language_file
from toxigen_assets.models.protocols import Floats
from toxigen_assets.text.words import words

MISS, FALSE_ALARM = "miss", "false alarm"
_MOST_WORDS = 10
_FEWEST_USES = 2
_LEAST_SURPRISE = 0.05  # a word's chance of being this common among as many rows picked at random


class SharedWord(NamedTuple):
    word: str
    wrong: int  # errors that contain it
    rows: int  # rows of their label that contain it


def mistakes(rows: pd.DataFrame, scores: Floats, threshold: float) -> pd.DataFrame:
    """The wrong rows with their `error` and `score`, farthest from the threshold first."""
    toxic = rows["toxic"].to_numpy(dtype=bool)
    rows = rows.assign(error=np.where(toxic, MISS, FALSE_ALARM), score=np.asarray(scores, float))
    wrong = rows[(rows["score"] >= threshold) != toxic]
    return wrong.sort_values("score", key=lambda score: -abs(score - threshold), kind="stable")


def shared_words(wrong: Iterable[str], among: Iterable[str]) -> list[SharedWord]:
    """Words that are commoner in the wrong texts than in all of their label, most telling first."""
    wrong, among = set(wrong), set(among)
    ours, everywhere = _uses(wrong), _uses(among)
    plain = {w for code in ("en", "ko") for w in language_file(code, "words")["stopwords"].split()}
    common = [word for word, count in ours.items() if count >= _FEWEST_USES and word not in plain]
    found = [SharedWord(word, ours[word], everywhere[word]) for word in sorted(common)]
    chances = hypergeom.sf(
        [each.wrong - 1 for each in found], len(among), [each.rows for each in found], len(wrong)
    )
    telling = np.argsort(chances, kind="stable")[:_MOST_WORDS]
    return [found[place] for place in telling if chances[place] <= _LEAST_SURPRISE]


def _uses(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in set(words(text)))
