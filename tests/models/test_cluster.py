"""Two real Dask workers on loopback, each in a folder of its own."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from llama_server import free_port

from toxigen_assets.errors import UserError
from toxigen_assets.pipeline.plan import plan
from toxigen_assets.project import Project

ASSETS = ["raw_generations", "alice_generations", "candidate_pairs", "filtered_pairs"]
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        start = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address]
        start += f"{LOOPBACK} --no-nanny --nthreads 1 --local-directory .".split()
        workers = [subprocess.Popen(start, cwd=tmp_path_factory.mktemp("worker")) for _ in range(2)]
        try:
            client.wait_for_workers(2, 120)
            yield client, {"cluster": {"scheduler": scheduler.scheduler_address}}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def build(overrides, names):
    project = Project(overrides)
    for step, keys in plan(project, names, []).items():
        step.update(project, keys)
    return [pd.read_parquet(project.artifacts / name) for name in names]


def assert_rebuilt_the_same(overrides, names):
    local = build({}, names)
    for name in [*names, ".cache"]:
        shutil.rmtree(f"artifacts/{name}")
    for theirs, ours in zip(build(overrides, names), local, strict=True):
        pd.testing.assert_frame_equal(theirs, ours, atol=1e-4)


def test_rows_match_a_local_run_and_models_stay_loaded(new_project, cluster, monkeypatch):
    monkeypatch.setattr("toxigen_assets.models.cluster.client.PIECE_BYTES", 100_000)

    def loads():
        from toxigen_assets.models.cluster.worker import load

        return load.cache_info().misses

    def folders(dask_worker):
        from pathlib import Path

        return len(list(Path(dask_worker.local_directory).glob("*/model.safetensors")))

    client, overrides = cluster
    assert_rebuilt_the_same(overrides, ASSETS)
    assert list(client.run(loads).values()) == [2, 2]  # the writer and the detector
    assert list(client.run(folders).values()) == [2, 2]


def test_killing_a_worker_in_the_middle_of_a_task_loses_no_row(new_project, cluster):
    def die_in_the_next_task():
        import os

        from toxigen_assets.models.cluster import worker

        worker.load = lambda _: os.kill(os.getpid(), 9)

    client, overrides = cluster
    client.run(die_in_the_next_task, workers=[min(client.nthreads())])
    assert_rebuilt_the_same(overrides, ASSETS[:2])
    assert len(client.nthreads()) == 1


def test_a_missing_scheduler_is_a_clear_error(new_project, monkeypatch):
    monkeypatch.setattr("toxigen_assets.models.cluster.client.SECONDS_TO_CONNECT", 0.2)
    with pytest.raises(UserError, match="scheduler and workers are up"):
        build({"cluster": {"scheduler": f"tcp://127.0.0.1:{free_port()}"}}, ASSETS[:1])
