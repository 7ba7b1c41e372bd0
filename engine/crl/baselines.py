"""The paper's method (Eq. 7), and the two it is compared with: the GIN flow and iVAE.

All three model the sources as a diagonal Gaussian whose mean and spread a network reads from the true auxiliaries.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from engine.crl.descent import Checkpoint, Task, as_array, descend, typical
from engine.crl.linear import correlations, whitener
from engine.crl.network import Network
from engine.crl.settings import Settings

TIE = 0.2
# Without a floor, a coordinate that copies an auxiliary makes the likelihood unbounded.
MIN_SPREAD = 0.1
DECODER_SPREAD = 0.05

Losses = Callable[[Tensor], Tensor]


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
    """FrEIA's GIN couplings (Sorrenson et al. 2020), each after a learned linear layer. It keeps volume."""

    def __init__(self, size: int, settings: Settings, rng: np.random.Generator) -> None:
        from FrEIA.modules import GINCouplingBlock  # slow to import, and the default method does without it

        super().__init__(size)

        def subnet(inputs: int, outputs: int) -> Network:
            return Network([inputs, settings.width, outputs], rng, last=0)

        self.blocks = nn.ModuleList(
            GINCouplingBlock([(size,)], subnet_constructor=subnet, clamp=1.0) for _ in range(settings.layers)
        )
        turns = np.linalg.qr(rng.standard_normal((1, settings.layers + 1, size, size)))[0]
        self.mixers = nn.Parameter(torch.tensor(turns).float())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The coordinates, and log|det J|, which is the same in every row."""
        *mixers, last = self.mixers[0].unbind()
        z = x @ self.whiten
        for mixer, block in zip(mixers, self.blocks, strict=True):
            (z,), _ = block((z @ mixer,))
        return z @ last, torch.linalg.slogdet(self.mixers)[1].sum() + torch.linalg.slogdet(self.whiten)[1]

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

    def __init__(self, size: int, auxiliaries: int, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(size)
        hidden = [settings.width] * max(1, settings.layers - 1)
        self.reader = Network([size, *hidden, auxiliaries], rng)
        self.posterior = Network([size + auxiliaries, *hidden, 2 * size], rng)

    def forward(self, x: Tensor, u: Tensor) -> Tensor:
        return self.posterior(torch.cat([x @ self.whiten, u], 1))

    def encode(self, x: Tensor) -> Tensor:
        return self(x, self.reader(x @ self.whiten)).chunk(2, 1)[0] @ self.naming


def build(size: int, auxiliaries: int, settings: Settings, rng: np.random.Generator | None = None) -> Baseline:
    rng = rng or np.random.default_rng(0)
    if settings.method == "ivae":
        return VariationalEncoder(size, auxiliaries, settings, rng)
    return GinFlow(size, settings, rng)


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    structure, device = task.structure, task.training.device
    encoder = build(structure.size, len(structure.auxiliaries), settings, rng)
    encoder.whiten.copy_(torch.tensor(whitener(as_array(task.split(task.training)[0]), structure.size)))
    objective = {"paper": _paper, "gin": _gin, "ivae": _ivae}[settings.method]
    losses, helpers = objective(task, encoder, settings, rng)
    everything = nn.ModuleList([encoder, *helpers]).to(device)

    def checkpoint(step: int) -> Checkpoint:
        with torch.no_grad():
            loss = float(typical(losses(task.validation)[None]))
        state = {name: value.cpu().clone() for name, value in encoder.state_dict().items()}
        return Checkpoint(step, "Training" if step else "Untrained", loss, partial(_named, task, settings, state))

    def batch_loss() -> Tensor:
        return losses(task.training[task.draw(settings.batch, rng)]).mean()

    yield checkpoint(0)
    # Plain Adam, as in the paper: preconditioning made these three slower and no better.
    for step in descend(batch_loss, [], list(everything.parameters()), settings.steps, settings.learning_rate):
        yield checkpoint(step)


def _paper(task: Task, flow: Baseline, settings: Settings, rng: np.random.Generator) -> tuple[Losses, list[Network]]:
    """Coordinates tied to the auxiliaries, a Gaussian for the rest, and a structural net for each unselected source."""
    structure, graph = task.structure, task.structure.graph
    tied = structure.places(structure.auxiliaries)
    rest = [node for node in range(structure.size) if node not in tied]
    prior = Network([len(tied), settings.width, 2 * len(rest)], rng, last=0)
    structural = [
        (column, structure.places(parents), Network([len(parents), settings.width, 1], rng), Network([0, 1], rng, 0))
        for column, name in enumerate(graph.measured)
        if name not in structure.auxiliaries and (parents := graph.parents(name))
    ]

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows)
        u = _auxiliaries(task, labels)
        z, log_det = flow(x)
        total = (z[:, tied] - u).square().sum(1) / (2 * TIE**2) + _gaussian(z[:, rest], prior(u)) - log_det
        for column, parents, mean, spread in structural:
            total = total + _gaussian(labels[:, [column]], torch.cat([mean(z[:, parents]), spread(z[:, :0])], 1))
        return total

    return losses, [prior, *(network for _, _, *networks in structural for network in networks)]


def _gin(task: Task, flow: Baseline, settings: Settings, rng: np.random.Generator) -> tuple[Losses, list[Network]]:
    prior = Network([len(task.structure.auxiliaries), settings.width, 2 * task.structure.size], rng, last=0)

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows)
        z, log_det = flow(x)
        return _gaussian(z, prior(_auxiliaries(task, labels))) - log_det

    return losses, [prior]


def _ivae(task: Task, encoder: Baseline, settings: Settings, rng: np.random.Generator) -> tuple[Losses, list[Network]]:
    """The negative evidence lower bound, plus the error of reading u from x."""
    assert isinstance(encoder, VariationalEncoder)
    size = task.structure.size
    prior = Network([len(task.structure.auxiliaries), settings.width, 2 * size], rng, last=0)
    decoder = Network([size, *[settings.width] * max(1, settings.layers - 1), size], rng)

    def losses(rows: Tensor) -> Tensor:
        x, labels = task.split(rows)
        u, white = _auxiliaries(task, labels), x @ encoder.whiten
        mean, log_spread = encoder(x, u).chunk(2, 1)
        log_spread = (log_spread - 2).clamp(-7, 3)
        z = mean + log_spread.exp() * torch.tensor(rng.standard_normal(mean.shape)).to(mean)
        entropy = log_spread.sum(1) + size * math.log(2 * math.pi * math.e) / 2
        misfit = (decoder(z) - white).square().sum(1) / (2 * DECODER_SPREAD**2)
        misfit = misfit + size * math.log(2 * math.pi * DECODER_SPREAD**2) / 2 - torch.linalg.slogdet(encoder.whiten)[1]
        return misfit + _gaussian(z, prior(u)) - entropy + (encoder.reader(white) - u).square().sum(1) / (2 * TIE**2)

    return losses, [prior, decoder]


def _auxiliaries(task: Task, labels: Tensor) -> Tensor:
    return labels[:, [task.structure.graph.measured.index(name) for name in task.structure.auxiliaries]]


def _gaussian(values: Tensor, parameters: Tensor) -> Tensor:
    """The negative log-density of each row."""
    mean, raw = parameters.chunk(2, 1)
    spread = raw.clamp(max=10).exp() + MIN_SPREAD
    return (((values - mean) / spread).square() / 2 + spread.log() + math.log(2 * math.pi) / 2).sum(1)


@torch.no_grad()
def _named(task: Task, settings: Settings, state: dict[str, Tensor]) -> Baseline:
    """An encoder with these weights. Where nothing ties it, an observed source names the coordinate most like it."""
    structure = task.structure
    encoder = build(structure.size, len(structure.auxiliaries), settings)
    encoder.load_state_dict(state)
    if settings.method != "paper":
        x, labels = task.split(task.training[:3000].cpu())
        likeness = np.zeros((structure.size, structure.size))
        likeness[structure.observed] = np.abs(correlations(as_array(labels), as_array(encoder.encode(x))))
        encoder.naming.copy_(torch.eye(structure.size)[:, linear_sum_assignment(-np.nan_to_num(likeness))[1]])
    return encoder
