"""The mathematics of Hidden Causes. The names in `__all__`, with `engine.crl`, are its public interface."""

import importlib
from typing import Any

from engine import _moved
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.simulation.linear import simulate

# These load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "parse_graph": "formats",
    "read_graph": "formats",
    "read_table": "formats",
    "discover": "search",
    "find_factors": "search",
    "discover_with_oracle": "polingam",
    "gin_test": "gin",
    "compare": "core.metrics",
    "fit": "sem",
    "compare_groups": "sem",
    "invariance": "sem",
    "confirm": "evaluation.confirmation",
    "bootstrap": "evaluation.stability",
    "sweep_alpha": "evaluation.stability",
    "d_separated": "auxiliary",
    "select_auxiliaries": "auxiliary",
}

__all__ = ["Diagnostic", "Graph", "InputError", "simulate", *_HOMES]

_moved.forward()


def __getattr__(name: str) -> Any:
    if name == "crl" or f"engine.{name}" in _moved.MOVED:
        return importlib.import_module(f"engine.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"engine.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'engine' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "crl"})
