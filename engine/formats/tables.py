"""Read tables."""

import io
from dataclasses import dataclass

import pandas as pd

from engine.formats import limits
from engine.formats.source import Source, decode, opened


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    full: pd.DataFrame
    notes: tuple[str, ...]


def read_table(source: Source, *, name: str | None = None, columns: list[str] | None = None) -> Table:
    with opened(source, limits.TABLE_BYTES, name) as (data, _):
        full = pd.read_csv(io.StringIO(decode(data)[0]))
    return Table(full[columns] if columns else full.select_dtypes("number").astype(float), full, ())
