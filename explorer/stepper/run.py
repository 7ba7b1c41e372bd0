"""One search as the stepper shows it: what was asked for, and what came back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from engine import Graph, InputError, discover, simulate
from engine.gin import OracleTest
from engine.graph import Edge
from engine.metrics import Comparison, compare
from engine.polingam import DEFAULT_ALPHA, Discovery, discover_with_oracle, first_contradiction
from engine.progress import Progress, silent
from explorer.service import Cost, costs
from explorer.settings import Setting
from explorer.stepper import options
from explorer.stepper.scatter import Scatters
from explorer.stepper.stage import Stage, staged
from explorer.workspace import Dataset, Workspace


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that a search depends on, so that equal requests can share one result."""

    graph: Graph | None = None
    table: Dataset | None = None
    sampling: dict[str, Any] | None = None
    """Arguments of `simulate`. With a graph and none of these, the tests are exact."""
    search: dict[str, Any] = field(default_factory=dict)
    """Arguments of `discover`."""

    @property
    def summary(self) -> str:
        parts = [options.MODES[self.search.get("mode", "best")]]
        if self.table is None and self.sampling is None:
            return f"{parts[0]} · exact tests"
        if self.sampling is not None:
            parts.append("{rows:,} rows, {noise} noise, seed {seed}".format(**self.sampling))
        parts.append(f"α = {self.alpha:g}")
        if self.search.get("test") == "hsic":
            parts.append("HSIC")
        if self.search.get("indicators_only"):
            parts.append("indicators only")
        return " · ".join(parts)

    @property
    def alpha(self) -> float:
        return float(self.search.get("alpha") or DEFAULT_ALPHA)


@dataclass(frozen=True, eq=False)
class Run:
    request: Request
    found: Discovery
    stage: Stage
    comparison: Comparison | None
    """None where the truth is not known."""
    contradiction: int | None
    """The first step whose deciding test the exact oracle answers the other way."""

    @cached_property
    def truth(self) -> Graph | None:
        return self.request.graph and self.request.graph.expanded()

    @cached_property
    def oracle(self) -> OracleTest | None:
        return None if self.truth is None else OracleTest(self.truth)

    @cached_property
    def scatters(self) -> Scatters | None:
        return None if self.found.tested is None else Scatters(self.found.tested)


def requested(workspace: Workspace) -> Request:
    """The search that this tab's settings ask for."""
    source = options.SOURCE.value
    search: dict[str, Any] = {
        "mode": options.MODE.value,
        "max_parents": options.MAX_PARENTS.value,
        "max_unit_size": options.MAX_UNIT_SIZE.value,
    }
    if source != "exact":
        search |= {
            "alpha": options.ALPHA.value,
            "test": options.TEST.value,
            "indicators_only": options.INDICATORS_ONLY.value,
            "refine": options.REFINE.value,
        }
    if source == "table":
        table = workspace.table
        search |= {"forbidden": known_edges(options.FORBIDDEN, table), "required": known_edges(options.REQUIRED, table)}
        if tiers := [
            [name for name in tier if name in table.columns] for tier in options.TIERS.value if isinstance(tier, list)
        ]:
            search["tiers"] = tiers
        return Request(table=table, search=search)
    sampling = {"rows": options.ROWS.value, "noise": options.NOISE.value, "seed": options.SEED.value}
    return Request(graph=workspace.graph, sampling=sampling if source == "samples" else None, search=search)


def known_edges(setting: Setting[list[Any]], table: Dataset) -> list[Edge]:
    """A setting's edges between this table's columns. It may date from another table, or come from a damaged file."""
    pairs = [pair for pair in setting.value if isinstance(pair, list | tuple) and len(pair) == 2]
    return [(tail, head) for tail, head in pairs if tail in table.columns and head in table.columns]


def _cost(request: Request) -> Cost:
    if request.table is not None:
        return Cost.of_cells(len(request.table.frame) * len(request.table.columns))
    nodes = len(request.graph.nodes) + len(request.graph.bidirected) if request.graph else 0
    return Cost.of_cells(nodes * request.sampling["rows"]) if request.sampling else Cost(0, 0.05 + (nodes / 40) ** 3)


@costs(_cost)
def carried_out(request: Request, progress: Progress = silent) -> Run:
    truth = request.graph
    if request.table is not None:
        found = discover(request.table.chosen, **request.search, progress=progress)
        return Run(request, found, staged(found), None, None)
    if truth is None or not truth.nodes:
        raise InputError("The graph is empty. Choose an example, or add nodes on the Draw page.")
    if request.sampling is None:
        found = discover_with_oracle(truth, **request.search, progress=progress)
    else:
        found = discover(simulate(truth, **request.sampling), **request.search, progress=progress)
    stage = staged(found, truth.expanded())
    return Run(request, found, stage, compare(found.graph, truth), first_contradiction(found.steps, truth))
