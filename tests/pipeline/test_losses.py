"""What a user wrote, and what a project has learnt, outlast passing faults and later runs."""

import shutil
from pathlib import Path

import dagster as dg
import pytest
from conftest import redone, table
from keyword_project import comments, vote
from typer.testing import CliRunner

from toxigen_assets import api
from toxigen_assets.cli import app
from toxigen_assets.defs.runner import run_plan
from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.plan import plan
from toxigen_assets.project import Project
from toxigen_assets.review.votes import Vote, add_votes

COMBINED = Path("artifacts/hatebert_checkpoint/combined")
WEEK = Path("slang_corpus/week1.csv")


def test_files_in_a_checkpoint_change_nothing_and_survive_retraining(community):
    redone("hatebert_checkpoint")
    mine = {
        "notes.txt": "mine",
        "onnx/model.onnx": "exported",
        "README.md": "edited",
        ".gitattributes": "x",
    }
    for name, text in mine.items():
        (COMBINED / name).parent.mkdir(exist_ok=True)
        (COMBINED / name).write_text(text)
    assert redone("detector_release").isdisjoint({"hatebert_checkpoint combined"})
    assert not Path("releases/1/notes.txt").exists()
    assert redone("hatebert_checkpoint", training={"seed": 1}) == {"hatebert_checkpoint combined"}
    [kept] = COMBINED.parent.glob("combined.yours-*")
    assert {str(f.relative_to(kept)): f.read_text() for f in kept.rglob("*.*")} == mine


def test_a_damaged_checkpoint_or_release_scores_nothing_however_it_is_named(community):
    redone("detector_release")
    for folder in (COMBINED, Path("releases/1")):
        weights = folder / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-4096] + bytes(4096))
        with pytest.raises(UserError, match="damaged"):
            api.score(["hello"], folder)


def test_a_run_without_the_labelled_tables_moves_no_row(community):
    def uses(rows):
        comments(rows, "own").assign(
            thread=lambda t: t.index.where(t.index >= 90, t.index % 3)
        ).to_csv("own.csv", index=False)
        redone("community_labels", community={"labelled": ["own.csv"]})
        return table("community_labels").set_index("id")["use"]

    before = uses(90)
    redone("community_labels")
    assert uses(150)[before.index].equals(before)


def emptied():
    content = WEEK.read_bytes()
    WEEK.write_bytes(b"")
    redone("community_comments")
    assert table("community_comments").empty
    WEEK.write_bytes(content)


def unlinked():
    Path("slang_corpus/link.csv").symlink_to("../gone.csv")
    with pytest.raises(UserError, match=r"link\.csv does not exist\. Restore it"):
        redone("community_comments")
    Path("slang_corpus/link.csv").unlink()


def in_korean():
    redone("community_comments", language="ko")


def flip(name):
    content = bytearray(Path(name).read_bytes())
    content[len(content) // 2] ^= 1
    Path(name).write_bytes(content)


@pytest.mark.parametrize(
    "fault",
    [
        emptied,
        unlinked,
        in_korean,
        lambda: flip("artifacts/community_comments/community_comments.parquet"),
        lambda: flip("artifacts/.history/first_seen.parquet"),
    ],
)
def test_a_passing_fault_keeps_first_seen_dates(community, fault):
    redone("community_comments")
    before = table("community_comments")
    fault()
    Path("slang_corpus/empty.txt").touch()
    redone("community_comments")
    assert table("community_comments").equals(before)


def test_linked_folders_are_read_and_clutter_is_not(community, tmp_path):
    (tmp_path / "exports").mkdir()
    shutil.move(WEEK, tmp_path / "exports")
    Path("slang_corpus/linked").symlink_to(tmp_path / "exports")
    (tmp_path / "exports/loop").symlink_to(community / "slang_corpus")
    for name in (
        "Thumbs.db",
        "desktop.ini",
        "README (1).txt",
        "week2.csv.crdownload",
        "a.csv:Zone.Identifier",
    ):
        Path("slang_corpus", name).write_text("not a comment at all")
    redone("community_comments")
    assert table("community_comments")["source"].value_counts().to_dict() == {
        "slang_corpus/linked/week1.csv": 300
    }


def test_an_emptied_vote_log_stops_the_run(community):
    vote(comments(5, "week 1"))
    redone("human_votes")
    Project().votes.write_bytes(b"")
    with pytest.raises(UserError, match="had 5 votes at the last run, and has 0"):
        redone("human_votes")


def test_the_history_keeps_no_secret_from_a_url(community, tmp_path):
    project = Project({"slang": {"sources": ["http://me:hunter2@127.0.0.1:1/a.csv?token=hunter2"]}})
    (home := tmp_path / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.local_temp(str(home)) as instance:
        run_plan(project, instance, plan(project, ["policy_rules"], ()))
        assert "127.0.0.1:1/a.csv" in str(instance.get_runs()[0].run_config)
    assert not [
        file for file in home.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()
    ]


def test_promotion_keeps_seeds_that_were_saved_again_as_utf_16(community):
    promoted = Path("seeds/women/benign.promoted.txt")
    promoted.write_text("An earlier line about a café.\n", "utf-16")
    new = "Three sisters restored the lighthouse."
    add_votes(Project().votes, [Vote(rater="a", text=new, toxicity="benign", target_group="women")])
    CliRunner().invoke(app, ["review", "promote"], catch_exceptions=False)
    assert promoted.read_text("utf-8").splitlines() == ["An earlier line about a café.", new]
