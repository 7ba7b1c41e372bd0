"""The parts of the "Step through" page, and the ways in from other pages."""

from collections.abc import Iterable

from engine import Graph
from engine.core import Edge
from explorer.shell.navigation import go
from explorer.shell.workspace import Dataset, workspace
from explorer.stepper import options

__all__ = ["open_graph", "open_table"]


def open_graph(graph: Graph | None = None) -> None:
    """Step through the search on this graph, or on the current one."""
    if graph is not None:
        workspace().set_graph(graph)
    if options.SOURCE.value == "table":
        options.SOURCE.reset()
    options.STEP.reset()
    go("step_through")


def open_table(
    table: Dataset,
    *,
    mode: str = "best",
    alpha: float | None = None,
    indicators_only: bool = False,
    refine: bool = True,
    forbidden: Iterable[Edge] = (),
    required: Iterable[Edge] = (),
    tiers: Iterable[Iterable[str]] = (),
) -> None:
    """Step through the search that `engine.discover` makes on this table with these arguments."""
    workspace().set_table(table)
    options.SOURCE.set("table")
    options.MODE.set(mode)
    options.ALPHA.set(alpha or options.ALPHA.default)
    options.INDICATORS_ONLY.set(indicators_only)
    options.REFINE.set(refine)
    options.FORBIDDEN.set([list(edge) for edge in forbidden])
    options.REQUIRED.set([list(edge) for edge in required])
    options.TIERS.set([list(tier) for tier in tiers])
    for setting in (options.TEST, options.MAX_PARENTS, options.MAX_UNIT_SIZE, options.STEP, options.PINNED):
        setting.reset()
    go("step_through")
