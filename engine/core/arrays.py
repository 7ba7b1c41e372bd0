"""The types of the arrays that the mathematics passes around, and what all its parts do with them."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def as_correlations(cov: Array) -> Array:
    spread = np.sqrt(cov.diagonal())
    return np.asarray(cov / spread / spread[:, None])


def pieces(count: int, width: int, most: int = 2_000_000) -> list[slice]:
    """So many things of `width` numbers each, cut into runs of about `most` numbers. No things are one empty run."""
    step = max(1, most // max(width, 1))
    return [slice(first, min(first + step, count)) for first in range(0, max(count, 1), step)]
