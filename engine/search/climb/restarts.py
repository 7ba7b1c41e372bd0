"""Climb from several starting graphs, and choose among the results."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from engine.polingam.state import WIDE
from engine.search.climb.climber import Candidate, Climber, first_of_best
from engine.search.climb.moves import move
from engine.search.climb.starts import SHOWN, Start

_ENOUGH = 0.3
"""Once this share of the budget is spent, a graph that fits need not be confirmed by a second climb."""
_HEAD_START = 3
"""The graph that the stepper shows is climbed first, unless another start is better by this many edge prices."""
_IDLE = 3.0
"""The fall in χ² that a needless edge may give by chance."""
_ROTATION = 2
"""How many edges a true unit of two latents can lose by rotation, at no cost in χ²."""
_CHANCE = 0.5
"""A larger graph replaces a finished run of the phases only if it is better by this many edge prices.

Among so many edits, one may gain that much by chance.
"""
_TIE = 0.1
"""The same for a graph that is no larger. It cannot have gained by overfitting, so it need only break a tie."""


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
    """Climb from one start after another, until the best graph fits and two climbs agree on it or much work is spent.

    The budget may run out, so the first `at_once` starts are taken in order of their scores. The search also stops at a
    graph that fits and is `enough`, or at a first result that is `hopeless`. A `patient` search tries every start.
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
        # Two climbs from the same start do not confirm each other, unless that start needed no edit.
        sources = [source for source, result in routes if result == best.dag.key]
        agreed = len(set(sources)) > 1 or sources.count(best.dag.key) > 1
        sound = not patient and climber.fits(best) and not _suspect(climber, best)
        settled = sound and (agreed or climber.spent > _ENOUGH * climber.budget or enough(best))
        if climber.exhausted or settled or (len(results) == 1 and hopeless(best)):
            break
    margin = _CHANCE if best.dag.size > first.dag.size else _TIE
    return first if first_stands and first.score < best.score + margin * climber.price else best


def _suspect(climber: Climber, best: Candidate) -> bool:
    """Whether the graph is unidentified or has a needless edge. Such a graph is more often a local optimum than the
    truth.
    """
    idle = best.dag.columns <= WIDE and best.fitted.wald.min(initial=climber.price) < climber.price / 2
    return bool(idle or set(best.dag.short).difference((node,) for node in best.dag.confounders))


def _best_first(climber: Climber, starts: list[Candidate]) -> Iterator[Candidate]:
    """The starts, best first, each with the edges that it clearly lacks. One that already fits comes before any work on
    the rest.
    """

    def rank(start: Candidate) -> float:
        return start.score - _HEAD_START * climber.price * (start.path[0].origin == SHOWN)

    starts = sorted(starts, key=rank)
    if not climber.score.tolerance and starts[0].dispersion == 1 and not starts[0].dag.short:
        yield climber.connect(starts.pop(0))
    yield from sorted(map(climber.connect, starts), key=rank)


def without_idle_edges(climber: Climber, best: Candidate) -> Candidate:
    """Prefer a much smaller graph that fits nearly as well. The prior favours whole units of latents, even with
    needless edges.

    Use this only where effects are strong, since a weak loading looks needless too.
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
