"""From a path or an upload to bytes, and from bytes to text."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import chardet

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.formats.limits import MB

Source = str | os.PathLike[str] | bytes | BinaryIO

# With more to choose from, the detector takes a lone ö among numbers for Chinese or Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
OTHER_ENCODING = "Save the file as UTF-8, or set the option 'encoding' to its own, such as gb18030 or windows-1251."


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
    """The text and its encoding: the one given, else Unicode's or Windows-1252."""
    data = data if encoding else data.removesuffix(b"\x1a")  # DOS's end of file
    reach = MB if data.isascii() else len(data)
    used = encoding or chardet.detect(data, max_bytes=reach, include_encodings=_ENCODINGS)["encoding"]
    if not used:
        raise InputError("The file is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8 text.")
    try:
        return data.decode(used), used
    except (UnicodeError, LookupError):
        raise ChoiceNeeded(
            f"The file is not in the encoding '{encoding}'." if encoding else "The file is not UTF-8 or Western text.",
            OTHER_ENCODING,
            "encoding",
        ) from None


def garbled(names: Iterable[str], encoding: str) -> Diagnostic | None:
    """Western names have few letters that are not ASCII. Other scripts, read as Western, have little else."""
    if not encoding.endswith("1252") or not any(re.search(r"[^\x00-\x7f]{4}", name) for name in names):
        return None
    return Diagnostic(f"Read as Windows-1252, the names look garbled. {OTHER_ENCODING}", "encoding")


def excerpt(text: str, length: int = 40) -> str:
    """The start of a user's text on one line, in quotes, for a message."""
    line = " ".join(text[: 10 * length].split())
    return f"'{line}'" if len(line) <= length else f"'{line[:length]}…'"
