"""The density of the sources that the graph-prior flow maximises, for several starts at once.

Each source's noise is a linear function of the source and its parents, divided by a scale that follows its observed
parents, and has a learned mixture of Gaussians as its density. A *curved* start also lets a network bend each mean.
The prior reads the flow's own coordinates, and of the labels only those that are outside x.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from engine.core.arrays import Array

UNITS = 8
COMPONENTS = 5
MAX_LOG_PRECISION = 4.0
"""Without a cap, a component could shrink onto tied values and gain without limit."""
NEGLIGIBLE = -30.0
"""A log-odds below which a component counts as absent. Arithmetic on smaller numbers is very slow."""


class Reads(NamedTuple):
    """What one source's density reads, as places among the coordinates and then the context's columns."""

    mean: Sequence[int]
    bend: Sequence[int]
    scale: Sequence[int]


class Prior(nn.Module):
    """One masked network gives every noise and its log-precision. Its last layer also reads the inputs themselves,
    which makes a table of means and scales for a class label. The indicators of `classes` go nowhere else.
    """

    reads: Tensor
    writes: Tensor

    def __init__(
        self,
        sources: Sequence[Reads],
        inputs: int,
        classes: Sequence[int],
        curved: Sequence[bool],
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.sources, size, starts = sources, len(sources), len(curved)
        wanted = [*(one.bend if any(curved) else () for one in sources), *(one.scale for one in sources)]
        networks = _mask([[place for place in places if place not in classes] for places in wanted], inputs)
        owners = networks.any(1).nonzero().flatten().repeat_interleave(UNITS)
        reads = 2 * networks[owners] / networks[owners].sum(1, keepdim=True).sqrt()
        self.register_buffer("reads", reads.repeat(starts, 1, 1))
        straight = [[node, *one.mean] for node, one in enumerate(sources)]
        straight += [[place for place in one.scale if place in classes] for one in sources]
        writes = torch.cat([_mask(straight, inputs), torch.eye(2 * size)[:, owners]], 1).repeat(starts, 1, 1)
        writes[:, :size, inputs:] *= torch.tensor(curved)[:, None, None]
        self.register_buffer("writes", writes)
        self.inner = nn.Parameter(torch.tensor(rng.standard_normal(self.reads.shape)).float())
        self.bias = nn.Parameter(torch.tensor(2 * rng.standard_normal((starts, len(owners), 1))).float())
        self.outer = nn.Parameter(torch.zeros_like(writes))
        self.outer.data[:, :size, :size] = torch.eye(size)
        self.logits = nn.Parameter(torch.zeros(starts, COMPONENTS, size, 1))
        self.centres = nn.Parameter(torch.linspace(-1, 1, COMPONENTS)[:, None, None].repeat(starts, 1, size, 1))
        self.sharpness = nn.Parameter(torch.full((starts, COMPONENTS, size, 1), 0.3))

    @property
    def curved(self) -> Tensor:
        """For each start, whether any mean can bend."""
        return self.writes[:, : len(self.sources), self.reads.shape[2] :].flatten(1).any(1)

    @torch.no_grad()
    def regress(self, start: int, inputs: Array, among: Sequence[int]) -> None:
        """Set a start's means by least squares on these inputs (rows × inputs), with the parents that are `among`."""
        for node, one in enumerate(self.sources):
            row, parents = np.eye(inputs.shape[1])[node], [place for place in one.mean if place in among]
            row[parents] = -np.linalg.lstsq(inputs[:, parents], inputs[:, node], rcond=None)[0]
            self.outer[start, node, : len(row)] = torch.tensor(row / max((inputs @ row).std(), 1e-3))

    def noise(self, z: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each source less its mean, its log-precision, and each start's log-determinant from sources to noises.

        No bend reads a source that depends on it, so the determinant is as without.
        """
        size, outer = z.shape[1], self.outer * self.writes
        inputs = torch.cat([z, context.expand(len(z), -1, -1)], 1) if len(context) else z
        units = torch.baddbmm(self.bias, self.inner * self.reads, inputs).sigmoid() - 0.5
        noise, log_precision = torch.bmm(outer, torch.cat([inputs, units], 1)).chunk(2, 1)
        return noise, log_precision, torch.linalg.slogdet(outer[:, :size, :size])[1].unsqueeze(1)

    def forward(self, z: Tensor, context: Tensor) -> Tensor:
        """The log-density (starts × rows) of z (starts × coordinates × rows), given the context (columns × rows)."""
        noise, log_precision, log_det = self.noise(z, context)
        sharpness = self.sharpness.clamp(max=MAX_LOG_PRECISION)
        distance = ((noise * log_precision.exp()).unsqueeze(1) - self.centres) * sharpness.exp()
        terms = torch.addcmul(self.logits.log_softmax(1) + sharpness, distance, distance, value=-0.5)
        top = terms.detach().amax(1, keepdim=True)
        mixture = (terms - top).clamp(min=NEGLIGIBLE).exp().sum(1).log() + top.squeeze(1)
        return (mixture + log_precision).sum(1) + (log_det - z.shape[1] * math.log(2 * math.pi) / 2)


def _mask(rows: Sequence[Sequence[int]], width: int) -> Tensor:
    return torch.tensor([[float(place in row) for place in range(width)] for row in rows])
