"""What subcommands share: results go to standard output or a file, and everything else to standard error."""

import csv
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from engine import InputError
from engine.core import Progress


def names(text: str) -> list[str]:
    """The names in `a,b,c`. One that holds a comma goes in double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]


def tell(kind: str, sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print(f"{'Note' if getattr(sentence, 'severity', '') == 'note' else kind}: {sentence}", file=sys.stderr)


def check(path: Path | None, *, source: str) -> None:
    """Refuse, before any long work, a file that could not or should not be written."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"'{path}' is a folder, or its folder does not exist. Give --output a file's name.")
    if path.resolve() == Path(source).resolve():
        raise InputError(f"'{path}' is the input, which would be lost. Give --output another name.")


def write(data: bytes, path: Path | None) -> None:
    if path is None:
        sys.stdout.write(data.decode("utf-8-sig").replace("\r\n", "\n"))
        return
    try:
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"'{path}' could not be written: {error.strerror}. Give --output another name.") from None


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, once the work has taken a second."""
    with tqdm(total=1.0, delay=1, disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar:20}| {desc}") as bar:

        def report(share: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(share - bar.n)

        yield report
