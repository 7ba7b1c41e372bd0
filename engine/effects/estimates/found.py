"""What to fit for a graph that a search found. Its order and its latents are used, and its absent links are not."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, quoted
from engine.core.graph import Edge
from engine.effects.estimates.checks import Sketch
from engine.effects.estimates.drawn import MOST_MEDIATORS, REJECTED, Reached, misfit, of_graph
from engine.effects.estimates.estimator import UNKNOWN, ZERO, Answer, Estimator
from engine.effects.estimates.order import Order, Span, surest
from engine.effects.estimates.result import NOISY, REVERSED
from engine.polingam.steps import Discovery

_COHERENT = 0.1
"""Indicators that correlate less than this measure nothing. A search can group weak confounders under such a latent."""
_MOST_LATENTS = 6
"""Only those that confound most are fitted, as a fit's time grows with the fourth power of its columns."""
_FEW_INDICATORS = 4
"""A latent with more indicators than this may equally be weak confounders that share a cause, each with a link too weak
to find.
"""


def of_search(estimator: Estimator, found: Discovery, before: Sequence[Edge]) -> Reached:
    settled = Order.settled(found, before)
    reached = _reached(estimator, found, settled)
    undetermined = tuple(edge for edge in reached.graph.edges if not settled.precedes(*edge))
    known = [*["the given time order"] * (len(found.tiers) > 1), *(f"that {a} comes before {b}" for a, b in before)]
    said = [f"It takes as known {and_list(known)}."] * bool(known)
    return replace(reached, undetermined=undetermined, assumptions=(*said, *reached.assumptions))


def _reached(estimator: Estimator, found: Discovery, settled: Order) -> Reached:
    cause, outcome = estimator.cause, estimator.outcome
    if settled.precedes(outcome, cause):
        return Reached(estimator, method="earlier", answer=Answer(total=ZERO), graph=settled.turned(found.graph))
    if not estimator.measures_both:
        said = (Diagnostic("A latent needs indicators of its own to be a cause or an outcome.", "unidentified"),)
        return Reached(estimator, method="unidentified", answer=Answer(total=UNKNOWN), graph=found.graph, warnings=said)
    order = settled.adding([(cause, outcome)])
    reached = _likeliest(estimator.without(_idle(estimator)), found, order)
    reached = _with_open_orders(reached, found, order, reversible=not settled.precedes(cause, outcome))
    dismissed = set(estimator.measurement.latents).difference(reached.estimator.measurement.latents)
    return _with_hidden_causes(_with_indicators(reached), found, dismissed)


def _idle(estimator: Estimator) -> set[str]:
    """The latents that are not worth fitting. Their indicators count as plain columns."""
    sketch, latents = Sketch(estimator), estimator.factors
    coherent = [name for name in sorted(latents) if sketch.coherence(name) >= _COHERENT]
    ranked = sorted(sketch.confounders(coherent), key=lambda one: -one.bias)
    return latents.difference(one.name for one in ranked[:_MOST_LATENTS])


def _variables(estimator: Estimator, found: Discovery) -> set[str]:
    """Those that have a place in the order: all but the two ends and the indicators."""
    measurement = estimator.measurement
    indicators = (child for parent, child in measurement.edges if parent in measurement.latents)
    return {*found.graph.measured, *measurement.latents} - {estimator.cause, estimator.outcome, *indicators}


def _likeliest(estimator: Estimator, found: Discovery, order: Order) -> Reached:
    """Adjust for every variable, except those that are more likely than not to come after the cause."""
    cause, outcome, names = estimator.cause, estimator.outcome, _variables(estimator, found)
    likely, between = order.adding(surest(found, 0.5)), names & order.onward(cause) & order.up_to(outcome)
    adjusted, mediators = frozenset(names) - likely.onward(cause), sorted(between) * (len(between) <= MOST_MEDIATORS)
    answer = estimator.adjusting(adjusted, mediators)
    if not answer.proper and (latents := {*adjusted, *mediators} & estimator.factors):
        negative = set(answer.fit.negative_variances if answer.fit else ()).intersection(estimator.measurement.nodes)
        failed = sorted(latents & estimator.measurement.ancestors(negative) or latents)
        again = _likeliest(estimator.without(failed), found, order)
        said = f"{quoted(failed)} could not be fitted as latent, so its indicators count as plain columns."
        return replace(again, warnings=(Diagnostic(said, "latent-unfitted"), *again.warnings))
    return Reached(
        estimator,
        method="order",
        answer=answer,
        graph=likely.adding((name, cause) for name in sorted(adjusted)).turned(found.graph),
        adjusted=adjusted,
        mediators=mediators,
        warnings=tuple(misfit(answer)),
    )


def _with_open_orders(reached: Reached, found: Discovery, order: Order, *, reversible: bool) -> Reached:
    estimator, total = reached.estimator, reached.answer.total
    span = Span(order, estimator.cause, _variables(estimator, found), reached.adjusted, Sketch(estimator).slope)

    def rivals() -> Iterator[tuple[str, Answer]]:
        others = [
            estimator.adjusting(one, reached.mediators)
            for one in dict.fromkeys(span.extremes)
            if one != reached.adjusted
        ]
        # A fit that failed under another order says nothing of the effect.
        others = sorted((one for one in others if one.total.known), key=lambda one: one.total.value)
        if others and others[0].total.value < total.value:
            yield "Adjusting for the set with the lowest estimate", others[0]
        if others and others[-1].total.value > total.value:
            yield "Adjusting for the set with the highest estimate", others[-1]
        if reversible:
            yield REVERSED, Answer(total=ZERO, direct=ZERO, indirect=ZERO)

    others = dict(rivals())
    if not total.spanning([one.total for one in others.values()]).wider_than(total):
        return replace(reached, rivals=others)
    said = "The data leave the order of some variables open, and the interval spans the answers of those orders."
    questions = span.questions(estimator.outcome if reversible else None)
    return replace(reached, rivals=others, questions=questions, assumptions=(said,))


def _with_indicators(reached: Reached) -> Reached:
    """Covariances cannot tell an effect of a latent from effects of its indicators in proportion to their loadings.

    With a few indicators that fit well, such proportion would be a coincidence. Otherwise both answers are kept.
    """
    measurement, fit = reached.estimator.measurement, reached.answer.fit
    sizes = [len(measurement.children(name)) for name in measurement.latents if name in reached.adjusted]
    if not (sizes and fit and (max(sizes) > _FEW_INDICATORS or fit.reported.p_value < REJECTED)):
        return reached
    said = "The indicators may also act by links of their own, so the interval spans that answer too."
    rivals = {**reached.rivals, NOISY: reached.estimator.by_indicators(reached.adjusted)}
    return replace(reached, rivals=rivals, assumptions=(said, *reached.assumptions))


def _with_hidden_causes(reached: Reached, found: Discovery, dismissed: Collection[str]) -> Reached:
    """If the found graph has a hidden common cause that nothing measures, its own answer is one more rival.

    A factor model is no sign of one, as it has no other way to join two columns.
    """
    estimator, graph = reached.estimator, reached.graph.without(dismissed)
    cause, outcome, latents = estimator.cause, estimator.outcome, set(graph.latents)
    unlikely = {edge for edge, belief in found.beliefs.items() if belief.link < 0.5 and edge[0] in latents}
    graph = graph.replace(edges=[edge for edge in graph.edges if edge not in unlikely])
    rest = graph.without(reached.adjusted).expanded()
    common = rest.ancestors([cause]) & rest.without([cause]).ancestors([outcome])
    if found.method == "measurement" or common.isdisjoint(rest.latents):
        return reached
    own = of_graph(estimator, graph).answer
    said = f"The search found signs of a hidden common cause of {cause} and {outcome}, with too few indicators."
    return replace(
        reached,
        rivals={**reached.rivals, "By the found graph alone": own},
        assumptions=(
            *reached.assumptions,
            "The interval also spans what the found graph says with its hidden common cause.",
        ),
        warnings=(*reached.warnings, Diagnostic(f"{said} Measure it, or something that it drives.", "hidden-cause")),
    )
