"""Questions on d-separation, and on the choice of auxiliaries that rests on it."""

import itertools
import random
from collections.abc import Sequence

from engine.auxiliary import connection, d_separated, partition, spelled
from engine.auxiliary.paths import Path
from engine.core.errors import and_list, counted
from engine.core.graph import Graph
from engine.homework.question import Option, Question, choices, pick, shuffled


def _graph(rng: random.Random, names: Sequence[str]) -> Graph:
    """Connected, and sparse enough to read."""
    order = shuffled(rng, names)
    rank = {name: rng.random() for name in names}
    links = [(pick(rng, order[max(at - 3, 0) : at]), name) for at, name in enumerate(order) if at]
    links += shuffled(rng, itertools.combinations(names, 2))[: len(names) // 3]
    return Graph(names, [(a, b) if rank[a] < rank[b] else (b, a) for a, b in links])


def _subsets(names: Sequence[str], sizes: Sequence[int]) -> list[tuple[str, ...]]:
    return [subset for size in sizes for subset in itertools.combinations(names, size)]


def _told(path: Path) -> str:
    """`The path A → B → C is blocked: B is given.`"""
    return f"The path {path.text} is {path.why[0].lower()}{path.why[1:]}"


def separation(rng: random.Random, level: int) -> Question | None:
    graph = _graph(rng, "ABCDEFGHI"[: 5 + 2 * level])
    x, y = sorted(shuffled(rng, graph.nodes)[:2])
    others = [name for name in graph.nodes if name not in (x, y)]
    if d_separated(graph, [x], [y], []):
        return None
    size = 1 if level == 0 else 2
    # A set of any size may be right, so that the length of an option gives nothing away.
    right, wrong = [], []
    for given in _subsets(others, (size, size + 1) if level != 1 else (1, 2)):
        found, text = connection(graph, x, y, given), f"{and_list(given)}."
        path = found.paths[0]
        if found.separated:
            rest = " Every other path is blocked too." * (len(found.paths) > 3)
            right.append(Option(text, " ".join(map(_told, found.paths[:3])) + rest))
        elif any(d_separated(graph, [x], [y], {*given} ^ {name}) for name in others):
            if not path.colliders:
                error = "Left a chain or a fork open"
            elif set(path.colliders).issubset(given):
                error = "Held a collider fixed"
            else:
                error = "Held fixed what a collider causes"
            wrong.append(Option(text, _told(path), error))
    chosen = choices(rng, right, wrong)
    if not any("collider" in option.error for option in chosen):
        return None
    return Question(f"Given which of these are {x} and {y} independent?", graph, chosen)


def auxiliaries(rng: random.Random, level: int) -> Question | None:
    hidden, observed = [f"z{n + 1}" for n in range(3 + level)], [f"u{n + 1}" for n in range(3 + (level > 1))]
    graph = _graph(rng, [*hidden, *observed]).replace(latents=hidden)
    groups = {given: partition(graph, given) for given in _subsets(observed, range(1, len(observed) + 1))}
    most = max(map(len, groups.values()))
    right, wrong = [], []
    for given, own in groups.items():
        text, why = f"{and_list(given)}.", f"That gives {counted(len(own), 'group')}: {spelled(own)}."
        if len(own) == most:
            right.append(Option(text, f"{why} No other option gives as many."))
            continue
        best = next(other for other in groups.values() if len(other) == most)
        tied = [pair for group in own for pair in itertools.combinations(group, 2)]
        parted = [pair for pair in tied if not any(set(pair) <= set(group) for group in best)]
        paths = [path for pair in parted for path in connection(graph, *pair, given).paths if not path.blockers]
        if paths:
            path = min(paths, key=lambda one: len(one.nodes))
            error = "Used an auxiliary that opens a collider" if path.colliders else "Left out a needed auxiliary"
            wrong.append(Option(text, f"{why} The best option gives {most}. {_told(path)}", error))
    chosen = choices(rng, right, wrong)
    if not any("collider" in option.error for option in chosen):
        return None
    text = "Boxes are observed. Given which of these do the latent sources fall into the most independent groups?"
    return Question(text, graph, chosen)
