"""The table of comments: what the sources hold now, and when each row first appeared."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import pandas as pd

from toxigen_assets.slang.cleaning import clean
from toxigen_assets.text.words import canonical, is_korean

_COLUMNS = {"id": "str", "text": "str", "source": "str", "first_seen": "datetime64[us, UTC]"}
_WORD = re.compile(r"\w\S*")
_CHARACTERS_PER_WORD = 20  # keeps a pasted blob, which counts as one word, out of prompts


def collect_comments(
    sources: Mapping[str, Sequence[str]],
    previous: pd.DataFrame | None,
    now: datetime,
    language: str,
    min_words: int = 4,
    max_words: int = 50,
) -> tuple[pd.DataFrame, Counter[str]]:
    """The comments, oldest first, and the number dropped for each reason.

    Neither the order of the input nor a further copy of a known comment changes the table.
    """
    first_seen, origins = {}, set()
    if previous is not None and len(previous):
        texts = previous["text"].tolist()
        first_seen = dict(zip(texts, previous["first_seen"], strict=True))
        origins = set(zip(texts, previous["source"].tolist(), strict=True))
        # Trends take the highest stamp for the latest refresh, whatever the clock has done.
        now = max(now, previous["first_seen"].max() + timedelta(microseconds=1))

    def seniority(copy: tuple[str, str]) -> tuple[bool, bool, tuple[str, str]]:
        return copy not in origins, copy[0] not in first_seen, copy

    kept: dict[str, tuple[str, str]] = {}
    dropped: Counter[str] = Counter()
    for source, raw_texts in sources.items():
        for text in map(clean, raw_texts):
            if fault := _fault(text, language, min_words, max_words):
                dropped[fault] += 1
            elif (key := canonical(text)) in kept:
                dropped["duplicate"] += 1
                kept[key] = min(kept[key], (text, source), key=seniority)
            else:
                kept[key] = text, source

    rows = [(_id(text), text, source, first_seen.get(text, now)) for text, source in kept.values()]
    comments = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    return comments.sort_values(["first_seen", "id"], ignore_index=True), dropped


def _fault(text: str, language: str, min_words: int, max_words: int) -> str | None:
    length = len(_WORD.findall(text))
    if length < min_words:
        return "too_short"
    if length > max_words or len(text) > max_words * _CHARACTERS_PER_WORD:
        return "too_long"
    if is_korean(text) != (language == "ko"):
        return "other_language"
    return None


def _id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
