"""What a fit was asked for: the model and the data, checked against each other and read once."""

import difflib
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.core.arrays import Indices
from engine.core.dataset import Dataset, indicators
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, quoted
from engine.core.graph import Graph
from engine.core.numbers import MAX_COLUMNS, MIN_ROWS, square_matrix
from engine.core.values import all_numbers
from engine.formats.export import respelled
from engine.formats.graphs import parse_model
from engine.formats.lavaan_defaults import formative, roles
from engine.formats.lavaan_syntax import Syntax, parse, renamed
from engine.sem.fitter.normal import NormalLoss
from engine.sem.fitter.point import Loss
from engine.sem.fitter.weighted import WeightedLoss
from engine.sem.model.categories import Blocks, expanded_syntax
from engine.sem.model.layout import column_order
from engine.sem.model.specification import Design
from engine.sem.model.table import checked_equalities
from engine.sem.observed import moments as reading
from engine.sem.observed.moments import Observed
from engine.sem.observed.ordinal import Statistics, statistics
from engine.sem.options import Options, chosen, names


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    model: Graph | str
    """Text is as it was given, with any script around it."""
    syntax: Syntax | None
    options: Options
    """With the estimator that is used."""
    predictors: tuple[str, ...]
    covariates: tuple[str, ...]
    observed: Observed
    notes: tuple[Diagnostic, ...]
    statistics: tuple[Statistics, ...] = ()
    """For each group, if there are ordinal items."""
    carried: pd.DataFrame | None = None
    """What goes beside the factor scores, in every row of the table. None for a matrix."""
    blocks: Blocks = field(default_factory=dict)

    @property
    def design(self) -> Design:
        options, groups, levels = self.options, self.observed.groups.values(), self.observed.levels
        equal, asked = checked_equalities(options.equal), options.defaults.meanstructure
        clustered = any(group.sampling.clusters is not None for group in groups)
        needed = options.missing == "fiml" or levels or clustered or equal & {"intercepts", "means"}
        return Design(
            defaults=options.defaults,
            groups=len(groups),
            means=bool(needed or (len(groups) > 1 if asked is None else asked)),
            levels=levels,
            equal=equal,
            partial=options.partial,
            covariates=self.covariates,
        )

    def resampled(self, draw: Sequence[Indices]) -> "Request":
        data = self.observed.resampled(self.options.missing, draw)
        return replace(self, observed=data, statistics=_statistics(data, len(self.predictors), errors=False))

    def losses(self, means: bool) -> list[Loss]:
        data, offsets = self.observed, self.observed.centres / self.observed.spreads
        if not self.statistics:
            shape = offsets if means else None, len(self.predictors), self.options.defaults.fixed_x
            return [NormalLoss(group, *shape) for group in data.groups.values()]
        ordinal = np.array([name in data.levels for name in data.columns if name not in self.predictors])
        pairs = zip(data.groups.values(), self.statistics, strict=True)
        return [WeightedLoss(group, found, ordinal, offsets) for group, found in pairs]


def read(
    model: Graph | str,
    frame: pd.DataFrame | Dataset | None,
    covariance: pd.DataFrame | Dataset | None = None,
    only_large: bool = False,
    **arguments: Any,
) -> Request:
    """The `arguments` are those of `engine.fit`. With `only_large`, groups of very few rows are left out."""
    source = frame if covariance is None else covariance
    if not isinstance(model, Graph | str) or not isinstance(source, pd.DataFrame | Dataset):
        raise InputError("fit needs lavaan text or a graph and then a DataFrame, as in fit('f =~ a + b + c', frame).")
    bare, assumed, call = parse_model(model) if isinstance(model, str) else (model, (), None)
    model = bare if isinstance(bare, Graph) else model
    options, notes = chosen(arguments, call)
    notes += [Diagnostic.of(text, "model-text", "note") for text in assumed]
    if isinstance(source, Dataset) and source.aliases:
        options = _under_present_names(options, source)
        if isinstance(bare, Graph):
            model = bare = bare.renamed(_spellings(source, bare.measured))
    cells = source.full if isinstance(source, Dataset) else source
    if covariance is not None:
        data = Dataset(full=checked_matrix(cells, frame, options.rows), chosen=())
    elif arguments.get("rows") is not None or square_matrix(cells) is not None:
        raise InputError(
            "A correlation or covariance matrix needs its number of rows, and only a matrix takes one. "
            "Pass it as fit(model, covariance=matrix, rows=n)."
        )
    else:
        # A column that splits the rows into groups is no cluster within them.
        data = Dataset.of(
            Dataset.of(source).without_role(options.group), weights=options.weights, cluster=options.cluster
        )
    syntax, measured, predictors = _variables(bare, data, options.defaults.composites)

    adjust, group = options.adjust, names(options.group)
    named = () if isinstance(options.ordered, bool) else options.ordered
    data.require([*adjust, *named, *group])
    if twice := [name for name in (*adjust, *group) if name in measured or (name in group and name in adjust)]:
        raise InputError(f"{quoted(twice)} is in the model, so it cannot also split or adjust it. Take it out of one.")
    predictors = (*predictors, *adjust)
    items = tuple(name for name in measured if name not in predictors and (options.ordered is True or name in named))
    if numeric := [name for name in named if name in predictors]:
        said = f"As in lavaan, the predictors {quoted(numeric)} count as numbers, and not as ordinal."
        notes.append(Diagnostic(said, "numeric-predictors", "note", numeric))
    _check_method(options, items, predictors)
    options = replace(options, ordered=items, estimator="WLSMV" if items else options.estimator)
    # Without thresholds to compare, the groups' factor means would not be identified.
    shared = {"intercepts", "thresholds", "means"}.intersection(options.equal)
    if shared == {"intercepts"} and {*items, *predictors} >= {*measured}:
        options = replace(options, equal=(*options.equal, "thresholds"))
        notes.append(Diagnostic("Ordinal items that share intercepts also share thresholds.", "thresholds", "note"))

    if covariance is not None:
        seen = _from_matrix(data, column_order((*measured, *adjust), predictors), options, syntax, notes)
        return Request(
            model=model,
            syntax=syntax,
            options=options,
            predictors=predictors,
            covariates=adjust,
            observed=seen,
            notes=tuple(notes),
        )

    if options.rows is not None:
        said = f"The script fits a matrix of {options.rows:,} rows. The table's own rows were fitted in its place."
        notes.append(Diagnostic(said, "script-overruled"))
    carried = data.carried([*measured, *adjust])
    carried = carried.assign(**{name: data.full[name].array for name in group if name not in carried})
    options = _with_design(options, data.weights is not None, data.clusters is not None)
    data = _with_products(data, syntax.products if syntax else {})
    data = Dataset.of(data, types={name: "ordinal" for name in (*items, *numeric) if _coded_in_numbers(data, name)})
    given = predictors if options.defaults.fixed_x else ()
    data, blocks, coded = _with_indicators(data, [*measured, *adjust], None if options.missing == "listwise" else given)
    if unordered := [name for name in items if name in blocks]:
        raise InputError(f"{quoted(unordered)} is a category, with no order. Number it, and make its type ordinal.")
    measured, predictors, given, covariates = (
        tuple(part for name in own for part in blocks.get(name, [name]))
        for own in (measured, predictors, given, adjust)
    )
    seen = reading.from_rows(
        data,
        column_order((*measured, *covariates), predictors),
        given,
        missing=options.missing,
        ordered=items,
        group=options.group,
        chosen=options.groups,
        least_rows=0 if syntax else MIN_ROWS,
        only_large=only_large,
    )
    return Request(
        model=model,
        syntax=syntax and expanded_syntax(syntax, blocks),
        options=options,
        predictors=predictors,
        covariates=covariates,
        observed=seen,
        notes=(*data.assumption(cluster="the errors allow for that"), *notes, *coded, *seen.warnings),
        statistics=_statistics(seen, len(predictors)),
        carried=carried,
        blocks=blocks,
    )


def _with_design(options: Options, weighted: bool, clustered: bool) -> Options:
    """Either makes ML robust. As in lavaan, it keeps the expected information where it has both, or neither."""
    observed = options.estimator == "MLR" or options.missing == "fiml" or weighted != clustered
    information = "expected" if options.ordered else options.information or ("observed" if observed else "expected")
    robust = options.estimator == "ML" and (weighted or clustered)
    return replace(options, information=information, estimator="MLR" if robust else options.estimator)


def _from_matrix(
    data: Dataset, columns: Sequence[str], options: Options, syntax: Syntax | None, notes: list[Diagnostic]
) -> Observed:
    means = options.defaults.meanstructure or (syntax and any(s.op == "~1" for s in syntax.statements))
    needs = {"MLR": options.estimator == "MLR", "FIML": options.missing == "fiml", "~ 1": means}
    needs |= {name: getattr(options, name) for name in ("ordered", "group", "weights", "cluster", "bootstrap")}
    if wanted := [name for name, asked in needs.items() if asked]:
        raise InputError(f"{quoted(wanted)} needs the rows themselves, and a matrix has none. Leave it out.")
    data.require(columns)
    if np.allclose(np.diag(data.full), 1):
        said = "These are correlations, so the standard errors are right only for the standardised values."
        notes.append(Diagnostic(said, "correlations"))
    return reading.from_matrix(data.full, int(options.rows or 0), columns)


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


def _variables(
    model: Graph | str, data: Dataset, composites: bool
) -> tuple[Syntax | None, Sequence[str], tuple[str, ...]]:
    """The text's statements, the measured variables, and those of them that are only predictors."""
    if isinstance(model, Graph):
        if not model.measured:
            raise InputError("The graph has no measured node, so there is nothing to fit. Mark some as measured.")
        data.require(model.measured, "Rename those nodes, or mark them as latent. ")
        return None, model.measured, ()
    syntax, source = parse(model) if composites else formative(parse(model)), data.full
    parts = roles(syntax.statements, syntax.products)
    if len(parts.latents) > MAX_COLUMNS:
        raise InputError(f"The model has {len(parts.latents)} latents, and {MAX_COLUMNS} is the limit.")
    if absent := set(_columns(syntax, parts.measured)).difference(source.columns.tolist()):
        syntax = renamed(syntax, _spellings(data, absent))
        parts = roles(syntax.statements, syntax.products)
    if any(name in parts.latents for factors in syntax.products.values() for name in factors):
        raise InputError("Interactions with a latent variable are not supported. Remove them.")
    if len(parts.measured) == len(parts.exogenous):
        raise InputError(f"The model explains no column. Use some of {quoted(source.columns, 20)}.")
    _suggest(data, _columns(syntax, parts.measured), parts.latents)
    data.require(_columns(syntax, parts.measured), "Correct the name, or define it as a factor with =~. ")
    return syntax, parts.measured, tuple(parts.exogenous)


def _suggest(data: Dataset, used: Iterable[str], latents: Iterable[str]) -> None:
    """Raise `InputError` if the first name that the table lacks is nearly one that it has, or a factor's."""
    if name := next((name for name in used if name not in data.full), None):
        columns = [str(own) for own in (*data.full.columns, *data.aliases)]
        spelled = respelled(columns, "lavaan")
        if near := difflib.get_close_matches(name, [*(spelled.get(own, own) for own in columns), *latents], 1, 0.75):
            raise InputError(f"The table has no column '{name}'. Did you mean '{near[0]}'?")


def _spellings(data: Dataset, used: Iterable[str]) -> dict[str, str]:
    """The column that each of these names stands for: by its earlier name, or in lavaan's spelling of either."""
    known = {**data.aliases, **{name: name for name in data.full.columns}}
    first = {new: old for old, new in reversed(list(data.aliases.items()))}
    earlier = [first.get(name, name) for name in data.full.columns]
    for columns in (data.full.columns, earlier):
        known = {new: known[old] for old, new in respelled(columns, "lavaan").items()} | known
    return {name: known[name] for name in used if name in known}


def _under_present_names(options: Options, data: Dataset) -> Options:
    def present(name: str) -> str:
        return data.aliases.get(name, name)

    single: dict[str, Any] = {
        part: present(name) for part in ("group", "weights", "cluster") if (name := getattr(options, part))
    }
    ordered = options.ordered if isinstance(options.ordered, bool) else tuple(map(present, options.ordered))
    partial = tuple(re.sub(r"[\w.]+", lambda word: present(word[0]), text) for text in options.partial)
    return replace(options, adjust=tuple(map(present, options.adjust)), ordered=ordered, partial=partial, **single)


class Used(NamedTuple):
    columns: tuple[str, ...]
    predictors: tuple[str, ...]
    """Those of them that the model does not explain."""


def used_by(model: Graph | str, data: Dataset) -> Used:
    """This is quick, and raises `InputError` for a slip of syntax or of a name."""
    bare, _, call = parse_model(model) if isinstance(model, str) else (model, (), None)
    if isinstance(bare, Graph):
        bare = bare.renamed(_spellings(data, bare.measured))
    syntax, measured, predictors = _variables(bare, data, chosen({}, call)[0].defaults.composites)
    return Used(*(tuple(_columns(syntax, own) if syntax else own) for own in (measured, predictors)))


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


def _check_method(options: Options, items: Sequence[str], predictors: Sequence[str]) -> None:
    if items and options.estimator == "MLR":
        raise InputError("MLR takes every column as a number. Leave out `ordered`, or use WLSMV.")
    if items and options.missing == "fiml":
        raise InputError("FIML is not supported for ordinal items. Use missing='pairwise', or leave out `ordered`.")
    if items and predictors and not options.defaults.fixed_x:
        raise InputError("With ordinal items the predictors are taken as given. Leave out fixed.x = FALSE.")
    if not items and (options.estimator == "WLSMV" or options.missing == "pairwise"):
        named = () if isinstance(options.ordered, bool) else options.ordered
        cause = f"the model explains none of {quoted(named)}" if named else "none is named in `ordered`"
        raise InputError(f"WLSMV and missing='pairwise' are for ordinal items, and {cause}. Use ML, MLR or 'fiml'.")
    if not items and "thresholds" in options.equal:
        raise InputError("Only ordinal items have thresholds. Name those in `ordered`, or share 'intercepts'.")
    shared = checked_equalities(options.equal)
    if (shared or options.groups or options.partial) and not options.group:
        raise InputError("`equal` says what groups share, and `partial` the exceptions. Name a column as `group`.")
    if options.partial and not shared:
        raise InputError("`partial` names exceptions to what groups share. Say what they share in `equal`.")


def _statistics(data: Observed, exogenous: int, errors: bool = True) -> tuple[Statistics, ...]:
    count = len(data.columns) - exogenous
    # The weights of WLSMV depend on where the predictors have their zero, so that must be the data's own.
    shifts = np.where(np.arange(len(data.columns)) < count, 0, data.centres / data.spreads)
    levels, groups = [data.levels.get(name, 0) for name in data.columns[:count]], data.groups.values()
    return tuple(
        statistics(one.values + shifts, one.sampling, levels, data.columns, errors) for one in groups if data.levels
    )
