import itertools
import random

import numpy as np
import pytest

import engine
from benchmarks.gin_calibration import TRUE_OF_CASE2
from benchmarks.graphs import case
from engine import Graph, InputError, samples
from engine.gin import FastTest, OracleTest
from engine.gin.base import Query

CASE2 = samples.example("case2").graph
EDGE = Graph(edges=[("a", "b")])
NON_GAUSSIAN = ["squared-exponential", "exponential", "uniform", "laplace"]


def test_the_oracle_explains_by_the_nearest_cut():
    oracle = OracleTest(CASE2)
    cluster, across = oracle(["X1", "X4"], ["X2", "X3"]), oracle(["X3", "X6"], ["X2", "X5"])
    assert (cluster.holds, cluster.p_value, cluster.cut) == (True, 1, ("L1",))
    assert (across.holds, across.p_value, len(across.cut)) == (False, 0, 2)


def test_the_oracles_rank_is_the_size_of_its_cut():
    rng, oracle = random.Random(0), OracleTest(samples.example("appendix_d").graph)
    results = [oracle(rng.sample(oracle.columns, 3), rng.sample(oracle.columns, rng.randint(1, 5))) for _ in range(150)]
    assert [len(result.cut) for result in results] == [result.statistic for result in results]
    assert {result.holds for result in results} == {True, False}


def test_the_oracle_reads_a_two_headed_edge_as_a_hidden_parent():
    assert OracleTest(EDGE).holds(("a",), ("a", "b"))
    assert not OracleTest(EDGE.replace(bidirected=[("a", "b")])).holds(("a",), ("a", "b"))


@pytest.mark.parametrize("noise", NON_GAUSSIAN)
def test_true_statements_are_seldom_rejected_and_reversed_edges_nearly_always(noise):
    tests = [FastTest(engine.simulate(CASE2, 2000, noise=noise, seed=seed), 0.05) for seed in range(150)]
    assert 0.02 <= np.mean([not test(z, y).holds for test in tests for z, y in TRUE_OF_CASE2]) <= 0.08
    edges = [FastTest(engine.simulate(EDGE, 2000, noise=noise, seed=seed), 0.05) for seed in range(50)]
    assert np.mean([not test(["b"], ["a", "b"]).holds for test in edges]) >= 0.9


@pytest.mark.parametrize("noise", NON_GAUSSIAN)
def test_the_level_holds_where_z_is_too_small_to_pin_omega_down(noise):
    graph = engine.parse_graph("L [latent] M [latent] L -> {a b} b -> M -> {c d}")
    assert OracleTest(graph).holds(("b",), ("a", "b", "c"))
    tests = [FastTest(engine.simulate(graph, 2000, noise=noise, seed=seed)) for seed in range(150)]
    results = [test(["b"], ["a", "b", "c"]) for test in tests]
    p_values = [result.p_value for result in results]
    assert np.mean(np.less(p_values, 0.05)) <= 0.08
    assert min(p_values) > 1e-5
    more = (FastTest(engine.simulate(graph, 2000, noise=noise, seed=seed)) for seed in range(150, 2000))
    assert any(test(["b"], ["a", "b", "c"]).doubtful for test in itertools.chain(tests, more))
    assert all(result.holds for result in results if result.doubtful)
    assert not any(test(["b"], ["b", "c"]).doubtful for test in tests)


def test_tied_values_keep_the_level():
    rng = np.random.default_rng(0)
    frames = [engine.simulate(Graph("abcd"), 400, seed=seed) for seed in range(800)]
    for frame in frames:
        frame["a"], frame["b"], frame["c"] = (rng.integers(0, levels, 400) for levels in (2, 3, 2))
    assert 0.01 <= np.mean([engine.gin_test(f, ["a", "b", "d"], ["c"]).p_value < 0.05 for f in frames]) <= 0.08


@pytest.mark.parametrize("seed", range(12))
def test_rating_scales_whose_features_repeat_one_another_are_tested(seed):
    frame = engine.simulate(Graph("abcd"), 300, seed=seed)
    frame["a"] = np.random.default_rng(seed).integers(0, 4, 300)
    frame["b"] = frame.a.map({0: 1, 1: 3, 2: 0, 3: 2})
    frame["d"] += frame.b
    assert engine.gin_test(frame, ["a", "b"], ["c"]).holds
    assert not engine.gin_test(frame, ["a", "b"], ["d"]).holds


@pytest.mark.parametrize("test", ["fast", "hsic"])
def test_omega_cancels_the_cause_in_the_columns_own_units(test):
    frame = engine.simulate(Graph("ae"), 20_000, noise="exponential")
    frame["b"] = 300 * frame.a + 100 * frame.e + 7
    result = engine.gin_test(frame, ["a"], ["a", "b"], test=test)
    assert result.holds
    assert result.omega[0] / result.omega[1] == pytest.approx(-300, rel=0.01)
    assert (frame[["a", "b"]] @ result.omega).std() == pytest.approx(1, rel=1e-3)
    assert not engine.gin_test(frame, ["b"], ["a", "b"], test=test).holds


def test_a_batch_answers_as_single_tests_do():
    frame, _ = case("case3", 800, 0, noise="laplace")
    pool = tuple(frame)
    queries = [Query(y, y) for size in (2, 3) for y in itertools.combinations(pool, size)]
    verdicts, single = FastTest(frame).batch(pool, queries), FastTest(frame)
    expected = [single(query.z(pool), query.y) for query in queries]
    assert [v.holds for v in verdicts] == [e.holds for e in expected]
    assert [v.p_value for v in verdicts] == pytest.approx([e.p_value for e in expected], abs=1e-3)


@pytest.mark.parametrize(
    ("z", "y", "options", "message"),
    [
        (["a"], ["nope"], {}, "'nope'"),
        ([], ["a"], {}, "at least one"),
        (["a"], ["b", "b"], {}, "only once"),
        (["a"], ["b"], {"test": "kci"}, "'kci'"),
        (["a"], ["b"], {"alpha": 2}, "α is 2"),
    ],
)
def test_bad_statements_are_named(z, y, options, message):
    with pytest.raises(InputError, match=message):
        engine.gin_test(engine.simulate(EDGE, 100), z, y, **options)
