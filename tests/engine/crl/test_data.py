"""Generated data, assumption 3, and the scores."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew

from engine import Graph, InputError, crl, samples
from engine.crl.data import mixing, scenes
from engine.crl.linear import correlations
from engine.crl.scores import dependence, linear_floor
from engine.crl.structure import Structure
from engine.crl.trust import open_questions
from tests.chance import usually

FIG_1A, FIG_1B, FIG_1C = (samples.example(f"crl_fig1{letter}").graph for letter in "abc")


def test_data_and_scores_need_no_torch():
    code = "import sys, engine.crl.study, engine.crl.inputs; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_default_noise_is_skewed_and_its_spread_follows_the_auxiliary():
    sources = crl.generate(FIG_1A, 40_000).sources
    u = sources["u"]
    weight = np.polyfit(u, sources["z1"], 1)[0]
    noise = sources["z1"] - weight * u
    assert weight == pytest.approx(0.75, abs=0.25 + 0.03)  # the range of weights, and the error of this estimate
    assert noise.var() == pytest.approx(1, abs=0.05)
    assert skew(noise / np.exp(0.8 * np.sin(1.5 * u))) == pytest.approx(np.sqrt(2), abs=0.1)
    assert noise[(u - 1).abs() < 0.2].std() / noise[(u + 1).abs() < 0.2].std() == pytest.approx(np.exp(1.58), rel=0.1)


def test_the_papers_data_are_gaussian():
    assert np.abs(skew(crl.generate(FIG_1C, process="paper").sources)).max() < 0.06


@pytest.mark.parametrize(("mix", "keeps"), [(mixing.shear, True), (mixing.squash, False)])
def test_only_the_default_mixing_keeps_volume(mix, keeps):
    for point in np.random.default_rng(0).standard_normal((3, 5)):
        x = mix(point + 1e-6 * np.eye(6, 5), np.random.default_rng(1))
        assert (abs(np.linalg.det((x[:5] - x[5]) / 1e-6)) == pytest.approx(1, abs=1e-3)) == keeps


TIED = Graph(edges=[("u", "v"), ("v", "a"), ("u", "b"), ("a", "m"), ("b", "m")], latents=["a", "b"])


@pytest.mark.parametrize("process", ["default", "classes"])
@pytest.mark.parametrize("graph", [FIG_1A, FIG_1B, FIG_1C, TIED, FIG_1A.replace(bidirected=[("z1", "z4")])])
def test_data_depend_on_the_seed_and_not_on_names_or_on_how_the_graph_was_written(graph, process):
    data = crl.generate(graph, 300, process=process)
    names = dict(zip(sorted(graph.nodes), "zyxwv", strict=False))
    renamed = crl.generate(graph.renamed(names), 300, process=process)
    np.testing.assert_array_equal(renamed.x, data.x)
    assert renamed.sources.equals(data.sources.rename(columns=names))
    backwards = graph.replace(nodes=graph.nodes[::-1], edges=graph.edges[::-1])
    np.testing.assert_array_equal(crl.generate(backwards, 300, process=process).x, data.x)
    assert not np.allclose(crl.generate(graph, 300, process=process, seed=1).x, data.x)


def test_every_observed_parent_moves_its_childs_spread_whether_selected_or_not():
    sources = crl.generate(TIED).sources
    for parent, child in (("u", "b"), ("v", "a"), ("u", "v")):
        noise = sources[child] - np.polyval(np.polyfit(sources[parent], sources[child], 1), sources[parent])
        spreads = noise.groupby(pd.qcut(sources[parent], 10)).std()
        assert spreads.max() > 2 * spreads.min()


def test_an_edges_weight_and_the_users_functions_are_used_and_leave_the_rest_alone():
    usual = crl.generate(FIG_1C, 20_000).sources
    weighted = crl.generate(FIG_1C.replace(weights={("z4", "z1"): -0.2}), 20_000).sources
    assert np.polyfit(weighted["z4"], weighted["z1"], 1)[0] == pytest.approx(-0.2, abs=0.04)
    assert weighted[["z3", "z4"]].equals(usual[["z3", "z4"]])
    own = crl.generate(FIG_1C, mechanisms={"z2": lambda parents, noise: parents.z1 * parents.z3}, mixing=np.tanh)
    np.testing.assert_array_equal(own.sources["z2"], usual["z1"] * usual["z3"])
    np.testing.assert_array_equal(own.x, np.tanh(own.sources))


def test_class_labels_set_means_and_variances_and_are_not_mixed_in():
    data = crl.generate(samples.example("crl_classes").graph, process="classes")
    by_class = data.sources.groupby("label")["z1"]
    assert (data.x.shape, by_class.ngroups, data.observed["label"].dtype) == ((20_000, 5), 20, "category")
    assert by_class.mean().std() > 1
    assert 0.4 < by_class.var().min() < by_class.var().max() - 1 < 2.6
    shifted = data.sources[list(data.graph.latents)].add(data.sources["label"].cat.codes % 3 * 9, axis=0)
    found = crl.score(data.sources.astype({"label": str}), shifted, [data.graph.latents], ["label"])
    assert found.conditional_mcc == pytest.approx(1)


def test_a_two_headed_edge_joins_two_sources_without_adding_one():
    graph = FIG_1A.replace(bidirected=[("z1", "z2")])
    data, structure = crl.generate(graph, 5000), Structure.of(graph)
    assert data.x.shape == (5000, 5)
    left = {pair[:2]: pair[2] for pair in dependence(data.sources, data.observed.to_numpy(), [["z1"], ["z2"], ["z3"]])}
    assert left["z1", "z2"] > 0.2
    assert left["z1", "z3"] < 0.05
    assert structure.parents[graph.nodes.index("z2")] == tuple(sorted(structure.places(["z1", "u"])))


@pytest.mark.parametrize(
    ("graph", "process", "rank", "needed"),
    [(FIG_1A, "paper", 2, 8), (FIG_1A, "default", 8, 8), (FIG_1B, "default", 7, 6), (FIG_1C, "squashed", 4, 4)],
)
def test_the_rank_of_assumption_3(graph, process, rank, needed):
    found = crl.assumption_3(graph, process=process)
    assert (found.rank, found.needed, found.holds) == (rank, needed, rank >= needed)
    assert ("holds" if rank >= needed else "fails") in str(found)


def test_a_source_that_no_auxiliary_touches_breaks_assumption_3():
    found = crl.assumption_3(samples.example("crl_flow").graph)
    assert (found.rank, found.needed) == (3, 4)


def parents_in(structure):
    names = structure.names
    return {
        name: {*(names[p] for p in own), *more}
        for name, own, more in zip(names, structure.parents, structure.context, strict=True)
    }


def test_every_set_gets_the_prior_of_its_groups_and_only_the_reference_gets_the_edges():
    assert parents_in(Structure.of(FIG_1C)) == {"z4": set(), "z1": {"z4"}, "z3": {"z4"}, "z2": {"z1", "z3"}}
    selected, both = (parents_in(Structure.of(FIG_1C, names)) for names in (["z4"], ["z2", "z4"]))
    assert selected == {"z4": set(), "z1": {"z4"}, "z3": {"z4"}, "z2": {"z1", "z3", "z4"}}
    assert (both["z1"], both["z3"]) == ({"z2", "z4"}, {"z1", "z2", "z4"})
    rewired = FIG_1C.replace(edges=[("z4", "z1"), ("z2", "z3")])
    assert parents_in(Structure.of(rewired, ["z4"])) == selected


def test_a_source_outside_x_is_given_to_its_children_and_has_no_coordinate():
    assert parents_in(Structure.of(FIG_1C, outside=["z4", "z2"])) == {"z1": {"z4"}, "z3": {"z4"}}
    assert parents_in(Structure.of(FIG_1C, ["z2"], outside=["z4", "z2"])) == {"z1": {"z2"}, "z3": {"z1", "z2"}}


def test_what_the_data_cannot_settle_is_said():
    edges = [("u", "a"), ("a", "c"), ("b", "c"), ("o", "d")]
    swap, share = open_questions(Structure.of(Graph(edges=edges, latents=["a", "b", "d"]), ["u"]))
    assert "'b' from the noise of 'c'" in swap
    assert [said.code for said in open_questions(Structure.of(FIG_1B))] == ["in-a-block"]
    assert (share.code, swap.columns) == ("mixed-with-parent", ("a", "b", "d"))
    richer = Graph(edges=[*edges, ("b", "e"), ("d", "e")], latents=["a", "b", "d"])
    assert not list(open_questions(Structure.of(richer)))
    assert "how much of 'o' is in 'd'" in next(open_questions(Structure.of(richer, ["u"])))


def test_conditional_mcc_ignores_order_sign_and_functions_of_the_auxiliary():
    truth = crl.generate(FIG_1C, 3000).sources
    u = truth["z4"]
    estimates = pd.DataFrame({"z1": -3 * truth["z3"] + 9 * np.tanh(u / 2) ** 2, "z3": truth["z1"] - 2 * u, "z4": u})
    found = crl.score(truth, estimates, [["z1"], ["z3"]], ["z4"])
    assert found.matched == ("z3", "z1")
    assert found.conditional_mcc == pytest.approx(1, abs=1e-3)
    assert min(found.disentanglement, found.completeness, found.block) > 0.98
    assert found.mcc < 0.8


def test_mixing_inside_a_group_costs_mcc_but_not_the_block_score():
    truth = pd.DataFrame(np.random.default_rng(0).standard_normal((20_000, 3)), columns=["a", "b", "u"])
    turned = pd.DataFrame({"a": truth["a"] + truth["b"], "b": truth["a"] - truth["b"]})
    apart, together = (crl.score(truth, turned, groups, ["u"]) for groups in ([["a"], ["b"]], [["a", "b"]]))
    assert (apart.conditional_mcc, apart.block) == pytest.approx((0.5**0.5, 0.5**0.5), abs=0.01)
    assert (apart.disentanglement, apart.completeness) == pytest.approx((0, 0), abs=0.01)
    assert together.block == pytest.approx(1)


def test_an_observed_sources_coordinate_is_never_matched_to_a_hidden_one():
    truth = crl.generate(FIG_1C, 1000).sources
    estimates = truth.assign(z1=np.random.default_rng(0).standard_normal(1000), z2=truth["z1"])
    assert crl.score(truth, estimates, [["z1"], ["z3"]], ["z4"]).conditional_mcc < 0.6


def test_the_linear_floor_solves_linear_mixing_and_not_the_default():
    def parted(seed):
        data = crl.generate(FIG_1A, 4000, seed=seed)
        linear = data.sources.to_numpy() @ np.random.default_rng(seed).standard_normal((5, 5))
        easy, hard = (
            crl.score(data.sources, linear_floor(x, data.observed.to_numpy(), 4), [["z1", "z2", "z3", "z4"]], ["u"])
            for x in (linear, data.x)
        )
        return easy.conditional_mcc > 0.98 and hard.conditional_mcc < 0.9

    assert usually(parted)


def test_dependence_sees_sizes_that_go_together():
    def seen(seed):
        a, b, c, d, u, shared = np.random.default_rng(seed).standard_normal((6, 5000))
        found = pd.DataFrame({"a": a * np.exp(shared / 2), "b": b * np.exp(shared / 2)})
        found = found.assign(c=c * np.exp(u / 2), d=d * np.exp(u / 2))
        pairs = {pair[:2]: pair[2:] for pair in dependence(found, u[:, None], [[name] for name in found])}
        return pairs["a", "b"][0] < 0.06 < 0.15 < pairs["a", "b"][1] and max(pairs["c", "d"]) < 0.06

    assert usually(seen)


def test_the_shadow_is_drawn_where_its_sources_say():
    data = crl.generate_images("pendulum", 200)
    assert (data.x.shape, data.x.dtype) == ((200, 4, 96, 96), np.uint8)
    ink = 1 - data.x[:, 0, 93] / 255
    inside = (ink[:, 0] == 0) & (ink[:, -1] == 0)
    length, centre = ink.sum(axis=1), ink @ (np.arange(96) + 0.5) / ink.sum(axis=1).clip(1e-9)
    np.testing.assert_allclose(length[inside] * 20 / 96, data.sources["shadow_length"][inside], atol=0.01)
    np.testing.assert_allclose(centre[inside] * 20 / 96, data.sources["shadow_position"][inside], atol=0.02)


def test_the_water_and_its_jet_follow_their_laws():
    data = crl.generate_images("flow", 300)
    sources = data.sources
    water = (255 - data.x[:, 0, :, 17].astype(float)).sum(axis=1)
    assert correlations(water[:, None], sources[["water_height"]].to_numpy())[0, 0] > 0.999
    noise = sources["water_flow"] - np.sqrt(2 * 0.98 * sources["water_height"] * (sources["hole"] - 0.5))
    assert noise.std() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("scene", scenes.SCENES)
def test_a_scenes_graph_is_the_example_of_that_name(scene):
    assert scenes.SCENES[scene] == samples.example(f"crl_{scene}").graph


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: crl.generate(FIG_1A, 5), "5 rows"),
        (lambda: crl.generate(FIG_1A, seed=-1), "seed is -1"),
        (lambda: crl.generate(FIG_1A, process="other"), "no process 'other'"),
        (lambda: crl.generate(FIG_1A.replace(latents=[])), "no hidden source"),
        (lambda: crl.generate(FIG_1A.replace(latents=FIG_1A.nodes)), "no observed source"),
        (lambda: crl.generate(FIG_1A, mechanisms={"q": max}), "no node 'q'"),
        (lambda: crl.generate(FIG_1A, mechanisms={"z1": lambda parents, noise: 1}), "'z1' must return a finite number"),
        (lambda: crl.generate(FIG_1A, mixing=lambda z: z * np.nan), "mixing must return a row of finite"),
        (lambda: crl.generate_images("moon"), "no scene 'moon'"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
