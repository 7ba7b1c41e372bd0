"""What is kept of the Train page's runs when the app is updated, and the tables that the page shares with that."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from engine.crl import Comparison, Record, contest, study
from engine.crl.paper import Trial
from explorer.service.summary import Block, Charts, File, Picture, Table, Words
from explorer.text import plot_text
from explorer.train import figures, paper_figures

SCORE_HELP = (
    "The mean correlation of each true hidden source with its match, with the auxiliaries regressed out of both."
)
_SCORES = {
    "conditional_mcc": ("Conditional MCC", SCORE_HELP),
    "mcc": ("Raw MCC", "The same with nothing regressed out (Eq. 9). It is not identified."),
    "block": ("Block score", "The mean canonical correlation in each group. Mixing within a group costs nothing."),
    "disentanglement": ("Disentanglement", "D of Eq. 10: 1 when each estimate follows only one true source."),
    "completeness": ("Completeness", "C of Eq. 11: 1 when each true source shows in only one estimate."),
}


def scores(frame: study.Frame[Any]) -> pd.DataFrame:
    floors = {f"{name.title()} floor": floor for name, floor in (frame.floors or {}).items()}
    table = {"Score": [title for title, _ in _SCORES.values()]}
    table |= {
        label: [getattr(one, name) for name in _SCORES] for label, one in {"This run": frame.scores, **floors}.items()
    }
    return pd.DataFrame(table).assign(Meaning=[about for _, about in _SCORES.values()])


def checks(model: Record) -> pd.DataFrame:
    found = model.checks
    rows = [(f"{name} is read from x", value, "near 1") for name, value in found.tied.items()]
    rows += [(f"Other starts find {name} too", value, "near 1") for name, value in found.agreement.items()]
    rows += [(f"{{{a}}} still depends on {{{b}}}", max(left), "near 0") for a, b, *left in found.dependence]
    return pd.DataFrame(rows, columns=["Check", "Correlation", "Good if"])


def of_training(frames: Sequence[study.Frame[Any]]) -> Iterator[Block | File]:
    last = frames[-1]
    place, curves = f"at step {last.step:,} of {last.steps:,}", figures.curves(frames, last)
    if last.scores:
        score, floor = last.scores.conditional_mcc, last.floor[1]
        said = f"Recovery (conditional MCC) is {score:.3f} {place}. Its floor is {floor:.3f}."
    else:
        said = f"The held-out loss is {last.loss:.3f} {place}. With no true sources, recovery cannot be scored."
    yield Words(said)
    yield from (Words(one, "warning" if one.severity == "warning" else "small") for one in last.model.warnings)
    yield Charts([figures.leading(last, raw=False), curves] if last.points else [curves], 340)
    if last.scores:
        yield Table.of(scores(last))
        yield Charts([figures.against_truth(last), figures.leading(last, raw=True)])
    yield Table.of(checks(last.model))
    yield last.model.file


def of_comparison(results: Sequence[contest.Result]) -> Iterator[Block]:
    found = Comparison(list({run.entry.label: run.entry for run in results}.values()), results)
    yield Words(found.verdict)
    if found.scored:
        medians = {entry.label: (entry.groups, found.median_run(entry).scores) for entry in found.entries}
        yield from boards(medians)
    yield from (Words(f"{label}: {said}", "small") for label, said in found.findings.items())
    yield Table.of(found.table)


def boards(medians: Mapping[str, tuple[Sequence[Sequence[str]], Any]]) -> Iterator[Block]:
    """From each entry's predicted groups, and the scores of its median run."""
    each = [figures.blocks(groups, one.weight_matrix, plot_text(label)) for label, (groups, one) in medians.items()]
    yield Charts(each, 230)
    yield Words("Each square is a true source's own part in an estimate, in the median run.", "small")


def of_trials(trials: Sequence[Trial]) -> Iterator[Block]:
    yield Words(paper_figures.summary(trials))
    for row in paper_figures.rows(trials):
        yield Words(row.heading, "heading")
        yield from (Words(f"{claim.standing}. {claim.text} {claim.evidence}", "small") for claim in row.claims)
        if row.table is not None:
            yield Table.of(row.table)
        if row.picture:
            yield Picture(png=base64.b64decode(row.picture))
        yield Charts(list(row.figures), 250)
        yield Words(row.caption, "small")
    yield Table.of(paper_figures.scores(trials))
