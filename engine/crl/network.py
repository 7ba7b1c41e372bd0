"""The small perceptron that the baselines and the image encoder are built from."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor, nn


class Network(nn.Module):
    """A perceptron with tanh units. A layer's weights and bias are one matrix, for `descend` to precondition."""

    def __init__(self, sizes: list[int], rng: np.random.Generator, last: float = 1.0) -> None:
        super().__init__()
        drawn = [rng.standard_normal((1, b, a + 1)) / math.sqrt(a + 1) for a, b in itertools.pairwise(sizes)]
        drawn[-1] *= last
        self.layers = nn.ParameterList(torch.tensor(matrix).float() for matrix in drawn)

    def forward(self, rows: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            weight, bias = layer.squeeze(0).T.split([rows.shape[1], 1])
            rows = torch.addmm(bias, rows.tanh() if depth else rows, weight)
        return rows
