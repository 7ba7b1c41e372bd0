"""What can be found in a correlation or covariance matrix. It has no rows, so it gives factors and no directions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.numbers import MAX_COLUMNS
from engine.core.progress import Progress, silent
from engine.search.measurement import Measurement
from engine.search.reading import Reading
from engine.sem.model import Array
from engine.sem.observed import from_matrix
from engine.sem.request import checked_matrix


@dataclass(frozen=True, eq=False)
class _Correlations(Reading):
    """Here `values` are the correlations themselves."""

    count: int = 0

    @cached_property
    def correlation(self) -> Array:
        return self.values

    @cached_property
    def rows(self) -> int:
        return self.count


def find_factors(covariance: pd.DataFrame, rows: int, *, progress: Progress = silent) -> Graph:
    """The factors behind a matrix that came from so many `rows`, as a graph for `fit` to test."""
    matrix = checked_matrix(covariance, None, rows)
    names = tuple(matrix.columns)
    if not 3 <= len(names) <= MAX_COLUMNS:
        raise InputError(f"The matrix has {len(names)} columns. Factors are looked for among 3 to {MAX_COLUMNS}.")
    from_matrix(matrix, int(rows), names)  # refuses one that no rows could have given
    spreads = np.sqrt(np.diag(matrix))
    reading = _Correlations(names, matrix.to_numpy() / spreads / spreads[:, None], count=int(rows))
    return list(Measurement(reading, False, progress).stages(names))[-1].graph
