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
from functools import partial, reduce

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.crl.descent import Checkpoint, Task, as_array, descend, typical
from engine.crl.linear import correlations, whitener
from engine.crl.network import Network
from engine.crl.settings import Settings
from engine.crl.starts import independent_starts
from engine.crl.structure import Structure

TIE, READING = 0.1, 0.2
PRIOR_WIDTH = 8
# Without a floor, a coordinate that copies an auxiliary makes the likelihood unbounded.
MIN_SPREAD = 0.1
DECODER_SPREAD = 0.05
# Scales the structural net's curved part, so that it finds a straight mechanism before a curved one.
BEND = 0.1

Objective = tuple[Callable[[Tensor], Tensor], list[nn.Module]]
"""From rows to their losses (starts × rows), and the networks that this needs beside the encoder."""


class Baseline(nn.Module):
    """Whitening, a network, and `naming`: the permutation that puts its outputs in the order of the graph's nodes."""

    whiten: Tensor
    naming: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("whiten", torch.eye(size))
        self.register_buffer("naming", torch.eye(size))

    def encode(self, x: Tensor) -> Tensor:
        raise NotImplementedError


class GinFlow(Baseline):
    """FrEIA's GIN couplings (Sorrenson et al. 2020) between learned linear layers. It keeps volume up to a constant."""

    def __init__(self, size: int, settings: Settings, rng: np.random.Generator, starts: int = 1) -> None:
        from FrEIA.modules import GINCouplingBlock  # slow to import, and the default method does without it

        super().__init__(size)

        def subnet(inputs: int, outputs: int) -> Network:
            return Network([inputs, settings.width, outputs], rng, 0, starts)

        self.blocks = nn.ModuleList(
            GINCouplingBlock([(size,)], subnet_constructor=subnet, clamp=settings.clamp) for _ in range(settings.layers)
        )
        turns = np.linalg.qr(rng.standard_normal((starts, settings.layers + 1, size, size)))[0]
        self.mixers = nn.Parameter(torch.tensor(turns).float())

    @torch.no_grad()
    def begin_as(self, maps: Array) -> None:
        """Make each start the linear map that `maps` gives it. The couplings do nothing yet."""
        so_far = reduce(torch.matmul, self.mixers.unbind(1)[:-1], self.whiten)
        self.mixers[:, -1] = torch.linalg.solve(so_far, torch.tensor(maps).to(so_far).mT)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The coordinates (a block of rows for each start), and each start's log|det J|, the same in every row."""
        *mixers, last = self.mixers.unbind(1)
        z, shape = x @ self.whiten, (len(last), *x.shape)
        for mixer, block in zip(mixers, self.blocks, strict=True):
            z = block(((z @ mixer).flatten(0, 1),))[0][0].view(shape)
        log_det = torch.linalg.slogdet(self.mixers)[1].sum(1) + torch.linalg.slogdet(self.whiten)[1]
        return (z @ last).flatten(0, 1), log_det

    def inverse(self, z: Tensor) -> Tensor:
        *inverses, last = torch.linalg.inv(self.mixers[0]).unbind()
        z = z @ last
        for inverse, block in zip(reversed(inverses), reversed(self.blocks), strict=True):
            z = block((z,), rev=True)[0][0] @ inverse
        return z @ torch.linalg.inv(self.whiten)

    def encode(self, x: Tensor) -> Tensor:
        return self(x)[0] @ self.naming


class VariationalEncoder(Baseline):
    """iVAE's q(z | x, u) (Khemakhem et al. 2020). At use, u is read from x, which holds it as a source."""

    def __init__(
        self, size: int, auxiliaries: int, settings: Settings, rng: np.random.Generator, starts: int = 1
    ) -> None:
        super().__init__(size)
        hidden = [settings.width] * max(1, settings.layers - 1)
        self.reader = Network([size, *hidden, auxiliaries], rng, starts=starts)
        self.posterior = Network([size + auxiliaries, *hidden, 2 * size], rng, starts=starts)

    def forward(self, x: Tensor, u: Tensor) -> Tensor:
        return self.posterior(torch.cat([x @ self.whiten, u], 1))

    def encode(self, x: Tensor) -> Tensor:
        return self(x, self.reader(x @ self.whiten)).chunk(2, 1)[0] @ self.naming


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
        self.spread = Network([0, 1], rng, 0, starts)

    def forward(self, values: Tensor, parents: Tensor) -> Tensor:
        return _surprise(values - self.line(parents) - BEND * self.bend(parents), self.spread(parents[:, :0]))


def build(
    size: int, auxiliaries: int, settings: Settings, rng: np.random.Generator | None = None, starts: int = 1
) -> Baseline:
    rng = rng or np.random.default_rng(0)
    if settings.method == "ivae":
        return VariationalEncoder(size, auxiliaries, settings, rng, starts)
    return GinFlow(size, settings, rng, starts)


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    structure, device = task.structure, task.training.device
    encoder = build(structure.size, len(structure.auxiliaries), settings, rng, settings.starts)
    encoder.whiten.copy_(torch.tensor(whitener(as_array(task.split(task.training)[0]), structure.size)))
    if isinstance(encoder, GinFlow):
        encoder.begin_as(independent_starts(task, _tied(structure, settings), settings.starts, rng))
    objective = {"paper": _paper, "gin": _gin, "ivae": _ivae}[settings.method]
    losses, helpers = objective(task, encoder, settings, rng)
    others = nn.ModuleList(helpers).to(device)
    encoder.to(device)

    def checkpoint(step: int) -> Checkpoint:
        with torch.no_grad():
            each = typical(losses(task.validation))
        state = {name: value.cpu().clone() for name, value in encoder.state_dict().items()}
        ranked = each.argsort()[: max(1, int(each.isfinite().sum()))].tolist()
        best, *rivals = (partial(_named, task, settings, state, start) for start in ranked)
        return Checkpoint(step, "Training" if step else "Untrained", float(each.min()), best, tuple(rivals))

    def batch_loss() -> Tensor:
        return losses(task.training[task.draw(settings.batch, rng)]).mean(1)

    yield checkpoint(0)
    matrices, plain = list(encoder.parameters()), list(others.parameters())
    if settings.optimiser == "adam":
        matrices, plain = [], matrices + plain
    for step in descend(batch_loss, matrices, plain, settings.steps, settings.learning_rate):
        yield checkpoint(step)


def _tied(structure: Structure, settings: Settings) -> list[int]:
    everything = (settings.method, settings.reading) == ("paper", "joint")
    return structure.observed if everything else structure.places(structure.auxiliaries)


def _paper(task: Task, flow: Baseline, settings: Settings, rng: np.random.Generator) -> Objective:
    """Eq. 7, under one of the readings above."""
    structure, graph, reading, starts = task.structure, task.structure.graph, settings.reading, settings.starts
    tied, given = _tied(structure, settings), structure.places(structure.auxiliaries)
    columns = [structure.observed.index(node) for node in tied]
    free = [node for node in range(structure.size) if node not in tied or reading == "tie"]
    prior = _Gaussian(len(given), len(free), starts, rng)
    structural = []
    for node in structure.observed if reading not in ("tie", "factorised") else ():
        parents = free if reading == "any" else structure.places(graph.parents(graph.nodes[node]))
        if node not in given and (parents or reading == "joint"):
            structural.append((node, parents, _Structural(len(parents), starts, rng)))

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows)
        (z, log_det), labels = flow(x), labels.repeat(starts, 1)
        total = (z[:, tied] - labels[:, columns]).square().sum(1) / (2 * TIE**2)
        if reading in ("likelihood", "joint"):
            total = total + (z[:, given].square() + math.log(2 * math.pi)).sum(1) / 2 + prior(z[:, free], z[:, given])
        else:
            total = total + prior(z[:, free], _auxiliaries(task, labels))
        for node, parents, net in structural:
            value = z[:, [node]] if reading == "joint" else labels[:, [structure.observed.index(node)]]
            total = total + net(value, z[:, parents])
        return total.view(starts, -1) - log_det[:, None]

    return losses, [prior, *(net for _, _, net in structural)]


def _gin(task: Task, flow: Baseline, settings: Settings, rng: np.random.Generator) -> Objective:
    starts = settings.starts
    prior = _Gaussian(len(task.structure.auxiliaries), task.structure.size, starts, rng)

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows)
        z, log_det = flow(x)
        return prior(z, _auxiliaries(task, labels).repeat(starts, 1)).view(starts, -1) - log_det[:, None]

    return losses, [prior]


def _ivae(task: Task, encoder: Baseline, settings: Settings, rng: np.random.Generator) -> Objective:
    """The negative evidence lower bound, plus the error of reading u from x."""
    assert isinstance(encoder, VariationalEncoder)
    size, starts = task.structure.size, settings.starts
    prior = _Gaussian(len(task.structure.auxiliaries), size, starts, rng)
    decoder = Network([size, *[settings.width] * max(1, settings.layers - 1), size], rng, starts=starts)

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows.repeat(starts, 1))
        u, white = _auxiliaries(task, labels), x @ encoder.whiten
        mean, log_spread = encoder(x, u).chunk(2, 1)
        log_spread = (log_spread - 2).clamp(-7, 3)
        z = mean + log_spread.exp() * torch.from_numpy(rng.standard_normal(mean.shape, np.float32)).to(mean)
        entropy = log_spread.sum(1) + size * math.log(2 * math.pi * math.e) / 2
        misfit = (decoder(z) - white).square().sum(1) / (2 * DECODER_SPREAD**2)
        misfit = misfit + size * math.log(2 * math.pi * DECODER_SPREAD**2) / 2 - torch.linalg.slogdet(encoder.whiten)[1]
        misread = (encoder.reader(white) - u).square().sum(1) / (2 * READING**2)
        return (misfit + prior(z, u) - entropy + misread).view(starts, -1)

    return losses, [prior, decoder]


def _auxiliaries(task: Task, labels: Tensor) -> Tensor:
    return labels[:, [task.structure.graph.measured.index(name) for name in task.structure.auxiliaries]]


def _surprise(noise: Tensor, raw_spread: Tensor) -> Tensor:
    """The negative log-density of each row, under a Gaussian with mean 0."""
    spread = raw_spread.clamp(max=10).exp() + MIN_SPREAD
    return ((noise / spread).square() / 2 + spread.log() + math.log(2 * math.pi) / 2).sum(1)


@torch.no_grad()
def _named(task: Task, settings: Settings, state: dict[str, Tensor], start: int) -> Baseline:
    """One start's encoder. Where nothing ties it, an observed source names the coordinate most like it."""
    structure = task.structure
    encoder = build(structure.size, len(structure.auxiliaries), settings)
    shared = dict(encoder.named_buffers())
    encoder.load_state_dict({k: v if k in shared else v[start : start + 1] for k, v in state.items()})
    if settings.method != "paper":
        x, labels = task.split(task.training[:3000].cpu())
        likeness = np.zeros((structure.size, structure.size))
        likeness[structure.observed] = np.abs(correlations(as_array(labels), as_array(encoder.encode(x))))
        encoder.naming.copy_(torch.eye(structure.size)[:, linear_sum_assignment(-np.nan_to_num(likeness))[1]])
    return encoder
