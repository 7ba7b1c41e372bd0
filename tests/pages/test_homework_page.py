import pytest

from engine.homework import Assignment, questions
from explorer.service.shelf import Standing
from explorer.shell import identity
from explorer.shell.library import Library
from explorer.shell.snapshots import described
from explorer.shell.workspace import Workspace

LINK = {"homework.topics": ["separation"], "homework.level": "easy", "homework.count": 2}
SHEET = Assignment(("separation",), "easy", 2)


@pytest.fixture
def visit(open_page, monkeypatch):
    """Open the class link in a new tab of one browser."""
    monkeypatch.setattr(identity, "visitor", lambda cookies, headers: identity.Visitor("owner", Standing.LOCAL))
    return lambda more=None: drawn(open_page("homework", Workspace(settings=LINK | (more or {}))))


def drawn(page):
    for job in page.session_state["jobs"].values():
        job.wait(100)
    page.run()
    assert not page.exception
    return page


def press(page, label):
    return drawn(next(button for button in page.button if button.label == label).click().run())


def shown(page):
    """The name, the question on show, and the questions that have an answer."""
    steps = [button for button in page.button if "homework.go" in (button.key or "")]
    at = next(at for at, button in enumerate(steps) if button.proto.type == "primary")
    return page.text_input[0].value, at, [at for at, button in enumerate(steps) if button.label[-1] in "✓✕●"]


def test_a_browser_keeps_each_names_work_until_it_is_forgotten(visit, restart):
    page = drawn(visit().text_input[0].set_value("Student 1").run())
    press(page.radio[0].set_value(1).run(), "Next question")
    restart()
    page = visit()
    assert shown(page) == ("Student 1", 1, [0])
    assert shown(drawn(page.text_input[0].set_value("Student 2").run())) == ("Student 2", 0, [])
    assert shown(drawn(page.text_input[0].set_value("student 1").run())) == ("student 1", 1, [0])
    page.session_state["tab"].forget()
    assert shown(visit()) == ("", 0, [])


@pytest.mark.parametrize("place", ["a saved tab", "the open workspace"])
def test_work_that_an_earlier_version_stored_is_found_and_undoes_nothing(visit, pool, place):
    digest = questions(SHEET, "Student 1")[0].digest
    old = {"_homework.name": "Student 1", "_homework.question": 1, "_homework.answers": {digest: 2}}
    if place == "a saved tab":
        Library(pool.store, "owner").save_tab("old", {"workspace": described(Workspace(settings=LINK | old))}, True)
        old = {}
    assert shown(visit(old)) == shown(visit()) == ("Student 1", 1, [0])
    drawn(visit().text_input[0].set_value("Student 2").run())
    assert shown(visit(old)) == ("Student 2", 0, [])


def test_practice_needs_no_name_and_ends_in_a_score_and_more(visit):
    page, (first, second) = visit(), questions(SHEET, "?")
    press(page.radio[0].set_value(first.answer).run(), "Next question")
    press(page.radio[0].set_value((second.answer + 1) % 4).run(), "See my score")
    assert page.subheader[0].value == "You got 1 of 2 right"
    assert shown(press(page, "More easy questions")) == ("", 0, [])
    assert shown(visit()) == ("", 2, [0, 1])
