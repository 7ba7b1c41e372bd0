"""The graph-prior flow: maximise log p(f(x)) + log|det J_f| − ‖f_o(x) − z_o‖² / (2·0.2²), with p from a `Structure`.

On a table:

1. Several random starts look for independent noises, under a prior that does not yet assign noises to sources. One
   ensemble of starts has coupling layers, and the other has kinks (smooth leaky ReLUs). A network with both is too
   flexible: it finds independent noises that are not the sources'.
2. They stop once they agree. If their steps run out first, the best ones continue beside new ones, with more steps
   and larger batches.
3. For the start that ranks best on the validation rows, each noise is matched with a source (`arrange`). That
   start then continues to train under the structure's own prior.

The features of pictures do not preserve volume, and the likelihood alone leaves much open. But their encoder has
already separated the moving objects, so each start takes those features in another order, and uses the structure's
prior throughout. The loss also gains a term for how the sources move the pixels (see `Ensemble`).
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.core.errors import counted
from engine.crl import trust
from engine.crl.methods.ensemble import MARGIN, Candidate, Ensemble
from engine.crl.methods.starts import linear_starts
from engine.crl.methods.task import OVERFIT, Checkpoint, Task, typical
from engine.crl.nets.flow import Flow, Kind, stack
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.prior import Prior, Reads
from engine.crl.nets.tensors import as_array
from engine.crl.settings import Settings

SEARCH_SHARE = 0.75
FINE_RATE = 0.7
PRIOR_STEPS = 100
# After this share of the search, an ensemble is dropped if it is this many nats per row behind. Not earlier, as
# networks with kinks improve late.
PRUNE_FROM, MAX_LAG, MAX_KINK_LAG = 0.13, 0.1, 0.6
KINK_RATE = 2.0
# The search ends once its starts agree this well. The check costs as much as 20 steps, so it is made only at intervals.
AGREED, ASK_FROM, ASK_EVERY = 0.96, 600, 150
# Starts that have used their steps get another try if they agree less than this, unless the last try gained too little.
ENOUGH, WORTH_MORE = 0.93, 0.03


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
        stage = "The starts disagree, so more are being tried, for longer"

    rivals = tuple(one.named for one in ranked[1:] if math.isfinite(one.loss))
    last = _refined(task, ranked[0].named(), settings, rng)
    for done in last.train(refine, settings.learning_rate * FINE_RATE, 2 * settings.batch * attempt, rng):
        (best,) = last.candidates()
        yield Checkpoint(step + done, step + refine, "Training the best network further", best.loss, best.named, rivals)


def _search(
    racing: list[Ensemble], steps: int, rate: float, batch: int, rng: np.random.Generator
) -> Iterator[tuple[int, list[Candidate]]]:
    """Yields the steps done, and the remaining starts, the best first. An ensemble that falls far behind leaves
    `racing`.
    """
    runs = {one: one.train(steps, rate * KINK_RATE if one.block == "kink" else rate, batch, rng) for one in racing}
    step, best = 0, None
    while step < steps:
        step = max(next(runs[one]) for one in racing)
        found = {one: one.candidates() for one in racing}
        ranked = sorted(itertools.chain(*found.values()), key=lambda one: one.rank)
        best = min(best or ranked[0], ranked[0], key=lambda one: one.loss)
        yield step, [best, *ranked[1:]] if step == steps and best.loss < ranked[0].loss - OVERFIT else ranked
        if step >= PRUNE_FROM * steps:
            allowed = {one: ranked[0].rank + (MAX_KINK_LAG if one.block == "kink" else MAX_LAG) for one in racing}
            racing[:] = [one for one in racing if not found[one][0].rank > allowed[one]]
        settled = all(one.block != "kink" for one in racing)  # networks with kinks go on improving after they agree
        if settled and step >= ASK_FROM and step % ASK_EVERY == 0 and len(ranked) > 1 and _agreement(ranked) >= AGREED:
            return


def _agreement(ranked: Sequence[Candidate], *, as_blocks: bool = False) -> float:
    """How well the other starts agree with the best one's hidden sources, given the observed ones.

    With `as_blocks`, a source that shares its group need only be a combination of theirs, as no further try could
    separate it.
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
    blocks: list[Kind] = ["scale" if settings.volume == "free" else "shift", "kink"]
    return blocks[: settings.starts]


def _ensembles(task: Task, blocks: Sequence[Kind], settings: Settings, rng: np.random.Generator) -> list[Ensemble]:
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
        found.append(Ensemble(task, flow.begin_as(x, maps, rng), prior, relaxed, block))
    return found


def _exact(task: Task) -> list[Reads]:
    """The structure's own factorisation. An edge from a hidden source shifts its child and does not scale it."""
    structure, found = task.structure, []
    for node, parents in enumerate(structure.parents):
        context = [structure.size + column for column in task.columns(structure.context[node])]
        found.append(Reads([*parents, *context], [*parents, *context], [*structure.movers(node), *context]))
    return found


def _relaxed(task: Task) -> list[Reads]:
    """A prior in which the noises are independent given the upstream sources, and are not assigned to the other
    sources.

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


def _refined(task: Task, flow: Flow, settings: Settings, rng: np.random.Generator) -> Ensemble:
    """The flow under the structure's prior, with linear means unless nonlinear ones fit clearly better."""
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
    return Ensemble(task, flow, prior, relaxed=False)
