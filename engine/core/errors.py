"""The errors that a user can cure, and the phrases that messages are made of."""

from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. The message names the place and the cure."""


class WorkerLost(RuntimeError):
    """A run lost its worker processes or its cluster, or had to refuse a worker. The message names the cause and cure.

    The input is not at fault, so the same call may succeed later.
    """


def quoted(names: Iterable[object], most: int = 8) -> str:
    """List names for a message: 'a', 'b' and 'c'. Past `most`, the rest are counted."""
    items = [f"'{name}'" for name in names]
    if len(items) > most:
        items[most:] = [f"{len(items) - most} more"]
    return and_list(items)


def and_list(items: Iterable[str], most: int | None = None) -> str:
    """Join phrases as a sentence would: a, b and c. Of more than `most`, the last place goes to a count of the rest."""
    phrases = list(items)
    if most and len(phrases) > most:
        phrases[most - 1 :] = [f"{len(phrases) - most + 1} more"]
    *head, last = phrases or [""]
    return f"{', '.join(head)} and {last}" if head else last


def counted(number: int, noun: str) -> str:
    """1 row, or 2,000 rows."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def arrows(edges: Iterable[tuple[str, str]], most: int = 6) -> str:
    """Name edges in a sentence."""
    return and_list((f"{a} → {b}" for a, b in sorted(edges)), most)
