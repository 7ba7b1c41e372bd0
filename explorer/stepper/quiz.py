"""Predict the next step: a question with exactly one right answer.

Where the true graph is known it decides the answer, whatever the tests say. Where it is not, the question asks only
what the search decides.
"""

import random
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from engine.polingam import Statement
from explorer.stepper.run import Run

SKIPPED = -1
NONE = "None of these."


@dataclass(frozen=True)
class Question:
    text: str
    statements: tuple[Statement, ...]
    answer: int
    """The right one among `options`."""
    key: str
    """Names this question among the saved answers, so that none counts for another run."""
    note: str

    @property
    def options(self) -> tuple[str, ...]:
        return (*(f"{statement.text}." for statement in self.statements), NONE)


def question(run: Run, index: int) -> Question | None:
    """What to ask before this step is shown. None where there is nothing to choose among, as in refinement."""
    step = run.found.steps[index]
    if step.phase not in ("I", "II", "III") or step.by_hand or step.action == "overruled":
        return None
    # The question shows only the units that the cluster's test mixes, or the option's length would give it away.
    own = step.tests[0].statement if step.action == "cluster" else step.statement
    others = (*step.rivals, *(step.tests if step.action == "impure" else ()))
    offered = {one.text: one for one in (own, *(item.statement for item in others)) if one}.values()
    if run.truth is None:
        text, note = "Which of these will the search decide?", "A table alone cannot tell whether that is true."
        right, wrong = [one for one in offered if one == own], [one for one in offered if one != own]
    else:
        faults = {one: run.fault(one, step.active_before) for one in offered}
        if own and faults[own] is None:
            return None
        right, wrong = [one for one in offered if faults[one] == ""], [one for one in offered if faults[one]]
        agrees = right[:1] == ([own] if own else [])
        text, note = "Which of these is true?", "That is by the true graph. The search goes another way." * (not agrees)
    if not wrong:
        return None
    statements = [*right[:1], *wrong[:3]]
    seed = zlib.crc32(repr((index, text, [one.text for one in statements])).encode())
    random.Random(seed).shuffle(statements)
    answer = statements.index(right[0]) if right else len(statements)
    return Question(text, tuple(statements), answer, f"{index}-{seed:08x}", note)


def score(run: Run, answers: Mapping[str, object]) -> tuple[int, int]:
    """How many questions were answered rightly, and how many at all."""
    asked = filter(None, (question(run, index) for index in range(len(run.found.steps))))
    given = [(item.answer, answers[item.key]) for item in asked if answers.get(item.key, SKIPPED) != SKIPPED]
    return sum(right == chosen for right, chosen in given), len(given)
