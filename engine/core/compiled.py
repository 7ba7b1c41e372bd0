"""Inner loops are compiled by Numba, where a NumPy call would cost more than its arithmetic.

They are written out, as array expressions take far longer to compile.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from engine.core.arrays import Array
from engine.core.forks import fork_waits_for
from engine.core.machine_code import SealedCache
from engine.core.progress import Progress

F = TypeVar("F", bound=Callable[..., object])


COMPILING = "Compiling for this computer: about half a minute, and only once"
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}
"""Sums may be reordered, and infinities keep their meaning."""

# Numba holds this lock while any thread compiles or loads a function.
fork_waits_for(global_compiler_lock)


def compiled(function: F) -> F:
    """Compile on first use, and keep the machine code on disk."""
    kernel = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # where no folder can be written, each process compiles anew
        kernel._cache = SealedCache(function)
    return cast(F, kernel)


def subroutine(function: F) -> F:
    """For a function that only compiled code calls."""
    return register_jitable(**_OPTIONS)(function)


class _Announcer(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress, self._share, self._thread = progress, 0.0, threading.get_ident()

    def report(self, share: float, message: str) -> None:
        self._share = share
        self._progress(share, message)

    def on_start(self, event: event.Event) -> None:
        if threading.get_ident() == self._thread:
            self._progress(self._share, COMPILING)

    def on_end(self, event: event.Event) -> None:
        pass


@contextlib.contextmanager
def announcing(progress: Progress) -> Iterator[Progress]:
    """The same progress, which also says when the wait is for the compiler."""
    announcer = _Announcer(progress)
    with event.install_listener("numba:compile", announcer):
        yield announcer.report


@subroutine
def factorise(matrix: Array) -> bool:
    """Overwrite the lower triangle with its Cholesky factor. Was the matrix positive definite?"""
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(i + 1):
            other, total = matrix[j], 0.0
            for k in range(j):
                total += row[k] * other[k]
            rest = row[j] - total
            if j < i:
                row[j] = rest / other[j]
            elif 0 < rest < np.inf:
                row[j] = math.sqrt(rest)
            else:
                return False
    return True


@subroutine
def inverted(root: Array) -> Array:
    """The inverse of the lower triangle."""
    inverse = np.zeros(root.shape)
    for i in range(len(root)):
        row, scale = inverse[i], 1 / root[i, i]
        for j in range(i):
            other, weight = inverse[j], root[i, j] * scale
            for k in range(j + 1):
                row[k] -= weight * other[k]
        row[i] = scale
    return inverse


@subroutine
def solved(root: Array, target: Array) -> Array:
    """x in LLᵀx = `target`, where L is the lower triangle."""
    x = target.copy()
    for i in range(len(x)):
        row, total = root[i], 0.0
        for k in range(i):
            total += row[k] * x[k]
        x[i] = (x[i] - total) / row[i]
    for i in range(len(x) - 1, -1, -1):
        row = root[i]
        x[i] = value = x[i] / row[i]
        for k in range(i):
            x[k] -= row[k] * value
    return x


@subroutine
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@subroutine
def block(matrix: Array, at: np.ndarray) -> Array:
    """These rows and columns."""
    result = np.empty((len(at), len(at)))
    for i in range(len(at)):
        for j in range(len(at)):
            result[i, j] = matrix[at[i], at[j]]
    return result
