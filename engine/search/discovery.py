"""The entry point: a table in, a `Discovery` out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from engine.core.compiled import announcing
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list
from engine.core.graph import Edge
from engine.core.progress import Progress, silent
from engine.gin import sample_test
from engine.polingam.cautions import Signal
from engine.polingam.discovery import finish, judged, objections_of
from engine.polingam.search import search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, MOST_COLUMNS, Limits
from engine.polingam.steps import Discovery
from engine.search.gaps import whole_rows
from engine.search.knowledge import Knowledge
from engine.search.result import refined


def discover(
    frame: pd.DataFrame,
    *,
    mode: str = "best",
    alpha: float | None = None,
    test: str = "fast",
    indicators_only: bool = False,
    forbidden: Iterable[Edge] = (),
    required: Iterable[Edge] = (),
    tiers: Iterable[Iterable[str]] = (),
    types: Mapping[str, str] | None = None,
    refine: bool = True,
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
    progress: Progress = silent,
) -> Discovery:
    """Find the causal graph, latents included, behind the columns of `frame`.

    `mode="paper"` is Algorithms 1-5 and nothing else. `mode="best"` also postpones doubtful leaves and, unless `refine`
    is off, goes on to search for the graph that fits best. `alpha` is the level of each GIN test (0.001 if None), and
    `test` is "fast" or "hsic".

    `indicators_only` says that no column causes anything; `forbidden` and `required` are (cause, effect) pairs of
    columns; `tiers` are groups of columns in time order, none of which causes an earlier one. The search for the best
    graph obeys them, and keeps rows that have gaps. The phases alone drop such rows, and a warning names each conflict.

    `types` declares columns to be "number" or "ordinal", which otherwise follows from how many values they take.
    Columns that cannot be used raise `InputError`.
    """
    objections, limits = objections_of(mode), Limits(max_parents, max_unit_size)
    data = Dataset.of(frame).typed(types or {})
    columns = list(data.frame.columns)
    refining = refine and mode == "best" and len(columns) > 1
    if not refining and len(columns) > MOST_COLUMNS:
        raise InputError(
            f"The table has {len(columns):,} columns, and the phases alone take at most {MOST_COLUMNS}. Choose fewer, "
            'or use "Best estimate" with refinement.'
        )
    prepared = whole_rows(data) if refining else data.complete()
    knowledge = Knowledge.checked(columns, indicators_only, forbidden, required, tiers, max_parents)
    with announcing(progress) as progress:
        gin = sample_test(test, prepared.frame, alpha)
        signal = Signal.of(gin, data.kinds)
        if refining:
            used = data.frame.dropna(how="all")
            found = refined(used, data.kinds, gin, signal, knowledge, limits, progress)
        else:
            used, found = prepared.frame, judged(search(gin, limits, objections, progress), gin, signal)
            found = knowledge.claimed(found)
    warnings = [*prepared.warnings, *signal.cautions(), *found.warnings]
    if conflicts := knowledge.conflicts(found.graph):
        said = (
            f"The graph conflicts with what you specified: {and_list(conflicts)}. The published phases take no prior "
            'knowledge; "Best estimate" with refinement obeys it.'
        )
        warnings.append(Diagnostic(said, "knowledge-conflict"))
    return finish(replace(found, frame=used, tested=prepared.frame, warnings=tuple(warnings)))
