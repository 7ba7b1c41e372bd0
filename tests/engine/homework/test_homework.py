import io
import json
import re
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from engine import InputError, homework
from engine.homework import Assignment, handed_in, mark, questions
from engine.homework.sheet import Topic
from explorer.cli import main

SET = Assignment(level="easy", count=4, hand_in=True)


def file_of(name, wrong=(), blank=(), assignment=SET):
    asked = questions(assignment, name)
    answers = {at: (one.answer + (at in wrong)) % 4 for at, one in enumerate(asked) if at not in blank}
    return f"{name}.json", handed_in(assignment, name, answers)


@pytest.mark.parametrize("level", homework.LEVELS)
def test_every_question_has_one_right_option_and_a_reason_for_each(level):
    for question in questions(Assignment(level=level), "Student 1"):
        assert len({option.text for option in question.options}) == 4
        assert [option.error for option in question.options].count("") == 1
        assert all(option.why for option in question.options)


def test_the_answers_on_separation_are_networkxs():
    for question in questions(Assignment(("separation",), "hard", 10), "Student 2"):
        x, y = re.findall(r"\b[A-I]\b", question.text)
        for option in question.options:
            given = set(re.findall(r"\b[A-I]\b", option.text))
            assert nx.is_d_separator(question.graph.to_networkx(), x, y, given) == (not option.error)


def test_practice_does_not_show_the_sheet_that_is_handed_in():
    assert questions(SET, "Student 1") != questions(Assignment(level="easy", count=4), "Student 1")


@pytest.mark.own_seed
def test_a_file_of_version_1_is_still_marked():
    stored = Path(__file__).with_name("files") / "homework-v1.json"
    assert mark([("v1", stored.read_bytes())]).table.loc[0, ["mark", "out of", "note"]].tolist() == [6, 8, ""]


def test_marks_notes_and_common_errors():
    edited = json.loads(file_of("Student 1")[1]) | {"name": "Student 9"}
    other = Assignment(("separation",), "easy", 1, hand_in=True)
    files = [file_of("Student 1"), file_of("Student 2", [0, 2], [3]), file_of("student  1", [1])]
    files += [file_of("Student 3", assignment=other), ("edited", json.dumps(edited).encode())]
    marks = mark([*files, ("list", b"[1]"), ("binary", b"\xff\x00")])
    table = marks.table.set_index("file")
    assert table.loc[[name for name, _ in files[:4]], "mark"].tolist() == [4, 1, 3, 1]
    assert table.loc["Student 2.json", ["unanswered", "percent", "note"]].tolist() == [1, 25, ""]
    notes = {"Student 1.json": "several", "Student 3.json": "most files", "edited": "edited", "list": "Not a homework"}
    assert all(words in table.loc[name, "note"] for name, words in notes.items())
    assert (table["mark"].isna().sum(), marks.errors["answers"].sum()) == (3, 3)


def test_the_command_writes_safe_csv(tmp_path, capsys):
    for name, data in (file_of("=1+1", [0]), file_of("Student 2")):
        (tmp_path / name).write_bytes(data)
    assert main(["mark", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out))[["name", "mark"]].to_numpy().tolist() == [["'=1+1", 3], ["Student 2", 4]]
    assert "Common error" in err
    assert main(["mark", str(tmp_path / "none.json")]) == 2


@pytest.mark.parametrize("bad", [{"topics": ()}, {"topics": ("art",)}, {"level": "brutal"}, {"count": 21}])
def test_bad_homework_is_refused(bad):
    with pytest.raises(InputError, match="Choose"):
        Assignment(**bad)


def test_the_topic_in_the_manual_can_be_set_and_marked_and_leaves_other_sheets_alone(monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "architecture.md").read_text(encoding="utf-8")
    toy, before = {}, questions(Assignment(count=5), "Student 1")
    exec(re.search(r"### A homework topic.*?```python\n(.*?)```", manual, re.DOTALL)[1], toy)
    monkeypatch.setitem(homework.TOPICS, "parents", Topic("Parents", toy["parents"]))
    marks = mark([file_of("Student 1", wrong=[0], assignment=Assignment(("parents",), count=3, hand_in=True))])
    assert marks.table.loc[0, ["mark", "parents"]].tolist() == [2, 2]
    assert questions(Assignment(count=5), "Student 1") == before

    monkeypatch.setitem(homework.TOPICS, "same", Topic("Same", lambda rng, level: before[0]))
    with pytest.raises(InputError, match="'Same' has too few different questions"):
        questions(Assignment(("same",), count=2), "Student 1")
