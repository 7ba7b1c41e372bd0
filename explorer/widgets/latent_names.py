"""The names that the user has given to found latents. A latent is known by the columns under it, so that its name
follows it from page to page and from one search to the next.
"""

import json
from collections.abc import Sequence

import streamlit as st

from engine import Graph
from explorer.shell.settings import Setting
from explorer.text import plain

NAMES: Setting[dict[str, str]] = Setting("_latent_names", {})
LONGEST = 32


def keys(graphs: Sequence[Graph]) -> dict[str, str]:
    """Each latent's key, from the last of these graphs that holds it."""
    found: dict[str, str] = {}
    for graph in reversed(graphs):
        for name in (name for name in graph.latents if name not in found):
            below = set(graph.children(name)).difference(graph.latents) or graph.descendants([name]) - {*graph.latents}
            key = json.dumps(sorted(below))
            found[name] = key + "+" * sum(other.rstrip("+") == key for other in found.values())
    return found


def given(graphs: Sequence[Graph]) -> dict[str, str]:
    """Old name → new, for the latents of one search. A name that another node has is not used."""
    saved, names = NAMES.value, dict[str, str]()
    taken = {name for graph in graphs for name in graph.nodes} if saved else set()
    for old, key in keys(graphs).items() if saved else ():
        if isinstance(new := saved.get(key), str) and new.strip() and new not in taken:
            names[old] = new
            taken.add(new)
    return names


def rename(graphs: Sequence[Graph], latent: str, name: str) -> None:
    """An empty name brings the first one back."""
    name, key = " ".join(name.split())[:LONGEST], keys(graphs).get(latent)
    if key is None or name == latent:
        return
    if any(name in graph.nodes for graph in graphs):
        st.toast(plain(f"Another node is called '{name}'. Choose another name."))
    else:
        NAMES.set({old: text for old, text in (NAMES.value | {key: name}).items() if text})
