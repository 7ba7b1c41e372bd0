"""Find the delimiter of a text from its first lines."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from engine.core.errors import InputError
from engine.formats import limits
from engine.formats.source import ChoiceNeeded
from engine.formats.tables.numbers import is_gap, is_number
from engine.formats.tables.splitting import DECLARED, Delimited

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "spaces"}


def text_lines(data: bytes, encoding: str) -> Iterator[str]:
    """The lines of a file, decoded as they are needed. One past the length limit comes in pieces."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline=None)
    first = stream.readline(limits.ROW_LENGTH + 2).lstrip("\ufeff")
    return itertools.chain([first], iter(lambda: stream.readline(limits.ROW_LENGTH + 1), ""))


def find_delimiter(lines: Iterable[str]) -> str:
    """The delimiter of a `sep=` line, else the one that gives the most even rows and the most numbers.

    `csv.Sniffer` and CleverCSV both take the decimal commas under a header such as `Weight, kg;Height, m` for
    delimiters, which gives wrong numbers and no error.
    """
    sample: list[str] = []
    size = 0
    for line in itertools.islice((line for line in lines if line.strip()), 200):
        sample.append(line)
        if (size := size + len(line)) > limits.ROW_LENGTH // 4 and len(sample) > 4:
            break
    if sample and (declared := DECLARED.fullmatch(sample[0])) and declared[1] != '"':
        return declared[1]
    pairs = [re.fullmatch(r"-?[0-9]+(,[0-9]+)?", line.strip()) for line in sample[1:]]
    if all(pairs) and any("," in line for line in sample[1:]) and "," not in sample[0] and not is_number(sample[0]):
        raise ChoiceNeeded(
            "This could be one column with decimal commas, or two columns under a title.",
            "Set the delimiter to ';' for one column, or to ',' for two.",
            "delimiter",
        )
    scores = {delimiter: _score(sample, delimiter) for delimiter in DELIMITERS}
    # Spaces also stand inside cells, so they must be clearly better.
    spaces, others = scores[" "], [score for delimiter, score in scores.items() if delimiter != " "]
    if spaces.merit < 1.5 * max(others).merit or spaces.even < 1 == max(others).even:
        del scores[" "]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best].merit else ","


class _Score(NamedTuple):
    merit: float
    even: float
    """The share of the rows that have the usual width."""


def _score(sample: list[str], delimiter: str) -> _Score:
    rows: list[list[str]] = []
    with suppress(InputError):
        rows.extend(cells for _, cells in Delimited("".join(sample), delimiter))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return _Score(0, 0)
    width = max(widths, key=lambda width: (widths[width], width))
    seen = Counter(cell for row in rows[-50:] if len(row) == width for cell in row[:100])
    cells = Counter({cell: count for cell, count in seen.items() if not is_gap(cell)})
    numbers = sum(count for cell, count in cells.items() if is_number(cell))
    even = widths[width] / len(rows)
    return _Score(even * (0.1 + numbers / max(cells.total(), 1)), even)
