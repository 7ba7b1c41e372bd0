"""A model's file.

It is a NumPy .npz archive that holds no pickle: one array a weight, and `header`, the UTF-8 bytes of a JSON object with
the format's version, the run's record and the kinds of the flow's layers.
"""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from engine.core.diagnostics import Diagnostic, Severity
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.crl.earlier import upgraded
from engine.crl.model import Model, Networks
from engine.crl.nets.decoder import SceneDecoder
from engine.crl.nets.encoder import VariationalEncoder
from engine.crl.nets.flow import Flow, Kind
from engine.crl.nets.reducers import reducer_for
from engine.crl.settings import Settings
from engine.crl.structure import check_graph
from engine.crl.trust import Checks

FORMAT, VERSION = "hidden-causes-model", 3
MAX_BYTES = 500_000_000


class _Header(msgspec.Struct):
    """The fields of a `Record`. Each warning is its text, code, severity and columns. iVAE has no `layers`."""

    graph: dict[str, Any]
    settings: dict[str, Any]
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    whole_graph: bool
    outside: tuple[str, ...]
    steps: int
    checks: Checks
    warnings: tuple[tuple[str, str, Severity, tuple[str, ...]], ...]
    diverged: bool
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    left_out: tuple[int, ...]
    has_decoder: bool
    layers: tuple[Kind, ...]


def to_bytes(model: Model) -> bytes:
    encoder = model._networks.encoder
    header = vars(model.record) | {
        "format": FORMAT,
        "version": VERSION,
        "graph": model.graph.to_dict(),
        "settings": dataclasses.asdict(model.settings),
        "checks": dataclasses.asdict(model.checks),
        "warnings": [(said, said.code, said.severity, said.columns) for said in model.warnings],
        "layers": encoder.kinds if isinstance(encoder, Flow) else (),
    }
    arrays: dict[str, Any] = {name: weight.numpy() for name, weight in model._networks.state_dict().items()}
    file = io.BytesIO()
    np.savez_compressed(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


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
        if header["version"] in (1, 2):
            header, arrays = upgraded(header, arrays)
        if header["version"] == VERSION:
            return _model(msgspec.convert(header, _Header), arrays)
    except (*damaged, zipfile.BadZipFile, zlib.error) as error:
        if error is too_large:
            raise
        raise InputError(f"{name} is not a Hidden Causes model, or is damaged. Save the model again.") from error
    raise InputError(f"{name} is a model of version {header['version']}, and this is {VERSION}. Upgrade Hidden Causes.")


def _model(header: _Header, arrays: dict[str, NDArray[Any]]) -> Model:
    graph, settings, shape = Graph(**header.graph), Settings(**header.settings), header.shape
    check_graph(graph)
    graph.require([*header.auxiliaries, *header.outside, *(name for group in header.groups for name in group)])
    names, hidden = [name for name in graph.nodes if name not in header.outside], len(graph.latents)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("weights that are not finite")
    if header.checks.tied.keys() != {*names} - {*graph.latents} or {*header.checks.agreement} - {*graph.latents}:
        raise ValueError("checks of other sources")
    # The header's sizes decide how much memory is taken, so they are held to the arrays that are really there.
    read = (shape[0] - len(header.left_out), *shape[1:])
    if len(shape) not in (1, 3) or read[0] > (len(arrays["reducer.centre"]) if len(shape) == 1 else 4):
        raise ValueError("a shape that does not fit the weights")
    if len(header.layers) > len(arrays) or len({*header.left_out}.intersection(range(shape[0]))) != len(
        header.left_out
    ):
        raise ValueError("layers or columns that are not there")
    if settings.method == "ivae":
        width, inputs = arrays["encoder.posterior.layers.0"].shape[1:]
        if sum(array.size for array in arrays.values()) < (settings.layers - 2) * width**2:
            raise ValueError("layers that are not there")
        encoder: Any = VariationalEncoder(len(names), inputs - 1 - len(names), settings.layers, width)
    else:
        encoder = Flow(len(names), header.layers, settings.width, settings.clamp)
    networks = Networks(reducer_for(read, len(names) - hidden, hidden), encoder)
    if header.has_decoder:
        networks.decoder = SceneDecoder(shape, graph, names, np.random.default_rng(0))
    networks.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    record: dict[str, Any] = msgspec.structs.asdict(header) | {"graph": graph, "settings": settings}
    record["warnings"] = tuple(Diagnostic(*said) for said in header.warnings)
    del record["layers"]
    return Model(**record, _networks=networks)
