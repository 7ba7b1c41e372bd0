"""Fits with categories, weights, clusters and the bootstrap. test_lavaan.py holds the reference figures."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.lavaan_cases import arguments
from engine import Graph, InputError, fit, invariance, read_table, samples

HS = samples.table("holzinger_swineford").frame
TOWNS = HS.assign(town=np.array(["Ulm", "Hof", "Aue"])[HS["ageyr"] % 3])
FACTOR = "f =~ x1 + x2 + x3 + x4"


def test_a_category_is_its_indicators_in_text_in_a_graph_and_in_adjust():
    marks = pd.get_dummies(TOWNS["town"], dtype=float)
    design = np.column_stack([HS["x1"], marks])
    slope, *means = np.linalg.lstsq(design, HS["x4"])[0]
    graph = Graph(edges=[("town", "x4"), ("town", "x1"), ("x1", "x4")])
    for found in (fit("x4 ~ x1 + town", TOWNS), fit("x4 ~ x1", TOWNS, adjust=["town"]), fit(graph, TOWNS)):
        estimates = found.parameters.query("lhs == 'x4' and op == '~'").set_index("rhs")["est"]
        wanted = {"x1": slope, "town_Hof": means[1] - means[0], "town_Ulm": means[2] - means[0]}
        assert (estimates.to_dict(), found.df) == (pytest.approx(wanted, rel=1e-4), 0)
        assert found.weights["town", "x4"] == pytest.approx((marks @ means).std() / HS["x4"].std(), rel=1e-4)
        assert "town" in found.graph.measured


def test_the_link_of_a_category_has_one_test():
    whole = fit(Graph(edges=[("town", "x4")]), TOWNS).estimates.set_index(["from", "to"]).loc[("town", "x4")]
    ratio = stats.f_oneway(*(rows for _, rows in TOWNS.groupby("town")["x4"])).statistic
    assert whole["p"] == pytest.approx(stats.chi2.sf(2 * ratio * 301 / 298, 2), rel=1e-3)


@pytest.mark.parametrize("model", ["town ~ x1", "f =~ x1 + x2 + town", "x1 ~ b*town"])
def test_a_category_is_refused_where_it_would_need_an_order(model):
    with pytest.raises(InputError, match="'town' is a category"):
        fit(model, TOWNS)


def test_two_words_are_zero_and_one_however_they_are_spelled():
    coded = HS.assign(school=(HS["school"] == "Pasteur") * 1)
    sloppy = HS.assign(school=HS["school"].where(HS.index % 7 > 0, HS["school"].str.lower() + " "))
    assert fit("x4 ~ school", sloppy).parameters.equals(fit("x4 ~ school", coded).parameters)
    assert fit(FACTOR, sloppy, group="school").groups == {"Pasteur": 156, "Grant-White": 145}


@pytest.mark.parametrize("options", [{}, {"missing": "fiml"}, {"ordered": ["x1", "x2"]}])
def test_whole_weights_give_the_estimates_of_repeated_rows(options):
    frame = HS.assign(w=HS.index % 4, x1=HS["x1"].round().clip(3, 7), x2=HS["x2"].round().clip(4, 8))
    frame["x3"] = frame["x3"].mask(HS.index % 9 == 0)
    model = "x1 + x2 + x3 ~ x4"
    weighted, repeated = (
        fit(model, frame, weights="w", **options),
        fit(model, frame.loc[frame.index.repeat(frame["w"])], **options),
    )
    free = weighted.parameters["free"]
    assert weighted.parameters["est"][free].tolist() == pytest.approx(
        repeated.parameters["est"][free].tolist(), abs=1e-4
    )
    assert "76 rows with no weight" in weighted.warnings[0]


def test_copying_each_row_within_its_cluster_does_not_shrink_the_errors():
    once, thrice = (fit(FACTOR, pd.concat([HS] * times), cluster="id") for times in (1, 3))
    assert thrice.parameters["se"].tolist() == pytest.approx(once.parameters["se"].tolist(), rel=1e-4)
    steps = invariance(FACTOR, pd.concat([HS] * 3), "school", cluster="id")
    assert steps.tests["metric"] == pytest.approx(
        invariance(FACTOR, HS, "school", cluster="id").tests["metric"], rel=1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "below"}, "weights in 'below' are negative"),
        ({"cluster": "same"}, "in one cluster"),
        ({"cluster": "nope"}, "no column 'nope'"),
        ({"bootstrap": 1}, "bootstrap samples is 1"),
    ],
)
def test_a_design_that_cannot_hold_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(FACTOR, HS.assign(below=HS["x9"] - 5, same=1), **options)


def test_the_bootstrap_of_a_long_table_does_not_hold_all_its_draws_at_once():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)), columns=["x", "y"])
    tracemalloc.start()
    try:
        fit("y ~ x", frame, bootstrap=1_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1_000 * 8 / 2


def test_the_bootstrap_draws_whole_clusters():
    thrice = pd.concat([HS] * 3)
    robust = fit("x4 ~ x1", thrice, cluster="id").parameters["se"][0]
    by_cluster, by_row = (fit("x4 ~ x1", thrice, bootstrap=300, **how).parameters for how in ({"cluster": "id"}, {}))
    assert (by_cluster["se"][0], by_row["se"][0] * 3**0.5) == pytest.approx((robust, robust), rel=0.2)
    assert by_cluster["ci_lower"][0] < by_cluster["est"][0] < by_cluster["ci_upper"][0]


@pytest.mark.parametrize(
    "name",
    [
        "mediation",
        "scalar",
        "two composites",
        "factors, weighted",
        "FIML",
        "ordinal",
        "bound",
        "effect coding",
        "curved constraint",
    ],
)
def test_the_bootstrap_is_the_fit_of_each_sample(name):
    given = arguments(name)
    frame, rng, fits = given.pop("frame"), np.random.default_rng(3), []
    parts = [rows for _, rows in frame.groupby("school", sort=False)] if "group" in given else [frame]
    for _ in range(6):
        drawn = pd.concat([rows.iloc[rng.integers(len(rows), size=len(rows))] for rows in parts])
        fits.append(fit(frame=drawn, **given).parameters)
    found = fit(frame=frame, **given, bootstrap=6, seed=3).parameters
    found, usual = found[found["se"] > 0], fit(frame=frame, **given).parameters
    for column, prefix in (("est", ""), ("std", "std_")):
        draws = np.array([one[column][found.index] for one in fits])
        ours = found[[f"{prefix}{end}" for end in ("se", "ci_lower", "ci_upper")]].to_numpy().T
        gaps = ours - [draws.std(0, ddof=1), draws.min(0), draws.max(0)]
        assert (np.abs(gaps) < 0.02 * np.maximum(usual[f"{prefix}se"][found.index].to_numpy(), ours[0]) + 1e-6).all()


def test_every_table_of_estimates_has_the_bootstraps_intervals():
    found = fit(FACTOR, HS, bootstrap=50)
    row, own = found.parameters.iloc[1], found.estimates.iloc[1]
    assert (own["lower"], own["upper"]) == (row["ci_lower"], row["ci_upper"])
    assert found.intervals["f", "x2"] == (row["std_ci_lower"], row["std_ci_upper"])
    assert found.errors["f", "x2"] == row["std_se"] != fit(FACTOR, HS).errors["f", "x2"]


def test_a_scripts_call_gives_its_design_or_is_refused():
    frame = HS.assign(w=HS["x9"])
    script = "m <- 'x4 ~ x1'\nfit <- sem(m, data = d, {})\nother <- lm(x4 ~ x1, cluster = 'school')"
    found = fit(script.format('sampling.weights = "w"'), frame)
    assert found.parameters.equals(fit("x4 ~ x1", frame, weights="w").parameters)
    for option, message in (("cluster = name", "'cluster' to 'name'"), ('se = "robust.sem"', "robust.sem")):
        with pytest.raises(InputError, match=message):
            fit(script.format(option), frame)


def test_a_tables_cluster_is_a_category_in_a_model_and_may_split_it():
    table = read_table(HS.assign(school=HS.index // 21).to_csv(index=False).encode())
    assert table.column_for("cluster") == "school"
    assert fit("x4 ~ x1", table, adjust=["school"]).free_parameters == 3 + 14
    assert len(fit("x4 ~ x1", table, group="school").groups) == 15
