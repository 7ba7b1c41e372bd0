"""Several random starts of the graph-prior flow that train as one batch, with their loss and their ranking."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from engine.core.arrays import Array
from engine.crl.methods import arrange
from engine.crl.methods.task import Rows, Task, typical
from engine.crl.nets.flow import Flow, Kind
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.prior import Prior
from engine.crl.nets.tensors import as_array

TIE = 0.2
"""The SD of an observed source about its coordinate, in standard units."""
# The nats per row that a start must gain for each extra flexibility (a warp, kinks, scaling, curved means). Smaller
# gains come from distorting the sources, which makes recovery worse.
MARGIN = 0.05
EFFECT_ROWS = 200
"""The rows at which Jacobians are taken, each of which costs a pass for every source."""
DISTORTION_ROWS, NUDGE = 64, 0.05


@dataclass(frozen=True, eq=False)
class Candidate:
    """One start at one moment. `rank` is its validation loss, plus `MARGIN` for each extra flexibility that it has.

    `unmixing` is the matrix from its coordinates to its noises. If it is set, those are not yet assigned to sources.
    """

    task: Task
    rank: float
    loss: float
    only: Callable[[int], Flow]
    start: int
    unmixing: Array | None

    def named(self) -> Flow:
        """A copy whose coordinates are the structure's sources."""
        flow, structure = self.only(self.start), self.task.structure
        if self.task.geometry is None:
            rows = self.task.training.at(slice(3000))
            x = rows.x.T.cpu()
            with torch.no_grad():
                z = as_array(flow.encode(x))
            outside = {name: self.task.labels(rows, [name]) for name in structure.outside}
            flow.follow_with(arrange.name(structure, z, outside, _effects(flow, x[:EFFECT_ROWS]), self.unmixing))
        return flow

    @cached_property
    @torch.no_grad()
    def hidden(self) -> Array:
        return as_array(self.named().encode(self.task.validation.x.T.cpu()))[:, self.task.structure.hidden]


class Ensemble:
    """Starts of one kind of network, which train as one batch. A `relaxed` prior does not assign noises to sources."""

    def __init__(self, task: Task, flow: Flow, prior: Prior, relaxed: bool, block: Kind = "linear") -> None:
        self.task, self.flow, self.prior = task, flow.to(task.device), prior.to(task.device)
        self.relaxed, self.block = relaxed, block
        self.observed = torch.tensor(task.structure.observed, dtype=torch.long, device=task.device)

    @torch.no_grad()
    def keeping_the_best_of(self, earlier: "Ensemble") -> "Ensemble":
        """With the first half of its starts replaced by the best of an earlier try."""
        best = [one.start for one in earlier.candidates()[: (self.flow.starts + 1) // 2]]
        for own, theirs in ((self.flow, earlier.flow), (self.prior, earlier.prior)):
            for value, old in zip(own.state_dict().values(), theirs.state_dict().values(), strict=True):
                value[: len(best)] = old[best]
        return self

    def losses(self, rows: Rows) -> Tensor:
        z, log_det = self.flow.sources(rows.x)
        miss = z.index_select(1, self.observed) - rows.tied
        return miss.square().sum(1) / (2 * TIE**2) - self.prior(z, rows.context) - log_det

    def train(self, steps: int, rate: float, batch: int, rng: np.random.Generator) -> Iterator[int]:
        def loss() -> Tensor:
            places = self.task.draw(batch, rng)
            return self.losses(self.task.training.at(places)).mean(1) + self._distortion(places[:DISTORTION_ROWS])

        matrices = [one for one in self.flow.parameters() if one.shape[2] > 1]
        others = [*(one for one in self.flow.parameters() if one.shape[2] == 1), *self.prior.parameters()]
        yield from descend(loss, Soap(matrices, others, rate), steps)

    @torch.no_grad()
    def candidates(self) -> list[Candidate]:
        """Every start as it is now, the best first."""
        task, only = self.task, self.flow.kept()
        some = torch.arange(min(EFFECT_ROWS, len(task.training)), device=task.device)
        losses = as_array(
            (typical(self.losses(task.validation)) + self._distortion(some)).nan_to_num(math.inf, math.inf)
        )
        freedoms = as_array(self.prior.curved) + len({"warp", "kink", "scale"}.intersection(self.flow.kinds))
        ranks, unmixing = losses + MARGIN * freedoms, self._unmixing() if self.relaxed else [None] * len(losses)
        return [
            Candidate(task, float(ranks[one]), float(losses[one]), only, one, unmixing[one]) for one in ranks.argsort()
        ]

    def _unmixing(self) -> list[Array]:
        """For each start, the matrix that best takes its sources to their noises."""
        rows = self.task.training.at(slice(512))
        z = self.flow.sources(rows.x)[0]
        noises, context = as_array(self.prior.noise(z, rows.context)[0].nan_to_num()), as_array(rows.context)
        inputs = (np.vstack([own, context, np.ones(len(rows))]).T for own in as_array(z.nan_to_num()))
        return [np.linalg.lstsq(own, noise.T)[0][: z.shape[1]].T for own, noise in zip(inputs, noises, strict=True)]

    def _distortion(self, places: Tensor) -> Tensor | float:
        """0 if the sources' effects on the pixels are orthogonal, and those of the hidden sources equally large.

        That is true of separate objects that slide or grow. It is a preference, and not something that the data prove.
        """
        if (geometry := self.task.geometry) is None:
            return 0.0
        x, size = self.task.training.x.T[places], self.task.structure.size
        nudges = NUDGE * torch.eye(size + 1, size, device=x.device)
        z = self.flow.sources((x[:, None] + nudges).flatten(0, 1).T)[0].unflatten(2, (len(x), size + 1))
        jacobians = (z[..., :-1] - z[..., -1:]).transpose(1, 2) / NUDGE
        effects = geometry[places] @ torch.linalg.inv_ex(jacobians)[0]
        log_lengths = effects.square().sum(2).log() / 2
        oblique: Tensor = (log_lengths.sum(2) - torch.linalg.slogdet(effects)[1]).mean(1)
        return oblique + log_lengths[:, :, self.task.structure.hidden].var(1).sum(1)


@torch.enable_grad()
def _effects(flow: Flow, x: Tensor) -> Array:
    """∂x/∂z at these rows, as rows × features × coordinates."""
    size = x.shape[1]
    copies = x.repeat_interleave(size, 0).requires_grad_()
    picked = flow.encode(copies).reshape(-1, size, size).diagonal(dim1=1, dim2=2)
    (jacobians,) = torch.autograd.grad(picked.sum(), copies)
    return np.linalg.inv(as_array(jacobians).reshape(-1, size, size)).astype(np.float64)
