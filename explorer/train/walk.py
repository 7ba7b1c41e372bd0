"""Walk each recovered source through a picture model's decoder."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import streamlit as st

from engine.crl import walks
from explorer.text import plain

if TYPE_CHECKING:
    from engine.crl import Model

KEY = "train.walk"


@st.fragment
def show(model: "Model", pictures: Any, called: Mapping[str, str]) -> None:
    """`called` has, for each hidden estimate, the true source that it matches."""
    st.subheader("Walk through the recovered sources", anchor=False)
    sources, (left, right) = model.encode(pictures), st.columns([1, 2.1], gap="medium")
    usual = walks.typical(sources) + 1
    row = int(left.number_input("Held-out picture", 1, len(sources), usual, key=f"{KEY}.picture", width=200)) - 1
    point = sources.iloc[[row]].copy()
    for place, name in enumerate(sources.columns):
        (low, high), start = walks.ends(sources[name]), float(sources[name].iloc[row])
        slider, strip = right.columns([1, 2.6], vertical_alignment="center")
        point[name] = slider.slider(
            f"{plain(called.get(name, name))} ({'hidden' if name in model.graph.latents else 'observed'})",
            round(min(low, start), 2),
            round(max(high, start), 2) + 0.01,
            round(start, 2),
            0.01,
            key=f"{KEY}.{row}.{place}",
        )
        strip.image(walks.strip(model, sources, row, name), width="stretch", output_format="PNG")
    original, decoded = left.columns(2)
    original.image(walks.side_by_side(pictures[[row]], 2), "The picture", width="stretch", output_format="PNG")
    decoded.image(
        walks.side_by_side(model.decode(point), 4), "Decoded from the sliders", width="stretch", output_format="PNG"
    )
    left.caption(
        "Each strip takes one estimate from low to high, and holds all the others, so it should move one thing. "
        "A hidden one is named after the true source that it matches, and its sign is arbitrary. Where an estimate "
        "holds only a source's own noise, as Pendulum's do, the source also moves with its causes."
    )
