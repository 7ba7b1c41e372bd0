"""The invertible network of every flow, as a FrEIA sequence, for several starts at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
import torch
from FrEIA.framework import SequenceINN
from FrEIA.modules import GINCouplingBlock, GLOWCouplingBlock, NICECouplingBlock
from torch import Tensor

from engine.core.arrays import Array
from engine.crl.linear import rotation, whitener
from engine.crl.nets.layers import Kink, Linear, Warp
from engine.crl.nets.network import Network

Kind = Literal["warp", "whiten", "linear", "kink", "shift", "gin", "scale"]
"""A layer. The last three are couplings: they only shift, or also scale but keep volume, or scale freely.

GIN's have tanh units. The others have sigmoids, which are thrice as fast, and do as well with SOAP but not with Adam.
"""
COUPLINGS = ("shift", "gin", "scale")


def stack(block: Sequence[Kind], layers: int, *, warp: bool = False) -> tuple[Kind, ...]:
    """Perhaps a warp of each column, then whitening, and so many blocks between linear layers."""
    first: list[Kind] = ["warp", "whiten"] if warp else ["whiten"]
    each: list[Kind] = ["linear", *block]
    return (*first, *each * layers, "linear")


class Flow(SequenceINN):
    """Layers of these `kinds`, each of which begins as the identity. `clamp` bounds the log-scales of GIN couplings.

    With only linear layers and couplings that shift or are GIN's, it keeps volume up to a constant, as the paper's
    assumption 2 asks.
    """

    def __init__(
        self, size: int, kinds: Sequence[Kind], width: int, clamp: float = 0, starts: int = 1, seed: int = 0
    ) -> None:
        super().__init__(size)
        self.size, self.width, self.clamp, self.starts = size, width, clamp, starts
        self.kinds = tuple(kind for kind in kinds if size > 1 or kind not in COUPLINGS)
        rng = np.random.default_rng(seed)

        def subnet(inputs: int, outputs: int, unit: Callable[[Tensor], Tensor] = torch.sigmoid) -> Network:
            return Network([inputs, width, outputs], rng, 0, starts, unit)

        makers = {
            "warp": partial(Warp, starts=starts),
            "whiten": partial(Linear, starts=starts, learned=False),
            "linear": partial(Linear, starts=starts),
            "kink": partial(Kink, starts=starts),
            "shift": partial(NICECouplingBlock, subnet_constructor=subnet),
            "gin": partial(GINCouplingBlock, subnet_constructor=partial(subnet, unit=torch.tanh), clamp=clamp),
            "scale": partial(
                GLOWCouplingBlock, subnet_constructor=subnet, clamp=1, clamp_activation="TANH", split_len=size // 2
            ),
        }
        for kind in self.kinds:
            self.append(makers[kind])

    @torch.no_grad()
    def begin_as(self, x: Array, maps: Array, rng: np.random.Generator) -> "Flow":
        """Make each start the linear map of x that `maps` gives it, with its inner layers facing random directions."""
        *inner, last = self
        so_far = np.eye(self.size)
        for kind, layer in zip(self.kinds, inner, strict=False):
            if kind == "warp":
                layer.cover(x)
            elif kind in ("whiten", "linear"):
                turns = [whitener(x, self.size).T] if kind == "whiten" else [rotation(self.size, rng) for _ in maps]
                layer.matrix[..., :-1] = torch.tensor(np.array(turns))
                so_far = np.array(turns) @ so_far
        last.matrix[..., :-1] = torch.tensor(maps @ np.linalg.inv(so_far))
        return self

    def sources(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """From x (coordinates × rows) to each start's sources, and its log|det J| (starts × rows)."""
        z, log_det = self(x.expand(self.starts, -1, -1))
        return z, log_det.expand(-1, x.shape[1])

    def encode(self, x: Tensor) -> Tensor:
        """The first start's sources, rows × coordinates like `x`."""
        return self.sources(x.T)[0][0].T

    def kept(self) -> Callable[[int], "Flow"]:
        """A way to build any one start, on the CPU, as it is now."""
        state = {name: value.to("cpu", copy=True) for name, value in self.state_dict().items()}

        def only(start: int) -> Flow:
            copy = Flow(self.size, self.kinds, self.width, self.clamp)
            copy.load_state_dict({name: value[start : start + 1] for name, value in state.items()})
            return copy

        return only

    @torch.no_grad()
    def follow_with(self, matrix: Array) -> None:
        """Multiply the sources by `matrix`."""
        last = self[-1].matrix
        last.copy_(torch.tensor(matrix).to(last) @ last)
