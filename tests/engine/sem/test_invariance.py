"""Measurement invariance, and confirmation on other rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.lavaan_cases import TESTS, THREE, factors, table
from engine.core import Dataset
from engine.evaluation.confirmation import adjusted
from engine.sem.comparison import nested_difference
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


def sample(seed, rows=(800, 800), shift=0.4):
    """Six items that mean the same in every group, in the last of which the factor is higher."""
    rng, site = np.random.default_rng(seed), np.repeat(list("abc")[: len(rows)], rows)
    values = (rng.normal(size=len(site)) + shift * (site == site[-1]))[:, None] * 0.75
    return pd.DataFrame(values + 0.66 * rng.normal(size=(len(site), 6))).add_prefix("q"), site


def test_yes_or_no_items_reach_scalar_invariance_where_it_is_true():
    def reached(seed):
        frame, site = sample(seed)
        found = engine.invariance(
            factors(1, 6), (frame > 0.2).astype(int).assign(site=site), "site", ordered=True, alpha=0.01
        )
        assert found.table["df"].tolist()[:3] == [18, 23, 28]
        return (found.level, found.means["d"].tolist()) == ("scalar", pytest.approx([0.4], abs=0.2))

    assert usually(reached)


def test_an_ordinal_item_may_differ_in_how_its_thresholds_are_spaced():
    def named(seed):
        frame, site = sample(seed, (1500, 1500))
        answers = frame.apply(np.digitize, bins=[-1, 0, 1])
        answers["q2"] = np.where(site == "a", answers["q2"], np.digitize(frame["q2"], [-1, 0.6, 1]))
        found = engine.invariance(factors(1, 6), answers.assign(site=site), "site", ordered=True, alpha=0.001)
        return ([fault[:2] for fault in found.faults], found.level) == ([("q2", "spacing")], "partial scalar")

    assert usually(named)


@pytest.mark.parametrize(
    "text",
    [
        THREE.replace("x2", "a*x2").replace("x5", "b*x5") + "d := a - b",
        THREE.replace("x2", "c(a, b)*x2").replace("x5", "c(k, k)*x5"),
        THREE.replace("x1 + x2 + x3", "NA*x1 + a*x1 + b*x2 + c*x3") + "a == 3 - b - c",
        THREE.replace("x1", "NA*x1") + "visual ~~ 1*visual",
    ],
)
def test_labels_and_the_choice_of_scale_change_no_step(text):
    found = engine.invariance(text, HS, "school").table
    assert found["chi2"].tolist()[:3] == pytest.approx([115.851, 124.044, 164.103], abs=5e-4)
    assert found["df"].tolist()[:3] == [48, 54, 60]


def test_equal_labels_hold_within_each_group_at_every_step():
    found = engine.invariance(THREE.replace("x2 + x3", "a*x2 + a*x3"), HS, "school")
    assert found.table["df"].tolist()[:3] == [50, 55, 61]
    assert found.table["chi2_diff"].min() > 0


def test_a_freer_model_that_fits_worse_gives_no_test():
    free, restricted = (engine.fit(THREE, HS, group="school", equal=equal) for equal in ([], ["loadings"]))
    assert math.isnan(nested_difference(restricted, replace(free, chi2=restricted.chi2 + 13)).p_value)


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("few", [6, 20])
def test_a_small_group_is_left_out_and_named(ordinal, few):
    frame = table("ratings") if ordinal else HS
    small = pd.concat([frame[:few].assign(school="Other"), frame])
    found, without = (engine.invariance(THREE, rows, "school", ordered=ordinal) for rows in (small, frame))
    assert found.table["chi2"].tolist() == pytest.approx(without.table["chi2"].tolist())
    assert (found.warnings[0].code, f"'Other' ({few} rows)" in found.warnings[0]) == ("group-left-out", True)


def test_a_group_that_cannot_be_fitted_is_left_out_while_two_remain():
    small = pd.concat([HS, HS[:6].assign(school="Other")])
    assert list(engine.fit(THREE, small, group="school").groups) == ["Pasteur", "Grant-White"]
    with pytest.raises(engine.InputError, match=r"'Other'.*without splitting by 'school'"):
        engine.invariance(THREE, small, "school", groups=["Pasteur", "Other"])


@pytest.mark.parametrize("codes", [[2, 1], [2.0, 1.0], ["2", "1"], np.array([2.0, 1.0])])
def test_groups_are_chosen_by_their_codes_however_those_are_typed(codes):
    assert list(engine.fit(THREE, HS.astype({"sex": float}), group="sex", groups=codes).groups) == ["2", "1"]


def test_exceptions_to_nothing_are_refused():
    with pytest.raises(engine.InputError, match="Say what they share"):
        engine.fit(THREE, HS, group="school", partial=["x3 ~ 1"])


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
