"""What the user knows about time and causes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.core import Edge
from explorer.explore.widgets import search_setting
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Known, Study
from explorer.study.found import Found
from explorer.study.work import Relation
from explorer.text import plain

_WORDS: dict[Relation, str] = {
    "required": "{} causes {}",
    "forbidden": "{} does not directly cause {}",
    "before": "{} comes before {}",
}


def tell(relation: Relation | None, *pairs: Edge) -> None:
    """Record what the user knows about two nodes, given by their keys. None takes back what was said."""
    change = {"required": "direct a link", "forbidden": "forbid a link", "before": "say what comes first"}

    def told(study: Study) -> Study:
        known = study.work.known.told(relation, *pairs)
        return study.changed(change.get(relation or "", "take back what you said"), known=known)

    change_study(told)


def statements(study: Study, found: Found | None) -> Iterator[tuple[Relation, Edge, Edge, str]]:
    """Each statement that the user has made, with its keys, its nodes' names and its words."""
    known = study.work.known
    keys = [key for relation in _WORDS for pair in getattr(known, relation) for key in pair]
    called = study.names | (found.nodes(keys) if found else {})
    for relation, words in _WORDS.items():
        for a, b in (pairs := getattr(known, relation)):
            ends = called.get(a, "an earlier hidden cause"), called.get(b, "an earlier hidden cause")
            if relation != "forbidden" or (b, a) not in pairs:
                yield relation, (a, b), ends, words.format(*ends)
            elif pairs.index((a, b)) < pairs.index((b, a)):
                yield relation, (a, b), ends, "{} and {} have no direct link".format(*ends)


def said_of(study: Study, found: Found | None, ends: Edge | None = None, only: Relation | None = None) -> bool:
    """Show what was said, of these two nodes or of any, with a way to take it back. False if nothing was."""
    shown = False
    with st.container(gap=None, key="explore-said"):
        for number, (relation, keys, nodes, words) in enumerate(statements(study, found)):
            if (ends is None or {*ends} == {*nodes}) and only in (None, relation):
                text, shown = plain(f"You said: {words}  ✕"), True
                st.button(text, f"explore.said.{number}", "Take this back", tell, (None, keys), type="tertiary")
    return shown


def show(study: Study, found: Found | None) -> None:
    st.markdown("The search obeys what you say here. To direct or forbid a link of the graph, you can also click it.")
    _tiers(study)
    tied = search_setting(study, "indicators_only", "change what columns may cause")
    st.toggle("No column causes anything, as with test scores", **tied)
    with st.expander("Any two columns"):
        cause, effect = (
            st.selectbox(end, study.table.columns, None, study.names.__getitem__, placeholder="A column")
            for end in ("Cause", "Effect")
        )
        with st.container(horizontal=True):
            for verb, relation in (("Require", "required"), ("Forbid", "forbidden")):
                unset = not cause or not effect or cause == effect
                st.button(verb, disabled=unset, on_click=_tell_one_way, args=(relation, (cause, effect)))
    said_of(study, found)


def _tell_one_way(relation: Relation, pair: Edge) -> None:
    """Forbidding one direction leaves the other forbidden if it was."""

    def told(study: Study) -> Study:
        both = relation == "forbidden" and pair[::-1] in study.work.known.forbidden
        known = study.work.known.told(relation, pair, *[(pair[1], pair[0])] * both)
        return study.changed("say what you know of a link", known=known)

    change_study(told)


def _tiers(study: Study) -> None:
    """A box for each tier, and an empty one for the next. A column that is not in use keeps its place."""
    columns = study.table.columns
    for number, tier in enumerate([*study.work.known.tiers, ()]):

        def placed(study: Study, picked: list[str], number: int = number) -> Study:
            known: Known = study.work.known
            tiers = [[name for name in tier if name not in picked] for tier in (*known.tiers, ())]
            number = min(number, len(tiers) - 1)
            tiers[number] = [*(name for name in tiers[number] if name not in columns), *picked]
            # One tier alone says nothing. So adding the first tier adds a second, and removing the first removes the
            # second.
            if not known.tiers:
                tiers.append([name for name in columns if name not in picked])
            if number == 0 and not picked and len(known.tiers) <= 2:
                tiers = []
            return study.changed(
                "change the time order", known=replace(known, tiers=tuple(map(tuple, filter(None, tiers))))
            )

        st.multiselect(
            "Then" if number else "Time order: the columns that come first",
            columns,
            format_func=study.names.__getitem__,
            help=None if number else "No column causes an earlier one. Take out those whose time you do not know.",
            placeholder="Columns",
            **bound(
                f"explore.tier.{number}", [name for name in tier if name in columns], partial(change_study, placed)
            ),
        )
