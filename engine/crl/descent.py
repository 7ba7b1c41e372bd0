"""Gradient descent for every method: Adam, plain or run in the eigenbasis of each weight matrix's gradients.

The latter is SOAP (Vyas et al. 2024). On networks this small the eigenvectors are nearly free, and far fewer starts
end in a poor optimum than with plain Adam. Every parameter's first axis counts independent starts.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.crl.linear import Array
from engine.crl.structure import Structure

MOMENTUM, MEMORY = 0.9, 0.99
MAX_GRADIENT = 5.0
WARM_UP = 30
NEW_BASIS_EVERY = 10
REPORT_EVERY = 50
WORST_ROW = 50.0
# An earlier state replaces the last only if its validation loss is lower by this much, which is more than its noise.
OVERFIT = 0.1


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
    # Matrices of one shape move as one, and so do the small parameters: an operation costs more than its arithmetic.
    shapes = dict.fromkeys(matrix.shape for matrix in matrices)
    alike = [[place for place, matrix in enumerate(matrices) if matrix.shape == shape] for shape in shapes]
    rotated = [_Moments(torch.stack([matrices[place] for place in places], 1), rotate=True) for places in alike]
    sizes = [other[0].numel() for other in others]
    plain = _Moments(torch.cat([other.flatten(1) for other in others], 1), rotate=False) if others else None
    for step in range(1, steps + 1):
        with torch.enable_grad():
            gradients = list(torch.autograd.grad(loss().sum(), parameters, materialize_grads=True))
        with torch.no_grad():
            flat = [torch.cat([g.flatten(1) for g in gradients[len(matrices) :]], 1)] if others else []
            gradients = [*(torch.stack([gradients[place] for place in places], 1) for places in alike), *flat]
            norm = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
            clip = (MAX_GRADIENT / norm).clamp(max=1)
            gradients = [(g * clip.view(-1, *[1] * (g.dim() - 1))).nan_to_num_(0, 0, 0) for g in gradients]
            size = rate * min(1, step / WARM_UP, 2 * (1 - (step - 1) / steps))
            size *= math.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
            for places, moments, gradient in zip(alike, rotated, gradients, strict=False):
                for place, move in zip(places, moments.direction(gradient, step).unbind(1), strict=True):
                    matrices[place].sub_(move, alpha=size)
            if plain:
                for other, move in zip(others, plain.direction(gradients[-1], step).split(sizes, 1), strict=True):
                    other.sub_(move.view_as(other), alpha=size)
        if step % REPORT_EVERY == 0 or step == steps:
            yield step


class _Moments:
    def __init__(self, like: Tensor, rotate: bool) -> None:
        self.mean, self.square = torch.zeros_like(like), torch.zeros_like(like)
        self.grams = [like.new_zeros(*like.shape[:-2], n, n) for n in like.shape[-2:]] if rotate else []
        self.bases: list[Tensor] = []

    def direction(self, gradient: Tensor, step: int) -> Tensor:
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        if not self.grams:
            return self._scaled(self.mean, gradient)
        self.grams[0].lerp_(gradient @ gradient.mT, 0.05)
        self.grams[1].lerp_(gradient.mT @ gradient, 0.05)
        if step < NEW_BASIS_EVERY or step % (NEW_BASIS_EVERY * (1 if step < 200 else 3)) == 0:
            self.bases = [_eigenvectors(gram) for gram in self.grams]
        left, right = self.bases
        return left @ self._scaled(left.mT @ self.mean @ right, left.mT @ gradient @ right) @ right.mT

    def _scaled(self, mean: Tensor, gradient: Tensor) -> Tensor:
        self.square.lerp_(gradient.square(), 1 - MEMORY)
        return (mean / self.square.sqrt().add_(1e-8)).clamp_(-3, 3)


def _eigenvectors(gram: Tensor) -> Tensor:
    # In double precision and with a ridge, because LAPACK can fail to converge on matrices that are nearly zero.
    ridge = 1e-12 * torch.eye(gram.shape[-1], device=gram.device)
    return torch.linalg.eigh(gram.double() + ridge)[1].to(gram.dtype)
