"""Tasks give the same results wherever they run."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine import InputError
from engine.core import WorkerLost, parallel
from engine.core.parallel import check_cluster, run_all
from engine.core.source import ENGINE


def make_work():
    """A closure, so that it travels to other processes by value."""

    def work(seed):
        values = np.random.default_rng(seed).normal(size=(300, 40))
        return float(np.linalg.eigvalsh(values.T @ values)[0]), os.getpid()

    return work


@pytest.mark.own_seed
def test_results_keep_their_order_and_value_on_any_number_of_workers():
    shares = []
    here = run_all(make_work(), range(9), workers=1, progress=lambda share, _: shares.append(share))
    there = run_all(make_work(), range(9), workers=2)
    assert [value for value, _ in there] == [value for value, _ in here] == [make_work()(seed)[0] for seed in range(9)]
    assert {pid for _, pid in here} == {os.getpid()}
    assert os.getpid() not in {pid for _, pid in there}
    assert (shares[0], shares[-1]) == (0, 1)
    assert run_all(make_work(), []) == []


@pytest.mark.own_seed
def test_a_dask_cluster_gives_the_same_results():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        there = run_all(make_work(), range(9), scheduler=cluster.scheduler_address)
    assert [value for value, _ in there] == [make_work()(seed)[0] for seed in range(9)]
    assert os.getpid() not in {pid for _, pid in there}


@pytest.fixture
def cluster():
    """Its workers are threads, so it starts at once."""
    from distributed import LocalCluster

    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster


def test_the_other_workers_take_over_from_one_that_goes_and_no_worker_is_an_error(cluster, monkeypatch):
    monkeypatch.setattr(parallel, "_WORKERLESS_SECONDS", 0.5)

    def losing_a_worker(left):
        def progress(share, _):
            if 0 < share < 1 and len(cluster.workers) > left:
                worker = cluster.workers.pop(next(iter(cluster.workers)))
                cluster.sync(worker.close)

        return run_all(
            lambda n: time.sleep(0.1) or n, range(12), scheduler=cluster.scheduler_address, progress=progress
        )

    assert losing_a_worker(left=1) == list(range(12))
    with pytest.raises(WorkerLost, match="no worker"):
        losing_a_worker(left=0)
    with pytest.raises(WorkerLost, match=r"no worker .* dask worker tcp"):
        run_all(abs, [1], scheduler=cluster.scheduler_address)


def test_a_worker_that_lacks_the_package_is_named_as_the_cause(cluster):
    class NeedsPackage:
        def __reduce__(self):
            return __import__, ("a_package_that_the_workers_lack",)

    with pytest.raises(WorkerLost, match=r"a_package_that_the_workers_lack.*on every worker"):
        run_all(NeedsPackage(), [1], scheduler=cluster.scheduler_address)


def test_a_worker_with_other_code_is_refused_even_if_it_joins_during_the_run(cluster, tmp_path):
    shutil.copytree(ENGINE, tmp_path / "engine", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "engine" / "search" / "discovery.py").open("a", encoding="utf-8") as file:
        file.write("EDITED = True\n")
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"]
    command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
    joined = []

    def join(share, _):
        if share and not joined:
            joined.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}))

    try:
        with pytest.raises(WorkerLost, match=r"the one at tcp://127\S+ has other code .* same copy"):
            run_all(time.sleep, [0.1] * 1200, scheduler=cluster.scheduler_address, progress=join)
    finally:
        for worker in joined:
            worker.kill()
            worker.wait()


def test_a_killed_worker_is_reported_in_plain_words():
    with pytest.raises(WorkerLost, match=r"ran out of memory.*fewer workers"):
        run_all(os._exit, [1, 1], workers=2)


def test_overlapping_runs_leave_the_threads_as_they_were():
    import threadpoolctl
    import torch

    from engine.crl.nets.tensors import one_thread

    def blas():
        return {found["num_threads"] for found in threadpoolctl.threadpool_info() if found["user_api"] == "blas"}

    def stay(inside, leave):
        with one_thread():
            inside.set()
            leave.wait(10)
            return blas(), torch.get_num_threads()

    before = torch.get_num_threads()
    parallel._libraries()
    with ThreadPoolExecutor(1) as passing:  # a thread that has set a limit keeps others from setting one
        limit = passing.submit(threadpoolctl.threadpool_limits, 3, "blas").result()
    with limit, ThreadPoolExecutor(2) as threads:
        torch.set_num_threads(3)
        runs = []
        for _ in range(2):
            inside, leave = threading.Event(), threading.Event()
            runs.append((threads.submit(run_all, lambda pair: stay(*pair), [(inside, leave)]), leave))
            assert inside.wait(60)
        for run, leave in runs:
            leave.set()
            assert run.result(60) == [({1}, 1)]
        assert blas() == {3}
        with ThreadPoolExecutor(1) as fresh:
            assert fresh.submit(torch.get_num_threads).result() == 3
    torch.set_num_threads(before)


def test_cancelling_returns_during_a_task_and_starts_no_more():
    started, release, threads = [], threading.Event(), []

    def work(task):
        threads.append(threading.current_thread())
        started.append(task)
        release.wait(60)

    def cancel(share, message):
        if started:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(50), workers=1, progress=cancel)
    release.set()
    threads[0].join(60)
    assert started == [0]


@pytest.mark.skipif(os.name != "posix", reason="elsewhere, workers end by their idle timeout")
def test_workers_end_with_a_killed_parent():
    script = "import os, engine.core.parallel as p; print(p.run_all(abs, [-1, -2], workers=2), flush=True); os._exit(0)"
    # The workers inherit the pipes, so this returns only once they have gone.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=90).stdout == b"[1, 2]\n"


def test_an_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_all(lambda number: 1 / number, [1, 0], workers=1)


def test_bad_settings_name_the_cure(monkeypatch):
    with pytest.raises(InputError, match="1 or more"):
        run_all(abs, [1], workers=0)
    with pytest.raises(InputError, match="empty"):
        run_all(abs, [1], scheduler="")
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            check_cluster(address)
        with pytest.raises(WorkerLost, match="No Dask scheduler answers"):
            run_all(abs, [1], scheduler=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"hidden-causes\[cluster\]"):
        run_all(abs, [1], scheduler="unused")
