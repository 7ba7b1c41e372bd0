import json

import pytest

from engine.samples import FOLDER
from explorer.cli import main


@pytest.mark.parametrize(
    ("name", "selected", "groups"),
    [
        ("crl_fig1a", ["u"], [["z1"], ["z2"], ["z3"], ["z4"]]),
        ("crl_fig1b", ["z3"], [["z1"], ["z2"], ["z4", "z5"]]),
        ("crl_fig1c", ["z4"], [["z1"], ["z3"]]),
        ("crl_flow", ["ball_size"], [["hole"], ["water_height"]]),
        ("crl_pendulum", ["angle", "light"], [["shadow_length"], ["shadow_position"]]),
    ],
)
def test_the_papers_graphs(name, selected, groups, capsys):
    assert main(["select", str(FOLDER / "graphs" / f"{name}.dag"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["version"], printed["selected"], printed["groups"]) == (1, selected, groups)


def test_the_report_marks_the_best_the_ties_and_everything(tmp_path, capsys):
    path = tmp_path / "graph.dot"
    path.write_text("digraph { A -> q; q -> p; p -> B }", encoding="utf-8")
    assert main(["select", str(path), "--latents", "A,B"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == ["Auxiliaries: p", "Groups: {A} {B}"]
    assert {"{p} 2 {A} {B} best", "{q} 2 {A} {B} tie", "{p, q} 2 {A} {B} use everything"} <= set(lines)


def test_a_graph_with_nothing_unobserved_is_told_what_to_mark(capsys):
    assert main(["select", str(FOLDER / "graphs" / "case1.dag")]) == 2
    assert "Mark at least one node as unobserved" in capsys.readouterr().err
