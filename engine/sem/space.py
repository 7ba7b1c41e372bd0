"""The values that a table's ties and constraints allow, and the numbers that move among them.

Each set of tied rows has one number. Constraints bend that space: a step goes along its tangent, and then back onto it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.formats.lavaan_syntax import Constraint
from engine.sem.implied import Layout
from engine.sem.model import Array

_TINY = 1e-30
"""The imaginary step that gives exact derivatives."""


class Space:
    """Values are in the layout's units, with an entry for each row of the table."""

    def __init__(self, layout: Layout, values: Array, held: Sequence[Constraint] = ()) -> None:
        """`values` holds the fixed rows and a start for the rest. The `held` constraints are kept as equalities."""
        self.table, self.held = layout.table, tuple(held)
        self.units = np.tile(layout.units, self.table.groups)
        ties: dict[object, int] = {}
        free = [(at, ties.setdefault(row.tie or at, len(ties))) for at, row in enumerate(self.table.rows) if row.free]
        self.free, numbers = np.array(free, np.intp).reshape(-1, 2).T
        self.count = len(ties)
        leaders = self.free[np.unique(numbers, return_index=True)[1]][numbers]
        with np.errstate(all="ignore"):
            ratios = np.where(
                self.units[leaders] == self.units[self.free], 1, self.units[leaders] / self.units[self.free]
            )
        self._numbers, self._ratios, self._fixed = numbers, ratios, values.copy()
        self.start = np.bincount(numbers, values[self.free] * ratios, self.count) / np.bincount(numbers, ratios**2)
        self.spread = np.zeros((len(values), self.count))
        """How each number moves each row."""
        self.spread[self.free, numbers] = ratios

    def values(self, theta: Array) -> Array:
        values = self._fixed.copy()
        values[self.free] = theta[self._numbers] * self._ratios
        return values

    def evaluate(self, values: Array, formulas: Sequence[Constraint]) -> tuple[Array, Array]:
        """Each definition's value, or each constraint's left less its right, and their gradients by the rows."""
        labels = self.table.labels
        sides = (side for c in (*formulas, *self.table.definitions) for side in (c.left, c.right))
        used = list(dict.fromkeys(name for side in sides for name in side.labels if name in labels))
        rows = [labels[name] for name in used]
        nudged = (values[rows, None] + 1j * _TINY * np.eye(len(rows), len(rows) + 1)) * self.units[rows, None]
        known: dict[str, Any] = dict(zip(used, nudged, strict=True))
        for definition in self.table.definitions:
            known[definition.left.text] = definition.right(known)
        found = np.zeros((len(formulas), len(rows) + 1), complex)
        for at, c in enumerate(formulas):
            found[at] = c.left(known) - (0 if c.op == ":=" else c.right(known))
        # The root or the logarithm of a negative number is no real number.
        found[found[:, -1].imag != 0] = np.nan
        gradients = np.zeros((len(formulas), len(values)))
        np.add.at(gradients.T, rows, found[:, :-1].imag.T / _TINY)
        return found[:, -1].real, gradients

    def _normals(self, theta: Array) -> tuple[Array, Array]:
        gaps, gradients = self.evaluate(self.values(theta), self.held)
        normals = gradients @ self.spread
        lengths = np.linalg.norm(normals, axis=1)
        lengths[lengths == 0] = 1
        return gaps / lengths, normals / lengths[:, None]

    def projected(self, theta: Array) -> Array | None:
        """A nearby point that meets the constraints, if Newton's method finds one."""
        for _ in range(60 if self.held else 0):
            gaps, normals = self._normals(theta)
            if not (np.isfinite(gaps).all() and np.isfinite(normals).all()):
                return None
            if np.abs(gaps).max() < 1e-12 * (1 + np.abs(theta).max(initial=0)):
                return theta
            theta = theta - np.linalg.lstsq(normals, gaps)[0]
        return None if self.held else theta

    def tangent(self, theta: Array) -> Array | None:
        """As columns, the directions that keep the constraints. None if there is no constraint."""
        if not self.held:
            return None
        normals = self._normals(theta)[1]
        bound = np.flatnonzero(np.abs(normals).sum(axis=0))
        _, sizes, directions = np.linalg.svd(normals[:, bound])
        inner = directions[(sizes > 1e-9).sum() :]
        along = np.zeros((self.count, len(inner)))
        along[bound] = inner.T
        return np.column_stack((np.delete(np.eye(self.count), bound, 1), along))
