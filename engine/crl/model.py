"""A trained model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.shown import Shown
from engine.crl.inputs import complete, mixtures, numbers
from engine.crl.nets.decoder import SceneDecoder
from engine.crl.nets.encoder import Encoder
from engine.crl.nets.reducers import ImageEncoder, TableReducer
from engine.crl.nets.tensors import as_array, one_thread
from engine.crl.record import Record
from engine.formats.figures import Figure
from engine.formats.panel import Panel

CHUNK = 4096
# A table is unlike training's beyond this ratio of spreads or shift of a mean or, if it has few rows, size of a value.
SCALE_OFF, SHIFT_OFF, FEW_TO_COMPARE, WILD = 3.0, 1.5, 30, 10


class Networks(nn.Module):
    """x → `reducer` → `encoder` → standardised by `centre` and `spread` → the sources, in `units` (mean and spread)."""

    centre: Tensor
    spread: Tensor
    units: Tensor

    def __init__(self, reducer: TableReducer | ImageEncoder, encoder: Encoder) -> None:
        super().__init__()
        self.reducer, self.encoder = reducer, encoder
        self.decoder: SceneDecoder | None = None
        self.register_buffer("centre", torch.zeros(encoder.size))
        self.register_buffer("spread", torch.ones(encoder.size))
        self.register_buffer("units", torch.zeros(2, encoder.size, dtype=torch.float64))

    def standard(self, features: Tensor) -> Tensor:
        return (self.encoder.encode(features) - self.centre) / self.spread


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Record, Shown):
    """What `train` returns: the record of a run, and its networks."""

    _networks: Networks

    def figure(self) -> Figure:
        """The graph, with a tag on each auxiliary and an outline around sources that are recovered only together."""
        blocks = [group for group in self.groups if len(group) > 1]
        return Figure.of(Panel.of_result(self.graph, badges=dict.fromkeys(self.auxiliaries, "aux"), groups=blocks))

    def _summary(self) -> str:
        given = f"given {and_list(self.auxiliaries, 6)}" if self.auxiliaries else "with no auxiliary"
        trained = f"trained for {counted(self.steps, 'step')}" + ", diverged" * self.diverged
        doubts = sum(said.severity == "warning" for said in self.warnings)
        trained += f", with {counted(doubts, 'warning')}" * bool(doubts)
        return f"{counted(len(self.graph.latents), 'hidden source')} {given}, {trained}"

    def encode(self, x: Any) -> pd.DataFrame:
        """The sources of each row of x, a column for each that is mixed into x. A row with a gap gives NaN.

        Observed sources come in their own units. Hidden ones have mean 0, variance 1 and an arbitrary sign; sources
        that the graph cannot tell apart may bear each other's names.
        """
        index, values = x.index if isinstance(x, pd.DataFrame) else None, self._values(x)
        sources = np.full((len(values), len(self.sources)), np.nan)
        rows = np.flatnonzero(complete(values))
        with one_thread(), torch.no_grad():
            for first in range(0, len(rows), CHUNK):
                some = rows[first : first + CHUNK]
                sources[some] = self._sources(self._networks.reducer(values[some]))
        return pd.DataFrame(sources, columns=list(self.sources), index=index)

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
            names = self.columns or (x.columns if isinstance(x, pd.DataFrame) else range(1, self.shape[0] + 1))
            where = f" in {quoted(np.delete(np.array(list(names), str), self.left_out)[off].tolist())}" if each else ""
            found.append(
                f"This table is unlike the one that the model was trained on{where}: {how}. "
                "The estimates mean little until its units are the same."
            )
        return found

    def _values(self, x: Any) -> NDArray[Any]:
        if isinstance(x, pd.DataFrame) and self.mixtures is not None:
            x = x.rename(columns=str)
            if missing := [name for name in self.mixtures if name not in x.columns]:
                raise InputError(f"x has no column {quoted(missing)}. Give the columns that the model was trained on.")
            return mixtures(x[list(self.mixtures)])
        values = mixtures(x)
        if values.shape[1:] != self.shape:
            raise InputError(f"Each row of x has the shape {values.shape[1:]}. Give {self.shape}, as in training.")
        return np.delete(values, self.left_out, axis=1) if self.left_out else values

    def decode(self, sources: pd.DataFrame) -> NDArray[np.uint8]:
        """Pictures (rows × channels × height × width, at most 48 × 48) of sources such as `encode` gives."""
        if self._networks.decoder is None:
            raise InputError("This model has no decoder. Train on pictures, to the end, to get one.")
        if missing := [name for name in self.sources if name not in sources]:
            raise InputError(f"There is no column for the source {quoted(missing)}. Give one for every source.")
        mean, spread = self._networks.units.numpy()
        standard = (numbers(sources[list(self.sources)], "the sources") - mean) / spread
        if np.isnan(standard).any():
            raise InputError("The sources have missing values. Drop those rows before decoding.")
        with one_thread(), torch.no_grad():
            return (self._networks.decoder(torch.tensor(standard).float()) * 255).round().byte().numpy()

    def _sources(self, features: Tensor) -> Array:
        mean, spread = self._networks.units.numpy()
        return as_array(self._networks.standard(features)) * spread + mean

    def to_bytes(self) -> bytes:
        from engine.crl.storage import to_bytes

        return to_bytes(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).write_bytes(self.to_bytes())
        except OSError as error:
            raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from error
