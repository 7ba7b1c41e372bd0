"""The search on rows that are weighted, clustered, in time order or in categories."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine import InputError, discover
from engine.core import Dataset
from engine.evaluation.stability import resample
from engine.search import independent_rows, part, unlagged, whole_rows
from tests.chance import usually, weighted

CHAIN = {("a", "b"): 0.8, ("b", "c"): 0.8}
REGIONS = np.array(["North", "East", "South"])


def noise(seed, rows=900, columns="abc"):
    return pd.DataFrame(np.random.default_rng([seed, 1]).normal(size=(rows, len(columns))), columns=list(columns))


def links(found):
    return {"".join(sorted(edge)) for edge in (*found.graph.edges, *found.graph.bidirected)}


def test_random_walks_keep_their_links_and_gain_none():
    def right(seed):
        steps = weighted(CHAIN, rows=900, noise="exponential", seed=seed)[0].join(noise(seed, columns="de"))
        return links(discover(steps.cumsum())) == {"ab", "bc"}

    assert usually(right)


def test_a_time_column_orders_shuffled_rows():
    walks = noise(0).cumsum().assign(day=range(900))
    ordered, shuffled = (unlagged(Dataset.of(rows, time="day")) for rows in (walks, walks.sample(frac=1)))
    assert np.allclose(ordered.numbers().frame, shuffled.numbers().frame)
    assert (ordered.numbers().frame.std() < 1.2).all()


@pytest.mark.parametrize("keys", [["a"], ["group", "b"], ["total"]])
def test_a_sorted_table_is_no_time_series(keys):
    frame = weighted(CHAIN, rows=2000, noise="exponential")[0]
    order = frame.assign(group=np.arange(2000) % 20, total=frame.sum(axis=1)).sort_values(keys).index
    assert unlagged(Dataset.of(frame.loc[order])) is None


def test_contrasts_within_clusters_cancel_their_levels_and_keep_the_rest():
    person = np.repeat(np.arange(60), np.arange(60) % 9 + 1)
    frame = noise(0, len(person))
    rows = independent_rows(Dataset.of((frame + 50 * noise(1).to_numpy()[person]).assign(p=person), cluster="p"))
    centred, contrasts = frame - frame.groupby(person).transform("mean"), rows.numbers.frame
    assert len(contrasts) == len(frame) - 60
    assert np.allclose(contrasts.T @ contrasts, centred.T @ centred)


def test_what_is_constant_within_a_cluster_is_compared_between_clusters():
    def right(seed):
        person = np.arange(900) // 5
        frame = noise(seed) + noise(seed + 50).to_numpy()[person]
        frame = frame.assign(p=person, z=np.where(person % 2, "drug", "placebo"), b=frame["b"] + 2 * (person % 2))
        return links(discover(frame, cluster="p")) == {"bz"}

    assert usually(right)


def test_weights_undo_a_selection():
    def right(seed):
        frame = noise(seed, 4000)
        chance = np.where(frame["a"] * frame["b"] > 0, 1, 0.25)
        sample = frame.assign(w=1 / chance)[np.random.default_rng(seed).random(4000) < chance]
        return links(discover(sample[["a", "b", "c"]])) and not links(discover(sample, weights="w"))

    assert usually(right)


@pytest.mark.parametrize("form", [lambda x: x, lambda x: np.digitize(x, [-0.5, 0.3, 1.2]), lambda x: x > 0.5])
def test_a_category_that_shifts_two_columns_is_joined_to_both_and_nothing_else(form):
    def right(seed):
        codes = np.arange(900) % 3
        frame = (noise(seed) + np.array([[0, 0, 0], [1.5, 1.5, 0], [0, 0.7, 0]])[codes]).apply(form)
        return links(discover(frame.assign(r=REGIONS[codes]))) == {"ar", "br"}

    assert usually(right)


def test_a_category_that_two_columns_cause_does_not_join_them():
    def right(seed):
        frame = noise(seed)
        codes = np.digitize(frame["a"] + frame["b"] + noise(seed + 50)["a"] / 2, [-0.6, 0.6])
        return set(discover(frame.assign(r=REGIONS[codes])).graph.edges) == {("a", "r"), ("b", "r")}

    assert usually(right)


def test_a_category_that_shifts_a_factor_is_joined_to_the_factor():
    def right(seed):
        codes, own = np.arange(900) % 3, noise(seed, columns="abcdef")
        frame = own[list("abcde")].add(1.5 * own["f"] + np.array([0, 2, -1])[codes], axis=0)
        graph = discover(frame.assign(r=REGIONS[codes])).graph
        return len(graph.latents) == 1 and graph.children("r") == graph.latents

    assert usually(right)


def test_prior_knowledge_may_name_a_category():
    codes = np.arange(900) % 3
    frame = noise(0).assign(r=REGIONS[codes], a=lambda rows: rows["a"] + 2 * (codes == 1))
    found = discover(frame, tiers=[["a"], ["r"]], required=[("r", "c")])
    assert {("a", "r"): "knowledge", ("r", "c"): "knowledge"}.items() <= found.grounds.items()
    with pytest.raises(InputError, match="all categories"):
        discover(frame[["r"]])


def test_copied_rows_count_once_and_equal_ratings_do_not():
    frame = noise(0, 300, "abcd")
    assert independent_rows(Dataset.of(pd.concat([frame] * 3))).numbers.frame.equals(frame)
    assert len(independent_rows(Dataset.of(frame.round())).numbers.frame) == 300


def test_what_fills_a_gap_does_not_depend_on_the_place_of_its_row():
    frame = noise(0, 200).mask(noise(1, 200) > 1.3).dropna(how="all")
    frame = frame[~frame.duplicated()]
    first, second = (whole_rows(Dataset.of(rows).numbers()).frame for rows in (frame, frame[::-1]))
    assert np.allclose(first, second[::-1], atol=1e-6)


def test_a_long_table_is_sampled_without_regard_to_its_order(monkeypatch):
    monkeypatch.setattr(part, "MAX_ROWS", 1000)

    def right(seed):
        frame = noise(seed, 2000).assign(a=np.arange(2000) % 2)
        return links(discover(frame.assign(b=frame["b"] + frame["a"]))) == {"ab"}

    assert usually(right)


def test_resamples_and_halves_keep_clusters_together():
    frame = noise(0, 600).assign(p=np.arange(600) % 100)
    part = resample(Dataset.of(frame, cluster="p"), 0, 0).full
    assert (part["p"].nunique(), len(part)) == (63, 378)
    found = engine.confirm(frame, cluster="p")
    halves = [set(half.factor_scores["p"]) for half in (found.found, found.tested)]
    assert (len(halves[0]), len(halves[0] | halves[1])) == (50, 100)
    assert sum(said.code == "design" for said in found.warnings) == 1


def test_a_graph_with_no_links_can_be_confirmed():
    def empty(seed):
        found = engine.confirm(noise(seed).assign(name=[f"no. {n}" for n in range(900)]), columns=list("abc"))
        return found.links.empty and list(found.links) == [
            "kind",
            "from",
            "to",
            "found",
            "tested",
            "p",
            "held",
            "lower",
            "upper",
        ]

    assert usually(empty)
