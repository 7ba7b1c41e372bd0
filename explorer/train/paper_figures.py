"""The paper's figures, from trials. The page and the `reproduce` command both draw these."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from engine.core import and_list, counted
from engine.crl import paper
from engine.crl.paper import Claim, Trial
from explorer.train.figures import Figure, blocks, boxes

RECORDED = Path(__file__).with_name("recorded")
"""Files that `hidden-causes reproduce` wrote, so that the page need not make its reader wait."""
MARKS = {"Holds": "✓", "Not shown": "?", "Contradicted": "✕"}

_ABOUT = {
    "figures": "They use the paper's own data (Eq. 8, Gaussian noise) and scores (raw correlations), on graphs rebuilt "
    "from its text. These data break its assumption 3, so nothing singles the true sources out. And the true sources "
    "are correlated, so they score low themselves: a lead here is no sign of recovery.",
    "pictures": "The pictures are drawn anew, with noise on the mechanisms, and all three methods read them through "
    "this project's picture encoder. The scores are the paper's (raw correlations).",
    "duel": "Both flows have the same network, optimiser and budget, and data that meet the paper's assumptions. "
    "On Fig. 1c the GIN flow cannot tell which of its coordinates is only the noise of z2, so it is scored twice.",
    "ablation": "They go from the GIN flow to the paper's, one term at a time, on data that meet the paper's "
    "assumptions. Fig. 1a has no unselected source, so some steps do not apply. So few seeds are a rough guide.",
}


@dataclass(frozen=True)
class Row:
    """One of the paper's figures, or one graph's part of it. `picture` is a PNG in base 64."""

    number: int
    heading: str
    claims: Sequence[Claim] = ()
    figures: Sequence[Figure] = ()
    table: pd.DataFrame | None = None
    picture: str = ""
    caption: str = ""


def to_json(trials: Sequence[Trial], tuned: bool) -> str:
    rows = ",\n".join(json.dumps({k: v for k, v in dataclasses.asdict(trial).items() if v != ""}) for trial in trials)
    return f'{{"version": 1, "tuned": {json.dumps(tuned)}, "trials": [\n{rows}\n]}}\n'


@cache
def recorded() -> list[Trial]:
    files = sorted(RECORDED.glob("*.json"))
    return [Trial(**trial) for file in files for trial in json.loads(file.read_text(encoding="utf-8"))["trials"]]


def about(group: str, tuned: bool, width: int = paper.IVAE_WIDTH) -> str:
    """How these runs were made, and where they depart from the paper."""
    but = f", but for iVAE's width, which is {width:,} and not 4,096" * (width != 4096)
    settings = " Each method has our tuned settings." if tuned else f" The settings are Table 1's{but}."
    return _ABOUT[group] + settings * (group in ("figures", "pictures"))


def summary(trials: Sequence[Trial]) -> str:
    counts = Counter(claim.standing for claim in paper.claims(trials))
    words = {"Holds": "beyond chance", "Not shown": "not shown either way", "Contradicted": "contradicted"}
    each = [
        f"{counts[one]} {'is' if counts[one] == 1 else 'are'} {'true ' * (one == 'Holds')}{words[one]}"
        for one in MARKS
        if counts[one]
    ]
    return f"Of {counted(counts.total(), 'claim')}, {and_list(each)}." if counts else ""


def scores(trials: Sequence[Trial]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, trials), columns=["part", "label", "seed", "conditional_mcc", "d", "c"])


def rows(trials: Sequence[Trial]) -> list[Row]:
    """For the parts that have trials, in the order of the paper's figures."""
    found = [row for name in paper.PARTS if any(trial.part == name for trial in trials) for row in _rows(trials, name)]
    if ablated := [
        name for name, part in paper.PARTS.items() if part.group == "ablation" and paper.of(trials, name, paper.FLOOR)
    ]:
        claims = [claim for claim in paper.claims(trials) if claim.part in ablated]
        found.append(Row(99, paper.GROUPS["ablation"], claims, table=_ablation(trials, ablated)))
    return sorted(found, key=lambda row: row.number)


def _rows(trials: Sequence[Trial], name: str) -> Iterator[Row]:
    part, labels = paper.PARTS[name], dict.fromkeys(trial.label for trial in trials if trial.part == name)
    order = sorted(labels, key=lambda label: (label in (paper.FLOOR, paper.TRUTH), label == paper.TRUTH))
    each = {label: paper.of(trials, name, label) for label in order}
    claims = paper.claims([trial for trial in trials if trial.part == name])

    def row(number: int, what: str, figures: Sequence[Figure] = (), picture: str = "", caption: str = "") -> Row:
        own = [claim for claim in claims if claim.figure == number]
        return Row(number, f"Figure {number}: {what}, on {part.title}", own, figures, None, picture, caption)

    def spread(measure: str, title: str) -> Figure:
        return boxes({label: [getattr(trial, measure) for trial in own] for label, own in each.items()}, title)

    def matrix(label: str) -> Figure:
        mean = np.mean([trial.matrix for trial in each[label]], axis=0)
        return blocks(
            [[source] for source in each[label][0].sources], mean, f"{label}: MCC {mean.diagonal().mean():.2f}"
        )

    if part.group == "duel":
        each.pop(paper.TRUTH)
        yield Row(98, part.title, claims, [spread("conditional_mcc", "Conditional MCC")])
    elif part.group != "ablation":
        number = 3 if name == "selection" else 8 if part.group == "pictures" else 4
        what = "with and without selection" if number == 3 else "the three methods"
        yield row(number, what, [spread("d", "Disentanglement (Eq. 10)"), spread("c", "Completeness (Eq. 11)")])
    methods = [label for label in (paper.OURS, paper.GIN, paper.IVAE) if label in each]
    if (shown_in := paper.matrices_figure(name)) and methods:
        yield row(shown_in, "mean correlation matrices", list(map(matrix, methods)))
    if walked := next((trial for trial in each.get(paper.OURS, ()) if trial.walk), None):
        caption = f"From the top, the paper's flow's estimates of {and_list(walked.sources)}, each from low to high."
        yield row(11, "walks through the hidden sources", picture=walked.walk, caption=caption)
    if name == "1b" and len(methods) > 1:
        caption = (
            "The paper's point is that a fair MCC can hide large correlations off the diagonal. The true sources have "
            "them too, as they share a cause."
        )
        yield row(12, "MCC beside its matrices", list(map(matrix, [*methods[1:], paper.TRUTH])), caption=caption)


def _ablation(trials: Sequence[Trial], parts: Sequence[str]) -> pd.DataFrame:
    """Conditional MCC for each rung: the mean, and the range."""

    def cell(part: str, rung: str) -> str:
        values = [trial.conditional_mcc for trial in paper.of(trials, part, rung)]
        spread = f" ({min(values):.3f}–{max(values):.3f})" if len(values) > 1 else ""
        return f"{np.mean(values):.3f}{spread}, n = {len(values)}" if values else ""

    columns = {paper.PARTS[part].title: [cell(part, rung) for rung in paper.RUNGS] for part in parts}
    return pd.DataFrame({"Conditional MCC": paper.RUNGS} | columns)
