"""The engine works in the user's own child processes, whatever the parent's threads were doing at the fork."""

import ast
import os
import subprocess
import sys

import pytest

from engine.core.source import ENGINE

SCRIPT = """
import multiprocessing, threading, time
from concurrent.futures import ProcessPoolExecutor
from numba.core.compiler_lock import global_compiler_lock
import engine.core.compiled
from engine.core import forks, parallel
from engine.formats import dot, parse_graph

begun, over = threading.Semaphore(0), threading.Event()

def stay(*_):
    if multiprocessing.parent_process() is None:
        begun.release()
        over.wait()
    return 1

def hold(lock):
    with lock:
        begun.release()
        time.sleep(0.2)

memo = forks.remembered(2)(stay)

def child(workers):
    with global_compiler_lock:
        return parallel.run_all(abs, [-1, -2], workers=workers), memo(), len(parse_graph("digraph { a -> b }").edges)

def take_a_turn():
    with parallel._POOL:
        stay()

def meanwhile(*works):
    for work, *arguments in works:
        threading.Thread(target=work, args=arguments, daemon=True).start()
        begun.acquire()

fork = multiprocessing.get_context("fork")
parallel.run_all(abs, [-1, -2], workers=2)
parallel.run_all(abs, [-1], workers=1)
meanwhile([memo], [take_a_turn], [hold, dot._PARSER_LOCK], [hold, global_compiler_lock])
with fork.Pool(1) as pool:
    print(pool.map(child, [1, 2]))
meanwhile([parallel.run_all, stay, [0]])
with ProcessPoolExecutor(1, fork) as pool:
    print(list(pool.map(child, [1, 2])))
over.set()
print(parallel.run_all(abs, [-1, -2], workers=2))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Windows cannot fork, and macOS's own libraries do not survive it")
def test_a_forked_child_runs_tasks_and_ends_and_its_parent_carries_on():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True, process_group=0) as script:
        try:
            printed = script.communicate(timeout=120)[0]
        except subprocess.TimeoutExpired:
            os.killpg(script.pid, 9)
            raise
    assert printed.splitlines() == [str([([1, 2], 1, 1)] * 2)] * 2 + ["[1, 2]"]


def test_every_module_with_a_lock_or_a_pool_provides_for_a_fork():
    waits = {"Lock", "RLock", "Condition", "Semaphore", "ThreadPoolExecutor", "ProcessPoolExecutor"}
    for path in ENGINE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if "cachetools" in text:
            assert path.name == "forks.py", f"{path} must use `remembered`"
        if any(name + "(" in text for name in waits):
            names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
            assert names & {"after_fork", "fork_waits_for"}, path
