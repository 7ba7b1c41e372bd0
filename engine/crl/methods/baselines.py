"""The paper's method (Eq. 7), and the two it is compared with: the GIN flow and iVAE.

All three model the sources as a diagonal Gaussian whose mean and spread follow the auxiliaries. All train several
starts as one batch, and keep the one with the best validation loss.

The paper gives no code, and Eq. 7 can be read in several ways. From the GIN flow, each reading adds to the one before:

    tie          some coordinates are tied to the auxiliaries
    factorised   those coordinates leave the Gaussian
    labels       a structural net predicts each unselected observed source from its parents' coordinates
    any          (instead) that net reads every untied coordinate
    likelihood   log p(z_u) is a density of the tied coordinates, and the Gaussian reads them and not the labels
    joint        each unselected source is tied too, and the structural net is its coordinate's density

Only the last two are a density of x. In `labels`, an unselected source is counted twice: the net pulls its noise into
its parents' coordinates, while the Gaussian wants it in a coordinate of its own.

GIN couplings may scale as well as shift. As the auxiliaries are in x, such a flow can undo every change of spread that
they cause, and then any rotation of the sources fits equally well. So `clamp` is 0 by default, which leaves the
constant scales of the linear layers.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from engine.crl.linear import correlations, whitener
from engine.crl.methods.starts import independent_starts
from engine.crl.methods.task import Checkpoint, Rows, Task, typical
from engine.crl.nets.encoder import Encoder, VariationalEncoder
from engine.crl.nets.flow import Flow, stack
from engine.crl.nets.network import Network
from engine.crl.nets.optimiser import Soap, adam, descend
from engine.crl.nets.tensors import as_array
from engine.crl.settings import Settings

TIE, READING = 0.1, 0.2
PRIOR_WIDTH = 8
# Without a floor, a coordinate that copies an auxiliary makes the likelihood unbounded.
MIN_SPREAD = 0.1
DECODER_SPREAD = 0.05
# Scales the structural net's curved part, so that it finds a straight mechanism before a curved one.
BEND = 0.1

Objective = tuple[Encoder, Callable[[Rows], Tensor], list[nn.Module]]
"""The encoder, the way from rows to their losses (starts × rows), and the other networks that this needs."""


class _Gaussian(nn.Module):
    """A diagonal Gaussian given some inputs. Its mean is linear in them, and a network gives its spread."""

    def __init__(self, inputs: int, outputs: int, starts: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.mean = Network([inputs, outputs], rng, 0, starts)
        self.spread = Network([inputs, PRIOR_WIDTH, outputs], rng, 0, starts)

    def forward(self, values: Tensor, given: Tensor) -> Tensor:
        return _surprise(values - self.mean(given), self.spread(given))


class _Structural(nn.Module):
    """A source as a function of its parents, linear at first, plus Gaussian noise of a learned size."""

    def __init__(self, parents: int, starts: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.line, self.bend = Network([parents, 1], rng, 0, starts), Network([parents, PRIOR_WIDTH, 1], rng, 0, starts)
        self.spread = nn.Parameter(torch.zeros(starts, 1, 1))

    def forward(self, values: Tensor, parents: Tensor) -> Tensor:
        return _surprise(values - self.line(parents) - BEND * self.bend(parents), self.spread)


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    encoder, losses, helpers = {"paper": _paper, "gin": _gin, "ivae": _ivae}[settings.method](task, settings, rng)
    own, others = (list(part.to(task.device).parameters()) for part in (encoder, nn.ModuleList(helpers)))

    def checkpoint(step: int) -> Checkpoint:
        with torch.no_grad():
            each = typical(losses(task.validation))
        ranked, only = each.argsort()[: max(1, int(each.isfinite().sum()))].tolist(), encoder.kept()
        best, *rivals = (partial(_named, task, settings, only, start) for start in ranked)
        stage = "Training" if step else "Untrained"
        return Checkpoint(step, settings.steps, stage, float(each.min()), best, tuple(rivals))

    def batch_loss() -> Tensor:
        return losses(task.training.at(task.draw(settings.batch, rng))).mean(1)

    yield checkpoint(0)
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "soap":
        optimiser = Soap(own, others, settings.learning_rate)
    else:
        optimiser = adam(own + others, settings.learning_rate, clipped=isinstance(encoder, Flow))
    for step in descend(batch_loss, optimiser, settings.steps, settings.schedule):
        yield checkpoint(step)


def _flow(task: Task, tied: list[int], settings: Settings, rng: np.random.Generator) -> Flow:
    """GIN couplings (Sorrenson et al. 2020) between learned linear layers. With `clamp` 0 they only shift."""
    kinds = stack(["gin" if settings.clamp or settings.optimiser == "adam" else "shift"], settings.layers)
    flow = Flow(task.structure.size, kinds, settings.width, settings.clamp, settings.starts, settings.seed)
    return flow.begin_as(as_array(task.training.x.T), independent_starts(task, tied, settings.starts, rng), rng)


def _paper(task: Task, settings: Settings, rng: np.random.Generator) -> Objective:
    """Eq. 7, under one of the readings above."""
    structure, reading, starts = task.structure, settings.reading, settings.starts
    given, context = structure.places(structure.auxiliaries), task.columns(structure.auxiliaries)
    tied = structure.observed if reading == "joint" else given
    free = [node for node in range(structure.size) if node not in tied or reading == "tie"]
    flow, prior = _flow(task, tied, settings, rng), _Gaussian(len(given) + len(context), len(free), starts, rng)
    structural = []
    for node in structure.observed if reading not in ("tie", "factorised") else ():
        parents = free if reading == "any" else structure.places(structure.graph.parents(structure.names[node]))
        if node not in given and (parents or reading == "joint"):
            structural.append((node, parents, _Structural(len(parents), starts, rng)))

    def losses(rows: Rows) -> Tensor:
        z, log_det = flow.sources(rows.x)
        miss = z[:, tied] - rows.tied[[structure.observed.index(node) for node in tied]]
        total, u = miss.square().sum(1) / (2 * TIE**2), _auxiliaries(task, rows, starts)
        if reading in ("likelihood", "joint"):
            total = total + (z[:, given].square() + math.log(2 * math.pi)).sum(1) / 2
            u = torch.cat([z[:, given], u[:, len(given) :]], 1)
        for node, parents, net in structural:
            value = z[:, [node]] if reading == "joint" else rows.tied[structure.observed.index(node)]
            total = total + net(value, z[:, parents])
        return total + prior(z[:, free], u) - log_det

    return flow, losses, [prior, *(net for _, _, net in structural)]


def _gin(task: Task, settings: Settings, rng: np.random.Generator) -> Objective:
    structure, starts = task.structure, settings.starts
    flow = _flow(task, structure.places(structure.auxiliaries), settings, rng)
    prior = _Gaussian(_auxiliaries(task, task.validation, 1).shape[1], structure.size, starts, rng)

    def losses(rows: Rows) -> Tensor:
        z, log_det = flow.sources(rows.x)
        return prior(z, _auxiliaries(task, rows, starts)) - log_det

    return flow, losses, [prior]


def _ivae(task: Task, settings: Settings, rng: np.random.Generator) -> Objective:
    """The negative evidence lower bound, plus the error of reading u from x."""
    size, starts, given = task.structure.size, settings.starts, _auxiliaries(task, task.validation, 1).shape[1]
    encoder = VariationalEncoder(size, given, settings.layers, settings.width, starts, settings.seed)
    encoder.whiten.copy_(torch.tensor(whitener(as_array(task.training.x.T), size)))
    prior = _Gaussian(given, size, starts, rng)
    decoder = Network([size, *[settings.width] * max(1, settings.layers - 1), size], rng, starts=starts)
    constant = size * (math.log(DECODER_SPREAD) - 0.5) - float(torch.linalg.slogdet(encoder.whiten)[1])

    def losses(rows: Rows) -> Tensor:
        u, white = _auxiliaries(task, rows, starts), (encoder.whiten.T @ rows.x).expand(starts, -1, -1)
        mean, log_spread = encoder.posterior(torch.cat([white, u], 1)).chunk(2, 1)
        log_spread = (log_spread - 2).clamp(-7, 3)
        z = mean + log_spread.exp() * torch.from_numpy(rng.standard_normal(mean.shape, np.float32)).to(mean)
        misfit = (decoder(z) - white).square().sum(1) / (2 * DECODER_SPREAD**2)
        misread = (encoder.reader(white) - u).square().sum(1) / (2 * READING**2)
        return misfit + prior(z, u) - log_spread.sum(1) + misread + constant

    return encoder, losses, [prior, decoder]


def _auxiliaries(task: Task, rows: Rows, starts: int) -> Tensor:
    """The labels of those in x, and then of those outside it, for each start."""
    structure = task.structure
    inside = [structure.observed.index(node) for node in structure.places(structure.auxiliaries)]
    return torch.cat([rows.tied[inside], rows.context[task.columns(structure.auxiliaries)]]).expand(starts, -1, -1)


def _surprise(noise: Tensor, raw_spread: Tensor) -> Tensor:
    """The negative log-density of each row, under a Gaussian with mean 0."""
    spread = raw_spread.clamp(max=10).exp() + MIN_SPREAD
    return ((noise / spread).square() / 2 + spread.log() + math.log(2 * math.pi) / 2).sum(1)


@torch.no_grad()
def _named(task: Task, settings: Settings, only: Callable[[int], Encoder], start: int) -> Encoder:
    """One start's encoder. Where nothing ties it, an observed source names the coordinate most like it."""
    structure, encoder, rows = task.structure, only(start), task.training.at(slice(3000))
    if settings.method != "paper":
        likeness = np.zeros((structure.size, structure.size))
        found = as_array(encoder.encode(rows.x.T.cpu()))
        likeness[structure.observed] = np.abs(correlations(as_array(rows.tied.T), found))
        encoder.follow_with(np.eye(structure.size)[linear_sum_assignment(-np.nan_to_num(likeness))[1]])
    return encoder
