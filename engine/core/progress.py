"""How long work reports to its caller.

A long function takes `progress`, and calls it often with the share done (0 to 1) and a few plain words.
To cancel, the callback raises; the engine lets that exception pass.
"""

from collections.abc import Callable

Progress = Callable[[float, str], None]


def silent(share: float, message: str) -> None:
    """Report to nobody."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Report a subtask's 0 to 1 as `start` to `end` of the whole."""
    return lambda share, message: progress(start + (end - start) * share, message)
