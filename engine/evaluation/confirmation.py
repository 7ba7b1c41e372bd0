"""Find a graph in some rows and fit it to the others, where the search cannot have overfitted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import engine
from engine.core.dataset import Dataset, indicators
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph
from engine.core.progress import Progress
from engine.core.values import label
from engine.polingam import Claims
from engine.search.design import regression
from engine.search.design.rows import dataset_of
from engine.search.design.serial import unlagged
from engine.sem import Fit, fit
from engine.sem.options import names

SIGNIFICANCE = 0.05
"""The customary level, uncorrected: each link was named before these rows were seen."""


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    graph: Graph
    claims: Claims
    """What the search said of each edge. Both fits take an undetermined one in its likelier direction."""
    parts: tuple[str, str]
    """In words: the rows in which the graph was found, and those on which it was tested."""
    found: Fit
    tested: Fit
    warnings: tuple[Diagnostic, ...]

    @property
    def undetermined(self) -> tuple[Edge, ...]:
        return self.claims.undetermined

    @property
    def links(self) -> pd.DataFrame:
        """Each link's standardised weight in both parts. It `held` if it kept its sign in the second, with p < 0.05.

        `lower` and `upper` are the 95% interval in the second part. Fit cannot tell which way a link points, so its
        direction is not tested.
        """
        before, after = (
            found.estimates.query("kind != 'variance'").set_index(["kind", "from", "to"])
            for found in (self.found, self.tested)
        )
        links = [("weight", *edge) for edge in self.graph.edges]
        links += [("covariance", *pair) for pair in self.graph.bidirected]
        table = pd.DataFrame(links, columns=before.index.names, dtype="str")
        before, after = (one.reindex(pd.MultiIndex.from_frame(table)).reset_index() for one in (before, after))
        # A latent's sign is a convention, which the two fits need not share.
        signs = dict.fromkeys(self.graph.nodes, 1.0)
        for latent in (name for name in reversed(self.graph.order) if name in self.graph.latents):
            edges = [(latent, child) for child in self.graph.children(latent)]
            agreement = sum(self.found.weights[e] * self.tested.weights[e] * signs[e[1]] for e in edges)
            signs[latent] = -1.0 if agreement < 0 else 1.0
        turned = np.array([signs[a] * signs[b] for _, a, b in links])
        tested, one, other = (after[f"standardised{end}"] * turned for end in ("", " lower", " upper"))
        # A category's link has no one estimate, and its own test.
        p = after["p"].where(after["estimate"].isna(), 2 * special.ndtr(-(tested / after["standardised error"]).abs()))
        held = (p < SIGNIFICANCE) & ((tested * before["standardised"] > 0) | after["estimate"].isna())
        return table.assign(
            found=before["standardised"],
            tested=tested,
            p=p,
            held=held,
            lower=np.minimum(one, other),
            upper=np.maximum(one, other),
        )


def adjusted(data: Dataset, covariates: Sequence[str]) -> Dataset:
    """With the chosen numbers less what the covariates explain of them. A gap in a covariate empties its row."""
    if not covariates:
        return data
    data.require(covariates)
    categories = data.categories(covariates)
    given = [indicators(categories[name]) if name in categories else data.numbers([name]).frame for name in covariates]
    return data.revalued(regression.adjusted(data.numbers(data.numeric), np.column_stack(given)))


def confirm(
    frame: pd.DataFrame | Dataset,
    *,
    columns: Iterable[str] | None = None,
    by: str | None = None,
    on: object = None,
    seed: int = 0,
    adjust: Iterable[str] = (),
    estimator: str | None = None,
    missing: str | None = None,
    ordered: Iterable[str] | bool = (),
    progress: Progress | None = None,
    **search: Any,
) -> Confirmation:
    """Search a random half of the rows, or those whose column `by` has the value `on`, and fit the graph to the rest.

    `on` is by default the first row's value. The search sees the columns less what those in `adjust` explain. Other
    keywords are those of `discover` and `fit`. A random half keeps each cluster whole.
    """
    columns, adjust = Dataset.of(frame).chosen if columns is None else names(columns), names(adjust)
    whole, search = dataset_of(frame, search, [name for name in columns if name not in (by, *adjust)])
    series = unlagged(whole)
    data = series or whole.counted()
    first, second, parts = _halves(data, seed) if by is None and on is None else _groups(data, str(by), on)
    result = engine.discover(adjusted(first, adjust), **search, **({"progress": progress} if progress else {}))
    options: dict[str, Any] = {"estimator": estimator, "missing": missing, "ordered": ordered, "adjust": adjust}
    found, tested = (fit(result.graph, rows, **options) for rows in (first, second))
    notes = list(whole.assumption(**{"time": "trends and earlier rows are taken out"} if series else {}))
    for part, said in zip(parts, ((*result.warnings, *found.warnings), tested.warnings), strict=True):
        notes += [text.reworded(f"In {part}: {text}") for text in said if text.code != "design"]
    if lost := len(data.full) - len(first.full) - len(second.full):
        notes.append(Diagnostic(f"Left out {lost} of {len(data.full)} rows that have no '{by}'.", "no-group"))
    return Confirmation(
        graph=result.graph,
        claims=Claims.of(result),
        parts=parts,
        found=found,
        tested=tested,
        warnings=tuple(dict.fromkeys(notes)),
    )


def _halves(data: Dataset, seed: int) -> tuple[Dataset, Dataset, tuple[str, str]]:
    if seed < 0:
        raise InputError(f"The seed is {seed}. Choose 0 or more.")
    chosen = data.draw(0.5, np.random.default_rng(seed))
    return data.take(chosen), data.take(~chosen), ("a random half", "the other half")


def _groups(data: Dataset, by: str, on: object) -> tuple[Dataset, Dataset, tuple[str, str]]:
    if by not in data.full:
        raise InputError(f"`by` must name the column that splits the rows. Choose among {quoted(data.full, 20)}.")
    labels = data.category(by)
    values = list(labels.dropna().unique())
    name = next(iter(values), "") if on is None else label(on)
    if name not in values or len(values) < 2:
        raise InputError(f"Column '{by}' must hold '{name}' and some other value. It holds {quoted(values)}.")
    others = [value for value in values if value != name]
    rest = f"{by} {others[0]}" if len(others) == 1 else "the other rows"
    return data.take((labels == name).to_numpy()), data.take(labels.isin(others).to_numpy()), (f"{by} {name}", rest)
