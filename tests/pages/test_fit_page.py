"""A study's models on the "Explore data" page, and in its report."""

import html

import pytest

from benchmarks.lavaan_cases import TESTS, THREE, factors, script, table
from explorer.study import Method, Model, Study, StudyTable
from tests.pages.exploring import HS, cells_on, go, press, reported, settled, study_of, typed, words_on


def summary(page):
    return go(page, "model/compare").dataframe[0].value.set_index("Model")


def test_the_textbook_model_is_judged_and_ranked(explore, monkeypatch):
    page = explore("model")
    assert "(CFI 0.931, RMSEA 0.092), and would gain most from visual → Straight and curved capitals" in words_on(page)
    assert summary(page)[["χ²", "df", "Standing"]].to_numpy().tolist() == [
        ["52.382", "23", "best"],
        ["85.306", "24", "27.2 behind"],
    ]
    assert "<td>27.2 behind</td>" in reported(page, monkeypatch)[0]
    assert summary(typed(page, "v =~ x1 + x2 + x3 + x9")).loc["Textbook", "Standing"].startswith("not comparable")


def test_the_text_is_fitted_and_not_its_graph(explore):
    page = explore("model", HS.with_columns(TESTS[:4]))
    assert summary(typed(page, "x4 ~ x1 + x2 + x3")).loc["Textbook", ["χ²", "df"]].tolist() == ["0.000", "0"]
    assert summary(typed(page, "f =~ x1 + a*x2 + a*Lozenges + Paragraph_comprehension")).loc["Textbook", "df"] == "3"


def test_changing_the_found_graph_adds_a_model(explore):
    page = press(explore("model/changes", Study.of(HS).without_model("Textbook")), "Add this")
    assert summary(page)["df"].to_dict() == {"The found graph": "23", "My model": "22"}


def test_a_script_is_obeyed_and_keeps_its_call_when_a_parameter_is_added(explore):
    call = 'cfa(group = "school", group.equal = c("loadings", "intercepts"), group.partial = "x3 ~ 1")'
    assert summary(typed(explore("model"), script(THREE, call))).loc["Textbook", "df"] == "59"
    page = typed(explore("model"), script(THREE, 'cfa(group = "school")'))
    assert summary(page).loc["Textbook", "df"] == "48"
    assert summary(press(go(page, "model/changes"), "Add this")).loc["Textbook", "df"] == "46"


def test_a_method_bootstraps_and_keeps_what_its_groups_share(explore):
    method = Method(bootstrap=True, group="school", equal=("composite.weights",))
    study = Study.of(HS).retyped("Textbook", "c <~ x1 + x2\nx4 ~ c").noted(method=method)
    page = explore("model/estimates", study)
    assert page.dataframe[0].value["df"][0] == "1"
    assert "bootstrap samples" in words_on(page)


def test_a_typo_leaves_the_last_good_model_on_show(explore):
    page = typed(explore("model"), "f =~ x1 + nine")
    assert "no column 'nine'" in words_on(page)
    assert "CFI 0.931" in words_on(page)
    assert page.text_area[0].value == "f =~ x1 + nine"
    assert "visual =~" in press(page, "Back to the last good text").text_area[0].value
    assert "it is not identified" in words_on(typed(page, THREE.replace("x1", "NA*x1")))


@pytest.mark.parametrize(
    ("name", "text", "rows"), [("forty", factors(4, 10), 300), ("ratings_gaps", THREE, 301)], ids=["gaps", "ratings"]
)
def test_every_view_fits_a_model_to_the_same_rows(explore, monkeypatch, name, text, rows):
    frame = table(name).assign(arm=lambda own: own.index % 2)
    own = StudyTable(name=name, frame=frame, columns=tuple(frame.filter(regex=r"^[qx]\d"))[:10])
    monkeypatch.setattr("engine.read_table", lambda *_, **__: own.described)
    page = explore(
        "model/groups",
        Study.of(own).with_model("Mine", text if name != "forty" else factors(1, 10)).noted(compared="arm"),
    )
    findings = reported(page, monkeypatch)[1]
    fits = findings.found.fit, findings.models.done["Mine"].fit, *findings.compared.result.fits.values()
    assert len(frame[list(own.columns)].dropna()) < rows
    assert {fit.rows for fit in fits} == {rows}


def test_the_suggested_estimator_keeps_every_row(explore):
    frame = table("ratings_gaps")
    own = StudyTable(name="ratings", frame=frame, columns=tuple(frame.filter(regex=r"^x\d")))
    page = press(explore("model/estimates", Study.of(own).with_model("Mine", THREE)), "Use WLSMV")
    assert "Fitted by WLSMV on each pair's own rows to 301 rows" in words_on(page)


def test_groups_open_on_the_two_schools(explore):
    page = explore("model/groups")
    assert page.dataframe[0].value["χ²"].tolist()[:3] == ["115.851", "124.044", "164.103"]
    assert "Lozenges runs higher in Pasteur" in words_on(page)
    assert "Visual perception → Cubes" in cells_on(go(typed(page, "x2 ~ x1\nx3 ~ x2"), "model/groups"))


def test_a_matrix_asks_for_its_rows(explore):
    page = explore("graph", StudyTable(name="r", frame=HS.frame[TESTS].corr().reset_index(), columns=HS.columns))
    press(settled(page.number_input[0].set_value(301).run()), "Fit the 3 factors")
    assert summary(typed(page, THREE)).loc["Factors found", "χ²"] == "85.306"
    assert len(study_of(page).work.models) == 1


def test_the_reports_python_gives_its_figures(explore, monkeypatch):
    models = Model("<i>a</i>", THREE), Model("it's", THREE + "x7 ~~ x8 # </pre>'''"), Model("bad", "f =~ nine")
    study = Study.of(HS).noted(models=models, current="it's", method=Method(estimator="MLR", adjust=("sex",)))
    report, _, names = reported(explore("model/groups", study), monkeypatch)
    assert "<i>" not in report
    assert "no column 'nine'" in html.unescape(report)
    fits = [*names["fits"].values(), *names["steps"].fits.values()]
    figures = [found.scaled_chi2 for found in fits] + names["fits"]["it's"].reliability["omega"].tolist()
    assert [figure for figure in figures if f"<td>{figure:.3f}</td>" not in report] == []
