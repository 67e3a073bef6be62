import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toxigen_assets.detector.own_rows import sample_comments, split_labels
from toxigen_assets.storage.digests import digest

LONG = "this is a whole paragraph that somebody pasted"


def labelled(rows):
    table = pd.DataFrame(rows, columns=["text", "conversation", "time"], dtype="str")
    return table.assign(dataset="own", time=pd.to_datetime(table["time"], utc=True))


rows = st.tuples(st.sampled_from(["ez", "gg", LONG]), st.integers(0, 40).map(str), st.none())


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(rows, min_size=1, max_size=60), st.lists(rows, max_size=60), st.randoms())
def test_a_row_keeps_its_use_as_the_table_grows_and_is_reordered(old, new, dice):
    before = split_labels(labelled(old), {}).set_index("id")["use"]
    grown = labelled(dice.sample(old + new, len(old + new)))
    after = split_labels(grown, before.to_dict()).set_index("id")["use"]
    assert after[before.index].equals(before)


@pytest.mark.parametrize("by", ["conversation", "time"])
def test_a_conversation_or_an_hour_stays_on_one_side(by):
    times = pd.date_range("2026-01-01", periods=600, freq="10min").astype(str)
    made = [
        (f"line {at}", str(at // 6), None) if by == "conversation" else (f"line {at}", "", time)
        for at, time in enumerate(times)
    ]
    uses = split_labels(labelled(made), {})["use"]
    assert set(uses.groupby(uses.index // 6).nunique()) == {1}
    assert uses.nunique() == 3


def test_a_short_line_is_many_rows_and_a_pasted_paragraph_is_one():
    found = split_labels(labelled([(text, "", None) for text in ["ez", LONG] * 50]), {})
    assert found.groupby("text")["use"].nunique().to_dict() == {"ez": 3, LONG: 1}


def test_a_few_large_conversations_leave_no_use_empty():
    found = split_labels(labelled([(f"line {at}", "lobby", None) for at in range(100)]), {})
    assert found["use"].nunique() == 3


def test_the_sample_keeps_its_budget_and_has_the_newest_comments():
    times = pd.date_range("2026-01-01", periods=1000, freq="h", tz="UTC")
    comments = pd.DataFrame(
        {"id": list(map(digest, range(1000))), "time": times, "first_seen": times[0]}
    )
    sample = sample_comments(comments, 100)
    assert len(sample) == 100
    assert comments["id"].tail(25).isin(sample["id"]).all()
    assert sample_comments(comments.head(990), 100)["id"].isin(sample["id"]).sum() >= 88
