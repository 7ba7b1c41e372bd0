"""A trained model, and its file.

The file is a NumPy .npz archive that holds no pickle: one array a weight, and `header`, the UTF-8 bytes of a JSON
object with the format's version, the graph and the settings.
"""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic, Severity
from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.graph import Graph
from engine.core.shown import Shown
from engine.crl import baselines
from engine.crl.decoder import SceneDecoder
from engine.crl.descent import as_array, one_thread
from engine.crl.flow import Flow
from engine.crl.inputs import complete, mixtures, numbers
from engine.crl.reducers import ImageEncoder, TableReducer, reducer_for
from engine.crl.settings import Settings
from engine.crl.structure import check_graph
from engine.formats.figures import Figure
from engine.formats.panel import Panel

FORMAT, VERSION = "hidden-causes-model", 2
MAX_BYTES = 500_000_000
CHUNK = 4096
# A table is unlike training's beyond this ratio of spreads or shift of a mean or, if it has few rows, size of a value.
SCALE_OFF, SHIFT_OFF, FEW_TO_COMPARE, WILD = 3.0, 1.5, 30, 10
_NEW_IN_2 = ("encoder.kink", "encoder.log_softness", "encoder.kinks", "encoder.couples")


@dataclass(frozen=True)
class Checks:
    """What can be checked without the truth, on rows that were not trained on. Passing is no proof of recovery.

    `loss` is the method's own objective, in nats a row. `tied` is each observed source's correlation with its
    coordinate. `dependence` has, for each pair of groups, their names and the largest absolute correlation left given
    the auxiliaries, first of the values and then of their sizes. `agreement` is each hidden source's correlation with
    what other starts found: empty for a run of one start, or one that did not finish.
    """

    rows: int
    loss: float
    tied: dict[str, float]
    dependence: tuple[tuple[str, str, float, float], ...]
    agreement: dict[str, float] = dataclasses.field(default_factory=dict)


class Networks(nn.Module):
    """x → `reducer` → `encoder` → standardised by `centre` and `spread` → the sources, in `units` (mean and spread)."""

    centre: Tensor
    spread: Tensor
    units: Tensor

    def __init__(self, reducer: TableReducer | ImageEncoder, encoder: Flow | baselines.Baseline, size: int) -> None:
        super().__init__()
        self.reducer, self.encoder = reducer, encoder
        self.decoder: SceneDecoder | None = None
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        self.register_buffer("units", torch.zeros(2, size, dtype=torch.float64))

    def standard(self, features: Tensor) -> Tensor:
        return (self.encoder.encode(features) - self.centre) / self.spread


@dataclass(frozen=True, eq=False, repr=False)
class Model(Shown):
    """What `train` returns. `steps` counts the steps behind its weights, which a stopped run leaves short."""

    graph: Graph
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    settings: Settings
    steps: int
    checks: Checks
    warnings: tuple[Diagnostic, ...]
    diverged: bool
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    _networks: Networks = dataclasses.field(repr=False)

    @property
    def has_decoder(self) -> bool:
        return self._networks.decoder is not None

    def figure(self) -> Figure:
        """The graph, with a tag on each auxiliary and an outline around sources that are recovered only together."""
        blocks = [group for group in self.groups if len(group) > 1]
        return Figure.of(Panel.of_result(self.graph, badges=dict.fromkeys(self.auxiliaries, "aux"), groups=blocks))

    def _summary(self) -> str:
        given = f"given {and_list(self.auxiliaries, 6)}" if self.auxiliaries else "with no auxiliary"
        trained = f"trained for {counted(self.steps, 'step')}" + ", diverged" * self.diverged
        return f"{counted(len(self.graph.latents), 'hidden source')} {given}, {trained}"

    def encode(self, x: Any) -> pd.DataFrame:
        """The sources of each row of x, a column for each node of the graph. A row with a gap gives NaN.

        Observed sources come in their own units. Hidden ones have mean 0, variance 1 and an arbitrary sign; sources
        that the graph cannot tell apart may bear each other's names.
        """
        index, values = x.index if isinstance(x, pd.DataFrame) else None, self._values(x)
        sources = np.full((len(values), len(self.graph.nodes)), np.nan)
        rows = np.flatnonzero(complete(values))
        with one_thread(), torch.no_grad():
            for first in range(0, len(rows), CHUNK):
                some = rows[first : first + CHUNK]
                sources[some] = self._sources(self._networks.reducer(values[some]))
        return pd.DataFrame(sources, columns=list(self.graph.nodes), index=index)

    def mismatch(self, x: Any) -> list[str]:
        """Sentences on how a table differs from the one that the model was trained on, in ways that spoil `encode`."""
        values, found = self._values(x), []
        if values.ndim > 2:
            return []
        if isinstance(x, pd.DataFrame) and self.columns is None:
            found.append(
                f"The model does not know its columns' names, so it reads {quoted(x.columns)} in that order. "
                "Check that they are the columns it was trained on."
            )
        # In training these have mean 0 and variance 1: each of them if no column was dropped, or else on average.
        features = as_array(self._networks.reducer(values[complete(values)]))
        each = features.shape[1] == values.shape[1]
        if len(features) >= FEW_TO_COMPARE:
            spreads = features.std(axis=0) if each else np.sqrt(features.var(axis=0).mean(keepdims=True))
            shifts = np.abs(features.mean(axis=0)) / (1 if each else np.sqrt(features.shape[1]))
            off = ~((spreads > 1 / SCALE_OFF) & (spreads < SCALE_OFF) & (shifts < SHIFT_OFF))
            ratio = spreads[np.abs(np.log(spreads + 1e-300)).argmax()]
            how = f"up to {ratio:.3g} times the spread, and a mean up to {shifts.max():.3g} standard deviations away"
        else:
            off = (np.abs(features) > WILD).any(axis=0)
            how = f"values more than {WILD} standard deviations away"
        if off.any():
            names = self.columns or (x.columns if isinstance(x, pd.DataFrame) else range(1, len(off) + 1))
            where = f" in {quoted(np.array(list(names), str)[off].tolist())}" if each else ""
            found.append(
                f"This table is unlike the one that the model was trained on{where}: {how}. "
                "The estimates mean little until its units are the same."
            )
        return found

    def _values(self, x: Any) -> NDArray[Any]:
        if isinstance(x, pd.DataFrame) and self.columns is not None:
            x = x.rename(columns=str)
            if missing := [name for name in self.columns if name not in x.columns]:
                raise InputError(f"x has no column {quoted(missing)}. Give the columns that the model was trained on.")
            x = x[list(self.columns)]
        values = mixtures(x)
        if values.shape[1:] != self.shape:
            raise InputError(f"Each row of x has the shape {values.shape[1:]}. Give {self.shape}, as in training.")
        return values

    def decode(self, sources: pd.DataFrame) -> NDArray[np.uint8]:
        """Pictures (rows × channels × height × width, at most 48 × 48) of sources such as `encode` gives."""
        if self._networks.decoder is None:
            raise InputError("This model has no decoder. Train on pictures, to the end, to get one.")
        if missing := [name for name in self.graph.nodes if name not in sources]:
            raise InputError(f"There is no column for the source {quoted(missing)}. Give one for every source.")
        mean, spread = self._networks.units.numpy()
        standard = (numbers(sources[list(self.graph.nodes)], "the sources") - mean) / spread
        if np.isnan(standard).any():
            raise InputError("The sources have gaps. Drop those rows before decoding.")
        with one_thread(), torch.no_grad():
            return (self._networks.decoder(torch.tensor(standard).float()) * 255).round().byte().numpy()

    def _sources(self, features: Tensor) -> Array:
        mean, spread = self._networks.units.numpy()
        return as_array(self._networks.standard(features)) * spread + mean

    def to_bytes(self) -> bytes:
        plain = ("auxiliaries", "groups", "steps", "warnings", "diverged", "shape", "columns", "has_decoder")
        header = {"format": FORMAT, "version": VERSION, "graph": self.graph.to_dict()}
        header |= {name: getattr(self, name) for name in plain}
        header |= {"settings": dataclasses.asdict(self.settings), "checks": dataclasses.asdict(self.checks)}
        header["codes"] = [(said.code, said.severity, said.columns) for said in self.warnings]
        arrays: dict[str, Any] = {name: weight.numpy() for name, weight in self._networks.state_dict().items()}
        file = io.BytesIO()
        np.savez_compressed(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).write_bytes(self.to_bytes())
        except OSError as error:
            raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from error


class _Header(msgspec.Struct):
    version: int
    graph: dict[str, Any]
    settings: dict[str, Any]
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    steps: int
    checks: Checks
    warnings: tuple[str, ...]
    diverged: bool
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    has_decoder: bool
    codes: tuple[tuple[str, Severity, tuple[str, ...]], ...] = ()
    """Each warning's code, severity and columns. Older files have none."""


def load(source: str | os.PathLike[str] | bytes) -> Model:
    """Read a model from a path, or from the bytes of its file. Nothing in the file is run."""
    name = "The file" if isinstance(source, bytes) else f"'{source}'"
    too_large = InputError(f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB for a model. Choose another.")
    try:
        if (len(source) if isinstance(source, bytes) else os.stat(source).st_size) > MAX_BYTES:
            raise too_large
        if isinstance(source, bytes):
            data = source
        else:
            with open(source, "rb") as file:
                data = file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    damaged = (ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise too_large
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if header["version"] in (1, VERSION):
            return _model(msgspec.convert(header, _Header), arrays)
    except (*damaged, zipfile.BadZipFile, zlib.error) as error:
        if error is too_large:
            raise
        raise InputError(f"{name} is not a Hidden Causes model, or is damaged. Save the model again.") from error
    raise InputError(f"{name} is a model of version {header['version']}, and this is {VERSION}. Upgrade Hidden Causes.")


def _model(header: _Header, arrays: dict[str, NDArray[Any]]) -> Model:
    old = header.version == 1
    graph, settings = Graph(**header.graph), Settings(**header.settings)
    if old and settings.method != "graph-prior":
        settings = dataclasses.replace(settings, clamp=1.0, reading="labels", optimiser="adam")
    check_graph(graph)
    auxiliaries, groups = header.auxiliaries, header.groups
    graph.require([*auxiliaries, *(name for group in groups for name in group)])
    shape, size = header.shape, len(graph.nodes)
    # The header's sizes decide how much memory is taken, so they are held to the arrays that are really there.
    if len(shape) not in (1, 3) or shape[0] > (len(arrays["reducer.centre"]) if len(shape) == 1 else 4):
        raise ValueError("a shape that does not fit the weights")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("weights that are not finite")
    encoder = (
        Flow(size, settings.layers, settings.width)
        if settings.method == "graph-prior"
        else baselines.build(size, len(auxiliaries), settings)
    )
    networks = Networks(reducer_for(shape, graph), encoder, size)
    if header.has_decoder:
        networks.decoder = SceneDecoder(shape, graph, np.random.default_rng(0))
    # Version 1 had no kinks, and a new flow has them switched off.
    kinkless = {name: value for name, value in networks.state_dict().items() if old and name in _NEW_IN_2}
    networks.load_state_dict(kinkless | {name: torch.tensor(array) for name, array in arrays.items()})
    if header.checks.tied.keys() != {*graph.measured} or {*header.checks.agreement} not in (set(), {*graph.latents}):
        raise ValueError("checks of other sources")
    codes = header.codes or (("saved", "warning", ()),) * len(header.warnings)
    return Model(
        graph,
        auxiliaries,
        groups,
        settings,
        header.steps,
        header.checks,
        tuple(Diagnostic(text, *code) for text, code in zip(header.warnings, codes, strict=True)),
        header.diverged,
        shape,
        header.columns,
        networks,
    )
