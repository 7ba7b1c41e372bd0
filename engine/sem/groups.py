"""One graph fitted to each group of rows, such as each school, with a test of whether the weights differ."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.sem.fitting import fit
from engine.sem.observed.moments import groups_of
from engine.sem.result import Fit

MAX_GROUPS = 8
"""As many as can be read side by side. A multi-group fit takes more: `MOST_GROUPS_FITTED`."""


@dataclass(frozen=True)
class GroupComparison:
    fits: dict[str, Fit]
    """By group. Their χ² and degrees of freedom add up to those of the configural model."""
    p_values: dict[Edge, float]
    """That an edge's standardised weight is the same in all groups: Cochran's Q, with Holm's correction over the
    edges. NaN where a group does not identify it."""
    warnings: tuple[Diagnostic, ...]


def split(data: Dataset, by: str) -> dict[str, Dataset]:
    """The rows of each group, with `by` no longer among the chosen columns. Rows that have no group are left out."""
    codes, names = groups_of(data, by, MAX_GROUPS)
    chosen = [name for name in data.chosen if name != by]
    parts = {name: Dataset.of(data.take(codes == code).without_role(by), chosen) for code, name in enumerate(names)}
    return {name: parts[name] for name in data.category(by).cat.categories if name in parts}


def compare_groups(graph: Graph, frame: pd.DataFrame | Dataset, by: str, missing: str | None = None) -> GroupComparison:
    """Fit `graph` apart to the rows of each value of the column `by`, which leaves the graph if it is a node."""
    graph = graph.without([by] if by in graph.measured else [])
    data, fits = Dataset.of(frame), {}
    warnings = list(data.without_role(by).assumption())
    for name, rows in split(data, by).items():
        try:
            fits[name] = fit(graph, rows, missing=missing)
            warnings += [said.reworded(f"{name}: {said}") for said in fits[name].warnings if said.code != "design"]
        except InputError as error:
            warnings.append(Diagnostic(f"The group '{name}' is left out. {error}", "group-left-out", columns=[by]))
    if len(fits) < 2:
        raise InputError(f"Fewer than two groups of '{by}' can be fitted. {' '.join(warnings)}")
    if lost := int(data.full[by].isna().sum()):
        warnings.append(
            Diagnostic(f"Left out {lost} of {len(data.full)} rows that have no '{by}'.", "no-group", columns=[by])
        )

    raw = {edge: _equal_weights(edge, list(fits.values())) for edge in graph.edges}
    tested = sorted((edge for edge in raw if not math.isnan(raw[edge])), key=raw.__getitem__)
    corrected = np.maximum.accumulate([raw[edge] * (len(tested) - rank) for rank, edge in enumerate(tested)])
    return GroupComparison(fits, raw | dict(zip(tested, corrected.clip(max=1).tolist(), strict=True)), tuple(warnings))


def _equal_weights(edge: Edge, fits: list[Fit]) -> float:
    weights = np.array([found.weights[edge] for found in fits])
    precision = 1 / np.maximum([found.errors[edge] for found in fits], 1e-6) ** 2
    common = weights @ precision / precision.sum()
    return float(special.chdtrc(len(fits) - 1, (weights - common) ** 2 @ precision))
