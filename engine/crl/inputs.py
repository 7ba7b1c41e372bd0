"""Check what a user hands to training, and turn it into arrays."""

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
from engine.crl.linear import standardised

MIN_TRAINING_ROWS = 100
"""A tenth are kept for validation, and fewer than ten cannot choose among starts."""
ADVISED_ROWS = 2000
"""Below this, recovery falls off sharply: see the runs made hard in docs/benchmarks.md."""


@dataclass(frozen=True)
class Inputs:
    """Complete rows only. `columns` are x's names, if it came as a DataFrame."""

    x: NDArray[Any]
    labels: Array
    columns: tuple[str, ...] | None
    warnings: tuple[Diagnostic, ...]


def check_inputs(graph: Graph, x: Any, observed: Any) -> Inputs:
    if not isinstance(observed, pd.DataFrame):
        raise InputError(f"The observed sources must be a DataFrame with a column for {quoted(graph.measured)}.")
    if missing := [name for name in graph.measured if name not in observed.columns]:
        raise InputError(
            f"There is no column for the observed source {quoted(missing)}; there are {quoted(observed.columns)}. "
            "Name the columns as the graph does, or mark that source as hidden."
        )
    labels = numbers(observed[list(graph.measured)], "the observed sources")
    values = mixtures(x)
    columns = tuple(map(str, x.columns)) if isinstance(x, pd.DataFrame) else None
    if len(values) != len(labels):
        raise InputError(f"x has {len(values):,} rows and the observed sources {len(labels):,}. Give the same rows.")
    if values[:1].size < len(graph.nodes) and len(values):
        raise InputError(
            f"x has {values[0].size} columns, and the graph has {len(graph.nodes)} sources. Every source, observed or "
            "not, must be mixed into x: add columns to x (an observed source itself will do), or remove sources."
        )

    warnings = []
    keep = complete(values) & complete(labels)
    if not keep.all():
        warnings.append(
            Diagnostic(f"{int((~keep).sum()):,} of {len(keep):,} rows have gaps and were left out.", "dropped-rows")
        )
        values, labels = values[keep], labels[keep]
    if len(labels) < MIN_TRAINING_ROWS:
        raise InputError(
            f"There are {len(labels)} complete rows. Training needs {MIN_TRAINING_ROWS}, and does well on thousands."
        )
    if len(labels) < ADVISED_ROWS:
        warnings.append(
            Diagnostic(
                f"{len(labels):,} rows are few for this: the sources may be far off. Use {ADVISED_ROWS:,} or more.",
                "few-rows",
            )
        )
    for name, column in zip(graph.measured, labels.T, strict=True):
        if (distinct := len(np.unique(column))) == 1:
            raise InputError(f"The observed source '{name}' is constant, so it says nothing. Remove it from the graph.")
        if distinct <= FEW_VALUES:
            warnings.append(
                Diagnostic(
                    f"'{name}' takes only {distinct} values, and the methods assume continuous sources.",
                    "few-values",
                    columns=[name],
                )
            )
    if columns and len(columns) < len(values) / 10 and (alone := np.array(columns)[_unrelated(values, labels)]).size:
        warnings.append(
            Diagnostic(
                f"In x, {quoted(alone.tolist())} is unrelated to every other column, which a mixture seldom is. "
                "If it is an id or a label, leave it out: it takes the place of a source.",
                "unrelated-column",
                columns=alone.tolist(),
            )
        )
    return Inputs(values, labels, columns, tuple(warnings))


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


def _unrelated(values: Array, labels: Array) -> NDArray[np.bool_]:
    """Which columns of x the other columns and the observed sources predict no better than chance would."""
    table = standardised(np.hstack([values, labels])[:20_000])
    rows, width = table.shape
    inverse = np.linalg.inv(table.T @ table / rows + 1e-9 * np.eye(width))
    explained = 1 - 1 / np.diag(inverse)[: values.shape[1]]
    return np.asarray((explained < (width + 5 * np.sqrt(2 * width)) / rows) & (np.ptp(values, axis=0) > 0))
