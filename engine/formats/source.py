"""From a path or an upload to bytes, and from bytes to text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

from engine.core.errors import InputError
from engine.formats.limits import MB

__all__ = ["ChoiceNeeded", "Source", "decode", "excerpt", "opened"]

Source = str | os.PathLike[str] | bytes | BinaryIO


class ChoiceNeeded(InputError):
    """The input can be read in more than one way. `option` names the argument that settles it."""

    def __init__(self, question: str, cure: str = "", option: str = "") -> None:
        super().__init__(f"{question} {cure}".strip())
        self.question, self.option = question, option


@contextmanager
def opened(source: Source, limit: int, name: str | None = None) -> Iterator[bytes]:
    """Give the bytes of a source. An `InputError` raised inside gets the file's name in front."""
    if name is None:
        label = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
        name = Path(label).name or str(label) if isinstance(label, str | os.PathLike) else ""
    try:
        yield _read(source, limit)
    except InputError as error:
        if name:
            error.args = (f"{name}: {error}",)
        raise


def _read(source: Source, limit: int) -> bytes:
    too_large = InputError(f"The file is larger than the limit of {limit // MB} MB. Save a smaller part of it.")
    try:
        if isinstance(source, str | os.PathLike):
            if os.stat(source).st_size > limit:
                raise too_large
            with open(source, "rb") as file:
                data = file.read(limit + 1)
        else:
            data = source if isinstance(source, bytes) else source.read(limit + 1)
    except OSError as error:
        raise InputError(f"The file cannot be opened ({error.strerror}). Check the path '{source!s}'.") from error
    if len(data) > limit:
        raise too_large
    return data.encode() if isinstance(data, str) else data


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: the one given, else that of the byte-order mark, else UTF-8, else Windows-1252."""
    if not data:
        return "", "utf-8"
    found = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"])
    text, used = found.unicode_markup or "", found.original_encoding or "utf-8"
    if encoding and not used.startswith(encoding.lower()):
        raise InputError(f"The file is not in the encoding '{encoding}'. Choose another encoding.")
    if "\0" in text:
        raise InputError("The file is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8 text.")
    return text, used


def excerpt(text: str, length: int = 40) -> str:
    """The start of a user's text on one line, in quotes, for a message."""
    line = " ".join(text[: 10 * length].split())
    return f"'{line}'" if len(line) <= length else f"'{line[:length]}…'"
