"""Gradient descent for every method: Adam, plain or run in the eigenbasis of each weight matrix's gradients.

The latter is SOAP (Vyas et al. 2024). On networks this small the eigenvectors are nearly free, and far fewer starts
end in a poor optimum than with plain Adam. Every parameter's first axis counts independent starts.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.core.arrays import Array
from engine.core.parallel import ONE_BLAS_THREAD
from engine.crl.structure import Structure

MOMENTUM, MEMORY = 0.9, 0.99
MAX_GRADIENT = 5.0
"""A start's gradient is clipped to this length, so that one wild batch cannot undo its training."""
WARM_UP = 30
NEW_BASIS_EVERY = 10
REPORT_EVERY = 50
WORST_ROW = 50.0
"""Nats above the median row, past which a validation row's loss is capped."""
# An earlier state replaces the last only if its validation loss is lower by this much, which is more than its noise.
OVERFIT = 0.1

Values = NDArray[Any]
Gradients = dict[Tensor, Values]
"""By parameter."""


@dataclass(frozen=True)
class Task:
    """All that a method may see. Each row holds the features, then the observed sources, all standardised.

    For pictures, `geometry` has a matrix for each training row, which gives small moves of the features the lengths
    and angles that they have among the pixels.
    """

    structure: Structure
    training: Tensor
    validation: Tensor
    geometry: Tensor | None = None

    def split(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The features and the labels of these rows."""
        return rows[:, : self.structure.size], rows[:, self.structure.size :]

    def draw(self, size: int, rng: np.random.Generator) -> Tensor:
        """The places of some training rows."""
        return torch.from_numpy(rng.integers(len(self.training), size=size)).to(self.training.device)


@dataclass(frozen=True)
class Checkpoint:
    """A moment of training. `export` builds an encoder on the CPU from a copy, so it can be called later.

    `rivals` build the encoders of other starts, the best first.
    """

    step: int
    stage: str
    loss: float
    export: Callable[[], torch.nn.Module]
    rivals: tuple[Callable[[], torch.nn.Module], ...] = ()


_threads_lock = threading.Lock()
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


def typical(losses: Tensor) -> Tensor:
    """Each start's mean loss over the rows, capped so that one wild row cannot decide. Infinite if it is broken."""
    capped = torch.minimum(losses, losses.median(1, keepdim=True).values + WORST_ROW)
    return capped.mean(1).nan_to_num(math.inf, math.inf, math.inf)


def descend(
    loss: Callable[[], Tensor], matrices: Sequence[Tensor], others: Sequence[Tensor], steps: int, rate: float
) -> Iterator[int]:
    """Minimise `loss()`, one value a start, yielding the steps done now and then and at the end.

    `matrices` are preconditioned and `others` get plain Adam. The rate warms up, holds for half of the steps, and
    falls to nothing.
    """
    parameters = [*matrices, *others]

    @torch.enable_grad()
    def gradients() -> Gradients:
        found = torch.autograd.grad(loss().sum(), parameters, allow_unused=True)
        return {p: g.cpu().numpy() for p, g in zip(parameters, found, strict=True) if g is not None}

    return follow(gradients, matrices, others, steps, rate)


def follow(
    gradients: Callable[[], Gradients], matrices: Sequence[Tensor], others: Sequence[Tensor], steps: int, rate: float
) -> Iterator[int]:
    """The same, given the gradients. A parameter that they leave out stays as it is."""
    # Matrices of one shape move as one, and so do the small parameters: an operation costs more than its arithmetic.
    shapes = dict.fromkeys(matrix.shape for matrix in matrices)
    groups = [_Group([matrix for matrix in matrices if matrix.shape == shape], rotate=True) for shape in shapes]
    groups += [_Group(others, rotate=False)] if others else []
    for step in range(1, steps + 1):
        found = gradients()
        size = rate * min(1, step / WARM_UP, 2 * (1 - (step - 1) / steps))
        size *= math.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
        with np.errstate(all="ignore"):
            flat = [group.gather(found) for group in groups]
            norm = np.sqrt(sum(np.vecdot(gradient, gradient) for gradient in flat))
            clip, broken = np.minimum(MAX_GRADIENT / norm, 1)[:, None], ~np.isfinite(norm)
            for group, gradient in zip(groups, flat, strict=True):
                gradient *= clip
                gradient[broken] = 0
                group.move(gradient, step, size)
        if step % REPORT_EVERY == 0 or step == steps:
            yield step


class _Group:
    """Parameters that move together, and Adam's moments of them. It works in NumPy, whose operations cost less."""

    def __init__(self, parameters: Sequence[Tensor], rotate: bool) -> None:
        # On the CPU these are the parameters' own memory. Elsewhere they are copies, which are sent back.
        self.values = {parameter: parameter.detach().cpu().numpy() for parameter in parameters}
        self.remote = [parameter for parameter in parameters if not parameter.is_cpu]
        self.zeros = [np.zeros_like(value) for value in self.values.values()]
        self.spans = list(itertools.pairwise([0, *itertools.accumulate(zero[0].size for zero in self.zeros)]))
        first = self.zeros[0]
        self.shape = (len(first), -1, *first.shape[-2:]) if rotate else (len(first), -1)
        self.mean, self.square = (self.gather({}).reshape(self.shape) for _ in range(2))
        self.grams = [np.zeros((*self.mean.shape[:2], n, n), first.dtype) for n in first.shape[-2:]] if rotate else []
        self.bases: list[Values] = []

    def gather(self, gradients: Gradients) -> Values:
        """A row for each start."""
        pairs = zip(self.values, self.zeros, strict=True)
        return np.concatenate([gradients.get(p, zero).reshape(len(zero), -1) for p, zero in pairs], 1)

    def move(self, gradient: Values, step: int, size: float) -> None:
        change = size * self._direction(gradient.reshape(self.shape), step).reshape(gradient.shape)
        for value, (first, last) in zip(self.values.values(), self.spans, strict=True):
            value -= change[:, first:last].reshape(value.shape)
        for parameter in self.remote:
            parameter.data.copy_(torch.from_numpy(self.values[parameter]))

    def _direction(self, gradient: Values, step: int) -> Values:
        _blend(self.mean, gradient, 1 - MOMENTUM)
        if not self.grams:
            return self._scaled(self.mean, gradient)
        turned = np.ascontiguousarray(gradient.mT)
        _blend(self.grams[0], gradient @ turned, 0.05)
        _blend(self.grams[1], turned @ gradient, 0.05)
        if step < NEW_BASIS_EVERY or step % (NEW_BASIS_EVERY * (1 if step < 200 else 3)) == 0:
            bases = [_eigenvectors(gram) for gram in self.grams]
            self.bases = [np.ascontiguousarray(basis) for basis in (*bases, *(basis.mT for basis in bases))]
        left, right, to_left, from_right = self.bases
        return left @ self._scaled(to_left @ self.mean @ right, to_left @ gradient @ right) @ from_right

    def _scaled(self, mean: Values, gradient: Values) -> Values:
        _blend(self.square, gradient * gradient, 1 - MEMORY)
        return np.minimum(np.maximum(mean / (np.sqrt(self.square) + 1e-8), -3), 3)


def _blend(average: Values, latest: Values, weight: float) -> None:
    average += weight * (latest - average)


def _eigenvectors(gram: Values) -> Values:
    # In double precision and with a ridge, because LAPACK can fail to converge on matrices that are nearly zero.
    return np.linalg.eigh(gram + 1e-12 * np.eye(gram.shape[-1]))[1].astype(gram.dtype)
