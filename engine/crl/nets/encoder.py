"""The networks that take x's features to its sources: a flow, or iVAE's encoder."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.crl.nets.flow import Flow
from engine.crl.nets.network import Network


class VariationalEncoder(nn.Module):
    """iVAE's q(z | x, u) (Khemakhem et al. 2020), for u of `given` columns. At use, a network reads u from x."""

    whiten: Tensor
    naming: Tensor

    def __init__(self, size: int, given: int, layers: int, width: int, starts: int = 1, seed: int = 0) -> None:
        super().__init__()
        self.size, self.given, self.layers, self.width = size, given, layers, width
        rng, hidden = np.random.default_rng(seed), [width] * max(1, layers - 1)
        self.reader = Network([size, *hidden, given], rng, starts=starts)
        self.posterior = Network([size + given, *hidden, 2 * size], rng, starts=starts)
        self.register_buffer("whiten", torch.eye(size))
        self.register_buffer("naming", torch.eye(size))

    def encode(self, x: Tensor) -> Tensor:
        white = x @ self.whiten
        return self.posterior.on_rows(torch.cat([white, self.reader.on_rows(white)], 1))[:, : self.size] @ self.naming

    def kept(self) -> Callable[[int], "VariationalEncoder"]:
        """A way to build any one start, on the CPU, as it is now."""
        state = {name: value.to("cpu", copy=True) for name, value in self.state_dict().items()}

        def only(start: int) -> VariationalEncoder:
            copy, shared = (
                VariationalEncoder(self.size, self.given, self.layers, self.width),
                dict(self.named_buffers()),
            )
            copy.load_state_dict({k: v if k in shared else v[start : start + 1] for k, v in state.items()})
            return copy

        return only

    def follow_with(self, matrix: Array) -> None:
        """Multiply the sources by `matrix`."""
        self.naming.copy_(self.naming @ torch.tensor(matrix.T).float())


Encoder = Flow | VariationalEncoder
