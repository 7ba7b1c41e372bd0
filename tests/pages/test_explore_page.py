"""The found graph on the "Explore data" page, its effects, and the report."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine
from engine import Graph, read_table, simulate
from engine.formats import Figure
from engine.polingam import Belief, Discovery
from explorer.study import Known, Search, Study, StudyTable
from tests.pages.exploring import HS, PLACES, cells_on, changed, go, press, reported, settled, study_of, typed, words_on

ODD_NAMES = ["<script>alert(1)</script>", "**a** 'b' \"c\"", "L1", "{{ 7*7 }} 身高"]
VISUAL, TEXTUAL, SPEED = map(json.dumps, (["x1", "x2", "x3", "x9"], ["x4", "x5", "x6"], ["x7", "x8", "x9"]))


def odd_frame():
    graph = Graph(edges=[("F", name) for name in ODD_NAMES], latents="F")
    frame = simulate(graph, 400).assign(arm=["<i>x</i>", "y"] * 200)
    frame.loc[5, "L1"] = np.nan
    return frame


def picked(page, *keys):
    page.session_state["workspace"].settings["_explore.picked"] = list(keys)
    return go(page, "graph/graph")


def scene(page):
    return next(
        data for element in page.get("bidi_component") if "nodes" in (data := json.loads(element.proto.json)["data"])
    )


def test_holzinger_swineford_opens_on_its_answer_and_leads_on(explore):
    page = explore()
    assert "Three abilities lie behind these nine tests: visual, textual and speed." in words_on(page)
    assert {"Word meaning", "visual"} < {node["label"] for node in scene(page)["nodes"]}
    assert not [*page.dataframe, *page.warning, *page.caption]
    assert "draws on speed (0.45) and visual (0.38)" in words_on(press(page, "Why does Straight and curved capitals"))
    said = words_on(press(press(page, "← Back"), "Why does the published PO-LiNGAM algorithm fail"))
    assert "At step 1, Cubes (x2) passes as an effect of Lozenges (x3), with p = 0.38" in said
    assert "We could not reproduce that" in said
    said = words_on(press(go(page, "graph/graph"), "Can the two schools be compared"))
    assert "but not by sums: Lozenges and Speeded addition work differently" in said
    said = words_on(press(go(page, "graph/graph"), "What changes with the other tests"))
    assert "spatial, textual, speed, memory and reasoning, with one more general one" in said


def test_the_papers_graph_and_the_same_graph_are_told_apart(explore):
    assert "85.306" in cells_on(explore("graph/rivals", **{"explore.rival": "paper"}))
    assert "It gives the same graph" in words_on(explore("graph/rivals", **{"explore.rival": "indicators"}))


def test_the_table_has_the_real_names(explore):
    columns = explore("table/look").dataframe[0].value
    assert (columns["Column"][1], columns["Mean"][0]) == ("Cubes", "4.936")


@pytest.mark.parametrize("count", [0, 1, 2, 4])
def test_every_view_takes_an_upload_with_odd_names_and_few_columns(explore, count):
    page = explore("graph", StudyTable(name="<b>.csv", frame=odd_frame(), columns=tuple(ODD_NAMES[:count])))
    for place in PLACES:
        assert not go(page, place).error, place
    for key in ODD_NAMES[:count]:
        assert not picked(picked(page, key), key, ODD_NAMES[0]).error
    assert ("1 of 400 rows have missing values" in words_on(go(page, "graph/method"))) == (count == 4)


def test_an_unusable_column_is_named(explore):
    page = explore("graph", StudyTable(name="t", frame=odd_frame().assign(flat=1), columns=("L1", "flat")))
    assert "'flat' is constant" in words_on(page)


def test_the_bench_runs_the_chosen_test(explore):
    assert "Holds" in explore("graph/tests").success[0].value
    assert (
        "Rejected"
        in explore("graph/tests", **{"_explore.y": ["Visual perception", "Speeded addition"]}).warning[0].value
    )


def test_the_bench_says_when_z_is_too_weak_to_decide(explore):
    chosen = {"_explore.y": ["X1", "X5", "X6"], "_explore.z": ["X1"]}
    page = explore("graph/tests", StudyTable.from_sample("second_order_skewed"), **chosen)
    assert "Undecided" in page.info[0].value
    assert not page.success


def test_a_latents_link_is_forbidden_and_directed_where_it_is_clicked(explore, monkeypatch):
    page = picked(explore(), "x9", VISUAL)
    assert re.search(r"weight is 0\.38 .*probability of a direct link is \d+%", words_on(page), re.S)
    press(picked(press(page, "Forbid it"), TEXTUAL, SPEED), "Direct it: textual causes speed")
    report, findings, names = reported(page, monkeypatch)
    graph = findings.found.graph
    assert ("textual", "speed") in graph.edges
    assert round(names["fit"].chi2, 3) == round(findings.found.fit.chi2, 3) == 85.306
    assert "Straight and curved capitals have no direct link" in report
    assert len(scene(press(press(go(page, "graph/graph"), "Undo"), "Undo"))["edges"]) == 13


def test_what_is_known_of_columns_reaches_the_search_and_stays_with_its_table(explore):
    known = Known(forbidden=(("x1", "x2"), ("x1", "x9")), before=(("x3", "x1"),), tiers=(("x9",), ("x2", "x3")))
    study = Study.of(HS.with_columns(["x1", "x2", "x3"])).changed("", known=known)
    code = explore("report/python", study).code[0].value
    assert "tiers=[['x2', 'x3']], forbidden=[('x1', 'x2'), ('x1', 'x3')]" in code


def test_what_comes_first_comes_before_all_else(explore):
    page = explore("graph/known", HS.with_columns(["x1", "x2", "x3"]))
    assert study_of(settled(page.multiselect[0].set_value(["x2"]).run())).arguments == {"tiers": [["x2"], ["x1", "x3"]]}
    assert study_of(settled(page.multiselect[0].set_value([]).run())).arguments == {}


def test_latents_keep_their_numbers_while_others_are_named(explore):
    page = explore("graph", Study.of(HS).noted(latents={}))
    assert "show most clearly in “Visual perception”, “Sentence completion” and" in words_on(page)
    settled(press(page, "What is Hidden 1").text_input[0].set_value("seeing").run())
    edges = {(edge["from"], edge["to"]) for edge in scene(page)["edges"]}
    assert {("seeing", "Cubes"), ("Hidden 2", "Word meaning"), ("Hidden 3", "Speeded addition")} < edges


def test_knowledge_that_stops_the_search_can_still_be_taken_back(explore):
    known = Known(required=(("x1", "x2"),))
    page = explore("graph/known", Study.of(HS).noted(known=known, search=Search(indicators_only=True)))
    assert page.error
    assert not press(page, "You said: Visual perception causes Cubes").error


@pytest.mark.own_seed
def test_the_report_keeps_names_as_text_and_its_python_repeats_it(explore, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    odd_frame().to_csv("it's.csv", index=False, na_rep="-7777")
    reading = {"missing": ["-7777"]}
    table = StudyTable.from_table("it's.csv", read_table("it's.csv", columns=ODD_NAMES, **reading), reading)
    study = Study.of(replace(table, notes=("<u>note",))).noted(search=Search(alpha=0.005))
    page = explore("graph/stability", study, **{"explore.resamples": 10, "explore.seed": 3})
    go(go(press(press(press(page, "Resample"), "Try other α"), "Confirm"), "graph/rivals"), "model/groups")
    report, findings, names = reported(page, monkeypatch)
    assert not re.search(r"<script|<i>|<u>|src=|url\(|href=\"(?!data:)", report)
    assert all(
        text in html.unescape(report) for text in (*ODD_NAMES, "<u>note", "1 of 400 rows have missing values", "=~")
    )
    assert (names["graph"], names["fit"].chi2) == (findings.found.graph, findings.found.fit.chi2)
    pd.testing.assert_frame_equal(names["steps"].table, findings.compared.result.table, rtol=1e-4)
    assert names["confirmed"].tested.chi2 == findings.confirmation.tested.chi2
    assert str(findings.stability.links).replace("Hidden 1", "L2") in capsys.readouterr().out


def test_a_confirmations_warnings_use_the_names_on_the_page(explore, monkeypatch):
    study = Study.of(StudyTable.from_sample("holzinger_swineford")).noted(search=Search(indicators_only=True))
    page = explore("graph/stability", study)
    next(box for box in page.selectbox if box.label == "Rows to search").set_value("the rows with school Pasteur")
    on_page = [said.value for said in press(settled(page.run()), "Confirm").warning]
    in_report = re.findall(r'<p class="warning">(.*?)</p>', reported(page, monkeypatch)[0])
    for said in map(" ".join, (on_page, in_report)):
        assert "school Pasteur" in said
        assert not re.search(r"\b[xL]\d\b", said)


def test_the_report_has_the_screens_picture(explore, monkeypatch):
    page = explore()
    drawn = scene(page)
    report, findings, _ = reported(page, monkeypatch)
    panel = findings.found.panel
    assert Figure.of(panel).svg in report
    assert {node["id"]: (node["x"], node["y"]) for node in drawn["nodes"]} == panel.places()
    assert {(edge["from"], edge["to"]): edge["label"] for edge in drawn["edges"]} == panel.weights


def test_an_undetermined_link_has_no_arrow_on_the_page_or_in_the_report(explore, monkeypatch):
    graph = Graph(edges=[("a", "b"), ("b", "c")])
    beliefs = {("a", "b"): Belief(0.8, 0.62, 0.25, "bends"), ("b", "c"): Belief(1.0, 0.97, 0.01, "collider")}
    monkeypatch.setattr(engine, "discover", lambda *_, **__: Discovery(graph=graph, steps=()).believing(beliefs))
    table = StudyTable(name="believed", frame=simulate(graph, 200), columns=tuple("abc"))
    monkeypatch.setattr(engine, "read_table", lambda *_, **__: table.described)
    page = explore("graph/links", table)
    assert page.dataframe[0].value.iloc[:, :4].to_numpy().tolist() == [
        ["a — b", "80%", "leans to b, 62%", "bends and changing spread"],
        ["b → c", "over 99%", "97%", "colliders"],
    ]
    assert "from a to b" in words_on(page)
    said = words_on(picked(page, "a", "b"))
    assert "The data cannot tell. a is a cause of b with probability 62%, and the reverse with 25%." in said
    report = reported(page, monkeypatch)[0]
    assert "a → b" not in report + said
    for text in ("a — b", "leans to b, 62%", "# A fit needs", "# direction undetermined", "from a to b"):
        assert text in report


def test_a_latents_new_name_reaches_the_tables_and_the_report_with_an_earlier_resampling(explore, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    page = press(explore("graph/stability", **{"explore.resamples": 10}), "Resample")
    settled(picked(page, TEXTUAL).text_input[0].set_value("Verbal").run())
    for place in ("graph/stability", "graph/links"):
        assert re.search(r"Verbal → Word meaning.*\d+%", cells := cells_on(go(page, place)))
        assert "textual" not in cells
    assert "Verbal =~ x4" in go(changed(page, Study.without_model, "Textbook"), "model/model").text_area[0].value
    report, findings, _ = reported(page, monkeypatch)
    assert findings.stability.clusters.keys() == {"Verbal", "visual", "speed"}
    assert "textual" not in report


def choose(page, label, value):
    return settled(next(box for box in page.selectbox if box.label == label).set_value(value).run())


def test_answers_about_latents_outlast_a_renaming_and_the_reports_python_repeats_them(explore, monkeypatch):
    page = choose(choose(explore("effect"), "If we change", TEXTUAL), "what happens to", SPEED)
    press(press(page, "Yes"), "No, after it")
    changed(page, Study.with_latent_name, {"textual": TEXTUAL}, "textual", "reading")
    assert not [button for button in page.button if button.label == "Yes"]
    report, _, names = reported(page, monkeypatch)
    assert (names["effect"].cause, names["effect"].adjusted, names["effect"].questions) == ("reading", (), ())
    assert names["effect"].paragraph in html.unescape(report)


def test_a_question_that_cannot_be_answered_gives_way_to_the_next(explore):
    page = choose(choose(explore("effect"), "If we change", TEXTUAL), "what happens to", "x7")
    asked = []
    while any(button.label == "Yes" for button in page.button):
        asked += [text.value for text in page.markdown if "come before" in text.value and "Does" in text.value]
        press(page, "I do not know")
    assert len(set(asked)) == len(asked) > 0


def test_an_effect_goes_by_a_typed_model(explore, monkeypatch):
    page = go(typed(explore("model"), "x4 ~ x1 + x2\nx1 ~ x2"), "effect")
    choose(choose(choose(page, "going by", "Textbook"), "If we change", "x1"), "what happens to", "x4")
    report, _, names = reported(page, monkeypatch)
    assert names["effect"].adjusted == ("Cubes",)
    assert names["effect"].paragraph in html.unescape(report)


def test_an_effect_among_odd_names_stays_text(explore, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    odd_frame().to_csv("t.csv", index=False)
    page = explore("effect", StudyTable.from_table("t.csv", read_table("t.csv", columns=ODD_NAMES), {}))
    choose(choose(page, "If we change", ODD_NAMES[0]), "what happens to", ODD_NAMES[1])
    assert f"One more unit of {ODD_NAMES[0]}" in words_on(page)
    assert "<script" not in "".join(text.value for text in page.markdown).replace("\\<", "")
    report, _, names = reported(page, monkeypatch)
    assert "<script" not in report
    assert names["effect"].paragraph in html.unescape(report)
    assert study_of(page).work.question.cause == ODD_NAMES[0]
