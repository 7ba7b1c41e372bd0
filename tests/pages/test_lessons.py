"""Each figure must show what the words beside it promise, and each answer must be true."""

import itertools
import re

import numpy as np
import pytest

from engine import compare, discover, samples
from engine.auxiliary import partition
from engine.polingam import fault
from engine.teaching import exam_week
from explorer.learn import ALGORITHM, AUXILIARIES, mixes, moves, runs, sources, units
from explorer.shell import upgrade
from explorer.shell.workspace import Workspace
from tests.pages.exploring import words_on

LESSONS = {"learn": ALGORITHM, "learn_auxiliaries": AUXILIARIES}


def at(stop, **settings):
    return Workspace(settings={f"learn.{name}": value for name, value in {"stop": stop, **settings}.items()})


def passing(figure):
    return [panel["passes"] for panel in figure["panels"]]


@pytest.mark.parametrize("name", LESSONS)
def test_each_stop_withholds_its_answer_until_she_has_predicted_and_tried(open_page, name):
    page = open_page(name)
    for stop in LESSONS[name].stops.values():
        assert page.subheader[0].value == stop.title
        if stop.question:
            ((number, right),) = [(at, option) for at, option in enumerate(stop.options) if option.right]
            assert right.why not in words_on(page.radio[0].set_value(number).run())
            next(button for button in page.button if button.label == "Just tell me").click().run()
            assert right.why in words_on(page)
        else:
            assert stop.links or stop.name == "table"
        for button in [button for button in page.button if button.key == "lesson.onward"]:
            assert not button.click().run().exception
    assert page.subheader[0].value == stop.title


@pytest.mark.parametrize("name", LESSONS)
def test_every_term_is_explained_where_it_first_appears(name):
    earlier = ""
    for stop in LESSONS[name].stops.values():
        assert set(re.findall(r"\*\*(.+?)\*\*", stop.text)) == set(stop.terms)
        assert not [term for term in stop.terms if re.search(rf"\b{term}(s|ren)?\b", earlier, re.IGNORECASE)]
        said = [text for option in stop.options for text in (option.text, option.why)]
        earlier += " ".join(["", stop.label, stop.title, stop.text, stop.task, stop.question, *said])


def test_the_story_is_the_example_graph():
    assert samples.example("exam_week").graph == exam_week.GRAPH


@pytest.mark.own_seed
def test_the_hidden_cause_cancels_where_the_words_say():
    (panel,) = mixes.cancelling_figure()["panels"]
    works = [
        omega for omega, dependence in zip(panel["omegas"], panel["dependence"][0], strict=True) if dependence <= 1
    ]
    assert 1.25 < min(works) <= 1.33 <= max(works) < 1.42


@pytest.mark.own_seed
def test_only_gaussian_noise_hides_the_direction():
    for noise in ("squared-exponential", *mixes.NOISES):
        assert passing(mixes.direction_figure(noise)) == [True, noise == "gaussian"]


def test_on_the_real_table_both_directions_pass_and_the_phases_miss_the_abilities():
    table = samples.table("holzinger_swineford")
    found = discover(table.frame[list(table.columns)], mode="paper")
    assert passing(mixes.real_figure()) == [True, True]
    assert found.steps[1].action == "leaf"
    assert "cluster" not in [step.action for step in found.steps]


@pytest.mark.parametrize("stop", moves.SCENES)
@pytest.mark.own_seed
def test_a_move_is_right_just_when_it_is_true_and_passes_by_hand_and_in_the_engine(stop):
    scene, meanings = moves.SCENES[stop], {"Focus": "Focus", "Stress": "Stress", "H1": "Stress", "H2": "Stress"}
    for option in ALGORITHM.stops[stop].options:
        ruling = moves.ruling(stop, option.move)
        true = fault(ruling.statement, exam_week.GRAPH, moves.after(scene.before).active_after, meanings) == ""
        assert [true, ruling.sound, *passing(moves.tested(stop, option.move))] == [option.right] * 3, option
    plan = scene.before + scene.after
    for made in (moves.after(plan[: at + 1]) for at in range(len(plan))):
        assert made.why.startswith("Your move: ")
        assert fault(made.statement, exam_week.GRAPH, made.active_before, meanings) == ""


@pytest.mark.own_seed
def test_the_whole_table_gives_the_graph_and_fewer_rows_give_false_leaves():
    whole, few = runs.run_on(exam_week.ROWS), runs.run_on(300)
    assert (whole.found.graph, whole.mistake) == (exam_week.GRAPH, None)
    assert "merge" not in [step.action for step in whole.found.steps]
    step = few.found.steps[few.mistake.index]
    assert step.action == "leaf"
    assert not few.oracle.holds(step.tests[0].test.z, step.tests[0].test.y)
    assert runs.successes(300) <= 1 < runs.successes(2000) < runs.STUDIES


def test_the_verdict_on_missing_columns_is_what_the_search_does(open_page):
    for size in range(len(runs.OPTIONAL) + 1):
        for columns in itertools.combinations(runs.OPTIONAL, size):
            run = runs.run_without(columns)
            assert (compare(run.found.graph, run.truth).f1 == 1) == (not runs.short_of_children(run)), columns
    silent = runs.run_without(("Reading", "Puzzles")).found
    assert (silent.graph.parents("Recall"), silent.warnings) == (("Stress",), ())
    assert "Focus has too few" in open_page("learn", at("limits", left_out=["Reading", "Puzzles"])).error[0].value


@pytest.mark.parametrize("latents", [1, 2, 3])
@pytest.mark.own_seed
def test_any_y_passes_just_when_it_has_more_columns_than_there_are_latents(latents):
    for size in range(1, len(units.LOADINGS)):
        for y in itertools.combinations(units.LOADINGS, size):
            assert units.tested(latents, y).holds == (size > latents), y


@pytest.mark.parametrize("y", [[], list(units.LOADINGS)])
def test_an_empty_side_of_the_test_is_explained(open_page, y):
    assert "each need at least one column" in open_page("learn", at("units", y=y)).warning[0].value


@pytest.mark.own_seed
def test_every_turn_is_uncorrelated_and_just_one_is_so_in_both_homes():
    turns = range(int(sources.TURN.low), int(sources.TURN.high) + 1, 5)
    assert all(abs(sources.guesses(turn).corr().iloc[0, 1]) < 1e-9 for turn in turns)
    (right,) = [turn for turn in turns if max(map(abs, sources.tilts(turn).values())) < sources.LEVEL]
    assert np.all(sources.matches(right).max() > 0.99)


def test_the_cloud_loses_its_tilt_with_the_parent_fixed_and_tilts_back_with_the_collider():
    def correlation(*given):
        return sources.remainder(given).corr().loc["talent", "effort"]

    assert correlation() > 0.5
    assert abs(correlation("upbringing")) < 0.08
    assert correlation("upbringing", "prizes") < -0.5


def test_the_fork_and_the_chain_without_the_collider_give_three_groups():
    choices = (["upbringing"], ["upbringing", "practice"], sources.LARGER.measured)
    assert [len(partition(sources.LARGER, given)) for given in choices] == [2, 3, 2]


def test_links_to_every_earlier_stop_find_its_subject():
    earlier = ("direction", "gin", "units", "surrogates", "leaves", "clusters", "overlaps", "limits")
    assert {upgrade.settings_now({"learn.stop": name})["learn.stop"] for name in earlier} <= set(ALGORITHM.stops)
    assert upgrade.settings_now({"learn.stop": "direction", "learn.noise": "gaussian"}) == {"learn.stop": "bell"}
