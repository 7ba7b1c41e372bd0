"""Every link in a lesson plan, or on the Learn path, opens its page in the state that it promises."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from engine import discover, fit, samples
from explorer.learn.path import STOPS
from explorer.shell import links
from explorer.shell.library import Library
from explorer.shell.settings import Setting
from explorer.shell.studies import Studies
from tests.pages.exploring import words_on

PLANS = {path.stem: path.read_text(encoding="utf-8") for path in Path(__file__).parents[2].glob("docs/lessons/*.md")}
LINK = re.compile(r'\(http://localhost:8501/(\S+) "([^"]+)"\)')
CASES = [
    pytest.param(link, promised, marks=[pytest.mark.own_seed] * ("seed=" in link))
    for link, promised in sorted({case for text in PLANS.values() for case in LINK.findall(text)})
]
CASES += [(stop.link, samples.example(re.search(r"example=(\w+)", stop.link)[1]).title) for stop in STOPS.values()]


def jobs_of(page):
    return page.session_state["jobs"].values() if "jobs" in page.session_state else ()


def test_there_are_three_plans_and_each_link_says_what_it_shows():
    assert set(PLANS) == {"README", "algorithm", "auxiliaries", "holzinger-swineford"}
    assert sum(text.count("](http") for text in PLANS.values()) == sum(len(LINK.findall(t)) for t in PLANS.values())


@pytest.mark.parametrize(("link", "promised"), CASES)
def test_a_link_opens_at_the_right_state(open_page, pool, monkeypatch, link, promised):
    parts = urlsplit(link)
    fields = dict(parse_qsl(parts.query, keep_blank_values=True))
    read, value = set(), Setting.value.fget
    monkeypatch.setattr(Setting, "value", property(lambda setting: read.add(setting.name) or value(setting)))

    workspace = links.restored(fields, Studies(Library(pool.store, "owner")))
    page = open_page(parts.path, workspace)
    assert not page.toast
    while running := [job for job in jobs_of(page) if job.active]:
        running[0].wait(100)
        page.run()
    if page.get("progress"):
        page.run()

    assert not [*page.exception, *page.error]
    assert set(fields) - {"example", "graph", "table", "columns", "auxiliaries", "explore.indicators_only"} <= read
    assert promised in words_on(page)


def test_holzinger_swineford_gives_what_its_plan_draws_out():
    table = samples.table("holzinger_swineford")
    frame = table.frame[list(table.columns)]

    def factors(graph):
        return sorted(" ".join(sorted(set(graph.children(name)) - set(graph.latents))) for name in graph.latents)

    plain, tests_only, published = discover(frame), discover(frame, indicators_only=True), discover(frame, mode="paper")
    abilities = ["x1 x2 x3 x9", "x4 x5 x6", "x7 x8 x9"]
    assert (factors(plain.graph), factors(tests_only.graph), plain.method) == (abilities, abilities, "measurement")
    assert plain.undetermined == tests_only.undetermined == ()
    assert not [own for own in factors(published.graph) if len(own.split()) > 2]
    assert abs(fit(published.graph, frame).bic - fit(plain.graph, frame).bic) <= 10
