"""A user's own table: which columns go in, and the table of estimates that comes out."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.crl.data.synthetic import Data
from engine.crl.structure import check_graph
from engine.formats import Table
from engine.search.design.rows import representative

ESTIMATE = "{}_estimate"


def from_table(
    graph: Graph,
    table: pd.DataFrame | Dataset,
    sources: Mapping[str, str] | None = None,
    columns: Sequence[str] | None = None,
) -> Data:
    """x and the known sources, from one table. It is scored if every hidden source has a column too.

    `sources` gives a source's column, where that is not its own name. x is `columns`: by default all the other columns
    of numbers. The rows are those that a search would read: repeated records count once, and weighted rows are drawn by
    weight.
    """
    check_graph(graph)
    graph.require(sources or ())
    data = representative(Dataset.of(table))
    taken = {name: name for name in graph.nodes if name in data.full.columns or name in graph.measured} | {
        **(sources or {})
    }
    if missing := [name for name in (*taken.values(), *(columns or ())) if name not in data.full.columns]:
        raise InputError(
            f"The table has no column {quoted(missing)}; it has {quoted(data.full.columns)}. "
            "Say which column holds each observed source, and which are the mixtures."
        )
    if shared := [name for name in dict.fromkeys(taken.values()) if [*taken.values()].count(name) > 1]:
        raise InputError(f"Two sources have the column {quoted(shared)}. Give each a column of its own.")
    if told := [taken[name] for name in graph.latents if taken.get(name) in (columns or ())]:
        raise InputError(f"{quoted(told)} is a true hidden source, which training must not see. Leave it out of x.")
    numeric = [name for name in data.full.columns if data.type_of(name) in ("number", "ordinal")]
    mixed = columns or [name for name in numeric if name in data.chosen and name not in taken.values()]
    if not mixed:
        raise InputError(
            "Every column of numbers is a source, so none is left for the mixtures x. "
            "Use a table that has both, or generated data."
        )
    known = {
        name: data.numbers([column]).frame[column] if column in numeric else data.category(column)
        for name, column in taken.items()
    }
    x = data.numbers(mixed).frame.reset_index(drop=True)
    return Data(graph, x, pd.DataFrame({name: column.reset_index(drop=True) for name, column in known.items()}))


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
