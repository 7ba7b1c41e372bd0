import json

import pytest

from explorer.cli import main
from tests.chance import weighted


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, _ = weighted({("z", "x"): 0.8, ("z", "y"): 0.7, ("x", "y"): 0.4}, noise="gaussian")
    frame.to_csv("t.csv", index=False)
    (tmp_path / "g.dag").write_text("dag { x [exposure]  y [outcome]  z -> {x y}  x -> y }", encoding="utf-8")
    (tmp_path / "bow.dag").write_text("dag { x [exposure]  y [outcome]  x <-> y  x -> y }", encoding="utf-8")


def printed(capsys, line):
    assert main(["effect", *line.split()]) == 0
    out = capsys.readouterr().out
    return json.loads(out) if "--json" in line else out


def test_a_graph_alone_gives_its_sets(capsys):
    assert printed(capsys, "--graph g.dag").startswith("To find the effect of x on y, adjust for z.\n")
    found = printed(capsys, "--graph g.dag --adjust z --json")
    assert (found["version"], found["effect"]) == (1, None)
    assert (found["graph"]["minimal"], found["graph"]["proposed"], found["graph"]["faults"]) == ([["z"]], ["z"], [])


def test_a_graph_and_a_search_with_a_time_order_give_one_answer(capsys):
    drawn = printed(capsys, "t.csv --graph g.dag --json")["effect"]
    found = printed(capsys, "t.csv --cause x --outcome y --tier x --tier y --before z x --json")["effect"]
    assert drawn["estimate"] == pytest.approx(0.4, abs=0.07)
    assert (found["interval"], found["adjusted"]) == (pytest.approx(drawn["interval"]), ["z"])


def test_what_cannot_be_told_is_said(capsys):
    assert printed(capsys, "t.csv --graph bow.dag --json")["effect"]["estimate"] is None
    assert "cannot be told" in printed(capsys, "t.csv --graph bow.dag")
    assert "To narrow it: does" in printed(capsys, "t.csv --cause x --outcome y")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("t.csv", "Give a --graph"),
        ("t.csv --graph g.dag --tier x", "Leave out --tier"),
        ("t.csv --cause x --outcome y --adjust z", "Only a --graph"),
        ("t.csv --cause x --outcome w", "'w'"),
    ],
)
def test_bad_input_exits_with_2(capsys, line, words):
    assert main(["effect", *line.split()]) == 2
    assert words in capsys.readouterr().err
