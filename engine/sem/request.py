"""What a fit was asked for: the model and the data, checked against each other and read once."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset, indicators
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, quoted
from engine.core.graph import Graph
from engine.core.numbers import MAX_COLUMNS, MIN_ROWS, square_matrix
from engine.core.values import all_numbers
from engine.formats.export import respelled
from engine.formats.graphs import parse_model
from engine.formats.lavaan_defaults import roles
from engine.formats.lavaan_syntax import Syntax, parse, renamed
from engine.formats.pasted import Call
from engine.sem import observed as reading
from engine.sem.categories import Blocks, expanded_syntax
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
MOST_BOOTSTRAPS = 100_000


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
    carried: pd.DataFrame | None
    """What goes beside the factor scores, in every row of the table. None for a matrix."""
    notes: tuple[Diagnostic, ...]
    blocks: Blocks = field(default_factory=dict)
    growth: bool = False
    bootstrap: int = 0
    observed_information: bool = False

    def design(self, equal: Iterable[str] = (), partial: Iterable[str] = ()) -> Design:
        groups, levels = len(self.observed.groups), self.observed.levels
        shared, partial = checked_equalities(equal, levels), names(partial)
        if (shared and groups == 1) or (partial and not shared):
            raise InputError("`equal` says what groups share, and `partial` the exceptions. Name a column as `group`.")
        clustered = any(group.sampling.clusters is not None for group in self.observed.groups.values())
        means = groups > 1 or self.missing == "fiml" or bool(levels) or clustered or self.growth
        return Design(
            groups=groups,
            means=means,
            growth=self.growth,
            levels=levels,
            equal=shared,
            partial=partial,
            covariates=self.covariates,
        )

    def resampled(self, rng: np.random.Generator) -> "Request":
        data = self.observed.resampled(self.missing, rng)
        return replace(self, observed=data, statistics=_statistics(data, len(self.exogenous)))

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
    frame: pd.DataFrame | Dataset | None = None,
    *,
    estimator: str = "ML",
    missing: str = "listwise",
    ordered: Iterable[str] | bool = (),
    group: str | None = None,
    adjust: Iterable[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    bootstrap: int | None = None,
    covariance: pd.DataFrame | Dataset | None = None,
    rows: int | None = None,
) -> Request:
    """The arguments are those of `engine.fit`. Where they are silent, a script's call speaks."""
    source = frame if covariance is None else covariance
    if not isinstance(model, Graph | str) or not isinstance(source, pd.DataFrame | Dataset):
        raise InputError("fit needs lavaan text or a graph and then a DataFrame, as in fit('f =~ a + b + c', frame).")
    model, assumed, call = parse_model(model) if isinstance(model, str) else (model, (), Call())
    weights, cluster = weights or call.weights, cluster or call.cluster
    bootstrap = call.bootstrap if bootstrap is None else bootstrap
    if not isinstance(bootstrap, numbers.Integral) or not (bootstrap == 0 or 2 <= bootstrap <= MOST_BOOTSTRAPS):
        raise InputError(f"The number of bootstrap samples is {bootstrap!r}. Choose 2 to {MOST_BOOTSTRAPS:,}, or 0.")
    cells = source.full if isinstance(source, Dataset) else source
    if covariance is not None:
        matrix = checked_matrix(cells, frame, rows)
        data = Dataset(full=matrix, chosen=())
    elif rows is not None or square_matrix(cells) is not None:
        raise InputError(
            "A correlation or covariance matrix needs its number of rows, and only a matrix takes one. "
            "Pass it as fit(model, covariance=matrix, rows=n)."
        )
    else:
        # A column that splits the rows into groups is no cluster within them.
        data = Dataset.of(Dataset.of(source).without_role(group), weights=weights, cluster=cluster)
    syntax, measured, exogenous = _variables(model, data)

    adjust, group = names(adjust), None if group is None else str(group)
    chosen = () if isinstance(ordered, bool) else names(ordered)
    data.require([*adjust, *chosen, *names(group)])
    if twice := [name for name in (*adjust, *names(group)) if name in measured or (name == group and name in adjust)]:
        raise InputError(f"{quoted(twice)} is in the model, so it cannot also split or adjust it. Take it out of one.")
    exogenous, notes = (*exogenous, *adjust), [Diagnostic.of(text, "model-text", "note") for text in assumed]
    items = [name for name in measured if name not in exogenous and (ordered is True or name in chosen)]
    if numeric := [name for name in chosen if name in exogenous]:
        said = f"As in lavaan, the predictors {quoted(numeric)} count as numbers, and not as ordinal."
        notes.append(Diagnostic(said, "numeric-predictors", "note", numeric))
    estimator, missing = _method(estimator, missing, items, chosen)

    if covariance is not None:
        means = call.growth or (syntax and any(s.op == "~1" for s in syntax.statements))
        needs = {"MLR": estimator == "MLR", "FIML": missing == "fiml", "ordered": items, "group": group, "~ 1": means}
        needs |= {"weights": weights, "cluster": cluster, "bootstrap": bootstrap}
        if wanted := [name for name, asked in needs.items() if asked]:
            raise InputError(f"{quoted(wanted)} needs the rows themselves, and a matrix has none. Leave it out.")
        data.require(columns := column_order((*measured, *adjust), exogenous))
        if np.allclose(np.diag(matrix), 1):
            said = "These are correlations, so the standard errors are right only for the standardised values."
            notes.append(Diagnostic(said, "correlations"))
        seen = reading.from_matrix(matrix, int(rows or 0), columns)
        return Request(model, syntax, estimator, missing, exogenous, adjust, seen, (), None, tuple(notes))

    carried = data.carried([*measured, *adjust])
    carried = carried.assign(**{name: data.full[name].array for name in names(group) if name not in carried})
    # As in lavaan, plain ML keeps the expected information where it has both weights and clusters, or neither.
    weighted, clustered = data.weights is not None, data.clusters is not None
    observed = estimator == "MLR" or missing == "fiml" or weighted != clustered
    estimator = "MLR" if estimator == "ML" and (weighted or clustered) else estimator
    data = _with_products(data, syntax.products if syntax else {})
    data = Dataset.of(data, types={name: "ordinal" for name in (*items, *numeric) if _coded_in_numbers(data, name)})
    data, blocks, coded = _with_indicators(data, [*measured, *adjust], exogenous if missing != "listwise" else None)
    syntax = syntax and expanded_syntax(syntax, blocks)
    if unordered := [name for name in items if name in blocks]:
        raise InputError(f"{quoted(unordered)} is a category, with no order. Number it, and make its type ordinal.")
    measured, exogenous, covariates = (
        tuple(part for name in own for part in blocks.get(name, [name])) for own in (measured, exogenous, adjust)
    )
    columns, least = column_order((*measured, *covariates), exogenous), 0 if syntax else MIN_ROWS
    seen = reading.from_rows(data, columns, exogenous, missing=missing, ordered=items, group=group, least_rows=least)
    notes = [*data.assumption(cluster="the errors allow for that"), *notes, *coded, *seen.warnings]
    return Request(
        model,
        syntax,
        estimator,
        missing,
        exogenous,
        covariates,
        seen,
        _statistics(seen, len(exogenous)),
        carried,
        tuple(notes),
        blocks=blocks,
        growth=call.growth,
        bootstrap=int(bootstrap),
        observed_information=observed,
    )


def checked_matrix(covariance: pd.DataFrame, frame: object, rows: int | None) -> pd.DataFrame:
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


def _variables(model: Graph | str, data: Dataset) -> tuple[Syntax | None, Sequence[str], tuple[str, ...]]:
    """The text's statements, the measured variables, and those of them that are exogenous."""
    if isinstance(model, Graph):
        if not model.measured:
            raise InputError("The graph has no measured node, so there is nothing to fit. Mark some as measured.")
        data.require(model.measured, "Rename those nodes, or mark them as latent. ")
        return None, model.measured, ()
    syntax, source = parse(model), data.full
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
    data.require(_columns(syntax, parts.measured), "Correct the name, or define it as a factor with =~. ")
    return syntax, parts.measured, tuple(parts.exogenous)


def _columns(syntax: Syntax, measured: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(part for name in measured for part in syntax.products.get(name, (name,))))


def _with_products(data: Dataset, products: Mapping[str, Sequence[str]]) -> Dataset:
    factors = {name: data.numbers(dict.fromkeys(parts)).frame[list(parts)] for name, parts in products.items()}
    return data.replaced({name: both.to_numpy().prod(axis=1) for name, both in factors.items()}) if factors else data


def _coded_in_numbers(data: Dataset, name: str) -> bool:
    return data.type_of(name) == "category" and all_numbers(data.full[name])


def _with_indicators(
    data: Dataset, used: Sequence[str], needed: Sequence[str] | None
) -> tuple[Dataset, Blocks, list[Diagnostic]]:
    """With each category's indicators, for the values that occur in the rows that have the `needed` columns or all."""
    if not (categories := {name: data.category(name) for name in used if data.type_of(name) == "category"}):
        return data, {}, []
    blocks: dict[str, pd.DataFrame] = {}
    kept = data.counts & data.full[list(used if needed is None else needed)].notna().all(axis=1).to_numpy()
    for name, column in data.categories(used).items():
        categories[name] = column.cat.set_categories(column[kept].cat.remove_unused_categories().cat.categories)
        if not (block := indicators(categories[name])).shape[1]:
            raise InputError(f"Column '{name}' has only one value in the complete rows. Leave it out.")
        blocks[name] = block
    if taken := [part for block in blocks.values() for part in block if part in used]:
        raise InputError(f"{quoted(taken)} is a column, and also the name of a category's value. Rename the column.")
    said = and_list(f"{quoted(column.cat.categories[:1])} for '{name}'" for name, column in categories.items())
    note = Diagnostic(f"A category's values are compared with its first: {said}.", "categories", "note", categories)
    columns = {part: block[part].to_numpy() for block in blocks.values() for part in block.columns}
    return data.replaced(columns), {name: tuple(block.columns) for name, block in blocks.items()}, [note]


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


def _statistics(data: Observed, exogenous: int) -> tuple[Statistics, ...]:
    count = len(data.columns) - exogenous
    # The weights of WLSMV depend on where the predictors have their zero, so that must be the data's own.
    shifts = np.where(np.arange(len(data.columns)) < count, 0, data.centres / data.spreads)
    levels, groups = [data.levels.get(name, 0) for name in data.columns[:count]], data.groups.values()
    return tuple(statistics(one.values + shifts, one.sampling, levels, data.columns) for one in groups if data.levels)
