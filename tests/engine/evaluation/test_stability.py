"""Resampling, the sweep over α, groups, and the first look at a table."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine import Graph, InputError, discover, gin_test, samples, simulate
from engine.core import Dataset
from engine.evaluation.screening import SHAPES, pairwise_gin, shapes
from engine.evaluation.stability import _tally, bootstrap, matched_names, resample, sweep_alpha
from engine.gin import FastTest
from engine.sem.groups import compare_groups
from tests.chance import usually

HS = samples.table("holzinger_swineford")


def factors(*links, **clusters):
    return Graph("abcdef", [*links, *((f, c) for f, cluster in clusters.items() for c in cluster)], latents=clusters)


def test_latents_are_matched_by_their_children_and_never_by_name():
    reference = factors(L1="abc", L2="def").replace(bidirected=[("L1", "L2")])
    assert matched_names(factors(L1="def", L2="abc"), reference) == {"L1": "L2", "L2": "L1"}
    assert matched_names(factors(L1="de", L2="f"), factors(L1="abc", L2="de")) == {"L1": "L2", "L2": "L3"}


def test_the_shares_count_what_they_say():
    graph = factors(("F", "G"), F="abc", G="def")
    found = [
        graph,
        factors(("G", "F"), F="abcd", G="def"),
        factors(F="abcd", G="ef").replace(bidirected=[("F", "G")]),
        factors(("d", "e"), F="abc"),
    ]
    tally = _tally(graph, found, list("abcdef"), 100, ())
    assert (tally.edges["F", "G"], tally.links["F", "G"], tally.edges["G", "d"]) == (0.25, 0.75, 0.5)
    assert tally.clusters == {"F": 0.75, "G": 0.5}
    assert tally.absent == {("F", "d"): 0.5, ("d", "e"): 0.25}
    assert tally.latent_counts == {1: 0.25, 2: 0.75}
    assert tally.together.loc["a", ["b", "d", "e"]].tolist() == [1, 0.5, 0]


def test_a_clear_graph_recurs():
    def recurs(seed):
        frame = simulate(samples.example("latent_chain").graph, 3000, seed=seed)
        clusters = bootstrap(frame, resamples=6, workers=1, refine=False).clusters
        return len(clusters) == 3 and min(clusters.values()) > 0.8

    assert usually(recurs)


@pytest.mark.own_seed
def test_resamples_are_alike_on_any_number_of_workers():
    frame = simulate(samples.example("latent_chain").graph, 3000, seed=1)
    alone, shared = (bootstrap(frame, resamples=6, workers=workers, refine=False) for workers in (1, 2))
    assert alone == shared
    assert alone.graph == discover(frame, refine=False).graph
    assert (alone.resamples, alone.rows) == (6, 1896)


def test_resamples_repeat_no_row_and_keep_the_test_calibrated():
    def calibrated(seed):
        frame = simulate(factors(F="abcdef"), 600, noise="laplace", seed=seed)
        drawn = [resample(Dataset.of(frame), 0, number).full for number in range(40)]
        assert all(part.index.is_unique for part in drawn)
        assert len({tuple(part.index) for part in drawn}) == 40
        repeated = [frame.sample(frac=1, replace=True, random_state=number) for number in range(40)]
        rejected = [
            sum(not gin_test(part, list("cdef"), list("ab"), alpha=0.01).holds for part in parts)
            for parts in (drawn, repeated)
        ]
        return rejected[0] <= 3 < 20 <= rejected[1]

    assert usually(calibrated)


def test_resamples_that_cannot_be_searched_are_counted():
    frame = simulate(Graph("ab"), 100).assign(rare=[1] + [0] * 99)
    found = bootstrap(frame, resamples=12, workers=1, refine=False)
    assert 0 < found.resamples < 12
    assert f"{12 - found.resamples} of 12 resamples" in found.warnings[0]
    with pytest.raises(InputError, match="Too few rows"):
        bootstrap(frame[:35], resamples=2, workers=1, refine=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"resamples": 0}, "between 1"), ({"seed": -1}, "from 0 up"), ({"graph": Graph("ac")}, "'b' and 'c'")],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        bootstrap(simulate(Graph("ab"), 100), **options)


def test_the_sweep_runs_the_search_at_each_alpha():
    frame = HS.frame[list(HS.columns)]
    points = sweep_alpha(frame, [0.2, 0.0001], workers=1, mode="paper")
    assert [point.alpha for point in points] == [0.0001, 0.2]
    assert [point.graph for point in points] == [discover(frame, mode="paper", alpha=a).graph for a in (0.0001, 0.2)]
    assert points[0].bic != points[1].bic
    with pytest.raises(InputError, match="between 0 and 1"):
        sweep_alpha(frame, [5])


def test_the_two_schools_add_up_to_lavaans_configural_model():
    fits = compare_groups(HS.model, HS.frame, "school").fits
    assert {name: fit.rows for name, fit in fits.items()} == {"Grant-White": 145, "Pasteur": 156}
    assert sum(fit.chi2 for fit in fits.values()) == pytest.approx(115.851, abs=1e-3)


def test_only_the_weight_that_differs_between_groups_is_flagged():
    def drawn(seed):
        rng = np.random.default_rng(seed)
        group, (a, first, second) = np.repeat([1.0, 2.0, 3.0, np.nan], [500, 500, 5, 2]), rng.normal(size=(3, 1007))
        return pd.DataFrame({"group": group, "a": a, "b": a + first, "c": (group == 1) * a + second})

    graph, frame = Graph(["group"], [("a", "b"), ("a", "c")]), drawn(0)
    compared = compare_groups(graph, frame, "group")
    assert list(compared.fits) == ["1", "2"]
    assert compared.p_values["a", "c"] < 1e-6
    assert usually(lambda seed: compare_groups(graph, drawn(seed), "group").p_values["a", "b"] > 0.05)
    assert "'3' is left out" in compared.warnings[0]
    assert "2 of 1007 rows" in compared.warnings[1]
    with pytest.raises(InputError, match="1,007 distinct values"):
        compare_groups(Graph("b"), frame, "a")


def test_shapes_grade_each_column():
    shares = (np.arange(5000) + 0.5) / 5000
    frame = pd.DataFrame({"a": stats.norm.ppf(shares), "b": stats.gamma.ppf(shares, 30), "c": shares})
    found = shapes(frame)
    assert tuple(found["shape"]) == SHAPES
    assert found.loc["c", ["mean", "kurtosis"]].tolist() == pytest.approx([0.5, -1.2], abs=1e-4)


def test_pairwise_tests_show_the_clusters():
    def passing(seed):
        table = pairwise_gin(FastTest(simulate(factors(("F", "G"), F="abc", G="def"), 5000, seed=seed), 0.001))
        return {a + b for a in table for b in table if a < b and table.loc[a, b] > 0.001}

    assert usually(lambda seed: passing(seed) == {"ab", "ac", "bc", "de", "df", "ef"})
