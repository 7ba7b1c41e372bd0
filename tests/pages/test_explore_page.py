"""The "Explore data" page, and the report that it makes."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from explorer.explore.placing import in_a_row

import engine
from engine import Graph, fit, read_table, samples, simulate
from engine.core.progress import silent
from engine.evaluation.stability import bootstrap, sweep_alpha
from engine.polingam import Belief, Discovery
from engine.sem.groups import compare_groups
from explorer.explore import figures, study, tables, wording
from explorer.explore.report import html_report
from explorer.shell.workspace import Dataset, Workspace
from explorer.text import plain

VIEWS = ("columns", "overview", "tests", "models", "fit", "stability", "groups", "effect", "report")
HS = Dataset.from_sample("holzinger_swineford")
ODD_NAMES = ["<script>alert(1)</script>", "**a** 'b' \"c\"", "L1", "{{ 7*7 }} 身高"]


def odd_frame():
    graph = Graph(edges=[("F", name) for name in ODD_NAMES], latents="F")
    frame = simulate(graph, 400).assign(arm=["<i>x</i>", "y"] * 200)
    frame.loc[5, "L1"] = np.nan
    return frame


def settled(page):
    """Run the page again until none of its jobs is left."""
    while True:
        before = dict(page.session_state["jobs"]) if "jobs" in page.session_state else {}
        assert all(job.wait(120) for job in before.values())
        assert not page.run().exception
        if "jobs" not in page.session_state or page.session_state["jobs"] == before:
            return page


@pytest.fixture
def explore(open_page):
    def show(view, table=HS, **settings):
        workspace = Workspace(table=table)
        workspace.settings = {"explore.view": view, **settings}
        return settled(open_page("explore", workspace))

    return show


def press(page, label):
    next(button for button in page.button if button.label == label).click().run()
    return settled(page)


def fit_table(page):
    return page.dataframe[0].value.set_index("Model")


def test_it_opens_on_what_was_found_and_says_how(open_page):
    page = settled(open_page("explore"))
    fits = fit_table(page)
    methods = fits.loc[["Plain search", "As published", "The paper's graph"], "Method"].tolist()
    assert methods == ["factor analysis", "PO-LiNGAM's phases", "given"]
    assert fits.loc["The paper's graph", "χ²"] == "85.306"
    assert any("We could not reproduce that" in part.value for part in page.markdown)


def test_the_overview_has_the_real_names(explore):
    columns = explore("overview").dataframe[0].value
    assert columns["Column"][1] == "x2 Cubes"
    assert columns["Mean"][0] == "4.936"


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("count", [0, 1, 2, 4])
def test_every_view_takes_an_upload_with_odd_names_and_few_columns(explore, view, count):
    page = explore(view, Dataset(name="<b>.csv", frame=odd_frame(), columns=tuple(ODD_NAMES[:count])))
    assert not page.error
    assert any(plain("1 of 400 rows have gaps") in caption.value for caption in page.caption) == (
        count == 4 and view not in ("columns", "fit")
    )


def test_an_unusable_column_is_named(explore):
    page = explore("models", Dataset(name="t", frame=odd_frame().assign(flat=1), columns=("L1", "flat")))
    assert plain("'flat' is constant") in page.error[0].value


def test_the_bench_runs_the_chosen_test(explore):
    assert "Holds" in explore("tests").success[0].value
    assert "Rejected" in explore("tests", **{"_explore.y": ["x1", "x7"]}).warning[0].value


def test_the_bench_says_when_z_is_too_weak_to_decide(explore):
    chosen = {"_explore.y": ["X1", "X5", "X6"], "_explore.z": ["X1"]}
    page = explore("tests", Dataset.from_sample("second_order_skewed"), **chosen)
    assert "Undecided" in page.info[0].value
    assert not page.success


def test_a_typed_model_joins_the_table_of_fit(explore):
    page = explore("models")
    assert fit_table(page).loc["Textbook model", ["χ²", "df", "CFI"]].tolist() == ["85.306", "24", "0.931"]
    page.text_area[0].set_value("v =~ x1 + x2 + nine")
    next(button for button in page.button if button.label == "Fit it").click().run()
    assert plain("no column 'nine'") in page.error[0].value
    assert page.text_area[0].value == "v =~ x1 + x2 + nine"
    page.text_area[0].set_value("v =~ x1 + x2 + x3 + x9\nt =~ x4 + x5 + x6\ns =~ x7 + x8 + x9")
    assert fit_table(press(page, "Fit it")).loc["Your model", "χ²"] == "52.382"
    page.text_area[0].set_value("v =~ x1 + x2 + x3 + x9")
    assert fit_table(press(page, "Fit it")).loc["Your model", "Note"] == "not comparable"


def test_the_textbook_model_follows_the_chosen_columns():
    model = study.textbook(HS.with_columns(["x1", "x2", "x3", "x4", "x5"]))
    assert (set(model.latents), len(model.edges), model.bidirected) == (
        {"visual", "textual"},
        5,
        (("textual", "visual"),),
    )
    assert study.textbook(HS.with_columns(["ageyr"])) is None


def test_groups_open_on_the_two_schools(explore):
    page = explore("groups", **{"explore.group_model": "textbook"})
    steps, *_, fits, _ = (table.value for table in page.dataframe)
    assert steps["χ²"].tolist()[:3] == ["115.851", "124.044", "164.103"]
    assert any(plain("x3 (Lozenges) runs higher in Pasteur") in text.value for text in page.markdown)
    assert fits[["Rows", "χ²"]].to_numpy().tolist()[2] == ["301", "115.851"]
    assert fits["Group"].tolist()[:2] == ["Grant-White", "Pasteur"]


@pytest.mark.parametrize("between", [[("L1", "L2"), ("L2", "L3")], [("L2", "L1")], [("L3", "L2")]])
@pytest.mark.parametrize("latents", [("L1", "L2", "L3"), ("L3", "L2", "L1")])
def test_graphs_of_the_same_factors_do_not_mirror_each_other(between, latents):
    loadings = [(f"L{n // 3 + 1}", f"x{n + 1}") for n in range(9)]
    graph = Graph(latents, [*loadings, *between], latents=latents)
    places = in_a_row(fit(graph, HS.numbers), tuple(between))
    assert places["L1"][0] < places["L3"][0]


def test_the_reason_for_a_difference_names_edges_and_the_better_fit():
    chain = Graph(edges=[(f"x{n}", f"x{n + 1}") for n in range(1, 9)])
    textbook = study.stated(HS, "indicators", samples.table(HS.sample).model)
    text = wording.difference({"indicators": textbook, "plain": study.stated(HS, "plain", chain)})
    assert "8 links in which a column may be the cause (such as x1 → x2" in text
    assert "indicators-only model fits better" in text
    assert "alike" in wording.difference({"indicators": textbook, "plain": textbook})


def test_histograms_give_each_step_of_a_scale_its_own_bar():
    counts, edges = figures.bins(np.array([1.0, 2, 2, 3, 5, 5, 5]))
    assert (counts.tolist(), edges[0]) == ([1, 2, 1, 0, 3], 0.5)


@pytest.mark.own_seed
def test_the_report_keeps_names_as_text_and_its_python_repeats_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    odd_frame().to_csv("it's.csv", index=False, na_rep="-7777")
    reading = {"missing": ["-7777"]}
    table = Dataset(
        name="it's.csv",
        frame=read_table("it's.csv", **reading).full,
        columns=tuple(ODD_NAMES),
        notes=("<u>note",),
        reading=reading,
    )
    survey, options = study.survey(table), study.Options(alpha=0.005)
    frame = table.described
    models = {key: study.searched(frame, key, options, silent) for key in study.SEARCHES}
    models["own"] = study.stated(table, "own", Graph(ODD_NAMES, [ODD_NAMES[:2]]))
    stability = bootstrap(frame, resamples=2, seed=3, workers=1, alpha=0.005)
    groups = compare_groups(models["own"].graph, frame, "arm")
    findings = study.Findings(
        table=table,
        survey=survey,
        options=options,
        pairs=study.pairs(survey.data.frame, 0.005, silent),
        models=models,
        resamples=2,
        seed=3,
        stability={"plain": stability},
        sweeps={"plain": sweep_alpha(frame, workers=1)},
        groups=study.Grouped("own", "arm", groups),
    )
    page = html_report(findings)
    assert not re.search(r"<script|<i>|<u>|src=|url\(|href=\"(?!data:)", page)
    assert all(text in html.unescape(page) for text in (*ODD_NAMES, "<u>note", "1 of 400 rows have gaps", "=~"))

    names = {}
    exec(html.unescape(re.search(r'<pre id="python">(.*?)</pre>', page, re.S)[1]), names)
    assert names["graphs"] == {key: model.graph for key, model in models.items()}
    printed = capsys.readouterr().out
    assert all(str(figure) in printed for figure in (models["own"].fit.chi2, stability.links, groups.p_values))


@pytest.mark.parametrize(("table", "applies"), [(HS, True), (Dataset.from_sample("political_democracy"), False)])
def test_known_edges_belong_to_one_table(explore, table, applies):
    known = {"_explore.forbidden": [["x1", "x2"], 7], "_explore.known_for": HS.name}
    page = explore("report", table.with_columns(["x1", "x2", "x3"]), **known)
    assert ("forbidden=[('x1', 'x2')]" in page.code[0].value) == applies


def test_factors_in_no_claimed_order_stand_in_one_row():
    model = study.searched(HS.described, "indicators", study.Options(), silent)
    graph = model.graph
    assert len({graph.positions[latent][1] for latent in graph.latents}) == 1
    assert len({graph.positions[column] for column in graph.measured}) == 9
    chain = graph.replace(edges=[*graph.edges, ("L1", "L2"), ("L2", "L3")], bidirected=(), positions={})
    assert in_a_row(engine.fit(chain, HS.numbers), chain.edges)
    assert in_a_row(engine.fit(chain, HS.numbers), ()) == {}
    assert set(tables.weights(model)["Direction rests on"]) == {"the assumptions made", ""}


def test_an_undetermined_link_has_no_arrow_on_the_page_or_in_the_report(explore, monkeypatch):
    graph = Graph(edges=[("x1", "x2"), ("x2", "x3")])
    beliefs = {("x1", "x2"): Belief(0.8, 0.62, 0.25, "bends"), ("x2", "x3"): Belief(1.0, 0.97, 0.01, "collider")}
    monkeypatch.setattr(engine, "discover", lambda *_, **__: Discovery(graph=graph, steps=()).believing(beliefs))
    # Results are kept by their inputs, so these are columns that no other test searches.
    table = replace(HS.with_columns(["x3", "x2", "x1"]), name="believed")
    page, findings = explore("models", table), []
    (links,) = (shown.value for shown in page.dataframe if "Joined" in shown.value)
    assert links.iloc[:, :4].to_numpy().tolist() == [
        ["x1 — x2", "80%", "leans to x2, 62%", "bends and changing spread"],
        ["x2 → x3", "over 99%", "97%", "colliders"],
    ]
    assert any("from x1 to x2" in caption.value for caption in page.caption)
    assert not any("x1 → x2" in text.value for text in (*page.markdown, *page.caption))

    monkeypatch.setattr("explorer.explore.reporting.python_lines", lambda found: findings.append(found) or "")
    explore("report", table)
    report = html_report(findings[-1])
    assert "x1 → x2" not in report
    for text in ("x1 — x2", "leans to x2, 62%", "<p>A fit needs", "# A fit needs", "# lavaan needs", "from x1 to x2"):
        assert text in report


def test_a_latents_new_name_reaches_the_tables_and_the_report_with_an_earlier_resampling(explore, monkeypatch):
    page = explore("stability", **{"explore.resamples": 10})
    press(page, "Resample")
    settings = page.session_state["workspace"].settings
    settings["_latent_names"] = {'["x4", "x5", "x6"]': "Verbal"}
    for view in ("stability", "models"):
        settings["explore.view"] = view
        cells = "".join(table.value.to_string() for table in settled(page).dataframe)
        assert re.search(r"Verbal → x5.*\d+%", cells)
        assert not re.search(r"L\d → x5", cells)

    gathered = []
    monkeypatch.setattr("explorer.explore.reporting.python_lines", lambda findings: gathered.append(findings) or "")
    settings["explore.view"] = "report"
    settled(page)
    assert "indicators" in gathered[-1].stability
    report = html.unescape(html_report(gathered[-1]))
    assert "Verbal =~" in report
    assert "Verbal → x5" in report


def effect_report(page, monkeypatch):
    """The report, and the effect that its Python gives."""
    gathered, names = [], {}
    monkeypatch.setattr("explorer.explore.reporting.python_lines", lambda findings: gathered.append(findings) or "")
    page.session_state["workspace"].settings["explore.view"] = "report"
    settled(page)
    report = html_report(gathered[-1])
    exec(html.unescape(re.search(r'<pre id="python">(.*?)</pre>', report, re.S)[1]), names)
    return report, names["effect"]


def choose(page, label, value):
    return settled(next(box for box in page.selectbox if box.label == label).set_value(value).run())


def test_answers_about_latents_outlast_a_renaming_and_the_reports_python_repeats_them(explore, monkeypatch):
    textual, speed = '["x4", "x5", "x6"]', '["x7", "x8", "x9"]'
    page = choose(choose(explore("effect"), "If we change", textual), "what happens to", speed)
    press(press(page, "Yes"), "No, after it")
    page.session_state["workspace"].settings["_latent_names"] = {textual: "textual"}
    assert not [button for button in settled(page).button if button.label == "Yes"]
    report, effect = effect_report(page, monkeypatch)
    assert (effect.adjusted, effect.questions) == ((), ())
    assert effect.paragraph.replace(effect.cause, "textual") in html.unescape(report)


def test_a_question_that_cannot_be_answered_gives_way_to_the_next(explore):
    page = choose(choose(explore("effect"), "If we change", '["x4", "x5", "x6"]'), "what happens to", "x7")
    asked = []
    while any(button.label == "Yes" for button in page.button):
        asked += [text.value for text in page.markdown if "come before" in text.value and "Does" in text.value]
        press(page, "I do not know")
    assert len(set(asked)) == len(asked) > 0


def test_an_effect_among_odd_names_stays_text(explore, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    odd_frame().to_csv("t.csv", index=False)
    page = explore("effect", Dataset.from_table("t.csv", read_table("t.csv", columns=ODD_NAMES), {}))
    choose(choose(page, "If we change", ODD_NAMES[0]), "what happens to", ODD_NAMES[1])
    assert any(plain(f"One more unit of {ODD_NAMES[0]}") in text.value for text in page.markdown)
    report, effect = effect_report(page, monkeypatch)
    assert "<script" not in report
    assert effect.paragraph in html.unescape(report)
