"""Questions on PO-LiNGAM: what its phases do next, and what it can identify. Answers are read off the graph's edges."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

import networkx as nx

from engine.core.errors import and_list
from engine.core.graph import Graph
from engine.core.metrics import compare
from engine.gin import OracleTest
from engine.homework.question import Option, Question, choices, pick, shuffled
from engine.polingam import Discovery, Move, identifiability, judge
from engine.polingam.peeling import peel
from engine.polingam.search import search
from engine.polingam.state import Limits, Style
from engine.polingam.statements import in_order, parentage
from engine.polingam.units import Unit, listed, natural
from engine.teaching.storyboard import with_true_names

_NEW = "the new variable"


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


def _searched(oracle: OracleTest) -> Discovery:
    """The published search, without the rivals that only a reader of its steps needs."""
    return search(oracle, Limits(), style=Style(rivals=False))


def _still_causes(graph: Graph, name: str, active: Iterable[str]) -> str:
    """Which active unit keeps this one from being placed. Empty if none does."""
    if not (below := sorted(graph.descendants([name]).intersection(active) - {name}, key=natural)):
        return ""
    if children := [other for other in below if other in graph.children(name)]:
        return f"{name} has a child that is still active, {children[0]}."
    path = min(nx.all_shortest_paths(graph.to_networkx(), name, below[0]))
    return f"{name} causes {below[0]}, which is still active, along {' → '.join(path)}."


def phases(rng: random.Random, level: int) -> Question | None:
    graph = _graph(rng, level, (4, 5) if level == 0 else (3, 3, 4))
    if not identifiability(graph).identifiable:
        return None
    oracle = OracleTest(graph, cuts=False)
    found = with_true_names(_searched(oracle), graph)
    openings = [after for before, after in itertools.pairwise(found.steps) if after.phase != before.phase]
    steps = [step for step in openings if step.phase in ("I", "II") and step.action != "nothing"]
    steps = [s for s in steps if len(s.active_before) > 2 and set(s.graph.latents) <= set(graph.latents)]
    if not steps:
        return None
    step = pick(rng, steps)
    active = step.active_before
    names = tuple(name for unit in active for name in unit.members)
    options = list(_leaves(graph, names) if step.phase == "I" else _clusters(graph, oracle, active))
    chosen = choices(rng, [o for o in options if not o.error], (o for o in options if o.error))
    ask = "Which move can Phase I make now?" if step.phase == "I" else "Which pair can Phase II take as pure children?"
    text = f"This is the true graph, and the tests are exact. The active units are {listed(active)}. {ask}"
    return Question(text, graph, chosen, names) if chosen else None


def _leaves(graph: Graph, active: Sequence[str]) -> Iterator[Option]:
    for name in active:
        parents = [parent for parent in graph.parents(name) if parent in active]
        above = [other for other in active if other != name and other in graph.ancestors([name])]
        siblings = [o for o in active if o != name and set(graph.parents(o)) & set(graph.parents(name))]
        claims = [parents, *([parent] for parent in parents), *([*parents, o] for o in above), above[-1:], siblings[:1]]
        hidden = sorted(set(graph.parents(name)).difference(active), key=natural)
        causes, family = _still_causes(graph, name, active), parentage(graph, {name})
        for claim in (list(dict.fromkeys(claim)) for claim in claims if claim):
            strangers = [other for other in claim if other not in parents]
            no_arrow = f" No arrow runs from {strangers[0]} to {name}." if strangers else ""
            if causes:
                error, why = "Took the cause of an active unit for a leaf", f"{causes} So {name} is not a leaf yet."
            elif hidden:
                error = "Placed a leaf before its latent parent was found"
                why = f"{family}{no_arrow} {hidden[0]} has not been found yet, so {name} must wait."
            elif left_out := set(parents).difference(claim):
                error, why = "Left out a parent of a leaf", f"{family}{no_arrow} This leaves out {in_order(left_out)}."
            elif strangers:
                error, why = "Took an indirect cause for a parent", family + no_arrow
            else:
                error, why = "", f"{family} {name} causes no active unit, so it is a leaf."
            yield Option(f"{name} is a leaf under {and_list(claim)}.", why, error)


def _clusters(graph: Graph, oracle: OracleTest, active: Sequence[Unit]) -> Iterator[Option]:
    names = [unit.label for unit in active]
    causes = {name: _still_causes(graph, name, names) for name in names}
    for pair in itertools.combinations(active, 2):
        a, b = (unit.label for unit in pair)
        first, second = (set(graph.parents(name)) for name in (a, b))
        why = " ".join(parentage(graph, {name}) for name in (a, b))
        if a in second or b in first:
            cause, effect = (a, b) if a in second else (b, a)
            error = "Took a parent and its child for two pure children"
            why = f"{cause} is a parent of {effect}. Pure children do not cause each other."
        elif not first & second:
            error, why = "Clustered units that have no parent in common", f"{why} They have no parent in common."
        elif len(first | second) > 1 or causes[a] or causes[b]:
            error = "Overlooked a second parent, or a child still to be placed"
            crowded = max((a, b), key=lambda name: len(graph.parents(name)))
            if len(first | second) > 1:
                why = parentage(graph, {crowded}) + " A pure child of a latent has no second parent."
            else:
                why = f"{causes[a] or causes[b]} A pure child causes no active unit."
        else:
            error, why = "", f"{why} Neither causes an active unit."
        # A pair that is not pure is a fair wrong option only if the tests can tell.
        if not error or not judge(oracle, active, Move.of("cluster", pair)).sound:
            yield Option(f"{a} and {b}.", why, error)


def identifiable(rng: random.Random, level: int) -> Question | None:
    """The graph breaks the peeling rule, and just one of four changes repairs it."""
    graph = _graph(rng, level, (3,) if level == 0 else (1, 2, 2, 3, 3))
    if len(identifiability(graph).problems) != 1:
        return None
    why = f"More rows do not change the graph. {_obstacle(graph)}"
    options = [Option("Collect ten times as many rows.", why, "Hoped that more rows would identify it")]
    singles = [(name,) for name in [*graph.latents, *shuffled(rng, graph.measured)[:2]]]
    for parents in [*singles, *itertools.combinations(graph.latents, 2)]:
        changed = graph.replace(edges=[*graph.edges, *((name, _NEW) for name in parents)])
        whose = f"parents are {and_list(parents)}" if len(parents) > 1 else f"only parent is {parents[0]}"
        text = f"Measure a new variable whose {whose}."
        if obstacle := _obstacle(changed):
            if len(parents) > 1:
                error = "Took a shared child for a pure one"
            elif parents[0] in graph.latents:
                error = "Gave the new child to the wrong latent"
            else:
                error = "Gave the new child to a measured variable, not to a latent"
            options.append(Option(text, f"Even then, {obstacle}", error))
        elif _recovered(changed.renamed({_NEW: f"X{len(graph.measured) + 1}"})):
            found = (
                f"{unit[0]} can then be found from its pure children {in_order(child for (child,) in children)}."
                for unit, children in peel(changed).children.items()
            )
            options.append(Option(text, " ".join(found)))
    chosen = choices(rng, [o for o in options if not o.error], (o for o in options if o.error))
    text = "PO-LiNGAM cannot identify this graph. Which change makes the whole graph identifiable?"
    return Question(text, graph, chosen) if chosen else None


def _obstacle(graph: Graph) -> str:
    """The latent at which the search stops, and why each of its other children is not pure. Empty if there is none."""
    peeling = peel(graph)
    if not peeling.short:
        return ""
    (latent,) = short = peeling.short[0]
    found = {name for unit in itertools.takewhile(lambda unit: unit != short, peeling.children) for name in unit}
    unfound = set(graph.latents) - found
    pure = [name for child in peeling.children[short] for name in child]
    has = f"only one pure child, {pure[0]}" if pure else "no pure child"
    sentences = [f"{latent} has {has}, and needs two."]
    for name in sorted(set(graph.children(latent)).difference(pure), key=natural):
        if others := set(graph.parents(name)) - {latent}:
            sentences.append(f"{name} is not pure: it is also a child of {in_order(others)}.")
            continue
        child, awaited = min(
            (child, parent)
            for child in graph.children(name)
            for below in graph.descendants([child])
            for parent in unfound.intersection(graph.parents(below))
        )
        sentences.append(f"{name} is not pure: its child, {child}, cannot be placed until {awaited} is found.")
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def _recovered(graph: Graph) -> bool:
    """A change is offered as right only where the search bears the rule out."""
    return compare(_searched(OracleTest(graph, cuts=False)).graph, graph).f1 == 1
