"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import engine
from benchmarks.__main__ import BENCHMARKS

ROOT = Path(__file__).parents[1]
TUTORIALS = [f"docs/tutorials/{use}.md" for use in ("algorithm", "table", "auxiliaries")]


@pytest.mark.parametrize("page", ["README.md", "docs/fit.md", "docs/effects.md", *TUTORIALS])
def test_the_example_prints_what_its_comments_say(page, capsys):
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))
    exec(code, {})
    printed = capsys.readouterr().out.splitlines()
    assert printed
    assert printed == re.findall(r"  # (.*)", code)


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], file


def test_every_benchmark_is_run_by_make_bench():
    scripts = {path.stem for path in (ROOT / "benchmarks").glob("*.py") if '"__main__"' in path.read_text("utf-8")}
    assert scripts - {"__main__", "fit_search", "peers", "peers_worker", "random_graph"} == {
        one.name for one in BENCHMARKS
    }


def test_the_prior_and_the_score_in_the_manual_change_what_the_search_finds():
    frame = engine.simulate(engine.parse_graph("dag { L [latent]  L -> {a b c}  c -> d }"), kind="modest")
    toy, manual = {"engine": engine, "frame": frame}, (ROOT / "docs" / "search.md").read_text(encoding="utf-8")
    exec(re.search(r"## Another prior or score.*?```python\n(.*?)```", manual, re.DOTALL)[1], toy)
    usual = engine.discover(frame).graph
    assert usual.latents
    assert not toy["without_latents"].graph.latents
    assert len(toy["strict"].graph.edges) < len(usual.edges)
