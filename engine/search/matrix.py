"""What can be found in a correlation or covariance matrix. It has no rows, so it gives factors and no directions."""

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.graph import Graph, fresh_names
from engine.core.numbers import MAX_COLUMNS
from engine.core.progress import Progress, silent
from engine.search.readings.measurement import FactorModel
from engine.sem.observed.moments import from_matrix
from engine.sem.request import checked_matrix


def find_factors(covariance: pd.DataFrame, rows: int, *, progress: Progress = silent) -> Graph:
    """The factors behind a matrix that came from so many `rows`, as a graph for `fit` to test."""
    matrix = checked_matrix(covariance, None, rows)
    names = tuple(matrix.columns)
    if not 3 <= len(names) <= MAX_COLUMNS:
        raise InputError(f"The matrix has {len(names)} columns. Factors are looked for among 3 to {MAX_COLUMNS}.")
    from_matrix(matrix, int(rows), names)  # refuses one that no rows could have given
    spreads = np.sqrt(np.diag(matrix))
    model = FactorModel(names, matrix.to_numpy() / spreads / spreads[:, None], int(rows), False, progress)
    graph = model.stages[-1].graph
    assert graph
    return graph.renamed(dict(zip(graph.latents, fresh_names("L", names), strict=False)))
