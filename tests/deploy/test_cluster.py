"""On a real Dask cluster of two processes, results are the local ones, even if a worker dies."""

import asyncio
import os
import signal
from contextlib import chdir, contextmanager
from pathlib import Path

import dask
import pytest
from commands import customers, refusal, run
from distributed import Client, LocalCluster, SchedulerPlugin
from sklearn.model_selection import GridSearchCV

from kddnb import AUCEnsembleClassifier, BoostedStumpsClassifier
from kddnb.deploy.cluster import on_cluster

MAY = customers(600)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "4s"})  # with the dead
    with chdir(tmp_path_factory.mktemp("cluster")), impatient:
        MAY.to_csv("may.csv", index=False)
        Path("june").mkdir()
        for part in range(12):
            MAY[50 * part : 50 * (part + 1)].to_parquet(f"june/part-{part}.parquet")
        run("fit may.csv --target churn --id id --model m.json")
        local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
        local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # any free port
        with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster:
            yield cluster


class Watcher(SchedulerPlugin):
    """Counts finished tasks, and kills the one of `victims` that finishes task number `last`."""

    def __init__(self, victims, last):
        self.victims, self.last, self.finished, self.killed = victims, last, 0, None

    def transition(self, key, start, finish, *_, worker=None, **__):
        self.finished += finish == "memory"
        if finish == "memory" and self.finished == self.last and self.victims:
            os.kill(self.victims[worker], getattr(signal, "SIGKILL", signal.SIGTERM))
            self.killed = worker


@contextmanager
def watching(cluster, kill=False, last=2):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        watcher = Watcher(client.run(os.getpid) if kill else {}, last)
    cluster.scheduler.add_plugin(watcher, name="watcher")
    yield watcher
    cluster.scheduler.remove_plugin("watcher")
    assert bool(watcher.killed) == kill and watcher.killed not in cluster.scheduler.workers


def test_grid_points_and_ensemble_members_run_there_unchanged(cluster):
    X, y = MAY.drop(columns=["id", "churn"]), MAY.churn
    members = [(f"stumps{n}", BoostedStumpsClassifier(n)) for n in (2, 9)]
    search = GridSearchCV(BoostedStumpsClassifier(), {"n_estimators": [2, 9]}, cv=2)
    for model in [search, AUCEnsembleClassifier(members, cv=2)]:
        here = model.fit(X, y).predict_proba(X)
        with watching(cluster) as watcher, on_cluster(cluster.scheduler_address):
            there = model.fit(X, y).predict_proba(X)
        assert (here == there).all() and watcher.finished >= 4


@pytest.mark.parametrize("kill", [False, True])
def test_scores_are_the_local_ones(cluster, kill):
    line = "score m.json june --keep country --out -"
    with watching(cluster, kill) as watcher:
        there = run(f"{line} --scheduler {cluster.scheduler_address}")
    assert there.stdout == run(line).stdout == run(line.replace("june", "may.csv")).stdout
    assert watcher.finished >= 12


@pytest.mark.parametrize("kill", [False, True])
def test_figures_are_the_local_ones(cluster, kill):
    line = "evaluate may.csv --target churn --id id --models readable --cv 4"
    with watching(cluster, kill) as watcher:
        there = run(f"{line} --scheduler {cluster.scheduler_address}")
    assert there.stdout == run(line).stdout and watcher.finished >= 4


def test_a_workers_error_comes_back_as_one_line(cluster):
    Path("july").mkdir()
    MAY.to_parquet("july/a.parquet")
    MAY.drop(columns="bill").to_parquet("july/b.parquet")
    flags = f"--out july.csv --scheduler {cluster.scheduler_address}"
    assert "b.parquet has no column 'bill'" in refusal(f"score m.json july {flags}")
    assert "folder of Parquet files" in refusal(f"score m.json may.csv {flags}")
    assert not Path("july.csv").exists()


def test_a_fit_on_partitions_loses_only_time_with_a_worker(cluster, monkeypatch):
    monkeypatch.setattr("kddnb.deploy.distributed_table.ENOUGH_ROWS", 150)
    line = f"fit june --target churn --id id --scheduler {cluster.scheduler_address}"
    with watching(cluster) as watcher:
        run(f"{line} --model whole.json")
    with watching(cluster, kill=True, last=watcher.finished // 3):  # while it holds typed rows
        run(f"{line} --model killed.json")
    assert Path("whole.json").read_text() == Path("killed.json").read_text()


class Quitter(SchedulerPlugin):
    """Closes its scheduler once a task has finished."""

    def __init__(self, scheduler):
        self.scheduler, self.closing = scheduler, None

    def transition(self, key, start, finish, *_, **__):
        if finish == "memory" and self.closing is None:
            self.closing = asyncio.ensure_future(self.scheduler.close())


def test_a_lost_scheduler_is_named_and_the_old_model_stays(cluster):
    old = Path("m.json").read_bytes()
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "silence_logs": 100}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, dashboard_address=None, **local) as doomed:
        doomed.scheduler.add_plugin(Quitter(doomed.scheduler), name="quitter")
        flags = f"--target churn --model m.json --scheduler {doomed.scheduler_address}"
        assert "scheduler was lost" in refusal(f"fit june {flags}")
    assert "No Dask scheduler answers" in refusal(f"fit june {flags}")
    assert Path("m.json").read_bytes() == old
