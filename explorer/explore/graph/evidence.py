"""The evidence for the link or the node that was clicked, and the controls for saying what one knows about it."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from engine import samples
from engine.core import Edge, and_list, percent
from engine.evaluation import Stability
from engine.polingam import GROUNDS
from explorer.explore import tables, views, wording
from explorer.explore.graph.knowledge import said_of, tell
from explorer.explore.widgets import show_cautions
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study, workspace
from explorer.study import Study, names
from explorer.study.found import Found
from explorer.text import plain, plot_text
from explorer.widgets.plots import plot
from explorer.widgets.table_input import revise

_MOST_POINTS = 1500
_MOST_LISTED = 8


def picked(found: Found) -> tuple[str, ...]:
    """One node, or the two ends of a link as the graph has it, or two nodes that it does not join, or nothing."""
    keys = [key for key in views.PICKED.value[:2] if isinstance(key, str)]
    nodes = tuple(found.nodes(keys).values())
    if len(nodes) != len(keys) or len(set(nodes)) < len(nodes):
        return ()
    return nodes[::-1] if nodes[::-1] in (*found.graph.edges, *found.graph.bidirected) else nodes


def chooser(found: Found, chosen: tuple[str, ...]) -> None:
    """A menu that does the same as a click, for the keyboard and for a crowded graph."""
    graph = found.graph
    titles: dict[tuple[str, ...], str] = {(name,): name for name in (*graph.latents, *graph.measured)}
    titles |= {edge: wording.link(graph, edge, found.claims.undetermined) for edge in (*graph.edges, *graph.bidirected)}
    titles = titles if not chosen or chosen in titles else {chosen: " and ".join(chosen)} | titles
    by_title = {title: ends for ends, title in titles.items()}

    def choose(title: str | None) -> None:
        views.pick(*(found.keys[name] for name in by_title.get(title or "", ())))

    st.selectbox(
        "Evidence for",
        list(by_title),
        index=None,
        placeholder="Click a link or a node for its evidence",
        label_visibility="collapsed",
        **bound("explore.picked", titles.get(chosen), choose, clearable=True),
    )


def show(study: Study, found: Found, chosen: tuple[str, ...], steady: Stability | None) -> None:
    if len(chosen) == 2:
        _link(study, found, (chosen[0], chosen[1]), steady)
    elif chosen[0] in found.graph.latents:
        _latent(study, found, chosen[0], steady)
    else:
        _column(study, found, chosen[0])
    st.button("← Back to the questions", type="tertiary", on_click=views.pick)


def _link(study: Study, found: Found, ends: Edge, steady: Stability | None) -> None:
    keys = found.keys[ends[0]], found.keys[ends[1]]
    linked = ends in (*found.graph.edges, *found.graph.bidirected)
    for question, answer in _of_link(found, ends, steady) if linked else [("", "These two are not directly linked.")]:
        st.markdown(f"{f'**{question}** ' * bool(question)}{plain(answer)}")
    if said_of(study, found, ends):
        show_cautions(said for said in found.warnings if said.code == "knowledge-conflict")
        return
    st.markdown("**Do you know better?**")
    with st.container(gap=None, key="explore-choices"):
        for (a, b), pair in ((ends, keys), (ends[::-1], keys[::-1])):
            st.button(plain(f"Direct it: {a} causes {b}"), type="tertiary", on_click=tell, args=("required", pair))
        st.button(
            "Forbid it: there is no direct link", type="tertiary", on_click=tell, args=("forbidden", keys, keys[::-1])
        )
    if (menu := st.popover("Show the data", key="explore.scatter", on_change="rerun")).open:
        with menu, st.container(width=460):
            _scatter(study, found, ends)


def _of_link(found: Found, ends: Edge, steady: Stability | None) -> list[tuple[str, str]]:
    (a, b), arrow = ends, ends in found.graph.edges
    kind, rows = "weight" if arrow else "covariance", found.fit.estimates.to_dict("records")
    row = next(row for row in rows if (row["kind"], row["from"], row["to"]) == (kind, a, b))
    size, between = row["standardised"], tables.interval(row["standardised lower"], row["standardised upper"])
    figures = f"{size:z.2f}" + f" (95% interval {between})" * bool(between)
    if arrow:
        said = [("How strong?", f"Its standardised weight is {figures}{_sign(row)}.")]
        if joined := found.claims.link(ends):
            doubt = "The weight assumes the graph, while this probability allows that the graph may be wrong."
            said.append(("How sure?", f"The probability of a direct link is {joined}. {doubt}"))
        said.append(("Which way?", _direction(found, ends)))
    else:
        said = [
            ("How strong?", f"They go together beyond what the arrows explain, with a correlation of {figures}."),
            ("Which way?", "Either may cause the other, or something else both. The search gives no probability."),
        ]
    if steady and ends in steady.links:
        said.append(("Does it come back?", f"It did in {steady.links[ends]:.0%} of {steady.resamples:,} resamples."))
    return said


def _sign(row: Mapping[Any, Any]) -> str:
    if math.isnan(row["estimate"]):  # a category's link has a size, and no sign
        return ""
    if row["standardised lower"] < 0 < row["standardised upper"]:
        return ", so the linear effect may be zero"
    return f": as one rises, the other {'rises too' if row['standardised'] > 0 else 'falls'}"


def _direction(found: Found, edge: Edge) -> str:
    belief, (a, b) = found.claims.beliefs[edge], edge
    known = math.isfinite(belief.direction)
    if edge in found.claims.undetermined and known:
        forth, back = percent(belief.direction), percent(belief.reverse)
        odds = f"{a} is a cause of {b} with probability {forth}, and the reverse with {back}"
        return f"The data cannot tell. {odds}. Otherwise neither causes the other."
    if edge in found.claims.undetermined:
        return "The data cannot tell."
    if belief.ground == "knowledge":
        return f"From {a} to {b}, by what you know."
    odds = f", with probability {percent(belief.direction)}" if known else ""
    return f"From {a} to {b}{odds}." + (f" That rests on {GROUNDS[belief.ground]}." if belief.ground else "")


def _scatter(study: Study, found: Found, ends: Edge) -> None:
    """A latent is drawn by its estimated scores."""
    hidden = [name for name in ends if name in found.graph.latents]
    frame = study.rows.of(found.graph).counted().full[[name for name in ends if name not in hidden]]
    frame = (frame.join(found.fit.scores[hidden]) if hidden else frame).dropna()
    some = frame.iloc[:: math.ceil(len(frame) / _MOST_POINTS) or 1]
    x, y = (some[name] if pd.api.types.is_numeric_dtype(some[name]) else some[name].map(plot_text) for name in ends)
    points = {"x": x, "y": y, "mode": "markers", "hoverinfo": "skip", "marker": {"size": 5, "opacity": 0.4}}
    axes = {
        f"{axis}axis": {"title": {"text": plot_text(name + ", estimated" * (name in hidden))}, "zeroline": False}
        for axis, name in zip("xy", ends, strict=True)
    }
    plot({"data": [points], "layout": axes | {"margin": {"t": 4}}}, key="explore.points", height=340)


def _latent(study: Study, found: Found, name: str, steady: Stability | None) -> None:
    def rename(new: str) -> None:
        change_study(Study.with_latent_name, found.latent_keys, name, new)

    tied = bound("explore.latent_name", name * (name not in found.unnamed), rename, typed=True)
    st.text_input("Its name", max_chars=names.LONGEST, placeholder="What do these have in common?", **tied)
    edges = [(name, child) for child in found.graph.children(name)]
    odds = [found.claims.beliefs[edge].link for edge in edges if found.claims.link(edge)]
    said = "Nobody measured it. It is inferred from what its effects, listed below, have in common."
    if odds:
        said += f" Its links have a probability of {wording.between(odds)}."
    if name in found.panel.ghosts:
        said += " It is only assumed: with so few children, no test could confirm it."
    if steady and name in steady.clusters:
        said += f" It came back in {steady.clusters[name]:.0%} of {steady.resamples:,} resamples."
    st.markdown(plain(said))
    items = names.items(list(study.names), study.table.labels)
    _links_of(found, name, {short: items[column] if "…" in short else short for column, short in study.names.items()})


def _column(study: Study, found: Found, name: str) -> None:
    column, graph, weights = found.keys[name], found.graph, found.fit.weights
    if (full := wording.in_full(study, column)) != name:
        st.caption(plain(full))
    if len(factors := [parent for parent in graph.parents(name) if parent in graph.latents]) > 1:
        factors.sort(key=lambda factor: -abs(weights[factor, name]))
        both = and_list(f"{factor} ({weights[factor, name]:z.2f})" for factor in factors)
        others = and_list((child for child in graph.children(factors[1]) if child != name), 3)
        more = "more" if weights[factors[0], name] * weights[factors[1], name] > 0 else "less"
        why = f"It goes with {others} {more} than {factors[0]} alone would explain."
        st.markdown(plain(f"{name} draws on {both}. {why}"))
    if study.table.sample and (remark := samples.table(study.table.sample).remarks.get(column)):
        st.markdown(plain(remark))
    _links_of(found, name, {})
    tied = bound("explore.column_name", name, lambda new: change_study(Study.with_column_name, column, new), typed=True)
    st.text_input("Its short name", max_chars=names.LONGEST, **tied)
    st.button("Leave this column out", on_click=_leave_out, args=(column, name))


def _leave_out(column: str, name: str) -> None:
    table = workspace().table
    revise(table.with_columns(other for other in table.columns if other != column), f"leave out {name}")


def _links_of(found: Found, name: str, in_full: Mapping[str, str]) -> None:
    sizes = {edge: size for edge, size in (found.fit.weights | found.fit.correlations).items() if name in edge}
    own = [edge for edge in (*found.graph.edges, *found.graph.bidirected) if edge in sizes]
    own.sort(key=lambda edge: (edge not in found.graph.edges, -abs(sizes[edge])))
    with st.container(gap=None, key="explore-choices"):
        for number, edge in enumerate(own[:_MOST_LISTED]):
            link = in_full.get(edge[1]) or wording.link(found.graph, edge, found.claims.undetermined)
            text = plain(f"{link}: {sizes[edge]:z.2f}")
            keys = tuple(found.keys[end] for end in edge)
            st.button(text, key=f"explore.link.{number}", type="tertiary", on_click=views.pick, args=keys)
    if len(own) > _MOST_LISTED or not own:
        st.caption(f"{len(own) - _MOST_LISTED} weaker ones are under All links." if own else "It is linked to nothing.")
