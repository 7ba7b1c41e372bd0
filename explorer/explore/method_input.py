"""The controls for how models are fitted, and the page's suggestion."""

from functools import partial
from typing import Any

import streamlit as st

from engine import InputError
from engine.sem import EQUALITIES, Advice, advise
from explorer.explore import named, study
from explorer.explore.analysis import BOOTSTRAP_SAMPLES
from explorer.explore.fit_wording import ESTIMATORS
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.workspace import Dataset
from explorer.text import plain

_SHARED = {"residual.covariances": "residual covariances", "means": "factor means"}
_SHARED |= {"composite.weights": "composites' weights"}
_SHARED |= {"lv.variances": "factor variances", "lv.covariances": "factor covariances"}


def _tied(table: Dataset, field: str, value: Any, **more: Any) -> dict[str, Any]:
    def change(chosen: Any) -> None:
        named.set_method(table, **{field: tuple(chosen) if isinstance(chosen, list) else chosen})

    return bound(f"explore.method.{field}", value, change, **more)


def menu(table: Dataset, *, groups: bool = True) -> None:
    method = named.method(table)
    # The label stays the same, because a popover closes when its label changes.
    popover = st.popover("Estimator and covariates", key="explore.method", on_change="rerun")
    if not popover.open:
        return
    with popover, st.container(width=480):
        st.radio(
            "Estimator", ESTIMATORS, format_func=ESTIMATORS.__getitem__, **_tied(table, "estimator", method.estimator)
        )
        st.toggle("Use rows that have gaps (FIML, or pair by pair with WLSMV)", **_tied(table, "gaps", method.gaps))
        st.multiselect(
            "Adjust for",
            list(table.frame.columns),
            placeholder="Covariates, such as age",
            help="Every column of the model is regressed on these.",
            **_tied(table, "adjust", list(method.adjust)),
        )
        if groups:
            st.toggle(
                f"Bootstrap the intervals ({BOOTSTRAP_SAMPLES:,} samples)",
                help="Best for an indirect effect, or any other product of parameters.",
                **_tied(table, "bootstrap", method.bootstrap),
            )
            choices = list(dict.fromkeys(["", *study.group_columns(table), method.group]))
            group = _tied(table, "group", method.group)
            st.selectbox("Fit each group of", choices, format_func=lambda name: name or "No groups", **group)
        if groups and method.group:
            shared = _tied(table, "equal", list(method.equal))
            st.multiselect("The groups share", EQUALITIES, format_func=lambda kind: _SHARED.get(kind, kind), **shared)


def _advice(table: Dataset, columns: tuple[str, ...]) -> Advice | None:
    try:
        return advise(table.described, columns)
    except InputError:  # the fit itself says what is wrong with a column
        return None


def suggestion(table: Dataset, columns: tuple[str, ...]) -> None:
    """Say what suits these columns, if it is not what is in use."""
    advice, method = jobs.compute("explore.advice", Spec(_advice, table, columns)), named.method(table)
    if not advice or not advice.reasons or (advice.ordered and set(advice.ordered).isdisjoint(method.ordinal)):
        return
    gaps = method.gaps or advice.missing != "listwise"
    if (advice.estimator, gaps) != (method.estimator, method.gaps):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"**Suggested for this table.** {plain(' '.join(advice.reasons))}")
            title = (
                advice.estimator + {"listwise": "", "fiml": " with FIML", "pairwise": ", pair by pair"}[advice.missing]
            )
            st.button(f"Use {title}", on_click=partial(named.set_method, table, estimator=advice.estimator, gaps=gaps))
