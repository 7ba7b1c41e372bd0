"""The scene-mixture decoder (Kim et al. 2025, Section 4.3), shrunk to suit a CPU.

Each source, alone, passes through fully connected layers to a whole picture, and the pictures are averaged. The average
is taken before the last sigmoid, so that one source can paint over another. As in the paper, the flow's coordinates
first become endogenous: each hidden one gets back the function of its observed parents that the flow left open.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.core.graph import Graph
from engine.core.progress import Progress
from engine.crl.nets.network import Network
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.reducers import pixels

SIDE = 48
WIDTH = 32
STEPS = 1500
BATCH = 64
FIT_ROWS = 6000
RATE = 0.02


class SceneDecoder(nn.Module):
    background: Tensor
    bounds: Tensor

    def __init__(self, shape: Sequence[int], graph: Graph, names: Sequence[str], rng: np.random.Generator) -> None:
        super().__init__()
        shrink = max(1, max(shape[1:]) / SIDE)
        self.shape = (shape[0], max(1, round(shape[1] / shrink)), max(1, round(shape[2] / shrink)))
        self.causes = [
            [names.index(parent) for parent in graph.parents(name) if parent in graph.measured and parent in names]
            if name in graph.latents
            else []
            for name in names
        ]
        self.mechanisms = nn.ModuleList(Network([len(causes), WIDTH, 1], rng, last=0) for causes in self.causes)
        self.scenes = nn.ModuleList(Network([1, WIDTH, WIDTH], rng) for _ in names)
        with torch.no_grad():
            for scene in self.scenes:
                scene.get_parameter("layers.0").mul_(3)  # steep enough for an edge to cross a pixel
        values = int(np.prod(self.shape))
        self.paint = nn.Parameter(torch.zeros(1, len(names) * WIDTH + 1, values))
        self.register_buffer("background", torch.zeros(values))
        self.register_buffer("bounds", torch.zeros(2, values))

    def forward(self, sources: Tensor) -> Tensor:
        """Pictures (0 to 1) from standardised sources. No value leaves the range it had in training."""
        values = (self._features(sources) @ self.paint[0] + self.background).sigmoid()
        return values.clamp(self.bounds[0], self.bounds[1]).view(-1, *self.shape)

    def fit(self, sources: Tensor, images: NDArray[Any], rng: np.random.Generator, progress: Progress) -> None:
        images = images[:FIT_ROWS]
        parts = (pixels(images[first : first + 128]) for first in range(0, len(images), 128))
        targets = torch.cat([nn.functional.adaptive_avg_pool2d(part, self.shape[1:]).flatten(1) for part in parts])
        targets = targets.clamp_(0, 1)
        self.background.copy_(targets.mean(0).logit(1e-3))
        self.bounds.copy_(torch.stack(targets.aminmax(dim=0)))
        # Most values never change, so only the others are trained.
        moving = self.bounds[1] > self.bounds[0]
        targets, background = targets[:, moving], self.background[moving]
        paint = self.paint.detach()[..., moving].requires_grad_()

        def loss() -> Tensor:
            rows = torch.from_numpy(rng.integers(len(targets), size=BATCH))
            logits = torch.addmm(background, self._features(sources[rows]), paint.squeeze(0))
            return nn.functional.binary_cross_entropy_with_logits(logits, targets[rows])

        networks = [*self.scenes.parameters(), *self.mechanisms.parameters()]
        for step in descend(loss, Soap(networks, [paint], RATE), STEPS):
            progress(step / STEPS, "Training the decoder")
        self.paint.data[..., moving] = paint.detach()

    def _features(self, sources: Tensor) -> Tensor:
        """Every source's last hidden layer, side by side, so that one product paints and averages all the scenes."""
        layers = []
        for node, causes in enumerate(self.causes):
            mechanism, scene = (cast(Network, networks[node]) for networks in (self.mechanisms, self.scenes))
            value = sources[:, node : node + 1]
            layers.append(scene.on_rows(value + mechanism.on_rows(sources[:, causes]) if causes else value).tanh())
        return nn.functional.pad(torch.cat(layers, 1), (0, 1), value=1.0)
