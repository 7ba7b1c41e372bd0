"""Predict the next step: a question made from a step's own tests, so that exactly one answer is right."""

import random
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.polingam import DiscoveryStep
from engine.polingam.units import listed

SKIPPED = -1
NONE = "None of these."

_FATES = {
    "leaf": "Placed as a leaf, under parents that are already known.",
    "root": "Declared a root: no parents at all.",
    "cluster": "Given a new hidden parent, as its pure children.",
    "impure": "Left to wait: they share a hidden parent, but one also causes the other.",
    "postpone": "Left to wait: a hidden parent would explain the tests as well.",
    "recluster": "Made active again, because the parent unit hides a smaller one.",
    "merge": "Merged, as one and the same unit.",
    "overlap": "Found to share some hidden causes with another unit.",
    "dissolve": "Dissolved, as a mere union of smaller units.",
    "assume": "Given a hidden parent that no test can confirm.",
    "unresolved": "Left unresolved: the tests cannot tell.",
}
_FOILS = {
    "I": ("leaf", "root", "recluster"),
    "II": ("cluster", "impure", "leaf"),
    "III": ("merge", "overlap", "dissolve"),
    "roots": ("root", "assume", "unresolved"),
}


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]
    answer: int
    key: str
    """Names this question among the saved answers, so that none counts for another run."""


def question(step: DiscoveryStep, index: int) -> Question | None:
    """What to ask before this step is shown. None where it could not be foreseen, as in refinement."""
    if step.phase not in _FOILS:
        return None
    # A rejected test is wrong in any order of search, whereas a claim that merely comes later would be right too.
    accepted = [item.claim for item in step.tests if item.test.holds]
    rejected = list(dict.fromkeys(i.claim for i in step.rivals if not i.test.holds and i.claim not in accepted))[:3]
    if rejected and (accepted or step.action == "nothing"):
        text, right = "Which of these will the tests accept?", f"{accepted[0]}." if accepted else NONE
        options, last = [f"{claim}." for claim in (*accepted[:1], *rejected)], [NONE]
    elif step.action in _FATES and step.subject:
        text, right = f"What becomes of {listed(step.subject)}?", _FATES[step.action]
        options, last = [_FATES[action] for action in dict.fromkeys([*_FOILS[step.phase], step.action])], []
    else:
        return None
    seed = zlib.crc32(repr((index, text, options)).encode())
    random.Random(seed).shuffle(options)
    return Question(text, (*options, *last), [*options, *last].index(right), f"{index}-{seed:08x}")


def score(steps: Sequence[DiscoveryStep], answers: Mapping[str, object]) -> tuple[int, int]:
    """How many questions were answered rightly, and how many at all."""
    asked = filter(None, (question(step, index) for index, step in enumerate(steps)))
    given = [(item.answer, answers[item.key]) for item in asked if answers.get(item.key, SKIPPED) != SKIPPED]
    return sum(right == chosen for right, chosen in given), len(given)
