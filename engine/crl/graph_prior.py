"""The graph-prior flow: maximise log p_G(f(x)) + log|det J_f| − ‖f_o(x) − z_o‖² / (2·0.2²).

On a table:

1. Several starts look for independent noises, under a prior that does not yet say whose noise is which. One ensemble of
   them has couplings, and the other kinks. A network with both finds independent noises that are not the sources'.
2. Once they agree, or their steps are spent, the start with the best validation loss has its noises handed to the
   graph's sources (`arrange`).
3. It trains on under the graph's own prior, for as long again.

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

from engine.core.arrays import Array
from engine.crl import arrange, gradients, trust
from engine.crl.descent import OVERFIT, Checkpoint, Gradients, Task, as_array, descend, follow, typical
from engine.crl.flow import Flow
from engine.crl.prior import Prior
from engine.crl.settings import Settings
from engine.crl.starts import linear_starts

TIE = 0.2
"""The SD of an observed source about its coordinate, in standard units."""
SEARCH_SHARE = 0.5
FINE_RATE = 0.5
PRIOR_STEPS = 150
# The nats a row that a start must gain for each of its freedoms (warping, scaling, kinks, curved means).
# Smaller gains come from bending the sources, which costs recovery.
MARGIN = 0.05
# After this share of the search, an ensemble is dropped once it is so many nats a row behind. Kinks gain late.
PRUNE_FROM, MAX_LAG, MAX_KINK_LAG = 0.2, 0.1, 0.6
KINK_RATE = 2.0
# The search is over once its starts agree this well. Asking costs as much as 20 steps, so it is asked now and then.
AGREED, ASK_FROM, ASK_EVERY = 0.96, 900, 150
EFFECT_ROWS = 200
"""The rows at which Jacobians are taken, each of which costs a pass for every source."""
DISTORTION_ROWS, NUDGE = 64, 0.05


class _Candidate(NamedTuple):
    """One start at one moment. `rank` is its validation loss, plus `MARGIN` for each of its freedoms."""

    rank: float
    loss: float
    flow: Flow
    unmixing: Array


class _Ensemble:
    """Starts of one kind of network, which train as one batch."""

    def __init__(
        self, task: Task, flow: Flow, prior: Prior, settings: Settings, steps: int, rng: np.random.Generator
    ) -> None:
        self.task, self.flow, self.prior = task, flow.to(task.training.device), prior.to(task.training.device)
        self.max_lag = MAX_KINK_LAG if flow.kinks.any() else MAX_LAG
        self.training = _train(task, flow, prior, steps, settings.learning_rate, settings.batch, rng)

    def best(self, count: int = 1) -> list[_Candidate]:
        task, flow, prior = self.task, self.flow, self.prior
        losses = _validate(task, flow, prior)
        ranks = losses + MARGIN * (flow.warps + flow.scales + flow.kinks + prior.curved).flatten()
        return [
            _Candidate(float(ranks[start]), float(losses[start]), flow.only(start), _unmixing(task, flow, prior, start))
            for start in ranks.argsort()[:count].tolist()
        ]


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    search = max(1, round(settings.steps * SEARCH_SHARE))
    ensembles = [_Ensemble(task, flow, prior, settings, search, rng) for flow, prior in _starts(task, settings, rng)]
    best = latest = ensembles[0].best()[0]
    yield Checkpoint(0, "Untrained", latest.loss, latest.flow.only(0).cpu)
    count = sum(len(ensemble.flow.linear) for ensemble in ensembles)
    stage, step = f"Trying {count} starts" if count > 1 else "First pass", 0
    while step < search:
        step = max(next(ensemble.training) for ensemble in ensembles)
        bests = {ensemble: ensemble.best()[0] for ensemble in ensembles}
        ensembles.sort(key=lambda ensemble: bests[ensemble].rank)
        latest = bests[ensembles[0]]
        if step >= PRUNE_FROM * search:
            ensembles = [one for one in ensembles if not bests[one].rank > latest.rank + one.max_lag]
        best = min(best, latest, key=lambda kept: kept.loss)
        yield Checkpoint(step, stage, latest.loss, partial(_named, task, latest.flow, latest.unmixing))
        settled = len(ensembles) == 1 and not latest.flow.kinks.any()  # kinks go on gaining after they agree
        if settled and step >= ASK_FROM and step % ASK_EVERY == 0 and _agree(task, ensembles[0].best(count)):
            break

    ranked = sorted((one for ensemble in ensembles for one in ensemble.best(count)), key=lambda one: one.rank)
    rivals = tuple(partial(_named, task, one.flow, one.unmixing) for one in ranked[1:] if math.isfinite(one.loss))
    chosen = best if best.loss < latest.loss - OVERFIT else latest
    flow = _named(task, chosen.flow, chosen.unmixing).to(task.training.device)
    prior = _fitted_prior(task, flow, settings, rng)
    rate, rows = settings.learning_rate * FINE_RATE, 2 * settings.batch
    for more in _train(task, flow, prior, step if step < search else settings.steps - search, rate, rows, rng):
        loss = float(_validate(task, flow, prior)[0])
        yield Checkpoint(step + more, "Refining the best start", loss, partial(_named, task, flow.only(0)), rivals)


def _agree(task: Task, candidates: list[_Candidate]) -> bool:
    """Have the starts found the same hidden sources as the first, whatever the observed ones are?"""
    if len(candidates) < 2 or not all(math.isfinite(candidate.loss) for candidate in candidates):
        return False
    x, labels = task.split(task.validation.cpu())
    first, *rivals = (
        as_array(_named(task, candidate.flow, candidate.unmixing).encode(x))[:, task.structure.hidden]
        for candidate in candidates[: trust.RIVALS + 1]
    )
    return bool(trust.agreement(first, rivals, as_array(labels)).min() >= AGREED)


def _starts(task: Task, settings: Settings, rng: np.random.Generator) -> Iterator[tuple[Flow, Prior]]:
    """A flow and a prior for each ensemble."""
    structure, count = task.structure, settings.starts
    x = as_array(task.split(task.training)[0])

    def flow_of(maps: Array) -> Flow:
        flow = Flow(structure.size, settings.layers, settings.width, len(maps))
        flow.initialise(x, maps, rng)
        return flow

    if task.geometry is not None:
        hidden, count = structure.hidden, min(count, 2 * math.factorial(len(structure.hidden)))  # each order, twice
        maps = linear_starts(task, structure.observed, count, rng)
        orders = itertools.islice(itertools.permutations(range(len(structure.observed), structure.size)), count)
        for start, order in zip(maps, itertools.cycle(orders)):
            start[hidden] = np.eye(structure.size)[list(order)]
        flow, prior = flow_of(maps), Prior.of_graph(structure, count, rng)
        flow.warps[:] = flow.scales[:] = settings.volume != "keep"
        prior.curved[:] = 1
        prior.regress([x @ start.T for start in maps], structure.parents)
        yield flow, prior
        return

    kinked = 0 if settings.volume == "keep" else count // 2
    flow = flow_of(linear_starts(task, structure.observed, count - kinked, rng))
    prior = Prior.relaxed(structure, count - kinked, rng)
    if settings.volume == "free":
        flow.warps[:] = flow.scales[:] = 1
    elif settings.volume == "auto":
        flow.warps[2::3] = 1
    prior.curved[1::2] = 1
    yield flow, prior
    if kinked:
        flow = flow_of(linear_starts(task, structure.observed, kinked, rng))
        prior = Prior.relaxed(structure, kinked, rng)
        flow.couples[:], flow.kinks[:], flow.warps[:], prior.curved[1::2] = 0, 1, 1, 1
        yield flow, prior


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

    def by_hand() -> Gradients:
        rows, size = task.training.numpy(), task.structure.size
        columns = np.ascontiguousarray(rows.take(rng.integers(len(rows), size=batch), 0).T)
        return gradients.of_loss(flow, prior, columns[:size], task.structure.observed, columns[size:], TIE)

    matrices = [flow.linear] + [flow.inner, flow.shift] * bool(flow.couples.any())
    matrices += [flow.scale] * bool(flow.scales.any()) + [flow.log_slopes] * bool(flow.warps.any())
    kinks = [flow.kink, flow.log_softness] * bool(flow.kinks.any())
    others, rate = [*kinks, *prior.parameters()], rate * KINK_RATE if kinks else rate
    if task.geometry is None and gradients.covers(flow):
        return follow(by_hand, matrices, others, steps, rate)
    return descend(loss, matrices, others, steps, rate)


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
