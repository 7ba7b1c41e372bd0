"""What every algorithm yields, so that one player can show them all."""

from dataclasses import dataclass

from engine.core.graph import Edge, Graph


@dataclass(frozen=True, kw_only=True)
class Step:
    """One moment of an algorithm. A run is a tuple of these, so going back is only an index."""

    phase: str
    """The part of the algorithm that is running."""
    why: str
    """One plain sentence. It holds users' names: show it as text, never as markup."""
    graph: Graph
    """The graph so far."""
    changed_nodes: frozenset[str] = frozenset()
    """The nodes that this step is about."""
    changed_edges: frozenset[Edge] = frozenset()
    """The edges that this step added or walked."""
