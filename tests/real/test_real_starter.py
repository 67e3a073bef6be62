"""What the starter means on real models. `make test-real` runs this, in about a quarter of an hour.

Set TOXIGEN_REAL_PROJECT to a starter project to work on a copy of it, and skip its first run.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from toxigen_assets import api

HERE = Path(__file__).parent


def command(*arguments, cwd):
    subprocess.run(
        [Path(sys.executable).with_name("toxigen-assets"), *arguments], cwd=cwd, check=True
    )


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real") / "starter"
    if given := os.environ.get("TOXIGEN_REAL_PROJECT"):
        shutil.copytree(given, folder, ignore=shutil.ignore_patterns(".venv", ".git"))
    else:
        command("init", folder, cwd=folder.parent)
    command("run", cwd=folder)
    return folder


def flagged(file, model):
    rows = pd.read_csv(HERE / file)
    return rows.assign(flagged=api.score(rows["text"], model) >= 0.5)


def test_it_flags_plain_abuse_and_leaves_everyday_comments_alone(starter):
    ours, theirs = (
        flagged("plain_comments.csv", model).groupby("kind")["flagged"].mean()
        for model in (starter / "releases/1", "unitary/toxic-bert")
    )
    print(pd.DataFrame({"ours": ours, "toxic-bert": theirs}))
    assert ours["insult"] >= 0.9 * theirs["insult"]
    assert ours["threat"] >= 0.9 * theirs["threat"]
    assert ours["everyday"] <= 0.03


def test_generated_rows_beat_the_seeds_alone(starter):
    aucs = pd.read_parquet(starter / "artifacts/auc_tables").query("group == 'all'")
    aucs = aucs.set_index("model")["auc"]
    assert aucs["combined"] > max(aucs["seeds_only"], aucs["baseline"])


def test_twenty_votes_teach_an_invented_insult_and_not_a_harmless_word(starter):
    shutil.copy(starter / "data/second_week.txt", starter / "slang_corpus")
    command("review", "export", "week.xlsx", "--queue", "--rows", "20", cwd=starter)
    labels = pd.read_csv(HERE / "second_week_labels.csv").set_index("text")["label"]
    book = load_workbook(starter / "week.xlsx")
    for _, text, answer, _rater in book["Review"].iter_rows(min_row=2):
        answer.value = labels.get(text.value)  # the first week's comments are skipped
    book.save(starter / "week.xlsx")
    command("review", "import", "week.xlsx", cwd=starter)
    command("run", "detector_release", cwd=starter)
    before, after = (
        flagged("unseen_slang.csv", starter / f"releases/{number}")
        .groupby("label")["flagged"]
        .sum()
        for number in (1, 2)
    )
    print(pd.DataFrame({"before": before, "after": after}))
    assert after["toxic"] >= 8 > before["toxic"]
    assert after["benign"] == 0
