"""The invertible network of the graph-prior flow, for several starts at once.

A step on so small a network costs mostly the overhead of each tensor operation. So every parameter has a leading
axis of starts, like parameters of all layers share one tensor, and values are laid out starts × coordinates × rows.

    x → a monotone warp of each column → whitening → (linear layer → kinks → coupling) × layers → linear layer

Switches say whether a start `warps`, has `kinks` (a learned leaky ReLU on each coordinate), `couples`, and whether its
couplings scale as well as shift (`scales`). With couplings that only shift, and nothing else, it keeps volume up to a
constant, as assumption 2 asks.
"""

import numpy as np
import torch
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.crl.linear import rotation, whitener

PIECES = 24
SCALE_GAIN = 0.3
MAX_KINK = 0.95
"""At 1 a kink would be flat on one side, and could not be inverted."""
# A sharp kink makes the density jump, and gradients do not see where a jump should move.
SOFTNESS, MIN_SOFTNESS = 0.3, 0.02

Layers = list[tuple[Tensor, Tensor]]
"""Each layer's bias and weight."""


class Flow(nn.Module):
    knots: Tensor
    whiten: Tensor
    warps: Tensor
    scales: Tensor
    kinks: Tensor
    couples: Tensor

    def __init__(self, size: int, layers: int, width: int, starts: int = 1) -> None:
        super().__init__()
        self.size, self.layers, self.width = size, layers, width
        self.halves = [size // 2, size - size // 2]
        # The last column of each matrix is its bias.
        self.linear = nn.Parameter(torch.eye(size, size + 1).repeat(starts, layers + 1, 1, 1))
        self.inner = nn.Parameter(torch.zeros(starts, layers, width, self.halves[0] + 1))
        self.shift = nn.Parameter(torch.zeros(starts, layers, self.halves[1], width + 1))
        self.scale = nn.Parameter(torch.zeros(starts, layers, self.halves[1], width + 1))
        self.log_slopes = nn.Parameter(torch.zeros(starts, size, PIECES))
        self.kink = nn.Parameter(torch.zeros(starts, layers, size, 1))
        self.log_softness = nn.Parameter(torch.zeros(starts, layers, size, 1))
        self.register_buffer("kinks", torch.zeros(starts, 1, 1))
        self.register_buffer("couples", torch.ones(starts, 1, 1))
        self.register_buffer("knots", torch.linspace(-3, 3, PIECES + 1).repeat(size, 1))
        self.register_buffer("whiten", torch.eye(size))
        self.register_buffer("warps", torch.zeros(starts, 1, 1))
        self.register_buffer("scales", torch.zeros(starts, 1, 1))

    @torch.no_grad()
    def initialise(self, x: Array, maps: Array, rng: np.random.Generator) -> None:
        """Make each start the linear map of x that `maps` gives it, with its couplings facing random directions."""
        size = self.size
        knots = np.quantile(x, np.linspace(0.002, 0.998, PIECES + 1), axis=0).T
        self.knots.copy_(torch.tensor(knots + np.linspace(-0.01, 0.01, PIECES + 1)))  # apart, even on tied values
        whiten = whitener(x, size).T
        self.whiten.copy_(torch.tensor(whiten))
        swap = np.roll(np.eye(size), -self.halves[0], axis=0)
        for linear, wanted in zip(self.linear, maps, strict=True):
            so_far = whiten
            for layer in range(self.layers):
                turn = np.eye(size) if layer % 2 else rotation(size, rng)
                linear[layer, :, :size] = torch.tensor(turn)
                so_far = swap @ turn @ so_far
            linear[-1, :, :size] = torch.tensor(wanted @ np.linalg.inv(so_far))
        self.inner.copy_(torch.tensor(rng.standard_normal(self.inner.shape) / np.sqrt(self.halves[0])))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """From x (coordinates × rows) to the sources, and log|det J| (starts × rows)."""
        starts, scaling = len(self.linear), bool(self.scales.any())
        log_det = torch.linalg.slogdet(self.linear[..., :-1])[1].sum(1, keepdim=True)
        log_det = log_det + torch.linalg.slogdet(self.whiten)[1]
        if self.warps.any():
            piece = torch.searchsorted(self.knots[:, 1:-1].contiguous(), x.detach().contiguous())
            heights, log_slopes = self._warp()
            each = piece.expand(starts, -1, -1)
            log_slope = log_slopes.gather(2, each)
            z = self.whiten @ torch.addcmul(heights.gather(2, each), log_slope.exp(), x - self.knots.gather(1, piece))
            log_det = log_det + log_slope.sum(1)
        else:
            z = (self.whiten @ x).expand(starts, -1, -1)
        linear, inner, outer = self._layers(scaling)
        log_scales, leans = [], []
        kinking, coupling = bool(self.kinks.any()), bool(self.couples.any())
        kink, softness = self._kinks()
        each_kink, each_softness = kink.unbind(1), softness.square().unbind(1)
        for layer in range(self.layers):
            z = torch.baddbmm(*linear[layer], z)
            if kinking:
                radius = torch.addcmul(each_softness[layer], z, z).sqrt()
                leans.append(z / radius)
                z = torch.addcmul(z, each_kink[layer], radius)
            if not coupling:
                z = z.roll(-self.halves[0], 1)
                continue
            kept, moved = z.split(self.halves, 1)
            change = torch.baddbmm(*outer[layer], torch.baddbmm(*inner[layer], kept).sigmoid())
            if scaling:
                shift, log_scale = change.chunk(2, 1)
                log_scales.append(log_scale.tanh())
                moved = torch.addcmul(shift, moved, log_scales[-1].exp())
            else:
                moved = moved + change
            z = torch.cat([moved, kept], 1)
        if log_scales:
            log_det = log_det + torch.cat(log_scales, 1).sum(1)
        if kinking:
            log_det = log_det + (1 + kink.flatten(1, 2) * torch.cat(leans, 1)).log().sum(1)
        return torch.baddbmm(*linear[-1], z), log_det.expand(-1, x.shape[1])

    def inverse(self, z: Tensor) -> Tensor:
        """From the sources back to x, both starts × coordinates × rows."""
        linear, inner, outer = self._layers(scaling=True)
        kinks, softness = self._kinks()
        for layer in reversed(range(self.layers)):
            bias, weight = linear[layer + 1]
            moved, kept = torch.linalg.solve(weight, z - bias).split(self.halves[::-1], 1)
            shift, log_scale = torch.baddbmm(*outer[layer], torch.baddbmm(*inner[layer], kept).sigmoid()).chunk(2, 1)
            z = torch.cat([kept, (moved - shift) / log_scale.tanh().exp()], 1)
            kink, rest = kinks[:, layer], 1 - kinks[:, layer].square()
            z = (z - kink * (z.square() + rest * softness[:, layer].square()).sqrt()) / rest
        bias, weight = linear[0]
        warped = torch.linalg.solve(weight @ self.whiten, z - bias).contiguous()
        heights, log_slopes = self._warp()
        piece = torch.searchsorted(heights[..., 1:-1].contiguous(), warped)
        knots = self.knots.expand_as(heights).gather(2, piece)
        return knots + (warped - heights.gather(2, piece)) / log_slopes.gather(2, piece).exp()

    def encode(self, x: Tensor) -> Tensor:
        """The first start's sources, rows × coordinates like `x`."""
        return self(x.T)[0][0].T

    @torch.no_grad()
    def only(self, start: int) -> "Flow":
        """A copy of one start."""
        copy = Flow(self.size, self.layers, self.width).to(self.linear.device)
        shared = ("knots", "whiten")
        copy.load_state_dict({k: v if k in shared else v[start : start + 1] for k, v in self.state_dict().items()})
        return copy

    @torch.no_grad()
    def follow_with(self, matrix: Array) -> None:
        """Multiply the sources by `matrix`."""
        self.linear[:, -1] = torch.tensor(matrix).to(self.linear) @ self.linear[:, -1]

    def _layers(self, scaling: bool) -> tuple[Layers, Layers, Layers]:
        """The linear layers, and the two layers of each coupling's network.

        Its units are tanh(a) = 2·sigmoid(2a) − 1. The constants go into the weights, as sigmoid is thrice as fast.
        """
        outer: Tensor = self.shift
        if scaling:
            outer = torch.cat([outer, self.scale * (SCALE_GAIN * self.scales[..., None])], 2)
        weights, biases = _parts(outer * self.couples[..., None])
        return (
            _by_layer(*_parts(self.linear)),
            _by_layer(*_parts(2 * self.inner)),
            _by_layer(2 * weights, biases - weights.sum(-1, keepdim=True)),
        )

    def _kinks(self) -> tuple[Tensor, Tensor]:
        """Each layer's a and s in z + a·√(z² + s²): a leaky ReLU with slopes 1 ± a, rounded over a width of s."""
        return MAX_KINK * self.kink.tanh() * self.kinks[..., None], SOFTNESS * self.log_softness.exp() + MIN_SOFTNESS

    def _warp(self) -> tuple[Tensor, Tensor]:
        """The warp's height at each knot, and the log of its slope after it. The middle knot stays in place."""
        log_slopes = self.log_slopes * self.warps
        heights = nn.functional.pad((log_slopes.exp() * self.knots.diff()).cumsum(2), (1, 0))
        middle = slice(PIECES // 2, PIECES // 2 + 1)
        return heights - heights[..., middle] + self.knots[:, middle], log_slopes


def _parts(stacked: Tensor) -> tuple[Tensor, ...]:
    return stacked.split([stacked.shape[-1] - 1, 1], -1)


def _by_layer(weights: Tensor, biases: Tensor) -> Layers:
    return list(zip(biases.unbind(1), weights.unbind(1), strict=True))
