"""Where each row of a parameter table sits in the matrices of the RAM form, and what a group's values imply.

Means are the weights of one more node, a constant with a mean square of 1. The fit works in units in which every node
has a variance near 1, so that no result depends on the data's own: a row's `unit` turns its value back.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array, Indices
from engine.sem.model.table import Parameter, ParameterTable


def column_order(measured: Sequence[str], predictors: Sequence[str]) -> list[str]:
    """The measured nodes as every matrix holds them: the predictors come last."""
    return sorted(measured, key=lambda name: (name in predictors, name))


class Composite(NamedTuple):
    """The rows of its weights, of its indicators' covariances as a matrix, and of their intercepts if there are any."""

    weights: Indices
    within: Indices
    intercepts: Indices


class Layout:
    """Nodes are the measured ones, the constant and the latents. Arrays have an entry for each row of a group."""

    def __init__(self, table: ParameterTable, spreads: Array) -> None:
        self.table, self.columns = table, column_order(table.measured, table.predictors)
        self.constant = len(self.columns)
        self.endogenous = self.constant - len(table.exogenous)
        self.at = {name: at for at, name in enumerate((*self.columns, "", *sorted(table.latents)))}
        self.size = size = len(self.at)
        block, at = table.block, self.at
        cells = [
            (at[row.rhs], size + at[row.lhs])
            if row.op == "<~"
            else (at[edge[1]], size + at[edge[0]])
            if (edge := row.edge)
            else (at[row.lhs], size + self.constant if row.op == "~1" else at[row.rhs] if row.op == "~~" else -1)
            for row in block
        ]
        self.u, self.v = np.array(cells, np.intp).T
        self.ops = np.array([row.op for row in block])
        self.composing = self.ops == "<~"
        """The weights of composites. Each stands in the cell of a loading: see `composites`."""
        self.composites = self._composites() if self.composing.any() else {}
        self.in_matrix = self.v >= 0
        """False for thresholds and scales."""
        self.variances = self.u == self.v
        self.half = np.where(self.variances, 0.5, 1.0)
        """A variance fills half its cell, because Ψ is a matrix plus its transpose."""
        self.follows = np.array([row.role == "derived" for row in block])
        self.given = np.flatnonzero([row.role == "given" for row in block])
        self.scale_rows = np.flatnonzero(self.ops == "~*~")
        cuts = sorted((at[row.lhs], int(row.rhs[1:]), k) for k, row in enumerate(block) if row.op == "|")
        self.threshold_rows = np.array([k for *_, k in cuts], np.intp)
        """Item by item, from the lowest up."""

        scales = np.ones(size)
        scales[: self.constant] = spreads
        for latent, row in anchors(table):
            if row.op == "~~":
                scales[at[latent]] = np.sqrt(abs(row.value))
            elif row.edge and row.edge[0] == latent:
                scales[at[latent]] = scales[at[row.edge[1]]] / abs(row.value)
            else:
                scales[at[latent]] = scales[at[row.rhs]] * abs(row.value)
        self.scales = scales
        with np.errstate(over="ignore", under="ignore"):
            self.units = np.where(self.in_matrix, self.rescaling(scales), 1.0)

    def _composites(self) -> dict[int, Composite]:
        """By node, in the order of their rows of variance."""
        block, found = self.table.block, {}
        places = {(row.op, *sorted((row.lhs, row.rhs))): at for at, row in enumerate(block)}
        for name in (row.lhs for row in block if row.role == "derived" and row.op == "~~"):
            weights = [at for at, row in enumerate(block) if row[:2] == (name, "<~")]
            parts = [block[at].rhs for at in weights]
            within = [[places["~~", *sorted((a, b))] for b in parts] for a in parts]
            intercepts = [places["~1", "", part] for part in parts if self.table.has_means]
            found[self.at[name]] = Composite(*(np.array(rows, np.intp) for rows in (weights, within, intercepts)))
        return found

    def rescaling(self, scales: Array) -> Array:
        """What each row in the matrices is multiplied by, if each node is multiplied by its entry in `scales`."""
        own, other = scales[self.u], scales[self.v % self.size]
        return np.where(self.composing, other / own, np.where(self.v >= self.size, own / other, own * other))

    def cells(self, rows: Indices) -> tuple[Indices, Indices]:
        return self.u[rows], self.v[rows]

    @cached_property
    def _filled(self) -> tuple[Indices, Indices, Array]:
        rows = np.flatnonzero(self.in_matrix)
        return rows, self.u[rows] * 2 * self.size + self.v[rows], self.half[rows]

    def matrices(self, values: Array) -> tuple[Array, Array]:
        """T and Ψ, where the constant has no variance. T is NaN if a loop makes it infinite. It takes a stack too."""
        (rows, places, half), size = self._filled, self.size
        both = np.zeros((*values.shape[:-1], 2 * size * size), values.dtype)
        both[..., places] = values[..., rows] * half
        both = both.reshape(*values.shape[:-1], size, 2 * size)
        try:
            total = np.asarray(np.linalg.inv(np.eye(size) - both[..., size:]), values.dtype)
        except np.linalg.LinAlgError:
            total = both[..., size:] * np.nan
        return total, both[..., :size] + both[..., :size].mT


def anchors(table: ParameterTable) -> Iterator[tuple[str, Parameter]]:
    """The fixed row that gives each latent its scale, if any does. A latent comes after the node that it leans on."""
    fixed = [row for row in table.block if not row.free and row.value != 0 and row.role in ("written", "default")]
    known = set(table.measured)

    def leaning() -> Mapping[str, Parameter]:
        weights = [(row.edge, row) for row in reversed(fixed) if row.edge]
        return (
            {a: row for (a, b), row in weights if a not in known and b in known}
            or {row.lhs: row for row in fixed if row.op == "~~" and row.lhs == row.rhs and row.lhs not in known}
            or {b: row for (a, b), row in weights if b not in known and a in known and row.op != "=~"}
        )

    while found := leaning():
        yield from found.items()
        known.update(found)
