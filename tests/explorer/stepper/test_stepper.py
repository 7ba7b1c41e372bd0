import json
import math
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import engine
from engine import Graph, InputError, samples
from explorer.stepper import quiz
from explorer.stepper.request import Request
from explorer.stepper.run import carried_out
from explorer.stepper.scatter import POINTS, Scatters
from explorer.stepper.slides import slide, with_question
from explorer.stepper.slideshow import slideshow
from explorer.stepper.stage import staged

EXAMPLES = [example.name for example in samples.examples("discovery")]


@cache
def run_of(name, rows=None, mode="paper"):
    sampling = rows and {"rows": rows, "noise": "squared-exponential", "seed": 0}
    return carried_out(Request(graph=samples.example(name).graph, sampling=sampling, search={"mode": mode}))


def slides(run, **shown):
    return [slide(run, index, **shown) for index in range(len(run.found.steps))]


@pytest.mark.parametrize(
    "arguments", [*((name,) for name in EXAMPLES), ("case2", 300), ("overlap", 1000), ("case3", 500, "best")], ids=str
)
def test_nodes_never_move_or_overlap_and_the_last_picture_is_the_score(arguments):
    run = run_of(*arguments)
    places, scenes = {}, [shown["scene"] for truth in (False, True) for shown in slides(run, truth=truth)]
    for drawn in scenes:
        points = {node["id"]: (node["x"], node["y"]) for node in drawn["nodes"]}
        assert all(places.setdefault(name, point) == point for name, point in points.items())
        assert all(math.dist(a, b) >= 44 for a, b in combinations(points.values(), 2))
    assert len({drawn["fit"] for drawn in scenes}) == 1
    verdicts = [edge["look"]["verdict"] for edge in scenes[-1]["edges"]]
    for verdict in ("right", "missing", "extra"):
        assert verdicts.count(verdict) == len(getattr(run.comparison, verdict))


def test_the_truth_shows_only_on_request():
    run = run_of("case2", 300)
    assert not [
        word for word in ("verdict", '"score"', '"wrong": true', '"leak": {') if word in json.dumps(slides(run))
    ]
    assert [(shown["wrong"] or [""])[0] for shown in slides(run, truth=True)].index(
        "The first mistake."
    ) == run.mistake.index


def test_the_result_names_every_neighbour_of_a_latent_and_claims_only_settled_directions():
    run = run_of("case2")
    latent = run.found.graph.parents("X2")[0]
    found = replace(run.found, undetermined=(("X1", latent), (latent, "X2")), assumed=(latent,))
    rest = ", ".join(name for name in found.graph.children(latent) if name != "X2")
    result = dict(slide(replace(run, found=found), len(found.steps) - 1)["result"])
    assert result[latent] == f"assumed; causes {rest}; linked to X1, X2"


def test_a_deep_result_without_a_truth_runs_from_left_to_right():
    chain = Graph(edges=[(f"X{number}", f"X{number + 1}") for number in range(8)])
    places = staged(engine.discover_with_oracle(chain)).places
    assert all(places[tail][0] < places[head][0] and places[tail][1] == places[head][1] for tail, head in chain.edges)


def test_long_names_are_stacked_and_short_ones_stay_in_a_row():
    for stem, axis in (("Loss of interest ", 0), ("X", 1)):
        graph = Graph(edges=[("L", f"{stem}{number}") for number in range(7)], latents=["L"])
        places = staged(engine.discover_with_oracle(graph)).places
        assert len({places[name][axis] for name in graph.measured}) == 1


def test_a_cut_is_told_in_the_names_on_the_canvas():
    graph = samples.example("case2").graph.renamed({"L1": "first", "L2": "second"})
    run = carried_out(Request(graph=graph, search={"mode": "paper"}))
    index, step = next((i, step) for i, step in enumerate(run.found.steps) if step.action == "cluster")
    shown = slide(run, index)
    assert shown["evidence"][0]["cut"] == [[step.graph.latents[0], True]]
    assert shown["listing"]["running"] == step.line[1]
    assert {chip["label"] for chip in shown["active"] if chip["change"] == "left"} == {u.label for u in step.subject}


def test_the_scatter_shows_the_column_that_the_residual_depends_on():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (20_000, 3)), columns=["p", "q", "r"])
    frame["y"] = frame["q"] ** 2
    points = Scatters(frame).of(engine.gin_test(frame, ["p", "q", "r"], ["y"]))
    assert points["column"] == "q"
    assert POINTS / 2 < len(points["x"]) <= POINTS
    assert abs(np.corrcoef((np.array(points["x"]) - 500) ** 2, points["y"])[0, 1]) > 0.99


@pytest.mark.parametrize("name", EXAMPLES)
def test_most_steps_have_a_question_with_options_that_differ(name):
    steps = run_of(name).found.steps
    questions = [asked for index in range(len(steps)) if (asked := quiz.question(run_of(name), index))]
    assert len(questions) >= sum(step.phase in ("I", "II", "III") for step in steps) / 2
    assert all(len(set(asked.options)) == len(asked.options) >= 2 for asked in questions)


def test_a_question_hides_its_step_until_it_is_answered_and_marked():
    run = run_of("case2")
    index, step = next((i, step) for i, step in enumerate(run.found.steps) if step.action == "cluster")
    asked = quiz.question(run, index)
    waiting = with_question(run, index, {"from another run": 0})
    assert (waiting["scene"]["edges"], waiting["listing"]["running"], "evidence" in waiting) == ([], None, False)

    right, wrong, skipped = (
        with_question(run, index, {asked.key: choice}) for choice in (asked.answer, int(not asked.answer), quiz.SKIPPED)
    )
    assert (right["mark"]["right"], right["tally"], right["why"]) == (True, "1 of 1 right", step.why)
    assert (wrong["mark"]["right"], wrong["tally"]) == (False, "0 of 1 right")
    assert ("mark" in skipped, skipped["why"]) == (False, step.why)


def test_a_slide_show_keeps_names_out_of_its_markup():
    graph = Graph(edges=[("</script><b>x</b>", "$title")])
    page = slideshow(carried_out(Request(graph=graph)), title="<i>mine</i>")
    assert "<b>" not in page
    assert "<i>" not in page
    data = json.loads(page.partition('id="run">')[2].partition("</script>")[0])
    assert {node["id"] for node in data["slides"][-1]["scene"]["nodes"]} == set(graph.nodes)


def test_an_empty_graph_says_what_to_do():
    with pytest.raises(InputError, match="Draw page"):
        carried_out(Request(graph=Graph()))
