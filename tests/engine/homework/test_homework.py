import io
import json
import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import pytest

from engine import InputError, homework
from engine.homework import Assignment, handed_in, mark, questions
from engine.homework.sheet import Topic
from explorer.cli import main

SET = Assignment(level="easy", count=4, hand_in=True)
STORED = Path(__file__).with_name("files")


def file_of(name, wrong=(), blank=(), assignment=SET, day=1, file=""):
    """With no `day`, a file of version 1."""
    asked = questions(assignment, name)
    answers = {at: (one.answer + (at in wrong)) % 4 for at, one in enumerate(asked) if at not in blank}
    content = json.loads(handed_in(assignment, name, answers, datetime(2026, 3, day or 1, 9, tzinfo=UTC)))
    if not day:
        content = {key: value for key, value in content.items() if key != "saved"} | {"version": 1}
    return file or f"{name}.json", json.dumps(content).encode()


def test_practice_does_not_show_the_sheet_that_is_handed_in():
    assert questions(SET, "Student 1") != questions(Assignment(level="easy", count=4), "Student 1")


@pytest.mark.own_seed
@pytest.mark.parametrize(("version", "expected"), [(1, [6, 8, "", ""]), (2, [5, 8, "", "2026-03-02 09:30:00 UTC"])])
def test_a_file_of_each_version_is_still_marked(version, expected):
    marks = mark([("stored", (STORED / f"homework-v{version}.json").read_bytes())])
    assert marks.table.loc[0, ["mark", "out of", "note", "saved"]].tolist() == expected


@pytest.mark.own_seed
@pytest.mark.parametrize("level", homework.LEVELS)
def test_questions_and_right_answers_are_those_of_the_first_release(level):
    """Links and files that are out in the world depend on these. Never write them anew."""
    for name, expected in json.loads((STORED / "released-sheets.json").read_text(encoding="utf-8"))[level].items():
        asked = questions(Assignment(level=level, count=10, hand_in=True), name)
        assert " ".join(f"{one.digest}:{one.answer}" for one in asked) == expected


def test_marks_notes_and_common_errors():
    good = json.loads(file_of("Student 1")[1])
    changes = {"edited": {"name": "Student 9"}, "newer": {"version": 3}, "damaged": {"saved": "2026-03-01T09:00"}}
    bad = {word: json.dumps(good | change).encode() for word, change in changes.items()}
    bad |= {"Not a homework": b"[1]", "a damaged one": b"\xff\x00"}
    other = Assignment(("separation",), "easy", 1, hand_in=True)
    files = [file_of("Student 1"), file_of("Student 2", [0, 2], [3]), file_of("Student 2", assignment=other)]
    marks = mark([*bad.items(), *files])
    assert marks.students[["mark", "unanswered", "percent"]].to_numpy().tolist() == [
        [4, 0, 100],
        [1, 1, 25],
        [1, 0, 100],
    ]
    assert [about for about, _ in marks.warnings] == [*bad, "Student 2"]
    assert all(about.replace("Student 2", "most files") in note for about, note in marks.warnings)
    assert marks.summary == "3 marks, with a mean of 75%. 5 files could not be marked."
    assert (marks.table["mark"].isna().sum(), marks.errors["answers"].sum()) == (5, 2)


@pytest.mark.parametrize(
    ("handed", "counts", "points", "errors", "words"),
    [
        (
            [([0], 1), ([0, 1], 2)],
            "b",
            2,
            2,
            "later file counts: b (2026-03-02 09:00:00 UTC; 2 of 4). Set aside as earlier: a",
        ),
        ([([], 3), ([0], 2), ([1], 1)], "a", 4, 0, "Set aside as earlier: b (2026-03-02 09:00:00 UTC; 3 of 4) and c"),
        ([([0], 0), ([0], 0)], "a", 3, 1, "b has the same answers as a"),
        ([([0], 0), ([0], 2)], "b", 3, 1, "a has the same answers as b"),
        ([([0], 0), ([0, 1], 0)], "a; b", None, 1, "a (no time; 3 of 4) and b (no time; 2 of 4) differ"),
        ([([], 2), ([0], 2)], "a; b", None, 0, "nothing tells which file is later"),
        ([([], 0), ([], 1), ([0], 2)], "c; a", None, 0, "nothing tells which file is later"),
    ],
)
def test_a_student_counts_once_and_every_file_is_accounted_for(handed, counts, points, errors, words):
    names = ("Student 1", "student  1", "STUDENT 1")
    files = [file_of(names[at], wrong, day=day, file="abc"[at]) for at, (wrong, day) in enumerate(handed)]
    marks = mark(files)
    (row,) = marks.table.to_dict("records")
    assert (row["file"], row["mark"], marks.errors["answers"].sum()) == (counts, points, errors)
    assert words in row["note"]
    assert all(re.search(rf"\b{file}\b", row["note"]) for file, _ in files)
    assert mark(reversed(files)).table.equals(marks.table)


def test_a_file_holds_the_time_of_saving_in_utc():
    now = datetime.fromisoformat(json.loads(handed_in(SET, "Student 1", {}))["saved"])
    assert abs(datetime.now(UTC) - now) < timedelta(hours=1)
    east = datetime(2026, 3, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    assert json.loads(handed_in(SET, "Student 1", {}, east))["saved"] == "2026-03-01T00:00:00+00:00"


def test_the_command_writes_safe_csv(tmp_path, capsys):
    for name, data in (file_of("=1+1", [0]), file_of("Student 2", file="two.JSON"), ("three.json.txt", b"{}")):
        (tmp_path / name).write_bytes(data)
    assert main(["mark", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out))[["name", "mark"]].to_numpy().tolist() == [["'=1+1", 3], ["Student 2", 4]]
    assert err.startswith("Result: 2 marks")
    assert "three.json.txt: Not read" in err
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
