"""Fit lavaan text, or any graph, to a table."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.sem.fitter import guesses
from engine.sem.fitter.likelihood import generic_rank
from engine.sem.fitter.optimiser import Solved, descend
from engine.sem.fitter.solving import RUNAWAY, TOLERANCE, solve
from engine.sem.model.categories import expanded_graph
from engine.sem.model.layout import Layout
from engine.sem.model.markers import better_markers
from engine.sem.model.specification import Design, from_graph, from_syntax
from engine.sem.model.table import ParameterTable
from engine.sem.request import Request, read
from engine.sem.result import Fit
from engine.sem.results import doubts
from engine.sem.results.bootstrap import bootstrapped
from engine.sem.results.estimates import estimates
from engine.sem.results.indices import indices
from engine.sem.results.inference import Inference

MOST_PARAMETERS = 4_000
"""The information matrix has this many rows and columns, and is factorised at every step."""


def fit(
    model: Graph | str,
    frame: pd.DataFrame | Dataset | None = None,
    *,
    estimator: str | None = None,
    missing: str | None = None,
    ordered: Iterable[str] | bool = (),
    group: str | None = None,
    groups: Iterable[str] = (),
    equal: Iterable[str] = (),
    partial: Iterable[str] = (),
    adjust: Iterable[str] = (),
    fixed_x: bool | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    bootstrap: int | None = None,
    seed: int = 0,
    covariance: pd.DataFrame | Dataset | None = None,
    rows: int | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit `model` to the columns of `frame` that it names, or to a `covariance` matrix of so many `rows`.

    lavaan text means what `sem()` takes it to mean. In an R script it means what the script's call makes of it, and
    that call speaks wherever these arguments are silent. A graph means exactly its edges: `a <-> b` is a covariance of
    residuals, and nodes that nothing joins are uncorrelated, even roots.

    `estimator` is "ML", the default, or "MLR". `missing` is "listwise", the default, or "fiml". `ordered` names ordinal
    columns and implies WLSMV, for which `missing` may be "pairwise". Each value of the column `group`, or each of
    `groups`, gets parameters of its own, but for the kinds in `equal`; `partial` exempts single ones, such as "x3 ~ 1".
    Every column is regressed on those in `adjust`. With `fixed_x=False` the predictors are fitted too, as by lavaan's
    `fixed.x = FALSE`, so that FIML also keeps the rows that lack one.

    `weights` and `cluster` name columns, in place of those that a table from `read_table` has for them. Either makes
    the errors and χ² robust. `bootstrap` is the number of samples for percentile intervals, which `seed` chooses.
    """
    request = read(
        model,
        frame,
        covariance,
        estimator=estimator,
        missing=missing,
        ordered=ordered,
        group=group,
        groups=groups,
        equal=equal,
        partial=partial,
        adjust=adjust,
        fixed_x=fixed_x,
        weights=weights,
        cluster=cluster,
        bootstrap=bootstrap,
        seed=seed,
        rows=rows,
    )
    return fit_request(request, request.design, progress)


@np.errstate(all="ignore")  # a step may give a misfit of NaN, and is then not taken
def fit_request(request: Request, design: Design, progress: Progress = silent) -> Fit:
    if request.syntax is None:
        assert isinstance(request.model, Graph)
        return _fit_graph(request, expanded_graph(request.model, request.blocks), design, progress)
    data, notes = request.observed, list(doubts.of_labels(request.syntax, design))
    covs = [own.cov for own in request.statistics or data.groups.values()]
    columns, covs = data.columns[: len(covs[0])], [cov * np.outer(*[data.spreads[: len(cov)]] * 2) for cov in covs]
    for poor, better in better_markers(request.syntax.statements, columns, covs, design.defaults.bad_marker_crit):
        if design.defaults.marks(poor.op):
            design = replace(design, markers={**design.markers, poor.lhs: better.rhs})
            said = (
                f"'{poor.rhs}' hardly belongs to '{poor.lhs}', so as in lavaan '{better.rhs}' sets its scale instead."
            )
            notes.append(Diagnostic(said, "poor-marker", columns=[poor.rhs]))
    layout = _layout(request, from_syntax(request.syntax, design))
    losses, table = request.losses(layout.table.has_means), layout.table
    # A growth curve's fixed loadings are what tells its factors apart, so the graph alone is a poor guide to it.
    pinned = sum(row.op == "=~" and not row.free and not row.absent for row in table.block) > len(table.latents)
    starts = itertools.chain([guesses.first(layout, losses)], guesses.others(layout, losses))
    request = replace(request, notes=(*request.notes, *notes))
    return _result(request, solve(layout, losses, starts, 1 + pinned), progress)


@np.errstate(all="ignore")
def refit(earlier: Fit, table: ParameterTable) -> Fit:
    """Fit the same rows with others of them free, starting from an earlier fit's values."""
    layout = _layout(earlier.request, table)
    losses, before, units = earlier.point.losses, earlier.point, np.tile(layout.units, table.groups)
    fixed = np.array([math.nan if row.free else row.value for row in table.rows])
    start = np.where(np.isnan(fixed), before.values * before.space.units, fixed) / units
    found = solve(layout, losses, itertools.chain([start], guesses.others(layout, losses)))
    return _result(earlier.request, found, silent, len(before.slope) - earlier.free_parameters)


def _layout(request: Request, table: ParameterTable) -> Layout:
    if (count := sum(row.free for row in table.rows)) > MOST_PARAMETERS:
        raise InputError(f"The model has {count:,} free parameters, and {MOST_PARAMETERS:,} is the limit. Fit a part.")
    return Layout(table, request.observed.spreads)


def _fit_graph(request: Request, graph: Graph, design: Design, progress: Progress) -> Fit:
    """Fit a graph. It is solved without markers first, so that no latent takes its scale from a child with a weak
    loading.
    """
    one, losses = replace(design, groups=1, equal=frozenset(), partial=()), request.losses(design.means)
    point, _ = guesses.unscaled(_layout(request, from_graph(graph, {}, one)).table, losses, thorough=True)
    loose, held = point.layout, list[str]()
    if not design.means and point.values[loose.variances].min() < 1e-8:
        point, _ = descend(point, TOLERANCE, positive=loose.variances[point.space.free])
        free, converged = descend(point, TOLERANCE)
        if converged and free.standardised_residuals().min() > RUNAWAY and free.variances()[0].min() >= 0:
            point = free
        elif free.misfit < point.misfit - 0.01:
            left = guesses.standardised(point)[1].diagonal()
            held = [name for name, at in loose.at.items() if name and left[at] < 1e-8]
    standard = guesses.standardised(point)
    table = from_graph(graph, _markers(graph, standard[0], list(loose.at)), design)
    zeros = {(name, "~~", name) for name in held}
    layout = _layout(
        request, replace(table, rows=tuple(row.fixed(0) if row[:3] in zeros else row for row in table.rows))
    )
    more = guesses.others(layout, losses) if design.means else ()
    found = solve(layout, losses, itertools.chain([guesses.scaled(layout, losses, standard)], more))
    redundant = len(loose.u) - len(graph.latents) - generic_rank((loose.u, loose.v), loose.size, loose.constant)
    uncounted = None if design.equal and redundant else redundant * design.groups - len(held)
    return _result(request, found._replace(converged=found.converged and not held), progress, uncounted, held)


def _markers(graph: Graph, weights: Array, nodes: Sequence[str]) -> dict[str, str]:
    """For each latent, the child that gives it a scale and a sign: the first pure measured one, as in lavaan."""
    markers: dict[str, str] = {}
    for latent in graph.latents:
        size = dict(zip(nodes, np.abs(weights[:, nodes.index(latent)]), strict=True))
        ranks = {
            child: (
                size[child] < 0.05,
                child in graph.latents,
                len(graph.parents(child)) > 1,
                child in markers.values(),
            )
            for child in graph.children(latent)
            if size[child] > 1e-8
        }
        if ranks:
            markers[latent] = min(ranks, key=ranks.__getitem__)
    return markers


def _result(
    request: Request, found: Solved, progress: Progress, uncounted: int | None = 0, held: Sequence[str] = ()
) -> Fit:
    """df leaves out the `uncounted` parameters: by default none, as in lavaan, and with None those that do nothing."""
    point, table, options = found.point, found.point.layout.table, request.options
    inference = Inference(point, options.estimator, options.information == "observed")
    bounds = sum(constraint.op != "==" for constraint in point.space.held)
    parameters = len(point.slope) + bounds - (inference.unseen if uncounted is None else uncounted)
    measures, columns = indices(inference, parameters, options.missing == "fiml"), estimates(inference)
    shares = point.standardised_residuals().min(axis=0)
    negative = tuple(name for name, at in point.layout.at.items() if shares[at] < -1e-6 or name in held)
    unsettled = [row for row, error in zip(table.rows, columns["std_se"], strict=False) if np.isnan(error)]
    loose = [
        " → ".join(row.edge) if row.edge else f"{row.lhs} ↔ {row.rhs}"
        for row in unsettled
        if not row.absent and (row.edge or (row.op == "~~" and row.lhs != row.rhs and not {*row[:3]} & {*negative}))
    ]
    identified = not inference.unseen and (uncounted or 0) + len(held) == 0 and not (loose and not negative)
    problems = [
        *doubts.of_solution(found, held, negative),
        *doubts.of_inference(inference, measures.df, identified, list(dict.fromkeys(loose)), measures.scaling_factor),
    ]
    if options.bootstrap:
        columns, said = bootstrapped(request, point, columns, progress)
        problems.append(said)
    return Fit.of(
        request,
        inference,
        measures,
        columns,
        converged=found.converged,
        identified=identified,
        negative_variances=negative,
        warnings=(*request.notes, *problems),
    )
