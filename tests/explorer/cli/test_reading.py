"""The options for reading a table, and what the commands say of one."""

import json
import os
import subprocess
import sys

import pytest

import engine
from explorer.cli import main
from tests.pages.test_columns_view import WORDS, survey_file


def result(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_codes_words_and_types_go_by_column(tmp_path, capsys):
    (table := tmp_path / "t.csv").write_text(survey_file(), encoding="utf-8")
    (model := tmp_path / "m.lav").write_text("f =~ my_a + my_b + my_c + my_d\nf ~ age", encoding="utf-8")
    given = "fit", model, table, "--answers", ",".join(WORDS)
    assert "Counted as missing: '9'" in result(capsys, *given)["warnings"][0]
    assert result(capsys, *given, "--missing", "my a,my b=9", "--missing", "age=99")["rows"] == 195
    assert result(capsys, *given, "--range", "my a=1:5")["rows"] == 196
    assert result(capsys, *given, "--type", "my b,my c=ordinal")["estimator"] == "WLSMV"
    assert "Counted as missing: '9'" in result(capsys, "discover", table)["warnings"][0]
    assert main([*map(str, given), "--range", "1-5"]) == 2


def test_a_matrix_asks_for_its_rows_and_gives_its_factors(tmp_path, capsys):
    truth = engine.Graph(edges=[(f"F{k // 5}", f"x{k}") for k in range(15)], latents=["F0", "F1", "F2"])
    engine.simulate(truth, 600, kind="modest").corr().round(2).to_csv(table := tmp_path / "r.csv")
    for command in ("discover", "stability", "confirm"):
        assert main([command, str(table)]) == 2
        assert "--rows" in capsys.readouterr().err
    found = result(capsys, "discover", table, "--rows", 600)
    assert engine.compare(engine.parse_graph(json.dumps(found)), truth).f1 == 1


@pytest.mark.parametrize("command", [[], ["stability"]])
def test_help_passes_through_a_windows_pipe(command):
    words = [sys.executable, "-m", "explorer.cli", *command, "--help"]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, "α".encode() in done.stdout) == (0, True)
