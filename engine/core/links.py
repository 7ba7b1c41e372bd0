"""How an edge is put into words, so that no text gives an arrow to a link whose direction is undetermined.

A graph holds such a link in its likelier direction, which is called its *leaning*. Whatever takes `undetermined` takes
those edges, or a mapping from each to the probability of its leaning.
"""

import math
from collections.abc import Collection, Mapping

from engine.core.errors import and_list
from engine.core.graph import Edge


def percent(probability: float) -> str:
    """A fitted probability is never certain. It is rounded down, so that none short of a claim reads as one.

    >>> [percent(p) for p in (0.0, 0.29, 0.949, 1.0)]
    ['under 1%', '29%', '94%', 'over 99%']
    """
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{math.floor(round(100 * probability, 6))}%"


def spelled(edge: Edge, undetermined: Collection[Edge] = ()) -> str:
    """`a → b`, or `a — b` if it is undetermined."""
    return f"{edge[0]} {'—' if edge in undetermined else '→'} {edge[1]}"


def leanings(undetermined: Collection[Edge]) -> dict[Edge, float | None]:
    """Each undetermined edge with the probability of its leaning, or with None if there is none."""
    known = undetermined if isinstance(undetermined, Mapping) else {}
    return {edge: known.get(edge) for edge in undetermined}


def leaning_text(probability: float | None) -> str:
    return "?" if probability is None else percent(probability)


def chosen(undetermined: Collection[Edge], by: str = "A fit", most: int | None = 12) -> str:
    """The sentence that says which directions were taken, or nothing if none was.

    >>> chosen([("a", "b")])
    'A fit needs a direction for each undetermined link, so this one was chosen: from a to b.'
    """
    ways = [f"from {a} to {b}" for a, b in undetermined]
    if not ways:
        return ""
    which = "these were" if ways[1:] else "this one was"
    return f"{by} needs a direction for each undetermined link, so {which} chosen: {and_list(ways, most)}."
