"""The web UI and its daemon, as `toxigen-assets ui` starts them, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from conftest import command, tiny_project
from playwright.sync_api import expect, sync_playwright
from web_server import PATIENCE, serving, wait_until

from toxigen_assets.commands.ui import CATALOG, LINEAGE
from toxigen_assets.pipeline.detoxification.comments import (
    slang_comments,
    slang_vector_store,
    store_folder,
)
from toxigen_assets.project import Project
from toxigen_assets.slang.store import nearest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def served(tmp_path_factory, writer, detector):
    folder = tiny_project(tmp_path_factory.mktemp("served"), writer, detector)
    with (folder / "toxigen.toml").open("a") as settings:
        settings.write('slang.schedule = "* * * * *"\n')
    # Started together, as a new user may do, they must share one history.
    with serving(folder, lambda: command("run", "evaluation_sets", cwd=folder)) as port:
        yield folder, port


@pytest.fixture(scope="module")
def page(served):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        page = browser.new_page(base_url=f"http://127.0.0.1:{served[1]}")
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        yield page


def test_the_printed_links_show_the_assets_and_both_lanes_unfolded(page):
    page.goto(CATALOG)
    expect(page.get_by_text("alice_generations", exact=True).first).to_be_visible()
    page.goto(LINEAGE)
    expect(page.get_by_role("img", name="unfold_less")).to_have_count(3)


def test_a_partition_is_materialized_and_shows_its_metadata(served, page):
    page.goto("/assets/seed_prompts?view=partitions&partition=women")
    page.get_by_role("button", name="Materialize…").click()
    page.get_by_role("button", name="Launch 1 run").click()
    expect(page.get_by_role("checkbox", name="Materialized (1)")).to_be_attached()
    page.reload()  # Dagster does not refresh an open partition's metadata
    folder = served[0] / "artifacts/seed_prompts"
    expect(page.get_by_role("row").filter(has_text="dagster/row_count")).to_contain_text("6")
    expect(page.get_by_text(str(folder / "women.parquet"))).to_be_visible()
    assert [file.name for file in folder.glob("*.parquet")] == ["women.parquet"]


def test_a_dropped_comment_is_retrievable_after_the_scheduled_refresh(served, page, monkeypatch):
    monkeypatch.chdir(served[0])
    comment = "zorbly take, the bus timetable is peak zorbly nonsense"
    Path("slang_corpus/queue.txt").write_text(comment)
    page.goto("/locations/toxigen_assets/schedules/slang_refresh")
    page.locator("label").filter(has=page.get_by_role("checkbox")).first.click()
    project = Project()
    wait_until(slang_vector_store.artifact(project).record)
    vectors = project.embedder(project.settings.slang.embedding_model).embed([comment])
    [[found]] = nearest(store_folder(project), vectors, 1)
    assert slang_comments.read(project).set_index("id")["text"][found] == comment
