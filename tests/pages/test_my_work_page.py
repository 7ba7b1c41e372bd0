"""The whole app around "My work": what is listed, and that nothing is overwritten without an undo."""

import copy
import uuid
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

from engine import Graph, samples
from explorer.auxiliaries import marks
from explorer.draw.editor import Editor
from explorer.shell import navigation, server
from explorer.shell.library import GRAPH
from explorer.shell.tab import Tab
from explorer.shell.workspace import Workspace
from tests.explorer.shell.test_keeping import full_workspace

ONE, TWO, OTHER = Graph(edges=[("a", "b")]), Graph(edges=[("a", "b"), ("b", "c")]), Graph(edges=[("x", "y")])


def framed():
    import runpy
    import types

    import streamlit as st

    from explorer import SITE
    from explorer.shell import frame

    name = st.session_state["page"]
    frame.show(types.SimpleNamespace(url_path=name, run=lambda: runpy.run_path(f"{SITE}/pages/{name}.py")))


@pytest.fixture
def visit(pool, monkeypatch):
    """Open a page in a new tab of one browser."""
    monkeypatch.setattr(navigation, "go", lambda _: None)
    monkeypatch.setattr(server, "is_open", lambda _: False)
    owner = uuid.uuid4().hex

    def run(name, workspace=None, **fields):
        page = AppTest.from_function(framed, default_timeout=60)
        page.session_state["page"], page.session_state["tab"] = name, Tab(owner, "")
        if workspace:
            page.session_state["workspace"] = workspace
        page.query_params.update(fields)
        assert not page.run().exception
        return page

    return run


def graphs(page):
    library = page.session_state["tab"].library
    return {item.content["title"]: Graph(**item.content["graph"]) for item in library.items(GRAPH)}


def press(page, label, menu=None):
    """AppTest closes a menu with each run."""
    for step in ("open", "click") if menu else ("click",):
        if step == "click":
            next(button for button in page.button if button.label == label).click()
        if menu:
            page.session_state[menu] = True
        assert not page.run().exception
    return page


def test_an_earlier_tab_is_listed_by_its_page_graph_and_table(visit):
    visit("draw", example="case3")
    listed = [line.value.replace("\\", "") for line in visit("my_work", example="case1").markdown]
    graph, table = samples.example("case3").title, samples.table("holzinger_swineford").title
    assert any(line.startswith(f"**Draw** :gray[{graph} · {table} · ") for line in listed)


def test_an_edit_changes_a_graph_and_another_graph_goes_beside_it(visit):
    current = Workspace(graph=ONE)
    page = visit("my_work", current)
    current.set_graph(TWO, edit=True)
    page.run()
    current.set_graph(OTHER, title="Found by a search")
    page.run()
    current.load_example("case1")
    assert graphs(page.run()) == {"My graph": TWO, "Found by a search": OTHER}


def test_marking_up_an_example_never_overwrites_the_drawn_graph(visit):
    page = visit("my_work", current := Workspace(graph=ONE))
    current.load_example("crl_fig1c")
    marks.mark_unobserved(current, ["z1"])
    assert copy.copy(current).own_graph == ONE
    editor = Editor(current, (current.graph, None, ""))
    editor.catch_up()
    editor.change(TWO)
    editor.handle({"type": "undo"})
    assert graphs(page.run())["My graph"] == ONE


def test_a_later_visits_edits_and_a_deletion_can_be_undone(visit):
    visit("my_work", Workspace(graph=ONE))
    page = visit("my_work")
    current = page.session_state["workspace"]
    current.set_graph(TWO, edit=True)
    menu = f"my_work.graph.{current.graph_id}.menu"
    assert graphs(page.run()) == {"My graph": TWO}
    assert graphs(press(page, "Undo a change", menu)) == {"My graph": ONE}
    assert current.graph == ONE
    assert graphs(press(page, "Undo a change", menu)) == {"My graph": TWO}
    assert graphs(press(page, "Delete", menu)) == {}
    assert graphs(press(page, "Undo delete")) == {"My graph": TWO}


def test_written_models_follow_the_browser_into_a_tab_that_a_link_opens(visit):
    visit("my_work", example="case1").session_state["workspace"].kept.change(lambda s: s.with_model("Mine", "x1 ~ x2"))
    page = visit("my_work", example="case3")
    assert page.session_state["workspace"].study.model("Mine").text == "x1 ~ x2"
    assert "2 models" in page.caption[1].value


def test_a_study_is_renamed_deleted_and_brought_back_whole(visit):
    page = visit("my_work", table="nhefs")
    current = page.session_state["workspace"]
    current.kept.change(lambda study: replace(study.with_model("Mine", "weight ~ age"), title="Smokers"))
    press(page.run(), "Delete", f"my_work.study.{current.study.id}.menu")
    assert current.table.sample == "holzinger_swineford"
    assert not visit("my_work", table="nhefs").session_state["workspace"].study.work.models
    press(press(page, "Undo delete"), "Open")
    assert (current.study.title, len(current.study.work.models)) == ("Smokers", 1)


def test_a_model_without_a_table_is_added_to_the_current_study(visit):
    page = visit("my_work")
    page.session_state["tab"].library.save_model("Lost", "x1 ~ x2")
    assert press(page.run(), "Open").session_state["workspace"].study.model("Lost").text == "x1 ~ x2"


def test_forgetting_reaches_the_other_tabs_and_old_links_say_so(visit, pool):
    first = visit("my_work", full_workspace())
    kept = first.session_state["tab"].studies.add(full_workspace().study)
    first.session_state["workspace"].open(kept)
    press(visit("my_work"), "Delete everything")
    kept.change(lambda study: study.with_model("Late", "n ~ secret"))
    first.run()
    assert first.session_state["workspace"].table.sample
    assert not pool.store.records(kind="study") + pool.store.records(kind="graph")


def test_a_link_to_a_table_that_is_not_there_shows_no_other(visit):
    page = visit("explore", upload="0123456789ab")
    assert "is not here" in page.warning[0].value
    assert not page.dataframe
    assert not page.selectbox("opening.table").select("political_democracy").run().warning
    assert page.session_state["workspace"].table.sample == "political_democracy"


def test_a_run_comes_back_after_a_restart_and_a_cancelled_one_leaves_it(visit, restart, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    settings = {"experiments.smallest": 500, "experiments.largest": 500, "experiments.seeds": 2}
    page = press(visit("experiments", Workspace(ONE, settings=settings)), "Run 4 searches")
    assert page.session_state["jobs"]["experiments"].wait(60)
    restart(slots=0)
    page = visit("experiments")
    conclusion = page.markdown[0].value
    assert "**500 rows**" in conclusion

    page.session_state["workspace"].settings |= {"experiments.seeds": 50, "experiments.largest": 5000}
    press(page.run(), "Run 400 searches")
    restart(slots=0)
    page = visit("experiments")
    assert "restarted before this ended" in page.warning[0].value
    assert press(press(page, "Run again"), "Cancel").markdown[0].value == conclusion
    assert [caption.value.split(" ·")[0] for caption in visit("my_work").caption[-2:]] == ["Stopped", "✓ Finished"]


def test_a_learn_button_leaves_other_pages_settings_alone(visit):
    settings = {"rows": 700, "train.seed": 4, "explore.seed": 1, "_explore.picked": ["x1"]}
    page = visit("learn", current := Workspace(settings=settings | {"learn.stop": "units"}))
    next(button for button in page.button if button.label.endswith("→")).click().run()
    assert {name for name in settings if current.settings.get(name) != settings[name]} == {"rows"}
