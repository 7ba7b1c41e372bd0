"""The paper's flow, from the runs that `hidden-causes reproduce` recorded. Nothing is trained here."""

import numpy as np

from benchmarks.figures import Figures, Size
from engine.crl import paper
from engine.crl.paper.experiments import ANY_GIN, RUNGS, SELECTED, UNSELECTED
from explorer.train.paper_figures import recorded

TITLES = {paper.FLOOR: "Linear baseline"}


def parts(*groups: str) -> dict[str, str]:
    return {name: part.title for name, part in paper.PARTS.items() if part.group in groups}


def seeds(part: str) -> int:
    return len(paper.of(recorded(), part, paper.FLOOR))


def mcc(part: str, label: str) -> list[float]:
    return [trial.conditional_mcc for trial in paper.of(recorded(), part, label)]


def standings(part: str) -> list[paper.Claim]:
    return [claim for claim in paper.claims(recorded()) if claim.part == part]


def duel(_: Size) -> Figures:
    rivals = {"GIN flow": paper.GIN, "GIN flow's best coordinates": ANY_GIN}
    yield "data", "seeds", "the paper's flow", *rivals, "linear baseline"
    words = {"Holds": "worse", "Not shown": "level", "Contradicted": "better"}
    for part, title in parts("duel").items():
        verdicts = [words[claim.standing] for claim in standings(part)]
        cells = [
            f"{np.mean(own):.3f} ({verdicts.pop(0)})" if (own := mcc(part, label)) else "" for label in rivals.values()
        ]
        yield (
            title,
            seeds(part),
            f"{np.mean(mcc(part, paper.OURS)):.3f}",
            *cells,
            f"{np.mean(mcc(part, paper.FLOOR)):.3f}",
        )


def ablation(_: Size) -> Figures:
    columns = parts("ablation")
    yield "method", *(f"{title}, {seeds(part)} seeds" for part, title in columns.items())
    for label in RUNGS:
        scores = (mcc(part, label) for part in columns)
        cells = (f"{np.mean(own):.3f} ({min(own):.2f}-{max(own):.2f})" if own else "" for own in scores)
        yield TITLES.get(label, label), *cells


def papers_figures(_: Size) -> Figures:
    def cell(part: str, label: str) -> str:
        trials = paper.of(recorded(), part, label)
        matrix = np.mean([trial.matrix for trial in trials], axis=0)
        return f"{np.mean([trial.d for trial in trials]):.3f}; {matrix[~np.eye(len(matrix), dtype=bool)].mean():.3f}"

    def claims(part: str) -> str:
        return "; ".join(f"Figure {claim.figure}: {claim.standing.lower()}" for claim in standings(part))

    yield (
        "data",
        "seeds",
        "the paper's flow",
        "GIN flow",
        "iVAE",
        "linear baseline",
        "true sources",
        "the paper's claims",
    )
    for part, title in parts("figures", "pictures").items():
        if part != "selection":
            labels = paper.OURS, paper.GIN, paper.IVAE, paper.FLOOR, paper.TRUTH
            yield title, seeds(part), *(cell(part, label) for label in labels), claims(part)
    yield "Figure 3 compares training with the selected auxiliaries and with all of them:"
    yield "seeds", "with selection", "without", "the paper's claim"
    yield seeds("selection"), cell("selection", SELECTED), cell("selection", UNSELECTED), claims("selection")
