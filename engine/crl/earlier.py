"""Bring the header and the weights of a model of version 1 or 2 to version 3. It encodes as it did."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.auxiliary import select_auxiliaries
from engine.core.graph import Graph

Arrays = dict[str, NDArray[Any]]
Layers = Iterator[tuple[str, Arrays]]
SCALE_GAIN = 0.3


def upgraded(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    settings, method = header["settings"], header["settings"]["method"]
    if header["version"] == 1 and method != "graph-prior":
        settings = settings | {"clamp": 1.0, "reading": "labels", "optimiser": "adam"}
    layers = []
    if method != "ivae":
        old = {name.removeprefix("encoder."): array for name, array in arrays.items() if name.startswith("encoder.")}
        layers = list(_graph_prior(old) if method == "graph-prior" else _gin(old))
        arrays = {name: array for name, array in arrays.items() if not name.startswith("encoder.")}
        for place, (_, weights) in enumerate(layers):
            arrays |= {f"encoder.module_list.{place}.{name}": array for name, array in weights.items()}
    codes = header.get("codes") or [("saved", "warning", ())] * len(header["warnings"])
    selected = {*select_auxiliaries(Graph(**header["graph"])).selected} == {*header["auxiliaries"]}
    return header | {
        "version": 3,
        "settings": settings,
        "warnings": [(text, *code) for text, code in zip(header["warnings"], codes, strict=True)],
        "whole_graph": method == "graph-prior" and selected,
        "outside": (),
        "left_out": (),
        "layers": [kind for kind, _ in layers],
    }, arrays


def _graph_prior(old: Arrays) -> Layers:
    """Switches said which layers were in use. Each coupling moved one half, and then the halves changed places."""
    size, on = len(old["whiten"]), {name: name in old and old[name].any() for name in ("warps", "kinks", "scales")}
    if on["warps"]:
        yield "warp", {"log_slopes": old["log_slopes"], "knots": old["knots"][None]}
    yield "whiten", _linear(old["whiten"][None])
    swap = np.eye(size + 1, dtype=np.float32)
    swap[:size] = np.roll(swap[:size], -(size // 2), axis=0)
    yield "linear", {"matrix": old["linear"][:, 0]}
    for layer in range(old["inner"].shape[1]):
        if on["kinks"]:
            yield "kink", {"lean": old["kink"][:, layer], "log_softness": old["log_softness"][:, layer]}
        if old.get("couples", np.ones(1)).any():
            outer = np.hstack([old["scale"][:, layer] * SCALE_GAIN * on["scales"], old["shift"][:, layer]])
            width = outer.shape[2] - 1
            unused = np.zeros((1, width, size - size // 2 + 1)), np.zeros((1, size // 2 * 2, width + 1))
            yield "scale", _subnet("subnet1", old["inner"][:, layer], outer) | _subnet("subnet2", *unused)
        yield "linear", {"matrix": old["linear"][:, layer + 1] @ swap}


def _gin(old: Arrays) -> Layers:
    """Rows were multiplied from the right, with no bias, and last by a permutation."""
    *mixers, last = old["mixers"][0]
    yield "whiten", _linear(old["whiten"].T[None])
    for layer, mixer in enumerate(mixers):
        yield "linear", _linear(mixer.T[None])
        block = f"blocks.{layer}."
        yield "gin", {name.removeprefix(block): array for name, array in old.items() if name.startswith(block)}
    yield "linear", _linear((last @ old["naming"]).T[None])


def _linear(weight: NDArray[Any]) -> Arrays:
    return {"matrix": np.pad(weight, ((0, 0), (0, 0), (0, 1)))}


def _subnet(name: str, inner: NDArray[Any], outer: NDArray[Any]) -> Arrays:
    """The units were tanh(a), which is 2·sigmoid(2a) − 1."""
    weights, bias = outer[..., :-1], outer[..., -1:]
    outer = np.concatenate([2 * weights, bias - weights.sum(-1, keepdims=True)], -1)
    return {f"{name}.layers.0": 2 * inner, f"{name}.layers.1": outer}
