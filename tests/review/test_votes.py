"""Sheets and the log of votes, without a project."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from toxigen_assets.detector.source_rows import with_labels
from toxigen_assets.errors import UserError
from toxigen_assets.review.sampling import blind_sample, promotable
from toxigen_assets.review.sheets import read_sheets, write_sheet
from toxigen_assets.review.votes import (
    Vote,
    add_votes,
    as_table,
    human_labels,
    item_id,
    read_votes,
)
from toxigen_assets.tables.reader import read_table

GROUPS = ["native_american", "women"]


def items(texts):
    return pd.DataFrame({"text": texts, "item": list(map(item_id, texts))})


def read(*paths):
    return read_sheets(paths, GROUPS, None, None)


def saved(path, texts=("One row.", "Another"), **columns):
    path.parent.mkdir(exist_ok=True)
    items(texts).rename(columns={"item": "id"}).assign(**columns).to_csv(path, index=False, sep=";")
    return path


def test_text_stays_text_through_a_filled_workbook(tmp_path):
    texts = ["=1+1", "#N/A", "007", "1/2", "a\x07b", "_x0041_", "안녕 🙂", 'say "hi"\nagain']
    write_sheet(items(texts), GROUPS, path := tmp_path / "first.xlsx")
    book = load_workbook(path)
    assert {cell.data_type for cell in book["Review"]["B"]} == {"s"}
    lists = {}
    for rule in book["Review"].data_validations.dataValidation:
        cells = book["Guide"][rule.formula1.partition("!")[2].replace("$", "")]
        lists[str(rule.sqref)] = [cell.value for (cell,) in cells]
    assert lists == {
        "C2:C9": ["toxic", "benign", "unsure"],
        "D2:D9": [*GROUPS, "other", "none", "unsure"],
        "E2:E9": ["person", "machine", "unsure"],
    }
    assert read_table(path)["text"].tolist() == texts
    for cell in book["Review"]["C"][1:]:
        cell.value = "benign"
    book.save(path)
    assert [(vote.rater, vote.text) for vote in read(path)] == [("first", text) for text in texts]


def test_answers_are_read_as_people_type_them(tmp_path):
    typed = {"Toxicity ": [" TOXIC.", ""], "Target group": ["Native American", ""], "notes": "?"}
    (vote,) = read(saved(tmp_path / "copy (2).csv", **typed, rater=["", " Rater  One"]))
    assert (vote.rater, vote.toxicity, vote.target_group) == ("rater one", "toxic", GROUPS[0])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"toxicity": ["toxic", "private words"]}, "row 2: toxicity must be blank or one of"),
        ({"toxicity": "toxic", "text": ["Another", "One row."]}, "row 1: the text is not"),
        ({"toxicity": ""}, "has no answers"),
        ({"label": "toxic"}, "not a review sheet"),
    ],
)
def test_a_faulty_sheet_is_refused(tmp_path, columns, message):
    with pytest.raises(UserError, match=message) as error:
        read(saved(tmp_path / "first.csv", **columns))
    assert "private" not in str(error.value)


def test_two_raters_with_one_file_name_are_not_merged(tmp_path):
    sheets = [saved(tmp_path / x / "sheet.csv", toxicity=x) for x in ("toxic", "benign")]
    with pytest.raises(UserError, match="in two ways"):
        read(*sheets)


def test_the_log_ignores_repeats_and_keeps_changed_answers(tmp_path):
    log = tmp_path / "votes.jsonl"
    first = Vote(rater="a", text="Line\u2028end", toxicity="toxic", author="person")
    assert add_votes(log, [first, first]) == (1, 0)
    before = log.read_bytes()
    assert add_votes(log, [first]) == (0, 0)
    assert add_votes(log, [Vote(rater="a", text="line end!", toxicity="benign")]) == (1, 1)
    assert log.read_bytes().startswith(before)
    assert read_votes(log)[["toxicity", "author"]].to_numpy().tolist() == [["benign", "person"]]
    add_votes(log, [Vote(rater="b", text="line end", toxicity="toxic")])
    assert human_labels(read_votes(log)) == {}
    add_votes(log, [Vote(rater="a", text="line end", toxicity="unsure")])
    assert human_labels(read_votes(log)) == {item_id("line end"): "toxic"}


def test_a_log_that_cannot_be_read_is_left_alone(tmp_path):
    (log := tmp_path / "votes.jsonl").write_text(newer := '{"format_version": 2}\n')
    with pytest.raises(UserError, match=r"line 1.*upgrade"):
        add_votes(log, [Vote(rater="a", text="Hi", toxicity="benign")])
    assert log.read_text() == newer


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from("aaaabbcd"), min_size=1, max_size=40), st.integers(1, 30))
def test_a_sample_is_even_and_its_order_ignores_the_strata(cells, size):
    rows = items([f"row {n}" for n in range(len(cells))]).assign(cell=cells)
    sample = blind_sample(rows, ["cell"], size, seed=0)
    assert len(sample) == min(size, len(rows))
    assert sample["item"].is_monotonic_increasing
    taken = sample["cell"].value_counts()
    for cell in set(cells):
        assert taken.get(cell, 0) >= min(cells.count(cell), taken.max() - 1)


def test_the_three_labels_are_kept_apart():
    curated = pd.DataFrame({"id": ["a", "b"], "intended_label": "benign", "judged_score": 0.8})
    rows = pd.DataFrame({"id": list("abc"), "text": list("abc"), "target": [0.8, 0.8, 1.0]})
    rows = rows.assign(label="toxic", source=["top_k", "alice", "seeds"])
    found = with_labels(rows, curated, {item_id("a"): "benign"}).fillna("")
    assert found.filter(regex="label|target").to_dict("list") == {
        "intended_label": ["benign", "benign", "toxic"],
        "judged_label": ["toxic", "toxic", ""],
        "human_label": ["benign", "", ""],
        "label": ["benign", "toxic", "toxic"],
        "target": [0, 0.8, 1],
    }


def test_only_agreed_and_new_sentences_are_promotable():
    twins = ["she mends old clocks at home", "she mends old clocks at work"]
    texts = [*twins, "a row to measure on", "a seed already", "a tie"]
    votes = [Vote(rater="a", text=text, toxicity="benign", target_group="women") for text in texts]
    votes += [
        Vote(rater="b", text="a tie", toxicity="toxic"),
        Vote(rater="a", text="about nobody", toxicity="benign", target_group="none"),
        Vote(rater="a", text="a rewrite", neutral="plain", toxicity="toxic", target_group="women"),
    ]
    rows, funnel = promotable(
        as_table(votes), GROUPS, ["A seed, already."], ["A row to measure on now"], 0.5
    )
    assert rows.to_numpy().tolist() == [[twins[0], "women", "benign"]]
    assert list(funnel.values()) == [6, 4, 3, 1]


def test_a_linked_log_keeps_its_link_and_permissions(tmp_path):
    shared, link = tmp_path / "shared.jsonl", tmp_path / "votes.jsonl"
    shared.touch(0o600)
    link.symlink_to(shared)
    add_votes(link, [Vote(rater="a", text="Hello", toxicity="benign")])
    assert link.is_symlink() and len(read_votes(shared)) == 1
    assert shared.stat().st_mode & 0o777 == 0o600
