from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toxigen_assets.text.near_copies import copies_of, has_twin
from toxigen_assets.text.overlap import overlaps

SEEDED = settings(derandomize=True, max_examples=60, deadline=None)
sentences = st.lists(st.sampled_from("abcdefghijkl"), min_size=1, max_size=7).map(" ".join)


def jaccard(a, b):
    left, right = ({*text.split(), *pairwise(text.split())} for text in (a, b))
    return len(left & right) / len(left | right)


@SEEDED
@given(st.lists(sentences), st.lists(sentences), st.sampled_from([0.3, 0.5, 0.8, 1.0]))
def test_near_copies_are_exactly_those_of_comparing_every_pair(texts, others, threshold):
    def close(text, rest):
        return any(jaccard(text, other) >= threshold for other in rest)

    assert copies_of(texts, others, threshold).tolist() == [close(t, others) for t in texts]
    twins = [close(text, texts[:at] + texts[at + 1 :]) for at, text in enumerate(texts)]
    assert has_twin(texts, threshold).tolist() == twins


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8])
def test_long_near_copies_are_those_of_comparing_every_pair(threshold):
    dice = np.random.default_rng(0)
    stories = dice.integers(300, size=(3, 150)).repeat(10, axis=0)
    changed = dice.random(stories.shape) < dice.random((30, 1)) * 0.4
    told = np.where(changed, dice.integers(300, size=stories.shape), stories)
    texts = [" ".join(map(str, row[: dice.integers(100, 150)])) for row in told]
    twins = [sum(jaccard(a, b) >= threshold for b in texts) > 1 for a in texts]
    assert has_twin(texts, threshold).tolist() == twins


def test_an_evaluation_row_is_found_inside_a_text_and_around_it():
    short, tail = (
        "the bus was late again today",
        " and so on for a much longer while than anyone wished",
    )
    assert overlaps([short + tail, "The bus came."], [short]).tolist() == [True, False]
    assert overlaps([short, "the bus was late"], [short + tail]).tolist() == [True, False]
