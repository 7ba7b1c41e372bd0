"""A table's variables as plain columns of floats, with the design that its rows were collected under."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.dataset import Dataset, indicators
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.numbers import check_varying
from engine.search.columns import Columns
from engine.search.design.serial import unlagged

_VANISHED = 0.02
"""A column with a smaller share of its variance within clusters belongs to the cluster."""
_FEW_GAPS, _MOST_WITH_GAPS = 0.05, 15
"""Limits on the gaps that are fitted and not filled. Each pair of such columns is a parameter, and each pattern takes
time.
"""


@dataclass(frozen=True, eq=False)
class Variables:
    frame: pd.DataFrame
    blocks: Mapping[str, Sequence[str]]
    """The columns of each variable. A category of three values or more has one for each value but the first."""
    weights: Array | None
    clusters: Array | None
    notes: tuple[Diagnostic, ...]

    @classmethod
    def of(cls, source: Dataset, within: Collection[str] = ()) -> "Variables":
        """Of the chosen columns. If those in `within` vary within clusters, rows are compared only there.

        As in the search, a series loses what time and its earlier rows explain.
        """
        series = unlagged(source)
        data = series or source.counted()
        check_varying(frame := data.numbers(data.numeric).frame.reset_index(drop=True))
        blocks = {name: [name] for name in data.numeric}
        for name, category in data.categories(data.chosen).items():
            marks = indicators(category.cat.remove_unused_categories().rename(f"{name}:"))
            frame, blocks[name] = frame.join(marks.reset_index(drop=True)), list(marks.columns)
        done = {"time": "trends and earlier rows are taken out"} if series else {}
        done["cluster"] = "the intervals allow for that"
        if data.clusters is not None and within and len(frame) >= 1.5 * len(set(data.clusters)):
            shares = frame.notna().mul(1 if data.weights is None else data.weights, axis=0)
            sums, counts = (one.groupby(data.clusters).transform("sum") for one in (frame * shares, shares))
            apart = frame - sums / counts
            kept = {
                name: [c for c in own if apart[c].var() > _VANISHED * frame[c].var()] for name, own in blocks.items()
            }
            if all(kept[name] == blocks[name] for name in within):
                frame, blocks = apart, kept | {str(data.column_for("cluster")): []}
                done["cluster"] = "rows are compared within each, so nothing that a cluster shares can confound"
        clusters = None if data.clusters is None else data.clusters.astype(float)
        said = "Incomplete rows are kept, which assumes that whether a value is missing does not depend on that value."
        notes = (*source.assumption(**done), *[Diagnostic(said, "gaps-kept", "note")] * data.has_gaps)
        return cls(frame, blocks, data.weights, clusters, notes)

    def with_fewer_gaps(self, but: Collection[str]) -> "Variables":
        """With gaps filled, except in these variables and those with the most gaps. So few draws hardly narrow an
        interval.
        """
        shares = {name: self.frame[list(own)].isna().any(axis=1).mean() for name, own in self.blocks.items()}
        gappy = sorted((name for name in sorted(shares) if shares[name] > _FEW_GAPS), key=lambda name: -shares[name])
        kept = self.columns({*but, *gappy[:_MOST_WITH_GAPS]})
        return replace(self, frame=self.filled.frame.assign(**{name: self.frame[name] for name in kept}))

    def columns(self, names: Iterable[str]) -> list[str]:
        return [column for name in names for column in self.blocks.get(name, ())]

    def adding(self, columns: Mapping[str, Array]) -> "Variables":
        """With more variables, of one column each."""
        frame = pd.concat([self.frame, pd.DataFrame(dict(columns), self.frame.index)], axis=1)
        return replace(self, frame=frame, blocks={**self.blocks, **{name: [name] for name in columns}})

    def residuals(self, columns: list[str], covariates: Iterable[str]) -> tuple[pd.DataFrame, int]:
        """What least squares leaves of these columns, with their gaps, and the rank of the covariates.

        Slopes among the residuals, and their robust errors, are those of the whole regression (Frisch and Waugh 1933).
        """
        frame, names = self.frame[columns], self.columns(covariates)
        if not names:
            return frame, 0
        terms, values = (self.filled.frame[own].to_numpy() for own in (names, columns))
        terms, root = (terms - self.shares @ terms) / terms.std(axis=0), np.sqrt(self.shares)[:, None]
        slopes, _, rank, _ = np.linalg.lstsq(terms * root, values * root, rcond=1e-7)
        left = frame - terms @ slopes
        if len(fixed := left.columns[left.std() < 1e-6 * frame.std()]):
            raise InputError(
                f"{quoted(fixed)} follows exactly from the columns that are adjusted for, {quoted(names)}. "
                "Leave out the columns that it is computed from, or say that they come later."
            )
        return left, int(rank)

    @cached_property
    def shares(self) -> Array:
        """Each row's share of the weight."""
        weights = np.ones(len(self.frame)) if self.weights is None else self.weights
        return weights / weights.sum()

    @cached_property
    def filled(self) -> "Variables":
        """With a random draw in each gap, given the rest of its row."""
        frame = self.frame[self.columns(self.blocks)]
        if frame.isna().any(axis=None):
            frame = frame.fillna(Columns.of(frame).frame() * frame.std(ddof=0) + frame.mean())
        return replace(self, frame=frame)
