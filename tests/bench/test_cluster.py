import socket
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from svmqp import InputError, Problem, SolverFailure, bench
from svmqp._bench.running import cluster as cluster_module
from svmqp._compare.entries import solver_configs
from svmqp._compare.workers.job import Budget, job_of
from tests.bench.made_up import keys, stored
from tests.compare.outsiders import Gated, eventually, has_ended, held_at
from tests.reference import blobs

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("no_page")

GRID = {"data": {"blobs": blobs()}, "penalties": "l1", "C": [1, 2, 3, 4], "forms": "dual"}
GRID |= {"solvers": [Gated(), "clarabel"], "tol": 1e-5, "time_limit": 300}


def on_loopback(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=60,
        **options,
    )


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_records_of_this_machine(
    tmp_path, monkeypatch, no_workers
):
    monkeypatch.setenv("GATE", str(tmp_path))
    bench(tmp_path / "here", **GRID)
    (tmp_path / "shut").touch()
    with on_loopback(2, processes=True) as cluster, ThreadPoolExecutor(1) as thread:
        running = thread.submit(
            bench, tmp_path / "there", scheduler=cluster.scheduler_address, **GRID
        )
        try:
            eventually(lambda: running.done() or list(tmp_path.glob("*.pid")))
            assert not running.done(), running.result()
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
            solving = held_at(tmp_path)
            supervisor = solving.parent()
            assert supervisor.parent().pid in {nanny.pid for nanny in cluster.workers.values()}
            supervisor.parent().kill()
            eventually(lambda: has_ended(solving) and has_ended(supervisor))
        finally:
            (tmp_path / "shut").unlink()
        running.result()
        for nanny in cluster.workers.values():
            assert not (nanny.pid and psutil.Process(nanny.pid).children())
    here, there = (
        sorted(stored(tmp_path / name), key=lambda r: keys([r])) for name in ("here", "there")
    )
    assert keys(there) == keys(here) and len(here) == 8
    for one, other in zip(here, there, strict=True):
        assert other["status"] == "certified" and list(one) == list(other)
        assert other["primal"] == pytest.approx(one["primal"], rel=1e-9)
        assert (other["digests"], other["versions"]) == (one["digests"], one["versions"])


def test_a_run_that_dask_gives_up_on_is_a_row():
    job = job_of(Problem(*blobs()), solver_configs("osqp")[0], "dual", Budget(1e-6, 1, 100, 1))
    lost = Future()
    lost.set_exception(distributed.KilledWorker("task", None, 3))
    with (
        on_loopback(0) as cluster,
        closing(cluster_module.DaskExecutor(cluster.scheduler_address)) as executor,
    ):
        run = executor.result(lost, job).run
    assert (run.solver, run.status) == ("osqp", "failed") and "was lost" in run.message


@pytest.mark.slow
def test_a_cluster_with_no_worker_is_an_error_and_not_a_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "PATIENCE_SECONDS", 0.2)
    with on_loopback(0) as cluster, pytest.raises(SolverFailure, match="has had no worker"):
        bench(tmp_path, scheduler=cluster.scheduler_address, **GRID)


@pytest.mark.slow
def test_a_scheduler_that_goes_away_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 2)
    with on_loopback(0) as cluster:
        executor = cluster_module.DaskExecutor(cluster.scheduler_address)
    try:
        with pytest.raises(SolverFailure, match="the same command resumes"):
            eventually(executor.capacity)
    finally:
        executor.close()


def test_a_worker_with_another_release_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "__version__", "99")
    refused = pytest.raises(InputError, match=r"has svmqp \d.*Install svmqp 99")
    with on_loopback(1, processes=False, protocol="tcp") as cluster, refused:
        bench(tmp_path, scheduler=cluster.scheduler_address, **GRID)


def test_an_address_where_nothing_answers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            bench(tmp_path, scheduler=address, **GRID)


def test_without_dask_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"svmqp\[dask\]"):
        bench(tmp_path, scheduler="inproc://unused", **GRID)
