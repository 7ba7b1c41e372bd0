"""The Train page's jobs. What they give holds no tensor, so the server can show it without loading torch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import engine.crl
from engine import Graph
from engine.core import Progress
from engine.crl import Data, Record, Settings, contest, paper, study
from explorer.service import Cost, costs, summarised
from explorer.service.config import MB
from explorer.service.summary import File
from explorer.train import summaries

if TYPE_CHECKING:
    from engine.crl import Model

KEPT_PICTURES = 300
_TORCH = 300 * MB
_PICTURE, _FITTING, _FITTED = 48_000, 55_000, 10_000
"""The measured bytes for each picture, and the extra for each of the first `_FITTED`, to which the
encoder is fitted.
"""

Source = Data | tuple[Graph, str, int]
"""The user's table, or the graph, kind and rows of data to draw."""
Runs = Sequence[tuple[contest.Entry, int]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained(Record):
    """A model's record and its file. In a run's first frame, `held_out` has generated rows that training never sees."""

    file: File
    held_out: Any = None

    @cached_property
    def loaded(self) -> "Model":
        return engine.crl.load(self.file.data)


Frame = study.Frame[Trained]


def _data(source: Source, seed: int, progress: Progress) -> Data:
    return source if isinstance(source, Data) else study.make_data(*source, seed, progress)


def _cost(source: Source, each: Sequence[Mapping[str, Any]]) -> Cost:
    """The cost of runs with these options, one after another."""
    kind, rows = ("", len(source.x)) if isinstance(source, Data) else source[1:]
    columns = source.x.shape[1] if isinstance(source, Data) else len(source[0].nodes)
    memory = seconds = 0.0
    for options in each:
        sizes = {name: options.get(name) for name in ("steps", "batch", "layers", "width", "starts")}
        one = Settings.of(options["method"], **sizes)
        memory = max(memory, 80 * one.starts * one.layers * one.width * (one.tries * one.batch + one.width))
        seconds += 3 + one.steps / 100 + rows / 100 * (kind == study.PICTURES)
    if kind == study.PICTURES:
        memory, cure = memory + _PICTURE * rows + _FITTING * min(rows, _FITTED), "Use fewer pictures"
    else:
        memory, cure = memory + 80 * rows * columns, "Use fewer rows or a smaller network"
    return Cost(int(_TORCH + memory), seconds, cure, trains=True)


@summarised(summaries.of_training)
@costs(lambda source, options: _cost(source, [options]))
def trained(source: Source, options: dict[str, Any], progress: Progress) -> Iterator[Frame]:
    progress(0, "Getting ready")
    data, held_out = _data(source, options["seed"], progress), None
    if data is not source:
        held_out = study.split(data)[1].x[: KEPT_PICTURES if data.x.ndim > 2 else None]
    for frame in study.watch(data, progress=progress, **options):
        model = Trained(**vars(frame.model.record), file=File("model.npz", frame.model.to_bytes()), held_out=held_out)
        yield replace(cast(Frame, frame), model=model)
        held_out = None


@summarised(summaries.of_comparison)
@costs(lambda source, runs: _cost(source, [entry.options for entry, _ in runs]))
def compared(source: Source, runs: Runs, progress: Progress) -> Iterator[contest.Result]:
    return contest.run(lambda seed: _data(source, seed, lambda *_: None), runs, progress)


def _reproducing(parts: Sequence[str], repetitions: int, tuned: bool) -> Cost:
    each = [
        _cost((part.graph, part.process, part.rows), [entry.options for entry in paper.entries(name, tuned)])
        for name, part in paper.PARTS.items()
        if name in parts
    ]
    seconds = repetitions * sum(cost.seconds for cost in each)
    return Cost(max(cost.memory for cost in each), seconds, "Use fewer repetitions", trains=True)


@summarised(summaries.of_trials)
@costs(_reproducing)
def reproduced(parts: Sequence[str], repetitions: int, tuned: bool, progress: Progress) -> Iterator[paper.Trial]:
    return paper.trials(parts, repetitions, tuned=tuned, progress=progress)
