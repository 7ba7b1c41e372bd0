"""The controls that every view of the page shares: which table, which columns, and how to search."""

import streamlit as st

from engine import samples
from engine.evaluation import ALPHAS
from explorer.explore import state
from explorer.explore.study import label
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset, workspace
from explorer.text import plain
from explorer.widgets.pickers import table_picker
from explorer.widgets.table_input import table_input


def menus() -> None:
    table_picker(key="explore.table", width=300)
    # A closed menu draws nothing: its widgets would miss changes made elsewhere, and later send back their old values.
    if (upload := st.popover("Upload", key="explore.upload", on_change="rerun")).open:
        with upload, st.container(width=760):
            table_input("explore.input")
    if (settings := st.popover("Columns and settings", key="explore.settings", on_change="rerun")).open:
        with settings, st.container(width=560):
            _settings(workspace().table)


def _settings(table: Dataset) -> None:
    _columns(table)
    levels = sorted({*ALPHAS, state.ALPHA.value})
    st.selectbox(
        "α: a GIN test is rejected below this p-value", levels, format_func="{:g}".format, **state.ALPHA.bind()
    )
    st.toggle("Refine each result by its fit (beyond the paper)", **state.REFINE.bind())
    _knowledge(table)
    _tiers(table)


def _columns(table: Dataset) -> None:
    usable = [column.name for column in table.described.columns if column.name in table.columns or column.usable]

    def choose(picked: list[str]) -> None:
        workspace().set_table(table.with_columns(name for name in usable if name in picked))

    st.multiselect("Columns to use", usable, **bound("explore.columns", list(table.columns), choose))


def _knowledge(table: Dataset) -> None:
    st.markdown("**What you already know**")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cause, effect = (
            st.selectbox(
                end, table.columns, index=None, format_func=lambda name: label(table, name), placeholder="Column"
            )
            for end in ("Cause", "Effect")
        )
        for verb, setting in (("Forbid", state.FORBIDDEN), ("Require", state.REQUIRED)):
            st.button(
                verb,
                disabled=not cause or not effect or cause == effect,
                on_click=_know,
                args=([cause, effect], setting),
            )
    with st.container(horizontal=True):
        for word, setting in (("never", state.FORBIDDEN), ("always", state.REQUIRED)):
            for number, (a, b) in enumerate(state.known_edges(setting)):
                text = plain(f"{word} {a} → {b}  ✕")
                st.button(text, key=f"explore.{word}.{number}", help="Forget this", on_click=_know, args=([a, b], None))


def _know(edge: list[str], under: Setting[list[list[str]]] | None) -> None:
    """File an edge as forbidden, as required, or as neither."""
    state.TIERS.set([list(tier) for tier in state.tiers()])
    for setting in (state.FORBIDDEN, state.REQUIRED):
        kept = [list(other) for other in state.known_edges(setting) if list(other) != edge]
        setting.set(kept + [edge] * (setting is under))
    state.KNOWN_FOR.set(workspace().table.name)


def _tiers(table: Dataset) -> None:
    """A box for each tier, and an empty one for the next."""
    tiers = [list(tier) for tier in state.tiers()]
    for number, tier in enumerate([*tiers, []]):

        def choose(picked: list[str], number: int = number) -> None:
            _know([], None)
            others = [[name for name in tier if name not in picked] for tier in (*tiers, [])]
            state.TIERS.set([tier for tier in (*others[:number], picked, *others[number + 1 :]) if tier])

        st.multiselect(
            "Then" if number else "Time order: the columns that come first",
            table.columns,
            format_func=lambda name: label(table, name),
            help=None if number else "No column causes an earlier one. Leave out those whose time you do not know.",
            placeholder="Columns",
            **bound(f"explore.tier.{number}", tier, choose),
        )


def about(table: Dataset) -> None:
    if table.sample:
        sample = samples.table(table.sample)
        st.caption(plain(sample.about), help=plain(sample.credit))
    else:
        said = [f"{len(table.frame):,} rows; {len(table.columns)} of {table.frame.shape[1]} columns in use."]
        if table.described.matrix is not None:
            said = [f"A matrix; {len(table.columns)} of its {len(table.frame)} variables in use."]
        said += [f"{name} is offered as the group." for name in table.with_role("group")[:2]]
        said += ["Answers in words were read as numbers."] * any(c.answers for c in table.described.columns)
        st.caption(
            plain(" ".join(said)) + " Check and change that under **Columns**." * (state.VIEW.value != "columns")
        )
    options = state.options()
    known = [f"never {a} → {b}" for a, b in options.forbidden] + [f"always {a} → {b}" for a, b in options.required]
    known += [" before ".join(f"({', '.join(tier)})" for tier in options.tiers)] * (len(options.tiers) > 1)
    if known:
        st.caption(plain(f"The searches take as known: {', '.join(known)}."))
