"""`discover` on samples."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.graphs import case
from engine import Graph, InputError, compare, discover, samples
from tests.chance import usually, weighted

CHAIN = Graph(edges=[(f"X{i}", f"X{i + 1}") for i in range(1, 6)])


def says(found, phrase):
    return any(phrase in warning for warning in found.warnings)


@pytest.mark.parametrize("name", ["case1", "case2", "case3", "second_order", "many_roots"])
def test_examples_are_found_without_complaint(name):
    frame, truth = case(name, 5000, 0)
    found = discover(frame)
    assert compare(found.graph, truth).f1 == 1
    assert (found.warnings, found.steps[-1].graph) == ((), found.graph)


@pytest.mark.parametrize(("test", "noise"), [("fast", "squared-exponential"), ("hsic", "exponential")])
def test_the_published_mode_is_the_phases_alone(test, noise):
    weights = dict.fromkeys(engine.parse_graph("F -> {a b c G}  G -> {d e f}").edges, 1)

    def right(seed):
        frame, truth = weighted(weights, ["F", "G"], rows=20_000, noise=noise, seed=seed)
        found = discover(frame, mode="paper", test=test)
        assert not any(step.beyond_paper for step in found.steps)
        return compare(found.graph, truth).f1 == 1

    assert usually(right)


def test_postponing_and_refining_each_repair_the_published_search():
    tables = [case("random", 5000, seed, noise="laplace") for seed in range(15)]
    paper, postponed, refined = (
        np.array([compare(discover(frame, **options).graph, truth).f1 for frame, truth in tables])
        for options in ({"mode": "paper"}, {"refine": False}, {})
    )
    assert paper.mean() + 0.05 < postponed.mean() < refined.mean()
    assert np.median(refined) > 0.95


def test_edits_are_steps_beyond_the_paper_and_runners_up_come_in_order():
    frames = (case("case3", 2000, seed, noise="laplace")[0] for seed in range(50))
    runs = ((discover(frame), discover(frame, refine=False)) for frame in frames)
    found, plain = next((found, plain) for found, plain in runs if compare(found.graph, plain.graph).f1 < 1)
    edits = [step for step in found.steps if step.phase == "refine"]
    assert found.steps[: len(plain.steps) - 1] == plain.steps[:-1]
    assert edits[-1].graph == found.graph != plain.graph
    assert all(step.beyond_paper for step in edits)
    behind = [other.behind for other in found.runners_up]
    assert behind
    assert behind == sorted(behind)
    assert all(compare(other.graph, found.graph).f1 < 1 for other in found.runners_up)


@pytest.mark.parametrize("mode", ["paper", "best"])
@pytest.mark.parametrize(("seed", "noise"), [(6, "squared-exponential"), (9, "laplace"), (14, "uniform")])
def test_column_order_units_offsets_and_reruns_change_nothing(mode, seed, noise):
    frame, _ = case("random", 1500, seed, noise=noise)
    rng = np.random.default_rng(0)
    scales = rng.choice([-1, 1], frame.shape[1]) * 10.0 ** rng.integers(-150, 150, frame.shape[1])
    found, other = discover(frame, mode=mode), discover(((frame + 1000) * scales).iloc[:, ::-1], mode=mode)
    assert (other.graph, set(other.undetermined)) == (found.graph, set(found.undetermined))
    assert discover(frame, mode=mode) == found


@pytest.mark.parametrize("graph", [CHAIN, samples.example("latent_chain").graph], ids=["measured", "latent"])
@pytest.mark.parametrize(("noise", "low", "high"), [("gaussian", 0.9, 1), ("squared-exponential", 0, 0.1)])
def test_directions_are_claimed_only_where_noise_shows_them(graph, noise, low, high):
    def as_the_noise_allows(seed):
        found = discover(engine.simulate(graph, 5000, noise=noise, seed=seed))
        assert says(found, "close to Gaussian") == (noise == "gaussian")
        # A latent is taken to cause its indicators, whatever the noise.
        others = [edge for edge in found.graph.edges if edge[0] in graph.measured or edge[1] not in graph.measured]
        return low <= len(set(found.undetermined).intersection(others)) / max(len(others), 1) <= high

    assert usually(as_the_noise_allows)


def test_an_unidentifiable_graph_is_joined_and_its_doubts_are_marked():
    def marked(seed):
        frame, truth = case("case_a", 5000, seed)
        found = discover(frame)
        assert nx.is_connected(found.graph.expanded().to_networkx().to_undirected())
        assert found.runners_up
        ordered = compare(found.graph, truth).ordering_rate == 1
        return ordered and found.undetermined and discover(frame, refine=False).unresolved

    assert usually(marked)


def test_a_pair_with_proportional_weights_does_not_hide_a_unit_of_two():
    first = {"X2": 1, "X3": 0.8, "X4": 0.8, "X5": -0.8, "X6": 1.5}
    second = {"X2": -1.8, "X3": 1.8, "X4": -1.3, "X5": 0.6, "X6": -1.125}  # X6 is X5 times -1.875
    weights = {("X1", "L1"): 1.2, ("X1", "L2"): -1.9, ("X7", "L1"): 0.9, ("X7", "L2"): 1.5}
    weights |= {("L1", name): first[name] for name in first} | {("L2", name): second[name] for name in second}

    def repaired(seed):
        frame, truth = weighted(weights, ["L1", "L2"], seed=seed)
        return discover(frame, refine=False).unresolved and compare(discover(frame).graph, truth).f1 == 1

    assert usually(repaired)


@pytest.mark.parametrize("seed", [11, 80])
def test_a_gain_that_chance_explains_adds_no_edge_to_a_finished_search(seed):
    frame, truth = case("case1", 5000, seed)
    found = discover(frame)
    assert found.graph == truth
    assert any(len(other.graph.expanded().edges) > len(truth.edges) for other in found.runners_up)


@pytest.mark.parametrize("link", [np.square, lambda x: np.exp(2 * x), lambda x: np.sin(3 * x)])
def test_nonlinear_data_get_a_warning(link):
    def warned(seed):
        frame = engine.simulate(Graph("abcd"), 3000, noise="uniform", seed=seed)
        for parent, child in ["ab", "bc", "ad"]:
            frame[child] = 0.3 * frame[child] + link(frame[parent] / frame[parent].abs().max() * 2)
        return says(discover(frame), "nonlinear")

    assert usually(warned)


def test_prior_knowledge_is_obeyed_or_the_conflict_named():
    frame = engine.simulate(CHAIN, 2000)
    knowledge = {"forbidden": [("X2", "X3")], "required": [("X6", "X1")]}
    edges = discover(frame, **knowledge).graph.edges
    assert ("X6", "X1") in edges
    assert ("X2", "X3") not in edges
    assert says(discover(frame, mode="paper", **knowledge), "forbidden X2 → X3 and it lacks the required X6 → X1")


def test_indicators_only_leaves_no_column_a_cause():
    frame, truth = case("case3", 5000, 0)
    assert compare(discover(frame, indicators_only=True).graph, truth).f1 == 1
    found = discover(engine.simulate(CHAIN, 1000), indicators_only=True).graph
    assert found.edges
    assert {parent for parent, _ in found.edges} <= set(found.latents)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forbidden": [("X1", "X2")], "required": [("X1", "X2")]}, "X1 → X2 is both"),
        ({"required": [("X1", "X2")], "indicators_only": True}, "indicators only"),
        ({"required": [("X1", "X2"), ("X2", "X1")]}, "cycle"),
        ({"required": [("X1", "X3"), ("X2", "X3")], "max_parents": 1}, "'X3'.*limit on parents"),
        ({"forbidden": [("X1", "Q")]}, "'Q'"),
        ({"forbidden": ["X1"]}, "pair"),
        ({"mode": "fast"}, "'fast'"),
        ({"max_parents": 0}, "max_parents"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        discover(engine.simulate(CHAIN, 100), **options)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda f: 3.0, "'bad' is constant"),
        (lambda f: 5 - 2 * f.X2, "'bad' is a duplicate of 'X2'"),
        (lambda f: f.X1 + f.X4, "'bad' is a linear combination of 'X1' and 'X4'"),
        (lambda f: f.X1.where(f.index != 6, np.inf), "'bad' is infinite in row 7"),
        (lambda f: [f"note {n}" for n in range(200)], "'bad' holds text, such as 'note 0'"),
        (lambda f: ["1", "2", "3", "?"] * 50, "'bad' holds text, such as '\\?'"),
        (lambda f: pd.date_range("2020-01-01", periods=200), "'bad' holds datetime"),
        (lambda f: np.nan, "'bad' is empty"),
        (lambda f: (f.X1**2).where(f.index < 9), "9 are complete.*'bad'"),
    ],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises(InputError, match=message):
        discover(engine.simulate(CHAIN, 200).assign(bad=column))


def test_gaps_few_rows_and_rounded_totals_are_warned_of():
    frame = engine.simulate(CHAIN, 200).assign(total=lambda f: (f.X1 + f.X2).round(3))
    frame.loc[:4, "X3"] = np.nan
    found = discover(frame, mode="paper")
    assert len(found.frame) == 195
    assert says(found, "Dropped 5 of 200 rows")
    assert says(found, "195 rows are few")
    assert says(found, "'total' is almost exactly a linear combination of 'X1' and 'X2'")


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_independent_columns_of_any_kind_get_no_edges(columns):
    def apart(seed):
        rng = np.random.default_rng(seed)
        kinds = [rng.exponential(size=600), rng.random(600) < 0.5, np.arange(600) == 3]
        kinds += [rng.integers(0, 5, 600), rng.random(600)]
        graph = discover(pd.DataFrame(dict(enumerate(kinds[:columns])))).graph
        return (graph.nodes, graph.edges) == (tuple(map(str, range(columns))), ())

    assert usually(apart)


@pytest.mark.parametrize("part", [0.02, 0.9])
def test_progress_can_cancel(part):
    frame, whole, shares = case("random", 2000, 2, noise="laplace")[0], [], []
    discover(frame)  # so that no report is of compiling
    discover(frame, progress=lambda share, _: whole.append(share))
    assert 0 <= min(whole) <= max(whole) <= 1

    def progress(share, message):
        shares.append(share)
        if len(shares) > part * len(whole):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        discover(frame, progress=progress)
    assert shares == whole[: int(part * len(whole)) + 1]
