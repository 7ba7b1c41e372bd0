"""Check what a user hands to training, and turn it into arrays."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.numbers import FEW_VALUES
from engine.crl import columns
from engine.crl.linear import MAX_CLASSES, classes_in
from engine.crl.structure import check_graph

MIN_TRAINING_ROWS = 100
"""A tenth are kept for validation, and fewer than ten cannot choose among starts."""
ADVISED_ROWS = 2000
"""Below this, recovery falls off sharply: see the runs made hard in docs/benchmarks.md."""


@dataclass(frozen=True)
class Inputs:
    """Complete rows only, and x without the stray columns whose places are `left_out`.

    `shape` and `columns` are those of x as it came, and it has `columns` if it came as a DataFrame. `labels` has a
    column for each observed source, and `outside` names those that are not mixed into x.
    """

    x: NDArray[Any]
    labels: Array
    outside: tuple[str, ...]
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    left_out: tuple[int, ...]
    warnings: tuple[Diagnostic, ...]


def check_inputs(graph: Graph, x: Any, observed: Any, outside: Collection[str] | None = None) -> Inputs:
    """Raise `InputError` unless these can be trained on. `outside` is worked out from the data if it is not given."""
    check_graph(graph)
    if not isinstance(observed, pd.DataFrame):
        raise InputError(f"The observed sources must be a DataFrame with a column for {quoted(graph.measured)}.")
    if missing := [name for name in graph.measured if name not in observed.columns]:
        raise InputError(
            f"There is no column for the observed source {quoted(missing)}; there are {quoted(observed.columns)}. "
            "Name the columns as the graph does, or mark that source as hidden."
        )
    labels, values = coded(observed[list(graph.measured)]), mixtures(x)
    shape, names = values.shape[1:], tuple(map(str, x.columns)) if isinstance(x, pd.DataFrame) else None
    if len(values) != len(labels):
        raise InputError(f"x has {len(values):,} rows and the observed sources {len(labels):,}. Give the same rows.")
    if len(shape) == 1 and shape[0] < len(graph.latents):
        raise InputError(
            f"x has {shape[0]} columns, and the graph has {len(graph.latents)} hidden sources. "
            "Give x at least a column for each, or remove sources."
        )

    warnings: list[Diagnostic] = []
    left_out: tuple[int, ...] = ()
    keep = complete(values) & complete(labels)
    if len(shape) == 1 and keep.sum() >= MIN_TRAINING_ROWS:
        called = names or tuple(map(str, range(1, shape[0] + 1)))
        left_out, warnings = columns.strays(values[keep], labels[keep], called, len(graph.latents))
        values = np.delete(values, left_out, axis=1)
        keep = complete(values) & complete(labels)
    if not keep.all():
        gaps = f"{int((~keep).sum()):,} of {len(keep):,} rows have missing values and were left out."
        warnings.append(Diagnostic(gaps, "dropped-rows", "note"))
        values, labels = values[keep], labels[keep]
    warnings += _few_rows(graph, labels)

    words = [name for name in graph.measured if not _numeric(observed[name]) and observed[name].nunique() > 2]
    if outside is None:
        outside, guesses = columns.outside(graph, values, labels, words)
        warnings += guesses
    named = {*words, *([outside] if isinstance(outside, str) else outside)}
    if odd := sorted(named.difference(graph.measured)):
        raise InputError(
            f"Only an observed source can be outside x, and not {quoted(odd)}. Use {quoted(graph.measured)}."
        )
    beyond = tuple(name for name in graph.measured if name in named)
    for name, column in zip(graph.measured, labels.T, strict=True):
        if name in words and classes_in(column) is None:
            raise InputError(
                f"'{name}' has {len(np.unique(column)):,} classes in {len(column):,} rows. A class label may have up "
                f"to {MAX_CLASSES}, with several rows each. Merge some, or give it as numbers."
            )
        if name not in beyond and (distinct := len(np.unique(column))) <= FEW_VALUES:
            few = f"'{name}' takes only {distinct} values, and a source that is mixed into x should be continuous."
            warnings.append(Diagnostic(few, "few-values", columns=[name]))
    warnings += columns.surplus(values, len(graph.nodes) - len(beyond)) if values.ndim == 2 else []
    return Inputs(values, labels, beyond, shape, names, left_out, tuple(warnings))


def _few_rows(graph: Graph, labels: Array) -> Iterator[Diagnostic]:
    if len(labels) < MIN_TRAINING_ROWS:
        raise InputError(
            f"There are {len(labels)} complete rows. Training needs {MIN_TRAINING_ROWS}, and does well on thousands."
        )
    if flat := [name for name, column in zip(graph.measured, labels.T, strict=True) if not np.ptp(column)]:
        raise InputError(
            f"The observed source {quoted(flat)} is constant, so it says nothing. Remove it from the graph."
        )
    if len(labels) < ADVISED_ROWS:
        few = f"{len(labels):,} rows are few for this: the sources may be far off. Use {ADVISED_ROWS:,} or more."
        yield Diagnostic(few, "few-rows")


def coded(observed: pd.DataFrame) -> Array:
    """Observed sources as floats. Text and categories are numbered in the order in which their classes first appear."""
    frame = observed.copy()
    for place, (_, column) in enumerate(observed.items()):
        if not _numeric(column):
            frame.isetitem(place, np.where(column.isna(), np.nan, pd.factorize(column)[0]))
    return numbers(frame, "the observed sources")


def _numeric(column: pd.Series) -> bool:
    """Whether it holds numbers, even as text. A `category` column holds classes, whatever they are called."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return column.dtype.kind != "O" or bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())


def mixtures(x: Any) -> NDArray[Any]:
    """x as a table (rows × columns) of floats, or as pictures (rows × channels × height × width) in their own type."""
    if isinstance(x, pd.DataFrame):
        return numbers(x, "x")
    try:
        values = np.asarray(x)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError("x is not an array of numbers. Give an array whose rows all have the same length.") from error
    if values.ndim == 2:
        return numbers(pd.DataFrame(values, columns=range(1, values.shape[1] + 1)), "x")
    if values.ndim != 4:
        raise InputError(f"x has the shape {values.shape}. Give rows × columns, or rows × channels × height × width.")
    if values.shape[1] > 4 or min(values.shape[2:]) < 8 or values.shape[1] < 1:
        raise InputError(
            f"The pictures have the shape {values.shape[1:]}. Give 1 to 4 channels, first, of 8 × 8 or more."
        )
    if values.dtype.kind not in "buif" or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise InputError("The pictures hold values that are not finite numbers. Give bytes, or floats from 0 to 1.")
    return values


def numbers(frame: pd.DataFrame, what: str) -> Array:
    if repeated := list(dict.fromkeys(frame.columns[frame.columns.duplicated()])):
        raise InputError(f"In {what}, more than one column is named {quoted(repeated)}. Rename or remove one.")
    values = np.empty(frame.shape)
    for place, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "cMm":
                raise TypeError(column.dtype)
            values[:, place] = column.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"Column '{name}' of {what} is not numeric. Convert it, or leave it out.") from error
        if (wild := np.abs(values[:, place]) > 1e150).any():
            raise InputError(
                f"Row {int(wild.argmax()) + 1} of column '{name}' of {what} is infinite or huge. Correct or remove it."
            )
    return values


def complete(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have no gap."""
    if values.dtype.kind != "f":
        return np.ones(len(values), bool)
    return ~np.asarray(np.isnan(values).any(axis=tuple(range(1, values.ndim))))
