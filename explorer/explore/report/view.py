"""The Report view: the study as one file to keep, and as Python to repeat."""

import streamlit as st

from engine.core import and_list
from explorer.explore import views
from explorer.explore.report.document import html_report
from explorer.explore.report.findings import Findings, gather
from explorer.explore.report.script import python_lines
from explorer.shell import jobs
from explorer.shell.menu import file_stem
from explorer.study import Study

PARTS = {"report": "The report", "python": "The same in Python"}


def show(study: Study) -> None:
    top = st.container()
    findings = gather(study)
    if jobs.awaited("explore."):
        return
    with top:
        views.answer(f"The report holds {and_list(_contents(findings))}. It is one file, with none of your rows.")
    page = html_report(findings)
    with st.container(horizontal=True, vertical_alignment="center"):
        name = f"{file_stem(study)}_report.html"
        st.download_button("Download the report", page, name, "text/html", on_click="ignore", type="primary")
        part = views.parts(PARTS)
    if part == "python":
        st.code(python_lines(findings), language="python", wrap_lines=True)
    else:
        st.iframe(page, height=530, alt="The report")


def _contents(findings: Findings) -> list[str]:
    parts = {
        "the graph": findings.found,
        "the effect": findings.answered,
        "your models": findings.models,
        "the groups": findings.compared,
        "other methods": findings.rivals,
        "the checks on other rows": findings.stability or findings.confirmation or findings.sweep,
        "the table's description": True,
    }
    return [part for part, present in parts.items() if present]
