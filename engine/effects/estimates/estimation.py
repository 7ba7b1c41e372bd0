"""The entry point: a graph or a search's result, and a table, in; an `Effect` out."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph, Mark
from engine.core.progress import Progress, silent
from engine.effects.estimates import checks
from engine.effects.estimates.drawn import Reached, of_graph
from engine.effects.estimates.estimator import Estimator
from engine.effects.estimates.found import of_search
from engine.effects.estimates.measurement import measurement_of
from engine.effects.estimates.result import NOISY, REVERSED, Effect
from engine.effects.estimates.variables import Variables
from engine.effects.identification import ends_of
from engine.polingam.steps import Discovery


def effect(
    model: Graph | Discovery,
    frame: pd.DataFrame | Dataset,
    cause: str | None = None,
    outcome: str | None = None,
    *,
    before: Iterable[Edge] = (),
    value: str | None = None,
    types: Mapping[str, str] | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    time: str | None = None,
    progress: Progress = silent,
) -> Effect:
    """The effect on `outcome` of one more unit of `cause`, if relations are linear. Either may be a latent.

    A graph is assumed to be true, and its marks stand in for a `cause` or an `outcome` that is left out. Of a search's
    result only the order and the latents are trusted, and the interval spans the orders that remain possible. `before`
    rules out more of them, as (earlier, later) pairs. A category's first value is compared with its second, or with
    `value` if it has more. `types`, `weights`, `cluster` and `time` are as for `discover`, and a search's result brings
    its own.
    """
    if not isinstance(model, Graph | Discovery):
        raise InputError("effect needs a graph or a result of discover. For text, use parse_graph first.")
    found, graph = (model, model.graph) if isinstance(model, Discovery) else (None, model)
    (cause, outcome), before = ends_of(graph, cause, outcome), list(before)
    ends = [name for name in (cause, outcome) if name in graph.measured]
    if before and not found:
        raise InputError("A graph already has every direction, so it takes no `before`. Change its edges.")
    design: dict[str, Any] = {"types": types, "weights": weights, "cluster": cluster, "time": time}
    data = Dataset.of(frame, **{**(found.design if found else {}), **{k: v for k, v in design.items() if v}})
    data.require(graph.measured if found else ends)
    # A cluster's codes are not amounts. Where a graph names the cluster, it is adjusted for by comparing rows within
    # each.
    grouping = {data.column_for("cluster")}.intersection(graph.measured).difference(ends)
    data = Dataset.of(data, [name for name in graph.measured if name in data.full and name not in grouping])
    values = {name: _values(data, name) for name in ends if data.type_of(name) == "category"}
    if len(values.get(outcome, ())) > 2:
        data.numbers([outcome])
    compared = _compared(cause, values.get(cause, []), value)

    fits = itertools.count()
    table = Variables.of(data, ends if found or grouping else ()).with_fewer_gaps(but=ends)
    absent = [name for name in graph.measured if name not in table.blocks]
    graph = graph.replace(latents=[*graph.latents, *absent])
    column = table.blocks[cause][values[cause].index(compared[1]) - 1] if compared else cause
    usable = [name for name in data.full.columns if table.columns([name]) == [name]]
    measurement = measurement_of(graph, cause, outcome, usable)
    estimator = Estimator(
        table, cause, column, outcome, measurement, lambda: progress(1 - 0.8 ** next(fits), "Fitting")
    )
    reached = of_search(estimator, found, before) if found else of_graph(estimator, graph)
    said = f"The table has no column {quoted(absent)} that can be adjusted for, so each counts as unmeasured."
    notes = [*table.notes, *[Diagnostic(said, "unmeasured", columns=absent)] * bool(absent)]
    result = _result(reached)
    result = replace(
        result, compared=compared, event=values.get(outcome, [""])[-1], warnings=(*notes, *result.warnings)
    )
    return _checked(result, reached, graph.marked("adjusted")) if estimator.measures_both else result


def _result(reached: Reached) -> Effect:
    estimator, answer, rivals, graph = reached.estimator, reached.answer, reached.rivals, reached.graph
    total, direct, indirect = (
        getattr(answer, part).spanning([getattr(one, part) for one in rivals.values()])
        for part in ("total", "direct", "indirect")
    )
    marks: dict[str, Mark] = dict.fromkeys(reached.adjusted, "adjusted")
    marks |= {name: mark for name, mark in graph.marks.items() if mark == "selected"}
    marks |= {estimator.cause: "exposure", estimator.outcome: "outcome"}
    forward = answer.total.spanning([one.total for title, one in rivals.items() if title != REVERSED])
    splits = reached.mediators and direct.known and indirect.known
    # Rivals that hardly widen the interval would only crowd the plot.
    shown = not total.known or total.wider_than(answer.total)
    others = {"Under the likeliest assumptions": answer, **rivals} if rivals and shown else {}
    fixed = answer.fit.table.block if answer.fit else ()
    return Effect(
        cause=estimator.cause,
        outcome=estimator.outcome,
        total=total,
        method=reached.method if total.known else "unidentified",
        adjusted=tuple(name for name in graph.nodes if name in reached.adjusted),
        mediators=tuple(reached.mediators),
        direct=direct if splits else None,
        indirect=indirect if splits else None,
        others={title: one.total for title, one in others.items() if one.total.known},
        assumptions=reached.assumptions,
        ordered=forward if REVERSED in rivals else None,
        questions=reached.questions,
        scales={row.lhs: row.rhs for row in fixed if row.op == "=~" and not row.free},
        graph=graph.replace(marks=marks),
        undetermined=reached.undetermined,
        rows=answer.fit.rows if answer.fit else len(estimator.table.frame),
        warnings=(*answer.warnings, *reached.warnings),
    )


def _checked(result: Effect, reached: Reached, proposed: Sequence[str]) -> Effect:
    """With the answers of simpler adjustments beside it and, if it rests on an adjustment, with its two checks."""
    estimator, adjusted, adjusts = reached.estimator, reached.adjusted, result.method in ("adjustment", "order")
    others = {"Adjusting for nothing": estimator.adjusting(())} if adjusted or not adjusts else {}
    if not adjusted.isdisjoint(estimator.measurement.latents) and NOISY not in result.others:
        others[NOISY] = estimator.by_indicators(adjusted)
    own = frozenset(proposed) - {result.cause, result.outcome}
    if own and own != adjusted and own <= estimator.table.blocks.keys():
        others["Adjusting for the marked nodes"] = estimator.adjusting(own)
    known = {title: one.total for title, one in others.items() if one.total.known}
    result = replace(result, others={**result.others, **known})
    if not adjusts:
        return result
    curved, bend = checks.straightness(estimator, adjusted, result.estimate)
    confounders = checks.Sketch(estimator).confounders(adjusted)
    return replace(
        result,
        curved=curved,
        bend=bend,
        robustness=checks.robustness(reached.answer.partial),
        strongest=max(confounders, key=lambda one: one.bias, default=None),
    )


def _values(data: Dataset, name: str) -> list[str]:
    return list(data.counted().category(name).cat.remove_unused_categories().cat.categories)


def _compared(cause: str, values: Sequence[str], value: str | None) -> Edge | None:
    if value is None and len(values) <= 2:
        return (values[0], values[1]) if values[1:] else None
    if not values:
        raise InputError(f"'{cause}' is not a category, so it takes no `value`. Its effect is that of one more unit.")
    if value not in values[1:]:
        raise InputError(
            f"'{cause}' is a category. Give the `value` to compare with '{values[0]}', among {quoted(values[1:], 20)}."
        )
    return values[0], str(value)
