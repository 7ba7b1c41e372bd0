"""Our invertible layers, as FrEIA modules. The couplings are FrEIA's own.

A step on so small a network costs mostly the overhead of each tensor operation, so several starts train as one batch.
Every parameter has a leading axis of starts. Values are laid out starts × coordinates × rows, which FrEIA takes for a
batch of channels, and log|det J| is starts × rows.
"""

from collections.abc import Sequence

import numpy as np
import torch
from FrEIA.modules import InvertibleModule
from torch import Tensor, nn

from engine.core.arrays import Array

PIECES = 24
MAX_KINK = 0.95
"""At 1 a kink would be flat on one side, and could not be inverted."""
# A sharp kink makes the density jump, and gradients do not see where a jump should move.
SOFTNESS, MIN_SOFTNESS = 0.3, 0.02

Dims = Sequence[tuple[int, ...]]


class Layer(InvertibleModule):
    """FrEIA's interface, from a map with its log|det J| (`there`) and its inverse (`back`)."""

    def there(self, x: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def back(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(
        self, x_or_z: Sequence[Tensor], c: object = None, rev: bool = False, jac: bool = True
    ) -> tuple[tuple[Tensor], Tensor]:
        if rev:
            x = self.back(x_or_z[0])
            return (x,), -self.there(x)[1]
        z, log_det = self.there(x_or_z[0])
        return (z,), log_det

    def output_dims(self, input_dims: Dims) -> Dims:
        return input_dims


class Linear(Layer):
    """A square matrix, with a bias as one more column."""

    def __init__(self, dims_in: Dims, starts: int, learned: bool = True) -> None:
        super().__init__(dims_in)
        self.size = dims_in[0][0]
        self.matrix = nn.Parameter(torch.eye(self.size, self.size + 1).repeat(starts, 1, 1), requires_grad=learned)

    def there(self, x: Tensor) -> tuple[Tensor, Tensor]:
        weight, bias = self.matrix.split_with_sizes([self.size, 1], 2)
        return torch.baddbmm(bias, weight, x), torch.linalg.slogdet(weight)[1].unsqueeze(1)

    def back(self, z: Tensor) -> Tensor:
        return torch.linalg.solve_ex(self.matrix[..., :-1], z - self.matrix[..., -1:])[0]


class Kink(Layer):
    """x + a·√(x² + s²) on each coordinate: a leaky ReLU with learned slopes 1 ± a, rounded over a learned width s."""

    def __init__(self, dims_in: Dims, starts: int) -> None:
        super().__init__(dims_in)
        self.lean = nn.Parameter(torch.zeros(starts, dims_in[0][0], 1))
        self.log_softness = nn.Parameter(torch.zeros(starts, dims_in[0][0], 1))

    def there(self, x: Tensor) -> tuple[Tensor, Tensor]:
        lean, softness = self._shape()
        radius = torch.hypot(x, softness)
        return torch.addcmul(x, lean, radius), (lean * x / radius).log1p().sum(1)

    def back(self, z: Tensor) -> Tensor:
        lean, softness = self._shape()
        rest = 1 - lean.square()
        return (z - lean * (z.square() + rest * softness.square()).sqrt()) / rest

    def _shape(self) -> tuple[Tensor, Tensor]:
        return MAX_KINK * self.lean.tanh(), SOFTNESS * self.log_softness.exp() + MIN_SOFTNESS


class Warp(Layer):
    """A rising function of each coordinate, which is straight between its knots. The middle knot stays in place."""

    knots: Tensor

    def __init__(self, dims_in: Dims, starts: int) -> None:
        super().__init__(dims_in)
        self.log_slopes = nn.Parameter(torch.zeros(starts, dims_in[0][0], PIECES))
        self.register_buffer("knots", torch.linspace(-3, 3, PIECES + 1).repeat(starts, dims_in[0][0], 1))

    def cover(self, x: Array) -> None:
        """Put the knots at the quantiles of x (rows × coordinates), and apart even on tied values."""
        knots = np.quantile(x, np.linspace(0.002, 0.998, PIECES + 1), axis=0).T
        self.knots.copy_(torch.tensor(knots + np.linspace(-0.01, 0.01, PIECES + 1)))

    def there(self, x: Tensor) -> tuple[Tensor, Tensor]:
        piece = _pieces(self.knots, x)
        log_slope = self.log_slopes.gather(2, piece)
        z = torch.addcmul(self._heights().gather(2, piece), log_slope.exp(), x - self.knots.gather(2, piece))
        return z, log_slope.sum(1)

    def back(self, z: Tensor) -> Tensor:
        heights = self._heights()
        piece = _pieces(heights, z)
        return self.knots.gather(2, piece) + (z - heights.gather(2, piece)) / self.log_slopes.gather(2, piece).exp()

    def _heights(self) -> Tensor:
        heights = nn.functional.pad((self.log_slopes.exp() * self.knots.diff()).cumsum(2), (1, 0))
        middle = slice(PIECES // 2, PIECES // 2 + 1)
        return heights - heights[..., middle] + self.knots[..., middle]


def _pieces(ends: Tensor, values: Tensor) -> Tensor:
    return torch.searchsorted(ends.detach()[..., 1:-1].contiguous(), values.detach().contiguous())
