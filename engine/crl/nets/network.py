"""The small perceptron that couplings, priors and the picture networks are built from."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn


class Network(nn.Module):
    """A perceptron, for each of several starts. `last` scales the weights that it begins with.

    A layer's weights and bias are one matrix, for the optimiser to precondition.
    """

    def __init__(
        self,
        sizes: list[int],
        rng: np.random.Generator,
        last: float = 1.0,
        starts: int = 1,
        unit: Callable[[Tensor], Tensor] = torch.tanh,
    ) -> None:
        super().__init__()
        self.unit = unit
        drawn = [rng.standard_normal((starts, b, a + 1)) / math.sqrt(a + 1) for a, b in itertools.pairwise(sizes)]
        drawn[-1] *= last
        self.layers = nn.ParameterList(torch.tensor(matrix).float() for matrix in drawn)

    def forward(self, values: Tensor) -> Tensor:
        """On starts × inputs × rows."""
        for depth, layer in enumerate(self.layers._parameters.values()):  # the list's own iterator is slow
            weight, bias = layer.split_with_sizes([values.shape[1], 1], 2)  # type: ignore[union-attr]
            values = torch.baddbmm(bias, weight, self.unit(values) if depth else values)
        return values

    def on_rows(self, rows: Tensor) -> Tensor:
        """On rows × inputs, for a network of one start."""
        return self.forward(rows.T[None])[0].T
