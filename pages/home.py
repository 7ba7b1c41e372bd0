"""What the app is for, and one click into each use."""

import streamlit as st

from engine import samples
from explorer import navigation
from explorer.canvas import EdgeStyle, canvas

USES = {
    "learn": ("Learn the ideas", "A short path with live figures, from non-Gaussian noise to the three phases."),
    "step_through": ("Step through a search", "Watch PO-LiNGAM place each variable, and see the test behind the move."),
    "explore": ("Explore real data", "Open a classic table or your own: the graph, its fit, and how sure it is."),
    "draw": ("Draw or load a graph", "Sketch one or bring it from DAGitty or lavaan, and see whether it can be found."),
    "auxiliaries": ("Choose auxiliaries", "Roll the Bayes-ball to see which observed causes part the hidden ones."),
    "train": ("Train a flow", "Recover hidden sources from a nonlinear mixture, and watch them come into focus."),
}

words, picture = st.columns([5, 6], gap="large", vertical_alignment="center")
with words:
    st.title("Hidden Causes", anchor=False)
    st.markdown(
        "#### Some causes are never measured. They still leave a trace in the data.\n\n"
        "In the picture, only the boxes are columns of a table. From those columns alone, the two round causes and "
        "the direction of every arrow can be found, if the links are linear and the noise is not Gaussian.\n\n"
        "This app shows how, one step at a time, and says where the data cannot decide. "
        "Your data go no further than the computer that runs it.",
        anchors=False,
    )
with picture:
    graph = samples.example("case2").graph
    hidden_edges = {edge: EdgeStyle(color="violet") for edge in graph.edges if edge[0] in graph.latents}
    legend = [("measured", "measured"), ("latent", "hidden cause")]
    canvas(graph, key="home", height=370, edges=hidden_edges, legend=legend)

uses = list(USES)
for start in range(0, len(uses), 3):
    for column, name in zip(st.columns(3), uses[start : start + 3], strict=True):
        title, text = USES[name]
        with column.container(border=True, height="stretch", gap="xxsmall", key=f"card-{name}"):
            st.page_link(navigation.page(name), label=f"**{title}** →")
            st.markdown(text)
