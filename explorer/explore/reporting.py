"""The "Report" view: gather what the page has found, and offer it as one file."""

import re
from pathlib import PurePath

import streamlit as st

from explorer.explore import confirming, effect_state, groups, named, published, state, study
from explorer.explore.report import html_report
from explorer.explore.script import python_lines
from explorer.explore.study import Findings, Grouped, Survey
from explorer.shell.workspace import Dataset
from explorer.text import plain


def show(table: Dataset, survey: Survey | None) -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.markdown(
            "**One HTML file** that opens anywhere, with no network. It holds the settings, the notes on the data, "
            "the figures, each model with its lavaan syntax, and the Python lines beside this. No rows are in it."
        )
        with st.container():
            findings = _gather(table, survey)
        stem = re.sub(r"\W+", "_", table.sample or PurePath(table.name).stem)
        st.download_button(
            "Download the report",
            lambda: html_report(findings),
            f"{stem}_report.html",
            "text/html",
            on_click="ignore",
            type="primary",
            disabled=state.busy(),
        )
        _contents(table, survey, findings)
    with right:
        st.markdown("**Repeat this analysis in Python**")
        st.code(python_lines(findings), language="python", wrap_lines=True)


def _gather(table: Dataset, survey: Survey | None) -> Findings:
    results = (
        [state.model(table, survey, key) for key in [*study.SEARCHES, *state.given_models(table)]] if survey else []
    )
    models = {model.key: model for model in results if model} | (published.models(table) if survey else {})
    fingerprint, key, by = [*map(str, groups.SHOWN.value), "", "", ""][:3]
    grouped = fingerprint == table.fingerprint and by in table.frame and key in (*models, "named")
    compared = groups.comparison(table, models[key], by) if grouped and key in models else None
    source = effect_state.source(table, survey) if survey and effect_state.question(table).cause else None
    return Findings(
        table=table,
        survey=survey,
        options=state.options(),
        pairs=state.pairs(table, survey) if survey and len(table.columns) > 2 else None,
        models=models,
        resamples=state.RESAMPLES.value,
        seed=state.SEED.value,
        stability={key: found for key in models if (found := state.stability(table, models[key], watching=True))},
        sweeps={key: points for key in models if (points := state.watch(state.sweeping(table, key)))},
        groups=Grouped(key, by, compared) if compared else None,
        named=named.analyses(table) if named.touched(table) else None,
        invariance=groups.tested(table, models.get(key), by) if grouped else None,
        confirmed=confirming.latest(table),
        effect=source and effect_state.answered(table, source),
    )


def _contents(table: Dataset, survey: Survey | None, findings: Findings) -> None:
    lines = [
        f"✓ {model.title}" + ", with its stability" * (key in findings.stability)
        for key, model in findings.models.items()
    ]
    lines += [f"✓ {name}, from the Fit view" for name in (findings.named.done if findings.named else ())]
    if findings.effect:
        lines.append(f"✓ The effect of {findings.effect.effect.cause} on {findings.effect.effect.outcome}")
    if findings.invariance:
        lines.append("✓ Measurement invariance")
    if findings.confirmed:
        lines.append("✓ Confirmation on other rows")
    if findings.sweeps:
        lines.append("✓ The search at other α")
    if findings.groups:
        lines.append(f"✓ Groups by {findings.groups.by}")
    st.markdown(plain("\n".join(lines)))
    st.caption("What you do under Fit, Stability, Groups and Effect is added, and so is a confirmation.")
    for key, model in findings.models.items():
        job = state.resampling(table, key)
        if survey and key in study.SEARCHES and key not in findings.stability and not (job and job.active):
            st.button(f"Add stability: {model.title.lower()}", on_click=state.resample, args=(table, survey, model))
