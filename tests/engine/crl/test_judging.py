"""Scores, trust, verdicts and claims: what is said of runs, tested with no training."""

import re

import numpy as np
import pandas as pd
import pytest

from engine import crl, samples
from engine.crl import paper, study, trust
from engine.crl.ranking import verdict
from engine.crl.synthetic import PROCESSES, Mechanism

GROUPS = {"fine": [["z1"], ["z3"]], "coarse": [["z1", "z3"]]}


def blended(data, share):
    """The scores of estimates that each hold a share of the other source."""
    z1, z3 = data.sources["z1"], data.sources["z3"]
    estimates = pd.DataFrame({"z1": z1 + share * z3, "z3": z3 - share * z1})
    return crl.score(data.sources, estimates, GROUPS["fine"], ["z2", "z4"])


def test_the_truth_gets_1_even_with_a_collider_regressed_out(collider):
    truth, worse = blended(collider, 0), blended(collider, 0.3)
    assert truth.conditional_matrix[0, 1] > 3 / np.sqrt(len(collider.x))  # three standard errors
    np.testing.assert_allclose(truth.weight_matrix, np.eye(2), atol=1e-6)
    for name in ("conditional_mcc", "mcc", "block", "disentanglement", "completeness"):
        assert getattr(truth, name) == pytest.approx(1, abs=1e-6)
    assert max(worse.disentanglement, worse.completeness) < 0.7
    assert truth.as_printed()[0] < 0.5  # from 0.09 to 0.35, as the weights fall


def test_agreement_ignores_order_sign_and_the_auxiliaries_and_is_that_of_most_rivals():
    a, b, c, u = np.random.default_rng(0).standard_normal((4, 5000))
    found, same, turned = (np.column_stack(z) for z in ([a, b, c], [c, 3 * u - a, b], [a, b + c, b - c]))
    np.testing.assert_allclose(trust.agreement(found, [same, same, turned], u[:, None]), 1)
    np.testing.assert_allclose(trust.agreement(found, [same, turned, turned], u[:, None]), [1, 0.71, 0.71], atol=0.03)


def test_a_run_below_its_floor_says_so(collider):
    good, bad = blended(collider, 0), blended(collider, 0.5)
    assert "did not beat its linear floor" in study.below_floor(bad, {"linear": good, "untrained": bad})
    assert study.below_floor(good, {"linear": bad}) is None


@pytest.mark.parametrize(
    ("fine", "coarse", "floor", "words"),
    [
        (0, 0.5, 0.9, "fine wins.*2 of 2 seeds.*sets z1 and z3 apart"),
        (0.5, 0, 0.9, "coarse wins.*does not explain"),
        (0, 0, 0.9, "No winner"),
        (0.3, 0.6, 0, "does not beat the linear floor"),
    ],
)
def test_the_verdict_names_the_winner_and_the_reason(collider, fine, coarse, floor, words):
    floors = {"linear": blended(collider, floor)}
    runs = [
        study.Result(label, seed, blended(collider, share), floors, 0, False)
        for seed in (0, 1)
        for label, share in (("fine", fine), ("coarse", coarse))
    ]
    assert re.search(words, verdict(runs, GROUPS))
    assert verdict(runs[:1], GROUPS) == ""


@pytest.mark.parametrize(
    ("leads", "holds"), [([0.1, 0.11, 0.12], True), ([0.3, -0.1, 0.1], False), ([-0.1] * 3, False)]
)
def test_a_claim_holds_only_if_its_lead_is_beyond_chance(leads, holds):
    trials = [
        paper.Trial("selection", label, seed, 0, value, value, ["a"], [[1]])
        for seed, lead in enumerate(leads)
        for label, value in ((paper.SELECTED, 0.5 + lead), (paper.UNSELECTED, 0.5))
    ]
    (claim,) = paper.claims(trials)
    assert claim.holds == holds
    assert paper.claims(trials[:2]) == []


@pytest.mark.parametrize("process", PROCESSES)
def test_assumption_3_fails_for_noise_of_fixed_spread_or_with_no_second_derivative(process):
    graph = samples.example("crl_fig1a").graph
    assert np.isfinite(crl.generate(graph, 200, process=process).x).all()
    assert crl.assumption_3(graph, process=process).holds == (process not in ("paper", "laplace"))


@pytest.mark.parametrize("shape", ["skewed", "gaussian", "laplace"])
def test_a_mechanisms_noise_is_standard_and_its_derivatives_are_right(shape):
    mechanism, points = Mechanism({}, shape, curved=True), np.array([-0.6, 0.3, 1.2])
    noise = mechanism.noise(200_000, np.random.default_rng(0))
    np.testing.assert_allclose([noise.mean(), noise.var()], [0, 1], atol=0.03)
    for function in (mechanism.effect, mechanism.log_density):
        slopes = (np.array(function(points + 1e-6)) - np.array(function(points - 1e-6))) / 2e-6
        np.testing.assert_allclose(slopes[:2], function(points)[1:], atol=1e-5)
