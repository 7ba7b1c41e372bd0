"""The experiments of Kim et al. (2025), Figures 3-5, and an ablation of Eq. 7. The claims are judged from the trials.

The figures use the paper's data (Eq. 8, Gaussian noise) and its scores as printed. The ablation uses the default data,
which satisfy its assumptions, and conditional MCC. The paper does not state its number of rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from engine import samples
from engine.core.errors import InputError, counted, quoted
from engine.core.progress import Progress, part_of, silent
from engine.crl import study
from engine.crl.scores import Scores, score
from engine.crl.settings import METHODS

__all__ = [
    "ABLATION_PARTS",
    "ABLATION_ROWS",
    "FIGURE_PARTS",
    "FLOOR",
    "GIN",
    "IVAE",
    "OURS",
    "REPETITIONS",
    "RUNGS",
    "TITLES",
    "TRUTH",
    "Trial",
    "claims",
    "of",
    "trials",
    "variants",
]

FIRST_SEED, REPETITIONS = 1000, 20
FIGURE_ROWS, ABLATION_ROWS = 10_000, 20_000

OURS, GIN, IVAE = (METHODS[method] for method in ("paper", "gin", "ivae"))
SELECTED, UNSELECTED = "With selection", "Without selection"
FLOOR, TRUTH = "Linear floor", "The true sources"
FIGURE_PARTS = ("selection", "1a", "1b", "1c")
ABLATION_PARTS = ("ablation-1a", "ablation-1c")
TITLES = {"selection": "Flow's graph"} | {part: f"Fig. {part[-2:]}" for part in (*FIGURE_PARTS[1:], *ABLATION_PARTS)}

# Each rung: its options, and whether it differs from the one before only where an observed source is unselected.
_LADDER: dict[str, tuple[dict[str, Any], bool]] = {
    "GIN flow whose couplings scale": ({"method": "gin", "clamp": 1.0}, False),
    GIN: ({"method": "gin"}, False),
    "+ the tie": ({"reading": "tie"}, False),
    "+ the factorised prior": ({"reading": "factorised"}, False),
    "+ a structural net on the parents' coordinates": ({"reading": "labels"}, True),
    "or that net on any coordinates": ({"reading": "any"}, True),
    "+ log p(z_u) as a likelihood": ({"reading": "likelihood"}, True),
    OURS: ({}, False),
    "The paper's flow, with couplings that scale": ({"clamp": 1.0}, False),
    "The paper's flow, with Table 1's settings": ({"table_1": True}, False),
    "The paper's flow, with 3,000 steps": ({"steps": 3000}, False),
    IVAE: ({"method": "ivae"}, False),
}
RUNGS = (*_LADDER, FLOOR)


@dataclass(frozen=True)
class Trial:
    """One run, floor or truth. `d`, `c` and `matrix` (true sources down) are as printed in Eq. 9-11."""

    part: str
    label: str
    seed: int
    conditional_mcc: float
    d: float
    c: float
    sources: Sequence[str]
    matrix: Sequence[Sequence[float]]


class Claim(NamedTuple):
    text: str
    holds: bool
    evidence: str


def table_1(method: str, rows: int) -> dict[str, Any]:
    """Table 1's 20 epochs of plain Adam from one start. iVAE keeps our width, rate and batch, for speed."""
    once = {"starts": 1, "optimiser": "adam"}
    if method == "ivae":
        return once | {"steps": round(20 * _TRAINED_ON * rows / 256)}
    return once | {"steps": round(20 * _TRAINED_ON * rows / 1024), "batch": 1024, "layers": 8, "learning_rate": 0.01}


_TRAINED_ON = 0.85 * 0.9  # less the rows for scoring, and those for validation


def variants(part: str, tuned: bool = False) -> dict[str, dict[str, Any]]:
    """The runs of one repetition. With `tuned`, the figures use each method's defaults in place of Table 1."""
    if part in ABLATION_PARTS:
        return {
            label: {"method": "paper"} | (table_1("paper", ABLATION_ROWS) if "table_1" in options else options)
            for label, (options, needs_unselected) in _LADDER.items()
            if part == "ablation-1c" or not needs_unselected
        }

    def settings(method: str) -> dict[str, Any]:
        return {"method": method} | ({} if tuned else table_1(method, FIGURE_ROWS))

    if part == "selection":
        everything = samples.example("crl_flow").graph.measured
        return {SELECTED: settings("paper"), UNSELECTED: settings("paper") | {"auxiliaries": everything}}
    return {METHODS[method]: settings(method) for method in ("paper", "gin", "ivae")}


def trials(
    parts: Sequence[str], repetitions: int = REPETITIONS, *, tuned: bool = False, progress: Progress = silent
) -> Iterator[Trial]:
    """Every part for one seed, then for the next, so that a run cut short is still balanced."""
    if unknown := [part for part in parts if part not in TITLES]:
        raise InputError(f"There is no part {quoted(unknown)}. Choose among {quoted(TITLES)}.")
    if not 1 <= repetitions <= 100:
        raise InputError(f"{repetitions} repetitions were asked for. Choose from 1 to 100.")
    rounds = [(seed, part) for seed in range(FIRST_SEED, FIRST_SEED + repetitions) for part in parts]
    for done, (seed, part) in enumerate(rounds):
        graph = samples.example("crl_flow" if part == "selection" else f"crl_fig{part[-2:]}").graph
        process, rows = ("default", ABLATION_ROWS) if part in ABLATION_PARTS else ("paper", FIGURE_ROWS)
        share = part_of(progress, done / len(rounds), (done + 1) / len(rounds))
        runs = study.compare(graph, variants(part, tuned), [seed], process=process, rows=rows, progress=share)
        for place, run in enumerate(runs):
            if not place:
                truth = study.split(study.make_data(graph, process, rows, seed))[1].sources
                yield _trial(part, TRUTH, seed, score(truth, truth, [run.scores.sources], graph.measured))
                yield _trial(part, FLOOR, seed, run.floors["linear"])
            yield _trial(part, run.label, seed, run.scores)


def _trial(part: str, label: str, seed: int, scores: Scores) -> Trial:
    d, c, matrix = scores.as_printed()
    mcc, d, c = (round(value, 4) for value in (scores.conditional_mcc, d, c))
    return Trial(part, label, seed, mcc, d, c, list(scores.sources), matrix.round(3).tolist())


def of(found: Sequence[Trial], part: str, label: str) -> list[Trial]:
    return [trial for trial in found if (trial.part, trial.label) == (part, label)]


def claims(found: Sequence[Trial]) -> list[Claim]:
    """What the paper reports, for the parts at hand. A claim holds if every lead's paired 95% interval is above 0."""
    judged = [_claim(found, "Fig. 3: selection improves D and C.", "selection", SELECTED, [UNSELECTED], ["d", "c"])]
    for part in FIGURE_PARTS[1:]:
        text = f"Fig. 4: on {TITLES[part]}, the paper's flow beats both baselines on D and C."
        judged.append(_claim(found, text, part, OURS, [GIN, IVAE], ["d", "c"]))
    text = "Fig. 5: on Fig. 1a, its estimates correlate less with the wrong sources than the baselines' do."
    judged.append(_claim(found, text, "1a", OURS, [GIN, IVAE], ["off"]))
    for part in ABLATION_PARTS:
        text = f"With its assumptions met, on {TITLES[part]}, it beats the linear floor and both baselines."
        judged.append(_claim(found, text, part, OURS, [FLOOR, GIN, IVAE], ["conditional_mcc"]))
    return [claim for claim in judged if claim]


_MEASURES = {"d": "D", "c": "C", "off": "Mean correlation off the diagonal", "conditional_mcc": "Conditional MCC"}


def _measure(trial: Trial, name: str) -> float:
    if name != "off":
        return float(getattr(trial, name))
    return float(np.array(trial.matrix)[~np.eye(len(trial.matrix), dtype=bool)].mean())


def _claim(
    found: Sequence[Trial], text: str, part: str, ours: str, rivals: Sequence[str], measures: Sequence[str]
) -> Claim | None:
    count = min(len(of(found, part, label)) for label in (ours, *rivals))
    if count < 2:
        return None
    holds, said = True, []
    for name in measures:
        own, *others = (np.array([_measure(t, name) for t in of(found, part, one)[:count]]) for one in (ours, *rivals))
        against = []
        for rival, theirs in zip(rivals, others, strict=True):
            leads = (theirs - own) if name == "off" else (own - theirs)
            margin = stats.t.ppf(0.975, count - 1) * stats.sem(leads)
            holds &= bool(leads.mean() > margin)
            against.append(f"{theirs.mean():.3f} ({rival}; lead {leads.mean():+.3f} ± {margin:.3f})")
        said.append(f"{_MEASURES[name]}: {own.mean():.3f} against {', '.join(against)}.")
    return Claim(text, holds, f"{' '.join(said)} Means of {counted(count, 'repetition')}.")
