"""What the stepper calls true is true of the graph, and what is overruled really changes.

Sentences are read back from their words and checked against the edges, with none of the product's own judging.
"""

import random
import re
from dataclasses import replace
from functools import cache

import pytest

from benchmarks.random_graph import random_graph
from engine import InputError, samples
from engine.formats import parse_graph
from engine.polingam import Move, judge, parting
from engine.simulation import NOISES
from explorer.stepper import overruling, quiz
from explorer.stepper.evidence import evidence
from explorer.stepper.panels import verdict
from explorer.stepper.request import Request
from explorer.stepper.run import carried_out
from explorer.stepper.slides import slide

CASES = [(seed, rows) for seed in range(12) for rows in (None, 500)]


@cache
def run_of(seed, rows):
    graph = parse_graph(random_graph(seed))
    return carried_out(
        Request(
            graph=graph, sampling=rows and {"rows": rows, "seed": seed, "noise": NOISES[0]}, search={"mode": "paper"}
        )
    )


def units_in(text):
    return [set(re.findall(r"[XLN]\d+", unit)) for unit in re.findall(r"\{.*?\}|[XLN]\d+", text)]


def is_true(sentence, graph, active):
    live = {name.rstrip("′") for unit in active for name in unit.members}
    first, *others = units = units_in(sentence)

    def parents(unit):
        return {parent for parent, child in graph.edges if child in unit} - unit

    def at_the_bottom(unit):
        return graph.descendants(unit) & live <= unit

    if " is a leaf " in sentence:
        return at_the_bottom(first) and parents(first) == set().union(*others)
    if " pure children " in sentence:
        size = int((re.findall(r"same (\d) causes", sentence) or [1])[0])
        alike = all(parents(unit) == parents(first) and at_the_bottom(unit) for unit in units)
        apart = len(set().union(*units)) == sum(map(len, units))
        return alike and apart and len(parents(first)) == size and not parents(first) <= set(graph.measured)
    if " is a parent of " in sentence:
        return bool(first & parents(others[0]) and parents(first) & parents(others[0]) & set(graph.latents))
    shared = 1 if " the same variable" in sentence else int(re.search(r"share (\d)", sentence)[1])
    return len(first & others[0]) == shared


@pytest.mark.parametrize(("seed", "rows"), CASES)
def test_a_predictions_answer_is_true_and_every_other_option_false(seed, rows):
    run = run_of(seed, rows)
    asked = [(step, one) for index, step in enumerate(run.found.steps) if (one := quiz.question(run, index))]
    assert asked
    for step, one in asked:
        true = [is_true(text, run.truth, step.active_before) for text in one.options[:-1]]
        assert [*true, not any(true)] == [at == one.answer for at in range(len(one.options))], one.options


@pytest.mark.parametrize(("seed", "rows"), CASES)
def test_the_truth_marks_each_false_step_and_judges_each_move(seed, rows):
    run, rng = run_of(seed, rows), random.Random(seed)
    for index, step in enumerate(run.found.steps):
        if step.statement and "N" not in step.statement.text and index != (run.mistake and run.mistake.index):
            marked = slide(run, index, truth=True, rivals=False)["wrong"]
            assert is_true(step.statement.text, run.truth, step.active_before) == (marked is None), step.why
        active = step.active_before
        moves = [Move.of(kind, rng.sample(active, min(2, len(active)))) for kind in ("leaf", "cluster", "merge")]
        for move in filter(None, [*moves, step.statement and step.statement.move]):
            try:
                said = verdict(run, active, judge(run.test, active, move))
            except InputError:
                continue
            if "N" in said["claim"]:
                assert said["head"].startswith("The tests")
            else:
                assert said["right"] == said["head"].startswith("True") == is_true(said["claim"], run.truth, active)


def test_an_impure_pair_that_passes_is_never_the_answer():
    passed = 0
    for seed in range(8):
        sampling = {"rows": 300, "seed": seed, "noise": NOISES[0]}
        run = carried_out(Request(graph=samples.example("case2").graph, sampling=sampling, search={"mode": "paper"}))
        for index, step in enumerate(run.found.steps):
            if step.action == "cluster" and {unit.label for unit in step.subject} == {"X7", "X8"}:
                passed += 1
                asked = quiz.question(run, index)
                assert f"{step.statement.text}." in set(asked.options) - {asked.options[asked.answer]}
                assert "X7 is a parent of X8" in slide(run, index, truth=True)["wrong"][1]
    assert passed


def test_without_a_truth_a_question_asks_only_what_the_search_decides():
    run = run_of(0, 500)
    blind = replace(run, request=replace(run.request, graph=None), comparison=None, mistake=None)
    asked = [(step, one) for index, step in enumerate(run.found.steps) if (one := quiz.question(blind, index))]
    assert {one.text for _, one in asked} == {"Which of these will the search decide?"}
    for step, one in asked:
        if step.statement:
            answer = one.statements[one.answer]
            assert (answer.kind, set(answer.units) <= set(step.statement.units)) == (step.statement.kind, True)
        else:
            assert one.options[one.answer] == quiz.NONE


@pytest.mark.parametrize(("seed", "rows"), CASES[:8])
def test_an_overruled_decision_goes_the_other_way_stays_in_view_and_can_be_restored(seed, rows):
    run, rng = run_of(seed, rows), random.Random(seed)

    def pressed(run, index, test):
        return carried_out(replace(run.request, steering=overruling.steered(run, index, test["overrule"]["event"])))

    offers = [
        (index, test)
        for index in range(len(run.found.steps))
        for test in evidence(run, index, truth=False, rivals=True)
        if test["overrule"]
    ]
    for index, test in rng.sample(offers, 3):
        other = pressed(run, index, test)
        step, own = other.found.steps[index], run.found.steps[index]
        assert parting(run.found.steps, other.found.steps) is not None
        assert step.by_hand or (step.action, step.changed_edges) == ("overruled", frozenset())
        if not step.by_hand:
            taken = [one.statement.move.key for one in other.found.steps if one.statement and one.action == own.action]
            assert own.statement.move.key not in taken
        (shown,) = evidence(other, index, truth=False, rivals=False)
        assert pressed(other, index, shown).request == run.request
