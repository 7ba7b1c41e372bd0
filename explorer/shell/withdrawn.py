"""What stands in for a page whose study is of a withdrawn sample table: why, and all that the user wrote about it."""

import streamlit as st

from engine import samples
from explorer.study import Study, Work
from explorer.study.names import columns_in
from explorer.study.work import Method, Search
from explorer.text import plain


def show(study: Study) -> None:
    address = samples.withdrawn()[str(study.table.sample)].address
    st.warning(f"[{address}]({address})".join(map(plain, study.table.withdrawn.split(address))))
    said = _said(study.work)
    if not (said or study.work.models):
        return
    st.markdown("**Your work on it is kept.** Upload the data below, and copy from here what you need.")
    for model in study.work.models:
        for title, text in ((model.name, model.text), (f"{model.name}, as last typed", model.draft)):
            if text:
                st.caption(plain(title))
                st.code(text, language=None)
    if said:
        st.code("\n".join(said), language=None)


def _said(work: Work) -> list[str]:
    """A line for each thing but the models."""
    known, asked = work.known, work.question
    lines = [f"Forbidden: {a} → {b}" for a, b in known.forbidden]
    lines += [f"Required: {a} → {b}" for a, b in known.required]
    lines += [f"{a} comes before {b}" for a, b in known.before]
    lines += [f"Tier {number}: {', '.join(tier)}" for number, tier in enumerate(known.tiers, 1)]
    lines += [f"The column {column} is called {name}" for column, name in work.names.items()]
    for key, name in work.latents.items():
        lines.append(f"The hidden cause of {', '.join(sorted(columns_in(key)))} is called {name}")
    if asked.cause and asked.outcome:
        lines.append(f"Question: what does changing {asked.cause} do to {asked.outcome}?")
    for title, own, usual in (("Search", work.search, Search()), ("Fit", work.method, Method())):
        lines += [f"{title}: {name} = {value}" for name, value in vars(own).items() if value != getattr(usual, name)]
    return lines
