"""A graph as the search fits it: a linear model in RAM form, over numbered nodes.

Every node is a weighted sum of its parents plus a residual: x = Bx + e, with Cov(e) = Ψ. The total effects are
T = (I - B)⁻¹, and all nodes together have the covariance C = TΨTᵀ. The measured nodes come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from engine.core.arrays import Array, Indices
from engine.sem.fitter.starts import add_latents, regress

Pair = tuple[int, int]


@dataclass(frozen=True)
class Structure:
    """Nodes 0 to `measured` - 1 are the columns of the covariance matrix, and the next `latents` are hidden.

    Its parameters, in order, are a weight for each edge, a covariance for each pair, and each node's residual variance.
    """

    measured: int
    latents: int
    edges: tuple[Pair, ...]
    """(parent, child), with no cycle."""
    covariances: tuple[Pair, ...] = ()

    @property
    def size(self) -> int:
        return self.measured + self.latents

    @cached_property
    def parents(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in range(self.size)]
        for parent, child in self.edges:
            found[child].append(parent)
        return found

    @cached_property
    def cells(self) -> tuple[Indices, Indices]:
        """Each parameter's row and column in the matrix [Ψ B]."""
        size = self.size
        rows = [child for _, child in self.edges] + [a for a, _ in self.covariances] + list(range(size))
        columns = [size + parent for parent, _ in self.edges] + [b for _, b in self.covariances] + list(range(size))
        return np.array(rows, dtype=np.intp), np.array(columns, dtype=np.intp)

    def matrices(self, theta: Array) -> tuple[Array, Array]:
        """B and Ψ, where each variance in `theta` is halved, so that Ψ is a matrix plus its transpose."""
        size = self.size
        both = np.zeros((size, 2 * size))
        both[self.cells] = theta
        half = both[:, :size]
        return both[:, size:], half + half.T

    def vector(self, weights: Array, residuals: Array) -> Array:
        """The inverse of `matrices`."""
        theta = np.concatenate((residuals, weights), axis=1)[self.cells]
        theta[-self.size :] /= 2
        return theta


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted structure. Each latent has variance 1, so on a correlation matrix the weights are standardised."""

    structure: Structure
    cov: Array
    rows: int
    weights: Array
    """B: `weights[child, parent]`."""
    residuals: Array
    """Ψ: residual variances on the diagonal, and the covariances off it."""
    chi2: float

    @cached_property
    def effects(self) -> Array:
        """[T C]: the total effects beside the implied covariances of all nodes."""
        return effects(self.weights, self.residuals)

    @property
    def implied(self) -> Array:
        """The covariances of all nodes under the model."""
        return self.effects[:, self.structure.size :]

    @cached_property
    def scoring(self) -> Array:
        """The regression of each node (a row) on the measured ones."""
        measured = self.structure.measured
        return np.asarray(np.linalg.solve(self.implied[:measured, :measured], self.implied[:measured]).T, dtype=float)

    @cached_property
    def joint(self) -> Array:
        """The covariances of all nodes given the data: the sample's own for columns, and expected ones for latents."""
        measured = self.structure.measured
        return self.implied + self.scoring @ (self.cov - self.implied[:measured, :measured]) @ self.scoring.T


def effects(weights: Array, residuals: Array) -> Array:
    """[T C]. The derivative of C by the parameter in cell (u, v) is abᵀ + baᵀ, where a and b are columns u and v."""
    identity = np.eye(len(weights))
    total = lapack.dgesv(identity - weights, identity)[2]
    return np.concatenate((total, total @ residuals @ total.T), axis=1)


@np.errstate(over="ignore", invalid="ignore")  # a fit starts afresh from values that are not finite
def starting_values(
    structure: Structure, cov: Array, start: Solution | None = None, origin: Sequence[int] | None = None
) -> tuple[Array, Array]:
    """B and Ψ. What `start` knows about a node carries over.

    `origin` gives, for each latent here, its node number there, or -1 if it is new. By default they are the same.
    """
    measured, size = structure.measured, structure.size
    old = list(range(measured)) + [-1] * structure.latents
    if start is None:
        joint = np.zeros((size, size))
        joint[:measured, :measured] = cov
        weights, changed = np.zeros((size, size)), list(range(size))
    else:
        before = start.structure
        old[measured:] = [k if k < before.size else -1 for k in range(measured, size)] if origin is None else origin
        at = np.array(old)
        joint, weights = (m.take(at, 0).take(at, 1) for m in (start.joint, start.weights))
        changed = [
            node
            for node, parents in enumerate(structure.parents)
            if old[node] < 0 or {old[parent] for parent in parents} != set(before.parents[old[node]])
        ]
    if new := [node for node in range(measured, size) if old[node] < 0]:
        joint[new], joint[:, new], weights[:, new] = 0, 0, 0
        add_latents(structure.parents, joint, new)
    return regress(structure.parents, joint, weights, changed)
