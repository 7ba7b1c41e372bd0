import shutil

import pytest

from benchmarks import runner
from benchmarks.figures import MISSED, Size, at_least, at_most, blocks, markdown, write
from benchmarks.headline import cell, headline

STAND_INS = """
import os
from benchmarks.figures import Skipped, at_least

def works(size):
    yield "seeds", "target"
    yield len(size.seeds(7)), at_least(0.5, 0.9)

def raises(size):
    yield "half", "a table"
    raise ValueError

def dies(size):
    os._exit(1)

def lacks(size):
    raise Skipped("a telescope")
"""
NAMES = [f"stand_ins.{name}" for name in ("raises", "dies", "lacks", "works")]


@pytest.fixture
def pages(tmp_path, monkeypatch):
    """A manual and a README with old figures. Python joins this `benchmarks` folder to the real one."""
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "stand_ins.py").write_text(STAND_INS)
    monkeypatch.syspath_prepend(tmp_path)
    manual, readme = tmp_path / "manual.md", tmp_path / "README.md"
    added = "".join(f"<!-- figures: {name} -->\nold\n<!-- end -->\nProse.\n" for name in NAMES)
    manual.write_text(runner.MANUAL.read_text("utf-8") + added, "utf-8")
    shutil.copy(runner.README, readme)
    write(readme, "headline", "old")
    return manual, readme


def test_a_crash_fails_the_run_but_spares_the_rest_and_its_own_old_figures(pages, capsys):
    manual, readme = pages
    before = blocks(manual)
    assert runner.run(NAMES, Size(), *pages) == 1
    after = blocks(manual)
    assert after.pop("stand_ins.works").startswith(f"| seeds | target |\n|---|---|\n| 7 | ≥ 0.90: {MISSED} |\n")
    assert after == {name: text for name, text in before.items() if name != "stand_ins.works"}
    assert manual.read_text("utf-8").count("<!-- end -->\nProse.\n") == len(NAMES)
    assert blocks(readme)["headline"] == headline(before)
    said = capsys.readouterr().out
    assert all(words in said for words in ("raises crashed", "dies crashed", "needs a telescope", "works misses"))


def test_a_skip_or_a_missed_target_does_not_fail_the_run(pages):
    assert runner.run(NAMES[2:], Size(), *pages) == 0


def test_a_quick_run_is_smaller_and_writes_nothing(pages, capfd):
    before = [page.read_bytes() for page in pages]
    assert runner.run(["stand_ins.works"], Size(quick=True), *pages) == 0
    assert "| 2 |" in capfd.readouterr().out
    assert [page.read_bytes() for page in pages] == before


def test_words_choose_benchmarks_and_a_misspelt_one_is_refused(monkeypatch):
    monkeypatch.setattr(runner, "run", lambda names, _: names)
    every = list(blocks(runner.MANUAL))
    assert runner.main([]) == every
    assert [runner.main([name]) for name in every] == [[name] for name in every]
    assert runner.main(["sachs", "dagitty"]) == ["real_tables.sachs", "adjustment_sets.beside_dagitty"]
    with pytest.raises(SystemExit):
        runner.main(["sachs", "dagity"])


def test_a_paragraph_ends_a_table_and_a_short_row_is_refused():
    assert markdown([("a",), (1,), "Then", ("b",), (2,)]) == "| a |\n|---|\n| 1 |\n\nThen\n\n| b |\n|---|\n| 2 |"
    with pytest.raises(ValueError, match="does not fit"):
        markdown([("a", "b"), (1,)])


@pytest.mark.parametrize(("judge", "bad"), [(at_least, 0.899), (at_most, 0.901)])
def test_a_target_is_judged_before_rounding_and_no_figure_misses_it(judge, bad):
    assert [MISSED in judge(value, 0.9) for value in (0.9, bad, float("nan"))] == [False, True, True]


def test_a_headline_cell_is_found_by_its_row_and_column_or_not_at_all():
    text = markdown([("x", "n", "F1"), ("a", 1, "0.1; 9"), ("a", 2, ""), "Then", ("x", "other"), ("a", 3)])
    assert [cell(text, "a | 1", "F1"), cell(text, "a | 2", "F1"), cell(text, "a", "other")] == ["0.1", "", "3"]
    for row in ("a", "b"):
        with pytest.raises(ValueError, match="unpack"):
            cell(text, row, "F1")


def test_the_manual_has_all_its_figures_and_the_readme_repeats_them():
    figures = blocks(runner.MANUAL)
    assert all(figures.values())
    assert blocks(runner.README)["headline"] == headline(figures)
