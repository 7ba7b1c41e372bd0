"""What a learner has done to a run, as settings. Columns go by number, so that a link names none of an upload's.

`moves=0.leaf.8.7_1.cluster.5.6` makes the eighth column a leaf under the seventh after step 0, and so on.
`vetoed=cluster.7.8` forbids the search to make those two a cluster.
`overruled=1.2.3-7.8-no` rejects GIN(Z, Y) with the first three columns in Z, and the seventh and eighth in Y.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine import InputError
from engine.polingam import Move, Overruling
from explorer.stepper import options
from explorer.study import StudyTable


@dataclass(frozen=True)
class Steering:
    """The arguments of `drive`."""

    moves: tuple[tuple[int, Move], ...] = ()
    vetoes: tuple[Move, ...] = ()
    overrulings: tuple[Overruling, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.moves or self.vetoes or self.overrulings)

    def before(self, index: int) -> "Steering":
        """Without the moves at this step or later, since a change here leads to a different run."""
        return replace(self, moves=tuple(move for move in self.moves if move[0] < index - 1))

    def making(self, index: int, move: Move) -> "Steering":
        """With this move as the step of this number."""
        return replace(self, moves=(*self.before(index).moves, (index - 1, move)))

    def forbidding(self, index: int, move: Move) -> "Steering":
        return replace(self.before(index), vetoes=(*self.vetoes, move))

    def allowing(self, index: int, move: Move) -> "Steering":
        return replace(self.before(index), vetoes=tuple(veto for veto in self.vetoes if veto.key != move.key))


def spelled(names: Iterable[str], columns: Sequence[str]) -> str:
    return ".".join(str(columns.index(name) + 1) for name in names)


def named(numbers: str, columns: Sequence[str]) -> tuple[str, ...]:
    """Raises KeyError for what is no column's number."""
    known = {str(number): name for number, name in enumerate(columns, 1)}
    return tuple(known[number] for number in numbers.split(".") if number)


def move_spelled(move: Move, columns: Sequence[str]) -> str:
    return f"{move.kind}.{spelled(move.units, columns)}"


def move_named(text: str, columns: Sequence[str]) -> Move:
    kind, units = text.split(".", 1)
    return Move(kind, named(units, columns))  # type: ignore[arg-type]


def read(values: Mapping[str, Any], table: StudyTable | None, columns: Sequence[str]) -> Steering:
    """The steering in the settings. Steering that was meant for another table, or for a graph, is ignored."""
    if options.STEERED_TABLE.within(values) != _mark(table):
        return Steering()
    moves, vetoes, tests = (
        filter(None, setting.within(values).split("_"))
        for setting in (options.MOVES, options.VETOED, options.OVERRULED)
    )
    try:
        return Steering(
            tuple((int(at), move_named(move, columns)) for at, move in (text.split(".", 1) for text in moves)),
            tuple(move_named(text, columns) for text in vetoes),
            tuple(
                Overruling(named(z, columns), named(y, columns), verdict == "yes")
                for z, y, verdict in (text.split("-") for text in tests)
            ),
        )
    except (KeyError, ValueError):
        forget()
        raise InputError(
            "The moves in the link do not fit this graph or table, and are dropped. Reload to go on."
        ) from None


def write(steering: Steering, table: StudyTable | None, columns: Sequence[str]) -> None:
    if not steering.overrulings:
        options.OVERRULED.reset()
    options.STEERED_TABLE.set(_mark(table) * bool(steering))
    options.MOVES.set("_".join(f"{at}.{move_spelled(move, columns)}" for at, move in steering.moves))
    options.VETOED.set("_".join(move_spelled(move, columns) for move in steering.vetoes))


def forget() -> None:
    for setting in (options.MOVES, options.VETOED, options.OVERRULED, options.STEERED_TABLE, options.UNITS):
        setting.reset()


def _mark(table: StudyTable | None) -> str:
    return table.fingerprint[:8] if table else ""
