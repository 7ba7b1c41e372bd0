"""What the readers of packed files share: a damaged file is an `InputError`, and none unpacks without limit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from engine.core.errors import InputError
from engine.formats import limits
from engine.formats.source import excerpt


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """The libraries raise many kinds of error on a damaged file, and warn of styles that they drop."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The file cannot be read as {kind} ({excerpt(str(error), 80)}). Save it again, or as CSV."
        ) from error


def check_unpacked(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to more than {limits.UNPACKED_BYTES // limits.MB} MB, the limit. "
            "Save only the columns that you need."
        )
