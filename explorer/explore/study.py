"""What the page and the report both show: the models of one table, each with its fit."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

import engine
from engine import Diagnostic, Graph, samples
from engine.core import Dataset as Data
from engine.core import Edge, Prepared, Progress
from engine.effects import Identification
from engine.effects.estimates import Effect
from engine.evaluation import Confirmation, Stability, SweepPoint, correlations, matched_names, pairwise_gin, shapes
from engine.formats import parse_model
from engine.gin import sample_test
from engine.polingam import DEFAULT_ALPHA, Claims, Method, Signal, Transform
from engine.search import independent_rows, unlagged, whole_rows
from engine.sem import MAX_GROUPS, Fit, GroupComparison, Invariance
from explorer.explore.analysis import Analyses
from explorer.explore.placing import in_a_row
from explorer.shell.workspace import Dataset

SEARCHES = {"plain": "Plain search", "indicators": "Indicators only"}
CARDS = SEARCHES | {"textbook": "Textbook model", "own": "Your model"}
TITLES = CARDS | {"published": "As published", "paper": "The paper's graph"}

_LONGEST_LABEL = 45
_GRID_ITEM = re.compile(r".{12,} \[(.{4,})\]")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings that both searches share."""

    alpha: float = DEFAULT_ALPHA
    refine: bool = True
    forbidden: tuple[Edge, ...] = ()
    required: tuple[Edge, ...] = ()
    tiers: tuple[tuple[str, ...], ...] = ()

    def arguments(self, search: str) -> dict[str, Any]:
        """The keywords of `engine.discover` for a search, less those that say nothing."""
        wanted: dict[str, Any] = {"alpha": self.alpha}
        if search == "published":
            return wanted | {"mode": "paper"}
        if search == "indicators":
            wanted["indicators_only"] = True
        if self.tiers:
            wanted["tiers"] = [list(tier) for tier in self.tiers]
        if not self.refine:
            wanted["refine"] = False
        return wanted | {name: list(edges) for name in ("forbidden", "required") if (edges := getattr(self, name))}


@dataclass(frozen=True, kw_only=True)
class Survey:
    data: Prepared
    """The rows that the search reads, with any gaps filled, for the GIN tests."""
    shapes: pd.DataFrame
    correlations: pd.DataFrame
    signal: Signal
    series: bool
    """Whether the models are fitted to rows from which time has been taken out."""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    key: str
    """One of `TITLES`."""
    fit: Fit
    comparable: bool = True
    """Whether it covers exactly the chosen columns, so that its χ² and BIC can be set beside the others'."""
    claims: Claims = field(default_factory=Claims)
    """What the search says of each edge. The fit takes an undetermined one the way that it leans."""
    method: Method | None = None
    """None for a model that was given, and not found."""
    transforms: tuple[Transform, ...] = ()
    assumed: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    runners_up: tuple[tuple[Graph, float], ...] = ()
    bic_shift: float = 0.0
    """Puts a typed model's BIC on a graph's footing: lavaan's leaves out measured predictors, and may count means."""
    first_names: Mapping[str, str] = field(default_factory=dict)
    """What the search called each latent that the user has renamed."""

    @property
    def title(self) -> str:
        return TITLES[self.key]

    @property
    def bic(self) -> float:
        return self.fit.bic + self.bic_shift

    @property
    def graph(self) -> Graph:
        return self.fit.graph


class Tested(NamedTuple):
    """A test of invariance, with the keywords that it was given."""

    title: str
    keywords: Mapping[str, Any]
    result: Invariance


class Confirmed(NamedTuple):
    keywords: Mapping[str, Any]
    result: Confirmation


class Answered(NamedTuple):
    """An effect, with the model and the keywords that it was estimated with."""

    source: str
    graph: Graph
    keywords: Mapping[str, Any]
    first_names: Mapping[str, str]
    effect: Effect
    paths: Identification
    """With nothing adjusted for."""


class Grouped(NamedTuple):
    model: str
    by: str
    comparison: GroupComparison


@dataclass(frozen=True, kw_only=True)
class Findings:
    """All that a report holds. Models, resamplings and sweeps are keyed as `TITLES` is."""

    table: Dataset
    survey: Survey | None
    """None for a table that cannot be searched, but that models can still be fitted to."""
    options: Options
    pairs: pd.DataFrame | None
    models: Mapping[str, Candidate]
    resamples: int
    seed: int
    stability: Mapping[str, Stability]
    sweeps: Mapping[str, Sequence[SweepPoint]]
    groups: Grouped | None
    named: Analyses | None = None
    invariance: Tested | None = None
    confirmed: Confirmed | None = None
    effect: Answered | None = None


def survey(table: Dataset) -> Survey:
    rows, frame = independent_rows(table.described), table.numbers
    data = whole_rows(rows.numbers)
    seen = [frame[[name]].dropna() for name in frame] if table.described.has_gaps else [frame]
    return Survey(
        data=replace(data, warnings=(*rows.warnings, *data.warnings)),
        shapes=pd.concat(map(shapes, seen)),
        correlations=correlations(frame),
        signal=Signal.of(sample_test("fast", data.frame, None), rows.numbers.kinds),
        series=rows.series,
    )


def missing(data: Data) -> dict[str, Any]:
    """The keyword with which `engine.fit` keeps this table's rows, as the search does."""
    return {"missing": "fiml"} if data.has_gaps else {}


def is_script(model: Graph | str) -> bool:
    return isinstance(model, str) and parse_model(model).call is not None


def fitted(model: Graph | str, data: Data) -> Fit:
    """To the rows that the search started from. A script says itself what to do with gaps."""
    keywords = {} if is_script(model) else missing(data)
    found = engine.fit(model, data, **keywords)
    if set(found.graph.measured) == set(data.chosen) and (series := unlagged(data)):
        found = engine.fit(model, series, **keywords)
    return replace(found, warnings=unsaid(found.warnings))


def unsaid(warnings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Without what the page has already said of the table's rows."""
    return tuple(said for said in warnings if said.code not in ("design", "adjusted"))


def pairs(frame: pd.DataFrame, alpha: float, progress: Progress) -> pd.DataFrame:
    return pairwise_gin(sample_test("fast", frame, alpha), progress=progress)


def searched(data: Data, search: str, options: Options, progress: Progress, like: Graph | None = None) -> Candidate:
    """Run one of `SEARCHES` and fit what it finds. Latents are named after their matches in `like`."""
    found = engine.discover(data, progress=progress, **options.arguments(search))
    names = matched_names(found.graph, like) if like else {}
    fit = fitted(found.graph.renamed(names), data)
    claims = Claims.of(found).renamed(names)
    return Candidate(
        key=search,
        fit=replace(fit, graph=fit.graph.replace(positions=in_a_row(fit, claims.undetermined))),
        claims=claims,
        method=found.method,
        transforms=found.transforms,
        assumed=tuple(names.get(name, name) for name in found.assumed),
        warnings=tuple(dict.fromkeys((*unsaid(found.warnings), *fit.warnings))),
        runners_up=tuple((other.graph, other.behind) for other in found.runners_up),
    )


def group_columns(table: Dataset) -> list[str]:
    """The columns that could split the rows, those with that role first."""
    usual = [samples.table(table.sample).group] if table.sample else table.with_role("group")
    ids = [*table.with_role("id"), *table.with_role("weight")]
    few = [
        name for name, count in table.described.full.nunique().items() if 2 <= count <= MAX_GROUPS and name not in ids
    ]
    return sorted(map(str, few), key=lambda name: (name not in usual, name in table.columns))


def stated(table: Dataset, key: str, given: Graph | str) -> Candidate:
    """Fit a given graph, or lavaan text, on the rows that the searches use."""
    fit = fitted(given, table.described)
    if set(fit.graph.measured) == set(table.columns):
        if isinstance(given, Graph):
            return Candidate(key=key, fit=fit, warnings=fit.warnings)
        apart = fitted(Graph(table.columns), table.described)
        if fit.groups or (fit.rows, math.isnan(fit.bic)) != (apart.rows, False):
            note = "Its script fits it in another way, so its χ² and BIC cannot be compared with the others'."
            return Candidate(key=key, fit=fit, comparable=False, warnings=(note, *fit.warnings))
        shift = apart.bic + fit.chi2 - apart.chi2 - (fit.df - apart.df) * math.log(fit.rows) - fit.bic
        note = f"Its BIC is counted as the graphs' are. lavaan's is {fit.bic:,.1f}."
        return Candidate(key=key, fit=fit, bic_shift=shift, warnings=(*fit.warnings, *[note] * (abs(shift) > 0.05)))
    note = "It covers other columns than the chosen ones, so its χ² and BIC cannot be compared with the others'."
    return Candidate(key=key, fit=fit, comparable=False, warnings=(note, *fit.warnings))


def textbook(table: Dataset) -> Graph | None:
    """A sample table's textbook model, cut down to the chosen columns."""
    model = samples.table(table.sample).model if table.sample else None
    if model is None:
        return None
    kept = model.ancestors(set(model.measured) & set(table.columns))
    return model.without(set(model.nodes) - kept) if kept else None


def short_names(columns: Sequence[str]) -> dict[str, str]:
    """Of names such as "How far do you agree? [I sleep well]", the item alone, if that tells them apart."""
    items = {name: found[1] for name in columns if (found := _GRID_ITEM.fullmatch(name))}
    return items if len({*items.values(), *columns}) == len(items) + len(columns) else {}


def label(table: Dataset, column: str) -> str:
    """A column's name with its real name, if it has one."""
    if _GRID_ITEM.fullmatch(column):
        return short_names(table.columns).get(column, column)
    text = table.labels.get(column, "").rpartition(" - ")[2]  # A survey's item follows its question.
    return column if text in column else f"{column} {textwrap.shorten(text, _LONGEST_LABEL, placeholder='…')}"
