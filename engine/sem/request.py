"""What a fit was asked for: the model and the data, checked against each other and read once."""

import itertools
import numbers
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.core.dataset import MAX_COLUMNS, MIN_ROWS, Dataset, square_matrix
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.formats.export import respelled
from engine.formats.graphs import parse_model
from engine.formats.lavaan_defaults import roles
from engine.formats.lavaan_syntax import Syntax, parse, renamed
from engine.sem import observed as reading
from engine.sem.guesses import Loss
from engine.sem.implied import column_order
from engine.sem.normal import NormalLoss
from engine.sem.observed import Observed
from engine.sem.ordinal import Statistics, statistics
from engine.sem.specification import Design
from engine.sem.table import checked_equalities
from engine.sem.weighted import WeightedLoss

ESTIMATORS = ("ML", "MLR", "WLSMV")
MISSING = ("listwise", "fiml", "pairwise")
_MOST_DUMMIES = 12
"""Each value adds a parameter for every column of the model."""
_ID = r"(?i)(.*[ _.])?(id|subject|participant|respondent|person|case|pid)([ _.]?(id|no|nr|number))?|(?-i:.*[a-z]I[Dd])"


@dataclass(frozen=True, eq=False)
class Request:
    model: Graph | str
    syntax: Syntax | None
    estimator: str
    missing: str
    exogenous: tuple[str, ...]
    covariates: tuple[str, ...]
    observed: Observed
    statistics: tuple[Statistics, ...]
    """For each group, if there are ordinal items."""
    index: Any
    """The table's, or None for a matrix."""
    keys: Mapping[str, Any]
    """Its id column and the groups' column."""
    notes: tuple[Diagnostic, ...]

    def design(self, equal: Iterable[str] = (), partial: Iterable[str] = ()) -> Design:
        groups, levels = len(self.observed.groups), self.observed.levels
        shared, partial = checked_equalities(equal, levels), names(partial)
        if (shared and groups == 1) or (partial and not shared):
            raise InputError("`equal` says what groups share, and `partial` the exceptions. Name a column as `group`.")
        means = groups > 1 or self.missing == "fiml" or bool(levels)
        return Design(
            groups=groups, means=means, levels=levels, equal=shared, partial=partial, covariates=self.covariates
        )

    def losses(self, means: bool) -> list[Loss]:
        data, offsets = self.observed, self.observed.centres / self.observed.spreads
        if not self.statistics:
            return [
                NormalLoss(group, offsets if means else None, len(self.exogenous)) for group in data.groups.values()
            ]
        ordinal = np.array([name in data.levels for name in data.columns if name not in self.exogenous])
        pairs = zip(data.groups.values(), self.statistics, strict=True)
        return [WeightedLoss(group, found, ordinal, offsets) for group, found in pairs]


def names(given: Any) -> tuple[str, ...]:
    return () if given is None else (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(str, given)))


def read(
    model: Graph | str,
    frame: pd.DataFrame | None = None,
    *,
    estimator: str = "ML",
    missing: str = "listwise",
    ordered: Iterable[str] | bool = (),
    group: str | None = None,
    adjust: Iterable[str] = (),
    covariance: pd.DataFrame | None = None,
    rows: int | None = None,
) -> Request:
    """The arguments are those of `engine.fit`."""
    source = frame if covariance is None else covariance
    if not isinstance(model, Graph | str) or not isinstance(source, pd.DataFrame):
        raise InputError("fit needs lavaan text or a graph and then a DataFrame, as in fit('f =~ a + b + c', frame).")
    model, assumed = parse_model(model) if isinstance(model, str) else (model, ())
    if covariance is not None:
        source = checked_matrix(covariance, frame, rows)
    elif rows is not None or square_matrix(source) is not None:
        raise InputError(
            "A correlation or covariance matrix needs its number of rows, and only a matrix takes one. "
            "Pass it as fit(model, covariance=matrix, rows=n)."
        )
    if not all(isinstance(name, str) for name in source.columns.tolist()):
        source = source.rename(columns=str)
    syntax, measured, exogenous = _variables(model, source)
    products = syntax.products if syntax else {}
    if products and covariance is None:
        source = source.assign(**{name: _product(source, parts) for name, parts in products.items()})

    adjust, group = names(adjust), None if group is None else str(group)
    chosen = () if isinstance(ordered, bool) else names(ordered)
    _require(source, [*adjust, *chosen, *names(group)], "")
    if twice := [name for name in (*adjust, *names(group)) if name in measured or (name == group and name in adjust)]:
        raise InputError(f"{quoted(twice)} is in the model, so it cannot also split or adjust it. Take it out of one.")
    source, covariates = with_dummies(source, adjust)
    exogenous, notes = (*exogenous, *covariates), [Diagnostic.of(text, "model-text", "note") for text in assumed]
    items = [name for name in measured if name not in exogenous and (ordered is True or name in chosen)]
    if numeric := [name for name in chosen if name in exogenous]:
        notes.append(
            Diagnostic(
                f"As in lavaan, the predictors {quoted(numeric)} count as numbers, and not as ordinal.",
                "numeric-predictors",
                "note",
                numeric,
            )
        )
    estimator, missing = _method(estimator, missing, items, chosen)
    columns = column_order((*measured, *covariates), exogenous)

    if covariance is not None:
        means = syntax and any(s.op == "~1" for s in syntax.statements)
        needs = {"MLR": estimator == "MLR", "FIML": missing == "fiml", "ordered": items, "group": group, "~ 1": means}
        if wanted := [name for name, asked in needs.items() if asked]:
            raise InputError(f"{quoted(wanted)} needs the rows themselves, and a matrix has none. Leave it out.")
        _require(source, columns, "")
        data = reading.from_matrix(source, int(rows or 0), columns)
        if np.allclose(np.diag(source), 1):
            notes.append(
                Diagnostic(
                    "These are correlations, so the standard errors are right only for the standardised values.",
                    "correlations",
                )
            )
        return Request(model, syntax, estimator, missing, exogenous, covariates, data, (), None, {}, tuple(notes))

    data = reading.from_rows(
        source,
        columns,
        exogenous,
        missing=missing,
        ordered=items,
        group=None if group is None else source[group],
        least_rows=0 if syntax else MIN_ROWS,
    )
    keys = {name: source[name] for name in (*_id_column(source, columns), *names(group))}
    found = tuple(_statistics(data, len(exogenous))) if items else ()
    return Request(
        model,
        syntax,
        estimator,
        missing,
        exogenous,
        covariates,
        data,
        found,
        source.index,
        keys,
        (*notes, *data.warnings),
    )


def checked_matrix(covariance: pd.DataFrame, frame: pd.DataFrame | None, rows: int | None) -> pd.DataFrame:
    if frame is not None:
        raise InputError("Give either the rows or their covariance matrix, and not both.")
    if not isinstance(rows, numbers.Real) or not 0 < rows < 1e15 or rows != int(rows):
        raise InputError("A covariance matrix needs the number of rows that it came from. Pass it as `rows`.")
    if (matrix := square_matrix(covariance)) is None:
        raise InputError(
            "This is not a covariance or correlation matrix. That is square and symmetric, or one triangle of such, "
            "with positive numbers on its diagonal."
        )
    return matrix


def _variables(model: Graph | str, source: pd.DataFrame) -> tuple[Syntax | None, Sequence[str], tuple[str, ...]]:
    """The text's statements, the measured variables, and those of them that are exogenous."""
    if isinstance(model, Graph):
        if not model.measured:
            raise InputError("The graph has no measured node, so there is nothing to fit. Mark some as measured.")
        _require(source, model.measured, "Rename those nodes, or mark them as latent. ")
        return None, model.measured, ()
    syntax = parse(model)
    parts = roles(syntax.statements, syntax.products)
    if len(parts.latents) > MAX_COLUMNS:
        raise InputError(f"The model has {len(parts.latents)} latents, and {MAX_COLUMNS} is the limit.")
    if absent := set(_columns(syntax, parts.measured)).difference(source.columns.tolist()):
        # lavaan cannot spell every column's name, so its spelling of one stands for it.
        spelled = {new: old for old, new in respelled(source.columns, "lavaan").items() if new in absent}
        syntax = renamed(syntax, spelled)
        parts = roles(syntax.statements, syntax.products)
    if any(name in parts.latents for factors in syntax.products.values() for name in factors):
        raise InputError("Interactions with a latent variable are not supported. Remove them.")
    if len(parts.measured) == len(parts.exogenous):
        raise InputError(f"The model explains no column. Use some of {quoted(source.columns, 20)}.")
    _require(source, _columns(syntax, parts.measured), "Correct the name, or define it as a factor with =~. ")
    return syntax, parts.measured, tuple(parts.exogenous)


def _columns(syntax: Syntax, measured: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(part for name in measured for part in syntax.products.get(name, (name,))))


def _require(source: pd.DataFrame, wanted: Sequence[str], cure: str) -> None:
    counts = Counter(source.columns.tolist() if wanted else ())
    if absent := [name for name in wanted if not counts[name]]:
        raise InputError(f"The table has no column {quoted(absent)}. {cure}Its columns are {quoted(counts, 20)}.")
    if twice := [name for name in wanted if counts[name] > 1]:
        raise InputError(f"Several columns are named {quoted(twice)}. Rename them.")


def _product(source: pd.DataFrame, parts: Sequence[str]) -> Any:
    both = Dataset.of(source, dict.fromkeys(parts)).frame
    return (both[parts[0]] * both[parts[1]]).to_numpy()


def with_dummies(source: pd.DataFrame, adjust: Sequence[str]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A covariate of text becomes a column of 0 and 1 for each value but its first."""
    covariates: list[str] = []
    for name in adjust:
        column = source[name]
        if pd.api.types.is_numeric_dtype(column) or pd.to_numeric(column, errors="coerce").count() == column.count():
            covariates.append(name)
            continue
        if not 2 <= len(values := column.dropna().unique()) <= _MOST_DUMMIES:
            raise InputError(f"'{name}' holds {len(values)} different texts. Adjust for one with 2 to {_MOST_DUMMIES}.")
        marks = {f"{name}_{value}": (column == value).astype(float).where(column.notna()) for value in values[1:]}
        source = source.assign(**marks)
        covariates += marks
    return source, tuple(covariates)


def _method(estimator: str, missing: str, items: Sequence[str], chosen: Sequence[str]) -> tuple[str, str]:
    estimator, missing = str(estimator).upper(), str(missing).lower()
    missing = "fiml" if missing in ("ml", "direct") else missing
    if estimator not in ESTIMATORS:
        raise InputError(f"The estimator '{estimator}' is not supported. Choose among {quoted(ESTIMATORS)}.")
    if missing not in MISSING:
        raise InputError(f"missing='{missing}' is not supported. Choose among {quoted(MISSING)}.")
    if items and estimator == "MLR":
        raise InputError("MLR takes every column as a number. Leave out `ordered`, or use WLSMV.")
    if items and missing == "fiml":
        raise InputError("FIML is not supported for ordinal items. Use missing='pairwise', or leave out `ordered`.")
    if not items and (estimator == "WLSMV" or missing == "pairwise"):
        cause = f"the model explains none of {quoted(chosen)}" if chosen else "none is named in `ordered`"
        raise InputError(f"WLSMV and missing='pairwise' are for ordinal items, and {cause}. Use ML, MLR or 'fiml'.")
    return "WLSMV" if items else estimator, missing


def _id_column(source: pd.DataFrame, used: Sequence[str]) -> list[str]:
    """The first column that is called an id, or else the first of text that differs in every row."""
    others = [name for name, count in Counter(source.columns.tolist()).items() if count == 1 and name not in used]
    named = (name for name in others if re.fullmatch(_ID, name))
    distinct = (name for name in others if pd.api.types.is_string_dtype(source[name]) and source[name].is_unique)
    return list(itertools.islice(itertools.chain(named, distinct), 1))


def _statistics(data: Observed, exogenous: int) -> Iterable[Statistics]:
    count = len(data.columns) - exogenous
    # The weights of WLSMV depend on where the predictors have their zero, so that must be the data's own.
    shifts = np.where(np.arange(len(data.columns)) < count, 0, data.centres / data.spreads)
    for group in data.groups.values():
        levels = [data.levels.get(name, 0) for name in data.columns[:count]]
        yield statistics(group.values + shifts, levels, data.columns)
