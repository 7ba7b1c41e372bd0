"""Fit lavaan text, or any graph, to a table, and say what is wrong with the result."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.sem import guesses
from engine.sem.categories import expanded_graph
from engine.sem.changes import free_parameters
from engine.sem.estimates import estimates
from engine.sem.implied import Layout, anchors
from engine.sem.indices import indices
from engine.sem.inference import Inference
from engine.sem.ml import fit_ml
from engine.sem.model import Array, Solution
from engine.sem.request import Request, read
from engine.sem.result import Fit
from engine.sem.solving import RUNAWAY, TOLERANCE, Solved, solve
from engine.sem.specification import Design, from_graph, from_syntax
from engine.sem.table import ParameterTable

MOST_PARAMETERS = 4_000
"""The information matrix has this many rows and columns, and is factorised at every step."""


def fit(
    model: Graph | str,
    frame: pd.DataFrame | Dataset | None = None,
    *,
    estimator: str = "ML",
    missing: str = "listwise",
    ordered: Iterable[str] | bool = (),
    group: str | None = None,
    equal: Iterable[str] = (),
    partial: Iterable[str] = (),
    adjust: Iterable[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    bootstrap: int | None = None,
    seed: int = 0,
    covariance: pd.DataFrame | Dataset | None = None,
    rows: int | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit `model` to the columns of `frame` that it names, or to a `covariance` matrix of so many `rows`.

    lavaan text means what `sem()` takes it to mean. A graph means exactly its edges: `a <-> b` is a covariance of
    residuals, and nodes that nothing joins are uncorrelated, even roots.

    `estimator` is "ML" or "MLR", and `missing` is "listwise" or "fiml". `ordered` names ordinal columns and implies
    WLSMV, for which `missing` may be "pairwise". Each value of the column `group` gets parameters of its own, but for
    the kinds in `equal`; `partial` exempts single ones, such as "x3 ~ 1". Every column is regressed on those in
    `adjust`.

    `weights` and `cluster` name columns, in place of those that a table from `read_table` has for them. Either makes
    the errors and χ² robust. `bootstrap` is the number of samples for percentile intervals, which `seed` chooses.
    """
    request = read(
        model,
        frame,
        estimator=estimator,
        missing=missing,
        ordered=ordered,
        group=group,
        adjust=adjust,
        weights=weights,
        cluster=cluster,
        bootstrap=bootstrap,
        covariance=covariance,
        rows=rows,
    )
    if seed < 0:
        raise InputError(f"The seed is {seed}. Choose 0 or more.")
    found = fit_request(request, request.design(equal, partial))
    return found.bootstrapped(seed, progress) if request.bootstrap else found


def fit_request(request: Request, design: Design) -> Fit:
    if request.syntax is None:
        assert isinstance(request.model, Graph)
        return _fit_graph(request, expanded_graph(request.model, request.blocks), design)
    layout = _layout(request, from_syntax(request.syntax, design))
    losses, table = request.losses(layout.table.has_means), layout.table
    # A growth curve's fixed loadings are what tells its factors apart, so the graph alone is a poor guide to it.
    pinned = sum(row.op == "=~" and not row.free and not row.absent for row in table.block) > len(table.latents)
    unscaled = guesses.best_unscaled(
        guesses.structure_of(layout), guesses.pooled_correlations(losses), request.observed.rows, thorough=False
    )
    starts = itertools.chain([guesses.from_solution(layout, losses, unscaled)], guesses.others(layout, losses))
    return _result(request, solve(layout, losses, starts, 1 + pinned))


def refit(earlier: Fit, table: ParameterTable) -> Fit:
    """Fit the same rows with others of them free, starting from an earlier fit's values."""
    layout = _layout(earlier.request, table)
    losses, before = earlier.point.losses, earlier.point
    start = before.values * before.space.units / np.tile(layout.units, table.groups)
    found = solve(layout, losses, itertools.chain([start], guesses.others(layout, losses)))
    return _result(earlier.request, found, before.directions.shape[1] - earlier.free_parameters)


def _layout(request: Request, table: ParameterTable) -> Layout:
    if (count := sum(row.free for row in table.rows)) > MOST_PARAMETERS:
        raise InputError(f"The model has {count:,} free parameters, and {MOST_PARAMETERS:,} is the limit. Fit a part.")
    return Layout(table, request.observed.spreads)


def _fit_graph(request: Request, graph: Graph, design: Design) -> Fit:
    """It is solved without markers first, so that no latent takes its scale from a child that it hardly moves."""
    layout = _layout(request, from_graph(graph, {}, replace(design, equal=frozenset(), partial=())))
    structure, losses = guesses.structure_of(layout), request.losses(design.means)
    cov, rows = guesses.pooled_correlations(losses), request.observed.rows
    solution, bounded = guesses.best_unscaled(structure, cov, rows), False
    if not design.means:
        free = fit_ml(structure, cov, rows, start=solution, nonnegative=False, max_iterations=500, tolerance=TOLERANCE)
        least = free.residuals.diagonal().min()
        if bounded := bool(least < 0 and (not free.converged or least < RUNAWAY or free.implied.diagonal().min() <= 0)):
            free = fit_ml(structure, cov, rows, start=solution, max_iterations=500, tolerance=TOLERANCE)
        solution = free
    nodes = [*layout.columns, *sorted(graph.latents)]
    table = from_graph(graph, _markers(graph, solution, nodes), design)
    held = [name for name, left in zip(nodes, solution.residuals.diagonal(), strict=True) if bounded and left < 1e-8]
    if held:
        zeros = [(name, "~~", name) for name in held]
        table = replace(table, rows=tuple(row.fixed(0) if row[:3] in zeros else row for row in table.rows))
    layout = _layout(request, table)
    starts: Iterator[Array] = iter([guesses.from_solution(layout, losses, solution)])
    found = solve(layout, losses, itertools.chain(starts, guesses.others(layout, losses) if design.means else ()))
    redundant = len(structure.edges) + len(structure.covariances) + structure.measured - free_parameters(structure)
    uncounted = None if design.equal and redundant else redundant * design.groups - len(held)
    return _result(request, replace(found, converged=found.converged and not bounded), uncounted, held)


def _markers(graph: Graph, solution: Solution, nodes: Sequence[str]) -> dict[str, str]:
    """For each latent, the child that lends it a scale and a sign: the first pure measured one, as in lavaan."""
    markers: dict[str, str] = {}
    for latent in graph.latents:
        size = dict(zip(nodes, np.abs(solution.weights[:, nodes.index(latent)]), strict=True))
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


def _result(request: Request, found: Solved, uncounted: int | None = 0, held: Sequence[str] = ()) -> Fit:
    """df leaves out the `uncounted` parameters: by default none, as in lavaan, and with None those that do nothing."""
    point, table = found.point, found.point.layout.table
    with np.errstate(all="ignore"):
        inference = Inference(point, request.estimator, request.observed_information)
        bounds = sum(constraint.op != "==" for constraint in point.space.held)
        parameters = point.directions.shape[1] + bounds - (inference.unseen if uncounted is None else uncounted)
        measures, columns = indices(inference, parameters), estimates(inference)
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
        *_shared_labels(request),
        *_faults(found, held, negative),
        *_doubts(inference, measures.df, identified, list(dict.fromkeys(loose)), measures.scaling_factor),
    ]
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


def _shared_labels(request: Request) -> Iterator[Diagnostic]:
    statements = request.syntax.statements if request.syntax and len(request.observed.groups) > 1 else ()
    if single := dict.fromkeys(own[0] for s in statements if len(own := s.modifiers.get("label", ())) == 1):
        first = next(iter(single))
        apart = ", ".join(f"{first}{number + 1}" for number in range(len(request.observed.groups)))
        yield Diagnostic(
            f"One label holds a parameter equal in all groups, as {quoted(single)} do here. To let the groups differ, "
            f"give each its own label, as in c({apart}). If they should be equal, repeat the label for each.",
            "label-across-groups",
        )


def _faults(found: Solved, held: Sequence[str], negative: Sequence[str]) -> Iterator[Diagnostic]:
    if held:
        yield (
            Diagnostic(
                f"The fit did not converge to a usable solution: the variance left in {quoted(held)} runs far below "
                "zero. These figures hold it at zero. The model is probably wrong, or has too few indicators.",
                "not-converged",
                columns=held,
            )
        )
    elif not found.converged:
        yield Diagnostic("The fit did not converge, so its figures may be wrong. Try a simpler model.", "not-converged")
    if negative and not held:
        yield (
            Diagnostic(
                f"The residual variance of {quoted(negative)} is negative (a Heywood case). "
                "The model may be wrong, or the rows too few.",
                "negative-variance",
                columns=negative,
            )
        )
    residuals = (found.point.layout.matrices(group.values)[1] for group in found.point.groups)
    if not negative and min(np.linalg.eigvalsh(matrix)[0] for matrix in residuals) < -1e-6:
        yield Diagnostic(
            "The fitted covariances are impossible, as with a correlation above 1. Two latents may be one.",
            "impossible-covariances",
        )


def _doubts(
    inference: Inference, df: int, identified: bool, loose: Sequence[str], factor: float
) -> Iterator[Diagnostic]:
    table = inference.point.layout.table
    scaled = {latent for latent, _ in anchors(table)}
    if not identified and not table.constraints and (adrift := [f for f in table.latents if f not in scaled]):
        yield (
            Diagnostic(
                f"The model is not identified: nothing sets the scale of {quoted(adrift)}. Fix one loading, or the "
                f"variance, as in {adrift[0]} ~~ 1*{adrift[0]}.",
                "not-identified",
            )
        )
    elif not identified:
        which = f"other values of {quoted(loose)} fit" if loose else "other values of its variances or means fit"
        yield (
            Diagnostic(
                f"The model is not identified by covariances: {which} just as well. More children for each latent, or "
                "fewer edges, would settle them.",
                "not-identified",
            )
        )
    if not inference.definite:
        yield Diagnostic(
            "The fit ended where the likelihood is not at a peak, so its standard errors cannot be trusted.",
            "not-a-maximum",
        )
    if df < 0:
        yield Diagnostic(
            "The model has more free parameters than the data have moments, so these data cannot test it.", "untestable"
        )
    elif not df:
        yield Diagnostic("The model has no degrees of freedom, so these data cannot test it.", "untestable")
    elif inference.estimator != "ML" and np.isnan(factor):
        yield Diagnostic(
            "The robust correction of χ² could not be worked out, as happens with few rows.", "no-robust-correction"
        )
    for bound in (constraint for constraint in inference.point.space.held if constraint.op != "=="):
        yield (
            Diagnostic(
                f"The estimates rest on the bound '{bound.left.text} {bound.op} {bound.right.text}'. The standard "
                "errors take it as an equality, and df does not count it.",
                "active-bound",
            )
        )
