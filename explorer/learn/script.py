"""The words of a lesson, which a TOML file beside this one holds."""

from pathlib import Path

import msgspec


class Option(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    why: str
    right: bool = False
    move: tuple[str, ...] = ()
    """Its kind and its units, where the option is one that the figure tests."""


class Stop(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One idea on one screen. The learner predicts, tries it in the figure, and is then told why."""

    name: str
    label: str
    title: str
    text: str
    """Markdown. A term is bold where it first appears."""
    terms: dict[str, str] = {}
    question: str = ""
    options: tuple[Option, ...] = ()
    task: str = ""
    links: dict[str, str] = {}
    """Its links, by the words on their buttons."""
    wide: bool = False
    """Whether the figure needs most of the page."""
    extra: bool = False
    """Whether it lies past the lesson's end."""


def stops(lesson: str) -> dict[str, Stop]:
    text = Path(__file__).with_name(f"{lesson}.toml").read_bytes()
    return {stop.name: stop for stop in msgspec.toml.decode(text, type=dict[str, list[Stop]])["stop"]}
