"""Made-up studies with ids, categories, clusters, time and gap codes, given to the commands with no further option.

The right values are lavaan's, least squares', or the simulated truth.
"""

import csv
import json
import shlex
from pathlib import Path

import pytest

import engine
from explorer.cli import main

pytestmark = pytest.mark.own_seed
STUDIES = Path(__file__).with_name("studies")


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.chdir(STUDIES)

    def run(line):
        assert main([*shlex.split(line), "--json"]) == 0
        out, err = capsys.readouterr()
        return json.loads(out) | {"said": err}

    return run


def parameter(found, lhs, op, rhs):
    return next(row for row in found["parameters"] if (row["lhs"], row["op"], row["rhs"]) == (lhs, op, rhs))


def rows_of(path):
    return list(csv.reader(Path(path).read_text(encoding="utf-8").splitlines()))


def test_ids_and_sites_stand_beside_the_scores_as_typed(run, tmp_path):
    (tmp_path / "m").write_text("f =~ a + b + c + d", encoding="utf-8")
    run(f"fit {tmp_path / 'm'} ids.csv --scores {tmp_path / 's.csv'}")
    assert [row[1:4] for row in rows_of(tmp_path / "s.csv")] == [row[:3] for row in rows_of("ids.csv")]


@pytest.mark.parametrize("table", ["nominal.sav", "nominal.csv --type region=category"])
def test_a_coded_category_is_one_variable(run, table):
    slope = parameter(run(f"fit yx.lav {table} --adjust region"), "y", "~", "x")
    assert (slope["est"], slope["se"]) == pytest.approx((-0.004, 0.043), abs=5e-4)
    found = run(f"discover {table}")
    assert (found["edges"], found["latents"], found["bidirected"]) == ([["region", "x"], ["region", "y"]], [], [])


def test_repeated_measures_get_robust_errors_by_the_script_or_by_the_id(run, tmp_path):
    (tmp_path / "m").write_text("y ~ x + z + u", encoding="utf-8")
    for model in ("long.R", tmp_path / "m"):
        found = run(f"fit {model} long.csv")
        assert parameter(found, "y", "~", "x")["se"] == pytest.approx(0.216, abs=5e-4)
        assert found["said"].count("40 clusters by 'subject'") == 1
    apart = run(f"fit {tmp_path / 'm'} long.csv --role subject=id")
    assert parameter(apart, "y", "~", "x")["se"] == pytest.approx(0.069, abs=5e-4)


@pytest.mark.parametrize(("table", "column"), [("long.csv", "'subject'"), ("walks.csv", "'date'")])
def test_dependent_rows_give_no_links(run, table, column):
    found = run(f"discover {table}")
    assert (found["edges"], found["bidirected"], found["said"].count(column)) == ([], [], 1)


def test_a_stray_nine_is_a_gap(run, tmp_path):
    (tmp_path / "m").write_text("f =~ Q1_1 + Q1_2 + Q1_3 + Q1_4\ng =~ Q2_1 + Q2_2 + Q2_3 + Q2_4", encoding="utf-8")
    found, kept = (run(f"fit {tmp_path / 'm'} code_9.csv {way}") for way in ("", "--range 1:9"))
    assert (found["rows"], found["chi2"], kept["chi2"]) == pytest.approx((272, 16.495, 33.587), abs=5e-4)


def test_growth_has_latent_means_and_no_intercepts(run):
    found = run("fit growth.R growth.csv")
    means = [parameter(found, name, "~1", "")["est"] for name in "is"]
    assert (found["chi2"], found["df"], *means) == pytest.approx((26.198, 5, 9.859, 1.228), abs=5e-4)


def test_one_label_over_two_groups_brings_a_warning(run):
    found = run("fit one_label.lav one_label.csv --group sex")
    assert parameter(found, "ind", ":=", "a*b")["est"] == pytest.approx(0.218, abs=5e-4)
    assert "equal in all groups" in found["warnings"][0]
    apart = "m ~ c(a1, a2)*x; y ~ c(b1, b2)*m; one := a1*b1; two := a2*b2"
    fitted = engine.fit(apart, engine.read_table("one_label.csv"), group="sex")
    assert sorted(fitted.parameters["est"][-2:]) == pytest.approx([0.027, 0.382], abs=5e-4)
    assert not fitted.warnings


def test_a_script_gets_the_bootstrap_that_it_asks_for(run):
    indirect = parameter(run("fit med.R med.csv"), "ind", ":=", "a*b")
    assert (indirect["ci_lower"], indirect["ci_upper"]) == pytest.approx((-0.015, 0.172), abs=0.008)
