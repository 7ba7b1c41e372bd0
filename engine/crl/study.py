"""One run, watched throughout, and scored against the true sources where they are known.

15% of the rows are then held out for scoring. Training never sees them, or any hidden source.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.crl.data.scenes import SCENES, generate_images
from engine.crl.data.synthetic import Data, generate
from engine.crl.inputs import coded, mixtures
from engine.crl.linear import residuals, standardised
from engine.crl.record import Record
from engine.crl.scores import Scores, linear_floor, score

__all__ = ["PICTURES", "Frame", "make_data", "scene_of", "split", "watch"]

if TYPE_CHECKING:
    from engine.crl.model import Model

HELD_OUT, MAX_HELD_OUT = 0.15, 5000
# Frames thin out as a long run goes on: each is at least this many times as far in as the one before.
THINNING = 1.02
POINTS = 400
PICTURES = "pictures"

M = TypeVar("M", bound=Record)


@dataclass(frozen=True, eq=False)
class Frame(Generic[M]):
    """A snapshot, with its scores and their floors if there is a truth.

    `points` are some rows, standardised: of the true sources and their matches, with what is given regressed out, or
    with no truth, of the auxiliaries and the hidden sources' estimates.
    """

    step: int
    steps: int
    stage: str
    loss: float
    model: M
    points: tuple[Array, Array]
    scores: Scores | None = None
    floors: Mapping[str, Scores] | None = None

    @property
    def floor(self) -> tuple[str, float]:
        """The name and the conditional MCC of the higher floor."""
        assert self.floors
        return max(((name, one.conditional_mcc) for name, one in self.floors.items()), key=lambda floor: floor[1])


def scene_of(graph: Graph) -> str | None:
    """The scene whose graph this is, if any."""
    return next((name for name, own in SCENES.items() if own == graph), None)


def make_data(graph: Graph, process: str, rows: int, seed: int, progress: Progress = silent) -> Data:
    """`process` is one of `PROCESSES`, or `PICTURES` for the graph of a scene."""
    if process != PICTURES:
        return generate(graph, rows, process=process, seed=seed)
    if (scene := scene_of(graph)) is None:
        raise InputError("Only the Pendulum and Flow graphs have pictures. Pick one of those, or other data.")
    return generate_images(scene, rows, seed=seed, progress=progress)


def split(data: Data) -> tuple[Data, Data]:
    """The rows to train on, and the complete rows to score on. A table may be sorted, so its rows are drawn."""
    cut = len(data.x) - min(round(HELD_OUT * len(data.x)), MAX_HELD_OUT)
    if not isinstance(data.x, pd.DataFrame):
        return data.rows(slice(cut)), data.rows(slice(cut, None))
    training, test = np.split(np.random.default_rng(0).permutation(len(data.x)), [cut])
    whole = ~np.hstack([data.x.isna(), data.sources.isna()])[test].any(axis=1)
    return data.rows(np.sort(np.concatenate([training, test[~whole]]))), data.rows(test[whole])


def watch(
    data: Data, *, given: Sequence[str] | None = None, live: bool = True, **options: Any
) -> Iterator["Frame[Model]"]:
    """The first and the last snapshot of a run, and if `live` those between. `options` go to `snapshots`.

    `given` is what to regress out before scoring: by default, the run's auxiliaries.
    """
    from engine.crl.training import snapshots

    training, test = split(data)
    training = training if data.has_truth else data
    due, floors = 0.0, None
    for snapshot in snapshots(data.graph, training.x, training.observed, **options):
        last = snapshot.stage in ("Finished", "Diverged")
        if last or due <= snapshot.step < snapshot.steps:
            due, model = snapshot.step * THINNING if live else np.inf, snapshot.model
            estimates, known, scores = model.encode(test.x), list(model.auxiliaries if given is None else given), None
            if data.has_truth:
                scores = score(test.sources, estimates, model.groups, known)
                floors = floors or {
                    "untrained": scores,
                    "linear": score(test.sources, _linear(model, test), model.groups, known),
                }
            points = _points(test, estimates, known, scores)
            frame = Frame(snapshot.step, snapshot.steps, snapshot.stage, snapshot.loss, model, points, scores, floors)
            yield _judged(frame) if last else frame


def _linear(model: Record, test: Data) -> pd.DataFrame:
    x = np.delete(mixtures(test.x), model.left_out, axis=1) if model.left_out else mixtures(test.x)
    return linear_floor(x, coded(test.sources[list(model.auxiliaries)]), len({*model.sources} - {*model.auxiliaries}))


def _points(test: Data, estimates: pd.DataFrame, known: list[str], scores: Scores | None) -> tuple[Array, Array]:
    given = coded(test.sources[known])
    if scores is None:
        across, up = standardised(given), standardised(estimates[list(test.graph.latents)].to_numpy())
    else:
        across, up = (
            standardised(residuals(table[list(names)].to_numpy(float), given))
            for table, names in ((test.sources, scores.sources), (estimates, scores.matched))
        )
        up *= np.where((across * up).sum(axis=0) < 0, -1, 1)
    return across[:POINTS].copy(), up[:POINTS].copy()


def _judged(frame: "Frame[Model]") -> "Frame[Model]":
    """A run that did no better than a floor says so among its model's warnings."""
    if frame.scores is None or frame.scores.conditional_mcc > frame.floor[1]:
        return frame
    said = Diagnostic(
        f"This run did not beat its {frame.floor[0]} floor: conditional MCC {frame.scores.conditional_mcc:.3f} against "
        f"{frame.floor[1]:.3f}. Training gained nothing here.",
        "below-floor",
    )
    return replace(frame, model=replace(frame.model, warnings=(*frame.model.warnings, said)))
