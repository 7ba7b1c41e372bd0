"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import engine
from benchmarks.figures import blocks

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


def test_every_benchmark_has_one_place_in_the_manual_and_every_place_a_benchmark():
    defined = [
        f"{path.stem}.{name}"
        for path in (ROOT / "benchmarks").glob("*.py")
        for name in re.findall(r"(?m)^def (\w+)\(.*\) -> Figures:", path.read_text("utf-8"))
    ]
    manual = ROOT / "docs" / "benchmarks.md"
    assert sorted(defined) == sorted(blocks(manual))
    assert manual.read_text("utf-8").count("<!-- figures") == len(defined)


def test_the_prior_and_the_score_in_the_manual_change_what_the_search_finds():
    frame = engine.simulate(engine.parse_graph("dag { L [latent]  L -> {a b c}  c -> d }"), kind="modest")
    toy, manual = {"engine": engine, "frame": frame}, (ROOT / "docs" / "search.md").read_text(encoding="utf-8")
    exec(re.search(r"## Another prior or score.*?```python\n(.*?)```", manual, re.DOTALL)[1], toy)
    usual = engine.discover(frame).graph
    assert usual.latents
    assert not toy["without_latents"].graph.latents
    assert len(toy["strict"].graph.edges) < len(usual.edges)
