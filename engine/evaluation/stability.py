"""How much a discovered graph depends on the rows that happened to be drawn, and on the significance level.

A resample here is a bootstrap sample without its repeats: 63.2% of the rows. Repeated rows look like dependence to a
test of independence, which would then reject true statements far more often than α says. Clusters are drawn whole, and
rows in time order are drawn once their dependence has been taken out.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph, fresh_names
from engine.core.metrics import compare
from engine.core.parallel import run_all
from engine.core.progress import Progress, part_of, silent
from engine.search import discover
from engine.search.design.rows import dataset_of, independent_rows
from engine.search.design.serial import unlagged
from engine.search.gaps import whole_rows
from engine.sem import fit

ALPHAS = (0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05)
MAX_RESAMPLES = 100_000
SHARE_OF_ROWS = 0.632


@dataclass(frozen=True, kw_only=True)
class Stability:
    """How often the parts of `graph` came back. Every figure is a share of the resamples, from 0 to 1."""

    graph: Graph
    resamples: int
    rows: int
    """The number of rows in each resample. With clusters, that is on average."""
    edges: dict[Edge, float]
    """For each edge, how often it came back with the same direction."""
    links: dict[Edge, float]
    """For each edge and each two-headed edge, how often its ends were joined in any way."""
    clusters: dict[str, float]
    """For each latent, how often its match had the same children, cross-loadings aside."""
    absent: dict[Edge, float]
    """Edges between nodes that `graph` does not join, commonest first."""
    latent_counts: dict[int, float]
    together: pd.DataFrame = field(compare=False, repr=False)
    """For each two columns, how often they had a latent parent in common."""
    warnings: tuple[Diagnostic, ...] = ()
    undetermined: tuple[Edge, ...] = ()
    """Those edges of `graph` that its search did not claim. Empty if the graph was given."""


@dataclass(frozen=True, kw_only=True)
class SweepPoint:
    """What the search found at one significance level."""

    alpha: float
    graph: Graph
    undetermined: tuple[Edge, ...]
    chi2: float
    df: int
    bic: float


def bootstrap(
    frame: pd.DataFrame | Dataset,
    graph: Graph | None = None,
    *,
    resamples: int = 200,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **search: Any,
) -> Stability:
    """Repeat `discover(frame, **search)` on resamples, and count what recurs of `graph` (by default, its result)."""
    if not 1 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"{resamples:,} resamples were asked for. Choose between 1 and {MAX_RESAMPLES:,}.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Use a whole number from 0 up.")
    data, search = dataset_of(frame, search)
    read = independent_rows(data)
    columns, warnings = list(data.chosen), (*read.warnings, *whole_rows(read.numbers).warnings)
    undetermined: tuple[Edge, ...] = ()
    if graph is None:
        whole = discover(data, progress=part_of(progress, 0, 0), **search)
        graph, undetermined = whole.graph, whole.undetermined
    elif odd := sorted(set(graph.measured) ^ set(columns)):
        raise InputError(
            f"The graph's measured nodes and the table's columns differ in {quoted(odd)}. Make them agree."
        )

    data = unlagged(data) or data.counted()
    rows = int(SHARE_OF_ROWS * len(data.full))
    work = partial(_search_resample, data, graph, seed, search)
    outcomes = run_all(
        work, range(resamples), workers=workers, scheduler=scheduler, progress=progress, noun="resamples"
    )
    found = [outcome for outcome in outcomes if isinstance(outcome, Graph)]
    if refusals := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        why = f"{len(refusals):,} of {resamples:,} resamples of {rows:,} rows could not be searched. {refusals[0]}"
        if not found:
            raise InputError(why)
        warnings = (*warnings, Diagnostic(why, "resamples-refused"))
    return replace(_tally(graph, found, columns, rows, warnings), undetermined=undetermined)


def resample(data: Dataset, seed: int, number: int) -> Dataset:
    return data.take(data.draw(SHARE_OF_ROWS, np.random.default_rng([seed, number])))


def _search_resample(data: Dataset, graph: Graph, seed: int, search: dict[str, Any], number: int) -> Graph | str:
    """The graph found, with its latents named as in `graph`; or why there is none."""
    try:
        found = discover(resample(data, seed, number), **search).graph
    except InputError as error:
        return str(error)
    return found.renamed(matched_names(found, graph))


def matched_names(found: Graph, reference: Graph) -> dict[str, str]:
    """For each latent of `found`, the name of its match in `reference`, or else a name not in use there."""
    pairs = compare(found.replace(bidirected=()), reference.replace(bidirected=())).matching.items()
    columns = set(found.measured)
    matching = {a: b for a, b in pairs if found.descendants([a]) & reference.descendants([b]) & columns}
    spare = fresh_names("L", {*reference.nodes, *found.measured})
    return {latent: matching.get(latent) or next(spare) for latent in found.latents}


def _tally(
    graph: Graph, found: list[Graph], columns: list[str], rows: int, warnings: tuple[Diagnostic, ...]
) -> Stability:
    count, known = len(found), set(graph.nodes)
    arrows = Counter(edge for other in found for edge in other.edges)
    joined = Counter(link for other in found for link in _links(other))
    own = _links(graph)
    together = np.zeros((len(columns), len(columns)))
    for other in found:
        under = np.array([[latent in other.parents(name) for latent in other.latents] for name in columns], dtype=float)
        together += under @ under.T > 0
    absent = [edge for edge in arrows if known.issuperset(edge) and frozenset(edge) not in own]
    return Stability(
        graph=graph,
        resamples=count,
        rows=rows,
        edges={edge: arrows[edge] / count for edge in graph.edges},
        links={edge: joined[frozenset(edge)] / count for edge in (*graph.edges, *graph.bidirected)},
        clusters={name: sum(_recurs(name, graph, other) for other in found) / count for name in graph.latents},
        absent={edge: arrows[edge] / count for edge in sorted(absent, key=lambda edge: (-arrows[edge], edge))},
        latent_counts={k: times / count for k, times in sorted(Counter(len(g.latents) for g in found).items())},
        together=pd.DataFrame(together / count, columns, columns),
        warnings=warnings,
    )


def _links(graph: Graph) -> set[frozenset[str]]:
    return {frozenset(edge) for edge in (*graph.edges, *graph.bidirected)}


def _recurs(latent: str, graph: Graph, other: Graph) -> bool:
    if latent not in other.latents:
        return False
    # Measured children make the cluster; latent ones count only where there are no others.
    measured = set(graph.measured) if set(graph.children(latent)) - set(graph.latents) else None

    def children_of(one: Graph) -> tuple[set[str], set[str]]:
        children = {child for child in one.children(latent) if measured is None or child in measured}
        return {child for child in children if len(one.parents(child)) == 1}, children

    (own, children), (other_own, other_children) = children_of(graph), children_of(other)
    return own <= other_children and other_own <= children and len(children & other_children) >= min(len(children), 2)


def sweep_alpha(
    frame: pd.DataFrame | Dataset,
    alphas: Iterable[float] = ALPHAS,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **search: Any,
) -> tuple[SweepPoint, ...]:
    """Run `discover(frame, **search)` at each significance level, from the lowest up, and fit what it finds."""
    levels = sorted(set(alphas))
    if not levels or not all(0 < alpha < 1 for alpha in levels):
        raise InputError("Give one or more values of α, each between 0 and 1, such as 0.001.")
    data, search = dataset_of(frame, search)
    work = partial(_search_at, unlagged(data) or data.counted(), search)
    return tuple(run_all(work, levels, workers=workers, scheduler=scheduler, progress=progress, noun="values of α"))


def _search_at(data: Dataset, search: dict[str, Any], alpha: float) -> SweepPoint:
    keywords: dict[str, Any] = {**search, "alpha": alpha}
    found = discover(data, **keywords)
    fitted = fit(found.graph, data, missing="fiml" if data.has_gaps else "listwise")
    return SweepPoint(
        alpha=alpha, graph=found.graph, undetermined=found.undetermined, chi2=fitted.chi2, df=fitted.df, bic=fitted.bic
    )
