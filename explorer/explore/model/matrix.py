"""What the page offers for a table that is a correlation or covariance matrix."""

from typing import Any

import streamlit as st

from engine import find_factors
from explorer.explore.model.method_input import set_method
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Study


def ask_rows(study: Study) -> None:
    table, rows = study.table, study.work.method.rows
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input(
            "This table is a correlation or covariance matrix. How many rows (n) did it come from?",
            min_value=2,
            max_value=10**9,
            value=None,
            placeholder="n",
            width=560,
            **bound("explore.method.rows", rows or None, lambda new: set_method(rows=new)),
        )
        if rows and len(table.columns) > 2:
            spec = Spec(find_factors, table.described.matrix, rows)
            graph = jobs.compute("explore.matrix_factors", spec, title="Looking for factors")
            if graph and not graph.latents:
                st.caption("No common factor shows in it.")
            elif graph:
                count, hint = len(graph.latents), "A matrix can show factors, but never the direction of a cause."
                title = f"Fit the {count} factors found in it" if count > 1 else "Fit the factor found in it"
                added = Study.with_model, "Factors found", study.as_text(graph)
                kind: Any = "secondary" if study.work.models else "primary"
                st.button(title, help=hint, type=kind, on_click=change_study, args=added)
