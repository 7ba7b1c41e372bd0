"""The "Models" view: both searches, the textbook's model and the user's own, side by side."""

import contextlib
from collections.abc import Collection

import streamlit as st

from engine import Graph, InputError
from engine.core import Edge, chosen, counted, quoted
from engine.formats import load_graph, parse_model, respelled
from explorer import stepper
from explorer.draw.loading import announce_chosen
from explorer.explore import confirming, figures, named, published, state, study, tables, wording
from explorer.explore.analysis import example_model
from explorer.explore.study import Candidate, Survey
from explorer.explore.widgets import STEADY, labelled, scores_download, show_graph, show_notes, show_table, titles
from explorer.shell import navigation
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset, workspace
from explorer.text import plain, shown_errors
from explorer.widgets import latent_names
from explorer.widgets.canvas import EdgeStyle, canvas
from explorer.widgets.downloads import graph_download, table_download
from explorer.widgets.plots import plot

DETAILED = Setting("explore.model", "indicators", choices=tuple(study.TITLES))


def show(table: Dataset, survey: Survey) -> None:
    summary = st.container(gap="xsmall")
    wide = len(table.columns) > 14
    places = [place for _ in range(2) for place in ([st.container(), st.container()] if wide else st.columns(2))]
    given = state.given_models(table)
    models: dict[str, Candidate] = {}
    notes = {}
    for key, place in zip([key for key in study.CARDS if key in given or key != "textbook"], places, strict=False):
        with place, st.container(border=True, gap="xsmall", key=f"explore-{key}"):
            st.markdown(f"**{study.TITLES[key]}** &nbsp; :small[:gray[{wording.ABOUT[key]}]]")
            if (key in study.SEARCHES or key in given) and (model := state.model(table, survey, key)):
                models[key] = model
                _card(table, survey, model)
                notes[key] = st.container(gap="xsmall")
            if key == "own":
                _type_a_model(table, "own" in given and key in models)
    both = [models[key].warnings if key in models else () for key in study.SEARCHES]
    shared = [warning for warning in both[0] if warning in both[1]]
    for key, place in notes.items():
        with place:
            show_notes(warning for warning in models[key].warnings if warning not in shared)
    as_published = published.models(table)
    published.show(table, as_published)
    models |= as_published
    with summary:
        if "plain" in models:
            names = study.short_names(table.columns) | latent_names.given([models["plain"].graph])
            st.markdown(f"**{plain(wording.headline(models['plain'], names))}**")
        show_table(tables.fits(list(models.values())))
        if models.keys() >= study.SEARCHES.keys():
            st.markdown(plain(wording.difference(models)))
        if published.verdict(table):
            st.caption("The published algorithm does not find the graph that its paper reports: see below the models.")
        show_notes(shared)
    if models:
        _details(table, models)
    st.divider()
    confirming.show(table)


def _card(table: Dataset, survey: Survey, model: Candidate) -> None:
    searched, key = model.key in study.SEARCHES, f"explore.{model.key}"
    stability = state.stability(table, model)
    show_graph(table, model, stability, key=key, height=270 if len(table.columns) <= 14 else 340)
    if model.method:
        st.caption(wording.found_by(model))
    with st.container(horizontal=True, gap="xsmall"):
        hint = "Watch the search on this table." if searched else "See whether exact tests could find this graph."
        if st.button("Step through", key=f"{key}.step", help=hint):
            if searched:
                stepper.open_table(table, **state.options().arguments(model.key))
            else:
                stepper.open_graph(model.graph)
        if st.button("Edit", key=f"{key}.edit", help="Open it in the editor. It comes back here as your model."):
            _edit(model.graph, model.claims.undetermined)
        hint = "Change it as text, with other estimators, modification indices and reliability."
        if st.button("Fit further", key=f"{key}.further", help=hint):
            with shown_errors():
                given = model.fit.model
                text = given if isinstance(given, str) else named.as_text(given, model.claims.undetermined)
                named.add(table, model.title, text)
                state.VIEW.set("fit")
                st.rerun()
        names = latent_names.given([model.graph])
        estimates = model.fit.parameters.replace({"lhs": names, "rhs": names})
        graph_download(
            model.graph.renamed(names),
            key=f"{key}.download",
            undetermined=model.claims.renamed(names).leanings,
            stem=model.key,
            label="Download",
            estimates=estimates if isinstance(model.fit.model, Graph) else None,
        )
        job = state.resampling(table, model.key)
        if searched and not stability and not (job and job.active):
            st.button(
                "Check stability",
                key=f"{key}.resample",
                help=wording.RESAMPLING,
                on_click=state.resample,
                args=(table, survey, model),
            )
    if stability:
        st.caption(
            f"Badges and brackets say how often a cluster or link came back; other links did in {STEADY:.0%} or more."
            if labelled(model)
            else "Badges and line widths say how often a cluster or link came back. Point at a link for its figures."
        )
    else:
        state.watch(job)


def _edit(graph: Graph, undetermined: Collection[Edge]) -> None:
    _adopt(graph)
    announce_chosen(graph, undetermined)
    navigation.go("draw")


def _adopt(graph: Graph) -> None:
    current = workspace()
    current.example = None
    current.set_graph(graph)


def _type_a_model(table: Dataset, folded: bool) -> None:
    drawn, typed = workspace().own_graph, state.TYPED_WITH.value == state.typed_mark(table)
    if drawn and not typed and (absent := [name for name in drawn.measured if name not in table.frame]):
        show_notes([f"Your graph cannot be fitted here: this table has no column {quoted(absent)}."])
    if state.TYPED_WITH.value and drawn and not typed:
        show_notes(["This is your graph, which holds no fixed values or labels. Your typed model is kept below."])
    with st.expander("Type another model") if folded else st.container(), st.form("explore.typed", border=False):
        textbook = study.textbook(table)
        example = named.as_text(textbook) if textbook else example_model(table.frame, table.columns)
        text = st.text_area(
            "Type a model in lavaan or DAGitty syntax, or press Edit under another graph",
            state.TYPED.value,
            key="explore.typed.text",
            placeholder=example,
            height=225,
        )
        if st.form_submit_button("Fit it"):
            state.TYPED.set(text)
            with shown_errors():
                _take(text, table)
                st.rerun()


def _take(text: str, table: Dataset) -> None:
    """The text itself is fitted. Other pages get its graph, if it has one and this table has its columns."""
    if not text.strip():
        raise InputError("The box is empty. Type a model, such as the grey one in it.")
    model, graph = parse_model(text)[0], None
    with contextlib.suppress(InputError):  # a loop or an interaction has no graph, and the fit names any other fault
        graph = load_graph(text.encode()).graph
        # lavaan cannot spell every column's name, so its spelling of one stands for it.
        graph = graph.renamed({new: old for old, new in respelled(table.frame.columns, "lavaan").items()})
    if graph and (absent := [name for name in graph.measured if name not in table.frame]):
        raise InputError(
            f"The table has no column {quoted(absent)}. Use {quoted(table.columns, 20)}, or mark it as latent."
        )
    if graph and not graph.measured:
        raise InputError(f"The model names no column. Use some of {quoted(table.columns, 20)}.")
    if graph:
        _adopt(graph)
    state.TYPED_WITH.set(state.typed_mark(table) if isinstance(model, str) else "")


def _details(table: Dataset, models: dict[str, Candidate]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**A closer look at**", width="content")
        key = st.segmented_control(
            "Model",
            list(models),
            format_func=study.TITLES.__getitem__,
            label_visibility="collapsed",
            **DETAILED.bind(among=list(models)),
        )
        model = models[key or next(iter(models))]
        fit = model.fit
        st.space("stretch")
        table_download(
            tables.estimates(model), key="explore.estimates", stem="estimates", label="Download all estimates"
        )
        if model.graph.latents:
            scores_download(table, fit, key="explore.scores")
    links = tables.weights(model, state.stability(table, model))
    show_table(links, most_rows=13)
    errors = "SE is a weight's standard error, which takes the graph as given and the data as roughly Gaussian."
    st.caption(plain(f"{wording.PROBABILITIES * ('Joined' in links)} {errors} {chosen(model.claims.undetermined)}"))
    with st.columns(2, gap="medium")[0]:
        st.caption("Correlations that the model leaves unexplained. Beyond ±0.10 they point to a missing link.")
        residuals = fit.residuals
        figure = figures.heatmap(residuals, titles(table, residuals.columns), strength=residuals.to_numpy() / 0.25)
        plot(figure, key="explore.residuals", height=390)
    if model.transforms:
        with st.expander(f"Curves: how the search read {counted(len(model.transforms), 'column')}"):
            _curves(model)
    if model.runners_up:
        with st.expander(f"Runners-up: {counted(len(model.runners_up), 'other graph')} that the search reached"):
            _runners_up(model)


def _curves(model: Candidate) -> None:
    st.caption("The search read each of these columns through an increasing curve. The fit above uses them as given.")
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(tables.transforms(model), most_rows=10)
    with right:
        curves = {curve.column: curve for curve in model.transforms}
        curve = curves[st.selectbox("Column", list(curves))]
        axes = {"xaxis": {"title": {"text": "As given"}}, "yaxis": {"title": {"text": "As read, in SD"}}}
        line = {"x": curve.given, "y": curve.used, "mode": "lines+markers"}
        plot({"data": [line], "layout": axes}, key="explore.curve", height=260)


def _runners_up(model: Candidate) -> None:
    others = model.runners_up
    number = st.selectbox(
        "Runner-up", range(len(others)), format_func=lambda n: f"{n + 1}: {others[n][1]:.1f} points behind"
    )
    graph, claimed = others[number][0], model.claims.grounds
    loose = [edge for edge in graph.edges if edge not in claimed]
    canvas(
        graph,
        key="explore.runner_up",
        height=280,
        edges=dict.fromkeys(loose, EdgeStyle(undetermined=True)),
        legend=[("undetermined", "not claimed, with the direction in which it was scored")] * bool(loose),
    )
    if st.button("Edit", key="explore.runner_up.edit"):
        _edit(graph, loose)
