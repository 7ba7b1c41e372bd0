"""What is set in the "Columns" view reaches results, saved work and the exported Python."""

import html
import io
import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine import InputError, read_table
from engine.core import DESIGN, silent
from engine.polingam import Overruling
from explorer.explore.table import column_edits
from explorer.shell import workspace_file
from explorer.stepper import run
from explorer.stepper.request import Request
from explorer.stepper.steering import Steering
from explorer.study import Method, Study, StudyTable
from explorer.text import plain
from tests.explorer.shell.test_keeping import KEPT
from tests.explorer.shell.test_studies import studies_in
from tests.pages.exploring import PLACES, go, press, reported, settled, study_of, words_on

WORDS = ["Ugh", "Meh", "So so", "Nice", "Wow"]
ITEMS = ["my a", "my b", "my c", "my d"]


def survey_file():
    graph = engine.Graph(edges=[("f", name) for name in ITEMS], latents=["f"])
    frame = engine.simulate(graph, 200, kind="ratings").astype(int)
    frame.loc[:3, "my a"] = 9
    frame["my d"] = [WORDS[step - 1] for step in frame["my d"]]
    return frame.assign(v1=[1, 2] * 100, age=[*range(18, 99), 99, *range(40, 99), *range(40, 99)]).to_csv(index=False)


def uploaded(text=None):
    return StudyTable.from_table("mine.csv", read_table((text or survey_file()).encode()), {})


def cleaned():
    table = column_edits.edited(uploaded(), "my a", "Missing codes", "8, 9")
    table = column_edits.edited(table, "age", "Highest", 98)
    table = column_edits.edited(table, "age", "Role", "Unused")
    table = column_edits.edited(table, "my b", "Type", "Number")
    (wording,) = table.described.wordings
    return column_edits.renumbered(table, wording, {word: {"Number": n} for n, word in enumerate(WORDS, 1)})


def test_edits_give_what_reading_the_file_with_them_gives():
    table = cleaned()
    assert table.columns == tuple(ITEMS)
    assert table.frame.isna().sum().to_dict() == dict.fromkeys(table.frame, 0) | {"my a": 4, "age": 1}
    pd.testing.assert_frame_equal(table.frame, read_table(survey_file().encode(), **table.reading).full)
    row = column_edits.overview(table).loc["my a"]
    assert row[["Role", "Type", "Missing codes", "Lowest", "Highest", "Missing"]].tolist() == [
        "Item",
        "Ordinal",
        "8; 9",
        1,
        5,
        4,
    ]
    assert table.group_columns[0] == "v1"


def test_an_edit_that_cannot_hold_is_refused():
    for name, field, value in (("my d", "Role", "Weight"), ("age", "Lowest", 200)):
        with pytest.raises(InputError):
            column_edits.edited(column_edits.edited(uploaded(), "age", "Highest", 98), name, field, value)


def through_a_file(table):
    return workspace_file.loaded(workspace_file.saved(Study.of(table))).studies[0].table


@pytest.mark.parametrize("way", ["file", "store"])
def test_edits_are_saved_and_can_still_be_taken_back(tmp_path, way):
    studies_in(tmp_path).add(Study.of(table := cleaned()))
    opened = through_a_file(table) if way == "file" else studies_in(tmp_path).get(table.id).study.table
    assert (opened.reading, opened.described.notes) == (table.reading, table.described.notes)
    undone = column_edits.edited(opened, "my a", "Missing codes", "")
    assert [said.columns for said in undone.described.notes if said.code == "assumed-gaps"] == [("my a",)]
    assert column_edits.edited(undone, "my a", "Highest", 9).frame["my a"].tolist()[:4] == [9] * 4


def test_the_gap_codes_of_a_first_release_file_are_recovered_from_its_note():
    content = json.loads((KEPT / "workspace-v1.json").read_bytes())
    content["table"]["notes"] = ["Counted as gaps: '-99', 'don't know' and 'NA'."]
    assert workspace_file.loaded(json.dumps(content).encode()).workspace.table.reading == {
        "missing": ["-99", "don't know", "NA"]
    }


def test_the_python_of_an_opened_workspace_gives_the_figures_on_screen(explore, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(survey_file(), encoding="utf-8")
    study = Study.of(through_a_file(cleaned())).with_model("one", "f =~ my_a + my_b + my_c + my_d")
    _, findings, names = reported(explore("report", study.noted(method=Method(estimator="WLSMV"))), monkeypatch)
    shown = findings.models.done["one"]
    assert names["table"].type_of("my b") == "number"
    assert names["graph"] == findings.found.graph
    assert shown.keywords["ordered"] == ["my a", "my c", "my d"]
    assert (names["fits"]["one"].rows, names["fits"]["one"].chi2) == (200, shown.fit.chi2)


def test_a_likely_code_stands_beside_the_results_and_in_the_report(explore, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(survey_file(), encoding="utf-8")
    page = explore("graph", uploaded())
    assert plain("Counted as missing: 9, in 4 cells") in " ".join(caption.value for caption in page.caption)
    assert "Counted as missing: '9', in 4 cells of 'my a'" in html.unescape(reported(page, monkeypatch)[0])
    page = settled(go(page, "graph").button(key="explore.cautions.keep").click().run())
    assert study_of(page).table.frame["my a"].tolist()[:4] == [9] * 4
    assert study_of(press(page, "Undo")).table.frame["my a"].isna().sum() == 4


def test_an_unclear_code_is_asked_about_before_any_result(explore):
    frame = pd.read_csv(io.StringIO(survey_file()))
    unclear = uploaded(frame.assign(**{"my a": [9, *(np.arange(199) % 4)]}).to_csv(index=False))
    page = explore("graph", unclear)
    assert "Does that mark a missing value" in page.warning[0].value
    assert (len(page.dataframe), len(page.error)) == (0, 0)
    for key, gaps in (("gaps", 1), ("real", 0)):
        page = settled(explore("table", unclear).button(key=f"explore.cautions.{key}").click().run())
        assert not page.warning
        assert page.session_state["workspace"].table.frame["my a"].isna().sum() == gaps


def test_the_example_model_is_taken_for_names_with_blanks(explore):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 4)), columns=["a b", "a-b", "if", "ability"])
    page = explore("model", StudyTable(name="t", frame=frame.add(frame.sum(axis=1), axis=0), columns=tuple(frame)))
    box = page.text_area[0]
    box.set_value(box.placeholder)
    page = settled(next(button for button in page.button if button.label == "Fit it").click().run())
    assert not page.error
    study = study_of(page)
    assert set(study.rows.fitted(study.work.models[0].text).graph.measured) == {"a b", "a-b", "if"}


def test_a_declared_type_reaches_the_search():
    frame = cleaned().described.frame.dropna()

    def codes(**types):
        return {said.code for said in engine.discover(frame, **types).warnings}

    assert "rating-scales" in codes() - codes(types=dict.fromkeys(frame, "number"))
    with pytest.raises(InputError, match="'types' cannot be used for 'nope'"):
        codes(types={"nope": "number"})


def trial():
    rng, person = np.random.default_rng(0), np.arange(300) // 6
    frame = pd.DataFrame(rng.exponential(size=(300, 3)).round(3), columns=list("abc"))
    frame["a"] += 3 * (np.arange(300) % 3 == 1)
    design = {
        "subject": [f"{n:04}" for n in person],
        "pupil_id": range(300),
        "wave": np.arange(300) // 3 % 2 * 3 + (np.arange(300) + person) % 3,
    }
    return frame.assign(**design, region=["N", "E", "S"] * 100, arm=np.where(person % 2, "on", "off"), w=1 + person % 2)


def test_every_view_takes_a_study_with_a_design(explore):
    page = explore("graph", column_edits.edited(uploaded(trial().to_csv(index=False)), "w", "Role", "Weight"))
    for place in PLACES:
        assert not go(page, place).error, place
    for place in ("table/file", "graph/method", "model/model", "model/estimates"):
        assert words_on(go(page, place)).count("50 clusters") == 1, place


def test_a_design_is_edited_and_saved():
    table = uploaded(trial().to_csv(index=False))
    for name in ("c", "w"):
        table = column_edits.edited(table, name, "Role", "Weight")
    opened = through_a_file(table)
    assert (opened.id, opened.columns) == (table.id, ("a", "b", "region", "arm"))
    assert [opened.described.column_for(role) for role in DESIGN] == ["w", "subject", "wave"]
    assert opened.described.full["subject"][0] == "0000"
    assert column_edits.edited(opened, "subject", "Role", "Id").described.clusters is None


def test_a_steered_run_says_how_it_took_the_rows_and_what_it_left_out():
    table, overruling = uploaded(trial().to_csv(index=False)), Overruling(("c",), ("a", "b"), False)
    found = run._searched(Request(table=table, steering=Steering(overrulings=(overruling,))), silent)
    said = {warning.code: warning.columns for warning in found.warnings}
    assert (said["design"], set(said["left-out"])) == (("subject", "wave"), {"region", "arm", "w"})
