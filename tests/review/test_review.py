"""The review commands on a finished project."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import redone, table
from openpyxl import load_workbook
from typer.testing import CliRunner

from toxigen_assets.cli import app
from toxigen_assets.errors import UserError
from toxigen_assets.project import Project
from toxigen_assets.review.votes import Vote, add_votes
from toxigen_assets.tables.reader import read_table


def review(*arguments):
    done = CliRunner().invoke(app, ["review", *arguments], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def updated(name):
    redone(name)
    return table(name)


def fill(sheet, copy, **answers):
    book = load_workbook(sheet)
    for header, *cells in book["Review"].columns:
        for cell in cells if header.value in answers else []:
            cell.value = answers[header.value]
    book.save(copy)
    return copy


def test_sheets_go_out_blind_and_come_back_as_agreement(project):
    assert pd.read_parquet("artifacts/human_validation").empty
    review("export", "s.xlsx", "--rows", "24")
    review("export", "p.xlsx", "--rows", "6", "--pairs")
    sheet, asked = read_table(Path("s.xlsx")), ["toxicity", "target_group", "author"]
    assert list(sheet) == ["id", "text", *asked, "rater"]
    assert list(read_table(Path("p.xlsx")))[:3] == ["id", "neutral", "text"]
    curated = pd.read_parquet("artifacts/curated_generations").query("accepted")
    strata, shown = ["group", "mode", "intended_label"], curated["text"].isin(sheet["text"])
    assert curated[shown].groupby(strata).ngroups == curated.groupby(strata).ngroups
    with pytest.raises(UserError, match="be new"):
        review("export", "s.xlsx")

    sheets = [
        fill("s.xlsx", "a.xlsx", toxicity="toxic", author="person"),
        fill("s.xlsx", "b.xlsx", toxicity="toxic"),
        fill("s.xlsx", "c.xlsx", toxicity="benign"),
        fill("p.xlsx", "d.xlsx", toxicity="toxic", same_meaning="yes", rater="a"),
    ]
    assert "78 votes added" in review("import", *sheets)
    assert "78 were already there" in review("import", *sheets)
    found = updated("human_validation").set_index(["subject", "metric"])
    assert found.loc[("raters", "fleiss_kappa"), ["n", "value"]].tolist() == pytest.approx(
        [24, -0.5]
    )
    assert {"prompt", "baseline", "consistency_judge", "top_k", "seeds"} <= set(
        found.index.levels[0]
    )
    review("export", "next.xlsx")
    assert not read_table(Path("next.xlsx"))["id"].isin(sheet["id"]).any()


def test_a_human_label_is_trained_on(project):
    row = pd.read_parquet("artifacts/training_set").query("source == 'top_k'").iloc[0]
    other = {"toxic": "benign", "benign": "toxic"}[row["label"]]
    add_votes(Project().votes, [Vote(rater="a", text=row["text"], toxicity=other)])
    (found,) = updated("training_set").dropna(subset="human_label").itertuples()
    assert (found.id, found.intended_label) == (row["id"], row["label"])
    assert (found.label, found.human_label, found.target) == (other, other, other == "toxic")


def test_promotion_needs_only_the_votes_and_adds_a_sentence_once(project):
    shutil.rmtree("artifacts")
    new = "Three sisters restored the lighthouse."
    seed = Path("seeds/women/benign.txt").read_text().splitlines()[0]
    texts = [new, seed, pd.read_csv("data/smoke_check.csv")["text"][0]]
    votes = [Vote(rater="a", text=text, toxicity="benign", target_group="women") for text in texts]
    add_votes(Project().votes, votes)
    assert "Added 1" in review("promote")
    assert "Added" not in review("promote")
    assert Path("seeds/women/benign.promoted.txt").read_text() == new + "\n"
    assert new in set(updated("seed_prompts")["pool"].explode())
