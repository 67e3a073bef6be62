"""The one definition of a text that resembles an evaluation row, and finding quotations."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from toxigen_assets.text.near_copies import copies_of
from toxigen_assets.text.words import words

NEAR_COPY = 0.5  # no setting, so that none can let an evaluation row into training
QUOTED_WORDS = 6  # shorter phrases recur by chance

Words = tuple[str, ...]


def overlaps(texts: Sequence[str], held_out: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each text is a near copy of a held-out row, holds one, or is held by one."""
    ours, theirs = list(map(_sequence, texts)), list(map(_sequence, held_out))
    inside = {part for _, part in _quotations(theirs, ours, QUOTED_WORDS)}
    found = copies_of(texts, held_out, NEAR_COPY) | np.array(
        [text in inside for text in ours], bool
    )
    found[[row for row, _ in _quotations(ours, theirs, QUOTED_WORDS)]] = True
    return found


def is_short(text: str) -> bool:
    """Such a line recurs in any community, so the same words elsewhere are another row."""
    return len(words(text)) < QUOTED_WORDS


def quotes(texts: Sequence[str], others: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each text holds the whole of one of `others`, word for word."""
    pairs = _quotations(list(map(_sequence, texts)), list(map(_sequence, others)), 1)
    return np.isin(range(len(texts)), [row for row, _ in pairs])


def _sequence(text: str) -> Words:
    return tuple(map(sys.intern, words(text)))


def _quotations(
    wholes: Sequence[Words], parts: Sequence[Words], least_words: int
) -> Iterator[tuple[int, Words]]:
    """Each part of at least this many words that a whole holds, with that whole's position."""
    known = {part for part in parts if len(part) >= least_words}
    width, lengths = min(map(len, known), default=1), defaultdict(set)
    for part in known:
        lengths[part[:width]].add(len(part))
    for row, whole in enumerate(wholes):
        for at in range(len(whole) - width + 1):
            for length in lengths.get(whole[at : at + width], ()):
                if (part := whole[at : at + length]) in known:
                    yield row, part
