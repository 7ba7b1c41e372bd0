import threading

import pytest
from streamlit.testing.v1 import AppTest

from engine import InputError


def squares():
    import streamlit as st

    from explorer import jobs

    number, calls, finish, error = (st.session_state[name] for name in ("number", "calls", "finish", "error"))

    def work(control):
        calls.append(number)
        while not finish.wait(0.01):
            control.progress(0.5, "**half**")
        if error:
            raise error
        return number**2

    st.text(jobs.compute("square", number, work, title="Squaring"))


@pytest.fixture
def page():
    page = AppTest.from_function(squares, default_timeout=60)
    finish = threading.Event()
    for name, value in {"number": 3, "calls": [], "finish": finish, "error": None}.items():
        page.session_state[name] = value
    yield page
    finish.set()


def finished(page):
    page.session_state["finish"].set()
    assert page.run().session_state["jobs"]["square"].wait(30)
    return page.run()


def test_results_are_kept_by_their_inputs(page):
    shown = []
    for number in (3, 4, 3):
        page.session_state["number"] = number
        shown.append(finished(page).text[0].value)
    assert (shown, page.session_state["calls"]) == (["9", "16", "9"], [3, 4])


def test_new_inputs_cancel_the_work_on_the_old(page):
    old = page.run().session_state["jobs"]["square"]
    page.session_state["number"] = 4
    page.run()
    assert old.wait(30)
    assert old.state == "cancelled"


def test_cancelled_work_waits_to_be_asked_again(page):
    page.run()
    assert (page.text[0].value, page.button[0].label) == ("None", "Cancel")
    page.button[0].click().run()
    assert (page.info[0].value, page.button[0].label) == ("Cancelled.", "Run again")
    page.button[0].click().run()
    assert finished(page).text[0].value == "9"


@pytest.mark.parametrize(("error", "words"), [(InputError("*x* is bad"), r"\*x\* is bad"), (KeyError(1), "fault")])
def test_an_error_is_shown_as_text(page, error, words):
    page.session_state["error"] = error
    assert words in finished(page).error[0].value
    assert not page.exception
