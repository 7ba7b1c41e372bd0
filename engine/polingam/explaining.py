"""What a learner asks of a step: why not this instead, which noise leaks, and what was tested, one test at a time."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import networkx as nx

from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.gin.base import GinTest, Names
from engine.polingam.moves import cluster_test, column_sets, leaf_test, overlap_test
from engine.polingam.statements import Statement
from engine.polingam.steps import MOST_RIVALS, Discovery, DiscoveryStep, Evidence
from engine.polingam.units import Unit, b_of, listed

MOST_TRIALS = 400


@dataclass(frozen=True)
class Leak:
    """Why GIN(Z, Y) fails: once a mix of Y cancels the noises of `cancelled`, that of `source` is still in it."""

    source: str
    to_y: Names
    """Its path into Y, from `source` on."""
    to_z: Names
    cancelled: Names


def leak(truth: Graph, z: Names, y: Names) -> Leak | None:
    """None if the statement holds. Otherwise as many separate paths lead from Z's causes into Y as Y has columns."""
    model = truth.expanded()
    causes = model.ancestors(z)
    network: nx.DiGraph[object] = nx.DiGraph(model.edges)
    network.add_edges_from([*((0, name) for name in model.order if name in causes), *((name, 1) for name in y)])
    try:
        found = [[str(name) for name in path[1:-1]] for path in nx.node_disjoint_paths(network, 0, 1)]
    except nx.NetworkXNoPath:
        return None
    if len(found) < len(y):
        return None
    paths = {path[-1]: path[max(at for at, name in enumerate(path) if name in causes) :] for path in found}
    source = paths[y[-1]][0]
    onward = nx.single_source_shortest_path(model.to_networkx(), source)
    to_z = min((onward[name] for name in z if name in onward), key=lambda path: (path[-1] in y, len(path)))
    return Leak(source, tuple(paths[y[-1]]), tuple(to_z), tuple(paths[name][0] for name in y[:-1]))


def tempting(test: GinTest, step: DiscoveryStep, result: Graph) -> tuple[Evidence, ...]:
    """Rejected rivals of a step of Phase I that have few parents. `result` says which units lie close together."""
    active = step.active_before
    if step.action in ("leaf", "root"):
        unit = step.subject[0]
        above = [other for other in active if set(step.graph.parents(unit.members[0])).issuperset(other.members)]
        claims = [(unit, [other for other in above if other != one]) for one in above if 1 < len(above) <= 3]
        claims += [(parent, [unit]) for parent in above[:1]]
        claims += [pair for pair in _close_pairs(active, result) if pair[0] == unit]
    else:
        claims = _close_pairs(active, result)
    found: dict[str, Evidence] = {}
    for unit, parents in claims[: 4 * MOST_RIVALS]:
        if len(found) < MOST_RIVALS and not (item := leaf_test(test, active, unit, parents)).test.holds:
            found[item.claim] = item
    return tuple(found.values())


def _close_pairs(active: Sequence[Unit], result: Graph) -> list[tuple[Unit, list[Unit]]]:
    """Each unit under one other: effects under their causes first, and every unit once before any comes twice."""
    links = result.to_networkx().to_undirected()
    links.add_edges_from(result.bidirected)
    node = {unit: unit.members[0] if unit.members[0] in links else unit.b[0] for unit in active}
    ranked = []
    for unit in active:
        apart, above = nx.shortest_path_length(links, node[unit]), result.ancestors([node[unit]])
        others = [
            (apart.get(node[o], 99), node[o] not in above, at) for at, o in enumerate(active) if not o.overlaps(unit)
        ]
        ranked += [(turn, *rank, unit) for turn, rank in enumerate(sorted(others)[:MOST_RIVALS])]
    ranked.sort(key=lambda row: (row[0], row[1] + 1.5 * row[2]))
    return [(unit, [active[at]]) for *_, at, unit in ranked]


@dataclass(frozen=True)
class Trial:
    """One test, with the line of the paper's algorithm that asks it and the values of that algorithm's variables."""

    line: tuple[int, int]
    values: tuple[tuple[str, str], ...]
    evidence: Evidence


def trials(test: GinTest, steps: Sequence[DiscoveryStep], index: int) -> tuple[Trial, ...]:
    """The tests that lead to a step in the order of the paper's loops, up to `MOST_TRIALS`, and then its own.

    The search itself takes short cuts to the same step.
    """
    step = steps[index]
    found: Iterator[Trial] = iter(())
    if step.by_hand:
        pass
    elif step.phase == "I" and step.action in ("leaf", "root", "overruled", "nothing"):
        found = _leaf_trials(test, step)
    elif step.phase == "II":
        same = (
            other for other in steps if (other.phase, other.iteration, other.by_hand) == ("II", step.iteration, False)
        )
        found = _cluster_trials(test, step, next(same).active_before)
    elif step.phase == "III" and step.action != "dissolve":
        made = {s.active_after[-1].b for s in steps[:index] if s.action == "cluster" and s.iteration == step.iteration}
        found = _overlap_trials(test, step, [unit for unit in step.active_before if unit.b in made])
    asked = list(itertools.islice(found, MOST_TRIALS))
    seen = {(frozenset(trial.evidence.test.z), frozenset(trial.evidence.test.y)) for trial in asked}
    own = [item for item in step.tests if (frozenset(item.test.z), frozenset(item.test.y)) not in seen]
    return (*asked, *(Trial(step.line or (0, 0), (("Units", listed(step.subject)),), item) for item in own))


def _braced(units: Sequence[Unit]) -> str:
    return "{" + ", ".join(unit.label for unit in units) + "}" if units else "∅"


def _leaf_trials(test: GinTest, step: DiscoveryStep) -> Iterator[Trial]:
    active = step.active_before
    for unit in step.subject or active:
        others = [other for other in active if not other.overlaps(unit)]
        # Where all the others together fail as parents, no set of them can pass.
        sizes = range(len(others) + 1) if step.subject else sorted({1, len(others)})
        for parents in (chosen for size in sizes if others for chosen in itertools.combinations(others, size)):
            item = leaf_test(test, active, unit, parents)
            yield Trial((1, 6), (("U", unit.label), ("ℙ", _braced(parents))), item)
            if step.tests and set(item.test.y) == set(step.tests[0].test.y):
                return


def _cluster_trials(test: GinTest, step: DiscoveryStep, active: Sequence[Unit]) -> Iterator[Trial]:
    largest = len(step.tests[-1].test.y) if step.tests else 2
    left = list(active)
    for size in range(2, largest + 1):
        clusters: list[list[Unit]] = []
        for y in column_sets(left, size) if len(b_of(left)) <= 40 or size == 2 else ():
            units = [unit for unit in left if not set(unit.b).isdisjoint(y)]
            try:
                item = cluster_test(test, active, y)
            except InputError:
                continue
            if item.test.holds and units not in clusters and not _spoiled(test, item, units):
                clusters.append(units)
            listing = " ".join(map(_braced, clusters)) or "empty"
            yield Trial((2, 6), (("g", str(size)), ("𝕐", _braced(units)), ("Cluster list", listing)), item)
        left = [unit for unit in left if not any(unit in cluster for cluster in clusters)]


def _spoiled(test: GinTest, item: Evidence, units: Sequence[Unit]) -> bool:
    z, y = item.test.z, item.test.y
    parts = itertools.combinations(y, len(y) - 1)
    return any(test.holds(z, part) for part in parts) or any(test.holds((*z, *unit.a), y) for unit in units)


def _overlap_trials(test: GinTest, step: DiscoveryStep, new: Sequence[Unit]) -> Iterator[Trial]:
    active = step.active_before
    for at, unit in enumerate(new):
        for other in (other for other in active if other not in new[at:]):
            for count in range(max(unit.size - other.size, 0) + 1, unit.size + 1):
                item = overlap_test(test, active, unit, other, count)
                yield Trial((3, 5), (("U₁", unit.label), ("U₂", other.label), ("m", str(count))), item)
                if item.test.holds:
                    break


def renamed(found: Discovery, names: Mapping[str, str]) -> Discovery:
    """The same search with other names for its latents, in every graph, unit and sentence."""
    if all(old == new for old, new in names.items()):
        return found
    # Columns are matched too, so that a latent's name inside a column's stays as it is.
    known = sorted({*names, *found.graph.measured}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, known))})(?!\w)")

    def name(old: str) -> str:
        return names.get(old, old)

    def said(text: str) -> str:
        return pattern.sub(lambda match: name(match[0]), text)

    def units(old: Sequence[Unit]) -> tuple[Unit, ...]:
        return tuple(replace(unit, members=tuple(map(name, unit.members))) for unit in old)

    def edge(old: Edge) -> Edge:
        return name(old[0]), name(old[1])

    def statement(old: Statement | None) -> Statement | None:
        return old and replace(old, units=units(old.units))

    def evidence(old: Sequence[Evidence]) -> tuple[Evidence, ...]:
        return tuple(Evidence(said(item.claim), item.test, statement(item.statement)) for item in old)

    steps = tuple(
        replace(
            step,
            why=said(step.why),
            graph=step.graph.renamed(names),
            changed_nodes=frozenset(map(name, step.changed_nodes)),
            changed_edges=frozenset(map(edge, step.changed_edges)),
            active_before=units(step.active_before),
            active_after=units(step.active_after),
            units=units(step.units),
            subject=units(step.subject),
            statement=statement(step.statement),
            tests=evidence(step.tests),
            rivals=evidence(step.rivals),
        )
        for step in found.steps
    )
    return replace(
        found,
        graph=found.graph.renamed(names),
        steps=steps,
        warnings=tuple(text.reworded(said(text)) for text in found.warnings),
        undetermined=tuple(map(edge, found.undetermined)),
        units=units(found.units),
        assumed=tuple(map(name, found.assumed)),
        unresolved=units(found.unresolved),
        grounds={edge(old): ground for old, ground in found.grounds.items()},
        beliefs={edge(old): belief for old, belief in found.beliefs.items()},
    )
