"""The Graph view: one sentence and one graph, with the evidence for whatever is clicked."""

import streamlit as st

from engine.evaluation import Stability
from explorer.explore import results, tables, views, wording
from explorer.explore.graph import bench, evidence, knowledge, leads, method, rivals, stability
from explorer.explore.widgets import edit_in_draw, scores_download, show_residuals, show_table
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.study.found import Found
from explorer.text import plain
from explorer.widgets.canvas import show_panel
from explorer.widgets.components import Event
from explorer.widgets.downloads import graph_download, table_download

PARTS = {
    "graph": "The graph",
    "known": "What I know",
    "method": "How it was found",
    "links": "All links",
    "rivals": "Other methods",
    "stability": "Would it come back?",
    "tests": "GIN tests",
}


def show(study: Study) -> None:
    with st.container():
        if found := results.found(study):
            views.answer(wording.headline(study, found))
    part = views.parts(PARTS)
    if part == "tests":
        bench.show(study)
    elif part in ("graph", "known", "method"):
        _beside_the_graph(study, found, part)
    elif found:
        {"links": _links, "rivals": rivals.show, "stability": stability.show}[part](study, found)


def _beside_the_graph(study: Study, found: Found | None, part: str) -> None:
    """The user's knowledge and the settings stay on the page even with no graph, as they may be why there is none."""
    left, right = st.columns([27, 11])
    picked = evidence.picked(found) if found and part == "graph" else ()
    steady = results.stability(study, found) if found else None
    with left:
        if found:
            _graph(study, found, picked)
    with right, st.container(gap="xsmall", key="explore-side"):
        if part == "known":
            knowledge.show(study, found)
        elif part == "method":
            method.show(study, found)
        elif found:
            evidence.chooser(found, picked)
            evidence.show(study, found, picked, steady) if picked else leads.show(study, found, steady)


def _graph(study: Study, found: Found, picked: tuple[str, ...]) -> None:
    graph = found.graph

    def receive(event: Event) -> None:
        if event["type"] == "rename":
            change_study(Study.with_latent_name, found.latent_keys, event["node"], event["name"])
        elif event["type"] == "click":
            views.pick(*(found.keys[name] for name in event.get("edge") or [event["node"]] if name in found.keys))

    tips: dict[object, str] = {edge: found.claims.described(edge) for edge in graph.edges}
    tips |= {name: wording.in_full(study, found.keys[name]) for name in graph.measured}
    shown = [picked] if len(picked) == 2 else picked
    show_panel(found.panel, key="explore", tooltips=tips, picked=shown, on_event=receive, renamable=graph.latents)


def _links(study: Study, found: Found) -> None:
    fit, undetermined = found.fit, found.claims.undetermined
    steady: Stability | None = results.stability(study, found)
    show_table(links := tables.weights(found, steady), most_rows=13)
    st.caption(plain(wording.links_key(found, "Joined" in links)))
    with st.container(horizontal=True):
        table_download(tables.estimates(found), key="explore.estimates", stem="estimates", label="Download estimates")
        if fit.graph.latents:
            scores_download(study, fit, key="explore.scores")
        short = study.short_spellings(fit.graph)
        graph_download(
            fit.graph.renamed(short),
            key="explore.download",
            undetermined=found.claims.renamed(short).leanings,
            label="The graph for other programs",
            estimates=fit.parameters.replace({"lhs": short, "rhs": short}),
        )
        if st.button("Edit in Draw", help="There, “Fit it to the table” brings it back as one of your models."):
            edit_in_draw(found.panel.graph, undetermined, study.title)
    show_residuals(fit.residuals, key="explore.residuals")
