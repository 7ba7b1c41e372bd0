"""Headers of more than one row: a question above its items, or a row of labels under the names."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

_QUALTRICS_IDS = re.compile(r"""\s*\{\s*["']ImportId""")
_SURVEYMONKEY = re.compile(r"(?i)respondent[ _]?id")
_NO_ITEM = ("Response", "Open-Ended Response")
"""What SurveyMonkey writes under a question that has no items."""


class Heading(NamedTuple):
    """The rows from `start` to before `stop` are the header. `labels` are by the column's place."""

    start: int
    stop: int
    names: list[str]
    labels: dict[int, str]


def around(rows: list[list[str]], at: int, is_text: Callable[[str], bool], *, upward: bool) -> Heading:
    """The whole header, of which row `at` is a part. With `upward`, it may begin in a row above."""
    for last in range(1, min(at + 3, len(rows))):
        if any(map(_QUALTRICS_IDS.match, rows[last])):
            first = max(last - 2, 0) if upward else at
            return Heading(first, last + 1, rows[first], _labels(*rows[first : first + 2]) if last > first + 1 else {})
    for first in range(max(at - upward, 0), min(at + 1, len(rows) - 2)):
        if _spans(rows[first], rows[first + 1], rows[first + 2 :], is_text):
            return Heading(first, first + 2, *_joined(rows[first], rows[first + 1]))
    if at + 2 < len(rows) and _are_labels(rows[at], rows[at + 1], rows[at + 2 :], is_text):
        return Heading(at, at + 2, rows[at], _labels(rows[at], rows[at + 1]))
    return Heading(at, at + 1, rows[at], {})


def _labels(names: list[str], texts: list[str]) -> dict[int, str]:
    pairs = enumerate(zip(names, texts, strict=False))
    return {index: " ".join(text.split()) for index, (name, text) in pairs if text.strip() not in ("", name.strip())}


def _are_labels(names: list[str], row: list[str], below: list[list[str]], is_text: Callable[[str], bool]) -> bool:
    """Whether a row holds a phrase for each name, as data or a line of units would not."""
    texts = [cell.strip() for cell in row if cell.strip()]
    phrases = {text for text in texts if " " in text or len(text) > 8} - {cell.strip() for r in below for cell in r}
    return len(row) == len(names) and all(map(is_text, texts)) and len(phrases) > max(len(names) / 2, 1)


def _spans(upper: list[str], lower: list[str], below: list[list[str]], is_text: Callable[[str], bool]) -> bool:
    """Whether it takes both rows to name the columns."""
    used = sorted({index for row in below[:50] for index, cell in enumerate(row) if cell.strip()})
    top, bottom = ([row[i].strip() if i < len(row) else "" for i in used] for row in (upper, lower))
    if len(used) < 3:
        return False
    if _SURVEYMONKEY.fullmatch(top[0]) and not bottom[0]:
        return True
    if _distinct(top[1:]) or (_distinct(bottom[1:]) and (bottom[0] or not top[0])) or sum(map(bool, top)) < 2:
        return False
    if _distinct(bottom[1:]) and sum(map(bool, top)) == 2 and re.search(r"\d", "".join(top)):
        return False  # a title with a date, above a table with row names
    if not all(is_text(cell) for cell in bottom if cell):
        # Numbers may be names too, as 1, 2, 1, 2 under Pre and Post, if the row lacks the id that all others have.
        always = all(len(row) > used[0] and row[used[0]].strip() for row in below)
        counted = all(cell.isdigit() for cell in bottom[1:]) and sum(not cell for cell in top) > 1
        if bottom[0] or not (top[0] and always and counted):
            return False
    return all(a or b for a, b in zip(top[1:], bottom[1:], strict=True)) and _distinct(_joined(top, bottom)[0][1:])


def _distinct(names: list[str]) -> bool:
    return all(names) and len(set(names)) == len(names)


def _joined(upper: list[str], lower: list[str]) -> tuple[list[str], dict[int, str]]:
    """An item keeps its own name, unless that occurs under another question too."""
    pairs, over = [], ""
    for top, own in itertools.zip_longest(upper, lower, fillvalue=""):
        top, own = " ".join(top.split()), "" if own in _NO_ITEM else " ".join(own.split())
        over = top or (over if own else "")
        pairs.append((over, own))
    counts = Counter(own for _, own in pairs)
    unclear = {over for over, own in pairs if not own or counts[own] > 1 or own.isdigit()}
    names = [f"{over} {own}".strip() if over in unclear else own for over, own in pairs]
    return names, {i: f"{over} - {own}" for i, (over, own) in enumerate(pairs) if over and over not in unclear}
