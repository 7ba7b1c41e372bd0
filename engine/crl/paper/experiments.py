"""The runs behind the paper's figures, an ablation of Eq. 7, and a duel of the paper's flow with the GIN flow.

The figures use the paper's data (Eq. 8 with Gaussian noise, or pictures) and its scores as printed. The others use data
that satisfy its assumptions, and conditional MCC. The paper does not state its number of rows.
"""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from engine import samples
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, part_of, silent
from engine.crl import study, walks
from engine.crl.contest import Entry
from engine.crl.scores import Scores, score
from engine.crl.settings import METHODS

if TYPE_CHECKING:
    from engine.crl.model import Model

FIRST_SEED, REPETITIONS = 1000, 20
IVAE_WIDTH = 256
"""Table 1's 4,096 means 50 million weights, which is far too slow for a CPU."""
_TRAINED_ON = 0.85 * 0.9  # less the rows for scoring, and those for validation

OURS, GIN, IVAE = (METHODS[method] for method in ("paper", "gin", "ivae"))
SELECTED, UNSELECTED = "With selection", "Without selection"
ANY_GIN = "GIN flow, by its best coordinates"
FLOOR, TRUTH = "Linear floor", "The true sources"


class Part(NamedTuple):
    """One graph and one kind of data. `group` is a key of `GROUPS`."""

    group: str
    title: str
    example: str
    process: str
    rows: int

    @property
    def graph(self) -> Graph:
        return samples.example(f"crl_{self.example}").graph


PARTS = {
    "selection": Part("figures", "Flow's graph", "flow", "paper", 10_000),
    **{name: Part("figures", f"Fig. {name}", f"fig{name}", "paper", 10_000) for name in ("1a", "1b", "1c")},
    **{
        name: Part("pictures", f"{name.title()} pictures", name, study.PICTURES, 10_000)
        for name in ("pendulum", "flow")
    },
    **{f"ablation-{name}": Part("ablation", f"Fig. {name}", f"fig{name}", "default", 20_000) for name in ("1a", "1c")},
    **{
        f"duel-{name}-{noise.lower()}": Part("duel", f"Fig. {name} with {noise} noise", f"fig{name}", process, 20_000)
        for name in ("1a", "1c")
        for noise, process in (("skewed", "default"), ("Gaussian", "gaussian"))
    },
}
GROUPS = {
    "figures": "Figures 3-7 and 12: tables",
    "pictures": "Figures 8-11: pictures",
    "duel": "The paper's flow against the GIN flow",
    "ablation": "Ablation of Eq. 7",
}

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
    """One run, floor or truth. `d`, `c` and `matrix` (true sources down) are as printed in Eq. 9-11.

    `walk` is Figure 11 as a PNG in base 64, with a row of pictures for each of the `sources`.
    """

    part: str
    label: str
    seed: int
    conditional_mcc: float
    d: float
    c: float
    sources: Sequence[str]
    matrix: Sequence[Sequence[float]]
    walk: str = ""


def table_1(method: str, part: Part, width: int = IVAE_WIDTH) -> dict[str, Any]:
    """The settings of Table 1, which trains once for 20 epochs of plain Adam, but for iVAE's `width`."""
    if method == "ivae":
        own: dict[str, Any] = {"layers": 3, "learning_rate": 0.0001, "batch": 32, "width": width}
    else:
        own = {"layers": 8, "learning_rate": 0.001 if part.process == study.PICTURES else 0.01, "batch": 1024}
    steps = max(1, round(20 * _TRAINED_ON * part.rows / own["batch"]))
    return own | {
        "steps": steps,
        "starts": 1,
        "optimiser": "adam",
        "schedule": "cosine" if method == "paper" else "constant",
    }


def entries(name: str, tuned: bool = False, width: int = IVAE_WIDTH) -> list[Entry]:
    """The runs of one repetition. With `tuned`, the figures use each method's defaults in place of Table 1."""
    part = PARTS[name]

    def settings(method: str) -> dict[str, Any]:
        return {"method": method} | ({} if tuned or part.group == "duel" else table_1(method, part, width))

    if part.group == "ablation":
        each = {
            label: {"method": "paper"} | (table_1("paper", part) if "table_1" in options else options)
            for label, (options, needs_unselected) in _LADDER.items()
            if len(part.graph.measured) > 1 or not needs_unselected
        }
    elif name == "selection":
        both = settings("paper") | {"given": part.graph.measured}
        each = {SELECTED: both, UNSELECTED: both | {"auxiliaries": part.graph.measured}}
    else:
        each = {
            METHODS[method]: settings(method) for method in ("paper", "gin", "ivae")[: 2 if part.group == "duel" else 3]
        }
    return [Entry(label, part.graph, options) for label, options in each.items()]


def trials(
    parts: Sequence[str],
    repetitions: int = REPETITIONS,
    *,
    tuned: bool = False,
    width: int = IVAE_WIDTH,
    progress: Progress = silent,
) -> Iterator[Trial]:
    """Every part for one seed, then for the next, so that a run cut short is still balanced."""
    if unknown := [part for part in parts if part not in PARTS]:
        raise InputError(f"There is no part {quoted(unknown)}. Choose among {quoted(PARTS, 20)}.")
    if not 1 <= repetitions <= 100:
        raise InputError(f"{repetitions} repetitions were asked for. Choose from 1 to 100.")
    rounds = [(seed, name) for seed in range(FIRST_SEED, FIRST_SEED + repetitions) for name in parts]
    for done, (seed, name) in enumerate(rounds):
        part, runs = PARTS[name], entries(name, tuned, width)
        data = study.make_data(part.graph, part.process, part.rows, seed)
        test = study.split(data)[1]
        for place, entry in enumerate(runs):
            share = part_of(progress, *((done + step / len(runs)) / len(rounds) for step in (place, place + 1)))
            walked = (name, seed, entry.label) == ("pendulum", FIRST_SEED, OURS)
            *_, last = study.watch(data, seed=seed, live=False, decoder=walked, progress=share, **entry.options)
            assert last.scores
            assert last.floors
            if not place:
                truth = score(test.sources, test.sources, [last.scores.sources], part.graph.measured)
                yield from (_trial(name, TRUTH, seed, truth), _trial(name, FLOOR, seed, last.floors["linear"]))
            model, sources = last.model, last.model.encode(test.x)
            # The paper matches each true source with the best of all coordinates, whatever they are called.
            unnamed = sources.drop(columns=list(model.auxiliaries)).add_prefix("any ")
            best = score(test.sources, unnamed, model.groups, entry.options.get("given", model.auxiliaries))
            trial = _trial(name, entry.label, seed, best if part.group in ("figures", "pictures") else last.scores)
            yield replace(trial, walk=_walk(model, sources, last.scores.matched)) if walked else trial
            if (part.group, entry.label) == ("duel", GIN) and len(part.graph.measured) > 1:
                yield _trial(name, ANY_GIN, seed, best)


def _walk(model: "Model", sources: pd.DataFrame, names: Sequence[str]) -> str:
    strips = [walks.strip(model, sources, walks.typical(sources), name) for name in names]
    Image.fromarray(np.vstack(strips)).save(file := io.BytesIO(), "png")
    return base64.b64encode(file.getvalue()).decode()


def _trial(part: str, label: str, seed: int, scores: Scores) -> Trial:
    d, c, matrix = scores.as_printed()
    mcc, d, c = (round(value, 4) for value in (scores.conditional_mcc, d, c))
    return Trial(part, label, seed, mcc, d, c, list(scores.sources), matrix.round(3).tolist())


def of(found: Sequence[Trial], part: str, label: str) -> list[Trial]:
    return [trial for trial in found if (trial.part, trial.label) == (part, label)]
