"""The controls for how models are fitted, and the page's suggestion."""

from dataclasses import replace
from typing import Any

import streamlit as st

from engine import InputError
from engine.sem import EQUALITIES, Advice, advise
from explorer.explore.fit_wording import ESTIMATORS
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.study.rows import BOOTSTRAP_SAMPLES, Rows
from explorer.text import plain

_SHARED = {"residual.covariances": "residual covariances", "means": "factor means"}
_SHARED |= {"composite.weights": "composites' weights"}
_SHARED |= {"lv.variances": "factor variances", "lv.covariances": "factor covariances"}


def set_method(**fields: Any) -> None:
    change_study(
        lambda study: study.changed("change how models are fitted", method=replace(study.work.method, **fields))
    )


def _tied(field: str, value: Any) -> dict[str, Any]:
    return bound(
        f"explore.method.{field}",
        value,
        lambda new: set_method(**{field: tuple(new) if isinstance(new, list) else new}),
    )


def menu(study: Study) -> None:
    method, called = study.work.method, study.names.__getitem__
    # The label stays the same, because a popover closes when its label changes.
    popover = st.popover("Estimator and covariates", key="explore.method", on_change="rerun", type="tertiary")
    if not popover.open:
        return
    with popover, st.container(width=480):
        st.radio("Estimator", ESTIMATORS, format_func=ESTIMATORS.__getitem__, **_tied("estimator", method.estimator))
        st.multiselect(
            "Adjust for",
            list(study.names),
            format_func=called,
            placeholder="Covariates, such as age",
            help="Every column of the model is regressed on these.",
            **_tied("adjust", [name for name in method.adjust if name in study.names]),
        )
        st.toggle(
            f"Bootstrap the intervals ({BOOTSTRAP_SAMPLES:,} samples)",
            help="Best for an indirect effect, or any other product of parameters.",
            **_tied("bootstrap", method.bootstrap),
        )
        group = method.group * (method.group in study.names)
        choices = list(dict.fromkeys(["", *study.table.group_columns, group]))
        titles = {name: called(name) if name else "No groups" for name in choices}
        st.selectbox("Fit each group of", choices, format_func=titles.__getitem__, **_tied("group", group))
        if group:
            shared = _tied("equal", [kind for kind in method.equal if kind in EQUALITIES])
            st.multiselect("The groups share", EQUALITIES, format_func=lambda kind: _SHARED.get(kind, kind), **shared)


def _advice(rows: Rows, columns: tuple[str, ...]) -> Advice | None:
    try:
        advice = advise(rows.data, columns)
    except InputError:  # the fit itself says what is wrong with a column
        return None
    return None if advice.ordered and "ordinal" not in map(rows.data.type_of, advice.ordered) else advice


def suggestion(study: Study, columns: tuple[str, ...]) -> None:
    """Say which estimator suits these columns, if plain ML is in use and does not."""
    if study.work.method.estimator != "ML":
        return
    advice = jobs.compute("explore.advice", Spec(_advice, study.rows, columns))
    if advice and advice.estimator != "ML" and advice.reasons and advice.estimator in advice.reasons[0]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(plain(f"{advice.estimator} would be more accurate here. {advice.reasons[0]}"), width="content")
            st.button(f"Use {advice.estimator}", on_click=set_method, kwargs={"estimator": advice.estimator})
