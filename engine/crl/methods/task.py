"""What a method is given, and what it gives back."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.core.arrays import Array
from engine.crl.nets.encoder import Encoder
from engine.crl.nets.tensors import as_array
from engine.crl.structure import Structure

WORST_ROW = 50.0
"""A validation row's loss is capped at this many nats above the median row's."""
# An earlier state replaces the last only if its validation loss is lower by this much, which is more than its noise.
OVERFIT = 0.1


@dataclass(frozen=True)
class Rows:
    """Each part is standardised, and laid out columns × rows.

    `x` has a feature for each coordinate, and `tied` the observed sources that have a coordinate. `context` has those
    outside x, with a class label as one indicator for each class. `labels` has every observed source, for regression.
    """

    x: Tensor
    tied: Tensor
    context: Tensor
    labels: Tensor

    def __len__(self) -> int:
        return self.x.shape[1]

    def at(self, places: Tensor | slice) -> "Rows":
        return Rows(*(part[:, places] for part in vars(self).values()))


@dataclass(frozen=True)
class Task:
    """All that a method may see. `owners` names the source behind each column of the context.

    For pictures, `geometry` has a matrix for each training row, which gives small moves of the features the lengths
    and angles that they have among the pixels.
    """

    structure: Structure
    owners: tuple[str, ...]
    training: Rows
    validation: Rows
    geometry: Tensor | None = None

    @property
    def device(self) -> torch.device:
        return self.training.x.device

    def draw(self, size: int, rng: np.random.Generator) -> Tensor:
        """The places of some training rows."""
        return torch.from_numpy(rng.integers(len(self.training), size=size)).to(self.device)

    def columns(self, names: Collection[str]) -> list[int]:
        """The columns of the context that hold these sources."""
        return [column for column, owner in enumerate(self.owners) if owner in names]

    def labels(self, rows: Rows, names: Iterable[str]) -> Array:
        """These observed sources, as rows × sources in the graph's order."""
        measured = self.structure.graph.measured
        return as_array(rows.labels[sorted(map(measured.index, names))].T)


@dataclass(frozen=True)
class Checkpoint:
    """A moment of training, and the `steps` that are planned by now.

    `export` builds an encoder on the CPU from a copy, so it can be called later. `rivals` build the encoders of other
    starts, the best first.
    """

    step: int
    steps: int
    stage: str
    loss: float
    export: Callable[[], Encoder]
    rivals: tuple[Callable[[], Encoder], ...] = ()


def typical(losses: Tensor) -> Tensor:
    """Each start's mean loss over the rows, capped so that one wild row cannot decide. Infinite if it is broken."""
    capped = torch.minimum(losses, losses.median(1, keepdim=True).values + WORST_ROW)
    return capped.mean(1).nan_to_num(math.inf, math.inf, math.inf)
