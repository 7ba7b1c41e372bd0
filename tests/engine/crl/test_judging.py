"""Scores, trust, verdicts and claims: what is said of runs, tested with no training."""

import re

import numpy as np
import pandas as pd
import pytest

from engine import Graph, crl, samples
from engine.core.diagnostics import Diagnostic
from engine.crl import contest, paper, trust
from engine.crl.data.mechanisms import Mechanism
from engine.crl.data.synthetic import PROCESSES
from engine.crl.paper.experiments import SELECTED, UNSELECTED, table_1
from engine.crl.structure import Structure

TIED = Graph(edges=[("u", "v"), ("v", "a"), ("u", "b"), ("a", "m"), ("b", "m")], latents=["a", "b"])


def blended(data, share):
    """The scores of estimates that each hold a share of the other source."""
    z1, z3 = data.sources["z1"], data.sources["z3"]
    estimates = pd.DataFrame({"z1": z1 + share * z3, "z3": z3 - share * z1})
    return crl.score(data.sources, estimates, [["z1"], ["z3"]], ["z2", "z4"])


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
    np.testing.assert_allclose(
        trust.agreement(found, [turned], u[:, None], [False, True, False]), [1, 1, 0.71], atol=0.03
    )


def test_a_source_is_ticked_only_if_nothing_doubts_it(collider):
    def marks(*warnings, tied=1.0, left=0.0, agreement=1.0):
        checks = trust.Checks(2000, 0, {"z4": tied}, (("z1", "z3", 0, left),), {"z1": agreement, "z3": 1})
        said = [*warnings, *trust.doubts(Structure.of(collider.graph), checks, ["z4"])]
        return "".join(verdict[0] for verdict in trust.verdicts(["z1", "z3"], checks, said).values())

    assert marks() == marks(Diagnostic("Left out.", "stray-column", "note", ["visit"])) == "✓✓"
    assert marks(agreement=0.8) == "✕✓"
    assert (
        marks(tied=0.5) == marks(left=0.4) == marks(Diagnostic("Odd.", "unrelated-column", columns=["visit"])) == "✕✕"
    )


def judged(data, shares, floor=0.9, graph=None):
    """A comparison in which each set's estimates hold this share of the wrong source."""
    entries = contest.of_sets(graph or data.graph, shares)
    floors, each = {"linear": blended(data, floor)}, [*shares.values(), 0]
    runs = [
        contest.Result(entry, seed, None, blended(data, share), floors, 0)
        for seed in (0, 1)
        for entry, share in zip(entries, each, strict=True)
    ]
    return crl.Comparison(entries, runs)


@pytest.mark.parametrize(
    ("selected", "both", "collider_only", "floor", "marks", "words"),
    [
        (
            0,
            0.5,
            0.6,
            0.9,
            "✓✓✓",
            r"^{z4} wins: conditional MCC 1.000, against 0.\d+ for {z2, z4} .*held for every entry",
        ),
        (0, 0.5, 0, 0.9, "✓✓✕", r"share the lead.*prediction failed for {z2}\."),
        (0.5, 0, 0.9, 0.9, "✕✕✓", r"^{z2, z4} wins.*prediction failed for {z4} and {z2, z4}"),
        (0, 0, 0, 0.9, "✓✕✕", "^A draw"),
        (0.3, 0.6, 0.6, 0, "✓✓✓", "does not beat the linear floor"),
    ],
)
def test_the_verdict_covers_every_entry_and_says_when_a_prediction_failed(
    collider, selected, both, collider_only, floor, marks, words
):
    found = judged(collider, {("z4",): selected, ("z2", "z4"): both, ("z2",): collider_only}, floor)
    *sets, reference = found.findings.values()
    assert "".join(said[0] for said in sets) == marks
    assert "not in the contest" in reference
    assert re.search(words, found.verdict)
    assert crl.Comparison(found.entries, found.results[:2]).verdict == ""


def test_a_gap_between_sets_that_bayes_ball_ties_is_a_failed_prediction(collider):
    found = judged(collider, {("u",): 0, ("v",): 0.5}, graph=TIED.renamed({"a": "z1", "b": "z3"}))
    assert found.verdict.endswith("Bayes-ball's prediction failed for {v}.")


def test_a_measurement_that_frees_a_source_from_its_block_is_predicted_to_lead(collider):
    today, richer = contest.of_measuring(
        Graph(edges=[("u", "z1"), ("u", "h"), ("h", "z3")], latents=["z1", "z3", "h"]), "h"
    )
    runs = [
        contest.Result(entry, 0, None, blended(collider, share), {"linear": blended(collider, 0.9)}, 0)
        for entry, share in ((today, 0.5), (richer, 0))
    ]
    assert crl.Comparison([today, richer], runs).verdict.endswith("held for every entry.")


@pytest.mark.parametrize(
    ("leads", "standing"),
    [([0.1, 0.11, 0.12], "Holds"), ([0.3, -0.1, 0.1], "Not shown"), ([-0.1, -0.11, -0.12], "Contradicted")],
)
def test_a_claim_holds_only_if_its_lead_is_beyond_chance(leads, standing):
    trials = [
        paper.Trial("selection", label, seed, 0, value, value, ["a"], [[1]])
        for seed, lead in enumerate(leads)
        for label, value in ((SELECTED, 0.5 + lead), (UNSELECTED, 0.5))
    ]
    (claim,) = paper.claims(trials)
    assert claim.standing == standing
    assert paper.claims(trials[:2]) == []


@pytest.mark.parametrize(
    ("method", "part", "row"),
    [
        ("paper", "1a", ("cosine", 0.01, 8, 1024)),
        ("gin", "1a", ("constant", 0.01, 8, 1024)),
        ("ivae", "1a", ("constant", 0.0001, 3, 32)),
        ("paper", "flow", ("cosine", 0.001, 8, 1024)),
    ],
)
def test_table_1_is_the_papers(method, part, row):
    found = crl.Settings.of(method, **table_1(method, paper.PARTS[part]))
    assert (found.schedule, found.learning_rate, found.layers, found.batch, found.optimiser) == (*row, "adam")
    assert found.steps * found.batch / 7650 == pytest.approx(20, abs=0.1)  # epochs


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
