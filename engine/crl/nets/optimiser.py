"""Gradient descent on several starts at once. Every parameter's first axis counts the starts."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
MAX_GRADIENT = 5.0
"""A start's gradient is clipped to this length, so that one wild batch cannot undo its training."""
WARM_UP = 30
NEW_BASIS_EVERY = 10
REPORT_EVERY = 50

RATES: dict[str, Callable[[int, int], float]] = {
    "hold": lambda done, steps: min(1, (done + 1) / WARM_UP, 2 * (1 - done / steps)),
    "cosine": lambda done, steps: (1 + math.cos(math.pi * done / steps)) / 2,
    "constant": lambda done, steps: 1,
}
"""Each schedule's share of the learning rate. The first warms up, holds for half of the steps, and falls to nothing."""


def descend(
    loss: Callable[[], Tensor], optimiser: torch.optim.Optimizer, steps: int, schedule: str = "hold"
) -> Iterator[int]:
    """Minimise `loss()`, one value a start, yielding the steps done now and then and at the end."""
    for step in range(1, steps + 1):
        for group in optimiser.param_groups:
            group["lr"] = optimiser.defaults["lr"] * RATES[schedule](step - 1, steps)
        optimiser.zero_grad()
        with torch.enable_grad():
            loss().sum().backward()
        optimiser.step()
        if step % REPORT_EVERY == 0 or step == steps:
            yield step


def adam(parameters: Sequence[Tensor], rate: float, *, clipped: bool) -> torch.optim.Optimizer:
    """Torch's own. A flow's first gradients are so large that, unless `clipped`, they stall the later steps."""

    def clip(*_: object) -> None:
        gradients = [one.grad.flatten(1) for one in parameters if one.grad is not None]
        share = (MAX_GRADIENT / torch.linalg.vector_norm(torch.cat(gradients, 1), dim=1)).clamp_(max=1)
        for one in parameters:
            if one.grad is not None:
                one.grad.mul_(share.view(-1, *[1] * (one.ndim - 1)))

    optimiser = torch.optim.Adam(parameters, rate, fused=True)
    if clipped:
        optimiser.register_step_pre_hook(clip)
    return optimiser


class Soap(torch.optim.Optimizer):
    """Adam in the eigenbasis of each of the `matrices`' gradients (Vyas et al. 2024), and plain Adam for the `others`.

    On networks this small the eigenvectors are nearly free, and far fewer starts end in a poor optimum than with Adam.
    An operation costs more than its arithmetic, so the parameters become views of one tensor, and move as one.
    """

    def __init__(self, matrices: Iterable[Tensor], others: Iterable[Tensor], rate: float) -> None:
        matrices, others = ([one for one in part if one.requires_grad] for part in (matrices, others))
        super().__init__([*matrices, *others], {"lr": rate})
        # All matrices lie on their long side, and are padded with zeros to one shape.
        shape = len(matrices), *(max((pick(m.shape[1:]) for m in matrices), default=0) for pick in (min, max))
        sizes = [math.prod(shape), *(other[0].numel() for other in others)]
        first = (matrices or others)[0]
        self.values, self.gradient, self.mean, self.square = first.new_zeros(4, len(first), sum(sizes))
        self.padded = lambda flat: flat[:, : sizes[0]].unflatten(1, shape)

        def views(flat: Tensor) -> Iterator[Tensor]:
            for matrix, place in zip(matrices, self.padded(flat).unbind(1), strict=True):
                rows, columns = matrix.shape[1:]
                yield (place.mT if rows > columns else place)[:, :rows, :columns]
            yield from (part.view(other.shape) for other, part in zip(others, flat.split(sizes, 1)[1:], strict=True))

        for parameter, value in zip([*matrices, *others], views(self.values), strict=True):
            parameter.data = value.copy_(parameter.detach())
        self.slots = list(zip([*matrices, *others], views(self.gradient), strict=True))
        self.grams = [first.new_zeros(len(first), shape[0], side, side) for side in shape[1:]]
        self.bases: Sequence[Tensor] = ()
        self.steps = 0

    @torch.no_grad()
    def step(self, closure: None = None) -> Any:  # type: ignore[override]
        self.steps += 1
        for parameter, slot in self.slots:
            if parameter.grad is not None:
                slot.copy_(parameter.grad)
        # A start whose gradient is not finite stays where it is, and does not stop the others.
        length = torch.linalg.vector_norm(self.gradient, dim=1, keepdim=True)
        gradient = (self.gradient * (MAX_GRADIENT / length).clamp_(max=1)).nan_to_num_(0)
        mean = self.mean.lerp_(gradient, 1 - MOMENTUM).clone()
        self._follow(self.padded(gradient))
        left, right = self.bases
        for flat in (gradient, mean):
            self.padded(flat).copy_(left.mT @ self.padded(flat) @ right)
        self.square.lerp_(gradient.square_(), 1 - MEMORY)
        direction = mean.div_(self.square.sqrt().add_(1e-8)).clamp_(-3, 3)
        self.padded(direction).copy_(left @ self.padded(direction) @ right.mT)
        size = self.param_groups[0]["lr"] * math.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        self.values.sub_(direction, alpha=size)

    def _follow(self, gradient: Tensor) -> None:
        """Keep the gradients' second moments, and now and then their eigenvectors."""
        self.grams[0].lerp_(gradient @ gradient.mT, 0.05)
        self.grams[1].lerp_(gradient.mT @ gradient, 0.05)
        if self.steps < NEW_BASIS_EVERY or self.steps % (NEW_BASIS_EVERY * (1 if self.steps < 200 else 3)) == 0:
            self.bases = [_eigenvectors(gram) for gram in self.grams]


def _eigenvectors(gram: Tensor) -> Tensor:
    # In double precision and with a ridge, because LAPACK can fail to converge on matrices that are nearly zero.
    vectors: Tensor = torch.linalg.eigh(gram.double() + 1e-12 * torch.eye(gram.shape[-1], device=gram.device))[1]
    return vectors.to(gram.dtype).contiguous()
