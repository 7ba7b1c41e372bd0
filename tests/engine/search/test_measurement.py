"""The exploratory measurement model."""

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.questionnaire import simulate_questionnaire
from engine import Graph, samples, simulate
from engine.search.columns import Columns
from tests.chance import usually

HS = samples.table("holzinger_swineford")


def find_factors(frame):
    columns = Columns.of(frame)
    return engine.find_factors(pd.DataFrame(columns.correlation, columns.names, columns.names), columns.rows)


def groups(graph):
    return {frozenset(graph.children(latent)) - set(graph.latents) for latent in graph.latents} - {frozenset()}


def test_holzinger_swineford_whatever_the_names_order_and_units():
    frame = HS.frame[list(HS.columns)]
    found = find_factors(frame)
    assert groups(found) == groups(HS.model.replace(edges=[*HS.model.edges, ("visual", "x9")]))
    assert len(found.bidirected) == 3
    rng = np.random.default_rng(0)
    names = dict(zip(frame.columns, map(str, rng.permutation(list("abcdefghi"))), strict=True))
    disguised = (frame * rng.normal(0, 100, 9)).rename(columns=names).sort_index(axis=1)
    assert find_factors(disguised) == found.renamed(names)


@pytest.mark.parametrize("name", ["second_order", "latent_chain"])
def test_first_order_factors_of_hierarchies(name):
    truth = samples.example(name).graph
    assert usually(lambda seed: groups(find_factors(simulate(truth, 5000, seed=seed))) == groups(truth))


def test_five_traits_despite_reversed_items_gaps_and_clutter():
    def right(seed):
        frame, truth = simulate_questionnaire(seed=seed)
        found = find_factors(frame)
        whole = all(any(trait <= group for group in groups(found)) for trait in groups(truth))
        return whole and len(groups(found)) == 5 and sum(len(found.parents(name)) for name in frame) <= 27

    assert usually(right)


def test_unrelated_columns_and_factors_are_left_alone():
    truth = Graph(["L1", "alone"], [(f, f"{f}{i}") for f in "fg" for i in range(3)], latents="fg")

    def apart(seed):
        found = find_factors(simulate(truth, 1000, seed=seed))
        assert set(found.measured) == set(truth.measured)
        return (groups(found), found.latents, found.bidirected) == (groups(truth), ("L2", "L3"), ())

    assert usually(apart)
    assert usually(lambda seed: find_factors(simulate(Graph("abcde"), 300, seed=seed)) == Graph("abcde"))
