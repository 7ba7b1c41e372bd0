"""The graph-prior flow: maximise log p(f(x)) + log|det J_f| − ‖f_o(x) − z_o‖² / (2·0.2²), with p from a `Structure`.

On a table:

1. Several starts look for independent noises, under a prior that does not yet say whose noise is which. One ensemble of
   them has couplings, and the other kinks. A network with both finds independent noises that are not the sources'.
2. They stop once they agree. If their steps are spent first, they try again with more steps and larger batches: the
   best go on, beside new ones.
3. The start with the best validation loss has its noises handed to the sources (`arrange`), and trains on under the
   structure's own prior.

The features of pictures do not keep volume, and the likelihood alone leaves much open. But their encoder has already
parted the things that move, so each start takes those features in another order, under the structure's prior
throughout. And the loss gains a term for how the sources move the pixels (`_distortion`).
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.crl import trust
from engine.crl.methods import arrange
from engine.crl.methods.starts import linear_starts
from engine.crl.methods.task import OVERFIT, Checkpoint, Rows, Task, typical
from engine.crl.nets.flow import Flow, Kind, stack
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.prior import Prior, Reads
from engine.crl.nets.tensors import as_array
from engine.crl.settings import Settings

TIE = 0.2
"""The SD of an observed source about its coordinate, in standard units."""
SEARCH_SHARE = 0.75
FINE_RATE = 0.7
PRIOR_STEPS = 100
# The nats a row that a start must gain for each of its freedoms (a warp, kinks, scaling, curved means).
# Smaller gains come from bending the sources, which costs recovery.
MARGIN = 0.05
# After this share of the search, an ensemble is dropped once it is so many nats a row behind. Kinks gain late.
PRUNE_FROM, MAX_LAG = 0.13, {False: 0.1, True: 0.6}
KINK_RATE = 2.0
# The search is over once its starts agree this well. Asking costs as much as 20 steps, so it is asked now and then.
AGREED, ASK_FROM, ASK_EVERY = 0.96, 600, 150
# Starts that have spent their steps try again if they agree less than this, unless the last try gained too few nats.
ENOUGH, WORTH_MORE = 0.93, 0.03
EFFECT_ROWS = 200
"""The rows at which Jacobians are taken, each of which costs a pass for every source."""
DISTORTION_ROWS, NUDGE = 64, 0.05


@dataclass(frozen=True, eq=False)
class _Candidate:
    """One start at one moment. `rank` is its validation loss, plus `MARGIN` for each of its freedoms.

    With `unmixing`, the matrix from its coordinates to its noises, those have yet to be handed out.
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


class _Ensemble:
    """Starts of one kind of network, which train as one batch. A `relaxed` prior does not name the noises."""

    def __init__(self, task: Task, flow: Flow, prior: Prior, relaxed: bool, block: Kind = "linear") -> None:
        self.task, self.flow, self.prior = task, flow.to(task.device), prior.to(task.device)
        self.relaxed, self.block = relaxed, block
        self.observed = torch.tensor(task.structure.observed, dtype=torch.long, device=task.device)

    @torch.no_grad()
    def keeping_the_best_of(self, earlier: "_Ensemble") -> "_Ensemble":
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
    def candidates(self) -> list[_Candidate]:
        """Every start as it is now, the best first."""
        task, only = self.task, self.flow.kept()
        some = torch.arange(min(EFFECT_ROWS, len(task.training)), device=task.device)
        losses = as_array(
            (typical(self.losses(task.validation)) + self._distortion(some)).nan_to_num(math.inf, math.inf)
        )
        freedoms = as_array(self.prior.curved) + len({"warp", "kink", "scale"}.intersection(self.flow.kinds))
        ranks, unmixing = losses + MARGIN * freedoms, self._unmixing() if self.relaxed else [None] * len(losses)
        return [
            _Candidate(task, float(ranks[one]), float(losses[one]), only, one, unmixing[one]) for one in ranks.argsort()
        ]

    def _unmixing(self) -> list[Array]:
        """For each start, the matrix that best takes its sources to their noises."""
        rows = self.task.training.at(slice(512))
        z = self.flow.sources(rows.x)[0]
        noises, context = as_array(self.prior.noise(z, rows.context)[0].nan_to_num()), as_array(rows.context)
        inputs = (np.vstack([own, context, np.ones(len(rows))]).T for own in as_array(z.nan_to_num()))
        return [np.linalg.lstsq(own, noise.T)[0][: z.shape[1]].T for own, noise in zip(inputs, noises, strict=True)]

    def _distortion(self, places: Tensor) -> Tensor | float:
        """0 if the sources move the pixels at right angles to each other, and each hidden one equally far in all.

        That is true of separate things which slide or grow, and it is a preference, not something the data prove.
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


def fit(task: Task, settings: Settings) -> Iterator[Checkpoint]:
    rng = np.random.default_rng(settings.seed)
    search = max(1, round(settings.steps * SEARCH_SHARE))
    step, refine, reached = 0, settings.steps - search, math.inf
    racing = _ensembles(task, _blocks(task, settings), settings, rng)
    first, stage = racing[0].candidates()[0], f"Trying {counted(sum(one.flow.starts for one in racing), 'start')}"
    yield Checkpoint(0, settings.steps, "Untrained", first.loss, first.named)
    for attempt in range(1, settings.tries + 1):
        before, steps = step, search * attempt
        for done, ranked in _search(racing, steps, settings.learning_rate, settings.batch * attempt, rng):
            step = before + done
            yield Checkpoint(step, before + steps + refine, stage, ranked[0].loss, ranked[0].named)
        gain, reached = reached - ranked[0].rank, ranked[0].rank
        if attempt == settings.tries or not gain > WORTH_MORE or _agreement(ranked, as_blocks=True) >= ENOUGH:
            break
        fresh = _ensembles(task, [one.block for one in racing], settings, rng)
        racing = [new.keeping_the_best_of(old) for new, old in zip(fresh, racing, strict=True)]
        stage = "The starts disagree, so trying more, for longer"

    rivals = tuple(one.named for one in ranked[1:] if math.isfinite(one.loss))
    last = _refined(task, ranked[0].named(), settings, rng)
    for done in last.train(refine, settings.learning_rate * FINE_RATE, 2 * settings.batch * attempt, rng):
        (best,) = last.candidates()
        yield Checkpoint(step + done, step + refine, "Refining the best start", best.loss, best.named, rivals)


def _search(
    racing: list[_Ensemble], steps: int, rate: float, batch: int, rng: np.random.Generator
) -> Iterator[tuple[int, list[_Candidate]]]:
    """The steps done, and the starts in the race, the best first. An ensemble that falls far behind leaves `racing`."""
    runs = {one: one.train(steps, rate * KINK_RATE if one.block == "kink" else rate, batch, rng) for one in racing}
    step, best = 0, None
    while step < steps:
        step = max(next(runs[one]) for one in racing)
        found = {one: one.candidates() for one in racing}
        ranked = sorted(itertools.chain(*found.values()), key=lambda one: one.rank)
        best = min(best or ranked[0], ranked[0], key=lambda one: one.loss)
        yield step, [best, *ranked[1:]] if step == steps and best.loss < ranked[0].loss - OVERFIT else ranked
        if step >= PRUNE_FROM * steps:
            racing[:] = [
                one for one in racing if not found[one][0].rank > ranked[0].rank + MAX_LAG[one.block == "kink"]
            ]
        settled = all(one.block != "kink" for one in racing)  # kinks go on gaining after they agree
        if settled and step >= ASK_FROM and step % ASK_EVERY == 0 and len(ranked) > 1 and _agreement(ranked) >= AGREED:
            return


def _agreement(ranked: Sequence[_Candidate], *, as_blocks: bool = False) -> float:
    """How well the next starts have found the first one's hidden sources, whatever the observed ones are.

    With `as_blocks`, a source that shares its group need only be some blend of theirs: more tries cannot part it.
    """
    first, *rivals = ranked[: trust.RIVALS + 1]
    if not rivals or not all(math.isfinite(one.loss) for one in (first, *rivals)):
        return float(not rivals)
    structure, labels = first.task.structure, as_array(first.task.validation.labels.T)
    blended = [as_blocks and (name,) not in structure.groups for name in structure.graph.latents]
    return float(trust.agreement(first.hidden, [one.hidden for one in rivals], labels, blended).min())


def _blocks(task: Task, settings: Settings) -> list[Kind]:
    """The kind of layer of each ensemble."""
    if settings.volume == "keep":
        return ["shift"]
    if task.geometry is not None:
        return ["scale"]
    return ["scale" if settings.volume == "free" else "shift", "kink"][: settings.starts]  # type: ignore[return-value]


def _ensembles(task: Task, blocks: Sequence[Kind], settings: Settings, rng: np.random.Generator) -> list[_Ensemble]:
    """New starts, shared among these kinds of network. On a table, every other one has curved means."""
    structure, relaxed, found = task.structure, task.geometry is None, []
    x, context = as_array(task.training.x.T), as_array(task.training.context.T)
    for block, share in zip(blocks, np.array_split(range(settings.starts), len(blocks)), strict=True):
        maps = linear_starts(task, structure.observed, len(share), rng)
        if not relaxed:
            maps = maps[: 2 * math.factorial(len(structure.hidden))]  # each order of the hidden features, twice
            orders = itertools.permutations(range(len(structure.observed), structure.size))
            for start, order in zip(maps, itertools.cycle(orders)):
                start[structure.hidden] = np.eye(structure.size)[list(order)]
        curved = [not relaxed or start % 2 == 1 for start in range(len(maps))]
        prior = _prior(task, _relaxed(task) if relaxed else _exact(task), curved, rng)
        for start, linear in enumerate(maps):
            inputs = np.hstack([x @ linear.T, context])
            prior.regress(start, inputs, range(structure.size * relaxed, inputs.shape[1]))
        kinds = stack([block], settings.layers, warp=block != "shift")
        flow = Flow(structure.size, kinds, settings.width, starts=len(maps), seed=int(rng.integers(2**32)))
        found.append(_Ensemble(task, flow.begin_as(x, maps, rng), prior, relaxed, block))
    return found


def _exact(task: Task) -> list[Reads]:
    """The structure's own factorisation. An edge from a hidden source shifts its child and does not scale it."""
    structure, found = task.structure, []
    for node, parents in enumerate(structure.parents):
        context = [structure.size + column for column in task.columns(structure.context[node])]
        found.append(Reads([*parents, *context], [*parents, *context], [*structure.movers(node), *context]))
    return found


def _relaxed(task: Task) -> list[Reads]:
    """Independent noises given the upstream sources, with no word on which noise belongs to which other source.

    The structure's own prior would trap a start whose coordinates happen to begin in the wrong roles.
    """
    structure, found = task.structure, _exact(task)
    context = [structure.size + column for column in task.columns(structure.outside)]
    given = [*structure.upstream, *context]
    for node in range(structure.size):
        if node in structure.hidden:
            found[node] = Reads(context, given, given)
        elif node not in structure.upstream:
            others = [other for other in range(structure.size) if other != node]
            found[node] = Reads([*others, *context], [*given, *structure.hidden], given)
    return found


def _prior(task: Task, reads: Sequence[Reads], curved: Sequence[bool], rng: np.random.Generator) -> Prior:
    size = task.structure.size
    classes = [size + column for column, owner in enumerate(task.owners) if task.owners.count(owner) > 1]
    return Prior(reads, size + len(task.owners), classes, curved, rng)


def _refined(task: Task, flow: Flow, settings: Settings, rng: np.random.Generator) -> _Ensemble:
    """The flow under the structure's prior: with straight means, unless curved ones fit clearly better."""
    with torch.no_grad():
        z, held_out = (flow.to(task.device).sources(rows.x)[0] for rows in (task.training, task.validation))
    both, context = _prior(task, _exact(task), [False, True], rng).to(task.device), task.training.context
    inputs = as_array(torch.cat([z[0], context]).T)
    for start in range(2):
        both.regress(start, inputs, range(inputs.shape[1]))

    def loss() -> Tensor:
        places = task.draw(settings.batch, rng)
        return -both(z[..., places].expand(2, -1, -1), context[:, places]).mean(1)

    list(descend(loss, Soap([], both.parameters(), 0.05), min(PRIOR_STEPS, settings.steps)))
    with torch.no_grad():
        straight, bent = typical(-both(held_out.expand(2, -1, -1), task.validation.context))
    pick = int(task.geometry is not None or bent < straight - MARGIN)
    prior = _prior(task, _exact(task), [True], rng)
    prior.load_state_dict({name: value[pick : pick + 1] for name, value in both.state_dict().items()})
    return _Ensemble(task, flow, prior, relaxed=False)


@torch.enable_grad()
def _effects(flow: Flow, x: Tensor) -> Array:
    """∂x/∂z at these rows, as rows × features × coordinates."""
    size = x.shape[1]
    copies = x.repeat_interleave(size, 0).requires_grad_()
    picked = flow.encode(copies).reshape(-1, size, size).diagonal(dim1=1, dim2=2)
    (jacobians,) = torch.autograd.grad(picked.sum(), copies)
    return np.linalg.inv(as_array(jacobians).reshape(-1, size, size)).astype(np.float64)
