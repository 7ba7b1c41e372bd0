"""`hidden-causes fit` and `confirm`."""

import json

import pandas as pd
import pytest

from benchmarks.lavaan_cases import TESTS, THREE, table
from explorer.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.lav").write_text(THREE, encoding="utf-8")
    (tmp_path / "crossed.lav").write_text(THREE + "visual =~ x9", encoding="utf-8")
    table("holzinger_swineford").to_csv("hs.csv", index=False)
    table("holzinger_swineford")[TESTS].corr().to_csv("matrix.csv")
    table("gaps").to_csv("gaps.csv", index=False, na_rep="-9")

    def command(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return json.loads(printed.out, parse_constant=pytest.fail) if "--json" in line else printed

    return command


def test_json_holds_the_figures_and_no_nan(run):
    found = run("fit three.lav hs.csv --estimator MLR --json --against crossed.lav --scores scores.csv")
    assert (found["chi2"], found["df"], found["scaled_chi2"]) == pytest.approx((85.306, 24, 87.132), abs=5e-4)
    assert found["parameters"][1].items() >= {"lhs": "visual", "op": "=~", "rhs": "x2", "group": 1}.items()
    assert found["comparison"][0]["against"] == "crossed.lav"
    assert list(pd.read_csv("scores.csv").columns) == ["row", "id", "school", "visual", "textual", "speed"]


def test_the_text_tells_the_story_of_the_groups(run):
    printed = run("fit three.lav hs.csv --group school --invariance").out
    assert all(text in printed for text in ("115.851", "164.103", "x3 runs higher in Pasteur", "Reliability"))
    assert run("fit three.lav hs.csv --group school --invariance --json")["invariance"]["level"] == "partial scalar"


def test_missing_takes_a_code_and_a_method(run):
    assert "Try --missing fiml" in run("fit three.lav gaps.csv --missing=-9").err
    assert run("fit three.lav gaps.csv --missing=-9 --missing fiml --json")["rows"] == 301


def test_a_matrix_needs_its_rows(run):
    assert "--rows" in run("fit three.lav matrix.csv", 2).err
    assert run("fit three.lav matrix.csv --rows 301 --json")["chi2"] == pytest.approx(85.306, abs=5e-4)


def test_scores_never_replace_an_input(run):
    assert "would be lost" in run("fit three.lav hs.csv --scores hs.csv", 2).err


def test_confirm_searches_one_school_and_fits_the_other(run):
    found = run(f"confirm hs.csv --columns {','.join(TESTS)} --indicators-only --by school --adjust ageyr --json")
    assert (found["found"]["rows"], found["tested"]["rows"]) == (156, 145)
    assert len(found["links"]) == len(found["edges"]) + len(found["bidirected"])
