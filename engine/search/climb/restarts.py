"""Climb from several starting graphs, and choose among the results."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from engine.polingam.state import WIDE
from engine.search.climb.climber import Candidate, Climber, first_of_best
from engine.search.climb.moves import move
from engine.search.climb.starts import SHOWN, Start

_ENOUGH = 0.3
"""After this share of the budget, a graph that fits needs no second opinion."""
_HEAD_START = 3
"""In parameters. The graph on show is climbed first unless another start is this much better."""
_IDLE = 3.0
"""The χ² that an edge may be worth by chance."""
_ROTATION = 2
"""How many edges a true unit of two latents can lose at no cost in χ², by turning its axes."""
_CHANCE = 0.5
"""In parameters. Among so many edits one may gain this much by chance, so it overturns no finished search."""
_TIE = 0.1
"""In parameters. A rival that is no larger has bought nothing by chance, and need only break a tie."""


def climb_until_agreed(
    climber: Climber,
    starts: Iterable[Start],
    at_once: int,
    *,
    first_stands: bool = False,
    patient: bool = False,
    hopeless: Callable[[Candidate], bool] = lambda _: False,
    enough: Callable[[Candidate], bool] = lambda _: False,
) -> Candidate:
    """Climb from one start after another, until the best graph fits and a second climb or much work is done.

    Work may run out, so the first `at_once` starts are taken best first. A result may be `enough` without a second
    climb, and a first one may be too `hopeless` for it. A `patient` search tries every start.
    """
    fitted = filter(None, itertools.starmap(climber.start, starts))
    drawn = list(itertools.islice(fitted, at_once))
    first = drawn[0]
    results: list[Candidate] = []
    routes: list[tuple[int, int]] = []
    for start in itertools.chain(_best_first(climber, drawn), map(climber.connect, fitted)):
        results.append(climber.climb(start))
        best = first_of_best(results, 0.5)
        routes.append((start.dag.key, results[-1].dag.key))
        # Two climbs from one start are one opinion, unless that start needed no edit.
        sources = [source for source, result in routes if result == best.dag.key]
        agreed = len(set(sources)) > 1 or sources.count(best.dag.key) > 1
        sound = not patient and climber.fits(best) and not _suspect(climber, best)
        settled = sound and (agreed or climber.spent > _ENOUGH * climber.budget or enough(best))
        if climber.exhausted or settled or (len(results) == 1 and hopeless(best)):
            break
    margin = _CHANCE if best.dag.size > first.dag.size else _TIE
    return first if first_stands and first.score < best.score + margin * climber.price else best


def _suspect(climber: Climber, best: Candidate) -> bool:
    """A graph that cannot be identified, or that holds an idle edge, is more often a wrong turn than the truth."""
    idle = best.dag.columns <= WIDE and best.fitted.wald.min(initial=climber.price) < climber.price / 2
    return bool(idle or set(best.dag.short).difference((node,) for node in best.dag.confounders))


def _best_first(climber: Climber, starts: list[Candidate]) -> Iterator[Candidate]:
    """Each with the edges that it plainly lacks. One that already fits is climbed before work is spent on the rest."""

    def rank(start: Candidate) -> float:
        return start.score - _HEAD_START * climber.price * (start.path[0].origin == SHOWN)

    starts = sorted(starts, key=rank)
    if not climber.score.tolerance and starts[0].dispersion == 1 and not starts[0].dag.short:
        yield climber.connect(starts.pop(0))
    yield from sorted(map(climber.connect, starts), key=rank)


def without_idle_edges(climber: Climber, best: Candidate) -> Candidate:
    """The score favours whole units of latents, and may buy one with edges that the data plainly do not need.

    Only strong effects make that plain: a weak loading looks idle too.
    """
    if idle := best.fitted.idle(2 * _IDLE)[0]:
        climber.made(best, move("prune", (), idle))

    def plain(candidate: Candidate) -> float:
        return candidate.fitted.misfit + _IDLE * len(candidate.dag.edges)

    fewer = len(best.dag.edges) - _ROTATION
    rivals = [
        c
        for c in climber.seen.values()
        if len(c.dag.edges) < fewer and len(c.dag.short) < 3 and climber.rules.allow(c.dag)
    ]
    return min([best, *rivals], key=lambda candidate: round(plain(candidate), 2))
