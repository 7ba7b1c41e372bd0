"""The names that the user gives to found latents: in the study for a table's, and in the tab for a drawn graph's."""

from collections.abc import Sequence

import streamlit as st

from engine import Graph
from explorer.shell.settings import Setting
from explorer.shell.workspace import change_study, workspace
from explorer.study import Study, names
from explorer.text import plain

NAMES: Setting[dict[str, str]] = Setting("_latent_names", {})


def _keys(graphs: Sequence[Graph], of_study: bool) -> dict[str, str]:
    columns = workspace().study.names if of_study else {}
    return names.latent_keys(graphs, {short: name for name, short in columns.items()})


def given(graphs: Sequence[Graph], of_study: bool) -> dict[str, str]:
    """Old name → new, for the latents of one search. A name that another node has is not used."""
    stored = workspace().study.work.latents if of_study else NAMES.value
    stored = {key: name for key, name in stored.items() if isinstance(name, str)}
    taken = {name for graph in graphs for name in graph.nodes} if stored else set()
    return names.given_names(stored, _keys(graphs, of_study), taken) if stored else {}


def rename(graphs: Sequence[Graph], latent: str, name: str, of_study: bool) -> None:
    """An empty name brings the first one back."""
    name, keys = names.tidy(name), _keys(graphs, of_study)
    if latent not in keys or name == latent:
        return
    if any(name in graph.nodes for graph in graphs):
        st.toast(plain(f"Another node is called '{name}'. Choose another name."))
    elif of_study:
        change_study(Study.with_latent_name, keys, latent, name)
    else:
        NAMES.set(names.with_name(NAMES.value, keys, latent, name))
