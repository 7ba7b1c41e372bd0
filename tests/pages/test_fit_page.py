"""Typed and named models on the "Explore data" page, and in its report."""

import html
import re

import pytest

from benchmarks.lavaan_cases import TESTS, THREE, factors, script, table
from explorer.explore import reporting
from explorer.explore.report import html_report
from explorer.shell.workspace import Dataset, Workspace
from explorer.text import plain
from tests.pages.test_explore_page import HS, press, settled


@pytest.fixture
def explore(open_page):
    def show(view, data=HS, **settings):
        workspace = Workspace(table=data)
        workspace.settings = {"explore.view": view, **settings}
        return settled(open_page("explore", workspace))

    return show


def summary(page):
    return page.dataframe[0].value.set_index("Model")


def typed(page, text):
    page.text_area[0].set_value(text)
    return press(page, "Fit it")


def test_the_models_view_fits_the_text_and_not_its_graph(explore):
    page = explore("models", HS.with_columns(TESTS[:4]))
    row = summary(typed(page, "x4 ~ x1 + x2 + x3")).loc["Your model"]
    assert (row["χ²"], row["df"]) == ("0.000", "0")
    assert summary(typed(page, "f =~ x1 + a*x2 + a*x3 + x4")).loc["Your model", "df"] == "3"
    [button for button in page.button if button.label == "Fit further"][-1].click().run()
    assert list(summary(settled(page)).index) == ["Textbook", "Your model"]


def test_a_script_is_obeyed_and_keeps_its_call_when_a_parameter_is_added(explore):
    page = typed(explore("fit", **{"explore.fit_part": "changes"}), script(THREE, 'cfa(group = "school")'))
    assert summary(page).loc["Textbook", "df"] == "48"
    assert summary(press(page, "Add this and refit")).loc["Textbook", "df"] == "46"


def test_a_stored_method_bootstraps_and_keeps_what_its_groups_share(explore):
    stored = {"bootstrap": True, "group": "school", "equal": ["composite.loadings"]}
    page = typed(explore("fit", **{"_explore.methods": {HS.name: stored}}), "c <~ x1 + x2\nx4 ~ c")
    assert summary(page).loc["Textbook", "df"] == "1"
    assert any("bootstrap samples" in caption.value for caption in page.caption)


def test_a_fault_is_shown_beside_the_figures_and_a_bad_text_is_kept(explore):
    page = typed(explore("fit"), THREE.replace("x1", "NA*x1"))
    assert summary(page).loc["Textbook", "Note"] == "not identified"
    assert plain("no column 'nine'") in typed(page, "f =~ x1 + nine").error[0].value
    assert page.text_area[0].value == "f =~ x1 + nine"
    assert summary(press(press(page, "Undo"), "Undo")).loc["Textbook", "χ²"] == "85.306"


@pytest.mark.parametrize(
    ("name", "text", "button", "rows"),
    [("forty", factors(4, 10), "Use ML with FIML", "300"), ("ratings_gaps", THREE, "Use WLSMV, pair by pair", "301")],
    ids=["gaps", "ratings"],
)
def test_the_suggestion_uses_every_row(explore, name, text, button, rows):
    frame = table(name)
    page = explore("fit", Dataset(name=name, frame=frame, columns=tuple(frame.filter(regex=r"^[qx]\d"))))
    assert summary(press(typed(page, text), button)).loc["Model 1", "Rows"] == rows


def test_a_matrix_asks_for_its_rows(explore):
    page = explore("overview", Dataset(name="r", frame=HS.numbers.corr().reset_index(), columns=HS.columns))
    page.number_input[0].set_value(301).run()
    assert summary(typed(page, THREE)).loc["Model 1", "χ²"] == "85.306"


def test_damaged_settings_are_passed_over(explore):
    stored = {
        "_explore.named": {HS.name: [7, ["a", None, []]]},
        "_explore.methods": {HS.name: {"adjust": [{}], "group": 3}},
    }
    assert summary(explore("fit", **stored)).loc["Textbook", "χ²"] == "85.306"


def test_the_reports_python_gives_its_figures(explore, monkeypatch):
    gathered, gather = [], reporting._gather
    monkeypatch.setattr(reporting, "_gather", lambda *given: gathered.append(gather(*given)) or gathered[-1])
    models = [["<i>a</i>", THREE, []], ["it's", THREE + "x7 ~~ x8 # </pre>'''", []], ["bad", "f =~ nine", []]]
    settings = {
        "_explore.named": {HS.name: models},
        "_explore.methods": {HS.name: {"estimator": "MLR", "adjust": ["sex"]}},
    }
    page = press(explore("models", **settings, **{"explore.group_model": "named"}), "Fit it to the rest")
    for view in ("groups", "report"):
        page.session_state["workspace"].settings["explore.view"] = view
        settled(page.run())
    report, names = html_report(gathered[-1]), {}
    assert "<i>" not in report
    assert "no column 'nine'" in html.unescape(report)
    exec(html.unescape(re.search(r'<pre id="python">(.*?)</pre>', report, re.S)[1]), names)
    fits = [*names["fits"].values(), *names["steps"].fits.values(), names["confirmed"].tested]
    figures = [found.scaled_chi2 for found in fits] + names["fits"]["it's"].reliability["omega"].tolist()
    assert [figure for figure in figures if f"<td>{figure:.3f}</td>" not in report] == []
