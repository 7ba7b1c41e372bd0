"""All that a graph alone says of an effect, with the sentences that say it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from engine.auxiliary.ball import Names, node_names, require_apart
from engine.core.errors import InputError, and_list, quoted
from engine.core.graph import Edge, Graph, Mark
from engine.effects.adjustment import MOST_SETS, BackDoor, require_ends
from engine.effects.linear import MOST_EDGES, settled
from engine.effects.paths import Paths, open_paths


@dataclass(frozen=True, kw_only=True)
class Identification:
    cause: str
    outcome: str
    causal: Paths
    biasing: Paths
    """Those that the proposed set leaves open."""
    minimal: tuple[frozenset[str], ...]
    more: bool
    """Whether there are further minimal sets."""
    efficient: frozenset[str] | None
    instruments: Mapping[str, frozenset[str]]
    """Each with what must be adjusted for, for it to be one."""
    proposed: tuple[str, ...]
    faults: tuple[str, ...]
    """Why the proposed set fails. Empty if it serves."""
    verdict: str
    """What to adjust for, or else what to measure."""

    @property
    def review(self) -> str:
        """What becomes of the proposed set."""
        what = f"Adjusting for {listed(self.proposed)}"
        return f"{what} fails. {' '.join(self.faults)}" if self.faults else f"{what} blocks every biasing path."

    @property
    def details(self) -> dict[str, list[str]]:
        """The lists behind the verdict, by their titles. None is empty."""
        more = ["and more"]
        parts = {
            "Minimal sets": [*map(listed, self.minimal), *more * self.more],
            "Most efficient set": [] if self.efficient is None else [listed(self.efficient)],
            "Instruments": [z + f", given {listed(held)}" * bool(held) for z, held in self.instruments.items()],
            "Causal paths": [*self.causal.texts, *more * self.causal.more],
            "Open biasing paths": [*self.biasing.texts, *more * self.biasing.more],
        }
        return {title: lines for title, lines in parts.items() if lines}


def listed(names: Iterable[str]) -> str:
    return and_list(sorted(names)) or "nothing"


def ends_of(graph: Graph, cause: str | None, outcome: str | None) -> Edge:
    """The two as they are named, or else as they are marked."""

    def end(name: str | None, mark: Mark) -> str:
        if name is None and len(marked := graph.marked(mark)) != 1:
            found = f"{quoted(marked)} are each" if marked else "No node is"
            raise InputError(f"{found} marked as the {mark}. Choose one {'cause' if mark == 'exposure' else mark}.")
        return marked[0] if name is None else name

    return require_ends(graph, end(cause, "exposure"), end(outcome, "outcome"))


def identify(
    graph: Graph, cause: str | None = None, outcome: str | None = None, adjusted: Names | None = None
) -> Identification:
    """The paths, adjustment sets and instruments for the effect of `cause` on `outcome`, and whether `adjusted` serves.

    The graph's marks stand in for any argument that is left out. Nodes that are marked as selected count as given.

    >>> print(identify(Graph(edges=[("z", "x"), ("z", "y"), ("x", "y")]), "x", "y").verdict)
    To find the effect of x on y, adjust for z.
    """
    cause, outcome = ends_of(graph, cause, outcome)
    door = BackDoor(graph, cause, outcome, selected(graph, cause, outcome))
    marked = [name for name in graph.marked("adjusted") if name not in (cause, outcome)]
    proposed = node_names(graph, marked if adjusted is None else adjusted)
    require_apart([cause], [outcome], proposed)
    biasing = open_paths(graph, cause, outcome, {*proposed, *door.given}, causal=False)
    sets, instruments = door.minimal(MOST_SETS), dict(door.instruments())
    return Identification(
        cause=cause,
        outcome=outcome,
        causal=open_paths(graph, cause, outcome, causal=True),
        biasing=biasing,
        minimal=tuple(sets[:MOST_SETS]),
        more=len(sets) > MOST_SETS,
        efficient=door.efficient() if door.causal else None,
        instruments=instruments,
        proposed=proposed,
        faults=tuple(_faults(door, proposed, biasing)),
        verdict=" ".join(_verdict(door, sets, instruments)),
    )


def selected(graph: Graph, cause: str, outcome: str) -> list[str]:
    return [name for name in graph.marked("selected") if name not in (cause, outcome)]


def _faults(door: BackDoor, proposed: Collection[str], biasing: Paths) -> Iterator[str]:
    yield from (f"{name} is not measured." for name in proposed if name in door.graph.latents)
    for name in sorted(door.forbidden.intersection([*proposed, *door.given])):
        if name in door.causal:
            yield f"{name} lies on a causal path, so holding it fixed removes a part of the effect."
        else:
            above = min(door.causal & door.model.ancestors([name]), key=lambda node: (node != door.outcome, node))
            yield f"{name} is an effect of {above}, so holding it fixed partly holds {above} fixed."
    if biasing.texts:
        before = open_paths(door.graph, door.cause, door.outcome, door.given, causal=False)
        if before.more or biasing.texts[0] in before.texts:
            yield f"The biasing path {biasing.texts[0]} is open."
        else:
            yield f"It opens the path {biasing.texts[0]}, by holding a common effect of two of its nodes fixed."


def _verdict(door: BackDoor, sets: list[frozenset[str]], instruments: Collection[str]) -> Iterator[str]:
    what = f"the effect of {door.cause} on {door.outcome}"
    if not door.causal:
        yield f"No causal path leads from {door.cause} to {door.outcome}, so in this graph the effect is zero."
    elif sets:
        yield f"To find {what}, adjust for {listed(sets[0])}."
    else:
        yield f"No set of measured nodes identifies {what}."
        yield from remedies(door)
        if instruments:
            yield f"If the relations are linear, {min(instruments)} identifies it as an instrument."
        elif (
            not door.given
            and len(door.model.edges) <= MOST_EDGES
            and settled(door.graph, door.cause, door.outcome).total
        ):
            yield "If the relations are linear, fitting the whole graph to a table identifies it all the same."


def remedies(door: BackDoor) -> Iterator[str]:
    """What would make adjustment possible."""

    def called(name: str) -> str:
        return name if name in door.graph.nodes else f"the common cause of {and_list(door.model.children(name))}"

    if choices := door.to_measure():
        yield f"Measure {', or '.join(and_list(map(called, sorted(names))) for names in choices[:4])}."
    elif door.given:
        yield f"The rows were selected by {listed(door.given)}, and no further measurement undoes that."
