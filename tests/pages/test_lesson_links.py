"""Every link of a lesson opens its page. The browser tests perform the rows of the plans, so these are the others."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from engine import discover, fit, samples
from explorer.learn import ALGORITHM, AUXILIARIES
from explorer.shell import links
from explorer.shell.library import Library
from explorer.shell.settings import Setting
from explorer.shell.studies import Studies
from tests.pages.exploring import words_on
from tests.plans import LINK, PLANS, ROOT, ROWS

PERFORMED = {case for rows in ROWS.values() for row in rows.values() for case in row}
CASES = sorted({case for text in PLANS.values() for case in LINK.findall(text)} - PERFORMED)
STOPS = [stop for lesson in (ALGORITHM, AUXILIARIES) for stop in lesson.stops.values()]
CASES += [(link, "") for stop in STOPS for link in stop.links.values()]


def jobs_of(page):
    return page.session_state["jobs"].values() if "jobs" in page.session_state else ()


def test_there_are_three_plans_and_each_link_says_what_it_shows():
    assert set(PLANS) == {"README", "algorithm", "auxiliaries", "holzinger-swineford"}
    assert sum(text.count("](http") for text in PLANS.values()) == sum(len(LINK.findall(t)) for t in PLANS.values())


@pytest.mark.parametrize("plan", ROWS)
def test_a_browser_test_performs_every_row(plan):
    tests = (ROOT / "tests" / "browser" / f"test_plan_{plan.replace('-', '_')}.py").read_text(encoding="utf-8")
    assert re.findall(r'= row\("([\d-]+)"\)', tests) == list(ROWS[plan])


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
