"""The parameter values that a table's ties and constraints allow, and the free numbers that describe them.

Each set of tied rows has one number. Those of each group's own come first, and then those that groups share or that a
constraint binds. Nonlinear constraints make the space curved, so a step goes along its tangent and is then projected
back onto it.
"""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.core.arrays import Array, Flags, Indices
from engine.formats.lavaan_syntax import Constraint
from engine.sem.model.layout import Layout

TINY = 1e-30
"""The imaginary step that gives exact derivatives."""


class Part(NamedTuple):
    """Some rows of one group, and how each moves along the group's own directions and then the shared ones."""

    rows: Indices
    directions: Array
    plain: bool = False
    """Whether each row is a direction of its own."""

    def along(self, tangent: Array) -> "Part":
        own = self.directions.shape[1] - len(tangent)
        return Part(self.rows, np.hstack((self.directions[:, :own], self.directions[:, own:] @ tangent)))

    def projected(self, matrix: Array) -> Array:
        """A matrix over the rows, as one over the directions."""
        return matrix if self.plain else self.directions.mT @ matrix @ self.directions


class Space:
    """Values are in the layout's units, with an entry for each row of the table."""

    def __init__(self, layout: Layout, values: Array, held: Sequence[Constraint] = ()) -> None:
        """`values` holds the fixed rows and a start for the rest. The `held` constraints are kept as equalities."""
        self.table, self.held = layout.table, tuple(held)
        groups, count = self.table.groups, len(layout.u)
        self.units = np.tile(layout.units, groups)
        self.free, ties = self.table.ties
        firsts = self.free[np.unique(ties, return_index=True)[1]]
        owners = firsts // count
        owners[ties[owners[ties] != self.free // count]] = groups
        if held:
            owners[ties[np.isin(self.free, list(self._labels(held).values()))]] = groups
        numbers = self._numbers = np.argsort(np.argsort(owners, kind="stable"))[ties]
        sizes = np.bincount(owners, minlength=groups + 1)
        self.shared = int(sizes[-1])

        leading, own = self.units[firsts[ties]], self.units[self.free]
        with np.errstate(all="ignore"):
            ratios = self._ratios = np.where(leading == own, 1, leading / own)
        self._fixed = values.copy()
        self._tangent: Array | None = None
        self.start = self.by_number(values) / np.bincount(numbers, ratios**2)
        self.parts: list[Part] = []
        starts, edges = sizes.cumsum() - sizes, np.searchsorted(self.free, np.arange(groups + 1) * count)
        for group, some in enumerate(map(slice, edges[:-1], edges[1:])):
            places = numbers[some] - np.where(numbers[some] < starts[-1], starts[group], starts[-1] - sizes[group])
            directions = np.zeros((len(places), sizes[group] + self.shared))
            directions[np.arange(len(places)), places] = ratios[some]
            self.parts.append(
                Part(self.free[some] % count, directions, np.array_equal(directions, np.eye(len(places))))
            )

    def flat(self, fixed: Array) -> "Space":
        """With a stack of other values for the fixed rows, and the constraints taken to be as flat as at the start."""
        other = copy.copy(self)
        other._fixed, other.held, other._tangent = fixed, (), self.tangent(self.start)
        return other

    def values(self, theta: Array) -> Array:
        values = self._fixed.copy()
        values[..., self.free] = theta[..., self._numbers] * self._ratios
        return values

    def by_group(self, theta: Array) -> list[Array]:
        values = self.values(theta)
        count = values.shape[-1] // self.table.groups
        return [values[..., first : first + count] for first in range(0, values.shape[-1], count)]

    def by_number(self, gradient: Array) -> Array:
        """From a gradient by the rows."""
        return np.bincount(self._numbers, gradient[self.free] * self._ratios).astype(float)

    def _labels(self, formulas: Sequence[Constraint]) -> dict[str, int]:
        sides = (side for c in (*formulas, *self.table.definitions) for side in (c.left, c.right))
        return {name: self.table.labels[name] for side in sides for name in side.labels if name in self.table.labels}

    def _formulas(self, known: dict[str, Any], formulas: Sequence[Constraint]) -> list[Any]:
        for definition in self.table.definitions:
            known[definition.left.text] = definition.right(known)
        return [c.left(known) - (0 if c.op == ":=" else c.right(known)) for c in formulas]

    def defined(self, values: Array) -> Array:
        """`values`, which are in the data's units and may be a stack, and after them those of the definitions."""
        known = {name: values[..., row] for name, row in self._labels(()).items()}
        found = self._formulas(known, self.table.definitions)
        return np.concatenate((values, *(np.broadcast_to(one, values.shape[:-1])[..., None] for one in found)), axis=-1)

    def broken(self, values: Array) -> Flags:
        """Which of the table's constraints each of a stack of values breaks."""
        constraints = self.table.constraints
        known = {name: values[:, row] * self.units[row] for name, row in self._labels(constraints).items()}
        met = np.empty((len(values), len(constraints)), bool)
        for at, (c, gap) in enumerate(zip(constraints, self._formulas(known, constraints), strict=True)):
            rounding = 1e-9 * sum(np.abs(known[name]).max() for name in known)
            met[:, at] = {"==": -abs(gap), ">": gap, "<": -gap}[c.op] >= -rounding
        return ~met

    def evaluate(self, values: Array, formulas: Sequence[Constraint]) -> tuple[Array, Array]:
        """Each definition's value, or each constraint's left less its right, and their gradients by the rows."""
        used = self._labels(formulas)
        rows = list(used.values())
        nudged = (values[rows, None] + 1j * TINY * np.eye(len(rows), len(rows) + 1)) * self.units[rows, None]
        found = np.zeros((len(formulas), len(rows) + 1), complex)
        for at, value in enumerate(self._formulas(dict(zip(used, nudged, strict=True)), formulas)):
            found[at] = value
        # The root or the logarithm of a negative number is no real number.
        found[found[:, -1].imag != 0] = np.nan
        gradients = np.zeros((len(formulas), len(values)))
        np.add.at(gradients.T, rows, found[:, :-1].imag.T / TINY)
        return found[:, -1].real, gradients

    def normals(self, theta: Array) -> tuple[Array, Array]:
        """How far each held constraint is from being met, and its unit normal by the numbers."""
        gaps, gradients = self.evaluate(self.values(theta), self.held)
        normals = np.array([self.by_number(gradient) for gradient in gradients])
        lengths = np.linalg.norm(normals, axis=1)
        lengths[lengths == 0] = 1
        return gaps / lengths, normals / lengths[:, None]

    def projected(self, theta: Array) -> Array | None:
        """A nearby point that meets the constraints, if Newton's method finds one."""
        for _ in range(60 if self.held else 0):
            gaps, normals = self.normals(theta)
            if not (np.isfinite(gaps).all() and np.isfinite(normals).all()):
                return None
            if np.abs(gaps).max() < 1e-12 * (1 + np.abs(theta).max(initial=0)):
                return theta
            theta = theta - np.linalg.lstsq(normals, gaps)[0]
        return None if self.held else theta

    def tangent(self, theta: Array) -> Array | None:
        """As columns, the directions of the shared numbers that keep the constraints. None if there is none to keep."""
        if not self.held:
            return self._tangent
        normals = self.normals(theta)[1][:, len(theta) - self.shared :]
        bound = np.flatnonzero(np.abs(normals).sum(axis=0))
        _, sizes, directions = np.linalg.svd(normals[:, bound])
        inner = directions[(sizes > 1e-9).sum() :]
        along = np.zeros((self.shared, len(inner)))
        along[bound] = inner.T
        return np.column_stack((np.delete(np.eye(self.shared), bound, 1), along))
