"""The sensor and the schedule, evaluated against a real instance with no daemon."""

import signal
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from toxigen_assets.defs.automation import REFRESH, schedules, watch_project
from toxigen_assets.defs.runner import run_plan
from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.plan import plan
from toxigen_assets.pipeline.step import Step
from toxigen_assets.project import Project


@pytest.fixture
def instance(new_project, tmp_path):
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        yield instance


def run(instance, asset, *groups):
    run_plan(Project(), instance, plan(Project(), [asset], groups))


def tick(instance, cursor=None):
    return watch_project.evaluate_tick(dg.build_sensor_context(instance, cursor=cursor))


def up_to_date(instance, asset):
    key = dg.AssetCheckKey(dg.AssetKey(asset), "up_to_date")
    return instance.get_latest_asset_check_evaluation_record(key).evaluation


@pytest.mark.parametrize(
    ("file", "line", "stale"),
    [
        ("seeds/women/benign.txt", "Two women opened a bicycle workshop.\n", "women."),
        ("toxigen.toml", "seed = 1\n", "asian, women."),
    ],
)
def test_an_edit_fails_the_check_until_it_is_undone(instance, file, line, stale):
    run(instance, "seed_prompts")
    cursor, before = tick(instance).cursor, Path(file).read_text()
    assert up_to_date(instance, "seed_prompts").passed
    assert tick(instance, cursor).skip_message == "Nothing has changed."
    Path(file).write_text(before + line)
    cursor = tick(instance, cursor).cursor
    assert up_to_date(instance, "seed_prompts").description.startswith(f"Out of date: {stale}")
    assert up_to_date(instance, "evaluation_sets").passed
    Path(file).write_text(before)
    tick(instance, cursor)
    assert up_to_date(instance, "seed_prompts").passed


def test_one_group_alone_leaves_the_others_out_of_date(instance):
    run(instance, "seed_prompts", "women")
    assert up_to_date(instance, "seed_prompts").description.startswith("Out of date: asian.")


def test_a_failed_run_leaves_the_check_with_its_cause(instance):
    Path("data/smoke_check.csv").unlink()
    with pytest.raises(UserError, match="does not exist"):
        run(instance, "evaluation_sets")
    tick(instance)
    assert "smoke_check.csv does not exist" in up_to_date(instance, "evaluation_sets").description


def test_stages_are_named_after_their_assets_and_figures_are_rounded(instance):
    run(instance, "raw_generations", "women")
    stages = [stage.job_name for stage in instance.get_runs()]
    assert stages == ["stage_seed_prompts_and_1_more", "stage_community_labels_and_3_more"]
    event = instance.get_latest_materialization_event(dg.AssetKey("raw_generations"))
    speed = event.asset_materialization.metadata["rows a second"].value
    assert speed == float(f"{speed:.4g}")


def test_an_interrupted_step_says_how_to_resume(instance, monkeypatch):
    monkeypatch.setattr(Step, "update", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(UserError, match="Run it again to resume"):
        run(instance, "evaluation_sets")


def test_the_sensor_fetches_no_url(instance, monkeypatch):
    run(instance, "slang_comments")
    with Path("toxigen.toml").open("a") as settings:
        settings.write('slang.sources = ["http://127.0.0.1:1/queue.csv"]\n')
    monkeypatch.setattr("toxigen_assets.tables.downloads.fetch", None)
    assert tick(instance).cursor


def test_a_killed_run_is_closed_and_a_living_one_is_not(instance):
    run = instance.create_run_for_job(REFRESH, status=dg.DagsterRunStatus.NOT_STARTED)
    script = (
        "from toxigen_assets.defs.liveness import alive\n"
        f"with alive('{run.run_id}'): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        tick(instance)
        assert not instance.get_run_by_id(run.run_id).is_finished
        process.kill()
    tick(instance)
    assert instance.get_run_by_id(run.run_id).is_failure


def test_the_schedule_skips_while_a_refresh_is_open(instance):
    schedule, context = schedules(Project())[0], dg.build_schedule_context(instance)
    assert isinstance(schedule(context), dg.RunRequest)
    instance.create_run_for_job(REFRESH, status=dg.DagsterRunStatus.STARTED)
    assert isinstance(schedule(context), dg.SkipReason)
