"""Turn the search's outcome into a `Discovery`: its steps, its arrows and what must be said beside it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, counted, quoted
from engine.core.numbers import Kind
from engine.core.progress import Progress
from engine.gin import SampleTest
from engine.polingam.cautions import Signal
from engine.polingam.directions import Checks
from engine.polingam.state import Limits, State, Style
from engine.polingam.steps import GROUNDS, Discovery, DiscoveryStep, RunnerUp
from engine.search.arrows import grounds
from engine.search.climb import Candidate
from engine.search.estimate import TOLERANCE, Estimator
from engine.search.grouped import grouped
from engine.search.hierarchy import Hierarchy
from engine.search.knowledge import Knowledge
from engine.search.leftovers import missing_links
from engine.search.measurement import Measurement
from engine.search.outcome import Climbed
from engine.search.reading import Reading
from engine.search.rules import Rules
from engine.search.story import Story
from engine.search.transforms import transform

MAX_ROWS = 100_000
"""Of a longer table, the search reads a random sample."""
_RUNNERS_UP = 4


def refined(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    test: SampleTest,
    signal: Signal,
    knowledge: Knowledge,
    limits: Limits,
    progress: Progress,
    *,
    nonlinear: bool,
) -> Discovery:
    """Run the phases, and go on to the best graph. `nonlinear` also joins parts that are dependent but uncorrelated."""
    if len(frame) > MAX_ROWS:
        frame = frame.iloc[Reading.of(frame).lottery.argsort()[:MAX_ROWS]]
    raw = Reading.of(frame)
    estimator = Estimator(raw, kinds, test, signal, Rules(raw.columns, knowledge, limits), progress)
    best = estimator.best()
    story = Story(raw.columns, test, estimator.phases.steps if estimator.phases else [_without_phases(test, limits)])
    story.names |= estimator.names
    blank = Discovery(graph=story.graph, steps=())
    if isinstance(best, Measurement):
        found = _measured(blank, best, story, knowledge)
    elif isinstance(best, Hierarchy):
        found = grouped(blank, best, story, estimator)
    else:
        found = _climbed(blank, best, story, frame, estimator)
    for (a, b), allowed in missing_links(story.graph, raw, knowledge) if nonlinear else ():
        key, graph = "edges" if allowed else "bidirected", story.graph
        why = f"{a} and {b} depend on each other, though weakly or not along a line, so they are joined."
        story.add("edit", why, graph.replace(**{key: [*getattr(graph, key), (a, b)]}))
        found = replace(
            found,
            warnings=(
                *found.warnings,
                Diagnostic(f"{why} The relation may be nonlinear.", "nonlinear-link", columns=(a, b)),
            ),
        )
    graph = story.graph
    found = knowledge.claimed(replace(found, graph=graph, units=story.steps[-1].units))
    if graph.edges:
        story.add("orient", _oriented(found), changed_edges=frozenset(found.grounds))
    return replace(found, steps=tuple(story.steps))


def _without_phases(test: SampleTest, limits: Limits) -> DiscoveryStep:
    why = f"The phases are slow on {len(test.columns):,} columns, so the search starts from the correlations."
    return State(test, limits, Style()).step("start", "start", why, beyond_paper=True)


def _measured(found: Discovery, measurement: Measurement, story: Story, knowledge: Knowledge) -> Discovery:
    for number, (why, graph) in enumerate(measurement.stages(story.graph.measured)):
        story.add("edit" if number else "restart", why, graph)
    said = (
        "The columns are read as indicators of factors, as a questionnaire's items are. Edges among them would not fit "
        "clearly better, and the data cannot prove either reading, so no arrow is claimed from them."
    )
    return replace(
        found,
        method="measurement",
        warnings=() if knowledge.indicators_only else (Diagnostic(said, "read-as-questionnaire", "note"),),
    )


def _climbed(found: Discovery, outcome: Climbed, story: Story, frame: pd.DataFrame, estimator: Estimator) -> Discovery:
    reading, best, rules = outcome.reading, outcome.best, estimator.rules
    curves = {
        name: transform(name, frame[name].to_numpy(float), values)
        for i, (name, values) in enumerate(zip(reading.columns, reading.values, strict=True))
        if i not in estimator.coarse
    }
    transforms = tuple(curve for name in frame.columns if (curve := curves.get(name)))
    bent = [curve.column for curve in transforms]
    if outcome.method in ("approximate", "curved"):
        story.add("transform", "No linear graph explains the table, so the search goes on with each column's ranks.")
    elif bent:
        why = f"A linear graph explains the table once {and_list(bent)} are straightened, each by a curve of its own."
        story.add("transform", why.replace(" are ", " is ", len(bent) == 1), changed_nodes=frozenset(bent))
    story.tell(best)
    story.renumber()
    others = _runners_up(outcome, rules)
    names = story.names
    return replace(
        found,
        method=outcome.method,
        transforms=transforms,
        grounds={
            (names[a], names[b]): ground
            for (a, b), ground in grounds(outcome, rules, estimator.coarse).items()
            if a in names
        },
        assumed=Checks(story.graph, estimator.test).untestable(),
        warnings=tuple(_warnings(outcome, rules, bent, bool(estimator.phases and estimator.phases.warnings))),
        runners_up=tuple(RunnerUp(story.like(c.dag), max(c.score - best.score, 0.0)) for c in others),
    )


def _runners_up(outcome: Climbed, rules: Rules) -> list[Candidate]:
    found: list[Candidate] = []
    for other in sorted(outcome.climber.seen.values(), key=lambda c: round(c.bound, 2)):
        if len(found) == _RUNNERS_UP and other.bound > found[-1].score:
            break
        if other.dag.key != outcome.best.dag.key and rules.allow(other.dag):
            found = sorted([*found, other], key=lambda c: round(c.score, 2))[:_RUNNERS_UP]
    return found


def _warnings(outcome: Climbed, rules: Rules, bent: list[str], phases_complained: bool) -> Iterator[Diagnostic]:
    dag, limits, dispersion = outcome.best.dag, rules.limits, outcome.best.dispersion
    if not outcome.climber.finished:
        said = "The search reached its limit on work before it had tried every edit: a better graph may exist."
        yield Diagnostic(said, "work-limit")
    if outcome.method in ("approximate", "curved"):
        yield Diagnostic(
            "No linear graph with independent noises explains this table: some relations are nonlinear, or many are "
            f"weak. So links under a partial correlation of about {TOLERANCE} are "
            "left out, and an arrow is claimed only where a stable collider or your own knowledge shows it.",
            "approximate",
        )
    elif dispersion > 1:
        yield Diagnostic(
            f"No graph that was tried fits the covariances exactly: at best, χ² is {dispersion:.1f} times its degrees "
            "of freedom.",
            "inexact-fit",
        )
    if outcome.method == "linear" and outcome.doubted:
        said = (
            "Bends in the edges would explain the table better: some relations are nonlinear, or the graph is wrong. "
            "So the data are not trusted to show any arrow."
        )
        yield Diagnostic(said, "bent")
    if outcome.method == "straightened" and bent:
        said = f"The graph is linear in {quoted(bent)} only through a curve that was learned from the data."
        yield Diagnostic(said, "straightened", "note", bent)
    # A limit may have bound the search if the graph reaches it, and the phases or the fit asked for more.
    if phases_complained or dispersion > 1:
        if dag.counts.most_parents == limits.max_parents:
            said = f"The limit on a unit's parents ({limits.max_parents}) may have bound the search."
            yield Diagnostic(said, "parents-limit")
        if dag.counts.largest_unit == limits.max_unit_size:
            said = f"The limit on the latents in a unit ({limits.max_unit_size}) may have bound the search."
            yield Diagnostic(said, "unit-limit")


def _oriented(found: Discovery) -> str:
    counts = Counter(found.grounds.values())
    parts = [f"{counts[ground]} on {phrase}" for ground, phrase in GROUNDS.items() if counts[ground]]
    if not parts:
        return "The links are found, but nothing in the data shows which way any of them points."
    return f"Of {counted(len(found.graph.edges), 'arrow')}, {len(found.grounds)} can be claimed: {and_list(parts)}."
