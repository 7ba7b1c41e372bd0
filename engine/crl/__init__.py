"""Recover hidden sources from their mixtures, with observed sources as auxiliaries (Kim et al. 2025).

    data = engine.crl.generate(graph)
    model = engine.crl.train(graph, data.x, data.observed)
    engine.crl.score(data.sources, model.encode(data.x), model.groups, model.auxiliaries).conditional_mcc

Importing this package does not load torch. Asking for `train`, `snapshots`, `load` or `Model` does.
"""

import importlib
from typing import TYPE_CHECKING, Any

from engine.crl.scenes import generate_images
from engine.crl.scores import score
from engine.crl.synthetic import generate
from engine.crl.variability import assumption_3

if TYPE_CHECKING:
    from engine.crl.model import Model, load
    from engine.crl.training import snapshots, train

__all__ = ["Model", "assumption_3", "generate", "generate_images", "load", "score", "snapshots", "train"]

_HOMES = {"Model": "model", "load": "model", "snapshots": "training", "train": "training"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"engine.crl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'engine.crl' has no attribute '{name}'")
