import io
import json
import queue
import re
import socket
import webbrowser

import pandas as pd
import pytest

import engine
from engine import samples
from explorer.cli import main
from explorer.service.config import Config
from explorer.service.store import Store
from explorer.shell import server

GRAPH = str(samples.FOLDER / "graphs" / "latent_chain.dag")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "chain.csv"
    assert main(["simulate", GRAPH, "--output", str(path)]) == 0
    return str(path)


def test_simulate_prints_what_the_engine_draws(capsys):
    assert main(["simulate", GRAPH, "--rows", "20", "--noise", "uniform", "--gaussian", "L1,X1", "--seed", "3"]) == 0
    expected = engine.simulate(engine.read_graph(GRAPH), 20, noise="uniform", gaussian=["L1", "X1"], seed=3)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out)), expected)


def test_discover_prints_sorted_json_and_nothing_else(table, capsys):
    assert main(["discover", table, "--json", "--steps"]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert result["latents"] == ["L1", "L2", "L3"]
    assert result["edges"] == sorted(result["edges"])
    found = engine.Graph(edges=result["edges"], latents=result["latents"])
    assert engine.compare(found, engine.read_graph(GRAPH)).f1 == 1
    assert "The search is over" in printed.err


def test_discover_prints_a_graph_of_the_chosen_columns(table, capsys):
    assert main(["discover", table, "--columns", "X1, X2,X3", "--mode", "paper"]) == 0
    star = engine.Graph(edges=[("L1", "X1"), ("L1", "X2"), ("L1", "X3")], latents=["L1"])
    assert engine.parse_graph(capsys.readouterr().out) == star


@pytest.mark.parametrize(("name", "start"), [("g.svg", b"<svg"), ("g.png", b"\x89PNG"), ("g.json", b'{"version"')])
def test_the_outputs_suffix_picks_its_format(table, tmp_path, name, start):
    assert main(["discover", table, "--mode", "paper", "-o", str(tmp_path / name)]) == 0
    assert start in (tmp_path / name).read_bytes()[:200]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["discover", "absent.csv"], "absent.csv"),
        (["discover", "TABLE", "--columns", "X1,nope"], "'nope'"),
        (["discover", "TABLE", "--alpha", "2"], "α is 2"),
        (["discover", "TABLE", "--format", "png"], "--output"),
        (["discover", "TABLE", "-o", "TABLE"], "is the input"),
        (["simulate", GRAPH, "--rows", "0"], "0 rows"),
        (["simulate", GRAPH, "-o", "no/such/folder.csv"], "folder does not exist"),
        (["--port", "70000"], "--port"),
    ],
)
def test_bad_input_prints_its_message_and_exits_2(table, capsys, arguments, words):
    assert main([table if word == "TABLE" else word for word in arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, words in printed.err) == ("", True)


def test_a_port_in_use_is_refused(pool, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err


def test_the_app_starts_for_this_computer_alone_and_opens_the_address_of_its_owners_work(pool, monkeypatch, capsys):
    from streamlit.web import cli

    started, opened = [], queue.Queue()
    monkeypatch.setattr(cli, "main", lambda arguments, **_: (started.extend(arguments), server.ready.set()))
    monkeypatch.setattr(webbrowser, "open", opened.put)
    assert main([]) == 0
    assert "--server.address=127.0.0.1" in started
    assert re.findall(r"http://\S+", capsys.readouterr().out) == [address := opened.get(timeout=30)]
    assert re.fullmatch(rf"http://127.0.0.1:85\d\d/\?key={server.keys().owner}", address)


def test_a_folder_that_another_program_holds_is_refused(restart, tmp_path, monkeypatch, capsys):
    holder = Store(Config(folder=tmp_path / "data"))
    monkeypatch.setenv("HIDDEN_CAUSES_DATA", str(holder.config.folder))
    restart()
    assert main([]) == 2
    assert "another program" in capsys.readouterr().err
