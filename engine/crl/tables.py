"""A user's own table: which columns go in, and the table of estimates that comes out."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.crl.structure import interchangeable
from engine.formats import Table
from engine.search.design.rows import representative

ESTIMATE = "{}_estimate"
MOSTLY_DISTINCT = 0.9
"""Whole numbers that differ in this share of the rows, in a table of fractions, are taken for ids."""


def id_columns(frame: pd.DataFrame) -> list[str]:
    """The numeric columns that look like ids, whatever their names.

    They hold whole numbers that only rise or only fall or, in a table of fractions, that nearly all differ.
    """
    numeric = {name: column.dropna() for name, column in frame.select_dtypes("number").items()}
    whole = [name for name, column in numeric.items() if column.nunique() > 10 and (column % 1 == 0).all()]
    return [
        str(name)
        for name in whole
        if numeric[name].is_monotonic_increasing
        or numeric[name].is_monotonic_decreasing
        or (len(whole) < len(numeric) / 2 and numeric[name].nunique() > MOSTLY_DISTINCT * len(numeric[name]))
    ]


def _as_numbers(data: Dataset, named: Iterable[str] = ()) -> pd.DataFrame:
    """The chosen columns of numbers, and those of the `named` that it has. A category of two values is 0 and 1."""
    chosen = (name for name in data.chosen if data.type_of(name) in ("number", "ordinal"))
    wanted = {*chosen, *named}
    return data.numbers(name for name in data.full.columns if name in wanted).frame


def split_table(
    graph: Graph, table: pd.DataFrame | Dataset, sources: Mapping[str, str], columns: Sequence[str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """x and the observed sources, from one table.

    `sources` gives an observed source's column, where that is not its own name. x is `columns`: by default all the
    columns that are no ids and are not named after a source, and the observed sources too if those are too few.
    The rows are those that a search would read: repeated records count once, and weighted rows are drawn by weight.
    """
    taken = [sources.get(name, name) for name in graph.measured]
    frame = _as_numbers(representative(Dataset.of(table)), [*taken, *(columns or ())])
    if unknown := [name for name in sources if name not in graph.measured]:
        raise InputError(f"The graph has no observed source {quoted(unknown)}. It has {quoted(graph.measured)}.")
    if missing := [name for name in (*taken, *(columns or ())) if name not in frame.columns]:
        raise InputError(
            f"The table has no numeric column {quoted(missing)}; it has {quoted(frame.columns)}. "
            "Say which column holds each observed source, and which are the mixtures."
        )
    if shared := [name for name in dict.fromkeys(taken) if taken.count(name) > 1]:
        raise InputError(f"Two observed sources have the column {quoted(shared)}. Give each a column of its own.")
    if not columns:
        left_out = {*taken, *graph.latents, *id_columns(frame)}
        columns = [name for name in frame.columns if name not in left_out]
        columns += taken * (len(columns) < len(graph.nodes))
    return frame[list(columns)], frame[taken].set_axis(list(graph.measured), axis=1)


def estimates_table(
    encode: Callable[[pd.DataFrame], pd.DataFrame], read: Table, mixtures: Sequence[str]
) -> pd.DataFrame:
    """Every column but the `mixtures`, as it was typed, and then the sources that `encode` recovers, under new names.

    Empty rows go where the file had skipped ones, so that each row stands where it stood in the file.
    """
    table, skipped = read.as_typed(name for name in read.full.columns if name not in mixtures), read.skipped
    for name, column in encode(read.numbers(mixtures).frame).items():
        title = ESTIMATE.format(name)
        while title in read.full.columns or title in table.columns:
            title += "_new"
        table[title] = column.to_numpy()
    table = table.astype(dict.fromkeys(table.select_dtypes("integer").columns, "Int64"))
    rows = np.arange(len(table) + len(skipped))
    return table.set_axis(np.delete(rows, list(skipped))).reindex(rows)


def naming_caveats(graph: Graph) -> list[str]:
    """What a reader of the estimates must know about their names."""
    return [
        *(
            f"The graph does not say which of {quoted(names)} is which, so their estimates may bear each other's "
            "names. Tell them apart by what you know of them."
            for names in interchangeable(graph)
        ),
        "The estimate of a hidden source has mean 0, variance 1 and an arbitrary sign.",
    ]
