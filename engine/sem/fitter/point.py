"""The sum of the groups' losses at one value of the free parameters, with its derivatives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.sem.fitter.blocks import Arrowhead, joined
from engine.sem.fitter.normal import NormalLoss, NormalPoint
from engine.sem.fitter.weighted import WeightedLoss, WeightedPoint
from engine.sem.model import composites
from engine.sem.model.layout import Layout
from engine.sem.model.space import Part, Space

Loss = NormalLoss | WeightedLoss
Group = NormalPoint | WeightedPoint


class ModelPoint:
    """`misfit` is in the units of χ², and infinite where the values are impossible.

    A step δ along the open directions changes it by about δᵀHδ - 2gᵀδ, where g is `slope` and H is a `matrix`.
    """

    def __init__(self, layout: Layout, losses: Sequence[Loss], space: Space, theta: Array) -> None:
        self.layout, self.losses, self.space, self.theta = layout, losses, space, theta
        self.misfit: Any = np.inf
        self.groups: list[Group] = []
        if (allowed := space.projected(theta)) is not None:
            self.theta, self._own = allowed, space.by_group(allowed)
            pairs = zip(losses, self._own, strict=True)
            self.groups = [loss.at(layout, composites.as_loadings(layout, own)) for loss, own in pairs]
            self.misfit = np.fmin(sum(group.misfit for group in self.groups), np.inf)

    @cached_property
    def values(self) -> Array:
        """Of every row of the table."""
        pairs = zip(self._own, self.groups, strict=True)
        return np.concatenate([np.where(self.layout.follows, group.values, own) for own, group in pairs], axis=-1)

    @cached_property
    def tangent(self) -> Array | None:
        return self.space.tangent(self.theta)

    @property
    def shared(self) -> int:
        """How many of the open directions are not one group's own."""
        return self.space.shared if self.tangent is None else self.tangent.shape[1]

    @cached_property
    def written(self) -> list[Part]:
        """How each group's free rows move along the open directions."""
        return self.space.parts if self.tangent is None else [part.along(self.tangent) for part in self.space.parts]

    @cached_property
    def parts(self) -> list[Part]:
        """The same for what the matrices hold."""
        return [composites.chained(self.layout, own, part) for own, part in zip(self._own, self.written, strict=True)]

    @cached_property
    def slope(self) -> Array:
        pairs = zip(self.groups, self.parts, strict=True)
        slopes = [group.slope(rows)[..., None, :] @ directions for group, (rows, directions, _) in pairs]
        return joined(slopes, self.shared)[..., 0, :]

    def row_slopes(self) -> Array:
        """By each free row of the table, as if nothing tied it."""
        slopes = np.zeros((len(self.groups), len(self.layout.u)))
        for slope, group, own, (free, *_) in zip(slopes, self.groups, self._own, self.written, strict=True):
            rows, directions, _ = composites.chained(self.layout, own, Part(free, np.eye(len(free))))
            slope[free] = group.slope(rows) @ directions
        return slopes.ravel()

    def matrix(self, kind: str) -> Arrowhead:
        """The sum of the groups' "scoring", "expected", "observed" or "score_squares", along the open directions."""
        blocks = [part.projected(getattr(g, kind)(part.rows)) for g, part in zip(self.groups, self.parts, strict=True)]
        if kind == "observed" and self.layout.composites:
            for at, (group, own, part) in enumerate(zip(self.groups, self._own, self.written, strict=True)):
                blocks[at] -= part.projected(composites.bend(self.layout, own, part.rows, group.slope))
        return Arrowhead(blocks, self.shared)

    def shift(self, step: Array) -> Array:
        """What a step along the open directions adds to `theta`."""
        if self.tangent is None:
            return step
        own = step.shape[-1] - self.shared
        return np.concatenate((step[..., :own], step[..., own:] @ self.tangent.T), axis=-1)

    def moved(self, step: Array) -> "ModelPoint":
        return ModelPoint(self.layout, self.losses, self.space, self.theta + self.shift(step))

    def variances(self) -> Array:
        """Each node's whole variance, and its residual's: 2 by groups by nodes."""
        matrices = [self.layout.matrices(group.values) for group in self.groups]
        found = [(((total @ own) * total).sum(axis=-1), own.diagonal(0, -2, -1)) for total, own in matrices]
        return np.array(found).swapaxes(0, 1)

    def standardised_residuals(self) -> Array:
        """Each node's residual variance as a share of the size of its whole one: groups by nodes."""
        whole, residual = self.variances()
        return np.asarray(residual / np.maximum(np.abs(whole), 1e-12))
