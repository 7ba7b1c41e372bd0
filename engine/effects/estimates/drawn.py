"""What to fit for a graph that is assumed to be true."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from engine.auxiliary.ball import d_separated
from engine.core.diagnostics import Diagnostic
from engine.core.graph import Edge, Graph
from engine.effects.adjustment import BackDoor
from engine.effects.estimates.estimator import UNKNOWN, ZERO, Answer, Estimator
from engine.effects.estimates.result import Method
from engine.effects.identification import remedies, selected
from engine.effects.linear import settled

MOST_MEDIATORS = 30
"""The limit is there because each pair of mediators is a parameter of the fit."""
REJECTED = 0.01
_MISFIT = 0.08
"""The RMSEA from which a model that χ² rejects is said to fit poorly."""


@dataclass(frozen=True)
class Reached:
    """An answer, with how it was reached."""

    estimator: Estimator
    _: KW_ONLY
    method: Method
    answer: Answer
    graph: Graph
    undetermined: tuple[Edge, ...] = ()
    adjusted: frozenset[str] = frozenset()
    mediators: Sequence[str] = ()
    rivals: Mapping[str, Answer] = field(default_factory=dict)
    """The other answers that the data allow, by their titles."""
    assumptions: tuple[str, ...] = ()
    """The sentences that say what was taken as known, and why the other answers remain possible."""
    questions: tuple[Edge, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


def of_graph(estimator: Estimator, graph: Graph) -> Reached:
    """A regression if a set of columns is enough to adjust for, as that assumes least. Otherwise the fit of the graph
    itself.
    """
    cause, outcome = estimator.cause, estimator.outcome
    door = BackDoor(graph, cause, outcome, selected(graph, cause, outcome))
    if not door.causal:
        return Reached(estimator, method="no path", answer=Answer(total=ZERO), graph=graph)
    mediators = [name for name in graph.order if name in door.causal - {outcome}]
    if (adjusted := door.efficient()) is not None and {cause, outcome} <= set(graph.measured):
        single = graph.replace(edges=[edge for edge in graph.edges if edge != (cause, outcome)])
        held = [name for name in mediators if name in graph.measured]
        splits = len(held) <= MOST_MEDIATORS and d_separated(single, cause, outcome, {*adjusted, *held, *door.given})
        answer = estimator.adjusting(adjusted, held if splits else ())
        if not splits:
            split = _whole(estimator, door, ()) if len(held) <= MOST_MEDIATORS else Answer(total=UNKNOWN)
            answer = replace(answer, direct=split.direct, indirect=split.indirect)
        return Reached(
            estimator, method="adjustment", answer=answer, graph=graph, adjusted=adjusted, mediators=mediators
        )
    adjusted = door.efficient(estimator.factors) if adjusted is None else adjusted
    answer = _whole(estimator, door, adjusted or ())
    if not answer.total.known:
        warnings = tuple(Diagnostic(said, "unidentified") for said in remedies(door))
        return Reached(estimator, method="unidentified", answer=Answer(total=UNKNOWN), graph=graph, warnings=warnings)
    return Reached(
        estimator,
        method="whole graph" if adjusted is None else "adjustment",
        answer=answer,
        graph=graph,
        adjusted=adjusted or frozenset(),
        mediators=mediators,
        warnings=tuple(misfit(answer)),
    )


def _whole(estimator: Estimator, door: BackDoor, adjusted: Iterable[str]) -> Answer:
    """The fit of the part of the graph that bears on the effect. It is not valid for selected rows."""
    graph, model, ends = door.graph, door.model, [door.cause, door.outcome]
    telling = model.ancestors([*ends, *model.descendants(model.ancestors(ends).intersection(model.latents))])
    seen = model.ancestors(telling.intersection(graph.measured))
    if door.given or not seen.issuperset(ends):
        return Answer(total=UNKNOWN)
    graph = graph.without(set(graph.nodes) - seen)
    # A fit can stop where some weights are zero, and there an effect can seem identified when it is not.
    if not (can := settled(graph, *ends)).total:
        return Answer(total=UNKNOWN)
    answer = estimator.fitting(graph, list(adjusted))
    return answer if can.direct else replace(answer, direct=UNKNOWN, indirect=UNKNOWN)


def misfit(answer: Answer) -> Iterator[Diagnostic]:
    if answer.fit and answer.fit.reported.p_value < REJECTED and answer.fit.reported.rmsea > _MISFIT:
        said = f"The model that the estimate rests on fits poorly (RMSEA {answer.fit.reported.rmsea:.2f})."
        yield Diagnostic(f"{said} A link that it lacks may bias the estimate.", "misfit")
