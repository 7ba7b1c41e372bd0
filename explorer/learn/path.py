"""The stops, and the words beside each figure."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from explorer.learn import collider, limits, phases, residuals, units
from explorer.shell import navigation
from explorer.shell.settings import Setting


@dataclass(frozen=True)
class Stop:
    name: str
    label: str
    title: str
    text: str
    terms: Mapping[str, str]
    task: str
    question: str
    answer: str
    link: str
    link_label: str


_WORDS = tomllib.loads(Path(__file__).with_name("stops.toml").read_text(encoding="utf-8"))
STOPS = {entry["name"]: Stop(**entry) for entry in _WORDS["stop"]}
STOP = Setting("learn.stop", next(iter(STOPS)), choices=tuple(STOPS))
FIGURES: dict[str, Callable[[], None]] = {
    "direction": residuals.direction,
    "gin": residuals.gin,
    "units": units.show,
    "surrogates": residuals.surrogates,
    "leaves": lambda: phases.show("leaves"),
    "clusters": lambda: phases.show("clusters"),
    "overlaps": lambda: phases.show("overlaps"),
    "limits": limits.show,
    "collider": collider.show,
}


def choose_stop() -> Stop:
    """Draw the row of stops, with Previous and Next."""
    names = list(STOPS)
    place = names.index(STOP.value)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "Stop",
            names,
            format_func=lambda name: f"{names.index(name) + 1} · {STOPS[name].label}",
            label_visibility="collapsed",
            **STOP.bind(),
        )
        st.space("stretch")
        st.button("Previous stop", disabled=place == 0, on_click=lambda: STOP.set(names[place - 1]))
        last = place == len(names) - 1
        st.button("Next stop", type="primary", disabled=last, on_click=lambda: STOP.set(names[place + 1]))
    return STOPS[names[place]]


def explain(stop: Stop) -> None:
    st.subheader(stop.title, anchor=False)
    st.markdown(stop.text)
    lines = (f":small[**{term[0].upper()}{term[1:]}**: {meaning}.]" for term, meaning in stop.terms.items())
    st.container(border=True).markdown("  \n".join(lines))
    with st.expander(f"Check yourself: {stop.question}"):
        st.markdown(stop.answer)
    if st.button(f"{stop.link_label} →"):
        navigation.open_link(f"{stop.link}&{STOP.name}={stop.name}")
