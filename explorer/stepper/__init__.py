"""The parts of the "Step through" page, and the ways in from other pages."""

from engine import Graph
from explorer.shell.navigation import go
from explorer.shell.workspace import workspace
from explorer.stepper import options, steering

__all__ = ["open_graph", "open_study"]


def open_graph(graph: Graph | None = None) -> None:
    """Step through the search on this graph, or on the current one."""
    if graph is not None:
        workspace().set_graph(graph)
    if options.SOURCE.value == "table":
        options.SOURCE.reset()
    options.STEP.reset()
    options.WELCOMED.set(True)
    go("step_through")


def open_study(mode: str = "best", step: int = 0) -> None:
    """Step through the search of the current study."""
    search = workspace().study.work.search
    options.SOURCE.set("table")
    options.MODE.set(mode)
    options.ALPHA.set(search.alpha)
    options.INDICATORS_ONLY.set(search.indicators_only and mode == "best")
    options.REFINE.set(search.refine)
    options.STEP.set(step)
    for setting in (options.TEST, options.MAX_PARENTS, options.MAX_UNIT_SIZE, options.PINNED):
        setting.reset()
    steering.forget()
    go("step_through")
