"""Import paths that were released and have since moved. Each gives the very module that now holds its names."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import pandas as pd

from engine.core.graph import Graph
from engine.core.progress import Progress, silent

MOVED = {
    "engine.data": "engine.core.dataset",
    "engine.errors": "engine.core.errors",
    "engine.experiments": "engine.evaluation.experiments",
    "engine.graph": "engine.core.graph",
    "engine.layout": "engine.drawing.layout",
    "engine.metrics": "engine.core.metrics",
    "engine.parallel": "engine.core.parallel",
    "engine.progress": "engine.core.progress",
    "engine.sem.factors": __name__,
    "engine.simulate": "engine.simulation.linear",
    "engine.stability": "engine.evaluation.stability",
    "engine.steps": "engine.core.steps",
}


def find_factors(frame: pd.DataFrame, *, progress: Progress = silent) -> Graph:
    """What `engine.sem.factors` offered: latents over the columns, none of which causes anything."""
    from engine.search import discover

    return discover(frame, indicators_only=True, progress=progress).graph


class _Forwarder:
    """A finder and loader, so that an old path costs nothing until it is imported."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def forward() -> None:
    sys.meta_path.append(_Forwarder())
    # A module's first import binds it to its package, and `engine.simulate` must stay the function.
    sys.modules["engine.simulate"] = importlib.import_module(MOVED["engine.simulate"])
