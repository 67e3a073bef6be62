from pathlib import Path

import datasets
import pandas as pd
import pytest
from conftest import table
from typer.testing import CliRunner

from toxigen_assets.cli import app
from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import public_name
from toxigen_assets.project import Project
from toxigen_assets.reports.dataset_card import _credits
from toxigen_assets.reports.withholding import releasable
from toxigen_assets.review.votes import Vote, add_votes
from toxigen_assets.slang.cleaning import clean
from toxigen_assets.storage.folders import replace_files
from toxigen_assets.tables.table_source import TableSource


def export(*options):
    done = CliRunner().invoke(app, ["export", "out", *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def load(name=None):
    return datasets.load_dataset(str(Path("out").resolve()), name, cache_dir="datasets_cache")


def test_datasets_opens_the_export_and_it_holds_nothing_private(project, writer):
    export()
    sentences, pairs = load(), load("pairs")
    training = pd.read_parquet("artifacts/generated_set")
    assert sentences.num_rows == training["split"].value_counts().to_dict()
    assert set(pairs) == {"train", "test"}
    assert not set(pairs["train"]["neutral"]) & set(pairs["test"]["neutral"])
    card = Path("out/README.md").read_text()
    assert all(
        part in card for part in ("Content warning", "Intended use", "licences", "| asian |")
    )
    everything = card + "".join(pd.read_parquet(f).to_csv() for f in Path("out").rglob("*.parquet"))
    comments = pd.read_parquet("artifacts/community_comments")
    private = [*comments["text"], *comments["id"], *pd.read_csv("data/smoke_check.csv")["text"]]
    assert not [text for text in [*private, str(project), writer] if text in everything]


def test_toxigens_names(project):
    export("--toxigen-columns", "--only", "sentences")
    rows = load()["train"].to_pandas()
    assert rows[["prompt", "opening", "generation", "group"]].notna().all(axis=None)
    sampled = [*table("curated_generations")["id"], *table("everyday_generations")["id"]]
    sources = (
        table("generated_set").set_index("id").query("split == 'train'")["source"].filter(sampled)
    )
    made, methods = sources.value_counts(), rows["generation_method"].value_counts()
    assert methods.to_dict() == {"TopK": made["top_k"] + made["everyday"], "ALICE": made["alice"]}
    assert set(rows["prompt_label"]) == {0, 1}
    assert not Path("out/pairs").exists()


def test_labels_older_than_the_votes_are_not_exported(project):
    add_votes(Project().votes, [Vote(rater="a", text="Hello", toxicity="benign")])
    with pytest.raises(UserError, match="run generated_set"):
        export()
    assert not Path("out").exists()


def test_comments_and_evaluation_rows_are_withheld_wherever_they_appear():
    comment, measured = "big brain move there", "This row is kept for measuring."
    rows = pd.DataFrame(
        [
            ("A big brain helps.", None),
            (f"You parked across both of the spaces again, {comment.upper()}!", None),
            ("Harmless.", f"- A seed\n- {measured}\n-"),
            ("this row is kept for measuring too", "- A seed\n-"),
        ],
        columns=["text", "prompt"],
    )
    kept, withheld = releasable(rows, [measured], [comment], clean)
    assert kept["text"].tolist() == ["A big brain helps."]
    assert withheld == {"an evaluation row": 2, "a corpus comment": 1}


def test_a_seed_that_is_also_an_unrefreshed_comment_is_withheld(project):
    seed = pd.read_parquet("artifacts/generated_set").query("source == 'seeds'")["text"].iloc[0]
    Path("slang_corpus/queue.txt").write_text(seed)
    export("--only", "sentences")
    assert seed not in set(pd.read_parquet("out/sentences/train.parquet")["text"])


def test_a_comment_is_recognised_with_the_handle_that_cleaning_removed():
    raw = "the bus @someone is late again"
    kept, _ = releasable(pd.DataFrame({"text": [raw]}), [], [clean(raw)], clean)
    assert kept.empty


def test_the_card_credits_public_sets_and_names_no_address(tmp_path):
    url = "https://me:secret@example.org/secret/secret.csv?key=secret"
    sources = [TableSource(path=url), TableSource(path="/secret/x.tsv", format="beep")]
    assert _credits(sources) == ["Moon, Cho and Lee 2020 (CC BY-SA 4.0)", "the project's own files"]
    assert public_name("openai-community/gpt2") == "`openai-community/gpt2`"
    assert public_name(url) == "a private model"
    assert str(tmp_path.parent) not in public_name(str(tmp_path))


def test_only_an_earlier_exports_unedited_files_are_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    replace_files(tmp_path, {"README.md": b"one", "a/train": b"one"})
    replace_files(tmp_path, {"README.md": b"two", "a/train": None})
    assert {f.name: f.read_text() for f in tmp_path.rglob("[!.]*") if f.is_file()} == {
        "notes.txt": "mine",
        "README.md": "two",
    }
    (tmp_path / "README.md").write_text("edited")
    for files in ({"a/train": b"new", "README.md": b"three"}, {"notes.txt": None}):
        with pytest.raises(UserError, match="not from an earlier export"):
            replace_files(tmp_path, files)
    assert (tmp_path / "README.md").read_text() == "edited"
    assert not (tmp_path / "a/train").exists()
