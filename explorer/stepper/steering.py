"""A learner's moves and overruled tests, as settings. Columns go by number, so that a link names none of an upload's.

`moves=0.leaf.8.7_1.cluster.5.6` makes the eighth column a leaf under the seventh after step 0, and so on.
`overruled=1.2.3-7.8-no` rejects GIN(Z, Y) with the first three columns in Z, and the seventh and eighth in Y.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from engine import InputError
from engine.polingam import Move, Overruling
from explorer.stepper import options
from explorer.study import StudyTable

Plan = tuple[tuple[int, Move], ...]


def spelled(names: Iterable[str], columns: Sequence[str]) -> str:
    return ".".join(str(columns.index(name) + 1) for name in names)


def named(numbers: str, columns: Sequence[str]) -> tuple[str, ...]:
    """Raises KeyError for what is no column's number."""
    known = {str(number): name for number, name in enumerate(columns, 1)}
    return tuple(known[number] for number in numbers.split(".") if number)


def read(
    values: Mapping[str, Any], table: StudyTable | None, columns: Sequence[str]
) -> tuple[Plan, tuple[Overruling, ...]]:
    """What was done to a run on another table, or on a graph and not a table, does not count."""
    if options.STEERED_TABLE.within(values) != _mark(table):
        return (), ()
    try:
        moves = [text.split(".", 2) for text in options.MOVES.within(values).split("_") if text]
        tests = [text.split("-") for text in options.OVERRULED.within(values).split("_") if text]
        return (
            tuple((int(at), Move(kind, named(units, columns))) for at, kind, units in moves),  # type: ignore[arg-type]
            tuple(Overruling(named(z, columns), named(y, columns), verdict == "yes") for z, y, verdict in tests),
        )
    except (KeyError, ValueError):
        forget()
        raise InputError(
            "The moves in the link do not fit this graph or table, and are dropped. Reload to go on."
        ) from None


def write(moves: Plan, overrulings: Iterable[Overruling], table: StudyTable | None, columns: Sequence[str]) -> None:
    options.STEERED_TABLE.set(_mark(table))
    options.MOVES.set("_".join(f"{at}.{move.kind}.{spelled(move.units, columns)}" for at, move in moves))
    tests = ((spelled(one.z, columns), spelled(one.y, columns), "yes" if one.holds else "no") for one in overrulings)
    options.OVERRULED.set("_".join(map("-".join, tests)))


def forget() -> None:
    for setting in (options.MOVES, options.OVERRULED, options.STEERED_TABLE, options.UNITS):
        setting.reset()


def _mark(table: StudyTable | None) -> str:
    return table.fingerprint[:8] if table else ""
