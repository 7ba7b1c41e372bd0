"""What the commands say of each edge's probabilities."""

import json

import pytest

from engine import Graph, simulate
from engine.formats import load_graph
from engine.polingam import Belief, Discovery
from explorer.cli import main

FOUND = Discovery(graph=Graph(edges=[("b", "a"), ("a", "c")]), steps=())
BELIEFS = {("b", "a"): Belief(0.8, 0.62, 0.25), ("a", "c"): Belief(1.0, 0.97, 0.01, "collider")}


@pytest.fixture
def discover(tmp_path, monkeypatch, capsys):
    simulate(FOUND.graph, 100).to_csv(path := tmp_path / "table.csv", index=False)

    def run(found, *options):
        monkeypatch.setattr("engine.search.discover", lambda **_: found)
        main(["discover", str(path), *options])
        return capsys.readouterr()

    return run


def test_the_graph_is_printed_alone_and_its_probabilities_beside_it(discover):
    out, err = discover(FOUND.believing(BELIEFS))
    assert (load_graph(out.encode()).undetermined, "b -- a" in out) == ((("b", "a"),), True)
    lines = {" ".join(line.split()) for line in err.splitlines()}
    assert {"b — a 80% leans to a, 62% nothing", "a → c over 99% 97% colliders"} <= lines


def test_the_json_lists_the_links_and_still_reads_as_a_graph(discover):
    out = discover(FOUND.believing(BELIEFS), "--json").out
    assert json.loads(out)["links"] == [
        {"from": "a", "to": "c", "link": 1.0, "direction": 0.97, "ground": "colliders"},
        {"from": "b", "to": "a", "link": 0.8, "direction": 0.62, "ground": "nothing"},
    ]
    assert load_graph(out.encode()).undetermined == (("b", "a"),)


def test_a_missing_probability_is_null(discover):
    links = json.loads(discover(FOUND.grounded({}), "--json").out)["links"]
    assert [(link["link"], link["direction"]) for link in links] == [(None, None)] * 2


def test_a_figure_of_a_file_keeps_its_undetermined_links(tmp_path):
    (source := tmp_path / "graph.dag").write_text("pdag { a -- b  b -> c }", encoding="utf-8")
    main(["figure", str(source), "-o", str(picture := tmp_path / "graph.svg")])
    assert picture.read_text(encoding="utf-8").count("<polygon") == 1
