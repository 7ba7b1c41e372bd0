"""All that a search depends on, read from the tab's settings or from those of a pinned run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine import Graph
from engine.polingam import DEFAULT_ALPHA, natural
from engine.simulation import Dial
from explorer.shell.workspace import Workspace
from explorer.stepper import options, steering
from explorer.stepper.steering import Steering
from explorer.study import StudyTable
from explorer.study.names import LONGEST


@dataclass(frozen=True, kw_only=True)
class Request:
    """Equal requests share one result."""

    graph: Graph | None = None
    table: StudyTable | None = None
    """If there is a graph too, it is the true graph of this table."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The study's short names for the table's long ones."""
    sampling: dict[str, Any] | None = None
    """Arguments of `simulate`. With a graph and none of these, the tests are exact."""
    search: dict[str, Any] = field(default_factory=dict)
    """Arguments of `discover`."""
    dial: Dial | None = None
    steering: Steering = field(default_factory=Steering)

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
        parts += [str(self.dial)] * (self.dial is not None) + ["steered by you"] * bool(self.steering)
        return " · ".join(parts)

    @property
    def alpha(self) -> float:
        return float(self.search.get("alpha") or DEFAULT_ALPHA)

    @property
    def columns(self) -> tuple[str, ...]:
        """In the order by which links number them."""
        own = self.table.columns if self.table else self.graph.measured if self.graph else ()
        return tuple(self.names.get(name, name) for name in sorted(own, key=natural))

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
    study = workspace.study
    long = {name: short for name, short in study.names.items() if len(name) > LONGEST}
    asked = Request(table=study.table, names=long) if source == "table" else Request(graph=workspace.graph)
    steered = steering.read(values, asked.table, asked.columns)
    if asked.table is not None:
        for kind, said in study.work.known.arguments(study.table.columns).items():
            search[kind] = [tuple(long.get(name, name) for name in names) for names in said]
        return replace(asked, search=search, steering=steered)
    sampling = {setting.name: setting.within(values) for setting in options.OF_A_SAMPLE}
    kind, nodes = options.DIAL.within(values), tuple(map(str, options.DIAL_AT.within(values)))
    return Request(
        graph=workspace.graph,
        sampling=sampling if source == "samples" else None,
        search=search,
        dial=Dial(kind, nodes, options.AMOUNT.within(values) / 100) if kind != options.DIAL.default else None,
        steering=steered,
    )
