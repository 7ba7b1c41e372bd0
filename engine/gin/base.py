"""The interface of the GIN (Generalized Independent Noise) test.

GIN(Z, Y) holds when some ω ≠ 0 makes ωᵀY independent of Z: a mix of the Y columns cancels all they share with Z.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

__all__ = ["GinResult", "GinTest"]

Array = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class GinResult:
    """The answer to "does GIN(Z, Y) hold?"."""

    z: tuple[str, ...]
    y: tuple[str, ...]
    omega: Array = field(compare=False)
    """One weight for each of `y`, in the columns' own units: `frame[list(y)] @ omega` is the residual, with
    variance 1. Empty under the oracle, which has no weights."""
    statistic: float
    """Larger is worse. Under the oracle, the size of the cut."""
    p_value: float
    """Under the oracle, 1 or 0."""
    holds: bool
    cut: tuple[str, ...] | None = None
    """Under the oracle: a smallest set of nodes through which every ancestor of Z reaches Y. GIN holds exactly
    when it has fewer nodes than Y."""

    def __post_init__(self) -> None:
        self.omega.setflags(write=False)


class GinTest(ABC):
    """A GIN test over named columns, with its answers cached by (Z, Y)."""

    columns: tuple[str, ...]
    alpha: float

    @abstractmethod
    def __call__(self, z: Iterable[str], y: Sequence[str]) -> GinResult:
        """Test one statement."""
