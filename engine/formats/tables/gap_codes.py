"""Numbers that stand for gaps: find those that were declared, and those that look like it."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from engine.core.numbers import FEW_VALUES
from engine.formats.tables.numbers import Floats, Mask

_USUAL = re.compile(r"-?(9+[5-8]?|8{2,}|7{2,}|6{2,})(\.9+)?|-[1-9]")
_UNMISTAKABLE = re.compile(r"(-\d\d|\d{3}).*")
_ON_A_SCALE = re.compile(r"[789]|-[1-9]|([1-5])\1")
_SLIPS = (11, 22, 33, 44, 55)
_MOST_CODES = 6
_RARE = 0.05


def matching(values: Floats, codes: Iterable[float]) -> Mask:
    """Where the values are these codes. Stored with 32 bits, -99.9 has become -99.90000153."""
    found = np.zeros(len(values), bool)
    for code in codes:
        found |= values == code if code.is_integer() else np.abs(values - code) <= 1e-7 * abs(code)
    return found


def suspects(levels: Floats, counts: NDArray[np.integer]) -> tuple[str, ...]:
    """The values, such as -999 or a 9 on a scale from 1 to 5, that are usual codes and lie apart from the rest."""
    ends = [*range(len(levels))] if len(levels) <= 2 * _MOST_CODES else [*range(_MOST_CODES), *range(-_MOST_CODES, 0)]
    spelled = {place % len(levels): f"{levels[place]:.7g}" for place in ends}
    usual = {place for place, text in spelled.items() if _USUAL.fullmatch(text) or _ON_A_SCALE.fullmatch(text)}
    rest = np.delete(np.arange(len(levels)), list(usual))
    if not usual or len(rest) < 2:
        return ()
    first, last = rest[0], rest[-1]
    while first > 0 and levels[first] - levels[first - 1] <= 1:
        first -= 1
    while last < len(levels) - 1 and levels[last + 1] - levels[last] <= 1:
        last += 1
    low, high, inner = levels[first], levels[last], levels[first : last + 1]
    whole = not (inner % 1).any()
    # A count thins out towards its largest value, where a scale's last step is still in use.
    scale = whole and high - low < FEW_VALUES and counts.sum() >= 2 * len(levels)
    full_top = counts[last] >= 0.02 * counts.sum() and low >= 0
    found = []
    for place in sorted(usual):
        value = levels[place]
        apart = max(low - value, value - high)
        far = apart > high - low and (
            value <= -9 or value >= 99 or (value > high and value >= 9) or (scale and value < 0)
        )
        stray = (
            scale
            and apart > 1
            and (
                low >= 0
                if value < 0
                else full_top
                and (value == 9 or (low == 1 and (apart > 2 or counts[last] >= 10)) or (value < 9 and apart > 2))
            )
        )
        if (far and value not in _SLIPS) or stray or (value < 0 <= low and apart > 1):
            found.append(spelled[place])
    return tuple(found)


def is_plain(code: str, count: int, *, on_a_scale: bool) -> bool:
    """Whether a suspect value occurs too often to be real.

    A rare one may be real: a family may have nine children, a winter day may reach -3, and a person may be 99.
    """
    return on_a_scale or count > 2 or _UNMISTAKABLE.fullmatch(code) is not None


def past_the_scale(levels: Floats, counts: NDArray[np.integer], scale: tuple[float, float]) -> tuple[str, ...]:
    """A rare 0 or 6 in a column that otherwise runs from 1 to 5, as the `scale` of most other items does."""
    outside = (levels < scale[0]) | (levels > scale[1])
    rare = outside.sum() == 1 and counts[outside].sum() < _RARE * counts.sum()
    # If the answers grow rarer towards it, it is only the next step of the scale.
    full = (
        rare
        and np.isin(scale, levels).all()
        and counts[np.flatnonzero(~outside)[0 if outside[0] else -1]] > 3 * counts[outside].sum()
    )
    return (f"{levels[outside][0]:g}",) if full else ()
