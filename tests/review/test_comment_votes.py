"""The queue's sheet, and votes that keep no text."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from toxigen_assets.errors import UserError
from toxigen_assets.review.sheets import read_sheets, write_queue_sheet, write_sheet
from toxigen_assets.review.votes import (
    CommentVote,
    Vote,
    add_votes,
    as_table,
    human_labels,
    item_id,
    read_votes,
    split_items,
)
from toxigen_assets.storage.digests import digest
from toxigen_assets.tables.reader import read_table
from toxigen_assets.text.words import canonical

SEEDED = settings(derandomize=True, max_examples=50, deadline=None)
AWKWARD = ["=1+1", "007", "NA", "🙂", "🙃", "?", "?\x07", "안녕", 'a "b",\nc', "_x0041_"]
LONG = ["word " * 200_000, "🙂" * 20_000, "_x0041" * 9_000, "\x07a" * 9_000]


def filled(path, texts, answer="toxic"):
    write_queue_sheet(pd.DataFrame({"text": texts, "reason": "doubt"}), "Is it rude?", path)
    book = load_workbook(path)
    for cell in book["Review"]["C"][1:]:
        cell.value = answer
    book.save(path)
    return path


def read(*paths):
    return read_sheets(paths, [], None, None)


def on_comment(rater, text, toxicity):
    return CommentVote(rater=rater, item=item_id(text), toxicity=toxicity)


def test_the_queues_sheet_is_blind_and_asks_one_question(tmp_path):
    texts = [f"comment {n}" for n in range(9)]
    table = read_table(filled(tmp_path / "a.xlsx", texts))
    assert list(table) == ["id", "text", "toxicity", "rater"]
    assert table.equals(read_table(filled(tmp_path / "b.xlsx", [*texts[::-1], texts[0]])))


@pytest.mark.parametrize("guide", ["=Is it rude?", "Toxic: " + "insults, " * 60])
def test_the_guide_is_the_toxicity_question(tmp_path, guide):
    items = pd.DataFrame({"item": [item_id("hi")], "text": "hi"})
    write_queue_sheet(items, guide, tmp_path / "queue.xlsx")
    write_sheet(items, [], tmp_path / "rows.xlsx", guide)
    for book in map(load_workbook, tmp_path.glob("*.xlsx")):
        assert (book["Guide"]["A4"].value, book["Guide"]["A4"].data_type) == (guide, "s")
        prompt = book["Review"].data_validations.dataValidation[0].prompt
        assert len(prompt) <= 255 and (prompt == guide or "Guide" in prompt)


@pytest.mark.parametrize("as_csv", [False, True])
def test_any_comment_comes_back_under_its_own_id(tmp_path, as_csv):
    path = filled(tmp_path / "first.xlsx", AWKWARD + LONG)
    for cell in load_workbook(path)["Review"]["B"]:
        assert len(cell.value.encode("utf-16-le")) < 2 * 32_767
    if as_csv:
        read_table(path).iloc[::-1, ::-1].to_csv(path := tmp_path / "first.csv", index=False)
    add_votes(log := tmp_path / "votes.jsonl", read(path))
    assert human_labels(read_votes(log)) == {item_id(text): "toxic" for text in AWKWARD + LONG}


@pytest.mark.parametrize("texts", [["one", "two"], ["🙂", "🙃"], LONG[:2]])
def test_texts_sorted_on_their_own_are_refused(tmp_path, texts):
    table = read_table(filled(tmp_path / "first.xlsx", texts))
    table.assign(text=table["text"].tolist()[::-1]).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(UserError, match="the text is not"):
        read(path)


def test_a_comments_text_is_not_stored_and_older_lines_still_read(tmp_path):
    older = '{"format_version":1,"rater":"a","text":"Oh","neutral":"Yes","toxicity":"benign"}\n'
    (log := tmp_path / "votes.jsonl").write_text(older)
    votes = read(filled(tmp_path / "b.xlsx", ["private words"]))
    assert [add_votes(log, votes), add_votes(log, votes)] == [(1, 0), (0, 0)]
    assert log.read_text().startswith(older) and "private" not in log.read_text()
    table = read_votes(log).sort_values("rater")
    assert table[["item", "text_item", "comment"]].to_numpy().tolist() == [
        [item_id("Oh", "Yes"), item_id("Oh"), False],
        [item_id("private words"), item_id("private words"), True],
    ]


def test_unnamed_raters_are_told_apart_by_file(tmp_path):
    sheets = [filled(tmp_path / f"{x}.xlsx", ["hm"], x) for x in ("toxic", "benign")]
    assert split_items(as_table(read(*sheets))) == {item_id("hm")}


def test_a_third_opinion_settles_a_split(tmp_path):
    log = tmp_path / "votes.jsonl"
    assert split_items(read_votes(log)) == set()
    assert read_votes(log)["comment"].dtype == bool
    add_votes(log, [on_comment("a", "hm", "toxic"), Vote(rater="b", text="Hm!", toxicity="benign")])
    add_votes(log, [on_comment("c", "hm", "unsure"), on_comment("c", "eh", "unsure")])
    assert split_items(read_votes(log)) == {item_id("hm")}
    add_votes(log, [on_comment("d", "hm", "toxic")])
    votes = read_votes(log)[["item", "text_item", "rater", "toxicity"]]
    assert (split_items(votes), human_labels(votes)) == (set(), {item_id("hm"): "toxic"})


@SEEDED
@given(st.text().filter(canonical), st.text())
def test_a_text_with_words_is_known_by_its_words(text, neutral):
    assert item_id(text, neutral) == "r" + digest(canonical(text), canonical(neutral))[:14]


def test_texts_without_words_are_known_by_their_symbols():
    assert len({item_id(text) for text in ["🙂", "🙃", "🙂🙂", "?", ":)", ""]}) == 6
    assert item_id("❤\ufe0f ❤") == item_id("❤❤")
