"""Try out choices of auxiliaries with Bayes-ball, and find the best one."""

import streamlit as st

from engine import samples
from explorer.auxiliaries import choose, marks, trace
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.text import plain
from explorer.widgets.pickers import example_picker
from explorer.widgets.training import go_train, path, train_button

VIEWS = {
    "choose": ("Choose auxiliaries", choose.show),
    "ball": ("Drop the ball", trace.show_ball),
    "paths": ("Paths between two nodes", trace.show_paths),
}
VIEW = Setting("aux.view", "choose", choices=tuple(VIEWS))

current = workspace()
current.suggest("crl_fig1c")
hidden = marks.HIDE.value
path("auxiliaries")

with st.container(horizontal=True, vertical_alignment="center"):
    example_picker("crl", key="aux.example", collapsed=True, numbered=hidden)
    st.segmented_control(
        "View", VIEWS, format_func=lambda name: VIEWS[name][0], label_visibility="collapsed", **VIEW.bind()
    )
    st.toggle("Hide the answer", **bound("aux.hide", hidden, lambda on: marks.hide(current, on)))
    lacking = "" if marks.shown(current) else "Training needs at least one auxiliary."
    if train_button("Train with this choice", current.graph, lacking=lacking, type="primary"):
        marks.choose(current, marks.shown(current))
        go_train()
# Always one line, so that the graph stays under the mouse when a click turns an example into the user's own.
about = samples.example(current.example).teaches if current.example else "Your own graph, or your own marks."
st.caption("Work it out from the graph." if hidden else plain(about))

if current.graph.nodes:
    VIEWS[VIEW.value][1](current)
else:
    st.info("The graph is empty. Pick an example above, or make one on the Draw page.")
