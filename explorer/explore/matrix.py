"""What the page offers for a table that is a correlation or covariance matrix."""

import streamlit as st

from engine import find_factors
from explorer.explore import named
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.workspace import Dataset
from explorer.text import shown_errors


def ask_rows(table: Dataset) -> None:
    rows = named.method(table).rows
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input(
            "This table is a correlation or covariance matrix. How many rows (n) did it come from?",
            min_value=2,
            max_value=10**9,
            value=None,
            placeholder="n",
            width=560,
            **bound("explore.method.rows", rows or None, lambda new: named.set_method(table, rows=new)),
        )
        if rows and len(table.columns) > 2:
            spec = Spec(find_factors, table.described.matrix, rows)
            graph = jobs.compute("explore.matrix_factors", spec, title="Looking for factors")
            if graph and not graph.latents:
                st.caption("No common factor shows in it.")
            elif graph:
                count, hint = len(graph.latents), "A matrix can show factors, but never the direction of a cause."
                fresh = not any(model.text.strip() for model in named.models(table))
                title = f"Fit the {count} factors found in it" if count > 1 else "Fit the factor found in it"
                if st.button(title, help=hint, type="primary" if fresh else "secondary"):
                    with shown_errors():
                        named.add(table, "Factors found", named.as_text(graph))
                        st.rerun()
