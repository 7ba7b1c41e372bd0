"""The entry point: a table in, a `Discovery` out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from engine.core.compiled import announcing
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list
from engine.core.graph import Edge
from engine.core.progress import Progress, part_of, silent
from engine.gin import sample_test
from engine.polingam.cautions import Signal
from engine.polingam.discovery import finish, judged, objections_of
from engine.polingam.search import search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, MOST_COLUMNS, Limits
from engine.polingam.steps import Discovery
from engine.search.climb.prior import Prior
from engine.search.climb.score import Score
from engine.search.design.context import joined
from engine.search.design.rows import Rows, independent_rows
from engine.search.estimate import estimate
from engine.search.gaps import whole_rows
from engine.search.knowledge import Knowledge
from engine.search.part import Options

_TRIED_SINGLY = 3
"""With more categories than this, the search tries only two cases: all of them are causes, or all are effects."""
_MARGIN = 2
"""In BIC points: how much better a graph must be in which a category is an effect, and not a cause."""


def discover(
    frame: pd.DataFrame | Dataset,
    *,
    mode: str = "best",
    alpha: float | None = None,
    test: str = "fast",
    indicators_only: bool = False,
    forbidden: Iterable[Edge] = (),
    required: Iterable[Edge] = (),
    tiers: Iterable[Iterable[str]] = (),
    types: Mapping[str, str] | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    time: str | None = None,
    refine: bool = True,
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
    score: type[Score] = Score,
    prior: Prior = Prior(),
    progress: Progress = silent,
) -> Discovery:
    """Find the causal graph, latents included, behind the columns of `frame`.

    `mode="paper"` is Algorithms 1-5 and nothing else. `mode="best"` also postpones doubtful leaves and, unless `refine`
    is off, goes on to search for the graph that fits best. `alpha` is the level of each GIN test (0.001 if None), and
    `test` is "fast" or "hsic".

    `indicators_only` says that no column causes anything; `forbidden` and `required` are (cause, effect) pairs of
    columns; `tiers` are groups of columns in time order, none of which causes an earlier one. The search for the best
    graph obeys them, and keeps rows that have gaps. The phases alone drop such rows, and a warning names each conflict.

    `types` declares columns to be "number", "ordinal" or "category", which otherwise follows from their values.
    `weights`, `cluster` and `time` name columns, in place of those that a table from `read_table` has for them.
    `score` and `prior` are what the search for the best graph minimises, and what it believes of graphs beforehand.
    Columns that cannot be used raise `InputError`.
    """
    objections, limits = objections_of(mode), Limits(max_parents, max_unit_size)
    design: dict[str, Any] = {"types": types, "weights": weights, "cluster": cluster, "time": time}
    table = Dataset.of(frame, **(design := {name: value for name, value in design.items() if value}))
    rows = independent_rows(table)
    knowledge = Knowledge.checked(table.chosen, indicators_only, forbidden, required, tiers, max_parents)

    def searched(rows: Rows, effects: Sequence[str], progress: Progress) -> Discovery:
        data, columns = rows.numbers, list(rows.numbers.frame.columns)
        refining, own = refine and mode == "best" and len(columns) > 1, knowledge.among(columns)
        if not refining and len(columns) > MOST_COLUMNS:
            raise InputError(
                f"The table has {len(columns):,} columns, and the phases alone take at most {MOST_COLUMNS}. Choose "
                'fewer, or use "Best estimate" with refinement.'
            )
        prepared = whole_rows(data) if refining else data.complete()
        gin = sample_test(test, prepared.frame, alpha)
        signal = Signal.of(gin, data.kinds)
        if refining:
            used = data.frame.dropna(how="all")
            found = estimate(data, gin, Options(own, limits, test, alpha, score, prior, not rows.contrasts), progress)
        else:
            used, found = prepared.frame, own.claimed(judged(search(gin, limits, objections, progress), gin, signal))
        warnings = (*rows.warnings, *prepared.warnings, *signal.cautions(), *found.warnings)
        found = replace(found, frame=used, tested=prepared.frame, warnings=warnings)
        return joined(found, rows.outside, effects, knowledge) if rows.outside else found

    # A category may be a cause or an effect of the columns. Each assumption gives a graph, and the best graph is kept.
    singly = [(name,) for name in rows.causes] if len(rows.causes) <= _TRIED_SINGLY else []
    ways = list(dict.fromkeys([(), *singly, rows.causes]))
    with announcing(progress) as progress:
        results = [
            searched(
                independent_rows(table, way) if way else rows,
                way,
                part_of(progress, k / len(ways), (k + 1) / len(ways)),
            )
            for k, way in enumerate(ways)
        ]
    found = results[0]
    if rows.causes:
        scores = [
            rows.outside[rows.causes[0]].bic(one.graph) + _MARGIN * len(way)
            for one, way in zip(results, ways, strict=True)
        ]
        found = results[scores.index(min(scores))]
    warnings = list(found.warnings)
    if conflicts := knowledge.conflicts(found.graph):
        said = (
            f"The graph conflicts with what you specified: {and_list(conflicts)}. The published phases take no prior "
            'knowledge; "Best estimate" with refinement obeys it.'
        )
        warnings.append(Diagnostic(said, "knowledge-conflict"))
    return finish(replace(found, warnings=tuple(warnings), tiers=knowledge.tiers, design=design))
