"""Matrices over the parameters of several groups, worked by blocks so that their cost grows as the groups do.

A parameter is one group's own, or is shared. A vector holds each group's own in turn, and then the shared ones. A
group's block is over its own and the shared ones, so the whole matrix is shaped like an arrowhead.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from engine.core.arrays import Array
from engine.sem.fitter.likelihood import whitener

_FLAT = 1e-11
"""A direction is unidentified if it has less than this share of its parameters' own information."""


def joined(parts: Sequence[Array], shared: int) -> Array:
    """One vector from the groups' parts, along the last axis. Their shared entries add up."""
    if len(parts) == 1:
        return parts[0]
    owns = [part[..., : part.shape[-1] - shared] for part in parts]
    return np.concatenate((*owns, sum(part[..., part.shape[-1] - shared :] for part in parts)), axis=-1)


class Basis(NamedTuple):
    """New directions, as the columns of each group's block. The last of them are `shared`."""

    blocks: list[Array]
    shared: int

    @property
    def size(self) -> int:
        return sum(block.shape[1] - self.shared for block in self.blocks) + self.shared

    def then(self, other: "Basis") -> "Basis":
        return Basis([first @ second for first, second in zip(self.blocks, other.blocks, strict=True)], other.shared)

    def identity(self) -> "Arrowhead":
        """Along these directions. The groups have equal parts in the shared ones."""
        part = np.full(self.shared, 1 / len(self.blocks))
        return Arrowhead(
            [np.diag(np.append(np.ones(b.shape[1] - self.shared), part)) for b in self.blocks], self.shared
        )

    def placed(self, parts: Sequence[Array]) -> Array:
        """The rows of each group's part in turn, with a column for every direction of all the groups."""
        owns = [part[:, : part.shape[1] - self.shared] for part in parts]
        return np.hstack((linalg.block_diag(*owns), np.vstack([p[:, p.shape[1] - self.shared :] for p in parts])))

    def applied(self, gradients: Sequence[Array]) -> Array:
        """From each group's part of some gradients, to the whole of them along these directions."""
        return joined([part @ block for part, block in zip(gradients, self.blocks, strict=True)], self.shared)


class Arrowhead:
    """A symmetric matrix, as the sum of the groups' blocks. `diagonal` and `solve` also take a stack of them."""

    def __init__(self, blocks: Sequence[Array], shared: int) -> None:
        self.blocks, self.shared = blocks, shared
        self.sizes = [block.shape[-1] - shared for block in blocks]

    def split(self, vector: Array) -> list[Array]:
        """Each group's own entries along the last axis, with the shared ones."""
        *starts, end = itertools.accumulate(self.sizes, initial=0)
        owns = (vector[..., start : start + size] for start, size in zip(starts, self.sizes, strict=True))
        return [np.concatenate((own, vector[..., end:]), axis=-1) for own in owns]

    def diagonal(self) -> Array:
        return joined([block.diagonal(0, -2, -1) for block in self.blocks], self.shared)

    def times(self, vector: Array) -> Array:
        return joined([part @ block for part, block in zip(self.split(vector), self.blocks, strict=True)], self.shared)

    def _corner(self) -> Array:
        return np.sum([block[size:, size:] for block, size in zip(self.blocks, self.sizes, strict=True)], axis=0)

    def restricted(self) -> list[Array]:
        """The whole matrix on each group's own and the shared directions."""
        corner, blocks = self._corner(), [block.copy() for block in self.blocks]
        for block, size in zip(blocks, self.sizes, strict=True):
            block[size:, size:] = corner
        return blocks

    def inner(self, other: "Arrowhead") -> float:
        """The trace of the product."""
        parts = zip(self.blocks, other.blocks, self.sizes, strict=True)
        rest = sum(np.vdot(a[:size], b[:size]) + np.vdot(a[size:, :size], b[size:, :size]) for a, b, size in parts)
        return float(rest + np.vdot(self._corner(), other._corner()))

    def along(self, basis: Basis) -> "Arrowhead":
        return Arrowhead([b.T @ block @ b for block, b in zip(self.blocks, basis.blocks, strict=True)], basis.shared)

    def solve(self, target: Array, extra: Array) -> Array:
        """With `extra` added to the diagonal. NaN if that is not positive definite."""
        if len(self.blocks) == 1:
            white = whitener(self.blocks[0] + np.eye(extra.shape[-1]) * extra[..., None])
            return (white.mT @ (white @ target[..., None]))[..., 0]
        start, end, eliminated = 0, sum(self.sizes), []
        corner, rest = np.eye(self.shared) * extra[..., end:, None], target[..., end:, None]
        for block, size in zip(self.blocks, self.sizes, strict=True):
            own, start = slice(start, start + size), start + size
            white = whitener(block[..., :size, :size] + np.eye(size) * extra[..., own, None])
            link, aim = white @ block[..., :size, size:], white @ target[..., own, None]
            eliminated.append((white, link, aim))
            corner, rest = corner + block[..., size:, size:] - link.mT @ link, rest - link.mT @ aim
        last = whitener(corner)
        shared = last.mT @ (last @ rest)
        owns = (white.mT @ (aim - link @ shared) for white, link, aim in eliminated)
        return np.concatenate((*owns, shared), axis=-2)[..., 0]

    def axes(self) -> tuple[Basis, Basis, bool]:
        """Directions along which the matrix is ±1, those along which it is flat, and whether every sign is plus."""
        corner = self._corner()
        diagonal, owns, lifts = corner.diagonal(), [], []
        for block, size in zip(self.blocks, self.sizes, strict=True):
            owns.append(own := _axes(block[:size, :size], block.diagonal()[:size]))
            # How the group's own parameters follow the shared ones.
            lifts.append(-(own.seen * own.signs) @ (own.seen.T @ block[:size, size:]))
            corner = corner + block[size:, :size] @ lifts[-1]
        last = _axes(corner, diagonal)

        def basis(firsts: Sequence[Array], shared: Array) -> Basis:
            blocks = [
                np.hstack(
                    (np.vstack((first, np.zeros((len(shared), first.shape[1])))), np.vstack((lift @ shared, shared)))
                )
                for first, lift in zip(firsts, lifts, strict=True)
            ]
            return Basis(blocks, shared.shape[1])

        positive = all(one.signs.min(initial=1) > 0 for one in (*owns, last))
        return basis([own.seen for own in owns], last.seen), basis([own.flat for own in owns], last.flat), positive


class _Axes(NamedTuple):
    seen: Array
    signs: Array
    flat: Array


def _axes(matrix: Array, diagonal: Array) -> _Axes:
    scale = 1 / np.sqrt(np.abs(diagonal) + 1e-10)
    sizes, axes = np.linalg.eigh(matrix * scale * scale[:, None])
    seen, axes = np.abs(sizes) > _FLAT, scale[:, None] * axes
    flat = axes[:, ~seen] / np.linalg.norm(axes[:, ~seen], axis=0)
    return _Axes(axes[:, seen] / np.sqrt(np.abs(sizes[seen])), np.sign(sizes[seen]), flat)
