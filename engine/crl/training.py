"""Train any of the four methods, and watch it."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from engine.auxiliary import select_auxiliaries
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, part_of, silent
from engine.crl import trust
from engine.crl.inputs import Inputs, check_inputs
from engine.crl.linear import classes_in, correlations, standardised
from engine.crl.methods import baselines, graph_prior
from engine.crl.methods.task import OVERFIT, Checkpoint, Rows, Task
from engine.crl.model import Model, Networks
from engine.crl.nets.decoder import FIT_ROWS, SceneDecoder
from engine.crl.nets.encoder import Encoder
from engine.crl.nets.reducers import reducer_for
from engine.crl.nets.tensors import as_array, one_thread
from engine.crl.scores import dependence
from engine.crl.settings import Settings
from engine.crl.structure import Structure

VALIDATION_SHARE, MAX_VALIDATION = 0.1, 2000
# A run has diverged once its validation loss is this far above the untrained model's, in so many reports in a row.
BLOWN_UP, PATIENCE = 5.0, 3
# With fewer rows than this, the default number of steps shrinks in proportion, to avoid overfitting.
FULL_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One moment of a run. `loss` is on the validation rows, and `model` is built when first asked for."""

    step: int
    steps: int
    stage: str
    loss: float
    _build: Callable[[], Model] = field(repr=False)

    @cached_property
    def model(self) -> Model:
        with one_thread():
            return self._build()


def train(graph: Graph, x: Any, observed: pd.DataFrame, *, seed: int = 0, **options: Any) -> Model:
    """Learn to recover the graph's sources from their mixtures `x`, given the `observed` ones.

    It takes the options of `snapshots`. A run that diverges warns, and returns its last good state.
    """
    for snapshot in snapshots(graph, x, observed, seed=seed, **options):
        last = snapshot
    if last.model.diverged:
        warnings.warn(last.model.warnings[0], RuntimeWarning, stacklevel=2)
    return last.model


def snapshots(
    graph: Graph,
    x: Any,
    observed: pd.DataFrame,
    *,
    seed: int = 0,
    method: str = "graph-prior",
    auxiliaries: Iterable[str] | None = None,
    outside: Collection[str] | None = None,
    decoder: bool = True,
    device: str = "cpu",
    progress: Progress = silent,
    **settings: Any,
) -> Iterator[Snapshot]:
    """Train, yielding the untrained model, a snapshot every 50 steps, and the final model.

    `x` is rows × columns, or pictures as rows × channels × height × width. `observed` has a column for each node
    that is not latent; other columns are never read. With no `auxiliaries` the graph-prior flow is told the whole
    graph, and the other methods take its selection. `outside` names the observed sources that are not mixed into x,
    if x is not to say. `settings` are fields of `Settings`. With `decoder`, pictures also get a decoder. On the CPU, a
    seed repeats exactly.
    """
    chosen, inputs = Settings.of(method, seed=seed, **settings), check_inputs(graph, x, observed, outside)
    if auxiliaries is None and method != "graph-prior":
        auxiliaries = select_auxiliaries(graph).selected
    structure = Structure.of(graph, auxiliaries, inputs.outside)
    if settings.get("steps") is None:
        # On pictures the graph-prior flow starts close to its answer.
        most = 1 / 2 if inputs.x.ndim > 2 and method == "graph-prior" else 1
        chosen = replace(chosen, steps=round(chosen.steps * float(np.clip(len(inputs.x) / FULL_ROWS, 0.2, most))))
    run = _run(inputs, structure, chosen, _device(device), decoder and inputs.x.ndim > 2, progress)
    while True:
        with one_thread():  # entered anew for each stretch, so that the caller's own torch code is left as it was
            snapshot = next(run, None)
        if snapshot is None:
            return
        yield snapshot


def devices() -> list[str]:
    return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def _device(name: str) -> str:
    if name == "auto":
        return devices()[-1]
    if name not in devices():
        raise InputError(f"There is no device '{name}' here. Choose among {quoted([*devices(), 'auto'])}.")
    return name


def _run(
    inputs: Inputs, structure: Structure, settings: Settings, device: str, decoder: bool, progress: Progress
) -> Iterator[Snapshot]:
    start, end = (0.15, 0.65 if decoder else 1.0) if inputs.x.ndim > 2 else (0.0, 1.0)
    rng = np.random.default_rng([settings.seed, 1])
    prepared = _Prepared(inputs, structure, settings, device, rng, part_of(progress, 0, start))

    def snapshot(checkpoint: Checkpoint, stage: str, build: Callable[[], Model]) -> Snapshot:
        return Snapshot(checkpoint.step, checkpoint.steps, stage, checkpoint.loss, build)

    good: list[Checkpoint] = []
    bad = step = 0
    share = start
    try:
        for checkpoint in (graph_prior if settings.method == "graph-prior" else baselines).fit(prepared.task, settings):
            step = checkpoint.step
            bad = bad + 1 if good and not checkpoint.loss <= good[0].loss + BLOWN_UP else 0
            if not bad:
                good.append(checkpoint)
                yield snapshot(checkpoint, checkpoint.stage, partial(prepared.model, checkpoint))
            elif bad == PATIENCE or not math.isfinite(checkpoint.loss):
                break
            share = max(share, start + (end - start) * step / checkpoint.steps)
            progress(share, checkpoint.stage)
    except (np.linalg.LinAlgError, torch.linalg.LinAlgError):
        if not good:
            raise
        bad = PATIENCE

    last = good[-1]
    if bad:
        model = prepared.model(last)
        message = Diagnostic(
            f"Training diverged at step {step:,}, and stopped. The model is the last good one, from step "
            f"{last.step:,}. Lower the learning rate or the steps, or look for outliers in the data.",
            "diverged",
        )
        yield snapshot(last, "Diverged", partial(replace, model, diverged=True, warnings=(message, *model.warnings)))
        return
    best = min((checkpoint for checkpoint in good if checkpoint.stage == last.stage), key=lambda kept: kept.loss)
    kept = best if best.loss < last.loss - OVERFIT else last
    model = prepared.model(kept, last.rivals[: trust.RIVALS])
    read = {"graph-prior": structure.names, "paper": model.auxiliaries}.get(settings.method, ())
    doubts = trust.doubts(structure, model.checks, [name for name in model.checks.tied if name in read])
    model = replace(model, warnings=(*model.warnings, *doubts), has_decoder=decoder)
    if decoder:
        rows = prepared.rows[:FIT_ROWS]
        with torch.no_grad():
            sources = model._networks.standard(prepared.features[rows])
        model._networks.decoder = SceneDecoder(model.shape, model.graph, structure.names, rng)
        model._networks.decoder.fit(sources, inputs.x[rows], rng, part_of(progress, end, 1))
    progress(1.0, "Finished")
    yield Snapshot(last.step, last.step, "Finished", kept.loss, lambda: model)


class _Prepared:
    """The reduced data, split in two, and the way from a checkpoint to a whole model. It keeps no hold on x."""

    def __init__(
        self,
        inputs: Inputs,
        structure: Structure,
        settings: Settings,
        device: str,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        graph, self.settings = structure.graph, settings
        self.about: dict[str, Any] = {
            name: getattr(inputs, name) for name in ("outside", "shape", "columns", "left_out", "warnings")
        }
        order = rng.permutation(len(inputs.x))
        self.held_out, self.rows = np.split(order, [min(round(VALIDATION_SHARE * len(order)), MAX_VALIDATION)])
        inside = [name not in inputs.outside for name in graph.measured]
        labels, self.units = standardised(inputs.labels), np.array([np.zeros(structure.size), np.ones(structure.size)])
        self.units[:, structure.observed] = inputs.labels[:, inside].mean(axis=0), inputs.labels[:, inside].std(axis=0)

        self.reducer = reducer_for(inputs.x.shape[1:], len(structure.observed), len(structure.hidden))
        tied = labels[:, inside]
        self.features, geometry = self.reducer.fit(inputs.x, tied, self.rows, structure, rng, progress)
        context, owners = [labels[:, :0]], []
        for name in inputs.outside:
            label = labels[:, graph.measured.index(name)]
            context.append(label[:, None] if (table := classes_in(label)) is None else table)
            owners += [name] * context[-1].shape[1]
        parts = self.features.numpy(), tied, np.hstack(context), labels
        every = Rows(*(torch.tensor(part, dtype=torch.float32, device=device).T for part in parts))
        training, validation = (every.at(torch.from_numpy(rows)) for rows in (self.rows, self.held_out))
        self.task = Task(
            structure, tuple(owners), training, validation, geometry if geometry is None else geometry.to(device)
        )

    @torch.no_grad()
    def model(self, checkpoint: Checkpoint, rivals: Sequence[Callable[[], Encoder]] = ()) -> Model:
        task, structure = self.task, self.task.structure
        networks, some = Networks(self.reducer, checkpoint.export()), task.training.at(slice(5000))
        raw = networks.encoder.encode(some.x.T.cpu())
        networks.centre.copy_(raw.mean(0))
        networks.spread.copy_(raw.std(0).clamp(min=1e-9))
        networks.units.copy_(torch.tensor(self.units))
        upside_down = correlations(as_array(raw[:, structure.observed]), as_array(some.tied.T)).diagonal() < 0
        networks.spread[structure.observed] *= torch.tensor(np.where(upside_down, -1, 1))

        x, given = task.validation.x.T.cpu(), task.labels(task.validation, structure.auxiliaries)
        found = as_array(networks.standard(x))
        tied = correlations(found[:, structure.observed], as_array(task.validation.tied.T)).diagonal()
        agreement: dict[str, float] = {}
        if rivals:
            theirs = [as_array(build().encode(x))[:, structure.hidden] for build in rivals]
            shared = trust.agreement(found[:, structure.hidden], theirs, as_array(task.validation.labels.T))
            agreement = dict(zip(structure.graph.latents, shared.tolist(), strict=True))
        readable = {structure.names[node]: value for node, value in zip(structure.observed, tied.tolist(), strict=True)}
        left = dependence(pd.DataFrame(found, columns=structure.names), given, structure.groups)
        return Model(
            graph=structure.graph,
            auxiliaries=structure.auxiliaries,
            groups=structure.groups,
            whole_graph=structure.whole,
            settings=self.settings,
            steps=checkpoint.step,
            checks=trust.Checks(len(found), checkpoint.loss, readable, left, agreement),
            _networks=networks,
            **self.about,
        )
