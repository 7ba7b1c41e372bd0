"""Each node's role, as the workspace holds it: unobserved, observed, or used as an auxiliary."""

from collections.abc import Iterable

from cachetools.func import lru_cache

from engine import Graph, samples
from engine.auxiliary import Selection, select_auxiliaries
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace

HIDE = Setting("aux.hide", False)


@lru_cache(maxsize=32)
def selection_of(graph: Graph) -> Selection:
    return select_auxiliaries(graph)


def chosen(current: Workspace) -> tuple[str, ...]:
    """The user's auxiliaries, or the best ones until the user has chosen."""
    if current.auxiliaries is not None:
        return current.auxiliaries
    return selection_of(current.graph).selected if current.graph.latents and current.graph.measured else ()


def hidden(current: Workspace) -> bool:
    return HIDE.within(current.settings)


def shown(current: Workspace) -> tuple[str, ...]:
    """The auxiliaries on the Auxiliaries page. While its answer is hidden, only the user's own."""
    return (current.auxiliaries or ()) if hidden(current) else chosen(current)


def hide(current: Workspace, on: bool) -> None:
    """Hide the answer. That also clears the user's choice, which may have been made with the answer in sight."""
    HIDE.set(on)
    if on:
        current.auxiliaries = None


def choose(current: Workspace, names: Iterable[str]) -> None:
    current.auxiliaries = tuple(sorted(set(names).intersection(current.graph.measured)))


def cycle(current: Workspace, node: str) -> None:
    """Unobserved, then observed, then an auxiliary, then unobserved again. The other nodes keep their roles."""
    given, latents = set(shown(current)), set(current.graph.latents)
    if node in latents or node in given:
        mark_unobserved(current, latents ^ {node})
        choose(current, given - {node})
    elif node in current.graph.nodes:
        choose(current, given | {node})


def mark_unobserved(current: Workspace, names: Iterable[str]) -> None:
    """Change which nodes are latent. Marking up an example does not displace a graph that the user has drawn."""
    drawn = None if current.graph.same_model(current.own_graph) else current.own_graph
    graph, drawn_id = current.graph.replace(latents=names), current.graph_id
    current.set_graph(graph, edit=True)
    if drawn:
        current.own_graph, current.graph_id = drawn, drawn_id
    for example in samples.examples("crl"):
        if example.graph.same_model(graph):
            current.example, current.own_graph = example.name, drawn
