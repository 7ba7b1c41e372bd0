"""All that a search depends on, read from the tab's settings or from those of a pinned run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine import Graph
from engine.core import Edge
from engine.polingam import DEFAULT_ALPHA, Move, Overruling
from engine.simulation import Dial
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset, Workspace
from explorer.stepper import options, steering


@dataclass(frozen=True, kw_only=True)
class Request:
    """Equal requests share one result."""

    graph: Graph | None = None
    table: Dataset | None = None
    sampling: dict[str, Any] | None = None
    """Arguments of `simulate`. With a graph and none of these, the tests are exact."""
    search: dict[str, Any] = field(default_factory=dict)
    """Arguments of `discover`."""
    dial: Dial | None = None
    moves: tuple[tuple[int, Move], ...] = ()
    overrulings: tuple[Overruling, ...] = ()

    @property
    def summary(self) -> str:
        parts = [options.MODES[self.search.get("mode", "best")]]
        if self.sampling is not None:
            kind = self.sampling.get("kind", "paper")
            drawn = "{noise} noise".format(**self.sampling) if kind == "paper" else f"{kind} table"
            parts.append(f"{self.sampling['rows']:,} rows, {drawn}, seed {self.sampling['seed']}")
        parts.append("exact tests" if self.table is None and self.sampling is None else f"α = {self.alpha:g}")
        parts += ["HSIC"] * (self.search.get("test") == "hsic")
        parts += ["indicators only"] * bool(self.search.get("indicators_only"))
        parts += [str(self.dial)] * (self.dial is not None) + ["steered by you"] * self.steered
        return " · ".join(parts)

    @property
    def alpha(self) -> float:
        return float(self.search.get("alpha") or DEFAULT_ALPHA)

    @property
    def steered(self) -> bool:
        return bool(self.moves or self.overrulings)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.table.columns if self.table else self.graph.measured if self.graph else ()

    @property
    def truth(self) -> Graph | None:
        return self.dial.truth(self.graph) if self.graph and self.dial else self.graph


def run_settings() -> dict[str, Any]:
    """The settings that shape the run and are not at their defaults: what a pin keeps."""
    return {setting.name: setting.value for setting in options.OF_A_RUN if setting.value != setting.default}


def requested(workspace: Workspace, values: Mapping[str, Any]) -> Request:
    """The search that these values of the settings ask for."""
    source = options.SOURCE.within(values)
    names = ["mode", "max_parents", "max_unit_size"] + ["alpha", "test", "indicators_only", "refine"] * (
        source != "exact"
    )
    search = {setting.name: setting.within(values) for setting in options.OF_A_RUN if setting.name in names}
    table = workspace.table if source == "table" else None
    moves, overrulings = steering.read(values, table, table.columns if table else workspace.graph.measured)
    if table is not None:
        search |= {"forbidden": known_edges(options.FORBIDDEN, table), "required": known_edges(options.REQUIRED, table)}
        tiers = [tier for tier in options.TIERS.value if isinstance(tier, list)]
        if tiers:
            search["tiers"] = [[name for name in tier if name in table.columns] for tier in tiers]
        return Request(table=table, search=search, moves=moves, overrulings=overrulings)
    sampling = {setting.name: setting.within(values) for setting in options.OF_A_SAMPLE}
    kind, nodes = options.DIAL.within(values), tuple(map(str, options.DIAL_AT.within(values)))
    return Request(
        graph=workspace.graph,
        sampling=sampling if source == "samples" else None,
        search=search,
        dial=Dial(kind, nodes, options.AMOUNT.within(values) / 100) if kind != options.DIAL.default else None,
        moves=moves,
        overrulings=overrulings,
    )


def known_edges(setting: Setting[list[Any]], table: Dataset) -> list[Edge]:
    """A setting's edges between this table's columns. It may date from another table, or come from a damaged file."""
    pairs = [pair for pair in setting.value if isinstance(pair, list | tuple) and len(pair) == 2]
    return [(tail, head) for tail, head in pairs if tail in table.columns and head in table.columns]
