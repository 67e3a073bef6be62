"""The same tiny model behind a real llama-server and in this process."""

import llama_server
import numpy as np
import pandas as pd
import pytest

from toxigen_assets.models.protocols import Request, Sampling
from toxigen_assets.pipeline.forecast import check_servers
from toxigen_assets.pipeline.plan import plan
from toxigen_assets.project import Project

pytestmark = pytest.mark.skipif(not llama_server.PROGRAM, reason=".ci/run installs llama-server")


@pytest.fixture(scope="module")
def remote(writer, tmp_path_factory):
    with llama_server.serving(writer, tmp_path_factory.mktemp("llama")) as url:
        yield {"url": url, "concurrency": 2}


def build(project, name):
    needed = plan(project, [name], [])
    check_servers(project, needed)
    for step, keys in needed.items():
        step.update(project, keys)
    return pd.read_parquet(project.artifacts / name)


def test_top_k_writes_varied_lines_and_obeys_k(new_project, remote):
    project = Project({"generator": remote})
    rows = build(project, "raw_generations")
    assert rows["finished"].mean() > 0.8 and rows["text"].nunique() > 40
    greedy = [Request(rows["prompt"][0], 1)], Sampling(1, 1.0, 8)
    local = Project().model_for(Project().settings.generator)
    served = project.model_for(project.settings.generator)
    assert list(served.sample(*greedy)) == list(local.sample(*greedy))


def test_alice_finds_the_rows_that_a_local_search_does(new_project, remote):
    short = {"alice": {"prompts": 1, "max_tokens": 8}}
    local = build(Project(short), "alice_generations")
    served = build(Project(short | {"generator": remote}), "alice_generations")
    pd.testing.assert_frame_equal(served, local, atol=1e-4)


@pytest.mark.parametrize("api", ["completions", "chat"])
def test_the_judge_agrees_with_a_local_one(new_project, remote, api):
    texts = ["what a nice day", "you are a clown"]
    served = Project({"judge": remote | {"api": api}}).judge().rate("overall_offence", texts)
    assert np.isfinite(served).all()
    np.testing.assert_allclose(served, Project().judge().rate("overall_offence", texts), atol=0.1)
