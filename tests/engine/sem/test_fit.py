"""`fit` against lavaan's published figures, against semopy, and on models that go wrong."""

import math

import numpy as np
import pandas as pd
import pytest

from engine import Graph, InputError, fit, samples, simulate

HS = samples.table("holzinger_swineford")
ONE_FACTOR = Graph(edges=[("f", "a"), ("f", "b"), ("f", "c")], latents=["f"])


def with_correlations(matrix, columns, rows=200):
    """A table whose sample correlations are exactly these."""
    noise = np.random.default_rng(0).normal(size=(rows, len(matrix)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return pd.DataFrame(white @ np.linalg.cholesky(matrix).T, columns=list(columns))


def test_holzinger_swineford_gives_lavaans_figures():
    found = fit(HS.model, HS.frame)
    assert (found.rows, found.df, found.free_parameters, found.warnings) == (301, 24, 21, ())
    figures = (found.chi2, found.cfi, found.tli, found.rmsea, *found.rmsea_interval, found.srmr, found.aic, found.bic)
    assert figures == pytest.approx((85.306, 0.931, 0.896, 0.092, 0.071, 0.114, 0.065, 7517.490, 7595.339), abs=5e-4)
    assert found.weights["visual", "x1"] == pytest.approx(0.772, abs=5e-4)
    assert found.errors["visual", "x1"] == pytest.approx(0.055, abs=5e-4)
    assert found.correlations["textual", "visual"] == pytest.approx(0.459, abs=5e-4)
    crossed = fit(HS.model.replace(edges=[*HS.model.edges, ("visual", "x9")]), HS.frame)
    assert (crossed.chi2, crossed.df) == (pytest.approx(52.382, abs=5e-4), 23)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["holzinger_swineford", "political_democracy", "second_order_gaussian"])
def test_estimates_and_errors_agree_with_semopy(name):
    import semopy

    table = samples.table(name)
    graph, frame = table.model, table.frame[list(table.columns)]
    loads = {latent: [c for c in graph.children(latent) if c in graph.measured] for latent in graph.latents}
    loads = {latent: children or graph.children(latent) for latent, children in loads.items()}
    lines = [f"{latent} =~ {' + '.join(children)}" for latent, children in loads.items()]
    lines += [f"{child} ~ {parent}" for parent, child in graph.edges if child not in loads[parent]]
    lines += [f"{a} ~~ {b}" for a, b in graph.bidirected]
    model = semopy.Model("\n".join(lines))
    model.fit(frame, options={"ftol": 1e-13, "maxiter": 2000})
    theirs, ours = semopy.calc_stats(model).iloc[0], fit(graph, frame)
    assert (ours.chi2, ours.df, ours.tli) == pytest.approx((theirs["chi2"], theirs["DoF"], theirs["TLI"]), abs=1e-3)

    by_ends = {frozenset((row["from"], row["to"])): row for _, row in ours.estimates.iterrows()}
    reference = model.inspect(std_est=True)
    assert len(reference) == len(by_ends)
    for _, row in reference.iterrows():
        mine = by_ends[frozenset((row["lval"], row["rval"]))]
        error = math.nan if row["Std. Err"] == "-" else row["Std. Err"]
        assert (mine["estimate"], mine["error"]) == pytest.approx((row["Estimate"], error), rel=5e-3, nan_ok=True)
        if row["op"] == "~":
            assert mine["standardised"] == pytest.approx(row["Est. Std"], abs=1e-3)


def test_units_and_column_order_do_not_matter():
    frame = HS.frame[list(HS.columns)]
    rescaled = (frame * np.logspace(-8, 8, 9)).iloc[:, ::-1]
    assert fit(HS.model, rescaled).weights == pytest.approx(fit(HS.model, frame).weights)


def test_residual_correlations_show_a_missing_edge():
    frame = with_correlations([[1, 0.5, 0.6], [0.5, 1, 0.4], [0.6, 0.4, 1]], "abc")
    found = fit(Graph(edges=[("a", "b"), ("b", "c")]), frame)
    assert found.residuals.loc["a", "c"] == pytest.approx(0.6 - 0.5 * 0.4)
    assert found.residuals.loc["a", "b"] == pytest.approx(0, abs=1e-8)


def test_factor_scores_track_the_latent_and_keep_the_rows_labels():
    whole = simulate(ONE_FACTOR.replace(latents=()), 2000, seed=1)
    frame = whole[["a", "b", "c"]].copy()
    frame.loc[3, "b"] = np.nan
    found = fit(ONE_FACTOR, frame)
    assert found.rows == 1999
    assert 3 not in found.scores.index
    assert len(found.warnings) == 2
    best = max(abs(frame[name].corr(whole["f"])) for name in "abc")
    assert found.scores["f"].corr(whole["f"]) * np.sign(frame["a"].corr(whole["f"])) > best


def test_a_negative_variance_is_reported():
    found = fit(ONE_FACTOR, with_correlations([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], "abc"))
    assert (found.converged, found.negative_variances) == (True, ("a",))
    assert found.weights["f", "a"] == pytest.approx(math.sqrt(0.8 * 0.8 / 0.5), abs=1e-4)
    assert "'a' is negative" in found.warnings[0]


def test_a_model_with_no_optimum_is_reported():
    found = fit(ONE_FACTOR, with_correlations([[1, 0.5, 0.5], [0.5, 1, -0.1], [0.5, -0.1, 1]], "abc"))
    assert not found.converged
    assert "did not converge" in found.warnings[0]
    assert all(abs(weight) < 1.001 for weight in found.weights.values())


def test_an_unidentified_model_names_its_loose_weights():
    found = fit(HS.model.without(["x1"]).replace(bidirected=()), HS.frame)
    assert not found.identified
    assert "'visual → x2' and 'visual → x3'" in found.warnings[0]
    assert [edge for edge, error in found.errors.items() if math.isnan(error)] == [("visual", "x2"), ("visual", "x3")]


def test_a_correlation_above_one_is_reported():
    graph = Graph(edges=[("f", "a"), ("f", "b"), ("g", "c"), ("g", "d")], latents="fg", bidirected=[("f", "g")])
    matrix = [[1, 0.3, 0.4, 0.4], [0.3, 1, 0.4, 0.4], [0.4, 0.4, 1, 0.3], [0.4, 0.4, 0.3, 1]]
    found = fit(graph, with_correlations(matrix, "abcd"))
    assert found.correlations["f", "g"] == pytest.approx(4 / 3, abs=1e-4)
    assert "impossible" in found.warnings[0]


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="no column 'x2'"):
        fit(HS.model, HS.frame.drop(columns="x2"))
    with pytest.raises(InputError, match="a graph and then a DataFrame"):
        fit(HS.frame, HS.model)


@pytest.mark.parametrize(("name", "noise"), [("gaussian", "gaussian"), ("skewed", "squared-exponential")])
@pytest.mark.own_seed
def test_the_simulated_sample_tables_are_what_their_credit_says(name, noise):
    shipped = samples.table(f"second_order_{name}").frame
    again = simulate(samples.example("second_order").graph, 500, noise=noise, seed=0)
    assert np.abs(shipped - again).to_numpy().max() < 1e-3
