"""Questions on PO-LiNGAM: what its phases do next, and what it can identify. Exact tests give every answer."""

import itertools
import random
from collections.abc import Iterator, Sequence

from engine.core.errors import and_list
from engine.core.graph import Graph
from engine.core.metrics import compare
from engine.gin import OracleTest
from engine.homework.question import Option, Question, choices, pick, shuffled
from engine.polingam import Move, discover_with_oracle, identifiability, judge, leak
from engine.polingam.units import Unit, listed
from engine.teaching.storyboard import with_true_names


def _graph(rng: random.Random, level: int, children: Sequence[int]) -> Graph:
    """One to three latents with so many children each, some edges among those, and perhaps a measured cause on top."""
    latents = [f"L{number + 1}" for number in range(level + 1)]
    owners = [latent for latent in latents for _ in range(pick(rng, children))]
    top = rng.random() < 0.6
    names = shuffled(rng, (f"X{number + 1}" for number in range(len(owners) + top)))
    edges = [(pick(rng, latents[:at]), latent) for at, latent in enumerate(latents) if at]
    edges += zip(owners, names, strict=False)
    edges += [(names[-1], latent) for latent in latents if top and (latent == "L1" or rng.random() < 0.3)]
    pairs = list(itertools.combinations(range(len(owners)), 2))
    near = [(a, b) for a, b in pairs if owners[a] == owners[b] or rng.random() < 0.1 * level]
    edges += [(names[a], names[b]) for a, b in shuffled(rng, near)[: 1 + (level > 0)]]
    return Graph([*latents, *sorted(names, key=lambda name: int(name[1:]))], edges, latents=latents)


def phases(rng: random.Random, level: int) -> Question | None:
    graph = _graph(rng, level, (4, 5) if level == 0 else (3, 3, 4))
    if not identifiability(graph).identifiable:
        return None
    found = with_true_names(discover_with_oracle(graph, mode="paper"), graph)
    openings = [after for before, after in itertools.pairwise(found.steps) if after.phase != before.phase]
    steps = [step for step in openings if step.phase in ("I", "II") and step.action != "nothing"]
    steps = [s for s in steps if len(s.active_before) > 2 and set(s.graph.latents) <= set(graph.latents)]
    if not steps:
        return None
    step = pick(rng, steps)
    active, oracle = step.active_before, OracleTest(graph)
    options = list((_leaves if step.phase == "I" else _clusters)(graph, oracle, active))
    chosen = choices(rng, [o for o in options if not o.error], (o for o in options if o.error))
    ask = "Which move can Phase I make now?" if step.phase == "I" else "Which pair can Phase II take as pure children?"
    text = f"This is the true graph, and the tests are exact. The active units are {listed(active)}. {ask}"
    names = tuple(name for unit in active for name in unit.members)
    return Question(text, graph, chosen, names) if chosen else None


def _leaves(graph: Graph, oracle: OracleTest, active: Sequence[Unit]) -> Iterator[Option]:
    units = {unit.label: unit for unit in active}
    for name in units:
        parents = [parent for parent in graph.parents(name) if parent in units]
        above = [other for other in units if other != name and other in graph.ancestors([name])]
        siblings = [o for o in units if o != name and set(graph.parents(o)) & set(graph.parents(name))]
        claims = [parents, *([parent] for parent in parents), *([*parents, o] for o in above), above[-1:], siblings[:1]]
        for claim in (list(dict.fromkeys(claim)) for claim in claims if claim):
            ruling = judge(oracle, active, Move.of("leaf", [units[one] for one in (name, *claim)]))
            test, why = ruling.tests[0].test, ruling.why
            below = [other for other in units if other != name and other in graph.descendants([name])]
            if ruling.sound:
                error, why = "", f"{name} has no active child, and these are all its parents."
            elif test.holds:
                error = "Counted an ancestor as a parent"
            elif below:
                error, why = "Took a unit with an active child for a leaf", f"{name} causes {below[0]}, still active."
            else:
                hidden = len(parents) < len(graph.parents(name))
                error = "Placed a leaf before its latent parent was found" if hidden else "Left out a parent of a leaf"
                if lost := leak(graph, test.z, test.y):
                    why = f"The noise of {lost.source} leaks in along {' → '.join(lost.to_y)}, and reaches Z too."
            yield Option(f"{ruling.statement.text}.", why, error)


def _clusters(graph: Graph, oracle: OracleTest, active: Sequence[Unit]) -> Iterator[Option]:
    for pair in itertools.combinations((unit for unit in active if unit.size == 1), 2):
        a, b = (unit.label for unit in pair)
        ruling = judge(oracle, active, Move.of("cluster", pair))
        parents = [set(graph.parents(name)) for name in (a, b)]
        pure = parents[0] == parents[1] and len(parents[0]) == 1
        facts = " ".join(f"{n}'s parents: {and_list(graph.parents(n)) or 'none'}." for n in (a, b))
        if ruling.sound and pure:
            yield Option(f"{a} and {b}.", f"{facts} Neither has an active child.")
        elif not ruling.sound:
            if a in parents[1] or b in parents[0]:
                error = "Took an impure pair for a pure one"
            elif parents[0] & parents[1]:
                error = "Overlooked a second parent, or an active child"
            else:
                error = "Clustered units that have different parents"
            yield Option(f"{a} and {b}.", f"{ruling.why} {facts}", error)


def identifiable(rng: random.Random, level: int) -> Question | None:
    """The graph breaks the peeling rule, and just one of four changes repairs it."""
    graph = _graph(rng, level, (3,) if level == 0 else (1, 2, 2, 3, 3))
    verdict = identifiability(graph)
    if len(verdict.problems) != 1 or _recovered(graph):
        return None
    new = f"X{len(graph.measured) + 1}"
    options = [Option("Collect ten times as many rows.", verdict.problems[0], "Hoped that more rows would identify it")]

    def change(text: str, changed: Graph, error: str) -> None:
        problems = identifiability(changed).problems
        if bool(problems) != _recovered(changed):
            why = f"Even then, {problems[0]}" if problems else "Every latent then has two pure children."
            options.append(Option(text, why, error * bool(problems)))

    for name in [*graph.latents, *shuffled(rng, graph.measured)[:2]]:
        error = "Gave a child to a latent that has enough" if name in graph.latents else "Took a grandchild for a child"
        more = graph.replace(edges=[*graph.edges, (name, new)])
        change(f"Measure a new variable whose only parent is {name}.", more, error)
    for pair in itertools.combinations(graph.latents, 2):
        more = graph.replace(edges=[*graph.edges, *((name, new) for name in pair)])
        change(
            f"Measure a new variable whose parents are {and_list(pair)}.", more, "Took a shared child for a pure one"
        )
    chosen = choices(rng, [o for o in options if not o.error], (o for o in options if o.error))
    text = "PO-LiNGAM cannot identify this graph. Which change makes the whole graph identifiable?"
    return Question(text, graph, chosen) if chosen else None


def _recovered(graph: Graph) -> bool:
    """An option is offered only where the rule and the search agree."""
    found = discover_with_oracle(graph, mode="paper")
    return compare(found.graph, graph).f1 == 1
