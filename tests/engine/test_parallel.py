"""Tasks give the same results wherever they run."""

import os
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from engine import InputError, parallel
from engine.parallel import run_all


def make_work():
    """A closure, so that it travels to other processes by value."""

    def work(seed):
        values = np.random.default_rng(seed).normal(size=(300, 40))
        return float(np.linalg.eigvalsh(values.T @ values)[0]), os.getpid()

    return work


def test_results_keep_their_order_and_value_on_any_number_of_workers():
    shares = []
    here = run_all(make_work(), range(9), workers=1, progress=lambda share, _: shares.append(share))
    there = run_all(make_work(), range(9), workers=2)
    assert [value for value, _ in there] == [value for value, _ in here] == [make_work()(seed)[0] for seed in range(9)]
    assert {pid for _, pid in here} == {os.getpid()}
    assert os.getpid() not in {pid for _, pid in there}
    assert (shares[0], shares[-1]) == (0, 1)
    assert run_all(make_work(), []) == []


def test_a_dask_cluster_gives_the_same_results():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        there = run_all(make_work(), range(9), scheduler=cluster.scheduler_address)
    assert [value for value, _ in there] == [make_work()(seed)[0] for seed in range(9)]
    assert os.getpid() not in {pid for _, pid in there}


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
    script = "import os, engine.parallel as p; print(p.run_all(abs, [-1, -2], workers=2), flush=True); os._exit(0)"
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
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_all(abs, [1], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"hidden-causes\[cluster\]"):
        run_all(abs, [1], scheduler="unused")
