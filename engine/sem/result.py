"""A fitted model, and the tables that can be read from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array, as_correlations
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.core.shown import Shown
from engine.formats.export import write_graph
from engine.formats.figures import Figure
from engine.formats.lavaan_syntax import Constraint
from engine.formats.panel import Panel
from engine.sem.fitter.point import ModelPoint
from engine.sem.model.categories import collapsed, expanded_graph, owners
from engine.sem.model.layout import Layout
from engine.sem.model.space import Space
from engine.sem.model.table import ParameterTable
from engine.sem.request import Request
from engine.sem.results import modification, reliability, scales
from engine.sem.results.estimates import HALF_WIDTH
from engine.sem.results.indices import Indices, Measures, robust_through_gaps
from engine.sem.results.inference import Inference
from engine.sem.results.joint import Joint, Link, joint_links


@dataclass(frozen=True, kw_only=True, repr=False)
class Fit(Shown, Indices):
    """A fitted model. Read `warnings` before trusting it."""

    graph: Graph
    """For lavaan text, a view of its weights and covariances."""
    weights: dict[Edge, float]
    """Standardised, keyed by (parent, child). Like `errors` and `correlations`, they are the first group's."""
    errors: dict[Edge, float]
    """The standard errors of `weights`: NaN where a weight is not identified."""
    correlations: dict[Edge, float]
    """For each of `graph.bidirected`, the correlation of the two residuals."""
    converged: bool
    identified: bool
    """If not, a graph's `df` counts only the parameters that the data can tell apart. Text's is lavaan's."""
    negative_variances: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]
    request: Request = field(repr=False, compare=False)
    table: ParameterTable = field(repr=False, compare=False)
    _values: Array = field(repr=False, compare=False)
    _held: tuple[Constraint, ...] = field(repr=False, compare=False)
    _columns: Mapping[str, Array] = field(repr=False, compare=False)
    _joints: Mapping[Link, Joint] = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, request: Request, inference: Inference, measures: Indices, columns: Mapping[str, Array], **rest: Any
    ) -> "Fit":
        point, table = inference.point, inference.point.layout.table
        graph = request.model if isinstance(request.model, Graph) else table.graph
        graph = collapsed(graph, request.blocks) if request.blocks and request.syntax else graph
        joints = joint_links(inference, graph, request.blocks, columns)
        found = {
            row.edge or ("~~", *sorted((row.lhs, row.rhs))): (standard, error)
            for row, standard, error in zip(
                table.block, columns["std"].tolist(), columns["std_se"].tolist(), strict=False
            )
            if row.edge or row.op == "~~"
        } | {key: whole[:2] for key, whole in joints.items()}
        edges = graph.edges if request.syntax is None else [row.edge for row in table.present if row.edge]
        parts = owners(request.blocks).keys()
        edges = [*(edge for edge in edges if parts.isdisjoint(edge)), *(key for key in joints if len(key) == 2)]
        result = cls(
            **vars(measures),
            graph=graph,
            weights={edge: found[edge][0] for edge in edges},
            errors={edge: found[edge][1] for edge in edges},
            correlations={pair: found["~~", *pair][0] for pair in graph.bidirected},
            request=request,
            table=table,
            _values=point.values,
            _held=point.space.held,
            _columns=columns,
            _joints=joints,
            **rest,
        )
        result.__dict__.update(point=point, inference=inference)
        return result

    @cached_property
    def point(self) -> ModelPoint:
        layout = Layout(self.table, self.request.observed.spreads)
        space = Space(layout, self._values, self._held)
        return ModelPoint(layout, self.request.losses(self.table.has_means), space, space.start)

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.point, self.estimator, self.request.options.information == "observed")

    @cached_property
    def robust(self) -> Measures:
        """With lavaan's robust CFI, TLI and RMSEA, which are NaN where it has none. Plain ML's need no correction."""
        if self._robust is None and self.missing == "fiml":
            return robust_through_gaps(self.point, self.standard, sandwich=False)
        return self._robust or self.standard

    @property
    def model(self) -> Graph | str:
        return self.request.model

    @property
    def estimator(self) -> str:
        return self.request.options.estimator

    @property
    def missing(self) -> str:
        return self.request.options.missing

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that it is adjusted for."""
        owner = owners(self.request.blocks)
        return tuple(dict.fromkeys(owner.get(name, name) for name in self.request.covariates))

    @property
    def explained(self) -> tuple[str, ...]:
        """The measured variables, but for those that are only predictors."""
        return tuple(n for n in self.table.measured if n not in self.table.predictors and n in self.graph.nodes)

    @property
    def groups(self) -> dict[str, int]:
        """Each group's rows, in the order of the `group` numbers. Empty for a model of one group."""
        return {name: group.rows for name, group in self.request.observed.groups.items() if self.table.groups > 1}

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """lavaan's parameter table, with the standardised values in `std`. Defined parameters are in group 0."""
        defined = [(c.left.text, ":=", c.right.text, 0, False, c.left.text) for c in self.table.definitions]
        rows = [(*row[:5], row.label) for row in self.table.rows] + defined
        names = ("lhs", "op", "rhs", "group", "free", "label")
        texts = {name: list(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
        return pd.DataFrame({**texts, **self._columns})

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The first group's weights, covariances and residual variances, by the graph's names for them.

        A link of a category has a row for each value, and then one for the whole, with a size and no sign.
        """
        block, columns = self.table.block, self._columns
        kept = [at for at, row in enumerate(block) if (row.edge and not row.absent) or row.op == "~~"]
        kept = [at for at in kept if block[at].lhs == block[at].rhs or not block[at].absent]
        rows = [
            ("weight", *row.edge)
            if row.edge
            else ("variance" if row.lhs == row.rhs else "covariance", *sorted(row[:3:2]))
            for row in map(block.__getitem__, kept)
        ]
        error = np.where(columns["se"] == 0, np.nan, columns["se"])
        figures = {"estimate": columns["est"], "error": error, "standardised": columns["std"]}
        figures |= {"standardised error": columns["std_se"], "p": columns["pvalue"]}
        bounds = {"lower": "ci_lower", "upper": "ci_upper", "standardised lower": "std_ci_lower"}
        figures |= {name: columns[own] for name, own in (bounds | {"standardised upper": "std_ci_upper"}).items()}
        table = pd.DataFrame(rows, columns=["kind", "from", "to"]).assign(**{k: v[kept] for k, v in figures.items()})
        for link, whole in self._joints.items():
            kind, half = "weight" if len(link) == 2 else "covariance", HALF_WIDTH * whole.error
            sizes = np.nan, np.nan, *whole, np.nan, np.nan, max(whole.size - half, 0.0), whole.size + half
            row: list[Any] = [kind, *link[-2:], *sizes]
            table.loc[len(table)] = row
        return table

    @cached_property
    def intervals(self) -> dict[Edge, tuple[float, float]]:
        """The 95% interval of each of `weights`."""
        rows = self.estimates.query("kind == 'weight'")[["from", "to", "standardised lower", "standardised upper"]]
        found = {(a, b): (low, high) for a, b, low, high in rows.itertuples(index=False)}
        return {edge: found.get(edge, (weight, weight)) for edge, weight in self.weights.items()}

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """The sample's correlations less the model's. Groups are averaged."""
        groups, names = self.point.groups, self.point.layout.columns
        gaps = [as_correlations(group.loss.moments.cov) - as_correlations(group.implied[1]) for group in groups]
        order = list(self.expanded.measured)
        return pd.DataFrame(np.average(gaps, 0, [group.loss.rows for group in groups]), names, names).loc[order, order]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Regression factor scores for each row that was used. In the first group, a latent has mean 0, variance 1."""
        return self.factor_scores[list(self.graph.latents)] if self.graph.latents else self.factor_scores.iloc[:, :0]

    @cached_property
    def factor_scores(self) -> pd.DataFrame:
        """`scores`, after the columns that say whose they are, as those were typed."""
        if (carried := self.request.carried) is None:
            raise InputError("Factor scores need the rows themselves, and this model was fitted to a matrix.")
        places = np.concatenate([group.places for group in self.request.observed.groups.values()])
        order, latents = places.argsort(), sorted(self.table.latents)
        values = dict(zip(latents, scales.scores(self.point)[order].T, strict=True))
        beside = carried.iloc[places[order]].drop(columns=latents, errors="ignore")
        return beside.assign(**{name: values[name] for name in self.graph.latents})

    def _by_group(self, tables: Iterator[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(dict(zip(self.groups, tables, strict=True)), names=["group"]) if self.groups else next(tables)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Standardised, as indicators by factors, with NaN where there is none. `R²` is the variance explained."""
        standard = self._columns["std"][: len(self.table.rows)].reshape(self.table.groups, -1)
        return self._by_group(scales.loadings(self.table, own) for own in standard)

    @cached_property
    def factor_correlations(self) -> pd.DataFrame:
        """As the model implies them, whatever brings them about."""
        return self._by_group(scales.factor_correlations(group) for group in self.point.groups)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """Of the sum of each factor's items: Cronbach's `alpha`, McDonald's total `omega` and `omega_h`, and `ave`."""
        return self._by_group(reliability.reliability(group) for group in self.point.groups)

    @cached_property
    def htmt(self) -> pd.DataFrame:
        """The heterotrait-monotrait ratio of each pair of factors."""
        return self._by_group(reliability.htmt(group) for group in self.point.groups)

    @cached_property
    def modification_indices(self) -> pd.DataFrame:
        """How far χ² would fall (`mi`) if one more parameter were free, and its expected change
        (`epc`), largest first.
        """
        table = modification.modification_indices(self.inference, self.request.syntax is None)
        # One value of a category cannot be freed alone.
        parts = list(owners(self.request.blocks))
        return table[~table[["lhs", "rhs"]].isin(parts).any(axis=1)].reset_index(drop=True)

    def panel(self, **looks: Any) -> Panel:
        """The graph with its standardised weights. `looks` are those of a `Panel`."""
        return Panel.of_result(self.graph, self.correlations | self.weights, **looks)

    def figure(self) -> Figure:
        return Figure.of(self.panel())

    def _summary(self) -> str:
        own = self.reported
        faults = ", not converged" * (not self.converged) + ", not identified" * (not self.identified)
        indices = f"χ² = {own.chi2:.3f} on {self.df} df, CFI {own.cfi:.3f}, RMSEA {own.rmsea:.3f}"
        return f"{indices}, by {self.estimator} on {self.rows:,} rows{faults}"

    @property
    def expanded(self) -> Graph:
        """`graph` with each category as its indicator columns, as `parameters` has it."""
        return expanded_graph(self.graph, self.request.blocks)

    @property
    def lavaan(self) -> str:
        """The model for lavaan's `sem()`: the text as it was given, or the graph with starting values."""
        if isinstance(self.model, str):
            return self.model
        plain = not self.table.has_means and not self.table.exogenous
        return write_graph(self.expanded, "lavaan", estimates=self.parameters if plain else None).text
