"""The work on a study that goes beyond one search and its fit. Each function here is a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

import engine
from engine import Graph
from engine.core import Prepared, Progress
from engine.effects import Identification, identify
from engine.effects.estimates import Effect
from engine.evaluation import (
    correlations,
    pairwise_gin,
    shapes,
)
from engine.formats import MARKS, Panel
from engine.gin import sample_test
from engine.polingam import Discovery, Signal
from engine.search import independent_rows, whole_rows
from engine.sem import GroupComparison, Invariance
from explorer.study.rows import Rows
from explorer.study.work import Method

_MOST_DRAWN = 10


@dataclass(frozen=True, kw_only=True)
class Survey:
    numbers: pd.DataFrame
    """The chosen columns that can be drawn as numbers, in the rows that count."""
    tested: Prepared
    """The rows that the search reads, with any gaps filled, for the GIN tests."""
    shapes: pd.DataFrame
    correlations: pd.DataFrame
    signal: Signal


def survey(rows: Rows) -> Survey:
    independent, counted = independent_rows(rows.data), rows.data.counted()
    tested, frame = whole_rows(independent.numbers), counted.numbers(counted.numeric).frame
    seen = [frame[[name]].dropna() for name in frame] if counted.has_gaps else [frame]
    return Survey(
        numbers=frame,
        tested=tested,
        shapes=pd.concat(map(shapes, seen)),
        correlations=correlations(frame),
        signal=Signal.of(sample_test("fast", tested.frame, None), independent.numbers.kinds),
    )


def pairs(frame: pd.DataFrame, alpha: float, progress: Progress) -> pd.DataFrame:
    return pairwise_gin(sample_test("fast", frame, alpha), progress=progress)


class Compared(NamedTuple):
    """A model with factors is tested for invariance. Of any other, each group's weights are compared."""

    by: str
    keywords: Mapping[str, Any]
    result: Invariance | GroupComparison


def compared(rows: Rows, model: Graph | str, method: Method, by: str, progress: Progress) -> Compared:
    data, keywords = rows.of(model), rows.keywords(model, method.ungrouped())
    if (graph := rows.fitted(model).graph).latents:
        return Compared(by, keywords, engine.invariance(model, data, by, progress=progress, **keywords))
    keywords = rows.keywords(graph, Method())
    return Compared(by, keywords, engine.compare_groups(graph, data, by, **keywords))


class Answered(NamedTuple):
    keywords: Mapping[str, Any]
    effect: Effect
    paths: Identification
    """The paths from cause to outcome, with nothing adjusted for."""
    panel: Panel


def answered(model: Graph | Discovery, rows: Rows, keywords: dict[str, Any], progress: Progress) -> Answered:
    effect = engine.effect(model, rows.data, **keywords, progress=progress)
    paths, marks = identify(effect.graph, adjusted=()), effect.graph.marks.items()
    graph, lit = effect.graph, {name for edge in paths.causal.edges | paths.biasing.edges for name in edge}
    indicators = [
        name
        for name in set(graph.measured).difference(lit, graph.marks)
        if len(graph.nodes) > _MOST_DRAWN and not graph.children(name) and {*graph.parents(name)} & {*graph.latents}
    ]
    panel = Panel.of_result(
        graph.without(indicators),
        caption="The indicators of the hidden causes are not drawn." * bool(indicators),
        frame=(620, 420),
        undetermined=effect.undetermined,
        active=(effect.cause, effect.outcome),
        colors={name: MARKS[mark][0] for name, mark in marks},
        badges={name: MARKS[mark][1] for name, mark in marks},
        causal=paths.causal.edges,
        biasing=paths.biasing.edges | paths.biasing.pairs,
    )
    return Answered(keywords, effect, paths, panel)
