"""Finding texts that are the same but for a few words, without comparing every pair.

Similarity is the Jaccard index of two texts' words and word pairs. Two sets that similar must
share some of their rarest members, so only texts that do are compared, and no match is missed.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from toxigen_assets.text.words import words

Ints = NDArray[np.integer]

PAIRS_AT_ONCE = 500_000
ROUNDING = 1e-9


def copies_of(texts: Sequence[str], others: Sequence[str], threshold: float) -> NDArray[np.bool_]:
    """Whether each text is an exact or near copy of one of `others`."""
    sets = _feature_sets([*texts, *others])
    found = np.zeros(len(texts), bool)
    ours, theirs = sets[: len(texts)], sets[len(texts) :]
    for rows, _ in _similar_pairs(ours, theirs, threshold):
        found[rows] = True
    for _, rows in _similar_pairs(theirs, ours, threshold):
        found[rows] = True
    return found


def has_twin(texts: Sequence[str], threshold: float) -> NDArray[np.bool_]:
    """Whether each text is an exact or near copy of another in the same list."""
    sets = _feature_sets(texts)
    found = np.zeros(len(texts), bool)
    for rows, matches in _similar_pairs(sets, sets, threshold):
        found[rows[rows != matches]] = found[matches[rows != matches]] = True
    return found


def _feature_sets(texts: Sequence[str]) -> csr_array:
    """A row for each text. Columns run from the rarest feature to the commonest."""
    ids: dict[object, int] = {}
    members, ends = [], [0]
    for text in texts:
        tokens = words(text) or [text]
        features = dict.fromkeys([*tokens, *pairwise(tokens)])
        members += [ids.setdefault(feature, len(ids)) for feature in features]
        ends.append(len(members))
    columns = np.array(members, np.int64)
    rarity = np.bincount(columns).argsort(kind="stable").argsort()
    ones = np.ones(len(columns), np.int32)
    return csr_array((ones, rarity[columns], ends), (len(texts), len(ids))).sorted_indices()


def _witnesses(sizes: Ints) -> Ints:
    """How many rare members two sets must share to be compared. Long texts share two by chance."""
    return 2 + sizes // 16


def _rarest(sets: csr_array, least_shared: float) -> csr_array:
    """Enough of each set to hold the witnesses of any `least_shared` share of its members."""
    sizes = np.diff(sets.indptr)
    needed = sizes - np.ceil(least_shared * sizes - ROUNDING) + _witnesses(sizes)
    place = np.arange(sets.nnz) - np.repeat(sets.indptr[:-1], sizes)
    rare = sets.copy()
    rare.data[place >= np.repeat(needed, sizes)] = 0
    rare.eliminate_zeros()
    return rare


def _similar_pairs(
    small: csr_array, large: csr_array, threshold: float
) -> Iterator[tuple[Ints, Ints]]:
    """The similar pairs whose first set is no larger than their second."""
    half = threshold / (1 + threshold)
    rare_small, rare_large = _rarest(small, 2 * half), _rarest(large, threshold).T.tocsr()
    small_sizes, large_sizes = np.diff(small.indptr), np.diff(large.indptr)
    chunk_of = (rare_small @ np.diff(rare_large.indptr)).cumsum() // PAIRS_AT_ONCE
    starts = np.unique(chunk_of, return_index=True)[1]
    for start, stop in pairwise([*starts, small.shape[0]]):
        common = (rare_small[start:stop] @ rare_large).tocoo()
        rows, matches = common.row + start, common.col
        own, other = small_sizes[rows], large_sizes[matches]
        needed = half * (own + other) - ROUNDING
        likely = common.data >= np.minimum(_witnesses(own), needed)
        likely &= (needed <= own) & (own <= other)
        rows, matches = rows[likely], matches[likely]
        close = small[rows].multiply(large[matches]).sum(axis=1) >= needed[likely]
        yield rows[close], matches[close]
