"""Recover hidden sources from their mixtures, with observed sources as auxiliaries (Kim et al. 2025).

    data = engine.crl.generate(graph)
    model = engine.crl.train(graph, data.x, data.observed)
    engine.crl.score(data.sources, model.encode(data.x), model.groups, model.auxiliaries).conditional_mcc

Importing this package does not load torch. Asking for `train`, `snapshots`, `load` or `Model` does.
"""

import importlib
from typing import TYPE_CHECKING, Any

from engine.crl import contest, paper, study, walks
from engine.crl.data.scenes import MAX_IMAGES, generate_images
from engine.crl.data.synthetic import MIN_DRAWN_ROWS, PROCESSES, Data, generate
from engine.crl.data.variability import assumption_3
from engine.crl.inputs import check_inputs
from engine.crl.record import Record
from engine.crl.scores import Scores, score
from engine.crl.settings import METHODS, VOLUMES, Settings
from engine.crl.structure import check_graph
from engine.crl.tables import estimates_table, from_table
from engine.crl.verdict import Comparison, compare

if TYPE_CHECKING:
    from engine.crl.model import Model
    from engine.crl.storage import load
    from engine.crl.training import snapshots, train

__all__ = [
    "MAX_IMAGES",
    "METHODS",
    "MIN_DRAWN_ROWS",
    "PROCESSES",
    "VOLUMES",
    "Comparison",
    "Data",
    "Model",
    "Record",
    "Scores",
    "Settings",
    "assumption_3",
    "check_graph",
    "check_inputs",
    "compare",
    "contest",
    "estimates_table",
    "from_table",
    "generate",
    "generate_images",
    "load",
    "paper",
    "score",
    "snapshots",
    "study",
    "train",
    "walks",
]

_HOMES = {"Model": "model", "load": "storage", "snapshots": "training", "train": "training"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"engine.crl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'engine.crl' has no attribute '{name}'")
