"""The graph-prior flow: maximise log p_G(f(x)) + log|det J_f| − ‖f_o(x) − z_o‖² / (2·0.2²).

On a table:

1. Several starts look for independent noises, under a prior that does not yet say whose noise is which.
2. The start with the best validation loss has its noises handed to the graph's sources (`arrange`).
3. It trains on under the graph's own prior.

The features of pictures do not keep volume, and the likelihood alone leaves much open. But their encoder has already
parted the things that move, so each start takes those features in another order, under the graph's prior throughout.
And the loss gains a term for how the sources move the pixels (`_distortion`).
"""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.crl import arrange
from engine.crl.descent import OVERFIT, Checkpoint, Task, as_array, descend, typical
from engine.crl.flow import Flow
from engine.crl.linear import Array, rotation, whitener
from engine.crl.prior import Prior
from engine.crl.settings import Settings

TIE = 0.2
SEARCH_SHARE = 0.5
FINE_RATE = 0.5
PRIOR_STEPS = 150
# The nats a row that a start must gain for each of its freedoms (warping, scaling), and a prior for curved means.
# Smaller gains come from bending the sources, which costs recovery.
MARGIN = 0.05
EFFECT_ROWS = 200
DISTORTION_ROWS, NUDGE = 64, 0.05


class _Leader(NamedTuple):
    loss: float
    flow: Flow
    unmixing: Array


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    flow, prior = _starts(task, settings, rng)

    def leader() -> _Leader:
        losses = _validate(task, flow, prior)
        start = int((losses + MARGIN * (flow.warps + flow.scales).flatten()).argmin())
        return _Leader(float(losses[start]), flow.only(start), _unmixing(task, flow, prior, start))

    best = latest = leader()
    yield Checkpoint(0, "Untrained", latest.loss, latest.flow.only(0).cpu)
    search = max(1, round(settings.steps * SEARCH_SHARE))
    stage = f"Trying {len(flow.linear)} starts" if len(flow.linear) > 1 else "First pass"
    for step in _train(task, flow, prior, search, settings.learning_rate, settings.batch, rng):
        latest = leader()
        best = min(best, latest, key=lambda kept: kept.loss)
        yield Checkpoint(step, stage, latest.loss, partial(_named, task, latest.flow, latest.unmixing))

    winner = best if best.loss < latest.loss - OVERFIT else latest
    flow = _named(task, winner.flow, winner.unmixing).to(task.training.device)
    prior = _fitted_prior(task, flow, settings, rng)
    rate, batch = settings.learning_rate * FINE_RATE, 2 * settings.batch
    for step in _train(task, flow, prior, settings.steps - search, rate, batch, rng):
        loss = float(_validate(task, flow, prior)[0])
        yield Checkpoint(search + step, "Refining the best start", loss, partial(_named, task, flow.only(0)))


def _starts(task: Task, settings: Settings, rng: np.random.Generator) -> tuple[Flow, Prior]:
    """Each start is a linear map: regression for the observed sources, and some turn of what is left for the hidden."""
    structure, count = task.structure, settings.starts
    observed, hidden = structure.observed, structure.hidden
    if task.geometry is not None:
        count = min(count, 2 * math.factorial(len(hidden)))  # each order of the features, twice
    x, labels = map(as_array, task.split(task.training))
    whiten = whitener(x, structure.size)
    axes, lengths, back = np.linalg.svd(np.linalg.lstsq(x @ whiten, labels, rcond=None)[0])
    maps = np.zeros((count, structure.size, structure.size))
    # The floor on the lengths keeps the map invertible even if x says nothing of some observed source.
    maps[:, observed] = (whiten @ axes[:, : len(observed)] * np.maximum(lengths, 0.1) @ back).T
    orders = itertools.cycle(itertools.islice(itertools.permutations(range(len(observed), structure.size)), count))
    for start in maps:
        turned = (whiten @ axes[:, len(observed) :] @ rotation(len(hidden), rng)).T
        start[hidden] = turned if task.geometry is None else np.eye(structure.size)[list(next(orders))]

    flow = Flow(structure.size, settings.layers, settings.width, count)
    flow.initialise(x, maps, rng)
    if settings.volume == "free" or (settings.volume == "auto" and task.geometry is not None):
        flow.warps[:] = flow.scales[:] = 1
    elif settings.volume == "auto":
        flow.warps[1::3] = flow.warps[2::3] = flow.scales[2::3] = 1
    if task.geometry is None:
        prior = Prior.relaxed(structure, count, rng)
        prior.curved.copy_(flow.scales)
    else:
        prior = Prior.of_graph(structure, count, rng)
        prior.curved[:] = 1
        prior.regress([x @ start.T for start in maps], structure.parents)
    return flow.to(task.training.device), prior.to(task.training.device)


def _losses(task: Task, flow: Flow, prior: Prior, rows: Tensor) -> Tensor:
    x, labels = (part.T.contiguous() for part in task.split(rows))
    z, log_det = flow(x)
    miss = z.index_select(1, torch.tensor(task.structure.observed, device=z.device)) - labels
    return miss.square().sum(1) / (2 * TIE**2) - prior(z) - log_det


def _distortion(task: Task, flow: Flow, rows: Tensor) -> Tensor | float:
    """0 if the sources move the pixels at right angles to each other, and each hidden one equally far in every picture.

    That is true of separate things which slide or grow, and it is a preference, not something the data prove.
    """
    if task.geometry is None:
        return 0.0
    x, size = task.split(task.training[rows])[0], task.structure.size
    nudges = NUDGE * torch.eye(size + 1, size, device=x.device)
    z = flow((x[:, None] + nudges).flatten(0, 1).T)[0].unflatten(2, (len(x), size + 1))
    jacobians = (z[..., :-1] - z[..., -1:]).transpose(1, 2) / NUDGE
    effects = task.geometry[rows] @ torch.linalg.inv_ex(jacobians)[0]
    log_lengths = effects.square().sum(2).log() / 2
    oblique = (log_lengths.sum(2) - torch.linalg.slogdet(effects)[1]).mean(1)
    return oblique + log_lengths[:, :, task.structure.hidden].var(1).sum(1)


@torch.no_grad()
def _validate(task: Task, flow: Flow, prior: Prior) -> Tensor:
    losses = torch.cat([_losses(task, flow, prior, rows) for rows in task.validation.split(512)], 1)
    some = torch.arange(min(EFFECT_ROWS, len(task.training)), device=losses.device)
    return (typical(losses) + _distortion(task, flow, some)).nan_to_num(torch.inf, torch.inf, torch.inf)


def _train(
    task: Task, flow: Flow, prior: Prior, steps: int, rate: float, batch: int, rng: np.random.Generator
) -> Iterator[int]:
    def loss() -> Tensor:
        rows = task.draw(batch, rng)
        return _losses(task, flow, prior, task.training[rows]).mean(1) + _distortion(task, flow, rows[:DISTORTION_ROWS])

    matrices = [flow.linear, flow.inner, flow.shift]
    matrices += [flow.scale] * bool(flow.scales.any()) + [flow.log_slopes] * bool(flow.warps.any())
    return descend(loss, matrices, list(prior.parameters()), steps, rate)


def _fitted_prior(task: Task, flow: Flow, settings: Settings, rng: np.random.Generator) -> Prior:
    """The graph's prior for the flow as it stands: with straight means, unless curved ones fit clearly better."""
    with torch.no_grad():
        z, held_out = (flow.encode(task.split(rows)[0]).T for rows in (task.training, task.validation))
    both = Prior.of_graph(task.structure, 2, rng).to(z.device)
    both.curved[1] = 1
    both.regress([as_array(z.T)] * 2, task.structure.parents)

    def loss() -> Tensor:
        return -both(z[:, task.draw(settings.batch, rng)].expand(2, -1, -1)).mean(1)

    list(descend(loss, [], list(both.parameters()), min(PRIOR_STEPS, settings.steps), 0.05))
    with torch.no_grad():
        straight, curved = typical(-both(held_out.expand(2, -1, -1)))
    pick = int(task.geometry is not None or curved < straight - MARGIN)
    prior = Prior.of_graph(task.structure, 1, rng).to(z.device)
    own = {name for name, _ in both.named_parameters()} | {"curved"}
    prior.load_state_dict({k: v[pick : pick + 1] if k in own else v for k, v in both.state_dict().items()})
    return prior


@torch.no_grad()
def _unmixing(task: Task, flow: Flow, prior: Prior, start: int) -> Array:
    """The matrix that best takes a start's sources to their noises."""
    z = flow(task.split(task.training[:512])[0].T)[0]
    sources, noises = (as_array((part[start].T - part[start].mean(1)).nan_to_num()) for part in (z, prior.noise(z)))
    return np.linalg.lstsq(sources, noises, rcond=None)[0].T.astype(np.float64)


def _named(task: Task, flow: Flow, unmixing: Array | None = None) -> Flow:
    """A copy whose coordinates are the graph's sources. With `unmixing`, the noises have yet to be handed out."""
    named = flow.only(0).cpu()
    if task.geometry is not None:
        return named
    x, size = task.split(task.training[:3000])[0].cpu(), task.structure.size
    with torch.no_grad():
        z = as_array(named.encode(x))
    with torch.enable_grad():
        copies = x[:EFFECT_ROWS].repeat_interleave(size, 0).requires_grad_()
        picked = named.encode(copies).reshape(-1, size, size).diagonal(dim1=1, dim2=2)
        (jacobians,) = torch.autograd.grad(picked.sum(), copies)
    effects = np.linalg.inv(as_array(jacobians).reshape(-1, size, size)).astype(np.float64)
    if unmixing is None:
        named.follow_with(arrange.straighten(task.structure, z, effects))
    else:
        named.follow_with(arrange.assign(task.structure, z, unmixing, effects))
    return named
