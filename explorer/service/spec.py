"""What a job is: a function of the project, its arguments, and what it is expected to cost."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

from engine import samples
from engine.core import source_digest
from explorer.service import codec
from explorer.service.config import MB
from explorer.service.summary import Block, File

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

_COPIES = 6
"""How many copies of its table a search holds at its peak."""


@dataclass(frozen=True)
class Cost:
    memory: float
    """Bytes, beyond an idle worker's."""
    seconds: float
    """A rough guess. The queue corrects it by what such jobs really took."""
    cure: str = "Use fewer rows or columns"
    trains: bool = False
    """Whether it loads torch. That takes seconds, so its worker is kept a while for the next such job."""

    @classmethod
    def of_cells(cls, cells: float, repeats: int = 1) -> "Cost":
        """Of `repeats` searches or fits, one after another, on a table with so many cells."""
        return cls(30 * MB + _COPIES * 8 * cells, repeats * (0.2 + cells / 40_000))


def costs(estimate: Callable[..., Cost]) -> Callable[[Function], Function]:
    """Give a job's function an estimate, which is called with the job's arguments and must spend nothing.

    Without one, a job is taken to be one search on the largest table among its arguments.
    """

    def mark(function: Function) -> Function:
        vars(function)["estimate"] = estimate
        return function

    return mark


def summarised(summarise: Callable[[Any], Iterable[Block | File]]) -> Callable[[Function], Function]:
    """Say what is kept of a run when the app is updated. `summarise` is given its result, or its snapshots so far."""

    def mark(function: Function) -> Function:
        vars(function)["summarise"] = summarise
        return function

    return mark


class Spec(Generic[T]):
    """The call `function(*args, **kwargs)`, to be made in another process. Equal calls are made once.

    The function stands at the top of a module, and depends on nothing but its arguments. It is also given `progress`
    and `scheduler` if it has parameters of those names. If it is a generator, what it yields are the job's snapshots.
    """

    @overload
    def __init__(self: "Spec[None]", function: Callable[..., Iterator[Any]], /, *args: Any, **kwargs: Any) -> None: ...
    @overload
    def __init__(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> None: ...
    def __init__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.function, self.args, self.kwargs = function, args, dict(sorted(kwargs.items()))

    @cached_property
    def _measured(self) -> tuple[str, int]:
        return codec.digest_and_cells((code_version(), self))

    @property
    def key(self) -> str:
        """Equal for equal calls of the same code."""
        return self._measured[0]

    @cached_property
    def cost(self) -> Cost:
        estimate: Callable[..., Cost] | None = getattr(self.function, "estimate", None)
        return estimate(*self.args, **self.kwargs) if estimate else Cost.of_cells(self._measured[1])

    @property
    def kind(self) -> tuple[object, ...]:
        """Jobs of one kind take about as long as each other."""
        return self.function, round(2 * math.log2(max(self.cost.seconds, 0.01)))


@cache
def code_version() -> str:
    """Changes with the project's code and samples, and with the libraries that do its arithmetic."""
    root, libraries = Path(__file__).parents[2], ("numpy", "scipy", "pandas", "torch", "networkx")
    source = source_digest(root / "engine", root / "explorer", samples.FOLDER)
    return codec.digest(repr([source, *map(version, libraries)]).encode())
