import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.detection.generations import seed_prompts
from toxigen_assets.project import Project
from toxigen_assets.storage.artifacts import Artifact, prune
from toxigen_assets.storage.cache import Cache, in_chunks


def written(path, text):
    artifact = Artifact(path)
    with artifact.replacing() as draft:
        draft.write_text(text)
    artifact.seal("made from this", {}, {})
    return artifact


def test_a_failed_write_leaves_the_last_good_artifact(tmp_path):
    artifact = written(tmp_path / "rows", "good")
    with pytest.raises(OSError, match="disk full"), artifact.replacing() as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert artifact.record().fingerprint == "made from this"
    assert sorted(file.name for file in tmp_path.iterdir()) == [".rows.json", "rows"]


def test_a_damaged_artifact_has_no_record(tmp_path):
    artifact = written(tmp_path / "rows", "good")
    artifact.path.write_text("goo")
    assert artifact.record() is None


def test_a_newer_format_is_refused(tmp_path):
    artifact, record = written(tmp_path / "rows", "good"), tmp_path / ".rows.json"
    record.write_text(record.read_text().replace('"format_version":1', '"format_version":2'))
    with pytest.raises(UserError, match="newer"):
        artifact.record()


def test_pruning_removes_only_our_own_leftovers(tmp_path):
    kept, _ = written(tmp_path / "kept", "a"), written(tmp_path / "gone", "b")
    (tmp_path / "notes.txt").write_text("the user's")
    prune(tmp_path, [kept])
    assert sorted(file.name for file in tmp_path.glob("[!.]*")) == ["kept", "notes.txt"]


def test_an_interrupted_fill_keeps_its_finished_batches(tmp_path):
    cache, asked = Cache(tmp_path / "cache"), []

    def double(numbers):
        asked.append(numbers)
        if asked == [[1, 2], [3, 4]]:
            raise KeyboardInterrupt
        return [2 * number for number in numbers]

    with pytest.raises(KeyboardInterrupt):
        cache.fill("Doubling", "a", [1, 2, 3, 4], in_chunks(double, 2))
    assert cache.fill("Doubling", "a", [4, 1, 4, 2, 3], in_chunks(double, 2)) == [8, 2, 8, 4, 6]
    assert cache.fill("Doubling", "b", [1], in_chunks(double, 2)) == [2]
    assert asked[2:] == [[4, 3], [1]]


def test_narrowing_one_run_to_a_group_keeps_the_others_tables(project):
    narrowed = Project({"only_groups": ["women"]})
    seed_prompts.update(narrowed, seed_prompts.keys(narrowed))
    assert not seed_prompts.stale(Project(), [{"group": "asian"}])


def test_a_newer_record_is_refused_whatever_its_fields(tmp_path):
    (tmp_path / ".rows.json").write_text('{"format_version": 2}')
    with pytest.raises(UserError, match="newer"):
        Artifact(tmp_path / "rows").record()
