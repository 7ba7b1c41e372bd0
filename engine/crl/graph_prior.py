"""The graph-prior flow: maximise log p_G(f(x)) + log|det J_f| − ‖f_o(x) − z_o‖² / (2·0.2²).

1. Several starts look for independent noises, under a prior that does not yet say whose noise is which.
2. The start with the best validation loss has its noises handed to the graph's sources (`arrange`).
3. It trains on under the graph's own prior.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from engine.crl import arrange
from engine.crl.descent import EFFECT_ROWS, Checkpoint, Task, as_array, descend, typical
from engine.crl.flow import Flow
from engine.crl.linear import Array
from engine.crl.prior import Prior
from engine.crl.settings import Settings

TIE = 0.2
SEARCH_SHARE = 0.5
PRIOR_STEPS = 150
# The nats a row by which a free start, or a curved prior, must beat the simpler kind. What they gain below that
# comes from bending the sources, which costs recovery.
FREE_MARGIN = 0.1
CURVED_MARGIN = 0.05
FINE_RATE = 0.5
DEBUG = None
CURVED = 1


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    structure, device = task.structure, task.training.device
    flow = Flow(structure.size, settings.layers, settings.width, settings.starts)
    x, labels = map(as_array, task.split(task.training))
    flow.initialise(x, labels, structure.observed, rng)
    free = {"keep": 0, "auto": settings.starts // 2, "free": settings.starts}[settings.volume]
    flow.free[settings.starts - free :] = 1
    flow, prior = flow.to(device), Prior.relaxed(structure, settings.starts, rng).to(device)
    prior.curved.copy_(flow.free)
    if task.geometry is not None:  # what pictures show is seldom linear
        prior.curved.fill_(CURVED)

    def leader() -> tuple[float, Flow, Array]:
        losses = _validate(task, flow, prior)
        start = int((losses + FREE_MARGIN * flow.free.flatten()).argmin())
        return float(losses[start]), flow.only(start), _unmixing(task, flow, prior, start)

    loss, best, unmixing = leader()
    yield Checkpoint(0, "Untrained", loss, best.cpu)
    search = max(1, round(settings.steps * SEARCH_SHARE))
    stage = f"Trying {settings.starts} starts" if settings.starts > 1 else "Looking for independent noises"
    for step in _train(task, flow, prior, search, settings.learning_rate, settings.batch, rng):
        loss, best, unmixing = leader()
        yield Checkpoint(step, stage, loss, partial(_assigned, task, best, unmixing))
    if DEBUG:
        DEBUG(task, flow, prior)

    flow = _assigned(task, best, unmixing).to(device)
    prior = _fitted_prior(task, flow, settings, rng)
    rate, batch = settings.learning_rate * FINE_RATE, 2 * settings.batch
    for step in _train(task, flow, prior, settings.steps - search, rate, batch, rng):
        loss = float(_validate(task, flow, prior)[0])
        yield Checkpoint(search + step, "Refining the best start", loss, partial(_straightened, task, flow.only(0)))


def _losses(task: Task, flow: Flow, prior: Prior, rows: Tensor) -> Tensor:
    x, labels = (part.T.contiguous() for part in task.split(rows))
    z, log_det = flow(x)
    miss = z.index_select(1, torch.tensor(task.structure.observed, device=z.device)) - labels
    return miss.square().sum(1) / (2 * TIE**2) - prior(z) - log_det


@torch.no_grad()
def _validate(task: Task, flow: Flow, prior: Prior) -> Tensor:
    return typical(torch.cat([_losses(task, flow, prior, rows) for rows in task.validation.split(512)], 1))


def _train(
    task: Task, flow: Flow, prior: Prior, steps: int, rate: float, batch: int, rng: np.random.Generator
) -> Iterator[int]:
    matrices, others = [flow.linear, flow.inner, flow.shift], list(prior.parameters())
    if flow.free.any():
        matrices += [flow.scale, flow.log_slopes]
    return descend(lambda: _losses(task, flow, prior, task.batch(batch, rng)).mean(1), matrices, others, steps, rate)


def _fitted_prior(task: Task, flow: Flow, settings: Settings, rng: np.random.Generator) -> Prior:
    """The graph's prior for the flow as it stands: with straight means, unless curved ones fit clearly better."""
    with torch.no_grad():
        z, held_out = (flow.encode(task.split(rows)[0]).T for rows in (task.training, task.validation))
    both = Prior.of_graph(task.structure, 2, rng).to(z.device)
    both.curved[1] = 1
    both.regress(as_array(z.T), task.structure.parents)

    def loss() -> Tensor:
        rows = torch.from_numpy(rng.integers(z.shape[1], size=settings.batch)).to(z.device)
        return -both(z[:, rows].expand(2, -1, -1)).mean(1)

    list(descend(loss, [], list(both.parameters()), min(PRIOR_STEPS, settings.steps), 0.05))
    with torch.no_grad():
        straight, curved = typical(-both(held_out.expand(2, -1, -1)))
    pick = int(curved < straight - CURVED_MARGIN)
    prior = Prior.of_graph(task.structure, 1, rng).to(z.device)
    own = {name for name, _ in both.named_parameters()} | {"curved"}
    prior.load_state_dict({k: v[pick : pick + 1] if k in own else v for k, v in both.state_dict().items()})
    if DEBUG:
        print("     curved gain", round(float(straight - curved), 3))
    return prior


@torch.no_grad()
def _unmixing(task: Task, flow: Flow, prior: Prior, start: int) -> Array:
    """The matrix that best takes a start's sources to their noises."""
    z = flow(task.split(task.training[:512])[0].T)[0]
    sources, noises = (as_array(part[start].T - part[start].mean(1)) for part in (z, prior.noise(z)))
    return np.linalg.lstsq(np.nan_to_num(sources), np.nan_to_num(noises), rcond=None)[0].T


def _assigned(task: Task, flow: Flow, unmixing: Array) -> Flow:
    z, effects = _probe(task, flow)
    named = flow.only(0).cpu()
    named.follow_with(arrange.assign(task.structure, z, unmixing, effects))
    return named


def _straightened(task: Task, flow: Flow) -> Flow:
    named = flow.only(0).cpu()
    named.follow_with(arrange.straighten(task.structure, *_probe(task, flow)))
    return named


def _probe(task: Task, flow: Flow) -> tuple[Array, Array]:
    """The sources of some training rows, and ∂x/∂z at the first of them."""
    x = task.split(task.training[:3000])[0]
    with torch.no_grad():
        z = flow.encode(x)
    size = task.structure.size
    with torch.enable_grad():
        copies = x[:EFFECT_ROWS].repeat_interleave(size, 0).requires_grad_()
        picked = flow.encode(copies).reshape(-1, size, size).diagonal(dim1=1, dim2=2)
        (jacobians,) = torch.autograd.grad(picked.sum(), copies)
    effects = np.linalg.inv(as_array(jacobians).reshape(-1, size, size))
    return as_array(z), effects if task.geometry is None else task.geometry @ effects
