"""What stands beside the graph while nothing is picked: the cautions, and the questions to ask next."""

from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st

from engine import samples
from engine.core import and_list
from engine.evaluation import Stability
from explorer.explore import results, views, wording
from explorer.explore.graph import rivals
from explorer.explore.widgets import show_cautions
from explorer.shell.tab import tab
from explorer.shell.workspace import workspace
from explorer.study import Study
from explorer.study.found import Found
from explorer.text import plain

_MOST_TO_NAME = 3


def show(study: Study, found: Found, steady: Stability | None) -> None:
    if study.table.sample:
        st.markdown(plain(samples.table(study.table.sample).about))
    if said := wording.sureness(found, steady):
        st.markdown(f"**How sure?** {plain(said)}")
    show_cautions(wording.cautions(found.warnings))
    st.markdown("**Ask next**")
    with st.container(gap=None, key="explore-leads"):
        for number, (question, follow) in enumerate(_leads(study, found)):
            st.button(plain(question), key=f"explore.lead.{number}", type="tertiary", on_click=follow)


def _leads(study: Study, found: Found) -> Iterator[tuple[str, Callable[[], None]]]:
    graph, table = found.graph, study.table
    sample = samples.table(table.sample) if table.sample else None
    for name in found.unnamed[:_MOST_TO_NAME]:
        yield f"What is {name}? Give it a name", partial(views.pick, found.keys[name])
    if not sample:
        used = f"{len(table.columns)} of {table.frame.shape[1]} columns are in use"
        yield f"{used}. Is the table read as you meant it?", partial(views.go, "table")
    shared = [name for name in graph.measured if len(set(graph.parents(name)) & set(graph.latents)) == 2]
    for name in shared[:1]:
        yield f"Why does {name} belong to two {wording.kinds(study)[0]}?", partial(views.pick, found.keys[name])
    if results.reported(study):
        yield "Why does the published PO-LiNGAM algorithm fail here?", rivals.open_published
    if graph.latents and any(set(graph.children(name)) & set(graph.latents) for name in graph.measured):
        yield "Are these test scores or ratings? Then no column is a cause", partial(views.go, "graph", "known")
    loose = found.claims.undetermined
    for a, b in [edge for edge in loose if set(edge) <= set(graph.latents)][:1]:
        yield f"Do you know which way {a} and {b} are linked?", partial(views.pick, found.keys[a], found.keys[b])
    if any(set(edge) <= set(graph.measured) for edge in loose) and not study.work.known.tiers:
        yield "Do you know what came first? That settles directions", partial(views.go, "graph", "known")
    for by in ([sample.group] if sample and sample.group else table.with_role("group"))[:1]:
        values = table.described.category(by).cat.categories
        groups = f"the two {by}s" if sample and len(values) == 2 else and_list(values, 3)
        yield f"Can {groups} be compared?", partial(views.go, "model", "groups")
    if sample and sample.sequel:
        yield sample.sequel[0], partial(_open_sample, sample.sequel[1])
    yield "Would other rows give the same graph?", partial(views.go, "graph", "stability")
    if not graph.latents or study.work.question.cause:
        yield "What would changing one column do to another?", partial(views.go, "effect")
    yield "Get the report", partial(views.go, "report")


def _open_sample(name: str) -> None:
    workspace().open(tab().studies.sample(name))
