import json
import re

import numpy as np
import pandas as pd
import pytest

from engine import crl, samples
from engine.crl import paper
from engine.crl.data.synthetic import PROCESSES
from engine.crl.nets import decoder, reducers
from engine.formats import to_dagitty
from explorer.cli import main, train

GRAPH = samples.example("crl_fig1c").graph
QUICK = ["--steps", "10", "--starts", "1", "--layers", "2"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.dag").write_text(to_dagitty(GRAPH), encoding="utf-8")
    data = crl.generate(GRAPH, 300)
    table = pd.DataFrame(data.x, columns=list("abcd")).assign(z2=data.sources["z2"], cause=data.sources["z4"])
    table.loc[7, "a"] = np.nan
    table.to_csv("t.csv", index=False)


def test_generated_data_are_scored_beside_the_floors(capsys):
    assert main(["train", "g.dag", "--rows", "400", "--data", "paper", *QUICK]) == 0
    text = capsys.readouterr().out
    assert "Assumption 3 fails" in text
    assert main(["train", "g.dag", "--rows", "400", "--data", "paper", "--json", *QUICK]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["auxiliaries"], found["assumption_3"]) == (["z4"], {"rank": 2, "needed": 4, "holds": False})
    for row, line in zip(found["scores"].values(), text.splitlines()[-3:], strict=True):
        assert line.split()[-5:] == [f"{value:.3f}" for value in row.values()]


def test_a_table_gives_its_sources_and_the_saved_model_gives_them_again(capsys):
    own = ["train", "g.dag", "--table", "t.csv"]
    assert main([*own, "--source", "z4", "cause", "-o", "z.csv", "--save", "m.npz", *QUICK]) == 0
    printed = capsys.readouterr()
    assert "cannot be scored" in printed.out
    assert "1 of 300 rows have missing values" in printed.err
    assert main([*own, "--load", "m.npz", "-o", "again.csv"]) == 0
    sources = pd.read_csv("z.csv")
    assert (list(sources), len(sources)) == (["z2", "cause", *(f"{name}_estimate" for name in GRAPH.nodes)], 300)
    assert list(np.flatnonzero(sources["z1_estimate"].isna())) == [7]
    assert "299 rows are few" in capsys.readouterr().err  # the model's warnings travel with it
    assert sources.equals(pd.read_csv("again.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "t.csv"], "no column 'z4'"),
        (["--table", "t.csv", "--rows", "500"], "concern generated data"),
        (["--table", "t.csv", "-o", "t.csv"], "is the input"),
        (["--table", "t.csv", "--load", "g.dag"], "not a Hidden Causes model"),
        (["--save", "absent/m.npz"], "Give --save"),
        (["--columns", "a,b"], "Name one with --table"),
        (["--data", "pictures"], "Only the Pendulum and Flow"),
        (["--auxiliaries", "z1"], "cannot be an auxiliary"),
        (["--rows", "0"], "0 rows"),
    ],
)
def test_bad_input_exits_2(capsys, arguments, message):
    assert main(["train", "g.dag", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_every_process_is_offered():
    assert {*PROCESSES, "pictures"} == set(train._DATA)


def test_one_command_rebuilds_the_papers_figures(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(reducers, "STEPS", 1)
    monkeypatch.setattr(decoder, "STEPS", 1)
    for name in ("selection", "1b", "pendulum"):
        monkeypatch.setitem(paper.PARTS, name, paper.PARTS[name]._replace(rows=200))
    quickly = ["--repetitions", "2", "--width", "4"]
    assert main(["reproduce", "selection", "1b", *quickly, "--save", "f.json"]) == 0
    assert [line.split("Figure ")[1][0] for line in capsys.readouterr().out.splitlines()] == ["3", "4", "6"]
    assert len(json.loads((tmp_path / "f.json").read_text(encoding="utf-8"))["trials"]) == 2 * (4 + 5)
    assert main(["reproduce", "pendulum", *quickly, "--repetitions", "1", "-o", "f.html"]) == 0
    page = (tmp_path / "f.html").read_text(encoding="utf-8")
    assert re.findall(r"<h2>Figure (\d+)", page) == ["8", "9", "11"]
    assert "which is 4 and not 4,096" in page
    assert main(["reproduce", "2z"]) == main(["reproduce", "-o", "absent/f.html"]) == 2
