"""Estimates from a table: against least squares by hand, and against the weights that made the rows."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import engine
from engine import Graph, InputError, parse_graph, samples
from engine.polingam import Belief, Discovery
from tests.chance import usually, weighted

CONFOUNDED = {("z", "x"): 0.8, ("z", "y"): 0.7, ("x", "y"): 0.4}
HIDDEN = {("U", name): 0.9 for name in "abcxy"} | {("x", "y"): 0.4}
SIMPLE = Graph(edges=CONFOUNDED)


def table(weights, rows=4000, seed=0, noise="gaussian"):
    return weighted(
        weights, [name for name in "UV" if any(name in e for e in weights)], rows=rows, noise=noise, seed=seed
    )


def near(one, truth, widest=0.5):
    """Within two and a half times the interval's half-width, which is five standard errors."""
    return abs(one.value - truth) < 1.25 * (one.high - one.low) < 1.25 * widest


def found(graph, claimed=(), **fields):
    """A search's result in which only the `claimed` arrows are sure."""
    beliefs = {e: Belief(0.9, 0.99, 0.0, "collider") if e in claimed else Belief(0.9, 0.45, 0.45) for e in graph.edges}
    return Discovery(graph=graph, steps=(), method="linear", **fields).believing(beliefs)


def least_squares(frame, outcome, terms, weights=1.0, clusters=None):
    """The first term's slope, its HC1 interval, and the partial R² that it has."""
    x = np.column_stack([pd.get_dummies(frame[terms], drop_first=True).astype(float), np.ones(len(frame))])
    y, w = frame[outcome].to_numpy(), np.ones(len(x)) * weights
    bread = np.linalg.inv(x.T * w @ x)
    slopes = bread @ (x.T * w @ y)
    left, df = y - x @ slopes, len(x) - x.shape[1]
    scores, square = x * (w * left)[:, None], slopes[0] ** 2 / bread[0, 0]
    if clusters is not None:
        count = len(set(clusters))
        scores = pd.DataFrame(scores).groupby(clusters).sum().to_numpy() * math.sqrt(count / (count - 1))
    error = math.sqrt((bread @ scores.T @ scores @ bread)[0, 0] * len(x) / df)
    half = error * stats.t.ppf(0.975, df if clusters is None else count - 1)
    return (slopes[0], slopes[0] - half, slopes[0] + half), square / (square + w @ left**2)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "c"}, {"weights": "w", "cluster": "c"}])
def test_an_adjusted_effect_is_least_squares_in_the_columns_own_units(design):
    rng, frame = np.random.default_rng(0), table(CONFOUNDED, 600)[0] * [3, 1000, 0.01] + 50
    frame = frame.assign(w=rng.uniform(1, 4, 600), c=np.arange(600) // 15, g=rng.choice(list("pqr"), 600))
    effect = engine.effect(SIMPLE.replace(edges=[*SIMPLE.edges, ("g", "y")]), frame, "x", "y", **design)
    weights, clusters = frame["w"].to_numpy() if "weights" in design else 1, frame["c"] if "cluster" in design else None
    expected, _ = least_squares(frame, "y", ["x", "z", "g"], weights, clusters)
    assert (effect.estimate, *effect.interval) == pytest.approx(expected, rel=1e-4)
    assert effect.adjusted == ("z", "g")


def test_the_parts_add_up():
    frame, graph = table(CONFOUNDED | {("x", "m"): 0.5, ("m", "y"): 0.6, ("v", "m"): 0.7, ("v", "y"): 0.7})
    effect = engine.effect(graph, frame, "x", "y")
    assert near(effect.total, 0.7)
    assert near(effect.indirect, 0.3)
    assert effect.direct == pytest.approx(least_squares(frame, "y", ["x", "m", "z", "v"])[0], abs=1e-3)
    assert effect.direct.value + effect.indirect.value == pytest.approx(effect.estimate)


def test_a_confounded_mediator_leaves_the_total_and_no_parts():
    frame, graph = table({("x", "m"): 0.5, ("m", "y"): 0.6, ("x", "y"): 0.4, ("U", "m"): 1, ("U", "y"): 1})
    effect = engine.effect(graph, frame, "x", "y")
    assert near(effect.total, 0.7)
    assert effect.direct is effect.indirect is None


@pytest.mark.parametrize("searched", [False, True])
def test_a_latent_is_adjusted_for_itself_beside_its_noisy_indicators(searched):
    frame, graph = table(HIDDEN, 20_000)
    effect = engine.effect(found(graph, graph.edges) if searched else graph, frame, "x", "y")
    noisy = effect.others["Adjusting for the noisy indicators"]
    assert effect.adjusted == ("U",)
    assert noisy == pytest.approx(least_squares(frame, "y", list("xabc"))[0], abs=1e-4)
    assert near(effect.others.get("Under the likeliest assumptions", effect.total), 0.4, 0.1)
    assert noisy.low > 0.5


@pytest.mark.parametrize(
    ("weights", "truth"),
    [
        ({("z", "x"): 0.8}, 0.4),
        ({("x", "y"): None, ("x", "m"): 0.8, ("m", "y"): 0.5}, 0.4),
        ({("U", "a"): 1, ("U", "b"): 1}, 0.4),
        ({}, math.nan),
        ({("U", "a"): 1}, math.nan),
        ({("z", "x"): 0.8, ("z", "y"): 0.3}, math.nan),
        ({("x", "y"): None, ("x", "V"): 1, ("V", "y"): 0.4, ("z", "x"): 0.8, ("z", "V"): 0.5}, math.nan),
    ],
    ids=["instrument", "front door", "two indicators", "nothing", "one indicator", "no instrument", "hidden mediator"],
)
def test_a_hidden_confounder_is_overcome_just_where_the_graph_allows(weights, truth):
    weights = {("U", "x"): 0.8, ("U", "y"): 0.8, ("x", "y"): 0.4} | weights
    frame, graph = table({edge: weight for edge, weight in weights.items() if weight})
    effect = engine.effect(graph, frame, "x", "y")
    assert ("identifies it" in engine.effects.identify(graph, "x", "y").verdict) != math.isnan(truth)
    if math.isnan(truth):
        assert np.isnan([effect.estimate, *effect.interval]).all()
        assert "Measure U." in effect.warnings
    else:
        assert near(effect.total, truth)


def test_between_latents_it_is_the_fitters_defined_parameter():
    sample = samples.table("political_democracy")
    text = engine.formats.write_graph(sample.model, "lavaan").text.replace("start(0)*", "")
    text = "\n".join(line for line in text.splitlines() if "=~" in line or "~~" in line)
    text += "\ndem60 ~ a*ind60\ndem65 ~ b*dem60 + c*ind60\ntotal := a*b + c"
    row = engine.fit(text, sample.frame, estimator="MLR").parameters.iloc[-1]
    effect = engine.effect(sample.model, sample.frame, "ind60", "dem65")
    assert effect.estimate == pytest.approx(row["est"], rel=1e-4)
    assert effect.interval == pytest.approx((row["ci_lower"], row["ci_upper"]), abs=0.03)
    assert "ind60 (on the scale of x1)" in effect.sentence


def test_gaps_that_depend_on_the_outcome_do_not_bias_it():
    frame = table(CONFOUNDED, 20_000)[0]
    frame.loc[frame["y"] > 0.5, "z"] = np.nan
    effect = engine.effect(SIMPLE, frame, "x", "y")
    assert near(effect.total, 0.4, 0.05)
    assert effect.rows == 20_000
    assert least_squares(frame.dropna(), "y", ["x", "z"])[0][2] < 0.3


def test_a_category_is_compared_with_its_first_value():
    frame = table(CONFOUNDED)[0]
    frame["x"] = pd.cut(frame["x"], [-99, -1, 1, 99], labels=["a", "b", "c"]).astype(str)
    frame["y"] = frame["y"].gt(0).map({False: "no", True: "yes"})
    effect = engine.effect(SIMPLE, frame, "x", "y", value="c")
    coded = frame.assign(b=frame["x"] == "b", c=frame["x"] == "c", y=(frame["y"] == "yes") * 1.0)
    assert effect.total == pytest.approx(least_squares(coded, "y", ["c", "b", "z"])[0], rel=1e-4)
    assert effect.sentence.startswith("Changing x from a to c raises the share of “yes” in y by")
    with pytest.raises(InputError, match="Give the `value` to compare with 'a', among 'b' and 'c'"):
        engine.effect(SIMPLE, frame, "x", "y")
    with pytest.raises(InputError, match="'x' is a category"):
        engine.effect(SIMPLE, frame, "z", "x")


def test_a_series_is_not_mistaken_for_its_drift():
    rng = np.random.default_rng(0)
    x, y = signal.lfilter([1], [1, -0.99], rng.normal(size=(2, 3000)))
    effect = engine.effect(parse_graph("x -> y"), pd.DataFrame({"x": x, "y": y + 0.4 * x}), "x", "y")
    assert near(effect.total, 0.4, 0.1)
    assert "earlier rows" in effect.warnings[0]


def test_rows_are_compared_within_clusters_after_a_search_or_if_the_graph_names_them():
    frame, level = (
        table({("x", "y"): 0.4, ("z", "y"): 0.5}, 2000)[0],
        np.random.default_rng(1).normal(size=200).repeat(10),
    )
    frame = frame.assign(x=frame["x"] + level, y=frame["y"] + 2 * level, school=np.arange(2000) // 10)
    effect = engine.effect(engine.discover(frame, cluster="school", tiers=[["z"], ["x"], ["y"]]), frame, "x", "y")
    assert near(effect.total, 0.4, 0.15)
    graph = parse_graph("school -> {x y}; x -> y; z -> y")
    drawn = engine.effect(graph, frame, "x", "y", cluster="school")
    assert (drawn.total, drawn.adjusted) == (pytest.approx(effect.total), ("school", "z"))
    assert math.isnan(engine.effect(graph, frame.assign(x=level), "x", "y", cluster="school").estimate)


def test_the_order_of_rows_and_columns_does_not_matter():
    frame, graph = table(HIDDEN | CONFOUNDED, 500)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)
    first, other = (engine.effect(graph, one, "x", "y") for one in (frame, frame.sort_values("y").iloc[:, ::-1]))
    assert other.total == pytest.approx(first.total, abs=1e-4)


def test_no_absent_link_of_a_found_graph_is_trusted():
    names = [f"z{i}" for i in range(12)]
    frame = table({(name, end): 0.1 for name in names for end in "xy"} | {("x", "y"): 0.2, ("y", "later"): 1})[0]
    graph, tiers = Graph(frame.columns), (tuple(names), ("x",), ("y",), ("later",))
    effect = engine.effect(found(graph, tiers=tiers), frame, "x", "y")
    assert effect.total == pytest.approx(least_squares(frame, "y", ["x", *names])[0], rel=1e-4)
    assert (set(effect.adjusted), effect.questions) == (set(names), ())
    assert engine.effect(found(graph, tiers=tiers), frame, "y", "x").total == (0, 0, 0)


def test_open_orders_are_spanned_and_each_answer_narrows_them():
    frame, graph = table(CONFOUNDED | {("x", "m"): 0.5, ("m", "y"): 0.4})
    search, before, widths = found(graph), [], []
    while (effect := engine.effect(search, frame, "x", "y", before=before)).questions:
        assert effect.interval[0] < 0.6 < effect.interval[1] + 0.08
        before.append(tuple(sorted(effect.questions[0], key="zxmy".index)))
        widths.append(effect.interval[1] - effect.interval[0])
    assert before == [("x", "y"), ("z", "x"), ("x", "m")]
    assert engine.effect(search, frame, "x", "y").sentence.startswith("If x comes before y, one more unit of x raises")
    assert "It takes as known that x comes before y, that z" in effect.paragraph
    assert widths == sorted(widths, reverse=True)
    assert near(effect.total, 0.6, 0.1)
    assert (effect.adjusted, effect.undetermined) == (("z",), (("m", "y"),))
    assert near(engine.effect(search, frame, "x", "y", before=[*before, ("m", "y")]).indirect, 0.2)
    with pytest.raises(InputError, match="'y' cannot come before 'z'"):
        engine.effect(search, frame, "x", "y", before=[*before, ("y", "z")])


def test_an_answer_overrules_a_claimed_arrow():
    frame = table(CONFOUNDED)[0]
    wrong = Graph(edges=[("x", "z"), ("z", "y"), ("x", "y")])
    effect = engine.effect(found(wrong, wrong.edges), frame, "x", "y", before=[("z", "x")])
    assert near(effect.total, 0.4)
    assert effect.graph == SIMPLE


@pytest.mark.parametrize("shared", [0, 0.6])
def test_weak_confounders_that_a_search_joins_under_a_latent_still_give_the_truth(shared):
    names = [f"z{i}" for i in range(10)]
    weights = {(name, end): 0.12 for name in names for end in "xy"} | {("U", name): shared for name in names}
    frame = table(weights | {("x", "y"): 0.3})[0]
    wrong = Graph(edges=[*(("L1", name) for name in frame), ("x", "y")], latents=["L1"])
    low, high = engine.effect(found(wrong, wrong.edges), frame, "x", "y").interval
    assert low < least_squares(frame, "y", ["x", *names])[0][0] < high < low + 0.45


def test_a_found_common_cause_that_nothing_measures_is_not_passed_over():
    frame, _ = table({("U", "x"): 1, ("U", "y"): 1})
    apart = engine.effect(found(parse_graph("x <-> y"), tiers=(("x",), ("y",))), frame, "x", "y")
    assert apart.interval[0] == 0
    assert [said.code for said in apart.warnings] == ["hidden-cause"]
    assert math.isnan(engine.effect(found(parse_graph("x <-> y; x -> y")), frame, "x", "y").estimate)


def test_a_confounder_of_the_stated_strength_explains_the_effect_away():
    """Cinelli and Hazlett's bias, for a confounder with that partial R² with both, is the whole estimate."""
    frame, graph = table(CONFOUNDED | {("v", "x"): 0.2, ("v", "y"): 0.2})
    effect = engine.effect(graph, frame, "x", "y")
    share, own = effect.robustness, least_squares(frame, "y", ["x", "z", "v"])[1]
    assert share**2 / (1 - share) == pytest.approx(own / (1 - own), rel=1e-4)
    shares = least_squares(frame, "x", ["z", "v"])[1], least_squares(frame, "y", ["z", "x", "v"])[1]
    assert effect.strongest == ("z", *(pytest.approx(one, rel=1e-5) for one in shares))


@pytest.mark.parametrize("bent", ["", "x", "z"])
def test_a_bend_is_noticed_and_a_straight_line_is_not(bent):
    def holds(seed):
        frame = table(CONFOUNDED, 2000, seed)[0]
        frame["x"] += frame["z"].abs() * (bent == "z")
        frame["y"] += frame[bent].abs() * 2 if bent else 0
        effect = engine.effect(SIMPLE, frame, "x", "y")
        return (effect.bends, "That fails" in effect.linearity) == (bool(bent), bent == "x")

    assert usually(holds)


def test_a_node_that_is_no_column_counts_as_unmeasured():
    effect = engine.effect(SIMPLE, table(CONFOUNDED)[0].drop(columns="z"), "x", "y")
    assert math.isnan(effect.estimate)
    assert list(effect.warnings) == [
        "The table has no column 'z' that can be adjusted for, so each counts as unmeasured.",
        "Measure z.",
    ]


@pytest.mark.parametrize(
    ("change", "keywords", "words"),
    [
        (lambda frame: frame.drop(columns="y"), {}, "no column 'y'"),
        (lambda frame: frame.assign(x=2 * frame["z"] + 1), {}, "'x' follows exactly from"),
        (lambda frame: frame.assign(x=1.0), {}, "'x'"),
        (lambda frame: frame[:5], {}, "Too few rows"),
        (lambda frame: frame, {"value": "a"}, "not a category"),
        (lambda frame: frame, {"before": [("z", "x")]}, "takes no `before`"),
    ],
)
def test_bad_input_is_named(change, keywords, words):
    with pytest.raises(InputError, match=words):
        engine.effect(SIMPLE, change(table(CONFOUNDED, 200)[0]), "x", "y", **keywords)


def test_quitting_smoking_adds_what_least_squares_says_whatever_the_search_draws():
    sample = samples.table("nhefs")
    frame = sample.frame.dropna()
    effect = engine.effect(engine.discover(frame, tiers=sample.tiers), frame, *sample.question)
    expected, _ = least_squares(frame.assign(quit=frame["quit"] == "yes"), "weight_change", ["quit", *sample.tiers[0]])
    assert effect.estimate == pytest.approx(expected[0], abs=0.15)
    assert effect.others["Adjusting for nothing"].value < effect.estimate - 0.5


def test_an_indicator_of_the_outcome_does_not_count_for_a_confounder():
    sample = samples.table("holzinger_swineford")
    text = "v =~ x1 + x2 + x3 + x9; t =~ x4 + x5 + x6; s =~ x7 + x8 + x9; t ~ v; s ~ t + v"
    strongest = engine.effect(parse_graph(text), sample.frame, "t", "s").strongest
    assert strongest.name == "v"
    assert strongest.outcome < 0.25
