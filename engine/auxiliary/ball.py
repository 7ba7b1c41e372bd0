"""Bayes-ball (Shachter 1998): which nodes can still tell us about a node once others are given?

A ball rolls along the edges, with or against their arrows. What it does at a node depends on whether the node is
given, and on whether it came from a parent or a child. The nodes it reaches are d-connected to where it started.
A node can treat the two arrivals differently, so the ball remembers (node, direction) and not the node alone.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from engine.core.errors import InputError, and_list, quoted
from engine.core.graph import Edge, Graph
from engine.core.steps import Step

Names = str | Iterable[str]
Move = Literal["drop", "pass", "bounce", "blocked", "repeat", "done"]


@dataclass(frozen=True)
class Rule:
    """What a node does with the ball."""

    move: Move
    to_parents: bool
    to_children: bool
    text: str


RULES = {  # by (the node is given, the ball comes from a child)
    (False, False): Rule("pass", False, True, "Not given, ball from a parent: it passes on to the children."),
    (False, True): Rule("pass", True, True, "Not given, ball from a child: it passes on to parents and children."),
    (True, False): Rule("bounce", True, False, "Given, ball from a parent: it bounces back to all the parents."),
    (True, True): Rule("blocked", False, False, "Given, ball from a child: it is blocked."),
}


@dataclass(frozen=True, kw_only=True)
class BallStep(Step):
    """One move of the ball. `graph` has a hidden parent in place of each two-headed edge."""

    move: Move
    node: str | None
    """Where the ball is; None once it has stopped."""
    came_from: str | None = None
    rule: str = ""
    """The text of the rule that applies, if any."""
    reached: frozenset[str]
    """The nodes found so far to be d-connected to the start, and the start."""
    walked: frozenset[Edge]


class _Arrival(NamedTuple):
    node: str
    from_child: bool
    came_from: str | None


def node_names(graph: Graph, names: Names) -> tuple[str, ...]:
    """One name or several, checked against the graph, sorted, each once."""
    listed = [names] if isinstance(names, str) else list(names)
    graph.require(listed)
    return tuple(sorted(set(listed)))


def require_apart(x: Collection[str], y: Collection[str], given: Collection[str]) -> None:
    """Refuse a question that names a node in two roles."""
    if both := [name for name in x if name in y]:
        raise InputError(f"{quoted(both)} is on both sides of the question. Ask about two different nodes.")
    if both := [name for name in (*x, *y) if name in given]:
        raise InputError(f"{quoted(both)} is both asked about and given. Take it out of one of the two.")


def d_separated(graph: Graph, x: Names, y: Names, given: Names = ()) -> bool:
    """Is every path between `x` and `y` blocked by `given`? Each of the three is one name or several.

    >>> collider = Graph(edges=[("a", "m"), ("b", "m")])
    >>> d_separated(collider, "a", "b"), d_separated(collider, "a", "b", ["m"])
    (True, False)
    """
    x, y, given = (node_names(graph, names) for names in (x, y, given))
    require_apart(x, y, given)
    targets = set(y)
    return not any(arrival.node in targets for arrival, _ in _roll(graph.expanded(), x, set(given)))


def bayes_ball(graph: Graph, start: str, given: Names = ()) -> tuple[BallStep, ...]:
    """Drop the ball on `start`, and trace every move until it has nowhere new to go."""
    graph.require([start])
    known = set(node_names(graph, given))
    if start in known:
        raise InputError(f"'{start}' is given, so the ball cannot leave it. Drop the ball on another node.")
    model = graph.expanded()
    reached: frozenset[str] = frozenset()
    walked: frozenset[Edge] = frozenset()
    steps = []
    for arrival, onward in _roll(model, [start], known):
        node, from_child, came_from = arrival
        rule = RULES[node in known, from_child]
        edges = set() if came_from is None else {(node, came_from) if from_child else (came_from, node)}
        walked |= edges
        reached |= {node} - known
        move: Move = "drop" if came_from is None else "repeat" if onward is None else rule.move
        steps.append(
            BallStep(
                phase=move,
                why=_describe(arrival, onward, rule),
                graph=model,
                changed_nodes=frozenset({node}),
                changed_edges=frozenset(edges),
                move=move,
                node=node,
                came_from=came_from,
                rule="" if came_from is None or onward is None else rule.text,
                reached=reached,
                walked=walked,
            )
        )
    why = _conclude(graph, start, known, reached)
    return (
        *steps,
        BallStep(phase="done", why=why, graph=model, move="done", node=None, reached=reached, walked=walked),
    )


def _roll(
    model: Graph, starts: Iterable[str], given: Collection[str]
) -> Iterator[tuple[_Arrival, list[_Arrival] | None]]:
    """Yield each arrival, depth first, with the arrivals that it causes; None if it has been made before."""
    stack = [_Arrival(start, True, None) for start in starts]
    seen = set()
    while stack:
        arrival = stack.pop()
        node, from_child, came_from = arrival
        if (node, from_child) in seen:
            yield arrival, None
            continue
        seen.add((node, from_child))
        rule = RULES[node in given, from_child]
        onward = []
        if rule.to_parents:
            onward += [_Arrival(parent, True, node) for parent in model.parents(node)]
        if rule.to_children:
            # The child that sent the ball up has already sent it wherever a ball from above could go.
            onward += [_Arrival(child, False, node) for child in model.children(node) if child != came_from]
        yield arrival, onward
        stack += reversed(onward)


def _describe(arrival: _Arrival, onward: list[_Arrival] | None, rule: Rule) -> str:
    node, from_child, came_from = arrival
    targets = and_list(target.node for target in onward or ())
    if came_from is None:
        return f"The ball is dropped on {node}, " + (
            f"and sets off to {targets}." if targets else "which has no edges."
        )
    arrives = f"The ball goes {'up' if from_child else 'down'} from {came_from} to {node}"
    if onward is None:
        return f"{arrives}. It has already come this way to {node}, so nothing new follows."
    if rule.move == "blocked":
        return f"{arrives}. {node} is given, so it blocks the ball."
    if rule.move == "bounce":
        return f"{arrives}. {node} is given, so the ball bounces back up to {targets}."
    if not targets:
        return f"{arrives}. {node} is not given, but no edge leads on from here."
    return f"{arrives}. {node} is not given, so the ball passes on to {targets}."


def _conclude(graph: Graph, start: str, given: Collection[str], reached: Collection[str]) -> str:
    others = [name for name in graph.nodes if name != start and name not in given]
    connected = and_list(name for name in others if name in reached)
    separated = and_list(name for name in others if name not in reached)
    why = f"Given {and_list(sorted(given)) or 'nothing'}, the ball from {start} reached {connected or 'no free node'}."
    return f"{why} So {start} is independent of {separated}." if separated else why
