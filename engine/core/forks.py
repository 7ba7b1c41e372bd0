"""State that stays sound in a forked process, such as a worker of the user's own `multiprocessing` pool.

A fork copies every lock, pool and queue, but only the thread that forked. So a child would wait for ever for a lock
that another thread held, or for a pool's thread. All such state in the engine's modules is registered here.
"""

import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import cachetools

P = ParamSpec("P")
Result = TypeVar("Result")
Lock = TypeVar("Lock", bound=Any)


def after_fork(renew: Callable[[], object]) -> None:
    """Call this in every forked child, before anything else runs there."""
    if hasattr(os, "register_at_fork"):  # Windows cannot fork
        os.register_at_fork(after_in_child=renew)


def fork_waits_for(lock: Lock) -> Lock:
    """The same lock, which no other thread holds during a fork. A child never sees what it guards half changed."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def remembered(most: int) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Keep a function's latest results. Threads that ask for one value wait for one computation.

    A forked child keeps the results, and computes for itself those that the parent's threads were still working on.
    """

    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        results: cachetools.LRUCache[Any, Result] = cachetools.LRUCache(most)
        lock = fork_waits_for(threading.RLock())
        cached = function

        def renew() -> None:
            nonlocal cached
            cached = cachetools.cached(results, condition=threading.Condition(lock))(function)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> Result:
            return cached(*args, **kwargs)

        renew()
        after_fork(renew)
        return call

    return decorate
