"""What every part of the engine shares: the graph, the dataset, steps, diagnostics, errors and progress."""

from engine.core.dataset import DESIGN, Dataset
from engine.core.errors import WorkerLost, and_list, counted, quoted
from engine.core.graph import Edge, Mark, Point, fresh_names
from engine.core.links import chosen, leaning_text, leanings, percent, spelled
from engine.core.numbers import Prepared, standardise
from engine.core.progress import Progress, part_of, silent
from engine.core.source import source_digest
from engine.core.steps import Step

__all__ = [
    "DESIGN",
    "Dataset",
    "Edge",
    "Mark",
    "Point",
    "Prepared",
    "Progress",
    "Step",
    "WorkerLost",
    "and_list",
    "chosen",
    "counted",
    "fresh_names",
    "leaning_text",
    "leanings",
    "part_of",
    "percent",
    "quoted",
    "silent",
    "source_digest",
    "spelled",
    "standardise",
]
