"""A study's three long checks as jobs, each with what is kept of it when the app is updated."""

from collections.abc import Iterator, Sequence
from typing import Any

import engine
from engine import Graph
from engine.core import Progress
from engine.evaluation import ALPHAS, Confirmation, Stability, SweepPoint, bootstrap, confirm
from engine.formats import Table
from explorer.explore import charts, fit_tables, fit_wording, tables, wording
from explorer.service import Cost, costs, summarised, summary
from explorer.service.summary import Block, Picture, Words


def of_resampling(steady: Stability) -> Iterator[Block]:
    yield Words(wording.steadiness(steady))
    yield from (Words(said, "warning") for said in wording.cautions(steady.warnings))
    yield summary.Table.of(tables.clusters(steady))
    yield summary.Table.of(tables.recurrence(steady))
    if steady.graph.latents:
        yield Words("The share of resamples in which two columns had a hidden cause in common", "heading")
        yield Picture(charts.together(steady).svg)


def of_sweep(points: Sequence[SweepPoint]) -> Iterator[Block]:
    yield Words(wording.sweep(points))
    yield summary.Table.of(tables.sweep(points))


def of_confirmation(found: Confirmation) -> Iterator[Block]:
    yield Words(fit_wording.confirmation(found, {}))
    yield from (Words(said, "warning") for said in wording.cautions(found.warnings))
    yield summary.Table.of(fit_tables.confirmation(found))
    yield summary.Table.of(fit_tables.confirmed_links(found, {}))


def _cost(table: Table, repeats: int) -> Cost:
    return Cost.of_cells(len(table.full) * len(table.chosen), repeats)


@summarised(of_resampling)
@costs(lambda table, keywords, graph: _cost(table, keywords["resamples"]))
def resampled(
    table: Table, keywords: dict[str, Any], graph: Graph, progress: Progress, scheduler: str | None
) -> Stability:
    return bootstrap(table, graph, progress=progress, scheduler=scheduler, **keywords)


@summarised(of_sweep)
@costs(lambda table, keywords: _cost(table, len(ALPHAS)))
def swept(table: Table, keywords: dict[str, Any], progress: Progress, scheduler: str | None) -> tuple[SweepPoint, ...]:
    return tuple(engine.sweep_alpha(table, progress=progress, scheduler=scheduler, **keywords))


@summarised(of_confirmation)
@costs(lambda table, keywords: _cost(table, 1))
def confirmed(table: Table, keywords: dict[str, Any], progress: Progress) -> Confirmation:
    return confirm(table, progress=progress, **keywords)
