import pytest
from streamlit.testing.v1 import AppTest

from engine import Graph, samples
from explorer.shell import settings
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace


@pytest.fixture
def ws(monkeypatch):
    current = Workspace()
    monkeypatch.setattr(settings, "workspace", lambda: current)
    return current


@pytest.fixture
def toasts(monkeypatch):
    shown = []
    monkeypatch.setattr(settings.st, "toast", shown.append)
    return shown


@pytest.mark.parametrize(
    ("default", "stored", "expected"),
    [
        (0, "7", 7),
        (0.5, "1e-3", 0.001),
        (0.5, 1, 1.0),
        (False, "Yes", True),
        (True, "0", False),
        ("a", "7", "7"),
        ([], "x,y", ["x", "y"]),
        (["x"], "", []),
        ([], '[1,"a,b"]', [1, "a,b"]),
        ({}, '{"a":1}', {"a": 1}),
    ],
)
def test_a_value_is_read_in_the_type_of_its_default(ws, default, stored, expected):
    ws.settings["x"] = stored
    value = Setting("x", default).value
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("setting", "stored"),
    [
        *((Setting("x", 1, low=1, high=9), bad) for bad in ("0", "10", "2.5", "two", True, None, [1], "9" * 5000)),
        *((Setting("x", 0.5), bad) for bad in ("nan", "inf", 10**400)),
        (Setting("x", False), "maybe"),
        (Setting("x", "a", choices=("a", "b")), "c"),
        (Setting("x", []), "[" * 5000),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_value_gives_the_default_and_says_so_once(ws, toasts, setting, stored):
    ws.settings["x"] = stored
    assert [setting.value, setting.value] == [setting.default] * 2
    assert len(toasts) == 1


def test_only_a_change_of_structure_resets_what_depends_on_the_graph(ws):
    step, rows = Setting("step", 0, with_graph=True), Setting("rows", 10)
    step.set(4)
    rows.set(20)
    ws.auxiliaries = ("X1",)
    ws.set_graph(ws.graph.replace(positions={"X1": (1, 2)}))
    assert (step.value, ws.example, ws.auxiliaries) == (4, "case2", ("X1",))
    ws.set_graph(ws.graph.without(["X8"]))
    assert (step.value, rows.value, ws.example, ws.auxiliaries) == (0, 20, None, None)


def test_pages_suggest_examples_only_until_the_user_chooses(ws):
    step = Setting("step", 0, with_graph=True)
    step.set(4)
    ws.suggest("crl_fig1c")
    assert (ws.graph, step.value) == (samples.example("crl_fig1c").graph, 4)
    ws.load_example("case1")
    ws.suggest("case2")
    assert ws.example == "case1"


def widgets():
    import streamlit as st

    from explorer.shell.settings import Setting
    from explorer.widgets.pickers import example_picker

    if st.session_state.get("shown", True):
        st.slider("Rows", 1, 9, **Setting("rows", 5).bind())
        st.selectbox("Node", ["p", "q"], **Setting("node", "").bind(among=["p", "q"]))
        example_picker("discovery", key="example")


def test_a_widget_comes_back_as_it_was_left():
    page = AppTest.from_function(widgets, default_timeout=60)
    page.session_state["workspace"] = Workspace(settings={"node": "gone"})
    page.run().slider[0].set_value(8).run()
    for shown in (False, True):
        page.session_state["shown"] = shown
        page.run()
    assert (page.slider[0].value, page.selectbox[0].value) == (8, "p")


def test_a_value_is_sent_in_every_run_until_the_browser_reports_its_own():
    page = AppTest.from_function(widgets, default_timeout=60)
    page.session_state["workspace"] = Workspace(settings={"rows": "7"})
    sent = page.run().run().slider[0].proto
    assert (sent.set_value, sent.value) == (True, [7])
    page.slider[0].set_value(8).run()
    assert not page.run().slider[0].proto.set_value


def test_a_change_that_a_value_in_flight_may_have_overwritten_is_sent_back():
    page = AppTest.from_function(widgets, default_timeout=60).run()
    for value in (8, 2):
        sent = page.slider[0].set_value(value).run().slider[0].proto
        assert (sent.set_value, sent.value) == (True, [value])
    page.run()
    assert not page.slider[0].set_value(3).run().slider[0].proto.set_value


def test_an_example_does_not_lose_the_drawn_graph():
    drawn = Graph(edges=[("a", "b")])
    page = AppTest.from_function(widgets, default_timeout=60)
    page.session_state["workspace"] = current = Workspace(graph=drawn)
    page.run().selectbox("example").set_value("case1").run()
    assert current.graph == samples.example("case1").graph
    page.selectbox("example").set_value("").run()
    assert (current.graph, current.example) == (drawn, None)
