"""What lavaan text means to `fit`, what it refuses, and what can be read from the result."""

import math

import numpy as np
import pandas as pd
import pytest

from benchmarks.lavaan_cases import TESTS, THREE, factors, items, table
from engine import Graph, InputError, fit, parse_graph, samples, simulate
from engine.formats import write_graph
from engine.formats.lavaan_syntax import parse
from engine.sem import advise, compare_fits, difference, with_parameter

HS = table("holzinger_swineford")
TEXTBOOK = samples.table("holzinger_swineford").model


def test_the_well_known_figures_of_holzinger_swineford():
    found = fit(THREE, HS, estimator="MLR")
    top = found.modification_indices.iloc[0]
    assert (top["lhs"], top["op"], top["rhs"]) == ("visual", "=~", "x9")
    figures = found.scaled_chi2, top["mi"], found.reliability.loc["textual", "omega"]
    assert figures == pytest.approx((87.132, 36.411, 0.885), abs=5e-4)
    assert found.graph == TEXTBOOK
    assert found.loadings.loc["x1"].tolist() == pytest.approx([0.772, np.nan, np.nan, 0.596], abs=5e-4, nan_ok=True)
    assert found.factor_correlations.loc["speed", "textual"] == pytest.approx(0.283, abs=5e-4)


@pytest.mark.parametrize(
    "text",
    [
        "visual = ~ x1 + x2 +\n x3 # note\n\ttextual =~ x4\n + x5 + x6; speed =~ x7 + x8 + x9 ! note\nspeed ~ ~ visual",
        f"model <- '\n{THREE}'\nfit <- cfa(model, data = d)",
        THREE.replace("x1 + x2", "(3 - 2)*x1 + 0.5?x2").replace("\n", "\r\n"),
        write_graph(TEXTBOOK).text,
    ],
)
def test_the_same_model_as_people_type_it(text):
    assert fit(text, HS).chi2 == pytest.approx(85.3055, abs=1e-4)


def test_a_column_that_lavaan_cannot_spell_is_quoted_or_respelled():
    frame = HS.rename(columns={"x1": "test 1", "x9": "test-9"})
    text = THREE.replace("x1", "`test 1`").replace("x9", "test_9")
    assert fit(with_parameter(text, "visual", "=~", "test-9"), frame).chi2 == pytest.approx(52.382, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('efa("e")*f + efa("e")*g =~ x1 + x2 + x3', {}, r"efa\(\)"),
        ('f =~ x1 + prior("dnorm(0,1)")*x2 + x3', {}, r"prior\(\)"),
        ("level: 1\nf =~ x1 + x2 + x3", {}, "groups or levels"),
        (THREE + "x1 ~ visual:speed", {}, "Interactions with a latent"),
        (THREE + "d := a*b", {}, "Line 4: no parameter has the label 'a' and 'b'"),
        ("x1 ~ a*x2\nd := __import__(a)", {}, "function '__import__' is not supported"),
        ("x1 ~ a*x2\na == 1\na == 2", {}, "contradict"),
        ("x1 ~ 1*x2\nx1 ~ 2*x2", {}, "already in line 1"),
        ('f =~ x1 + x2 + equal("f=~x4")*x3', {}, "no other parameter"),
        ("f =~ x1 + c(a, b)*x2 + x3", {}, "2 values in c"),
        (THREE + "x1 | t1", {}, "ordinal item"),
        ("f =~ x1 + x2 + nine", {}, "no column 'nine'"),
        ("c <~ x1 + x2\nc =~ x4 + x5 + x6", {}, "Line 2: .* describes a composite"),
        ("c <~ x1 + x2\nx4 ~ c + x1", {}, "Line 2: .* links a composite's indicator"),
        (THREE + "c <~ visual + speed", {}, "needs measured indicators"),
        (THREE, {"estimator": "MLM"}, "'MLM' is not supported"),
        (THREE, {"ordered": ["x1"]}, "35 different values"),
        (THREE, {"ordered": TESTS, "missing": "fiml"}, "FIML is not supported for ordinal"),
        (THREE, {"equal": ["loadings"]}, "Name a column as `group`"),
        (THREE, {"group": "school", "equal": ["slopes"]}, "cannot share 'slopes'"),
        (THREE, {"group": "school", "equal": ["loadings"], "partial": ["visual =~ x9"]}, "no parameter"),
        (THREE, {"group": "id"}, "301 distinct values"),
        (THREE, {"adjust": ["x1"]}, "is in the model"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(text, options, message):
    with pytest.raises(InputError, match=message):
        fit(text, HS, **options)


def test_a_graph_says_what_it_drops_from_the_text():
    with pytest.warns(UserWarning, match="Dropped for 'f =~ b' and 'f =~ c'"):
        parse_graph("f =~ a + k*b + k*c")


def test_a_lone_indicator_is_no_heywood_case_and_may_covary():
    found = fit("v =~ x1 + x2 + x3\ns =~ x9", HS)
    assert (found.warnings, found.weights["s", "x9"]) == ((), pytest.approx(1))
    assert fit("v =~ x1 + x2 + x3\ns =~ x9\nx9 ~~ x2", HS).identified


def test_a_model_that_is_not_identified_says_so_and_has_no_errors_where_it_is_loose():
    found = fit("v =~ NA*x1 + x2 + x3\nt =~ x4 + x5 + x6", HS)
    errors = found.parameters.set_index(["lhs", "rhs"])["se"]
    assert (found.identified, found.df) == (False, 7)
    assert "not identified: nothing sets the scale of 'v'" in found.warnings[0]
    assert math.isnan(errors["v", "x1"])
    assert errors["t", "x5"] == pytest.approx(fit("v =~ x1 + x2 + x3\nt =~ x4 + x5 + x6", HS).parameters["se"][4])


def test_a_marker_may_load_one_way_in_one_group_and_the_other_way_in_the_next():
    frame = HS.assign(weak=HS["x7"] + np.where(HS["school"] == "Pasteur", 0.5, -0.4) * HS["x5"])
    weak, strong = (
        fit(text, frame, group="school") for text in ("f =~ weak + x4 + x5 + x6", "f =~ x4 + x5 + x6 + weak")
    )
    assert (weak.converged, weak.chi2) == (True, pytest.approx(strong.chi2))


def test_collinear_columns_are_named_through_their_gaps():
    with pytest.raises(InputError, match="'x2' is a duplicate of 'x1'"):
        fit(THREE, table("gaps").assign(x2=table("gaps")["x1"]), missing="fiml")


def test_a_path_through_a_latent_with_one_child_is_not_left_at_zero():
    graph = samples.example("crl_flow").graph
    assert fit(graph, simulate(graph, 2000)).chi2 == pytest.approx(0, abs=1e-6)


def test_a_model_with_no_optimum_says_so():
    matrix = pd.DataFrame([[1, 0.5, 0], [0.5, 1, 0.5], [0, 0.5, 1]], columns=list("abc"))
    found = fit("f =~ a + b + c", covariance=matrix, rows=200)
    assert not found.converged
    assert any("did not converge" in warning for warning in found.warnings)


@pytest.mark.parametrize("options", [{}, {"estimator": "MLR", "missing": "fiml", "group": "school"}])
def test_units_and_offsets_change_no_test(options):
    frame, text = table("gaps"), THREE + "speed ~ ageyr"
    moved = frame.assign(**(frame[TESTS] + 1e4) * np.logspace(-6, 6, 9), ageyr=frame["ageyr"] + 2000)
    before, after = fit(text, frame, **options), fit(text, moved, **options)
    assert (after.identified, after.reported.chi2) == (True, pytest.approx(before.reported.chi2, rel=1e-5))
    assert after.errors == pytest.approx(before.errors, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gaps", {"estimator": "MLR", "missing": "fiml"}),
        ("ratings", {"ordered": True}),
        ("holzinger_swineford", {"group": "school", "equal": ["loadings", "intercepts"], "adjust": ["sex"]}),
    ],
)
def test_a_graph_takes_every_option(name, options):
    drawn, typed = fit(TEXTBOOK, table(name), **options), fit(THREE, table(name), **options)
    assert (drawn.reported.chi2, drawn.df) == (pytest.approx(typed.reported.chi2), typed.df)
    assert drawn.weights == pytest.approx({edge: typed.weights[edge] for edge in drawn.weights}, abs=1e-5)


def test_adjusting_is_regressing_every_column_on_the_covariates():
    frame = HS.assign(pasteur=(HS["school"] == "Pasteur") * 1)
    written = fit(THREE + " + ".join(TESTS) + " ~ ageyr + pasteur", frame)
    adjusted = fit(THREE, HS, adjust=["ageyr", "school"])
    assert (adjusted.chi2, adjusted.df, adjusted.bic) == pytest.approx((written.chi2, 24, written.bic))


def test_a_matrix_is_read_as_people_save_it_and_never_as_rows():
    matrix = HS[TESTS].cov()
    for saved in (
        matrix.where(np.tri(9, dtype=bool)),
        matrix.reset_index(),
        matrix.iloc[::-1],
        matrix.reset_index(drop=True),
    ):
        assert fit(THREE, covariance=saved, rows=301).chi2 == pytest.approx(85.3055, abs=1e-4)
    with pytest.raises(InputError, match="needs its number of rows"):
        fit(THREE, matrix)
    with pytest.raises(InputError, match="'MLR' needs the rows"):
        fit(THREE, covariance=matrix, rows=301, estimator="MLR")
    with pytest.raises(InputError, match="not positive definite"):
        fit(THREE, covariance=matrix - 0.9 * np.diag(np.diag(matrix)), rows=301)


def test_the_advice_follows_the_table():
    def advice(name, columns=TESTS):
        found = advise(table(name), columns)
        return found.estimator, found.missing, len(found.ordered)

    assert advice("holzinger_swineford") == ("ML", "listwise", 0)
    assert advice("ratings_gaps") == ("WLSMV", "pairwise", 9)
    assert advice("forty", None) == ("ML", "fiml", 0)
    assert advice("second_order_skewed", None) == ("MLR", "listwise", 0)
    assert "fiml" in fit(factors(4, 10), table("forty")).warnings[0]


@pytest.mark.parametrize(
    ("name", "options"), [("gaps", {"missing": "fiml"}), ("ratings_gaps", {"ordered": True, "missing": "pairwise"})]
)
def test_scores_carry_the_id_and_follow_those_of_the_whole_answers(name, options):
    shuffled = table(name).sample(frac=1, random_state=0)
    scores = fit(THREE, shuffled, group="school", equal=["loadings", "intercepts"], **options).factor_scores
    assert list(scores.columns) == ["id", "school", "visual", "textual", "speed"]
    assert scores["id"].tolist() == shuffled["id"].tolist()
    assert scores["textual"].corr(fit(THREE, HS).scores["textual"]) > 0.9


def test_a_reversed_item_leaves_reliability_as_it_was():
    straight, flipped = fit(THREE, HS).reliability, fit(THREE, HS.assign(x4=-HS["x4"])).reliability
    assert flipped.loc["textual", "reversed"] == "x4"
    assert flipped[["alpha", "omega", "omega_h", "ave"]].to_numpy() == pytest.approx(
        straight[["alpha", "omega", "omega_h", "ave"]].to_numpy(), abs=1e-5
    )


@pytest.mark.parametrize("model", [THREE + "visual ~~ 0*speed + 0*textual\nx1 ~ 4*1", TEXTBOOK.replace(bidirected=())])
def test_each_modification_frees_one_parameter(model):
    before = fit(model, HS)
    for row in before.modification_indices.head(12).itertuples():
        test = difference(before, fit(with_parameter(model, row.lhs, row.op, row.rhs), HS))
        assert test.df == 1
        assert row.mi / 3 < test.chi2 < 3 * row.mi


def test_nesting_is_found_whatever_the_models_are_called():
    texts = {"one": "g =~ " + " + ".join(TESTS), "three": THREE, "crossed": THREE + "visual =~ x9"}
    texts |= {"paired": THREE + "x7 ~~ x8\nx2 ~~ x3", "part": "g =~ x1 + x2 + x3 + x4"}
    fits = {name: fit(text, HS) for name, text in texts.items()}
    compared = compare_fits(fits)
    assert compared["against"].to_dict() == {
        "one": "three",
        "three": "crossed",
        "crossed": "",
        "paired": "",
        "part": "",
    }
    assert compared.loc["three", "chi2_diff"] == pytest.approx(85.306 - 52.382, abs=2e-3)
    with pytest.raises(InputError, match="Neither model"):
        difference(fits["crossed"], fits["paired"])
    with pytest.raises(InputError, match="not identified"):
        difference(fits["three"], fit(THREE.replace("x1", "NA*x1"), HS))


@pytest.mark.parametrize("example", samples.examples(), ids=lambda example: example.name)
def test_exported_text_means_what_the_graph_means(example):
    graph = example.graph
    frames = (simulate(graph, 1000, seed=seed) for seed in range(10))
    frame, drawn = next((frame, found) for frame in frames if (found := fit(graph, frame)).converged)
    typed = fit(drawn.lavaan, frame)
    assert (typed.chi2, typed.df, typed.bic) == pytest.approx((drawn.chi2, drawn.df, drawn.bic), abs=1e-2)
    assert fit(write_graph(graph, "lavaan").text, frame).df == drawn.df
    assert parse_graph(drawn.lavaan) == graph


@pytest.mark.parametrize(
    "edges",
    [
        "X -> Y X <-> Y",
        "U -> X U -> Y",
        "U -> X U -> Y X -> Y",
        "U -> X U -> Y Z -> X X -> Y",
        "U -> Y X -> Y",
        "X -> efa",
    ],
)
def test_an_export_takes_no_nodes_noise_away_and_uses_no_word_of_lavaans(edges):
    graph = parse_graph(f"dag {{ {'U [latent]' * ('U' in edges)} {edges} }}")
    frame, text = simulate(graph, 500, kind="modest"), write_graph(graph, "lavaan").text
    drawn, typed = fit(graph, frame), fit(text, frame)
    assert (typed.chi2, typed.df) == (pytest.approx(drawn.chi2, abs=1e-3), drawn.df)
    assert not [
        s for s in parse(text).statements if "efa" in (s.lhs, s.rhs) or (s.lhs == s.rhs and "fixed" in s.modifiers)
    ]


def test_the_robust_indices_are_reported_where_they_cover_the_model():
    alone = fit(THREE, table("ratings"), ordered=True)
    assert alone.reported.cfi == alone.robust.cfi < alone.scaled.cfi
    assert (alone.reported.chi2, alone.reported.p_value) == (alone.scaled_chi2, alone.scaled.p_value)
    for options in ({"adjust": ["sex"]}, {"group": "school", "equal": ["loadings", "thresholds"]}):
        assert fit(THREE, table("ratings"), ordered=True, **options).reported_kind == "scaled"
    assert fit(THREE, HS).robust.cfi == fit(THREE, HS).cfi


def test_a_poor_marker_gives_way_unless_the_text_fixes_it():
    frame = HS.assign(z=HS["x7"] - HS[["x4", "x5", "x6"]].sum(axis=1) * 0.06)
    found = fit("f =~ z + x4 + x5 + x6", frame)
    free = found.parameters["free"].tolist()[:4]
    assert (found.warnings[0].code, free[0], sum(free)) == ("poor-marker", True, 3)
    assert not fit("f =~ 1*z + x4 + x5 + x6", frame).parameters["free"][0]


def test_groups_that_share_nothing_are_fitted_as_each_is_alone():
    frame = items(2, 4, 2400, 1).assign(site=np.arange(2400) % 12)
    together = fit(factors(2, 4), frame, group="site", estimator="MLR").parameters
    alone = fit(factors(2, 4), frame[frame["site"] == 11], estimator="MLR").parameters
    figures = ["est", "se", "std", "std_se"]
    last = together.query("group == 12 and op != '~1'")
    assert last[figures].to_numpy() == pytest.approx(alone[figures].to_numpy(), rel=1e-3, abs=1e-6)


def test_no_comment_holds_a_sign_that_lavaan_acts_on():
    text = write_graph(Graph(["a: b", "y~x;", "c"], [("a: b", "c"), ("y~x;", "c")]), "lavaan").text
    comments = "".join(line.partition("#")[2] for line in text.splitlines())
    assert "stands for" in comments
    assert not set(comments) & set("~=<>:|%;")
