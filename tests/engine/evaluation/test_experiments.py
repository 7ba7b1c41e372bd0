import json
import os
import re

import pandas as pd
import pytest

from engine import Graph, InputError
from engine.core.parallel import run_all
from engine.evaluation import experiments
from engine.evaluation.experiments import accuracy_by_rows
from explorer.cli import main

CHAIN = Graph(edges=[("a", "b"), ("b", "c"), ("a", "c")])


def test_accuracy_grows_with_the_rows_and_is_summarised_over_the_seeds():
    result = accuracy_by_rows(CHAIN, [3000, 30], seeds=20, noise="exponential", modes=["paper"], workers=1)
    few, many = result.summary("f1").to_dict("records")
    scores = result.runs.query("rows == 30")["f1"]
    assert (few["rows"], few["mean"], few["standard_error"]) == pytest.approx((30, scores.mean(), scores.sem()))
    assert few["mean"] < 0.7
    assert many["mean"] > 0.9
    assert (len(scores), result.exact["f1"]) == (20, 1)


def test_exact_tests_show_when_no_number_of_rows_will_do():
    one_child = Graph(edges=[("a", "L"), ("L", "b")], latents=["L"])
    assert accuracy_by_rows(one_child, [100], seeds=1, workers=1).exact["f1"] == 0


@pytest.mark.own_seed
def test_workers_and_a_cluster_give_the_same_runs(tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    path = tmp_path / "chain.dag"
    path.write_text("dag { c <- b <- a -> c }", encoding="utf-8")
    alone = accuracy_by_rows(CHAIN, [40, 100], seeds=3, workers=1).runs
    command = ["experiment", str(path), "--rows", "40,100", "--seeds", "3", "--json"]
    options = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        for where in (["--workers", "2"], ["--scheduler", cluster.scheduler_address]):
            assert main([*command, *where]) == 0
            pd.testing.assert_frame_equal(pd.DataFrame(json.loads(capsys.readouterr().out)["runs"]), alone)
        assert cluster.scheduler.n_tasks >= len(alone)


def test_the_command_says_why_a_killed_experiment_ended(tmp_path, monkeypatch, capsys):
    (tmp_path / "pair.dag").write_text("dag { a -> b }", encoding="utf-8")
    monkeypatch.setattr(experiments, "run_all", lambda *_, **__: run_all(os._exit, [1, 1], workers=2))
    assert main(["experiment", str(tmp_path / "pair.dag"), "--rows", "100", "--seeds", "2"]) == 1
    assert re.fullmatch(r"hidden-causes: A worker process was ended .* out of memory\. .*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (Graph(["a"]), {}, "fewer than two measured"),
        (CHAIN, {"sizes": []}, "at least one sample size"),
        (CHAIN, {"sizes": [10, 500]}, "Choose sizes from 30 up"),
        (CHAIN, {"seeds": 0}, "0 seeds"),
        (CHAIN, {"noise": "pink"}, "no noise called 'pink'"),
        (CHAIN, {"modes": ["fast"]}, "no mode called 'fast'"),
    ],
)
def test_bad_plans_are_refused(graph, options, message):
    with pytest.raises(InputError, match=message):
        accuracy_by_rows(graph, **options, workers=1)
