"""Find a graph in some rows and fit it to the others, whose figures the search cannot have flattered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import engine
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph
from engine.core.progress import Progress
from engine.sem import Fit, fit
from engine.sem.observed import group_name
from engine.sem.request import names, with_dummies

SIGNIFICANCE = 0.05
"""The customary level, uncorrected: each link was named before these rows were seen."""


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    graph: Graph
    undetermined: tuple[Edge, ...]
    parts: tuple[str, str]
    """In words: the rows in which the graph was found, and those on which it was tested."""
    found: Fit
    tested: Fit
    warnings: tuple[Diagnostic, ...]

    @property
    def links(self) -> pd.DataFrame:
        """Each link's standardised weight in both parts. It `held` if it kept its sign in the second, with p < 0.05.

        Fit cannot tell which way a link points, so its direction is not tested.
        """
        before, after = (found.estimates.query("kind != 'variance'") for found in (self.found, self.tested))
        table = before[["kind", "from", "to"]].assign(found=before["standardised"], tested=after["standardised"])
        table = table[table["from"].isin(self.graph.nodes)]
        # A latent's sign is a convention, which the two fits need not share.
        signs = dict.fromkeys(self.graph.nodes, 1.0)
        for latent in (name for name in reversed(self.graph.order) if name in self.graph.latents):
            edges = [(latent, child) for child in self.graph.children(latent)]
            agreement = sum(self.found.weights[e] * self.tested.weights[e] * signs[e[1]] for e in edges)
            signs[latent] = -1.0 if agreement < 0 else 1.0
        tested = table["tested"] * table["from"].map(signs) * table["to"].map(signs)
        p = 2 * special.ndtr(-(tested / after["standardised error"][table.index]).abs())
        return table.assign(tested=tested, p=p, held=(p < SIGNIFICANCE) & (tested * table["found"] > 0)).reset_index(
            drop=True
        )


def adjusted(frame: pd.DataFrame, covariates: Iterable[str], columns: Iterable[str] | None = None) -> pd.DataFrame:
    """The `columns`, or all the others, less what the covariates explain of them. A gap in one empties its row."""
    frame, wanted = frame.rename(columns=str), names(covariates)
    columns = [name for name in (frame.columns if columns is None else names(columns)) if name not in wanted]
    if absent := [name for name in wanted if name not in frame.columns]:
        raise InputError(f"The table has no column {quoted(absent)}. Its columns are {quoted(frame.columns, 20)}.")
    data = Dataset.of(frame, columns).frame
    if not wanted:
        return data
    given = Dataset.of(*with_dummies(frame, wanted)).frame.to_numpy()
    given = np.column_stack((np.ones(len(given)), given - np.nanmean(given, axis=0)))
    values = data.to_numpy().copy()
    for column in values.T:
        seen = ~np.isnan(column + given.sum(axis=1))
        column -= given[:, 1:] @ np.linalg.lstsq(given[seen], column[seen])[0][1:]
    return pd.DataFrame(values, data.index, data.columns)


def confirm(
    frame: pd.DataFrame,
    *,
    columns: Iterable[str] | None = None,
    by: str | None = None,
    on: object = None,
    seed: int = 0,
    adjust: Iterable[str] = (),
    estimator: str = "ML",
    missing: str = "listwise",
    ordered: Iterable[str] | bool = (),
    progress: Progress | None = None,
    **search: Any,
) -> Confirmation:
    """Search a random half of the rows, or those whose column `by` has the value `on`, and fit the graph to the rest.

    `on` is by default the first row's value. The search sees the columns less what those in `adjust` explain. Other
    keywords are those of `discover` and `fit`.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data are a {type(frame).__name__}. Pass a pandas DataFrame with a column per variable.")
    frame, adjust = frame.rename(columns=str), names(adjust)
    columns = [name for name in (frame.columns if columns is None else names(columns)) if name not in (by, *adjust)]
    first, second, parts = _halves(frame, seed) if by is None and on is None else _groups(frame, str(by), on)
    result = engine.discover(adjusted(first, adjust, columns), **search, **({"progress": progress} if progress else {}))
    options: dict[str, Any] = {"estimator": estimator, "missing": missing, "ordered": ordered, "adjust": adjust}
    found, tested = (fit(result.graph, rows, **options) for rows in (first, second))
    notes = [text.reworded(f"In {parts[0]}: {text}") for text in (*result.warnings, *found.warnings)]
    notes += [text.reworded(f"In {parts[1]}: {text}") for text in tested.warnings]
    if lost := len(frame) - len(first) - len(second):
        notes.append(Diagnostic(f"Left out {lost} of {len(frame)} rows that have no '{by}'.", "no-group"))
    return Confirmation(
        graph=result.graph,
        undetermined=tuple(result.undetermined),
        parts=parts,
        found=found,
        tested=tested,
        warnings=tuple(dict.fromkeys(notes)),
    )


def _halves(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, tuple[str, str]]:
    if seed < 0:
        raise InputError(f"The seed is {seed}. Choose 0 or more.")
    chosen = np.random.default_rng(seed).permutation(len(frame)) < len(frame) // 2
    return frame[chosen], frame[~chosen], ("a random half", "the other half")


def _groups(frame: pd.DataFrame, by: str, on: object) -> tuple[pd.DataFrame, pd.DataFrame, tuple[str, str]]:
    if by not in frame.columns:
        raise InputError(f"`by` must name the column that splits the rows. Choose among {quoted(frame.columns, 20)}.")
    frame = frame[frame[by].notna()]
    labels = frame[by].map(group_name)
    values = list(labels.unique())
    name = next(iter(values), "") if on is None else group_name(on)
    if name not in values or len(values) < 2:
        raise InputError(f"Column '{by}' must hold '{name}' and some other value. It holds {quoted(values)}.")
    others = [value for value in values if value != name]
    rest = f"{by} {others[0]}" if len(others) == 1 else "the other rows"
    return frame[labels == name], frame[labels != name], (f"{by} {name}", rest)
