"""The Train page's jobs. What they give holds no tensor, so the server can show it without loading torch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import engine.crl
from engine import Graph
from engine.core import Progress
from engine.crl import Scores, Settings, paper, study
from explorer.service import Cost, File, costs
from explorer.service.config import MB

if TYPE_CHECKING:
    from engine.crl import Model

KEPT_PICTURES = 300
_TORCH = 250 * MB
_PICTURE, _FITTING, _FITTED = 48_000, 55_000, 10_000
"""Measured bytes for each picture, and more for each of the first so many, to which the encoder is fitted."""


@dataclass(frozen=True)
class Checks:
    """As a model's `checks`."""

    rows: int
    loss: float
    tied: dict[str, float]
    dependence: tuple[tuple[str, str, float, float], ...]
    agreement: dict[str, float]


@dataclass(frozen=True, eq=False)
class Trained:
    """A model's file, with what the page shows of it."""

    file: File
    checks: Checks
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    warnings: tuple[str, ...]
    diverged: bool
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    has_decoder: bool

    @classmethod
    def of(cls, model: "Model") -> "Trained":
        same = (getattr(model, field.name) for field in fields(cls)[2:])
        return cls(File("model.npz", model.to_bytes()), Checks(**vars(model.checks)), *same)

    @cached_property
    def loaded(self) -> "Model":
        return engine.crl.load(self.file.data)


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a run, as `engine.crl.study.Frame` has it."""

    step: int
    steps: int
    stage: str
    loss: float
    model: Trained
    scores: Scores | None
    floors: Mapping[str, Scores] | None
    points: tuple[np.ndarray, np.ndarray] | None
    held_out: Any = None
    """In the first frame of a run on generated data, rows of x that training never sees."""


def _frames(frames: Iterator[study.Frame], held_out: Any = None) -> Iterator[Frame]:
    for frame in frames:
        changes: dict[str, Any] = {"model": Trained.of(frame.model), "held_out": held_out}
        yield Frame(**(vars(frame) | changes))
        held_out = None


def _cost(data: str, rows: int, columns: int, options: Mapping[str, Any]) -> Cost:
    sizes = {name: options.get(name) for name in ("steps", "batch", "layers", "width", "starts")}
    settings = Settings.of(options["method"], **sizes)
    seconds = 3 + settings.steps / 100
    network = 40 * settings.starts * settings.layers * settings.width * (settings.batch + settings.width)
    if data == study.PICTURES:
        return Cost(
            _TORCH + network + _PICTURE * rows + _FITTING * min(rows, _FITTED),
            seconds + rows / 100,
            "Use fewer pictures",
            trains=True,
        )
    return Cost(_TORCH + network + 80 * rows * columns, seconds, "Use fewer rows or a smaller network", trains=True)


@costs(lambda graph, data, rows, options: _cost(data, rows, len(graph.nodes), options))
def on_generated(graph: Graph, data: str, rows: int, options: dict[str, Any], progress: Progress) -> Iterator[Frame]:
    progress(0, "Getting ready")
    made = study.make_data(graph, data, rows, options["seed"], progress)
    held_out = study.split(made)[1].x[: KEPT_PICTURES if data == study.PICTURES else None]
    return _frames(study.watch_scored(made, progress=progress, **options), held_out)


@costs(lambda graph, x, observed, options: _cost("", len(x), x.shape[1], options))
def on_table(
    graph: Graph, x: pd.DataFrame, observed: pd.DataFrame, options: dict[str, Any], progress: Progress
) -> Iterator[Frame]:
    progress(0, "Getting ready")
    return _frames(study.watch(graph, x, observed, progress=progress, **options))


def _comparing(graph: Graph, variants: Mapping[str, Any], seeds: Sequence[int], data: str, rows: int) -> Cost:
    each = [_cost(data, rows, len(graph.nodes), options) for options in variants.values()]
    memory = max(cost.memory for cost in each)
    return Cost(memory, len(seeds) * sum(cost.seconds for cost in each), each[0].cure, trains=True)


@costs(_comparing)
def compared(
    graph: Graph, variants: Mapping[str, Any], seeds: Sequence[int], data: str, rows: int, progress: Progress
) -> Iterator[study.Result]:
    return study.compare(graph, variants, seeds, process=data, rows=rows, progress=progress)


def _reproducing(parts: Sequence[str], repetitions: int, tuned: bool) -> Cost:
    each = [_cost("", paper.ABLATION_ROWS, 5, one) for part in parts for one in paper.variants(part, tuned).values()]
    seconds = repetitions * sum(cost.seconds for cost in each)
    return Cost(max(cost.memory for cost in each), seconds, "Use fewer repetitions", trains=True)


@costs(_reproducing)
def reproduced(parts: Sequence[str], repetitions: int, tuned: bool, progress: Progress) -> Iterator[paper.Trial]:
    return paper.trials(parts, repetitions, tuned=tuned, progress=progress)
