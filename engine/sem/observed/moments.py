"""What a fit reads from a table or from a covariance matrix: each group's rows and moments, in standard units."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array, Indices, as_correlations
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.numbers import MIN_ROWS, MOST_LEVELS, check_collinearity, check_varying
from engine.sem.observed.gaps import Gaps
from engine.sem.observed.sampling import Sampling

MOST_GROUPS_FITTED = 50
"""A column with more values than this is more likely a measurement or an id."""
_CURES = 'FIML (missing="fiml") would use every answer.', 'Pairwise WLSMV (missing="pairwise") would use every answer.'


@dataclass(frozen=True, eq=False)
class Moments:
    """One group of rows. With gaps, `mean` and `cov` are the most likely ones."""

    rows: int
    mean: Array
    cov: Array
    values: Array | None = None
    gaps: Gaps | None = None
    """The rows with a column of ones, if they have gaps and are fitted by full information."""
    places: Any = None
    """The positions of the rows in the table."""
    sampling: Sampling = field(default_factory=Sampling)

    def drawn(self, draws: Sequence[Indices]) -> tuple[Array, Array]:
        """A stack of means and one of covariances, of each of these samples of complete rows."""
        assert self.values is not None
        values = np.column_stack((self.values - self.mean, np.ones(self.rows)))
        values *= np.sqrt(self.sampling.each(self.rows))[:, None]
        squares = np.array([(rows := values.take(draw, 0)).T @ rows for draw in draws])
        squares = squares[:, :-1] / squares[:, -1:, -1:]
        shifts = squares[:, :, -1]
        return self.mean + shifts, squares[:, :, :-1] - shifts[:, :, None] * shifts[:, None]

    def last(self, count: int) -> "Moments":
        """Of the last so many columns alone."""
        values = None if self.values is None else self.values[:, -count:]
        if values is not None and np.isnan(values).any():
            return _through_gaps(values, self.sampling)[0]
        return Moments(self.rows, self.mean[-count:], self.cov[-count:, -count:], values, sampling=self.sampling)


@dataclass(frozen=True, eq=False)
class Observed:
    """A column is held less its centre, over its spread. An ordinal one holds 0, 1, 2 and so on."""

    columns: tuple[str, ...]
    centres: Array
    spreads: Array
    groups: Mapping[str, Moments]
    levels: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.groups.values())

    def resampled(self, missing: str, draw: Sequence[Indices]) -> "Observed":
        """With these rows of each group. The units stay."""
        groups = {}
        for (name, group), rows in zip(self.groups.items(), draw, strict=True):
            assert group.values is not None
            values = group.values[rows]
            _check_spread(values, self.columns, name)
            for item, count in self.levels.items():
                if not (values[:, self.columns.index(item), None] == np.arange(count)).any(axis=0).all():
                    raise InputError(f"Some answer to '{item}' was not drawn.")
            groups[name] = _moments(values, group.sampling.of_rows(rows), self.columns, missing, name)[0]
        return replace(self, groups=groups)


def from_rows(
    data: Dataset,
    columns: Sequence[str],
    exogenous: Collection[str],
    *,
    missing: str,
    ordered: Collection[str],
    group: str | None,
    chosen: Sequence[str],
    least_rows: int,
    only_large: bool,
) -> Observed:
    """The groups are the `chosen` ones, or else all in the order of their first rows, as in lavaan.

    While two remain, a group is left out if it cannot be fitted, or with `only_large` if it has very few rows.
    """
    values, notes = np.array(data.numbers(columns).frame, order="C"), []
    gaps, kept = np.isnan(values), data.counts.copy()
    gappy = [columns[at] for at in np.argsort(-gaps.sum(axis=0), kind="stable").tolist() if gaps[:, at].any()]
    codes, names = (np.zeros(len(values), int), [""]) if group is None else groups_of(data, group)
    if lost := int((kept & (codes < 0)).sum()):
        kept &= codes >= 0
        notes.append(Diagnostic(f"Left out {lost} of {len(values)} rows that have no '{group}'.", "no-group"))
    given = np.array([name in exogenous for name in columns])
    needed = np.ones(len(columns), bool) if missing == "listwise" else given
    incomplete = kept & gaps[:, needed].any(axis=1)
    cure = _CURES[bool(ordered)] if missing == "listwise" else ""
    if lost := int(incomplete.sum()):
        causes = [name for name in gappy if needed[columns.index(name)]]
        kept &= ~incomplete
        notes.append(
            Diagnostic(
                f"Dropped {lost} of {len(values)} rows as incomplete: they have missing values in {quoted(causes)}.",
                "dropped-rows",
                columns=causes,
            )
        )
        if cure and lost > len(values) / 10:
            notes[-1] = notes[-1].reworded(f"{notes[-1]} {cure}")
    if lost := int((empty := kept & gaps.all(axis=1)).sum()):
        kept &= ~empty
        notes.append(
            Diagnostic(
                f"Dropped {counted(lost, 'row')} with no value in any of the model's columns.", "empty-rows", "note"
            )
        )

    least_rows, enough = max(least_rows, len(columns) + 1), max(MIN_ROWS, 2 * len(columns))
    parts = {name: np.flatnonzero(kept & (codes == code)) for code, name in enumerate(names)}
    if chosen:
        if unknown := [name for name in chosen if name not in parts]:
            raise InputError(f"No row has {quoted(unknown)} as its '{group}'. Choose among {quoted(parts, 20)}.")
        parts = {name: parts[name] for name in chosen}
    for least in (enough, least_rows) if only_large else (least_rows,):
        small = {name: len(places) for name, places in parts.items() if len(places) < least}
        if small and len(parts) - len(small) > 1:
            parts = {name: places for name, places in parts.items() if name not in small}
            said = and_list(f"'{name}' ({counted(size, 'row')})" for name, size in small.items())
            text = f"Left out of the groups, for having fewer than {least} usable rows: {said}."
            notes.append(Diagnostic(text, "group-left-out", columns=[str(group)]))
    kept = np.isin(np.arange(len(kept)), np.concatenate(list(parts.values()))) if group else kept
    for name, places in parts.items():
        if len(places) < least_rows:
            cause = f" (the rest have missing values in {quoted(gappy)})" if incomplete.any() else ""
            remedy = (
                f"Fit the rows together, without splitting by '{group}'."
                if group
                else "Add rows, or choose fewer columns."
            )
            raise InputError(
                f"Too few rows{_within(name)}: {len(places)} are complete{cause}, and the columns {quoted(columns)} "
                f"need at least {least_rows}. {cure if cause and cure else remedy}"
            )
        if len(places) < enough:
            notes.append(
                Diagnostic(
                    f"{len(places)} rows{_within(name)} are very few for this model: χ² and the errors are rough.",
                    "few-rows",
                )
            )
        _check_spread(values[places], columns, name)

    levels = dict(_code(values, kept, parts, columns, ordered))
    with np.errstate(under="ignore"):
        # A power of two loses no digits, and keeps squares from overflowing.
        sizes = np.ldexp(0.5, np.frexp(np.nanmax(np.abs(values[kept]), axis=0))[1])
        shrunk = values[kept] / sizes
    centres, spreads = np.nanmean(shrunk, axis=0) * sizes, np.nanstd(shrunk, axis=0) * sizes
    items = [columns.index(name) for name in levels]
    centres[items], spreads[items] = 0, 1
    values = (values - centres) / spreads

    groups = {}
    for name, places in parts.items():
        sampling = Sampling(data.weights, data.clusters).of_rows(places)
        notes += sampling.doubts(_within(name))
        groups[name], problems = _moments(values[places], sampling, columns, missing, name)
        groups[name] = replace(groups[name], places=places)
        notes += problems
    return Observed(tuple(columns), centres, spreads, groups, levels, tuple(notes))


def _within(group: str) -> str:
    return f" in the group '{group}'" if group else ""


def groups_of(data: Dataset, name: str, most: int = MOST_GROUPS_FITTED) -> tuple[Any, list[str]]:
    """Each row's group, or -1, and the groups' names in the order of their first rows."""
    data.require([name])
    codes, values = pd.factorize(data.category(name))
    if not 2 <= len(values) <= most:
        raise InputError(
            f"Column '{name}' has {counted(len(values), 'distinct value')}. Split by one that has 2 to {most}."
        )
    return codes, list(values)


def _check_spread(values: Array, columns: Sequence[str], group: str) -> None:
    if (np.fmax.reduce(values) > np.fmin.reduce(values)).all():
        return
    try:
        check_varying(pd.DataFrame(values, columns=list(columns)))
    except InputError as error:
        raise InputError(f"In the group '{group}': {error}" if group else str(error)) from None
    empty = [columns[at] for at in np.flatnonzero(np.isnan(values).all(axis=0)).tolist()]
    raise InputError(f"Column {quoted(empty)} has no value{_within(group)}. Leave it out.")


def _code(
    values: Array, kept: Any, parts: Mapping[str, Any], columns: Sequence[str], ordered: Collection[str]
) -> Iterator[tuple[str, int]]:
    """Replace the answers of each ordinal column by 0, 1, 2 and so on, and give their number."""
    for name, column in zip(columns, values.T, strict=True):
        if name not in ordered:
            continue
        seen = kept & ~np.isnan(column)
        answers, column[seen] = np.unique(column[seen], return_inverse=True)
        if len(answers) > MOST_LEVELS:
            raise InputError(
                f"Column '{name}' has {len(answers)} different values, and an ordinal item may have {MOST_LEVELS}. "
                "Leave it out of `ordered`."
            )
        for group, places in parts.items() if len(parts) > 1 else ():
            if len(unused := np.setdiff1d(np.arange(len(answers)), column[places])):
                raise InputError(
                    f"Nobody{_within(group)} gave the answer {answers[unused[0]]:g} to '{name}', so its threshold "
                    "cannot be estimated. Merge that answer with the next one."
                )
        yield name, len(answers)


def _moments(
    values: Array, sampling: Sampling, columns: Sequence[str], missing: str, group: str
) -> tuple[Moments, list[Diagnostic]]:
    gaps = np.isnan(values)
    notes: list[Diagnostic]
    if not gaps.any() or missing == "pairwise":
        mean, weights = sampling.mean(values), sampling.each(len(values))
        centred = np.where(gaps, 0, values - mean) * np.sqrt(weights)[:, None]
        cov, notes = centred.T @ centred / len(values), []
        if not gaps.any() and _smallest(cov) < 1e-5:
            try:
                notes = check_collinearity(pd.DataFrame(values, columns=list(columns)))
            except InputError as error:
                raise InputError(f"In the group '{group}': {error}" if group else str(error)) from None
        moments = Moments(len(values), mean, cov, values, sampling=sampling)
    else:
        (moments, converged), notes = _through_gaps(values, sampling), []
        if _smallest(moments.cov) < 1e-6 and len(whole := values[~gaps.any(axis=1)]) > 2 * len(columns):
            check_collinearity(pd.DataFrame(whole, columns=list(columns)))
        if not _smallest(moments.cov) > 1e-12:
            raise InputError(
                f"The answers{_within(group)} are too few, or collinear. Add rows, or choose fewer columns."
            )
        if not converged:
            notes.append(
                Diagnostic(
                    f"The unrestricted model did not converge{_within(group)}, so χ² and the indices that rest on it "
                    "cannot be trusted. There are too few answers for so many columns, or some columns are collinear.",
                    "not-converged",
                )
            )
    if gaps.any():
        seen = (~gaps).astype(np.float32)
        if len(apart := np.argwhere(np.triu(seen.T @ seen < 2))):
            a, b = (columns[at] for at in apart[0])
            problem = f"'{a}' and '{b}' are never both answered{_within(group)}"
            if missing == "pairwise":
                raise InputError(f"{problem}, so their correlation is unknown. Leave one of them out.")
            notes.append(
                Diagnostic(
                    f"{problem}, nor are {len(apart) - 1} other pairs. df counts their covariances all the same.",
                    "never-together",
                    columns=[a, b],
                )
            )
    return moments, notes


def _through_gaps(values: Array, sampling: Sampling) -> tuple[Moments, bool]:
    """And whether EM converged."""
    patterns = Gaps(np.column_stack((values, np.ones(len(values)))), sampling.weights)
    squares, converged = patterns.moments(1e-7)
    mean = squares[-1, :-1]
    cov = squares[:-1, :-1] - np.outer(mean, mean)
    return Moments(len(values), mean, (cov + cov.T) / 2, values, patterns, sampling=sampling), converged


def _smallest(cov: Array) -> float:
    return float(np.linalg.eigvalsh(as_correlations(cov))[0])


def from_matrix(matrix: pd.DataFrame, rows: int, columns: Sequence[str]) -> Observed:
    """As in lavaan, the matrix is taken to have been divided by n - 1."""
    if rows <= len(columns):
        raise InputError(f"{counted(rows, 'row')} cannot give a matrix of {len(columns)} columns. Check `rows`.")
    at = matrix.columns.get_indexer(pd.Index(columns))
    cov = matrix.to_numpy()[np.ix_(at, at)]
    spreads = np.sqrt(cov.diagonal())
    if _smallest(cov) < 1e-9:
        raise InputError(
            "The matrix is not positive definite, so no complete rows could have given it. Look for a typing error, "
            "a column that is a sum of others, or correlations that were taken pair by pair."
        )
    moments = Moments(rows, np.zeros(len(cov)), cov / spreads / spreads[:, None])
    return Observed(tuple(columns), np.zeros(len(cov)), spreads * np.sqrt(1 - 1 / rows), {"": moments})
