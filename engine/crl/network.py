"""The small perceptron that the baselines and the image encoder are built from."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor, nn


class Network(nn.Module):
    """A perceptron with tanh units. A layer's weights and bias are one matrix, for `descend` to precondition.

    With several `starts`, the rows come as that many equal blocks, one after the other, and each has its own weights.
    """

    def __init__(self, sizes: list[int], rng: np.random.Generator, last: float = 1.0, starts: int = 1) -> None:
        super().__init__()
        drawn = [rng.standard_normal((starts, b, a + 1)) / math.sqrt(a + 1) for a, b in itertools.pairwise(sizes)]
        drawn[-1] *= last
        self.layers = nn.ParameterList(torch.tensor(matrix).float() for matrix in drawn)

    def forward(self, rows: Tensor) -> Tensor:
        layers = list(self.layers.parameters())
        starts = len(layers[0])
        blocks = rows.reshape(starts, len(rows) // starts, rows.shape[1])
        for depth, layer in enumerate(layers):
            weight, bias = layer.mT.split([blocks.shape[2], 1], 1)
            blocks = torch.baddbmm(bias, blocks.tanh() if depth else blocks, weight)
        return blocks.flatten(0, 1)
