"""What the app is for: one place to start, and its three uses."""

import streamlit as st

from engine import Graph
from explorer.learn import ALGORITHM
from explorer.shell import navigation
from explorer.widgets.canvas import NodeStyle, canvas

USES = {
    navigation.LEARNING: "See how an algorithm finds hidden causes, and what causes what, from a table alone.  \n"
    ":small[PO-LiNGAM, by Jin et al. (ICLR 2024).]",
    navigation.EXPLORING: "Find what lies behind a classic study or a table of your own, and how sure that is.  \n"
    ":small[Your data go no further than the computer that runs this app.]",
    navigation.TRYING: "Recover the values of hidden causes, helped by measured ones: the auxiliaries.  \n"
    ":small[Causal representation learning, after Kim et al. (2025).]",
}

words, picture = st.columns([6, 5], gap="large", vertical_alignment="center")
with words:
    st.title("Hidden Causes", anchor=False)
    st.markdown(
        "#### Some causes are never measured. They still leave a trace in the data.\n\n"
        "Picture exam week. You record each student's pulse, worry, grade and five things more. Nobody can record "
        "stress. Yet from the eight columns alone you can find that it is there, what it causes, and what causes it.",
        anchors=False,
    )
    place = ALGORITHM.place
    begun = place.name != next(iter(ALGORITHM.stops))
    if st.button(f"Continue the lesson: {place.label} →" if begun else "Start here →", type="primary"):
        navigation.go("learn")
    st.caption("A lesson of about half an hour, which needs no background. Your place is kept.")
with picture:
    graph = Graph(edges=[("?", name) for name in ("Pulse", "Cortisol", "Worry")], latents=["?"])
    canvas(graph, key="home", height=320, nodes={"?": NodeStyle(label="a hidden cause?")})

for column, (use, text) in zip(st.columns(len(USES)), USES.items(), strict=True):
    with column.container(border=True, height="stretch", gap="xsmall"):
        st.markdown(f"**{use}**  \n{text}")
        with st.container(horizontal=True, gap="xxsmall"):
            for page in navigation.PAGES.values():
                if page.use == use:
                    st.page_link(navigation.page(page.name), label=f":blue[{page.title}]")
