"""What the app is for: a story, one place to start, and the two methods."""

import streamlit as st

from engine import samples
from explorer.shell import navigation
from explorer.stepper.options import FIRST_EXAMPLE
from explorer.widgets.canvas import canvas

METHODS = {
    "**1 · Which hidden causes are there, and what causes what?** PO-LiNGAM answers from a table alone, if the links "
    "are linear and the noise is not Gaussian.  \n:small[Jin et al., *Structural Estimation of Partially Observed "
    "Linear Non-Gaussian Acyclic Model*, ICLR 2024.]": {
        "learn": "Learn the ideas",
        "explore": "Explore real data",
        "draw": "Draw a graph",
        "homework": "Homework",
    },
    "**2 · What values did the hidden causes take?** Given the graph, a neural network unmixes them from nonlinear "
    "data, helped by the right observed causes.  \n:small[Kim et al., *Towards Causal Representation Learning with "
    "Observable Sources as Auxiliaries*, arXiv 2509.19058, 2025.]": {
        "auxiliaries": "Choose the helpers",
        "train": "Train the network",
    },
}

words, picture = st.columns([6, 5], gap="large", vertical_alignment="center")
with words:
    st.title("Hidden Causes", anchor=False)
    st.markdown(
        "#### Some causes are never measured. They still leave a trace in the data.\n\n"
        "Picture exam week. You record each student's workload, pulse, cortisol and worry, three short tests and the "
        "grade. Nobody can record **stress** or **focus**: such a hidden cause is called a *latent*.\n\n"
        "Yet from the eight columns alone, a search can find both, and the direction of every arrow.",
        anchors=False,
    )
    if st.button("Start here: watch it find them →", type="primary"):
        navigation.open_link(f"step_through?example={FIRST_EXAMPLE}")
    st.caption("About five minutes. Your data go no further than the computer that runs this app.")
with picture:
    legend = [("measured", "measured"), ("latent", "latent")]
    canvas(samples.example(FIRST_EXAMPLE).graph, key="home", height=400, legend=legend)

st.markdown("**The app holds two methods.**")
for column, (text, pages) in zip(st.columns(2), METHODS.items(), strict=True):
    with column.container(border=True, height="stretch", gap="xsmall"):
        st.markdown(text)
        with st.container(horizontal=True):
            for name, title in pages.items():
                st.page_link(navigation.page(name), label=f":blue[{title} →]")
