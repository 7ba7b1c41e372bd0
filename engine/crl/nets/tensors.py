"""Between NumPy and torch, and on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from engine.core.arrays import Array
from engine.core.forks import fork_waits_for
from engine.core.parallel import ONE_BLAS_THREAD

_threads_lock = fork_waits_for(threading.Lock())
_threads_before: dict[int, int] = {}


@contextmanager
def one_thread() -> Iterator[None]:
    """Tensors this small gain nothing from threads, and one thread sums in the same order on every machine."""
    me = threading.get_ident()
    with _threads_lock:
        # A thread that starts while another is in here inherits the 1, so the number to go back to is the first seen.
        own = torch.get_num_threads()
        before = next(iter(_threads_before.values()), own)
        outermost = me not in _threads_before
        _threads_before[me] = before
        torch.set_num_threads(1)
    try:
        with ONE_BLAS_THREAD:
            yield
    finally:
        if outermost:
            with _threads_lock:
                torch.set_num_threads(_threads_before.pop(me))


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()
