"""The one estimator: fit a graph, and add up the products of the weights along the causal paths.

A regression is the graph in which each variable has all the earlier ones as parents. So one fit, with robust errors and
full information at gaps, serves for a set of columns, for a latent confounder and for an instrument.
"""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import special

from engine.core.diagnostics import Diagnostic
from engine.core.graph import Graph, fresh_names
from engine.effects.estimates.variables import Variables
from engine.sem import Fit, fit
from engine.sem.model.categories import expanded_graph


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def spanning(self, others: Collection["Estimate"]) -> "Estimate":
        """NaN if any of them is."""
        _, lows, highs = np.array([self, *others]).T
        return Estimate(self.value, float(lows.min()), float(highs.max())) if np.isfinite(lows).all() else UNKNOWN

    def wider_than(self, other: "Estimate") -> bool:
        """Noticeably so."""
        return self.high - self.low > 1.1 * (other.high - other.low)

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)


ZERO, UNKNOWN = Estimate(0.0, 0.0, 0.0), Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class Answer:
    total: Estimate
    direct: Estimate = UNKNOWN
    indirect: Estimate = UNKNOWN
    partial: float = math.nan
    """The correlation of the cause and the outcome, given all that was adjusted for."""
    fit: Fit | None = None

    @property
    def proper(self) -> bool:
        return self.total.known and (self.fit is None or (self.fit.converged and not self.fit.negative_variances))

    @property
    def warnings(self) -> list[Diagnostic]:
        """Those of the fit that bear on the effect. Other parts of the model need not be identified."""
        aside = ("design", "not-identified", "untestable", "no-robust-correction")
        return [said for said in self.fit.warnings if said.code not in aside] if self.fit and self.total.known else []


@dataclass(frozen=True)
class Estimator:
    table: Variables
    cause: str
    column: str
    """The cause's own column, or the one for the value of a category that is asked about."""
    outcome: str
    measurement: Graph
    """The latents that can be adjusted for, above their indicators."""
    tick: Callable[[], None]
    """Called before each fit."""

    @property
    def measures_both(self) -> bool:
        """Whether the cause and the outcome are columns, or latents with indicators of their own."""
        return {self.cause, self.outcome} <= {*self.table.blocks, *self.measurement.latents}

    @property
    def factors(self) -> set[str]:
        """The latents that could be adjusted for: all but the two ends, and those that are indicators themselves."""
        return {name for name in self.measurement.latents if not self.measurement.parents(name)} - {
            self.cause,
            self.outcome,
        }

    def without(self, factors: Collection[str]) -> "Estimator":
        """With the indicators of these as plain columns, unless another latent has them too."""
        whole = self.measurement
        kept = whole.descendants(
            {*self.factors, self.cause, self.outcome}.intersection(whole.latents).difference(factors)
        )
        return replace(self, measurement=whole.without(set(whole.nodes) - kept))

    def by_indicators(self, adjusted: Collection[str]) -> Answer:
        """With each latent's indicators in its place."""
        plain = self.without(adjusted)
        return plain.adjusting({*adjusted, *set(self.measurement.measured).difference(plain.measurement.measured)})

    def adjusting(self, adjusted: Collection[str], mediators: Sequence[str] = ()) -> Answer:
        """With no link left out among the adjusted variables, the cause, the mediators and the outcome."""
        table, known = self.table, self.measurement.latents
        columns = [name for name in sorted(adjusted) if table.columns([name])]
        modelled = [name for name in columns if table.frame[table.columns([name])].isna().any(axis=None)]
        order = [*modelled, *(name for name in known if name in adjusted), self.cause, *mediators, self.outcome]
        # A latent that shares an indicator with one of these must be in the model too. There it comes last.
        links = nx.Graph([*self.measurement.edges, *self.measurement.bidirected])
        near = set[str]().union(*(nx.node_connected_component(links, name) for name in order if name in known))
        measured = self.measurement.without(set(self.measurement.nodes) - near | set(columns))
        order += [name for name in measured.latents if name not in order and not measured.parents(name)]
        graph = measured.replace(edges=[*measured.edges, *itertools.combinations(order, 2)])
        return self.fitting(graph, order[: order.index(self.cause)], [name for name in columns if name not in modelled])

    def fitting(self, graph: Graph, adjusted: Collection[str], covariates: Collection[str] = ()) -> Answer:
        """`graph` as it stands, to what the `covariates` leave unexplained of its columns."""
        self.tick()
        table, blocks = self.table, {name: own for name, own in self.table.blocks.items() if list(own) != [name]}
        graph = expanded_graph(graph, blocks)
        frame, rank = table.residuals(list(graph.measured), covariates)
        roles, names = {"weights": table.weights, "cluster": table.clusters}, fresh_names("design", graph.nodes)
        design = {role: next(names) for role, column in roles.items() if column is not None}
        found = fit(
            graph,
            frame.assign(**{name: roles[role] for role, name in design.items()}),
            estimator="MLR",
            missing="fiml" if frame.isna().any(axis=None) else None,
            weights=design.get("weights"),
            cluster=design.get("cluster"),
        )
        held = [part for name in (*adjusted, self.cause) for part in blocks.get(name, [name]) if part != self.column]
        return self._read(found, held, rank + len(held) + 2)

    def _read(self, found: Fit, held: Sequence[str], terms: int) -> Answer:
        """The errors come by the delta method, and allow for the `terms` of the regression as HC1 does."""
        layout, clusters = found.point.layout, self.table.clusters
        sums, residuals = layout.matrices(found.point.values)
        x, y, heads, tails = layout.at[self.column], layout.at[self.outcome], layout.u, layout.v - layout.size
        whole = np.where(tails >= 0, sums[y, heads] * sums[tails, x], 0)
        alone = ((heads == y) & (tails == x)).astype(float)
        moves, direct = found.inference.moves(0)[1], float(alone @ found.point.values)
        errors = found.inference.errors(0, np.array([whole, alone, whole - alone]) @ moves)
        left = max(found.rows - terms, 1)
        df = left if clusters is None else len(set(clusters)) - 1
        halves = errors * special.stdtrit(df, 0.975) * math.sqrt(found.rows / left)
        values = np.where(np.isnan(errors), np.nan, [sums[y, x], direct, sums[y, x] - direct])
        parts = np.array([values, values - halves, values + halves]).T * layout.scales[y] / layout.scales[x]
        total, *split = (Estimate(*row) for row in parts.tolist())

        reach = sums[[x, y, *(layout.at[name] for name in held)]]
        precision = np.linalg.pinv(reach @ residuals @ reach.T)
        with np.errstate(invalid="ignore"):
            partial = float(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
        return Answer(total=total, direct=split[0], indirect=split[1], partial=partial, fit=found)
