import itertools

import numpy as np
import pytest

import engine
from engine import InputError, polingam, samples
from engine.gin import OracleTest
from engine.polingam import Move, Overruling, drive, first_mistake, judge, leak, parting
from engine.polingam.discovery import first_contradiction
from engine.simulation.dials import Dial

CASE2 = samples.example("case2").graph
EXACT = engine.discover_with_oracle(CASE2, mode="paper")
START = EXACT.steps[0].active_after
NAMES = [example.name for example in samples.examples("discovery")]


@pytest.mark.parametrize("name", NAMES)
def test_exact_runs_make_no_mistake_and_each_of_their_moves_is_sound(name):
    truth = samples.example(name).graph
    found = engine.discover_with_oracle(truth, mode="paper")
    assert drive(truth).steps == found.steps
    assert first_mistake(found, truth) is None
    assert first_mistake(engine.discover_with_oracle(truth), truth) is None
    for index, step in enumerate(found.steps):
        if step.action == "cluster" and found.steps[index - 1].phase == "I":
            assert judge(OracleTest(truth), step.active_before, Move.of("cluster", step.subject)).sound
        asked = {frozenset(trial.evidence.test.y) for trial in polingam.trials(OracleTest(truth), found.steps, index)}
        assert {frozenset(item.test.y) for item in step.tests} <= asked


@pytest.mark.parametrize(("name", "rows"), [("case2", 300), ("case3", 500), ("overlap", 1000)])
def test_a_wrong_result_has_a_first_mistake_no_later_than_its_first_wrong_test(name, rows):
    truth = samples.example(name).graph
    for seed in range(4):
        found = engine.discover(engine.simulate(truth, rows, seed=seed), mode="paper")
        index, contradicted = first_mistake(found, truth), first_contradiction(found.steps, truth)
        assert index is not None or (engine.compare(found.graph, truth).f1, contradicted) == (1, None)
        assert contradicted is None or index <= contradicted


def test_a_true_statement_that_is_rejected_counts():
    index, step = next((at, step) for at, step in enumerate(EXACT.steps) if step.action == "leaf")
    test = step.tests[0].test
    found = drive(CASE2, overrulings=[Overruling(test.z, test.y, False)])
    assert first_contradiction(found.steps, CASE2) is None
    assert first_mistake(found, CASE2) >= index
    assert parting(EXACT.steps, found.steps) is not None
    assert parting(EXACT.steps, EXACT.steps) is None


@pytest.mark.parametrize(
    ("kind", "units", "sound", "words"),
    [
        ("leaf", "X8 X7", False, "one of its parents is left out"),
        ("cluster", "X2 X3 X4", True, "Any 2"),
        ("cluster", "X2 X5", False, "No mix of X2 and X5"),
        ("cluster", "X7 X8", False, "one also causes the other"),
    ],
)
def test_moves_on_case2(kind, units, sound, words):
    ruling = judge(OracleTest(CASE2), START, Move(kind, tuple(units.split())))
    assert ruling.sound == sound
    assert words in ruling.why


def test_a_move_is_made_and_the_search_goes_on():
    good = drive(CASE2, [(0, Move("cluster", ("X5", "X6"))), (1, Move("cluster", ("X2", "X3")))])
    assert [step.by_hand for step in good.steps[:4]] == [False, True, True, False]
    assert (engine.compare(good.graph, CASE2).f1, first_mistake(good, CASE2)) == (1, None)
    bad = drive(CASE2, [(0, Move("leaf", ("X8", "X7"))), (1, Move("leaf", ("X8", "X7")))])
    assert (bad.graph.parents("X8"), first_mistake(bad, CASE2)) == (("X7",), 1)
    assert "left out" in bad.warnings[0]
    twice = drive(
        CASE2, [(0, Move("cluster", ("X2", "X3"))), (1, Move("merge", ("X4", good.steps[2].active_after[-1].b[0])))]
    )
    assert (twice.steps[2].action, first_mistake(twice, CASE2)) == ("merge", 2)
    with pytest.raises(InputError, match="never the same"):
        judge(OracleTest(CASE2), START, Move("merge", ("X1", "X2")))


def test_a_veto_is_a_mistake_just_when_the_decision_was_right():
    index, step = next((at, step) for at, step in enumerate(EXACT.steps) if step.action == "cluster")
    found = drive(CASE2, vetoes=[step.statement.move])
    assert (found.steps[index].action, found.steps[index].tests) == ("overruled", step.tests)
    assert first_mistake(found, CASE2) == index
    assert drive(CASE2, vetoes=[Move("leaf", ("X8", "X7"))]).steps == EXACT.steps


def test_a_noise_leaks_just_when_the_exact_test_fails():
    oracle = OracleTest(CASE2)
    for y in itertools.chain(*(itertools.combinations(CASE2.measured, size) for size in (1, 2, 3))):
        for z in (tuple(set(CASE2.measured) - set(y)), tuple(set(CASE2.measured) - {y[-1]})):
            found = leak(CASE2, z, y)
            assert (found is None) == oracle.holds(z, y)
            if found:
                assert {*itertools.pairwise(found.to_y), *itertools.pairwise(found.to_z)} <= set(CASE2.edges)
                assert (found.to_y[-1], found.to_z[-1] in z) == (y[-1], True)
    found = leak(CASE2, tuple(f"X{number}" for number in range(1, 8)), ("X7", "X8"))
    assert (found.cancelled, found.to_y) == (("X7",), ("L2", "X8"))


def test_the_first_rival_is_the_one_that_students_ask_about():
    rivals = polingam.tempting(OracleTest(CASE2), EXACT.steps[1], EXACT.graph)
    assert rivals[0].statement.text == "X8 is a leaf under X7"
    assert [len(item.test.y) for item in rivals] == [2, 2, 2]


def test_a_dial_changes_only_what_lies_below_it():
    plain = engine.simulate(CASE2, 4000, seed=1)
    dials = [Dial("gaussian", ("X7",)), Dial("weaken", ("X7", "X8")), Dial("bend", ("X7", "X8"), 0.5)]
    for dial in [*dials, Dial("confound", ("X7", "X8"))]:
        turned = dial.sample(CASE2, rows=4000, seed=1)
        changed = {name for name in plain if not np.allclose(plain[name], turned[name])}
        assert changed == ({"X8"} if dial.kind in ("weaken", "bend") else {"X7", "X8"})
    assert abs(Dial("gaussian", ("X1",)).sample(CASE2, rows=4000)["X1"].skew()) < 0.2
    with pytest.raises(InputError, match="no edge"):
        Dial("bend", ("X8", "X7")).truth(CASE2)
