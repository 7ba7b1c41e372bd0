"""Each figure must show what the words beside it promise."""

import itertools
import re

import pytest

from engine import compare
from explorer.learn import collider, path, phases, residuals, units
from explorer.shell.workspace import Workspace


def at(stop, **settings):
    return Workspace(settings={f"learn.{name}": value for name, value in {"stop": stop, **settings}.items()})


def test_next_walks_through_every_stop_and_each_has_a_live_figure(open_page):
    page = open_page("learn")
    for stop in path.STOPS.values():
        assert not page.exception
        assert page.subheader[0].value == stop.title
        assert page.get("bidi_component")
        following = next(button for button in page.button if button.label == "Next stop")
        if not following.disabled:
            following.click().run()
    assert following.disabled


def test_every_term_is_explained_where_it_first_appears():
    earlier = ""
    for stop in path.STOPS.values():
        assert set(re.findall(r"\*\*(.+?)\*\*", stop.text)) == set(stop.terms)
        assert not [term for term in stop.terms if re.search(rf"\b{term}", earlier, re.IGNORECASE)]
        earlier += " ".join([stop.title, stop.text, stop.task, stop.question, stop.answer, *stop.terms.values()])


def passing(figure):
    return [panel["passes"] for panel in figure["panels"]]


def test_only_gaussian_noise_hides_the_direction():
    found = {noise: passing(residuals.direction_figure(noise)) for noise in residuals.NOISES}
    assert found == {"uniform": [True, False], "exponential": [True, False], "gaussian": [True, True]}


def test_one_weight_cancels_one_latent_and_not_two():
    dependence = residuals.gin_figure(False)["panels"][0]["dependence"]
    assert dependence[residuals.OMEGAS.index(1.4)] <= 1
    assert passing(residuals.gin_figure(True)) == [False]


def test_surrogates_show_the_direction_unless_one_child_does_both_jobs():
    assert passing(residuals.surrogates_figure(False)) == [True, False]
    assert passing(residuals.surrogates_figure(True)) == [False, False]


@pytest.mark.parametrize("latents", [1, 2, 3])
@pytest.mark.own_seed
def test_any_y_passes_just_when_it_has_more_columns_than_there_are_latents(latents):
    for size in range(1, len(units.LOADINGS)):
        for y in itertools.combinations(units.LOADINGS, size):
            assert units.tested(latents, y).holds == (size > latents), y


@pytest.mark.parametrize("y", [[], list(units.LOADINGS)])
def test_an_empty_side_of_the_test_is_explained(open_page, y):
    assert "each need at least one column" in open_page("learn", at("units", y=y)).warning[0].value


@pytest.mark.parametrize(("stop", "last"), [("leaves", "I"), ("clusters", "II"), ("overlaps", "III")])
def test_each_phase_is_shown_on_graphs_that_need_it_and_no_later_one(stop, last):
    order = ["I", "II", "III"]
    for truth in phases.GRAPHS[stop].values():
        steps = phases.steps_of(truth)
        acting = {step.phase for step in steps if step.action != "nothing" and step.phase in order}
        assert max(acting, key=order.index) == last
        assert compare(steps[-1].graph, truth).f1 == 1


@pytest.mark.parametrize(
    ("trouble", "cure", "complaint"),
    [
        ("single", {"children": 1}, "nothing in the data shows it"),
        ("impure", {"children": 2}, "gives up, and says so.** H needs 2 more pure children"),
        ("crowded", {"children": 1}, "H1 and H2 need 1 more pure child"),
        ("gaussian", {"skewed": True}, "undetermined"),
    ],
)
@pytest.mark.own_seed
def test_each_trouble_shows_and_its_cure_works(open_page, trouble, cure, complaint):
    assert complaint in open_page("learn", at("limits", trouble=trouble)).warning[0].value
    assert "The graphs agree" in open_page("learn", at("limits", trouble=trouble, **cure)).success[0].value


def test_the_cloud_loses_its_tilt_with_the_parent_fixed_and_tilts_back_with_the_collider():
    def correlation(*given):
        return collider.remainder(given).corr().loc["talent", "effort"]

    assert correlation() > 0.5
    assert abs(correlation("upbringing")) < 0.05
    assert correlation("upbringing", "prizes") < -0.5
