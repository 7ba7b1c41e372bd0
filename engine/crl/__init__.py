"""Recover hidden sources from their mixtures, with observed sources as auxiliaries (Kim et al. 2025).

    data = engine.crl.generate(graph)
    model = engine.crl.train(graph, data.x, data.observed)
    engine.crl.score(data.sources, model.encode(data.x), model.groups, model.auxiliaries).conditional_mcc

Importing this package does not load torch. Asking for `train`, `snapshots`, `load` or `Model` does.
"""

import importlib
from typing import TYPE_CHECKING, Any

from engine.crl import paper, study
from engine.crl.ranking import headline, shared_sources, verdict
from engine.crl.scenes import MAX_IMAGES, generate_images
from engine.crl.scores import Scores, score
from engine.crl.settings import METHODS, VOLUMES, Settings
from engine.crl.structure import check_graph, undecided
from engine.crl.synthetic import MIN_DRAWN_ROWS, PROCESSES, generate
from engine.crl.tables import estimates_table, id_columns, naming_caveats, split_table
from engine.crl.trust import TRUSTED, distrusted
from engine.crl.variability import assumption_3

if TYPE_CHECKING:
    from engine.crl.model import Model, load
    from engine.crl.training import snapshots, train

__all__ = [
    "MAX_IMAGES",
    "METHODS",
    "MIN_DRAWN_ROWS",
    "PROCESSES",
    "TRUSTED",
    "VOLUMES",
    "Model",
    "Scores",
    "Settings",
    "assumption_3",
    "check_graph",
    "distrusted",
    "estimates_table",
    "generate",
    "generate_images",
    "headline",
    "id_columns",
    "load",
    "naming_caveats",
    "paper",
    "score",
    "shared_sources",
    "snapshots",
    "split_table",
    "study",
    "train",
    "undecided",
    "verdict",
]

_HOMES = {"Model": "model", "load": "model", "snapshots": "training", "train": "training"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"engine.crl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'engine.crl' has no attribute '{name}'")
