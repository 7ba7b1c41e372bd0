"""Draw, type or load a graph, see whether PO-LiNGAM can identify it, and ask it about an effect."""

import streamlit as st

from engine import Graph, samples
from engine.polingam import identifiability
from explorer.draw import loading, question, verdict
from explorer.draw.editor import editor, show_canvas
from explorer.shell import navigation
from explorer.shell.workspace import workspace
from explorer.stepper import open_graph
from explorer.text import plain
from explorer.widgets.downloads import graph_download
from explorer.widgets.pickers import example_picker
from explorer.widgets.training import go_train, train_button

current = workspace()
graph = current.graph
rule = identifiability(graph)

with st.container(horizontal=True, vertical_alignment="center"):
    example_picker(key="draw.example", collapsed=True)
    st.button("New", on_click=lambda: editor().change(Graph(), refit=True, title=""), help="Start on an empty canvas.")
    loading.file_menu()
    graph_download(graph, key="draw.download", stem=current.example or "graph", label="Download")
    question.fit_button(graph)
    if st.button("Step through it", type="primary", disabled=not graph.measured):
        open_graph(graph)
    hint = None if graph.latents and graph.measured else "This needs a latent node and a measured one."
    if st.button("Choose auxiliaries", disabled=bool(hint), help=hint):
        current.set_graph(graph)  # so that the page does not open on an example of its own
        navigation.go("auxiliaries")
    if train_button("Train on it", graph):
        current.set_graph(graph)
        go_train()
if current.example:
    st.caption(plain(samples.example(current.example).teaches))
else:
    st.caption("Every page works on this graph. Boxes are measured, and circles are latent: hidden from the data.")

drawing, text, answer = st.columns([13, 4.6, 7])
with text:
    loading.text_pane()
with answer:
    with st.container():
        loading.notices()
    asks = graph.marked("exposure") or graph.marked("outcome")
    with st.container():
        paths = question.show(graph) if asks else None
with drawing:
    show_canvas(((name, shortage.missing) for shortage in rule.shortages for name in shortage.latents), paths)
with answer, st.expander("PO-LiNGAM") if asks else st.container():
    verdict.show(graph, rule)
