"""What the paper reports, judged from the trials at hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from engine.core.errors import counted
from engine.crl.paper.experiments import ANY_GIN, FLOOR, GIN, IVAE, OURS, PARTS, SELECTED, UNSELECTED, Trial, of

_MEASURES = {"d": "D", "c": "C", "off": "Correlation with the wrong sources", "conditional_mcc": "Conditional MCC"}
_MATRICES = {"1a": 5, "1b": 6, "1c": 7, "pendulum": 9, "flow": 10}
"""The figure that shows each part's mean matrices."""


class Claim(NamedTuple):
    """It "Holds" if the paired 95% interval of each lead is above 0, is "Contradicted" if one is below 0, and is
    otherwise "Not shown".
    """

    figure: int | None
    part: str
    text: str
    standing: str
    evidence: str


def matrices_figure(part: str) -> int | None:
    return _MATRICES.get(part)


def claims(found: Sequence[Trial]) -> list[Claim]:
    """For the parts with two repetitions or more, in the order of the paper's figures."""
    judged = [_judge(found, *stated) for stated in _stated()]
    return sorted(filter(None, judged), key=lambda claim: claim.figure or 99)


def _stated() -> Iterator[tuple[int | None, str, str, str, list[str], list[str]]]:
    """Each claim's figure, part and words, who should lead whom, and in what."""
    yield 3, "selection", "Selecting the auxiliaries improves D and C.", SELECTED, [UNSELECTED], ["d", "c"]
    for name, part in PARTS.items():
        on = f"On {part.title}, the paper's flow"
        if name in _MATRICES:
            figure = 8 if part.group == "pictures" else 4
            yield figure, name, f"{on} beats both baselines on D and C.", OURS, [GIN, IVAE], ["d", "c"]
            text = f"{on} mixes the sources up less than both baselines do."
            yield _MATRICES[name], name, text, OURS, [GIN, IVAE], ["off"]
        elif part.group == "duel":
            yield None, name, f"{on} recovers the sources better than the GIN flow.", OURS, [GIN], ["conditional_mcc"]
            text = f"{on} still leads if the truth may pick out the GIN flow's best coordinates."
            yield None, name, text, OURS, [ANY_GIN], ["conditional_mcc"]
        elif part.group == "ablation":
            yield (
                None,
                name,
                f"{on} beats the linear floor and both baselines.",
                OURS,
                [FLOOR, GIN, IVAE],
                ["conditional_mcc"],
            )


def _measure(trial: Trial, name: str) -> float:
    if name != "off":
        return float(getattr(trial, name))
    return float(np.array(trial.matrix)[~np.eye(len(trial.matrix), dtype=bool)].mean())


def _judge(
    found: Sequence[Trial], figure: int | None, part: str, text: str, ours: str, rivals: list[str], measures: list[str]
) -> Claim | None:
    count = min(len(of(found, part, label)) for label in (ours, *rivals))
    if count < 2:
        return None
    signs, said = set(), []
    for name in measures:
        own, *others = (np.array([_measure(t, name) for t in of(found, part, one)[:count]]) for one in (ours, *rivals))
        against = []
        for rival, theirs in zip(rivals, others, strict=True):
            leads = (theirs - own) if name == "off" else (own - theirs)
            sign = int(np.sign(leads.mean())) * (abs(leads.mean()) > stats.t.ppf(0.975, count - 1) * stats.sem(leads))
            signs.add(sign)
            words = {1: "better beyond chance", 0: "a difference that chance could make", -1: "worse beyond chance"}[
                sign
            ]
            against.append(f"{theirs.mean():.3f} for “{rival}” ({words}; ahead on {(leads > 0).sum()} of {count})")
        said.append(f"{_MEASURES[name]} is {own.mean():.3f}, against {', and '.join(against)}.")
    standing = "Holds" if signs == {1} else "Contradicted" if -1 in signs else "Not shown"
    return Claim(figure, part, text, standing, f"{' '.join(said)} These are means of {counted(count, 'repetition')}.")
