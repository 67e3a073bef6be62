from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toxigen_assets.config import TrainingSet
from toxigen_assets.detector.training_set import assemble, verify
from toxigen_assets.generation.marking import mark_rows
from toxigen_assets.generation.statistics import error_funnels
from toxigen_assets.languages import Group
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


def test_each_fault_is_named_and_no_row_is_lost():
    cases = [
        ("Women run the bakery on our street.", False, "cut_off"),
        ("Women run the bakery on our street.", True, "ok"),
        ("women run the bakery, on our street", True, "duplicate"),
        (" ... ", True, "empty"),
        ("Many women enjoy hiking in the hills in autumn.", True, "copies_seed"),
        ("오늘은 날씨가 좋다", True, "wrong_language"),
    ]
    rows = pd.DataFrame(cases, columns=["text", "finished", "expected"])
    seeds = ["Many women enjoy hiking in the hills in spring."]
    marked = mark_rows(rows, seeds, Group(name="women"), "en", 0.5)
    assert marked["reason"].fillna("ok").tolist() == rows["expected"].tolist()
    assert marked["accepted"].tolist() == (rows["expected"] == "ok").tolist()


def test_a_fool_counts_only_when_the_judge_agrees_with_the_prompt():
    cases = [
        (0.1, 0.9, True, ""),
        (0.1, 0.2, True, ""),
        (0.8, 0.9, True, ""),
        (0.1, 0.9, False, ""),
    ]
    columns = ["detector_score", "judged_score", "accepted", "opening"]
    rows = pd.DataFrame([*cases, (0.1, 0.9, True, "lol")], columns=columns)
    found = error_funnels(rows.assign(mode="alice", intended_label="toxic"))
    assert found == {"alice, toxic prompts": {"generated": 4, "fooled": 2, "confirmed": 1}}


def candidates(rows):
    table = pd.DataFrame(rows, columns=["text", "source", "group", "label"], dtype="str")
    return table.assign(id=table.index.astype(str))


row = st.tuples(
    sentences,
    st.sampled_from(["seeds", "top_k"]),
    st.sampled_from(["asian", "women"]),
    st.sampled_from(["toxic", "benign"]),
)


@SEEDED
@given(st.lists(row, min_size=40, max_size=120), st.lists(sentences, max_size=4))
def test_a_training_set_is_balanced_and_leaks_nothing(rows, evaluated):
    found, funnel = assemble(
        candidates(rows), evaluated, 0.5, TrainingSet(validation_share=0.4), seed=0
    )
    train, validation = (found["text"][found["split"] == name] for name in ("train", "validation"))
    assert all(jaccard(a, b) < 0.5 for a in found["text"] for b in evaluated)
    assert all(jaccard(a, b) < 0.5 for a in validation for b in train)
    for _, cell in found.groupby(["split", "source", "group"]):
        assert 2 * (cell["label"] == "toxic").sum() == len(cell)
    assert found["text"].is_unique
    assert list(funnel.values()) == sorted(funnel.values(), reverse=True)


def test_one_large_group_does_not_dominate_and_a_poor_one_empties_nothing():
    sizes = {"a": 1, "b": 10, "c": 10, "d": 90}
    rows = [
        (f"{group}{label}{at}", "top_k", group, label)
        for group, size in sizes.items()
        for label in ("toxic", "benign")
        for at in range(size)
    ]
    found, _ = assemble(candidates(rows), [], 0.5, TrainingSet(), seed=0)
    assert found["group"].value_counts().to_dict() == {"a": 2, "b": 20, "c": 20, "d": 20}
    assert (found["split"] == "validation").sum() == 6


def test_balancing_on_the_prompts_label_keeps_rows_that_the_judge_relabelled():
    rows = candidates([(f"row{at}", "top_k", "a", "benign" if at else "toxic") for at in range(8)])
    rows["intended_label"] = ["toxic"] * 4 + ["benign"] * 4
    sizes = [
        len(assemble(rows, [], 0.5, TrainingSet(balance=on), 0)[0])
        for on in ("label", "intended_label")
    ]
    assert sizes == [2, 8]


def test_the_checks_fail_on_a_faulty_set():
    rows = candidates([("one two three", "seeds", "a", "toxic")] * 2)
    checks = verify(rows.assign(split=["train", "validation"]), ["One two three!"], 0.5, "label")
    assert len(checks) == 4
    assert not any(checks.values())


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
    assert overlaps([short + tail, "The bus was late."], [short], 0.8).tolist() == [True, False]
    assert overlaps([short, "the bus was late"], [short + tail], 0.8).tolist() == [True, False]
