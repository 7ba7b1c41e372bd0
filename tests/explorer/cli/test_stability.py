"""`hidden-causes stability`."""

import json

import pytest

from engine import Graph, simulate
from explorer.cli import main


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    simulate(Graph(edges=[("F", name) for name in "abcd"], latents="F"), 2000).to_csv(path, index=False)
    return [str(path), "--no-refine"]


def test_resamples_as_json_here_and_on_a_cluster(table, capsys):
    from distributed import LocalCluster

    command = ["stability", *table, "--resamples", "4", "--json"]
    assert main([*command, "--workers", "1"]) == 0
    here = json.loads(capsys.readouterr().out)
    assert here == {
        "version": 1,
        "resamples": 4,
        "rows": 1264,
        "clusters": {"L1": 1},
        "latent_counts": {"1": 1},
        "edges": [["L1", name, 1] for name in "abcd"],
        "links": [["L1", name, 1] for name in "abcd"],
        "absent": [],
        "undetermined": [],
        "warnings": [],
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    assert json.loads(capsys.readouterr().out) == here


def test_text_and_the_sweep(table, capsys):
    assert main(["stability", *table, "--resamples", "2", "--workers", "1"]) == 0
    assert "100% of 2 resamples had 1 hidden cause" in capsys.readouterr().out
    assert main(["stability", *table, "--workers", "1", "--json", "--sweep", "0.01", "0.001"]) == 0
    points = json.loads(capsys.readouterr().out)["sweep"]
    assert [(point["alpha"], point["latents"], point["df"]) for point in points] == [
        (0.001, ["L1"], 2),
        (0.01, ["L1"], 2),
    ]


def test_bad_input_exits_with_two(table, capsys):
    assert main(["stability", *table, "--workers", "0"]) == 2
    assert "Use 1 or more" in capsys.readouterr().err
