"""Find the best choices of auxiliaries: most groups, then fewest auxiliaries, then by name.

Call an observed source *upstream* when it is an ancestor of an unobserved one. The pruning rests on the moral graph
(see `groups`), and keeps every best choice:

1. A source that is not upstream only adds families to the moral graph, so it never splits a group.
2. Upstream sources leave the moral graph as it is and only remove nodes from it, so choosing them all gives the
   finest groups there are. What is left to find is the smallest choice that gives those same groups.
3. An upstream source that borders on two of the finest groups is in every such choice.
4. Without those, the other upstream sources fall into connected pieces. A piece that borders on fewer than two groups
   is in no smallest choice.
5. If nothing need be chosen to get the finest groups, a single source is among the best non-empty choices.

What remains is a minimum multiway vertex cut, which is NP-hard: it is enumerated up to `EXACT_LIMIT` sources.
"""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.auxiliary.groups import Groups, Splitter, pieces, places, union

EXACT_LIMIT = 20
"""The most sources whose subsets are all scored. Each further source doubles the cost."""
GREEDY_TRIES = 24

Subset = tuple[str, ...]


@dataclass(frozen=True)
class Ranking:
    """Non-empty choices, the best first."""

    subsets: list[Subset]
    tied: int
    """How many choices were as good as the first, counting it, whether listed or not."""
    exact: bool = True


def rank_all(splitter: Splitter, options: Sequence[str], limit: int, always: Subset = ()) -> Ranking:
    """Score `always` with every subset of the sorted `options`, and keep the best `limit`."""
    counts = splitter.count_all(options, always).astype(np.int64)
    sizes = np.zeros(1, np.int64)
    for _ in options:
        sizes = np.concatenate([sizes, sizes + 1])
    merit = counts * (len(options) + 1) + len(options) - sizes
    # Among subsets of one size, a higher index comes earlier by name.
    keys = (merit << len(options) | np.arange(len(merit)))[0 if always else 1 :]
    best = np.sort(keys if len(keys) <= limit else np.partition(keys, -limit)[-limit:])[::-1]
    subsets = [
        tuple(sorted([*always, *(name for place, name in enumerate(reversed(options)) if key >> place & 1)]))
        for key in best.tolist()
    ]
    return Ranking(subsets, int(np.count_nonzero(keys >> len(options) == best[0] >> len(options))))


def rank_pruned(splitter: Splitter, observed: Sequence[str], limit: int) -> Ranking:
    """Rank only the choices that pruning leaves; by a greedy search if they are still too many."""
    upstream = splitter.bits(observed) & splitter.above
    finest = splitter.regions(upstream)
    if splitter.count(()) == len(finest):
        return _rank_these(splitter, {(name,) for name in observed}, limit, exact=True)
    needed, doubtful = _prune(splitter, upstream, finest)
    if len(doubtful) <= EXACT_LIMIT:
        return rank_all(splitter, doubtful, limit, needed)
    rng = random.Random(0)
    tries = (_thin(splitter, needed, rng.sample(doubtful, len(doubtful))) for _ in range(GREEDY_TRIES))
    return _rank_these(splitter, set(tries), limit, exact=False)


def best_choice(splitter: Splitter, observed: Sequence[str]) -> tuple[Subset, bool]:
    """The first of `rank_pruned` for the sorted `observed`, and whether it is exact."""
    most = len(splitter.regions(splitter.bits(observed) & splitter.above))
    # By rule 5, and because no choice gives more, the first single source that gives as many is the best.
    if splitter.count(()) == most and (name := next((n for n in observed if splitter.count([n]) == most), None)):
        return (name,), True
    found = rank_pruned(splitter, observed, 1)
    return found.subsets[0], found.exact


def best_groups(splitter: Splitter, observed: Sequence[str]) -> Groups:
    """The groups that the best choice gives. By rule 2 they need no search if any source is upstream."""
    upstream = splitter.named(splitter.bits(observed) & splitter.above)
    return splitter.groups(upstream or (best_choice(splitter, observed)[0] if observed else ()))


def widened(splitter: Splitter, ranking: Ranking, observed: Sequence[str], limit: int) -> Ranking:
    """Add the choices that differ from the best by a source or two, for a table that pruning has left short."""
    best = set(ranking.subsets[0])
    others = [name for name in observed if name not in best]
    changes = itertools.chain(((name,) for name in (*sorted(best), *others)), itertools.combinations(others, 2))
    near = {tuple(sorted(best.symmetric_difference(change))) for change in itertools.islice(changes, limit)} - {()}
    return replace(ranking, subsets=_rank_these(splitter, near.union(ranking.subsets), limit, exact=False).subsets)


def _rank_these(splitter: Splitter, subsets: set[Subset], limit: int, *, exact: bool) -> Ranking:
    scored = sorted(((-splitter.count(subset), len(subset)), subset) for subset in subsets)
    return Ranking([subset for _, subset in scored[:limit]], sum(score == scored[0][0] for score, _ in scored), exact)


def _prune(splitter: Splitter, upstream: int, finest: list[int]) -> tuple[Subset, Subset]:
    """Rules 3 and 4: the sources that every best choice holds, and those that one might hold."""
    inside, owner = sum(finest), _owners(finest)

    def joins_groups(nodes: int) -> bool:
        touched = union(splitter.moral, nodes) & inside
        return bool(touched and touched & ~finest[owner[touched.bit_length() - 1]])

    needed = sum(1 << place for place in places(upstream) if joins_groups(1 << place))
    useful = sum(filter(joins_groups, pieces(splitter.moral, upstream & ~needed, ~inside & ~needed)))
    return splitter.named(needed), splitter.named(useful & upstream)


def _owners(regions: list[int]) -> dict[int, int]:
    return {place: number for number, region in enumerate(regions) for place in places(region)}


def _thin(splitter: Splitter, needed: Subset, order: list[str]) -> Subset:
    """Start from all of `order`, and drop each source in turn unless two groups would then merge.

    A dropped source joins the region that it touches, and brings along the free nodes that were in none.
    """
    given = splitter.bits((*needed, *order))
    regions = splitter.regions(given)
    inside, owner = sum(regions), _owners(regions)
    for place in map(splitter.place.__getitem__, order):
        if touched := splitter.moral[place] & inside:
            number = owner[touched.bit_length() - 1]
            if touched & ~regions[number]:
                continue
            (joining,) = pieces(splitter.moral, 1 << place, ~given & ~inside)
            regions[number] |= joining
            inside |= joining
            owner |= dict.fromkeys(places(joining), number)
        given ^= 1 << place
    return splitter.named(given)
