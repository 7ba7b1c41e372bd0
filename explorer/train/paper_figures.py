"""The paper's figures and the ablation, from trials. The page and the `reproduce` command both draw these."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from engine.crl import paper
from engine.crl.paper import Trial
from explorer.train.figures import Figure, blocks, boxes

RECORDED = Path(__file__).with_name("recorded")
"""Files that `hidden-causes reproduce` wrote, so that the page need not make its reader wait."""


def to_json(trials: Sequence[Trial], tuned: bool) -> str:
    rows = ",\n".join(json.dumps(dataclasses.asdict(trial)) for trial in trials)
    return f'{{"version": 1, "tuned": {json.dumps(tuned)}, "trials": [\n{rows}\n]}}\n'


def recorded() -> list[Trial]:
    files = sorted(RECORDED.glob("*.json"))
    return [Trial(**trial) for file in files for trial in json.loads(file.read_text(encoding="utf-8"))["trials"]]


def rows(trials: Sequence[Trial]) -> Iterator[tuple[str, list[Figure]]]:
    """A heading and its figures, for each part that has trials."""

    def labels(part: str) -> list[str]:
        found = dict.fromkeys(trial.label for trial in trials if trial.part == part)
        return sorted(found, key=lambda label: (label in (paper.FLOOR, paper.TRUTH), label == paper.TRUTH))

    for part in filter(labels, paper.FIGURE_PARTS):
        title = "Figure 3: with and without selection" if part == "selection" else "Figure 4: the three methods"
        each = {label: paper.of(trials, part, label) for label in labels(part)}
        yield (
            f"{title}, on {paper.TITLES[part]}",
            [
                boxes({label: [getattr(trial, name) for trial in own] for label, own in each.items()}, heading)
                for name, heading in (("d", "Disentanglement (Eq. 10)"), ("c", "Completeness (Eq. 11)"))
            ],
        )
    methods = {label: own for label in (paper.OURS, paper.GIN, paper.IVAE) if (own := paper.of(trials, "1a", label))}
    if methods:
        yield (
            "Figure 5: mean correlation matrices, on Fig. 1a",
            [
                blocks([[name] for name in own[0].sources], np.mean([trial.matrix for trial in own], axis=0), label)
                for label, own in methods.items()
            ],
        )


def ablation(trials: Sequence[Trial]) -> pd.DataFrame:
    """Conditional MCC for each rung: the mean, and the range."""

    def cell(part: str, rung: str) -> str:
        values = [trial.conditional_mcc for trial in paper.of(trials, part, rung)]
        spread = f" ({min(values):.3f}–{max(values):.3f})" if len(values) > 1 else ""
        return f"{np.mean(values):.3f}{spread}, n = {len(values)}" if values else ""

    parts = [part for part in paper.ABLATION_PARTS if any(trial.part == part for trial in trials)]
    columns = {paper.TITLES[part]: [cell(part, rung) for rung in paper.RUNGS] for part in parts}
    return pd.DataFrame({"Method": paper.RUNGS} | columns) if parts else pd.DataFrame()
