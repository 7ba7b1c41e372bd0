"""The mathematics of Hidden Causes. Its public interface is `__all__`, and the other names that the manual shows."""

import importlib
from typing import Any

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
    "adjustment_sets": "effects",
    "effect": "effects.estimates",
}
_PACKAGES = ("auxiliary", "crl", "effects", "formats", "polingam", "samples", "search", "sem")
"""Those that the manual shows."""

__all__ = ["Diagnostic", "Graph", "InputError", "simulate", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"engine.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"engine.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'engine' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_PACKAGES})
