import pickle

import numpy as np
import pytest
from scipy import stats

import engine
from engine import Graph, InputError

FORK = Graph(edges=[("L", "a"), ("L", "b")], latents=["L"], bidirected=[("b", "c")], positions={"a": (1, 2)})


def test_networkx_view_marks_latents_and_lists_two_headed_edges():
    view = FORK.to_networkx()
    assert dict(view.nodes(data="latent")) == {"L": True, "a": False, "b": False, "c": False}
    assert set(view.edges) == {("L", "a"), ("L", "b")}
    assert view.graph["bidirected"] == [("b", "c")]


def test_a_two_headed_edge_expands_to_a_hidden_parent_with_a_free_name():
    expanded = Graph(["U1"], bidirected=[("a", "b")]).expanded()
    assert (expanded.latents, expanded.children("U2"), expanded.bidirected) == (("U2",), ("a", "b"), ())


def test_equality_ignores_order_and_positions_and_survives_copying():
    assert Graph("cbaL", reversed(FORK.edges), latents="L", bidirected=[("c", "b")]) == FORK
    assert FORK.replace(latents=[]) != FORK
    assert Graph(**FORK.to_dict()).positions == {"a": (1, 2)}
    assert pickle.loads(pickle.dumps(FORK)) == FORK


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph(edges=[("a", "b"), ("b", "c"), ("c", "a")]), "a → b → c → a"),
        (lambda: Graph(edges=[("a", "a")]), "'a' has an edge to itself"),
        (lambda: Graph([" "]), "name"),
        (lambda: Graph(["a"], positions={"a": (np.nan, 0)}), "position of 'a'"),
        (lambda: FORK.renamed({"a": "b"}), "named 'b'"),
        (lambda: engine.simulate(FORK, noise="cauchy"), "cauchy"),
        (lambda: engine.simulate(FORK, gaussian=["z"]), "'z'"),
        (lambda: engine.simulate(FORK, 0), "rows"),
        (lambda: engine.simulate(Graph(latents=["L"])), "no measured node"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("noise", "quartile"),
    [
        ("squared-exponential", (np.log(4) ** 2 - 2) / np.sqrt(20)),
        ("exponential", np.log(4) - 1),
        ("uniform", np.sqrt(3) / 2),
        ("laplace", np.log(2) / np.sqrt(2)),
        ("gaussian", stats.norm.ppf(0.75)),
    ],
)
def test_noise_has_its_family_and_unit_variance(noise, quartile):
    x = engine.simulate(Graph(["x"]), 400_000, noise=noise).x
    assert (x.mean(), x.quantile(0.75)) == pytest.approx((0, quartile), abs=0.01)
    assert x.var() == pytest.approx(1, abs=0.05)


def test_weights_lie_in_the_papers_range_and_chosen_nodes_are_gaussian():
    star = Graph(edges=[("x", f"y{i}") for i in range(30)])
    frame = engine.simulate(star, 50_000, gaussian=["x"])
    weights = frame.cov().x.drop("x") / frame.x.var()
    assert weights.abs().between(0.48, 2.02).all()
    assert weights.min() < 0 < weights.max()
    assert abs(frame.x.skew()) < 0.05 < frame.y0.skew()


def test_a_sample_hides_latents_and_does_not_depend_on_how_the_graph_was_written():
    frame = engine.simulate(FORK, 50, seed=3)
    other = engine.simulate(Graph("cbaL", reversed(FORK.edges), latents="L", bidirected=[("c", "b")]), 50, seed=3)
    assert list(frame) == ["a", "b", "c"]
    assert frame.equals(other[list(frame)])
    assert not frame.equals(engine.simulate(FORK, 50, seed=4))
