import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from toxigen_assets.cli import app
from toxigen_assets.detector.release_folders import COMBINED, Releases, detector_in_use
from toxigen_assets.errors import UserError
from toxigen_assets.storage.artifacts import Artifact

FIGURES = [{"dataset": "chat", "n": np.int64(300), "auc": 0.912, "against_auc": np.nan}]


@pytest.fixture
def releases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Releases(Path())


def train(weights):
    artifact = Artifact(COMBINED)
    with artifact.replacing() as folder:
        folder.mkdir()
        (folder / "model.safetensors").write_text(weights)
        (folder / "README.md").write_text("# A detector\n")
    artifact.seal("inputs", {}, {})
    return artifact.record().digest


def publish(weights, outcome="released"):
    facts = outcome, "It is fine.", "the baseline", FIGURES, {"training_set": "abc"}
    return Releases(Path()).publish(COMBINED, train(weights), *facts, ["d2", "d1"])


def weights_in_use():
    return (detector_in_use(Path())[0] / "model.safetensors").read_text()


def invoke(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def test_a_release_is_a_copy_with_its_card_and_record(releases):
    release = publish("one", "unproven")
    later = train("two")
    assert weights_in_use() == "one"
    assert detector_in_use(Path()) == (Path("releases/1"), "release 1 (unproven)")
    assert release.trained_on() == {"d1", "d2"}
    assert (releases.made_from(release.checkpoint_digest), releases.made_from(later)) == (
        release,
        None,
    )
    card = (release.path / "README.md").read_text()
    assert card.startswith("# A detector") and "0.912 (n/a)" in card
    record = json.loads((release.path / "release.json").read_text())
    assert record["figures"] == [{"dataset": "chat", "n": 300, "auc": 0.912, "against_auc": None}]
    assert set(record["checksums"]) == {"model.safetensors", "README.md", "trained_on.txt"}


def test_a_rollback_lasts_until_the_newest_is_named(releases):
    for weights in ("one", "two"):
        publish(weights)
    assert "pinned" in invoke("rollback").stdout
    assert (publish("three").number, weights_in_use(), releases.pinned) == (3, "one", 1)
    listing = invoke("releases").stdout
    assert "Release 1, in use" in listing and "rollback 3" in listing and "0.912" in listing
    assert "will take over" in invoke("rollback", "3").stdout
    publish("four")
    assert (weights_in_use(), releases.pinned) == ("four", None)


def test_releases_are_ordered_as_numbers(releases):
    for weights in range(11):
        publish(str(weights))
    assert (releases.current().number, releases.rollback().number) == (11, 10)


@pytest.mark.parametrize(
    ("count", "n", "message"),
    [(0, None, "no releases"), (1, None, "none before"), (1, 0, "no release 0")],
)
def test_a_rollback_with_nowhere_to_go_says_so(releases, count, n, message):
    for _ in range(count):
        publish("one")
    with pytest.raises(UserError, match=message):
        releases.rollback(n)


@pytest.mark.parametrize("name", ["2/model.safetensors", "2/release.json", "in_use.json"])
def test_damage_is_an_error_that_a_rollback_gets_past(releases, name):
    for weights in ("one", "two"):
        publish(weights)
    Path("releases", name).write_text("torn")
    with pytest.raises(UserError, match="damaged"):
        weights_in_use()
    releases.rollback(1)
    assert weights_in_use() == "one"
    assert releases.all()[0].number == 1


def test_a_damaged_release_is_not_put_in_use(releases):
    for weights in ("one", "two"):
        publish(weights)
    Path("releases/1/model.safetensors").unlink()
    with pytest.raises(UserError, match="damaged"):
        releases.rollback()
    assert weights_in_use() == "two"


def test_a_record_from_a_newer_version_is_refused(releases):
    (publish("one").path / "release.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="Upgrade"):
        releases.current()


def test_without_a_release_combined_is_used_unless_it_was_held_back(releases):
    with pytest.raises(UserError, match="no trained detector"):
        weights_in_use()
    digest = train("one")
    assert weights_in_use() == "one"
    releases.hold_back(digest, "It misses threats.")
    with pytest.raises(UserError, match=r"It misses threats.*--model"):
        weights_in_use()
    assert "held back. It misses threats." in invoke("releases").stdout
    train("an experiment")
    with pytest.raises(UserError, match="held back"):
        weights_in_use()
    (COMBINED / "model.safetensors").write_text("edited")
    with pytest.raises(UserError, match="altered"):
        weights_in_use()


def test_a_project_can_move(releases, tmp_path_factory):
    publish("one")
    moved = shutil.move("releases", tmp_path_factory.mktemp("elsewhere"))
    assert detector_in_use(Path(moved).parent)[0] == Path(moved, "1")


@pytest.mark.parametrize(
    "action", ["publish(COMBINED, 'x', 'released', '', '', [], {}, [])", "rollback()"]
)
def test_being_killed_at_the_last_step_changes_nothing(releases, action):
    for weights in ("one", "two"):
        publish(weights)
    script = (
        "import os, sys; from toxigen_assets.detector.release_folders import *\n"
        "assert not {'torch', 'pandas'} & set(sys.modules)\n"
        "Path.replace = lambda *_: os.kill(os.getpid(), 9)\n"
        f"Releases(Path()).{action}"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert (weights_in_use(), releases.numbers()) == ("two", [1, 2])
    assert (publish("three").number, weights_in_use()) == (3, "three")


def test_score_uses_the_release_and_names_it(releases, monkeypatch):
    def fake(model, *_):
        assert Path(model) == Path("releases/1")
        return SimpleNamespace(identity="", log_odds=lambda texts: np.zeros(len(texts)))

    monkeypatch.setattr("toxigen_assets.commands.loaded.classifier", fake)
    publish("one")
    Path("in.csv").write_text("text\nhello\n")
    assert "release 1" in invoke("score", "in.csv").stderr
