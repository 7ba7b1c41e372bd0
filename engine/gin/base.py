"""The interface of the GIN (Generalized Independent Noise) test.

GIN(Z, Y) holds when some ω ≠ 0 makes ωᵀY independent of Z: a mix of the Y columns cancels all they share with Z.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.core.arrays import Array
from engine.core.errors import InputError, quoted

Names = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class GinResult:
    """The answer to "does GIN(Z, Y) hold?"."""

    z: Names
    y: Names
    omega: Array = field(compare=False)
    """One weight for each of `y`, in the columns' own units: `frame[list(y)] @ omega` is the residual, with
    variance 1. Empty under the oracle, which has no weights."""
    statistic: float
    """Larger is worse. Under the oracle, the size of the cut."""
    p_value: float
    """Under the oracle, 1 or 0."""
    holds: bool
    cut: Names | None = None
    """Under the oracle: a smallest set of nodes through which every ancestor of Z reaches Y. GIN holds exactly
    when it has fewer nodes than Y."""
    doubtful: bool = False
    """It holds only because it cannot be rejected: this ω fails, but Z is too weak to rule out others."""

    def __post_init__(self) -> None:
        self.omega.setflags(write=False)


class Query(NamedTuple):
    """One statement of a batch: its Y, and the columns of the batch's pool that stay out of its Z."""

    y: Names
    without: Names = ()

    def z(self, pool: Names) -> Names:
        return tuple(name for name in pool if name not in self.without)


class Verdict(NamedTuple):
    """What a search needs of a test. A clear rejection may have been cut short, so its figures are rough."""

    holds: bool
    p_value: float
    statistic: float
    doubtful: bool = False

    @property
    def merit(self) -> tuple[float, float]:
        """A key that sorts the best-fitting statement last, even where p-values reach 0 or 1."""
        return self.p_value, -self.statistic


class GinTest(ABC):
    """A GIN test over named columns, with its answers cached by (Z, Y)."""

    def __init__(self, columns: Iterable[str], alpha: float) -> None:
        if not 0 < alpha < 1:
            raise InputError(f"α is {alpha}. Choose a level between 0 and 1, such as 0.001.")
        self.columns = tuple(columns)
        self.alpha = alpha
        self.tick: Callable[[], None] = lambda: None
        """Called between tests, so that a search can report progress and be cancelled."""
        self._index = {name: i for i, name in enumerate(self.columns)}
        self._results: dict[tuple[Names, Names], GinResult] = {}

    def __call__(self, z: Iterable[str], y: Iterable[str]) -> GinResult:
        """Test one statement in full."""
        z, y = tuple(dict.fromkeys(z)), tuple(y)
        if unknown := [name for name in (*z, *y) if name not in self._index]:
            raise InputError(f"There is no measured column {quoted(unknown)}. Choose among {quoted(self.columns)}.")
        if not z or not y or len(set(y)) < len(y):
            raise InputError("Z and Y each need at least one column, and Y may name a column only once.")
        if (z, y) not in self._results:
            self._results[z, y] = self._run(z, y)
        return self._results[z, y]

    @abstractmethod
    def _run(self, z: Names, y: Names) -> GinResult: ...

    def batch(self, pool: Names, queries: Sequence[Query]) -> list[Verdict]:
        """Decide many statements whose Z are all nearly `pool`. One with an empty Z holds."""
        verdicts = []
        for query in queries:
            self.tick()
            z = query.z(pool)
            verdicts.append(self._decide(z, query.y) if z else Verdict(True, 1.0, 0.0))
        return verdicts

    def _decide(self, z: Names, y: Names) -> Verdict:
        result = self(z, y)
        return Verdict(result.holds, result.p_value, result.statistic)

    def holds(self, z: Names, y: Names) -> bool:
        return self.batch(z, [Query(y)])[0].holds

    @abstractmethod
    def relevance(self, z: Names, helpers: Names, target: str) -> Array:
        """How much each helper is needed to cancel what `target` shares with Z: larger is more, 0 not at all."""
