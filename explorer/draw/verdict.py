"""Whether PO-LiNGAM can identify the graph: by the peeling rule at once, and then by the exact oracle."""

from dataclasses import dataclass

import streamlit as st

import engine
from engine import Graph
from engine.core import Edge, Progress, and_list, fresh_names, silent
from engine.polingam import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Identifiability
from explorer.service import Spec
from explorer.shell import jobs
from explorer.text import plain
from explorer.widgets.canvas import EdgeStyle, NodeStyle, canvas, screen_places

MOST_NODES_UNASKED = 40
_MOST_PROBLEMS = 3


@dataclass(frozen=True)
class Outcome:
    """What the exact oracle returns, with its latents under the names of those that they match."""

    right: tuple[Edge, ...]
    missing: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    lost: tuple[str, ...]
    """Latents of the drawing that it does not find."""
    invented: tuple[str, ...]
    assumed: tuple[str, ...]

    @property
    def exact(self) -> bool:
        return not (self.missing or self.extra or self.lost or self.invented)

    @property
    def summary(self) -> str:
        total = len(self.right) + len(self.missing)
        parts = [
            f"It finds {len(self.right)} of the {total} edges"
            if total > 1
            else f"It finds {'the' if self.right else 'no'} edge"
        ]
        if self.extra:
            parts.append(f"adds {len(self.extra)} that you did not draw")
        if self.lost:
            parts.append(f"misses {_some(self.lost)}")
        if self.invented:
            parts.append(f"invents {_some(self.invented)}")
        text = "It returns exactly this graph." if self.exact else and_list(parts) + "."
        return text + f" It only assumes {_some(self.assumed)}, which no test could confirm." * bool(self.assumed)


def _some(names: tuple[str, ...]) -> str:
    return and_list(names, 5)


def ask_oracle(graph: Graph, progress: Progress = silent) -> Outcome:
    found = engine.discover_with_oracle(graph, progress=progress)
    truth = graph.expanded()
    score = engine.compare(found.graph, truth)
    surplus = [name for name in found.graph.latents if name not in score.matching]
    invented = dict(zip(surplus, fresh_names("H", truth.nodes), strict=False))
    names = {name: name for name in found.graph.nodes} | dict(score.matching) | invented
    return Outcome(
        right=tuple((names[a], names[b]) for a, b in score.right),
        missing=score.missing,
        extra=tuple((names[a], names[b]) for a, b in score.extra),
        lost=tuple(name for name in truth.latents if name not in score.matching.values()),
        invented=tuple(invented.values()),
        assumed=tuple(names[name] for name in found.assumed),
    )


def show(graph: Graph, rule: Identifiability) -> None:
    st.markdown(
        "**Can PO-LiNGAM identify it?**",
        help="A child is *pure* when its parents are exactly one latent, or one unit of latents that share their "
        "children, and everything below it has been found. (a) One latent needs two pure children, and a unit of k "
        "needs 2k. (b) Where two units overlap, their other members must not influence each other. "
        "The *exact oracle* answers every test from the graph itself, as unlimited non-Gaussian data would.",
    )
    if not graph.measured:
        st.info("Add some measured nodes, and the answer appears here as you draw.")
        return
    headline = st.empty()
    hidden = graph.latents or graph.bidirected
    reason = "Every latent has enough pure children." if hidden else "Nothing is hidden, so Phase I is enough."
    if rule.identifiable:
        headline.info(reason)
    else:
        more = len(rule.problems) - _MOST_PROBLEMS
        problems = [*rule.problems[:_MOST_PROBLEMS], *[f"… and {more} more."] * (more > 0)]
        headline.warning("**No.** " + "\n\n".join(map(plain, problems)))
    if len(graph.nodes) + len(graph.bidirected) > MOST_NODES_UNASKED and st.session_state.get("draw.asked") != graph:
        st.button("Ask the exact oracle", on_click=lambda: st.session_state.update({"draw.asked": graph}))
        st.caption("On a graph this large it may take a while.")
        return
    with st.container():
        outcome = jobs.compute("draw.oracle", Spec(ask_oracle, graph.bare()), title="Exact oracle")
    if outcome is None:
        return
    if rule.identifiable and outcome.exact:
        headline.success(f"**Yes.** {reason}")
    elif rule.identifiable:
        headline.warning(
            "**Not by this search.** No latent lacks pure children, yet the exact oracle does not find this graph. "
            f"The search tries up to {DEFAULT_MAX_PARENTS} parents and units of {DEFAULT_MAX_UNIT_SIZE} latents."
        )
    st.markdown(f"**The exact oracle.** {plain(outcome.summary)}")
    if not outcome.exact:
        _draw(graph, outcome)
    if graph.bidirected:
        st.caption("Each two-headed edge counts as a hidden parent (U) of its two ends.")


def _draw(graph: Graph, outcome: Outcome) -> None:
    """The oracle's graph over the drawing, in the same places."""
    truth = graph.replace(positions=screen_places(graph)).expanded()
    below_invented = [edge for edge in outcome.extra if edge[0] in outcome.invented]
    shown = truth.replace(latents=[*truth.latents, *outcome.invented], edges=[*truth.edges, *below_invented])
    edges = dict.fromkeys(outcome.right, EdgeStyle(verdict="right"))
    edges |= dict.fromkeys(outcome.missing, EdgeStyle(verdict="missing"))
    edges |= dict.fromkeys(outcome.extra, EdgeStyle(verdict="extra"))
    nodes = dict.fromkeys(outcome.lost, NodeStyle(ghost=True, tooltip="Not found"))
    nodes |= dict.fromkeys(outcome.invented, NodeStyle(color="red", badge="✕", tooltip="Not in your graph"))
    keys = (
        ("right", "found", outcome.right),
        ("missing", "missed", outcome.missing),
        ("extra", "extra", outcome.extra),
    )
    legend = [(key, words) for key, words, present in keys if present] + [("ghost", "not found")] * bool(outcome.lost)
    canvas(shown, key="draw-oracle", height=330, nodes=nodes, edges=edges, legend=legend)
