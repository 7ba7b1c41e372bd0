"""How accuracy grows with the number of rows: simulate from a known graph, discover, and score, over many seeds."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.metrics import compare
from engine.core.numbers import MIN_ROWS, ROWS_PER_COLUMN
from engine.core.parallel import run_all
from engine.core.progress import Progress, part_of, silent
from engine.polingam import discover_with_oracle
from engine.search import discover
from engine.simulation.linear import NOISES, simulate

MEASURES = ("f1", "precision", "recall", "ordering_rate", "latent_error")
DEFAULT_SIZES = (200, 500, 1000, 2000, 5000)
DEFAULT_SEEDS = 10
MODES = ("best", "paper")
MOST_SEEDS = 10_000


@dataclass(frozen=True, eq=False)
class Experiment:
    """The scores of `engine.compare`, named as in `MEASURES`."""

    runs: pd.DataFrame
    """A row for each mode, size and seed, with its scores and its number of undetermined edges."""
    exact: dict[str, float]
    """The scores when every test is answered exactly: what the phases reach with endless rows."""

    def summary(self, measure: str) -> pd.DataFrame:
        """One measure's mean, standard error, lowest and highest value, for each mode and size."""
        spread = self.runs.groupby(["mode", "rows"])[measure].agg(["mean", "sem", "min", "max"])
        return spread.rename(columns={"sem": "standard_error"}).reset_index()


def accuracy_by_rows(
    graph: Graph,
    sizes: Iterable[int] = DEFAULT_SIZES,
    *,
    seeds: int = DEFAULT_SEEDS,
    kind: str = "paper",
    noise: str = NOISES[0],
    modes: Iterable[str] = MODES,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Experiment:
    """Run discovery on seeds 0 to `seeds` - 1 at each size. The result is the same wherever the runs are made.

    A seed fixes the weights and the order of the columns, so sizes and modes are compared on the same models.
    """
    sizes, modes = sorted(set(sizes)), list(dict.fromkeys(modes))
    if len(graph.measured) < 2:
        raise InputError("The graph has fewer than two measured nodes, so there is nothing to find. Add some.")
    if not sizes or not modes:
        raise InputError("There is nothing to run. Choose at least one sample size and one mode.")
    if sizes[0] < (fewest := max(MIN_ROWS, ROWS_PER_COLUMN * len(graph.measured))):
        raise InputError(f"{sizes[0]:,} rows are too few for this graph. Choose sizes from {fewest:,} up.")
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"{seeds:,} seeds were asked for. Choose between 1 and {MOST_SEEDS:,}.")
    exact = _scores(discover_with_oracle(graph, progress=part_of(progress, 0, 0.05)).graph, graph)
    runs = run_all(
        partial(_run, graph, kind, noise),
        itertools.product(range(seeds), sizes, modes),
        workers=workers,
        scheduler=scheduler,
        progress=part_of(progress, 0.05, 1),
    )
    return Experiment(pd.DataFrame(runs).sort_values(["mode", "rows", "seed"], ignore_index=True), exact)


def _run(graph: Graph, kind: str, noise: str, task: tuple[int, int, str]) -> dict[str, object]:
    seed, rows, mode = task
    frame = simulate(graph, rows, kind=kind, noise=noise, seed=seed)
    frame = frame[sorted(graph.measured)].sample(frac=1, axis="columns", random_state=seed)
    if mode == "paper" and len(frame.dropna()) < max(MIN_ROWS, ROWS_PER_COLUMN * frame.shape[1]):
        raise InputError(f"Of {rows:,} rows, too few would be complete for the published phases. Use more rows.")
    found = discover(frame, mode=mode)
    scores = _scores(found.graph, graph)
    return {"mode": mode, "rows": rows, "seed": seed, **scores, "undetermined": len(found.undetermined)}


def _scores(found: Graph, truth: Graph) -> dict[str, float]:
    comparison = compare(found, truth)
    return {measure: getattr(comparison, measure) for measure in MEASURES}
