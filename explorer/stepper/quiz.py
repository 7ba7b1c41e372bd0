"""Predict the next step: a question made from a step's own tests, so that exactly one answer is right.

Where the truth is known it decides the answer, even if a sample's test went the other way.
"""

import random
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from engine.polingam import listed
from explorer.stepper.run import Run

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
    note: str = ""


def question(run: Run, index: int) -> Question | None:
    """What to ask before this step is shown. None where it could not be foreseen, as in refinement."""
    step, oracle, note = run.found.steps[index], run.oracle, ""
    if step.phase not in _FOILS or step.by_hand:
        return None
    # A rejected test is wrong in any order of search, whereas a claim that merely comes later would be right too.
    items = [*(item for item in step.tests if item.test.holds), *(i for i in step.rivals if not i.test.holds)]
    true = {i.claim for i in items if (oracle.holds(i.test.z, i.test.y) if oracle else i.test.holds)}
    accepted = [item.claim for item in items if item.claim in true]
    rejected = list(dict.fromkeys(item.claim for item in items if item.claim not in true))[:3]
    astray = run.mistake is not None and run.mistake.index <= index
    # Phase III renames and merges, so its question is about the unit as it was.
    subject = [u for u in step.active_before if u not in step.active_after] if step.phase == "III" else step.subject
    if rejected and (step.rivals or astray):
        text = f"Which of these {'would exact tests' if oracle else 'will the tests'} accept?"
        right = f"{accepted[0]}." if accepted else NONE
        if any(item.test.holds != (item.claim in true) for item in items):
            note = "That is by the true graph. In this run a test went the other way, as you see below."
        options, last = [f"{claim}." for claim in (*accepted[:1], *rejected)], [NONE]
    elif step.action in _FATES and subject and not astray:
        text, right = f"What becomes of {listed(subject)}?", _FATES[step.action]
        options, last = [_FATES[action] for action in dict.fromkeys([*_FOILS[step.phase], step.action])], []
    else:
        return None
    seed = zlib.crc32(repr((index, text, options)).encode())
    random.Random(seed).shuffle(options)
    return Question(text, (*options, *last), [*options, *last].index(right), f"{index}-{seed:08x}", note)


def score(run: Run, answers: Mapping[str, object]) -> tuple[int, int]:
    """How many questions were answered rightly, and how many at all."""
    asked = filter(None, (question(run, index) for index in range(len(run.found.steps))))
    given = [(item.answer, answers[item.key]) for item in asked if answers.get(item.key, SKIPPED) != SKIPPED]
    return sum(right == chosen for right, chosen in given), len(given)
