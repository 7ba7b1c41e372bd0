"""Answers in words, such as "Strongly agree", as ordered numbers. scales.toml holds the words."""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

Answers = dict[str, float | None]
"""The number of each word, or None for one that is a gap."""

MOST_WORDS = 20
BATTERY = 3
"""This many columns with the same words are taken for a questionnaire's items. A single yes-or-no column is more often
a group.
"""
_FEW_ROWS = 50
"""On fewer rows, any step of a scale may go unused by chance."""
_NUMBERED = (
    re.compile(r"[(\[]?(?P<number>[+-]?\d{1,2})\s*(?P<sign>[-–—=:.)\](]*)\s*(?P<words>[^\W\d].*)"),
    re.compile(r"(?P<words>[^\W\d].*?)\s*(?P<sign>[(\[=]|\s[-–]\s|\n)\s*(?P<number>[+-]?\d{1,2})[)\]]?"),
)
_LIMESURVEY_CODE = re.compile(r"(?:A|AO|L)(\d{1,3})")


class _Scale(NamedTuple):
    steps: dict[str, int]
    two_sided: bool = False
    """Then the middle is step 0."""
    first: int = 1


def plain(word: str) -> str:
    """The spelling under which words are compared."""
    word = re.sub("['’`´]", "", unicodedata.normalize("NFKC", word).casefold())
    return " ".join(re.findall(r"\w+", word)) or word.strip()


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("scales.toml").read_text(encoding="utf-8"))


@cache
def _scales() -> list[_Scale]:
    def steps(ladder: list[str], word: str = "", sign: int = 1) -> dict[str, int]:
        wordings = ((step, text) for step, texts in enumerate(ladder, 1) for text in texts.split("|"))
        return {plain(text.format(word)): sign * step for step, text in wordings}

    words, scales = _words(), []
    for good, bad in words["pairs"]:
        middle = dict.fromkeys(words["middle"].format(good=good, bad=bad).split("|"), 0)
        scales.append(_Scale(steps(words["degrees"], bad, -1) | middle | steps(words["degrees"], good), True))
    scales += [_Scale(steps(ladder)) for ladder in words["ladders"]]
    scales += [_Scale(steps(words["amounts"], word)) for word in ("", *words["qualities"])]
    return [*scales, _Scale(steps(words["binary"]), first=0)]


@cache
def _known() -> frozenset[str]:
    return frozenset(word for scale in _scales() for word in scale.steps if word)


@cache
def _non_answers() -> frozenset[str]:
    return frozenset(_words()["non_answers"].split("|"))


def is_non_answer(text: str) -> bool:
    """Whether it says "Don't know", "Refused" or the like, alone or joined with more, as in "DK/NA"."""
    return any(plain(part) in _non_answers() for part in (text, *re.split(r"[/,;:()]|\s[-–]\s|\sor\s", text)))


def is_known(word: str) -> bool:
    return plain(word) in _known()


def in_order(words: list[str]) -> list[str]:
    """Sorted by a known scale if they are all its steps, so that No comes before Yes in any language."""
    scale = next((scale for scale in _scales() if _fits(set(map(plain, words)), scale)), None)
    return sorted(words, key=lambda word: scale.steps[plain(word)]) if scale else words


def is_answer(cell: str) -> bool:
    """Whether a cell is a known answer or non-answer, with or without its number."""
    if len(cell) > 60 or not cell.strip("0123456789.,-+eE "):
        return False
    return any(is_known(text) or plain(text) in _non_answers() for text in (cell, _numbered(cell)[1]))


def _numbered(word: str) -> tuple[float | None, str]:
    """The number and the words of "5 - Very much"."""
    for pattern in _NUMBERED:
        if (match := pattern.fullmatch(word.strip())) and (match["sign"] or is_known(match["words"])):
            return float(match["number"]), match["words"]
    return None, word


def numbered(
    columns: Mapping[str, Collection[str]], numbers: Mapping[str, Collection[float]], rows: int, *, codes: bool = False
) -> dict[str, Answers]:
    """The number of each word, for the columns whose words are all understood.

    `numbers` are those that a column holds beside its words. With `codes`, LimeSurvey's A1, A2 and so on are answers.
    """
    found: dict[str, Answers] = {}
    said = {
        name: [word for word in words if is_known(word) or not is_non_answer(_numbered(word)[1])]
        for name, words in columns.items()
    }
    often = Counter(word for words in said.values() for word in words)
    fitting: dict[str, list[int]] = {}
    for name, words in said.items():
        shared = any(often[word] >= BATTERY for word in words)
        if words and (own := _own_numbers(words, numbers[name], shared, codes)):
            found[name] = own
        elif words and (shared or len(words) + len(numbers[name]) > 1):
            spellings = set(map(plain, words))
            fitting[name] = [k for k, scale in enumerate(_scales()) if _fits(spellings, scale)]
    votes = Counter(k for scales in fitting.values() for k in scales)
    best = {name: max(scales, key=votes.__getitem__) for name, scales in fitting.items() if scales}
    for k in set(best.values()):
        scale, own_words = _scales()[k], {name: said[name] for name in best if best[name] == k}
        used = {name: {word: scale.steps[plain(word)] for word in words} for name, words in own_words.items()}
        found |= _ends({name: steps for name, steps in used.items() if numbers[name]}, numbers)
        worded = {name: steps for name, steps in used.items() if not numbers[name]}
        if len(worded) >= BATTERY or any(
            len(steps) > 3 or (scale.two_sided and len(steps) > 2) for steps in worded.values()
        ):
            found |= dict(_counted(worded, scale, rows))
    # A column with a typing error keeps the numbers that its other words have elsewhere.
    understood = list(found.values())
    for name in [name for name in said if name not in found and not numbers[name]]:
        most = max(({w: other[w] for w in said[name] if w in other} for other in understood), key=len, default={})
        if len(most) > max(len(said[name]) / 2, 2):
            found[name] = most
    return {name: {word: None for word in columns[name] if word not in said[name]} | found[name] for name in found}


def _fits(spellings: set[str], scale: _Scale) -> bool:
    """Whether each is a step of the scale, and no two are the same step."""
    return spellings <= scale.steps.keys() and len({scale.steps[word] for word in spellings}) == len(spellings)


def _own_numbers(words: list[str], beside: Collection[float], shared: bool, codes: bool) -> Answers:
    """For answers that state their numbers. A lone column of "1 - Berlin", "2 - Paris" is no scale."""
    if codes and all(matches := [_LIMESURVEY_CODE.fullmatch(word) for word in words]):
        return {match[0]: float(match[1]) for match in matches if match}
    parts = {word: _numbered(word) for word in words}
    stated = {number for number, _ in parts.values()}
    if None in stated or len(stated) < len({plain(word) for word in words}) or not stated.isdisjoint(beside):
        return {}
    rating = shared or beside or any(is_known(text) for _, text in parts.values())
    return {word: number for word, (number, _) in parts.items()} if rating else {}


def _ends(used: Mapping[str, dict[str, int]], numbers: Mapping[str, Collection[float]]) -> dict[str, Answers]:
    """For scales with words at the ends and numbers between. One column may settle the words of the others."""
    settled: dict[frozenset[float], Answers] = {}
    for name, steps in used.items():
        low, high = int(min(numbers[name])), int(max(numbers[name]))
        free = [n for n in range(low - 1, min(high, low + MOST_WORDS) + 2) if n not in numbers[name]]
        if len(free) == len(steps) and set(numbers[name]) <= set(range(low, high + 1)) and low <= 2:
            words = sorted(steps, key=steps.__getitem__)
            settled[frozenset(numbers[name])] = dict(zip(words, map(float, free), strict=True))
    widest = sorted(settled.items(), key=lambda item: len(item[0]))
    return {
        name: {word: answers[word] for word in steps}
        for between, answers in widest
        for name, steps in used.items()
        if between >= set(numbers[name]) and steps.keys() <= answers.keys()
        if frozenset(numbers[name]) not in settled or between == set(numbers[name])
    }


def _counted(used: Mapping[str, dict[str, int]], scale: _Scale, rows: int) -> Iterator[tuple[str, Answers]]:
    """Count each column's steps. One that nobody chose still counts, if its mirror or other columns show it."""

    def whole(steps: Collection[int]) -> frozenset[int]:
        below, above = {-step for step in steps if step < 0}, {step for step in steps if step > 0}
        mirrored = scale.two_sided and (below <= above or above <= below)
        return frozenset({*steps, *(-step for step in steps if mirrored)})

    own = {name: whole(steps.values()) for name, steps in used.items()}
    counts = Counter(own.values())
    wider = sorted({*counts, whole(frozenset().union(*counts))}, key=lambda steps: (-len(steps), sorted(steps)))
    for name, steps in own.items():
        # Five steps among columns of seven are a scale of their own, and so are four with no middle in a whole block.
        settled = counts[steps] >= BATTERY and (rows >= _FEW_ROWS or len(steps) >= 5)
        allowed = 0 if settled else 1 if rows >= _FEW_ROWS else MOST_WORDS
        holes = {other: sum(min(steps) < step < max(steps) for step in other - steps) for other in wider}
        order = sorted(next(other for other in wider if other >= steps and holes[other] <= allowed))
        yield name, {word: float(scale.first + order.index(step)) for word, step in used[name].items()}
