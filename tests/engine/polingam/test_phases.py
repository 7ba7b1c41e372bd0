"""The three phases, under the exact oracle."""

import dataclasses

import pytest

import engine
from benchmarks.random_graph import random_graph
from engine import compare, discover_with_oracle, parse_graph, samples
from engine.gin import OracleTest
from engine.polingam import LISTINGS, identifiability
from engine.polingam.discovery import first_contradiction
from engine.polingam.state import Limits, State, Style
from engine.polingam.units import Unit
from tests.chance import usually

UNIDENTIFIABLE = {"case_a", "case_b", "case_c", "confounded_pairs"}
EXAMPLES = [example for example in samples.examples("discovery") if example.name not in UNIDENTIFIABLE]
# X11 has a parent inside the covering unit and another, X3, that is placed before the smaller unit comes to light.
CUT_LOOSE = parse_graph("""dag { L1 [latent] L2 [latent] L3 [latent] L4 [latent]
    {X1 X10} -> {L1 L2}  {L1 L2} -> {X3 X4 X5 X6 X12 X13}  L1 -> {X2 L3 X11}  X13 -> X11
    L3 -> {X7 L4}  L4 -> {X8 X9} }""")


def actions(graph, **options):
    return [step.action for step in discover_with_oracle(graph, **options).steps]


@pytest.mark.parametrize("mode", ["paper", "best"])
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_every_example_is_recovered(example, mode):
    found = discover_with_oracle(example.graph, mode=mode)
    assert compare(found.graph, example.graph).f1 == 1
    assert not found.warnings
    assert identifiability(example.graph).identifiable
    assert first_contradiction(found.steps, example.graph) is None


def test_500_random_graphs_are_recovered():
    graphs = {seed: parse_graph(random_graph(seed)) for seed in range(500)}
    assert [seed for seed, graph in graphs.items() if compare(discover_with_oracle(graph).graph, graph).f1 < 1] == []
    assert all(identifiability(graph).identifiable for graph in graphs.values())


@pytest.mark.parametrize("mode", ["paper", "best"])
def test_the_active_sets_are_those_of_appendix_d(mode):
    truth = samples.example("appendix_d").graph
    steps = discover_with_oracle(truth, mode=mode).steps
    after = {(step.iteration, step.phase): step.active_after for step in steps}

    def named(unit):
        """A latent unit goes by the true parents of the children that revealed it."""
        if not unit.latent:
            return unit.label
        revealed = next(
            step.subject for step in steps if step.action == "cluster" and unit.b in [u.b for u in step.units]
        )
        return "+".join(sorted(truth.parents(revealed[0].members[0])))

    def columns(*numbers):
        return {f"X{number}" for number in numbers}

    rest = columns(1, 2, 10, 11, 20, 25, 26)
    expected = {
        (1, "I"): columns(*range(1, 9), *range(10, 16), *range(18, 27)),
        (1, "II"): rest | {"L1", "L1+X2", "L3+L4", "L5", "L6+L7"},
        (1, "III"): rest | {"L1", "L3+L4", "L5", "L6+L7"},
        (2, "I"): columns(1, 10, 11) | {"L3+L4", "L6+L7"},
        (2, "II"): {"X1", "L2+L3", "L3+L4"},
        (2, "III"): {"X1", "L2+L3", "L3+L4"},
        (3, "I"): {"X1"},
    }
    assert {key: set(map(named, after[key])) for key in expected} == expected
    assert [len({name for unit in after[2, phase] for name in unit.members}) for phase in ("II", "III")] == [5, 4]


def test_steps_are_frozen_chained_and_explained():
    steps = discover_with_oracle(samples.example("covered_unit").graph).steps
    assert [step.active_before for step in steps[1:]] == [step.active_after for step in steps[:-1]]
    assert all(step.why.endswith(".") for step in steps)
    assert all(step.line[1] in dict(LISTINGS[step.line[0]].lines) for step in steps if step.line)
    decisions = [step for step in steps if step.action in ("leaf", "cluster", "overlap", "recluster")]
    assert {step.action for step in decisions} == {"leaf", "cluster", "overlap", "recluster"}
    assert all(step.tests[0].test.holds for step in decisions)
    assert {rival.test.holds for step in steps for rival in step.rivals} == {False}
    with pytest.raises(dataclasses.FrozenInstanceError):
        steps[0].why = ""


def test_an_impure_pair_waits_for_phase_one():
    steps = discover_with_oracle(samples.example("case2").graph).steps
    assert [[unit.label for unit in step.subject] for step in steps if step.action == "impure"] == [["X7", "X8"]]


def test_algorithm_five_places_a_child_that_was_cut_loose():
    assert {"recluster", "relocate"} <= set(actions(CUT_LOOSE))
    assert compare(discover_with_oracle(CUT_LOOSE).graph, CUT_LOOSE).f1 == 1


def test_a_last_dependent_pair_gets_an_assumed_latent():
    found = discover_with_oracle(parse_graph("dag { a <-> b  c }"))
    assert (found.assumed, found.graph.children("L1"), found.graph.parents("c")) == (("L1",), ("a", "b"), ())
    assert "Assumed" in found.warnings[0]


def test_what_cannot_be_identified_is_left_unjoined():
    truth = parse_graph("dag { L [latent] L -> {A B C}  A -> B }")
    found = discover_with_oracle(truth)
    assert (found.graph.edges, [unit.label for unit in found.unresolved]) == ((), ["A", "B", "C"])
    assert [(s.latents, s.missing) for s in identifiability(truth).shortages] == [(("L",), 1)]


def test_condition_b_and_edges_inside_a_unit_are_named():
    assert "L1 influences L3" in identifiability(samples.example("case_c").graph).problems[0]
    twins = samples.example("two_latent_unit").graph
    assert "inside one atomic unit" in identifiability(twins.replace(edges=[*twins.edges, ("L1", "L2")])).problems[0]


@pytest.mark.parametrize(("name", "limit"), [("case1", "max_parents"), ("two_latent_unit", "max_unit_size")])
def test_a_limit_that_binds_is_reported(name, limit):
    assert any(
        "(1) restricted the search" in w
        for w in discover_with_oracle(samples.example(name).graph, **{limit: 1}).warnings
    )


def test_latents_avoid_the_names_of_columns():
    truth = samples.example("case3").graph.renamed({"L1": "top", "X1": "L1"})
    found = discover_with_oracle(truth).graph
    assert "L1" in found.measured
    assert compare(found, truth).f1 == 1


def test_the_first_step_that_the_oracle_contradicts_is_found():
    truth = samples.example("latent_chain").graph

    def a_false_leaf(seed):
        steps = engine.discover(engine.simulate(truth, 300, noise="gaussian", seed=seed), mode="paper").steps
        return (first_contradiction(steps, truth), steps[1].action) == (1, "leaf")

    assert usually(a_false_leaf)


def test_contradictory_placements_leave_the_graph_acyclic():
    state = State(OracleTest(parse_graph("dag { a b c d }")), Limits(), Style())
    a, b, *_ = state.active
    state.active.append(holding_a := Unit(("a", "L1"), ("a", "c"), ("d", "b")))
    state.place(a, [b])
    state.place(b, [holding_a])
    assert set(state.graph().edges) == {("b", "a"), ("L1", "b")}
    assert state.contradicted == {("a", "b")}
