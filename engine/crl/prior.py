"""The density of the sources that the graph-prior flow maximises, for several starts at once.

Each source's noise is a linear function of the source and its parents, divided by a scale that a small network reads
from its observed parents, and has a learned mixture of Gaussians as its density. A *curved* start also lets a network
bend each mean. The prior reads the flow's own coordinates, never the labels.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.crl.structure import Structure

UNITS = 8
COMPONENTS = 5
MAX_LOG_PRECISION = 4.0
"""Without a cap, a component could shrink onto tied values and gain without limit."""

Parents = Sequence[Sequence[int]]


class Prior(nn.Module):
    linear_mask: Tensor
    curved: Tensor

    def __init__(self, means: Parents, bends: Parents, scales: Parents, starts: int, rng: np.random.Generator) -> None:
        super().__init__()
        size = len(means)
        self.register_buffer("linear_mask", _mask(means) + torch.eye(size))
        self.register_buffer("curved", torch.zeros(starts, 1, 1))
        self.linear = nn.Parameter(torch.eye(size).repeat(starts, 1, 1))
        self.log_precision = NodeNetworks(scales, starts, rng)
        self.bend = NodeNetworks(bends, starts, rng)
        self.logits = nn.Parameter(torch.zeros(starts, size, COMPONENTS, 1))
        self.centres = nn.Parameter(torch.linspace(-1, 1, COMPONENTS)[:, None].repeat(starts, size, 1, 1))
        self.sharpness = nn.Parameter(torch.full((starts, size, COMPONENTS, 1), 0.3))

    @classmethod
    def of_graph(cls, structure: Structure, starts: int, rng: np.random.Generator) -> "Prior":
        """The structure's own factorisation. An edge from a hidden source shifts its child and does not scale it."""
        observed = structure.observed
        scales = [[parent for parent in parents if parent in observed] for parents in structure.parents]
        return cls(structure.parents, structure.parents, scales, starts, rng)

    @classmethod
    def relaxed(cls, structure: Structure, starts: int, rng: np.random.Generator) -> "Prior":
        """Independent noises given the upstream sources, with no word on which noise belongs to which other source.

        The graph's own prior would trap a start whose coordinates happen to begin in the wrong roles.
        """
        upstream, hidden, nodes = structure.upstream, structure.hidden, range(structure.size)
        scales = [structure.parents[node] if node in upstream else upstream for node in nodes]
        means = [
            structure.parents[node] if node in upstream else [] if node in hidden else [n for n in nodes if n != node]
            for node in nodes
        ]
        bends = [scales[node] if node in (*upstream, *hidden) else [*upstream, *hidden] for node in nodes]
        return cls(means, bends, scales, starts, rng)

    @torch.no_grad()
    def regress(self, sources: Sequence[Array], parents: Parents) -> None:
        """Set each start's linear part by least squares on its sources (rows × coordinates)."""
        for linear, z in zip(self.linear, sources, strict=True):
            matrix = np.eye(len(parents))
            for node, inputs in enumerate(map(list, parents)):
                matrix[node, inputs] = -np.linalg.lstsq(z[:, inputs], z[:, node], rcond=None)[0]
            linear.copy_(torch.tensor(matrix / np.maximum((z @ matrix.T).std(axis=0), 1e-3)[:, None]))

    def noise(self, z: Tensor) -> Tensor:
        """Each source less its mean. No bend reads a source that depends on it, so the determinant is as without."""
        noise = torch.bmm(self.linear * self.linear_mask, z)
        return torch.addcmul(noise, self.bend(z), self.curved) if self.curved.any() else noise

    def forward(self, z: Tensor) -> Tensor:
        """The log-density (starts × rows) of z (starts × coordinates × rows)."""
        noise, log_precision = self.noise(z), self.log_precision(z)
        sharpness = self.sharpness.clamp(max=MAX_LOG_PRECISION)
        distance = ((noise * log_precision.exp()).unsqueeze(2) - self.centres) * sharpness.exp()
        mixture = torch.addcmul(self.logits.log_softmax(2) + sharpness, distance, distance, value=-0.5).logsumexp(2)
        constant = (
            torch.linalg.slogdet(self.linear * self.linear_mask)[1][:, None] - z.shape[1] * math.log(2 * math.pi) / 2
        )
        return (mixture + log_precision).sum(1) + constant


class NodeNetworks(nn.Module):
    """For each node, a network with one hidden layer that reads only that node's `inputs`, and starts at 0."""

    reads: Tensor
    writes: Tensor

    def __init__(self, inputs: Parents, starts: int, rng: np.random.Generator) -> None:
        super().__init__()
        mask = _mask(inputs)
        owners = mask.any(1).nonzero().flatten().repeat_interleave(UNITS)
        self.register_buffer("reads", mask[owners] / mask[owners].sum(1, keepdim=True).sqrt())
        self.register_buffer("writes", 0.5 * torch.eye(len(mask))[:, owners])
        self.inner = nn.Parameter(torch.tensor(rng.standard_normal((starts, *self.reads.shape))).float())
        self.bias = nn.Parameter(torch.tensor(rng.standard_normal((starts, len(owners), 1))).float())
        self.outer = nn.Parameter(torch.zeros(starts, 1, len(owners)))

    def forward(self, z: Tensor) -> Tensor:
        return torch.bmm(self.outer * self.writes, torch.baddbmm(self.bias, self.inner * self.reads, z).tanh())


def _mask(inputs: Parents) -> Tensor:
    return torch.tensor([[float(other in row) for other in range(len(inputs))] for row in inputs])
