"""The best estimate of a table's graph.

1. The columns are split into parts that are unrelated (`parts`), and each is searched apart.
2. A part is read in a few ways (`readings`), and one criterion chooses among their graphs (`confidence.choice`).
3. Each edge gets its probabilities, and turns to its likelier direction (`confidence.beliefs`).
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, counted, quoted
from engine.core.graph import Edge, Graph
from engine.core.numbers import Numbers
from engine.core.progress import Progress, part_of
from engine.gin import SampleTest
from engine.polingam.directions import Checks
from engine.polingam.remedies import CAUTIOUS
from engine.polingam.search import search
from engine.polingam.state import WIDE, State, Style
from engine.polingam.steps import GROUNDS, Belief, Discovery, DiscoveryStep
from engine.search.columns import Columns
from engine.search.confidence.beliefs import believed
from engine.search.confidence.choice import chosen
from engine.search.confidence.features import of_edges, of_reading, of_table
from engine.search.design.rows import distinct
from engine.search.part import Options, Part
from engine.search.parts import Dependence, unexplained
from engine.search.readings.base import Features, Reading, Stage, strength
from engine.search.story import Story


def split(numbers: Numbers, options: Options, progress: Progress) -> list[Part]:
    """The parts of more than one column, the largest last."""
    frame = numbers.frame.dropna(how="all")
    groups = Dependence(Columns.of(frame), options.nonlinear).parts(options.knowledge.required)
    groups = sorted((group for group in groups if len(group) > 1), key=len)
    parts, done, columns = [], 0, sum(map(len, groups))
    for group in groups:
        own = frame[[name for name in frame.columns if name in group]].dropna(how="all")
        own = own if len(group) == frame.shape[1] else distinct(own)
        report = part_of(progress, done / columns, (done := done + len(group)) / columns)
        parts.append(Part(Numbers(own, {name: numbers.kinds[name] for name in own.columns}), options, report))
    return parts


def estimate(numbers: Numbers, test: SampleTest, options: Options, progress: Progress) -> Discovery:
    """`test` is the GIN test on the whole table, whose phases are shown first."""
    parts = split(numbers, options, progress)
    if whole := [part.size for part in parts] == [len(test.columns)]:
        parts[0].test = test
    tables = [of_table(part) for part in parts]
    readings = [chosen(part, table) for part, table in zip(parts, tables, strict=True)]
    story = Story(test, _phases(test, parts[0] if whole else None, options))
    if not whole:
        story.add(Stage("restart", _apart(parts, test), Graph(test.columns)))
    beliefs: dict[Edge, Belief] = {}
    warnings: list[Diagnostic] = []
    for reading, table in zip(readings, tables, strict=True):
        part, joins = reading.part, list(_joins(reading))
        graph = joins[-1][0].graph if joins else reading.graph
        assert graph
        edges = described(reading, table, graph, {edge: odds for _, edge, odds in joins})
        turned, own = believed(graph, edges, part.rules.knowledge)
        stages = [*reading.stages(), *(stage for stage, *_ in joins), *_turns(graph, turned)]
        names = story.tell(part.names, stages, part.phases.graph if part.has_phases else None)
        beliefs |= {(names.get(a, a), names.get(b, b)): belief for (a, b), belief in own.items()}
        warnings += _warnings(reading, joins)
    found = Discovery(
        graph=story.graph,
        steps=(),
        warnings=tuple(dict.fromkeys(warnings)),
        units=story.steps[-1].units,
        assumed=Checks(story.graph, test).untestable(),
        runners_up=tuple(replace(r, graph=story.rival(r.graph)) for last in readings[-1:] for r in last.runners_up()),
        method=readings[-1].method if readings else "correlations",
        transforms=tuple(curve for reading in readings for curve in reading.transforms),
    ).believing(beliefs)
    if found.graph.edges:
        story.add(Stage("orient", _oriented(found)), changed_edges=frozenset(found.grounds))
    return replace(found, steps=tuple(story.steps))


def described(reading: Reading, table: Features, graph: Graph, joins: dict[Edge, float]) -> dict[Edge, Features]:
    """The features of each edge of `graph`, which is the reading's with the `joins`."""
    part, shared = reading.part, table | of_reading(reading) | {reading.method: 1.0}
    evidence = reading.evidence() | {edge: {"link margin": strength(odds)} for edge, odds in joins.items()}
    known = [edge for edge in graph.edges if part.rules.knowledge.directs(edge, graph)]
    margins = {edge: own.get("link margin", 0) for edge, own in evidence.items()}
    shared["mean link margin"] = sum(margins.values()) / max(len(margins), 1)
    shared["mean hint"] = sum(own.get("hint", 0) for own in evidence.values()) / max(len(margins), 1)
    return {edge: shared | own | evidence[edge] for edge, own in of_edges(part, graph, known, table).items()}


def _phases(test: SampleTest, whole: Part | None, options: Options) -> tuple[DiscoveryStep, ...]:
    if whole and whole.has_phases:
        return whole.phases.steps
    if len(test.columns) <= WIDE:
        return search(test, options.limits, CAUTIOUS).steps
    why = f"The phases are slow on {len(test.columns):,} columns, so the search starts from the correlations."
    return (State(test, options.limits, Style()).step("start", "start", why, beyond_paper=True),)


def _apart(parts: list[Part], test: SampleTest) -> str:
    if not parts:
        return "No two columns show any dependence, so the graph has no edge."
    alone = [name for name in test.columns if not any(name in part.names for part in parts)]
    said = f"{quoted(alone)} show{'s' * (len(alone) == 1)} no dependence on any other column. " * bool(alone)
    if len(parts) == 1:
        return f"{said}The rest are searched on their own."
    return f"{said}The columns form {len(parts)} groups that are unrelated, and each is searched apart."


def _joins(reading: Reading) -> Iterator[tuple[Stage, Edge, float]]:
    graph, part = reading.graph, reading.part
    for (a, b), odds in unexplained(part.raw, part.options.nonlinear, graph):
        allowed = [edge for edge in ((a, b), (b, a)) if part.rules.knowledge.allows(edge, graph)]
        graph = graph.replace(
            edges=[*graph.edges, *allowed[:1]], bidirected=[*graph.bidirected, *[(a, b)] * (not allowed)]
        )
        why = f"{a} and {b} depend on each other, though weakly or not along a line, so they are joined."
        yield Stage("edit", why, graph), (allowed or [(a, b)])[0], odds


def _turns(graph: Graph, turned: Graph) -> Iterator[Stage]:
    if edges := [f"{a} → {b}" for a, b in turned.edges if b in graph.parents(a)]:
        yield Stage(
            "edit", f"The shapes of the columns favour {and_list(edges)}, so the graph takes that direction.", turned
        )


def _warnings(reading: Reading, joins: list[tuple[Stage, Edge, float]]) -> Iterator[Diagnostic]:
    yield from reading.warnings()
    graph, most = reading.graph, reading.part.rules.limits.max_parents
    if any(len(set(graph.parents(name)) - set(graph.latents)) >= most for name in graph.nodes):
        yield Diagnostic(f"The limit on a unit's parents ({most}) may have restricted the search.", "parents-limit")
    for stage, edge, _ in joins:
        yield Diagnostic(f"{stage.why} The relation may be nonlinear.", "nonlinear-link", columns=edge)


def _oriented(found: Discovery) -> str:
    counts = Counter(found.grounds.values())
    parts = [f"{phrase} ({counts[ground]})" for ground, phrase in GROUNDS.items() if counts[ground]]
    if not parts:
        return "The links are found, but the data show the direction of none beyond doubt."
    links = counted(len(found.graph.edges), "link")
    return f"The direction is settled for {len(found.grounds)} of {links}, by {and_list(parts)}."
