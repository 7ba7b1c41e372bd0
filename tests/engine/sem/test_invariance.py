"""Measurement invariance, and confirmation on other rows."""

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.lavaan_cases import TESTS, THREE, factors, table
from engine.core import Dataset
from engine.evaluation.confirmation import adjusted
from tests.chance import usually

HS = table("holzinger_swineford")


def test_the_two_schools():
    found = engine.invariance(THREE, HS, "school")
    assert found.table["chi2"].tolist() == pytest.approx([115.851, 124.044, 164.103, 129.422], abs=5e-4)
    assert found.table["df"].tolist() == [48, 54, 60, 58]
    assert [(fault.item, fault.kind) for fault in found.faults] == [("x3", "intercept"), ("x7", "intercept")]
    assert found.level == "partial scalar"
    assert found.means.set_index("factor").loc["textual", "est"] == pytest.approx(0.576, abs=5e-4)


@pytest.mark.parametrize("ordinal", [False, True])
def test_planted_faults_are_found_and_the_means_recovered(ordinal):
    """In the last group the marker loads less, q3 runs higher, and the factor is half a standard deviation up."""
    site = np.repeat(["a", "b", "c"], 2000)
    last = (site == "c")[:, None]
    loadings, shifts = 0.8 - 0.4 * last * (np.arange(6) == 0), 0.5 * last * (np.arange(6) == 3)
    planted = [("q0", "loading"), ("q3", "thresholds" if ordinal else "intercept")]

    def recovered(seed):
        rng = np.random.default_rng(seed)
        values = (rng.normal(size=(6000, 1)) + 0.5 * last) * loadings + shifts + 0.6 * rng.normal(size=(6000, 6))
        frame = pd.DataFrame(np.digitize(values, [-1, 0, 1]) if ordinal else values).add_prefix("q").assign(site=site)
        found = engine.invariance(factors(1, 6), frame, "site", ordered=ordinal, alpha=0.001)
        faults, means = [(fault.item, fault.kind) for fault in found.faults], found.means["d"].tolist()
        return (faults, found.level, means) == (planted, "partial scalar", pytest.approx([0, 0.5], abs=0.1))

    assert usually(recovered)


def test_a_model_without_factors_is_refused():
    with pytest.raises(engine.InputError, match="has none"):
        engine.invariance("x1 ~ x2", HS, "school")


def test_the_search_never_sees_the_rows_that_test_it():
    options = {"columns": TESTS, "by": "school", "on": "Pasteur", "indicators_only": True}
    real = engine.confirm(HS, **options)
    assert real.links["held"].mean() > 0.8

    def fails_on_noise(seed):
        frame = HS.copy()
        frame.loc[frame["school"] == "Grant-White", TESTS] = np.random.default_rng(seed).normal(size=(145, 9))
        spoiled = engine.confirm(frame, **options)
        assert (real.graph, real.found.rows, real.tested.rows) == (spoiled.graph, 156, 145)
        return spoiled.links["held"].mean() < 0.3

    assert usually(fails_on_noise)


def test_a_covariate_is_not_taken_for_a_hidden_cause():
    truth = engine.parse_graph("dag { age -> {a b c d} }")
    frame = engine.simulate(truth, 2000, noise="uniform")
    assert (
        np.abs(adjusted(Dataset.of(frame, list("abcd")), ["age"]).numbers().frame.corrwith(frame["age"])).max() < 1e-9
    )
    found = engine.confirm(frame, adjust=["age"])
    assert (found.graph.edges, found.found.rows, found.tested.rows, found.tested.df) == ((), 1000, 1000, 6)
