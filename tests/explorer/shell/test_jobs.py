"""How a page asks for work, and what it shows meanwhile."""

import pytest
from streamlit.testing.v1 import AppTest

from explorer.service import Spec
from explorer.shell.workspace import Workspace
from tests.explorer import chores


def computing():
    import streamlit as st

    from explorer.shell import jobs
    from explorer.shell.settings import Setting

    st.text(jobs.compute("chore", st.session_state["spec"](Setting("number", 3).value), title="Working"))


@pytest.fixture
def page(pool, tmp_path):
    page = AppTest.from_function(computing, default_timeout=60)
    page.session_state["workspace"] = Workspace()
    page.session_state["spec"] = lambda number: Spec(chores.wait_for, str(tmp_path / str(number)), number)
    return page


def asking(page, number):
    page.session_state["workspace"].settings["number"] = number
    return page.run()


def finished(page):
    assert page.run().session_state["jobs"]["chore"].wait(30)
    return page.run()


def test_results_are_kept_by_their_inputs(page, tmp_path):
    page.session_state["spec"] = lambda number: Spec(chores.square, number, str(tmp_path / "log"))
    assert [finished(asking(page, number)).text[0].value for number in (3, 4, 3)] == ["9", "16", "9"]
    assert (tmp_path / "log").read_text(encoding="utf-8") == "3 4 "


def test_new_inputs_cancel_the_work_on_the_old_until_they_come_back(page, tmp_path):
    old = page.run().session_state["jobs"]["chore"]
    asking(page, 4)
    assert old.state == "cancelled"
    (tmp_path / "3").touch()
    assert finished(asking(page, 3)).text[0].value == "3"


def test_cancelled_work_waits_to_be_asked_again(page, tmp_path):
    page.run()
    assert (page.text[0].value, page.button[0].label) == ("None", "Cancel")
    page.button[0].click().run()
    (tmp_path / "3").touch()
    assert (page.run().info[0].value, page.button[0].label) == ("Cancelled.", "Run again")
    page.button[0].click().run()
    assert finished(page).text[0].value == "3"


def test_cancel_leaves_a_way_back_to_the_last_result(page, tmp_path):
    (tmp_path / "3").touch()
    asking(finished(page), 4).button[0].click().run()
    assert page.button[1].label == "Back to the last result"
    assert page.button[1].click().run().text[0].value == "3"
    assert (tmp_path / "3.log").read_text(encoding="utf-8") == "3 "


@pytest.mark.parametrize(("fault", "words"), [(False, r"\*x\* is bad"), (True, "fault")])
def test_an_error_is_shown_as_text(page, fault, words):
    page.session_state["spec"] = lambda _: Spec(chores.fail, fault)
    assert words in finished(page).error[0].value
    assert len(page.button) == fault
    assert not page.exception
