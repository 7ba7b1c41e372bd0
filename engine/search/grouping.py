"""Candidate ways to group columns under 1, 2, 3, ... factors.

Unrotated factor analysis makes each column a point: its loadings over the standard deviation of its own noise.
Columns that measure one factor lie on one line through the origin, and a point's squared distance from a line is about
what it costs in likelihood. So grouping is fitting lines, which needs no rotation, and tells apart even factors that
correlate at 0.99 if their columns are precise enough.
"""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Array

Grouping = tuple[tuple[int, ...], ...]


def groupings(cov: Array) -> Iterator[Grouping]:
    """One grouping for each number of factors, in which every group has at least two columns."""
    ceiling = 1 / np.linalg.inv(cov).diagonal()
    noise = ceiling.copy()
    for count in range(1, len(cov) // 2 + 1):
        for _ in range(6):
            spread = np.sqrt(noise)
            values, vectors = np.linalg.eigh(cov / spread / spread[:, None])
            points = vectors[:, -count:] * np.sqrt(np.maximum(values[-count:] - 1, 1e-6))
            noise = np.clip(1 - (points**2).sum(axis=1) * noise, ceiling / 10, ceiling)
        yield _settle(points, _agglomerate(points, count))


def _agglomerate(points: Array, count: int) -> Array:
    """Join the two lines whose union loses least, until `count` are left. Returns their directions."""
    lines = points.copy()
    while len(lines) > count:
        products = lines @ lines.T
        half = products.diagonal() / 2
        loss = half + half[:, None] - np.hypot(half - half[:, None], products)
        np.fill_diagonal(loss, np.inf)
        first, second = divmod(int(loss.argmin()), len(lines))
        angle = np.arctan2(products[first, second], half[first] - half[second]) / 2
        lines[first] = np.cos(angle) * lines[first] + np.sin(angle) * lines[second]
        lines = np.delete(lines, second, axis=0)
    return lines / np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-12)


def _settle(points: Array, directions: Array) -> Grouping:
    """Move each point to its nearest line and fit the lines again, until nothing moves. A line needs two points."""
    groups: Grouping = ()
    for _ in range(20):
        nearest = np.abs(points @ directions.T).argmax(axis=1)
        directions = directions[np.bincount(nearest, minlength=len(directions)) > 1]
        nearest = np.abs(points @ directions.T).argmax(axis=1)
        before, groups = groups, tuple(sorted(tuple(np.flatnonzero(nearest == k).tolist()) for k in set(nearest)))
        if groups == before:
            break
        directions = np.array([np.linalg.svd(points[list(group)], full_matrices=False)[2][0] for group in groups])
    return groups
